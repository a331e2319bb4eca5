-- A constant array from outside a loop is a row of one inside it, whose body is compiled several times.

-- ==
-- input { [0i64, 1i64, 2i64, 3i64] } output { [1, 5, 3, 4] }
entry main (places: []i64) =
  let first = [1i32, 2, 3]
  in map (\i -> let rows = [first, [4, 5, 6]] in rows[i % 2, i % 3]) places

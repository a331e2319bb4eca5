-- A size that both sides of a branch share is valid only once the checks inside have passed.

-- ==
-- entry: joined
-- input { 2i64 true [1i64, 2i64] } output { [7i64, 7i64, 1i64, 2i64] }
-- input { -2i64 true [1i64, 2i64, 3i64, 4i64] } error: negative size
-- input { -2i64 false [1i64, 2i64, 3i64, 4i64] } error: negative size
entry joined (n: i64) (c: bool) (ys: []i64) =
  let xs = if c then iota n else replicate n 0
  in replicate (length xs) 7 ++ ys

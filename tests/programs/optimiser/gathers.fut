-- A gathered vector is reinterpreted and widened in halves, which GCC 12 crashes on unless its lanes are hidden.
-- ==
-- input { 2i8 [1i8, 20i8, 100i8, -3i8] } output { [-1i8, 110i8, 20i8, -3i8] }
entry main (k: i8) (xs: []i8) =
  let digit x y = (loop (_, v) = (x, u16.i8 y) while v > 9 do (i8.u16 v, v / 7)).0
  in map2 (\x y -> i8.min (digit x y) (k | y) | y) xs (reverse xs)

-- Every index is checked before any is read, in whatever order.
-- ==
-- entry: reversed
-- input { [1i64, 2i64, 3i64] [0i64, 1i64, 2i64] } output { [3i64, 3i64, 3i64] }
-- input { [1i64, 2i64, 3i64] [0i64, 1i64, 100000000000i64] } error: out of bounds
entry reversed [n] (xs: []i64) (is: [n]i64) = map2 (+) is (reverse (map (\i -> xs[i]) is))

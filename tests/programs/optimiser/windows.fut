-- A small window is flattened without a copy, in row-major order whatever its layout.

-- ==
-- input { 40i64 } output { 141265i64 }
entry main (n: i64) =
  let image = tabulate_2d 3 n (\y x -> 100 * y + x)
  let weights = transpose [[1, 2], [3, 4], [5, 6i64]]
  let at x = i64.sum (map2 (*) (flatten weights) (flatten (image[1:, x:x + 3] :> [2][3]i64)))
  in i64.sum (tabulate (n - 2) at)

-- ==
-- entry: forms
-- input { 4i8 } output { 6i8 10i8 64i8 }
-- input { -1i8 } output { 0i8 0i8 -1i8 }
entry forms (n: i8) =
  let total = 0
  let below = loop total for i < n do total + i
  let over = loop total for (a, b) in map (\i -> (i, 1)) (0..<i8.max n 0) do total + a + b
  in (below, over, loop x = n while x > 0 && x < 60 do 2 * x)

-- The next values are all computed before any is replaced.
-- ==
-- entry: swap
-- input { [1] [2, 3] 3 } output { [2, 3] [1] }
entry swap (xs: []i32) (ys: []i32) (rounds: i32) = loop (xs, ys) for _i < rounds do (ys, xs)

-- ==
-- entry: shrink
-- input { [1, 2, 3, 4, 5, 6, 7, 8] } output { 36 }
entry shrink (xs: []i32) =
  head (loop xs while length xs > 1 do tabulate (length xs / 2) (\i -> xs[2 * i] + xs[2 * i + 1]))

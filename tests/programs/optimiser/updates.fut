-- Fusion moves no read past an update. With a copy in each iteration, these would take hours.

-- ==
-- entry: window
-- input { 1000000i64 } output { 999999i64 }
entry window (n: i64) =
  last (loop a = iota n for i < n - 8 do let w = map (+ 1) a[i:i + 8] let a[i] = 0 in a with [i + 1] = i64.sum w)

-- ==
-- entry: swap_rows
-- input { 1000000i64 } output { 0i64 }
entry swap_rows (n: i64) =
  let swap (a: *[n][2]i64) i = let row = map id a[i] let a[i] = map id a[i + 1] in a with [i + 1] = row
  in (loop a = tabulate_2d n 2 (+) for i < n - 1 do swap a i)[n - 1, 0]

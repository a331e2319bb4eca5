-- ==
-- entry: scalars
-- input { 50000000i64 } output { 1250000025000000i64 }
def total (n: i64) (sum: i64) : i64 = if n == 0 then sum else total (n - 1) (sum + n)
entry scalars n = total n 0

-- The array is updated in place.
-- ==
-- entry: arrays
-- input { 3000000i64 } output { 2999999i64 }
def fill [n] (xs: *[n]i64) (i: i64) : *[n]i64 = if i == n then xs else fill (xs with [i] = xs[i - 1] + 1) (i + 1)
entry arrays n = last (fill (replicate n 0) 1)

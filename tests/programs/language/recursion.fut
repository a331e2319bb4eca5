def fibonacci (n: i32) : i64 = if n < 2 then i64.i32 n else fibonacci (n - 1) + fibonacci (n - 2)

def sort [n] 't (before: t -> t -> bool) (xs: [n]t) : [n]t =
  if n < 2
  then xs
  else let (low, high) = partition (`before` xs[0]) (tail xs)
       in sized n (sort before low ++ [xs[0]] ++ sort before high)

def depth (n: i64) : i64 = if n == 0 then 0 else 1 + opaque (depth (n - 1))

-- ==
-- entry: tree
-- input { 20 } output { 6765i64 }
entry tree (n: i32) = fibonacci n

-- Each function that is passed gets code of its own.
-- ==
-- entry: both_ways
-- input { [3, 1, 2, 1] 2 } output { [1, 1, 2, 3] [2, 3, 1, 1] }
entry both_ways (xs: []i32) (centre: i32) =
  (sort (<) xs, sort (\a b -> i32.abs (4 * (a - centre) - 1) < i32.abs (4 * (b - centre) - 1)) xs)

-- ==
-- entry: deep
-- input { 500i64 } output { 500i64 }
-- input { -1i64 } error: .
entry deep (n: i64) = depth n

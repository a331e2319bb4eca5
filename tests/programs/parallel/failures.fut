-- A check that fails in one thread fails the call with its own message, and the next call works.

-- ==
-- entry: in_map
-- input { 5000i64 4999i64 } error: failures.fut:[0-9]+:[0-9]+: .*5000.*out of bounds.*5000
-- input { 5000i64 -1i64 } output { 12497500i64 }
entry in_map (n: i64) (wrong: i64) =
  let xs = opaque (iota n)
  in i64.sum (opaque (tabulate n (\i -> xs[i + i64.bool (i == wrong)])))

-- The filter's other threads go on to their barriers, and nothing trusts its count.
-- ==
-- entry: in_filter
-- input { 70000i64 60000i64 } error: division by zero
-- input { 70000i64 -1i64 } output { 100i64 }
entry in_filter (n: i64) (wrong: i64) = length (filter (\i -> 100 / (i - wrong) > 0) (iota n))

-- Only the failure can end this loop.
-- ==
-- entry: in_loop
-- input { 100i64 } error: division by zero
entry in_loop (n: i64) = loop xs = iota n while i64.sum xs != 1 do map (\x -> 2 * (100 / x)) xs

-- The inner map has no iterations, and the outer one still has its checks.
-- ==
-- entry: around_nothing
-- input { [1i64, 0i64] 0i64 } error: failures.fut
-- input { [1i64, 2i64] 0i64 } output { empty([2][0]i64) }
entry around_nothing (xs: []i64) (m: i64) = map (\x -> assert (x != 0) (tabulate m (+ x))) xs

-- ==
-- entry: too_large_in_thread
-- input { [4611686018427387904i64] } error: out of memory
-- input { [3i64, 4i64] } output { [3i64, 6i64] }
entry too_large_in_thread (ns: []i64) = map (\n -> last (scan (+) 0 (iota n))) ns

-- The size is the same in every iteration, but is checked only inside them.
-- ==
-- entry: negative_between negative_segments
-- input { [1i64, 2i64] -1i64 } error: negative size -1
entry negative_between (xs: []i64) (m: i64) = map (\x -> let ys = scan (+) x (iota m) in i64.sum (map2 (*) ys (reverse ys))) xs
entry negative_segments (xs: []i64) (m: i64) = map (\x -> i64.maximum (map (^ x) (iota m))) xs

-- Only the bin's own value makes the check fail.
-- ==
-- entry: checked_bins
-- input { [0i64, 1i64, 1i64] [2000000000, 5, 1] } output { [2000000000, 6] }
-- input { [0i64, 0i64, 1i64] [2000000000, 2000000000, 1] } error: assertion
entry checked_bins (places: []i64) (values: []i32) =
  hist (\a b -> assert (a <= i32.highest - b) (a + b)) 0 2 places values

-- Without its first step, a total would be far from any index.
-- ==
-- entry: after_a_failed_step
-- input { [0i64, 1i64, 1i64] [1, 2, 3] } output { [1, 2, 3] }
-- input { [9i64, 1i64, 1i64] [1, 2, 3] } error: Index .9. out of bounds
entry after_a_failed_step (choices: []i64) (xs: []i32) =
  let steps = opaque [1i64 << 41, 1]
  in map (\total -> #[unsafe] xs[total - (1 << 41)]) (scan (+) 0 (map (\i -> steps[i]) choices))

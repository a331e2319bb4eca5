-- The count of a loop in a predicate is not known before the filter.
-- ==
-- entry: loop_in_predicate
-- input { [0, 1, 2, 3, 4] } output { [2, 3] }
entry loop_in_predicate (xs: []i32) = filter (\x -> (loop s = x for _ < x & 3 do s * 3) > 9) xs

-- Threads share a scatter only to a target this large, and the last write to a place still wins. On a GPU, any may.
-- ==
-- entry: large_scatter
-- no_opencl no_cuda input { 40i64 } output { 2000000i64 }
entry large_scatter (gap: i64) =
  let n = 1000000
  let places = tabulate (3 * n) (\i -> i % n * gap)
  let written = scatter (replicate (n * gap) 0u8) places (tabulate (3 * n) (\i -> u8.i64 (i / n)))
  in i64.sum (tabulate n (\i -> i64.u8 written[i * gap]))

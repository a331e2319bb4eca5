-- ==
-- entry: joined
-- input { [2i64, 0i64, 3i64] }
-- output { [2i64, 0i64, 3i64] [true, false, true, false, false] [0i64, 2i64, 2i64] [0i64, 1i64, 0i64, 1i64, 2i64]
--          [-2i64, 0i64, -3i64] }
entry joined (sizes: []i64) = flatmap (\n -> (iota n, -n)) sizes

-- ==
-- entry: strided
-- input { 2i64 } output { [[1i64, 4i64], [3i64, 6i64]] [0i64, 0i64, 2i64, 1i64, 1i64, 5i64, 2i64, 7i64] }
-- input { 4i64 } error: out of bounds
entry strided (stride: i64) =
  ( intrinsics.flat_index_2d (iota 8) 1 2 stride 2 3
  , intrinsics.flat_update_2d (iota 8) 1 stride 3 (tabulate_2d 2 2 (+))
  )

-- ==
-- entry: streamed
-- input { [0i64, 2i64, 2i64] } output { [1, 1, 2] }
entry streamed (places: []i64) =
  let write (counts: *intrinsics.acc ([3]i32)) at = intrinsics.acc_write (intrinsics.acc_write counts at 1) (at + 1) 1
  in intrinsics.hist_stream (replicate 3 0) (+) 0 write places

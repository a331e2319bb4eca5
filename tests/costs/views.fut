-- ==
-- entry: concatenated
-- input { 2000000i64 } output { 4000000i64 }
entry concatenated (n: i64) =
  let starts = opaque (tabulate n (* 2))
  let width i = let bounds = starts ++ [2 * n] in bounds[i + 1] - bounds[i]
  in i64.sum (tabulate n (\i -> if starts[i] < 0 then 0 else width i))

-- ==
-- entry: padded
-- input { 2000000i64 4i64 } output { 7999994i64 }
entry padded (n: i64) (w: i64) =
  let xs = opaque (replicate n 1i64)
  in i64.sum (tabulate n (\i -> i64.sum (take w (xs[i:] ++ replicate w 0))))

-- ==
-- entry: flattened
-- input { 1000i64 } output { 499500000i64 }
entry flattened (n: i64) =
  let m = opaque (tabulate_2d n n (\_ j -> j))
  in loop sum = 0 for i < n * n do if sum < 0 then 0 else sum + (flatten (transpose m))[i]

-- ==
-- entry: unused_variant
-- input { 4000000i64 1000000i64 } output { 1000002i64 }
entry unused_variant (m: i64) (tries: i64) =
  let rows = opaque (replicate 2 (replicate m 2i64))
  let find i : #none | #some ([m]i64) = if i < 2 then #some rows[i] else #none
  in loop sum = 0 for i < tries do match find i case #none -> sum + 1 case #some row -> sum + row[i]

-- ==
-- entry: slice
-- input { 1i64 4i64 1i64 } output { [11, 12, 13] }
-- input { 0i64 5i64 2i64 } output { [10, 12, 14] }
-- input { 4i64 -1i64 -3i64 } output { [14, 11] }
-- input { 3i64 3i64 1i64 } output { empty([0]i32) }
-- input { 3i64 2i64 1i64 } error: \[3:2:1\] out of bounds for an array of shape \[5\]
-- input { 0i64 6i64 1i64 } error: out of bounds
-- input { 0i64 2i64 0i64 } error: out of bounds
-- input { -9223372036854775807i64 9223372036854775807i64 4i64 } error: out of bounds
entry slice (start: i64) (end: i64) (stride: i64) = ([10, 11, 12, 13, 14] : [5]i32)[start:end:stride]

-- ==
-- entry: mixed
-- input { [[1, 2, 3], [4, 5, 6]] } output { [2, 5] [[6, 5, 4], [3, 2, 1]] [[1, 3], [4, 6]] [3, 6] }
entry mixed (xs: [][]i32) = (xs[:, 1], xs[::-1, ::-1], xs[:, ::2], (transpose xs)[2])

-- ==
-- entry: element
-- input { [[1, 2]] 0i8 1i8 } output { 2 }
-- input { [[1, 2]] 0i8 -1i8 } error: slices.fut:22:.*\[0, -1\].*\[1\]\[2\]
entry element (xs: [][]i32) (i: i8) (j: i8) = xs[i, j]

-- ==
-- entry: ranges
-- input { 1 3 7 } output { [1, 3, 5, 7] [1, 3, 5] [7, 6, 5, 4, 3, 2] [7, 3] }
-- input { 1 1 7 } error: range
-- input { 1 3 0 } error: range
entry ranges (a: i32) (b: i32) (c: i32) = (a..b...c, a..b..<c, c..>a, c..b...a)

-- ==
-- entry: wide
-- input { 0i64 9223372036854775806i64 9223372036854775807i64 } output { [0i64, 9223372036854775806i64] }
-- input { -9223372036854775807i64 0i64 9223372036854775807i64 } error: range
-- input { -9223372036854775808i64 -9223372036854775807i64 9223372036854775807i64 } error: range
entry wide (a: i64) (b: i64) (c: i64) = a..b...c

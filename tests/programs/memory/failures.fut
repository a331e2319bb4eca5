-- A failure, wherever it happens, releases the arrays that are live around it.

def pick (xs: []i64) (i: i64) = (map (+ 1) xs)[i]

-- ==
-- entry: in_map in_loop in_reduce in_scan in_filter in_histogram in_branch
-- input { 4i64 } error: out of bounds
entry in_map (n: i64) = let xs = map (* 2) (iota n) in map (\x -> map (+ pick xs x) xs) xs
entry in_loop (n: i64) = loop xs = iota n for i < n + 1 do xs ++ [pick (take n xs) i]
entry in_reduce (n: i64) = reduce (\a b -> map2 (\x y -> x + pick a y) a b) (replicate n 0) (tabulate_2d n n (+))
entry in_scan (n: i64) = scan (\a b -> map2 (\x y -> x + pick a y) a b) (replicate n 0) (tabulate_2d n n (+))
entry in_filter (n: i64) = filter (\row -> pick row row[2] > 0) (tabulate_2d n n (+))
entry in_histogram (n: i64) = hist (\a b -> a + pick (iota n) b) 0 n (iota n) (map (* 2) (iota n))
entry in_branch (n: i64) = let (xs, ys) = (scan (+) 0 (iota n), rotate 1 (iota n)) in if pick xs n > 0 then xs else ys

-- ==
-- entry: too_large
-- input { 4611686018427387904i64 } error: .
-- input { -1i64 } error: negative size -1
entry too_large (n: i64) = last (scan (+) 0 (iota n))

-- ==
-- entry: overflowing
-- input { 4294967296i64 } error: .
entry overflowing (n: i64) = (flatten (replicate n (replicate n 1i32)))[n]

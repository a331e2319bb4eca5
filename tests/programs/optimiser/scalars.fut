-- ==
-- entry: least_truth
-- input { [false, false, true, true] [false, true, false, true] } output { [false, false, false, true] }
entry least_truth (xs: []bool) (ys: []bool) = map2 (\a b -> if a < b then a else b) xs ys

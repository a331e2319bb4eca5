-- A row is built in its place only if it is known to fit there.

-- ==
-- entry: coerced_map coerced_scan
-- input { 2i64 [2i64, 2i64] } output { [[0i64, 3i64], [0i64, 3i64]] }
-- input { 2i64 [2i64, 10000000i64] } error: can't be coerced to size 2
entry coerced_map (m: i64) (ks: []i64) = map (\k -> tabulate k (* 3) :> [m]i64) ks

entry coerced_scan (m: i64) (ks: []i64) = map (\k -> sized m (scan (+) 0 (tabulate k (* 3)))) ks

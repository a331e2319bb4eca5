-- Reads each element once, and writes one for it.

entry main [n] (xs: [n]i64) : [n]i64 = map (+ 1) xs

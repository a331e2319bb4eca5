-- Reads each element once.

entry main [n] (xs: [n]i64) : i64 = reduce (+) 0 xs

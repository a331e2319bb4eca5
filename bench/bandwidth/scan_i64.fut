-- At best, reads each element once and writes one for it.

entry main [n] (xs: [n]i64) : [n]i64 = scan (+) 0 xs

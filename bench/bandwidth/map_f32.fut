-- Reads each element once, and writes one for it.

entry main [n] (xs: [n]f32) : [n]f32 = map (+ 1) xs

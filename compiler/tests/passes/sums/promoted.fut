entry main [n] (xs: [n]f32) (a: [1]f32) = vjp (\a -> loop s = 0 for x in xs do s + a[0] * x) a 1

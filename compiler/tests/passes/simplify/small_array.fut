-- A loop carries a small array as scalars.
entry main (n: i32) (x: f32) = (loop p = [x, 1] for _ < n do [p[1], p[0] + p[1]])[0]

def tiny = opaque 1e-38f32 / 4

entry constant = tiny
entry least (n: i64) (x: f32) = f32.minimum (map (* 0.5) (opaque (replicate n x)))
entry sum (x: f32) (y: f32) = x + y

-- The gradient of a two-layer classifier's loss, written for one example at a time.
def dense [m][n] (w: [m][n]f64) (b: [m]f64) (x: [n]f64) = map2 (\r b -> f64.sum (map2 (*) r x) + b) w b
def log_sum_exp (xs: []f64) = let m = f64.maximum xs in m + f64.log (f64.sum (map (\x -> f64.exp (x - m)) xs))
entry main [n][d][h][c] (w1: [h][d]f64) (b1: [h]f64) (w2: [c][h]f64) (b2: [c]f64) (xs: [n][d]f64) (ys: [n]i64) =
  let loss (w1, b1, w2, b2) =
    f64.sum (map2 (\x y -> let z = dense w2 b2 (map f64.tanh (dense w1 b1 x)) in log_sum_exp z - z[y]) xs ys)
  in vjp loss (w1, b1, w2, b2) 1

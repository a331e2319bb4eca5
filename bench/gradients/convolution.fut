-- The gradient of a convolution.
entry main [n][m][k] (im: [n][m]f64) (w: [k][k]f64) =
  vjp (\(im, w) -> f64.sum (flatten (tabulate_2d (n - k + 1) (m - k + 1) (\i j ->
    f64.tanh (f64.sum (flatten (tabulate_2d k k (\a b -> im[i + a, j + b] * w[a, b])))))))) (im, w) 1

-- The gradient of logistic regression.
entry main [n] [d] (w: [d]f64) (xs: [n][d]f64) (ys: [n]f64) =
  let loss w x y = f64.log (1 + f64.exp (-y * f64.sum (map2 (*) w x)))
  in vjp (\w -> f64.sum (map2 (loss w) xs ys)) w 1

-- The gradient of many simulations of 500 steps.
entry main [n] (ks: [n]f64) (xs: [n]f64) =
  let step k (x, v) = let v = v - 0.01 * k * f64.sin x in (x + 0.01 * v, v)
  in vjp (\ks -> f64.sum (map2 (\k x -> (iterate 500 (step k) (x, 0)).0) ks xs)) ks 1

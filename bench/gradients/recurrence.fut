-- The gradient of a scan with an operator of its own.
entry main [n] (a: [n]f64) (b: [n]f64) =
  vjp (\(a, b) -> f64.sum (map (\(_, y) -> y * y) (scan (\(a, b) (c, d) -> (a * c, b * c + d)) (1, 0) (zip a b)))) (a, b) 1

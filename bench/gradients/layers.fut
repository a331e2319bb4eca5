-- The gradient of a loop over layers, for one example at a time.
def dense [m][n] (w: [m][n]f64) (x: [n]f64) = map (\r -> f64.tanh (f64.sum (map2 (*) r x))) w
entry main [l][h][n] (ws: [l][h][h]f64) (xs: [n][h]f64) =
  vjp (\ws -> f64.sum (map (\x -> f64.sum (foldl (\x w -> dense w x) x ws)) xs)) ws 1

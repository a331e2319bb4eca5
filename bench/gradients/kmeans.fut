-- The gradient of the cost of k-means.
entry main [k][n][d] (cs: [k][d]f64) (xs: [n][d]f64) =
  vjp (\cs -> f64.sum (map (\x -> f64.minimum (map (\c -> f64.sum (map2 (\a b -> (a - b) * (a - b)) c x)) cs)) xs)) cs 1

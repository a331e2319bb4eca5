-- The gradient of a recurrent network, for one sequence at a time.
def times w x = map (\row -> f64.sum (map2 (*) row x)) w

entry main [h] [n] [t] [d] (w: [h][h]f64) (u: [h][d]f64) (xs: [n][t][d]f64) =
  let step w u s x = map2 (\a b -> f64.tanh (a + b)) (times w s) (times u x)
  in vjp (\(w, u) -> f64.sum (map (\x -> f64.sum (foldl (step w u) (replicate h 0) x)) xs)) (w, u) 1

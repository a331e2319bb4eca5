-- The gradient of a recurrent network's last state.
entry main [t][h] (w: [h][h]f64) (xs: [t][h]f64) =
  let step w s x = map2 (\r x -> f64.tanh (f64.sum (map2 (*) r s) + x)) w x
  in vjp (\w -> f64.sum (foldl (step w) (replicate h 0) xs)) w 1

-- Forces, as the gradient of a potential between all pairs.
entry main [n] (ps: [n][3]f64) (ms: [n]f64) =
  let pair (p: [3]f64) m (q: [3]f64) k =
    m * k / f64.sqrt (0.1 + (p[0] - q[0]) ** 2 + (p[1] - q[1]) ** 2 + (p[2] - q[2]) ** 2)
  in vjp (\ps -> f64.sum (map2 (\p m -> f64.sum (map2 (pair p m) ps ms)) ps ms)) ps 1

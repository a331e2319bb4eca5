-- The gradient of a low-rank fit, written with indices.
entry main [n] [m] [k] (u: [n][k]f64) (v: [m][k]f64) (r: [n][m]f64) =
  let error (u: [n][k]f64) (v: [m][k]f64) i j = f64.sum (tabulate k (\l -> u[i, l] * v[j, l])) - r[i, j]
  in vjp (\(u, v) -> f64.sum (flatten (tabulate_2d n m (\i j -> error u v i j ** 2)))) (u, v) 1

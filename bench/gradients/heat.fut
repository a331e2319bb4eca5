-- The gradient of 200 steps of a stencil.
entry main [n] (u: [n]f64) (c: [n]f64) =
  let step (c: [n]f64) (u: [n]f64) =
    tabulate n (\i -> u[i] + c[i] * c[i] * (u[(i + 1) % n] - 2 * u[i] + u[(i - 1) % n]))
  in vjp (\(u, c) -> f64.sum (map (** 2) (iterate 200 (step c) u))) (u, c) 1

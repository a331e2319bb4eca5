-- Implicit diffusion along many rods: a tridiagonal system for each, solved in place.
-- ==
-- random input { [1000][256]f64 [1000][256]f64 } auto output

def thomas [n] (below: [n]f64) (diagonal: [n]f64) (above: [n]f64) (rhs: [n]f64) : [n]f64 =
  let (pivots, ys) =
    loop (pivots, ys) = (copy diagonal, copy rhs) for i in 1..<n do
      let factor = below[i] / pivots[i - 1]
      let pivots[i] = pivots[i] - factor * above[i - 1]
      let ys[i] = ys[i] - factor * ys[i - 1]
      in (pivots, ys)
  let ys[n - 1] = ys[n - 1] / pivots[n - 1]
  in loop ys for i in n - 2..n - 3...0 do
       ys with [i] = (ys[i] - above[i] * ys[i + 1]) / pivots[i]

def diffuse [n] (conductivity: [n]f64) (temperature: [n]f64) : [n]f64 =
  let below = tabulate n (\i -> if i == 0 then 0 else -conductivity[i - 1])
  let above = tabulate n (\i -> if i == n - 1 then 0 else -conductivity[i])
  let diagonal = map2 (\a b -> 1 - a - b) below above
  in iterate 6 (thomas below diagonal above) temperature

entry main [rods] [n] (conductivities: [rods][n]f64) (temperatures: [rods][n]f64) : [rods][n]f64 =
  map2 diffuse conductivities temperatures

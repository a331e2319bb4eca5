-- | Solves `below[i] * x[i-1] + middle[i] * x[i] + above[i] * x[i+1] = right[i]`. This body runs where nothing is
-- registered, with upstream's compiler, and in derivatives.
#[dispatch(tridiagonal)]
def tridiagonal [n] (below: [n]f64) (middle: [n]f64) (above: [n]f64) (right: [n]f64) : [n]f64 =
  let (ratios, xs, _, _) =
    loop (ratios, xs, ratio, x) = (replicate n 0, replicate n 0, 0, 0) for i < n do
      let pivot = middle[i] - below[i] * ratio
      let (ratio, x) = assert (pivot != 0) (above[i] / pivot, (right[i] - below[i] * x) / pivot)
      in (ratios with [i] = ratio, xs with [i] = x, ratio, x)
  in loop xs for k < n - 1 do
       let i = n - 2 - k
       in xs with [i] = xs[i] - ratios[i] * xs[i + 1]

-- | The temperatures along a rod whose ends are held at zero, once it has settled.
entry settle [n] (conductivity: f64) (heating: [n]f64) : [n]f64 =
  let sides = replicate n (-conductivity)
  in tridiagonal sides (replicate n (2 * conductivity)) sides heating

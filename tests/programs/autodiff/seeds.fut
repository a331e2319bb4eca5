-- Many seeds at once, and custom adjoints.

def f (xs: [2]f64) = [xs[0] * xs[1], xs[0] + 1, 5]

-- ==
-- entry: many_tangents
-- input { [2.0, 3.0] } output { [6.0, 3.0, 5.0] [[3.0, 1.0, 0.0], [7.0, 1.0, 0.0]] empty([0][3]f64) }
entry many_tangents (xs: [2]f64) = let (ys, changes) = jmp2 f xs [[1, 0], [1, 2]] in (ys, changes, jmp f xs [])

-- ==
-- entry: many_adjoints
-- input { [2.0, 3.0] } output { [6.0, 3.0, 5.0] [[3.0, 2.0], [5.0, 2.0]] empty([0][2]f64) }
entry many_adjoints (xs: [2]f64) = let (ys, slopes) = mjp2 f xs [[1, 0, 9], [1, 2, 0]] in (ys, slopes, mjp f xs [])

-- The wrong derivative on purpose, to tell which was used.
def odd_square (x: f64) = with_vjp (\x -> x * x) (\square adjoint -> adjoint * (square + 100)) x

-- ==
-- entry: custom
-- input { 3.0 } output { 9.0 6.0 218.0 [109.0, 101.0] 19729.0 6.0 }
entry custom (x: f64) =
  ( odd_square x
  , jvp odd_square x 1
  , vjp odd_square x 2
  , vjp (map odd_square) [x, 1] [1, 1]
  , vjp (\x -> iterate 2 odd_square x) x 1
  , jvp (\x -> vjp odd_square x 1) x 1
  )

-- ==
-- entry: custom_tape
-- input { [1.0, 2.0] } output { [30.0, 60.0] 0.0 }
entry custom_tape (xs: [2]f64) =
  let norm (xs: [2]f64, k: f64) =
    with_vjp_tape (\xs -> (xs, k * f64.sum xs)) (\(xs, adjoint) -> map (* (10 * adjoint)) xs) xs
  in vjp norm (xs, 7) 3

-- Comparing the two modes with each other and with finite differences. The other programs here import this.

def basis (n: i64) : [n][n]f64 = tabulate_2d n n (\i j -> f64.bool (i == j))

def close [m] [n] (tolerance: f64) (a: [m][n]f64) (b: [m][n]f64) : bool =
  and (map2 (\x y -> f64.abs (x - y) <= tolerance * (1 + f64.abs x)) (flatten a) (flatten b))

-- | The Jacobian, with a row for each result, in three ways.
def forward [n] [m] (f: [n]f64 -> [m]f64) (xs: [n]f64) : [m][n]f64 = transpose (map (jvp f xs) (basis n))

def backward [n] [m] (f: [n]f64 -> [m]f64) (xs: [n]f64) : [m][n]f64 = map (vjp f xs) (basis m)

def differences [n] [m] (f: [n]f64 -> [m]f64) (xs: [n]f64) : [m][n]f64 =
  let moved step direction = f (map2 (\x d -> x + step * d) xs direction)
  in transpose (map (\d -> map2 (\a b -> (a - b) / 2e-6) (moved 1e-6 d) (moved (-1e-6) d)) (basis n))

def first_order [n] [m] (f: [n]f64 -> [m]f64) (xs: [n]f64) : bool =
  let jacobian = forward f xs
  in close 1e-10 jacobian (backward f xs) && close 1e-5 jacobian (differences f xs)

-- | Checks `f`, and then each mode's derivative of it, which makes all four nestings. The seeds depend on the point, so
-- that the derivative of a linear `f` has something to differentiate.
def agrees [n] [m] (f: [n]f64 -> [m]f64) (xs: [n]f64) : bool =
  let seed k (ys: [n]f64) = tabulate k (\i -> f64.cos (ys[i % n] + f64.i64 i))
  in first_order f xs
     && first_order (\ys -> jvp f ys (seed n ys)) xs
     && first_order (\ys -> vjp f ys (seed m ys)) xs

-- ==
-- input { [1.0, 2.0] } output { true false }
def main (xs: [2]f64) =
  (agrees (map f64.sin) xs, first_order (with_vjp (map f64.sin) (\_ adjoint -> adjoint)) xs)

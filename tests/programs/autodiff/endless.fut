-- Each level of this recursion would need one more order of derivative.
-- ==
-- error: leads back to the same `jvp` or `vjp`

def f (n: i64) (x: f64) : f64 = if n == 0 then x * x else jvp (\y -> f (n - 1) y) x 1

def main = f

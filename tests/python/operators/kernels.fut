-- Entries for the tests of JAX's and PyTorch's operators. A package has the derivatives of those that are marked.
type layer [m] [n] = {weights: [m][n]f64, bias: [m]f64}
type point = {x: f64, y: f64}

#[differentiable]
entry dense [m] [n] (l: layer [m] [n]) (x: [n]f64) : [m]f64 =
  map2 (\row b -> f64.tanh (f64.sum (map2 (*) row x) + b)) l.weights l.bias

#[differentiable]
entry picked [n] [k] (xs: [n]f64) (places: [k]i64) : f64 = f64.sum (map (\i -> xs[i] ** 3) places)

#[differentiable]
entry positive (xs: []f64) : []f64 = filter (> 0) xs

#[differentiable]
entry summary [n] (xs: [n]f32) (scale: f32) : (f32, [n]f32, i64, bool) =
  (scale * f32.sum (map (** 2) xs), map (\x -> scale * f32.sin x) xs, n, scale > 0)

#[differentiable]
entry shrink [m] [n] (l: layer [m] [n]) (by: f64) : layer [m] [n] =
  {weights = map (map (* by)) l.weights, bias = map (* by) l.bias}

#[differentiable]
entry turn (p: point) (_: ()) : point = {x = -p.y, y = p.x * p.x}

#[differentiable]
entry lengths [n] (points: [n]point) : [n](f64, bool) = map (\p -> (f64.hypot p.x p.y, p.x > 0)) points

#[differentiable]
entry square_first [n] (xs: *[n]f64) : *[n]f64 = xs with [0] = xs[0] * xs[0]

#[differentiable(rate)]
entry decay (steps: i64) (rate: f64) (start: f64) : [steps]f64 =
  (loop (path, x) = (replicate steps 0, start) for i < steps do (path with [i] = x, x - rate * x)).0

entry differences [n] (xs: [n]f64) : [n - 1]f64 = tabulate (n - 1) (\i -> xs[i + 1] - xs[i])

def margin = 2i64 * i64.i32 (i32.max 1 2)
def halved (n: i64) = if n % 2 == 0 then n / 2 else (n + 1) / 2

entry formulas [n] [m] (a: [n][m]i32) (xs: [n * m]i32) : ([n * m + n * m]i32, [halved n][margin]u8, [i64.min n m]f16) =
  (flatten a ++ xs, replicate (halved n) (replicate margin 7), replicate (i64.min n m) 0.5)

entry doubled (n: i64) (xs: [n]f64) : [n]f64 = map (* 2) xs

entry same (xs: []f32) = (xs, xs)

entry eleven (t: (i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64)) = t

entry large (x: i64) = x << 40

entry widened (bytes: []u8) (word: u32) (longs: []i64) (x: f32) = (bytes, word, map f64.i64 longs, x)

entry tiny (x: f32) : bool = x / 1024 > 0

entry optional (x: #none | #some f32) = match x case #none -> 0 case #some y -> y

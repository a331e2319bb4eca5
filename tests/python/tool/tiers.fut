-- Entries whose bits would show a difference between the JIT's code and the C that replaces it.

type~ state = {samples: []f32, rounds: i32}

def weights = tabulate 5000 (\i -> f32.sin (f32.i64 i) / 3)
def offset = f32.sum weights

def depth (n: i64) : i64 = if n <= 0 then 0 else n ^ 3 * depth (n - 1)

entry sums (xs: []f32) =
  (f32.sum (map (\x -> x * x + offset) xs), f64.sum (map (f64.f32 >-> f64.exp) xs), scan (+) 0 xs)

entry bins [n] (keys: [n]i64) (xs: [n]f32) = (hist (+) 0 37 keys xs, filter (> 0.5) xs)

entry gradient [n] [m] (rows: [n][m]f32) (w: [m]f32) =
  vjp (\w -> f32.sum (map (\row -> f32.tanh (f32.sum (map2 (*) row w))) rows)) w 1

entry pick (indices: []i64) (x: f64) =
  let total = f32.sum (map (\i -> weights[i]) indices)
  in assert (x > -1) (total, f64.gamma x + f64.sin (x * 1e22), depth (#[param(levels)] 5))

entry start (samples: []f32) : state = {samples = copy samples, rounds = 0}

entry step (it: *state) : state = {samples = map (\x -> x / 3 + f32.sqrt (f32.abs x)) it.samples, rounds = it.rounds + 1}

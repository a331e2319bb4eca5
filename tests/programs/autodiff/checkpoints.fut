import "compare"

def step [n] (i: i64) (u: [n]f64) = map2 (\a b -> f64.sin (a + 0.1 * b + f64.i64 i)) u (rotate 1 u)

-- ==
-- entry: two_levels many_levels in_place growing nested
-- input { 0 [0.5, -1.25, 2.0] } output { true }
-- input { 1 [0.5, -1.25, 2.0] } output { true }
-- input { 11 [0.5, -1.25, 2.0] } output { true }

entry two_levels (steps: i32) = agrees (\(xs: [3]f64) -> #[stripmine(2)] loop xs for i < steps do step (i64.i32 i) xs)

entry many_levels (steps: i32) =
  first_order (\(xs: [3]f64) -> #[stripmine(5)] foldl (flip step) xs (iota (i64.i32 steps)))

entry in_place (steps: i32) =
  first_order (\(xs: [3]f64) ->
    #[stripmine(3)] loop ys = copy xs for i < steps do ys with [i % 3] = f64.cos ys[(i + 1) % 3] * xs[0])

entry growing (steps: i32) =
  first_order (\(xs: [3]f64) -> [f64.sum (#[stripmine(2)] loop ys = xs ++ [] for _i < steps do step 1 ys ++ [xs[1]])])

entry nested (steps: i32) =
  first_order (\(xs: [3]f64) ->
    map (\x -> #[stripmine(2)] loop x for _i < steps do #[stripmine(2)] loop x for j < 3 do f64.sin x * xs[j]) xs)

def matches [n] (f: [n]f64 -> f64) =
  let (xs, direction) = (tabulate n (\i -> f64.i64 (i % 7) / 7), tabulate n (\i -> f64.i64 (i % 3)))
  let (forward, backward) = (jvp f xs direction, f64.sum (map2 (*) direction (vjp f xs 1)))
  in f64.abs forward > 1 && f64.abs (forward - backward) < 1e-9 * f64.abs forward

def mix [n] (i: i64) (u: [n]f64) = map2 (\a b -> a + 0.01 * b * (1 - a) - 0.001 * f64.i64 (i % 3)) u (rotate 1 u)

-- The larger of these save more than the first steps may, so the rest are cut into segments.
-- ==
-- entry: long_for long_while
-- input { 10i64 5i64 } output { true }
-- input { 100000i64 100i64 } output { true }

entry long_for (n: i64) (steps: i64) = matches (\(u: [n]f64) -> f64.sum (loop u for i < steps do mix i u))

entry long_while (n: i64) (steps: i64) =
  matches (\(u: [n]f64) -> f64.sum (loop (u, i) = (u, 0) while i < steps do (mix i u, i + 1)).0)

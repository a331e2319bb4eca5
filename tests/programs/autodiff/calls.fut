import "compare"

def power (x: f64) (n: i64) : f64 = if n == 0 then 1 else x * power x (n - 1)

def tree [n] (xs: [n]f64) (from: i64) (to: i64) : f64 =
  if to - from == 1 then xs[from] else let middle = (from + to) / 2 in f64.sin (tree xs from middle) * tree xs middle to

def dot [n] (xs: [n]f64) (ys: [n]f64) (i: i64) : f64 = if i == n then 0 else xs[i] * ys[i] + dot xs ys (i + 1)

def smooth [n] (xs: *[n]f64) (i: i64) : *[n]f64 = if i == n then xs else smooth (xs with [i] = xs[i] * xs[i - 1]) (i + 1)

-- Its arguments change places, so one call needs several derivatives of it.
def juggle (a: f64) (b: f64) (n: i64) : (f64, f64) = if n == 0 then (a, b) else juggle (f64.cos b) (a * 2) (n - 1)

-- Its calls are in a loop, and give arrays of different lengths.
def spread [n] (xs: [n]f64) (depth: i64) : []f64 =
  if depth == 0 then map f64.sin xs else loop ys = [xs[0]] for i < 2 do ys ++ map (* ys[i]) (spread (rotate i xs) (depth - 1))

-- Only one of its calls is outside a map.
def branch (x: f64) (depth: i64) : f64 =
  if depth == 0 then f64.cos x else branch (x / 2) (depth - 1) * f64.sum (map (\k -> branch (k * x) (depth - 1)) [1, 2])

def slope (x: f64) : f64 = vjp (\y -> power y 3) x 1

-- ==
-- entry: recursive in_maps same_array consuming juggling inner_derivative spreading branching
-- input { [0.5, -1.25, 2.0, 0.75] } output { true }

entry recursive = agrees (\(xs: [4]f64) -> [power xs[0] 5, tree xs 0 4, power (tree xs 1 3) 2])
entry in_maps = agrees (\(xs: [4]f64) -> map2 (\x i -> x * tree xs 0 (i + 1)) xs (iota 4))
entry same_array = agrees (\(xs: [4]f64) -> [dot xs xs 0 * xs[1], dot xs [1, 2, 3, 4] 1])
entry consuming = agrees (\(xs: [4]f64) -> smooth (copy xs) 1)
entry juggling = agrees (\(xs: [4]f64) -> let (a, b) = juggle xs[0] 1 3 in [a, b, (juggle 1 xs[1] 2).1])
entry spreading = agrees (\(xs: [4]f64) -> take 9 (spread xs 2))
entry branching = agrees (\(xs: [4]f64) -> [branch xs[0] 3])
entry inner_derivative = agrees (\(xs: [4]f64) -> map slope xs)

-- An inner derivative treats the outer one's variable as a constant.
-- ==
-- entry: perturbations
-- input { 3.0 } output { [2.0, 2.0, 2.0, 2.0] }
entry perturbations (x: f64) =
  let fwd f (x: f64) : f64 = jvp f x 1
  let rev f (x: f64) : f64 = vjp f x 1
  let try outer inner = outer (\x -> x + x * inner (\y -> x + y) x) x
  in [try fwd fwd, try fwd rev, try rev fwd, try rev rev]

-- ==
-- entry: fourth_order
-- input { 2.0 } output { 1440.0 }
entry fourth_order (x: f64) =
  let rev f (x: f64) : f64 = vjp f x 1
  in rev (rev (\x -> jvp (rev (\x -> loop y = 1 for _i < 6 do y * x)) x 1)) x

-- The inner gradient adds into accumulators, in maps, loops, branches and calls. Two more derivatives go through those.
-- ==
-- entry: third_order
-- input { [0.5, -1.25, 2.0] } output { true }
entry third_order =
  let cost (xs: [3]f64) =
    f64.sum (tabulate 3 (\i -> loop y = xs[i] for j < 2 do if i == j then y * tree xs 0 (j + 2) else y * xs[j]))
  in agrees (\xs -> vjp cost xs 1)

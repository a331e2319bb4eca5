-- Each of these gradients takes linear time and memory.

def total (xs: []f64) = f64.sum xs

-- ==
-- entry: reversed transposed flattened joined
-- input { 1000i64 } output { 2000000.0 }
entry reversed (k: i64) =
  let n = k * k in total (vjp (\xs -> total (tabulate n (\i -> (reverse xs)[i] * xs[i]))) (replicate n 1) 1)

entry transposed (n: i64) =
  let f (a: [n][n]f64) = loop sum = 0 for i < n * n do sum + (transpose a)[i % n, i / n] * a[i / n, i % n]
  in total (flatten (vjp f (replicate n (replicate n 1)) 1))

entry flattened (n: i64) =
  let f (a: [n][n]f64) = total (tabulate (n * n) (\i -> (flatten (transpose a))[i] ** 2))
  in total (flatten (vjp f (replicate n (replicate n 1)) 1))

entry joined (k: i64) =
  let n = k * k
  in total (vjp (\xs -> total (tabulate n (\i -> (xs ++ [0])[i] * (xs[i:])[0]))) (replicate n 1) 1)

-- A map in each step reads a few elements of the array that the loop updates.
-- ==
-- entry: recurrence
-- input { 1000000i64 2i64 } output { 999998.0 }
entry recurrence (n: i64) (order: i64) =
  let f (c: [order]f64) =
    let step (xs: *[n]f64) i = let next = total (tabulate order (\j -> c[j] * xs[i - 1 - j])) in xs with [i] = next
    in last (loop xs = replicate n 1 for i in order..<n do step xs i)
  in (vjp f (replicate order 0 with [0] = 1) 1)[0]

def power (x: f64) (n: i64) : f64 = if n == 0 then 1 else x * power x (n - 1)

def double [n] (xs: *[n]f64) (i: i64) : *[n]f64 = if i == n then xs else double (xs with [i] = 2 * xs[i]) (i + 1)

-- ==
-- entry: deep_recursion
-- input { 2000i64 5000i64 } output { 10000000.0 }
entry deep_recursion (count: i64) (depth: i64) = total (map (\x -> vjp (\x -> power x depth) x 1) (opaque (replicate count 1)))

-- ==
-- entry: recursion_in_place
-- input { 1000000i64 } output { 2000000.0 }
entry recursion_in_place (n: i64) = total (vjp (\xs -> total (double (copy xs) 0)) (replicate n 1) 1)

-- ==
-- entry: rotated chosen shrinking carried uneven binned marked
-- input { 1000000i64 } output { 1000000.0 }
def slopes (n: i64) (f: [n]f64 -> f64) = total (vjp f (replicate n 1) 1)

entry rotated n = slopes n (\xs -> total (tabulate n (\i -> (rotate 1 xs)[i])))

entry chosen n = slopes n (\xs -> let ys = map (+ 1) xs in total (tabulate n (\i -> (if i % 2 == 0 then xs else ys)[i])))

entry shrinking n = slopes n (\xs -> (loop (rest, sum) = (xs, 0) while length rest > 0 do (rest[1:], sum + rest[0])).1)

entry carried n =
  slopes n (\xs -> total (tabulate n (\i -> (loop (ys, x) = (xs, 0) for _j < i % 3 + 1 do (ys, x * 0 + ys[i])).1)))

entry uneven n =
  let mean [n] (ys: [n]f64) (i: i64) (k: i64) = total (tabulate k (\j -> f64.maximum (map (** 2) ys[i:i + j + 1]))) / f64.i64 k
  in slopes n (\xs -> total (loop ys = copy xs for i < n - 3 do let y = mean ys i (i % 3 + 1) in ys with [i] = (y + 1) / 2))

entry binned n =
  slopes n (\xs -> total (loop ys = copy xs for i < n do reduce_by_index ys (\a b -> a + b + a * b) 0 [i] [0]))

entry marked n = slopes n (\xs -> total (#[stripmine(2)] loop ys = copy xs for i < n do ys with [i] = (ys[i] ** 2 + 1) / 2))

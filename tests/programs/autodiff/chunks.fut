-- Operators of one's own on arrays that are long enough to be cut into chunks, against the same as loops.

def affine (a: f64, b: f64) (c: f64, d: f64) = (a * c, b * c + d)

def either (a: f64) (b: f64) = a + b - a * b

def weigh [n] (xs: [n]f64) = f64.sum (map2 (\i x -> f64.i64 (i % 5 + 1) * x) (iota n) xs)

def same (n: i64) (f: [n]f64 -> f64) (g: [n]f64 -> f64) =
  let xs = tabulate n (\i -> f64.sin (f64.i64 i) / 100)
  in and (map2 (\a b -> f64.abs (a - b) <= 1e-9 * f64.abs b + 1e-12) (vjp f xs 1) (vjp g xs 1))

def pairs (xs: []f64) = map (\x -> (1 + x / 9, x)) xs

-- ==
-- entry: reduced scanned rows binned scattered
-- input { 0i64 } output { true }
-- input { 1i64 } output { true }
-- input { 1024i64 } output { true }
-- input { 1025i64 } output { true }
-- input { 5003i64 } output { true }

entry reduced n = same n (\xs -> (reduce affine (1, 0) (pairs xs)).1) (\xs -> (foldl affine (1, 0) (pairs xs)).1)

entry scanned n =
  let in_order (xs: [n]f64) =
    (loop (p, sum) = ((1, 0), 0) for i < n do
       let p = affine p (1 + xs[i] / 9, xs[i]) in (p, sum + f64.i64 (i % 5 + 1) * p.1)).1
  in same n (\xs -> weigh (map (.1) (scan affine (1, 0) (pairs xs)))) in_order

entry rows n =
  let (combine, rows) = (map2 either, map (\x -> [x, x * x, -x]))
  in same n (\xs -> weigh (reduce combine [0, 0, 0] (rows xs))) (\xs -> weigh (foldl combine [0, 0, 0] (rows xs)))

def place (i: i64) = i * 7 % 13 - 1

def in_order [n] (write: f64 -> f64 -> f64) (xs: [n]f64) =
  let bins = replicate 11 (f64.sum xs)
  in weigh (loop bins for i < n do let at = place i in if at < 0 || at > 10 then bins else bins with [at] = write bins[at] xs[i])

entry binned n =
  same n (\xs -> weigh (reduce_by_index (replicate 11 (f64.sum xs)) either 0 (tabulate n place) xs)) (in_order either)

-- No two writes meet, since on a GPU either might win.
entry scattered n =
  same n
       (\xs -> weigh (scatter (map (* 3) xs) (tabulate n (\i -> 2 * i - 4)) (map (** 2) xs)))
       (\xs -> weigh (tabulate n (\i -> if i % 2 == 0 && i / 2 + 2 < n then xs[i / 2 + 2] ** 2 else 3 * xs[i])))

-- Products as people write them, with no attribute. Each entry takes a size, and gives a sum of its result.

def matrix (n: i64) (m: i64) : [n][m]f32 = #[opaque] tabulate_2d n m (\i j -> f32.i64 ((i * 3 + j * j) % 5 - 2))
def weigh [n] (xs: [n]f32) = f64.sum (map2 (\i x -> f64.i64 (i % 7) * f64.f32 x) (iota n) xs)
def dotprod xs ys = f32.sum (map2 (*) xs ys)
def matmul a b = map (\row -> map (dotprod row) (transpose b)) a

entry usual n = weigh (flatten (matmul (matrix n (n + 1)) (matrix (n + 1) (n + 2))))
entry gram n = let a = matrix (n + 1) n in weigh (flatten (matmul (transpose a) a))
entry by_rows n = let a = matrix n (n + 1) in weigh (flatten (map (\x -> map (\y -> reduce (+) 0 (map2 (*) y x)) a) a))

entry indexed n =
  let (a, b) = (matrix n n, matrix n n)
  in weigh (flatten (tabulate_2d n n (\i j -> f32.sum (tabulate n (\k -> a[i, k] * b[k, j])))))

entry layer n =
  let (xs, weights, biases) = (matrix n n, matrix n n, (matrix 1 n)[0])
  in weigh (flatten (map (\x -> map2 (\w b -> f32.max 0 (dotprod x w + b)) weights biases) xs))

entry batched n =
  let (b, batch) = (matrix n n, #[opaque] tabulate 3 (\k -> map (map (+ f32.i64 k)) (matrix n n)))
  in weigh (flatten_3d (map (\a -> matmul a b) batch))

entry gradient n = weigh (flatten (vjp (matmul (matrix n n)) (matrix n n) (matrix n n)))

entry by_example n =
  let loss weights = f32.sum (map (\x -> f32.sum (map (\w -> f32.abs (dotprod x w)) weights)) (matrix n n))
  in weigh (flatten (vjp loss (matrix n n) 1))

entry power n = weigh (flatten (loop a = matrix n n for _ < n % 3 + 1 do map (map f32.sgn) (matmul a a)))
entry vector n = weigh (map (dotprod (matrix 1 (6 * n))[0]) (matrix (6 * n) (6 * n)))
entry vector_first n = weigh (map (dotprod (matrix 1 (6 * n))[0]) (transpose (matrix (6 * n) (6 * n))))

-- These two only look like products.
entry distances n = let a = matrix n n in weigh (flatten (map (\x -> map (\y -> f32.sum (map2 (-) x y)) a) a))
entry diagonal n = let a = matrix (6 * n) (6 * n) in weigh (map2 dotprod a (transpose a))

entry out_of_bounds n =
  let (a, b) = (matrix n n, matrix (n - 1) n)
  in weigh (flatten (tabulate_2d n n (\i j -> f32.sum (tabulate n (\k -> a[i, k] * b[k, j])))))

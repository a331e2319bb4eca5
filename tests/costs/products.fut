-- Taking the product out of this nest would need an array of 64 × 20,000 × 20,000 sums. It fails in its first row.
-- ==
-- input { 64i64 20000i64 } error: stop
entry main (n: i64) (m: i64) =
  let matrix rows = opaque (tabulate_2d rows 8 (\i j -> f64.i64 (i + j)))
  let (xs, ps, qs) = (matrix n, matrix m, matrix m)
  let loss xs =
    let inner x p = f64.maximum (map (\q -> f64.sum (map3 (\a b c -> a * (b * c)) x p q)) qs)
    in f64.sum (map (\x -> f64.sum (map (\p -> let y = inner x p let stop = y < 0 in assert stop (y * y)) ps)) xs)
  in f64.sum (flatten (vjp loss xs 1))

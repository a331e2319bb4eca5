import "compare"

-- ==
-- entry: free_scalars gathers nested branching looping unused_outputs
-- input { [0.5, -1.25, 2.0, 0.75] } output { true }

entry free_scalars = agrees (\(xs: [4]f64) -> let total = f64.sum xs in map (\x -> x * total + xs[0]) xs)

entry gathers = agrees (\(xs: [4]f64) -> map (\i -> xs[i] * xs[(i + 1) % 4] * f64.sum xs) [0, 3, 3, 1, 0])

entry nested =
  agrees (\(xs: [4]f64) ->
            let a = unflatten (xs :> [2 * 2]f64)
            in flatten (map (\row -> map (\column -> f64.sum (map2 (*) row column) * row[0]) (transpose a)) a))

entry branching = agrees (\(xs: [4]f64) -> map2 (\x i -> if x > 0 then x * xs[3 - i] else f64.product xs) xs (iota 4))

entry looping = agrees (\(xs: [4]f64) -> tabulate 4 (\i -> loop y = 1 for j < i + 1 do f64.sin (y * xs[j])))

entry unused_outputs = agrees (\(xs: [4]f64) -> (unzip3 (map (\x -> (x > 0, x * xs[1], f64.sqrt x)) xs)).1)

-- ==
-- entry: no_rows
-- input { empty([0][3]f64) } output { empty([0][3]f64) 0.0 empty([0][3]f64) }
entry no_rows [n] [m] (a: [n][m]f64) =
  let f (a: [n][m]f64, k: f64) = map (map (* k)) a
  let (by_a, by_k) = vjp f (a, 2) a
  in (by_a, by_k, jvp f (a, 2) (a, 1))

-- Were each read to cost the whole array, this would take 10^11 steps.
-- ==
-- entry: large_gather
-- input { 300000i64 } output { 600000.0 }
entry large_gather (n: i64) =
  let f (a: [2][n]f64) = tabulate n (\i -> let row = a[i % 2] in row[i * 7 % n] + a[0, i])
  in f64.sum (flatten (vjp f (replicate 2 (replicate n 1)) (replicate n 1)))

-- ==
-- entry: out_of_bounds
-- input { [0i64, 2i64] } error: .
entry out_of_bounds [n] (is: [n]i64) = vjp (\(xs: [2]f64) -> map (\i -> xs[i]) is) [1, 2] (replicate n 1)

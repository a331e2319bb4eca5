import "compare"

-- ==
-- entry: literals slices reshapes joins updates row_updates filters scatters row_scatters
-- input { [0.5, -1.25, 2.0, 0.75, 1.5, -0.3] } output { true }

def grid (xs: [6]f64) : [2][3]f64 = unflatten (xs :> [2 * 3]f64)

entry literals = agrees (\(xs: [6]f64) -> flatten [[xs[0], 1], [xs[0] * xs[5], xs[2]], replicate 2 xs[3]])

entry slices = agrees (\(xs: [6]f64) -> map3 (\a b c -> a * b + c) (take 3 xs[::-1]) (take 3 xs[1::2]) (grid xs)[1])

entry reshapes = agrees (\(xs: [6]f64) -> map2 (*) (flatten (transpose (grid xs)) :> [6]f64) (rotate 2 xs))

entry joins = agrees (\(xs: [6]f64) -> flatten (grid xs ++ [[1, 2, 3]] ++ replicate 2 (map f64.sin (grid xs)[0])))

entry updates =
  agrees (\(xs: [6]f64) ->
            let ys = copy xs with [1] = xs[2] * xs[3]
            let ys[0:6:2] = map (* ys[1]) xs[:3]
            in ys with [5] = 7)

entry row_updates =
  agrees (\(xs: [6]f64) ->
            let a = copy (grid xs)
            let a[0] = map2 (*) a[0] a[1]
            let a[:, 1] = [a[0, 0] * a[1, 2], 4]
            in flatten a)

entry filters =
  agrees (\(xs: [6]f64) ->
            let (kept, places) = unzip (filter (\(x, _) -> x > 0) (zip xs (iota 6)))
            let (low, high) = partition (< 1) xs
            in [f64.product kept, f64.sum (map2 (\x i -> x * f64.i64 i) kept places), f64.product low - f64.sum high])

entry scatters = agrees (\(xs: [6]f64) -> scatter (map f64.exp xs) [4, -1, 0, 6, 2, 9] (map2 (*) xs (reverse xs)))

entry row_scatters =
  agrees (\(xs: [6]f64) ->
            let a = scatter (replicate 3 (map f64.sin (grid xs)[0])) [2, 5] (grid xs)
            in flatten (scatter_2d a [(0, 1), (1, 3), (2, 2)] (map f64.exp (grid xs)[1])))

-- Of two writes to one place, only one counts.
-- ==
-- entry: repeated_writes
-- input { 2.0 } output { 4.0 }
entry repeated_writes (x: f64) = vjp (\x -> (scatter [x] [0, 0] [x * x, x * x])[0]) x 1

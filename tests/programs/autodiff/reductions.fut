import "compare"

-- ==
-- entry: plain_reductions plain_scans composed vectors captured plain_histograms other_histograms row_histograms
-- input { [0.5, -1.25, 2.0, 0.75, 1.5, -0.3] } output { true }
-- input { [0.0, -1.25, 2.0, 0.75, 1.5, -0.3] } output { true }

-- Composes linear functions, which does not commute.
def compose (a: f64, b: f64) (c: f64, d: f64) = (a * c, b * c + d)

def bins : [6]i64 = [1, 0, 1, 7, 1, -1]

def pairs (xs: [6]f64) : [3][2]f64 = unflatten (xs :> [3 * 2]f64)

entry plain_reductions =
  agrees (\(xs: [6]f64) ->
            let (a, b) = reduce (\(a, b) (c, d) -> (a + c, f64.max b d)) (0, f64.lowest) (zip xs (map f64.sin xs))
            in [f64.sum xs, f64.product xs, f64.minimum xs, f64.maximum xs, a * b, f64.product xs[:0]])

entry plain_scans =
  agrees (\(xs: [6]f64) -> scan (+) 0 xs ++ scan (*) 1 xs ++ scan f64.min f64.highest xs ++ scan f64.max f64.lowest xs)

entry composed =
  agrees (\(xs: [6]f64) ->
            let steps = zip xs (reverse xs)
            let (a, b) = reduce compose (1, 0) steps
            in [a, b] ++ map (.1) (scan compose (1, 0) steps))

entry vectors =
  agrees (\(xs: [6]f64) -> reduce (map2 (*)) [1, 1] (pairs xs) ++ flatten (scan (map2 (*)) [1, 1] (pairs xs)))

-- Both the operator and its neutral element vary.
entry captured =
  agrees (\(xs: [6]f64) ->
            let k = xs[2]
            let op a b = a * b * k
            in [reduce op (1 / k) xs] ++ scan op (1 / k) xs ++ hist op (1 / k) 2 bins xs)

entry plain_histograms =
  agrees (\(xs: [6]f64) ->
            let from op neutral = reduce_by_index (map (* 1.5) (pairs xs)[2]) op neutral bins xs
            let grid = reduce_by_index_2d (copy (pairs xs)) (+) 0 (zip (reverse bins) bins) (map f64.exp xs)
            in from (+) 0 ++ from (*) 1 ++ from f64.min f64.highest ++ from f64.max f64.lowest ++ flatten grid)

entry other_histograms =
  agrees (\(xs: [6]f64) ->
            let times (a, b) (c, d) = (a * c - b * d, a * d + b * c)
            in map (\(a, b) -> a + 2 * b) (hist times (1, 0) 3 bins (zip xs (reverse xs))))

entry row_histograms = agrees (\(xs: [6]f64) -> flatten (hist (map2 (*)) [1, 1] 2 [1, 4, 1] (pairs xs)))

-- The first of equal extremes has the whole derivative, in both modes.
-- ==
-- entry: ties
-- input { [1.0, 3.0, 3.0] } output { [[0.0, 1.0, 0.0], [0.0, 1.0, 0.0], [0.0, 1.0, 0.0]] true }
entry ties (xs: [3]f64) =
  let f (ys: [3]f64) = [f64.maximum ys, last (scan f64.max f64.lowest ys), (hist f64.max f64.lowest 1 [0, 0, 0] ys)[0]]
  in (backward f xs, close 0 (backward f xs) (forward f xs))

-- A saturating sum has no slope in a bin that is over its limit, whether or not anything lands there.
-- ==
-- entry: saturated
-- input { [[1.0, 20.0], [20.0, 9.0]] } output { [[1.0, 0.0], [0.0, 1.0]] }
entry saturated (a: [2][2]f64) =
  vjp (\a -> reduce_by_index_2d (copy a) (\x y -> f64.min 10 (x + y)) 0 [(0, 0), (0, 1)] [2, 2]) a (replicate 2 [1, 1])

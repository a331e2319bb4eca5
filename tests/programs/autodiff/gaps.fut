-- What the result doesn't depend on has a derivative of 0, whatever the slope there.

def roots = map f64.sqrt
#[noinline] def root (x: f64) = f64.sqrt x
def ends (xs: []f64) (depth: i32) : f64 = if depth == 0 then last xs else ends (roots xs) (depth - 1)

-- ==
-- entry: unread
-- input { [0.0, 4.0] } output { [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0] true }
-- input { [-1.0, 4.0] } output { [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0] true }
entry unread (xs: [2]f64) =
  let slopes (f: [2]f64 -> f64) = vjp f xs 1
  let all_slopes =
    [ slopes (\v -> (roots v)[1])
    , slopes (\v -> f64.sum (roots v)[1:])
    , slopes (\v -> f64.maximum (roots v))
    , slopes (\v -> f64.sum (filter (> 1) (roots v)))
    , slopes (\v -> f64.sum (roots v with [0] = 7))
    , slopes (\v -> f64.sum (scatter [0] [-1, 0] (roots v)))
    , slopes (\v -> f64.sum (hist (+) 0 1 [5, 0] (roots v)))
    , slopes (\v -> f64.sum (map (\x -> let y = f64.sqrt x in if x > 0 then y else 0) v))
    , slopes (\v -> f64.sum (map (\x -> f64.max 1 (root x)) v))
    , slopes (\v -> loop _y = 0 for x in v do f64.sqrt x)
    , slopes (\v -> ends v 1)
    , slopes (\v -> reduce (\a b -> if b == -1 then a else b) (-1) (roots v))
    , slopes (\v -> (map (with_vjp f64.sqrt (\y adjoint -> adjoint / (2 * y))) v)[1])
    ]
  in (all_slopes[:, 0], all (== 0.25) all_slopes[:, 1])

-- The slope of a product or a quotient is infinite where the other operand is.
-- ==
-- entry: factors
-- input { [0.0, 1.0] } output { [0.0, 1.0] [0.0, -1.0] [[0.0, 0.0], [3.0, 1.0]] 0.0 }
entry factors (xs: []f64) =
  ( vjp (\v -> (map (\x -> x * f64.log x) v)[1]) xs 1
  , vjp (\v -> (map (1 /) v)[1]) xs 1
  , vjp (\rows -> (map f64.product rows)[1]) [[f64.inf, xs[0]], [xs[1], 3]] 1
  , vjp (\x -> let y = f64.sqrt x in f64.sum (map (* y) xs[:0])) xs[0] 1
  )

-- ==
-- entry: constant_parts
-- input { -1.0 } output { 0.0 0.5 }
entry constant_parts (x: f64) =
  (jvp (\x -> f64.sqrt (f64.max 0 x)) x 1, jvp (\x -> f64.sum (roots ([0] ++ [x + 2]))) x 1)

-- An adjoint that happens to be 0 still has a slope of its own.
-- ==
-- entry: second_order
-- input { [0.0, 0.0] } output { [0.0, 2.0] [0.0, 2.0] }
entry second_order (xs: [2]f64) =
  let slopes xs = vjp (\v -> let y = (map f64.sin v)[1] in y * y) xs 1
  in (jvp slopes xs [1, 1], vjp slopes xs [1, 1])

-- The result does depend on this element, and the chain rule can't tell how.
-- ==
-- entry: undefined
-- input { 0.0 } output { f64.nan }
entry undefined (x: f64) = vjp (\x -> let y = f64.sqrt x in y * y) x 1

import "compare"

-- ==
-- entry: everywhere inside_unit positive binary
-- input { [0.3, 0.7] } output { true }
-- input { [0.85, 0.1] } output { true }

entry everywhere =
  agrees (\(v: [2]f64) ->
            let x = v[0] - v[1] * 2
            in [ -x, f64.abs x, f64.sgn x, f64.cbrt x, f64.exp x, f64.sin x, f64.cos x, f64.tan x, f64.atan x
               , f64.sinh x, f64.cosh x, f64.tanh x, f64.asinh x, f64.erf x, f64.erfc x, f64.gamma x, f64.lgamma x
               , f64.ceil x, f64.floor x, f64.round x, f64.ldexp x 3, f64.nextafter x 9, x ** 3, f64.sinpi x ])

entry inside_unit = agrees (\(v: [2]f64) -> let x = v[0] * v[1] in [f64.asin x, f64.acos x, f64.atanh x])

entry positive =
  agrees (\(v: [2]f64) ->
            let x = v[0] + v[1]
            in [f64.sqrt x, f64.rsqrt x, f64.log x, f64.log2 x, f64.log10 x, f64.log1p x, f64.acosh (x + 1)])

entry binary =
  agrees (\(v: [2]f64) ->
            let (x, y) = (v[0], v[1])
            in [ x + y, x - y, x * y, x / y, x % y, (-x) % y, x ** y, f64.min x y, f64.max x y, f64.atan2 x y
               , f64.hypot x y, f64.copysign x (-y), f64.copysign (-x) y, f64.fma x y x, f64.lerp x y x ])

-- Digamma at 1, 1/2 and -1/2 in closed form, and trigamma at 1, which is pi squared over 6.
-- ==
-- entry: digamma
-- input { [1.0, 0.5, -0.5] } output { true }
entry digamma (xs: [3]f64) =
  let euler = 0.5772156649015329
  let half = -euler - 2 * f64.log 2
  let psi x = vjp f64.lgamma x 1
  in close 1e-13 [map psi xs] [[-euler, half, half + 2]] && close 1e-13 [[jvp psi xs[0] 1]] [[f64.pi ** 2 / 6]]

-- ==
-- entry: power_at_zero
-- input { 0.0 } output { [0.0, 1.0, 0.0] [0.0, 0.0, 2.0] }
entry power_at_zero (x: f64) =
  let slope y x = vjp (** y) x 1
  in (map (\y -> slope y x) [0, 1, 2], map (\y -> jvp (slope y) x 1) [0, 1, 2])

-- The left operand wins a tie, and a NaN loses.
-- ==
-- entry: choices
-- input { 1.0 1.0 } output { 2.0 1.0 0.0 }
-- input { f64.nan 1.0 } output { 3.0 0.0 1.0 }
-- input { 1.0 f64.nan } output { 2.0 1.0 0.0 }
entry choices (x: f64) (y: f64) =
  let (dx, dy) = vjp (uncurry f64.max) (x, y) 1
  in (jvp (uncurry f64.min) (x, y) (2, 3), dx, dy)

-- An infinite slope does no harm in code that is constant, or that only steers.
-- ==
-- entry: inactive
-- input { 0.0 } output { 3.0 3.0 }
entry inactive (zero: f64) =
  let pair x = (x * 3, zero)
  let f x = let (a, b) = pair x in if f64.sqrt x < 1 then a + f64.sqrt b else x
  in (jvp f zero 1, vjp f zero 1)

-- ==
-- entry: other_types
-- input { 3 } output { 29 29 6f32 6f16 }
entry other_types (x: i32) =
  let f (x: i32) = x ** 3 + x * 2 + (x & 1)
  in (jvp f x 1, vjp f x 1, vjp (\y -> f64.f32 y ** 2) (f32.i32 x) 1, jvp (\y -> y * y) (f16.i32 x) 1)

-- ==
-- entry: truth_values
-- input { [true, false] } output { [true, false] [true, false] }
entry truth_values (xs: [2]bool) =
  (jvp (map not) xs [true, false], vjp (\ys -> map (\i -> ys[i]) [0, 0, 1]) xs [true, true, false])

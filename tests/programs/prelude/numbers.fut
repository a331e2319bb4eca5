-- ==
-- entry: bits
-- input { -8i16 } output { [13, 0, 3, 1, 16] [16382i16, -2i16, -7i16, -1i16, 8i16, -32768i16] }
entry bits (x: i16) =
  ( [i16.popc x, i16.clz x, i16.ctz x, i16.get_bit 3 x, i16.num_bits]
  , [x i16.>>> 2, x >> 2, i16.set_bit 0 x 1, i16.mul_hi x 3, i16.abs x, i16.lowest]
  )

-- ==
-- entry: conversions
-- input { -2.75 300 } output { -2 44u8 true 300f32 255u64 -1i64 }
entry conversions (x: f64) (n: i32) = (i32.f64 x, u8.i32 n, bool.f64 x, r32 n, u64.i8 (-1), i64.i8 (-1))

-- ==
-- entry: rounding
-- input { -2.5f32 } output { [-2f32, -3f32, -2f32, -2f32, -1f32, -10f32, 2.5f32] }
entry rounding (x: f32) = f32.([round x, floor x, ceil x, trunc x, sgn x, ldexp x 2, copysign x 1])

-- ==
-- entry: functions
-- input { 0.25 } output { [0.5, 2.0, -2.0, 0.70710678, 0.25, 3.62560991, 0.27632639, 1.25, 0.25] }
entry functions (x: f64) =
  f64.([sqrt x, rsqrt x, log2 x, sinpi x, atan2pi x x, gamma x, erf x, lerp 1 2 x, exp (log x)])

-- ==
-- entry: special
-- input { f32.nan } output { [true, true, true, true, true, true] }
entry special (missing: f32) =
  [ f32.isnan missing && missing != missing
  , f32.max missing 1 == 1
  , f32.maximum [] == -f32.inf
  , 1 + f32.epsilon == f32.nextafter 1 2
  , f16.to_bits 1 == 0x3c00
  , f64.from_bits (f64.to_bits f64.pi) == f64.pi
  ]

-- Integer division rounds down, quotients round towards zero, and everything wraps.
-- ==
-- entry: divide
-- input { 7 2 } output { 3 1 3 1 }
-- input { -7 2 } output { -4 1 -3 -1 }
-- input { 7 -2 } output { -4 -1 -3 1 }
-- input { -2147483648 -1 } output { -2147483648 0 -2147483648 0 }
-- input { 1 0 } error: division by zero
entry divide (a: i32) (b: i32) = (a / b, a % b, a // b, a %% b)

-- ==
-- entry: power
-- input { 3i8 5i8 } output { -13i8 }
-- input { 0i8 0i8 } output { 1i8 }
-- input { 2i8 -1i8 } error: negative exponent
entry power (a: i8) (b: i8) = a ** b

-- ==
-- entry: precedence
-- input { 6 } output { [ 20, 4, 13, -6, 64, 1 ] }
entry precedence (x: i32) =
  [2 + x * 3, x - 1 - 1, x << 1 | 1, -x, 2 ** 3 ** 2, i32.bool (x & 2 == 2 && !(x < 0) || x / 0 == 0)]

-- ==
-- entry: literals
-- input { } output { [255, 5, 1000000, 97] [0.5, 15.5, 0.01] [104u8, 195u8, 169u8, 10u8] }
entry literals = ([0xff, 0b101, 1_000_000, 'a'] : [4]i32, [0.5, 0x1.fp3, 1e-2], "hé\n")

-- ==
-- entry: unsigned
-- input { 200u8 100u8 } output { 44u8 2u8 true 50u8 55u8 }
entry unsigned (a: u8) (b: u8) = (a + b, a / b, a > b, a >> 2, !a)

-- ==
-- entry: halves
-- input { 2048f16 1f16 } output { true 0.5f16 }
entry halves (big: f16) (one: f16) = (big + one == big, one / 2)

-- ==
-- entry: float_remainder
-- input { -7.5 2.0 } output { -1.5 3.0 }
-- input { 300.0 -7.0 } output { 6.0 42.0 }
entry float_remainder (a: f64) (b: f64) = (a % b, jvp (a %) b 1)

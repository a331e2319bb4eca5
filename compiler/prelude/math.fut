-- A module for each scalar type, and the module types that they share.

module type from_prim = {
  type t
  val i8 : i8 -> t
  val i16 : i16 -> t
  val i32 : i32 -> t
  val i64 : i64 -> t
  val u8 : u8 -> t
  val u16 : u16 -> t
  val u32 : u32 -> t
  val u64 : u64 -> t
  val f16 : f16 -> t
  val f32 : f32 -> t
  val f64 : f64 -> t
  val bool : bool -> t
}

module type numeric = {
  include from_prim
  val highest : t
  val lowest : t
  val to_i64 : t -> i64
  val neg : t -> t
  val abs : t -> t
  val sgn : t -> t
  val (+) : t -> t -> t
  val (-) : t -> t -> t
  val (*) : t -> t -> t
  val (/) : t -> t -> t
  val (%) : t -> t -> t
  val (**) : t -> t -> t
  val min : t -> t -> t
  val max : t -> t -> t
  val (==) : t -> t -> bool
  val (!=) : t -> t -> bool
  val (<) : t -> t -> bool
  val (<=) : t -> t -> bool
  val (>) : t -> t -> bool
  val (>=) : t -> t -> bool
  val sum [n] : [n]t -> t
  val product [n] : [n]t -> t
  val minimum [n] : [n]t -> t
  val maximum [n] : [n]t -> t
}

module type integral = {
  include numeric
  val num_bits : i32
  val get_bit : i32 -> t -> i32
  val set_bit : i32 -> t -> i32 -> t
  val not : t -> t
  val popc : t -> i32
  val clz : t -> i32
  val ctz : t -> i32
  val (//) : t -> t -> t
  val (%%) : t -> t -> t
  val (&) : t -> t -> t
  val (|) : t -> t -> t
  val (^) : t -> t -> t
  val (<<) : t -> t -> t
  val (>>) : t -> t -> t
  val (>>>) : t -> t -> t
  val mul_hi : t -> t -> t
  val mad_hi : t -> t -> t -> t
}

module type real = {
  include numeric
  val inf : t
  val nan : t
  val pi : t
  val e : t
  val from_fraction : i64 -> i64 -> t
  val to_f64 : t -> f64
  val isinf : t -> bool
  val isnan : t -> bool
  val sqrt : t -> t
  val cbrt : t -> t
  val exp : t -> t
  val log : t -> t
  val log2 : t -> t
  val log10 : t -> t
  val log1p : t -> t
  val sin : t -> t
  val cos : t -> t
  val tan : t -> t
  val asin : t -> t
  val acos : t -> t
  val atan : t -> t
  val sinh : t -> t
  val cosh : t -> t
  val tanh : t -> t
  val asinh : t -> t
  val acosh : t -> t
  val atanh : t -> t
  val gamma : t -> t
  val erf : t -> t
  val erfc : t -> t
  val ceil : t -> t
  val floor : t -> t
  val round : t -> t
  val trunc : t -> t
  val lgamma : t -> t
  val recip : t -> t
  val rsqrt : t -> t
  val sinpi : t -> t
  val cospi : t -> t
  val tanpi : t -> t
  val asinpi : t -> t
  val acospi : t -> t
  val atanpi : t -> t
  val atan2 : t -> t -> t
  val atan2pi : t -> t -> t
  val hypot : t -> t -> t
  val lerp : t -> t -> t -> t
  val mad : t -> t -> t -> t
  val fma : t -> t -> t -> t
}

module type float = {
  include real
  type int_t
  val num_bits : i32
  val get_bit : i32 -> t -> i32
  val set_bit : i32 -> t -> i32 -> t
  val epsilon : t
  val from_bits : int_t -> t
  val to_bits : t -> int_t
  val nextafter : t -> t -> t
  val copysign : t -> t -> t
  val ldexp : t -> i32 -> t
}

local module conversions (T: {type t}) = {
  type t = T.t
  def i8 (x: i8) : t = intrinsics.convert x
  def i16 (x: i16) : t = intrinsics.convert x
  def i32 (x: i32) : t = intrinsics.convert x
  def i64 (x: i64) : t = intrinsics.convert x
  def u8 (x: u8) : t = intrinsics.convert x
  def u16 (x: u16) : t = intrinsics.convert x
  def u32 (x: u32) : t = intrinsics.convert x
  def u64 (x: u64) : t = intrinsics.convert x
  def f16 (x: f16) : t = intrinsics.convert x
  def f32 (x: f32) : t = intrinsics.convert x
  def f64 (x: f64) : t = intrinsics.convert x
  def bool (x: bool) : t = intrinsics.convert x
}

local module arithmetic (T: {type t val highest : t val lowest : t}) = {
  open conversions T
  def highest : t = T.highest
  def lowest : t = T.lowest
  def to_i64 (x: t) : i64 = intrinsics.convert x
  def neg (x: t) : t = intrinsics.negate x
  def abs (x: t) : t = intrinsics.abs x
  def sgn (x: t) : t = intrinsics.sign x
  def (+) (x: t) (y: t) : t = intrinsics.add x y
  def (-) (x: t) (y: t) : t = intrinsics.subtract x y
  def (*) (x: t) (y: t) : t = intrinsics.multiply x y
  def (/) (x: t) (y: t) : t = intrinsics.divide x y
  def (%) (x: t) (y: t) : t = intrinsics.modulo x y
  def (**) (x: t) (y: t) : t = intrinsics.power x y
  def min (x: t) (y: t) : t = intrinsics.min x y
  def max (x: t) (y: t) : t = intrinsics.max x y
  def (==) (x: t) (y: t) : bool = intrinsics.equal x y
  def (<) (x: t) (y: t) : bool = intrinsics.less x y
  def (<=) (x: t) (y: t) : bool = intrinsics.less_equal x y
  def (!=) (x: t) (y: t) : bool = !(x == y)
  def (>) (x: t) (y: t) : bool = y < x
  def (>=) (x: t) (y: t) : bool = y <= x
  def sum [n] (xs: [n]t) : t = intrinsics.reduce_comm (+) (i32 0) xs
  def product [n] (xs: [n]t) : t = intrinsics.reduce_comm (*) (i32 1) xs
  def minimum [n] (xs: [n]t) : t = intrinsics.reduce_comm min highest xs
  def maximum [n] (xs: [n]t) : t = intrinsics.reduce_comm max lowest xs
}

local module integers (T: {type t val highest : t val lowest : t val num_bits : i32}) = {
  open arithmetic T
  def num_bits : i32 = T.num_bits
  def not (x: t) : t = intrinsics.not x
  def popc (x: t) : i32 = intrinsics.count_ones x
  def clz (x: t) : i32 = intrinsics.leading_zeros x
  def ctz (x: t) : i32 = intrinsics.trailing_zeros x
  def (//) (x: t) (y: t) : t = intrinsics.quotient x y
  def (%%) (x: t) (y: t) : t = intrinsics.remainder x y
  def (&) (x: t) (y: t) : t = intrinsics.and x y
  def (|) (x: t) (y: t) : t = intrinsics.or x y
  def (^) (x: t) (y: t) : t = intrinsics.xor x y
  def (<<) (x: t) (y: t) : t = intrinsics.shift_left x y
  def (>>) (x: t) (y: t) : t = intrinsics.shift_right x y
  def (>>>) (x: t) (y: t) : t = intrinsics.shift_right_logical x y
  def mul_hi (x: t) (y: t) : t = intrinsics.multiply_high x y
  def mad_hi (x: t) (y: t) (z: t) : t = mul_hi x y + z
  def get_bit (place: i32) (x: t) : i32 = intrinsics.convert ((x >>> i32 place) & i32 1)
  def set_bit (place: i32) (x: t) (bit: i32) : t = (x & not (i32 1 << i32 place)) | (i32 bit << i32 place)
}

local module floats (T: {type t val epsilon : t}) (Bits: integral) = {
  def inf : T.t = intrinsics.convert (intrinsics.reinterpret 0x7f80_0000u32 : f32)
  def nan : T.t = intrinsics.convert (intrinsics.reinterpret 0x7fc0_0000u32 : f32)
  open arithmetic {type t = T.t def highest : t = inf def lowest : t = intrinsics.negate inf}
  def pi : t = f64 3.141592653589793
  def e : t = f64 2.718281828459045
  def epsilon : t = T.epsilon
  def to_f64 (x: t) : f64 = intrinsics.convert x
  def isinf (x: t) : bool = intrinsics.is_infinite x
  def isnan (x: t) : bool = intrinsics.is_nan x
  def sqrt (x: t) : t = intrinsics.sqrt x
  def cbrt (x: t) : t = intrinsics.cbrt x
  def exp (x: t) : t = intrinsics.exp x
  def log (x: t) : t = intrinsics.log x
  def log2 (x: t) : t = intrinsics.log2 x
  def log10 (x: t) : t = intrinsics.log10 x
  def log1p (x: t) : t = intrinsics.log1p x
  def sin (x: t) : t = intrinsics.sin x
  def cos (x: t) : t = intrinsics.cos x
  def tan (x: t) : t = intrinsics.tan x
  def asin (x: t) : t = intrinsics.asin x
  def acos (x: t) : t = intrinsics.acos x
  def atan (x: t) : t = intrinsics.atan x
  def sinh (x: t) : t = intrinsics.sinh x
  def cosh (x: t) : t = intrinsics.cosh x
  def tanh (x: t) : t = intrinsics.tanh x
  def asinh (x: t) : t = intrinsics.asinh x
  def acosh (x: t) : t = intrinsics.acosh x
  def atanh (x: t) : t = intrinsics.atanh x
  def gamma (x: t) : t = intrinsics.gamma x
  def erf (x: t) : t = intrinsics.erf x
  def erfc (x: t) : t = intrinsics.erfc x
  def ceil (x: t) : t = intrinsics.ceil x
  def floor (x: t) : t = intrinsics.floor x
  def round (x: t) : t = intrinsics.round x
  def lgamma (x: t) : t = intrinsics.log_gamma x
  def atan2 (x: t) (y: t) : t = intrinsics.atan2 x y
  def hypot (x: t) (y: t) : t = intrinsics.hypot x y
  def nextafter (x: t) (y: t) : t = intrinsics.next_after x y
  def copysign (x: t) (y: t) : t = intrinsics.copy_sign x y
  def ldexp (x: t) (exponent: i32) : t = intrinsics.ldexp x exponent
  def fma (x: t) (y: t) (z: t) : t = intrinsics.fma x y z
  def mad (x: t) (y: t) (z: t) : t = x * y + z
  def lerp (from: t) (to: t) (share: t) : t = from + (to - from) * share
  def from_fraction (top: i64) (bottom: i64) : t = i64 top / i64 bottom
  def trunc (x: t) : t = if x < i32 0 then ceil x else floor x
  def recip (x: t) : t = i32 1 / x
  def rsqrt (x: t) : t = recip (sqrt x)

  -- Whole half turns come off exactly before pi, which is rounded, goes in. Each changes the sign.
  local def after (turns: t) (y: t) : t = if turns == i32 2 * round (turns / i32 2) then y else i32 0 - y
  def sinpi (x: t) : t = if x == i32 0 then x else after (round x) (sin (pi * (x - round x)))

  -- Near a zero, the sine of the distance to it has all its digits.
  def cospi (x: t) : t =
    let rest = x - round x
    in after (round x) (if abs rest < f64 0.25 then cos (pi * rest) else sin (pi * (f64 0.5 - abs rest)))

  def tanpi (x: t) : t = sinpi x / cospi x
  def asinpi (x: t) : t = asin x / pi
  def acospi (x: t) : t = acos x / pi
  def atanpi (x: t) : t = atan x / pi
  def atan2pi (y: t) (x: t) : t = atan2 y x / pi

  type int_t = Bits.t
  def num_bits : i32 = Bits.num_bits
  def to_bits (x: t) : int_t = intrinsics.reinterpret x
  def from_bits (bits: int_t) : t = intrinsics.reinterpret bits
  def get_bit (place: i32) (x: t) : i32 = Bits.get_bit place (to_bits x)
  def set_bit (place: i32) (x: t) (bit: i32) : t = from_bits (Bits.set_bit place (to_bits x) bit)
}

module bool : from_prim with t = bool = conversions {type t = bool}

module i8 : integral with t = i8 =
  integers {type t = i8 def highest : t = 0x7f def lowest : t = -highest - 1 def num_bits : i32 = 8}

module i16 : integral with t = i16 =
  integers {type t = i16 def highest : t = 0x7fff def lowest : t = -highest - 1 def num_bits : i32 = 16}

module i32 : integral with t = i32 =
  integers {type t = i32 def highest : t = 0x7fffffff def lowest : t = -highest - 1 def num_bits : i32 = 32}

module i64 : integral with t = i64 =
  integers {type t = i64 def highest : t = 0x7fffffffffffffff def lowest : t = -highest - 1 def num_bits : i32 = 64}

module u8 : integral with t = u8 =
  integers {type t = u8 def highest : t = 0xff def lowest : t = 0 def num_bits : i32 = 8}

module u16 : integral with t = u16 =
  integers {type t = u16 def highest : t = 0xffff def lowest : t = 0 def num_bits : i32 = 16}

module u32 : integral with t = u32 =
  integers {type t = u32 def highest : t = 0xffffffff def lowest : t = 0 def num_bits : i32 = 32}

module u64 : integral with t = u64 =
  integers {type t = u64 def highest : t = 0xffffffffffffffff def lowest : t = 0 def num_bits : i32 = 64}

module f16 : float with t = f16 with int_t = u16 = floats {type t = f16 def epsilon : t = 0x1.0p-10} u16
module f32 : float with t = f32 with int_t = u32 = floats {type t = f32 def epsilon : t = 0x1.0p-23} u32
module f64 : float with t = f64 with int_t = u64 = floats {type t = f64 def epsilon : t = 0x1.0p-52} u64

//! Scalars. An integer is computed exactly and then wrapped, and a float in `f64` and then rounded.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// A truth value is 0 or 1.
    Integer(Type, i128),
    Real(Type, f64),
}

use Scalar::{Integer, Real};

pub const I64: Type = Type::Signed(64);
/// Each takes two operands. Any other function of scalars takes one, but for `fma`.
const BINARY: &str = "+ - * / % // %% ** & | ^ << >> >>> == != < <= > >= min max mul_hi copysign hypot atan2";

pub fn arity(function: &str) -> usize {
    if function == "fma" { 3 } else { 1 + usize::from(BINARY.split(' ').any(|it| it == function)) }
}

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        match (name.split_at_checked(1)?, name[1..].parse()) {
            (("b", "ool"), _) => Some(Self::Bool),
            (("i", _), Ok(bits @ (8 | 16 | 32 | 64))) => Some(Self::Signed(bits)),
            (("u", _), Ok(bits @ (8 | 16 | 32 | 64))) => Some(Self::Unsigned(bits)),
            (("f", _), Ok(bits @ (16 | 32 | 64))) => Some(Self::Float(bits)),
            _ => None,
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Bool => "bool".to_owned(),
            Self::Signed(bits) => format!("i{bits}"),
            Self::Unsigned(bits) => format!("u{bits}"),
            Self::Float(bits) => format!("f{bits}"),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Signed(bits) | Self::Unsigned(bits) | Self::Float(bits) => bits,
        }
    }

    pub fn lowest(self) -> Scalar {
        match self {
            Self::Float(_) => Real(self, f64::NEG_INFINITY),
            Self::Signed(bits) => self.integer(1 << (bits - 1)),
            _ => self.integer(0),
        }
    }

    pub fn highest(self) -> Scalar {
        match self.lowest() {
            Integer(_, lowest) => self.integer(lowest - 1),
            Real(..) => Real(self, f64::INFINITY),
        }
    }

    /// An integer, converted to this type.
    pub fn integer(self, exact: i128) -> Scalar {
        match self {
            Self::Bool => Integer(self, (exact != 0).into()),
            Self::Signed(bits) => Integer(self, exact << (128 - bits) >> (128 - bits)),
            Self::Unsigned(bits) => Integer(self, exact & ((1 << bits) - 1)),
            Self::Float(32) => Real(self, (exact as f32).into()),
            Self::Float(_) => self.real(exact as f64),
        }
    }

    /// A real number, converted to this type. Only `i32` and `i64` say what one that is out of range gives.
    pub fn real(self, exact: f64) -> Scalar {
        match self {
            Self::Float(64) => Real(self, exact),
            Self::Float(32) => Real(self, (exact as f32).into()),
            Self::Float(_) if exact.abs() >= 65520.0 => Real(self, exact * f64::INFINITY),
            Self::Float(_) => Real(self, (exact / half_spacing(exact)).round_ties_even() * half_spacing(exact)),
            Self::Bool => self.integer((exact != 0.0).into()),
            _ if !exact.is_finite() => self.integer(0),
            _ => {
                let fits = self.integer(exact as i128).whole() == exact as i128;
                assert!(fits || matches!(self, Self::Signed(32 | 64)), "{exact} is no {}", self.name());
                if fits { self.integer(exact as i128) } else { self.lowest() }
            }
        }
    }

    pub fn with_bits(self, bits: u64) -> Scalar {
        match self {
            Self::Float(64) => Real(self, f64::from_bits(bits)),
            Self::Float(32) => Real(self, f32::from_bits(bits as u32).into()),
            Self::Float(_) => {
                let magnitude = match (bits as i32 >> 10 & 31, (bits & 1023) as f64) {
                    (0, fraction) => fraction * 2f64.powi(-24),
                    (31, fraction) => {
                        if fraction == 0.0 {
                            f64::INFINITY
                        } else {
                            f64::NAN
                        }
                    }
                    (exponent, fraction) => (1024.0 + fraction) * 2f64.powi(exponent - 25),
                };
                Real(self, if bits & 0x8000 == 0 { magnitude } else { -magnitude })
            }
            _ => self.integer(bits.into()),
        }
    }
}

/// The distance between the `f16`s around a number.
fn half_spacing(number: f64) -> f64 {
    let exponent = (number.to_bits() >> 52 & 2047).clamp(1023 - 14, 1023 + 15);
    f64::from_bits((exponent - 10) << 52)
}

pub fn truth(holds: bool) -> Scalar {
    Integer(Type::Bool, holds.into())
}

impl Scalar {
    pub fn ty(self) -> Type {
        let (Integer(ty, _) | Real(ty, _)) = self;
        ty
    }

    pub fn whole(self) -> i128 {
        let Integer(_, value) = self else { panic!("{self:?} is no integer") };
        value
    }

    /// A NaN has every bit but the sign.
    pub fn to_bits(self) -> u64 {
        match self {
            Integer(ty, value) => value as u64 & u64::MAX >> (64 - ty.bits()),
            Real(ty, value) if value.is_nan() => u64::MAX >> (65 - ty.bits()),
            Real(Type::Float(64), value) => value.to_bits(),
            Real(Type::Float(32), value) => (value as f32).to_bits().into(),
            Real(_, value) => {
                let (spacing, sign) = (half_spacing(value), u64::from(value.is_sign_negative()) << 15);
                let exponent = (spacing.to_bits() >> 52) + 24 - 1023;
                sign | ((exponent << 10) + (value.abs() / spacing).min(2048.0) as u64)
            }
        }
    }

    /// Futhark widens any integer to an unsigned one with zeros.
    pub fn convert(self, to: Type) -> Self {
        match self {
            Integer(..) if matches!(to, Type::Unsigned(_)) => to.with_bits(self.to_bits()),
            Integer(_, value) => to.integer(value),
            Real(_, value) => to.real(value),
        }
    }

    pub fn unary(self, function: &str) -> Self {
        match self {
            Integer(ty, a) => on_integer(function, ty, a, self.to_bits()),
            Real(_, a) if function == "isnan" => truth(a.is_nan()),
            Real(_, a) if function == "isinf" => truth(a.is_infinite()),
            Real(ty, a) => ty.real(on_real(function, a)),
        }
    }

    /// None for a division by zero.
    pub fn binary(self, function: &str, other: Self) -> Option<Self> {
        assert_eq!(self.ty(), other.ty(), "the operands of {function}");
        match (self, other) {
            (Real(ty, a), Real(_, b)) => {
                Some(compare(function, a.partial_cmp(&b)).unwrap_or_else(|| ty.real(on_reals(function, a, b))))
            }
            _ => {
                let (ty, a, b) = (self.ty(), self.whole(), other.whole());
                compare(function, Some(a.cmp(&b))).or_else(|| Some(ty.integer(on_integers(function, ty, a, b)?)))
            }
        }
    }

    pub fn fma(self, factor: Self, addend: Self) -> Self {
        match (self, factor, addend) {
            (Real(ty @ Type::Float(64), a), Real(_, b), Real(_, c)) => Real(ty, a.mul_add(b, c)),
            (Real(ty @ Type::Float(32), a), Real(_, b), Real(_, c)) => {
                Real(ty, (a as f32).mul_add(b as f32, c as f32).into())
            }
            _ => panic!("the model has no fma of {self:?}"),
        }
    }
}

fn compare(function: &str, order: Option<Ordering>) -> Option<Scalar> {
    Some(truth(match function {
        "==" => order.is_some_and(Ordering::is_eq),
        "!=" => order.is_none_or(Ordering::is_ne),
        "<" => order.is_some_and(Ordering::is_lt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">" => order.is_some_and(Ordering::is_gt),
        ">=" => order.is_some_and(Ordering::is_ge),
        _ => return None,
    }))
}

fn on_integer(function: &str, ty: Type, a: i128, bits: u64) -> Scalar {
    let count = |count: u32| Type::Signed(32).integer(count.into());
    match function {
        "not" if ty == Type::Bool => truth(a == 0),
        "not" => ty.integer(!a),
        "neg" => ty.integer(-a),
        "abs" => ty.integer(a.abs()),
        "sgn" => ty.integer(a.signum()),
        "popc" => count(bits.count_ones()),
        "clz" => count(bits.leading_zeros() + ty.bits() - 64),
        "ctz" => count(bits.trailing_zeros().min(ty.bits())),
        _ => panic!("the model has no {function} of integers"),
    }
}

fn on_integers(function: &str, ty: Type, a: i128, b: i128) -> Option<i128> {
    let unsigned = |value: i128| value & ((1 << ty.bits()) - 1);
    let floor = || Some(a.checked_div(b)? - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    Some(match function {
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => floor()?,
        "%" => a - floor()? * b,
        "//" => a.checked_div(b)?,
        "%%" => a.checked_rem(b)?,
        "**" => a.wrapping_pow(b.try_into().expect("an exponent is small and not negative")),
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<<" => a << unsigned(b).min(64),
        ">>" => a >> unsigned(b).min(64),
        ">>>" => unsigned(a) >> unsigned(b).min(64),
        "min" => a.min(b),
        "max" => a.max(b),
        "mul_hi" => a.wrapping_mul(b) >> ty.bits(),
        _ => panic!("the model has no {function} of integers"),
    })
}

/// From `exp` on, these are only close to the compiler's.
fn on_real(function: &str, a: f64) -> f64 {
    match function {
        "neg" => -a,
        "abs" => a.abs(),
        "sqrt" => a.sqrt(),
        "floor" => a.floor(),
        "ceil" => a.ceil(),
        "trunc" => a.trunc(),
        "round" => a.round_ties_even(),
        "exp" => a.exp(),
        "log" => a.ln(),
        "log2" => a.log2(),
        "log10" => a.log10(),
        "log1p" => a.ln_1p(),
        "cbrt" => a.cbrt(),
        "sin" => a.sin(),
        "cos" => a.cos(),
        "tan" => a.tan(),
        "asin" => a.asin(),
        "acos" => a.acos(),
        "atan" => a.atan(),
        "sinh" => a.sinh(),
        "cosh" => a.cosh(),
        "tanh" => a.tanh(),
        "asinh" => a.asinh(),
        "acosh" => a.acosh(),
        "atanh" => a.atanh(),
        _ => panic!("the model has no {function} of floats"),
    }
}

fn on_reals(function: &str, a: f64, b: f64) -> f64 {
    match function {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "%" => a % b,
        "min" | "max" if a.is_nan() => b,
        "min" | "max" if b.is_nan() => a,
        "min" => std::cmp::min_by(a, b, f64::total_cmp),
        "max" => std::cmp::max_by(a, b, f64::total_cmp),
        "copysign" => a.copysign(b),
        "**" => a.powf(b),
        "hypot" => a.hypot(b),
        "atan2" => a.atan2(b),
        _ => panic!("the model has no {function} of floats"),
    }
}

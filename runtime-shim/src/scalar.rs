//! Futhark's twelve scalar types, and the one rule for converting numbers to them.

use std::fmt;

use half::f16;
use serde::{Deserialize, Serialize};

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that is laid out as one of Futhark's scalars.
pub trait Element: Copy + Default + fmt::Debug + Send + Sync + 'static + sealed::Sealed {
    /// The Futhark type.
    const TYPE: ScalarType;
    /// The value's bytes, in the low end.
    #[doc(hidden)]
    fn to_word(self) -> u64;
    /// Ignores the bytes beyond the type's size.
    #[doc(hidden)]
    fn from_word(word: u64) -> Self;
}

macro_rules! scalar_types {
    ($($variant:ident $rust:ident $to:expr, $from:expr;)*) => {
        /// The type of a scalar.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        #[allow(missing_docs)]
        pub enum ScalarType { $($variant),* }

        impl ScalarType {
            /// Every type. A type's position is its id in any description.
            pub const ALL: [Self; 12] = [$(Self::$variant),*];

            /// The name in Futhark.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($rust)),* }
            }

            /// The size and alignment, in bytes.
            pub fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$rust>()),* }
            }
        }

        $(
            impl sealed::Sealed for $rust {}

            impl Element for $rust {
                const TYPE: ScalarType = ScalarType::$variant;
                #[inline]
                fn to_word(self) -> u64 {
                    ($to)(self)
                }
                #[inline]
                fn from_word(word: u64) -> Self {
                    ($from)(word)
                }
            }
        )*
    };
}

scalar_types! {
    I8 i8 |x| u64::from(x as u8), |word| word as i8;
    I16 i16 |x| u64::from(x as u16), |word| word as i16;
    I32 i32 |x| u64::from(x as u32), |word| word as i32;
    I64 i64 |x| x as u64, |word| word as i64;
    U8 u8 u64::from, |word| word as u8;
    U16 u16 u64::from, |word| word as u16;
    U32 u32 u64::from, |word| word as u32;
    U64 u64 |x| x, |word| word;
    F16 f16 |x| u64::from(f16::to_bits(x)), |word| f16::from_bits(word as u16);
    F32 f32 |x| u64::from(f32::to_bits(x)), |word| f32::from_bits(word as u32);
    F64 f64 f64::to_bits, f64::from_bits;
    Bool bool u64::from, |word| word as u8 != 0;
}

impl ScalarType {
    /// The type that Futhark calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|ty| ty.name() == name)
    }

    /// Whether this is `f16`, `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The signed type of an unsigned one, and any other type itself.
    pub(crate) fn signed(self) -> Self {
        match self {
            Self::U8 => Self::I8,
            Self::U16 => Self::I16,
            Self::U32 => Self::I32,
            Self::U64 => Self::I64,
            other => other,
        }
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// A scalar of any type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    ty: ScalarType,
    word: u64,
}

/// A scalar as host languages see it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Any integer.
    Integer(i128),
    /// Any float.
    Float(f64),
    /// A truth value.
    Bool(bool),
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(formatter, "{value}"),
            Self::Float(value) => write!(formatter, "{value:?}"),
            Self::Bool(value) => write!(formatter, "{value}"),
        }
    }
}

impl Scalar {
    /// Wraps a Rust scalar.
    #[inline]
    pub fn new<T: Element>(value: T) -> Self {
        Self { ty: T::TYPE, word: value.to_word() }
    }

    /// Takes a scalar from the low bytes of `word`.
    #[inline]
    pub fn from_word(ty: ScalarType, word: u64) -> Self {
        let word = word & (u64::MAX >> (64 - 8 * ty.size()));
        Self { ty, word: if ty == ScalarType::Bool { u64::from(word != 0) } else { word } }
    }

    /// Reads element `index` of an array's bytes. Panics if there is none.
    #[inline]
    pub fn read(ty: ScalarType, bytes: &[u8], index: usize) -> Self {
        let mut word = [0; 8];
        word[..ty.size()].copy_from_slice(&bytes[index * ty.size()..][..ty.size()]);
        Self::from_word(ty, u64::from_le_bytes(word))
    }

    /// Writes element `index` of an array's bytes. Panics if there is none.
    #[inline]
    pub fn write(self, bytes: &mut [u8], index: usize) {
        let size = self.ty.size();
        bytes[index * size..][..size].copy_from_slice(&self.word.to_le_bytes()[..size]);
    }

    /// Its type.
    #[inline]
    pub fn ty(self) -> ScalarType {
        self.ty
    }

    /// Its bytes, in the low end.
    #[inline]
    pub fn word(self) -> u64 {
        self.word
    }

    /// Its value.
    #[inline]
    pub fn number(self) -> Number {
        let word = self.word;
        match self.ty {
            ScalarType::I8 => Number::Integer(i8::from_word(word).into()),
            ScalarType::I16 => Number::Integer(i16::from_word(word).into()),
            ScalarType::I32 => Number::Integer(i32::from_word(word).into()),
            ScalarType::I64 => Number::Integer(i64::from_word(word).into()),
            ScalarType::U8 | ScalarType::U16 | ScalarType::U32 | ScalarType::U64 => Number::Integer(word.into()),
            ScalarType::F16 => Number::Float(f16::from_word(word).into()),
            ScalarType::F32 => Number::Float(f32::from_word(word).into()),
            ScalarType::F64 => Number::Float(f64::from_word(word)),
            ScalarType::Bool => Number::Bool(word != 0),
        }
    }

    /// Converts `number` to `ty`, unless that would lose its value.
    ///
    /// A float rounds to a narrower float, but not to infinity. An integer must be exact in its new type, and so must
    /// a float that becomes an integer. Truth values and numbers don't mix.
    #[inline]
    pub fn convert(number: Number, ty: ScalarType) -> Option<Self> {
        match number {
            Number::Bool(value) => (ty == ScalarType::Bool).then(|| Self::new(value)),
            _ if ty == ScalarType::Bool => None,
            Number::Float(value) if ty.is_float() => {
                let (scalar, rounded) = Self::round(value, ty);
                (rounded.is_finite() || !value.is_finite()).then_some(scalar)
            }
            // Casts saturate, so a huge float becomes an integer that no type holds. NaN and infinity fail the test.
            Number::Float(value) if value.fract() == 0.0 => Self::convert(Number::Integer(value as i128), ty),
            Number::Float(_) => None,
            Number::Integer(value) if ty.is_float() => {
                let (scalar, rounded) = Self::round(value as f64, ty);
                (rounded.abs() < i128::MAX as f64 && rounded as i128 == value).then_some(scalar)
            }
            Number::Integer(value) => Some(Self::from_word(ty, value as u64)).filter(|it| it.number() == number),
        }
    }

    #[inline]
    fn round(value: f64, ty: ScalarType) -> (Self, f64) {
        match ty {
            ScalarType::F16 => {
                let rounded = round_to_f16(value);
                (Self::new(rounded), rounded.into())
            }
            ScalarType::F32 => (Self::new(value as f32), (value as f32).into()),
            _ => (Self::new(value), value),
        }
    }
}

/// `f16::from_f64` rounds twice. Going through an `f32` that was rounded to odd makes the second rounding exact.
fn round_to_f16(value: f64) -> f16 {
    let single = value as f32;
    if !single.is_finite() || f64::from(single) == value {
        return f16::from_f32(single);
    }
    let toward_zero = single.to_bits() - u32::from(f64::from(single).abs() > value.abs());
    f16::from_f32(f32::from_bits(toward_zero | 1))
}

#[cfg(test)]
mod tests {
    use super::Number::{Bool, Float, Integer};
    use super::*;

    fn convert(number: Number, ty: ScalarType) -> Option<Number> {
        Scalar::convert(number, ty).map(Scalar::number)
    }

    #[test]
    fn integers_convert_exactly_when_they_fit() {
        for ty in &ScalarType::ALL[..8] {
            let bits = 8 * ty.size();
            let (low, high) = if ty.signed() == *ty { (-1 << (bits - 1), 1 << (bits - 1)) } else { (0, 1i128 << bits) };
            assert_eq!(convert(Integer(low), *ty), Some(Integer(low)));
            assert_eq!(convert(Integer(high - 1), *ty), Some(Integer(high - 1)));
            assert_eq!((convert(Integer(low - 1), *ty), convert(Integer(high), *ty)), (None, None));
        }
        assert_eq!(convert(Integer(1 << 24), ScalarType::F32), Some(Float(16_777_216.0)));
        assert_eq!(convert(Integer((1 << 24) + 1), ScalarType::F32), None);
        assert_eq!(convert(Integer(i128::MAX), ScalarType::F64), None);
        assert_eq!(convert(Integer(70_000), ScalarType::F16), None);
    }

    #[test]
    fn floats_round_but_keep_their_meaning() {
        assert_eq!(convert(Float(0.1), ScalarType::F32), Some(Float(f64::from(0.1f32))));
        assert_eq!(convert(Float(f64::INFINITY), ScalarType::F16), Some(Float(f64::INFINITY)));
        assert_eq!(convert(Float(1e300), ScalarType::F32), None);
        assert_eq!(convert(Float(-3.0), ScalarType::I8), Some(Integer(-3)));
        for lossy in [0.9, f64::NAN, f64::INFINITY, 1e300, 2f64.powi(63)] {
            assert_eq!(convert(Float(lossy), ScalarType::I64), None);
        }
    }

    #[test]
    fn f16_is_rounded_once() {
        let (step, tie) = (2f64.powi(-10), 1.0 + 2f64.powi(-11));
        assert_eq!(convert(Float(tie), ScalarType::F16), Some(Float(1.0)));
        assert_eq!(convert(Float(tie + 2f64.powi(-40)), ScalarType::F16), Some(Float(1.0 + step)));
        assert_eq!(convert(Float(tie + step - 2f64.powi(-40)), ScalarType::F16), Some(Float(1.0 + step)));
    }

    #[test]
    fn truth_values_and_numbers_do_not_mix() {
        assert_eq!((convert(Integer(1), ScalarType::Bool), convert(Bool(true), ScalarType::I32)), (None, None));
        assert_eq!(Scalar::from_word(ScalarType::Bool, 0x102), Scalar::new(true));
    }
}

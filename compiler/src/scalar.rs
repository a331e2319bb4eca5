//! Futhark's twelve scalar types.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The type of a number or a truth value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Scalar {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
    Bool,
}

impl Scalar {
    /// Every type.
    pub const ALL: [Self; 12] = [
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::U8,
        Self::U16,
        Self::U32,
        Self::U64,
        Self::F16,
        Self::F32,
        Self::F64,
        Self::Bool,
    ];

    /// Its name in Futhark.
    pub fn name(self) -> &'static str {
        ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64", "bool"][self as usize]
    }

    /// Its name in C, where an `f16` is its bits.
    pub fn c_name(self) -> &'static str {
        match self {
            Self::I8 => "int8_t",
            Self::I16 => "int16_t",
            Self::I32 => "int32_t",
            Self::I64 => "int64_t",
            Self::U8 => "uint8_t",
            Self::U16 | Self::F16 => "uint16_t",
            Self::U32 => "uint32_t",
            Self::U64 => "uint64_t",
            Self::F32 => "float",
            Self::F64 => "double",
            Self::Bool => "bool",
        }
    }

    /// The type that Futhark calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| scalar.name() == name)
    }

    /// Its size in bytes.
    pub fn size(self) -> usize {
        [1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 1][self as usize]
    }

    /// The signed integer of so many bytes.
    pub fn signed_of(size: usize) -> Self {
        Self::ALL[size.trailing_zeros() as usize]
    }

    /// The signed integer of its size.
    #[must_use]
    pub fn signed(self) -> Self {
        Self::signed_of(self.size())
    }

    /// The unsigned integer of its size.
    #[must_use]
    pub fn unsigned(self) -> Self {
        Self::ALL[Self::U8 as usize + self.signed() as usize]
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        self <= Self::I64
    }

    /// Whether it is a signed or unsigned integer.
    pub fn is_integer(self) -> bool {
        self <= Self::U64
    }

    /// Whether it is `f16`, `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

//! Constant scalars, and arithmetic on them.

use half::f16;
use serde::{Deserialize, Serialize};

use super::{ScalarOp, elementary};
use crate::scalar::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Constant {
    pub ty: Scalar,
    /// Its bytes in the low end, with zeros above them.
    pub bits: u64,
}

impl Constant {
    pub const fn bool(value: bool) -> Self {
        Self { ty: Scalar::Bool, bits: value as u64 }
    }

    /// The integer converted to any type.
    pub fn integer(ty: Scalar, value: i128) -> Self {
        match ty {
            Scalar::Bool => Self::bool(value != 0),
            Scalar::F32 => Self { ty, bits: (value as f32).to_bits().into() },
            Scalar::F16 | Scalar::F64 => Self::float(ty, value as f64),
            _ => Self { ty, bits: value as u64 & u64::MAX >> (64 - 8 * ty.size()) },
        }
    }

    /// The number rounded to a float type.
    pub fn float(ty: Scalar, value: f64) -> Self {
        let bits = match ty {
            Scalar::F16 => f16::from_f64(value).to_bits().into(),
            Scalar::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        Self { ty, bits }
    }

    /// As memory holds it.
    pub fn bytes(self) -> impl Iterator<Item = u8> {
        self.bits.to_le_bytes().into_iter().take(self.ty.size())
    }

    /// The value of an integer or a truth value.
    pub fn to_integer(self) -> i128 {
        let unused = 64 - 8 * self.ty.size();
        if self.ty.is_signed() { ((self.bits << unused) as i64 >> unused).into() } else { self.bits.into() }
    }

    /// The value of a float.
    pub fn to_float(self) -> f64 {
        match self.ty {
            Scalar::F16 => f16::from_bits(self.bits as u16).into(),
            Scalar::F32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    /// The least and the greatest value of an integer type, or of truth values.
    pub fn range(ty: Scalar) -> (i128, i128) {
        let bits = 8 * ty.size();
        match ty {
            Scalar::Bool => (0, 1),
            _ if ty.is_signed() => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => (0, (1 << bits) - 1),
        }
    }

    /// Only what is exactly defined. An `f64` has enough digits that rounding its result again changes nothing.
    fn fold_floats(op: ScalarOp, operands: &[Self], ty: Scalar) -> Option<Self> {
        let (a, b) = (operands[0].to_float(), operands.get(1).filter(|it| it.ty.is_float()).map(|it| it.to_float()));
        let value = match op {
            ScalarOp::Negate => return Some(Self { ty, bits: operands[0].bits ^ 1 << (8 * ty.size() - 1) }),
            ScalarOp::Equal => return Some(Self::bool(a == b?)),
            ScalarOp::NotEqual => return Some(Self::bool(a != b?)),
            ScalarOp::Less => return Some(Self::bool(a < b?)),
            ScalarOp::LessEqual => return Some(Self::bool(a <= b?)),
            _ if !matches!(ty, Scalar::F32 | Scalar::F64) => return None,
            _ if op.is_elementary(ty) => {
                elementary::formula(op, ty, operands.last().copied()).fold(operands)?.to_float()
            }
            ScalarOp::Convert => a,
            ScalarOp::Add => a + b?,
            ScalarOp::Subtract => a - b?,
            ScalarOp::Multiply => a * b?,
            ScalarOp::Divide => a / b?,
            ScalarOp::Abs => a.abs(),
            ScalarOp::Sqrt => a.sqrt(),
            _ => return None,
        };
        // The sign and payload of a NaN are up to the machine.
        (!value.is_nan()).then(|| Self::float(ty, value))
    }

    /// The result, of type `ty`, if it is the same on every machine.
    pub fn fold(op: ScalarOp, operands: &[Self], ty: Scalar) -> Option<Self> {
        if op == ScalarOp::Reinterpret {
            return Some(Self { ty, bits: operands[0].bits }).filter(|it| !ty.is_float() || !it.to_float().is_nan());
        }
        if op == ScalarOp::Select {
            return Some(operands[if operands[0].bits == 0 { 2 } else { 1 }]);
        }
        if operands[0].ty.is_float() {
            return Self::fold_floats(op, operands, ty);
        }
        let amount = || operands[1].bits.min(64);
        let (a, b) =
            (operands[0].to_integer(), operands.get(1).filter(|it| !it.ty.is_float()).map(|it| it.to_integer()));
        let value = match op {
            ScalarOp::Convert => a,
            ScalarOp::Negate => -a,
            ScalarOp::Not if ty == Scalar::Bool => 1 - a,
            ScalarOp::Not => !a,
            ScalarOp::Abs => a.abs(),
            ScalarOp::Sign => a.signum(),
            ScalarOp::Add => a + b?,
            ScalarOp::Subtract => a - b?,
            ScalarOp::Multiply => a.wrapping_mul(b?),
            ScalarOp::Divide if b? > 0 => a.div_euclid(b?),
            ScalarOp::Modulo if b? > 0 => a.rem_euclid(b?),
            ScalarOp::Quotient => a.checked_div(b?)?,
            ScalarOp::Remainder => a.checked_rem(b?)?,
            ScalarOp::Min => a.min(b?),
            ScalarOp::Max => a.max(b?),
            ScalarOp::And => a & b?,
            ScalarOp::Or => a | b?,
            ScalarOp::Xor => a ^ b?,
            ScalarOp::ShiftLeft => a << amount(),
            ScalarOp::ShiftRight => a >> amount(),
            ScalarOp::ShiftRightLogical => i128::from(operands[0].bits) >> amount(),
            // Only the low bits of this count, and a product of 128 bits that wraps has them right.
            ScalarOp::MultiplyHigh => a.wrapping_mul(b?) >> (8 * ty.size()),
            ScalarOp::Power => a.wrapping_pow(b?.try_into().ok()?),
            ScalarOp::Equal => (a == b?).into(),
            ScalarOp::NotEqual => (a != b?).into(),
            ScalarOp::Less => (a < b?).into(),
            ScalarOp::LessEqual => (a <= b?).into(),
            _ => return None,
        };
        Some(Self::integer(ty, value))
    }
}

//! Dividing integers. A constant divisor becomes a multiplication, by the method of Granlund and Montgomery.

use super::scalars::promoted;
use super::steps::{Steps, integer};
use crate::backend::code::Value;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar::{I64, U64};

/// For dividends with so many bits: the factor, less its top bit, and how far to shift after the correction for that.
pub fn reciprocal(divisor: u64, bits: u32) -> (i128, i128) {
    let width = (divisor - 1).ilog2() + 1;
    let factor = (((1u128 << width) - u128::from(divisor)) << bits) / u128::from(divisor) + 1;
    (factor as i128, (width - 1).into())
}

impl Steps {
    /// The result may have a wider type. A divisor is zero only in unchecked code, and then gives zero.
    pub fn divide(&mut self, op: ScalarOp, a: Value, b: Value) -> Value {
        let (ty, wants_quotient) = (self.ty(a), matches!(op, Divide | Quotient));
        let rounds_down = ty.is_signed() && matches!(op, Divide | Modulo);
        if let Some(divisor) = self.constant(b).map(|it| it.to_integer()).filter(|&it| it > 0) {
            if !wants_quotient && divisor.count_ones() == 1 && (rounds_down || !ty.is_signed()) {
                return self.with(And, a, divisor - 1);
            }
            let quotient = self.by_constant(a, divisor as u64, rounds_down);
            return if wants_quotient { quotient } else { self.rest(a, b, quotient) };
        }
        let [a, b] = [a, b].map(|it| self.cast(it, promoted(ty)));
        // The instruction traps on 0 and may on -1. Multiplying by either gives the quotient that we want.
        let moved = self.with(Add, b, ty.is_signed().into());
        let moved = self.cast(moved, promoted(ty).unsigned());
        let is_special = self.with(LessEqual, moved, ty.is_signed().into());
        let divisor = self.select(is_special, integer(promoted(ty), 1), b);
        let (result, rest) = if wants_quotient {
            let (quotient, product) = (self.binary(Quotient, a, divisor), self.binary(Multiply, a, b));
            (self.select(is_special, product, quotient), self.rest(a, divisor, quotient))
        } else {
            let rest = self.binary(Remainder, a, divisor);
            (rest, rest)
        };
        if !rounds_down {
            return result;
        }
        let signs = self.binary(Xor, rest, b);
        let differs = self.with(ShiftRight, signs, 8 * promoted(ty).size() as i128 - 1);
        let is_exact = self.with(Equal, rest, 0);
        // It is -1 if the quotient was rounded up, and else 0.
        let correction = self.select(is_exact, rest, differs);
        let added = if wants_quotient { correction } else { self.binary(And, correction, b) };
        self.binary(Add, result, added)
    }

    fn rest(&mut self, a: Value, b: Value, quotient: Value) -> Value {
        let quotient = self.cast(quotient, self.ty(a));
        let whole = self.binary(Multiply, quotient, b);
        self.binary(Subtract, a, whole)
    }

    fn by_constant(&mut self, dividend: Value, divisor: u64, rounds_down: bool) -> Value {
        let ty = self.ty(dividend);
        let bits = 8 * ty.size() as u32 - u32::from(ty.is_signed());
        let wide = self.cast(dividend, if ty.is_signed() { I64 } else { U64 });
        if divisor.is_power_of_two() && (rounds_down || !ty.is_signed()) {
            return self.with(ShiftRight, wide, divisor.ilog2().into());
        }
        if !ty.is_signed() {
            return self.unsigned_quotient(wide, divisor, bits);
        }
        // Flipping the bits of a negative number before and after rounds it down, and negating it rounds it to zero.
        let sign = self.with(ShiftRight, wide, 63);
        let flip = |this: &mut Self, value: Value| {
            let flipped = this.binary(Xor, sign, value);
            if rounds_down { flipped } else { this.binary(Subtract, flipped, sign) }
        };
        let magnitude = flip(self, wide);
        let magnitude = self.cast(magnitude, U64);
        let quotient = self.unsigned_quotient(magnitude, divisor, bits);
        let quotient = self.cast(quotient, I64);
        flip(self, quotient)
    }

    /// The dividend is a `u64` that is at most 2 to the power of `bits`.
    fn unsigned_quotient(&mut self, dividend: Value, divisor: u64, bits: u32) -> Value {
        let width = divisor.ilog2();
        if divisor.is_power_of_two() {
            return self.with(ShiftRight, dividend, width.into());
        }
        if bits < 64 {
            let extra = if bits <= 32 { 0 } else { width };
            let high = self.with(MultiplyHigh, dividend, ((1u128 << (64 + extra)) / u128::from(divisor)) as i128 + 1);
            return self.with(ShiftRight, high, extra.into());
        }
        let (factor, shift) = reciprocal(divisor, bits);
        let estimate = self.with(MultiplyHigh, dividend, factor);
        let excess = self.binary(Subtract, dividend, estimate);
        let half = self.with(ShiftRight, excess, 1);
        let sum = self.binary(Add, half, estimate);
        self.with(ShiftRight, sum, shift)
    }
}

//! Dividing integers in lanes, which processors have no instruction for.

use super::arithmetic::fraction_bits;
use super::wide::{Vectors, Wide};
use crate::backend::code::Value;
use crate::ir::Constant;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

/// Integers of 64 bits are divided as floats if they all fit in this many bits.
const SHORT_BITS: i128 = 51;

/// Adding this to a small number rounds it to a whole one, which is then in the low bits.
fn rounder(float: Scalar) -> Constant {
    Constant::float(float, 1.5 * 2f64.powi(fraction_bits(float)))
}

impl Vectors<'_> {
    /// `Divide`, `Modulo`, `Quotient` or `Remainder`. `divisor` is `b` as a scalar, if all lanes have the same.
    pub fn divide(&mut self, op: ScalarOp, [a, b]: [&Wide; 2], divisor: Option<Value>, active: Option<&Wide>) -> Wide {
        if let Some(rest) = divisor.and_then(Value::as_constant).and_then(|it| self.folded_rest(op, a, it)) {
            return rest;
        }
        if a.ty.size() == 8 {
            return self.divide_long(op, [a, b], divisor, active);
        }
        let quotient = if divisor.and_then(Value::as_constant).is_some_and(|it| it.to_integer() > 0) {
            self.quotient_by_constant(op, a, b)
        } else {
            let float = if a.ty.size() == 4 { Scalar::F64 } else { Scalar::F32 };
            let [x, y] = [a, b].map(|it| self.convert(it, float));
            let shifted = self.shifted_quotient(op, &x, &y, a.ty);
            let bits = self.reinterpret(&shifted, float.signed());
            self.resize(&bits, a.ty)
        };
        if matches!(op, Divide | Quotient) { quotient } else { self.rest(a, b, &quotient) }
    }

    /// Modulo `2^k - 1` or `2^k + 1`, the digits of a number in base `2^k` count as 1 or -1, so two need no division.
    fn folded_rest(&mut self, op: ScalarOp, a: &Wide, divisor: Constant) -> Option<Wide> {
        let (modulus, width) = (divisor.to_integer(), 8 * a.ty.size() as u32);
        let base = [modulus + 1, modulus - 1].into_iter().find(|&it| it > 1 && it.count_ones() == 1)?;
        let (bits, is_below) = (base.trailing_zeros(), modulus < base);
        // A sum of the low digit and the modulus must not wrap around.
        let has_room = base + modulus <= 1 << width;
        if !matches!(op, Modulo | Remainder) || a.ty.is_signed() || 2 * bits < width + u32::from(is_below) || !has_room
        {
            return None;
        }
        let digits = [(And, base - 1), (ShiftRightLogical, bits.into())].map(|(op, it)| self.with_integer(op, a, it));
        let [join, mend] = if is_below { [Add, Subtract] } else { [Subtract, Add] };
        let near = self.binary(join, &digits[0], &digits[1]);
        // Of these two, the wrong one is too large or has wrapped around.
        let other = self.with_integer(mend, &near, modulus);
        Some(self.operation(Min, &[near, other], None, a.ty, None))
    }

    fn rest(&mut self, a: &Wide, b: &Wide, quotient: &Wide) -> Wide {
        let product = self.binary(Multiply, quotient, b);
        self.binary(Subtract, a, &product)
    }

    fn quotient_by_constant(&mut self, op: ScalarOp, a: &Wide, b: &Wide) -> Wide {
        if matches!(op, Quotient | Remainder) || !a.ty.is_signed() {
            return self.binary(Quotient, a, b);
        }
        // Flipping the bits of a negative number before and after rounds it down.
        let sign = self.with_integer(ShiftRight, a, 8 * a.ty.size() as i128 - 1);
        let flipped = self.binary(Xor, a, &sign);
        let quotient = self.binary(Quotient, &flipped, b);
        self.binary(Xor, &quotient, &sign)
    }

    /// The whole quotient of floats that hold integers of type `ty`, plus the [`rounder`]. The floats have digits to
    /// spare, so their quotient is never rounded to a whole number that it isn't.
    fn shifted_quotient(&mut self, op: ScalarOp, x: &Wide, y: &Wide, ty: Scalar) -> Wide {
        let (exact, offset) = (self.binary(Divide, x, y), self.splat(Value::Constant(rounder(x.ty)), x.ty));
        let shifted = self.binary(Add, &exact, &offset);
        let nearest = self.binary(Subtract, &shifted, &offset);
        let [zero, one] = [0.0, 1.0].map(|it| self.float(x.ty, it));
        let overshoot = if matches!(op, Quotient | Remainder) && ty.is_signed() {
            let (step, sizes) = (self.copy_sign(&one, &exact), [&exact, &nearest].map(|it| self.magnitude(it)));
            self.select_by(Less, sizes.each_ref(), &step, &zero)
        } else {
            self.select_by(Less, [&exact, &nearest], &one, &zero)
        };
        self.binary(Subtract, &shifted, &overshoot)
    }

    fn divide_long(&mut self, op: ScalarOp, [a, b]: [&Wide; 2], divisor: Option<Value>, active: Option<&Wide>) -> Wide {
        let are_short = self.are_short(a, b);
        let (result, has_long) = (self.variable(a), self.has_exceptions(&are_short, active));
        self.code.begin_rare_if(has_long);
        let each = self.lane_by_lane(op, &[a.clone(), b.clone()], divisor, a.ty);
        self.assign(&result, &each);
        self.code.begin_else();
        let all = self.divide_short(op, a, b);
        self.assign(&result, &all);
        self.code.end_if();
        result
    }

    fn are_short(&mut self, a: &Wide, b: &Wide) -> Wide {
        let lift = if a.ty.is_signed() { 1 << (SHORT_BITS - 1) } else { 0 };
        let [a, b] = [a, b].map(|it| self.with_integer(Add, it, lift));
        let either = self.binary(Or, &a, &b);
        let excess = self.with_integer(ShiftRightLogical, &either, SHORT_BITS);
        // Every processor compares floats of this size, and not every one compares integers.
        let one = self.float(Scalar::F64, 1.0);
        let marked = self.on_bits(Or, &one, &excess);
        self.compare(Equal, &marked, &one)
    }

    fn divide_short(&mut self, op: ScalarOp, a: &Wide, b: &Wide) -> Wide {
        let (float, rounder) = (Scalar::F64, rounder(Scalar::F64));
        let offset = self.splat(Value::Constant(rounder), float);
        let [x, y] = [a, b].map(|it| {
            let shifted = self.on_bits(Add, &offset, it);
            self.binary(Subtract, &shifted, &offset)
        });
        let mut shifted = self.shifted_quotient(op, &x, &y, a.ty);
        if matches!(op, Modulo | Remainder) {
            let quotient = self.binary(Subtract, &shifted, &offset);
            let rest = self.rest(&x, &y, &quotient);
            shifted = self.binary(Add, &rest, &offset);
        }
        let bits = self.reinterpret(&shifted, a.ty);
        self.with_integer(Subtract, &bits, rounder.bits.into())
    }
}

//! Scalar operations as primitives, with the very results that `c/scalar.rs` gives them.

use super::steps::{Steps, integer};
use crate::backend::code::Value;
use crate::backend::math;
use crate::ir::Constant;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar::{self, Bool, F16, F32, F64, I16, I32, I64, U16, U32, U64};

fn float(ty: Scalar, value: f64) -> Value {
    Value::Constant(Constant::float(ty, value))
}

/// The integer type that a machine divides and shifts one as.
pub fn promoted(ty: Scalar) -> Scalar {
    match ty {
        _ if ty.size() >= 4 => ty,
        _ if ty.is_signed() => I32,
        _ => U32,
    }
}

impl Steps {
    /// The result has type `to`, and may be one of the operands.
    pub fn scalar(&mut self, op: ScalarOp, operands: &[Value], to: Scalar) -> Value {
        let (a, b, from) = (operands[0], operands[operands.len() - 1], self.ty(operands[0]));
        match op {
            Convert => self.convert(a, to),
            Select | Reinterpret => self.primitive(op, operands, to),
            _ if from == F16 => self.on_halves(op, operands, to),
            Add | Subtract | Multiply | Negate | And | Or | Xor | Not => self.primitive(op, operands, to),
            _ if op.is_comparison() => self.primitive(op, operands, to),
            Sign => self.sign(a),
            _ if from.is_float() => self.on_floats(op, operands),
            _ => self.on_integers(op, a, b),
        }
    }

    pub fn convert(&mut self, value: Value, to: Scalar) -> Value {
        match (self.ty(value), to) {
            (from, _) if from == to => value,
            (F16, _) => {
                let single = self.widen_half(value);
                self.convert(single, to)
            }
            (_, F16) => {
                let double = self.convert(value, F64);
                self.narrow_to_half(double)
            }
            (_, Bool) => self.with(NotEqual, value, 0),
            (from, _) if from.is_float() == to.is_float() => self.cast(value, to),
            (from, _) if from.is_float() => self.truncate(value, to),
            (U64, _) => self.float_of_unsigned(value, to),
            (from, _) => {
                let signed = self.cast(value, if from.size() < 4 || from == I32 { I32 } else { I64 });
                self.cast(signed, to)
            }
        }
    }

    /// A number with its top bit set is halved first, and keeps its last bit so that it rounds the same way.
    fn float_of_unsigned(&mut self, value: Value, to: Scalar) -> Value {
        let (half, last) = (self.with(ShiftRight, value, 1), self.with(And, value, 1));
        let (half, is_small) = (self.binary(Or, half, last), self.with(LessEqual, value, i64::MAX.into()));
        let small = self.select(is_small, value, half);
        let small = self.cast(small, I64);
        let converted = self.cast(small, to);
        let doubled = self.binary(Add, converted, converted);
        self.select(is_small, converted, doubled)
    }

    /// As `fut_from_half`, which is called only for a number that is not normal.
    fn widen_half(&mut self, half: Value) -> Value {
        let bits = self.reinterpret(half, I16);
        let bits = self.cast(bits, U32);
        let (size, sign) = (self.with(And, bits, 0x7fff), self.with(And, bits, 1 << 31));
        let (past_least, moved) = (self.with(Subtract, size, 0x400), self.with(ShiftLeft, size, 13));
        let is_rare = self.binary(LessEqual, integer(U32, 0x7800), past_least);
        let positive = self.with(Add, moved, 112 << 23);
        let signed = self.binary(Or, positive, sign);
        let single = self.reinterpret(signed, F32);
        self.unless_rarely(is_rare, single, |this| this.ask("fut_from_half", &[half], F32))
    }

    /// As `fut_to_half`, which is called only for a number that is outside the normal range of an `f16`.
    fn narrow_to_half(&mut self, double: Value) -> Value {
        let bits = self.reinterpret(double, U64);
        let size = self.with(And, bits, i64::MAX.into());
        let past_least = self.with(Subtract, size, 1009 << 52);
        let is_rare = self.binary(LessEqual, integer(U64, 30 << 52), past_least);
        let (kept, top) = (self.with(ShiftRight, bits, 42), self.with(ShiftRight, bits, 48));
        let (odd, sign) = (self.with(And, kept, 1), self.with(And, top, 0x8000));
        let nearly = self.with(Add, past_least, (1 << 52) + (1 << 41) - 1);
        let rounded = self.binary(Add, nearly, odd);
        let positive = self.with(ShiftRight, rounded, 42);
        let signed = self.binary(Or, positive, sign);
        let half = self.cast(signed, U16);
        let half = self.reinterpret(half, F16);
        self.unless_rarely(is_rare, half, |this| this.ask("fut_to_half", &[double], F16))
    }

    /// As `fut_truncate` and `fut_truncate_signed`.
    fn truncate(&mut self, value: Value, to: Scalar) -> Value {
        let (from, signed) = (self.ty(value), if to == I32 { to } else { I64 });
        let (lowest, zero) = (Constant::range(signed).0, integer(signed, 0));
        let (magnitude, limit) = (self.unary(Abs, value), float(from, -lowest as f64));
        let is_inside = self.binary(Less, magnitude, limit);
        let (is_outside, inside) = (self.unary(Not, is_inside), self.cast(value, signed));
        let whole = self.unless_rarely(is_outside, inside, |this| {
            if to == signed {
                let is_finite = this.binary(Less, magnitude, float(from, f64::INFINITY));
                return this.select(is_finite, integer(signed, lowest), zero);
            }
            let (is_positive, fits) =
                (this.binary(Less, float(from, 0.0), value), this.binary(Less, value, float(from, 2f64.powi(64))));
            let (is_least, is_high) = (this.with(Equal, value, lowest), this.binary(And, is_positive, fits));
            let excess = this.binary(Subtract, magnitude, limit);
            let excess = this.cast(excess, signed);
            let (high, has_top_bit) = (this.with(Or, excess, lowest), this.binary(Or, is_least, is_high));
            this.select(has_top_bit, high, zero)
        });
        self.cast(whole, to)
    }

    fn on_halves(&mut self, op: ScalarOp, operands: &[Value], to: Scalar) -> Value {
        if op == NextAfter {
            return self.ask("fut_next_half", operands, F16);
        }
        // An `f32` result would be rounded twice.
        let (wide, mut widened) = (if op == Fma { F64 } else { F32 }, operands.to_vec());
        let floats = if op == Ldexp { 1 } else { operands.len() };
        widened[..floats].iter_mut().for_each(|operand| *operand = self.convert(*operand, wide));
        let result = self.scalar(op, &widened, if to == F16 { wide } else { to });
        self.convert(result, to)
    }

    fn on_floats(&mut self, op: ScalarOp, operands: &[Value]) -> Value {
        let (a, b, ty) = (operands[0], operands[operands.len() - 1], self.ty(operands[0]));
        match op {
            Divide | Sqrt | Abs | Ceil | Floor | Round | CopySign | Fma => self.primitive(op, operands, ty),
            IsNan => self.primitive(op, &[a, a], Bool),
            IsInfinite => {
                let magnitude = self.unary(Abs, a);
                self.binary(LessEqual, float(ty, f64::INFINITY), magnitude)
            }
            Min | Max => {
                let (chosen, has_nan) = (self.binary(op, a, b), self.primitive(IsNan, &[a, b], Bool));
                self.unless_rarely(has_nan, chosen, |this| {
                    let is_second = this.primitive(IsNan, &[b, b], Bool);
                    this.select(is_second, a, b)
                })
            }
            Power => {
                let (square, is_other) = (self.binary(Multiply, a, a), self.with(NotEqual, b, 2));
                self.unless_rarely(is_other, square, |this| this.ask(&math::function(op, ty), operands, ty))
            }
            _ => self.ask(&math::function(op, ty), operands, ty),
        }
    }

    fn sign(&mut self, value: Value) -> Value {
        let (ty, zero) = (self.ty(value), integer(self.ty(value), 0));
        let [above, below] = [[zero, value], [value, zero]].map(|[less, more]| {
            let holds = self.binary(Less, less, more);
            self.cast(holds, I32)
        });
        let sign = self.binary(Subtract, above, below);
        let sign = self.cast(sign, ty);
        if !ty.is_float() {
            return sign;
        }
        let is_nan = self.primitive(IsNan, &[value, value], Bool);
        self.select(is_nan, value, sign)
    }

    fn on_integers(&mut self, op: ScalarOp, a: Value, b: Value) -> Value {
        let (ty, bits) = (self.ty(a), 8 * self.ty(a).size() as i128);
        let result = match op {
            Divide | Modulo | Quotient | Remainder => self.divide(op, a, b),
            Min | Max => self.binary(op, a, b),
            Abs if ty.is_signed() => {
                let negated = self.unary(Negate, a);
                self.binary(Max, a, negated)
            }
            Abs => a,
            ShiftLeft | ShiftRight | ShiftRightLogical => self.shift(op, a, b),
            MultiplyHigh if bits == 64 => self.multiply_high(a, b),
            MultiplyHigh => {
                let [a, b] = [a, b].map(|it| self.cast(it, I64));
                let product = self.binary(Multiply, a, b);
                self.with(ShiftRightLogical, product, bits)
            }
            Power => {
                let operands = [a, b].map(|it| self.zero_extend(it, U64));
                self.ask("fut_power", &operands, U64)
            }
            CountOnes | LeadingZeros | TrailingZeros => {
                let mut word = self.zero_extend(a, U64);
                if op == TrailingZeros && bits < 64 {
                    word = self.with(Or, word, 1 << bits);
                }
                let count = self.unary(op, word);
                let count = self.with(Subtract, count, if op == LeadingZeros { 64 - bits } else { 0 });
                return self.cast(count, I32);
            }
            _ => unreachable!("{op:?} takes no integers"),
        };
        self.cast(result, ty)
    }

    pub fn zero_extend(&mut self, value: Value, ty: Scalar) -> Value {
        let unsigned = self.cast(value, self.ty(value).unsigned());
        self.cast(unsigned, ty)
    }

    fn multiply_high(&mut self, a: Value, b: Value) -> Value {
        let [x, y] = [a, b].map(|it| self.cast(it, U64));
        let mut high = self.binary(MultiplyHigh, x, y);
        // A negative factor was taken for 2^64 more than it is.
        for (factor, other) in [(a, y), (b, x)] {
            if self.ty(factor).is_signed() {
                let sign = self.with(ShiftRight, factor, 63);
                let excess = self.binary(And, other, sign);
                high = self.binary(Subtract, high, excess);
            }
        }
        high
    }

    fn shift(&mut self, op: ScalarOp, value: Value, amount: Value) -> Value {
        let (ty, most) = (self.ty(value), 8 * self.ty(value).size() as i128 - 1);
        let amount = self.cast(amount, self.ty(amount).unsigned());
        if op == ShiftRight && ty.is_signed() {
            let (value, amount) = (self.cast(value, promoted(ty)), self.with(Min, amount, most));
            return self.binary(op, value, amount);
        }
        let value = if op == ShiftLeft { value } else { self.zero_extend(value, promoted(ty.unsigned())) };
        let (is_within, zero) = (self.with(LessEqual, amount, most), integer(self.ty(value), 0));
        match self.constant(is_within) {
            Some(holds) if holds.bits == 0 => zero,
            Some(_) => self.binary(op, value, amount),
            None => {
                let shifted = self.binary(op, value, amount);
                self.select(is_within, shifted, zero)
            }
        }
    }
}

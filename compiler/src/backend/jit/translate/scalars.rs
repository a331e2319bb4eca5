//! Scalar operations, with the very results that `c/scalar.rs` gives them. None can trap.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};

use super::{Translator, scalar_type};
use crate::backend::math;
use crate::ir::Constant;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

impl Translator<'_> {
    /// The operands that matter have type `from`, and the result has type `to`.
    pub(super) fn scalar(&mut self, op: ScalarOp, operands: &[Value], from: Scalar, to: Scalar) -> Value {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        match op {
            Select => self.ins().select(a, operands[1], b),
            Convert => self.convert(a, from, to),
            Reinterpret if scalar_type(from) == scalar_type(to) => a,
            Reinterpret => self.ins().bitcast(scalar_type(to), MemFlagsData::new(), a),
            _ if from == Scalar::F16 => self.on_halves(op, operands, to),
            Not if from == Scalar::Bool => self.ins().icmp_imm_u(IntCC::Equal, a, 0),
            _ => match self.on_any_lanes(op, a, b, from) {
                Some(result) => result,
                None if from.is_float() => self.on_floats(op, operands, from),
                None => self.on_integers(op, a, b, from),
            },
        }
    }

    /// What is the same instruction for a scalar and for a vector.
    pub(super) fn on_any_lanes(&mut self, op: ScalarOp, a: Value, b: Value, ty: Scalar) -> Option<Value> {
        let (ins, is_float) = (self.ins(), ty.is_float());
        let ordered = |order: IntCC| if ty.is_signed() { order } else { order.unsigned() };
        Some(match op {
            Add if is_float => ins.fadd(a, b),
            Subtract if is_float => ins.fsub(a, b),
            Multiply if is_float => ins.fmul(a, b),
            Divide if is_float => ins.fdiv(a, b),
            Negate if is_float => ins.fneg(a),
            Sqrt => ins.sqrt(a),
            Equal if is_float => ins.fcmp(FloatCC::Equal, a, b),
            NotEqual if is_float => ins.fcmp(FloatCC::NotEqual, a, b),
            Less if is_float => ins.fcmp(FloatCC::LessThan, a, b),
            LessEqual if is_float => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            Add => ins.iadd(a, b),
            Subtract => ins.isub(a, b),
            Multiply => ins.imul(a, b),
            Negate => ins.ineg(a),
            And => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            Not => ins.bnot(a),
            Equal => ins.icmp(IntCC::Equal, a, b),
            NotEqual => ins.icmp(IntCC::NotEqual, a, b),
            Less => ins.icmp(ordered(IntCC::SignedLessThan), a, b),
            LessEqual => ins.icmp(ordered(IntCC::SignedLessThanOrEqual), a, b),
            _ => return None,
        })
    }

    fn resize(&mut self, value: Value, is_signed: bool, to: Type) -> Value {
        match self.type_of(value).bits() {
            bits if bits == to.bits() => value,
            bits if bits > to.bits() => self.ins().ireduce(to, value),
            _ if is_signed => self.ins().sextend(to, value),
            _ => self.ins().uextend(to, value),
        }
    }

    fn float(&mut self, ty: Scalar, value: f64) -> Value {
        self.constant(Constant::float(ty, value))
    }

    pub(super) fn convert(&mut self, value: Value, from: Scalar, to: Scalar) -> Value {
        let ty = scalar_type(to);
        match (from, to) {
            _ if from == to => value,
            (Scalar::F16, _) => {
                let single = self.widen_half(value);
                self.convert(single, Scalar::F32, to)
            }
            (_, Scalar::F16) => {
                let double = self.convert(value, from, Scalar::F64);
                self.narrow_to_half(double)
            }
            (_, Scalar::Bool) => {
                let zero = self.constant(Constant::integer(from, 0));
                self.scalar(NotEqual, &[value, zero], from, to)
            }
            (Scalar::F32, Scalar::F64) => self.ins().fpromote(F64, value),
            (Scalar::F64, Scalar::F32) => self.ins().fdemote(F32, value),
            _ if from.is_float() => self.truncate(value, from, to),
            (Scalar::U64, _) if to.is_float() => self.ins().fcvt_from_uint(ty, value),
            _ if to.is_float() => {
                let wide = self.resize(value, from.is_signed(), I64);
                self.ins().fcvt_from_sint(ty, wide)
            }
            _ => self.resize(value, from.is_signed(), ty),
        }
    }

    /// As `fut_from_half`, which is called only for a number that is not normal.
    fn widen_half(&mut self, half: Value) -> Value {
        let bits = self.ins().sextend(I32, half);
        let (size, sign) = (self.ins().band_imm_u(bits, 0x7fff), self.ins().band_imm_u(bits, 1 << 31));
        let (past_least, moved) = (self.ins().iadd_imm_s(size, -0x400), self.ins().ishl_imm_u(size, 13));
        let is_rare = self.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, past_least, 0x7800);
        let positive = self.ins().iadd_imm_u(moved, 112 << 23);
        let signed = self.ins().bor(positive, sign);
        let single = self.ins().bitcast(F32, MemFlagsData::new(), signed);
        self.unless_rarely(is_rare, single, |this| this.ask("fut_from_half", &[half], F32))
    }

    /// As `fut_to_half`, which is called only for a number that is outside the normal range of an `f16`.
    fn narrow_to_half(&mut self, double: Value) -> Value {
        let bits = self.ins().bitcast(I64, MemFlagsData::new(), double);
        let size = self.ins().band_imm_u(bits, i64::MAX);
        let past_least = self.ins().iadd_imm_s(size, -(1009 << 52));
        let is_rare = self.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, past_least, 30 << 52);
        let (kept, top) = (self.ins().ushr_imm_u(bits, 42), self.ins().ushr_imm_u(bits, 48));
        let (odd, sign) = (self.ins().band_imm_u(kept, 1), self.ins().band_imm_u(top, 0x8000));
        let nearly = self.ins().iadd_imm_u(past_least, (1 << 52) + (1 << 41) - 1);
        let rounded = self.ins().iadd(nearly, odd);
        let positive = self.ins().ushr_imm_u(rounded, 42);
        let signed = self.ins().bor(positive, sign);
        let half = self.ins().ireduce(I16, signed);
        self.unless_rarely(is_rare, half, |this| this.ask("fut_to_half", &[double], I16))
    }

    /// As `fut_truncate` and `fut_truncate_signed`.
    fn truncate(&mut self, value: Value, from: Scalar, to: Scalar) -> Value {
        let signed = if to == Scalar::I32 { to } else { Scalar::I64 };
        let (ty, (lowest, highest)) = (scalar_type(signed), Constant::range(signed));
        let (magnitude, limit) = (self.ins().fabs(value), self.float(from, highest as f64 + 1.0));
        let is_outside = self.ins().fcmp(FloatCC::UnorderedOrGreaterThanOrEqual, magnitude, limit);
        let inside = self.ins().fcvt_to_sint_sat(ty, value);
        let whole = self.unless_rarely(is_outside, inside, |this| {
            let (zero, lowest) = (this.integer(ty, 0), this.integer(ty, lowest as i64));
            let bound = this.float(from, if to == signed { f64::INFINITY } else { 2f64.powi(64) });
            let is_bounded = this.ins().fcmp(FloatCC::LessThan, magnitude, bound);
            if to == signed {
                return this.ins().select(is_bounded, lowest, zero);
            }
            let (unsigned, least) = (this.ins().fcvt_to_uint_sat(ty, value), this.ins().fneg(limit));
            let is_least = this.ins().fcmp(FloatCC::Equal, value, least);
            let fitting = this.ins().select(is_least, lowest, unsigned);
            this.ins().select(is_bounded, fitting, zero)
        });
        self.resize(whole, true, scalar_type(to))
    }

    fn on_halves(&mut self, op: ScalarOp, operands: &[Value], to: Scalar) -> Value {
        if op == NextAfter {
            return self.ask("fut_next_half", operands, I16);
        }
        // An `f32` result would be rounded twice.
        let (wide, mut widened) = (if op == Fma { Scalar::F64 } else { Scalar::F32 }, operands.to_vec());
        let floats = if op == Ldexp { 1 } else { operands.len() };
        widened[..floats].iter_mut().for_each(|operand| *operand = self.convert(*operand, Scalar::F16, wide));
        if to != Scalar::F16 {
            return self.scalar(op, &widened, wide, to);
        }
        let result = self.scalar(op, &widened, wide, wide);
        self.convert(result, wide, to)
    }

    fn on_floats(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        match op {
            Abs => self.ins().fabs(a),
            Ceil => self.ins().ceil(a),
            Floor => self.ins().floor(a),
            Round => self.ins().nearest(a),
            CopySign => self.ins().fcopysign(a, b),
            Fma => self.ins().fma(a, operands[1], b),
            IsNan => self.ins().fcmp(FloatCC::Unordered, a, a),
            IsInfinite => {
                let (magnitude, infinity) = (self.ins().fabs(a), self.float(ty, f64::INFINITY));
                self.ins().fcmp(FloatCC::Equal, magnitude, infinity)
            }
            Sign => {
                let (sign, is_nan) = (self.sign(a, ty), self.ins().fcmp(FloatCC::Unordered, a, a));
                self.ins().select(is_nan, a, sign)
            }
            // Cranelift's own take -0 to be less than 0, as we do, but prefer a NaN to a number.
            Min | Max => {
                let chosen = if op == Min { self.ins().fmin(a, b) } else { self.ins().fmax(a, b) };
                let has_nan = self.ins().fcmp(FloatCC::Unordered, a, b);
                self.unless_rarely(has_nan, chosen, |this| {
                    let is_second = this.ins().fcmp(FloatCC::Unordered, b, b);
                    this.ins().select(is_second, a, b)
                })
            }
            Power => {
                let (two, square) = (self.float(ty, 2.0), self.ins().fmul(a, a));
                let is_other = self.ins().fcmp(FloatCC::NotEqual, b, two);
                self.unless_rarely(is_other, square, |this| {
                    this.ask(&math::function(op, ty), operands, scalar_type(ty))
                })
            }
            _ => self.ask(&math::function(op, ty), operands, scalar_type(ty)),
        }
    }

    fn sign(&mut self, value: Value, ty: Scalar) -> Value {
        let zero = self.constant(Constant::integer(ty, 0));
        let [above, below] = [[zero, value], [value, zero]].map(|it| self.scalar(Less, &it, ty, Scalar::Bool));
        let sign = self.ins().isub(above, below);
        self.convert(sign, Scalar::I8, ty)
    }

    fn on_integers(&mut self, op: ScalarOp, a: Value, b: Value, ty: Scalar) -> Value {
        let (own, bits, is_signed) = (scalar_type(ty), 8 * ty.size() as i64, ty.is_signed());
        match op {
            Divide | Modulo | Quotient | Remainder => self.divide(op, a, b, ty),
            Min if is_signed => self.ins().smin(a, b),
            Max if is_signed => self.ins().smax(a, b),
            Min => self.ins().umin(a, b),
            Max => self.ins().umax(a, b),
            Abs if is_signed => self.ins().iabs(a),
            Abs => a,
            Sign => self.sign(a, ty),
            ShiftRight if is_signed => {
                let most = self.integer(own, bits - 1);
                let amount = self.ins().umin(b, most);
                self.ins().sshr(a, amount)
            }
            ShiftLeft | ShiftRight | ShiftRightLogical => {
                let (shifted, zero) = (self.shift(op, a, b, ty), self.integer(own, 0));
                let is_within = self.ins().icmp_imm_u(IntCC::UnsignedLessThan, b, bits);
                self.ins().select(is_within, shifted, zero)
            }
            MultiplyHigh if bits == 64 && is_signed => self.ins().smulhi(a, b),
            MultiplyHigh if bits == 64 => self.ins().umulhi(a, b),
            MultiplyHigh => {
                let [a, b] = [a, b].map(|it| self.resize(it, is_signed, I64));
                let product = self.ins().imul(a, b);
                let high = self.ins().ushr_imm_u(product, bits);
                self.ins().ireduce(own, high)
            }
            Power => {
                let operands = [a, b].map(|it| self.resize(it, false, I64));
                let power = self.ask("fut_power", &operands, I64);
                self.resize(power, false, own)
            }
            CountOnes | LeadingZeros | TrailingZeros => {
                let count = match op {
                    CountOnes => self.ins().popcnt(a),
                    LeadingZeros => self.ins().clz(a),
                    _ => self.ins().ctz(a),
                };
                self.resize(count, false, I32)
            }
            _ => unreachable!("{op:?} takes no integers"),
        }
    }

    /// Of a scalar or a vector, by a scalar that is less than the width.
    pub(super) fn shift(&mut self, op: ScalarOp, value: Value, amount: Value, ty: Scalar) -> Value {
        match op {
            ShiftLeft => self.ins().ishl(value, amount),
            ShiftRight if ty.is_signed() => self.ins().sshr(value, amount),
            _ => self.ins().ushr(value, amount),
        }
    }

    /// A divisor is zero only in unchecked code, and then gives zero.
    fn divide(&mut self, op: ScalarOp, a: Value, b: Value, ty: Scalar) -> Value {
        let (is_signed, wide) = (ty.is_signed(), if ty.size() < 8 { I32 } else { I64 });
        let known = self.as_constant(b).map(|bits| Constant { ty, bits }.to_integer()).filter(|&it| it > 0);
        let a = self.resize(a, is_signed, wide);
        let b = match known {
            Some(b) => self.integer(wide, b as i64),
            None => self.resize(b, is_signed, wide),
        };
        // The instruction traps on 0 and may on -1. Multiplying by either gives the quotient that we want.
        let is_special = known.is_none().then(|| {
            let moved = self.ins().iadd_imm_u(b, i64::from(is_signed));
            self.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, moved, i64::from(is_signed))
        });
        let one = self.integer(wide, 1);
        let divisor = is_special.map_or(b, |is_special| self.ins().select(is_special, one, b));
        let mut quotient = if is_signed { self.ins().sdiv(a, divisor) } else { self.ins().udiv(a, divisor) };
        let whole = self.ins().imul(quotient, divisor);
        let mut rest = self.ins().isub(a, whole);
        if let Some(is_special) = is_special {
            let product = self.ins().imul(a, b);
            quotient = self.ins().select(is_special, product, quotient);
        }
        if is_signed && matches!(op, Divide | Modulo) {
            // It is -1 if the quotient was rounded up, and else 0.
            let signs = if known.is_some() { rest } else { self.ins().bxor(rest, b) };
            let differs = self.ins().sshr_imm_u(signs, i64::from(wide.bits() - 1));
            let correction = if known.is_some() { differs } else { self.ins().select(rest, differs, rest) };
            let added = self.ins().band(correction, b);
            (quotient, rest) = (self.ins().iadd(quotient, correction), self.ins().iadd(rest, added));
        }
        self.resize(if matches!(op, Divide | Quotient) { quotient } else { rest }, is_signed, scalar_type(ty))
    }
}

//! The primitive operations on scalars.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};

use super::{Translator, scalar_type};
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

impl Translator<'_> {
    /// The first operand has type `from`, and the result has type `to`.
    pub(super) fn scalar(&mut self, op: ScalarOp, operands: &[Value], from: Scalar, to: Scalar) -> Value {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let ins = self.ins();
        match op {
            Select => ins.select(a, operands[1], b),
            Convert => self.convert(a, from, to),
            Reinterpret if scalar_type(from) == scalar_type(to) => a,
            Reinterpret => ins.bitcast(scalar_type(to), MemFlagsData::new(), a),
            Not if from == Scalar::Bool => self.opposite(a),
            Abs => ins.fabs(a),
            Ceil => ins.ceil(a),
            Floor => ins.floor(a),
            Round => ins.nearest(a),
            CopySign => ins.fcopysign(a, b),
            Fma => ins.fma(a, operands[1], b),
            IsNan => ins.fcmp(FloatCC::Unordered, a, b),
            Min if from.is_float() => ins.fmin(a, b),
            Max if from.is_float() => ins.fmax(a, b),
            Min if from.is_signed() => ins.smin(a, b),
            Max if from.is_signed() => ins.smax(a, b),
            Quotient if from.is_signed() => ins.sdiv(a, b),
            Remainder if from.is_signed() => ins.srem(a, b),
            Min => ins.umin(a, b),
            Max => ins.umax(a, b),
            Quotient => ins.udiv(a, b),
            Remainder => ins.urem(a, b),
            MultiplyHigh => ins.umulhi(a, b),
            CountOnes => ins.popcnt(a),
            LeadingZeros => ins.clz(a),
            TrailingZeros => ins.ctz(a),
            _ => self.on_any_lanes(op, a, b, from),
        }
    }

    /// What is the same instruction for a scalar and for a vector.
    pub(super) fn on_any_lanes(&mut self, op: ScalarOp, a: Value, b: Value, ty: Scalar) -> Value {
        let (ins, is_float) = (self.ins(), ty.is_float());
        let ordered = |order: IntCC| if ty.is_signed() { order } else { order.unsigned() };
        match op {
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
            ShiftLeft => ins.ishl(a, b),
            ShiftRight if ty.is_signed() => ins.sshr(a, b),
            ShiftRight | ShiftRightLogical => ins.ushr(a, b),
            Equal => ins.icmp(IntCC::Equal, a, b),
            NotEqual => ins.icmp(IntCC::NotEqual, a, b),
            Less => ins.icmp(ordered(IntCC::SignedLessThan), a, b),
            LessEqual => ins.icmp(ordered(IntCC::SignedLessThanOrEqual), a, b),
            _ => unreachable!("{op:?} is not a primitive"),
        }
    }

    fn convert(&mut self, value: Value, from: Scalar, to: Scalar) -> Value {
        let (ins, ty) = (self.ins(), scalar_type(to));
        match (from, to) {
            (Scalar::F32, Scalar::F64) => ins.fpromote(ty, value),
            (Scalar::F64, Scalar::F32) => ins.fdemote(ty, value),
            _ if from.is_float() => ins.fcvt_to_sint_sat(ty, value),
            _ if to.is_float() => ins.fcvt_from_sint(ty, value),
            _ if from.size() == to.size() => value,
            _ if from.size() > to.size() => ins.ireduce(ty, value),
            _ if from.is_signed() => ins.sextend(ty, value),
            _ => ins.uextend(ty, value),
        }
    }
}

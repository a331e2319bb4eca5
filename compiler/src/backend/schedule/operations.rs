//! What each scalar operation costs in lanes.

use super::variation::TYPICAL_LANES;
use crate::ir::ScalarOp::{self, *};
use crate::ir::{Atom, Constant, cost, elementary};
use crate::scalar::Scalar;

/// That of converting an operand or a result from or to `f16`.
const HALF_CONVERSION: u64 = 12;

/// The cost for all lanes of a typical register. The first operand has type `from`, and the result has type `to`.
pub fn vector_cost(op: ScalarOp, operands: &[Atom], [from, to]: [Scalar; 2]) -> u64 {
    let (cost, last) = (cost::of_scalar(op, operands, from), last_constant(operands));
    let (is_wide, registers) = (from.size() == 8 && from.is_integer(), if from.size() == 8 { 2 } else { 1 });
    let lane_by_lane = (cost + 2) * TYPICAL_LANES;
    match op {
        NextAfter | Ldexp | Fma => lane_by_lane,
        Select | Reinterpret => registers,
        _ if from == Scalar::F16 || to == Scalar::F16 => {
            let single = |ty: Scalar| if ty == Scalar::F16 { Scalar::F32 } else { ty };
            let varying = operands.iter().filter(|it| from == Scalar::F16 && it.as_var().is_some()).count();
            let conversions = varying as u64 + u64::from(to == Scalar::F16);
            vector_cost(op, operands, [from, to].map(single)) + conversions * HALF_CONVERSION
        }
        Power | Erf | Erfc if is_routine(op, operands, from) => 90,
        _ if is_routine(op, operands, from) => 30,
        Power if from.is_float() => 6,
        Power => last.map_or(lane_by_lane, |exponent| {
            let products = exponent.bits.max(1).ilog2() + exponent.bits.count_ones();
            u64::from(products) * vector_cost(Multiply, operands, [from, to])
        }),
        // Most dividends are short enough to be divided as floats.
        Divide | Modulo | Quotient | Remainder if is_wide => 30,
        Divide | Modulo | Quotient | Remainder if from.is_integer() => 2 * cost,
        Multiply if is_wide => 6,
        MultiplyHigh if is_wide => 20,
        MultiplyHigh => 10,
        CountOnes | LeadingZeros | TrailingZeros => 12 * registers,
        Convert => 3,
        _ if cost >= cost::FUNCTION => lane_by_lane,
        _ => registers * cost,
    }
}

/// Whether it is a long formula, which gains much from lanes.
pub fn is_routine(op: ScalarOp, operands: &[Atom], ty: Scalar) -> bool {
    op.is_elementary(ty) && !elementary::is_short(op, last_constant(operands))
}

fn last_constant(operands: &[Atom]) -> Option<Constant> {
    if let Some(&Atom::Constant(constant)) = operands.last() { Some(constant) } else { None }
}

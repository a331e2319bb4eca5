//! What each scalar operation costs in lanes.

use super::variation::TYPICAL_LANES;
use crate::ir::ScalarOp::{self, *};
use crate::ir::{Atom, cost};
use crate::scalar::Scalar;

/// The cost for all lanes of a typical register. The first operand has type `from`, and the result has type `to`.
pub fn vector_cost(op: ScalarOp, operands: &[Atom], from: Scalar, to: Scalar) -> u64 {
    let cost = cost::of_scalar(op, operands, from);
    let is_wide = from.size() == 8 && from.is_integer();
    match op {
        _ if from == Scalar::F16 || to == Scalar::F16 => (cost + 2) * TYPICAL_LANES,
        _ if op.is_elementary() => 30,
        Divide | Modulo | Quotient | Remainder if is_wide => (cost + 2) * TYPICAL_LANES,
        Divide | Modulo | Quotient | Remainder if from.is_integer() => 2 * cost,
        Multiply if is_wide => 6,
        Convert => 3,
        _ if is_lane_by_lane(op, from) => (cost + 2) * TYPICAL_LANES,
        _ if from.size() == 8 => 2 * cost,
        _ => cost,
    }
}

/// Whether it is a long formula, which gains much from lanes.
pub fn is_routine(op: ScalarOp, _operands: &[Atom], _ty: Scalar) -> bool {
    op.is_elementary()
}

fn is_lane_by_lane(op: ScalarOp, ty: Scalar) -> bool {
    cost::of_scalar(op, &[Atom::TRUE; 2], ty) >= 40
        || matches!(op, Power | MultiplyHigh | CountOnes | LeadingZeros | TrailingZeros | Fma)
}

//! The type rule of each scalar operation.

use crate::ir::ScalarOp;
use crate::scalar::Scalar;

/// The type of the result, if the operation takes these operands. A conversion gives the `declared` type.
pub(super) fn result(op: ScalarOp, operands: &[Scalar], declared: Option<Scalar>) -> Option<Scalar> {
    use ScalarOp::*;
    let &ty = operands.first()?;
    let (number, integer, float) = (ty != Scalar::Bool, ty.is_integer(), ty.is_float());
    let (arity, is_taken, result) = match op {
        Select => return matches!(operands, [Scalar::Bool, a, b] if a == b).then(|| operands[1]),
        Ldexp => return (float && operands == [ty, Scalar::I32]).then_some(ty),
        Convert => (1, true, declared?),
        Reinterpret => (1, declared?.size() == ty.size(), declared?),
        Add | Subtract | Multiply | Divide | Modulo | Power | Min | Max => (2, number, ty),
        Negate | Abs | Sign => (1, number, ty),
        Quotient | Remainder | ShiftLeft | ShiftRight | ShiftRightLogical | MultiplyHigh => (2, integer, ty),
        And | Or | Xor => (2, !float, ty),
        Not => (1, !float, ty),
        CountOnes | LeadingZeros | TrailingZeros => (1, integer, Scalar::I32),
        Equal | NotEqual | Less | LessEqual => (2, true, Scalar::Bool),
        IsNan | IsInfinite => (1, float, Scalar::Bool),
        Sqrt | Cbrt | Exp | Log | Log2 | Log10 | Log1p | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh
        | Asinh | Acosh | Atanh | Gamma | LogGamma | Erf | Erfc | Ceil | Floor | Round => (1, float, ty),
        Atan2 | Hypot | NextAfter | CopySign => (2, float, ty),
        Fma => (3, float, ty),
    };
    (is_taken && operands.len() == arity && operands.iter().all(|&other| other == ty)).then_some(result)
}

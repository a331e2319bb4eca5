//! Rough costs of code, in units of one simple instruction.

use super::{Atom, Body, Op, ScalarOp, Statement, Type};
use crate::scalar::Scalar;

/// How often a loop is taken to run if the program doesn't say.
const UNKNOWN_TRIPS: u64 = 16;
const CALL: u64 = 200;
/// That of a function such as `exp`.
pub const FUNCTION: u64 = 40;
/// That of making an array, leaving out its size.
pub const NEW_ARRAY: u64 = 60;

/// The operands have type `ty`.
pub fn of_scalar(op: ScalarOp, operands: &[Atom], ty: Scalar) -> u64 {
    use ScalarOp::*;
    let own = match op {
        Divide | Modulo | Quotient | Remainder if ty.is_integer() && operands[1].as_var().is_none() => 4,
        Divide | Modulo | Quotient | Remainder if ty.is_integer() => 14,
        Divide | Sqrt => 6,
        Ceil | Floor | Round | MultiplyHigh | CountOnes => 4,
        Modulo | Power | Cbrt | Exp | Log | Log2 | Log10 | Log1p | Sin | Cos | Tan | Asin | Acos | Atan | Sinh
        | Cosh | Tanh | Asinh | Acosh | Atanh | Gamma | LogGamma | Erf | Erfc | Atan2 | Hypot | NextAfter | Ldexp => {
            FUNCTION
        }
        _ => 1,
    };
    if ty == Scalar::F16 { own + 20 } else { own }
}

pub fn of_body(body: &Body, types: &[Type]) -> u64 {
    body.statements.iter().fold(0, |sum, statement| sum.saturating_add(of_statement(statement, types)))
}

pub fn of_statement(Statement { results, op, .. }: &Statement, types: &[Type]) -> u64 {
    let is_array = |atom: Atom| atom.ty(types).rank > 0;
    let repeated = |count: Option<Atom>| {
        let trips = count.and_then(Atom::as_integer).map_or(UNKNOWN_TRIPS, |it| it.clamp(1, 1 << 40) as u64);
        let mut each: u64 = 1;
        op.scopes(|_, body| each = each.saturating_add(of_body(body, types)));
        each.saturating_mul(trips)
    };
    match op {
        Op::Scalar(op, operands) => of_scalar(*op, operands, operands[0].ty(types).element),
        Op::Index { .. } => u64::from(!is_array(results[0].into())),
        Op::Update { value, .. } if is_array(*value) => NEW_ARRAY,
        Op::Update { .. } | Op::Check { .. } => 1,
        Op::Accumulate { .. } => 3,
        Op::If { then, otherwise, .. } => of_body(then, types).max(of_body(otherwise, types)).saturating_add(1),
        Op::For { bound: count, .. } => repeated(Some(*count)),
        Op::Sweep(sweep) => repeated(Some(sweep.count)),
        Op::While { .. } => repeated(None),
        Op::Call(..) | Op::Foreign(_) | Op::Trace(_) => CALL,
        Op::Stack(_) | Op::Concat(..) | Op::Copy(_) | Op::ToAccumulator(_) => NEW_ARRAY,
        _ => 0,
    }
}

//! Our own exponentials, logarithms, powers, trigonometry and roots.
//!
//! Each is one formula, which is folded for a constant and emitted for a scalar, for lanes and for a GPU. It has only
//! operations that round one way, and no fused multiply-add, so all of those give the same bits. `docs/optimiser.md` has
//! the bounds on the error.

mod angles;
mod error_function;
mod exponential;
mod floats;
mod formula;
mod logarithm;
mod polynomial;
mod power;
mod roots;
mod trigonometry;

pub use formula::{Formula, Step, Test};

use super::Constant;
use super::ScalarOp::{self, *};
use crate::scalar::Scalar;

/// The formula for an operation that [is elementary](ScalarOp::is_elementary), on `f32` or `f64`. If the `last` operand
/// is known, the formula may be shorter, but it gives the same bits.
pub fn formula(op: ScalarOp, ty: Scalar, last: Option<Constant>) -> Formula {
    Formula::new(ty, |x| match op {
        Exp => (exponential::exp(x), Vec::new()),
        Tanh => (exponential::tanh(x), Vec::new()),
        Sinh | Cosh => exponential::hyperbolic(op, x),
        Log | Log2 | Log10 => logarithm::logarithm(op, x),
        Log1p => logarithm::log1p(x),
        Power => power::power(x, last.map(Constant::to_float)),
        Cbrt => (roots::cbrt(x), Vec::new()),
        Hypot => roots::hypot(x, x.second_argument()),
        Sin | Cos | Tan => trigonometry::trigonometry(op, x),
        Asin | Acos => (angles::asin_or_acos(op, x), Vec::new()),
        Atan => angles::atan(x),
        Atan2 => angles::atan2(x, x.second_argument()),
        Erf => (error_function::erf(x), Vec::new()),
        Erfc => error_function::erfc(x),
        _ => unreachable!("{op:?} is not elementary"),
    })
}

/// Whether a known `last` operand leaves only a few products of the formula.
pub fn is_short(op: ScalarOp, last: Option<Constant>) -> bool {
    op == Power && last.is_some_and(|it| power::short_exponents(it.ty).contains(&it.to_float()))
}

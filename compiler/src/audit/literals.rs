//! Whether a number fits the type that was inferred for it.

use crate::diagnostic::{Diagnostic, Result};
use crate::scalar::Scalar;
use crate::source::Sources;
use crate::typed::{Expr, Literal, Type};

/// Checks the literal `expr`, which may have a minus sign before it.
pub fn check(value: Literal, is_negated: bool, expr: &Expr, sources: &Sources) -> Result<()> {
    let Type::Scalar(ty) = expr.ty else { return Ok(()) };
    let (lowest, highest) = integer_range(ty);
    let fits = match value {
        Literal::Integer(value) if ty.is_integer() => {
            (lowest..=highest).contains(&if is_negated { -value } else { value })
        }
        Literal::Integer(value) if ty == Scalar::F16 => half::f16::from_f64(value as f64).is_finite(),
        Literal::Float(value) if ty == Scalar::F64 => value.is_finite(),
        // As upstream has it, a fraction that is too large only for `f16` is infinity.
        Literal::Float(value) => (value as f32).is_finite(),
        Literal::Integer(_) | Literal::Bool(_) => true,
    };
    // A number that states its own type wraps around.
    if fits || sources.text(expr.span).ends_with(ty.name()) {
        return Ok(());
    }
    let error = Diagnostic::new(expr.span, format!("this number is out of bounds for its type, `{ty}`"));
    Err(if ty.is_integer() { error.note(format!("`{ty}` goes from {lowest} to {highest}")) } else { error })
}

fn integer_range(ty: Scalar) -> (i128, i128) {
    let count = 1i128 << (8 * ty.size());
    if ty.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

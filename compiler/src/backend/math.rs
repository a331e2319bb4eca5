//! What every back end takes from C's math library, so that they give the same results.

use crate::ir::ScalarOp;
use crate::scalar::Scalar;

/// What ends the name of a function of this float type.
pub fn suffix(ty: Scalar) -> &'static str {
    if ty == Scalar::F32 { "f" } else { "" }
}

/// How many digits a message shows of a float.
pub fn shown_digits(ty: Scalar) -> usize {
    match ty {
        Scalar::F16 => 4,
        Scalar::F32 => 7,
        _ => 16,
    }
}

/// The function for an operation on `f32` or `f64`.
pub fn function(op: ScalarOp, ty: Scalar) -> String {
    use ScalarOp::*;
    let name = match op {
        Modulo => "fmod",
        Power => "pow",
        Abs => "fabs",
        Sqrt => "sqrt",
        Log => "log",
        Log2 => "log2",
        Log10 => "log10",
        Log1p => "log1p",
        Sin => "sin",
        Cos => "cos",
        Tan => "tan",
        Asin => "asin",
        Acos => "acos",
        Atan => "atan",
        Sinh => "sinh",
        Cosh => "cosh",
        Asinh => "asinh",
        Acosh => "acosh",
        Atanh => "atanh",
        Gamma => "tgamma",
        LogGamma => "lgamma",
        Erf => "erf",
        Erfc => "erfc",
        Ceil => "ceil",
        Floor => "floor",
        Round => "rint",
        Atan2 => "atan2",
        Hypot => "hypot",
        NextAfter => "nextafter",
        CopySign => "copysign",
        Ldexp => "ldexp",
        Fma => "fma",
        _ => unreachable!("{op:?} takes no floats, or has a formula for every argument"),
    };
    name.to_owned() + suffix(ty)
}

//! The logarithms.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2, LOG10_E};
use std::ops::RangeInclusive;

use super::floats::{
    LN_2_REST, LOG10_2_REST, by_type, exponent_bias, fraction_bits, in_parts, is_normal, rounder, signed_as,
};
use super::formula::{Term, Test};
use super::polynomial::approximate;
use crate::ir::Constant;
use crate::ir::ScalarOp::{self, Log, Log2};

/// With `s = excess / (2 + excess)`, the logarithm of `1 + excess` is `2 atanh s`. The square of `s` is in this range.
pub const SQUARES: RangeInclusive<f64> = 0.0..=0.0295;

/// A positive normal number as `2^exponent * (1 + excess)`, with the second factor between the square roots of 1/2 and 2.
pub fn exponent_and_excess(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let [one, root, offset] = [1.0, FRAC_1_SQRT_2, rounder(x)].map(|it| Constant::float(x.ty, it).bits);
    let (bits, shift) = (x.bits() + (one - root), fraction_bits(x));
    let excess = ((bits & ((1 << shift) - 1)) + root).float() - 1.0;
    let exponent = ((bits >> shift) | offset).float() - (rounder(x) + exponent_bias(x) as f64);
    (exponent, excess)
}

/// `log (1 + excess) - excess`. It uses that `2s` is `excess - s * excess`.
fn log_tail(excess: Term<'_>) -> Term<'_> {
    let s = excess / (excess + 2.0);
    let square = s * s;
    let tail = approximate(square, SQUARES, by_type(s, 3, 7), |power| 2.0 / f64::from(2 * power + 3));
    s * (tail * square - excess)
}

pub fn logarithm(op: ScalarOp, x: Term<'_>) -> (Term<'_>, Vec<Test>) {
    let (exponent, excess) = exponent_and_excess(x);
    let tail = log_tail(excess);
    let result = match op {
        Log => {
            let [high, low] = in_parts(x, LN_2, LN_2_REST);
            exponent * low + tail + excess + exponent * high
        }
        Log2 => (tail + excess) * LOG2_E + exponent,
        _ => {
            let [high, low] = in_parts(x, LOG10_2, LOG10_2_REST);
            (tail + excess) * LOG10_E + exponent * low + exponent * high
        }
    };
    (result, is_normal(x))
}

pub fn log1p(x: Term<'_>) -> (Term<'_>, Vec<Test>) {
    let sum = x + 1.0;
    let ((exponent, excess), [high, low]) = (exponent_and_excess(sum), in_parts(x, LN_2, LN_2_REST));
    // What the sum lost in rounding is so small that the slope of the logarithm accounts for it.
    let lost = (x - (sum - 1.0)) / sum;
    let result = exponent * low + lost + log_tail(excess) + excess + exponent * high;
    (signed_as(result, x), is_normal(sum))
}

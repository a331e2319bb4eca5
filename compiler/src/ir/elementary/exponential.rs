//! `exp` and the hyperbolic functions.

use std::f64::consts::{LN_2, LOG2_E};

use super::floats::{
    LN_2_REST, at_most, by_type, exponent_bias, fraction_bits, in_parts, magnitude, rounder, signed_as,
};
use super::formula::{Operand, Term, Test};
use super::polynomial::{approximate, factorial};
use crate::ir::ScalarOp::{self, Less, Sinh};

/// `exp x - 1 - x`, by a polynomial with `count` coefficients, for at most half of `log 2` either way.
pub fn exp_tail(x: Term<'_>, count: usize) -> Term<'_> {
    let tail = approximate(x, -0.347..=0.347, count, |power| 1.0 / factorial(power + 2));
    x * x * tail
}

/// `exp (x + addend)` as `2^k * (1 + growth)`. The first result has `k + bias` in its low bits, and the second is `growth`.
pub fn exp_in_parts<'s>(x: Term<'s>, addend: Option<Term<'s>>, bias: u64) -> (Term<'s>, Term<'s>) {
    let offset = rounder(x) + bias as f64;
    let shifted = addend.map_or(x, |it| x + it) * LOG2_E + offset;
    let (doublings, [high, low]) = (shifted - offset, in_parts(x, LN_2, LN_2_REST));
    let rest = x - doublings * high - addend.into_iter().fold(doublings * low, |part, it| part - it);
    (shifted.bits(), exp_tail(rest, by_type(x, 5, 10)) + rest)
}

pub fn exp(x: Term<'_>) -> Term<'_> {
    // Past these, the result is 0 or infinite.
    let (lowest, x) = (by_type(x, -104.0, -746.0).beside(x), at_most(x, by_type(x, 89.0, 710.0)));
    let (exponents, growth) = exp_in_parts(x.unless(x.test(Less, lowest), lowest), None, 2 * exponent_bias(x));
    // Two factors reach the subnormal numbers and infinity, with one rounding.
    let half = exponents >> 1;
    (growth + 1.0) * (half << fraction_bits(x)).float() * ((exponents - half) << fraction_bits(x)).float()
}

/// `exp x - 1`, where that is positive and finite.
fn exp_less_one(x: Term<'_>) -> Term<'_> {
    let (exponent, growth) = exp_in_parts(x, None, exponent_bias(x));
    let scale = (exponent << fraction_bits(x)).float();
    scale * growth + (scale - 1.0)
}

/// It is `e / (e + 2)`, where `e` is `exp (2x) - 1`.
pub fn tanh(x: Term<'_>) -> Term<'_> {
    let excess = exp_less_one(at_most(magnitude(x) * 2.0, 40.0));
    signed_as(excess / (excess + 2.0), x)
}

/// `Sinh` or `Cosh`. The domain ends just before `exp` overflows.
pub fn hyperbolic(op: ScalarOp, x: Term<'_>) -> (Term<'_>, Vec<Test>) {
    let size = magnitude(x);
    let result = if op == Sinh {
        let excess = exp_less_one(size);
        signed_as((excess / (excess + 1.0) + excess) * 0.5, x)
    } else {
        let (exponent, growth) = exp_in_parts(size, None, exponent_bias(x) - 1);
        let half = (growth + 1.0) * (exponent << fraction_bits(x)).float();
        0.25.beside(x) / half + half
    };
    (result, vec![size.test(Less, by_type(x, 88.0, 709.0))])
}

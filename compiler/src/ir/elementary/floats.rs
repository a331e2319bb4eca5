//! The bits of floats, and constants with more digits than a float has.

use super::formula::{Operand, Term, Test};
use crate::ir::ScalarOp::{Less, LessEqual};

/// What the nearest `f64` lacks of each constant.
pub const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
pub const LOG10_2_REST: f64 = -2.803_728_127_785_170_4e-18;
pub const FRAC_PI_2_REST: f64 = 6.123_233_995_736_766e-17;

pub fn by_type<T>(x: Term<'_>, single: T, double: T) -> T {
    if x.ty.size() == 4 { single } else { double }
}

pub fn fraction_bits(x: Term<'_>) -> u64 {
    by_type(x, 23, 52)
}

pub fn exponent_bias(x: Term<'_>) -> u64 {
    by_type(x, 127, 1023)
}

pub fn sign_bit(x: Term<'_>) -> u64 {
    by_type(x, 1 << 31, 1 << 63)
}

pub fn least_normal(x: Term<'_>) -> f64 {
    by_type(x, f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)
}

/// Adding this to a small number rounds it to a whole one, which is then in the low bits.
pub fn rounder(x: Term<'_>) -> f64 {
    (3u64 << (fraction_bits(x) - 1)) as f64
}

/// A number rounded to a multiple of `2^-places`. Its product with a small whole number is exact.
pub fn to_places(number: f64, places: u32) -> f64 {
    let scale = (1u64 << places) as f64;
    (number * scale).round() / scale
}

/// A logarithm of 2 in two parts, of which the first times any exponent is exact.
pub fn in_parts(x: Term<'_>, number: f64, rest: f64) -> [f64; 2] {
    let first = to_places(number, by_type(x, 15, 41));
    [first, number - first + rest]
}

/// A number rounded to so many significant bits, by Veltkamp's splitting.
pub fn head(x: Term<'_>, bits: u64) -> Term<'_> {
    let split = x * ((1u64 << (fraction_bits(x) + 1 - bits)) + 1) as f64;
    split - (split - x)
}

pub fn magnitude(x: Term<'_>) -> Term<'_> {
    (x.bits() & (sign_bit(x) - 1)).float()
}

/// `positive` with the sign of `x`.
pub fn signed_as<'s>(positive: Term<'s>, x: Term<'s>) -> Term<'s> {
    (positive.bits() | (x.bits() & sign_bit(x))).float()
}

/// A NaN stays.
pub fn at_most(x: Term<'_>, highest: f64) -> Term<'_> {
    let highest = highest.beside(x);
    x.unless(highest.test(Less, x), highest)
}

/// The tests that a number is positive, finite and not subnormal.
pub fn is_normal(x: Term<'_>) -> Vec<Test> {
    vec![least_normal(x).beside(x).test(LessEqual, x), x.test(Less, f64::INFINITY)]
}

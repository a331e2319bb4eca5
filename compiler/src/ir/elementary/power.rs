//! A float to the power of another, as the exponential of a multiple of a logarithm.
//!
//! Before it is last rounded, a result is within half of its last place. So one that can be exact is.

use std::f64::consts::{LN_2, LOG2_E};

use super::exponential::exp_tail;
use super::floats::{LN_2_REST, by_type, fraction_bits, in_parts, is_normal, magnitude, rounder, sign_bit};
use super::formula::{Term, Test};
use super::logarithm::{SQUARES, exponent_and_excess};
use super::polynomial::approximate;
use crate::ir::ScalarOp::{Equal, Less};
use crate::scalar::Scalar;

/// The exponents whose powers are products, whether or not the exponent is a constant.
pub fn short_exponents(ty: Scalar) -> &'static [f64] {
    // A fourth power of an `f64` would be two places out.
    if ty == Scalar::F64 { &[2.0, 3.0] } else { &[2.0, 3.0, 4.0] }
}

fn product(x: Term<'_>, exponent: f64) -> Term<'_> {
    if exponent == 2.0 {
        return x * x;
    }
    let wide = x.convert(Scalar::F64);
    let square = wide * wide;
    (square * if exponent == 3.0 { wide } else { square }).convert(x.ty)
}

/// The exponent is the second argument, which may be `known`.
pub fn power(x: Term<'_>, known: Option<f64>) -> (Term<'_>, Vec<Test>) {
    if let Some(exponent) = known.filter(|it| short_exponents(x.ty).contains(it)) {
        return (product(x, exponent), Vec::new());
    }
    let y = x.second_argument();
    // A negative base stays negative, and so outside the domain, unless the exponent is whole.
    let shifted = y + rounder(x);
    let base = x.unless((shifted - rounder(x)).test(Equal, y), magnitude(x));
    let sign = (x.bits() ^ base.bits()) & (shifted.bits() << u64::from(sign_bit(x).ilog2()));
    let (size, reach) = if x.ty == Scalar::F32 { of_single(base, y) } else { of_double(base, y) };
    // Zero to a positive power is too common to leave to the library.
    let is_zero = x.test(Equal, 0.0);
    let mut result = (size.unless(is_zero, 0.0).bits() | sign).float();
    let mut reach = magnitude(reach).unless(is_zero, 0.0);
    for &exponent in short_exponents(x.ty).iter().filter(|_| known.is_none()) {
        let is_short = y.test(Equal, exponent);
        result = result.unless(is_short, product(x, exponent));
        // The library might round a product differently. That of an `f32` is never out of reach.
        if x.ty == Scalar::F64 {
            reach = reach.unless(is_short, 0.0);
        }
    }
    let mut domain = is_normal(base.unless(is_zero, y));
    domain.extend([magnitude(y).test(Less, rounder(x) / 3.0), reach.test(Less, by_type(x, 580.0, 708.0))]);
    (result, domain)
}

/// `value` times 2 to the whole number in the low bits of `shifted`.
fn scaled<'s>(value: Term<'s>, shifted: Term<'s>) -> Term<'s> {
    (value.bits() + (shifted.bits() << fraction_bits(value))).float()
}

/// The power of a positive normal `f32`, computed as an `f64`, and its binary logarithm to within a factor of 1.72.
fn of_single<'s>(x: Term<'s>, y: Term<'s>) -> (Term<'s>, Term<'s>) {
    let (exponent, excess) = exponent_and_excess(x);
    let reach = (exponent + excess) * y;
    let [exponent, excess, y] = [exponent, excess, y].map(|it| it.convert(Scalar::F64));
    let s = excess / (excess + 2.0);
    let slope = approximate(s * s, SQUARES, 5, |power| 2.0 * LOG2_E / f64::from(2 * power + 1));
    let doublings = slope * (s * y) + exponent * y;
    let shifted = doublings + rounder(y);
    let series = |power: i32| (1..=power).map(|it| LN_2 / f64::from(it)).product();
    let growth = approximate(doublings - (shifted - rounder(y)), -0.5..=0.5, 7, series);
    (scaled(growth, shifted).convert(Scalar::F32), reach)
}

/// An `f64` with only its first so many bits.
fn head(x: Term<'_>, bits: u32) -> Term<'_> {
    (x.bits() & (u64::MAX << (53 - bits))).float()
}

/// The logarithm of a positive normal `f64` to about 64 bits, as a part with 26 bits and the rest.
fn long_logarithm(x: Term<'_>) -> [Term<'_>; 2] {
    let ((exponent, excess), [high, low]) = (exponent_and_excess(x), in_parts(x, LN_2, LN_2_REST));
    // The logarithm of `1 + excess` is `2 atanh s + 2 atanh d`, where `s` is so short that its cube is exact.
    let (sum, short_excess) = (excess + 2.0, head(excess, 26));
    let s = head(excess / sum, 17);
    let (twice, square) = (s + s, s * s);
    let d = (excess - twice - s * short_excess - s * (excess - short_excess)) / (sum - s * excess);
    // `3 atanh s` is `3s + cube + tail`, so no large term needs a third.
    let cube = square * s;
    let tail = cube * square * approximate(square, SQUARES, 8, |power| 3.0 / f64::from(2 * power + 5));
    let (whole, of_d) = (exponent * high, (d * d + 3.0) * d);
    let first = head((cube + tail) * (2.0 / 3.0) + (whole + twice), 26);
    let rest = ((whole - first + twice) * 1.5 + cube + tail + of_d) * (2.0 / 3.0) + exponent * low;
    [first, rest]
}

/// The power of a positive normal `f64`, if that is normal too, and about its logarithm.
fn of_double<'s>(x: Term<'s>, y: Term<'s>) -> (Term<'s>, Term<'s>) {
    let ([first, rest], short_y, [high, low]) = (long_logarithm(x), head(y, 26), in_parts(x, LN_2, LN_2_REST));
    let (exact, remainder) = (short_y * first, (y - short_y) * first + y * rest);
    let reach = exact + remainder;
    let shifted = reach * LOG2_E + rounder(x);
    let doublings = shifted - rounder(x);
    let (large, small) = (exact - doublings * high, remainder - doublings * low);
    let sum = large + 1.0;
    let lost = large - (sum - 1.0);
    (scaled(lost + small + exp_tail(large + small, 11) + sum, shifted), reach)
}

//! A float to the power of another, as the exponential of a multiple of a logarithm.
//!
//! Before it is last rounded, a result is within half of its last place. So one that can be exact is.

use std::f64::consts::{LN_2, LOG2_E};

use super::exponential::exp_tail;
use super::floats::{
    LN_2_REST, at_most, by_type, exponent_bias, fraction_bits, head, in_parts, least_normal, magnitude, rounder,
    sign_bit,
};
use super::formula::{Operand, Term, Test};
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
    let (y, size) = (x.second_argument(), magnitude(x));
    let (positive, reach) = if x.ty == Scalar::F32 { of_single(size, y) } else { of_double(size, y) };
    let shifted = at_most(magnitude(y), rounder(x) / 3.0) + rounder(x);
    let is_whole = (shifted - rounder(x)).test(Equal, magnitude(y));
    // The choices are nested so that scalar code passes all unusual cases with two branches.
    let is_low = x.unless(is_whole, size).test(Less, least_normal(x));
    let positive = positive.unless(is_low, 0.0);
    // The domain has the risks below the limit. An infinite base makes the risk NaN.
    let limit = by_type(x, 580.0, 708.0).beside(x);
    // Of the low bases, only zero to a small positive power is too common to leave to the library.
    let mut risk = magnitude((reach + size * 0.0).unless(is_low, limit.unless(x.test(Equal, 0.0), limit - y)));
    let sign = x.bits() & (shifted.bits() << u64::from(sign_bit(x).ilog2()));
    let mut whole = (positive.bits() | sign).float();
    for &exponent in short_exponents(x.ty).iter().filter(|_| known.is_none()) {
        let is_short = y.test(Equal, exponent);
        whole = whole.unless(is_short, product(x, exponent));
        // The library might round it differently. That is the only product whose range the domain doesn't cover.
        if x.ty == Scalar::F64 && exponent == 3.0 {
            risk = risk.unless(is_short, 0.0);
        }
    }
    (positive.unless(is_whole, whole), vec![risk.test(Less, limit)])
}

/// The whole number nearest to an `f64`, and 2 to the power of that.
fn doublings(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let offset = rounder(x) + exponent_bias(x) as f64;
    let shifted = x + offset;
    (shifted - offset, (shifted.bits() << fraction_bits(x)).float())
}

/// The power of a positive normal `f32`, computed as an `f64`, and its binary logarithm to within a factor of 1.72.
fn of_single<'s>(x: Term<'s>, y: Term<'s>) -> (Term<'s>, Term<'s>) {
    let (exponent, excess) = exponent_and_excess(x);
    let reach = (exponent + excess) * y;
    let [exponent, excess, y] = [exponent, excess, y].map(|it| it.convert(Scalar::F64));
    let s = excess / (excess + 2.0);
    let slope = approximate(s * s, SQUARES, 5, |power| 2.0 * LOG2_E / f64::from(2 * power + 1));
    let logarithm = slope * (s * y) + exponent * y;
    let (count, scale) = doublings(logarithm);
    let series = |power: i32| (1..=power).map(|it| LN_2 / f64::from(it)).product();
    ((approximate(logarithm - count, -0.5..=0.5, 7, series) * scale).convert(Scalar::F32), reach)
}

/// The logarithm of a positive normal `f64` to about 64 bits, as a part with 26 bits and a far smaller rest.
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
    let first = head(cube * (2.0 / 3.0) + (whole + twice), 26);
    let rest = ((whole - first + twice) * 1.5 + cube + of_d + tail) * (2.0 / 3.0) + exponent * low;
    [first, rest]
}

/// The power of a positive normal `f64`, if that is normal too, and about its logarithm.
fn of_double<'s>(x: Term<'s>, y: Term<'s>) -> (Term<'s>, Term<'s>) {
    let ([first, rest], short_y, [high, low]) = (long_logarithm(x), head(y, 26), in_parts(x, LN_2, LN_2_REST));
    let (exact, remainder) = (short_y * first, (y - short_y) * first + y * rest);
    let reach = exact + remainder;
    let (count, scale) = doublings(reach * LOG2_E);
    let (large, small) = (exact - count * high, remainder - count * low);
    let sum = large + 1.0;
    let lost = large - (sum - 1.0);
    ((lost + small + exp_tail(large + small, 11) + sum) * scale, reach)
}

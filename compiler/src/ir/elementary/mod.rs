//! Our own `exp`, logarithms, trigonometry and cube root.
//!
//! Each is one formula, which is folded for a constant and emitted for a scalar, for lanes and for a GPU. It has only
//! operations that round one way, and no fused multiply-add, so all of those give the same bits. `docs/optimiser.md` has
//! the bounds on the error.

mod formula;
mod polynomial;

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, LOG10_2, LOG10_E};

pub use formula::{Formula, Step, Test};
use formula::{Operand, Term};
use polynomial::{approximate, factorial};

use super::Constant;
use super::ScalarOp::{self, *};
use crate::scalar::Scalar;

/// What the nearest `f64` lacks of each constant.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const LOG10_2_REST: f64 = -2.803_728_127_785_170_4e-18;
const FRAC_PI_2_REST: f64 = 6.123_233_995_736_766e-17;
/// The number of quarter turns in an angle below this has 20 bits.
const LARGEST_ANGLE: f64 = 1e6;

/// The formula for an operation that [is elementary](ScalarOp::is_elementary), on `f32` or `f64`.
pub fn formula(op: ScalarOp, ty: Scalar) -> Formula {
    Formula::new(ty, |x| match op {
        Exp => (exp(x), Vec::new()),
        Tanh => (tanh(x), Vec::new()),
        Cbrt => (cbrt(x), Vec::new()),
        Log | Log2 | Log10 => {
            (logarithm(op, x), vec![least_normal(x).beside(x).test(LessEqual, x), x.test(Less, f64::INFINITY)])
        }
        Sin | Cos | Tan => trigonometry(op, x),
        _ => unreachable!("{op:?} is not elementary"),
    })
}

fn by_type<T>(x: Term<'_>, single: T, double: T) -> T {
    if x.ty.size() == 4 { single } else { double }
}

fn fraction_bits(x: Term<'_>) -> u64 {
    by_type(x, 23, 52)
}

fn exponent_bias(x: Term<'_>) -> u64 {
    by_type(x, 127, 1023)
}

fn sign_bit(x: Term<'_>) -> u64 {
    by_type(x, 1 << 31, 1 << 63)
}

fn least_normal(x: Term<'_>) -> f64 {
    by_type(x, f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)
}

/// Adding this to a small number rounds it to a whole one, which is then in the low bits.
fn rounder(x: Term<'_>) -> f64 {
    (3u64 << (fraction_bits(x) - 1)) as f64
}

/// A number rounded to a multiple of `2^-places`. Its product with a small whole number is exact.
fn to_places(number: f64, places: u32) -> f64 {
    let scale = (1u64 << places) as f64;
    (number * scale).round() / scale
}

/// A logarithm of 2 in two parts, of which the first times any exponent is exact.
fn in_parts(x: Term<'_>, number: f64, rest: f64) -> [f64; 2] {
    let first = to_places(number, by_type(x, 15, 41));
    [first, number - first + rest]
}

fn magnitude(x: Term<'_>) -> Term<'_> {
    (x.bits() & (sign_bit(x) - 1)).float()
}

/// `positive` with the sign of `x`.
fn signed_as<'s>(positive: Term<'s>, x: Term<'s>) -> Term<'s> {
    (positive.bits() | (x.bits() & sign_bit(x))).float()
}

/// A NaN stays.
fn at_most(x: Term<'_>, highest: f64) -> Term<'_> {
    let highest = highest.beside(x);
    x.unless(highest.test(Less, x), highest)
}

/// `exp x` as `2^k * (1 + growth)`. The first result has `k + bias` in its low bits, and the second is `growth`.
fn exp_in_parts(x: Term<'_>, bias: u64) -> (Term<'_>, Term<'_>) {
    let offset = rounder(x) + bias as f64;
    let shifted = x * LOG2_E + offset;
    let (doublings, [high, low]) = (shifted - offset, in_parts(x, LN_2, LN_2_REST));
    let rest = x - doublings * high - doublings * low;
    let tail = approximate(rest, -0.347..=0.347, by_type(x, 5, 10), |power| 1.0 / factorial(power + 2));
    (shifted.bits(), rest * rest * tail + rest)
}

fn exp(x: Term<'_>) -> Term<'_> {
    // Past these, the result is 0 or infinite.
    let (lowest, x) = (by_type(x, -104.0, -746.0).beside(x), at_most(x, by_type(x, 89.0, 710.0)));
    let (exponents, growth) = exp_in_parts(x.unless(x.test(Less, lowest), lowest), 2 * exponent_bias(x));
    // Two factors reach the subnormal numbers and infinity, with one rounding.
    let half = exponents >> 1;
    (growth + 1.0) * (half << fraction_bits(x)).float() * ((exponents - half) << fraction_bits(x)).float()
}

/// It is `e / (e + 2)`, where `e` is `exp (2x) - 1`.
fn tanh(x: Term<'_>) -> Term<'_> {
    let (exponent, growth) = exp_in_parts(at_most(magnitude(x) * 2.0, 40.0), exponent_bias(x));
    let scale = (exponent << fraction_bits(x)).float();
    let excess = scale * growth + (scale - 1.0);
    signed_as(excess / (excess + 2.0), x)
}

/// The argument is a positive normal number.
fn logarithm(op: ScalarOp, x: Term<'_>) -> Term<'_> {
    // `x` is `2^exponent * (1 + excess)`, with the second factor between the square roots of 1/2 and 2.
    let [one, root, offset] = [1.0, FRAC_1_SQRT_2, rounder(x)].map(|it| Constant::float(x.ty, it).bits);
    let (bits, shift) = (x.bits() + (one - root), fraction_bits(x));
    let excess = ((bits & ((1 << shift) - 1)) + root).float() - 1.0;
    let exponent = ((bits >> shift) | offset).float() - (rounder(x) + exponent_bias(x) as f64);
    // With `s = excess / (2 + excess)`, the logarithm is `2 atanh s`, and `2s` is `excess - s * excess`.
    let s = excess / (excess + 2.0);
    let square = s * s;
    let tail = approximate(square, 0.0..=0.0295, by_type(x, 3, 7), |power| 2.0 / f64::from(2 * power + 3));
    let correction = s * (tail * square - excess);
    match op {
        Log => {
            let [high, low] = in_parts(x, LN_2, LN_2_REST);
            exponent * low + correction + excess + exponent * high
        }
        Log2 => (correction + excess) * LOG2_E + exponent,
        _ => {
            let [high, low] = in_parts(x, LOG10_2, LOG10_2_REST);
            (correction + excess) * LOG10_E + exponent * low + exponent * high
        }
    }
}

fn cbrt(x: Term<'_>) -> Term<'_> {
    let (size, lift) = (magnitude(x), f64::from(1 << 20));
    // Both ends of the range move inwards, so that nothing below overflows or is subnormal.
    let is_small = size.test(Less, 1.0);
    let scale = (1.0 / lift).beside(x).unless(is_small, lift);
    let cube = size * scale * scale * scale;
    // A float's bits are nearly its logarithm, so a third of them is within 4% of the root.
    let third = [2, 4, 8, 16].into_iter().fold(cube.bits() >> 2, |part, shift: u64| part + (part >> shift));
    let bias = (exponent_bias(x) as f64 * 2.0 / 3.0 - 0.0337) * (1u64 << fraction_bits(x)) as f64;
    // Each step of Halley's method triples the number of right digits.
    let estimate = (0..by_type(x, 1, 2)).fold((third + bias as u64).float(), |root, _| {
        let reached = root * root * root;
        (cube + cube + reached) / (reached + reached + cube) * root
    });
    // With half of its digits rounded off, it has an exact square, and it is the root itself if that is exact.
    let split = estimate * ((1u64 << (fraction_bits(x) / 2 + 1)) + 1) as f64;
    let guess = split - (split - estimate);
    let quotient = cube / (guess * guess);
    // The last step is a small correction, which rounds little.
    let root = (quotient - guess) / (guess + guess + quotient) * guess + guess;
    let root = signed_as(root * lift.beside(x).unless(is_small, 1.0 / lift), x);
    x.unless(0.0.beside(x).test(Less, size), root.unless(size.test(Equal, f64::INFINITY), x))
}

/// What is left of an angle after so many quarter turns, and the least for which that has enough right digits.
fn less_quarter_turns<'s>(angle: Term<'s>, quarters: Term<'s>) -> (Term<'s>, Term<'s>) {
    if angle.ty == Scalar::F64 {
        let high = to_places(FRAC_PI_2, 32);
        let rest = angle - quarters * high - quarters * (FRAC_PI_2 - high) - quarters * FRAC_PI_2_REST;
        return (rest, angle * (1.0 / f64::from(1 << 28)));
    }
    // The count is cut into halves of 10 bits, whose products with parts of 14 bits are exact.
    let offset = rounder(angle) * 1024.0;
    let many = quarters + offset - offset;
    let few = quarters - many;
    let [first, second, third] = [13, 24, 38].map(|places| to_places(FRAC_PI_2, places));
    let exact = angle - many * first - few * first - many * (second - first) - few * (second - first);
    let [after_second, after_third] = [second, third].map(|part| FRAC_PI_2 - part + FRAC_PI_2_REST);
    let rest = exact - many * (third - second) - (few * after_second + many * after_third);
    (rest, at_most(angle, 1024.0) * (1.0 / f64::from(1 << 26)))
}

/// The domain has the angles that are neither large nor all but a multiple of a quarter turn.
fn trigonometry(op: ScalarOp, x: Term<'_>) -> (Term<'_>, Vec<Test>) {
    let angle = magnitude(x);
    let shifted = angle * FRAC_2_PI + rounder(x);
    let (rest, least) = less_quarter_turns(angle, shifted - rounder(x));
    // An `f32` may have the count of quarter turns slightly wrong.
    let (square, range) = (rest * rest, 0.0..=by_type(x, 0.76, 0.617));
    let series = |first: i32| move |power: i32| f64::from(1 - power % 2 * 2) / factorial(2 * power + first);
    let sine = rest - square * rest * approximate(square, range.clone(), by_type(x, 4, 6), series(3));
    let cosine = (approximate(square, range, by_type(x, 3, 6), series(4)) * square - 0.5) * square + 1.0;
    let quarters = if op == Cos { shifted.bits() + 1 } else { shifted.bits() };
    // After an odd number of quarter turns the two change places. A branch on that would often be mispredicted.
    let swap = (sine.bits() ^ cosine.bits()) & (0.beside(quarters) - (quarters & 1));
    let (value, top) = (sine.bits() ^ swap, u64::from(sign_bit(x).ilog2()));
    // The tangent changes its sign with each quarter turn, and the others with every second.
    let (value, sign) = match op {
        Sin => (value, (quarters << (top - 1)) ^ x.bits()),
        Cos => (value, quarters << (top - 1)),
        _ => ((value.float() / (cosine.bits() ^ swap).float()).bits(), (quarters << top) ^ x.bits()),
    };
    let domain = vec![angle.test(Less, LARGEST_ANGLE), least.test(LessEqual, magnitude(rest))];
    ((value ^ (sign & sign_bit(x))).float(), domain)
}

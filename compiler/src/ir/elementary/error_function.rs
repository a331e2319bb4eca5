//! `erf` and `erfc`.

use std::f64::consts::FRAC_2_SQRT_PI;

use super::exponential::exp_in_parts;
use super::floats::{at_most, by_type, exponent_bias, fraction_bits, head, magnitude, signed_as};
use super::formula::{Operand, Term, Test};
use super::polynomial::{approximate, factorial, polynomial};
use crate::ir::ScalarOp::Less;

/// With `u = x / (x + k)`, `(1 + 2x) * exp (x * x) * erfc x` is `1 + u * q (u - 1/2)`. These polynomials equal `q` at
/// the Chebyshev nodes of `u`: with `k` = 3 for `x` from 0 to 9, and with `k` = 4 for `x` from 0 to 26.
const SINGLE: [f64; 10] = [
    0.506_016_114_4,
    -1.554_516_657,
    2.728_535_94,
    -3.382_742_277,
    2.948_670_85,
    -1.526_215_474,
    0.009_924_924_974,
    0.641_383_007_1,
    -0.283_111_728_9,
    -0.300_422_473,
];
const DOUBLE: [f64; 22] = [
    0.465_990_237_251_105,
    -1.490_464_941_864_459_5,
    3.103_967_100_549_93,
    -5.118_381_333_024_853,
    7.003_512_552_875_937,
    -8.008_123_665_865_794,
    7.525_960_508_822_163_5,
    -5.537_037_038_195_041,
    2.780_834_192_476_950_4,
    -0.408_931_243_953_171_9,
    -0.734_056_071_578_383_3,
    0.651_960_378_628_151_5,
    -0.070_043_905_381_125_11,
    -0.259_734_640_888_559_63,
    0.151_863_198_385_484_65,
    0.071_169_180_426_170_01,
    -0.104_064_839_839_967_1,
    -0.012_608_313_344_044_997,
    0.061_681_058_701_285_575,
    0.005_901_089_272_348_56,
    -0.029_927_815_694_660_184,
    -0.012_181_279_161_244_698,
];

/// `erfc` of a number that is not negative, and is at most 9 or 26.
fn upper_tail(x: Term<'_>) -> Term<'_> {
    // The exponential would magnify any rounding of the square.
    let short = head(x, fraction_bits(x) / 2);
    let (exponent, growth) = exp_in_parts(short * (short * -1.0), Some((short - x) * (short + x)), exponent_bias(x));
    let u = x / (x + by_type(x, 3.0, 4.0));
    let excess = polynomial(u - 0.5, by_type(x, &SINGLE[..], &DOUBLE)) * u;
    (excess * growth + excess + growth + 1.0) / (x + x + 1.0) * (exponent << fraction_bits(x)).float()
}

pub fn erf(x: Term<'_>) -> Term<'_> {
    let size = at_most(magnitude(x), 6.0);
    // The first term leaves out `x` itself, which is added last.
    let series = |power: i32| {
        let term = FRAC_2_SQRT_PI / factorial(power) / f64::from(2 * power + 1);
        if power == 0 { term - 1.0 } else { term * f64::from(1 - power % 2 * 2) }
    };
    let near_zero = approximate(size * size, 0.0..=1.0, by_type(x, 7, 13), series) * size + size;
    signed_as((1.0.beside(x) - upper_tail(size)).unless(size.test(Less, 1.0), near_zero), x)
}

/// The domain ends just before the result is subnormal.
pub fn erfc(x: Term<'_>) -> (Term<'_>, Vec<Test>) {
    let limit = by_type(x, 9.0, 26.0);
    let tail = upper_tail(at_most(magnitude(x), limit));
    // For a negative argument it is `2 - tail`. A branch on that would often be mispredicted.
    let sign = signed_as(1.0.beside(x), x);
    (sign * tail + (1.0.beside(x) - sign), vec![x.test(Less, limit)])
}

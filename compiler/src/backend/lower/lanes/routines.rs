//! `exp`, logarithms and trigonometry for all lanes at once.
//!
//! Each brings its argument into a small range, and sums a Taylor series there. With no fused multiply-add, every target
//! gives the same bits. A rare argument goes to the C library. `docs/optimiser.md` has the bounds on the error.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, LOG10_2, LOG10_E};

use super::arithmetic::fraction_bits;
use super::wide::{Vectors, Wide};
use crate::ir::Constant;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

/// What the nearest `f64` lacks of the logarithm of 2, and of half of pi.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const FRAC_PI_2_REST: f64 = 6.123_233_995_736_766e-17;
/// The number of quarter turns in an angle below this has so few bits that its product with 33 more is exact.
const LARGEST_ANGLE: f64 = 1e6;

fn factorial(n: usize) -> f64 {
    (1..=n).map(|it| it as f64).product()
}

/// A number cut to so many leading bits.
fn leading(number: f64, bits: u32) -> f64 {
    f64::from_bits(number.to_bits() & !0 << (53 - bits))
}

fn by_type<T>(ty: Scalar, single: T, double: T) -> T {
    if ty == Scalar::F32 { single } else { double }
}

/// A whole number, as a float and in the low bits of an integer.
struct Rounded {
    float: Wide,
    bits: Wide,
}

impl Vectors<'_> {
    pub fn routine(&mut self, op: ScalarOp, x: &Wide, active: Option<&Wide>) -> Wide {
        let (usual, ordinary) = match op {
            Exp => return self.exp(x),
            Tanh => return self.tanh(x),
            Log | Log2 | Log10 => self.logarithm(op, x),
            _ => self.trigonometry(op, x),
        };
        self.with_exceptions(op, x, &usual, &ordinary, active)
    }

    fn with_number(&mut self, op: ScalarOp, x: &Wide, number: f64) -> Wide {
        let number = self.float(x.ty, number);
        self.binary(op, x, &number)
    }

    fn with_integer(&mut self, op: ScalarOp, x: &Wide, number: i128) -> Wide {
        let number = self.integer(x.ty, number);
        self.binary(op, x, &number)
    }

    /// `a * b + c`.
    fn multiply_add(&mut self, a: &Wide, b: &Wide, c: &Wide) -> Wide {
        let product = self.binary(Multiply, a, b);
        self.binary(Add, &product, c)
    }

    /// The coefficients start with the constant one.
    fn polynomial(&mut self, x: &Wide, coefficients: impl DoubleEndedIterator<Item = f64>) -> Wide {
        let coefficients: Vec<Wide> = coefficients.rev().map(|it| self.float(x.ty, it)).collect();
        coefficients.into_iter().reduce(|sum, next| self.multiply_add(&sum, x, &next)).expect("there are coefficients")
    }

    fn nearest_multiple(&mut self, x: &Wide, inverse: f64) -> Rounded {
        let (scaled, offset) = (self.with_number(Multiply, x, inverse), 1.5 * 2f64.powi(fraction_bits(x.ty)));
        let shifted = self.with_number(Add, &scaled, offset);
        let bits = self.reinterpret(&shifted, x.ty.signed());
        let bits = self.with_integer(Subtract, &bits, Constant::float(x.ty, offset).bits.into());
        Rounded { float: self.with_number(Subtract, &shifted, offset), bits }
    }

    /// `x` less `times` the sum of the parts, of which all but the last have so few bits that the products are exact.
    fn less_multiple(&mut self, x: &Wide, times: &Wide, parts: &[f64]) -> Wide {
        parts.iter().fold(x.clone(), |rest, &part| {
            let product = self.with_number(Multiply, times, part);
            self.binary(Subtract, &rest, &product)
        })
    }

    fn ln_2_in_parts(ty: Scalar) -> [f64; 2] {
        let first = leading(LN_2, by_type(ty, 12, 40));
        [first, LN_2 - first + LN_2_REST]
    }

    /// The exponent is that of a normal number.
    fn power_of_two(&mut self, exponent: &Wide, ty: Scalar) -> Wide {
        let biased = self.with_integer(Add, exponent, by_type(ty, 127, 1023));
        let bits = self.with_integer(ShiftLeft, &biased, fraction_bits(ty).into());
        self.reinterpret(&bits, ty)
    }

    /// A NaN stays.
    fn clamp(&mut self, x: &Wide, lowest: f64, highest: f64) -> Wide {
        let [lowest, highest] = [lowest, highest].map(|it| self.float(x.ty, it));
        let x = self.select_by(Less, [x, &lowest], &lowest, x);
        self.select_by(Less, [&highest, &x], &highest, &x)
    }

    /// `k` and `p` such that `exp x` is `2^k * (1 + p)`.
    fn exp_in_parts(&mut self, x: &Wide) -> (Wide, Wide) {
        let doublings = self.nearest_multiple(x, LOG2_E);
        let rest = self.less_multiple(x, &doublings.float, &Self::ln_2_in_parts(x.ty));
        let tail = self.polynomial(&rest, (2..=by_type(x.ty, 7, 13)).map(|n| 1.0 / factorial(n)));
        let square = self.binary(Multiply, &rest, &rest);
        (doublings.bits, self.multiply_add(&square, &tail, &rest))
    }

    fn exp(&mut self, x: &Wide) -> Wide {
        // Past these, the result is 0 or infinite.
        let clamped = self.clamp(x, by_type(x.ty, -104.0, -746.0), by_type(x.ty, 89.0, 710.0));
        let (doublings, growth) = self.exp_in_parts(&clamped);
        // Two factors reach the subnormal numbers and infinity, with one rounding.
        let half = self.with_integer(ShiftRight, &doublings, 1);
        let (rest, sum) = (self.binary(Subtract, &doublings, &half), self.with_number(Add, &growth, 1.0));
        [half, rest].iter().fold(sum, |product, exponent| {
            let factor = self.power_of_two(exponent, x.ty);
            self.binary(Multiply, &product, &factor)
        })
    }

    /// It is `e / (e + 2)`, where `e` is `exp (2x) - 1`.
    fn tanh(&mut self, x: &Wide) -> Wide {
        let magnitude = self.magnitude(x);
        let doubled = self.binary(Add, &magnitude, &magnitude);
        let doubled = self.clamp(&doubled, 0.0, 40.0);
        let (doublings, growth) = self.exp_in_parts(&doubled);
        let scale = self.power_of_two(&doublings, x.ty);
        let excess = self.with_number(Subtract, &scale, 1.0);
        let excess = self.multiply_add(&scale, &growth, &excess);
        let sum = self.with_number(Add, &excess, 2.0);
        let ratio = self.binary(Divide, &excess, &sum);
        self.copy_sign(&ratio, x)
    }

    /// Also gives the lanes for which that is right: those with a positive normal number.
    fn logarithm(&mut self, op: ScalarOp, x: &Wide) -> (Wide, Wide) {
        let (ty, shift) = (x.ty, i128::from(fraction_bits(x.ty)));
        // `x` is `2^exponent * (1 + excess)`, with the second factor between the square roots of 1/2 and 2.
        let bits = self.reinterpret(x, ty.signed());
        let from_root = self.with_integer(Subtract, &bits, Constant::float(ty, FRAC_1_SQRT_2).bits.into());
        let scale = self.with_integer(And, &from_root, -1 << shift);
        let factor = self.binary(Subtract, &bits, &scale);
        let factor = self.reinterpret(&factor, ty);
        let (excess, exponent) =
            (self.with_number(Subtract, &factor, 1.0), self.with_integer(ShiftRight, &from_root, shift));
        let offset = 1.5 * 2f64.powi(fraction_bits(ty));
        let exponent = self.with_integer(Add, &exponent, Constant::float(ty, offset).bits.into());
        let exponent = self.reinterpret(&exponent, ty);
        let exponent = self.with_number(Subtract, &exponent, offset);
        // With `s = excess / (2 + excess)`, the logarithm is `2 atanh s`, and `2s` is `excess - s * excess`.
        let sum = self.with_number(Add, &excess, 2.0);
        let s = self.binary(Divide, &excess, &sum);
        let square = self.binary(Multiply, &s, &s);
        let tail = self.polynomial(&square, (1..=by_type(ty, 4, 10)).map(|n| 2.0 / f64::from(2 * n + 1)));
        let tail = self.binary(Multiply, &tail, &square);
        let lack = self.binary(Subtract, &tail, &excess);
        let result = if op == Log {
            let [first, rest] = Self::ln_2_in_parts(ty).map(|part| self.with_number(Multiply, &exponent, part));
            let small = self.multiply_add(&s, &lack, &rest);
            let small = self.binary(Add, &small, &excess);
            self.binary(Add, &small, &first)
        } else {
            let natural = self.multiply_add(&s, &lack, &excess);
            let [of_e, of_2] = if op == Log2 { [LOG2_E, 1.0] } else { [LOG10_E, LOG10_2] }.map(|it| self.float(ty, it));
            let whole = self.binary(Multiply, &exponent, &of_2);
            self.multiply_add(&natural, &of_e, &whole)
        };
        let [least, infinity] =
            [by_type(ty, f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE), f64::INFINITY].map(|it| self.float(ty, it));
        let (is_normal, is_finite) = (self.compare(LessEqual, &least, x), self.compare(Less, x, &infinity));
        (result, self.binary(And, &is_normal, &is_finite))
    }

    /// Also gives the lanes for which that is right: those with an angle that is neither large nor all but a multiple
    /// of a quarter turn.
    fn trigonometry(&mut self, op: ScalarOp, x: &Wide) -> (Wide, Wide) {
        let (ty, magnitude) = (x.ty, self.magnitude(x));
        let (angle, first) = (self.convert(&magnitude, Scalar::F64), leading(FRAC_PI_2, 33));
        let quarters = self.nearest_multiple(&angle, FRAC_2_PI);
        let rest = self.less_multiple(&angle, &quarters.float, &[first, FRAC_PI_2 - first, FRAC_PI_2_REST]);
        let (rest, mut quarters) = (self.convert(&rest, ty), self.resize(&quarters.bits, ty.signed()));
        let square = self.binary(Multiply, &rest, &rest);
        let series =
            |first: usize| (1..=by_type(ty, 5, 8)).map(move |n| (-1f64).powi(n as i32) / factorial(2 * n + first));
        let [sine, cosine] = [1, 0].map(|first| self.polynomial(&square, series(first)));
        let (cube, one) = (self.binary(Multiply, &square, &rest), self.float(ty, 1.0));
        let (sine, cosine) = (self.multiply_add(&cube, &sine, &rest), self.multiply_add(&square, &cosine, &one));
        if op == Cos {
            quarters = self.with_integer(Add, &quarters, 1);
        }
        let (odd, even) = (self.with_integer(And, &quarters, 1), self.integer(quarters.ty, 0));
        let mut result = self.select_by(Equal, [&odd, &even], &sine, &cosine);
        if op == Tan {
            let other = self.select_by(Equal, [&odd, &even], &cosine, &sine);
            result = self.binary(Divide, &result, &other);
        }
        // The tangent changes its sign with each quarter turn, and the others with every second.
        let mut sign = self.with_integer(ShiftLeft, &quarters, 8 * ty.size() as i128 - if op == Tan { 1 } else { 2 });
        if op != Cos {
            sign = self.on_bits(Xor, &sign, x);
        }
        let sign = self.with_integer(And, &sign, Constant::range(sign.ty).0);
        let [largest, tiny] = [LARGEST_ANGLE, 2f64.powi(-28)].map(|it| self.float(ty, it));
        let (distance, least) = (self.magnitude(&rest), self.binary(Multiply, &magnitude, &tiny));
        let (is_small, is_apart) =
            (self.compare(Less, &magnitude, &largest), self.compare(LessEqual, &least, &distance));
        (self.on_bits(Xor, &result, &sign), self.binary(And, &is_small, &is_apart))
    }
}

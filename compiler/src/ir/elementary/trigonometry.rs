//! The sine, the cosine and the tangent.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::floats::{FRAC_PI_2_REST, at_most, by_type, magnitude, rounder, sign_bit, to_places};
use super::formula::{Operand, Term, Test};
use super::polynomial::{approximate, factorial};
use crate::ir::ScalarOp::{self, Cos, Less, LessEqual, Sin};
use crate::scalar::Scalar;

/// The number of quarter turns in an angle below this has 20 bits.
const LARGEST_ANGLE: f64 = 1e6;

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
pub fn trigonometry(op: ScalarOp, x: Term<'_>) -> (Term<'_>, Vec<Test>) {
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

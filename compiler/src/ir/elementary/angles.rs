//! The inverses of the trigonometric functions.

use std::f64::consts::FRAC_PI_4;

use super::floats::{FRAC_PI_2_REST, by_type, magnitude, sign_bit, signed_as, to_places};
use super::formula::{Operand, Term, Test};
use super::polynomial::approximate;
use crate::ir::ScalarOp::{self, Asin, Equal, Less};

/// Up to four eighths of a turn, as an exact product and what that lacks.
fn eighths_of_a_turn(count: Term<'_>) -> [Term<'_>; 2] {
    let high = to_places(FRAC_PI_4, by_type(count, 22, 50));
    [count * high, count * (FRAC_PI_4 - high + FRAC_PI_2_REST / 2.0)]
}

/// `value`, negated if `sign` has its sign bit set.
fn flipped_by<'s>(value: Term<'s>, sign: Term<'s>) -> Term<'s> {
    (value.bits() ^ (sign.bits() & sign_bit(sign))).float()
}

/// The angle of a point that has no negative coordinate, as 0, 1 or 2 eighths of a turn and the tangent of the rest.
fn in_first_quadrant<'s>(rise: Term<'s>, run: Term<'s>) -> (Term<'s>, Term<'s>) {
    let (small, large) = (run.unless(rise.test(Less, run), rise), run.unless(run.test(Less, rise), rise));
    // Near the diagonal, the point is turned by an eighth. The difference of its coordinates is exact there.
    let turn = 0.0.beside(run).unless(large.test(Less, small + small), 1.0);
    let across = large + turn * small;
    let tangent = (small - turn * large) / across.unless(large.test(Equal, 0.0), 1.0);
    // Above the diagonal, the angle is measured back from the vertical.
    let lead = run - rise;
    (flipped_by(turn - 1.0, lead) + 1.0, flipped_by(tangent, lead))
}

/// So many eighths of a turn, and an angle whose tangent is at most 1/2 either way.
fn angle<'s>(eighths: Term<'s>, tangent: Term<'s>) -> Term<'s> {
    let (square, [high, low]) = (tangent * tangent, eighths_of_a_turn(eighths));
    let series = |power: i32| f64::from(power % 2 * 2 - 1) / f64::from(2 * power + 3);
    tangent * square * approximate(square, 0.0..=0.25, by_type(square, 5, 12), series) + low + tangent + high
}

pub fn atan(x: Term<'_>) -> (Term<'_>, Vec<Test>) {
    let rise = magnitude(x);
    let (eighths, tangent) = in_first_quadrant(rise, 1.0.beside(x));
    (signed_as(angle(eighths, tangent), x), vec![rise.test(Less, f64::INFINITY)])
}

pub fn atan2<'s>(y: Term<'s>, x: Term<'s>) -> (Term<'s>, Vec<Test>) {
    let (rise, run) = (magnitude(y), magnitude(x));
    let (eighths, tangent) = in_first_quadrant(rise, run);
    // On the left, the angle is measured back from half a turn.
    let upper = angle(flipped_by(eighths - 2.0, x) + 2.0, flipped_by(tangent, x));
    (signed_as(upper, y), vec![(rise + run).test(Less, f64::INFINITY)])
}

/// Past 1/2, both come from half of the arc cosine, whose sine is the root of `(1 - x) / 2`. Past 1, that is NaN.
pub fn asin_or_acos(op: ScalarOp, x: Term<'_>) -> Term<'_> {
    let size = magnitude(x);
    let is_halved = 0.5.beside(x).test(Less, size);
    let halved = 0.5.beside(x) - size * 0.5;
    let (sine, square) = (size.unless(is_halved, halved.sqrt()), (x * x).unless(is_halved, halved));
    let odd_over_even = |it: i32| f64::from(2 * it + 1) / f64::from(2 * it + 2);
    let series = |power: i32| (0..=power).map(odd_over_even).product::<f64>() / f64::from(2 * power + 3);
    let tail = approximate(square, 0.0..=0.25, by_type(x, 5, 13), series);
    let (eighths, factor) = if op == Asin {
        (0.0.beside(x).unless(is_halved, 2.0), 1.0.beside(x).unless(is_halved, -2.0))
    } else {
        let factor = flipped_by((-1.0).beside(x).unless(is_halved, 2.0), x);
        (2.0.beside(x) - 0.0.beside(x).unless(is_halved, factor), factor)
    };
    let (scaled, [high, low]) = (sine * factor, eighths_of_a_turn(eighths));
    let result = scaled * square * tail + low + (scaled + high);
    if op == Asin { signed_as(result, x) } else { result }
}

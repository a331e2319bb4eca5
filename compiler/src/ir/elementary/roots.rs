//! The cube root and the hypotenuse.

use super::floats::{by_type, exponent_bias, fraction_bits, head, magnitude, signed_as};
use super::formula::{Operand, Term, Test};
use crate::ir::ScalarOp::{Equal, Less};
use crate::scalar::Scalar;

pub fn cbrt(x: Term<'_>) -> Term<'_> {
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
    let guess = head(estimate, fraction_bits(x).div_ceil(2));
    let quotient = cube / (guess * guess);
    // The last step is a small correction, which rounds little.
    let root = (quotient - guess) / (guess + guess + quotient) * guess + guess;
    let root = signed_as(root * lift.beside(x).unless(is_small, 1.0 / lift), x);
    x.unless(0.0.beside(x).test(Less, size), root.unless(size.test(Equal, f64::INFINITY), x))
}

/// The domain has the sides whose squares neither overflow nor lose digits that matter.
pub fn hypot<'s>(x: Term<'s>, y: Term<'s>) -> (Term<'s>, Vec<Test>) {
    let [a, b] = [x, y].map(|side| side.convert(Scalar::F64));
    let square = a * a + b * b;
    let result = square.sqrt().convert(x.ty);
    let mut domain = vec![result.test(Less, f64::INFINITY)];
    if x.ty == Scalar::F64 {
        let is_origin = (x.bits() | y.bits()).float().test(Equal, 0.0);
        domain.push(1e-290.beside(x).test(Less, square.unless(is_origin, 1.0)));
    }
    (result, domain)
}

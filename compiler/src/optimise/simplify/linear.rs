//! Sums of integers whose terms cancel, such as the length of the slice from `i + 1` to `i + 1 + w`.

use super::Simplifier;
use crate::ir::ScalarOp::{self, *};
use crate::ir::{Atom, Constant};

/// How many operations deep a sum is followed.
const REACH: usize = 4;

/// A constant, and multiples of other values. It wraps as the integers do.
#[derive(Default)]
struct Sum {
    constant: i64,
    terms: Vec<(Atom, i64)>,
}

impl Simplifier<'_> {
    fn add_to(&self, sum: &mut Sum, value: Atom, factor: i64, reach: usize) {
        if let Some(constant) = value.as_integer() {
            return sum.constant = sum.constant.wrapping_add(factor.wrapping_mul(constant as i64));
        }
        match self.origin(value).filter(|_| reach > 0) {
            Some((op @ (Add | Subtract), operands)) => {
                self.add_both(sum, op, [operands[0], operands[1]], factor, reach - 1)
            }
            Some((Multiply, operands)) if let Some(times) = operands[1].as_integer() => {
                self.add_to(sum, operands[0], factor.wrapping_mul(times as i64), reach - 1);
            }
            _ => match sum.terms.iter_mut().find(|(term, _)| *term == value) {
                Some((_, times)) => *times = times.wrapping_add(factor),
                None => sum.terms.push((value, factor)),
            },
        }
    }

    fn add_both(&self, sum: &mut Sum, op: ScalarOp, [a, b]: [Atom; 2], factor: i64, reach: usize) {
        self.add_to(sum, a, factor, reach);
        self.add_to(sum, b, if op == Add { factor } else { factor.wrapping_neg() }, reach);
    }

    /// A sum or a difference without its terms that cancel, if some do and few are left.
    pub(super) fn cancelled(&mut self, op: ScalarOp, operands: [Atom; 2]) -> Option<Atom> {
        let (mut sum, ty) = (Sum::default(), self.element(operands[0]));
        self.add_both(&mut sum, op, operands, 1, REACH);
        let (gone, left): (Vec<_>, Vec<_>) = sum.terms.into_iter().partition(|&(_, times)| times == 0);
        let number = |value: i64| Atom::from(Constant::integer(ty, value.into()));
        let variable = match left[..] {
            _ if gone.is_empty() => return None,
            [] => number(0),
            [(only, times)] => self.scalar(Multiply, &[only, number(times)]),
            [(a, 1), (b, -1)] | [(b, -1), (a, 1)] if [a, b] != operands => self.scalar(Subtract, &[a, b]),
            [(a, 1), (b, 1)] if ![a, b].iter().any(|it| operands.contains(it)) => self.scalar(Add, &[a, b]),
            _ => return None,
        };
        Some(self.scalar(Add, &[variable, number(sum.constant)]))
    }
}

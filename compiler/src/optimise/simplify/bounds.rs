//! Testing both bounds of an index in one comparison.
//!
//! ```text
//! 0 <= i && i < n  ▶  u64 i < u64 n
//! ```

use super::{Definition, Goal, Simplifier};
use crate::ir::ScalarOp::*;
use crate::ir::{Atom, Constant};

/// How many operations deep a condition, and an index in it, are followed.
const REACH: usize = 5;

impl Simplifier<'_> {
    /// The same condition, in a form that no later rule looks into.
    pub(super) fn with_unsigned_bounds(&mut self, condition: Atom) -> Atom {
        if self.goal == Goal::Lowering { self.joined_bounds(condition, REACH) } else { condition }
    }

    fn joined_bounds(&mut self, condition: Atom, reach: usize) -> Atom {
        let Some((And, sides)) = self.origin(condition).filter(|_| reach > 0) else { return condition };
        self.one_comparison(sides[0], sides[1]).or_else(|| self.one_comparison(sides[1], sides[0])).unwrap_or_else(
            || {
                let joined = [sides[0], sides[1]].map(|side| self.joined_bounds(side, reach - 1));
                if joined == sides[..] { condition } else { self.scalar(And, &joined) }
            },
        )
    }

    fn one_comparison(&mut self, lower: Atom, upper: Atom) -> Option<Atom> {
        let ((LessEqual, low), (op @ (Less | LessEqual), high)) = (self.origin(lower)?, self.origin(upper)?) else {
            return None;
        };
        let (index, ty) = (low[1], self.element(low[1]));
        if !ty.is_signed() || low[0] != Atom::zero(ty) || high[0] != index || !self.depends_on_data(index, REACH) {
            return None;
        }
        let number = |value: i128| Atom::from(Constant::integer(ty, value));
        let mut end = self.scalar(Max, &[high[1], number(if op == Less { 0 } else { -1 })]);
        if op == LessEqual {
            end = self.scalar(Add, &[end, number(1)]);
        }
        let operands = [index, end].map(|it| self.scalar_of(Convert, &[it], ty.unsigned()));
        Some(self.scalar(Less, &operands))
    }

    /// Any other index may be linear, and a schedule then cuts the loop where its signed comparisons change.
    fn depends_on_data(&self, value: Atom, reach: usize) -> bool {
        match &self.known(value).definition {
            Definition::Scalar(_, operands) => {
                reach > 0 && operands.iter().any(|&operand| self.depends_on_data(self.resolve(operand), reach - 1))
            }
            Definition::Counter(_) => false,
            _ => self.loops.last().is_some_and(|&(depth, _)| self.known(value).depth >= depth),
        }
    }
}

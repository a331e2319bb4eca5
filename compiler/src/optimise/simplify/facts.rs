//! What checks, branches and loops say about the values inside them.

use super::scalars::fits_in;
use super::{Definition, Goal, Key, Simplifier};
use crate::ir::ScalarOp::*;
use crate::ir::{Atom, Constant, Op, Piece, Var};
use crate::scalar::Scalar;

/// How many definitions a proof looks back through.
const REACH: usize = 4;

impl Simplifier<'_> {
    pub(super) fn check(&mut self, condition: Atom, message: Vec<Piece>) {
        if condition == Atom::TRUE {
            return;
        }
        if self.goal == Goal::Fusion || !self.check_outside(condition, &message) {
            let condition = self.with_unsigned_bounds(condition);
            self.push(&[], Op::Check { condition, message });
        }
        self.assume(condition, true);
    }

    /// Notes the value of a condition for the rest of the open scope.
    pub(super) fn assume(&mut self, condition: Atom, holds: bool) {
        let Atom::Var(var) = self.resolve(condition) else { return };
        let origin = self.origin(var.into());
        self.replace_here(var, Constant::bool(holds).into());
        for selection in self.known(var.into()).selections.clone() {
            if let Some((_, operands)) = self.origin(selection.into()) {
                self.replace_here(selection, operands[if holds { 1 } else { 2 }]);
            }
        }
        let Some((op, operands)) = origin else { return };
        match (op, holds, &operands[..]) {
            (And, true, _) | (Or, false, _) => operands.iter().for_each(|&operand| self.assume(operand, holds)),
            (Not, _, &[operand]) => self.assume(operand, !holds),
            (_, _, &[a, _]) if !self.element(a).is_integer() => {}
            (Equal, true, &[a, b]) | (NotEqual, false, &[a, b]) => self.assume_equal(a, b),
            (Less | LessEqual, true, &[low, high]) | (Less | LessEqual, false, &[high, low])
                if low.as_integer().is_some_and(|it| it >= 0) =>
            {
                self.assume_natural(high)
            }
            _ => {}
        }
    }

    /// Notes that a loop with this bound runs.
    pub(super) fn assume_positive(&mut self, bound: Atom) {
        let key = Key::Scalar(Less, vec![Atom::zero(self.element(bound)), bound], Scalar::Bool);
        self.recall(&key).inspect(|&condition| self.assume(condition, true));
        self.assume_natural(bound);
    }

    fn replace_here(&mut self, var: Var, value: Atom) {
        let (depth, value) = (self.depth(), self.resolve(value));
        if self.known(var.into()).replacement.is_none() && value != var.into() {
            self.known_mut(var).replacement = Some(value);
            self.scopes[depth].replaced.push(var);
        }
    }

    fn assume_equal(&mut self, a: Atom, b: Atom) {
        let age = |atom: Atom| atom.as_var().map(|var| (self.known(atom).depth, var));
        let (older, younger) = if age(a) <= age(b) { (a, b) } else { (b, a) };
        let Atom::Var(var) = younger else { return };
        if self.is_natural(younger) {
            self.assume_natural(older);
        }
        if !matches!(self.known(younger).definition, Definition::Counter(_)) {
            self.replace_here(var, older);
        }
    }

    fn assume_natural(&mut self, value: Atom) {
        let (Atom::Var(var), depth, ty) = (value, self.depth(), self.element(value)) else { return };
        if !std::mem::replace(&mut self.known_mut(var).is_natural, true) {
            self.scopes[depth].naturals.push(var);
        }
        if let Some(&Atom::Var(clamped)) = self.computed.get(&Key::Scalar(Max, vec![value, Atom::zero(ty)], ty)) {
            self.replace_here(clamped, value);
        }
    }

    /// Whether an integer is known not to be negative.
    pub(super) fn is_natural(&self, value: Atom) -> bool {
        self.is_natural_within(value, REACH)
    }

    fn is_natural_within(&self, value: Atom, reach: usize) -> bool {
        if let Some(value) = value.as_integer() {
            return value >= 0;
        }
        if self.known(value).is_natural || !self.element(value).is_signed() {
            return true;
        }
        let Some((op, operands)) = self.origin(value).filter(|_| reach > 0) else { return false };
        let is_natural = |at: usize| self.is_natural_within(operands[at], reach - 1);
        match op {
            Max | And => is_natural(0) || is_natural(1),
            Min | Or | Xor | Divide | Quotient => is_natural(0) && is_natural(1),
            Select => is_natural(1) && is_natural(2),
            ShiftRight | Remainder => is_natural(0),
            Modulo => is_natural(1),
            Add => {
                operands[1].as_integer() == Some(-1)
                    && self.is_below_within(Atom::zero(self.element(value)), operands[0], reach - 1)
            }
            Convert => fits_in(self.element(operands[0]), self.element(value)) && is_natural(0),
            _ => false,
        }
    }

    /// Whether one integer is known to be less than another.
    pub(super) fn is_below(&self, value: Atom, limit: Atom) -> bool {
        self.is_below_within(value, limit, REACH)
    }

    fn is_below_within(&self, value: Atom, limit: Atom, reach: usize) -> bool {
        match (value.as_integer(), limit.as_integer()) {
            (Some(value), Some(limit)) => return value < limit,
            (Some(..0), _) => return self.is_natural_within(limit, reach),
            (Some(0), _) => {
                return self.loops.iter().rev().take(REACH).any(|it| it.1.map(|it| self.resolve(it)) == Some(limit));
            }
            _ if reach == 0 => return false,
            _ => {}
        }
        let is_below = |value: Atom| self.is_below_within(value, limit, reach - 1);
        let is_natural = |value: Atom| self.is_natural_within(value, reach - 1);
        let is_at_most = |value: Atom| value == limit || is_below(value);
        if let Definition::Counter(bound) = self.known(value).definition {
            return is_at_most(self.resolve(bound));
        }
        let Some((op, operands)) = self.origin(value) else { return false };
        match (op, &operands[..]) {
            (Min, &[a, b]) => is_below(a) || is_below(b),
            (Max, &[a, b]) | (Select, &[_, a, b]) => is_below(a) && is_below(b),
            (And, &[_, mask]) => is_natural(mask) && is_below(mask),
            // Unchecked code may divide by zero.
            (Modulo, &[_, divisor]) => {
                is_at_most(divisor) && self.is_below_within(Atom::zero(self.element(value)), divisor, reach - 1)
            }
            (Add, &[a, step]) => step.as_integer().is_some_and(|it| it < 0) && is_natural(a) && is_at_most(a),
            (Convert, &[inner]) if fits_in(self.element(inner), self.element(value)) => {
                let Some(limit) = limit.as_integer() else { return false };
                let ty = self.element(inner);
                limit > Constant::range(ty).1
                    || limit >= 0 && self.is_below_within(inner, Constant::integer(ty, limit).into(), reach - 1)
            }
            _ => false,
        }
    }
}

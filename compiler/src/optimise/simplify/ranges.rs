//! Checking once, outside the loops, that a check holds for every value that their indices can take.
//!
//! The check itself stays in a branch for when that fails, so it still reports its place and its values.

use super::{Definition, Simplifier};
use crate::ir::ScalarOp::*;
use crate::ir::{Atom, Body, Constant, Op, Piece, Type};
use crate::scalar::Scalar;

/// How many operations deep a condition, and an index in it, are followed.
const REACH: usize = 6;

/// The least and the greatest that a value can be, as `i64`s from outside the innermost loop.
type Range = [Atom; 2];

fn between(lowest: i128, highest: i128) -> Range {
    [lowest, highest].map(|it| Constant::integer(Scalar::I64, it).into())
}

impl Simplifier<'_> {
    /// Says whether it emitted the check.
    pub(super) fn check_outside(&mut self, condition: Atom, message: &[Piece]) -> bool {
        let Some(is_safe) = self.always(condition, REACH).filter(|&it| it != Atom::FALSE && it != condition) else {
            return false;
        };
        if is_safe != Atom::TRUE {
            let otherwise = self.scope(|this| {
                let condition = this.repeat_condition(condition, REACH);
                this.push(&[], Op::Check { condition, message: message.to_vec() });
                Vec::new()
            });
            self.push(&[], Op::If { condition: is_safe, then: Body::default(), otherwise });
        }
        true
    }

    fn is_outside(&self, value: Atom, loop_body: Option<&(usize, Option<Atom>)>) -> bool {
        loop_body.is_none_or(|&(depth, _)| self.known(value).depth < depth)
    }

    /// Emits a condition's comparisons again, so that those outside the open scope are dead.
    fn repeat_condition(&mut self, condition: Atom, reach: usize) -> Atom {
        let is_worthwhile = reach > 0 && !self.is_outside(condition, self.loops.last());
        let Some((op, mut operands)) = self.origin(condition).filter(|_| is_worthwhile) else { return condition };
        if op == And {
            operands.iter_mut().for_each(|operand| *operand = self.repeat_condition(*operand, reach - 1));
        }
        self.emit_at(self.depth(), Op::Scalar(op, operands), Type::BOOL).into()
    }

    /// A condition from outside the innermost loop that implies this one.
    fn always(&mut self, condition: Atom, reach: usize) -> Option<Atom> {
        if self.is_outside(condition, self.loops.last()) {
            return Some(condition);
        }
        let (op, operands) = self.origin(condition).filter(|_| reach > 0)?;
        match (op, &operands[..]) {
            (And, &[a, b]) => {
                let both = [self.always(a, reach - 1)?, self.always(b, reach - 1)?];
                Some(self.scalar(And, &both))
            }
            (Less | LessEqual, &[a, b]) => {
                let ends = [self.range(a, REACH)?[1], self.range(b, REACH)?[0]];
                Some(self.scalar(op, &ends))
            }
            _ => None,
        }
    }

    /// None if nothing is known but a type that is too wide to help.
    fn range(&mut self, value: Atom, reach: usize) -> Option<Range> {
        let ty = self.element(value);
        if ty.is_float() || ty == Scalar::U64 {
            return None;
        }
        let derived =
            if reach == 0 || self.is_outside(value, self.loops.first()) { None } else { self.derive(value, reach - 1) };
        derived.or_else(|| {
            if self.is_outside(value, self.loops.last()) {
                return Some([self.scalar_of(Convert, &[value], Scalar::I64); 2]);
            }
            let (lowest, highest) = Constant::range(ty);
            (ty.size() <= 2).then(|| between(lowest, highest))
        })
    }

    fn derive(&mut self, value: Atom, reach: usize) -> Option<Range> {
        let (zero, minus_one, ty) = (Atom::size(0), Atom::size(-1), self.element(value));
        if let Definition::Counter(bound) = self.known(value).definition {
            let [_, end] = self.range(self.resolve(bound), reach)?;
            return Some([zero, self.scalar(Add, &[end, minus_one])]);
        }
        let (op, operands) = self.origin(value)?;
        let (lowest, highest) = Constant::range(ty);
        match (op, &operands[..]) {
            (Convert, &[inner]) if ty != Scalar::Bool => {
                let range = self.range(inner, reach)?;
                Some(self.unless_wrapped(range, Atom::TRUE, ty))
            }
            (Min | Max, &[a, b]) => {
                let [a, b] = [a, b].map(|it| self.range(it, reach).unwrap_or(between(lowest, highest)));
                Some([0, 1].map(|end| self.scalar(op, &[a[end], b[end]])))
            }
            (Select, &[_, a, b]) => {
                let (a, b) = (self.range(a, reach)?, self.range(b, reach)?);
                Some([self.scalar(Min, &[a[0], b[0]]), self.scalar(Max, &[a[1], b[1]])])
            }
            (And, &[_, mask]) => Some(between(0, mask.as_integer().filter(|&it| it >= 0)?)),
            (Modulo, &[_, divisor]) => {
                let [least, greatest] = self.range(divisor, reach)?;
                let range = [zero, self.scalar(Add, &[greatest, minus_one])];
                let is_positive = self.scalar(Less, &[zero, least]);
                Some(self.unless_wrapped(range, is_positive, ty))
            }
            (Divide | ShiftRight, &[a, by]) => {
                let by = Constant::integer(Scalar::I64, by.as_integer().filter(|&it| it > 0)?).into();
                Some(self.range(a, reach)?.map(|end| self.scalar(op, &[end, by])))
            }
            (Add | Subtract, &[a, b]) => {
                let (a, b) = (self.range(a, reach)?, self.range(b, reach)?);
                let is_small = self.are_within(&[a, b], -(1 << 61), 1 << 61);
                let range = [0, 1].map(|end| self.scalar(op, &[a[end], b[if op == Add { end } else { 1 - end }]]));
                Some(self.unless_wrapped(range, is_small, ty))
            }
            (Multiply, &[a, b]) => {
                let (a, b) = (self.range(a, reach)?, self.range(b, reach)?);
                let is_small = self.are_within(&[a, b], 0, 1 << 31);
                let range = [0, 1].map(|end| self.scalar(Multiply, &[a[end], b[end]]));
                Some(self.unless_wrapped(range, is_small, ty))
            }
            _ => None,
        }
    }

    fn are_within(&mut self, ranges: &[Range], lowest: i128, highest: i128) -> Atom {
        let [lowest, highest] = between(lowest, highest);
        let tests = ranges.iter().flat_map(|&[least, greatest]| [[lowest, least], [greatest, highest]]);
        tests.fold(Atom::TRUE, |so_far, operands| {
            let holds = self.scalar(LessEqual, &operands);
            self.scalar(And, &[so_far, holds])
        })
    }

    /// The range if it is sound and fits the type, and otherwise that of the type.
    fn unless_wrapped(&mut self, range: Range, mut is_sound: Atom, ty: Scalar) -> Range {
        let (lowest, highest) = Constant::range(ty);
        if ty != Scalar::I64 {
            let fits = self.are_within(&[range], lowest, highest);
            is_sound = self.scalar(And, &[is_sound, fits]);
        }
        [0, 1].map(|end| self.scalar(Select, &[is_sound, range[end], between(lowest, highest)[end]]))
    }
}

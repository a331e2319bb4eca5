//! Scalar operations: the rules that other passes count on, and finding each operation's place.

use super::{Definition, Goal, Key, Simplifier};
use crate::ir::ScalarOp::*;
use crate::ir::{Atom, Constant, Op, ScalarOp, Type};
use crate::optimise::operators::zero_of_sums;
use crate::scalar::Scalar;

/// Whether every value of an integer or truth type is one of another.
pub(super) fn fits_in(from: Scalar, to: Scalar) -> bool {
    let ((low, high), (lowest, highest)) = (Constant::range(from), Constant::range(to));
    !from.is_float() && to.is_integer() && lowest <= low && high <= highest
}

impl Simplifier<'_> {
    pub(super) fn element(&self, atom: Atom) -> Scalar {
        self.code.ty(atom).element
    }

    /// The operation that gave a value, with its operands as they are known here.
    pub(super) fn origin(&self, atom: Atom) -> Option<(ScalarOp, Vec<Atom>)> {
        let Definition::Scalar(op, operands) = &self.known(atom).definition else { return None };
        Some((*op, operands.iter().map(|&operand| self.resolve(operand)).collect()))
    }

    /// A comparison, or an operation whose result has the type of its last operand.
    pub(super) fn scalar(&mut self, op: ScalarOp, operands: &[Atom]) -> Atom {
        let ty = if op.is_comparison() { Scalar::Bool } else { self.element(operands[operands.len() - 1]) };
        self.scalar_of(op, operands, ty)
    }

    pub(super) fn scalar_of(&mut self, op: ScalarOp, operands: &[Atom], ty: Scalar) -> Atom {
        let mut operands: Vec<Atom> = operands.iter().map(|&operand| self.resolve(operand)).collect();
        if op.is_commutative() {
            // A constant comes last.
            operands.sort_unstable();
        }
        let constant = |atom: &Atom| if let Atom::Constant(constant) = atom { Some(*constant) } else { None };
        let folded =
            operands.iter().map(constant).collect::<Option<Vec<_>>>().and_then(|it| Constant::fold(op, &it, ty));
        if let Some(value) = folded.map(Atom::from).or_else(|| self.by_rule(op, &operands, ty)) {
            return value;
        }
        let key = Key::Scalar(op, operands.clone(), ty);
        self.recall(&key).unwrap_or_else(|| {
            let depth = self.outermost(operands.iter().map(|&it| self.known(it).depth).max().unwrap_or(0));
            let var = self.emit_at(depth, Op::Scalar(op, operands.clone()), Type::scalar(ty));
            if let (Select, Atom::Var(condition)) = (op, operands[0]) {
                self.known_mut(condition).selections.push(var);
            }
            self.known_mut(var).definition = Definition::Scalar(op, operands);
            self.remember(depth, key, var.into());
            var.into()
        })
    }

    fn by_rule(&mut self, op: ScalarOp, operands: &[Atom], ty: Scalar) -> Option<Atom> {
        match (op, operands) {
            (Select, &[condition, a, b]) => self.selection(condition, a, b),
            (Convert, &[value]) => self.conversion(value, ty),
            (Not, &[value]) => self.origin(value).filter(|(op, _)| *op == Not).map(|(_, operands)| operands[0]),
            (Add, &[a, b]) if b == zero_of_sums(ty) => Some(a),
            (_, &[a, b]) if self.element(a).is_float() => self.on_floats(op, a, b),
            (_, &[a, b]) if op.is_comparison() => self
                .comparison(op, a, b)
                .map(|it| Constant::bool(it).into())
                .or_else(|| self.narrow_comparison(op, a, b)),
            (_, &[a, b]) => self.on_integers(op, a, b, ty),
            _ => None,
        }
    }

    fn selection(&mut self, condition: Atom, a: Atom, b: Atom) -> Option<Atom> {
        Some(match (condition, a, b) {
            (Atom::TRUE, ..) => a,
            (Atom::FALSE, ..) => b,
            _ if a == b => a,
            (_, _, Atom::FALSE) => self.scalar(And, &[condition, a]),
            _ if self.element(a).is_integer() && [a, b].map(Atom::as_integer) == [Some(1), Some(0)] => {
                self.scalar_of(Convert, &[condition], self.element(a))
            }
            (_, Atom::TRUE, _) => self.scalar(Or, &[condition, b]),
            (_, Atom::FALSE, _) | (_, _, Atom::TRUE) => {
                let fails = self.scalar(Not, &[condition]);
                self.scalar(Select, &[fails, b, a])
            }
            _ if self.goal == Goal::Lowering => self.nested_selection(condition, a, b)?,
            _ => return None,
        })
    }

    /// Two choices between the same two values are one, whose condition all parts of a tuple share.
    fn nested_selection(&mut self, condition: Atom, a: Atom, b: Atom) -> Option<Atom> {
        let choice = |value: Atom| self.origin(value).filter(|it| it.0 == Select).map(|it| it.1);
        let (op, is_negated, inner) = match (choice(a), choice(b)) {
            (_, Some(inner)) if inner[1] == a => (Or, false, inner),
            (_, Some(inner)) if inner[2] == a => (And, true, inner),
            (Some(inner), _) if inner[2] == b => (And, false, inner),
            (Some(inner), _) if inner[1] == b => (Or, true, inner),
            _ => return None,
        };
        let outer = if is_negated { self.scalar(Not, &[condition]) } else { condition };
        let either = self.scalar(op, &[outer, inner[0]]);
        Some(self.scalar(Select, &[either, inner[1], inner[2]]))
    }

    fn conversion(&mut self, value: Atom, to: Scalar) -> Option<Atom> {
        let through = self.element(value);
        if through == to {
            return Some(value);
        }
        let (Convert, operands) = self.origin(value)? else { return None };
        let from = self.element(operands[0]);
        let only_cuts = from.is_integer() && through.is_integer() && to.is_integer() && to.size() <= through.size();
        (fits_in(from, through) || only_cuts).then(|| self.scalar_of(Convert, &operands, to))
    }

    fn on_floats(&mut self, op: ScalarOp, a: Atom, b: Atom) -> Option<Atom> {
        let Atom::Constant(constant) = b else { return None };
        let value = Some(constant).filter(|it| matches!(it.ty, Scalar::F32 | Scalar::F64))?.to_float();
        let is_power_of_two = value.to_bits() << 12 == 0 && (1e-30..1e30).contains(&value.abs());
        Some(match op {
            Multiply | Divide | Power if value == 1.0 => a,
            Power if value == 2.0 => self.scalar(Multiply, &[a, a]),
            Divide if is_power_of_two => self.scalar(Multiply, &[a, Constant::float(constant.ty, 1.0 / value).into()]),
            _ => return None,
        })
    }

    fn comparison(&self, op: ScalarOp, a: Atom, b: Atom) -> Option<bool> {
        match op {
            _ if a == b => Some(matches!(op, Equal | LessEqual)),
            Less | LessEqual | NotEqual if self.is_below(a, b) => Some(true),
            LessEqual if a.as_integer().is_some_and(|it| it <= 0) && self.is_natural(b) => Some(true),
            Less if b.as_integer().is_some_and(|it| it <= 0) && self.is_natural(a) => Some(false),
            Less | LessEqual | Equal if self.is_below(b, a) => Some(false),
            Equal if self.is_below(a, b) => Some(false),
            _ => None,
        }
    }

    /// A bounds check on an `i32` that was widened is made on the `i32`, of which a vector has twice as many.
    fn narrow_comparison(&mut self, op: ScalarOp, a: Atom, b: Atom) -> Option<Atom> {
        let narrow = |wide: Atom| {
            let (Convert, operands) = self.origin(wide)? else { return None };
            let is_widened = self.element(operands[0]) == Scalar::I32 && self.element(wide) == Scalar::I64;
            (is_widened && self.goal == Goal::Lowering).then_some(operands[0])
        };
        if op == LessEqual && a == Atom::size(0) {
            let index = narrow(b)?;
            return Some(self.scalar(LessEqual, &[Atom::zero(Scalar::I32), index]));
        }
        let is_invariant = self.outermost(self.known(b).depth) < self.known(a).depth;
        let index = narrow(a).filter(|_| op == Less && is_invariant && self.is_natural(b))?;
        let last = self.scalar(Add, &[b, Atom::size(-1)]);
        let last = self.scalar(Min, &[last, Atom::size(i32::MAX.into())]);
        let last = self.scalar_of(Convert, &[last], Scalar::I32);
        Some(self.scalar(LessEqual, &[index, last]))
    }

    fn on_integers(&mut self, op: ScalarOp, a: Atom, b: Atom, ty: Scalar) -> Option<Atom> {
        let number = |value: i128| Atom::from(Constant::integer(ty, value));
        let exponent = b.as_integer().filter(|&it| it > 0 && it.count_ones() == 1).map(|it| it.trailing_zeros().into());
        Some(match (op, b.as_integer()) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | ShiftRightLogical, Some(0)) => a,
            (Multiply | Divide | Quotient | Power, Some(1)) => a,
            (Multiply | MultiplyHigh | And, Some(0)) => b,
            (And, _) if b == number(-1) => a,
            (Or, _) if b == number(-1) => b,
            (And | Or | Min | Max, _) if a == b => a,
            (Subtract | Xor, _) if a == b => number(0),
            (Max, Some(..=0)) if self.is_natural(a) => a,
            (Power, Some(2)) => self.scalar(Multiply, &[a, a]),
            (Subtract, Some(value)) => self.scalar(Add, &[a, number(-value)]),
            (Add, Some(value)) => {
                let (Add, operands) = self.origin(a)? else { return None };
                self.scalar(Add, &[operands[0], number(operands[1].as_integer()? + value)])
            }
            (Add | Subtract, None) => self.cancelled(op, [a, b])?,
            (Multiply, None) if self.goal == Goal::Lowering => {
                let truth =
                    |it: Atom| self.origin(it).filter(|it| it.0 == Convert && self.element(it.1[0]) == Scalar::Bool);
                let (holds, other) = truth(a).map(|it| (it.1[0], b)).or_else(|| Some((truth(b)?.1[0], a)))?;
                self.scalar(Select, &[holds, other, number(0)])
            }
            (Divide, _) => self.scalar(ShiftRight, &[a, number(exponent?)]),
            (Modulo, _) => self.scalar(And, &[a, number((1 << exponent?) - 1)]),
            _ => return None,
        })
    }
}

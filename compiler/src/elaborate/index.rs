//! Indexing, slicing, updates and ranges, with their checks.

use super::Elaborator;
use super::frame::FrameId;
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::ScalarOp::{
    Add, And, Equal, Less, LessEqual, Multiply, Negate, Not, NotEqual, Or, Quotient, Select, Sign, Subtract,
};
use crate::ir::{self, Atom, Constant};
use crate::scalar::Scalar;
use crate::typed::{Expr, ExprKind, Index, RangeKind, Step};

/// What is left of an array's structure after `indices`, each of which takes an axis and keeps it only if it is a range.
fn structure_at(array: &Value, indices: &[ir::Index]) -> Value {
    match indices.split_first() {
        None => array.clone(),
        Some((ir::Index::At(_), rest)) => structure_at(array.element(), rest),
        Some((ir::Index::Range { .. }, rest)) => Value::array(structure_at(array.element(), rest)),
    }
}

fn is_update_of_variable(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Update { target, .. } if matches!(target.kind, ExprKind::Var(..)) || is_update_of_variable(target))
}

impl Elaborator<'_> {
    pub(super) fn length(&mut self, array: &Value) -> Atom {
        self.code.size(array.first_leaf(), 0)
    }

    /// The row at an index that is known to be in bounds.
    pub(super) fn row(&mut self, array: &Value, at: Atom) -> Value {
        array.element().map(&mut |leaf| self.code.index(leaf, &[ir::Index::At(at)]))
    }

    pub(super) fn all(&mut self, conditions: &[Atom]) -> Atom {
        conditions.iter().fold(Atom::TRUE, |so_far, &next| self.code.scalar(And, &[so_far, next]))
    }

    pub(super) fn is_in_bounds(&mut self, at: Atom, size: Atom) -> Atom {
        let tests = [self.code.scalar(LessEqual, &[Atom::size(0), at]), self.code.scalar(Less, &[at, size])];
        self.all(&tests)
    }

    fn indices(&mut self, indices: &[Index<Expr>], frame: FrameId) -> Result<Vec<Index<Atom>>> {
        let mut evaluate = |expr: &Expr| self.scalar(expr, frame).map(|atom| self.code.convert(atom, Scalar::I64));
        let index = |index: &Index<Expr>| match index {
            Index::At(at) => evaluate(at).map(Index::At),
            Index::Slice { start, end, stride } => {
                let [start, end, stride] =
                    [start, end, stride].map(|part| part.as_ref().map(&mut evaluate).transpose());
                Ok(Index::Slice { start: start?, end: end?, stride: stride? })
            }
        };
        indices.iter().map(index).collect()
    }

    /// Checks indices against the axes of `leaf` from `first_axis` on.
    fn checked(&mut self, leaf: Atom, first_axis: usize, indices: &[Index<Atom>]) -> Vec<ir::Index> {
        let (mut checked, mut valid, mut shown, mut values, mut sizes) =
            (Vec::new(), Atom::TRUE, Vec::new(), Vec::new(), Vec::new());
        for (index, axis) in indices.iter().zip(first_axis..) {
            let size = self.code.size(leaf, axis);
            let (index_in_ir, is_valid) = match *index {
                Index::At(at) => {
                    shown.push("{}".to_owned());
                    values.push(at);
                    (ir::Index::At(at), self.is_in_bounds(at, size))
                }
                Index::Slice { start, end, stride } => {
                    let parts = [start, end, stride].map(|part| if part.is_some() { "{}" } else { "" });
                    shown.push(parts[..2 + usize::from(stride.is_some())].join(":"));
                    values.extend([start, end, stride].into_iter().flatten());
                    self.slice(size, start, end, stride.unwrap_or(Atom::size(1)))
                }
            };
            valid = self.code.scalar(And, &[valid, is_valid]);
            checked.push(index_in_ir);
            sizes.push(size);
        }
        let message =
            format!("Index [{}] out of bounds for an array of shape {}", shown.join(", "), "[{}]".repeat(sizes.len()));
        self.require(valid, &message, &[values, sizes].concat());
        checked
    }

    /// A slice of an axis, and whether it is valid. An empty one may lie anywhere.
    fn slice(&mut self, size: Atom, start: Option<Atom>, end: Option<Atom>, stride: Atom) -> (ir::Index, Atom) {
        let [minus_one, zero, one] = [-1, 0, 1].map(Atom::size);
        let (backwards, last) = (self.code.scalar(Less, &[stride, zero]), self.code.scalar(Subtract, &[size, one]));
        let is_whole = start.is_none() && end.is_none() && matches!(stride.as_integer(), Some(-1 | 1));
        let start = start.unwrap_or_else(|| self.code.scalar(Select, &[backwards, last, zero]));
        if is_whole {
            return (ir::Index::Range { start, count: size, stride }, Atom::TRUE);
        }
        let end = end.unwrap_or_else(|| self.code.scalar(Select, &[backwards, minus_one, size]));
        let (is_empty, moves) = (self.code.scalar(Equal, &[start, end]), self.code.scalar(NotEqual, &[stride, zero]));
        let (up, down) = (self.code.scalar(Less, &[start, end]), self.code.scalar(Less, &[end, start]));
        let is_ordered = self.code.scalar(Select, &[backwards, down, up]);
        let count = self.steps(start, end, stride, moves);
        let before_last = self.code.scalar(Subtract, &[count, one]);
        let travel = self.code.scalar(Multiply, &[before_last, stride]);
        let final_index = self.code.scalar(Add, &[start, travel]);
        let ends_inside = self.code.scalar(LessEqual, &[minus_one, end]);
        let tests = [is_ordered, ends_inside, self.is_in_bounds(start, size), self.is_in_bounds(final_index, size)];
        let fits = self.all(&tests);
        let either = self.code.scalar(Or, &[is_empty, fits]);
        (ir::Index::Range { start, count, stride }, self.all(&[moves, either]))
    }

    /// How many steps from `start` stay short of `end`, which doesn't lie behind it. `moves` is whether a step isn't 0.
    fn steps(&mut self, start: Atom, end: Atom, step: Atom, moves: Atom) -> Atom {
        let distance = self.code.scalar(Subtract, &[end, start]);
        match step.as_integer() {
            Some(1) => distance,
            Some(-1) => self.code.scalar(Negate, &[distance]),
            _ => {
                let (divisor, direction) =
                    (self.code.scalar(Select, &[moves, step, Atom::size(1)]), self.code.scalar(Sign, &[step]));
                let shortened = self.code.scalar(Subtract, &[distance, direction]);
                let further = self.code.scalar(Quotient, &[shortened, divisor]);
                let (count, is_empty) =
                    (self.code.scalar(Add, &[further, Atom::size(1)]), self.code.scalar(Equal, &[start, end]));
                self.code.scalar(Select, &[is_empty, Atom::size(0), count])
            }
        }
    }

    pub(super) fn index_expr(&mut self, array: &Expr, indices: &[Index<Expr>], frame: FrameId) -> Result<Value> {
        let (array, indices) = (self.expr(array, frame)?, self.indices(indices, frame)?);
        let indices = self.checked(array.first_leaf(), 0, &indices);
        Ok(structure_at(&array, &indices).map(&mut |leaf| self.code.index(leaf, &indices)))
    }

    pub(super) fn update_expr(
        &mut self,
        target: &Expr,
        steps: &[Step<Expr>],
        value: &Expr,
        frame: FrameId,
    ) -> Result<Value> {
        // In the swap `a with [i] = a[j] with [j] = a[i]`, reading `a` after the first update would make that one a copy.
        let early = (!is_update_of_variable(target)).then(|| self.expr(target, frame)).transpose()?;
        let step = |step: &Step<Expr>| match step {
            Step::Field(name) => Ok(Step::Field(name.clone())),
            Step::Index(indices) => self.indices(indices, frame).map(Step::Index),
        };
        let steps = steps.iter().map(step).collect::<Result<Vec<_>>>()?;
        let value = self.expr(value, frame)?;
        let target = early.map_or_else(|| self.expr(target, frame), Ok)?;
        Ok(self.update(&target, &[], &steps, &value))
    }

    /// Replaces a part of `target`, whose leaves are already indexed by `outer`. Indices are gathered on the way down,
    /// so that a chained update writes only what changes.
    fn update(&mut self, target: &Value, outer: &[ir::Index], steps: &[Step<Atom>], value: &Value) -> Value {
        match steps.split_first() {
            None if outer.is_empty() => value.clone(),
            None => self.write(target, outer, value),
            Some((Step::Field(name), rest)) => {
                let (at, mut fields) = (target.field_position(&name.name), target.fields().to_vec());
                fields[at].1 = self.update(&fields[at].1, outer, rest, value);
                Value::Record(fields.into())
            }
            Some((Step::Index(indices), rest)) => {
                let own = self.checked(target.first_leaf(), outer.len(), indices);
                let (all, part) = ([outer, &own].concat(), structure_at(target, &own));
                let updated = if rest.is_empty() || own.iter().all(|index| matches!(index, ir::Index::At(_))) {
                    self.update(&part, &all, rest, value)
                } else {
                    let slice = part.map(&mut |leaf| self.code.index(leaf, &all));
                    let slice = self.update(&slice, &[], rest, value);
                    self.write(&part, &all, &slice)
                };
                target.with_leaves(&updated.leaves())
            }
        }
    }

    /// Writes each leaf of `value` into that of `target`, at indices that are in bounds.
    pub(super) fn write(&mut self, target: &Value, indices: &[ir::Index], value: &Value) -> Value {
        let mut new = value.leaves().into_iter();
        target.map(&mut |leaf| {
            let new = new.next().expect("values of one type have as many leaves");
            let (found, wanted) = (self.code.shape(new), self.code.shape_at(leaf, indices));
            self.require_same(&found, &wanted);
            self.code.update(leaf, indices, new)
        })
    }

    pub(super) fn range(&mut self, first: Atom, second: Option<Atom>, end: Atom, kind: RangeKind) -> Value {
        let (ty, zero) = (self.code.ty(first).element, Atom::size(0));
        let shown = [Some(first), second, Some(end)].into_iter().flatten().collect::<Vec<_>>();
        let (goes_up, goes_down) = match second {
            Some(second) => (self.code.scalar(Less, &[first, second]), self.code.scalar(Less, &[second, first])),
            None => {
                (Constant::bool(kind != RangeKind::DownTo).into(), Constant::bool(kind == RangeKind::DownTo).into())
            }
        };
        let (end_is_above, end_is_below) =
            (self.code.scalar(LessEqual, &[first, end]), self.code.scalar(LessEqual, &[end, first]));
        let (upwards, downwards) = (self.all(&[goes_up, end_is_above]), self.all(&[goes_down, end_is_below]));
        let [start, end] = [first, end].map(|bound| self.code.convert(bound, Scalar::I64));
        let step = match second.map(|second| self.code.convert(second, Scalar::I64)) {
            Some(second) => self.code.scalar(Subtract, &[second, start]),
            None => Atom::size(if kind == RangeKind::DownTo { -1 } else { 1 }),
        };
        let (is_valid, beyond, dots) = match kind {
            RangeKind::UpTo => (upwards, end, "..<"),
            RangeKind::DownTo => (downwards, end, "..>"),
            RangeKind::Through => {
                let direction = self.code.scalar(Sign, &[step]);
                (self.code.scalar(Or, &[upwards, downwards]), self.code.scalar(Add, &[end, direction]), "...")
            }
        };
        let moves = self.code.scalar(NotEqual, &[step, zero]);
        let count = self.steps(start, beyond, step, moves);
        let fits = self.code.scalar(LessEqual, &[zero, count]);
        // A step or a distance of 2^63 or more wraps, and then points the wrong way.
        let distance = self.code.scalar(Subtract, &[end, start]);
        let mut tests = vec![is_valid, fits];
        for (difference, is_negative) in [(step, goes_down), (distance, self.code.scalar(Not, &[end_is_above]))] {
            let looks_negative = self.code.scalar(Less, &[difference, zero]);
            tests.push(self.code.scalar(Equal, &[looks_negative, is_negative]));
        }
        let is_valid = self.all(&tests);
        self.require(
            is_valid,
            &format!("the range {{}}{}{dots}{{}} is invalid", if second.is_some() { "..{}" } else { "" }),
            &shown,
        );
        if (ty, start, step) == (Scalar::I64, zero, Atom::size(1)) {
            return Value::array(Value::Scalar(self.code.iota(count)));
        }
        Value::array(Value::Scalar(self.tabulate(count, |code, at| {
            let travel = code.scalar(Multiply, &[at, step]);
            let element = code.scalar(Add, &[start, travel]);
            code.convert(element, ty)
        })))
    }

    /// An array of scalars, each made from its index.
    pub(super) fn tabulate(&mut self, count: Atom, element: impl FnOnce(&mut ir::Builder, Atom) -> Atom) -> Atom {
        let body = self.code.lambda(&[ir::Type::I64], |code, params| vec![element(code, params[0])]);
        self.code.map(count, Vec::new(), body, vec![Vec::new()])[0]
    }
}

//! The statements of a sweep's body, for a *strip* of iterations side by side.
//!
//! A uniform value is lowered as any scalar is, and so is the first lane of a linear one. At least one lane is always
//! active, so what all lanes share is safe to compute.

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Shift;
use super::wide::{Format, Vectors, Wide};
use crate::backend::code::{Builtin, Fragment, Value};
use crate::backend::lower::Lowering;
use crate::backend::lower::view::View;
use crate::backend::ownership::{Plan, Step};
use crate::backend::schedule::{Analysis, Variation};
use crate::ir::{Atom, Body, Constant, Op, Piece, ScalarOp, Statement, Var};
use crate::scalar::Scalar;

/// The values that the arithmetic which ends a segment has at its start.
#[derive(Clone, Default)]
pub struct Segment {
    pub values: FxHashMap<Var, Value>,
    /// How far the strip is from there.
    pub distance: Option<Value>,
}

pub struct Strip<'s, 'a, 'p> {
    pub scalars: &'s mut Lowering<'a, 'p>,
    pub analysis: &'s Analysis,
    pub format: Format,
    pub segment: Segment,
    pub wides: FxHashMap<Var, Wide>,
    /// The values of each clamped index in the first lane and the last.
    pub ends: FxHashMap<Atom, [Value; 2]>,
    /// The integers whose lanes are also side by side in memory, from which one is quicker to get.
    pub in_memory: FxHashMap<Atom, View>,
    /// The `i32`s that indices were widened from.
    pub narrow: FxHashMap<Atom, Wide>,
    /// How many lanes have an iteration, unless all do.
    pub count: Option<Value>,
    /// How many lanes at the start run an iteration for the second time, if any can.
    pub repeated: Option<Value>,
    /// The lanes that the present statement is for, unless that is all.
    pub active: Option<Wide>,
    /// Whether a branch or a loop may have left out some lanes that have an iteration.
    pub is_divergent: bool,
    pub shifts: FxHashMap<Atom, Shift>,
    /// The innermost branch of which both sides run.
    pub both_sides: Option<BothSides>,
}

/// The plan has an array dropped on each side of a branch, so one from outside it must wait for the end of both.
pub struct BothSides {
    pub inside: FxHashSet<Var>,
    pub waiting: Vec<Var>,
}

impl<'s, 'a, 'p> Strip<'s, 'a, 'p> {
    pub fn new(
        scalars: &'s mut Lowering<'a, 'p>,
        analysis: &'s Analysis,
        format: Format,
        count: Option<Value>,
    ) -> Self {
        let active = count.map(|count| Vectors { code: scalars.code, format }.first_lanes(count));
        let (segment, wides, ends, in_memory, narrow, is_divergent, shifts, both_sides) = Default::default();
        Self {
            scalars,
            analysis,
            format,
            segment,
            wides,
            ends,
            in_memory,
            narrow,
            count,
            repeated: None,
            active,
            is_divergent,
            shifts,
            both_sides,
        }
    }

    /// The lanes that run their iteration for the first time, unless all do.
    pub fn fresh(&mut self) -> Option<Wide> {
        let (repeated, ty) = (self.repeated?, self.format.mask);
        let repeated = self.scalars.code.scalar(ScalarOp::Convert, &[repeated], ty);
        let mut vectors = self.vectors();
        let (first, numbers) = (vectors.splat(repeated, ty), vectors.steps(ty, 1));
        Some(vectors.compare(ScalarOp::LessEqual, &first, &numbers))
    }

    pub fn count_or_all(&self) -> Value {
        self.count.unwrap_or(Value::size(self.format.lanes))
    }

    pub fn vectors(&mut self) -> Vectors<'_> {
        Vectors { code: self.scalars.code, format: self.format }
    }

    pub fn element(&self, atom: impl Into<Atom>) -> Scalar {
        atom.into().ty(self.scalars.types).element
    }

    pub fn wide(&mut self, atom: Atom) -> Wide {
        let (variation, ty) = (self.analysis.of(atom), self.element(atom));
        if let (Variation::Varying, Atom::Var(var)) = (variation, atom) {
            return self.wides[&var].clone();
        }
        let first = self.scalars.value(atom);
        let mut vectors = self.vectors();
        let first = vectors.splat(first, ty);
        let Variation::Linear(step) = variation else { return first };
        let steps = vectors.steps(ty, step);
        vectors.binary(ScalarOp::Add, &first, &steps)
    }

    /// The value of a uniform or linear operand, so many lanes after the first.
    pub fn moved(&mut self, atom: Atom, first: Value, lanes: Value) -> Value {
        let (Variation::Linear(step), ty) = (self.analysis.of(atom), self.element(atom)) else { return first };
        let travel = self.scalars.multiply(lanes, Value::Constant(Constant::integer(Scalar::I64, step.into())));
        let travel = self.scalars.code.scalar(ScalarOp::Convert, &[travel], ty);
        self.scalars.code.scalar(ScalarOp::Add, &[first, travel], ty)
    }

    /// The active lanes in which a mask is set.
    pub fn active_among(&mut self, mask: Wide) -> Wide {
        self.active.clone().map_or(mask.clone(), |active| self.vectors().binary(ScalarOp::And, &active, &mask))
    }

    /// Lowers statements in which no array has an owner.
    pub fn statements<'b>(&mut self, statements: impl IntoIterator<Item = &'b Statement>) {
        statements.into_iter().for_each(|statement| self.statement(statement, &Step::without_owners(&statement.op)));
    }

    /// Lowers all of a body but its exit.
    pub fn body(&mut self, body: &Body, plan: &Plan) {
        self.drop_all(&plan.unused);
        body.statements.iter().zip(&plan.steps).for_each(|(statement, step)| self.statement(statement, step));
    }

    /// Only an array that the strip made has a reference that is the strip's to drop.
    pub fn drop_all(&mut self, owners: &[Var]) {
        for &owner in owners.iter().filter(|it| self.analysis.private.contains(it) || self.analysis.common.contains(it))
        {
            match &mut self.both_sides {
                Some(branch) if !branch.inside.contains(&owner) => branch.waiting.push(owner),
                _ => self.scalars.drop_all(&[owner]),
            }
        }
    }

    pub fn statement(&mut self, statement @ Statement { results, op, span }: &Statement, step: &Step) {
        let around = self.scalars.span.replace(*span);
        let is_varying = results.first().is_some_and(|&result| self.analysis.of(result) == Variation::Varying);
        match op {
            Op::Scalar(op, operands) if is_varying => self.operation(results[0], *op, operands),
            Op::Scalar(..) if self.segment.values.contains_key(&results[0]) => {
                let distance = self.segment.distance.expect("a strip is somewhere in its segment");
                let value = self.moved(results[0].into(), self.segment.values[&results[0]], distance);
                self.scalars.bind_scalar(results[0], value);
            }
            Op::Index { array, indices } if is_varying => {
                let loaded = self.load(results[0], *array, indices);
                self.wides.insert(results[0], loaded);
            }
            Op::Check { condition, message } => self.check(*condition, message),
            Op::Call(function, arguments) if arguments.iter().any(|&it| self.analysis.of(it) != Variation::Uniform) => {
                self.call(results, *function, arguments);
            }
            Op::If { condition, then, otherwise } => self.branch(results, *condition, [then, otherwise], step),
            Op::While { condition, .. } => self.while_loop(results, op, condition, step),
            Op::For { bound, body, .. } => self.for_loop(results, op, *bound, body.params[0], step),
            Op::Sweep(sweep) => self.for_loop(results, op, sweep.count, sweep.index(), step),
            _ if matches!(op, Op::Global { .. } | Op::Call(..)) || self.scalars.ty(results[0]).rank == 0 => {
                self.scalars.statement(statement, step);
            }
            _ => self.array(results[0], op, step),
        }
        self.drop_all(&step.drops);
        self.scalars.span = around;
    }

    fn operation(&mut self, result: Var, op: ScalarOp, operands: &[Atom]) {
        self.follow_index(result, op, operands);
        let last = operands[operands.len() - 1];
        let last = (self.analysis.of(last) == Variation::Uniform).then(|| self.scalars.value(last));
        let operands: Vec<Wide> = operands.iter().map(|&operand| self.wide(operand)).collect();
        let (ty, active) = (self.element(result), self.active.clone());
        if (op, operands[0].ty, ty) == (ScalarOp::Convert, Scalar::I32, Scalar::I64) {
            self.narrow.insert(result.into(), operands[0].clone());
        }
        let value = self.vectors().operation(op, &operands, last, ty, active.as_ref());
        self.wides.insert(result, value);
    }

    /// Keeps what makes a load at this result quicker than a gather from its lanes.
    fn follow_index(&mut self, result: Var, op: ScalarOp, operands: &[Atom]) {
        let ty = self.element(result);
        if self.analysis.clamped.contains(&result) {
            let ends = [0, 1].map(|end| {
                let distance = Value::size(end * (self.format.lanes - 1));
                let at_end = |&it: &Atom| {
                    self.ends
                        .get(&it)
                        .map(|ends| ends[end])
                        .unwrap_or_else(|| self.moved(it, self.scalars.value(it), distance))
                };
                let operands: Vec<Value> = operands.iter().map(at_end).collect();
                self.scalars.code.scalar(op, &operands, ty)
            });
            self.ends.insert(result.into(), ends);
        }
        let source = self.in_memory.get(&operands[0]).filter(|it| it.element == self.element(operands[0]));
        if let Some(source) = source.filter(|_| op == ScalarOp::Convert && ty == Scalar::I64) {
            self.in_memory.insert(result.into(), source.clone());
        }
    }

    /// The message has the values of the first lane that fails.
    fn check(&mut self, condition: Atom, message: &[Piece]) {
        let holds = self.wide(condition);
        let fails = self.vectors().not(&holds);
        let fails = self.active_among(fails);
        let has_failed = match self.analysis.of(condition) {
            Variation::Uniform => {
                self.scalars.code.scalar(ScalarOp::Not, &[self.scalars.value(condition)], Scalar::Bool)
            }
            _ => self.vectors().any(&fails),
        };
        self.scalars.code.begin_rare_if(has_failed);
        let mask = self.format.mask;
        let fails = self.vectors().spill(&fails.retyped(mask));
        let lane = self.scalars.code.builtin(Builtin::FirstSet, &[fails, Value::size(mask.size())]);
        let fragments = message.iter().map(|piece| match piece {
            Piece::Text(text) => Fragment::Text(text),
            Piece::Value(atom) => Fragment::Scalar(self.at_lane(*atom, lane)),
        });
        let fragments: Vec<Fragment<'_>> = fragments.collect();
        self.scalars.check(Value::Constant(Constant::bool(false)), &fragments);
        self.scalars.code.end_if();
    }

    fn at_lane(&mut self, atom: Atom, lane: Value) -> Value {
        if self.analysis.of(atom) != Variation::Varying {
            return self.moved(atom, self.scalars.value(atom), lane);
        }
        let wide = self.wide(atom);
        let address = self.vectors().spill(&wide);
        self.scalars.code.load(address, lane)
    }
}

//! Accumulators that threads update at once.
//!
//! A thread reads the neutral element in place of a bin. What it then writes is what it adds, and is combined with the
//! bin atomically.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::backend::schedule::{Accumulators, Setting};
use crate::ir::{Atom, Body, Op, Operator, ScalarOp, Sweep, Var};

#[derive(Debug)]
pub struct Bins {
    pub operator: Operator,
    /// Which of the operator's components each version of an accumulator is.
    pub components: FxHashMap<Var, usize>,
    /// If the operator is one operation on each component, those.
    pub operations: Option<Vec<ScalarOp>>,
    /// The accumulator of each component, as the outermost level takes it.
    pub targets: Vec<Atom>,
    /// Whether a group can keep bins of its own in shared memory, and combine them with these when it is done.
    pub may_be_local: bool,
}

impl Bins {
    /// They belong to the last of `levels`.
    pub(super) fn of(
        levels: &[&Sweep],
        operator: &Operator,
        positions: Range<usize>,
        accumulators: &Accumulators,
        setting: Setting<'_>,
    ) -> Result<Self, &'static str> {
        let own = accumulators.positions().filter(|(_, at)| positions.contains(at));
        let components = own.map(|(var, at)| (var, at - positions.start)).collect();
        let (sweep, around) = levels.split_last().expect("a nest has a level");
        let taken = |atom: Atom, outer: &&Sweep| {
            outer.carried().iter().position(|&it| atom == it.into()).map_or(atom, |at| outer.initial[at])
        };
        let targets = sweep.initial[positions].iter().map(|&atom| around.iter().rev().fold(atom, taken)).collect();
        let operations = operations(operator);
        let is_word = |neutral: &Atom| matches!(neutral, Atom::Constant(it) if it.ty.size() >= 4);
        let may_be_local = operations.is_some() && operator.neutral.iter().all(is_word);
        let bins = Self { operator: operator.clone(), components, operations, targets, may_be_local };
        let mut is_simple = true;
        operator.combine.body.walk(&mut |statement| is_simple &= setting.makes_no_array(statement));
        match is_simple && bins.are_updated_whole(&sweep.body.body, setting) {
            true => Ok(bins),
            false => Err("its bins can't be updated atomically"),
        }
    }

    pub fn needs_lock(&self) -> bool {
        self.operations.is_none() && self.operator.neutral.len() > 1
    }

    /// Whether each write is of one element that was read for it, and under a lock has the other components beside it.
    fn are_updated_whole(&self, body: &Body, setting: Setting<'_>) -> bool {
        let component = |array: &Atom| self.components.get(&array.as_var()?).copied();
        let (mut reads, mut written, mut holds) = (Vec::new(), Vec::new(), true);
        for statement in &body.statements {
            match &statement.op {
                Op::Index { array, indices } if component(array).is_some() => {
                    holds &= setting.types[statement.results[0].0 as usize].rank == 0;
                    reads.push((array, indices));
                }
                Op::Update { array, indices, .. } if let Some(component) = component(array) => {
                    holds &= reads.contains(&(array, indices));
                    written.push((component, indices));
                }
                op => op.scopes(|_, body| holds &= self.are_updated_whole(body, setting)),
            }
        }
        let width = self.operator.neutral.len();
        let is_whole = |bin: &[(usize, _)]| (0..width).all(|at| bin.contains(&(at, bin[0].1)));
        holds && (!self.needs_lock() || written.chunks(width).all(is_whole))
    }
}

fn operations(Operator { combine, .. }: &Operator) -> Option<Vec<ScalarOp>> {
    let (left, right) = combine.params.split_at(combine.body.results.len());
    let component = |(at, result): (usize, &Atom)| {
        let origin = combine.body.statements.iter().find(|it| it.results.iter().any(|&var| *result == var.into()))?;
        let (Op::Scalar(op, operands), a, b) = (&origin.op, left[at].into(), right[at].into()) else { return None };
        (op.is_commutative() && (operands[..] == [a, b] || operands[..] == [b, a])).then_some(*op)
    };
    // A check would have to see the bin itself.
    let is_plain = combine.body.statements.iter().all(|it| matches!(it.op, Op::Scalar(..)));
    combine.body.results.iter().enumerate().map(component).collect::<Option<_>>().filter(|_| is_plain)
}

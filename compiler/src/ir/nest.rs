//! Sweeps that sit inside one another so closely that a GPU can run all their iterations at once.

use rustc_hash::FxHashSet;

use super::{Atom, Fold, Op, Statement, Sweep, Type, Var};

/// The variables that a sweep gets from around it.
pub struct Outside(FxHashSet<Var>);

impl Outside {
    pub fn of(sweep: &Sweep) -> Self {
        Self(Op::Sweep(Box::new(sweep.clone())).free_variables().into_iter().collect())
    }

    pub fn has(&self, atom: Atom) -> bool {
        atom.as_var().is_none_or(|var| self.0.contains(&var))
    }

    pub fn add(&mut self, atom: Atom) {
        self.0.extend(atom.as_var());
    }
}

impl Statement {
    /// Whether every thread of an inner sweep may as well repeat it: it has no loop, and makes no array.
    pub fn is_cheap(&self, types: &[Type]) -> bool {
        match &self.op {
            Op::Index { array, .. } => !array.ty(types).is_accumulator,
            Op::Stack(rows) => rows.iter().all(|row| row.as_var().is_none()),
            Op::If { then, otherwise, .. } => {
                self.results.iter().all(|var| types[var.0 as usize].rank == 0)
                    && then.statements.iter().chain(&otherwise.statements).all(|it| it.is_cheap(types))
            }
            op => matches!(
                op,
                Op::Scalar(..)
                    | Op::Check { .. }
                    | Op::Size { .. }
                    | Op::Global { .. }
                    | Op::Opaque(_)
                    | Op::Transpose(_)
                    | Op::Iota(_)
                    | Op::Replicate { .. }
            ),
        }
    }
}

impl Sweep {
    /// Whether it reduces or scans.
    pub fn combines_scalars(&self) -> bool {
        self.folds.iter().any(|fold| matches!(fold, Fold::Reduce(_) | Fold::Scan(_)))
    }

    /// Whether it hands nothing from one iteration to the next but through operators and accumulators.
    pub fn may_be_parallel(&self, types: &[Type]) -> bool {
        self.each_fold().all(|(fold, own)| *fold != Fold::Serial || self.initial[own.start].ty(types).is_accumulator)
    }

    /// The sweep that ends its body and gives all that the body does, after nothing but cheap statements.
    fn only_inner(&self, types: &[Type], outside: &Outside) -> Option<&Self> {
        let (Statement { results, op: Op::Sweep(inner), .. }, before) = self.body.body.statements.split_last()? else {
            return None;
        };
        let is_accumulator = |atom: &&Atom| atom.ty(types).is_accumulator;
        let comes_back = |(&param, &next): (&Var, &Atom)| {
            let position = inner.initial.iter().position(|&it| it == param.into());
            is_accumulator(&&next) && position.is_some_and(|at| next == results[at].into())
        };
        let rows: FxHashSet<Atom> = self.rows().iter().copied().collect();
        let is_regular = [self, inner].iter().all(|it| it.guard.is_none() && it.outputs.iter().all(|it| it.is_exact));
        (is_regular
            && outside.has(inner.count)
            && inner.may_be_parallel(types)
            && before.iter().all(|it| it.is_cheap(types))
            && self.carried().iter().zip(&self.body.body.results).all(comes_back)
            && inner.initial.iter().filter(is_accumulator).count() == self.initial.len()
            && rows.len() == self.rows().len()
            && rows.iter().all(|row| row.as_var().is_some_and(|var| results.contains(&var)))
            && inner.outputs_in(results).iter().all(|&output| rows.contains(&output.into())))
        .then_some(inner)
    }

    /// This sweep and those that are nested perfectly inside it, outermost first. Only the last can combine scalars.
    pub fn levels(&self, types: &[Type], outside: &Outside) -> Vec<&Self> {
        std::iter::successors(Some(self), |outer| outer.only_inner(types, outside)).collect()
    }
}

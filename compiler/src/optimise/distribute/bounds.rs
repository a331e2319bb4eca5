//! A product makes its loads away from the checks that stood before them. So in a nest with checks it only takes loads
//! at the indices of loops, and runs only if those are in bounds whatever the checks say.

use rustc_hash::FxHashMap;

use crate::ir::ScalarOp::{self, *};
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Index, Op, Outside, Sweep};
use crate::optimise::shapes::Shapes;

struct Bounds<'c> {
    code: &'c mut Code,
    shapes: Shapes,
    /// The count of each loop, by its index.
    counts: FxHashMap<Atom, Atom>,
    /// How many loops are around each array of the nest.
    depths: FxHashMap<Atom, usize>,
    tests: Vec<(ScalarOp, [Atom; 2])>,
}

/// Removes the checks whose conditions are known before a nest, and gives those.
pub fn take_invariant_checks(sweep: &mut Sweep) -> Vec<Atom> {
    fn take(body: &mut Body, outside: &Outside, conditions: &mut Vec<Atom>) {
        body.statements.retain_mut(|statement| match statement.op {
            Op::Check { condition, .. } if outside.has(condition) => {
                conditions.push(condition);
                false
            }
            _ => {
                // A branch may be there to avoid a check that would fail.
                statement.sweep_mut().into_iter().for_each(|inner| take(&mut inner.body.body, outside, conditions));
                true
            }
        });
    }
    let (outside, mut conditions) = (Outside::of(sweep), Vec::new());
    take(&mut sweep.body.body, &outside, &mut conditions);
    conditions
}

/// Emits whether such loads of a nest are in bounds. None if that can't be told before it runs.
pub fn are_in_bounds(code: &mut Code, sweep: &Sweep) -> Option<Atom> {
    let (shapes, (counts, depths, tests)) = (Shapes::new(Outside::of(sweep)), Default::default());
    let mut bounds = Bounds { code, shapes, counts, depths, tests };
    bounds.sweep(sweep, 1, 0)?;
    let Bounds { shapes, tests, .. } = bounds;
    Some(tests.into_iter().fold(shapes.finish(code), |all, (op, operands)| {
        let holds = code.scalar(op, &operands);
        code.scalar(And, &[all, holds])
    }))
}

impl Bounds<'_> {
    /// `checked` is the depth of the innermost body around that has had a check so far.
    fn sweep(&mut self, sweep: &Sweep, depth: usize, mut checked: usize) -> Option<()> {
        self.counts.insert(sweep.index().into(), sweep.count);
        self.depths.extend(sweep.carried().iter().map(|&param| (param.into(), depth)));
        for statement in &sweep.body.body.statements {
            self.shapes.note(self.code, statement);
            self.depths.extend(statement.results.iter().map(|&result| (result.into(), depth)));
            match &statement.op {
                op if statement.results.is_empty() && op.contains(&|op| matches!(op, Op::Check { .. })) => {
                    checked = depth
                }
                Op::Index { array, indices } if checked > *self.depths.get(array).unwrap_or(&0) => {
                    self.load(*array, indices)?
                }
                _ => {}
            }
            if let Some(inner) = statement.sweep().filter(|it| it.guard.is_none() && self.shapes.outside.has(it.count))
            {
                self.sweep(inner, depth + 1, checked)?;
            }
        }
        Some(())
    }

    fn load(&mut self, array: Atom, indices: &[Index]) -> Option<()> {
        let is_plain = |at: &Atom| self.counts.contains_key(at) || self.shapes.outside.has(*at);
        let position: Vec<Atom> = indices.iter().map_while(|it| it.as_at().filter(is_plain)).collect();
        if position.len() == indices.len() {
            for (at, size) in position.into_iter().zip(self.shapes.of(self.code, array)?) {
                match self.counts.get(&at) {
                    Some(&count) => self.tests.push((LessEqual, [count, size])),
                    None => self.tests.extend([(LessEqual, [Atom::size(0), at]), (Less, [at, size])]),
                }
            }
        }
        Some(())
    }
}

//! Finding the matrices in which each thread of a kernel walks slowly along a row of its own.

use rustc_hash::FxHashSet;

use crate::ir::{Atom, Body, Index, Op, Outside, Statement, Sweep, Type, Var};

pub struct Walk {
    pub matrix: Atom,
    /// The count of a loop that every thread runs along its row.
    pub steps: Atom,
    /// All the elements that threads read as they walk.
    pub reads: Vec<Var>,
}

struct Read {
    matrix: Atom,
    element: Var,
    steps: Atom,
    is_certain: bool,
    /// Whether a row would leave the cache between reads. One quick pass is faster with no copy.
    is_slow: bool,
}

struct Finder<'s> {
    row: Index,
    outside: Outside,
    types: &'s [Type],
    reads: Vec<Read>,
}

/// The index, the count and the body of a loop.
type Loop<'s> = (Var, Atom, &'s Body);

pub fn walks(sweep: &Sweep, types: &[Type]) -> Vec<Walk> {
    let (row, outside) = (Index::At(sweep.index().into()), Outside::of(sweep));
    let mut finder = Finder { row, outside, types, reads: Vec::new() };
    finder.search(&sweep.body.body, &[], sweep.guard.is_none());
    let mut walks = Vec::<Walk>::new();
    for &Read { matrix, steps, is_slow, .. } in finder.reads.iter().filter(|read| read.is_certain) {
        let all = finder.reads.iter().filter(|read| read.matrix == matrix);
        let is_repeated = all.clone().filter(|read| read.is_certain).count() > 1;
        if (is_slow || is_repeated) && walks.iter().all(|walk| walk.matrix != matrix) {
            walks.push(Walk { matrix, steps, reads: all.map(|read| read.element).collect() });
        }
    }
    walks
}

impl Finder<'_> {
    /// `is_certain` says whether every thread gets to the body, unless it fails.
    fn search(&mut self, body: &Body, around: &[Loop<'_>], is_certain: bool) {
        for Statement { results, op, .. } in &body.statements {
            let inner = match op {
                Op::Sweep(it) if it.guard.is_none() => Some((it.index(), it.count, &it.body.body)),
                Op::For { bound, body, .. } => Some((body.params[0], *bound, &body.body)),
                Op::Index { array, indices } => {
                    self.read(results[0], (*array, indices), around, is_certain);
                    continue;
                }
                _ => None,
            };
            let is_certain = is_certain && inner.is_some_and(|it| self.outside.has(it.1));
            let around = [around, inner.as_slice()].concat();
            op.scopes(|_, body| self.search(body, &around, is_certain));
        }
    }

    fn read(&mut self, element: Var, (matrix, indices): (Atom, &[Index]), around: &[Loop<'_>], is_certain: bool) {
        let is_plain = self.types[element.0 as usize].rank == 0 && !matrix.ty(self.types).is_accumulator;
        if let Some(&(_, steps, step)) = around.iter().find(|it| indices == [self.row, Index::At(it.0.into())])
            && is_plain
            && self.outside.has(matrix)
            && steps.ty(self.types) == Type::I64
        {
            let is_slow = around.len() > 1 || !is_quick(step);
            self.reads.push(Read { matrix, element, steps, is_certain, is_slow });
        }
    }
}

/// Whether a thread can have all the loads of several steps under way at once.
fn is_quick(step: &Body) -> bool {
    let computed: FxHashSet<Var> = step.bound_variables();
    step.statements.iter().all(|Statement { op, .. }| match op {
        Op::Index { .. } => op.free_variables().iter().all(|var| !computed.contains(var)),
        // Checks that were made ahead of the loop.
        Op::If { condition: Atom::Var(passed), then, .. } => *then == Body::default() && !computed.contains(passed),
        _ => matches!(op, Op::Scalar(..)),
    })
}

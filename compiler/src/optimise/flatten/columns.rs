//! Copies of matrices that lie column by column, for kernels in which each thread walks along a row of its own.
//!
//! Neighbouring threads then read neighbouring elements. The copy has the same indices, and only other strides.

use rustc_hash::FxHashSet;

use super::can_allocate;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Index, Op, Outside, ScalarOp, Statement, Sweep, Type, Var};

/// A shorter row shares its sector of the cache with other threads' rows.
const LEAST_ROW_BYTES: usize = 32;

/// A matrix whose rows the threads of a sweep walk along.
pub struct Walk {
    matrix: Atom,
    /// The count of the loop that does so.
    steps: Atom,
    /// The elements that it reads.
    reads: Vec<Var>,
    /// Whether a row would leave the cache between reads. One quick pass is faster with no copy.
    is_slow: bool,
}

struct Finder<'s> {
    row: Index,
    outside: Outside,
    types: &'s [Type],
    walks: Vec<Walk>,
}

/// The index, the count and the body of a loop.
type Loop<'s> = (Var, Atom, &'s Body);

/// Those that are worth a copy.
pub fn walks(sweep: &Sweep, types: &[Type]) -> Vec<Walk> {
    let (row, outside) = (Index::At(sweep.index().into()), Outside::of(sweep));
    let mut finder = Finder { row, outside, types, walks: Vec::new() };
    finder.search(&sweep.body.body, &[], 0);
    finder.walks.into_iter().filter(|walk| walk.is_slow).collect()
}

impl Finder<'_> {
    /// `depth` also counts the loops that have no index.
    fn search(&mut self, body: &Body, around: &[Loop<'_>], depth: usize) {
        for Statement { results, op, .. } in &body.statements {
            let inner = match op {
                Op::Sweep(it) => Some((it.index(), it.count, &it.body.body)),
                Op::For { bound, body, .. } => Some((body.params[0], *bound, &body.body)),
                Op::Index { array, indices } => {
                    self.read(results[0], (*array, indices), around, depth);
                    continue;
                }
                _ => None,
            };
            let around = [around, inner.as_slice()].concat();
            op.scopes(|_, body| self.search(body, &around, depth + usize::from(op.is_loop())));
        }
    }

    fn read(&mut self, element: Var, (matrix, indices): (Atom, &[Index]), around: &[Loop<'_>], depth: usize) {
        let Some(&(_, steps, step)) = around.iter().find(|it| indices == [self.row, Index::At(it.0.into())]) else {
            return;
        };
        let is_plain = self.types[element.0 as usize].rank == 0 && !matrix.ty(self.types).is_accumulator;
        if !(is_plain && self.outside.has(matrix) && self.outside.has(steps) && steps.ty(self.types) == Type::I64) {
            return;
        }
        match self.walks.iter_mut().find(|walk| walk.matrix == matrix) {
            Some(walk) => {
                walk.reads.push(element);
                walk.is_slow = true;
            }
            None => {
                self.walks.push(Walk { matrix, steps, reads: vec![element], is_slow: depth > 1 || !is_quick(step) })
            }
        }
    }
}

/// Whether a thread can have all the loads of several steps under way at once.
fn is_quick(step: &Body) -> bool {
    let computed: FxHashSet<Var> = step.bound_variables();
    step.statements.iter().all(|Statement { op, .. }| match op {
        Op::Index { .. } => op.free_variables().iter().all(|var| !computed.contains(var)),
        _ => matches!(op, Op::Scalar(..)),
    })
}

impl Walk {
    /// Has the sweep read a copy, if `is_wanted` and the sizes make that worth while. Gives what it now reads.
    pub fn use_copy(&self, code: &mut Code, sweep: &mut Sweep, is_wanted: Atom) -> Atom {
        let (matrix, shape) = (self.matrix, code.shape(self.matrix));
        let least_length = Atom::size(LEAST_ROW_BYTES.div_ceil(code.ty(matrix).element.size()) as i64);
        let mut tests = vec![code.scalar(ScalarOp::LessEqual, &[least_length, shape[1]])];
        // A copy must not cost much more than the reading does.
        for (size, read) in shape.iter().zip([sweep.count, self.steps]) {
            let half = code.scalar(ScalarOp::ShiftRight, &[*size, Atom::size(1)]);
            tests.push(code.scalar(ScalarOp::LessEqual, &[half, read]));
        }
        tests.push(can_allocate(code, vec![shape]));
        let is_copied = tests.into_iter().fold(is_wanted, |all, one| code.scalar(ScalarOp::And, &[all, one]));
        let by_columns = |code: &mut Code| {
            let columns = code.transpose(matrix);
            let copy = code.emit_like(Op::Copy(columns), columns);
            vec![code.transpose(copy)]
        };
        let chosen = code.branch(is_copied, by_columns, |_| vec![matrix])[0];
        sweep.body.body.walk_mut(&mut |Statement { results, op, .. }| match op {
            Op::Index { array, .. } if self.reads.contains(&results[0]) => *array = chosen,
            _ => {}
        });
        chosen
    }
}

/// Emits ahead of a loop those of the `copies` in its step that are the same each time, with the sizes that they need.
pub fn move_out_of_loop(code: &mut Code, params: &[Var], step: &mut Body, copies: &FxHashSet<Atom>) {
    let is_copy = |it: &Statement| it.results.iter().any(|&var| copies.contains(&var.into()));
    let mut varying: FxHashSet<Var> = params.iter().copied().collect();
    for statement @ Statement { results, op, .. } in &step.statements {
        let may_move = is_copy(statement) || matches!(op, Op::Scalar(..) | Op::Size { .. } | Op::Tunable { .. });
        if !may_move || op.free_variables().iter().any(|var| varying.contains(var)) {
            varying.extend(results);
        }
    }
    let mut moved = FxHashSet::<Var>::default();
    for statement @ Statement { results, op, .. } in step.statements.iter().rev() {
        if results.iter().any(|var| moved.contains(var) || is_copy(statement) && !varying.contains(var)) {
            moved.extend(results.iter().copied().chain(op.free_variables()));
        }
    }
    let leaves = |it: &mut Statement| it.results.iter().any(|var| moved.contains(var));
    step.statements.extract_if(.., leaves).for_each(|statement| code.push(statement));
}

//! Copies of matrices that lie column by column, for kernels in which each thread walks along a row of its own.
//!
//! Neighbouring threads then read neighbouring elements. The copy has the same indices, and only other strides.

use rustc_hash::FxHashSet;

use super::can_allocate;
use super::walks::Walk;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Lambda, Op, Renaming, ScalarOp, Statement, Sweep, Var};

/// A shorter row shares its sector of the cache with other threads' rows.
const LEAST_ROW_BYTES: usize = 32;

/// The arrays that may have no memory, and would need all of it to be chosen in a branch.
pub fn replicated(body: &Body) -> FxHashSet<Atom> {
    let mut found = FxHashSet::default();
    body.walk(&mut |Statement { results, op, .. }| {
        let is_replicated = match op {
            Op::Replicate { .. } => true,
            Op::Reshape { array, .. } => found.contains(array),
            _ => op.viewed().is_some_and(|array| found.contains(&array)),
        };
        if is_replicated {
            found.insert(results[0].into());
        }
    });
    found
}

fn choose(code: &mut Code, is_copied: Atom, matrix: Atom) -> Atom {
    let by_columns = |code: &mut Code| {
        let columns = code.transpose(matrix);
        let copy = code.emit_like(Op::Copy(columns), columns);
        vec![code.transpose(copy)]
    };
    code.branch(is_copied, by_columns, |_| vec![matrix])[0]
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
        let is_copied = code.all([is_wanted].into_iter().chain(tests));
        let chosen = choose(code, is_copied, matrix);
        sweep.body.body.walk_mut(&mut |Statement { results, op, .. }| match op {
            Op::Index { array, .. } if self.reads.contains(&results[0]) => *array = chosen,
            _ => {}
        });
        chosen
    }
}

/// Emits ahead of a loop those of the `copies` in its step that are the same each time, one for each matrix.
pub fn move_out_of_loop(code: &mut Code, op: &mut Op, copies: &mut FxHashSet<Atom>) {
    let (bound, Lambda { params, body: step }) = match op {
        Op::For { bound, body, .. } => (Some(*bound), body),
        Op::While { body, .. } => (None, body),
        _ => return,
    };
    let moved = invariant_copies(params, step, copies);
    let mut matrices = Vec::<(Atom, Atom, Vec<Var>)>::new();
    for statement in step.statements.extract_if(.., |it| it.results.iter().any(|var| moved.contains(var))) {
        let Op::If { condition, otherwise, .. } = &statement.op else {
            code.push(statement);
            continue;
        };
        match matrices.iter_mut().find(|it| it.0 == otherwise.results[0]) {
            Some((_, is_wanted, users)) => {
                *is_wanted = code.scalar(ScalarOp::Or, &[*is_wanted, *condition]);
                users.extend(statement.results);
            }
            None => matrices.push((otherwise.results[0], *condition, statement.results)),
        }
    }
    for (matrix, is_wanted, users) in matrices {
        let runs = bound.map_or(Atom::TRUE, |bound| {
            let zero = Atom::zero(code.ty(bound).element);
            code.scalar(ScalarOp::Less, &[zero, bound])
        });
        let is_copied = code.scalar(ScalarOp::And, &[is_wanted, runs]);
        let chosen = choose(code, is_copied, matrix);
        let renaming = Renaming::new(&users, &vec![chosen; users.len()]);
        step.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
        copies.insert(chosen);
    }
}

/// With the scalars that they need.
fn invariant_copies(params: &[Var], step: &Body, copies: &FxHashSet<Atom>) -> FxHashSet<Var> {
    use ScalarOp::{Divide, Modulo, Power, Quotient, Remainder};
    let is_copy = |it: &Statement| it.results.iter().any(|&var| copies.contains(&var.into()));
    let mut varying: FxHashSet<Var> = params.iter().copied().collect();
    for statement @ Statement { results, op, .. } in &step.statements {
        let may_move = match op {
            // These must stay behind their checks.
            Op::Scalar(Divide | Modulo | Power | Quotient | Remainder, _) => false,
            _ => is_copy(statement) || matches!(op, Op::Scalar(..) | Op::Size { .. } | Op::Tunable { .. }),
        };
        if !may_move || op.free_variables().iter().any(|var| varying.contains(var)) {
            varying.extend(results);
        }
    }
    let mut moved = FxHashSet::default();
    for statement @ Statement { results, op, .. } in step.statements.iter().rev() {
        if results.iter().any(|var| moved.contains(var) || is_copy(statement) && !varying.contains(var)) {
            moved.extend(results.iter().copied().chain(op.free_variables()));
        }
    }
    moved
}

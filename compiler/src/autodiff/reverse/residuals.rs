//! Working out the least that a forward body must hand to its sweep.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Reverse;
use crate::ir::{Atom, Body, Op, Statement, Var};

impl Reverse<'_> {
    /// The variables of a branch or a loop's body that its sweep, `back`, needs saved. `back` is made to work out again
    /// those that are cheap, under the same names, so it must be renamed afterwards.
    pub(super) fn residuals(&mut self, params: &[Var], forward: &mut Body, back: &mut Body) -> Vec<Var> {
        read_sizes_early(params, forward, back);
        let mut unknown = own_variables(params, forward);
        let mut again = Vec::new();
        for statement in &forward.statements {
            if self.is_cheap(&statement.op, &unknown) {
                unknown.remove(&statement.results[0]);
                self.in_loops.remove(&statement.results[0]);
                again.push(statement.clone());
            }
        }
        back.statements.splice(..0, again);
        back.remove_dead_code();
        let saved: Vec<Var> = back.free_variables(&[]).into_iter().filter(|var| unknown.contains(var)).collect();
        self.detach_views(forward, &saved);
        saved
    }

    /// Whether an operation takes constant time and needs nothing saved. Reading again from an array that an outer loop
    /// makes would have that loop save all of it, so it is better to save what was read.
    fn is_cheap(&self, op: &Op, unknown: &FxHashSet<Var>) -> bool {
        let mut is_cheap = match op {
            Op::Scalar(..) | Op::Size { .. } | Op::Global { .. } => true,
            Op::Index { array, .. } | Op::Transpose(array) | Op::Reshape { array, .. } => {
                array.as_var().is_some_and(|array| !self.in_loops.contains(&array))
            }
            _ => return false,
        };
        op.operands(|operand| is_cheap &= operand.as_var().is_none_or(|var| !unknown.contains(&var)));
        is_cheap
    }

    /// Copies the saved parts of arrays where they are read. Otherwise an update in between would copy the whole array.
    fn detach_views(&mut self, forward: &mut Body, saved: &[Var]) {
        for mut statement in std::mem::take(&mut forward.statements) {
            let is_saved_array = |var: Var| self.code.ty(var).rank > 0 && saved.binary_search(&var).is_ok();
            if matches!(statement.op, Op::Index { .. }) && is_saved_array(statement.results[0]) {
                let view = self.code.vars_like(&statement.results);
                let (op, span) = (Op::Copy(view[0].into()), statement.span);
                let results = std::mem::replace(&mut statement.results, view);
                forward.statements.extend([statement, Statement { results, op, span }]);
            } else {
                forward.statements.push(statement);
            }
        }
    }
}

/// Moves each `Size` of one of the forward body's arrays from the sweep to where the array is made. The sweep often
/// needs only the shape, and the array can then be freed or updated in place.
pub(super) fn read_sizes_early(params: &[Var], forward: &mut Body, back: &mut Body) {
    back.remove_dead_code();
    let mut sizes = FxHashMap::default();
    take_sizes(back, &own_variables(params, forward), &mut sizes);
    let mut sizes_of = |vars: &[Var]| vars.iter().filter_map(|var| sizes.remove(var)).flatten().collect::<Vec<_>>();
    let mut statements = sizes_of(params);
    for statement in std::mem::take(&mut forward.statements) {
        let sizes = sizes_of(&statement.results);
        statements.push(statement);
        statements.extend(sizes);
    }
    forward.statements = statements;
}

fn take_sizes(body: &mut Body, arrays: &FxHashSet<Var>, sizes: &mut FxHashMap<Var, Vec<Statement>>) {
    for mut statement in std::mem::take(&mut body.statements) {
        match statement.op {
            Op::Size { array: Atom::Var(array), .. } if arrays.contains(&array) => {
                sizes.entry(array).or_default().push(statement);
            }
            _ => {
                statement.op.scopes_mut(|_, body| take_sizes(body, arrays, sizes));
                body.statements.push(statement);
            }
        }
    }
}

fn own_variables(params: &[Var], body: &Body) -> FxHashSet<Var> {
    body.statements.iter().flat_map(|statement| &statement.results).chain(params).copied().collect()
}

//! What a forward body hands to its sweep, and what the sweep works out again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Reverse;
use crate::autodiff::prepare;
use crate::ir::{Atom, Body, Op, Renaming, Statement, Var};

/// What a body is the body of.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// It hands over all but the cheapest values, since that takes no copy.
    Branch,
    /// It saves scalars, and the arrays that it carries. Other arrays are made again from those.
    Step { has_index: bool },
    /// It runs again. But if its map `is_needed` anyway, it keeps what is costly and takes little memory.
    Row { is_needed: bool },
}

impl Reverse<'_> {
    /// The variables of a body that its sweep, `back`, needs saved; `back` is made to
    /// work out the others again, under the same names, so it must be renamed afterwards.
    pub(super) fn residuals(&mut self, scope: Scope, params: &[Var], forward: &mut Body, back: &mut Body) -> Vec<Var> {
        let carried = match scope {
            Scope::Step { has_index } => &params[usize::from(has_index)..],
            _ => &[],
        };
        read_sizes_early(carried, forward, back);
        let varying = own_variables(params, forward);
        let (own, mut needed) = (own_variables(carried, forward), FxHashSet::from_iter(back.free_variables(&[])));
        let (mut again, roles) = (Body::default(), self.roles(forward, own.clone()));
        let is_nest = self.depth > 1 || forward.contains(&repeats);
        for (statement @ Statement { results, op, .. }, role) in forward.statements.iter().zip(roles).rev() {
            let wanted: Vec<Var> = results.iter().copied().filter(|result| needed.contains(result)).collect();
            let is_array = |var: &Var| self.code.ty(*var).rank > 0;
            let is_given = |var: &Var| forward.results.contains(&(*var).into()) && !self.code.ty(*var).is_accumulator;
            let runs_again = match scope {
                Scope::Row { .. } if results.is_empty() => true,
                _ if wanted.is_empty() => false,
                _ if role == Role::Cheap => true,
                Scope::Branch => false,
                Scope::Step { .. } => {
                    let is_at_hand = |var: &Var| !is_array(var) || is_given(var) && op.contains(&repeats);
                    role == Role::Repeatable && !wanted.iter().all(is_at_hand)
                }
                Scope::Row { is_needed } => {
                    let is_small = |var: &Var| !is_array(var) || is_given(var);
                    let is_function = matches!(op, Op::Scalar(op, it) if op.is_elementary(self.code.ty(it[0]).element));
                    let is_kept = match role {
                        Role::Unrepeatable => {
                            wanted.iter().all(|it| is_small(it) || row_shape(forward, &varying, *it).is_some())
                        }
                        _ => {
                            is_needed
                                && (op.contains(&repeats) || is_function && is_nest)
                                && wanted.iter().all(is_small)
                        }
                    };
                    !is_kept
                }
            };
            if runs_again {
                needed.extend(op.free_variables());
                again.statements.push(statement.clone());
            }
        }
        again.statements.reverse();
        prepare::drop_traces(self.code, &mut again);
        back.statements.splice(..0, again.statements);
        back.remove_dead_code();
        let saved: Vec<Var> = back.free_variables(&[]).into_iter().filter(|var| own.contains(var)).collect();
        self.detach_views(forward, &saved);
        saved
    }

    /// `unknown` has the variables that the sweep doesn't get for nothing.
    fn roles(&self, forward: &Body, mut unknown: FxHashSet<Var>) -> Vec<Role> {
        let mut spent = FxHashSet::default();
        let role = |Statement { results, op, .. }: &Statement| {
            let free = op.free_variables();
            if free.iter().any(|&var| self.in_place.has(var) || spent.contains(&var)) {
                spent.extend(results.iter().copied().filter(|&result| self.code.ty(result).is_accumulator));
                return Role::Unrepeatable;
            }
            let is_quick = matches!(
                op,
                Op::Size { .. } | Op::Global { .. } | Op::Index { .. } | Op::Transpose(_) | Op::Reshape { .. }
            ) || matches!(op, Op::Scalar(op, it) if !op.is_elementary(self.code.ty(it[0]).element));
            if is_quick && !free.iter().any(|var| unknown.contains(var)) {
                unknown.remove(&results[0]);
                return Role::Cheap;
            }
            Role::Repeatable
        };
        forward.statements.iter().map(role).collect()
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
    let (mut sizes, mut repeated) = (FxHashMap::default(), Renaming::default());
    take_sizes(back, &own_variables(params, forward), &mut sizes, &mut repeated);
    back.each_use_mut(&mut |atom| *atom = repeated.get(*atom));
    let mut sizes_of = |vars: &[Var]| vars.iter().filter_map(|var| sizes.remove(var)).flatten().collect::<Vec<_>>();
    let mut statements = sizes_of(params);
    for statement in std::mem::take(&mut forward.statements) {
        let sizes = sizes_of(&statement.results);
        statements.push(statement);
        statements.extend(sizes);
    }
    forward.statements = statements;
}

fn take_sizes(
    body: &mut Body,
    arrays: &FxHashSet<Var>,
    sizes: &mut FxHashMap<Var, Vec<Statement>>,
    repeated: &mut Renaming,
) {
    for mut statement in std::mem::take(&mut body.statements) {
        match statement.op {
            Op::Size { array: Atom::Var(array), .. } if arrays.contains(&array) => {
                let own = sizes.entry(array).or_default();
                match own.iter().find(|it| it.op == statement.op) {
                    Some(first) => repeated.extend(&statement.results, &[first.results[0].into()]),
                    None => own.push(statement),
                }
            }
            _ => {
                statement.op.scopes_mut(|_, body| take_sizes(body, arrays, sizes, repeated));
                body.statements.push(statement);
            }
        }
    }
}

pub(super) fn own_variables(params: &[Var], body: &Body) -> FxHashSet<Var> {
    body.statements.iter().flat_map(|statement| &statement.results).chain(params).copied().collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It takes constant time, and needs nothing saved.
    Cheap,
    Repeatable,
    /// It reads an array that changes in place, all of which would have to be saved.
    Unrepeatable,
}

fn repeats(op: &Op) -> bool {
    op.is_loop() || matches!(op, Op::Map { .. } | Op::Reduce { .. } | Op::Scan { .. } | Op::Call(..))
}

/// The shape of an inner map's output, if that is the same in every row of the map whose body binds `own`.
pub(super) fn row_shape(body: &Body, own: &FxHashSet<Var>, array: Var) -> Option<Vec<Atom>> {
    let Statement { results, op, .. } = body.statements.iter().find(|it| it.results.contains(&array))?;
    let Op::Map { count, accumulators, empty_rows, .. } = op else { return None };
    let row = &empty_rows[results[accumulators.len()..].iter().position(|&it| it == array)?];
    // A size of 0 may stand for one that the type hides.
    let is_fixed = |size: &Atom| size.as_var().map_or(*size != Atom::size(0), |var| !own.contains(&var));
    Some([&[*count], &row[..]].concat()).filter(|shape| shape.iter().all(is_fixed))
}

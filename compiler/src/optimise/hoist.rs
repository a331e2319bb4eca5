//! Moving costly work that doesn't change out of a loop, whole reductions included.
//!
//! It may fail, never end or read memory, so it runs only if the loop would have reached it: in a branch that is taken
//! if there is a first iteration, and after that iteration's checks.

use rustc_hash::FxHashSet;

use super::Pass;
use super::fuse::cheap_map;
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Lambda, Op, Renaming, ScalarOp, Statement, Var, cost};

/// Less than this is not worth a branch.
const LEAST_COST: u64 = 6;
/// Nothing larger is copied for the sake of a check. Each loop around it might copy it again.
const MOST_REHEARSED: usize = 60;

/// Says whether it moved anything.
pub(super) fn hoist(code: &mut Code, body: &mut Body, with_copies: bool, pass: &mut Pass<'_>) -> bool {
    let mut has_moved = false;
    code.rewrite(body, &mut Renaming::default(), &mut |code, statement| {
        let (bound, initial, lambda) = match &mut statement.op {
            Op::For { bound, initial, body } => (*bound, &initial[..], body),
            Op::Sweep(sweep) => match &mut sweep.guard {
                Some(guard) => (sweep.count, &[][..], guard),
                None => (sweep.count, &sweep.initial[..], &mut sweep.body),
            },
            _ => return None,
        };
        let roles = roles(code, lambda, with_copies, pass);
        let moved = || having(&lambda.body, &roles, |role| role == Role::Moves);
        if moved().fold(0u64, |sum, it| sum.saturating_add(cost::of_statement(it, code.types()))) >= LEAST_COST {
            for loop_inside in moved().filter(|it| it.op.is_loop()) {
                pass.notes.add_about(loop_inside.span, "computed once, before the loop at", statement.span);
            }
            move_out(code, bound, initial, lambda, &roles);
            has_moved = true;
        }
        None
    });
    has_moved
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Stays,
    /// It stays, and a copy for the first iteration goes with what moves.
    Repeats,
    Moves,
}

fn having<'b>(body: &'b Body, roles: &'b [Role], test: fn(Role) -> bool) -> impl Iterator<Item = &'b Statement> {
    body.statements.iter().zip(roles).filter(move |it| test(*it.1)).map(|it| it.0)
}

/// Those of the statements up to the last that moves.
fn roles(code: &Code, Lambda { params, body }: &Lambda, with_copies: bool, pass: &Pass<'_>) -> Vec<Role> {
    let (mut varying, mut left_behind) = (FxHashSet::from_iter(params.iter().copied()), FxHashSet::<Var>::default());
    let mut roles = Vec::new();
    for Statement { results, op, .. } in &body.statements {
        let free = op.free_variables();
        let is_pinned = pass.may_trace(op)
            || results.iter().any(|&result| code.ty(result).is_accumulator)
            || free.iter().any(|var| left_behind.contains(var));
        let varies = is_pinned || free.iter().any(|var| varying.contains(var));
        let role = match op {
            _ if is_pinned || varies && !may_rehearse(op) => Role::Stays,
            _ if varies || results.is_empty() => Role::Repeats,
            Op::Sweep(sweep) if cheap_map(sweep, code.types()).is_some() => Role::Repeats,
            Op::Concat(..) if with_copies => Role::Moves,
            Op::Sweep(_) | Op::For { .. } | Op::While { .. } | Op::If { .. } | Op::Call(..) | Op::Foreign(_) => {
                Role::Moves
            }
            _ if code.ty(results[0]).rank == 0 => Role::Moves,
            _ => Role::Repeats,
        };
        if role == Role::Stays && results.is_empty() && !matches!(op, Op::Trace(_)) {
            break;
        }
        varying.extend(results.iter().filter(|_| varies));
        left_behind.extend(results.iter().filter(|_| role == Role::Stays));
        roles.push(role);
    }
    roles.truncate(roles.iter().rposition(|&role| role == Role::Moves).map_or(0, |last| last + 1));
    roles
}

/// Whether a further run of an operation costs little code, and no copy of an array that the loop updates.
fn may_rehearse(op: &Op) -> bool {
    let mut size = 0;
    op.scopes(|_, body| size += body.size());
    size <= MOST_REHEARSED
        && !op.contains(&|op| {
            matches!(
                op,
                Op::Update { .. } | Op::Accumulate { .. } | Op::FromAccumulator(_) | Op::Call(..) | Op::Foreign(_)
            )
        })
}

fn move_out(code: &mut Code, bound: Atom, initial: &[Atom], Lambda { params, body }: &mut Lambda, roles: &[Role]) {
    let moved = having(body, roles, |role| role == Role::Moves);
    let results: Vec<Var> = moved.flat_map(|statement| statement.results.clone()).collect();
    let statements = having(body, roles, |role| role != Role::Stays).cloned().collect();
    let (mut copies, zero) = (Body { statements, results: atoms(&results) }, Atom::zero(code.ty(bound).element));
    copies.remove_dead_code();
    Renaming::new(params, &[&[zero], initial].concat()).refresh(code, &mut copies);
    let (runs, types) = (code.scalar(ScalarOp::Less, &[zero, bound]), code.types_of(&atoms(&results)));
    let blanks = |code: &mut Code| types.into_iter().map(|ty| code.empty(ty)).collect();
    let renaming = Renaming::new(&results, &code.branch(runs, |code| code.append(copies), blanks));
    let mut roles = roles.iter();
    body.statements.retain(|_| roles.next() != Some(&Role::Moves));
    body.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
}

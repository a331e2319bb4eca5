//! Moving costly work that doesn't change out of a loop, whole reductions included.
//!
//! It may fail, never end or read memory, so it runs in a branch that is taken only if the loop would have reached it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Pass;
use super::fuse::cheap_map;
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Lambda, Op, Renaming, ScalarOp, Statement, Var, cost};

/// Less than this is not worth a branch.
const LEAST_COST: u64 = 6;

/// Says whether it moved anything.
pub(super) fn hoist(code: &mut Code, body: &mut Body, pass: &mut Pass<'_>) -> bool {
    let mut has_moved = false;
    code.rewrite(body, &mut Renaming::default(), &mut |code, statement| {
        let (bound, lambda) = match &mut statement.op {
            Op::For { bound, body, .. } => (*bound, body),
            Op::Sweep(sweep) if sweep.guard.is_none() => (sweep.count, &mut sweep.body),
            _ => return None,
        };
        let invariants = Invariants::of(code, lambda, pass);
        let moved =
            || lambda.body.statements.iter().zip(&invariants.roles).filter(|it| *it.1 == Role::Moves).map(|it| it.0);
        if moved().fold(0u64, |sum, it| sum.saturating_add(cost::of_statement(it, code.types()))) >= LEAST_COST {
            for loop_inside in moved().filter(|it| it.op.is_loop()) {
                pass.notes.add_about(loop_inside.span, "computed once, before the loop at", statement.span);
            }
            invariants.move_out(code, bound, &mut lambda.body);
            has_moved = true;
        }
        None
    });
    has_moved
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Varies,
    /// It stays, and a copy goes with what moves.
    Repeats,
    Moves,
}

struct Invariants {
    roles: Vec<Role>,
    /// The invariant parts of the checks that vary, by position. Later statements may count on them.
    conditions: FxHashMap<usize, Vec<Atom>>,
}

impl Invariants {
    fn of(code: &Code, Lambda { params, body }: &Lambda, pass: &Pass<'_>) -> Self {
        let mut varying: FxHashSet<Var> = params.iter().copied().collect();
        let mut scalars = FxHashMap::<Atom, (ScalarOp, &[Atom])>::default();
        let mut this = Self { roles: Vec::new(), conditions: FxHashMap::default() };
        for Statement { results, op, .. } in &body.statements {
            let is_invariant = !pass.may_trace(op)
                && results.iter().all(|&result| !code.ty(result).is_accumulator)
                && op.free_variables().iter().all(|var| !varying.contains(var));
            if let Op::Scalar(op, operands) = op {
                scalars.insert(results[0].into(), (*op, operands));
            }
            if let (Op::Check { condition, .. }, false) = (op, is_invariant) {
                let Some(parts) = invariant_parts(*condition, &scalars, &varying) else { break };
                this.conditions.insert(this.roles.len(), parts);
            }
            this.roles.push(match op {
                _ if !is_invariant => Role::Varies,
                _ if results.is_empty() => Role::Repeats,
                Op::Sweep(sweep) if cheap_map(sweep, code.types()).is_some() => Role::Repeats,
                Op::Sweep(_) | Op::For { .. } | Op::While { .. } | Op::If { .. } | Op::Call(..) | Op::Concat(..) => {
                    Role::Moves
                }
                _ if code.ty(results[0]).rank == 0 => Role::Moves,
                _ => Role::Repeats,
            });
            varying.extend(results.iter().filter(|_| !is_invariant));
        }
        this
    }

    fn move_out(&self, code: &mut Code, bound: Atom, body: &mut Body) {
        let moves = |at: usize| self.roles.get(at) == Some(&Role::Moves);
        let moved = body.statements.iter().enumerate().filter(|&(at, _)| moves(at));
        let results: Vec<Var> = moved.flat_map(|(_, statement)| statement.results.clone()).collect();
        let zero = Atom::zero(code.ty(bound).element);
        let runs = code.scalar(ScalarOp::Less, &[zero, bound]);
        let mut copies = code.body(|code| self.copy_if(code, runs, &body.statements, 0, &results));
        Renaming::default().refresh(code, &mut copies);
        let renaming = Renaming::new(&results, &code.append(copies));
        let mut positions = 0..;
        body.statements.retain(|_| !positions.next().is_some_and(moves));
        body.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
    }

    /// Emits the invariant statements from `start` on in a branch, and gives their `results` or else blanks.
    fn copy_if(
        &self,
        code: &mut Code,
        holds: Atom,
        statements: &[Statement],
        start: usize,
        results: &[Var],
    ) -> Vec<Atom> {
        let copy = |code: &mut Code| {
            for (at, role) in self.roles.iter().enumerate().skip(start) {
                if let Some(parts) = self.conditions.get(&at).filter(|parts| !parts.is_empty()) {
                    let holds = parts.iter().fold(Atom::TRUE, |all, &part| code.scalar(ScalarOp::And, &[all, part]));
                    return self.copy_if(code, holds, statements, at + 1, results);
                }
                if *role != Role::Varies {
                    code.push(statements[at].clone());
                }
            }
            atoms(results)
        };
        let types = code.types_of(&atoms(results));
        code.branch(holds, copy, |code| types.into_iter().map(|ty| code.empty(ty)).collect())
    }
}

/// None if the condition equates something with an invariant, which later statements may then use in its place.
fn invariant_parts(
    condition: Atom,
    scalars: &FxHashMap<Atom, (ScalarOp, &[Atom])>,
    varying: &FxHashSet<Var>,
) -> Option<Vec<Atom>> {
    let varies = |atom: &Atom| atom.as_var().is_some_and(|var| varying.contains(&var));
    let (mut parts, mut pending, mut seen) = (Vec::new(), vec![condition], FxHashSet::default());
    while let Some(part) = pending.pop() {
        match scalars.get(&part) {
            _ if !seen.insert(part) => {}
            _ if !varies(&part) => parts.push(part),
            Some((ScalarOp::And, operands)) => pending.extend(*operands),
            Some((ScalarOp::Equal | ScalarOp::Not, _)) => return None,
            _ => {}
        }
    }
    Some(parts)
}

//! Sequential loops whose steps do so little that a GPU's host is done with one before it could launch a kernel.

use rustc_hash::FxHashSet;

use super::{Body, Op, Statement, Type, Var, cost};

/// Less than a launch costs, even though the host reaches each element through a mirror.
const MOST_COST: u64 = 512;

/// The indices of all sweeps in such loops. A loop inside another doesn't count, as the host would wait for the outer
/// one's kernels.
pub fn sweeps_in_small_steps(body: &Body, types: &[Type]) -> FxHashSet<Var> {
    let mut found = FxHashSet::default();
    for statement @ Statement { op, .. } in &body.statements {
        match op {
            Op::If { .. } => op.scopes(|_, branch| found.extend(sweeps_in_small_steps(branch, types))),
            Op::For { .. } | Op::While { .. } if has_only_small_sweeps(statement, types) => op.scopes(|_, step| {
                step.walk(&mut |it| found.extend(if let Op::Sweep(it) = &it.op { Some(it.index()) } else { None }));
            }),
            _ => {}
        }
    }
    found
}

fn has_only_small_sweeps(statement @ Statement { op, .. }: &Statement, types: &[Type]) -> bool {
    match op {
        Op::Sweep(_) => !op.contains(&has_unknown_cost) && cost::of_statement(statement, types) <= MOST_COST,
        Op::Call(..) | Op::Foreign(_) => false,
        _ => {
            let mut are_small = true;
            op.scopes(|_, body| are_small &= body.statements.iter().all(|it| has_only_small_sweeps(it, types)));
            are_small
        }
    }
}

fn has_unknown_cost(op: &Op) -> bool {
    match op {
        Op::Sweep(sweep) => sweep.count.as_integer().is_none(),
        Op::For { bound, .. } => bound.as_integer().is_none(),
        _ => matches!(op, Op::While { .. } | Op::Call(..) | Op::Foreign(_)),
    }
}

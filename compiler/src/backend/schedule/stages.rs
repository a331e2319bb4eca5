//! When each statement of a sweep's body runs in a strip, given what its folds need of the order of iterations.

use rustc_hash::FxHashSet;

use super::{Accumulators, Setting};
use crate::ir::{Atom, Fold, Op, Renaming, Statement, Sweep, Var};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It needs no earlier iteration.
    Early,
    /// It combines a scan's running values with the iteration's own.
    Step,
    /// It needs those running values, which all lanes have by then.
    Scanned,
    /// It runs for one lane after another.
    Late,
}

/// Whether a fold needs one lane after another. `has_scans` says that scans are done across the lanes.
pub fn is_late(fold: &Fold, has_scans: bool) -> bool {
    !(fold.is_unordered_reduction() || has_scans && matches!(fold, Fold::Scan(_)))
}

/// The carried values that iterations must reach in order, and why if there are any.
pub(super) fn ordered_values(
    sweep: &Sweep,
    accumulators: &Accumulators,
    setting: Setting<'_>,
    has_scans: bool,
) -> (FxHashSet<Var>, Option<&'static str>) {
    let (mut ordered, mut reason) = (FxHashSet::default(), None);
    for (fold, own) in sweep.each_fold().filter(|(fold, _)| is_late(fold, has_scans)) {
        let is_along_rows = |at: usize| {
            accumulators.own_axes(at).last().is_some_and(|axis| axis + 1 == sweep.initial[at].ty(setting.types).rank)
        };
        if !own.clone().all(|at| is_along_rows(at) || accumulators.is_sum(at)) {
            ordered.extend(&sweep.carried()[own]);
            reason = Some(match fold {
                Fold::Reduce(_) => "its operator is not known to commute",
                Fold::Bins(_) | Fold::Scatter => "two iterations may write to one place",
                Fold::Scan(_) | Fold::Serial => "each iteration needs the one before",
            });
        }
    }
    if reason.is_some() {
        // The late statements hand on every reference, so they must have all accumulators.
        ordered.extend(sweep.carried().iter().filter(|var| setting.types[var.0 as usize].rank > 0));
    }
    (ordered, reason)
}

/// Which statements depend on these variables, or follow a check that does.
fn dependents(sweep: &Sweep, mut vars: FxHashSet<Var>) -> Vec<bool> {
    let mut follows_check = false;
    let depends = |statement: &Statement| {
        let depends =
            follows_check || !vars.is_empty() && statement.op.free_variables().iter().any(|var| vars.contains(var));
        vars.extend(statement.results.iter().filter(|_| depends));
        follows_check |= depends && statement.results.is_empty();
        depends
    };
    sweep.body.body.statements.iter().map(depends).collect()
}

/// The stage of each statement. `scanned` are the positions of carried values. None if their step isn't plain arithmetic.
pub(super) fn stages(sweep: &Sweep, ordered: FxHashSet<Var>, scanned: &[usize]) -> Option<Vec<Stage>> {
    let (body, running) = (&sweep.body.body, scanned.iter().map(|&at| sweep.carried()[at]).collect());
    let (is_late, is_scanned) = (dependents(sweep, ordered), dependents(sweep, running));
    let mut needed: FxHashSet<Var> = scanned.iter().filter_map(|&at| body.results[at].as_var()).collect();
    let mut stages = vec![Stage::Early; body.statements.len()];
    for (at, Statement { results, op, .. }) in body.statements.iter().enumerate().rev() {
        let is_needed = results.iter().any(|result| needed.contains(result));
        stages[at] = match (is_late[at], is_scanned[at], is_needed) {
            (true, _, false) => Stage::Late,
            (false, false, _) => Stage::Early,
            (false, true, false) => Stage::Scanned,
            (false, true, true) if matches!(op, Op::Scalar(..)) => Stage::Step,
            _ => return None,
        };
        if stages[at] == Stage::Step {
            needed.extend(op.free_variables());
        }
    }
    Some(stages)
}

/// The part of an iteration that runs for one lane after another.
#[derive(Debug)]
pub struct Late {
    /// The variables that it reads.
    pub inputs: Vec<Var>,
    /// Whether it writes the outputs, because some row needs it.
    pub has_rows: bool,
    /// A condition without which it does nothing.
    pub gate: Option<Atom>,
}

impl Late {
    pub(super) fn of(sweep: &Sweep, stages: &[Stage], has_scans: bool) -> Self {
        let body = &sweep.body.body;
        let statements: Vec<&Statement> =
            body.statements.iter().zip(stages).filter(|it| *it.1 == Stage::Late).map(|it| it.0).collect();
        let ordered = || sweep.each_fold().filter(|it| is_late(it.0, has_scans)).flat_map(|it| it.1);
        let own: FxHashSet<Var> = ordered()
            .map(|at| sweep.carried()[at])
            .chain(statements.iter().flat_map(|it| it.results.clone()))
            .collect();
        let has_rows = sweep.rows().iter().filter_map(|row| row.as_var()).any(|row| own.contains(&row));
        let gate = gate(&statements, ordered().map(|at| (sweep.carried()[at], body.results[at])))
            .filter(|gate| !has_rows && gate.as_var().is_some_and(|var| !own.contains(&var)));
        let results = ordered().map(|at| body.results[at]).chain(sweep.rows().iter().copied().filter(|_| has_rows));
        let mut inputs: Vec<Var> =
            statements.iter().flat_map(|it| it.op.free_variables()).chain(results.filter_map(Atom::as_var)).collect();
        inputs.sort_unstable();
        inputs.dedup();
        inputs.retain(|&var| !own.contains(&var) && Some(var.into()) != gate);
        Self { inputs, has_rows, gate }
    }
}

/// The one condition of statements that are all branches, if each carried value is its own next one where that fails.
fn gate(statements: &[&Statement], mut carried: impl Iterator<Item = (Var, Atom)>) -> Option<Atom> {
    let (mut gate, mut skipped) = (None, Renaming::default());
    for Statement { results, op, .. } in statements {
        let Op::If { condition, otherwise, .. } = op else { return None };
        if gate.get_or_insert(*condition) != condition || !otherwise.statements.is_empty() {
            return None;
        }
        skipped.extend(results, &Vec::from_iter(otherwise.results.iter().map(|&it| skipped.get(it))));
    }
    gate.filter(|_| carried.all(|(present, next)| skipped.get(next) == present.into()))
}

//! Making one branch of two on the same condition, so that each side can reuse what the first computed.
//!
//! ```text
//! a = if c {A} else {B}; s; b = if c {C} else {D}    ▶  a, b = if c {A; s; C} else {B; s; D}
//! ```

use rustc_hash::FxHashSet;

use crate::ir::ScalarOp::{Add, Subtract};
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Op, Renaming, Statement, Var};

/// How many statements back a branch looks for another.
const REACH: usize = 48;

/// Says whether it changed anything. It takes only conditions on the index of a sweep, such as those of a border: lanes
/// agree on them, so they never run both copies of what stood between.
pub fn merge(code: &mut Code, body: &mut Body) -> bool {
    let (mut indices, mut varying) = (FxHashSet::<Atom>::default(), FxHashSet::<Atom>::default());
    body.walk(&mut |Statement { results, op, .. }| match op {
        Op::Sweep(sweep) => {
            indices.insert(sweep.index().into());
            varying.extend(atoms(sweep.carried()));
        }
        Op::Scalar(_, operands) if operands.iter().any(|it| varying.contains(it)) => varying.extend(atoms(results)),
        Op::Scalar(op, operands) if operands.iter().any(|it| indices.contains(it)) => {
            let is_linear =
                (matches!(op, Add | Subtract) || op.is_comparison()) && !operands.iter().all(|it| indices.contains(it));
            if is_linear { &mut indices } else { &mut varying }.extend(atoms(results));
        }
        Op::Index { .. } | Op::If { .. } => varying.extend(atoms(results)),
        _ => {}
    });
    in_body(code, body, &indices)
}

fn in_body(code: &mut Code, body: &mut Body, conditions: &FxHashSet<Atom>) -> bool {
    let (mut done, mut has_merged) = (Vec::<Statement>::new(), false);
    for mut last in std::mem::take(&mut body.statements) {
        last.op.scopes_mut(|_, body| has_merged |= in_body(code, body, conditions));
        match partner(code, &done, &last, conditions) {
            Some(at) => {
                let (mut group, mut inside) = (Vec::new(), FxHashSet::<Var>::default());
                for statement in done.split_off(at).into_iter().chain([last]) {
                    // An index that came out of a branch would no longer be known to be linear.
                    let is_free = matches!(statement.op, Op::Scalar(..))
                        && !statement.op.free_variables().iter().any(|var| inside.contains(var));
                    inside.extend(statement.results.iter().filter(|_| !is_free));
                    if is_free { &mut done } else { &mut group }.push(statement);
                }
                code.aside(&mut done, |code| join(code, group));
                has_merged = true;
            }
            None => done.push(last),
        }
    }
    body.statements = done;
    has_merged
}

fn condition(statement: &Statement) -> Option<Atom> {
    if let Op::If { condition, .. } = statement.op { Some(condition) } else { None }
}

/// The position of an earlier branch on the same condition, if what is between them is smaller than they are.
fn partner(code: &Code, done: &[Statement], last: &Statement, conditions: &FxHashSet<Atom>) -> Option<usize> {
    let wanted = condition(last).filter(|it| conditions.contains(it))?;
    let at = (0..done.len()).rev().take(REACH).find(|&at| condition(&done[at]) == Some(wanted))?;
    let is_plain = |op: &Op| {
        use Op::*;
        matches!(op, Scalar(..) | Index { .. } | Check { .. } | If { .. } | Opaque(_) | Accumulate { .. })
    };
    let gives_array = |it: &Statement| it.results.iter().any(|&it| code.ty(it).is_plain_array());
    let are_plain = done[at..].iter().chain([last]).all(|it| !gives_array(it) && !it.op.contains(&|op| !is_plain(op)));
    (are_plain && done[at + 1..].iter().map(|it| it.op.size()).sum::<usize>() <= done[at].op.size() + last.op.size())
        .then_some(at)
}

fn join(code: &mut Code, mut group: Vec<Statement>) {
    let (wanted, span) = (condition(&group[0]).expect("it is a branch"), group[0].span);
    code.span = span;
    // A check between the branches must not go with them if their results turn out to be unused.
    let has_run = group.iter().any(|it| it.results.is_empty()).then(|| code.aside(&mut group, Code::witness));
    let spent: FxHashSet<Var> = group.iter().flat_map(|it| it.op.free_variables()).collect();
    let is_live = |var: &Var| !(code.ty(*var).is_accumulator && spent.contains(var));
    let results: Vec<Var> = group.iter().flat_map(|it| it.results.clone()).filter(is_live).collect();
    let [then, otherwise] = [Atom::TRUE, Atom::FALSE].map(|holds| {
        let mut side = Body { statements: group.clone(), results: atoms(&results) };
        Renaming::new(&Vec::from_iter(wanted.as_var()), &[holds]).refresh(code, &mut side);
        side
    });
    code.push(Statement { results, op: Op::If { condition: wanted, then, otherwise }, span });
    has_run.into_iter().for_each(|has_run| code.check(has_run, Vec::new()));
}

//! A costly function of each row's reduction gets a loop of its own, where it has the lanes that the reduction had.
//!
//! ```text
//! sweep n |i| tanh (sweep m: reduce ..)    ▶  s = sweep n |i| sweep m: reduce ..;  sweep n |i| tanh s[i]
//! ```

use super::fission::{Cut, Fission};
use crate::ir::code::Code;
use crate::ir::{Body, Fold, Index, Op, Outside, Statement, Sweep};
use crate::optimise::Pass;
use crate::optimise::shapes::Shapes;

/// Inside a sweep, that sweep's tiles or lanes do the same.
pub fn split(code: &mut Code, body: &mut Body, pass: &mut Pass<'_>) {
    for mut statement in std::mem::take(&mut body.statements) {
        let position = statement.sweep().filter(|_| !pass.may_trace(&statement.op)).and_then(|it| reduction(code, it));
        if let Some(parts) = position.and_then(|position| in_two(code, &statement, position)) {
            pass.notes.add(statement.span, "its functions run in a loop of their own");
            body.statements.extend(parts);
            continue;
        }
        if statement.sweep().is_none_or(|sweep| sweep.folds.contains(&Fold::Serial) && sweep.guard.is_none()) {
            statement.op.scopes_mut(|_, body| split(code, body, pass));
        }
        body.statements.push(statement);
    }
}

/// The position of the last loop, if it reduces along rows and only what follows it has costly functions.
fn reduction(code: &Code, sweep: &Sweep) -> Option<usize> {
    let statements = &sweep.body.body.statements;
    let position = statements.iter().rposition(|it| it.op.contains(&Op::is_loop))?;
    let (inner, (before, after)) = (statements[position].sweep()?, statements.split_at(position + 1));
    let is_costly = |op: &Op| matches!(op, Op::Scalar(op, it) if op.is_elementary(code.ty(it[0]).element));
    let has_function = |statements: &[Statement]| statements.iter().any(|it| it.op.contains(&is_costly));
    let own = [sweep, inner].map(|it| Index::At(it.index().into()));
    let reads_row = |op: &Op| matches!(op, Op::Index { indices, .. } if indices.ends_with(&own));
    let is_reduction = inner.outputs.is_empty() && inner.folds.iter().all(Fold::is_unordered_reduction);
    let is_long = inner.count.as_var().is_some() || inner.count.as_integer() >= Some(32);
    let is_gain = is_reduction && is_long && inner.body.body.contains(&reads_row);
    (sweep.guard.is_none() && is_gain && has_function(after) && !has_function(before)).then_some(position)
}

fn in_two(code: &mut Code, statement: &Statement, position: usize) -> Option<Vec<Statement>> {
    let (mut shapes, mut parts) = (Shapes::new(Outside::of(statement.sweep()?)), Vec::new());
    let both = Fission::apply(code, &mut shapes, statement.clone(), &mut [Cut { position, ..Cut::default() }])?;
    code.aside(&mut parts, |code| shapes.finish(code));
    parts.extend(both);
    Some(parts)
}

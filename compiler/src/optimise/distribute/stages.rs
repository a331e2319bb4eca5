//! Loop fission for a sweep whose parts would hinder each other in one loop.
//!
//! ```text
//! sweep n |i| tanh (sweep m: reduce ..)      ▶  s = sweep n |i| sweep m: reduce ..;  sweep n |i| tanh s[i]
//! sweep n |i| { a[i] += x; a[i + 1] += y }   ▶  ys = sweep n |i| { a[i] += x; y };  sweep n |i| a[i + 1] += ys[i]
//! sweep n |i| sweep m |j| a[j] += x          ▶  sweep m |j| a[j] += sweep n: reduce |i| x
//! ```
//!
//! In the first, the reduction has the lanes, so the function would have none. In the others, each load of a vector
//! would wait for a store before it.

use rustc_hash::FxHashSet;

use super::blocks::in_blocks;
use super::fission::{Cut, Fission};
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Fold, Index, Op, Outside, Renaming, Statement, Sweep};
use crate::optimise::Pass;
use crate::optimise::operators::zero_of_sums;
use crate::optimise::shapes::Shapes;
use crate::optimise::sums::{add, additions, as_addition, unthreaded};

/// The scalars of a block stay in the first cache, and its rows in the second.
const SCALARS_IN_BLOCK: i64 = 512;
const ROWS_IN_BLOCK: i64 = 64;
/// A loop that is known to be shorter is left as it is.
const LEAST_COUNT: i128 = 32;

pub fn split(code: &mut Code, body: &mut Body, pass: &mut Pass<'_>) {
    if !body.contains(&Op::is_loop) {
        return;
    }
    let mut changed = body.clone();
    if unthreaded(code, &mut changed, |code, body| in_body(code, body, false, pass)) {
        *body = changed;
    }
}

/// Says whether it changed anything. A sweep that `is_nested` in one with threads or lanes has short arrays anyway.
fn in_body(code: &mut Code, body: &mut Body, is_nested: bool, pass: &mut Pass<'_>) -> bool {
    let (mut renaming, mut has_changed) = (Renaming::default(), false);
    for mut statement in std::mem::take(&mut body.statements) {
        let sweep = statement.sweep().filter(|it| is_open(it) && !pass.may_trace(&statement.op));
        let stages = sweep.and_then(|it| {
            apart_from_overlaps(it)
                .or_else(|| apart_from_functions(code, it).or_else(|| by_columns(it)).filter(|_| !is_nested))
        });
        let Some(Stages { sweep, cuts, block, reason }) = stages else {
            let is_parallel = statement.sweep().is_some_and(|it| !it.folds.contains(&Fold::Serial));
            statement.op.scopes_mut(|_, body| has_changed |= in_body(code, body, is_nested || is_parallel, pass));
            body.statements.push(statement);
            continue;
        };
        code.span = statement.span;
        let values = code.aside(&mut body.statements, |code| match block.filter(|_| !is_nested) {
            Some(most) => in_blocks(code, &sweep, Atom::size(most), |code, block| cut(code, block, &cuts)),
            None => cut(code, sweep, &cuts),
        });
        pass.notes.add(statement.span, reason);
        renaming.extend(&statement.results, &values);
        has_changed = true;
    }
    if !renaming.is_empty() {
        body.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
    }
    has_changed
}

fn is_long(sweep: &Sweep) -> bool {
    sweep.count.as_integer().is_none_or(|count| count >= LEAST_COUNT)
}

fn is_open(sweep: &Sweep) -> bool {
    sweep.guard.is_none() && is_long(sweep) && sweep.outputs.iter().all(|output| output.is_exact)
}

/// A sweep with its statements in the order of their stages.
struct Stages {
    sweep: Sweep,
    cuts: Vec<Place>,
    /// The most iterations of a block, if it needs blocks.
    block: Option<i64>,
    reason: &'static str,
}

#[derive(Clone, Copy)]
enum Place {
    /// So many statements go on to the next stage, with the sweep's results.
    Before(usize),
    /// The last statement becomes a stage of its own.
    Last,
    /// The same for a loop that adds to a row, which then goes outside the one that it was in.
    Columns,
}

/// Emits the stages, or as many as can be cut off, and gives the sweep's results.
fn cut(code: &mut Code, sweep: Sweep, cuts: &[Place]) -> Vec<Atom> {
    let mut later = Vec::new();
    let results = code.aside(&mut later, |code| code.emit_sweep(sweep));
    let mut rest = later.remove(0);
    for &place in cuts {
        let sweep = rest.sweep().expect("it is a sweep");
        let (mut shapes, count) = (Shapes::new(Outside::of(sweep)), sweep.body.body.statements.len());
        let parts = match place {
            Place::Before(moved) => Fission::apply(
                code,
                &mut shapes,
                rest.clone(),
                &mut [Cut { position: count - moved - 1, ..Cut::default() }],
            ),
            Place::Last | Place::Columns => Fission::detach_last(code, &mut shapes, rest.clone()),
        };
        let Some([first, second]) = parts else { break };
        shapes.finish(code);
        rest = match place {
            Place::Before(_) => {
                code.push(first);
                second
            }
            Place::Last => {
                later.push(second);
                first
            }
            Place::Columns => {
                later.push(interchanged(code, second));
                first
            }
        };
    }
    code.push(rest);
    code.append(Body { statements: later, results })
}

/// Cuts after a reduction along rows that costly functions follow, and before any loop after those.
fn apart_from_functions(code: &Code, sweep: &Sweep) -> Option<Stages> {
    let statements = &sweep.body.body.statements;
    let is_costly = |op: &Op| matches!(op, Op::Scalar(op, it) if op.is_elementary(code.ty(it[0]).element));
    let has_loop = |statement: &Statement| statement.op.contains(&Op::is_loop);
    let function =
        statements.iter().position(|it| it.op.contains(&is_costly)).filter(|&at| !has_loop(&statements[at]))?;
    let position = statements[..function].iter().rposition(has_loop)?;
    let inner = statements[position].sweep().filter(|it| is_long(it) && it.outputs.is_empty())?;
    let own = [sweep, inner].map(|it| Index::At(it.index().into()));
    let reads_row = |op: &Op| matches!(op, Op::Index { indices, .. } if indices.ends_with(&own));
    let next = statements[function..].iter().position(has_loop).map(|at| statements.len() - function - at);
    (inner.folds.iter().all(Fold::is_unordered_reduction) && inner.body.body.contains(&reads_row)).then(|| Stages {
        sweep: sweep.clone(),
        cuts: [statements.len() - position - 1].into_iter().chain(next).map(Place::Before).collect(),
        block: next.map(|_| ROWS_IN_BLOCK),
        reason: "its functions run in a loop of their own",
    })
}

/// Gives a stage to each addition along a row of an accumulator that an earlier one adds along too.
fn apart_from_overlaps(sweep: &Sweep) -> Option<Stages> {
    if sweep.body.body.contains(&Op::is_loop) {
        return None;
    }
    let outside = Outside::of(sweep);
    let (mut moving, mut loaded) = (FxHashSet::from_iter([Atom::from(sweep.index())]), FxHashSet::default());
    sweep.body.body.walk(&mut |Statement { results, op, .. }| match op {
        Op::Scalar(_, operands) if !operands.iter().any(|it| loaded.contains(it)) => {
            let moves = operands.iter().any(|it| moving.contains(it));
            moving.extend(moves.then_some(Atom::from(results[0])));
        }
        _ => loaded.extend(atoms(results)),
    });
    // The accumulator from outside of a statement that does nothing but add to it, and the row.
    let row = |statement: &Statement| {
        let nested =
            additions(&statement.op).pop().filter(|_| statement.results.is_empty() && statement.op.size() == 2);
        let (root, indices) = as_addition(statement).map(|it| (it.0, it.1)).or(nested)?;
        let (last, others) = indices.split_last()?;
        let is_fixed = |index: &Index| index.as_at().is_some_and(|at| !moving.contains(&at) && !loaded.contains(&at));
        (outside.has(root) && moving.contains(&last.as_at()?) && others.iter().all(is_fixed))
            .then(|| (root, others.to_vec()))
    };
    let (mut rows, mut sweep) = (FxHashSet::default(), sweep.clone());
    let statements = &mut sweep.body.body.statements;
    let later: Vec<Statement> = statements.extract_if(.., |it| row(it).is_some_and(|row| !rows.insert(row))).collect();
    let cuts = vec![Place::Last; later.len()];
    statements.extend(later);
    let reason = "its additions to one row run in a loop each";
    (!cuts.is_empty()).then_some(Stages { sweep, cuts, block: Some(SCALARS_IN_BLOCK), reason })
}

/// Gives a stage to a loop that adds a multiple of each row of a matrix to one row of an accumulator.
fn by_columns(sweep: &Sweep) -> Option<Stages> {
    let outside = Outside::of(sweep);
    let is_wanted = |statement: &Statement| {
        let inner =
            statement.sweep().filter(|it| statement.results.is_empty() && is_open(it) && outside.has(it.count))?;
        let (last, before) = inner.body.body.statements.split_last()?;
        let ((root, indices, _), own) = (as_addition(last)?, [sweep, inner].map(|it| Index::At(it.index().into())));
        let is_fixed = |index: &Index| index.as_at().is_some_and(|at| outside.has(at));
        let is_one_row = outside.has(root) && indices.strip_suffix(&own[1..])?.iter().all(is_fixed);
        let reads_row = |it: &Statement| matches!(&it.op, Op::Index { indices, .. } if indices.ends_with(&own));
        let is_plain = before.iter().all(|it| matches!(it.op, Op::Scalar(..) | Op::Index { .. }));
        Some(is_one_row && is_plain && before.iter().any(reads_row))
    };
    let position = sweep.body.body.statements.iter().position(|it| is_wanted(it) == Some(true))?;
    let mut sweep = sweep.clone();
    sweep.body.body.statements[position..].rotate_left(1);
    let reason = "its additions to a row are summed down the columns";
    Some(Stages { sweep, cuts: vec![Place::Columns], block: Some(ROWS_IN_BLOCK), reason })
}

/// Swaps a sweep with the one that ends its body, whose one addition goes to a scalar.
fn interchanged(code: &mut Code, mut rows: Statement) -> Statement {
    let own = &mut rows.sweep_mut().expect("it is a sweep").body.body.statements;
    let mut columns = own.pop().expect("it ends with a sweep");
    let inner = &mut columns.sweep_mut().expect("it is a sweep").body.body.statements;
    let last = inner.pop().expect("it ends with an addition");
    let (root, indices, value) = as_addition(&last).expect("it is an addition");
    own.append(inner);
    let ty = code.ty(value);
    let sum = code.aside(inner, |code| code.emit_one(Op::ToAccumulator(zero_of_sums(ty.element)), ty));
    code.aside(own, |code| add(code, sum, Vec::new(), value));
    code.aside(inner, |code| {
        code.push(rows);
        let total = code.emit_one(Op::FromAccumulator(sum), ty);
        add(code, root, indices.to_vec(), total);
    });
    columns
}

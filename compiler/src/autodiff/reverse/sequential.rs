//! Turning the bulk operations that have no rule of their own into loops. The work stays linear for any operator, and
//! of two writes to one place only the last counts.

use rustc_hash::FxHashSet;

use crate::autodiff::activity::Activity;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Index, Op, Operator, Renaming, ScalarOp, Var};

/// The operation on each component, if the operator does nothing but add, multiply or choose between scalars.
pub fn plain_components(Operator { combine, .. }: &Operator) -> Option<Vec<ScalarOp>> {
    use ScalarOp::{Add, Max, Min, Multiply};
    let (left, right) = combine.params.split_at(combine.body.results.len());
    let component = |at: usize| {
        let statement = combine.body.statements.get(at).filter(|it| it.results.len() == 1)?;
        let Op::Scalar(op @ (Add | Multiply | Min | Max), operands) = &statement.op else { return None };
        let is_plain = operands[..] == [left[at].into(), right[at].into()];
        (is_plain && combine.body.results[at] == statement.results[0].into()).then_some(*op)
    };
    (0..left.len()).map(component).collect()
}

fn needs_loop(op: &Op) -> bool {
    match op {
        Op::Reduce { operator, .. } => plain_components(operator).is_none(),
        Op::Scan { operator, .. } | Op::Histogram { operator, .. } => {
            plain_components(operator).is_none_or(|ops| ops.iter().any(|&op| op != ScalarOp::Add))
        }
        Op::Scatter { .. } => true,
        _ => false,
    }
}

/// Replaces those that the sweep of this body will meet. One in a map waits for the copy that runs again.
pub fn make_loops(code: &mut Code, body: &mut Body, active: &Activity) {
    let mut chosen = FxHashSet::default();
    choose(body, active, &mut chosen);
    code.rewrite(body, &mut Renaming::default(), &mut |code, statement| {
        statement.results.first().filter(|first| chosen.contains(first))?;
        Some(match &statement.op {
            Op::Reduce { inputs, operator } => fold(code, inputs, operator, false),
            Op::Scan { inputs, operator } => fold(code, inputs, operator, true),
            Op::Scatter { targets, indices, values } => write(code, targets, indices, values, None),
            Op::Histogram { targets, indices, values, operator } => {
                let is_plain = plain_components(operator).is_some();
                let targets = if is_plain { targets } else { &with_neutral(code, targets, indices.len(), operator) };
                write(code, targets, indices, values, Some(operator))
            }
            _ => return None,
        })
    });
}

/// Collects the first result of each statement to replace.
fn choose(body: &Body, active: &Activity, chosen: &mut FxHashSet<Var>) {
    for statement in body.statements.iter().filter(|statement| active.involves(statement)) {
        if needs_loop(&statement.op) {
            chosen.insert(statement.results[0]);
        }
        if !matches!(statement.op, Op::Map { .. }) {
            statement.op.scopes(|_, body| choose(body, active, chosen));
        }
    }
}

/// A reduction, or with `keeps_prefixes` a scan.
fn fold(code: &mut Code, inputs: &[Atom], operator: &Operator, keeps_prefixes: bool) -> Vec<Atom> {
    let (count, width) = (code.size(inputs[0], 0), inputs.len());
    let mut initial = operator.neutral.clone();
    if keeps_prefixes {
        initial.extend(inputs.iter().map(|&input| code.zeros_like(input)));
    }
    let mut results = code.repeat(count, initial, |code, at, carried| {
        let (so_far, outputs) = carried.split_at(width);
        let rows = code.rows_at(inputs, at);
        let next = code.apply(&operator.combine, &[so_far, &rows].concat());
        let outputs = outputs.iter().zip(&next).map(|(&output, &row)| code.update(output, &[Index::At(at)], row));
        next.iter().copied().chain(outputs).collect()
    });
    results.split_off(results.len() - width)
}

/// Each bin combined with the neutral element. This matters only if the operator changes it, as a saturating sum does
/// to a bin above its limit. Upstream gives such a bin no adjoint even if nothing lands in it.
fn with_neutral(code: &mut Code, bins: &[Atom], axes: usize, operator: &Operator) -> Vec<Atom> {
    if axes == 0 {
        return code.apply(&operator.combine, &[bins, &operator.neutral].concat());
    }
    let shapes = bins.iter().map(|&array| code.row_shape(array)).collect();
    code.map_many(bins, shapes, |code, _, rows| with_neutral(code, rows, axes - 1, operator))
}

/// A scatter, or with an operator a histogram.
fn write(
    code: &mut Code,
    targets: &[Atom],
    indices: &[Atom],
    values: &[Atom],
    operator: Option<&Operator>,
) -> Vec<Atom> {
    let count = code.size(indices[0], 0);
    code.repeat(count, targets.to_vec(), |code, at, targets| {
        let position = code.rows_at(indices, at);
        let is_inside = code.is_inside(targets[0], &position);
        let place: Vec<Index> = position.into_iter().map(Index::At).collect();
        let store = |code: &mut Code| {
            let mut rows = code.rows_at(values, at);
            if let Some(operator) = operator {
                let old: Vec<Atom> = targets.iter().map(|&target| code.extract(target, &place)).collect();
                rows = code.apply(&operator.combine, &[old, rows].concat());
            }
            targets.iter().zip(rows).map(|(&target, row)| code.update(target, &place, row)).collect()
        };
        code.branch(is_inside, store, |_| targets.to_vec())
    })
}

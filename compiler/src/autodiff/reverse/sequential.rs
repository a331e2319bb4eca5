//! Turning the bulk operations that have no rule of their own into loops, or into chunks with a loop each. The work stays linear for any operator, and
//! of two writes to one place only the last counts.

use rustc_hash::FxHashMap;

use super::chunks;
use super::in_place::InPlace;
use crate::autodiff::activity::Activity;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Index, Op, Operator, Renaming, ScalarOp, Statement, Var};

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

/// How an operation is to be run.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Loop,
    Chunks,
}

struct Chooser<'a> {
    active: &'a Activity,
    in_place: InPlace,
    /// By the first result of each statement to replace.
    forms: FxHashMap<Var, Form>,
}

impl Chooser<'_> {
    /// In a row of a map, the rows are the work for threads, and a loop has less to set up.
    fn form(&self, op: &Op, is_in_row: bool) -> Option<Form> {
        use ScalarOp::{Add, Multiply};
        // Only a loop leaves alone the elements of a target that nothing is written to.
        let is_sparse = |targets: &[Atom]| is_in_row || targets.iter().any(|&it| self.in_place.has(it));
        let is_sum = |operator| plain_components(operator).is_some_and(|ops| ops.iter().all(|&op| op == Add));
        let form = |is_loop| if is_loop { Form::Loop } else { Form::Chunks };
        match op {
            Op::Reduce { operator, .. } => plain_components(operator)
                .is_none_or(|ops| is_in_row && ops.contains(&Multiply))
                .then(|| form(is_in_row)),
            Op::Scan { operator, .. } => (!is_sum(operator)).then(|| form(is_in_row)),
            Op::Histogram { targets, operator, .. } => (!is_sum(operator)).then(|| form(is_sparse(targets))),
            Op::Scatter { targets, .. } => is_sparse(targets).then_some(Form::Loop),
            _ => None,
        }
    }

    fn body(&mut self, body: &Body, is_in_row: bool) {
        for Statement { results, op, .. } in body.statements.iter().filter(|it| self.active.involves(it)) {
            self.forms.extend(self.form(op, is_in_row).map(|form| (results[0], form)));
            op.scopes(|_, body| self.body(body, is_in_row || !(op.is_loop() || matches!(op, Op::If { .. }))));
        }
    }
}

/// Replaces those that the sweep of this body will meet.
pub fn make_loops(code: &mut Code, body: &mut Body, active: &Activity, is_in_row: bool) {
    let mut chooser = Chooser { active, in_place: InPlace::of(code, body), forms: FxHashMap::default() };
    chooser.body(body, is_in_row);
    code.rewrite(body, &mut Renaming::default(), &mut |code, statement| {
        let form = *chooser.forms.get(statement.results.first()?)?;
        Some(match (&statement.op, form) {
            (Op::Reduce { inputs, operator }, Form::Loop) => fold(code, inputs, operator, &operator.neutral, false),
            (Op::Reduce { inputs, operator }, Form::Chunks) => chunks::reduce(code, inputs, operator),
            (Op::Scan { inputs, operator }, Form::Loop) => fold(code, inputs, operator, &operator.neutral, true),
            (Op::Scan { inputs, operator }, Form::Chunks) => chunks::scan(code, inputs, operator),
            (Op::Scatter { targets, indices, values }, _) => write(code, targets, indices, values, None),
            (Op::Histogram { targets, indices, values, operator }, _) => {
                // Bins that change in place may be far more than the values.
                let is_plain =
                    plain_components(operator).is_some() || targets.iter().any(|&it| chooser.in_place.has(it));
                let targets = if is_plain { targets } else { &with_neutral(code, targets, indices.len(), operator) };
                match form {
                    Form::Loop => write(code, targets, indices, values, Some(operator)),
                    Form::Chunks => chunks::histogram(code, targets, [indices, values], operator),
                }
            }
            _ => return None,
        })
    });
}

/// A reduction, or with `keeps_prefixes` a scan.
pub fn fold(code: &mut Code, inputs: &[Atom], operator: &Operator, start: &[Atom], keeps_prefixes: bool) -> Vec<Atom> {
    let (count, width) = (code.size(inputs[0], 0), inputs.len());
    let mut initial = start.to_vec();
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
pub fn write(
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

//! Turning each bulk operation into a sweep, which reads its inputs by index.

use std::mem::take;

use rustc_hash::FxHashSet;

use super::operators::{elementwise, plain, sum_operator};
use crate::ir::code::{Code, places, range};
use crate::ir::copies::element;
use crate::ir::{
    Atom, Fold, Function, Index, Lambda, Op, Operator, Output, Renaming, ScalarOp, Statement, Sweep, Type, Var,
};

/// A fold keeps a second copy of its operator. With no limit, operators within operators would double at each level.
const LARGEST_OPERATOR: usize = 2000;

pub fn convert(function: &mut Function) {
    Code::edit(function, |code, lambda| {
        let mut mapped = FxHashSet::default();
        code.rewrite(&mut lambda.body, &mut Renaming::default(), &mut |code, statement| {
            let results = match &mut statement.op {
                &mut Op::Concat(first, second)
                    if code.ty(first).rank == 1 && (mapped.contains(&first) || mapped.contains(&second)) =>
                {
                    concat(code, first, second)
                }
                Op::Map { count, accumulators, inputs, body, empty_rows } => {
                    map(code, *count, take(accumulators), inputs, take(body), take(empty_rows))
                }
                Op::Reduce { inputs, operator } => fold(code, inputs, operator, false),
                Op::Scan { inputs, operator } => fold(code, inputs, operator, true),
                Op::Filter { inputs, predicate } => filter(code, inputs, take(predicate)),
                Op::Scatter { targets, indices, values } => write(code, targets, indices, values, None),
                Op::Histogram { targets, indices, values, operator } => {
                    write(code, targets, indices, values, Some(operator))
                }
                Op::Accumulate { accumulator, indices, value } => {
                    combine_into(code, &[*accumulator], &[], indices, &[*value], None)
                }
                _ => return None,
            };
            if matches!(statement.op, Op::Map { .. } | Op::Concat(..)) {
                mapped.extend(results.iter().copied());
            }
            Some(results)
        });
    });
}

/// Makes a lambda read its last parameters from `inputs`, at `index`.
fn read_rows(code: &Code, lambda: &mut Lambda, inputs: &[Atom], index: Var) {
    let rows = lambda.params.split_off(lambda.params.len() - inputs.len());
    let read = |(row, &array): (Var, &Atom)| {
        let op = Op::Index { array, indices: vec![Index::At(index.into())] };
        Statement { results: vec![row], op, span: code.span }
    };
    lambda.body.statements.splice(..0, rows.into_iter().zip(inputs).map(read));
}

fn like_rows(code: &mut Code, inputs: &[Atom]) -> Vec<Output> {
    inputs.iter().map(|&input| Output { row_shape: code.row_shape(input), is_exact: true }).collect()
}

fn map(
    code: &mut Code,
    count: Atom,
    initial: Vec<Atom>,
    inputs: &[Atom],
    mut body: Lambda,
    empty_rows: Vec<Vec<Atom>>,
) -> Vec<Atom> {
    let index = body.params[0];
    read_rows(code, &mut body, inputs, index);
    let folds = initial.iter().map(|&accumulator| Fold::Bins(sum_operator(code, accumulator))).collect();
    let outputs = empty_rows.into_iter().map(|it| Output { is_exact: it.is_empty(), row_shape: it }).collect();
    code.emit_sweep(Sweep { count, guard: None, initial, folds, body, outputs })
}

/// As a map, it can be fused with those that make its parts.
fn concat(code: &mut Code, first: Atom, second: Atom) -> Vec<Atom> {
    let lengths = [first, second].map(|part| code.size(part, 0));
    let count = code.scalar(ScalarOp::Add, &lengths);
    code.sweep(count, Default::default(), vec![Output::SCALAR], |code, index, _| {
        vec![element(code, &Op::Concat(first, second), &[index], &mut |code, part, at| code.index(part, &places(at)))]
    })
}

fn filter(code: &mut Code, inputs: &[Atom], mut predicate: Lambda) -> Vec<Atom> {
    let (count, outputs, index) = (code.size(inputs[0], 0), like_rows(code, inputs), code.var(Type::I64));
    read_rows(code, &mut predicate, inputs, index);
    predicate.params.push(index);
    let body = code.closure(&[Type::I64], |code, index| code.rows_at(inputs, index[0]));
    code.emit_sweep(Sweep { count, guard: Some(predicate), initial: Vec::new(), folds: Vec::new(), body, outputs })
}

/// How an operator is applied, and shared out.
struct Combining {
    /// It is on scalars if `is_elementwise`.
    combine: Lambda,
    is_elementwise: bool,
    /// The same again, if further threads can start from a scalar.
    shared: Option<Operator>,
}

impl Combining {
    fn of(code: &mut Code, Operator { combine, neutral, is_commutative }: &mut Operator) -> Self {
        let is_scalar = neutral.iter().all(|&it| code.ty(it).rank == 0);
        let on_elements = if is_scalar { Some(take(combine)) } else { elementwise(code, combine) };
        let Some(combine) = on_elements else {
            return Self { combine: take(combine), is_elementwise: false, shared: None };
        };
        let copy = (combine.body.size() <= LARGEST_OPERATOR).then(|| code.copy(&combine));
        let shared = copy.and_then(|copy| {
            let given =
                || Operator { combine: copy.clone(), neutral: neutral.clone(), is_commutative: *is_commutative };
            plain(code, &copy).or_else(|| is_scalar.then(given))
        });
        Self { combine, is_elementwise: true, shared }
    }

    fn folds(&mut self, fold: fn(Operator) -> Fold) -> Vec<Fold> {
        let width = self.combine.body.results.len();
        self.shared.take().map_or_else(|| vec![Fold::Serial; width], |operator| vec![fold(operator)])
    }

    /// Emits the operator on whole values, which uses it up.
    fn apply(self, code: &mut Code, left: &[Atom], right: &[Atom]) -> Vec<Atom> {
        let (Lambda { params, mut body }, span) = (self.combine, code.span);
        let renaming = Renaming::new(&params, &[left, right].concat());
        body.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
        let results = code.append(body);
        code.span = span;
        results.iter().zip(right).for_each(|(&result, &operand)| require_shape(code, result, operand));
        results
    }
}

fn require_shape(code: &mut Code, result: Atom, operand: Atom) {
    let (found, expected) = (code.shape(result), code.shape(operand));
    code.check_shape("the operator must keep the shape of its operands: ", &found, &expected);
}

/// A reduction or a scan.
fn fold(code: &mut Code, inputs: &[Atom], operator: &mut Operator, is_scan: bool) -> Vec<Atom> {
    let (count, initial) = (code.size(inputs[0], 0), operator.neutral.clone());
    let has_arrays = initial.iter().any(|&it| code.ty(it).rank > 0);
    let mut combining = if is_scan && has_arrays {
        Combining { combine: take(&mut operator.combine), is_elementwise: false, shared: None }
    } else {
        Combining::of(code, operator)
    };
    if has_arrays && combining.is_elementwise {
        let state = (initial.iter().map(|&it| code.accumulator(it)).collect(), combining.folds(Fold::Bins));
        let totals = code.sweep(count, state, Vec::new(), |code, index, totals| {
            let rows = code.rows_at(inputs, index);
            combine_into(code, totals, &[], &[], &rows, Some(&combining.combine))
        });
        return totals.iter().zip(&initial).map(|(&total, &like)| code.restore(total, like)).collect();
    }
    let folds = combining.folds(if is_scan { Fold::Scan } else { Fold::Reduce });
    let outputs = if is_scan { like_rows(code, inputs) } else { Vec::new() };
    let mut results = code.sweep(count, (initial, folds), outputs, |code, index, so_far| {
        let rows = code.rows_at(inputs, index);
        combining.apply(code, so_far, &rows).repeat(1 + usize::from(is_scan))
    });
    results.split_off(results.len() - inputs.len())
}

/// A scatter or, with an operator, a histogram.
fn write(
    code: &mut Code,
    targets: &[Atom],
    indices: &[Atom],
    values: &[Atom],
    operator: Option<&mut Operator>,
) -> Vec<Atom> {
    let (count, mut combining) = (code.size(indices[0], 0), operator.map(|it| Combining::of(code, it)));
    let folds = combining.as_mut().map_or_else(|| vec![Fold::Scatter; targets.len()], |it| it.folds(Fold::Bins));
    let initial = targets.iter().map(|&target| code.accumulator(target)).collect();
    let written = code.sweep(count, (initial, folds), Vec::new(), |code, index, accumulators| {
        let (position, rows) = (code.rows_at(indices, index), code.rows_at(values, index));
        let is_inside = code.is_inside(accumulators[0], &position);
        let store = |code: &mut Code| match combining {
            None => update_all(code, accumulators, &position, &rows),
            Some(it) if it.is_elementwise => combine_into(code, accumulators, &position, &[], &rows, Some(&it.combine)),
            Some(combining) => {
                // The operator gets copies, because its results may be views of its operands.
                let old: Vec<Atom> = accumulators.iter().map(|&it| code.extract(it, &places(&position))).collect();
                let new = combining.apply(code, &old, &rows);
                update_all(code, accumulators, &position, &new)
            }
        };
        code.branch(is_inside, store, |_| accumulators.to_vec())
    });
    written.iter().zip(targets).map(|(&accumulator, &target)| code.restore(accumulator, target)).collect()
}

fn update_all(code: &mut Code, accumulators: &[Atom], position: &[Atom], values: &[Atom]) -> Vec<Atom> {
    let update = |(&array, &value): (&Atom, &Atom)| {
        let ty = code.ty(array);
        code.emit_one(Op::Update { array, indices: places(position), value }, ty)
    };
    accumulators.iter().zip(values).map(update).collect()
}

/// Combines each element of `values` into the part of the accumulators at `position` and then `indices`. With no
/// operator, it adds to the one accumulator.
fn combine_into(
    code: &mut Code,
    accumulators: &[Atom],
    position: &[Atom],
    indices: &[Index],
    values: &[Atom],
    combine: Option<&Lambda>,
) -> Vec<Atom> {
    if position.len() == code.ty(accumulators[0]).rank {
        let Some(combine) = combine else { return vec![code.add_at(accumulators[0], &places(position), values[0])] };
        let old: Vec<Atom> = accumulators.iter().map(|&it| code.index(it, &places(position))).collect();
        let new = code.apply(combine, &[&old, values].concat());
        return update_all(code, accumulators, position, &new);
    }
    let rest = indices.get(1..).unwrap_or_default();
    match indices.first().copied().unwrap_or_else(|| range(Atom::size(0), code.size(values[0], 0))) {
        Index::At(at) => combine_into(code, accumulators, &[position, &[at]].concat(), rest, values, combine),
        Index::Range { start, count, stride } => {
            let state = (accumulators.to_vec(), vec![Fold::Serial; accumulators.len()]);
            code.sweep(count, state, Vec::new(), |code, index, accumulators| {
                let (travel, rows) = (code.scalar(ScalarOp::Multiply, &[index, stride]), code.rows_at(values, index));
                let at = code.scalar(ScalarOp::Add, &[start, travel]);
                combine_into(code, accumulators, &[position, &[at]].concat(), rest, &rows, combine)
            })
        }
    }
}

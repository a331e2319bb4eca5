//! Forward mode. Each active variable gets a tangent of its own type and shape, which travels with it.

use rustc_hash::FxHashMap;

use super::activity::Activity;
use super::functions::{Derivative, Functions};
use super::gaps::Gaps;
use super::scalar_rules::Partial;
use super::{pick, prepare};
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Lambda, Op, Operator, ScalarOp, Statement, Var};

/// Which parameters and results have tangents. Those come after the others.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    params: Vec<bool>,
    results: Vec<bool>,
}

/// Emits the code for a `Jvp`, and gives its results.
pub fn jvp(
    functions: &mut Functions,
    code: &mut Code,
    function: &Lambda,
    inputs: &[Atom],
    seeds: &[Atom],
) -> Vec<Atom> {
    let signature = Signature { params: vec![true; inputs.len()], results: vec![true; function.body.results.len()] };
    let lambda = with_tangents(functions, code, function, &signature, false);
    code.apply(&lambda, &[inputs, seeds].concat())
}

pub fn tangent_lambda(functions: &mut Functions, code: &mut Code, lambda: &Lambda, signature: &Signature) -> Lambda {
    with_tangents(functions, code, lambda, signature, true)
}

/// `has_gaps` is about the tangents of the parameters.
fn with_tangents(
    functions: &mut Functions,
    code: &mut Code,
    lambda: &Lambda,
    signature: &Signature,
    has_gaps: bool,
) -> Lambda {
    let mut lambda = prepare::prepare(functions, code, lambda);
    prepare::drop_custom_adjoints(code, &mut lambda.body);
    let inputs = pick(&lambda.params, &signature.params);
    let active =
        Activity::of(inputs.clone()).inside(code, &lambda.body, pick(&lambda.body.results, &signature.results));
    let gaps = Gaps::in_tangents(code, &lambda.body, if has_gaps { &inputs } else { &[] });
    let mut forward = Forward { functions, code, active, gaps, tangents: FxHashMap::default() };
    lambda.params.extend(forward.bind(&inputs));
    forward.body(&mut lambda.body, &signature.results);
    lambda
}

struct Forward<'a> {
    functions: &'a mut Functions,
    code: &'a mut Code,
    active: Activity,
    gaps: Gaps,
    tangents: FxHashMap<Atom, Atom>,
}

impl Forward<'_> {
    /// New variables for the tangents of these.
    fn bind(&mut self, vars: &[Var]) -> Vec<Var> {
        let tangents = self.code.vars_like(vars);
        self.tangents.extend(atoms(vars).into_iter().zip(atoms(&tangents)));
        tangents
    }

    fn tangent(&mut self, value: Atom) -> Atom {
        self.tangents.get(&value).copied().unwrap_or_else(|| self.code.blank(value))
    }

    /// Follows the values with the tangents of those that are flagged.
    fn add_values(&mut self, values: &mut Vec<Atom>, flags: &[bool]) {
        let tangents: Vec<Atom> = pick(values, flags).into_iter().map(|value| self.tangent(value)).collect();
        values.extend(tangents);
    }

    /// Gives tangents to the flagged variables from `first` on, and puts them right after the last that has a flag.
    fn add_vars(&mut self, vars: &mut Vec<Var>, first: usize, flags: &[bool]) {
        let (tangents, end) = (self.bind(&pick(&vars[first..], flags)), first + flags.len());
        vars.splice(end..end, tangents);
    }

    /// Differentiates a body, and follows its results with the tangents of those that are flagged.
    fn body(&mut self, body: &mut Body, flags: &[bool]) {
        self.code.open();
        for mut statement in std::mem::take(&mut body.statements) {
            self.code.span = statement.span;
            match &statement.op {
                _ if !self.active.involves(&statement) => self.code.push(statement),
                Op::Scalar(op, operands) => {
                    let (op, operands, result) = (*op, operands.clone(), statement.results[0].into());
                    self.code.push(statement);
                    self.scalar(op, &operands, result);
                }
                _ => {
                    self.statement(&mut statement);
                    self.code.push(statement);
                }
            }
        }
        self.add_values(&mut body.results, flags);
        *body = self.code.close(std::mem::take(&mut body.results));
    }

    fn scalar(&mut self, op: ScalarOp, operands: &[Atom], result: Atom) {
        let ty = self.code.ty(result).element;
        let term = |(position, operand): (usize, &Atom)| {
            let may_be_gap = self.gaps.has(*operand);
            Partial { op, operands, result, position, may_be_gap }.times(self.code, *self.tangents.get(operand)?, ty)
        };
        let terms: Vec<Atom> = operands.iter().enumerate().filter_map(term).collect();
        self.tangents.extend(terms.into_iter().reduce(|sum, term| self.code.add(sum, term)).map(|sum| (result, sum)));
    }

    /// Makes a statement give tangents too, or emits another that does.
    fn statement(&mut self, statement: &mut Statement) {
        let Statement { results, op, span } = statement;
        let mut flags = self.active.flags(results);
        match op {
            Op::Call(function, arguments) => {
                let signature = Signature { params: self.active.flags(arguments), results: flags.clone() };
                self.add_values(arguments, &signature.params);
                *function = self.functions.derivative(*function, Derivative::Tangent(signature), *span);
            }
            Op::If { then, otherwise, .. } => {
                self.body(then, &flags);
                self.body(otherwise, &flags);
            }
            Op::For { initial, body, .. } => flags = self.carried(initial, body, 1),
            Op::While { initial, condition, body } => {
                flags = self.carried(initial, body, 0);
                self.add_vars(&mut condition.params, 0, &flags);
            }
            Op::Map { accumulators, inputs, body, empty_rows, .. } => {
                let count = accumulators.len();
                let params = self.active.flags(&body.params[1..]);
                let ((shared, rows), outputs) = (params.split_at(count), &flags[count..]);
                self.add_values(accumulators, shared);
                self.add_values(inputs, rows);
                self.add_vars(&mut body.params, 1 + count, rows);
                self.add_vars(&mut body.params, 1, shared);
                self.body(&mut body.body, &[shared, outputs].concat());
                // The tangents of the accumulators go before the outputs.
                let added = accumulators.len() - count;
                body.body.results[count..flags.len() + added].rotate_right(added);
                let shapes = empty_rows.iter().zip(outputs).filter(|(_, flag)| **flag).map(|(shape, _)| shape.clone());
                empty_rows.extend(shapes.collect::<Vec<_>>());
                self.add_vars(results, count, outputs);
                return self.add_vars(results, 0, shared);
            }
            Op::Reduce { inputs, operator } | Op::Scan { inputs, operator } => {
                self.add_values(inputs, &flags);
                self.operator(operator, &flags);
                // Where an operator chooses, a tie gives the same value in either order but another tangent.
                use ScalarOp::{Max, Min, Select};
                let chooses = |op: &Op| matches!(op, Op::If { .. } | Op::Call(..) | Op::Scalar(Min | Max | Select, _));
                operator.is_commutative &= !operator.combine.body.contains(&chooses);
            }
            Op::Filter { inputs, predicate } => {
                self.add_values(inputs, &flags);
                self.add_vars(&mut predicate.params, 0, &flags);
            }
            Op::Scatter { targets, values, .. } => {
                self.add_values(targets, &flags);
                self.add_values(values, &flags);
            }
            Op::Histogram { targets, values, operator, .. } => {
                self.add_values(targets, &flags);
                self.add_values(values, &flags);
                self.operator(operator, &flags);
            }
            _ => {
                let tangent = self.linear(op.clone(), results[0]);
                self.tangents.insert(results[0].into(), tangent);
                return;
            }
        }
        self.add_vars(results, 0, &flags);
    }

    /// Gives the flags of the carried values that have tangents.
    fn carried(&mut self, initial: &mut Vec<Atom>, body: &mut Lambda, first_param: usize) -> Vec<bool> {
        let flags = self.active.flags(&body.params[first_param..]);
        self.add_values(initial, &flags);
        self.add_vars(&mut body.params, first_param, &flags);
        self.body(&mut body.body, &flags);
        flags
    }

    fn operator(&mut self, Operator { combine, neutral, .. }: &mut Operator, flags: &[bool]) {
        self.add_values(neutral, flags);
        self.add_vars(&mut combine.params, flags.len(), flags);
        self.add_vars(&mut combine.params, 0, flags);
        self.body(&mut combine.body, flags);
    }

    /// The tangent of an operation that only moves or adds its data, which is the same operation on the tangents.
    fn linear(&mut self, mut op: Op, result: Var) -> Atom {
        let data = match &mut op {
            Op::Iota(count) => {
                let tangent = self.tangent(*count);
                return self.code.replicate(*count, tangent);
            }
            Op::Stack(rows) => rows.iter_mut().collect(),
            Op::Opaque(value)
            | Op::Replicate { value, .. }
            | Op::Index { array: value, .. }
            | Op::Transpose(value)
            | Op::Reshape { array: value, .. }
            | Op::Copy(value)
            | Op::ToAccumulator(value)
            | Op::FromAccumulator(value) => vec![value],
            Op::Update { array, value, .. }
            | Op::Accumulate { accumulator: array, value, .. }
            | Op::Concat(array, value) => vec![array, value],
            _ => unreachable!("the other operations are never active, or have rules of their own"),
        };
        data.into_iter().for_each(|value| *value = self.tangent(*value));
        let ty = self.code.ty(result);
        self.code.emit_one(op, ty)
    }
}

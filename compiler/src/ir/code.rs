//! The builder, with the shorthands that passes are written in.

use std::ops::{Deref, DerefMut};

use super::{
    Atom, Body, Builder, Constant, Fold, Function, Index, Lambda, Op, Operator, Output, Piece, Renaming, ScalarOp,
    Statement, Sweep, Type, Var,
};
use crate::scalar::Scalar;

pub struct Code(Builder);

impl Deref for Code {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.0
    }
}

impl DerefMut for Code {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.0
    }
}

pub fn atoms(vars: &[Var]) -> Vec<Atom> {
    vars.iter().map(|&var| var.into()).collect()
}

/// The indices of one position.
pub fn places(position: &[Atom]) -> Vec<Index> {
    position.iter().copied().map(Index::At).collect()
}

pub fn range(start: Atom, count: Atom) -> Index {
    Index::Range { start, count, stride: Atom::size(1) }
}

/// How two derivatives of this type add up.
pub fn addition(element: Scalar) -> ScalarOp {
    if element == Scalar::Bool { ScalarOp::Or } else { ScalarOp::Add }
}

/// Rewriting code.
impl Code {
    pub fn edit<T>(function: &mut Function, change: impl FnOnce(&mut Self, &mut Lambda) -> T) -> T {
        let Function { name, mut lambda, types } = std::mem::take(function);
        let mut code = Self(Builder::with_types(types));
        let outcome = change(&mut code, &mut lambda);
        *function = code.0.finish(name, lambda);
        outcome
    }

    /// Offers each statement to `replace`, inner ones first. That may emit others instead, and give their values.
    pub fn rewrite(
        &mut self,
        body: &mut Body,
        renaming: &mut Renaming,
        replace: &mut dyn FnMut(&mut Self, &mut Statement) -> Option<Vec<Atom>>,
    ) {
        self.open();
        for mut statement in std::mem::take(&mut body.statements) {
            statement.op.operands_mut(|operand| *operand = renaming.get(*operand));
            statement.op.scopes_mut(|_, body| self.rewrite(body, renaming, replace));
            self.span = statement.span;
            match replace(self, &mut statement) {
                Some(values) => renaming.extend(&statement.results, &values),
                None => self.push(statement),
            }
        }
        *body = self.close(body.results.iter().map(|&result| renaming.get(result)).collect());
    }

    /// A copy that binds new variables.
    pub fn copy(&mut self, lambda: &Lambda) -> Lambda {
        let (mut copy, mut renaming) = (lambda.clone(), Renaming::default());
        renaming.rebind(self, &mut copy.params);
        renaming.refresh(self, &mut copy.body);
        copy
    }

    /// Emits a copy of a lambda's body for these arguments.
    pub fn apply(&mut self, lambda: &Lambda, arguments: &[Atom]) -> Vec<Atom> {
        let mut body = lambda.body.clone();
        Renaming::new(&lambda.params, arguments).refresh(self, &mut body);
        self.append(body)
    }

    /// Emits a body as it is.
    pub fn append(&mut self, body: Body) -> Vec<Atom> {
        body.statements.into_iter().for_each(|statement| self.push(statement));
        body.results
    }

    /// Emits to the end of `statements`, and not to the open body.
    pub fn aside<T>(&mut self, statements: &mut Vec<Statement>, build: impl FnOnce(&mut Self) -> T) -> T {
        self.open();
        let value = build(self);
        statements.extend(self.close(Vec::new()).statements);
        value
    }

    pub fn vars(&mut self, types: &[Type]) -> Vec<Var> {
        types.iter().map(|&ty| self.var(ty)).collect()
    }

    pub fn vars_like(&mut self, values: &[impl Into<Atom> + Copy]) -> Vec<Var> {
        values.iter().map(|&value| self.0.var(self.0.ty(value))).collect()
    }
}

/// Control flow and bulk operations.
impl Code {
    pub fn body(&mut self, build: impl FnOnce(&mut Self) -> Vec<Atom>) -> Body {
        self.open();
        let results = build(self);
        self.close(results)
    }

    pub fn closure(&mut self, params: &[Type], build: impl FnOnce(&mut Self, &[Atom]) -> Vec<Atom>) -> Lambda {
        let params = self.vars(params);
        Lambda { body: self.body(|code| build(code, &atoms(&params))), params }
    }

    pub fn branch(
        &mut self,
        condition: Atom,
        then: impl FnOnce(&mut Self) -> Vec<Atom>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Atom>,
    ) -> Vec<Atom> {
        let (then, otherwise) = (self.body(then), self.body(otherwise));
        let types = self.types_of(&then.results);
        self.emit(Op::If { condition, then, otherwise }, &types)
    }

    /// A loop whose `step` takes the index and the carried values.
    pub fn repeat(
        &mut self,
        count: Atom,
        initial: Vec<Atom>,
        step: impl FnOnce(&mut Self, Atom, &[Atom]) -> Vec<Atom>,
    ) -> Vec<Atom> {
        let types = self.types_of(&initial);
        let params = [&[Type::I64], &types[..]].concat();
        let body = self.closure(&params, |code, params| step(code, params[0], &params[1..]));
        self.emit(Op::For { bound: count, initial, body }, &types)
    }

    /// A sweep with no guard, whose `step` takes the index and the carried values.
    pub fn sweep(
        &mut self,
        count: Atom,
        (initial, folds): (Vec<Atom>, Vec<Fold>),
        outputs: Vec<Output>,
        step: impl FnOnce(&mut Self, Atom, &[Atom]) -> Vec<Atom>,
    ) -> Vec<Atom> {
        let params = [vec![Type::I64], self.types_of(&initial)].concat();
        let body = self.closure(&params, |code, params| step(code, params[0], &params[1..]));
        self.emit_sweep(Sweep { count, guard: None, initial, folds, body, outputs })
    }

    pub fn emit_sweep(&mut self, sweep: Sweep) -> Vec<Atom> {
        let outputs = sweep.rows().iter().map(|&row| self.ty(row).stacked());
        let passed = sweep.guard.as_ref().map(|_| Type::I64);
        let types: Vec<Type> = self.types_of(&sweep.initial).into_iter().chain(outputs).chain(passed).collect();
        self.emit(Op::Sweep(Box::new(sweep)), &types)
    }

    /// Has a sweep with no guard give one more value of its body.
    pub fn add_output(&mut self, statement: &mut Statement, row: Atom, output: Output) -> Var {
        let (sweep, ty) = (statement.sweep_mut().expect("it is a sweep"), self.ty(row).stacked());
        sweep.body.body.results.push(row);
        sweep.outputs.push(output);
        statement.results.push(self.var(ty));
        statement.results[statement.results.len() - 1]
    }

    /// A map whose outputs have rows of these shapes. `build` takes the index and a row of each input.
    pub fn map_many(
        &mut self,
        inputs: &[Atom],
        shapes: Vec<Vec<Atom>>,
        build: impl FnOnce(&mut Self, Atom, &[Atom]) -> Vec<Atom>,
    ) -> Vec<Atom> {
        let count = self.size(inputs[0], 0);
        let params: Vec<Type> = [Type::I64].into_iter().chain(inputs.iter().map(|&it| self.ty(it).row())).collect();
        let body = self.closure(&params, |code, params| build(code, params[0], &params[1..]));
        self.map(count, inputs.to_vec(), body, shapes)
    }

    /// As [`Self::map_many`], with one output.
    pub fn map_rows(
        &mut self,
        inputs: &[Atom],
        shape: Vec<Atom>,
        build: impl FnOnce(&mut Self, Atom, &[Atom]) -> Atom,
    ) -> Atom {
        self.map_many(inputs, vec![shape], |code, at, rows| vec![build(code, at, rows)])[0]
    }

    /// A commutative scalar operation on two scalars, or on each pair of elements of two arrays.
    pub fn elementwise(&mut self, op: ScalarOp, left: Atom, right: Atom) -> Atom {
        if self.ty(left).rank == 0 {
            return self.scalar(op, &[left, right]);
        }
        let row = self.row_shape(left);
        self.map_rows(&[left, right], row, |code, _, rows| code.elementwise(op, rows[0], rows[1]))
    }

    pub fn operator(&mut self, op: ScalarOp, neutral: Atom) -> Operator {
        let params = [self.ty(neutral); 2];
        let combine = self.closure(&params, |code, rows| vec![code.elementwise(op, rows[0], rows[1])]);
        Operator { combine, neutral: vec![neutral], is_commutative: true }
    }

    pub fn reduce(&mut self, op: ScalarOp, neutral: Atom, array: Atom) -> Atom {
        let (operator, ty) = (self.operator(op, neutral), self.ty(neutral));
        self.emit_one(Op::Reduce { inputs: vec![array], operator }, ty)
    }

    pub fn scan(&mut self, op: ScalarOp, neutral: Atom, array: Atom) -> Atom {
        let operator = self.operator(op, neutral);
        self.emit_like(Op::Scan { inputs: vec![array], operator }, array)
    }

    /// The sum of an array's rows.
    pub fn sum(&mut self, array: Atom) -> Atom {
        let (element, row) = (self.ty(array).element, self.row_shape(array));
        let zero = self.zeros(element, &row);
        self.reduce(addition(element), zero, array)
    }
}

/// Values.
impl Code {
    pub fn number(&self, like: Atom, value: f64) -> Atom {
        let ty = self.ty(like).element;
        if ty.is_float() { Constant::float(ty, value) } else { Constant::integer(ty, value as i128) }.into()
    }

    /// The sum of two derivatives.
    pub fn add(&mut self, left: Atom, right: Atom) -> Atom {
        self.elementwise(addition(self.ty(left).element), left, right)
    }

    /// Adds to a part of an array or an accumulator.
    pub fn add_at(&mut self, array: Atom, indices: &[Index], value: Atom) -> Atom {
        let accumulator = self.accumulator(array);
        let ty = self.ty(accumulator);
        let sum = self.emit_one(Op::Accumulate { accumulator, indices: indices.to_vec(), value }, ty);
        self.restore(sum, array)
    }

    /// Whether every condition holds.
    pub fn all(&mut self, conditions: impl IntoIterator<Item = Atom>) -> Atom {
        conditions.into_iter().reduce(|all, one| self.scalar(ScalarOp::And, &[all, one])).unwrap_or(Atom::TRUE)
    }

    pub fn product(&mut self, sizes: &[Atom]) -> Atom {
        sizes.iter().fold(Atom::size(1), |product, &size| self.scalar(ScalarOp::Multiply, &[product, size]))
    }

    /// How many parts of a positive length a count needs.
    pub fn divide_up(&mut self, count: Atom, length: Atom) -> Atom {
        let last = self.scalar(ScalarOp::Subtract, &[count, Atom::size(1)]);
        let before = self.scalar(ScalarOp::Divide, &[last, length]);
        self.scalar(ScalarOp::Add, &[before, Atom::size(1)])
    }

    /// How many parts of at most a positive length a count needs, and the least length of all but the last.
    pub fn even_parts(&mut self, count: Atom, most: Atom) -> (Atom, Atom) {
        let positive = self.scalar(ScalarOp::Max, &[count, Atom::size(1)]);
        let least = self.divide_up(positive, most);
        let length = self.divide_up(positive, least);
        (self.divide_up(count, length), length)
    }

    /// The first `count` rows of an array's rows.
    pub fn ungrouped(&mut self, array: Atom, count: Atom) -> Atom {
        let shape = self.shape(array);
        let rows = self.product(&shape[..2]);
        let flat = self.reshape(array, &[&[rows], &shape[2..]].concat());
        self.index(flat, &[range(Atom::size(0), count)])
    }

    /// An array with zeros after it, up to so many rows.
    pub fn padded(&mut self, array: Atom, rows: Atom) -> Atom {
        let (mut shape, element) = (self.shape(array), self.ty(array).element);
        shape[0] = self.scalar(ScalarOp::Subtract, &[rows, shape[0]]);
        let zeros = self.zeros(element, &shape);
        self.concat(array, zeros)
    }

    /// Zeros in the shape of a value or an accumulator.
    pub fn zeros_like(&mut self, value: Atom) -> Atom {
        let (element, shape) = (self.ty(value).element, self.shape(value));
        self.zeros(element, &shape)
    }

    /// As [`Self::zeros_like`], but an accumulator for an accumulator.
    pub fn blank(&mut self, value: Atom) -> Atom {
        let zeros = self.zeros_like(value);
        if self.ty(value).is_accumulator { self.accumulator(zeros) } else { zeros }
    }

    /// A value of a type with no elements, or zero.
    pub fn empty(&mut self, ty: Type) -> Atom {
        self.zeros(ty.element, &vec![Atom::size(0); ty.rank])
    }

    pub fn row_shape(&mut self, array: Atom) -> Vec<Atom> {
        (1..self.ty(array).rank).map(|axis| self.size(array, axis)).collect()
    }

    /// The part of an array at `indices`, of which there may be none.
    pub fn part(&mut self, array: Atom, indices: &[Index]) -> Atom {
        if indices.is_empty() { array } else { self.index(array, indices) }
    }

    /// As [`Self::part`], but sharing no memory with the array, which can then be updated in place.
    pub fn extract(&mut self, array: Atom, indices: &[Index]) -> Atom {
        let part = self.part(array, indices);
        if self.ty(part).rank == 0 { part } else { self.emit_like(Op::Copy(part), part) }
    }

    pub fn rows_at(&mut self, arrays: &[Atom], at: Atom) -> Vec<Atom> {
        arrays.iter().map(|&array| self.index(array, &[Index::At(at)])).collect()
    }

    pub fn reversed(&mut self, array: Atom) -> Atom {
        let count = self.size(array, 0);
        let start = self.scalar(ScalarOp::Subtract, &[count, Atom::size(1)]);
        self.index(array, &[Index::Range { start, count, stride: Atom::size(-1) }])
    }

    pub fn concat(&mut self, first: Atom, second: Atom) -> Atom {
        let ty = self.ty(first);
        self.emit_one(Op::Concat(first, second), ty)
    }

    /// Whether a position is inside an array.
    pub fn is_inside(&mut self, array: Atom, position: &[Atom]) -> Atom {
        position.iter().enumerate().fold(Atom::TRUE, |so_far, (axis, &at)| {
            let size = self.size(array, axis);
            let above = self.scalar(ScalarOp::LessEqual, &[Atom::size(0), at]);
            let below = self.scalar(ScalarOp::Less, &[at, size]);
            [above, below].into_iter().fold(so_far, |all, one| self.scalar(ScalarOp::And, &[all, one]))
        })
    }

    /// Fails with `rule`, and both shapes, unless they are equal.
    pub fn check_shape(&mut self, rule: &str, found: &[Atom], expected: &[Atom]) {
        let is_same = found.iter().zip(expected).fold(Atom::TRUE, |so_far, (&a, &b)| {
            let is_equal = self.scalar(ScalarOp::Equal, &[a, b]);
            self.scalar(ScalarOp::And, &[so_far, is_equal])
        });
        let text = |text: &str| Piece::Text(text.into());
        let shape =
            |sizes: &[Atom]| Vec::from_iter(sizes.iter().flat_map(|&it| [text("["), Piece::Value(it), text("]")]));
        self.check(
            is_same,
            [vec![text(rule)], shape(found), vec![text(" cannot match shape ")], shape(expected)].concat(),
        );
    }

    /// A truth that can only be had by running the code that it is in. A check of it keeps that code's own checks.
    pub fn witness(&mut self) -> Atom {
        self.emit_one(Op::Opaque(Atom::TRUE), Type::BOOL)
    }

    /// An array as an accumulator, unless it is one.
    pub fn accumulator(&mut self, array: Atom) -> Atom {
        let ty = self.ty(array);
        if ty.is_accumulator {
            array
        } else {
            self.emit_one(Op::ToAccumulator(array), Type { is_accumulator: true, ..ty })
        }
    }

    /// An accumulator as an array, unless `like` is an accumulator too.
    pub fn restore(&mut self, accumulator: Atom, like: Atom) -> Atom {
        let ty = self.ty(like);
        if ty.is_accumulator { accumulator } else { self.emit_one(Op::FromAccumulator(accumulator), ty) }
    }
}

//! The type rule of each operation.

use super::{Op, State, Verdict, Verifier, require, same, scalars, signature};
use crate::ir::{Atom, Fold, Index, Lambda, Operator, Piece, Sweep, Type};
use crate::scalar::Scalar;

impl Verifier<'_> {
    /// The types of an operation's results. `declared` is that of the first, which a conversion has no other way to say.
    pub(super) fn operation(&mut self, op: &Op, declared: Option<Type>) -> Verdict<Vec<Type>> {
        Ok(match op {
            Op::Scalar(op, operands) => {
                let operands = operands.iter().map(|&operand| self.scalar(operand)).collect::<Verdict<Vec<_>>>()?;
                let result = scalars::result(*op, &operands, declared.map(|ty| ty.element));
                vec![Type::scalar(result.ok_or_else(|| format!("{op:?} does not take {operands:?}"))?)]
            }
            Op::Check { condition, message } => {
                self.expect(*condition, Type::BOOL)?;
                shown(message).try_for_each(|value| self.scalar(value).map(drop))?;
                Vec::new()
            }
            Op::Trace(message) => {
                shown(message).try_for_each(|value| self.value(value).map(drop))?;
                Vec::new()
            }
            Op::MayBeNan(value) => self.value(*value).map(|_| vec![Type::BOOL])?,
            Op::Opaque(value) => vec![self.value(*value)?],
            Op::Tunable { default, .. } => vec![self.expect(*default, Type::I64)?],
            Op::Global { function, result } => {
                let global = signature(self.signatures, *function)?;
                require(global.global.is_some(), || format!("{function} is not a global"))?;
                let is_ready = self.own.global.is_none() || global.global < self.own.global;
                require(is_ready, || format!("global {function} has not run yet"))?;
                vec![*global.results.get(*result).ok_or_else(|| format!("{function} has no result {result}"))?]
            }
            Op::Call(function, arguments) => {
                let callee = signature(self.signatures, *function)?;
                same("arguments", &self.pass_all(arguments)?, &callee.params)?;
                callee.results.clone()
            }
            Op::Foreign(foreign) => {
                self.sizes(&foreign.sizes)?;
                self.values(&foreign.arguments)?;
                foreign.results.iter().try_for_each(|(_, shape)| self.sizes(shape))?;
                foreign.results.iter().map(|(element, shape)| Type::array(*element, shape.len())).collect()
            }
            Op::If { condition, then, otherwise } => {
                self.expect(*condition, Type::BOOL)?;
                self.branches(then, otherwise)?
            }
            Op::For { bound, initial, body } => {
                let index = self.scalar(*bound)?;
                require(index.is_integer(), || format!("the bound {bound} is not an integer"))?;
                let carried = self.pass_all(initial)?;
                self.typed_lambda(body, &[&[Type::scalar(index)], &carried[..]].concat(), &carried)?;
                carried
            }
            Op::While { initial, condition, body } => {
                let carried = self.pass_all(initial)?;
                self.typed_lambda(condition, &carried, &[Type::BOOL])?;
                self.typed_lambda(body, &carried, &carried)?;
                carried
            }

            Op::Size { array, axis } => {
                require(*axis < self.peek(*array)?.rank, || format!("{array} has no axis {axis}"))?;
                vec![Type::I64]
            }
            Op::Stack(rows) => {
                let row = self.value(*rows.first().ok_or("there are no rows")?)?;
                rows.iter().try_for_each(|&other| self.expect(other, row).map(drop))?;
                vec![row.stacked()]
            }
            Op::Iota(count) => vec![self.expect(*count, Type::I64)?.stacked()],
            Op::Replicate { count, value } => {
                self.sizes(&[*count])?;
                vec![self.value(*value)?.stacked()]
            }
            Op::Index { array, indices } => vec![self.part(self.unspent(*array)?, indices)?],
            Op::Update { array, indices, value } => {
                self.unspent(*array)?;
                let array = self.pass(*array)?;
                self.expect(*value, self.part(array, indices)?)?;
                vec![array]
            }
            Op::Transpose(array) => vec![self.array(*array, 2)?],
            Op::Reshape { array, shape } => {
                self.sizes(shape)?;
                require(!shape.is_empty(), || "the shape is empty".to_owned())?;
                vec![Type::array(self.array(*array, 1)?.element, shape.len())]
            }
            Op::Concat(first, second) => vec![self.expect(*second, self.array(*first, 1)?)?],
            Op::Copy(array) => vec![self.array(*array, 1)?],

            Op::Map { count, accumulators, inputs, body, empty_rows } => {
                self.sizes(&[*count])?;
                self.map(accumulators, inputs, body, empty_rows)?
            }
            Op::Reduce { inputs, operator } | Op::Scan { inputs, operator } => {
                let rows = self.some_rows(inputs)?;
                self.operator(operator, &rows)?;
                if matches!(op, Op::Reduce { .. }) { rows } else { self.values(inputs)? }
            }
            Op::Filter { inputs, predicate } => {
                self.typed_lambda(predicate, &self.some_rows(inputs)?, &[Type::BOOL])?;
                self.values(inputs)?
            }
            Op::Scatter { targets, indices, values } => self.writes(targets, indices, values)?,
            Op::Histogram { targets, indices, values, operator } => {
                self.operator(operator, &self.rows(values)?)?;
                self.writes(targets, indices, values)?
            }

            Op::Sweep(sweep) => self.sweep(sweep)?,

            Op::ToAccumulator(array) => vec![Type { is_accumulator: true, ..self.array(*array, 1)? }],
            Op::FromAccumulator(accumulator) => vec![Type { is_accumulator: false, ..self.accumulator(*accumulator)? }],
            Op::Accumulate { accumulator, indices, value } => {
                let accumulator = self.accumulator(*accumulator)?;
                self.expect(*value, self.part(accumulator, indices)?)?;
                vec![accumulator]
            }

            Op::Jvp { function, inputs, tangents } => {
                let inputs = self.values(inputs)?;
                same("tangents", &self.values(tangents)?, &inputs)?;
                self.lambda(function, &inputs)?.repeat(2)
            }
            Op::Vjp { function, inputs, adjoints } => {
                let (inputs, results) = (self.values(inputs)?, self.values(adjoints)?);
                self.typed_lambda(function, &inputs, &results)?;
                [results, inputs].concat()
            }
            Op::CustomAdjoint { function, adjoint, inputs } => {
                let inputs = self.values(inputs)?;
                let results = self.lambda(function, &inputs)?;
                self.typed_lambda(adjoint, &results.repeat(2), &inputs)?;
                results
            }
        })
    }

    fn map(&mut self, shared: &[Atom], inputs: &[Atom], body: &Lambda, empty_rows: &[Vec<Atom>]) -> Verdict<Vec<Type>> {
        let shared = shared.iter().map(|&atom| self.accumulator(atom)).collect::<Verdict<Vec<_>>>()?;
        let results = self.lambda(body, &[vec![Type::I64], shared.clone(), self.rows(inputs)?].concat())?;
        let (returned, rows) = results.split_at(shared.len().min(results.len()));
        same("the body's accumulators", returned, &shared)?;
        require(rows.iter().all(|row| !row.is_accumulator), || "an output is an accumulator".to_owned())?;
        let fits = rows.iter().map(|row| row.rank).eq(empty_rows.iter().map(Vec::len));
        require(fits, || "the shapes of empty rows do not have the ranks of the rows".to_owned())?;
        empty_rows.iter().try_for_each(|shape| self.sizes(shape))?;
        Ok(shared.into_iter().chain(rows.iter().map(|row| row.stacked())).collect())
    }

    fn sweep(&mut self, sweep: &Sweep) -> Verdict<Vec<Type>> {
        self.sizes(&[sweep.count])?;
        let carried = self.pass_all(&sweep.initial)?;
        let width: usize = sweep.folds.iter().map(Fold::width).sum();
        require(width == carried.len(), || format!("the folds have {width} carried values"))?;
        for (fold, own) in sweep.each_fold() {
            let wants_accumulators = matches!(fold, Fold::Bins(_) | Fold::Scatter);
            let fits = |ty: &Type| if wants_accumulators { ty.is_accumulator } else { ty.rank == 0 };
            let own = &carried[own];
            require(*fold == Fold::Serial || own.iter().all(fits), || {
                format!("a {} has the wrong types", fold.name())
            })?;
            let elements: Vec<Type> = own.iter().map(|ty| Type::scalar(ty.element)).collect();
            fold.operator().map_or(Ok(()), |operator| self.operator(operator, &elements))?;
        }
        sweep.guard.iter().try_for_each(|guard| self.typed_lambda(guard, &[Type::I64], &[Type::BOOL]))?;
        let results = self.lambda(&sweep.body, &[&[Type::I64], &carried[..]].concat())?;
        let (next, rows) = results.split_at(width.min(results.len()));
        same("the body's carried values", next, &carried)?;
        require(rows.iter().all(|row| !row.is_accumulator), || "an output is an accumulator".to_owned())?;
        let fits = rows.iter().map(|row| row.rank).eq(sweep.outputs.iter().map(|output| output.row_shape.len()));
        require(fits, || "the shapes of the outputs do not have the ranks of the rows".to_owned())?;
        let is_sized = sweep.guard.is_none() || sweep.outputs.iter().all(|output| output.is_exact);
        require(is_sized, || "with a guard, the shapes of the outputs must be exact".to_owned())?;
        sweep.outputs.iter().try_for_each(|output| self.sizes(&output.row_shape))?;
        let passed = sweep.guard.as_ref().map(|_| Type::I64);
        Ok(carried.into_iter().chain(rows.iter().map(|row| row.stacked())).chain(passed).collect())
    }

    /// The type of an array, or of an accumulator that has not been used.
    fn unspent(&self, atom: Atom) -> Verdict<Type> {
        let ty = self.peek(atom)?;
        let is_spent = atom.as_var().is_some_and(|var| self.states[var.0 as usize] == State::Spent);
        require(!is_spent, || format!("accumulator {atom} is used twice"))?;
        require(ty.rank > 0, || format!("{atom} has a rank below 1")).map(|()| ty)
    }

    /// The types of the targets of a scatter or a histogram.
    fn writes(&self, targets: &[Atom], indices: &[Atom], values: &[Atom]) -> Verdict<Vec<Type>> {
        same("indices", &self.some_rows(indices)?, &vec![Type::I64; indices.len()])?;
        let whole = |row: Type| Type::array(row.element, row.rank + indices.len());
        let expected: Vec<Type> = self.some_rows(values)?.into_iter().map(whole).collect();
        same("targets", &self.values(targets)?, &expected).map(|()| expected)
    }

    fn operator(&mut self, operator: &Operator, rows: &[Type]) -> Verdict {
        same("the neutral element", &self.values(&operator.neutral)?, rows)?;
        self.typed_lambda(&operator.combine, &rows.repeat(2), rows)
    }

    fn typed_lambda(&mut self, lambda: &Lambda, params: &[Type], results: &[Type]) -> Verdict {
        same("a lambda's results", &self.lambda(lambda, params)?, results)
    }

    /// The type of the part of an array at `indices`.
    fn part(&self, array: Type, indices: &[Index]) -> Verdict<Type> {
        require(indices.len() <= array.rank, || format!("there are too many indices for {array}"))?;
        indices.iter().try_for_each(|index| match *index {
            Index::At(at) => self.sizes(&[at]),
            Index::Range { start, count, stride } => self.sizes(&[start, count, stride]),
        })?;
        let dropped = indices.iter().filter(|index| matches!(index, Index::At(_))).count();
        Ok(Type::array(array.element, array.rank - dropped))
    }

    fn accumulator(&mut self, atom: Atom) -> Verdict<Type> {
        let ty = self.pass(atom)?;
        require(ty.is_accumulator, || format!("{atom} is not an accumulator")).map(|()| ty)
    }

    fn value(&self, atom: Atom) -> Verdict<Type> {
        let ty = self.peek(atom)?;
        require(!ty.is_accumulator, || format!("accumulator {atom} is used as a value")).map(|()| ty)
    }

    fn values(&self, atoms: &[Atom]) -> Verdict<Vec<Type>> {
        atoms.iter().map(|&atom| self.value(atom)).collect()
    }

    fn expect(&self, atom: Atom, expected: Type) -> Verdict<Type> {
        let ty = self.value(atom)?;
        require(ty == expected, || format!("{atom}: expected {expected}, found {ty}")).map(|()| ty)
    }

    fn sizes(&self, atoms: &[Atom]) -> Verdict {
        atoms.iter().try_for_each(|&atom| self.expect(atom, Type::I64).map(drop))
    }

    fn scalar(&self, atom: Atom) -> Verdict<Scalar> {
        let ty = self.value(atom)?;
        require(ty.rank == 0, || format!("{atom} is not a scalar")).map(|()| ty.element)
    }

    fn array(&self, atom: Atom, least_rank: usize) -> Verdict<Type> {
        let ty = self.value(atom)?;
        require(ty.rank >= least_rank, || format!("{atom} has a rank below {least_rank}")).map(|()| ty)
    }

    fn rows(&self, arrays: &[Atom]) -> Verdict<Vec<Type>> {
        arrays.iter().map(|&array| self.array(array, 1).map(Type::row)).collect()
    }

    /// For an operation that has only its arrays to tell how many rows there are.
    fn some_rows(&self, arrays: &[Atom]) -> Verdict<Vec<Type>> {
        require(!arrays.is_empty(), || "there are no arrays".to_owned())?;
        self.rows(arrays)
    }
}

fn shown(message: &[Piece]) -> impl Iterator<Item = Atom> {
    message.iter().filter_map(|piece| if let Piece::Value(value) = piece { Some(*value) } else { None })
}

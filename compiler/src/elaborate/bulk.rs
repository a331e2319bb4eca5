//! The intrinsics that take a function: bulk operations and derivatives.

use super::Elaborator;
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::{self, Atom, Lambda, Op, Operator};

impl Elaborator<'_> {
    fn row_types(&self, leaves: &[Atom]) -> Vec<ir::Type> {
        leaves.iter().map(|&leaf| self.code.ty(leaf).row()).collect()
    }

    /// A lambda that applies a function to values of the structure of `like`, whose leaves have these types.
    fn applying(
        &mut self,
        function: &Value,
        like: &Value,
        types: &[ir::Type],
        arity: usize,
    ) -> Result<(Lambda, Value)> {
        self.lambda(&types.repeat(arity), |this, params| {
            this.apply(function, params.chunks(types.len()).map(|leaves| like.with_leaves(leaves)))
        })
    }

    /// `empty_rows` gives the shape of each leaf of a row of the result, and is asked only if a row has an array.
    pub(super) fn map(
        &mut self,
        array: &Value,
        each: impl FnOnce(&mut Self, Value) -> Result<Value>,
        empty_rows: impl FnOnce(&mut Self) -> Vec<Vec<Atom>>,
    ) -> Result<Value> {
        let (count, inputs) = (self.length(array), array.leaves());
        let shapes: Vec<Vec<Atom>> = inputs.iter().map(|&input| self.code.shape(input)).collect();
        let (body, row) = self.lambda(&[vec![ir::Type::I64], self.row_types(&inputs)].concat(), |this, params| {
            params[1..].iter().zip(&shapes).for_each(|(&row, shape)| this.code.know_shape(row, &shape[1..]));
            each(this, array.element().with_leaves(&params[1..]))
        })?;
        let ranks: Vec<usize> = body.body.results.iter().map(|&leaf| self.code.ty(leaf).rank).collect();
        let empty_rows =
            if ranks.iter().all(|&rank| rank == 0) { vec![Vec::new(); ranks.len()] } else { empty_rows(self) };
        Ok(Value::array(row.with_leaves(&self.code.map(count, inputs, body, empty_rows))))
    }

    /// The operator on rows that lie below `depth` dimensions of the leaves `arrays`.
    fn operator(
        &mut self,
        combine: &Value,
        neutral: &Value,
        arrays: &[Atom],
        depth: usize,
        is_commutative: bool,
    ) -> Result<Operator> {
        let leaves = neutral.leaves();
        for (&leaf, &array) in leaves.iter().zip(arrays) {
            let (found, wanted) = (self.code.shape(leaf), self.code.shape(array));
            self.require_same(&found, &wanted[depth..]);
        }
        let (combine, _) = self.applying(combine, neutral, &self.code.types_of(&leaves), 2)?;
        Ok(Operator { combine, neutral: leaves, is_commutative })
    }

    pub(super) fn reduce(
        &mut self,
        combine: &Value,
        neutral: &Value,
        array: &Value,
        is_commutative: bool,
    ) -> Result<Value> {
        let inputs = array.leaves();
        let (types, operator) = (self.row_types(&inputs), self.operator(combine, neutral, &inputs, 1, is_commutative)?);
        Ok(neutral.with_leaves(&self.code.emit(Op::Reduce { inputs, operator }, &types)))
    }

    /// Adds an operation whose results have the types and shapes of the leaves of `like`.
    fn emit_alike(&mut self, op: Op, like: &Value) -> Value {
        let leaves = like.leaves();
        let shapes: Vec<Vec<Atom>> = leaves.iter().map(|&leaf| self.code.shape(leaf)).collect();
        let results = self.code.emit(op, &self.code.types_of(&leaves));
        results.iter().zip(&shapes).for_each(|(&result, shape)| self.code.know_shape(result, shape));
        like.with_leaves(&results)
    }

    pub(super) fn scan(&mut self, combine: &Value, neutral: &Value, array: &Value) -> Result<Value> {
        let inputs = array.leaves();
        let operator = self.operator(combine, neutral, &inputs, 1, false)?;
        Ok(self.emit_alike(Op::Scan { inputs, operator }, array))
    }

    pub(super) fn filter(&mut self, predicate: &Value, array: &Value) -> Result<Value> {
        let inputs = array.leaves();
        let (predicate, _) = self.applying(predicate, array.element(), &self.row_types(&inputs), 1)?;
        let types = self.code.types_of(&inputs);
        Ok(array.with_leaves(&self.code.emit(Op::Filter { inputs, predicate }, &types)))
    }

    /// With an operator and its neutral element, a histogram.
    pub(super) fn scatter(
        &mut self,
        target: &Value,
        operator: Option<(&Value, &Value)>,
        indices: &Value,
        values: &Value,
    ) -> Result<Value> {
        let (targets, indices, values) = (target.leaves(), indices.leaves(), values.leaves());
        let written =
            |&value: &Atom| ir::Type::array(self.code.ty(value).element, self.code.ty(value).rank - 1 + indices.len());
        let indices_fit = indices.iter().all(|&index| self.code.ty(index) == ir::Type::I64.stacked());
        if !indices_fit || values.iter().map(written).ne(self.code.types_of(&targets)) {
            return Err(
                self.error("the target must be an array of the values, with a dimension for each `i64` of an index")
            );
        }
        let count = self.code.size(indices[0], 0);
        for (&target, &value) in targets.iter().zip(&values) {
            let (found, wanted) =
                (self.code.shape(value), [&[count], &self.code.shape(target)[indices.len()..]].concat());
            self.require_same(&found, &wanted);
        }
        let op = match operator {
            Some((combine, neutral)) => {
                let operator = self.operator(combine, neutral, &targets, indices.len(), true)?;
                Op::Histogram { targets, indices, values, operator }
            }
            None => Op::Scatter { targets, indices, values },
        };
        Ok(self.emit_alike(op, target))
    }

    pub(super) fn derivative(
        &mut self,
        function: &Value,
        input: &Value,
        seed: &Value,
        is_reverse: bool,
    ) -> Result<Value> {
        let (inputs, seeds) = (input.leaves(), seed.leaves());
        let input_types = self.code.types_of(&inputs);
        let (function, output) = self.applying(function, input, &input_types, 1)?;
        let output_types = self.code.types_of(&function.body.results);
        let (op, derived, derived_types) = if is_reverse {
            (Op::Vjp { function, inputs, adjoints: seeds }, input, &input_types)
        } else {
            (Op::Jvp { function, inputs, tangents: seeds }, &output, &output_types)
        };
        let results = self.code.emit(op, &[&output_types[..], derived_types].concat());
        Ok(Value::tuple([output.with_leaves(&results), derived.with_leaves(&results[output_types.len()..])]))
    }

    pub(super) fn custom_adjoint(&mut self, function: &Value, adjoint: &Value, input: &Value) -> Result<Value> {
        let inputs = input.leaves();
        let (function, output) = self.applying(function, input, &self.code.types_of(&inputs), 1)?;
        let types = self.code.types_of(&function.body.results);
        let (adjoint, _) = self.applying(adjoint, &output, &types, 2)?;
        Ok(output.with_leaves(&self.code.emit(Op::CustomAdjoint { function, adjoint, inputs }, &types)))
    }
}

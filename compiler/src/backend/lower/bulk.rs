//! The bulk operations, as sequential loops.

use super::Lowering;
use super::view::View;
use crate::backend::code::{Builtin, Fragment, Kind, Value};
use crate::backend::flow;
use crate::backend::ownership::Step;
use crate::ir::{Atom, Lambda, Op, Operator, ScalarOp, Var};
use crate::scalar::Scalar;

const IRREGULAR: &str = "the rows of an array must have one shape: ";
const RESHAPING: &str = "the operator must keep the shape of its operands: ";

/// A map's output whose rows are arrays. It is allocated when the first row shows their shape.
struct Pending {
    address: Value,
    dims: Vec<Value>,
}

impl Lowering<'_, '_> {
    fn bind_rows(&mut self, op: &Op, index: Value) {
        for (param, array) in flow::rows(op) {
            let row = self.read_row(&self.view(array), index);
            self.bind(param, row);
        }
    }

    fn check_shape(&mut self, found: &[Value], expected: &[Value], rule: &str) {
        let shape = |dims: &[Value]| -> Vec<Fragment<'_>> {
            dims.iter().flat_map(|&dim| [Fragment::Text("["), Fragment::Scalar(dim), Fragment::Text("]")]).collect()
        };
        let words = |text| vec![Fragment::Text(text)];
        let message = [words(rule), shape(found), words(" cannot match shape "), shape(expected)].concat();
        let is_equal = self.all_equal(found, expected);
        self.check(is_equal, &message);
    }

    #[expect(clippy::too_many_arguments, reason = "they are the parts of one operation")]
    pub(super) fn map(
        &mut self,
        results: &[Var],
        op: &Op,
        count: Atom,
        accumulators: &[Atom],
        Lambda { params, body }: &Lambda,
        empty_rows: &[Vec<Atom>],
        step: &Step,
    ) {
        let (count, plan, carried) = (self.value(count), &step.scopes[0], &params[1..][..accumulators.len()]);
        let (outputs, rows) = (&results[carried.len()..], &body.results[carried.len()..]);
        let junctions = self.carry(carried, accumulators, step);
        let pending: Vec<_> =
            (0..outputs.len()).map(|at| self.begin_output(outputs[at], count, &empty_rows[at])).collect();
        let index = self.code.begin_for(count);
        self.bind_scalar(params[0], index);
        self.bind_junctions(carried, &junctions);
        self.bind_rows(op, index);
        self.statements(body, plan);
        for ((&output, &row), pending) in outputs.iter().zip(rows).zip(&pending) {
            let row = self.view(row);
            if let Some(pending) = pending {
                self.fit_output(output, pending, index, &row);
            }
            self.write_row(&self.view(output.into()), index, &row);
        }
        self.leave(&junctions, body, &plan.exit);
        self.code.end_loop();
        self.bind_junctions(results, &junctions);
        for (&output, pending) in outputs.iter().zip(&pending) {
            pending.iter().for_each(|pending| self.bind_pending(output, pending));
        }
    }

    fn begin_output(&mut self, output: Var, count: Value, empty_row: &[Atom]) -> Option<Pending> {
        if self.ty(output).rank == 1 {
            self.bind_new(output, vec![count]);
            return None;
        }
        let mut dims = vec![count];
        for &dim in empty_row {
            let dim = self.code.scalar(ScalarOp::Max, &[self.value(dim), Value::ZERO], Scalar::I64);
            dims.push(self.code.variable(Kind::I64, dim));
        }
        Some(Pending { address: self.code.variable(Kind::Address(self.ty(output).element), Value::Null), dims })
    }

    /// Allocates an output for its first row, or checks a later one.
    fn fit_output(&mut self, output: Var, pending: &Pending, index: Value, row: &View) {
        let is_first = self.test(ScalarOp::Equal, index, Value::ZERO);
        self.code.begin_if(is_first);
        pending.dims[1..].iter().zip(&row.dims).for_each(|(&dim, &size)| self.code.assign(dim, size));
        let array = self.bind_new(output, pending.dims.clone());
        let address = self.address(&array);
        self.code.assign(pending.address, address);
        self.code.end_if();
        self.check_shape(&row.dims, &pending.dims[1..], IRREGULAR);
        self.bind_pending(output, pending);
    }

    fn bind_pending(&mut self, output: Var, pending: &Pending) {
        let view = self.dense(self.ty(output).element, pending.address, pending.dims.clone());
        self.bind(output, view);
    }

    /// A reduction or a scan.
    pub(super) fn fold(&mut self, results: &[Var], op: &Op, inputs: &[Atom], operator: &Operator, step: &Step) {
        let (Lambda { params, body }, plan, inputs) = (&operator.combine, &step.scopes[0], self.views(inputs));
        let (carried, is_scan) = (&params[..inputs.len()], matches!(op, Op::Scan { .. }));
        let junctions = self.carry(carried, &operator.neutral, step);
        let scanned = if is_scan { results } else { &[] };
        let outputs: Vec<_> =
            scanned.iter().zip(&inputs).map(|(&it, input)| self.bind_new(it, input.dims.clone())).collect();
        let index = self.code.begin_for(inputs[0].dims[0]);
        self.bind_junctions(carried, &junctions);
        self.bind_rows(op, index);
        self.statements(body, plan);
        let rows = self.views(&body.results);
        rows.iter().zip(&inputs).for_each(|(row, input)| self.check_shape(&row.dims, &input.dims[1..], RESHAPING));
        outputs.iter().zip(&rows).for_each(|(output, row)| self.write_row(output, index, row));
        self.leave(&junctions, body, &plan.exit);
        self.code.end_loop();
        if is_scan { self.release_junctions(&junctions) } else { self.bind_junctions(results, &junctions) }
    }

    pub(super) fn filter(&mut self, results: &[Var], op: &Op, inputs: &[Atom], predicate: &Lambda, step: &Step) {
        let inputs = self.views(inputs);
        let outputs: Vec<_> =
            results.iter().zip(&inputs).map(|(&it, input)| self.bind_new(it, input.dims.clone())).collect();
        let kept = self.code.variable(Kind::I64, Value::ZERO);
        let index = self.code.begin_for(inputs[0].dims[0]);
        self.bind_rows(op, index);
        self.statements(&predicate.body, &step.scopes[0]);
        self.code.begin_if(self.value(predicate.body.results[0]));
        outputs
            .iter()
            .zip(&predicate.params)
            .for_each(|(output, &row)| self.write_row(output, kept, &self.view(row.into())));
        let next = self.add(kept, Value::ONE);
        self.code.assign(kept, next);
        self.code.end_if();
        self.code.end_loop();
        for (&result, output) in results.iter().zip(&outputs) {
            let (holder, rows) = (self.holder_of(result), self.rows(output, Value::ZERO, kept));
            let arguments = [self.code.held(holder), self.bytes(&rows)];
            let block = self.code.builtin(Builtin::Shrink, &arguments);
            self.code.hold(holder, block);
            let address = self.code.builtin(Builtin::Elements(rows.element), &[block]);
            let view = self.dense(rows.element, address, rows.dims);
            self.bind(result, view);
        }
    }

    /// A scatter or, with an operator, a histogram.
    pub(super) fn scatter(
        &mut self,
        results: &[Var],
        targets: &[Atom],
        indices: &[Atom],
        values: &[Atom],
        operator: Option<&Operator>,
        step: &Step,
    ) {
        let (targets, indices) = (self.bind_writable(results, targets, step), self.views(indices));
        let index = self.code.begin_for(indices[0].dims[0]);
        let position: Vec<Value> = indices.iter().map(|array| self.read_row(array, index).value()).collect();
        let mut is_inside = Value::TRUE;
        for (&at, &dim) in position.iter().zip(&targets[0].dims) {
            for holds in [self.test(ScalarOp::LessEqual, Value::ZERO, at), self.test(ScalarOp::Less, at, dim)] {
                is_inside = self.test(ScalarOp::And, is_inside, holds);
            }
        }
        self.code.begin_if(is_inside);
        let places: Vec<View> =
            targets.into_iter().map(|target| position.iter().fold(target, |it, &at| self.row(&it, at))).collect();
        let mut rows: Vec<View> = values.iter().map(|&array| self.read_row(&self.view(array), index)).collect();
        if let Some(Operator { combine: Lambda { params, body }, .. }) = operator {
            // The operator gets copies, because its results may be views of its operands.
            params.iter().zip(&places).for_each(|(&param, place)| self.bind_copy(param, place));
            params[places.len()..].iter().zip(rows).for_each(|(&param, row)| self.bind(param, row));
            self.statements(body, &step.scopes[0]);
            rows = self.views(&body.results);
            rows.iter().zip(&places).for_each(|(row, place)| self.check_shape(&row.dims, &place.dims, RESHAPING));
        }
        places.iter().zip(&rows).for_each(|(place, row)| self.write(place, row));
        step.scopes.iter().for_each(|plan| self.drop_all(&plan.exit.drops));
        self.code.end_if();
        self.code.end_loop();
    }
}

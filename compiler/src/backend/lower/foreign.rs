//! Calls of the BLAS, and of users' own C. An argument is copied only if the callee can't read it where it is.

use super::Lowering;
use super::view::{Source, View};
use crate::backend::code::{Builtin, Holder, Kind, Value};
use crate::ir::{Callee, Foreign, ScalarOp, Var};
use crate::scalar::Scalar;

impl Lowering<'_, '_> {
    pub(super) fn foreign(&mut self, results: &[Var], foreign: &Foreign) {
        let mut outputs = Vec::new();
        for (&result, (element, shape)) in results.iter().zip(&foreign.results) {
            outputs.push(if shape.is_empty() {
                let place = self.code.scratch(Kind::Address(*element), 1);
                self.code.store(place, Value::ZERO, Kind::Scalar(*element).zero());
                place
            } else {
                self.bind_new(result, self.values(shape)).base()
            });
        }
        let (arguments, mut copies) = (self.views(&foreign.arguments), Vec::new());
        match &foreign.callee {
            Callee::Blas => self.product(arguments, outputs[0], &mut copies),
            Callee::C { symbol, function } => {
                let mut values = self.values(&foreign.sizes);
                values.extend(arguments.iter().map(|argument| self.for_c(argument, &mut copies)));
                let origin = format!("{}: `{symbol}` failed in `{function}`", self.place());
                self.code.call_foreign(function, &[values, outputs.clone()].concat(), &origin);
            }
        }
        copies.into_iter().for_each(|holder| self.code.release(holder));
        for (&result, place) in results.iter().zip(outputs) {
            if self.ty(result).rank == 0 {
                let value = self.code.load(place, Value::ZERO);
                self.bind_scalar(result, value);
            }
        }
    }

    fn spare_holder(&mut self, copies: &mut Vec<Holder>) -> Holder {
        copies.push(self.code.holder());
        copies[copies.len() - 1]
    }

    /// A scalar, or the address of a dense array.
    fn for_c(&mut self, view: &View, copies: &mut Vec<Holder>) -> Value {
        if view.rank() == 0 {
            return view.value();
        }
        let holder = self.spare_holder(copies);
        match view.source {
            Source::Memory(_) if view.element != Scalar::Bool => self.make_dense(holder, view),
            // A caller's buffer may hold any byte, and a C `bool` only 0 or 1.
            _ => self.copy(holder, &View { is_dense: false, ..view.clone() }).base(),
        }
    }

    /// `fut_read_factors` in the runtime reads these cells.
    fn product(&mut self, mut factors: Vec<View>, result: Value, copies: &mut Vec<Holder>) {
        let element = factors[0].element;
        for (factor, missing_axis) in factors.iter_mut().zip([0, 1]) {
            if factor.rank() == 1 {
                factor.dims.insert(missing_axis, Value::ONE);
                factor.strides.insert(missing_axis, Value::ONE);
                factor.is_dense = false;
            }
        }
        let sizes = [Value::size(element.size()), factors[0].dims[0], factors[0].dims[1], factors[1].dims[1]];
        let mut values = Vec::from(sizes.map(|size| (Kind::I64, size)));
        for factor in &factors {
            let matrix = self.for_blas(factor, copies);
            values.push((Kind::Address(element), self.address(&matrix)));
            values.extend(matrix.strides.iter().map(|&stride| (Kind::I64, stride)));
        }
        values.push((Kind::Address(element), result));
        let cells = self.code.scratch(Kind::Cells, values.len());
        values.into_iter().enumerate().for_each(|(at, (kind, value))| self.code.store_cell(cells, at, kind, value));
        self.code.builtin(Builtin::Product, &[cells]);
    }

    /// A matrix whose rows or columns have no gaps, and don't overlap.
    fn for_blas(&mut self, matrix: &View, copies: &mut Vec<Holder>) -> View {
        if matrix.is_dense {
            return matrix.clone();
        }
        let holder = self.spare_holder(copies);
        if !matches!(matrix.source, Source::Memory(_)) {
            return self.copy(holder, matrix);
        }
        let either_way = [(1, 0), (0, 1)].map(|(inner, outer)| {
            let has_no_gaps = self.test(ScalarOp::Equal, matrix.strides[inner], Value::ONE);
            let is_apart = self.test(ScalarOp::LessEqual, matrix.dims[inner], matrix.strides[outer]);
            self.test(ScalarOp::And, has_no_gaps, is_apart)
        });
        let is_fit = self.test(ScalarOp::Or, either_way[0], either_way[1]);
        self.copy_unless(is_fit, holder, matrix)
    }
}

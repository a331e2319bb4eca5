//! The operations that make or change one array.

use super::view::View;
use super::{Lowering, Side};
use crate::backend::code::{Builtin, Fragment, Holder, Kind, Value};
use crate::backend::layout::Storage;
use crate::backend::ownership::Step;
use crate::ir::code::addition;
use crate::ir::{Atom, Index, ScalarOp, Var};
use crate::scalar::Scalar;

impl Lowering<'_, '_> {
    /// Binds an owner to a new array with no values yet.
    pub(super) fn bind_new(&mut self, owner: Var, dims: Vec<Value>) -> View {
        let element = self.ty(owner).element;
        let view = if let Some(destination) = self.owners.take_place(owner) {
            let address = self.address(&destination);
            self.dense(element, address, dims)
        } else if self.layout().storage(owner) == Storage::Local {
            self.in_frame(element, dims).expect("a local array has a constant shape")
        } else {
            let holder = self.holder_of(owner);
            self.allocate(holder, element, dims)
        };
        self.bind(owner, view.clone());
        view
    }

    /// An array with no values yet in the routine's frame, if its shape is constant and small enough.
    pub(super) fn in_frame(&mut self, element: Scalar, dims: Vec<Value>) -> Option<View> {
        const MOST_ELEMENTS: usize = 1 << 15;
        let count = dims.iter().try_fold(1usize, |count, dim| count.checked_mul(dim.as_size()?))?;
        let address = (1..=MOST_ELEMENTS).contains(&count).then(|| self.code.scratch(Kind::Address(element), count))?;
        Some(self.dense(element, address, dims))
    }

    pub(super) fn bind_copy(&mut self, owner: Var, view: &View) {
        let copy = self.bind_new(owner, view.dims.clone());
        self.write(&copy, view);
    }

    pub(super) fn bind_virtual(&mut self, var: Var, view: View) {
        match self.layout().storage(var) {
            Storage::Virtual => self.bind(var, view),
            Storage::Zeros => {
                let arguments = self.request(view.element, &view.dims);
                let block = self.code.builtin(Builtin::Zeros, &arguments);
                let address = self.code.builtin(Builtin::Elements(view.element), &[block]);
                let zeros = self.dense(view.element, address, view.dims);
                self.bind(var, zeros);
                self.owners.borrow(var, Value::Null);
            }
            _ => self.bind_copy(var, &view),
        }
    }

    /// Gives an owner the reference to a taken array, and says whether that is known to be the only one.
    fn take_over(&mut self, owner: Var, step: &Step) -> (Holder, bool) {
        let is_sole = self.owners.sharers.gives_sole(step.transfers[0]);
        let holder = self.holder_of(owner);
        self.hand_over(step).for_each(|block| self.code.hold(holder, block));
        (holder, is_sole)
    }

    pub(super) fn accumulator(&mut self, result: Var, array: Atom, step: &Step) {
        let ((holder, is_sole), array) = (self.take_over(result, step), self.view(array));
        let writable = if is_sole { array } else { self.make_writable(holder, &array) };
        let address = self.make_dense(holder, &writable);
        let view = self.dense(writable.element, address, writable.dims);
        self.bind(result, view);
    }

    pub(super) fn stack(&mut self, result: Var, rows: &[Atom]) {
        let dims = [vec![Value::size(rows.len())], self.view(rows[0]).dims].concat();
        if self.layout().storage(result) != Storage::Table {
            let array = self.bind_new(result, dims);
            return (0..rows.len()).for_each(|at| self.write_row(&array, Value::size(at), &self.view(rows[at])));
        }
        let address = self.code.table(&self.owners.add_table(result, rows));
        let view = self.dense(self.ty(result).element, address, dims);
        self.bind(result, view);
    }

    /// Binds an owner to a taken array, in memory that nothing else sees.
    pub(super) fn bind_writable(&mut self, owner: Var, array: Atom, step: &Step) -> View {
        let ((holder, is_sole), array) = (self.take_over(owner, step), self.view(array));
        let array = if is_sole || self.ty(owner).is_accumulator { array } else { self.make_writable(holder, &array) };
        self.bind(owner, array.clone());
        array
    }

    pub(super) fn update(&mut self, result: Var, array: Atom, indices: &[Index], value: Atom, step: &Step) {
        let (bins, array) = (self.shared_bins(array), self.bind_writable(result, array, step));
        let part = self.part(array, indices);
        if let Some(bins) = bins {
            return self.add_to_bin(bins, part, self.value(value));
        }
        let owned_rows = if let Side::Cpu(cpu) = &self.side { cpu.owned_rows } else { None };
        match owned_rows.filter(|rows| rows.targets.contains(&result)) {
            Some(rows) => self.write_if_owned(rows, indices[0], &part, &self.view(value)),
            None => self.write(&part, &self.view(value)),
        }
    }

    pub(super) fn accumulate(&mut self, result: Var, accumulator: Atom, indices: &[Index], value: Atom, step: &Step) {
        let array = self.bind_writable(result, accumulator, step);
        let element = self.part(array, indices);
        self.add_to_element(&element, self.value(value));
    }

    pub(super) fn add_to_element(&mut self, element: &View, value: Value) {
        let (old, ty) = (self.read(element.clone()).value(), element.element);
        let sum = self.scalar(addition(ty), &[old, value], ty);
        self.write(element, &View::scalar(ty, sum));
    }

    pub(super) fn reshape(&mut self, result: Var, array: Atom, dims: Vec<Value>, step: &Step) {
        let ((holder, _), array) = (self.take_over(result, step), self.view(array));
        let address = self.make_dense(holder, &array);
        let view = self.dense(array.element, address, dims);
        self.bind(result, view);
    }

    /// The dimensions of two arrays, one after the other.
    pub(super) fn concatenated(&mut self, first: &[Value], second: &[Value]) -> Vec<Value> {
        let rows = self.add(first[0], second[0]);
        let fits = self.test(ScalarOp::LessEqual, Value::ZERO, rows);
        self.check(fits, &[Fragment::Text("the size of an array overflows")]);
        [&[rows], &first[1..]].concat()
    }

    pub(super) fn concat(&mut self, result: Var, first: View, second: View) {
        let dims = self.concatenated(&first.dims, &second.dims);
        let array = self.bind_new(result, dims);
        for (start, part) in [(Value::ZERO, &first), (first.dims[0], &second)] {
            let rows = self.rows(&array, start, part.dims[0]);
            self.write(&rows, part);
        }
    }
}

//! The operations that make or change one array.

use super::view::View;
use super::{Lowering, Reference};
use crate::backend::code::{Fragment, Value};
use crate::backend::layout::Storage;
use crate::backend::ownership::{Step, Transfer};
use crate::ir::{Atom, Index, ScalarOp, Var};

impl Lowering<'_, '_> {
    /// Binds an owner to a new array with no values yet.
    pub(super) fn bind_new(&mut self, owner: Var, dims: Vec<Value>) -> View {
        let holder = self.holder_of(owner);
        let view = self.allocate(holder, self.ty(owner).element, dims);
        self.bind(owner, view.clone());
        self.sole.insert(owner);
        view
    }

    pub(super) fn bind_copy(&mut self, owner: Var, view: &View) {
        if view.rank() == 0 {
            let scalar = self.read(view.clone());
            return self.bind(owner, scalar);
        }
        let copy = self.bind_new(owner, view.dims.clone());
        self.write(&copy, view);
    }

    pub(super) fn bind_virtual(&mut self, var: Var, view: View) {
        if self.layout().storage(var) == Storage::Virtual { self.bind(var, view) } else { self.bind_copy(var, &view) }
    }

    /// Binds owners to the taken arrays, each in memory that may be written.
    pub(super) fn bind_writable(&mut self, owners: &[Var], arrays: &[Atom], step: &Step) -> Vec<View> {
        let needs_no_test = |transfer: &Transfer| matches!(transfer, Transfer::Move(from) if self.sole.contains(from));
        // An array that is given twice is cloned the first time, so it is then tested.
        let are_sole = step.transfers.iter().all(needs_no_test);
        self.sole.extend(owners);
        let holders: Vec<_> = owners.iter().map(|&owner| self.holder_of(owner)).collect();
        self.hand_over(step).zip(&holders).for_each(|(block, &holder)| self.code.hold(holder, block));
        let bind = |((&owner, &array), holder)| {
            let view = if are_sole { self.view(array) } else { self.make_writable(holder, &self.view(array)) };
            self.bind(owner, view.clone());
            view
        };
        owners.iter().zip(arrays).zip(holders).map(bind).collect()
    }

    pub(super) fn stack(&mut self, result: Var, rows: &[Atom]) {
        let dims = [vec![Value::size(rows.len())], self.view(rows[0]).dims].concat();
        if self.layout().storage(result) != Storage::Table {
            let array = self.bind_new(result, dims);
            return (0..rows.len()).for_each(|at| self.write_row(&array, Value::size(at), &self.view(rows[at])));
        }
        let mut elements = Vec::new();
        for row in rows {
            match row {
                Atom::Constant(constant) => elements.push(*constant),
                Atom::Var(table) => elements.extend(self.tables.remove(table).expect("a table is a row only once")),
            }
        }
        let address = self.code.table(&elements);
        let view = self.dense(self.ty(result).element, address, dims);
        self.bind(result, view);
        self.references.insert(result, Reference::Borrowed(Value::Null));
        self.tables.insert(result, elements);
    }

    pub(super) fn update(&mut self, result: Var, array: Atom, indices: &[Index], value: Atom, adds: bool, step: &Step) {
        let array = self.bind_writable(&[result], &[array], step).remove(0);
        let (part, value) = (self.part(array, indices), self.view(value));
        if adds { self.combine(&part, &value, Some(ScalarOp::Add)) } else { self.write(&part, &value) }
    }

    pub(super) fn reshape(&mut self, result: Var, array: Atom, shape: &[Atom], step: &Step) {
        let (holder, array) = (self.holder_of(result), self.view(array));
        self.hand_over(step).for_each(|block| self.code.hold(holder, block));
        let address = self.make_dense(holder, &array);
        let view = self.dense(array.element, address, self.values(shape));
        self.bind(result, view);
    }

    pub(super) fn concat(&mut self, result: Var, first: View, second: View) {
        let mut dims = first.dims.clone();
        dims[0] = self.add(first.dims[0], second.dims[0]);
        let fits = self.test(ScalarOp::LessEqual, Value::ZERO, dims[0]);
        self.check(fits, &[Fragment::Text("the size of an array overflows")]);
        let array = self.bind_new(result, dims);
        for (start, part) in [(Value::ZERO, &first), (first.dims[0], &second)] {
            let rows = self.rows(&array, start, part.dims[0]);
            self.write(&rows, part);
        }
    }
}

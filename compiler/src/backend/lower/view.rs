//! Arrays as compiled code has them: a source of elements, with an offset, dimensions and strides.

use super::{Lowering, Side};
use crate::backend::code::{Builtin, Fragment, Holder, Kind, LoopHint, Value};
use crate::ir::{Constant, Index, ScalarOp};
use crate::scalar::Scalar;

#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// The elements from an address on.
    Memory(Value),
    /// Each element is its own offset.
    Counting,
    /// Every element is this one.
    Scalar(Value),
}

/// An array, or with no dimensions a scalar.
#[derive(Clone, Debug)]
pub(super) struct View {
    pub element: Scalar,
    pub source: Source,
    pub offset: Value,
    pub dims: Vec<Value>,
    pub strides: Vec<Value>,
    /// Whether it is known to be in memory, in row-major order with no gaps.
    pub is_dense: bool,
}

impl View {
    pub fn scalar(element: Scalar, value: Value) -> Self {
        let (dims, strides) = Default::default();
        Self { element, source: Source::Scalar(value), offset: Value::ZERO, dims, strides, is_dense: false }
    }

    pub fn strided(element: Scalar, address: Value, dims: Vec<Value>, strides: Vec<Value>) -> Self {
        Self { source: Source::Memory(address), dims, strides, ..Self::scalar(element, Value::Null) }
    }

    pub fn counting(count: Value) -> Self {
        Self { source: Source::Counting, ..Self::strided(Scalar::I64, Value::Null, vec![count], vec![Value::ONE]) }
    }

    pub fn repeated(mut self, count: Value) -> Self {
        self.dims.insert(0, count);
        self.strides.insert(0, Value::ZERO);
        Self { is_dense: false, ..self }
    }

    pub fn transposed(mut self) -> Self {
        self.dims.swap(0, 1);
        self.strides.swap(0, 1);
        Self { is_dense: false, ..self }
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    /// The value of a scalar that has been read.
    pub fn value(&self) -> Value {
        let Source::Scalar(value) = self.source else { unreachable!("scalars are read when they are bound") };
        value
    }

    pub fn base(&self) -> Value {
        let Source::Memory(address) = self.source else { unreachable!("an array that is taken has memory") };
        address
    }
}

impl Lowering<'_, '_> {
    pub(super) fn add(&mut self, a: Value, b: Value) -> Value {
        match (a, b) {
            (Value::ZERO, other) | (other, Value::ZERO) => other,
            (Value::Constant(a), Value::Constant(b)) => {
                Value::Constant(Constant { bits: a.bits.wrapping_add(b.bits), ..a })
            }
            _ => self.code.scalar(ScalarOp::Add, &[a, b], Scalar::I64),
        }
    }

    pub(super) fn multiply(&mut self, a: Value, b: Value) -> Value {
        match (a, b) {
            (Value::ZERO, _) | (_, Value::ZERO) => Value::ZERO,
            (Value::ONE, other) | (other, Value::ONE) => other,
            (Value::Constant(a), Value::Constant(b)) => {
                Value::Constant(Constant { bits: a.bits.wrapping_mul(b.bits), ..a })
            }
            _ => self.code.scalar(ScalarOp::Multiply, &[a, b], Scalar::I64),
        }
    }

    /// An operation on `i64`s that gives one.
    pub(super) fn arithmetic(&mut self, op: ScalarOp, a: Value, b: Value) -> Value {
        self.code.scalar(op, &[a, b], Scalar::I64)
    }

    /// Begins a loop from 0, and gives its index.
    pub(super) fn repeat(&mut self, count: Value) -> Value {
        self.code.begin_for(Value::ZERO, count, 1, LoopHint::None)
    }

    /// An operation on two integers or truth values that gives a truth value.
    pub(super) fn test(&mut self, op: ScalarOp, a: Value, b: Value) -> Value {
        match (op, a, b) {
            (ScalarOp::Equal, ..) if a == b => Value::TRUE,
            (ScalarOp::And, Value::TRUE, other) | (ScalarOp::And, other, Value::TRUE) => other,
            _ => self.code.scalar(op, &[a, b], Scalar::Bool),
        }
    }

    pub(super) fn all_equal(&mut self, these: &[Value], those: &[Value]) -> Value {
        these.iter().zip(those).fold(Value::TRUE, |all, (&a, &b)| {
            let equal = self.test(ScalarOp::Equal, a, b);
            self.test(ScalarOp::And, all, equal)
        })
    }

    /// The size of an array that is in memory, and so can't overflow.
    pub(super) fn bytes(&mut self, view: &View) -> Value {
        view.dims.iter().fold(Value::size(view.element.size()), |bytes, &dim| self.multiply(bytes, dim))
    }

    pub(super) fn has_elements(&mut self, view: &View) -> Value {
        let bytes = self.bytes(view);
        self.test(ScalarOp::NotEqual, bytes, Value::ZERO)
    }

    pub(super) fn dense_strides(&mut self, dims: &[Value]) -> Vec<Value> {
        let mut strides = vec![Value::ONE; dims.len()];
        for axis in (1..dims.len()).rev() {
            strides[axis - 1] = self.multiply(strides[axis], dims[axis]);
        }
        strides
    }

    pub(super) fn dense(&mut self, element: Scalar, address: Value, dims: Vec<Value>) -> View {
        let strides = self.dense_strides(&dims);
        View { is_dense: true, ..View::strided(element, address, dims, strides) }
    }

    /// That of the first element.
    pub(super) fn address(&mut self, view: &View) -> Value {
        if view.offset == Value::ZERO { view.base() } else { self.code.advance(view.base(), view.offset) }
    }

    /// The arguments that ask the runtime for memory.
    pub(super) fn request(&mut self, element: Scalar, dims: &[Value]) -> [Value; 3] {
        let count = dims[1..].iter().fold(dims[0], |count, &dim| self.code.builtin(Builtin::Times, &[count, dim]));
        [count, Value::size(element.size()), self.code.text(&self.place())]
    }

    /// A new array with no values yet, whose reference goes to an empty holder.
    pub(super) fn allocate(&mut self, holder: Holder, element: Scalar, dims: Vec<Value>) -> View {
        let arguments = self.request(element, &dims);
        let block = self.code.builtin(Builtin::Allocate, &arguments);
        self.code.hold(holder, block);
        let address = self.code.builtin(Builtin::Elements(element), &[block]);
        self.dense(element, address, dims)
    }

    fn skip(&mut self, view: &mut View, axis: usize, count: Value) {
        let distance = self.multiply(count, view.strides[axis]);
        view.offset = self.add(view.offset, distance);
    }

    pub(super) fn row(&mut self, array: &View, index: Value) -> View {
        let mut row = array.clone();
        self.skip(&mut row, 0, index);
        row.dims.remove(0);
        row.strides.remove(0);
        row
    }

    /// `count` rows from `start` on.
    pub(super) fn rows(&mut self, array: &View, start: Value, count: Value) -> View {
        let mut rows = array.clone();
        self.skip(&mut rows, 0, start);
        rows.dims[0] = count;
        rows
    }

    pub(super) fn part(&mut self, mut view: View, indices: &[Index]) -> View {
        let mut axis = 0;
        for index in indices {
            let (Index::At(start) | Index::Range { start, .. }) = *index;
            self.skip(&mut view, axis, self.value(start));
            if let Index::Range { count, stride, .. } = *index {
                view.dims[axis] = self.value(count);
                view.strides[axis] = self.multiply(view.strides[axis], self.value(stride));
                axis += 1;
            } else {
                view.dims.remove(axis);
                view.strides.remove(axis);
            }
        }
        View { is_dense: view.is_dense && Index::keep_dense(indices), ..view }
    }

    /// Fetches a scalar now. An array stays a view.
    pub(super) fn read(&mut self, view: View) -> View {
        match view.source {
            _ if view.rank() > 0 => view,
            Source::Memory(address) => View::scalar(view.element, self.code.load(address, view.offset)),
            Source::Counting => View::scalar(view.element, view.offset),
            Source::Scalar(value) => View::scalar(view.element, value),
        }
    }

    pub(super) fn read_row(&mut self, array: &View, index: Value) -> View {
        let row = self.row(array, index);
        self.read(row)
    }

    /// Copies elements to memory of the same shape, which they are in only if both are dense.
    pub(super) fn write(&mut self, to: &View, from: &View) {
        match self.side {
            Side::Cpu(_) | Side::Host(_) if to.rank() > 0 && to.is_dense && from.is_dense => {
                let arguments = [self.address(to), self.address(from), self.bytes(to)];
                self.code.builtin(Builtin::Copy, &arguments);
            }
            Side::Host(_) if to.rank() > 0 => self.copy_on_device(to, from),
            _ => self.write_each(to, from),
        }
    }

    fn write_each(&mut self, to: &View, from: &View) {
        // Empty rows take no memory, so there may be too many to count through.
        let is_guarded = to.rank() > 1;
        if is_guarded {
            let has_elements = self.has_elements(to);
            self.code.begin_if(has_elements);
        }
        self.write_in_loops(to.clone(), from.clone());
        if is_guarded {
            self.code.end_if();
        }
    }

    fn write_in_loops(&mut self, mut to: View, mut from: View) {
        if to.rank() == 0 {
            let value = self.read(from).value();
            return self.code.store(to.base(), to.offset, value);
        }
        if to.rank() == 1 && self.writes_run(&to, &from) {
            return;
        }
        let may_transpose = to.rank() == 2 && self.begin_unless_transposed(&to, &from);
        let has_bands = to.rank() == 2 && !matches!(from.strides[1], Value::Constant(_));
        if has_bands {
            self.begin_band(&mut to, &mut from);
        }
        let index = self.repeat(to.dims[0]);
        let [to, from] = [to, from].map(|it| self.row(&it, index));
        self.write_in_loops(to, from);
        (0..=usize::from(has_bands)).for_each(|_| self.code.end_loop());
        if may_transpose {
            self.code.end_if();
        }
    }

    /// Leaves a row to the builder, if its elements are side by side or all the same, and the builder wants it.
    fn writes_run(&mut self, to: &View, from: &View) -> bool {
        let source = match from.source {
            _ if !self.side.is_cpu() || to.strides[0] != Value::ONE => return false,
            Source::Scalar(value) => value,
            Source::Memory(_) if from.strides[0] == Value::ONE => self.address(from),
            Source::Memory(_) | Source::Counting => return false,
        };
        let destination = self.address(to);
        self.code.store_run(destination, source, to.dims[0])
    }

    /// Begins a loop over bands of columns, and narrows two matrices to one. A transposed source is then read in cache
    /// lines that the next rows use too.
    fn begin_band(&mut self, to: &mut View, from: &mut View) {
        const COLUMNS: usize = 32;
        let first = self.code.begin_for(Value::ZERO, to.dims[1], COLUMNS, LoopHint::AsWritten);
        let left = self.arithmetic(ScalarOp::Subtract, to.dims[1], first);
        let columns = self.arithmetic(ScalarOp::Min, left, Value::size(COLUMNS));
        for matrix in [to, from] {
            self.skip(matrix, 1, first);
            matrix.dims[1] = columns;
        }
    }

    pub(super) fn write_row(&mut self, to: &View, index: Value, from: &View) {
        let row = self.row(to, index);
        self.write(&row, from);
    }

    /// A dense copy, whose reference goes to an empty holder.
    pub(super) fn copy(&mut self, holder: Holder, view: &View) -> View {
        let copy = self.allocate(holder, view.element, view.dims.clone());
        self.write(&copy, view);
        copy
    }

    /// The array that `holder` keeps alive, moved to a dense copy unless `is_fit`.
    pub(super) fn copy_unless(&mut self, is_fit: Value, holder: Holder, view: &View) -> View {
        let address = self.address(view);
        let address = self.code.variable(Kind::Address(view.element), address);
        let mut strides = view.strides.clone();
        if !view.is_dense {
            strides.iter_mut().for_each(|stride| *stride = self.code.variable(Kind::I64, *stride));
        }
        let is_unfit = self.code.scalar(ScalarOp::Not, &[is_fit], Scalar::Bool);
        self.code.begin_if(is_unfit);
        let spare = self.code.holder();
        let copy = self.copy(spare, view);
        self.code.release(holder);
        let block = self.take(spare);
        self.code.hold(holder, block);
        self.code.assign(address, copy.base());
        if !view.is_dense {
            strides.iter().zip(copy.strides).for_each(|(&stride, dense)| self.code.assign(stride, dense));
        }
        self.code.end_if();
        View { is_dense: view.is_dense, ..View::strided(view.element, address, view.dims.clone(), strides) }
    }

    /// Empties a holder, and gives its reference.
    pub(super) fn take(&mut self, holder: Holder) -> Value {
        let block = self.code.held(holder);
        self.code.hold(holder, Value::Null);
        block
    }

    /// The array that `holder` keeps alive, in memory that nothing else sees.
    pub(super) fn make_writable(&mut self, holder: Holder, view: &View) -> View {
        let block = self.code.held(holder);
        let is_sole = self.code.builtin(Builtin::IsSole, &[block]);
        self.copy_unless(is_sole, holder, view)
    }

    /// The address of the elements, in row-major order, of the array that `holder` keeps alive.
    pub(super) fn make_dense(&mut self, holder: Holder, view: &View) -> Value {
        if view.is_dense {
            return self.address(view);
        }
        let strides = self.dense_strides(&view.dims);
        let is_dense = self.all_equal(&view.strides, &strides);
        self.copy_unless(is_dense, holder, view).base()
    }

    pub(super) fn print(&mut self, view: &View) {
        if view.rank() == 0 {
            return self.code.print(&[Fragment::Scalar(view.value())]);
        }
        self.code.print(&[Fragment::Text("[")]);
        let index = self.repeat(view.dims[0]);
        let is_later = self.test(ScalarOp::NotEqual, index, Value::ZERO);
        self.code.begin_if(is_later);
        self.code.print(&[Fragment::Text(", ")]);
        self.code.end_if();
        let row = self.read_row(view, index);
        self.print(&row);
        self.code.end_loop();
        self.code.print(&[Fragment::Text("]")]);
    }
}

//! The arrays that a strip makes. Each is an ordinary array with one more axis, the last, for the lanes, and its
//! references are counted by the plan that one iteration would follow.
//!
//! An accumulator is the same memory on every path, so all its versions share one holder, and the plan is not needed.

use super::memory::Part;
use super::strip::Strip;
use super::wide::Wide;
use crate::backend::code::{Kind, Value};
use crate::backend::layout::Storage;
use crate::backend::lower::view::View;
use crate::backend::ownership::{Step, Transfer};
use crate::backend::schedule::{Variation, is_short_row};
use crate::ir::{Atom, Index, Op, ScalarOp, Sweep, Var};
use crate::scalar::Scalar;

/// Arrays that are about to be taken, each now private and not shifted.
#[derive(Default)]
pub struct Taken {
    pub arrays: Vec<Atom>,
    pub step: Step,
}

impl Strip<'_, '_, '_> {
    pub fn with_lanes(&self, dims: &[Value]) -> Vec<Value> {
        [dims, &[Value::size(self.format.lanes)]].concat()
    }

    pub fn is_private(&self, array: Atom) -> bool {
        array.as_var().is_some_and(|var| self.analysis.private.contains(&var))
    }

    /// Binds an owner to a new private array with no values yet.
    fn bind_new(&mut self, owner: Var, dims: &[Value]) -> Part {
        Part::whole(self.scalars.bind_new(owner, self.with_lanes(dims)), true)
    }

    /// Copies a scalar or an array to private memory of its shape, in the lanes of `only` if there is one.
    fn write(&mut self, to: &Part, from: Atom, only: Option<&Wide>) {
        if to.dims().is_empty() {
            let value = self.wide(from);
            return self.store_private(to, &value, only);
        }
        let from = self.part_of(from);
        self.copy(to.clone(), from, only);
    }

    pub fn copy(&mut self, mut to: Part, mut from: Part, only: Option<&Wide>) {
        if only.is_none() && [&to, &from].iter().all(|it| it.is_plainly_private() && it.view.is_dense) {
            return self.scalars.write(&to.view, &from.view);
        }
        if let Some(rows) =
            self.neighbouring_rows(&from).filter(|_| only.is_none() && to.is_plainly_private() && to.view.is_dense)
        {
            let [to, from] = [self.as_matrix(&to.view), rows];
            return self.scalars.write(&to, &from);
        }
        // Empty rows take no memory, so there may be too many to count through.
        let (rank, has_elements) = (to.dims().len(), self.scalars.has_elements(&to.view));
        self.scalars.code.begin_if(has_elements);
        for _ in 0..rank {
            let index = self.scalars.repeat(to.dims()[0]);
            [to.view, from.view] = [&to, &from].map(|it| self.scalars.row(&it.view, index));
        }
        let value = self.read(&from);
        self.store_private(&to, &value, only);
        (0..rank).for_each(|_| self.scalars.code.end_loop());
        self.scalars.code.end_if();
    }

    /// A dense private array as a matrix with a column for each lane.
    fn as_matrix(&mut self, array: &View) -> View {
        let (elements, address) = (self.scalars.elements(&array.dims[..array.rank() - 1]), self.scalars.address(array));
        self.scalars.dense(array.element, address, self.with_lanes(&[elements]))
    }

    /// A private copy, with an owner that is no variable of the function.
    fn spare_copy(&mut self, array: Atom, number: usize) -> Var {
        self.copy_for(self.spare_owner(self.analysis.staged.len() + number), self.part_of(array))
    }

    fn spare_owner(&self, number: usize) -> Var {
        Var((self.scalars.types.len() + number) as u32)
    }

    /// Copies the rows that loops read again and again, and gives their owners.
    pub fn stage_rows(&mut self, index: Var) -> Vec<Var> {
        let arrays = &self.analysis.staged;
        let stage = |(at, &array): (usize, &Atom)| {
            let row = self.select(self.part_of(array), &[Index::At(index.into())]);
            self.copy_for(self.spare_owner(at), row)
        };
        arrays.iter().enumerate().map(stage).collect()
    }

    pub fn staged_row(&self, array: Atom) -> Part {
        let at = self.analysis.staged.iter().position(|&it| it == array).expect("its row is staged");
        Part::whole(self.scalars.view(self.spare_owner(at).into()), true)
    }

    fn copy_for(&mut self, owner: Var, from: Part) -> Var {
        let holder = self.scalars.holder_of(owner);
        let copy = self.scalars.allocate(holder, from.view.element, self.with_lanes(from.dims()));
        self.scalars.bind(owner, copy.clone());
        self.copy(Part::whole(copy, true), from, None);
        owner
    }

    /// Picks the arrays among the values that a step takes, but for accumulators. The result's drops must follow.
    pub fn take(&mut self, values: &[Atom], step: &Step) -> Taken {
        let (types, mut taken) = (self.scalars.types, Taken::default());
        for (&array, &transfer) in values.iter().filter(|it| it.ty(types).rank > 0).zip(&step.transfers) {
            if array.ty(types).is_accumulator {
                continue;
            }
            if self.part_of(array).is_plainly_private() {
                taken.arrays.push(array);
                taken.step.transfers.push(transfer);
                continue;
            }
            let copy = self.spare_copy(array, taken.arrays.len());
            taken.arrays.push(copy.into());
            taken.step.transfers.push(Transfer::Move(copy));
            taken.step.drops.extend(if let Transfer::Move(owner) = transfer { Some(owner) } else { None });
        }
        taken
    }

    pub fn bind_accumulator(&mut self, var: Var, earlier: Atom) {
        self.scalars.bind(var, self.scalars.view(earlier));
        let reference =
            earlier.as_var().filter(|_| self.is_private(earlier)).map(|it| self.scalars.owners.references[&it]);
        self.scalars.owners.references.extend(reference.map(|it| (var, it)));
    }

    /// Any operation that gives one array, and has no loop.
    pub fn array(&mut self, result: Var, op: &Op, step: &Step) {
        match *op {
            Op::Index { array, ref indices } => {
                let part = self.select(self.part_of(array), indices);
                self.bind_part(result, part);
            }
            Op::Transpose(array) => {
                let part = self.part_of(array);
                self.bind_part(result, Part { view: part.view.transposed(), ..part });
            }
            Op::FromAccumulator(array) => self.bind_part(result, self.part_of(array)),
            Op::Iota(count) => self.bind_virtual(result, Part::whole(View::counting(self.scalars.value(count)), false)),
            Op::Replicate { count, value } => {
                let row = if self.analysis.of(value) == Variation::Uniform {
                    self.part_of(value)
                } else {
                    self.spilled(value)
                };
                self.bind_virtual(result, Part { view: row.view.repeated(self.scalars.value(count)), ..row });
            }
            Op::Stack(ref rows) if !self.is_private(result.into()) => self.scalars.stack(result, rows),
            Op::Stack(ref rows) => {
                let dims = [vec![Value::size(rows.len())], self.dims(rows[0])].concat();
                let array = self.bind_new(result, &dims);
                rows.iter().enumerate().for_each(|(at, &row)| self.write_row(&array.view, Value::size(at), row));
            }
            Op::Concat(first, second) => {
                let [these, those] = [first, second].map(|part| self.dims(part));
                let dims = self.scalars.concatenated(&these, &those);
                let array = self.bind_new(result, &dims);
                for (start, part, rows) in [(Value::ZERO, first, these[0]), (these[0], second, those[0])] {
                    let rows = Part::whole(self.scalars.rows(&array.view, start, rows), true);
                    self.write(&rows, part, None);
                }
            }
            Op::Copy(array) => {
                let copy = self.bind_new(result, &self.dims(array));
                self.write(&copy, array, None);
            }
            Op::Update { array, ref indices, value } if self.scalars.ty(result).is_accumulator => {
                self.bind_accumulator(result, array);
                self.update(result, indices, value);
            }
            Op::Accumulate { accumulator, ref indices, value } => {
                self.bind_accumulator(result, accumulator);
                self.accumulate(result, indices, value);
            }
            Op::Update { array, .. } | Op::Reshape { array, .. } | Op::ToAccumulator(array) => {
                let Taken { arrays, step } = self.take(&[array], step);
                match op {
                    Op::Update { indices, value, .. } => {
                        self.scalars.bind_writable(result, arrays[0], &step);
                        self.update(result, indices, *value);
                    }
                    Op::Reshape { shape, .. } => {
                        self.scalars.reshape(result, arrays[0], self.with_lanes(&self.scalars.values(shape)), &step);
                    }
                    _ => self.scalars.accumulator(result, arrays[0], &step),
                }
                self.drop_all(&step.drops);
            }
            _ => unreachable!("the schedule refuses any other"),
        }
    }

    fn update(&mut self, array: Var, indices: &[Index], value: Atom) {
        let part = self.select(self.part_of(array.into()), indices);
        let count = indices.iter().find_map(|it| if let Index::Range { count, .. } = *it { Some(count) } else { None });
        if let Some(count) = count.filter(|&count| self.analysis.of(count) != Variation::Uniform) {
            self.copy_ragged(part, self.part_of(value), count);
        } else if part.is_private {
            // Any other array was made under the present mask, so its other lanes are of no use.
            let only = self.active.clone().filter(|_| self.is_divergent && self.scalars.ty(array).is_accumulator);
            self.write(&part, value, only.as_ref());
        } else {
            let (first, value) = (self.scalars.part(self.scalars.view(array.into()), indices), self.wide(value));
            self.store(&first, &value);
        }
    }

    /// Copies as many elements as each lane has.
    fn copy_ragged(&mut self, mut to: Part, mut from: Part, count: Atom) {
        let (count, index) = (self.wide(count), self.scalars.code.variable(Kind::I64, Value::ZERO));
        let test = |this: &mut Self| {
            let index = this.vectors().splat(index, Scalar::I64);
            this.vectors().compare(ScalarOp::Less, &index, &count)
        };
        self.divergent_loop([&[], &[]], test, |this, active| {
            [to.view, from.view] = [&to, &from].map(|it| this.scalars.row(&it.view, index));
            let value = this.read(&from);
            this.store_private(&to, &value, Some(active));
        });
        self.scalars.increase(index, Value::ONE);
        self.scalars.code.end_loop();
    }

    fn dims(&self, value: Atom) -> Vec<Value> {
        if value.ty(self.scalars.types).rank == 0 { Vec::new() } else { self.part_of(value).dims().to_vec() }
    }

    /// A scalar of each lane as a private array with no other axis.
    fn spilled(&mut self, value: Atom) -> Part {
        let wide = self.wide(value);
        let (address, dims) =
            (self.scalars.code.scratch(Kind::Address(wide.ty), self.format.lanes), self.with_lanes(&[]));
        self.vectors().store(address, Value::ZERO, &wide);
        Part::whole(self.scalars.dense(wide.ty, address, dims), true)
    }

    fn bind_virtual(&mut self, var: Var, part: Part) {
        match self.scalars.layout().storage(var) {
            Storage::Virtual => self.bind_part(var, part),
            Storage::Zeros => self.scalars.bind_virtual(var, part.view),
            _ => {
                let array = self.bind_new(var, part.dims());
                self.copy(array, part, None);
            }
        }
    }

    fn write_row(&mut self, array: &View, index: Value, row: Atom) {
        let place = Part::whole(self.scalars.row(array, index), true);
        self.write(&place, row, None);
    }

    /// Makes the outputs of a sweep inside the strip.
    pub fn begin_outputs(&mut self, results: &[Var], sweep: &Sweep) -> Vec<View> {
        let output = |(&owner, output): (&Var, &crate::ir::Output)| {
            let dims = self.scalars.values(&[&[sweep.count], &output.row_shape[..]].concat());
            if self.is_private(owner.into()) {
                self.bind_new(owner, &dims).view
            } else {
                self.scalars.bind_new(owner, dims)
            }
        };
        sweep.outputs_in(results).iter().zip(&sweep.outputs).map(output).collect()
    }

    /// Writes the rows of one iteration of such a sweep that were not built in their places. Only a common array has one axis.
    pub fn write_rows(&mut self, sweep: &Sweep, outputs: &[View], is_placed: &[bool], index: Value) {
        for ((output, &row), _) in outputs.iter().zip(sweep.rows()).zip(is_placed).filter(|it| !it.1) {
            if output.rank() > 1 {
                self.write_row(output, index, row);
            } else {
                self.scalars.write_row(output, index, &self.scalars.view(row));
            }
        }
    }

    /// Gives memory to each row of the outermost sweep that a lone iteration would build in its place.
    pub fn begin_rows(&mut self, sweep: &Sweep, outputs: &[&View]) -> Vec<Var> {
        let mut owners = Vec::new();
        for (row, output) in sweep.rows().iter().zip(outputs).filter_map(|(row, output)| Some((row.as_var()?, output)))
        {
            if self.scalars.layout().storage(row) == Storage::Placed && !self.scalars.owners.is_placed(row) {
                let dims = self.with_lanes(&output.dims[1..]);
                let place = self.scalars.in_frame(output.element, dims.clone()).unwrap_or_else(|| {
                    owners.push(row);
                    let holder = self.scalars.holder_of(row);
                    self.scalars.allocate(holder, output.element, dims)
                });
                self.scalars.owners.place(row, place);
            }
        }
        owners
    }

    /// Writes an array of each lane that has an iteration to the rows of an output, from `first` on.
    pub fn write_out(&mut self, output: &View, first: Value, row: Atom) {
        let copy = (!self.part_of(row).is_plainly_private()).then(|| self.spare_copy(row, 0));
        let (mut from, count) = (self.scalars.view(copy.map_or(row, Atom::from)), self.count_or_all());
        let length = self.scalars.elements(&from.dims[..from.rank() - 1]).as_size();
        if let Some(length) =
            length.filter(|&it| is_short_row(from.element, it) && from.is_dense && self.count.is_none())
        {
            let column = |at: usize| {
                let offset = self.scalars.add(from.offset, Value::size(at * self.format.lanes));
                self.vectors().load(from.base(), offset, from.element)
            };
            let (columns, to): (Vec<_>, _) = ((0..length).map(column).collect(), self.scalars.row(output, first));
            self.vectors().store_rows(to.base(), to.offset, &columns);
        } else {
            let mut to = self.scalars.rows(output, first, count);
            if from.is_dense && to.is_dense {
                from = self.as_matrix(&from);
                let address = self.scalars.address(&to);
                to = self.scalars.dense(to.element, address, vec![count, from.dims[0]]);
            }
            from.dims.rotate_right(1);
            from.strides.rotate_right(1);
            (from.dims[0], from.is_dense) = (count, false);
            self.scalars.write(&to, &from);
        }
        self.scalars.drop_all(copy.as_slice());
    }
}

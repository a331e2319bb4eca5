//! Loads and stores for a strip. No lane touches memory outside its array, even if it is idle.

use super::strip::Strip;
use super::wide::Wide;
use crate::backend::code::{Builtin, Kind, LoopHint, Value};
use crate::backend::lower::view::{Source, View};
use crate::backend::schedule::Variation;
use crate::ir::{Atom, Constant, Index, ScalarOp};
use crate::scalar::Scalar;

/// With more lanes than this, a gather is a loop.
const MOST_UNROLLED_LANES: usize = 16;

impl Strip<'_, '_, '_> {
    pub fn load(&mut self, array: Atom, indices: &[Index]) -> Wide {
        let (view, position) =
            (self.scalars.view(array), indices.iter().filter_map(|it| it.as_at()).collect::<Vec<_>>());
        let (&last, others) = position.split_last().expect("an element has an index");
        let is_along_row = self.analysis.of(last) == Variation::Linear(1)
            && others.iter().all(|&at| self.analysis.of(at) == Variation::Uniform)
            && view.strides[others.len()] == Value::ONE;
        match view.source {
            Source::Scalar(value) => self.vectors().splat(value, view.element),
            Source::Counting => self.offsets(&view, &position),
            Source::Memory(_) if is_along_row => {
                let row = self.scalars.part(view, &indices[..others.len()]);
                self.load_along(&row, self.scalars.value(last), array.ty(self.scalars.types).is_accumulator)
            }
            Source::Memory(_) => self.gather(&view, &position),
        }
    }

    /// Other threads may write to the elements of an accumulator that follow the strip's.
    fn load_along(&mut self, row: &View, first: Value, is_written: bool) -> Wide {
        let (ty, lanes) = (row.element, self.format.lanes);
        if self.active.is_none() {
            let offset = self.scalars.add(row.offset, first);
            return self.vectors().load(row.base(), offset, ty);
        }
        let mut length = row.dims[0];
        if let Some(count) = self.count.filter(|_| is_written) {
            length = self.scalars.add(first, count);
        }
        let (scratch, address) = (self.scalars.code.scratch(Kind::Address(ty), lanes), self.scalars.address(row));
        let arguments = [scratch, address, first, length, Value::size(lanes), Value::size(ty.size())];
        let window = self.scalars.code.builtin(Builtin::Window(ty), &arguments);
        self.vectors().load(window, Value::ZERO, ty)
    }

    /// Those of the elements. An idle lane gets that of the array's first, which exists since an active lane's does.
    fn offsets(&mut self, array: &View, position: &[Atom]) -> Wide {
        let mut travel = self.vectors().integer(Scalar::I64, 0);
        let none = travel.clone();
        for (&at, &stride) in position.iter().zip(&array.strides) {
            let mut distance = self.wide(at);
            let mut vectors = self.vectors();
            if stride != Value::ONE {
                let stride = vectors.splat(stride, Scalar::I64);
                distance = vectors.binary(ScalarOp::Multiply, &distance, &stride);
            }
            travel = vectors.binary(ScalarOp::Add, &travel, &distance);
        }
        if let Some(active) = self.active.clone() {
            travel = self.vectors().select(&active, &travel, &none);
        }
        let first = self.vectors().splat(array.offset, Scalar::I64);
        self.vectors().binary(ScalarOp::Add, &first, &travel)
    }

    fn gather(&mut self, array: &View, position: &[Atom]) -> Wide {
        let (ty, lanes) = (array.element, self.format.lanes);
        let is_linear = self.active.is_none() && position.iter().all(|&at| self.analysis.of(at) != Variation::Varying);
        let (mut first, mut step) = (array.offset, Value::ZERO);
        for (&at, &stride) in position.iter().zip(&array.strides).filter(|_| is_linear) {
            let own = if let Variation::Linear(own) = self.analysis.of(at) { own } else { 0 };
            let [start, own] = [self.scalars.value(at), Value::Constant(Constant::integer(Scalar::I64, own.into()))]
                .map(|it| self.scalars.multiply(it, stride));
            (first, step) = (self.scalars.add(first, start), self.scalars.add(step, own));
        }
        // Taking lanes out of a register one by one is slower than reading them back from memory.
        let offsets = (!is_linear).then(|| self.offsets(array, position)).map(|it| self.vectors().spill(&it));
        let element = |this: &mut Self, lane: Value| {
            let offset = offsets.map(|it| this.scalars.code.load(it, lane)).unwrap_or_else(|| {
                let travel = this.scalars.multiply(lane, step);
                this.scalars.add(first, travel)
            });
            this.scalars.code.load(array.base(), offset)
        };
        if lanes <= MOST_UNROLLED_LANES && ty != Scalar::Bool {
            let elements: Vec<Value> = (0..lanes).map(|lane| element(self, Value::size(lane))).collect();
            return self.vectors().gather(&elements, ty);
        }
        let elements = self.scalars.code.scratch(Kind::Address(ty), lanes);
        let lane = self.scalars.code.begin_for(Value::ZERO, Value::size(lanes), 1, LoopHint::AsWritten);
        let value = element(self, lane);
        self.scalars.code.store(elements, lane, value);
        self.scalars.code.end_loop();
        self.vectors().load(elements, Value::ZERO, ty)
    }

    /// Writes the lanes that have an iteration, from the element `first` on.
    pub fn store(&mut self, first: &View, value: &Wide) {
        let Some(count) = self.count else { return self.vectors().store(first.base(), first.offset, value) };
        let is_full = self.scalars.test(ScalarOp::Equal, count, Value::size(self.format.lanes));
        self.scalars.code.begin_if(is_full);
        self.vectors().store(first.base(), first.offset, value);
        self.scalars.code.begin_else();
        let (to, from) = (self.scalars.address(first), self.vectors().spill(value));
        let bytes = self.scalars.multiply(count, Value::size(first.element.size()));
        self.scalars.code.builtin(Builtin::Copy, &[to, from, bytes]);
        self.scalars.code.end_if();
    }
}

//! Loads and stores for a strip. No lane touches memory outside its array, even if it is idle.

use super::strip::Strip;
use super::wide::Wide;
use crate::backend::code::{Builtin, Kind, LoopHint, Value};
use crate::backend::lower::view::{Source, View};
use crate::backend::schedule::Variation;
use crate::ir::{Atom, Index, ScalarOp, Var};
use crate::scalar::Scalar;

/// With more lanes than this, a gather is a loop.
const MOST_UNROLLED_LANES: usize = 16;

impl Strip<'_, '_, '_> {
    pub fn load(&mut self, result: Var, array: Atom, indices: &[Index]) -> Wide {
        let (view, is_written) = (self.scalars.view(array), array.ty(self.scalars.types).is_accumulator);
        let position: Vec<Atom> = indices.iter().filter_map(|it| it.as_at()).collect();
        let (&last, others) = position.split_last().expect("an element has an index");
        let is_one_row = others.iter().all(|&at| self.analysis.of(at) == Variation::Uniform)
            && view.strides[others.len()] == Value::ONE;
        match view.source {
            Source::Scalar(value) => self.vectors().splat(value, view.element),
            Source::Counting => self.offsets(&view, &position),
            Source::Memory(_) if is_one_row && self.analysis.of(last) == Variation::Linear(1) => {
                let (row, first) = (self.scalars.part(view, &indices[..others.len()]), self.scalars.value(last));
                if self.active.is_none() && !is_written && row.element.is_integer() {
                    self.in_memory
                        .insert(result.into(), self.scalars.rows(&row, first, Value::size(self.format.lanes)));
                }
                self.load_along(&row, first, is_written)
            }
            Source::Memory(_) if is_one_row && self.analysis.is_clamped(last) => {
                let row = self.scalars.part(view.clone(), &indices[..others.len()]);
                self.load_clamped(&view, &row, &position)
            }
            Source::Memory(_) => self.gather(&view, &position),
        }
    }

    fn load_clamped(&mut self, array: &View, row: &View, position: &[Atom]) -> Wide {
        let ([first, last], blank) = (self.ends[&position[position.len() - 1]], self.vectors().integer(row.element, 0));
        let (result, unclamped) =
            (self.vectors().variable(&blank), self.scalars.add(first, Value::size(self.format.lanes - 1)));
        let tests =
            [self.scalars.test(ScalarOp::Less, first, last), self.scalars.test(ScalarOp::Equal, last, unclamped)];
        let is_contiguous = self.scalars.test(ScalarOp::And, tests[0], tests[1]);
        self.scalars.code.begin_if(is_contiguous);
        let loaded = self.load_along(row, first, false);
        self.vectors().assign(&result, &loaded);
        self.scalars.code.begin_else();
        let gathered = self.gather(array, position);
        self.vectors().assign(&result, &gathered);
        self.scalars.code.end_if();
        result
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

    fn offset_in_lane(&mut self, array: &View, position: &[Atom], lane: Value) -> Value {
        position.iter().zip(&array.strides).fold(array.offset, |offset, (&at, &stride)| {
            let at = match self.in_memory.get(&at) {
                Some(lanes) => {
                    let narrow = self.scalars.read_row(lanes, lane).value();
                    self.scalars.code.scalar(ScalarOp::Convert, &[narrow], Scalar::I64)
                }
                None => self.moved(at, self.scalars.value(at), lane),
            };
            let travel = self.scalars.multiply(at, stride);
            self.scalars.add(offset, travel)
        })
    }

    fn gather(&mut self, array: &View, position: &[Atom]) -> Wide {
        let (ty, lanes) = (array.element, self.format.lanes);
        let is_at_hand = |at: &Atom| self.analysis.of(*at) != Variation::Varying || self.in_memory.contains_key(at);
        let is_at_hand = self.active.is_none() && position.iter().all(is_at_hand);
        let offsets = (!is_at_hand).then(|| self.offsets(array, position)).map(|it| self.vectors().spill(&it));
        let element = |this: &mut Self, lane: Value| {
            let offset = offsets.map(|it| this.scalars.code.load(it, lane));
            let offset = offset.unwrap_or_else(|| this.offset_in_lane(array, position, lane));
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

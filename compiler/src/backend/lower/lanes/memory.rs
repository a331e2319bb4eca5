//! Loads and stores for a strip. No lane touches memory outside its array, even if it is idle.

use super::strip::Strip;
use super::wide::Wide;
use crate::backend::code::{Builtin, Kind, LoopHint, Value};
use crate::backend::lower::view::{Source, View};
use crate::backend::schedule::{Variation, is_short_row};
use crate::ir::{Atom, Index, ScalarOp, Var};
use crate::scalar::Scalar;

/// With more lanes than this, a gather is a loop.
const MOST_UNROLLED_LANES: usize = 16;

/// An array or an element, which may be another in each lane.
#[derive(Clone)]
pub struct Part {
    /// If it is private, its last axis is for the lanes.
    pub view: View,
    pub is_private: bool,
    pub shift: Shift,
}

/// How far a part is from its view in each lane.
#[derive(Clone)]
pub struct Shift {
    /// Indices that differ between lanes, with their strides.
    terms: Vec<(Atom, Value)>,
    /// The offset of the first element of the whole, which exists if an element of the part does in any lane.
    origin: Value,
}

impl Part {
    pub fn whole(view: View, is_private: bool) -> Self {
        Self { shift: Shift { terms: Vec::new(), origin: view.offset }, view, is_private }
    }

    pub fn dims(&self) -> &[Value] {
        &self.view.dims[..self.view.rank() - usize::from(self.is_private)]
    }

    pub fn is_plainly_private(&self) -> bool {
        self.is_private && self.shift.terms.is_empty()
    }
}

impl Strip<'_, '_, '_> {
    pub fn part_of(&self, array: Atom) -> Part {
        let part = Part::whole(self.scalars.view(array), self.is_private(array));
        Part { shift: self.shifts.get(&array).cloned().unwrap_or(part.shift), ..part }
    }

    pub fn bind_part(&mut self, var: Var, Part { view, shift, .. }: Part) {
        self.scalars.bind(var, view);
        self.shifts.extend((!shift.terms.is_empty()).then_some((var.into(), shift)));
    }

    pub fn select(&mut self, mut part: Part, indices: &[Index]) -> Part {
        let mut indices = indices.to_vec();
        for (Index::At(start) | Index::Range { start, .. }, &stride) in indices.iter_mut().zip(&part.view.strides) {
            if self.analysis.of(*start) != Variation::Uniform {
                part.shift.terms.push((std::mem::replace(start, Atom::size(0)), stride));
            }
        }
        // A ragged slice has no one length, and what copies it counts for itself.
        for index in &mut indices {
            if let Index::Range { count, .. } = index
                && self.analysis.of(*count) != Variation::Uniform
            {
                *count = Atom::size(0);
            }
        }
        Part { view: self.scalars.part(part.view, &indices), ..part }
    }

    pub fn load(&mut self, result: Var, array: Atom, indices: &[Index]) -> Wide {
        if self.analysis.staged_loads.contains(&result) {
            let element = self.select(self.staged_row(array), &indices[1..]);
            return self.read(&element);
        }
        let (whole, is_written) = (self.part_of(array), array.ty(self.scalars.types).is_accumulator);
        let position: Vec<Atom> = indices.iter().filter_map(|it| it.as_at()).collect();
        let (&last, others) = position.split_last().expect("an element has an index");
        let is_one_row = others.iter().all(|&at| self.analysis.of(at) == Variation::Uniform)
            && !whole.is_private
            && whole.shift.terms.is_empty()
            && matches!(whole.view.source, Source::Memory(_))
            && whole.view.strides[others.len()] == Value::ONE;
        if is_one_row && self.analysis.of(last) == Variation::Linear(1) {
            let (row, first) = (self.scalars.part(whole.view, &indices[..others.len()]), self.scalars.value(last));
            if self.active.is_none() && !is_written && row.element.is_integer() {
                self.in_memory.insert(result.into(), self.scalars.rows(&row, first, Value::size(self.format.lanes)));
            }
            return self.load_along(&row, first, is_written);
        }
        if is_one_row && self.analysis.of(last) == Variation::Linear(-1) && !is_written {
            let row = self.scalars.part(whole.view, &indices[..others.len()]);
            return self.load_backwards(&row, self.scalars.value(last));
        }
        let element = self.select(whole.clone(), indices);
        if is_one_row && self.analysis.is_clamped(last) {
            let row = self.scalars.part(whole.view, &indices[..others.len()]);
            return self.load_clamped(&element, &row, last);
        }
        self.read(&element)
    }

    /// The element of each lane.
    pub fn read(&mut self, element: &Part) -> Wide {
        let view = &element.view;
        match view.source {
            Source::Scalar(value) => self.vectors().splat(value, view.element),
            Source::Counting => self.offsets(element),
            Source::Memory(address) if element.is_plainly_private() => {
                self.vectors().load(address, view.offset, view.element)
            }
            Source::Memory(address) if element.shift.terms.is_empty() => {
                let value = self.scalars.code.load(address, view.offset);
                self.vectors().splat(value, view.element)
            }
            Source::Memory(address) => match self.short_stride(element) {
                Some(stride) => {
                    let first = self.offset_in_lane(element, Value::ZERO);
                    self.vectors().load_strided(address, first, view.element, stride)
                }
                None => self.gather(element),
            },
        }
    }

    /// How far apart the lanes' elements are, if all lanes have one and shuffles can pick them out.
    fn short_stride(&self, Part { view, is_private, shift }: &Part) -> Option<usize> {
        let step = |&(at, stride): &(Atom, Value)| match (self.analysis.of(at), stride) {
            (Variation::Linear(step), Value::Constant(stride)) => Some(i128::from(step) * stride.to_integer()),
            _ => None,
        };
        let stride = usize::try_from(shift.terms.iter().map(step).sum::<Option<i128>>()?).ok()?;
        let is_open = !is_private && self.active.is_none() && self.format.lanes >= 4;
        (is_open && is_short_row(view.element, stride)).then_some(stride)
    }

    /// The lanes' arrays as the columns of a matrix, if all lanes have one, and they are long, dense and evenly spaced.
    pub fn neighbouring_rows(&mut self, part: &Part) -> Option<View> {
        let (view, &[(at, stride)]) = (&part.view, &part.shift.terms[..]) else { return None };
        let is_open = !part.is_private && self.active.is_none() && matches!(view.source, Source::Memory(_));
        if !is_open || !view.is_dense || view.rank() == 0 || self.analysis.of(at) != Variation::Linear(1) {
            return None;
        }
        let length = self.scalars.elements(&view.dims);
        if length.as_size().is_some_and(|it| is_short_row(view.element, it)) {
            return None;
        }
        let first = View { offset: self.offset_in_lane(part, Value::ZERO), ..view.clone() };
        let (address, dims) = (self.scalars.address(&first), self.with_lanes(&[length]));
        Some(View::strided(view.element, address, dims, vec![Value::ONE, stride]))
    }

    /// Writes the element of each lane in a private array. An idle lane's array may change too, unless `only`
    /// has the active ones.
    pub fn store_private(&mut self, element: &Part, value: &Wide, only: Option<&Wide>) {
        if !element.is_plainly_private() && self.vectors().can_permute(value.ty) {
            let (address, offsets, mask) = self.scattered(element);
            return self.vectors().scatter_masked(address, &offsets, &mask, value);
        }
        if element.is_plainly_private() {
            let old = only.map(|only| (only, self.read(element)));
            let value = old.map_or(value.clone(), |(only, old)| self.vectors().select(only, value, &old));
            return self.vectors().store(element.view.base(), element.view.offset, &value);
        }
        let [offsets, values] = [&self.offsets(element), value].map(|it| self.vectors().spill(it));
        let flags = only.map(|only| self.vectors().spill(only));
        let (code, base) = (&mut *self.scalars.code, element.view.base());
        let lane = code.begin_for(Value::ZERO, Value::size(self.format.lanes), 1, LoopHint::AsWritten);
        let [offset, new] = [offsets, values].map(|address| code.load(address, lane));
        // An idle lane writes back what it finds, which needs no branch.
        let stored = flags.map_or(new, |flags| {
            let operands = [code.load(flags, lane), new, code.load(base, offset)];
            code.scalar(ScalarOp::Select, &operands, value.ty)
        });
        code.store(base, offset, stored);
        code.end_loop();
    }

    fn load_clamped(&mut self, element: &Part, row: &View, at: Atom) -> Wide {
        let ([first, last], blank) = (self.ends[&at], self.vectors().integer(row.element, 0));
        let (result, unclamped) =
            (self.vectors().variable(&blank), self.scalars.add(first, Value::size(self.format.lanes - 1)));
        let tests =
            [self.scalars.test(ScalarOp::Less, first, last), self.scalars.test(ScalarOp::Equal, last, unclamped)];
        let is_contiguous = self.scalars.test(ScalarOp::And, tests[0], tests[1]);
        self.scalars.code.begin_if(is_contiguous);
        let loaded = self.load_along(row, first, false);
        self.vectors().assign(&result, &loaded);
        self.scalars.code.begin_else();
        let gathered = self.gather(element);
        self.vectors().assign(&result, &gathered);
        self.scalars.code.end_if();
        result
    }

    fn load_backwards(&mut self, row: &View, first: Value) -> Wide {
        let lowest = self.scalars.arithmetic(ScalarOp::Subtract, first, Value::size(self.format.lanes - 1));
        let mirrored = self.active.clone().map(|active| self.vectors().reversed(&active));
        let active = std::mem::replace(&mut self.active, mirrored);
        let loaded = self.load_along(row, lowest, false);
        self.active = active;
        self.vectors().reversed(&loaded)
    }

    /// Other threads may write to the elements of an accumulator that follow the strip's.
    pub fn load_along(&mut self, row: &View, first: Value, is_written: bool) -> Wide {
        let (ty, lanes) = (row.element, self.format.lanes);
        if self.active.is_none() {
            let offset = self.scalars.add(row.offset, first);
            return self.vectors().load(row.base(), offset, ty);
        }
        if let Some(active) = self.active.clone().filter(|_| self.vectors().can_mask(ty)) {
            let start = self.scalars.row(row, first);
            let address = self.scalars.address(&start);
            return self.vectors().load_masked(address, &active, ty);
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

    /// How far each lane's element is from the first of the part's view.
    fn distances(&mut self, Part { is_private, shift, .. }: &Part) -> Wide {
        let mut terms = Vec::from_iter(is_private.then(|| self.vectors().steps(Scalar::I64, 1)));
        for &(at, stride) in &shift.terms {
            let mut distance = self.wide(at);
            let mut vectors = self.vectors();
            if stride != Value::ONE {
                let stride = vectors.splat(stride, Scalar::I64);
                distance = vectors.binary(ScalarOp::Multiply, &distance, &stride);
            }
            terms.push(distance);
        }
        let mut vectors = self.vectors();
        let sum = terms.into_iter().reduce(|a, b| vectors.binary(ScalarOp::Add, &a, &b));
        sum.unwrap_or_else(|| vectors.integer(Scalar::I64, 0))
    }

    /// The offset of each lane's element. An idle lane gets that of the first in its whole array.
    pub fn offsets(&mut self, part: &Part) -> Wide {
        let (distances, active) = (self.distances(part), self.active.clone());
        let mut vectors = self.vectors();
        let first = vectors.splat(part.view.offset, Scalar::I64);
        let offsets = vectors.binary(ScalarOp::Add, &first, &distances);
        let Some(active) = active else { return offsets };
        let mut origin = vectors.splat(part.shift.origin, Scalar::I64);
        if part.is_private {
            let lanes = vectors.steps(Scalar::I64, 1);
            origin = vectors.binary(ScalarOp::Add, &origin, &lanes);
        }
        vectors.select(&active, &offsets, &origin)
    }

    /// The same for one lane, from scalars. A lane past the last iteration gets that one's.
    fn offset_in_lane(&mut self, Part { view, is_private, shift }: &Part, mut lane: Value) -> Value {
        if let Some(count) = self.count.filter(|_| lane != Value::ZERO) {
            let last = self.scalars.arithmetic(ScalarOp::Subtract, count, Value::ONE);
            lane = self.scalars.arithmetic(ScalarOp::Min, lane, last);
        }
        let first = self.scalars.add(view.offset, if *is_private { lane } else { Value::ZERO });
        shift.terms.iter().fold(first, |offset, &(at, stride)| {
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

    fn narrow_offsets(&self, part: &Part) -> Option<Wide> {
        let [(at, Value::ONE)] = part.shift.terms[..] else { return None };
        self.narrow.get(&at).filter(|_| !part.is_private).cloned()
    }

    /// An address, the offset from it of each lane's element, and the lanes that have one.
    fn scattered(&mut self, part: &Part) -> (Value, Wide, Wide) {
        let mask = self.active.clone().unwrap_or_else(|| self.vectors().splat(Value::TRUE, Scalar::Bool));
        let offsets = self.narrow_offsets(part).unwrap_or_else(|| self.distances(part));
        (self.scalars.address(&part.view), offsets, mask)
    }

    fn gather(&mut self, part: &Part) -> Wide {
        let (ty, lanes) = (part.view.element, self.format.lanes);
        let is_at_hand =
            |(at, _): &(Atom, _)| self.analysis.of(*at) != Variation::Varying || self.in_memory.contains_key(at);
        let is_at_hand = !self.is_divergent && part.shift.terms.iter().all(is_at_hand);
        // An instruction with offsets of 64 bits is slower than loads whose offsets need no vector.
        let is_narrow = self.narrow_offsets(part).is_some() && ty.size() >= 4;
        if self.vectors().can_mask(Scalar::I64) && (!is_at_hand || is_narrow || self.count.is_some()) {
            let (address, offsets, mask) = self.scattered(part);
            return self.vectors().gather_masked(address, &offsets, &mask, ty);
        }
        let offsets = (!is_at_hand).then(|| self.offsets(part)).map(|it| self.vectors().spill(&it));
        let element = |this: &mut Self, lane: Value| {
            let offset = offsets.map(|it| this.scalars.code.load(it, lane));
            let offset = offset.unwrap_or_else(|| this.offset_in_lane(part, lane));
            this.scalars.code.load(part.view.base(), offset)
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
        if self.vectors().can_mask(value.ty) {
            let (address, mask) = (self.scalars.address(first), self.vectors().first_lanes(count));
            return self.vectors().store_masked(address, &mask, value);
        }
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

//! A strip's additions to an accumulator, which may come in any order.

use super::memory::Part;
use super::strip::Strip;
use super::wide::{Format, Vectors, Wide};
use crate::backend::code::{LoopHint, Value};
use crate::backend::lower::view::View;
use crate::backend::schedule::Variation;
use crate::ir::code::addition;
use crate::ir::{Atom, Index, Var};

impl Strip<'_, '_, '_> {
    pub fn accumulate(&mut self, accumulator: Var, indices: &[Index], value: Atom) {
        let (whole, value) = (self.part_of(accumulator.into()), self.wide(value));
        let variations: Vec<Variation> = indices.iter().filter_map(|it| Some(self.analysis.of(it.as_at()?))).collect();
        let (&last, others) = variations.split_last().expect("an element has an index");
        let is_one_row = others.iter().all(|&it| it == Variation::Uniform);
        if whole.is_private {
            let element = self.select(whole, indices);
            let old = self.read(&element);
            let (sum, only) = (self.vectors().add(&old, &value), self.active.clone().filter(|_| self.is_divergent));
            self.store_private(&element, &sum, only.as_ref());
        } else if is_one_row && last == Variation::Uniform {
            let (element, total) = (self.scalars.part(whole.view, indices), self.total(value));
            self.scalars.add_to_element(&element, total);
        } else if is_one_row && last == Variation::Linear(1) && !self.is_divergent {
            let row = self.scalars.part(whole.view.clone(), &indices[..others.len()]);
            let start = self.scalars.value(indices[others.len()].as_at().expect("it is an element"));
            let (old, first) = (self.load_along(&row, start, true), self.scalars.part(whole.view, indices));
            let sum = self.vectors().add(&old, &value);
            self.store(&first, &sum);
        } else {
            let element = self.select(whole, indices);
            self.add_each(&element, &value);
        }
    }

    /// The sum of the active lanes.
    fn total(&mut self, mut value: Wide) -> Value {
        let (ty, mut format) = (value.ty, self.format);
        if let Some(active) = self.active.clone() {
            let zeros = self.wide(Atom::zero(ty));
            value = self.vectors().select(&active, &value, &zeros);
        }
        while format.lanes > 2 {
            let [low, high] = Vectors { code: self.scalars.code, format }.halves(&value);
            format = Format { lanes: format.lanes / 2, ..format };
            value = Vectors { code: self.scalars.code, format }.add(&low, &high);
        }
        let mut vectors = Vectors { code: self.scalars.code, format };
        let lanes: Vec<Value> = (0..format.lanes).map(|lane| vectors.lane(&value, lane)).collect();
        lanes.into_iter().reduce(|a, b| self.scalars.scalar(addition(ty), &[a, b], ty)).expect("there is a lane")
    }

    /// An idle lane must touch nothing, as its element may be another thread's.
    fn add_each(&mut self, element: &Part, value: &Wide) {
        let [offsets, values] = [&self.offsets(element), value].map(|it| self.vectors().spill(it));
        let flags = self.active.clone().map(|active| self.vectors().spill(&active));
        let code = &mut *self.scalars.code;
        let lane = code.begin_for(Value::ZERO, Value::size(self.format.lanes), 1, LoopHint::AsWritten);
        let is_active = flags.map_or(Value::TRUE, |flags| code.load(flags, lane));
        code.begin_if(is_active);
        let [offset, value] = [offsets, values].map(|address| code.load(address, lane));
        self.scalars.add_to_element(&View { offset, ..element.view.clone() }, value);
        self.scalars.code.end_if();
        self.scalars.code.end_loop();
    }
}

impl Vectors<'_> {
    fn add(&mut self, a: &Wide, b: &Wide) -> Wide {
        self.operation(addition(a.ty), &[a.clone(), b.clone()], None, a.ty, None)
    }
}

//! Memory under a mask, on a target that has instructions for it. Lanes outside the mask touch nothing.

use super::wide::{Vectors, Wide};
use crate::backend::code::Value;
use crate::ir::ScalarOp;
use crate::scalar::Scalar;

impl Vectors<'_> {
    /// Whether a register of such elements can be loaded and stored under a mask.
    pub fn can_mask(&self, ty: Scalar) -> bool {
        ty != Scalar::Bool && self.format.target.predicates(ty, self.per_register(ty))
    }

    /// Whether they can also be scattered and compressed.
    pub fn can_permute(&self, ty: Scalar) -> bool {
        ty.size() >= 4 && self.can_mask(ty) && self.can_mask(Scalar::I64)
    }

    /// The registers of a value, halved until each has at most so many lanes.
    fn pieces(&mut self, wide: &Wide, lanes: usize) -> Vec<Value> {
        let mut pieces = wide.registers.clone();
        while self.format.lanes / pieces.len() > lanes {
            pieces = pieces.into_iter().flat_map(|piece| self.code.halves(piece)).collect();
        }
        pieces
    }

    /// The address and the mask of each register of a run of elements.
    fn masked_places(&mut self, address: Value, mask: &Wide, ty: Scalar) -> Vec<(Value, Value)> {
        let (masks, lanes) = (self.mask_for(mask, ty).registers, self.per_register(ty));
        masks
            .into_iter()
            .enumerate()
            .map(|(at, mask)| (self.code.advance(address, Value::size(at * lanes)), mask))
            .collect()
    }

    pub fn load_masked(&mut self, address: Value, mask: &Wide, ty: Scalar) -> Wide {
        let places = self.masked_places(address, mask, ty);
        self.each_register(ty, |this, at| this.code.predicated().load_masked(places[at].0, places[at].1, ty))
    }

    pub fn store_masked(&mut self, address: Value, mask: &Wide, wide: &Wide) {
        for ((address, mask), &register) in self.masked_places(address, mask, wide.ty).into_iter().zip(&wide.registers)
        {
            self.code.predicated().store_masked(address, mask, register);
        }
    }

    /// The offsets and the mask of each instruction that reaches scattered elements.
    fn scattered_places(&mut self, offsets: &Wide, mask: &Wide, ty: Scalar) -> Vec<(Value, Value)> {
        let widest = if ty.size() > offsets.ty.size() { ty } else { offsets.ty };
        let masks = self.mask_for(mask, widest).registers;
        self.pieces(offsets, self.per_register(widest)).into_iter().zip(masks).collect()
    }

    pub fn gather_masked(&mut self, address: Value, offsets: &Wide, mask: &Wide, ty: Scalar) -> Wide {
        if ty.size() < 4 {
            let offsets = self.resize(offsets, Scalar::I64);
            let words = self.gather_masked(address, &offsets, mask, Scalar::U32);
            let own = if ty == Scalar::Bool { self.with_integer(ScalarOp::And, &words, 1) } else { words };
            return self.convert(&own, if ty == Scalar::F16 { Scalar::U16 } else { ty }).retyped(ty);
        }
        let places = self.scattered_places(offsets, mask, ty).into_iter();
        let mut pieces: Vec<Value> =
            places.map(|(offsets, mask)| self.code.predicated().gather(address, offsets, mask)).collect();
        if self.format.lanes / pieces.len() < self.per_register(ty) {
            pieces = pieces.chunks(2).map(|pair| self.code.join([pair[0], pair[1]])).collect();
        }
        Wide::new(ty, pieces)
    }

    /// Of two lanes with one offset, the later wins.
    pub fn scatter_masked(&mut self, address: Value, offsets: &Wide, mask: &Wide, wide: &Wide) {
        let places = self.scattered_places(offsets, mask, wide.ty);
        let pieces = self.pieces(wide, self.format.lanes / places.len());
        for ((offsets, mask), piece) in places.into_iter().zip(pieces) {
            self.code.predicated().scatter(address, offsets, mask, piece);
        }
    }
}

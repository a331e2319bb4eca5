//! Moving short rows between memory, where each is in one piece, and vectors, where each is in one lane.
//!
//! Neighbours in a row that fit in 64 bits move as one integer, and shuffles do the rest.

use super::wide::{Format, Vectors, Wide};
use crate::backend::code::Value;
use crate::ir::ScalarOp::*;
use crate::scalar::Scalar;

/// How many neighbours in a row of this length move together, and as what.
fn packing(ty: Scalar, length: usize) -> (usize, Scalar) {
    let together = (1 << length.trailing_zeros()).min(8 / ty.size());
    let together = if ty.size() < 4 { together } else { 1 };
    (together, Scalar::signed_of(ty.size() * together).unsigned())
}

impl Vectors<'_> {
    /// A register with the lanes at `picks` among all those of `sources`.
    fn pick(&mut self, sources: &[Value], picks: &[usize]) -> Value {
        let (lanes, mut used) = (picks.len(), Vec::from_iter(picks.iter().map(|at| at / picks.len())));
        used.sort_unstable();
        used.dedup();
        let (mut register, mut from) = (sources[used[0]], Vec::from_iter(picks.iter().map(|at| at % lanes)));
        for &source in &used[usize::from(used.len() > 1)..] {
            let take = |(lane, at): (usize, &usize)| if at / lanes == source { lanes + at % lanes } else { from[lane] };
            register =
                self.code.shuffle([register, sources[source]], &Vec::from_iter(picks.iter().enumerate().map(take)));
            from = (0..lanes).collect();
        }
        register
    }

    /// `wide` moved up by so many lanes, with the last of `below` under it.
    pub fn shift_lanes(&mut self, below: &Wide, wide: &Wide, distance: usize) -> Wide {
        if wide.ty == Scalar::Bool && self.can_mask(self.format.mask) {
            let [below, wide] = [below, wide].map(|mask| mask.retyped(self.format.mask));
            let shifted = self.shift_lanes(&below, &wide, distance);
            return self.convert(&shifted, Scalar::Bool);
        }
        let (sources, lanes) = ([&below.registers[..], &wide.registers].concat(), self.per_register(wide.ty));
        self.each_register(wide.ty, |this, at| {
            let first = this.format.lanes + at * lanes - distance;
            if first.is_multiple_of(lanes) {
                sources[first / lanes]
            } else {
                this.pick(&sources, &Vec::from_iter(first..first + lanes))
            }
        })
    }

    /// The same lanes from the last to the first.
    pub fn reversed(&mut self, wide: &Wide) -> Wide {
        let picks = Vec::from_iter((0..self.per_register(wide.ty)).rev());
        Wide::new(wide.ty, wide.registers.iter().rev().map(|&it| self.code.shuffle([it, it], &picks)).collect())
    }

    /// The lower half of each unsigned integer if `side` is 0, and the upper if it is 1.
    fn half_of_each(&mut self, wide: &Wide, side: usize) -> Wide {
        let half = Scalar::signed_of(wide.ty.size() / 2).unsigned();
        if wide.registers.len() > 1 {
            return self.alternate_halves(wide, half, side);
        }
        let low = self.with_integer(ShiftRightLogical, wide, (side * 8 * half.size()) as i128);
        self.convert_once(&low, half)
    }

    /// Unsigned integers of twice the size, made of these halves.
    fn paired(&mut self, low: &Wide, high: &Wide) -> Wide {
        let (whole, lanes) = (Scalar::signed_of(2 * low.ty.size()).unsigned(), self.per_register(low.ty));
        if self.per_register(whole) == lanes {
            let [low, high] = [low, high].map(|it| self.convert_once(it, whole));
            let high = self.with_integer(ShiftLeft, &high, 4 * whole.size() as i128);
            return self.binary(Or, &low, &high);
        }
        self.each_register(whole, |this, at| {
            let picks = Vec::from_iter((0..lanes).map(|lane| lane % 2 * lanes + (at % 2 * lanes + lane) / 2));
            let mixed = this.code.shuffle([low, high].map(|it| it.registers[at / 2]), &picks);
            this.code.lanewise(Reinterpret, &[mixed], whole)
        })
    }

    /// One column of rows that lie end to end from `offset` on. It reads all of each row.
    fn load_column(&mut self, address: Value, offset: Value, ty: Scalar, length: usize, column: usize) -> Wide {
        let (together, packed) = packing(ty, length);
        let (units, lanes) = (length / together, self.per_register(packed));
        let wide = self.each_register(packed, |this, at| {
            let load = |unit: usize| {
                let offset =
                    this.code.scalar(Add, &[offset, Value::size((at * units + unit) * lanes * together)], Scalar::I64);
                let address = this.code.advance(address, offset);
                this.code.load_vector(address, Value::ZERO, packed, lanes)
            };
            let sources: Vec<Value> = (0..units).map(load).collect();
            let picks: Vec<usize> = (0..lanes).map(|lane| lane * units + column / together).collect();
            if units == 1 { sources[0] } else { this.pick(&sources, &picks) }
        });
        // Halving step by step lets the columns share all but the last shuffle.
        let own = (0..together.ilog2()).rev().fold(wide, |unit, level| self.half_of_each(&unit, column >> level & 1));
        self.reinterpret(&own, ty)
    }

    /// Loads elements that are `stride` apart. It reads nothing before the first or after the last.
    pub fn load_strided(&mut self, address: Value, offset: Value, ty: Scalar, stride: usize) -> Wide {
        let half = Format { lanes: self.format.lanes / 2, ..self.format };
        let later = self.code.scalar(Add, &[offset, Value::size((half.lanes - 1) * stride + 1)], Scalar::I64);
        let mut halves = Vectors { code: self.code, format: half };
        let [low, high] =
            [(offset, 0), (later, stride - 1)].map(|(start, at)| halves.load_column(address, start, ty, stride, at));
        let registers = match self.per_register(ty) > half.lanes {
            true => vec![self.code.join([low.registers[0], high.registers[0]])],
            false => [low.registers, high.registers].concat(),
        };
        Wide::new(ty, registers)
    }

    /// Stores a row for each lane, end to end from `offset` on.
    pub fn store_rows(&mut self, address: Value, offset: Value, columns: &[Wide]) {
        let (ty, (together, packed)) = (columns[0].ty, packing(columns[0].ty, columns.len()));
        let pack = |neighbours: &[Wide]| {
            let unsigned = Scalar::signed_of(ty.size()).unsigned();
            let mut parts = Vec::from_iter(neighbours.iter().map(|column| self.reinterpret(column, unsigned)));
            while parts.len() > 1 {
                parts = parts.chunks(2).map(|pair| self.paired(&pair[0], &pair[1])).collect();
            }
            parts.remove(0)
        };
        let (units, lanes): (Vec<Wide>, _) = (columns.chunks(together).map(pack).collect(), self.per_register(packed));
        for at in 0..self.format.lanes / lanes * units.len() {
            let sources: Vec<Value> = units.iter().map(|unit| unit.registers[at / units.len()]).collect();
            let places = (0..lanes).map(|lane| at % units.len() * lanes + lane);
            let picks: Vec<usize> = places.map(|place| place % units.len() * lanes + place / units.len()).collect();
            let register = if let [only] = sources[..] { only } else { self.pick(&sources, &picks) };
            let offset = self.code.scalar(Add, &[offset, Value::size(at * lanes * together)], Scalar::I64);
            let address = self.code.advance(address, offset);
            self.code.store_vector(address, Value::ZERO, register);
        }
    }
}

//! Addresses, sums of 64 bits, loads and stores.

use iced_x86::Mnemonic::*;
use iced_x86::Register::K0;

use super::{Selector, Typed};
use crate::backend::code::{Kind, Value};
use crate::backend::jit::recording::{Masked, Place};
use crate::backend::jit::x86::code::Arg::{self, Fixed, Immediate, Memory, Out};
use crate::backend::jit::x86::code::{Address, Base, Index, Instruction, Line, Origin, Reg, Shape, Start};
use crate::scalar::Scalar;

/// Displacements stay under this, so that the frame's own can be added to them.
const FARTHEST: i64 = 1 << 30;

/// The sum of a displacement and so many bytes, if that is one too.
fn displaced(displacement: i32, bytes: i64) -> Option<i32> {
    bytes.checked_add(displacement.into()).filter(|sum| (-FARTHEST..FARTHEST).contains(sum)).map(|sum| sum as i32)
}

impl Selector<'_> {
    /// A value as a base and a displacement, with no index.
    fn split(&self, reg: Reg) -> Address {
        match (self.graph.origin(reg), self.sums.get(&reg)) {
            (Origin::Frame(offset), _) => Address::at(Base::Frame, offset),
            (_, Some(&sum @ Address { index: None, .. })) => sum,
            _ => Address::at(Base::Reg(reg), 0),
        }
    }

    /// The same with an index, unless that would keep two registers through a loop instead of one.
    fn decomposed(&self, reg: Reg) -> Address {
        self.sums.get(&reg).copied().filter(|_| !self.graph.is_invariant(reg)).unwrap_or_else(|| self.split(reg))
    }

    pub(super) fn address_in(&mut self, value: Value) -> Address {
        let Typed { reg, .. } = self.read(value);
        self.decomposed(reg)
    }

    pub(super) fn address_value(&mut self, address: Address) -> Reg {
        let sum = match address {
            Address { base: Base::Frame, index: None, displacement } => return self.graph.frame_address(displacement),
            Address { base: Base::Reg(reg), index: None, displacement: 0 } => return reg,
            Address { base: Base::Reg(base), index: Some(Index { reg, scale: 1, .. }), displacement: 0 } => {
                self.tied(Add, [base, reg], 8, true)
            }
            _ => self.emit(Shape::GENERAL, Lea, &[Out(8), Memory(address, 0)]),
        };
        self.sums.insert(sum, address);
        sum
    }

    pub(super) fn add(&mut self, a: Reg, b: Reg) -> Reg {
        let [a, b] = if self.graph.as_integer(a).is_some() { [b, a] } else { [a, b] };
        let sum = self.indexed(a, b, 1);
        self.address_value(sum)
    }

    pub(super) fn locate(&mut self, Place { address, offset, size }: Place) -> Address {
        let (address, offset) = (self.read(address), self.read(offset));
        let offset = self.convert(offset, Scalar::I64);
        self.indexed(address.reg, offset, size as u8)
    }

    /// Constant terms go to the displacement, and those that a loop doesn't change are added to the base before it.
    fn indexed(&mut self, base: Reg, offset: Reg, scale: u8) -> Address {
        let moved = |address: Address, count: i64| {
            Some(Address {
                displacement: displaced(address.displacement, count.checked_mul(scale.into())?)?,
                ..address
            })
        };
        if let Some(address) = self.graph.as_integer(offset).and_then(|count| moved(self.decomposed(base), count)) {
            return address;
        }
        let (start, parts) = (self.split(base), self.decomposed(offset));
        let whole = Address { index: Some(Index { reg: offset, scale, bytes: 8 }), ..start };
        let (Base::Reg(first), Some(start)) = (parts.base, moved(start, parts.displacement.into())) else {
            return whole;
        };
        let rest = match parts.index {
            None => first,
            Some(Index { reg: second, scale: 1, .. }) => {
                let [outer, inner] = if self.graph.is_invariant(first) { [first, second] } else { [second, first] };
                if self.graph.is_invariant(outer) && self.graph.is_invariant(base) {
                    let index = Some(Index { reg: outer, scale, bytes: 8 });
                    let nearer = self.address_value(Address { index, displacement: 0, ..start });
                    let nearer = self.address_value(Address::at(Base::Reg(nearer), start.displacement));
                    return self.indexed(nearer, inner, scale);
                }
                self.address_value(Address { displacement: 0, ..parts })
            }
            Some(_) => return whole,
        };
        Address { index: Some(Index { reg: rest, scale, bytes: 8 }), ..start }
    }

    pub(super) fn load(&mut self, kind: Kind, address: Address) -> Reg {
        let like = Typed::new(Reg(0), kind);
        let (shape, from) = (like.shape(), Memory(address, like.used()));
        let line = match like.used() {
            used if shape == Shape::GENERAL => Line::new(if used < 4 { Movzx } else { Mov }, &[Out(used.max(4)), from]),
            used @ ..4 => {
                let bits = self.load(Kind::Scalar(Scalar::signed_of(used.into())), address);
                return self.in_first_lane(Typed { reg: bits, ty: Scalar::I32, lanes: 0 });
            }
            4 => Line::new(Vmovss, &[Out(16), from]),
            8 => Line::new(Vmovsd, &[Out(16), from]),
            used => Line::new(Vmovups, &[Out(used), from]),
        };
        self.graph.load(shape, Instruction::new(Start::Late, [line]))
    }

    pub(super) fn store(&mut self, place: Place, value: Value) {
        let (address, value) = (self.locate(place), self.read_vector(value));
        let (to, from) = (Memory(address, value.used()), Arg::Reg(value.reg, value.bytes()));
        self.effect([match value.used() {
            used if value.shape() == Shape::GENERAL => {
                Line::new(Mov, &[to, self.immediate(value.reg).unwrap_or(Arg::Reg(value.reg, used))])
            }
            ..4 => Line::new(Vpextrw, &[to, from, Immediate(0)]),
            4 => Line::new(Vmovss, &[to, from]),
            8 => Line::new(Vmovsd, &[to, from]),
            _ => Line::new(Vmovups, &[to, from]),
        }]);
    }

    /// The operand for some lanes' elements, their mask, and which of four instructions takes them if they are scattered.
    fn masked(&mut self, &Masked { address, offsets, mask }: &Masked, like: Typed) -> (Arg, Reg, Option<usize>) {
        let mask = self.read(mask);
        let mask = self.as_bits(mask);
        let Some(offsets) = offsets else { return (Memory(self.address_in(address), like.bytes()), mask, None) };
        let (address, offsets) = (self.read(address), self.read_vector(offsets));
        let index = Some(Index { reg: offsets.reg, scale: like.size(), bytes: offsets.bytes() });
        let elements = Memory(Address { index, ..self.split(address.reg) }, like.size());
        (elements, mask, Some(2 * (offsets.order() - 2) + like.order() - 2))
    }

    pub(super) fn load_masked(&mut self, elements: &Masked, kind: Kind) -> Reg {
        let like = Typed::new(Reg(0), kind);
        let ((from, mask, scattered), to) = (self.masked(elements, like), Out(like.bytes()));
        let instruction = match scattered {
            None => Instruction::new(Start::Late, [Line::new(masked_move(like), &[to, from]).masked(mask, true)]),
            Some(at) => {
                let gather = Line::new([Vpgatherdd, Vpgatherdq, Vpgatherqd, Vpgatherqq][at], &[to, from]);
                let clear = Line::new(Vxorps, &[Out(16); 3]);
                Instruction::new(Start::Early, [clear].into_iter().chain(keeping_mask(gather, mask)))
            }
        };
        self.graph.load(like.shape(), instruction)
    }

    pub(super) fn store_masked(&mut self, elements: &Masked, vector: Value) {
        let vector = self.read_vector(vector);
        let (to, mask, scattered) = self.masked(elements, vector);
        let args = [to, Arg::Reg(vector.reg, vector.bytes())];
        match scattered.map(|at| [Vpscatterdd, Vpscatterdq, Vpscatterqd, Vpscatterqq][at]) {
            None => self.effect([Line::new(masked_move(vector), &args).masked(mask, false)]),
            Some(scatter) => self.effect(keeping_mask(Line::new(scatter, &args), mask)),
        }
    }
}

pub(super) fn masked_move(like: Typed) -> iced_x86::Mnemonic {
    [Vmovdqu8, Vmovdqu16, Vmovdqu32, Vmovdqu64][like.order()]
}

/// A gather or a scatter clears its mask as it goes.
fn keeping_mask(line: Line, mask: Reg) -> [Line; 3] {
    let (kept, own) = (Fixed(K0), Arg::Reg(mask, 8));
    [Line::new(Kmovq, &[kept, own]), line.masked(mask, false), Line::new(Kmovq, &[own, kept])]
}

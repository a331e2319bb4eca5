//! Comparing lanes, and choosing between them.
//!
//! With AVX-512 a mask is in a mask register for as long as only comparisons, logic and selections touch it, and it
//! becomes a vector wherever anything else reads it.

use iced_x86::Mnemonic as M;

use super::floats::COMPARE;
use super::memory::masked_move;
use super::{Selector, Typed};
use crate::backend::code::Value;
use crate::backend::jit::x86::code::Arg::{self, Immediate, Out};
use crate::backend::jit::x86::code::{Condition, Instruction, Line, Reg, Shape, Start};
use crate::backend::jit::x86::registers::Class;
use crate::backend::target::immediate;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

/// The bit that turns the number of a relation into that of its opposite.
const OPPOSITE: i64 = 4;

fn bits(mask: Reg) -> Arg {
    Arg::Reg(mask, 8)
}

impl Selector<'_> {
    pub(super) fn is_bits(&self, value: Typed) -> bool {
        self.graph.shape(value.reg).class == Class::Mask
    }

    pub(super) fn expanded(&mut self, value: Typed) -> Typed {
        if !self.is_bits(value) {
            return value;
        }
        let mnemonic = [M::Vpmovm2b, M::Vpmovm2w, M::Vpmovm2d, M::Vpmovm2q][value.order()];
        value.with(self.emit(value.shape(), mnemonic, &[Out(value.bytes()), bits(value.reg)]))
    }

    pub(super) fn as_bits(&mut self, mask: Typed) -> Reg {
        if self.is_bits(mask) {
            return mask.reg;
        }
        let mnemonic = [M::Vpmovb2m, M::Vpmovw2m, M::Vpmovd2m, M::Vpmovq2m][mask.order()];
        self.emit(Shape::MASK, mnemonic, &[Out(8), mask.register()])
    }

    pub(super) fn on_bits(&mut self, mnemonic: M, [a, b]: [Reg; 2]) -> Reg {
        self.emit(Shape::MASK, mnemonic, &[Out(8), bits(a), bits(b)])
    }

    pub(super) fn compare_lanes(&mut self, op: ScalarOp, a: Typed, b: Typed) -> Reg {
        let mnemonic = match a.ty.is_signed() {
            _ if a.is_float() => a.form(COMPARE),
            _ if !self.has_avx512 => return self.compare_without_predicates(op, a, b),
            true => [M::Vpcmpb, M::Vpcmpw, M::Vpcmpd, M::Vpcmpq][a.order()],
            false => [M::Vpcmpub, M::Vpcmpuw, M::Vpcmpud, M::Vpcmpuq][a.order()],
        };
        self.relate(mnemonic, [a, b], immediate(op).into())
    }

    fn relate(&mut self, mnemonic: M, [a, b]: [Typed; 2], relation: i64) -> Reg {
        let shape = if self.has_avx512 { Shape::MASK } else { a.shape() };
        let mask = self.emit(shape, mnemonic, &[Out(shape.bytes), a.register(), b.any(), Immediate(relation)]);
        self.lane_comparisons.insert(mask, (mnemonic, [a, b], relation));
        mask
    }

    /// AVX2 can only ask whether integers are equal, or whether a signed one is greater.
    fn compare_without_predicates(&mut self, op: ScalarOp, a: Typed, b: Typed) -> Reg {
        let mask = if matches!(op, Equal | NotEqual) {
            self.commutative([M::Vpcmpeqb, M::Vpcmpeqw, M::Vpcmpeqd, M::Vpcmpeqq][a.order()], a, b)
        } else {
            let signed = |it: Typed| if a.ty.is_signed() { it } else { self.flipped(it, 1 << (8 * a.size() - 1)) };
            let [greater, less] = if op == Less { [b, a] } else { [a, b] }.map(signed);
            self.binary([M::Vpcmpgtb, M::Vpcmpgtw, M::Vpcmpgtd, M::Vpcmpgtq][a.order()], greater, less)
        };
        if matches!(op, Equal | Less) { mask } else { self.flipped(a.with(mask), u64::MAX).reg }
    }

    fn under_mask(&mut self, mnemonic: M, mask: Typed, zeroes: bool, args: &[Arg], shape: Shape) -> Reg {
        let line = Line::new(mnemonic, args).masked(self.as_bits(mask), zeroes);
        self.graph.pure(shape, Instruction::new(Start::Late, [line]))
    }

    /// The lanes of `a` that the mask has, and the others of `b`.
    pub(super) fn blend(&mut self, mask: Typed, a: Typed, b: Typed) -> Reg {
        let args = [Out(a.bytes()), b.register(), a.any(), mask.register()];
        if self.has_avx512 {
            let mnemonic = [M::Vpblendmb, M::Vpblendmw, M::Vpblendmd, M::Vpblendmq][a.order()];
            return self.under_mask(mnemonic, mask, false, &args[..3], a.shape());
        }
        self.emit(a.shape(), [M::Vpblendvb, M::Vpblendvb, M::Vblendvps, M::Vblendvpd][a.order()], &args)
    }

    pub(super) fn compress(&mut self, vector: Value, mask: Value) -> Reg {
        let (vector, mask) = (self.read_vector(vector), self.read(mask));
        let mnemonic = if vector.size() == 4 { M::Vpcompressd } else { M::Vpcompressq };
        self.under_mask(mnemonic, mask, true, &[Out(vector.bytes()), vector.register()], vector.shape())
    }

    /// An operation on lanes, if it makes a mask or takes one.
    pub(super) fn on_masks(&mut self, op: ScalarOp, operands: &[Typed], to: Scalar) -> Option<Reg> {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let are_bits = operands.iter().all(|&it| self.is_bits(it));
        Some(match op {
            Equal | NotEqual | Less | LessEqual => {
                let [a, b] = [a, b].map(|it| self.expanded(it));
                self.compare_lanes(op, a, b)
            }
            Select if are_bits => {
                let sides = [self.on_bits(M::Kandq, [a.reg, operands[1].reg]), self.on_bits(M::Kandnq, [a.reg, b.reg])];
                self.on_bits(M::Korq, sides)
            }
            Select => {
                let [x, y] = [operands[1], b].map(|it| self.expanded(it));
                self.blend(a, x, y)
            }
            And if self.is_bits(a) != self.is_bits(b) => {
                let (mask, vector) = if self.is_bits(a) { (a, b) } else { (b, a) };
                self.under_mask(masked_move(vector), mask, true, &[Out(vector.bytes()), vector.any()], vector.shape())
            }
            Not if let Some(&(mnemonic, compared, relation)) = self.lane_comparisons.get(&a.reg) => {
                self.relate(mnemonic, compared, relation ^ OPPOSITE)
            }
            _ if !are_bits => return None,
            And => self.on_bits(M::Kandq, [a.reg, b.reg]),
            Or => self.on_bits(M::Korq, [a.reg, b.reg]),
            Xor => self.on_bits(M::Kxorq, [a.reg, b.reg]),
            Not => self.emit(Shape::MASK, M::Knotq, &[Out(8), bits(a.reg)]),
            Convert if a.ty.is_signed() && to.is_signed() => a.reg,
            _ => return None,
        })
    }

    /// The lowest bits of a word, without those that stand for no lane.
    fn only_lowest(&mut self, word: Reg, count: usize) -> Reg {
        let kept = self.graph.integer((u64::MAX >> (64 - count)) as i64);
        self.tied(M::And, [word, kept], 8, false)
    }

    /// A bit for each lane, or two if they have 16 bits and are not in a mask register.
    fn signs(&mut self, mask: Typed) -> Reg {
        if self.has_avx512 {
            let (mask_bits, is_long) = (bits(self.as_bits(mask)), mask.lanes == 64);
            let mnemonic = [M::Kmovb, M::Kmovw, M::Kmovd, M::Kmovq][(mask.lanes / 8).max(1).ilog2() as usize];
            let word = self.emit(Shape::GENERAL, mnemonic, &[Out(if is_long { 8 } else { 4 }), mask_bits]);
            return if mask.lanes < 8 { self.only_lowest(word, mask.lanes) } else { word };
        }
        let mnemonic = [M::Vpmovmskb, M::Vpmovmskb, M::Vmovmskps, M::Vmovmskpd][mask.order()];
        let word = self.emit(Shape::GENERAL, mnemonic, &[Out(4), mask.register()]);
        if mask.used() < 16 { self.only_lowest(word, mask.lanes << usize::from(mask.size() == 2)) } else { word }
    }

    pub(super) fn bits(&mut self, mask: Value) -> Reg {
        let mask = self.read(mask);
        assert!(self.has_avx512 || mask.size() != 2, "no instruction takes the signs of 16-bit lanes");
        self.signs(mask)
    }

    pub(super) fn any(&mut self, mask: Value) -> Reg {
        let mask = self.read(mask);
        if self.has_avx512 && mask.lanes >= 8 {
            let mnemonic = [M::Kortestb, M::Kortestw, M::Kortestd, M::Kortestq][(mask.lanes / 8).ilog2() as usize];
            let mask = bits(self.as_bits(mask));
            return self.truth(Line::new(mnemonic, &[mask; 2]), Condition::NotEqual);
        }
        let (reg, zero) = (self.signs(mask), self.graph.integer(0));
        self.compare(NotEqual, Typed { reg, ty: Scalar::U32, lanes: 0 }, zero)
    }
}

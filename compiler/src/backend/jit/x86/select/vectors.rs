//! Arithmetic and conversions in the lanes of a vector.

use iced_x86::Mnemonic::{self as M, INVALID};

use super::{Selector, Typed};
use crate::backend::code::Value;
use crate::backend::jit::x86::code::Arg::{self, Any, Out};
use crate::backend::jit::x86::code::{Instruction, Line, Reg, Shape, Start};
use crate::backend::jit::x86::registers::Class;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar::{self, F32, F64, I32, I64, U32, U64};

impl Typed {
    /// As an operand in a vector register.
    pub(super) fn register(self) -> Arg {
        Arg::Reg(self.reg, self.bytes())
    }

    /// As one that may be in memory instead.
    pub(super) fn any(self) -> Arg {
        Any(self.reg, self.bytes(), if self.lanes == 0 { self.size() } else { self.bytes() })
    }
}

impl Selector<'_> {
    /// A mask in a mask register becomes a vector.
    pub(super) fn read_vector(&mut self, value: Value) -> Typed {
        let value = self.read(value);
        self.expanded(value)
    }

    /// A constant register of so many bytes, with a pattern over and over.
    pub(super) fn repeated(&mut self, bytes: u8, pattern: &[u8]) -> Reg {
        self.graph.constant(Class::Vector, pattern.iter().copied().cycle().take(bytes.into()).collect())
    }

    pub(super) fn splat_constant(&mut self, like: Typed, bits: u64) -> Typed {
        like.with(self.repeated(like.bytes(), &bits.to_le_bytes()[..like.ty.size()]))
    }

    fn on_two(&mut self, mnemonic: M, a: Typed, b: Typed, commutes: bool) -> Reg {
        let line = Line::new(mnemonic, &[Out(a.bytes()), a.register(), b.any()]);
        self.graph.pure(a.shape(), Instruction { commutes, ..Instruction::new(Start::Late, [line]) })
    }

    pub(super) fn binary(&mut self, mnemonic: M, a: Typed, b: Typed) -> Reg {
        self.on_two(mnemonic, a, b, false)
    }

    pub(super) fn commutative(&mut self, mnemonic: M, a: Typed, b: Typed) -> Reg {
        self.on_two(mnemonic, a, b, true)
    }

    /// `And`, `Or` or `Xor`.
    pub(super) fn logic(&mut self, op: ScalarOp, a: Typed, b: Typed) -> Typed {
        let forms = match op {
            And => [M::Vpand, M::Vpandd],
            Or => [M::Vpor, M::Vpord],
            _ => [M::Vpxor, M::Vpxord],
        };
        a.with(self.commutative(forms[usize::from(self.has_avx512)], a, b))
    }

    pub(super) fn flipped(&mut self, vector: Typed, bits: u64) -> Typed {
        let constant = self.splat_constant(vector, bits);
        self.logic(Xor, vector, constant)
    }

    fn shift_lanes(&mut self, op: ScalarOp, vector: Typed, amount: Typed) -> Reg {
        let [all, each] = match op {
            ShiftLeft => [[M::Vpsllw, M::Vpslld, M::Vpsllq], [M::Vpsllvw, M::Vpsllvd, M::Vpsllvq]],
            ShiftRight if vector.ty.is_signed() => {
                [[M::Vpsraw, M::Vpsrad, M::Vpsraq], [M::Vpsravw, M::Vpsravd, M::Vpsravq]]
            }
            _ => [[M::Vpsrlw, M::Vpsrld, M::Vpsrlq], [M::Vpsrlvw, M::Vpsrlvd, M::Vpsrlvq]],
        }
        .map(|forms| forms[vector.order() - 1]);
        if amount.lanes > 0 {
            return self.binary(each, vector, amount);
        }
        let amount = match self.graph.as_integer(amount.reg) {
            Some(0) => return vector.reg,
            Some(constant @ 1..64) => Arg::Immediate(constant),
            _ => Any(self.in_first_lane(amount), 16, 16),
        };
        self.emit(vector.shape(), all, &[Out(vector.bytes()), vector.register(), amount])
    }

    fn convert_lanes(&mut self, vector: Typed, to: Scalar) -> Reg {
        let (from, result) = (vector.ty, Typed { ty: to, ..vector });
        // The instructions are listed by their sizes: 1 and 2, then 1 and 4, and so on to 4 and 8.
        let sizes = |narrow: Typed, wide: Typed| [0, 3, 5][narrow.order()] + wide.order() - narrow.order() - 1;
        let mnemonic = match (from, to) {
            (F32, F64) => M::Vcvtps2pd,
            (F64, F32) => M::Vcvtpd2ps,
            (I32, F32) => M::Vcvtdq2ps,
            (I32, F64) => M::Vcvtdq2pd,
            (U32, F32) => M::Vcvtudq2ps,
            (U32, F64) => M::Vcvtudq2pd,
            (I64, F32) => M::Vcvtqq2ps,
            (I64, F64) => M::Vcvtqq2pd,
            (U64, F32) => M::Vcvtuqq2ps,
            (U64, F64) => M::Vcvtuqq2pd,
            (F32, I32) => M::Vcvttps2dq,
            (F64, I32) => M::Vcvttpd2dq,
            _ if from.is_float() != to.is_float() => unreachable!("lanes of {from} don't become {to} in one step"),
            _ if from.size() == to.size() => return vector.reg,
            _ if from.size() < to.size() && from.is_signed() => {
                [M::Vpmovsxbw, M::Vpmovsxbd, M::Vpmovsxbq, M::Vpmovsxwd, M::Vpmovsxwq, M::Vpmovsxdq]
                    [sizes(vector, result)]
            }
            _ if from.size() < to.size() => {
                [M::Vpmovzxbw, M::Vpmovzxbd, M::Vpmovzxbq, M::Vpmovzxwd, M::Vpmovzxwq, M::Vpmovzxdq]
                    [sizes(vector, result)]
            }
            _ if self.has_avx512 => {
                let forms = [M::Vpmovwb, M::Vpmovdb, M::Vpmovqb, M::Vpmovdw, M::Vpmovqw, M::Vpmovqd];
                return self.emit(
                    result.shape(),
                    forms[sizes(result, vector)],
                    &[Out(result.bytes()), vector.register()],
                );
            }
            _ => {
                let low_bytes = (0..vector.lanes).flat_map(|lane| (lane * from.size()..).take(to.size()));
                return self.pick_bytes([vector; 2], low_bytes.collect());
            }
        };
        // The instruction converts as many lanes as fill a register with the wider type.
        let read =
            if to.size() > from.size() { result.bytes() / result.size() * vector.size() } else { vector.bytes() };
        self.emit(result.shape(), mnemonic, &[Out(result.bytes()), Any(vector.reg, vector.bytes(), read)])
    }

    /// No operand is in a mask register.
    pub(super) fn lanewise(&mut self, op: ScalarOp, operands: &[Typed], to: Scalar) -> Reg {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let forms = match op {
            Reinterpret => return a.reg,
            Convert => return self.convert_lanes(a, to),
            _ if a.is_float() => return self.float_arithmetic(op, operands),
            And | Or | Xor => return self.logic(op, a, b).reg,
            Not => return self.flipped(a, u64::MAX).reg,
            ShiftLeft | ShiftRight | ShiftRightLogical => return self.shift_lanes(op, a, b),
            Negate => {
                let zeros = self.splat_constant(a, 0);
                return self.lanewise(Subtract, &[zeros, a], to);
            }
            Abs => {
                let mnemonic = [M::Vpabsb, M::Vpabsw, M::Vpabsd, M::Vpabsq][a.order()];
                return self.emit(Shape::vector(a.bytes()), mnemonic, &[Out(a.bytes()), a.any()]);
            }
            Add => [M::Vpaddb, M::Vpaddw, M::Vpaddd, M::Vpaddq],
            Subtract => [M::Vpsubb, M::Vpsubw, M::Vpsubd, M::Vpsubq],
            Multiply => [INVALID, M::Vpmullw, M::Vpmulld, M::Vpmullq],
            Min if a.ty.is_signed() => [M::Vpminsb, M::Vpminsw, M::Vpminsd, M::Vpminsq],
            Max if a.ty.is_signed() => [M::Vpmaxsb, M::Vpmaxsw, M::Vpmaxsd, M::Vpmaxsq],
            Min => [M::Vpminub, M::Vpminuw, M::Vpminud, M::Vpminuq],
            Max => [M::Vpmaxub, M::Vpmaxuw, M::Vpmaxud, M::Vpmaxuq],
            _ => unreachable!("{op:?} is made of other operations"),
        };
        self.on_two(forms[a.order()], a, b, op.is_commutative())
    }
}

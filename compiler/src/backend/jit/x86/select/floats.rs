//! Floats. A scalar has the instructions of a vector, in their form for the first lane.

use iced_x86::Mnemonic::{self as M, Vandps, Vorps, Vxorps};

use super::{Selector, Typed};
use crate::backend::jit::x86::code::Arg::{self, Any, Immediate, Out};
use crate::backend::jit::x86::code::{Condition, Instruction, Line, Reg, Shape, Start};
use crate::backend::target::immediate;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

/// The forms of an instruction for vectors of `f32` and `f64`, and then for scalars.
type Forms = [M; 4];

const ADD: Forms = [M::Vaddps, M::Vaddpd, M::Vaddss, M::Vaddsd];
const SUBTRACT: Forms = [M::Vsubps, M::Vsubpd, M::Vsubss, M::Vsubsd];
const MULTIPLY: Forms = [M::Vmulps, M::Vmulpd, M::Vmulss, M::Vmulsd];
const DIVIDE: Forms = [M::Vdivps, M::Vdivpd, M::Vdivss, M::Vdivsd];
const MIN: Forms = [M::Vminps, M::Vminpd, M::Vminss, M::Vminsd];
const MAX: Forms = [M::Vmaxps, M::Vmaxpd, M::Vmaxss, M::Vmaxsd];
const RANGE: Forms = [M::Vrangeps, M::Vrangepd, M::Vrangess, M::Vrangesd];
const SQRT: Forms = [M::Vsqrtps, M::Vsqrtpd, M::Vsqrtss, M::Vsqrtsd];
const ROUND: Forms = [M::Vroundps, M::Vroundpd, M::Vroundss, M::Vroundsd];
const ROUND_AVX512: Forms = [M::Vrndscaleps, M::Vrndscalepd, M::Vrndscaless, M::Vrndscalesd];
const FMA: Forms = [M::Vfmadd213ps, M::Vfmadd213pd, M::Vfmadd213ss, M::Vfmadd213sd];
pub(super) const COMPARE: Forms = [M::Vcmpps, M::Vcmppd, M::Vcmpss, M::Vcmpsd];

impl Typed {
    pub(super) fn form(self, forms: Forms) -> M {
        forms[usize::from(self.ty == Scalar::F64) + 2 * usize::from(self.lanes == 0)]
    }

    /// All of its register, as the operands of logic are.
    fn as_vector(self) -> Self {
        Self { lanes: usize::from(self.bytes() / self.size()), ..self }
    }
}

impl Selector<'_> {
    /// An operation that takes or gives a scalar float.
    pub(super) fn on_floats(&mut self, op: ScalarOp, operands: &[Typed], to: Scalar) -> Reg {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        match op {
            Select => {
                let mask = self.scalar_mask(a.reg, b);
                self.blend(mask, operands[1].as_vector(), b.as_vector())
            }
            Reinterpret if a.ty == to => a.reg,
            Reinterpret if a.is_float() => self.lane(Typed { ty: to, ..a.as_vector() }, 0),
            Reinterpret => self.in_first_lane(a),
            Convert => self.convert_float(a, to),
            IsNan => self.flags_of([a, b], Condition::Unordered),
            Equal | NotEqual | Less | LessEqual => {
                let truth = self.compare_floats(op, a, b);
                self.float_comparisons.insert(truth, (op, [a, b]));
                truth
            }
            Min | Max => {
                // The two orders differ only in the sign of a zero.
                let forms = if op == Min { MIN } else { MAX };
                let [x, y] = [(a, b), (b, a)].map(|(a, b)| a.as_vector().with(self.binary(a.form(forms), a, b)));
                self.commutative(if op == Min { Vorps } else { Vandps }, x, y)
            }
            _ => self.float_arithmetic(op, operands),
        }
    }

    fn flags_of(&mut self, [a, b]: [Typed; 2], condition: Condition) -> Reg {
        let mnemonic = if a.ty == Scalar::F32 { M::Vucomiss } else { M::Vucomisd };
        self.truth(Line::new(mnemonic, &[a.register(), b.any()]), condition)
    }

    /// A NaN sets the flags as if it were both below and equal.
    fn compare_floats(&mut self, op: ScalarOp, a: Typed, b: Typed) -> Reg {
        match op {
            Less => self.flags_of([b, a], Condition::Above),
            LessEqual => self.flags_of([b, a], Condition::NotBelow),
            _ => {
                let truths = [Condition::Equal, Condition::Ordered].map(|it| self.flags_of([a, b], it));
                let equal = self.connect(And, truths);
                if op == Equal { equal } else { self.not(equal) }
            }
        }
    }

    /// A truth value as a mask for the first lane of floats like these.
    fn scalar_mask(&mut self, truth: Reg, like: Typed) -> Typed {
        let mask = Typed { ty: like.ty.signed(), ..like.as_vector() };
        match self.float_comparisons.get(&truth).copied() {
            Some((op, [a, b])) if self.has_avx512 || a.ty == like.ty => mask.with(self.compare_lanes(op, a, b)),
            _ if self.has_avx512 => mask.with(self.emit(Shape::MASK, M::Kmovd, &[Out(8), Any(truth, 4, 4)])),
            _ => {
                let low = self.in_first_lane(Typed { reg: truth, ty: Scalar::I32, lanes: 0 });
                let args = [Out(16), Arg::Reg(low, 16), Immediate(8 * i64::from(like.size()) - 1)];
                mask.with(self.emit(like.shape(), M::Vpsllq, &args))
            }
        }
    }

    fn convert_float(&mut self, value: Typed, to: Scalar) -> Reg {
        let (size, is_single) = (value.size(), to == Scalar::F32);
        if !to.is_float() {
            let mnemonic = if value.ty == Scalar::F32 { M::Vcvttss2si } else { M::Vcvttsd2si };
            return self.emit(Shape::GENERAL, mnemonic, &[Out(to.size() as u8), value.any()]);
        }
        // The other lanes come from an operand, which must not be one that is slow to come.
        let zeros = Arg::Reg(self.repeated(16, &[0]), 16);
        let (mnemonic, from) = match value.is_float() {
            true => (if is_single { M::Vcvtsd2ss } else { M::Vcvtss2sd }, value.any()),
            false => (if is_single { M::Vcvtsi2ss } else { M::Vcvtsi2sd }, Any(value.reg, size, size)),
        };
        self.emit(Shape::vector(16), mnemonic, &[Out(16), zeros, from])
    }

    /// Logic on floats and a constant with only the sign bit set, or else with all but that.
    fn with_sign_bit(&mut self, mnemonic: M, value: Typed, is_set: bool) -> Typed {
        let (whole, sign) = (value.as_vector(), 1 << (8 * value.size() - 1));
        let constant = self.splat_constant(whole, if is_set { sign } else { sign - 1 });
        whole.with(self.binary(mnemonic, whole, constant))
    }

    /// An instruction with one operand. Its form for a scalar takes the other lanes from a second.
    fn unary_float(&mut self, forms: Forms, value: Typed, mode: Option<i64>) -> Reg {
        let others = (value.lanes == 0).then_some(value.register());
        let args = [Out(value.bytes())].into_iter().chain(others).chain([value.any()]).chain(mode.map(Immediate));
        self.emit(value.shape(), value.form(forms), &args.collect::<Vec<_>>())
    }

    /// On scalars or vectors.
    pub(super) fn float_arithmetic(&mut self, op: ScalarOp, operands: &[Typed]) -> Reg {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let round = if self.has_avx512 { ROUND_AVX512 } else { ROUND };
        match op {
            Add => self.commutative(a.form(ADD), a, b),
            Multiply => self.commutative(a.form(MULTIPLY), a, b),
            Subtract => self.binary(a.form(SUBTRACT), a, b),
            Divide => self.binary(a.form(DIVIDE), a, b),
            Negate => self.with_sign_bit(Vxorps, a, true).reg,
            Abs => self.with_sign_bit(Vandps, a, false).reg,
            CopySign => {
                let (magnitude, sign) = (self.with_sign_bit(Vandps, a, false), self.with_sign_bit(Vandps, b, true));
                self.commutative(Vorps, magnitude, sign)
            }
            Sqrt => self.unary_float(SQRT, a, None),
            Round | Floor | Ceil => self.unary_float(round, a, Some(immediate(op).into())),
            Fma => {
                let line = Line::new(a.form(FMA), &[Out(a.bytes()), operands[1].register(), b.any()]);
                self.graph.pure(a.shape(), Instruction::new(Start::Tied(a.reg), [line]))
            }
            Min | Max => {
                let mut range = |x: Typed, y: Typed| {
                    let args = [Out(a.bytes()), x.register(), y.any(), Immediate(immediate(op).into())];
                    a.with(self.emit(a.shape(), a.form(RANGE), &args))
                };
                // The instruction ignores only a quiet NaN, and it makes any other quiet.
                let (x, y) = (range(a, a), range(b, b));
                range(x, y).reg
            }
            _ => unreachable!("{op:?} is not a primitive"),
        }
    }
}

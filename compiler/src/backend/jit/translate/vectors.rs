//! Vectors. One that is shorter than a register is in its low lanes, with anything in the others.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8X16, I32, I32X4, I64};
use cranelift_codegen::ir::{self, ConstantData, Endianness, InstBuilder, MemFlagsData, Type};

use super::{REGISTER_BYTES, Translator, UNCHECKED, integer_type, scalar_type};
use crate::backend::code::{Kind, Value};
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

pub fn register_of(lane: Type) -> Type {
    lane.by(REGISTER_BYTES as u32 / lane.bytes()).expect("a register has lanes of any scalar")
}

impl Translator<'_> {
    fn retyped(&mut self, vector: ir::Value, ty: Type) -> ir::Value {
        if self.type_of(vector) == ty {
            return vector;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), vector)
    }

    /// The lanes are repeated to fill the register.
    fn constant_vector(&mut self, ty: Type, lanes: &[u64]) -> ir::Value {
        let bytes = lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(ty.lane_type().bytes() as usize));
        let constant = self.builder.func.dfg.constants.insert(bytes.cycle().take(REGISTER_BYTES).collect());
        self.ins().vconst(ty, constant)
    }

    pub(super) fn vector(&mut self, lanes: &[Value], ty: Scalar) -> ir::Value {
        let (register, first) = (register_of(scalar_type(ty)), self.read(lanes[0]));
        let bits = |lane: &Value| if let Value::Constant(constant) = lane { Some(constant.bits) } else { None };
        let is_uniform = lanes.iter().all(|&lane| lane == lanes[0]);
        match lanes.iter().map(bits).collect::<Option<Vec<u64>>>() {
            Some(constants) => self.constant_vector(register, &constants),
            None if is_uniform => self.ins().splat(register, first),
            None => {
                let lanes = self.read_all(lanes);
                self.gathered(&lanes, register)
            }
        }
    }

    fn in_first_lane(&mut self, value: ir::Value, register: Type) -> ir::Value {
        // On x86-64, Cranelift can't move a single byte there.
        let value = if self.type_of(value).bytes() < 4 { self.ins().uextend(I32, value) } else { value };
        let own = register_of(self.type_of(value));
        let vector = self.ins().scalar_to_vector(own, value);
        self.retyped(vector, register)
    }

    fn gathered(&mut self, lanes: &[ir::Value], register: Type) -> ir::Value {
        let first = self.in_first_lane(lanes[0], register);
        lanes[1..].iter().zip(1..).fold(first, |vector, (&lane, at): (_, u8)| self.ins().insertlane(vector, lane, at))
    }

    pub(super) fn load_vector(&mut self, address: ir::Value, offset: i32, ty: Scalar, lanes: usize) -> ir::Value {
        let (register, bytes) = (register_of(scalar_type(ty)), ty.size() * lanes);
        if bytes == REGISTER_BYTES {
            // Without AVX, Cranelift would make a load of floats the operand of a comparison that needs it aligned.
            let lacks_avx =
                || self.isa.isa_flags().iter().any(|it| it.name == "has_avx" && it.as_bool() == Some(false));
            let as_loaded = if ty.is_float() && lacks_avx() { I8X16 } else { register };
            let loaded = self.ins().load(as_loaded, UNCHECKED, address, offset);
            return self.retyped(loaded, register);
        }
        let word = self.ins().load(integer_type(bytes), UNCHECKED, address, offset);
        self.in_first_lane(word, register)
    }

    /// The first bytes of a register, as an integer unless they are all of it.
    pub(super) fn lanes_in_use(&mut self, vector: ir::Value, bytes: usize) -> ir::Value {
        if bytes == REGISTER_BYTES {
            return vector;
        }
        let words = self.retyped(vector, register_of(integer_type(bytes)));
        self.ins().extractlane(words, 0)
    }

    pub(super) fn any(&mut self, mask: Value) -> ir::Value {
        let (kind, mask) = (self.body.kind(mask), self.read(mask));
        let used = self.lanes_in_use(mask, kind.element().size() * kind.lanes());
        if used == mask { self.ins().vany_true(mask) } else { self.ins().icmp_imm_u(IntCC::NotEqual, used, 0) }
    }

    pub(super) fn bits(&mut self, mask: Value) -> ir::Value {
        let (lanes, mask) = (self.body.kind(mask).lanes(), self.read(mask));
        let signs = self.ins().vhigh_bits(I32, mask);
        let signs = self.ins().uextend(I64, signs);
        self.ins().band_imm_u(signs, (1 << lanes) - 1)
    }

    /// `source` gives the position of each lane among those of both vectors.
    pub(super) fn pick(&mut self, vectors: [Value; 2], kind: Kind, source: impl Fn(usize) -> usize) -> ir::Value {
        let (had, register) = (self.body.kind(vectors[0]).lanes(), register_of(scalar_type(kind.element())));
        let (vectors, full) = (vectors.map(|vector| self.read(vector)), register.lane_count() as usize);
        let sources: Vec<usize> = (0..kind.lanes()).map(source).map(|at| at / had * full + at % had).collect();
        self.shuffled(vectors, register, &sources)
    }

    /// `sources` are positions in two whole registers of type `ty`. The lanes past them get whatever is quickest.
    fn shuffled(&mut self, mut vectors: [ir::Value; 2], ty: Type, sources: &[usize]) -> ir::Value {
        let (size, full) = (ty.lane_type().bytes() as usize, ty.lane_count() as usize);
        if sources.iter().copied().eq(0..sources.len()) {
            return self.retyped(vectors[0], ty);
        }
        if sources.iter().all(|&source| source < full) {
            vectors[1] = vectors[0];
        }
        let bytes = sources.iter().cycle().take(full).flat_map(|source| source * size..(source + 1) * size);
        let mask = self.builder.func.dfg.immediates.push(bytes.map(|byte| byte as u8).collect::<ConstantData>());
        let [a, b] = vectors.map(|vector| self.retyped(vector, I8X16));
        let shuffled = self.ins().shuffle(a, b, mask);
        self.retyped(shuffled, ty)
    }

    pub(super) fn lanewise(&mut self, op: ScalarOp, operands: &[Value], to: Scalar) -> ir::Value {
        let (kind, operands) = (self.body.kind(operands[0]), self.read_all(operands));
        let (a, b, from, register) =
            (operands[0], operands[operands.len() - 1], kind.element(), register_of(scalar_type(to)));
        match op {
            Select => {
                let mask = self.retyped(a, register);
                self.ins().bitselect(mask, operands[1], b)
            }
            Reinterpret => self.retyped(a, register),
            Convert => self.convert_lanes(a, from, to, kind.lanes()),
            _ => self.on_any_lanes(op, a, b, from),
        }
    }

    fn convert_lanes(&mut self, vector: ir::Value, from: Scalar, to: Scalar, lanes: usize) -> ir::Value {
        let register = register_of(scalar_type(to));
        match (from, to) {
            (Scalar::F32, Scalar::F64) => self.ins().fvpromote_low(vector),
            (Scalar::F64, Scalar::F32) => self.ins().fvdemote(vector),
            (Scalar::I32, Scalar::F32) => self.ins().fcvt_from_sint(register, vector),
            (Scalar::U32, Scalar::F32) => self.ins().fcvt_from_uint(register, vector),
            (Scalar::I32, Scalar::F64) => {
                let wide = self.ins().swiden_low(vector);
                self.ins().fcvt_from_sint(register, wide)
            }
            (Scalar::F32, Scalar::I32) if cfg!(target_arch = "x86_64") => self.ins().x86_cvtt2dq(I32X4, vector),
            (Scalar::F32, Scalar::I32) => self.ins().fcvt_to_sint_sat(I32X4, vector),
            _ if to.size() > from.size() && from.is_signed() => self.ins().swiden_low(vector),
            _ if to.size() > from.size() => self.ins().uwiden_low(vector),
            _ => {
                let low_parts: Vec<usize> = (0..lanes).map(|lane| lane * from.size() / to.size()).collect();
                self.shuffled([vector; 2], register, &low_parts)
            }
        }
    }
}

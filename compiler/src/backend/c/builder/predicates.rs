//! AVX-512's mask registers, which have a bit for each lane, and the instructions that only work under one.
//!
//! GCC keeps the masks of its vector extensions in whole vectors. So a mask is an integer here for as long as only
//! comparisons, logic and selections touch it, and it becomes a vector wherever anything else reads it.

use super::CBuilder;
use crate::backend::c::text::vector_type;
use crate::backend::code::{Kind, PredicateBuilder, Value};
use crate::backend::target::{TARGETS, immediate};
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

/// How an instruction names so many bytes.
pub fn size_letter(bytes: usize) -> &'static str {
    ["b", "w", "d", "q"][bytes.ilog2() as usize]
}

pub fn float_suffix(ty: Scalar) -> Option<&'static str> {
    [(Scalar::F32, "ps"), (Scalar::F64, "pd")].into_iter().find(|it| it.0 == ty).map(|it| it.1)
}

impl CBuilder {
    /// A shorter mask would have bits to spare, which every instruction would have to keep clear.
    pub(super) fn may_be_bits(&self, ty: Scalar, lanes: usize) -> bool {
        TARGETS[self.routines[self.function.routine].target].predicates(ty, lanes)
    }

    pub(super) fn is_bits(&self, value: Value) -> bool {
        matches!(value, Value::Local(local) if self.function.bit_masks.contains(&local))
    }

    /// Spells a local that is kept as bits as the vector that it stands for.
    pub(super) fn expanded(&self, local: usize) -> String {
        let kind = self.function.locals[local];
        let (letter, vector) = (size_letter(kind.element().size()), vector_type(kind.element(), kind.lanes()));
        format!("FUT_FROM_BITS({letter}, {vector}, v{local})")
    }

    /// Spells any mask as bits.
    pub(super) fn read_bits(&mut self, mask: Value) -> String {
        if let (Value::Local(local), true) = (mask, self.is_bits(mask)) {
            self.function.reads.push(local);
            return format!("v{local}");
        }
        let (letter, lanes) = (size_letter(self.element(mask).size()), self.lanes(mask));
        format!("FUT_TO_BITS({letter}, uint{lanes}_t, {})", self.read(mask))
    }

    /// A new mask that a statement sets, given its name.
    pub(super) fn define_bits(&mut self, ty: Scalar, lanes: usize, statement: impl FnOnce(&str) -> String) -> Value {
        let local = self.local(Kind::Vector(ty, lanes));
        self.function.bit_masks.insert(local);
        self.push(format!("uint{lanes}_t v{local}; {};", statement(&format!("v{local}"))), Some(local));
        Value::Local(local)
    }

    /// The same bits, or the lowest of them, for other lanes.
    pub(super) fn copy_bits(&mut self, mask: Value, ty: Scalar, lanes: usize) -> Value {
        let bits = self.read_bits(mask);
        self.define_bits(ty, lanes, |it| format!("{it} = (uint{lanes}_t){bits}"))
    }

    fn on_bits(&mut self, instruction: &str, masks: [Value; 2], lanes: usize) -> Value {
        let (ty, [a, b]) = (self.element(masks[0]), masks.map(|mask| self.read_bits(mask)));
        self.define_bits(ty, lanes, |it| format!("FUT_ON_BITS({instruction}, {it}, {a}, {b})"))
    }

    fn logic(&mut self, name: &str, masks: [Value; 2]) -> Value {
        let lanes = self.lanes(masks[0]);
        self.on_bits(&format!("k{name}{}", size_letter(lanes / 8)), masks, lanes)
    }

    pub(super) fn halves_of_bits(&mut self, mask: Value) -> Option<[Value; 2]> {
        let (ty, lanes) = (self.element(mask), self.lanes(mask) / 2);
        (self.is_bits(mask) && self.may_be_bits(ty, lanes)).then(|| {
            let (low, bits) = (self.copy_bits(mask, ty, lanes), self.read_bits(mask));
            let shift = |it: &str| format!("FUT_UPPER_BITS({}, {it}, {bits}, {lanes})", size_letter(lanes / 4));
            [low, self.define_bits(ty, lanes, shift)]
        })
    }

    pub(super) fn joined_bits(&mut self, [low, high]: [Value; 2]) -> Option<Value> {
        let lanes = self.lanes(low);
        (self.is_bits(low) && self.is_bits(high)).then(|| {
            let instruction = format!("kunpck{}{}", size_letter(lanes / 8), size_letter(lanes / 4));
            self.on_bits(&instruction, [high, low], 2 * lanes)
        })
    }

    /// An operation of [`VectorBuilder::lanewise`], if it makes or takes bits.
    pub(super) fn with_bits(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Option<Value> {
        let (a, from, lanes) = (operands[0], self.element(operands[0]), self.lanes(operands[0]));
        let are_bits = operands.iter().all(|&operand| self.is_bits(operand));
        Some(match op {
            _ if !self.may_be_bits(ty, lanes) => return None,
            Equal | Less | LessEqual | NotEqual => {
                let relation = immediate(op);
                let on_integers =
                    format!("vpcmp{}{}", if from.is_signed() { "" } else { "u" }, size_letter(from.size()));
                let instruction = float_suffix(from).map_or(on_integers, |suffix| format!("vcmp{suffix}"));
                let operands = self.read_all(operands).join(", ");
                self.define_bits(ty, lanes, |it| format!("FUT_COMPARE({instruction}, {relation}, {it}, {operands})"))
            }
            Select if are_bits => {
                let sides = [self.logic("and", [a, operands[1]]), self.logic("andn", [a, operands[2]])];
                self.logic("or", sides)
            }
            Select => {
                let on_integers = format!("vpblendm{}", size_letter(ty.size()));
                let instruction = float_suffix(ty).map_or(on_integers, |suffix| format!("vblendm{suffix}"));
                let (bits, sides) = (self.read_bits(a), self.read_all(&operands[1..]).join(", "));
                self.define_by(Kind::Vector(ty, lanes), |it| format!("FUT_BLEND({instruction}, {it}, {bits}, {sides})"))
            }
            _ if !are_bits => return None,
            And => self.logic("and", [a, operands[1]]),
            Or => self.logic("or", [a, operands[1]]),
            Xor => self.logic("xor", [a, operands[1]]),
            Not => {
                let bits = self.read_bits(a);
                self.define_bits(ty, lanes, |it| format!("FUT_NOT_BITS({}, {it}, {bits})", size_letter(lanes / 8)))
            }
            Convert if from.is_signed() && ty.is_signed() => self.copy_bits(a, ty, lanes),
            _ => return None,
        })
    }

    /// The arguments that name the elements of a gather or a scatter.
    fn scattered(&mut self, address: Value, offsets: Value, mask: Value) -> String {
        let [index, element] = [offsets, address].map(|it| size_letter(self.element(it).size()));
        format!("{index}{element}, {}, {}, {}", self.read(address), self.read(offsets), self.read_bits(mask))
    }
}

impl PredicateBuilder for CBuilder {
    fn load_masked(&mut self, address: Value, mask: Value, ty: Scalar) -> Value {
        let (lanes, width, address, bits) = (self.lanes(mask), 8 * ty.size(), self.read(address), self.read_bits(mask));
        self.define_by(Kind::Vector(ty, lanes), |it| format!("FUT_LOAD_MASKED({width}, {address}, {bits}, {it})"))
    }

    fn store_masked(&mut self, address: Value, mask: Value, vector: Value) {
        let (width, address, bits) = (8 * self.element(vector).size(), self.read(address), self.read_bits(mask));
        let line = format!("FUT_STORE_MASKED({width}, {address}, {bits}, {});", self.read(vector));
        self.line(line);
    }

    fn gather(&mut self, address: Value, offsets: Value, mask: Value) -> Value {
        let (ty, name) = match self.element(address) {
            ty if ty.size() < 4 => (Scalar::U32, "FUT_GATHER_NARROW"),
            ty => (ty, "FUT_GATHER"),
        };
        let (kind, elements) = (Kind::Vector(ty, self.lanes(mask)), self.scattered(address, offsets, mask));
        self.define_by(kind, |it| format!("{name}({elements}, {it})"))
    }

    fn scatter(&mut self, address: Value, offsets: Value, mask: Value, vector: Value) {
        let line = format!("FUT_SCATTER({}, {});", self.scattered(address, offsets, mask), self.read(vector));
        self.line(line);
    }

    fn compress(&mut self, vector: Value, mask: Value) -> Value {
        let (kind, bits, vector) = (self.kind(vector), self.read_bits(mask), self.read(vector));
        self.define_by(kind, |it| {
            format!("FUT_COMPRESS({}, {it}, {bits}, {vector})", size_letter(kind.element().size()))
        })
    }
}

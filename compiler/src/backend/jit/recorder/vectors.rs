//! Vectors. What the machine has no instruction for is made of what it has.

use super::Recorder;
use super::division::reciprocal;
use super::steps::integer;
use crate::backend::code::{Kind, PredicateBuilder, Value, VectorBuilder};
use crate::backend::jit::recording::{Expression, Masked, Place, Step};
use crate::backend::target::{AVX2, AVX512, BASELINE, TARGETS};
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar::{self, F32, F64, I32, I64, U16, U32, U64};

impl Recorder {
    fn lanes(&self, vector: Value) -> (Scalar, usize) {
        let kind = self.steps.body.kind(vector);
        (kind.element(), kind.lanes())
    }

    /// A vector of the kind of `like`, with a scalar of any integer type in all lanes.
    fn splat(&mut self, like: Value, scalar: Value) -> Value {
        let (ty, lanes) = self.lanes(like);
        let scalar = self.steps.cast(scalar, ty);
        self.vector(&vec![scalar; lanes], ty)
    }

    /// The bits of the integer in all lanes of a vector, if they are known.
    fn splat_of(&self, vector: Value) -> Option<u64> {
        Some(self.steps.constant(*self.steps.known.get(&vector)?)?.bits)
    }

    fn binary(&mut self, op: ScalarOp, a: Value, b: Value) -> Value {
        self.lanewise(op, &[a, b], self.lanes(a).0)
    }

    fn with(&mut self, op: ScalarOp, a: Value, b: i128) -> Value {
        let b = self.splat(a, integer(I64, b));
        self.binary(op, a, b)
    }

    fn retyped(&mut self, vector: Value, ty: Scalar) -> Value {
        self.lanewise(Reinterpret, &[vector], ty)
    }

    fn direct(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        let (from, lanes) = self.lanes(operands[0]);
        let lanes = if op == Reinterpret { lanes * from.size() / ty.size() } else { lanes };
        self.steps.define(Kind::Vector(ty, lanes), Expression::Lanewise(op, operands.into()))
    }

    fn lane_by_lane(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        let lanes = 0..self.lanes(operands[0]).1;
        let one = |lane: usize| {
            let operands: Vec<Value> = operands.iter().map(|&it| self.lane(it, lane)).collect();
            self.steps.scalar(op, &operands, ty)
        };
        let lanes: Vec<Value> = lanes.map(one).collect();
        self.vector(&lanes, ty)
    }

    fn can_convert(&self, from: Scalar, to: Scalar) -> bool {
        match (from, to) {
            _ if from.is_float() == to.is_float() => true,
            (I32, _) | (F32, I32) => true,
            (F64, I32) => self.recording.target != BASELINE,
            (U32, F32) => self.recording.target != AVX2,
            _ => self.recording.target == AVX512,
        }
    }

    /// Both halves and their scaling are exact, so only the sum rounds.
    fn floats_of_unsigned(&mut self, vector: Value) -> Value {
        let [high, low] = [(ShiftRight, 16), (And, 0xffff)].map(|(op, operand)| {
            let half = self.with(op, vector, operand);
            let half = self.retyped(half, I32);
            self.direct(Convert, &[half], F32)
        });
        let scale = self.vector(&vec![integer(F32, 1 << 16); self.lanes(vector).1], F32);
        let high = self.binary(Multiply, high, scale);
        self.binary(Add, high, low)
    }

    fn shift(&mut self, op: ScalarOp, vector: Value, amounts: Value) -> Value {
        let ((ty, _), target, uniform) =
            (self.lanes(vector), self.recording.target, self.steps.known.get(&amounts).copied());
        let takes_each = ty.size() >= [usize::MAX, 4, 2][target];
        if uniform.is_none() && !takes_each {
            return self.lane_by_lane(op, &[vector, amounts], ty);
        }
        if op == ShiftRight && ty.is_signed() && (ty.size() == 1 || ty.size() == 8 && target == AVX2) {
            // Flipping the sign bit where it has moved to, and subtracting it, extends it.
            let sign = self.splat(vector, integer(I64, 1 << (8 * ty.size() - 1)));
            let [moved, sign] = [vector, sign].map(|it| self.shift(ShiftRightLogical, it, amounts));
            let flipped = self.binary(Xor, moved, sign);
            return self.binary(Subtract, flipped, sign);
        }
        // Some processors are slower with one amount for all lanes, unless it is a constant.
        let Some(amount) = uniform.filter(|&it| !takes_each || self.steps.constant(it).is_some()) else {
            return self.direct(op, &[vector, amounts], ty);
        };
        let amount = self.steps.cast(amount, U32);
        if ty.size() > 1 {
            return self.direct(op, &[vector, amount], ty);
        }
        // Bytes are shifted in pairs, less the bits that cross from one to the other.
        let (pairs, kept) = (self.retyped(vector, U16), self.steps.binary(op, integer(U32, 0xff), amount));
        let shifted = self.direct(op, &[pairs, amount], U16);
        let (shifted, kept) = (self.retyped(shifted, ty), self.splat(vector, kept));
        self.binary(And, shifted, kept)
    }

    /// The lower halves of the products of unsigned lanes if `side` is 0, and the upper if it is 1. The even and the
    /// odd lanes are each multiplied at twice the size.
    fn multiply_in_pairs(&mut self, operands: [Value; 2], side: usize) -> Value {
        let ty = self.lanes(operands[0]).0;
        let (double, bits) = (Scalar::signed_of(2 * ty.size()).unsigned(), 8 * ty.size() as i128);
        let (pairs, low) = (operands.map(|it| self.retyped(it, double)), (1 << bits) - 1);
        let [even, odd] = [(And, low), (ShiftRight, bits)].map(|(op, operand)| {
            let [a, b] = pairs.map(|it| self.with(op, it, operand));
            let halves = (double == U64).then(|| self.multiply_halves([a, b])).flatten();
            halves.unwrap_or_else(|| self.binary(Multiply, a, b))
        });
        let (even, odd) = match side {
            0 => (self.with(And, even, low), self.with(ShiftLeft, odd, bits)),
            _ => (self.with(ShiftRight, even, bits), self.with(And, odd, low << bits)),
        };
        let both = self.binary(Or, even, odd);
        self.retyped(both, ty)
    }

    /// Long multiplication of 64 bits, with two digits of 32.
    fn multiply_long(&mut self, operands: [Value; 2]) -> Option<Value> {
        let [a, b] = operands.map(|it| self.retyped(it, U64));
        let [upper_a, upper_b] = [a, b].map(|it| self.with(ShiftRight, it, 32));
        let (left, right) = (self.multiply_halves([upper_a, b])?, self.multiply_halves([a, upper_b])?);
        let middle = self.binary(Add, left, right);
        let (upper, lower) = (self.with(ShiftLeft, middle, 32), self.multiply_halves([a, b])?);
        let product = self.binary(Add, upper, lower);
        Some(self.retyped(product, self.lanes(operands[0]).0))
    }

    fn quotient(&mut self, vector: Value, divisor: u64) -> Value {
        let (ty, _) = self.lanes(vector);
        let bits = 8 * ty.size() as u32;
        if ty.is_signed() {
            let sign = self.with(ShiftRight, vector, (bits - 1).into());
            let negate = |this: &mut Self, value: Value, ty: Scalar| {
                let flipped = this.binary(Xor, sign, value);
                let negated = this.binary(Subtract, flipped, sign);
                this.retyped(negated, ty)
            };
            let magnitude = negate(self, vector, ty.unsigned());
            let quotient = self.quotient(magnitude, divisor);
            let quotient = self.retyped(quotient, ty);
            return negate(self, quotient, ty);
        }
        if divisor.is_power_of_two() {
            return self.with(ShiftRight, vector, divisor.ilog2().into());
        }
        let (factor, shift) = reciprocal(divisor, bits);
        let factor = self.splat(vector, integer(U64, factor));
        let estimate = self.multiply_in_pairs([vector, factor], 1);
        let excess = self.binary(Subtract, vector, estimate);
        let half = self.with(ShiftRight, excess, 1);
        let sum = self.binary(Add, half, estimate);
        self.with(ShiftRight, sum, shift)
    }
}

impl VectorBuilder for Recorder {
    fn only_target(&self) -> Option<usize> {
        Some(self.recording.target)
    }

    fn vector(&mut self, lanes: &[Value], ty: Scalar) -> Value {
        let resolved = |&lane: &Value| self.steps.constant(lane).map_or(lane, Value::Constant);
        let vector = Expression::Vector(lanes.iter().map(resolved).collect());
        let vector = self.steps.define(Kind::Vector(ty, lanes.len()), vector);
        if ty.is_integer() && lanes.iter().all(|&lane| lane == lanes[0]) {
            let scalar = self.steps.snapshot(Kind::Scalar(ty), lanes[0]);
            self.steps.known.insert(vector, scalar);
        }
        vector
    }

    fn lane(&mut self, vector: Value, lane: usize) -> Value {
        self.steps.define(Kind::Scalar(self.lanes(vector).0), Expression::Lane(vector, lane))
    }

    fn halves(&mut self, vector: Value) -> [Value; 2] {
        let (ty, lanes) = self.lanes(vector);
        [0, 1].map(|side| self.steps.define(Kind::Vector(ty, lanes / 2), Expression::Half(vector, side)))
    }

    fn shuffle(&mut self, vectors: [Value; 2], picks: &[usize]) -> Value {
        let picks = picks.iter().map(|&at| at as u8).collect();
        self.steps.define(self.steps.body.kind(vectors[0]), Expression::Shuffle(vectors, picks))
    }

    fn join(&mut self, halves: [Value; 2]) -> Value {
        let (ty, lanes) = self.lanes(halves[0]);
        self.steps.define(Kind::Vector(ty, 2 * lanes), Expression::Join(halves))
    }

    fn load_vector(&mut self, address: Value, offset: Value, ty: Scalar, lanes: usize) -> Value {
        self.steps.load(Kind::Vector(ty, lanes), Place { address, offset, size: ty.size() })
    }

    fn store_vector(&mut self, address: Value, offset: Value, vector: Value) {
        self.steps.push(Step::Store(Place { address, offset, size: self.lanes(vector).0.size() }, vector));
    }

    fn uniform_mask(&mut self, holds: Value, ty: Scalar, lanes: usize) -> Value {
        let one = self.steps.cast(holds, ty);
        let lane = self.steps.unary(Negate, one);
        let mask = self.vector(&vec![lane; lanes], ty);
        // Only the result of a comparison is kept in a mask register.
        if TARGETS[self.recording.target].has_predicates { self.with(NotEqual, mask, 0) } else { mask }
    }

    fn bits(&mut self, mask: Value) -> Value {
        self.steps.define(Kind::Scalar(U64), Expression::Bits(mask))
    }

    fn any(&mut self, mask: Value) -> Value {
        self.steps.define(Kind::Scalar(Scalar::Bool), Expression::Any(mask))
    }

    fn predicated(&mut self) -> &mut dyn PredicateBuilder {
        self
    }

    fn instruction(&mut self, op: ScalarOp, operands: &[Value]) -> Option<Value> {
        let (ty, lanes) = self.lanes(operands[0]);
        TARGETS[self.routine.target].has_instruction(op, ty, lanes).then(|| self.direct(op, operands, ty))
    }

    fn multiply_halves(&mut self, operands: [Value; 2]) -> Option<Value> {
        let kind = self.steps.body.kind(operands[0]);
        (self.recording.target != BASELINE).then(|| self.steps.define(kind, Expression::MultiplyHalves(operands)))
    }

    fn lanewise(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        let (a, b, (from, _)) = (operands[0], operands[operands.len() - 1], self.lanes(operands[0]));
        match op {
            ShiftLeft | ShiftRight | ShiftRightLogical => self.shift(op, a, b),
            Multiply if let Some(factor) = self.splat_of(b).filter(|it| it.is_power_of_two()) => {
                self.with(ShiftLeft, a, factor.ilog2().into())
            }
            Multiply if from.size() == 1 => self.multiply_in_pairs([a, b], 0),
            Multiply if matches!(from, I64 | U64) && self.recording.target == AVX2 => {
                self.multiply_long([a, b]).expect("AVX2 multiplies halves")
            }
            Quotient => match self.splat_of(b) {
                Some(divisor) if from.size() < 8 => self.quotient(a, divisor),
                _ => self.lane_by_lane(op, operands, ty),
            },
            Convert if self.can_convert(from, ty) => self.direct(op, operands, ty),
            Convert if (from, ty) == (U32, F32) => self.floats_of_unsigned(a),
            Convert => self.lane_by_lane(op, operands, ty),
            _ => self.direct(op, operands, ty),
        }
    }
}

impl PredicateBuilder for Recorder {
    fn load_masked(&mut self, address: Value, mask: Value, ty: Scalar) -> Value {
        let elements = Masked { address, offsets: None, mask };
        self.steps.define(Kind::Vector(ty, self.lanes(mask).1), Expression::LoadMasked(elements.into()))
    }

    fn store_masked(&mut self, address: Value, mask: Value, vector: Value) {
        self.steps.push(Step::StoreMasked(Masked { address, offsets: None, mask }.into(), vector));
    }

    fn gather(&mut self, address: Value, offsets: Value, mask: Value) -> Value {
        let ty = self.steps.body.kind(address).element();
        if ty.size() >= 4 {
            let elements = Masked { address, offsets: Some(offsets), mask };
            return self.steps.define(Kind::Vector(ty, self.lanes(mask).1), Expression::LoadMasked(elements.into()));
        }
        // A narrow element comes out of the aligned word that it is in, which is all in one page.
        let (skew, aligned) = (self.steps.with(And, address, 3), self.steps.with(And, address, !3));
        let (bytes, skew) = (self.with(ShiftLeft, offsets, ty.size().ilog2().into()), self.splat(offsets, skew));
        let bytes = self.binary(Add, bytes, skew);
        let (aligned, places) = (self.steps.snapshot(Kind::Address(U32), aligned), self.with(ShiftRight, bytes, 2));
        let (words, bytes) = (self.gather(aligned, places, mask), self.lanewise(Convert, &[bytes], U32));
        let within = self.with(And, bytes, 3);
        let bits = self.with(ShiftLeft, within, 3);
        self.binary(ShiftRight, words, bits)
    }

    fn scatter(&mut self, address: Value, offsets: Value, mask: Value, vector: Value) {
        self.steps.push(Step::StoreMasked(Masked { address, offsets: Some(offsets), mask }.into(), vector));
    }

    fn compress(&mut self, vector: Value, mask: Value) -> Value {
        self.steps.define(self.steps.body.kind(vector), Expression::Compress([vector, mask]))
    }
}

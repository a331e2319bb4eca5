//! Every scalar operation on wide values, with the very results of the scalar one.

use super::wide::{Vectors, Wide};
use crate::backend::code::{Kind, LoopHint, Value};
use crate::ir::Constant;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

/// How many bits a float has after its point.
pub fn fraction_bits(ty: Scalar) -> i32 {
    if ty == Scalar::F32 { 23 } else { 52 }
}

impl Vectors<'_> {
    /// `last` is the last operand as a scalar, if all lanes have the same. Lanes that are not `active` may get anything.
    pub fn operation(
        &mut self,
        op: ScalarOp,
        operands: &[Wide],
        last: Option<Value>,
        ty: Scalar,
        active: Option<&Wide>,
    ) -> Wide {
        let (a, b, from) = (&operands[0], &operands[operands.len() - 1], operands[0].ty);
        let direct = match op {
            Select => Some(self.select(a, &operands[1], b)),
            Reinterpret => Some(self.reinterpret(a, ty)),
            _ if from == Scalar::F16 || ty == Scalar::F16 => self.on_halves(op, operands, last, ty, active),
            _ if op.is_elementary(from) => Some(self.elementary(op, operands, last, active)),
            Convert if from.is_float() && ty.is_integer() => Some(self.truncate(a, ty, active)),
            Convert => Some(self.convert(a, ty)),
            _ if from == Scalar::Bool => Some(self.on_masks(op, a, b)),
            _ if op.is_comparison() => Some(self.compare(op, a, b)),
            Add | Subtract | Multiply | And | Or | Xor => Some(self.binary(op, a, b)),
            Negate | Not | Sqrt => Some(self.direct(op, &[a], ty)),
            _ if let Some(result) = self.instruction(op, operands) => Some(result),
            _ if from.is_float() => self.on_floats(op, a, b),
            _ => self.on_integers(op, [a, b], last, active),
        };
        direct.unwrap_or_else(|| self.lane_by_lane(op, operands, last, ty))
    }

    fn instruction(&mut self, op: ScalarOp, operands: &[Wide]) -> Option<Wide> {
        let register = |at: usize| {
            self.code.instruction(op, &Vec::from_iter(operands.iter().map(|operand| operand.registers[at])))
        };
        let registers =
            (0..operands.iter().map(|it| it.registers.len()).min()?).map(register).collect::<Option<_>>()?;
        Some(Wide::new(operands[0].ty, registers))
    }

    /// The builder's scalar operation on each lane. It sees the `last` operand as it is, if all lanes share that.
    pub fn lane_by_lane(&mut self, op: ScalarOp, operands: &[Wide], last: Option<Value>, ty: Scalar) -> Wide {
        let varying = &operands[..operands.len() - usize::from(last.is_some())];
        let spilled: Vec<Value> = varying.iter().map(|operand| self.spill(operand)).collect();
        let results = self.code.scratch(Kind::Address(ty), self.format.lanes);
        let lane = self.code.begin_for(Value::ZERO, Value::size(self.format.lanes), 1, LoopHint::AsWritten);
        let operands: Vec<Value> =
            spilled.into_iter().map(|address| self.code.load(address, lane)).chain(last).collect();
        let result = self.code.scalar(op, &operands, ty);
        self.code.store(results, lane, result);
        self.code.end_loop();
        self.load(results, Value::ZERO, ty)
    }

    /// `usual` in the lanes that are `ordinary`, and the builder's scalar operation in the others.
    pub fn with_exceptions(
        &mut self,
        op: ScalarOp,
        operands: &[Wide],
        usual: &Wide,
        ordinary: &Wide,
        active: Option<&Wide>,
    ) -> Wide {
        let (result, has_rare) = (self.variable(usual), self.has_exceptions(ordinary, active));
        self.code.begin_rare_if(has_rare);
        let exact = self.lane_by_lane(op, operands, None, usual.ty);
        let mixed = self.select(ordinary, usual, &exact);
        self.assign(&result, &mixed);
        self.code.end_if();
        result
    }

    /// Whether any lane is `active` but not `ordinary`.
    pub fn has_exceptions(&mut self, ordinary: &Wide, active: Option<&Wide>) -> Value {
        let mut rare = self.not(ordinary);
        if let Some(active) = active {
            rare = self.binary(And, &rare, active);
        }
        self.any(&rare)
    }

    fn on_masks(&mut self, op: ScalarOp, a: &Wide, b: &Wide) -> Wide {
        let not_a = self.not(a);
        match op {
            Not => not_a,
            NotEqual => self.binary(Xor, a, b),
            Equal => self.binary(Xor, &not_a, b),
            Less => self.binary(And, &not_a, b),
            LessEqual => self.binary(Or, &not_a, b),
            _ => self.binary(op, a, b),
        }
    }

    /// Any conversion but from a float to an integer, with no `f16`.
    pub fn convert(&mut self, wide: &Wide, ty: Scalar) -> Wide {
        match wide.ty {
            from if from == ty => wide.clone(),
            Scalar::Bool => {
                let (mask, one) = (self.mask_for(wide, ty), self.integer(ty, 1));
                let one = self.reinterpret(&one, mask.ty);
                let bits = self.binary(And, &mask, &one);
                self.reinterpret(&bits, ty)
            }
            // So short a vector can't be compared into a mask register.
            from if ty == Scalar::Bool && from.is_integer() && !self.can_mask(from) && self.can_mask(Scalar::U32) => {
                let words = self.convert_once(wide, Scalar::U32);
                self.convert(&words, ty)
            }
            from if ty == Scalar::Bool => {
                let zero = self.integer(from, 0);
                self.compare(NotEqual, wide, &zero)
            }
            _ if ty.is_integer() => self.resize(wide, ty),
            Scalar::U32 if ty == Scalar::F64 => {
                // The integer is the fraction of a float that is 2^52 more.
                let (wide, offset) = (self.resize(wide, Scalar::U64), self.float(ty, 2f64.powi(52)));
                let exponent = self.reinterpret(&offset, Scalar::U64);
                let sum = self.binary(Or, &wide, &exponent);
                let sum = self.reinterpret(&sum, ty);
                self.binary(Subtract, &sum, &offset)
            }
            from if from.size() < 4 => {
                let wide = self.resize(wide, Scalar::I32);
                self.convert_once(&wide, ty)
            }
            _ => self.convert_once(wide, ty),
        }
    }

    fn truncate(&mut self, wide: &Wide, ty: Scalar, active: Option<&Wide>) -> Wide {
        let (magnitude, limit, zero) =
            (self.magnitude(wide), self.float(wide.ty, 2f64.powi(31)), self.float(wide.ty, 0.0));
        let (is_small, small) =
            (self.compare(Less, &magnitude, &limit), self.select_by(Less, [&magnitude, &limit], wide, &zero));
        let whole = self.convert_once(&small, Scalar::I32);
        let whole = self.resize(&whole, ty);
        self.with_exceptions(Convert, std::slice::from_ref(wide), &whole, &is_small, active)
    }

    /// `op` on the bits of floats.
    pub fn on_bits(&mut self, op: ScalarOp, a: &Wide, b: &Wide) -> Wide {
        let [x, y] = [a, b].map(|it| self.reinterpret(it, a.ty.signed()));
        let bits = self.binary(op, &x, &y);
        self.reinterpret(&bits, a.ty)
    }

    pub fn magnitude(&mut self, wide: &Wide) -> Wide {
        let others = self.integer(wide.ty.signed(), Constant::range(wide.ty.signed()).1);
        self.on_bits(And, wide, &others)
    }

    pub fn copy_sign(&mut self, wide: &Wide, sign: &Wide) -> Wide {
        let (magnitude, bit) = (self.magnitude(wide), self.float(wide.ty, -0.0));
        let sign = self.on_bits(And, sign, &bit);
        self.on_bits(Or, &magnitude, &sign)
    }

    /// `Round`, `Floor` or `Ceil`. Adding a power of two that leaves no fraction rounds to even.
    fn make_whole(&mut self, op: ScalarOp, x: &Wide) -> Wide {
        let (magnitude, large) = (self.magnitude(x), self.float(x.ty, 2f64.powi(fraction_bits(x.ty))));
        let shifted = self.binary(Add, &magnitude, &large);
        let rounded = self.binary(Subtract, &shifted, &large);
        let mut whole = self.copy_sign(&rounded, x);
        if op != Round {
            let step = self.float(x.ty, if op == Floor { -1.0 } else { 1.0 });
            let stepped = self.binary(Add, &whole, &step);
            let stepped = self.select_by(Less, if op == Floor { [x, &whole] } else { [&whole, x] }, &stepped, &whole);
            whole = self.copy_sign(&stepped, x);
        }
        self.select_by(Less, [&magnitude, &large], &whole, x)
    }

    fn sign(&mut self, x: &Wide) -> Wide {
        let [minus_one, zero, one] = [-1, 0, 1].map(|it| self.integer(x.ty, it));
        let rest = self.select_by(Equal, [x, &zero], &zero, x);
        let rest = self.select_by(Less, [&zero, x], &one, &rest);
        self.select_by(Less, [x, &zero], &minus_one, &rest)
    }

    fn on_floats(&mut self, op: ScalarOp, a: &Wide, b: &Wide) -> Option<Wide> {
        Some(match op {
            Divide => self.binary(op, a, b),
            Abs => self.magnitude(a),
            Sign => self.sign(a),
            CopySign => self.copy_sign(a, b),
            Round | Floor | Ceil => self.make_whole(op, a),
            IsNan => self.compare(NotEqual, a, a),
            IsInfinite => {
                let (magnitude, infinity) = (self.magnitude(a), self.float(a.ty, f64::INFINITY));
                self.compare(Equal, &magnitude, &infinity)
            }
            Min | Max => {
                // Equal operands differ at most in the sign of zero.
                let (tie, number) =
                    (self.on_bits(if op == Min { Or } else { And }, a, b), self.select_by(Equal, [a, a], a, b));
                let rest = self.select_by(Equal, [a, b], &tie, &number);
                self.select_by(Less, if op == Min { [b, a] } else { [a, b] }, b, &rest)
            }
            _ => return None,
        })
    }

    fn on_integers(
        &mut self,
        op: ScalarOp,
        [a, b]: [&Wide; 2],
        last: Option<Value>,
        active: Option<&Wide>,
    ) -> Option<Wide> {
        Some(match op {
            Min => self.select_by(Less, [a, b], a, b),
            Max => self.select_by(Less, [a, b], b, a),
            Abs => {
                let (negated, zero) = (self.direct(Negate, &[a], a.ty), self.integer(a.ty, 0));
                self.select_by(Less, [a, &zero], &negated, a)
            }
            Sign => self.sign(a),
            ShiftLeft | ShiftRight | ShiftRightLogical => self.shift(op, a, b, last),
            CountOnes => self.count_ones(a),
            LeadingZeros => self.leading_zeros(a),
            TrailingZeros => self.trailing_zeros(a),
            Divide | Modulo | Quotient | Remainder => self.divide(op, [a, b], last, active),
            MultiplyHigh if a.ty.size() < 8 => self.multiply_high(a, b),
            MultiplyHigh => self.multiply_high_long(a, b)?,
            Power => self.integer_power(a, last?.as_constant()?.bits),
            _ => return None,
        })
    }

    /// `op` with the same integer in every lane as its second operand. A shift is by less than the width.
    pub fn with_integer(&mut self, op: ScalarOp, a: &Wide, b: i128) -> Wide {
        let b = self.integer(a.ty, b);
        self.binary(op, a, &b)
    }

    fn multiply_high(&mut self, a: &Wide, b: &Wide) -> Wide {
        let double = Scalar::signed_of(2 * a.ty.size());
        let [x, y] = [a, b].map(|it| self.resize(it, double));
        let product = self.binary(Multiply, &x, &y);
        let high = self.with_integer(ShiftRightLogical, &product, 8 * a.ty.size() as i128);
        self.resize(&high, a.ty)
    }

    fn multiply_halves(&mut self, a: &Wide, b: &Wide) -> Option<Wide> {
        let products = a.registers.iter().zip(&b.registers).map(|(&a, &b)| self.code.multiply_halves([a, b]));
        Some(Wide::new(Scalar::U64, products.collect::<Option<_>>()?))
    }

    /// Long multiplication, with two digits of 32 bits.
    fn multiply_high_long(&mut self, a: &Wide, b: &Wide) -> Option<Wide> {
        let upper = |this: &mut Self, it: &Wide| this.with_integer(ShiftRightLogical, it, 32);
        let [x, y] = [a, b].map(|it| self.reinterpret(it, Scalar::U64));
        let (lowest, [upper_x, upper_y]) = (self.multiply_halves(&x, &y)?, [&x, &y].map(|it| upper(self, it)));
        let (left, right) = (self.multiply_halves(&upper_x, &y)?, self.multiply_halves(&x, &upper_y)?);
        let (mut high, carry) = (self.multiply_halves(&upper_x, &upper_y)?, upper(self, &lowest));
        let left = self.binary(Add, &left, &carry);
        let digit = self.with_integer(And, &left, u32::MAX.into());
        let right = self.binary(Add, &right, &digit);
        for middle in [left, right] {
            let carry = upper(self, &middle);
            high = self.binary(Add, &high, &carry);
        }
        high = self.reinterpret(&high, a.ty);
        // A negative factor was taken for 2^64 more than it is.
        for (factor, other) in [(a, b), (b, a)].into_iter().filter(|_| a.ty.is_signed()) {
            let sign = self.with_integer(ShiftRight, factor, 63);
            let excess = self.binary(And, &sign, other);
            high = self.binary(Subtract, &high, &excess);
        }
        Some(high)
    }

    fn integer_power(&mut self, base: &Wide, exponent: u64) -> Wide {
        if exponent <= 1 {
            return if exponent == 0 { self.integer(base.ty, 1) } else { base.clone() };
        }
        let root = self.integer_power(base, exponent / 2);
        let square = self.binary(Multiply, &root, &root);
        if exponent % 2 == 1 { self.binary(Multiply, &square, base) } else { square }
    }
}

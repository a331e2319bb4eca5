//! Every scalar operation on wide values, with the very results of the scalar one.

use super::wide::{Vectors, Wide};
use crate::backend::code::{Kind, LoopHint, Value};
use crate::ir::Constant;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

/// How many bits a float has after its point.
fn fraction_bits(ty: Scalar) -> i32 {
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
            _ if op.is_elementary() => Some(self.elementary(op, a, active)),
            _ if from == Scalar::F16 || ty == Scalar::F16 => None,
            Convert if from.is_float() && ty.is_integer() => Some(self.truncate(a, ty, active)),
            Convert => Some(self.convert(a, ty)),
            _ if from == Scalar::Bool => Some(self.on_masks(op, a, b)),
            _ if op.is_comparison() => Some(self.compare(op, a, b)),
            Add | Subtract | Multiply | And | Or | Xor => Some(self.binary(op, a, b)),
            Negate | Not | Sqrt => Some(self.direct(op, &[a], ty)),
            _ if from.is_float() => self.on_floats(op, a, b),
            _ => self.on_integers(op, a, b, last),
        };
        direct.unwrap_or_else(|| self.lane_by_lane(op, operands, ty))
    }

    fn lane_by_lane(&mut self, op: ScalarOp, operands: &[Wide], ty: Scalar) -> Wide {
        let spilled: Vec<Value> = operands.iter().map(|operand| self.spill(operand)).collect();
        let results = self.code.scratch(Kind::Address(ty), self.format.lanes);
        let lane = self.code.begin_for(Value::ZERO, Value::size(self.format.lanes), 1, LoopHint::AsWritten);
        let operands: Vec<Value> = spilled.into_iter().map(|address| self.code.load(address, lane)).collect();
        let result = self.code.scalar(op, &operands, ty);
        self.code.store(results, lane, result);
        self.code.end_loop();
        self.load(results, Value::ZERO, ty)
    }

    /// `usual` in the lanes that are `ordinary`, and the builder's scalar operation in the others.
    pub fn with_exceptions(
        &mut self,
        op: ScalarOp,
        operand: &Wide,
        usual: &Wide,
        ordinary: &Wide,
        active: Option<&Wide>,
    ) -> Wide {
        let (result, mut rare) = (self.variable(usual), self.not(ordinary));
        if let Some(active) = active {
            rare = self.binary(And, &rare, active);
        }
        let has_rare = self.any(&rare);
        self.code.begin_if(has_rare);
        let exact = self.lane_by_lane(op, std::slice::from_ref(operand), usual.ty);
        let mixed = self.select(ordinary, usual, &exact);
        self.assign(&result, &mixed);
        self.code.end_if();
        result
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
        self.with_exceptions(Convert, wide, &whole, &is_small, active)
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

    fn on_integers(&mut self, op: ScalarOp, a: &Wide, b: &Wide, last: Option<Value>) -> Option<Wide> {
        let zero = self.integer(a.ty, 0);
        Some(match op {
            Min => self.select_by(Less, [a, b], a, b),
            Max => self.select_by(Less, [a, b], b, a),
            Abs => {
                let negated = self.direct(Negate, &[a], a.ty);
                self.select_by(Less, [a, &zero], &negated, a)
            }
            Sign => self.sign(a),
            ShiftLeft | ShiftRight | ShiftRightLogical => self.shift(op, a, b, last),
            Divide | Quotient => self.quotient(op == Divide, a, b, last)?,
            Modulo | Remainder => {
                let quotient = self.quotient(op == Modulo, a, b, last)?;
                let product = self.binary(Multiply, &quotient, b);
                self.binary(Subtract, a, &product)
            }
            _ => return None,
        })
    }

    fn shift(&mut self, op: ScalarOp, a: &Wide, amount: &Wide, uniform: Option<Value>) -> Wide {
        let unsigned = a.ty.unsigned();
        let most = Value::Constant(Constant::integer(unsigned, 8 * unsigned.size() as i128 - 1));
        let (amount, limit) = (self.reinterpret(amount, unsigned), self.splat(most, unsigned));
        let clamped = match uniform {
            Some(amount) => {
                let amount = self.code.scalar(Convert, &[amount], unsigned);
                let amount = self.code.scalar(Min, &[amount, most], unsigned);
                let amount = self.code.scalar(Convert, &[amount], a.ty);
                self.splat(amount, a.ty)
            }
            None => {
                let amount = self.select_by(Less, [&amount, &limit], &amount, &limit);
                self.reinterpret(&amount, a.ty)
            }
        };
        let (shifted, zero) = (self.binary(op, a, &clamped), self.integer(a.ty, 0));
        if op == ShiftRight && a.ty.is_signed() {
            shifted
        } else {
            self.select_by(LessEqual, [&amount, &limit], &shifted, &zero)
        }
    }

    fn quotient(&mut self, rounds_down: bool, a: &Wide, b: &Wide, divisor: Option<Value>) -> Option<Wide> {
        if a.ty.size() == 8 {
            return None;
        }
        if matches!(divisor, Some(Value::Constant(divisor)) if divisor.to_integer() > 0) {
            if !rounds_down || !a.ty.is_signed() {
                return Some(self.binary(Quotient, a, b));
            }
            // Flipping the bits of a negative number before and after rounds it down.
            let top = self.integer(a.ty, 8 * a.ty.size() as i128 - 1);
            let sign = self.binary(ShiftRight, a, &top);
            let flipped = self.binary(Xor, a, &sign);
            let quotient = self.binary(Quotient, &flipped, b);
            return Some(self.binary(Xor, &quotient, &sign));
        }
        // With this many digits, a quotient is never rounded to a whole number that it isn't.
        let float = if a.ty.size() == 4 { Scalar::F64 } else { Scalar::F32 };
        let [x, y] = [a, b].map(|it| self.convert(it, float));
        let exact = self.binary(Divide, &x, &y);
        let whole = if rounds_down {
            self.make_whole(Floor, &exact)
        } else {
            let magnitude = self.magnitude(&exact);
            let magnitude = self.make_whole(Floor, &magnitude);
            self.copy_sign(&magnitude, &exact)
        };
        let offset = self.float(float, 1.5 * 2f64.powi(fraction_bits(float)));
        let shifted = self.binary(Add, &whole, &offset);
        let bits = self.reinterpret(&shifted, float.signed());
        Some(self.resize(&bits, a.ty))
    }
}

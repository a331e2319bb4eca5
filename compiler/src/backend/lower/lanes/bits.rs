//! Shifting and counting the bits of integers in lanes.

use super::arithmetic::fraction_bits;
use super::wide::{Vectors, Wide};
use crate::backend::code::Value;
use crate::ir::Constant;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

fn width(ty: Scalar) -> i128 {
    8 * ty.size() as i128
}

impl Vectors<'_> {
    /// `uniform` is the amount as a scalar, if all lanes have the same.
    pub fn shift(&mut self, op: ScalarOp, a: &Wide, amount: &Wide, uniform: Option<Value>) -> Wide {
        if uniform.and_then(Value::as_constant).is_some_and(|it| i128::from(it.bits) < width(a.ty)) {
            return self.binary(op, a, amount);
        }
        let unsigned = a.ty.unsigned();
        let most = Value::Constant(Constant::integer(unsigned, width(unsigned) - 1));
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

    /// Adds neighbouring counts, in fields that double in width.
    pub fn count_ones(&mut self, a: &Wide) -> Wide {
        let mut counts = self.reinterpret(a, a.ty.unsigned());
        for (field, mask) in [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333), (4, 0x0f0f_0f0f_0f0f_0f0f)] {
            let shifted = self.with_integer(ShiftRightLogical, &counts, field);
            let [low, high] = [&counts, &shifted].map(|it| self.with_integer(And, it, mask));
            counts = self.binary(Add, &low, &high);
        }
        // No sum overflows a byte, so only the last needs a mask.
        for field in [8, 16, 32].into_iter().filter(|&field| field < width(a.ty)) {
            let shifted = self.with_integer(ShiftRightLogical, &counts, field);
            counts = self.binary(Add, &counts, &shifted);
        }
        let total = self.with_integer(And, &counts, 0xff);
        self.resize(&total, Scalar::I32)
    }

    pub fn leading_zeros(&mut self, a: &Wide) -> Wide {
        let (length, all) = (self.bit_length(a), self.integer(Scalar::I32, width(a.ty)));
        self.binary(Subtract, &all, &length)
    }

    pub fn trailing_zeros(&mut self, a: &Wide) -> Wide {
        let (flipped, less) = (self.not(a), self.with_integer(Subtract, a, 1));
        let below_lowest = self.binary(And, &flipped, &less);
        self.bit_length(&below_lowest)
    }

    /// How many bits there are up to the highest that is set, as an `i32`. A float's exponent tells that.
    fn bit_length(&mut self, a: &Wide) -> Wide {
        let (float, bias) = if a.ty.size() == 8 { (Scalar::F64, 1023) } else { (Scalar::F32, 127) };
        let (unsigned, half) = (self.reinterpret(a, a.ty.unsigned()), width(float) / 2);
        let whole = self.resize(&unsigned, float.unsigned());
        let (high, low) =
            (self.with_integer(ShiftRightLogical, &whole, half), self.with_integer(And, &whole, (1 << half) - 1));
        // Each half is exact as the fraction of a large float. With 1/2 added, zero has an exponent too.
        let [high, low] = [(high, half as i32, 0.0), (low, 0, 0.5)].map(|(part, place, added)| {
            let large = 2f64.powi(fraction_bits(float) + place);
            let sum = self.with_integer(Or, &part, Constant::float(float, large).bits.into());
            let (sum, excess) = (self.reinterpret(&sum, float), self.float(float, large - added));
            self.binary(Subtract, &sum, &excess)
        });
        let larger = self.select_by(Less, [&low, &high], &high, &low);
        let bits = self.reinterpret(&larger, float.unsigned());
        let exponent = self.with_integer(ShiftRightLogical, &bits, fraction_bits(float).into());
        let exponent = self.resize(&exponent, Scalar::I32);
        self.with_integer(Subtract, &exponent, bias - 1)
    }
}

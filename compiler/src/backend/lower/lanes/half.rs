//! Operations on `f16` in lanes, which are done on `f32` as the scalar ones are.

use super::arithmetic::fraction_bits;
use super::wide::{Vectors, Wide};
use crate::backend::code::Value;
use crate::backend::lower::elementary::as_single;
use crate::ir::Constant;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar::{self, F16, F32, F64, I32};

const FRACTION_BITS: i32 = 10;
const SIGN: i128 = 0x8000;
const INFINITY: i128 = 0x7c00;
const QUIET_NAN: i128 = 0x7e00;
const LEAST_NORMAL: f64 = 1.0 / 16384.0;

fn bits_of(ty: Scalar, number: f64) -> i128 {
    Constant::float(ty, number).bits.into()
}

/// How many more bits of fraction a wider float has, and how much more its exponent is biased, as its bits.
fn difference_from(wider: Scalar) -> (i128, i128) {
    let extra = fraction_bits(wider) - FRACTION_BITS;
    (extra.into(), bits_of(wider, 1.0) - (bits_of(F16, 1.0) << extra))
}

impl Vectors<'_> {
    /// An operation that takes or gives `f16`. None if it is not the same operation on `f32`.
    pub fn on_halves(
        &mut self,
        op: ScalarOp,
        operands: &[Wide],
        last: Option<Value>,
        ty: Scalar,
        active: Option<&Wide>,
    ) -> Option<Wide> {
        let first = &operands[0];
        match op {
            NextAfter | Fma | Ldexp => return None,
            Convert if first.ty == ty => return Some(first.clone()),
            // By way of an `f32` it would be rounded twice. An integer that an `f32` rounds is too large anyway.
            Convert if first.ty == F64 => return Some(self.narrow_to_half(first)),
            _ => {}
        }
        let last = last.filter(|_| operands.len() > 1).map(|half| as_single(self.code, half));
        let varying = operands[..operands.len() - usize::from(last.is_some())].iter();
        let mut singles: Vec<Wide> =
            varying.map(|it| if it.ty == F16 { self.widen_half(it) } else { it.clone() }).collect();
        singles.extend(last.map(|single| self.splat(single, F32)));
        let result = self.operation(op, &singles, last, if ty == F16 { F32 } else { ty }, active);
        Some(if ty == F16 { self.narrow_to_half(&result) } else { result })
    }

    /// As `fut_from_half`. No step has a subnormal `f32`, which some processors are slow at.
    fn widen_half(&mut self, half: &Wide) -> Wide {
        let ((extra, bias), bits) = (difference_from(F32), self.reinterpret(half, Scalar::I16));
        let bits = self.resize(&bits, I32);
        let size = self.with_integer(And, &bits, SIGN - 1);
        let moved = self.with_integer(ShiftLeft, &size, extra);
        let [infinity, once, twice] = [INFINITY, bias, 2 * bias].map(|it| self.integer(I32, it));
        let bias = self.select_by(Less, [&size, &infinity], &once, &twice);
        let normal = self.binary(Add, &moved, &bias);
        let (normal, least) = (self.reinterpret(&normal, F32), self.float(F32, LEAST_NORMAL));
        // A subnormal number has been given a leading digit and half of its scale.
        let doubled = self.binary(Add, &normal, &normal);
        let subnormal = self.binary(Subtract, &doubled, &least);
        let positive = self.select_by(Less, [&normal, &least], &subnormal, &normal);
        let sign = self.with_integer(And, &bits, bits_of(F32, -0.0));
        self.on_bits(Or, &positive, &sign)
    }

    /// As `fut_to_half`, from an `f32` or an `f64`.
    fn narrow_to_half(&mut self, wide: &Wide) -> Wide {
        let (ty, (extra, bias), size) = (wide.ty, difference_from(wide.ty), self.magnitude(wide));
        let (least, overflow) = (self.float(ty, LEAST_NORMAL), self.float(ty, 65536.0));
        // Adding a power of two whose last place is that of the result rounds to it, and leaves the digits at the end.
        let bounded = self.select_by(Less, [&size, &overflow], &size, &overflow);
        let (scale, infinity) =
            (self.select_by(Less, [&least, &bounded], &bounded, &least), self.float(ty, f64::INFINITY));
        let scale = self.on_bits(And, &scale, &infinity);
        let scale = self.reinterpret(&scale, ty.unsigned());
        let rounder = self.with_integer(Add, &scale, extra << fraction_bits(ty));
        let rounder = self.reinterpret(&rounder, ty);
        let sum = self.binary(Add, &bounded, &rounder);
        let digits = self.reinterpret(&sum, ty.unsigned());
        // The leading digit, and any carry, add to the exponent.
        let exponent = self.with_integer(ShiftRightLogical, &scale, extra);
        let exponent = self.with_integer(Subtract, &exponent, (bias >> extra) + (1 << FRACTION_BITS));
        let number = self.binary(Add, &digits, &exponent);
        let bits = self.reinterpret(wide, ty.unsigned());
        let payload = self.with_integer(ShiftRightLogical, &bits, extra);
        let payload = self.with_integer(And, &payload, SIGN - 1);
        let nan = self.with_integer(Or, &payload, QUIET_NAN);
        let positive = self.select_by(Equal, [wide, wide], &number, &nan);
        let top = self.with_integer(ShiftRightLogical, &bits, 8 * ty.size() as i128 - 16);
        let sign = self.with_integer(And, &top, SIGN);
        let signed = self.binary(Or, &positive, &sign);
        let half = self.resize(&signed, Scalar::U16);
        self.reinterpret(&half, F16)
    }
}

//! Scalar operations as C expressions with no undefined behaviour.
//!
//! An operand is a name or a constant, so it may be repeated. The result is assigned to a variable of its type.

use super::text::cell_member;
use crate::backend::code::Kind;
use crate::backend::math;
use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

/// The operands that matter have type `from`, and the result has type `to`.
pub fn expression(op: ScalarOp, operands: &[String], (from, to): (Scalar, Scalar), is_on_device: bool) -> String {
    match op {
        ScalarOp::Reinterpret if is_on_device => reinterpret_on_device(&operands[0], from, to),
        ScalarOp::Select => format!("{} ? {} : {}", operands[0], operands[1], operands[2]),
        ScalarOp::Convert => convert(&operands[0], from, to),
        ScalarOp::Reinterpret => {
            let [from, to] = [from, to].map(|ty| cell_member(Kind::Scalar(ty)));
            format!("(union fut_cell){{.{from} = {}}}.{to}", operands[0])
        }
        _ if from == Scalar::F16 => half(op, operands, to, is_on_device),
        _ => match comparison(op) {
            Some(symbol) => format!("{} {symbol} {}", operands[0], operands[1]),
            None if from.is_float() => float(op, operands, from, is_on_device),
            None if from == Scalar::Bool => boolean(op, operands),
            None => format!("({})({})", to.c_name(), integer(op, operands, from)),
        },
    }
}

/// The low bits of a value as another type. C++ has no literal of a union.
pub fn reinterpret_on_device(operand: &str, from: Scalar, to: Scalar) -> String {
    let bits = match from {
        Scalar::F32 | Scalar::F64 => format!("fut_bits_of_{from}({operand})"),
        _ => operand.to_owned(),
    };
    match to {
        Scalar::F32 | Scalar::F64 => format!("fut_{to}_of_bits((uint{}_t){bits})", 8 * to.size()),
        Scalar::Bool => format!("(uint8_t){bits} != 0"),
        _ => format!("({}){bits}", to.c_name()),
    }
}

/// The outcome of a comparison of integers or truth values, if a C compiler would warn that it is always the same.
pub fn foregone(op: ScalarOp, ty: Scalar, are_same: bool, [left, right]: [Option<Constant>; 2]) -> Option<bool> {
    if ty.is_float() {
        return None;
    }
    let (lowest, highest) = Constant::range(ty);
    let is = |operand: Option<Constant>, value: i128| operand.is_some_and(|it| it.to_integer() == value);
    match op {
        ScalarOp::Equal | ScalarOp::NotEqual if are_same => Some(op == ScalarOp::Equal),
        ScalarOp::Less if are_same || is(left, highest) || is(right, lowest) => Some(false),
        ScalarOp::LessEqual if are_same || is(left, lowest) || is(right, highest) => Some(true),
        _ => None,
    }
}

fn comparison(op: ScalarOp) -> Option<&'static str> {
    match op {
        ScalarOp::Equal => Some("=="),
        ScalarOp::NotEqual => Some("!="),
        ScalarOp::Less => Some("<"),
        ScalarOp::LessEqual => Some("<="),
        _ => None,
    }
}

fn convert(operand: &str, from: Scalar, to: Scalar) -> String {
    match (from, to) {
        _ if from == to => operand.to_owned(),
        (Scalar::F16, _) => convert(&format!("fut_from_half({operand})"), Scalar::F32, to),
        (_, Scalar::Bool) => format!("{operand} != 0"),
        (_, Scalar::F16) => format!("fut_to_half((fut_widest){operand})"),
        (Scalar::F32 | Scalar::F64, Scalar::I32 | Scalar::I64) => {
            format!("({})fut_truncate_signed({operand}, -0x1p{}f)", to.c_name(), 8 * to.size() - 1)
        }
        _ if from.is_float() && to.is_integer() => format!("({})fut_truncate({operand})", to.c_name()),
        _ => format!("({}){operand}", to.c_name()),
    }
}

fn boolean(op: ScalarOp, operands: &[String]) -> String {
    let (a, b) = (&operands[0], &operands[operands.len() - 1]);
    match op {
        ScalarOp::And | ScalarOp::Min | ScalarOp::Multiply => format!("{a} & {b}"),
        ScalarOp::Or | ScalarOp::Max | ScalarOp::Add => format!("{a} | {b}"),
        ScalarOp::Xor => format!("{a} ^ {b}"),
        ScalarOp::Not | ScalarOp::Negate => format!("!{a}"),
        _ => unreachable!("{op:?} takes no truth values"),
    }
}

/// An expression whose low bits are the result.
fn integer(op: ScalarOp, operands: &[String], ty: Scalar) -> String {
    use ScalarOp::*;
    let (a, b, bits, signed) = (&operands[0], &operands[operands.len() - 1], 8 * ty.size(), ty.is_signed());
    // Anything narrower would be promoted to `int`, which must not overflow.
    let wrapping = if bits == 64 { "(uint64_t)" } else { "(uint32_t)" };
    let unsigned = format!("(uint{bits}_t)");
    match op {
        Add => format!("{wrapping}{a} + {wrapping}{b}"),
        Subtract => format!("{wrapping}{a} - {wrapping}{b}"),
        Multiply => format!("{wrapping}{a} * {wrapping}{b}"),
        Divide | Modulo | Quotient | Remainder if bits < 64 => {
            let name = match op {
                Divide if signed => "divide",
                Modulo if signed => "modulo",
                Divide | Quotient => "quotient",
                _ => "remainder",
            };
            format!("fut_{}{name}32({a}, {b})", if signed { "" } else { "unsigned_" })
        }
        Divide if signed => format!("fut_divide({a}, {b})"),
        Modulo if signed => format!("fut_modulo({a}, {b})"),
        Quotient if signed => format!("fut_quotient({a}, {b})"),
        Remainder if signed => format!("fut_remainder({a}, {b})"),
        Divide | Quotient => format!("fut_unsigned_quotient({a}, {b})"),
        Modulo | Remainder => format!("fut_unsigned_remainder({a}, {b})"),
        Power => format!("fut_power({unsigned}{a}, {unsigned}{b})"),
        Min | Max => {
            let name = if op == Min { "min" } else { "max" };
            format!(
                "fut_{}{name}{}({a}, {b})",
                if signed { "" } else { "unsigned_" },
                if bits < 64 { "32" } else { "" }
            )
        }
        Negate => format!("0 - {wrapping}{a}"),
        Abs if signed => format!("{a} < 0 ? 0 - {wrapping}{a} : {wrapping}{a}"),
        Abs => a.clone(),
        Sign if signed => format!("({a} > 0) - ({a} < 0)"),
        Sign => format!("{a} != 0"),
        And => format!("{a} & {b}"),
        Or => format!("{a} | {b}"),
        Xor => format!("{wrapping}{a} ^ {wrapping}{b}"),
        Not => format!("~{wrapping}{a}"),
        ShiftLeft => format!("fut_shift_left({unsigned}{a}, {unsigned}{b})"),
        ShiftRight if signed => format!("fut_shift_right_signed({a}, {unsigned}{b})"),
        ShiftRight | ShiftRightLogical => format!("fut_shift_right({unsigned}{a}, {unsigned}{b})"),
        MultiplyHigh if bits < 64 => format!("(uint64_t){a} * (uint64_t){b} >> {bits}"),
        MultiplyHigh => format!("fut_multiply_high{}({a}, {b})", if signed { "_signed" } else { "" }),
        CountOnes => format!("fut_count_ones({unsigned}{a})"),
        LeadingZeros => format!("fut_leading_zeros({unsigned}{a}, {bits})"),
        TrailingZeros => format!("fut_trailing_zeros({unsigned}{a}, {bits})"),
        _ => unreachable!("{op:?} takes no integers"),
    }
}

fn half(op: ScalarOp, operands: &[String], to: Scalar, is_on_device: bool) -> String {
    let floats = if op == ScalarOp::Ldexp { 1 } else { operands.len() };
    let mut widened = operands.to_vec();
    widened[..floats].iter_mut().for_each(|operand| *operand = format!("fut_from_half({operand})"));
    match op {
        ScalarOp::NextAfter => format!("fut_next_half({}, {})", operands[0], operands[1]),
        // An `f32` result would be rounded twice.
        ScalarOp::Fma => format!("fut_to_half({})", float(op, &widened, Scalar::F64, is_on_device)),
        _ if to == Scalar::F16 => format!("fut_to_half({})", float(op, &widened, Scalar::F32, is_on_device)),
        _ => expression(op, &widened, (Scalar::F32, to), is_on_device),
    }
}

fn float(op: ScalarOp, operands: &[String], ty: Scalar, is_on_device: bool) -> String {
    use ScalarOp::*;
    let (a, b) = (&operands[0], &operands[operands.len() - 1]);
    let function = match op {
        Add => return format!("{a} + {b}"),
        Subtract => return format!("{a} - {b}"),
        Multiply => return format!("{a} * {b}"),
        Divide => return format!("{a} / {b}"),
        Negate => return format!("-{a}"),
        Sign => return format!("({})fut_float_sign({a})", ty.c_name()),
        IsNan => return format!("isnan({a}) != 0"),
        IsInfinite => return format!("isinf({a}) != 0"),
        Min => "fut_fmin".to_owned() + math::suffix(ty),
        Max => "fut_fmax".to_owned() + math::suffix(ty),
        _ if is_on_device => math::function(op, Scalar::F64),
        // These are exact, so a C compiler may fold them or use an instruction.
        Modulo | Abs | Sqrt | Ceil | Floor | Round | NextAfter | CopySign | Ldexp | Fma => math::function(op, ty),
        _ => format!("FUT_FROM_LIBRARY({})", math::function(op, ty)),
    };
    // A device's functions are overloaded, and a constant such as `NAN` may have the other type.
    let cast = |(at, it): (usize, &String)| match op {
        _ if !is_on_device => it.clone(),
        Ldexp if at == 1 => format!("(int){it}"),
        _ => format!("({}){it}", ty.c_name()),
    };
    let call = format!("{function}({})", operands.iter().enumerate().map(cast).collect::<Vec<_>>().join(", "));
    if op == Power { format!("{b} == 2 ? {a} * {a} : {call}") } else { call }
}

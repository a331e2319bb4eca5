//! JavaScript's numbers, bigints and booleans as Futhark's scalars, singly and in typed arrays.

use bindgen_fut_runtime::{HostArray, Number, Scalar, ScalarType};

use crate::failure::{Failure, Result};
use crate::node_api::{Env, Js};

/// `Number.MAX_SAFE_INTEGER`. A larger number may already be a rounding of the integer that was meant.
const MAX_SAFE_INTEGER: f64 = ((1u64 << 53) - 1) as f64;

fn is_bigint(ty: ScalarType) -> bool {
    matches!(ty, ScalarType::I64 | ScalarType::U64)
}

#[inline]
fn check_safe(number: Number, ty: ScalarType) -> Result<()> {
    match number {
        Number::Float(value) if is_bigint(ty) && value.is_finite() && value.abs() > MAX_SAFE_INTEGER => {
            Err(Failure::range(format!("{} is beyond Number.MAX_SAFE_INTEGER; give a bigint", show(number))))
        }
        _ => Ok(()),
    }
}

#[cold]
fn show(number: Number) -> String {
    number.to_string().trim_end_matches(".0").replace("inf", "Infinity")
}

/// The number as a `ty`, in the usual cases. [`read_any_scalar`] has the whole rule, which goes through `i128`.
#[inline]
fn convert_quickly(number: f64, ty: ScalarType) -> Option<Scalar> {
    let (low, high) = match ty {
        ScalarType::F64 => return Some(Scalar::new(number)),
        ScalarType::F32 => return (number as f32).is_finite().then(|| Scalar::new(number as f32)),
        ScalarType::F16 | ScalarType::Bool => return None,
        ScalarType::I8 => (i8::MIN.into(), i8::MAX.into()),
        ScalarType::I16 => (i16::MIN.into(), i16::MAX.into()),
        ScalarType::I32 => (i32::MIN.into(), i32::MAX.into()),
        ScalarType::I64 => (-MAX_SAFE_INTEGER, MAX_SAFE_INTEGER),
        ScalarType::U8 => (0.0, u8::MAX.into()),
        ScalarType::U16 => (0.0, u16::MAX.into()),
        ScalarType::U32 => (0.0, u32::MAX.into()),
        ScalarType::U64 => (0.0, MAX_SAFE_INTEGER),
    };
    let integer = number as i64;
    (integer as f64 == number && (low..=high).contains(&number)).then(|| Scalar::from_word(ty, integer.cast_unsigned()))
}

#[inline]
pub(crate) fn read_scalar(value: Js<'_>, ty: ScalarType) -> Result<Scalar> {
    value.as_number().and_then(|number| convert_quickly(number, ty)).map_or_else(|| read_any_scalar(value, ty), Ok)
}

#[inline(never)]
fn read_any_scalar(value: Js<'_>, ty: ScalarType) -> Result<Scalar> {
    if ty == ScalarType::Bool {
        return value.as_bool().map(Scalar::new).ok_or_else(|| value.unexpected("a boolean"));
    }
    let number = match value.as_number() {
        Some(number) => Number::Float(number),
        None => Number::Integer(value.as_bigint().ok_or_else(|| value.unexpected(&format!("a number of type {ty}")))??),
    };
    check_safe(number, ty)?;
    Scalar::convert(number, ty).ok_or_else(|| Failure::range(format!("{} is not a value of type {ty}", show(number))))
}

/// A size, a count or an index.
pub(crate) fn read_size(value: Js<'_>) -> Result<usize> {
    let size = read_scalar(value, ScalarType::I64)?.word().cast_signed();
    usize::try_from(size).map_err(|_| Failure::range(format!("{size} is negative")))
}

#[inline]
pub(crate) fn write_scalar(env: Env<'_>, scalar: Scalar) -> Result<Js<'_>> {
    match scalar.number() {
        Number::Bool(value) => env.boolean(value),
        Number::Float(value) => env.number(value),
        Number::Integer(value) if is_bigint(scalar.ty()) => env.bigint(value),
        Number::Integer(value) => env.number(value as i64 as f64),
    }
}

/// The `bytes` of a typed array of `given` as an array of `wanted`. They are borrowed if those are the same.
///
/// JavaScript has no typed array of booleans, so bytes that are 0 or 1 stand for them.
pub(crate) fn convert_elements<'b>(
    bytes: &'b [u8],
    given: ScalarType,
    wanted: ScalarType,
    shape: &[usize],
) -> Result<HostArray<'b>> {
    if wanted == ScalarType::Bool {
        if given != ScalarType::U8 {
            return Err(Failure::Type(format!("a typed array of bool must be a Uint8Array, but this holds {given}")));
        }
        if let Some(at) = bytes.iter().position(|&byte| byte > 1) {
            return Err(Failure::range(format!("index {at}: {} is neither 0 nor 1", bytes[at])));
        }
        return Ok(HostArray::from_bytes(wanted, shape, bytes)?);
    }
    if given.is_float() && is_bigint(wanted) {
        for at in 0..bytes.len() / given.size() {
            check_safe(Scalar::read(given, bytes, at).number(), wanted)
                .map_err(|it| it.at(format_args!("index {at}")))?;
        }
    }
    Ok(HostArray::from_bytes(given, shape, bytes)?.convert(wanted)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_conversion_agrees_with_the_whole_rule() {
        let powers = (0..70).chain([127, 128, 1023]).map(|exponent| 2f64.powi(exponent));
        let near = powers.flat_map(|power| [power - 1.0, power - 0.5, power, power + 1.0]);
        for number in near.chain([0.1, f64::NAN, f64::INFINITY]).flat_map(|number| [number, -number]) {
            for ty in ScalarType::ALL {
                let whole = check_safe(Number::Float(number), ty).ok().and(Scalar::convert(Number::Float(number), ty));
                match convert_quickly(number, ty) {
                    None if ty.is_float() => {}
                    quick => assert_eq!(quick, whole, "{number} as {ty}"),
                }
            }
        }
    }
}

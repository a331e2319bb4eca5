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

#[inline]
pub(crate) fn read_scalar(value: Js<'_>, ty: ScalarType) -> Result<Scalar> {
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

//! Scalars, in and out.

use bindgen_fut_runtime::{Number, Scalar, ScalarType};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt};

use crate::binding::Binding;
use crate::refusal::{Read, wrong_type};

/// Reads a number, unless that would lose its value.
#[inline]
pub(crate) fn read_scalar(binding: &Binding, ty: ScalarType, object: &Bound<'_, PyAny>) -> Read<Scalar> {
    let number = match builtin_number(ty, object)? {
        Some(number) => number,
        None => other_number(binding, ty, object)?,
    };
    Scalar::convert(number, ty).ok_or_else(|| lossy(number, ty).into())
}

#[inline]
fn builtin_number(ty: ScalarType, object: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
    Ok(if let Ok(flag) = object.cast::<PyBool>() {
        Some(Number::Bool(flag.is_true()))
    } else if object.is_instance_of::<PyInt>() {
        let integer = object.extract::<i64>().map(i128::from).or_else(|_| object.extract::<i128>());
        let too_large = |_| PyOverflowError::new_err(format!("the integer is too large for the type {ty}"));
        Some(Number::Integer(integer.map_err(too_large)?))
    } else {
        object.cast::<PyFloat>().ok().map(|float| Number::Float(float.value()))
    })
}

fn other_number(binding: &Binding, ty: ScalarType, object: &Bound<'_, PyAny>) -> Read<Number> {
    let py = object.py();
    let simpler = binding.simplify(intern!(py, "as_number"), (object, ty.is_float()))?;
    builtin_number(ty, &simpler)?.map_or_else(|| wrong_type(format_args!("a value of type {ty}"), object), Ok)
}

#[cold]
fn lossy(number: Number, ty: ScalarType) -> PyErr {
    let shown = match number {
        Number::Bool(flag) => (if flag { "True" } else { "False" }).to_owned(),
        other => other.to_string(),
    };
    let message = format!("{shown} is not a value of type {ty}");
    match number {
        _ if ty == ScalarType::Bool => PyTypeError::new_err(message),
        Number::Bool(_) => PyTypeError::new_err(message),
        Number::Integer(_) if ty.is_float() => PyValueError::new_err(message + "; give a float to have it rounded"),
        Number::Float(float) if float.fract() != 0.0 => PyValueError::new_err(message),
        _ => PyOverflowError::new_err(message),
    }
}

/// An `int`, a `float` or a `bool`.
#[inline]
pub(crate) fn write_scalar(py: Python<'_>, scalar: Scalar) -> Bound<'_, PyAny> {
    match scalar.number() {
        Number::Integer(_) if scalar.ty() == ScalarType::U64 => PyInt::new(py, scalar.word()).into_any(),
        Number::Integer(integer) => PyInt::new(py, integer as i64).into_any(),
        Number::Float(float) => PyFloat::new(py, float).into_any(),
        Number::Bool(flag) => PyBool::new(py, flag).to_owned().into_any(),
    }
}

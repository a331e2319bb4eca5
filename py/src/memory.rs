//! Arrays of scalars as NumPy arrays.

use std::ffi::c_int;

use bindgen_fut_runtime::{Array, ScalarType, Value};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};

use crate::binding::Binding;
use crate::handle::Handle;

pub(crate) fn ndarray_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "numpy", "ndarray")
}

fn dtype(py: Python<'_>, element: ScalarType) -> PyResult<&Bound<'_, PyAny>> {
    /// In the order of [`ScalarType::ALL`].
    const CODES: [&str; 12] = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "?"];
    static DTYPES: PyOnceLock<Vec<Py<PyAny>>> = PyOnceLock::new();
    let make = |code| py.import("numpy")?.call_method1("dtype", (code,)).map(Bound::unbind);
    Ok(DTYPES.get_or_try_init(py, || CODES.into_iter().map(make).collect())?[element as usize].bind(py))
}

/// The owner of a NumPy array's elements.
// It is the array's `base`. A `memoryview` would not do, as anyone can release one while the array still uses it.
#[pyclass(frozen)]
struct Memory {
    address: usize,
    len: usize,
    writable: bool,
    /// Keeps the bytes at their address.
    _owner: Box<dyn Send + Sync>,
}

#[pymethods]
impl Memory {
    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let Self { address, len, writable, .. } = *this.get();
        let (bytes, read_only) = (std::ptr::with_exposed_provenance_mut(address), c_int::from(!writable));
        // SAFETY: Python gave us the view. It takes a reference to `this`, which keeps the bytes alive, and the call
        // refuses a request to write to those that are read-only.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), bytes, len as isize, read_only, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}

impl Memory {
    fn into_ndarray<'py>(self, py: Python<'py>, element: ScalarType, shape: &[usize]) -> PyResult<Bound<'py, PyAny>> {
        ndarray_class(py)?.call1((PyTuple::new(py, shape)?, dtype(py, element)?, self))
    }
}

fn array_in(py: Python<'_>, handle: &Handle) -> PyResult<Array> {
    match handle.open(py)?.into_value() {
        Value::Array(array) => Ok(array),
        _ => Err(PyTypeError::new_err("the value is not an array of scalars")),
    }
}

/// The NumPy type of an array's elements.
#[pyfunction]
fn dtype_of<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Bound<'py, PyAny>> {
    dtype(py, array_in(py, handle)?.element()).cloned()
}

/// Whether the host can read an array without copying it.
#[pyfunction]
fn is_on_host(py: Python<'_>, handle: &Handle) -> PyResult<bool> {
    Ok(array_in(py, handle)?.as_bytes().is_some())
}

/// The library's type for arrays of this NumPy type and rank.
#[pyfunction]
fn array_type(py: Python<'_>, binding: &Binding, numpy_type: &Bound<'_, PyAny>, rank: u8) -> PyResult<usize> {
    for element in ScalarType::ALL {
        if dtype(py, element)?.eq(numpy_type)? {
            return binding.library.array_type(element, rank.into()).map_err(|error| binding.exception(py, error));
        }
    }
    Err(PyValueError::new_err(format!("Futhark has no arrays of {numpy_type}")))
}

/// A read-only NumPy array, which keeps the elements alive and unchanged.
#[pyfunction]
fn view<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Bound<'py, PyAny>> {
    let (binding, array) = (handle.binding.get(), array_in(py, handle)?);
    let elements = match array.as_bytes() {
        Some(_) => array.to_host().map_err(|error| binding.exception(py, error))?,
        None => binding.detach(py, || array.to_host())?,
    };
    let (address, len) = (elements.bytes().as_ptr().expose_provenance(), elements.bytes().len());
    let memory = Memory { address, len, writable: false, _owner: Box::new(elements) };
    memory.into_ndarray(py, array.element(), array.shape())
}

/// Consumes an array, and gives a writable NumPy array whose memory nothing else has.
#[pyfunction]
fn take<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Bound<'py, PyAny>> {
    let (binding, array) = (handle.binding.get(), array_in(py, handle)?);
    let (element, shape) = (array.element(), array.shape().to_vec());
    drop(handle.shared.take().map_err(|error| binding.exception(py, error))?);
    let mut unique = binding.detach(py, || array.into_unique())?;
    let bytes = unique.bytes_mut();
    let (address, len) = (bytes.as_mut_ptr().expose_provenance(), bytes.len());
    Memory { address, len, writable: true, _owner: Box::new(unique) }.into_ndarray(py, element, &shape)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(dtype_of, module)?)?;
    module.add_function(wrap_pyfunction!(is_on_host, module)?)?;
    module.add_function(wrap_pyfunction!(array_type, module)?)?;
    module.add_function(wrap_pyfunction!(view, module)?)?;
    module.add_function(wrap_pyfunction!(take, module)?)
}

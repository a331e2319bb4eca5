//! Arrays of scalars as NumPy arrays.

use bindgen_fut_runtime::{ScalarType, Shape};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use crate::binding::Binding;
use crate::export::{FORMATS, Memory};
use crate::handle::Handle;
use crate::ndarray::NumPy;

pub(crate) fn dtype(py: Python<'_>, element: ScalarType) -> PyResult<&Bound<'_, PyAny>> {
    static DTYPES: PyOnceLock<Vec<Py<PyAny>>> = PyOnceLock::new();
    let make = |format| py.import("numpy")?.call_method1("dtype", (format,)).map(Bound::unbind);
    Ok(DTYPES.get_or_try_init(py, || FORMATS.into_iter().map(make).collect())?[element as usize].bind(py))
}

fn into_ndarray(py: Python<'_>, memory: Memory) -> PyResult<Bound<'_, PyAny>> {
    NumPy::get(py)?.class.bind(py).call1((PyTuple::new(py, memory.shape())?, dtype(py, memory.element)?, memory))
}

/// The NumPy type of an array's elements.
#[pyfunction]
fn dtype_of<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Bound<'py, PyAny>> {
    dtype(py, handle.array(py)?.element()).cloned()
}

/// Whether the host can read an array without copying it.
#[pyfunction]
fn is_on_host(py: Python<'_>, handle: &Handle) -> PyResult<bool> {
    Ok(handle.array(py)?.as_bytes().is_some())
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
    let (binding, array) = (handle.binding.get(), handle.array(py)?);
    match Memory::shared(array.clone()) {
        Some(memory) => into_ndarray(py, memory),
        None => into_ndarray(py, Memory::downloaded(binding.detach(py, || array.to_host())?)),
    }
}

/// Consumes an array, and gives a writable NumPy array whose memory nothing else has.
#[pyfunction]
fn take<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Bound<'py, PyAny>> {
    let (binding, array) = (handle.binding.get(), handle.array(py)?);
    let (element, shape) = (array.element(), Shape::from_slice(array.shape()));
    drop(handle.take(py)?);
    into_ndarray(py, Memory::writable(binding.detach(py, || array.into_unique())?, element, shape))
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(dtype_of, module)?)?;
    module.add_function(wrap_pyfunction!(is_on_host, module)?)?;
    module.add_function(wrap_pyfunction!(array_type, module)?)?;
    module.add_function(wrap_pyfunction!(view, module)?)?;
    module.add_function(wrap_pyfunction!(take, module)?)
}

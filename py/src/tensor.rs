//! Arrays of scalars as other libraries' tensors on a CUDA device.

use pyo3::intern;
use pyo3::prelude::*;

use crate::binding::Binding;
use crate::dlpack::{CudaTensor, IS_COPIED, READ_ONLY, export};
use crate::handle::Handle;
use crate::memory::dtype;

type Object<'py> = Bound<'py, PyAny>;

/// The object's tensor with the capsule that keeps it, if the library can read it where it is.
#[inline]
pub(crate) fn cuda_tensor_of<'py>(
    binding: &Binding,
    object: &Object<'py>,
) -> PyResult<Option<(CudaTensor, Object<'py>)>> {
    if !binding.library.shares_cuda_memory() || !object.hasattr(intern!(object.py(), "__dlpack_device__"))? {
        return Ok(None);
    }
    let capsule = binding.simplify(intern!(object.py(), "as_cuda_capsule"), (object,))?;
    Ok(CudaTensor::in_capsule(&capsule).map(|tensor| (tensor, capsule)))
}

/// The NumPy type and the rank of a tensor that the library can read where it is.
#[pyfunction]
fn form_of_cuda_tensor<'py>(binding: &Binding, tensor: &Object<'py>) -> PyResult<Option<(Object<'py>, usize)>> {
    let form = |(it, _): (CudaTensor, _)| Ok((dtype(tensor.py(), it.element)?.clone(), it.shape.len()));
    cuda_tensor_of(binding, tensor)?.map(form).transpose()
}

/// The ordinal of the device that an array is exported on, unless that is the host.
#[pyfunction]
fn cuda_device_of(py: Python<'_>, handle: &Handle) -> PyResult<Option<i32>> {
    Ok(handle.array(py)?.context().cuda_device())
}

/// A read-only tensor, which keeps the elements alive and unchanged.
#[pyfunction]
fn view_as_capsule<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Object<'py>> {
    let array = handle.array(py)?;
    export(py, handle.binding.get().detach(py, || array.view_on_cuda())?, true, READ_ONLY)
}

/// A writable copy.
#[pyfunction]
fn copy_to_capsule<'py>(py: Python<'py>, handle: &Handle, is_versioned: bool) -> PyResult<Object<'py>> {
    // This second reference is what makes it a copy, even if another thread consumes the handle meanwhile.
    let array = handle.array(py)?;
    let copy = handle.binding.get().detach(py, || array.clone().into_unique_on_cuda())?;
    export(py, copy, is_versioned, IS_COPIED)
}

/// Consumes an array, and gives a writable tensor whose memory nothing else has.
#[pyfunction]
fn move_to_capsule<'py>(py: Python<'py>, handle: &Handle, is_versioned: bool) -> PyResult<Object<'py>> {
    let array = handle.array(py)?;
    drop(handle.take(py)?);
    export(py, handle.binding.get().detach(py, || array.into_unique_on_cuda())?, is_versioned, 0)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(form_of_cuda_tensor, module)?)?;
    module.add_function(wrap_pyfunction!(cuda_device_of, module)?)?;
    module.add_function(wrap_pyfunction!(view_as_capsule, module)?)?;
    module.add_function(wrap_pyfunction!(copy_to_capsule, module)?)?;
    module.add_function(wrap_pyfunction!(move_to_capsule, module)?)
}

//! From the runtime's values to Python objects.

use bindgen_fut_runtime::description::{Kind, TypeId};
use bindgen_fut_runtime::{self as runtime, Context, SharedHandle, Value};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{ffi, intern};

use crate::binding::{Binding, Form};
use crate::handle::Handle;
use crate::number::write_scalar;
use crate::read::part_types;

/// A value of `context`, as plain data or as a new handle.
pub(crate) fn write<'py>(
    binding: &Bound<'py, Binding>,
    context: &Context,
    ty: TypeId,
    value: Value<'static>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, described) = (binding.py(), binding.get().library.ty(ty));
    let write_parts = |tag, parts: Vec<Value<'static>>| {
        let parts = part_types(&described.kind, tag).into_iter().zip(parts);
        parts.map(|(ty, part)| write(binding, context, ty, part)).collect::<PyResult<Vec<_>>>()
    };
    let forms = &binding.get().forms[ty];
    match value {
        Value::Scalar(scalar) => Ok(write_scalar(py, scalar)),
        Value::Parts(items) if matches!(described.kind, Kind::Tuple(_)) => {
            PyTuple::new(py, write_parts(0, items)?).map(Bound::into_any)
        }
        Value::Parts(fields) if described.plain => write_plain(py, &forms[0], &write_parts(0, fields)?),
        Value::Variant(tag, payload) if described.plain => write_plain(py, &forms[tag], &write_parts(tag, payload)?),
        value => wrap(binding, runtime::Handle::new(context.clone(), ty, value)),
    }
}

/// As [`write`], for a value that knows its type and context.
#[inline(always)]
pub(crate) fn write_handle<'py>(binding: &Bound<'py, Binding>, handle: runtime::Handle) -> PyResult<Bound<'py, PyAny>> {
    let ty = binding.get().library.ty(handle.ty());
    if ty.plain || matches!(ty.kind, Kind::Tuple(_)) {
        return write(binding, &handle.context().clone(), handle.ty(), handle.into_value());
    }
    wrap(binding, handle)
}

#[inline(always)]
fn wrap<'py>(binding: &Bound<'py, Binding>, handle: runtime::Handle) -> PyResult<Bound<'py, PyAny>> {
    let (py, inner, ty) = (binding.py(), binding.get(), handle.ty());
    let tag = match inner.library.ty(ty).kind {
        Kind::Sum(_) => inner.detach(py, || handle.variant())?.0,
        _ => 0,
    };
    inner.forms[ty][tag]
        .wrap(py, Handle { shared: SharedHandle::new(handle), binding: binding.clone().unbind(), node: None })
}

/// Does what the `__init__` of a frozen dataclass does, without running Python code.
fn write_plain<'py>(py: Python<'py>, form: &Form, parts: &[Bound<'py, PyAny>]) -> PyResult<Bound<'py, PyAny>> {
    let instance = py.get_type::<PyAny>().call_method1(intern!(py, "__new__"), (&form.class,))?;
    for (name, part) in form.attributes.iter().zip(parts) {
        // SAFETY: the three objects are live, and the thread holds the GIL.
        if unsafe { ffi::PyObject_GenericSetAttr(instance.as_ptr(), name.as_ptr(), part.as_ptr()) } != 0 {
            return Err(PyErr::fetch(py));
        }
    }
    Ok(instance)
}

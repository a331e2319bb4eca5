//! From the runtime's values to Python objects.

use bindgen_fut_runtime::description::{Kind, TypeId};
use bindgen_fut_runtime::{self as runtime, Context, SharedHandle, Value};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::binding::{Binding, instantiate};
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
        PyTuple::new(py, parts.map(|(ty, part)| write(binding, context, ty, part)).collect::<PyResult<Vec<_>>>()?)
    };
    let class = |tag: usize| binding.get().forms[ty][tag].class.bind(py);
    match value {
        Value::Scalar(scalar) => write_scalar(py, scalar),
        Value::Parts(items) if matches!(described.kind, Kind::Tuple(_)) => Ok(write_parts(0, items)?.into_any()),
        Value::Parts(fields) if described.plain => class(0).call1(write_parts(0, fields)?),
        Value::Variant(tag, payload) if described.plain => class(tag).call1(write_parts(tag, payload)?),
        value => {
            let handle = runtime::Handle::new(context.clone(), ty, value);
            let tag = match described.kind {
                Kind::Sum(_) => binding.get().detach(py, || handle.variant())?.0,
                _ => 0,
            };
            let seed = Handle { shared: SharedHandle::new(handle), binding: binding.clone().unbind() };
            instantiate(class(tag), Bound::new(py, seed)?.as_any())
        }
    }
}

/// As [`write`], for a value that knows its type and context.
pub(crate) fn write_handle<'py>(binding: &Bound<'py, Binding>, handle: runtime::Handle) -> PyResult<Bound<'py, PyAny>> {
    write(binding, &handle.context().clone(), handle.ty(), handle.into_value())
}

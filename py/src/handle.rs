//! Handles, and what Python's classes do with them.
//!
//! The operations are functions and not methods, so that they take no name from a record's fields.

use std::cell::Cell;
use std::ptr::null_mut;

use bindgen_fut_runtime::description::{Kind, TypeId};
use bindgen_fut_runtime::{self as runtime, SharedHandle, Value};
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};

use crate::binding::Binding;
use crate::context::Context;
use crate::export::Array;
use crate::loan::Loans;
use crate::read::{Reader, part_types};
use crate::write::{write, write_handle};

type Object<'py> = Bound<'py, PyAny>;

/// The base of every class whose values hold arrays.
#[pyclass(frozen, subclass, weakref)]
pub(crate) struct Handle {
    pub(crate) shared: SharedHandle,
    pub(crate) binding: Py<Binding>,
    /// If this is set, `shared` is empty.
    pub(crate) node: Option<Box<Node>>,
}

/// A record or an array of records as a node of a pytree. JAX and PyTorch put anything in its fields, such as tracers,
/// so those are read only when a value is needed.
pub(crate) struct Node {
    pub(crate) ty: TypeId,
    pub(crate) parts: Py<PyTuple>,
}

thread_local! {
    /// The contents of the next instance. pyo3 fills one of a Python subclass only with what `__new__` gives.
    static NEXT: Cell<Option<Handle>> = const { Cell::new(None) };
}

/// How to make instances of a class of handles, whose own `__new__` is for users.
#[derive(Clone, Copy)]
pub(crate) struct Constructor(ffi::newfunc);

impl Constructor {
    /// That of the native base of a class, if it is one of handles.
    pub(crate) fn of(class: &Bound<'_, PyType>) -> PyResult<Option<Self>> {
        for base in [class.py().get_type::<Array>(), class.py().get_type::<Handle>()] {
            if class.is_subclass(&base)? {
                // SAFETY: the base is a type, and this slot holds such a function or null.
                let new: Option<_> =
                    unsafe { std::mem::transmute(ffi::PyType_GetSlot(base.as_type_ptr(), ffi::Py_tp_new)) };
                return Ok(new.map(Self));
            }
        }
        Ok(None)
    }

    /// # Safety
    /// This is the constructor [of](Self::of) `class`.
    #[inline]
    pub(crate) unsafe fn make<'py>(self, class: &Bound<'py, PyType>, handle: Handle) -> PyResult<Object<'py>> {
        let (py, no_arguments) = (class.py(), PyTuple::empty(class.py()));
        NEXT.set(Some(handle));
        // SAFETY: as the caller promises. The constructor takes the handle before it can run any Python code.
        unsafe { Bound::from_owned_ptr_or_err(py, self.0(class.as_type_ptr(), no_arguments.as_ptr(), null_mut())) }
    }
}

#[pymethods]
impl Handle {
    #[new]
    pub(crate) fn new() -> PyResult<Self> {
        NEXT.take().ok_or_else(|| PyTypeError::new_err("a handle is made by its own class, or by an entry"))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(self.node.as_ref().map(|node| &node.parts))?;
        visit.call(&self.binding)
    }
}

impl Handle {
    /// Its value, unless that was consumed.
    pub(crate) fn open(&self, py: Python<'_>) -> PyResult<runtime::Handle> {
        let binding = self.binding.get();
        let Some(node) = &self.node else { return self.shared.get().map_err(|error| binding.exception(py, error)) };
        let loans = Loans::default();
        let mut reader = Reader::new(py, binding, &loans, None);
        let value = reader.node(node).map_err(|refusal| refusal.in_argument(py, binding, "self"))?;
        let context = reader.finish()?;
        binding.detach(py, || runtime::Handle::build(&context, node.ty, value))
    }

    /// Consumes it.
    pub(crate) fn take(&self, py: Python<'_>) -> PyResult<runtime::Handle> {
        self.shared.take().map_err(|error| self.binding.get().exception(py, error))
    }

    /// Its value, which must be an array of scalars.
    #[inline]
    pub(crate) fn array(&self, py: Python<'_>) -> PyResult<runtime::Array> {
        let array =
            self.shared.with(|handle| if let Value::Array(it) = handle.value() { Some(it.clone()) } else { None });
        let array = array.map_err(|error| self.binding.get().exception(py, error))?;
        array.ok_or_else(|| PyTypeError::new_err("the value is not an array of scalars"))
    }

    fn element_type(&self, ty: TypeId) -> PyResult<TypeId> {
        match self.binding.get().library.ty(ty).kind {
            Kind::Array { element, .. } => Ok(element),
            _ => Err(PyTypeError::new_err("the value is not an array")),
        }
    }
}

/// Makes a handle of what `read` gives, in the chosen context, or that of the handles in it, or the default one.
fn build<'py>(
    binding: &Bound<'py, Binding>,
    ty: TypeId,
    context: &Object<'py>,
    read: impl for<'a> FnOnce(&mut Reader<'a, 'py>) -> PyResult<Value<'a>>,
) -> PyResult<Object<'py>> {
    let (py, inner, loans) = (binding.py(), binding.get(), Loans::default());
    let mut reader = Reader::new(py, inner, &loans, Context::chosen(inner, context)?);
    let value = read(&mut reader)?;
    let context = reader.finish()?;
    write_handle(binding, inner.detach(py, || runtime::Handle::build(&context, ty, value))?)
}

/// Makes an array of anything that an entry would take for one.
#[pyfunction]
fn build_array<'py>(
    binding: &Bound<'py, Binding>,
    ty: TypeId,
    elements: &Object<'py>,
    context: &Object<'py>,
) -> PyResult<Object<'py>> {
    binding.get().checked_type(ty)?;
    build(binding, ty, context, |reader| reader.argument("elements", ty, false, elements))
}

/// Makes a record of its fields, or the variant `tag` of a sum of its payload.
#[pyfunction]
fn build_parts<'py>(
    binding: &Bound<'py, Binding>,
    ty: TypeId,
    tag: usize,
    parts: Vec<(String, Object<'py>)>,
    context: &Object<'py>,
) -> PyResult<Object<'py>> {
    let kind = &binding.get().checked_type(ty)?.kind;
    build(binding, ty, context, |reader| {
        let read = |(ty, (name, part)): (_, &(String, _))| reader.argument(name, ty, false, part);
        let parts = part_types(kind, tag).into_iter().zip(&parts).map(read).collect::<PyResult<_>>()?;
        Ok(if matches!(kind, Kind::Sum(_)) { Value::Variant(tag, parts) } else { Value::Parts(parts) })
    })
}

/// Makes a record or an array of records that holds these fields as they are.
#[pyfunction]
fn build_node<'py>(binding: &Bound<'py, Binding>, ty: TypeId, parts: Bound<'py, PyTuple>) -> PyResult<Object<'py>> {
    match &binding.get().checked_type(ty)?.kind {
        Kind::Record(fields) | Kind::Array { columns: fields, .. }
            if !fields.is_empty() && fields.len() == parts.len() =>
        {
            let node = Some(Box::new(Node { ty, parts: parts.unbind() }));
            let handle = Handle { shared: SharedHandle::empty(), binding: binding.clone().unbind(), node };
            binding.get().forms[ty][0].wrap(binding.py(), handle)
        }
        _ => Err(PyTypeError::new_err("the type does not have these fields")),
    }
}

/// Whether `build_node` made it.
#[pyfunction]
fn is_node(handle: &Handle) -> bool {
    handle.node.is_some()
}

/// The context that a handle belongs to.
#[pyfunction]
fn context_of<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Object<'py>> {
    Context::wrap(handle.binding.bind(py), handle.open(py)?.context().clone())
}

/// The dimensions of an array.
#[pyfunction]
fn shape_of<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, handle.open(py)?.shape())
}

/// The bytes that a handle keeps alive in its context.
#[pyfunction]
fn size_of_value(handle: &Handle) -> usize {
    handle.shared.with(runtime::Handle::byte_len).unwrap_or(0)
}

/// A field of a record, a column of an array of records, or a part of a sum's payload.
#[pyfunction]
fn part_of<'py>(py: Python<'py>, handle: &Handle, at: usize) -> PyResult<Object<'py>> {
    if let Some(node) = &handle.node {
        return node.parts.bind(py).get_item(at);
    }
    let (binding, opened) = (handle.binding.get(), handle.open(py)?);
    let kind = &binding.library.ty(opened.ty()).kind;
    let (tag, part) = match kind {
        Kind::Sum(_) => binding.detach(py, || opened.variant()).map(|(tag, parts)| (tag, parts.into_iter().nth(at)))?,
        _ => (0, opened.part(at).ok()),
    };
    let missing = || PyIndexError::new_err("the value has no such part");
    let (ty, part) = part_types(kind, tag).get(at).copied().zip(part).ok_or_else(missing)?;
    write(handle.binding.bind(py), opened.context(), ty, part)
}

/// A copy of one element of an array.
#[pyfunction]
fn element_of<'py>(py: Python<'py>, handle: &Handle, index: Vec<usize>) -> PyResult<Object<'py>> {
    let opened = handle.open(py)?;
    let ty = handle.element_type(opened.ty())?;
    let element = handle.binding.get().detach(py, || opened.get(&index))?;
    write(handle.binding.bind(py), opened.context(), ty, element)
}

/// Consumes an array, and gives it with one element replaced.
#[pyfunction]
fn with_element<'py>(array: &Bound<'py, Handle>, index: Vec<usize>, element: &Object<'py>) -> PyResult<Object<'py>> {
    let (py, handle, loans) = (array.py(), array.get(), Loans::default());
    let (binding, ty) = (handle.binding.get(), handle.open(py)?.ty());
    let mut reader = Reader::new(py, binding, &loans, None);
    let value = reader.argument("self", ty, true, array)?.into_owned().map_err(|it| binding.exception(py, it))?;
    let element = reader.argument("element", handle.element_type(ty)?, false, element)?;
    let opened = handle.open(py)?;
    // This reference must go before the array is consumed, or that would be done on a copy.
    binding.detach(py, || { opened }.check_set(&index, &element).map_err(|error| error.in_parameter("element")))?;
    let consumed = runtime::Handle::new(reader.finish()?, ty, value);
    write_handle(handle.binding.bind(py), binding.detach(py, || consumed.set(&index, element))?)
}

/// A second handle to the same value, which stays usable if the first is consumed.
#[pyfunction]
fn share<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Object<'py>> {
    write_handle(handle.binding.bind(py), handle.open(py)?)
}

/// Consumes a handle, and gives another with its value.
#[pyfunction(name = "move")]
fn move_value<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Object<'py>> {
    write_handle(handle.binding.bind(py), handle.take(py)?)
}

/// A copy of a value in another context of its library.
#[pyfunction]
fn adopt<'py>(py: Python<'py>, handle: &Handle, context: &Object<'py>) -> PyResult<Object<'py>> {
    let (opened, context) = (handle.open(py)?, Context::of(handle.binding.get(), context)?);
    let copy = handle.binding.get().detach(py, || context.adopt(opened.value()))?;
    write(handle.binding.bind(py), context, opened.ty(), copy)
}

/// A value in the stored format.
#[pyfunction]
fn to_bytes<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Bound<'py, PyBytes>> {
    let opened = handle.open(py)?;
    let bytes = handle.binding.get().detach(py, || opened.to_bytes())?;
    // Unlike `PyBytes::new`, this reports a lack of memory as an exception.
    PyBytes::new_with(py, bytes.len(), |target| {
        target.copy_from_slice(&bytes);
        Ok(())
    })
}

/// Opens a stored value of this type, or else of whichever array of scalars it holds.
#[pyfunction]
fn from_bytes<'py>(
    binding: &Bound<'py, Binding>,
    ty: Option<TypeId>,
    data: &[u8],
    context: &Object<'py>,
) -> PyResult<Object<'py>> {
    let (py, inner) = (binding.py(), binding.get());
    let ty = match ty {
        Some(ty) => inner.checked_type(ty).map(|_| ty)?,
        None => inner.detach(py, || inner.library.stored_array_type(data))?,
    };
    let context = Reader::new(py, inner, &Loans::default(), Context::chosen(inner, context)?).finish()?;
    write_handle(binding, inner.detach(py, || runtime::Handle::from_bytes(&context, ty, data))?)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let functions = [
        wrap_pyfunction!(build_array, module),
        wrap_pyfunction!(build_parts, module),
        wrap_pyfunction!(build_node, module),
        wrap_pyfunction!(is_node, module),
        wrap_pyfunction!(context_of, module),
        wrap_pyfunction!(shape_of, module),
        wrap_pyfunction!(size_of_value, module),
        wrap_pyfunction!(part_of, module),
        wrap_pyfunction!(element_of, module),
        wrap_pyfunction!(with_element, module),
        wrap_pyfunction!(share, module),
        wrap_pyfunction!(move_value, module),
        wrap_pyfunction!(adopt, module),
        wrap_pyfunction!(to_bytes, module),
        wrap_pyfunction!(from_bytes, module),
    ];
    functions.into_iter().try_for_each(|function| module.add_function(function?))?;
    module.add_class::<Handle>()
}

//! The Python type of entries, which is called with no tuple of arguments and no bound method.
//!
//! pyo3 can't make such a type for the limited API of Python 3.11. The vectorcall protocol joined that API in 3.12, in
//! the form that it already had in 3.11, so this type works on both.

use std::ffi::{CStr, c_int, c_ulong, c_void};
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use pyo3::ffi::{self, PyObject};
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};

use crate::entry::Entry;

const HAVE_VECTORCALL: c_ulong = 1 << 11;
/// The top bit of a vectorcall's count is a flag.
const COUNT_MASK: usize = usize::MAX >> 1;

#[repr(C)]
struct Function {
    base: PyObject,
    vectorcall: unsafe extern "C" fn(*mut PyObject, *const *mut PyObject, usize, *mut PyObject) -> *mut PyObject,
    /// Its name, docs and signature are here, as a Python function's are.
    dict: *mut PyObject,
    weak_references: *mut PyObject,
    /// A reference to an [`Entry`].
    entry: *mut PyObject,
}

/// A function that calls the entry.
pub(crate) fn function_of(entry: Bound<'_, Entry>) -> PyResult<Bound<'_, PyAny>> {
    static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = entry.py();
    let class = CLASS.get_or_try_init(py, || make_class(py))?;
    // SAFETY: the class's instances are `Function`s, which start as zeros.
    unsafe {
        let object = Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(class.as_ptr().cast(), 0))?;
        let function = object.as_ptr().cast::<Function>();
        (&raw mut (*function).vectorcall).write(vectorcall);
        (*function).entry = entry.into_ptr();
        Ok(object)
    }
}

fn make_class(py: Python<'_>) -> PyResult<Py<PyAny>> {
    /// Each table ends in an empty item. Python copies the slots and the members, and keeps pointers to the others.
    fn table<T: Default>(items: impl IntoIterator<Item = T>) -> Vec<T> {
        items.into_iter().chain([T::default()]).collect()
    }
    let offset = |(name, offset): (&'static CStr, usize)| ffi::PyMemberDef {
        name: name.as_ptr(),
        type_code: ffi::Py_T_PYSSIZET,
        offset: offset as isize,
        flags: ffi::Py_READONLY,
        doc: null(),
    };
    let offsets = [
        (c"__vectorcalloffset__", offset_of!(Function, vectorcall)),
        (c"__dictoffset__", offset_of!(Function, dict)),
        (c"__weaklistoffset__", offset_of!(Function, weak_references)),
    ];
    let dict =
        ffi::PyGetSetDef { name: c"__dict__".as_ptr(), get: Some(ffi::PyObject_GenericGetDict), ..Default::default() };
    let reduce = ffi::PyMethodDef {
        ml_name: c"__reduce__".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunction: reduce },
        ml_flags: ffi::METH_NOARGS,
        ml_doc: null(),
    };
    let mut members = table(offsets.map(offset));
    let slots = [
        (ffi::Py_tp_call, call as *mut c_void),
        (ffi::Py_tp_descr_get, bind as *mut c_void),
        (ffi::Py_tp_repr, repr as *mut c_void),
        (ffi::Py_tp_traverse, traverse as *mut c_void),
        (ffi::Py_tp_dealloc, dealloc as *mut c_void),
        (ffi::Py_tp_members, members.as_mut_ptr().cast()),
        (ffi::Py_tp_getset, table([dict]).leak().as_mut_ptr().cast()),
        (ffi::Py_tp_methods, table([reduce]).leak().as_mut_ptr().cast()),
    ];
    let mut slots = table(slots.map(|(slot, pfunc)| ffi::PyType_Slot { slot, pfunc }));
    let flags = HAVE_VECTORCALL
        | ffi::Py_TPFLAGS_METHOD_DESCRIPTOR
        | ffi::Py_TPFLAGS_HAVE_GC
        | ffi::Py_TPFLAGS_IMMUTABLETYPE
        | ffi::Py_TPFLAGS_DISALLOW_INSTANTIATION;
    let mut spec = ffi::PyType_Spec {
        name: c"futhark.Function".as_ptr(),
        basicsize: size_of::<Function>() as c_int,
        itemsize: 0,
        flags: flags as _,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: each slot has the signature that Python expects of it, and the offsets are those of `Function`.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&mut spec)).map(Bound::unbind) }
}

/// Runs the body of a slot on the function's entry, and gives its result as Python expects it.
///
/// # Safety
/// The thread holds the GIL, and `this` is a [`Function`].
#[inline]
unsafe fn slot(
    this: *mut PyObject,
    body: impl for<'py> FnOnce(Python<'py>, &Entry) -> PyResult<Bound<'py, PyAny>>,
) -> *mut PyObject {
    // SAFETY: as the caller promises. The checked `attach` would refuse a finaliser's call as the interpreter exits.
    unsafe {
        Python::attach_unchecked(|py| {
            let entry = Borrowed::from_ptr(py, (*this.cast::<Function>()).entry).cast_unchecked::<Entry>();
            let result = catch_unwind(AssertUnwindSafe(|| body(py, entry.get())));
            let result = result.unwrap_or_else(|_| Err(PanicException::new_err("a Futhark binding panicked")));
            result.map(Bound::into_ptr).map_err(|error| error.restore(py)).unwrap_or(null_mut())
        })
    }
}

unsafe extern "C" fn vectorcall(
    this: *mut PyObject,
    arguments: *const *mut PyObject,
    count: usize,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: Python lends us the positional arguments and then a value for each keyword, which come as a tuple or as
    // null. A `Bound` is laid out as a pointer to its object.
    unsafe {
        slot(this, |py, entry| {
            let keywords = Borrowed::from_ptr_or_opt(py, keywords).map(|it| it.cast_unchecked::<PyTuple>());
            let arguments = match (count & COUNT_MASK) + keywords.map_or(0, |it| it.len()) {
                0 => &[],
                len => std::slice::from_raw_parts(arguments.cast::<Bound<'_, PyAny>>(), len),
            };
            entry.call(py, arguments, keywords.as_deref())
        })
    }
}

unsafe extern "C" fn call(this: *mut PyObject, positional: *mut PyObject, named: *mut PyObject) -> *mut PyObject {
    // SAFETY: Python lends us a tuple, and a dict or null.
    unsafe {
        slot(this, |py, entry| {
            let positional = Borrowed::from_ptr(py, positional).cast_unchecked::<PyTuple>();
            let named = Borrowed::from_ptr_or_opt(py, named).map(|it| it.cast_unchecked::<PyDict>());
            let (keywords, values): (Vec<_>, Vec<_>) = named.as_deref().into_iter().flatten().unzip();
            entry.call(py, &Vec::from_iter(positional.iter().chain(values)), Some(&PyTuple::new(py, keywords)?))
        })
    }
}

/// In a class it is a method, as a Python function is.
unsafe extern "C" fn bind(this: *mut PyObject, instance: *mut PyObject, _owner: *mut PyObject) -> *mut PyObject {
    static METHOD: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    // SAFETY: Python lends us the function, and an instance or null.
    unsafe {
        slot(this, |py, _| {
            let this = Bound::from_borrowed_ptr(py, this);
            match Borrowed::from_ptr_or_opt(py, instance).filter(|it| !it.is_none()) {
                Some(instance) => METHOD.import(py, "types", "MethodType")?.call1((this, instance)),
                None => Ok(this),
            }
        })
    }
}

unsafe extern "C" fn repr(this: *mut PyObject) -> *mut PyObject {
    // SAFETY: Python calls a slot as `slot` requires.
    unsafe { slot(this, |py, entry| Ok(format!("<{}>", entry.described().signature).into_pyobject(py)?.into_any())) }
}

/// It pickles by name, as a Python function does.
unsafe extern "C" fn reduce(this: *mut PyObject, _: *mut PyObject) -> *mut PyObject {
    // SAFETY: the function is live, and the name is a C string.
    unsafe { ffi::PyObject_GetAttrString(this, c"__qualname__".as_ptr()) }
}

unsafe extern "C" fn traverse(this: *mut PyObject, visit: ffi::visitproc, state: *mut c_void) -> c_int {
    // SAFETY: `this` is a `Function`, which owns a reference to each of these that is not null.
    unsafe {
        let function = this.cast::<Function>();
        let owned = [ffi::Py_TYPE(this).cast(), (*function).dict, (*function).entry];
        owned.into_iter().filter(|it| !it.is_null()).map(|it| visit(it, state)).find(|&it| it != 0).unwrap_or(0)
    }
}

unsafe extern "C" fn dealloc(this: *mut PyObject) {
    // SAFETY: `this` is a `Function` with no reference left, and these are the references that it owns.
    unsafe {
        let (function, class) = (this.cast::<Function>(), ffi::Py_TYPE(this));
        ffi::PyObject_GC_UnTrack(this.cast());
        ffi::PyObject_ClearWeakRefs(this);
        ffi::Py_XDECREF((*function).dict);
        ffi::Py_XDECREF((*function).entry);
        ffi::PyObject_GC_Del(this.cast());
        ffi::Py_DECREF(class.cast());
    }
}

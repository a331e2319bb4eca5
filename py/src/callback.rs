//! Running Python code from ours, in a thread that the interpreter may end.

use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

unsafe extern "C-unwind" {
    fn PyObject_CallObject(function: *mut PyObject, arguments: *mut PyObject) -> *mut PyObject;
}

/// Before Python 3.14, a daemon thread that wants the GIL during the interpreter's exit is ended with `pthread_exit`,
/// which would abort the process on its way through Rust's frames. This stops the thread instead, as later Pythons do.
struct StopOnUnwind;

impl Drop for StopOnUnwind {
    fn drop(&mut self) {
        loop {
            std::thread::park();
        }
    }
}

/// Calls a function that is written in Python.
pub(crate) fn call<'py>(function: &Bound<'py, PyAny>, arguments: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
    let guard = StopOnUnwind;
    // SAFETY: the thread holds the GIL, and the arguments are a tuple.
    let result = unsafe { PyObject_CallObject(function.as_ptr(), arguments.as_ptr()) };
    std::mem::forget(guard);
    // SAFETY: a call gives a new reference, or null with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(function.py(), result) }
}

//! Errors in arguments, which say where in the argument the fault is.

use std::fmt::Display;

use pyo3::exceptions::{PyBufferError, PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::binding::Binding;

/// Why an argument was refused.
pub(crate) struct Refusal {
    /// The way from the argument to the faulty part, such as `[2].pos`.
    path: String,
    error: PyErr,
}

/// The result of reading an argument.
pub(crate) type Read<T> = Result<T, Box<Refusal>>;

impl From<PyErr> for Box<Refusal> {
    fn from(error: PyErr) -> Self {
        Self::new(Refusal { path: String::new(), error })
    }
}

impl Refusal {
    /// Notes the step that led to the faulty part.
    pub(crate) fn within(mut self: Box<Self>, step: impl Display) -> Box<Self> {
        self.path.insert_str(0, &step.to_string());
        self
    }

    /// The exception to raise. One of a kind that we don't know, from the caller's own code, is left as it is.
    pub(crate) fn in_argument(&self, py: Python<'_>, binding: &Binding, name: &str) -> PyErr {
        let class = self.error.get_type(py);
        let builtin = [
            py.get_type::<PyTypeError>(),
            py.get_type::<PyValueError>(),
            py.get_type::<PyOverflowError>(),
            py.get_type::<PyBufferError>(),
        ];
        let is_ours = binding.class(py, "FutharkError").and_then(|base| class.is_subclass(&base)).unwrap_or(false);
        if !is_ours && !builtin.iter().any(|it| it.is(&class)) {
            return self.error.clone_ref(py);
        }
        PyErr::from_type(class, format!("argument `{name}{}`: {}", self.path, self.error.value(py)))
    }
}

/// Refuses an object for its type.
pub(crate) fn wrong_type<T>(expected: impl Display, found: &Bound<'_, PyAny>) -> Read<T> {
    Err(type_error(&expected.to_string(), found).into())
}

/// The exception for an object of the wrong type. `expected` may begin with the full name of a class.
pub(crate) fn type_error(expected: &str, found: &Bound<'_, PyAny>) -> PyErr {
    let refuse = |found: Bound<'_, PyString>| {
        let (found, class) = (found.to_string(), expected.split(' ').next().unwrap_or_default());
        let is_namesake = class.contains('.') && format!("{found}.").starts_with(&format!("{class}."));
        let origin = if is_namesake { " of another module of that name, such as one from before an edit" } else { "" };
        PyTypeError::new_err(format!("expected {expected}, not {found}{origin}"))
    };
    found.get_type().fully_qualified_name().map_or_else(|error| error, refuse)
}

/// Refuses an object for its size or contents.
pub(crate) fn wrong_value<T>(message: String) -> Read<T> {
    Err(PyValueError::new_err(message).into())
}

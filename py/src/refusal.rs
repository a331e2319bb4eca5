//! Errors in arguments, which say where in the argument the fault is.

use std::fmt::Display;

use pyo3::exceptions::{PyBufferError, PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;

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
    let found = found.get_type().fully_qualified_name()?;
    Err(PyTypeError::new_err(format!("expected {expected}, not {found}")).into())
}

/// Refuses an object for its size or contents.
pub(crate) fn wrong_value<T>(message: String) -> Read<T> {
    Err(PyValueError::new_err(message).into())
}

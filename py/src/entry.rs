//! Entries as Python functions and methods.

use bindgen_fut_runtime::description;
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};

use crate::binding::Binding;
use crate::context::Context;
use crate::read::{Loans, Reader};
use crate::write::write;

/// An entry of a Futhark library.
// Its name, docs and signature are in its dict, as a Python function's are.
#[pyclass(frozen, dict, weakref)]
pub(crate) struct Entry {
    binding: Py<Binding>,
    position: usize,
    /// Whether its first argument is a context.
    is_method: bool,
}

#[pymethods]
impl Entry {
    #[new]
    fn new(binding: Py<Binding>, position: usize, is_method: bool) -> PyResult<Self> {
        if position >= binding.get().library.description().entries.len() {
            return Err(PyIndexError::new_err("the library has no such entry"));
        }
        Ok(Self { binding, position, is_method })
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, binding, entry) = (args.py(), self.binding.get(), self.described());
        let skipped = usize::from(self.is_method);
        let context =
            self.is_method.then(|| Context::of(binding, &args.get_item(0).unwrap_or(py.None().into_bound(py))));
        let context = context.transpose()?;
        let positional = args.len() - skipped;
        if kwargs.is_some() || positional != entry.params.len() {
            check_keywords(entry, positional, kwargs)?;
        }

        let loans = Loans::default();
        let mut reader = Reader::new(py, binding, &loans, context);
        let mut values = Vec::with_capacity(entry.params.len());
        for (at, param) in entry.params.iter().enumerate() {
            let object = match kwargs {
                Some(kwargs) if at >= positional => kwargs.as_any().get_item(&param.name)?,
                _ => args.get_item(skipped + at)?,
            };
            values.push(reader.argument(&param.name, param.ty, param.consumed, &object)?);
        }
        let context = reader.finish()?;
        let result = binding.detach(py, || context.call(self.position, &mut values))?;
        write(self.binding.bind(py), &context, entry.result, result)
    }

    fn __get__<'py>(
        this: Bound<'py, Self>,
        instance: &Bound<'py, PyAny>,
        _owner: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        static METHOD: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        if instance.is_none() || !this.get().is_method {
            return Ok(this.into_any());
        }
        METHOD.import(this.py(), "types", "MethodType")?.call1((this, instance))
    }

    /// It pickles by name, as a Python function does.
    fn __reduce__(&self) -> String {
        format!("{}{}", if self.is_method { "Context." } else { "" }, self.described().name)
    }

    fn __repr__(&self) -> String {
        format!("<{}>", self.described().signature)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.binding)
    }
}

impl Entry {
    fn described(&self) -> &description::Entry {
        &self.binding.get().library.description().entries[self.position]
    }
}

/// Checks that the keywords are exactly the parameters that follow the positional arguments.
fn check_keywords(entry: &description::Entry, positional: usize, kwargs: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
    let refuse = |fault: String| Err(PyTypeError::new_err(format!("{}() {fault}", entry.name)));
    if positional > entry.params.len() {
        return refuse(format!("got {positional} positional arguments, but takes {}", entry.params.len()));
    }
    let mut missing: Vec<&str> = entry.params[positional..].iter().map(|param| param.name.as_str()).collect();
    for (key, _) in kwargs.into_iter().flatten() {
        let key = key.to_string();
        match missing.iter().position(|&name| name == key) {
            Some(at) => _ = missing.remove(at),
            None if entry.params.iter().any(|param| param.name == key) => {
                return refuse(format!("got multiple values for argument '{key}'"));
            }
            None => return refuse(format!("got an unexpected keyword argument '{key}'")),
        }
    }
    if missing.is_empty() { Ok(()) } else { refuse(format!("is missing a value for '{}'", missing.join("', '"))) }
}

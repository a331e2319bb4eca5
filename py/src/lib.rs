//! The native half of every Python package: it converts between Python's values and the runtime's.
//!
//! The other half is the Python code in `futhark/`, which makes a library's classes and functions from its description.
//! Neither half is specific to a library, so one extension module can serve any number of them.

mod array;
mod arrow;
mod binding;
mod callback;
mod context;
mod dlpack;
mod entry;
mod export;
mod function;
mod handle;
mod loan;
mod memory;
mod ndarray;
mod number;
mod read;
mod refusal;
mod tensor;
mod write;
mod xla;

use std::sync::Arc;

use bindgen_fut_runtime as runtime;
use pyo3::exceptions::PyImportError;
use pyo3::prelude::*;

pub use binding::Library;

/// Fills an extension module with what `futhark/_native.pyi` declares, other than `library`.
pub fn add_support(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Library>()?;
    module.add_class::<binding::Binding>()?;
    module.add_class::<export::Array>()?;
    module.add_function(wrap_pyfunction!(entry::make_function, module)?)?;
    module.add_function(wrap_pyfunction!(arrow::to_arrow_capsules, module)?)?;
    context::register(module)?;
    handle::register(module)?;
    memory::register(module)?;
    xla::register(module)?;
    tensor::register(module)
}

/// Fills the extension module of a generated package.
pub fn add_library(module: &Bound<'_, PyModule>, library: runtime::Result<Arc<runtime::Library>>) -> PyResult<()> {
    add_support(module)?;
    module.add("library", Library(library.map_err(|error| PyImportError::new_err(error.to_string()))?))
}

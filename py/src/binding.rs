//! A library joined to the Python classes that were made for it.

use std::sync::Arc;

use bindgen_fut_runtime::description::{Kind, Type, TypeId};
use bindgen_fut_runtime::{self as runtime, Error};
use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};

use crate::callback;
use crate::context::DefaultContext;
use crate::handle::{Constructor, Handle};

/// A compiled Futhark program.
#[pyclass(frozen)]
pub struct Library(pub Arc<runtime::Library>);

#[pymethods]
impl Library {
    /// Its description, as JSON.
    fn describe(&self) -> PyResult<String> {
        serde_json::to_string(self.0.description()).map_err(|cause| PyValueError::new_err(cause.to_string()))
    }
}

/// One form that a type's values take in Python: a sum has one for each variant, and any other class has one.
pub(crate) struct Form {
    pub(crate) class: Py<PyType>,
    /// The attributes that hold a record's fields or a variant's payload.
    pub(crate) attributes: Vec<Py<PyString>>,
    /// A plain value has none.
    constructor: Option<Constructor>,
}

impl Form {
    /// An instance that holds a handle.
    #[inline]
    pub(crate) fn wrap<'py>(&self, py: Python<'py>, handle: Handle) -> PyResult<Bound<'py, PyAny>> {
        let constructor = self.constructor.ok_or_else(|| PyTypeError::new_err("the class is not one of handles"))?;
        // SAFETY: the constructor is that of the class.
        unsafe { constructor.make(self.class.bind(py), handle) }
    }
}

/// A library with its Python classes and its default context.
#[pyclass(frozen)]
pub(crate) struct Binding {
    pub(crate) library: Arc<runtime::Library>,
    pub(crate) default_context: DefaultContext,
    /// By type. Scalars and tuples have none.
    pub(crate) forms: Vec<Vec<Form>>,
    /// The library's classes, by name.
    classes: Py<PyDict>,
    /// `futhark/_inputs.py`, which simplifies the arguments that have no fast path.
    inputs: Py<PyModule>,
}

#[pymethods]
impl Binding {
    #[new]
    fn new(library: &Library, classes: &Bound<'_, PyDict>, inputs: Py<PyModule>) -> PyResult<Self> {
        let forms = library.0.description().types.iter().map(|ty| forms_of(ty, classes)).collect::<PyResult<_>>()?;
        let (library, classes) = (Arc::clone(&library.0), classes.copy()?.unbind());
        Ok(Self { library, default_context: DefaultContext::default(), forms, classes, inputs })
    }

    // The classes refer back to the binding, and the collector breaks that cycle by clearing them.
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.classes)?;
        self.forms.iter().flatten().try_for_each(|form| visit.call(&form.class))
    }
}

fn forms_of(ty: &Type, classes: &Bound<'_, PyDict>) -> PyResult<Vec<Form>> {
    let form = |class: Bound<'_, PyAny>, names: Vec<String>| {
        let attributes = names.iter().map(|name| PyString::intern(classes.py(), name).unbind()).collect();
        let class = class.cast_into::<PyType>()?;
        Ok(Form { constructor: Constructor::of(&class)?, class: class.unbind(), attributes })
    };
    let class = classes.as_any().get_item(ty.class.as_deref().unwrap_or("Array"))?;
    match &ty.kind {
        Kind::Scalar(_) | Kind::Tuple(_) => Ok(Vec::new()),
        Kind::Record(fields) => Ok(vec![form(class, fields.iter().map(|field| field.name.clone()).collect())?]),
        Kind::Sum(variants) => (variants.iter())
            .map(|it| form(class.getattr(&it.name)?, (0..it.payload.len()).map(|at| format!("_{at}")).collect()))
            .collect(),
        Kind::Array { .. } | Kind::Opaque(_) => Ok(vec![form(class, Vec::new())?]),
    }
}

impl Binding {
    /// One of the library's classes.
    pub(crate) fn class<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyType>> {
        Ok(self.classes.bind(py).as_any().get_item(name)?.cast_into()?)
    }

    /// A type whose number came from Python.
    pub(crate) fn checked_type(&self, ty: TypeId) -> PyResult<&Type> {
        self.library.description().types.get(ty).ok_or_else(|| PyIndexError::new_err("the library has no such type"))
    }

    /// The exception for one of the runtime's errors.
    pub(crate) fn exception(&self, py: Python<'_>, error: Error) -> PyErr {
        let class = match error {
            Error::Argument(message) => return PyValueError::new_err(message),
            Error::Index(message) => return PyIndexError::new_err(message),
            Error::Program(_) => "ProgramError",
            Error::Consumed(_) => "ConsumedError",
            Error::Context(_) => "ContextError",
            _ => "FutharkError",
        };
        self.class(py, class).map_or_else(|missing| missing, |class| PyErr::from_type(class, error.to_string()))
    }

    /// Calls a function of `futhark/_inputs.py`.
    pub(crate) fn simplify<'py>(
        &self,
        function: &Bound<'py, PyString>,
        arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error = PyErr>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = function.py();
        callback::call(&self.inputs.bind(py).getattr(function)?, &arguments.into_pyobject(py)?)
    }

    /// Does work that may take long or wait for a context, while other Python threads run.
    #[inline]
    pub(crate) fn detach<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> runtime::Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(work).map_err(|error| self.exception(py, error))
    }
}

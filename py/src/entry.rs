//! Calling an entry with Python's arguments.

use bindgen_fut_runtime::description;
use bindgen_fut_runtime::{self as runtime, Scalar, ScalarType, Value};
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use smallvec::SmallVec;

use crate::binding::Binding;
use crate::context::Context;
use crate::function::function_of;
use crate::loan::Loans;
use crate::number::{read_scalar, write_scalar};
use crate::read::Reader;
use crate::write::write_handle;

type Object<'py> = Bound<'py, PyAny>;

/// The most outputs and parameters, together, that a call of scalars keeps on the stack.
const MOST_SCALARS: usize = 16;

/// An entry of a Futhark library.
#[pyclass(frozen)]
pub(crate) struct Entry {
    binding: Py<Binding>,
    position: usize,
    /// Whether its first argument is a context.
    is_method: bool,
    /// The types of its outputs and then of its parameters, if they are a few scalars.
    scalars: Option<Vec<ScalarType>>,
}

#[pymethods]
impl Entry {
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.binding)
    }
}

/// The function of an entry, or with `is_method` the method of contexts.
#[pyfunction]
pub(crate) fn make_function(binding: Bound<'_, Binding>, position: usize, is_method: bool) -> PyResult<Object<'_>> {
    let entry = binding.get().library.description().entries.get(position);
    let entry = entry.ok_or_else(|| PyIndexError::new_err("the library has no such entry"))?;
    let scalars = entry.scalar_slots().filter(|types| types.len() <= MOST_SCALARS);
    function_of(Bound::new(binding.py(), Entry { binding: binding.unbind(), position, is_method, scalars })?)
}

impl Entry {
    #[inline]
    pub(crate) fn described(&self) -> &description::Entry {
        &self.binding.get().library.description().entries[self.position]
    }

    /// Calls it. The last of the arguments are the values of the `keywords`.
    #[inline]
    pub(crate) fn call<'py>(
        &self,
        py: Python<'py>,
        arguments: &[Object<'py>],
        keywords: Option<&Bound<'py, PyTuple>>,
    ) -> PyResult<Object<'py>> {
        let (binding, entry) = (self.binding.get(), self.described());
        let (mut context, mut arguments) = (None, arguments);
        if self.is_method {
            if arguments.len() == keywords.map_or(0, |it| it.len()) {
                return Err(Context::refusal(binding, py.None().bind(py)));
            }
            (context, arguments) = (Some(Context::of(binding, &arguments[0])?), &arguments[1..]);
        }
        let ordered;
        if keywords.is_some() || arguments.len() != entry.params.len() {
            ordered = in_order(entry, arguments, keywords)?;
            arguments = &ordered;
        }
        match &self.scalars {
            Some(types) => self.call_scalars(py, context, types, arguments),
            None => self.call_values(py, context, arguments),
        }
    }

    #[inline]
    fn call_scalars<'py>(
        &self,
        py: Python<'py>,
        context: Option<&runtime::Context>,
        types: &[ScalarType],
        arguments: &[Object<'py>],
    ) -> PyResult<Object<'py>> {
        let (binding, entry) = (self.binding.get(), self.described());
        let (outputs, params) = types.split_at(entry.outputs.len());
        let mut slots = [0; MOST_SCALARS];
        for (at, (&ty, argument)) in params.iter().zip(arguments).enumerate() {
            let scalar = read_scalar(binding, ty, argument);
            slots[outputs.len() + at] =
                scalar.map_err(|it| it.in_argument(py, binding, &entry.params[at].name))?.word();
        }
        let default;
        let context = match context {
            Some(context) => context,
            None => {
                default = binding.default_context.get(py, &binding.library).map_err(|it| binding.exception(py, it))?;
                &default
            }
        };
        // SAFETY: the entry takes and gives only scalars, the context is of its library, and the slots are as it wants.
        binding.detach(py, || unsafe { context.call_scalars(entry.function, &mut slots) })?;
        let result = |at: usize| write_scalar(py, Scalar::from_word(outputs[at], slots[at]));
        match outputs.len() {
            1 => Ok(result(0)),
            len => PyTuple::new(py, (0..len).map(result)).map(Bound::into_any),
        }
    }

    #[inline(never)]
    fn call_values<'py>(
        &self,
        py: Python<'py>,
        context: Option<&runtime::Context>,
        arguments: &[Object<'py>],
    ) -> PyResult<Object<'py>> {
        let (binding, entry, loans) = (self.binding.get(), self.described(), Loans::default());
        let mut reader = Reader::new(py, binding, &loans, context.cloned());
        let mut values = SmallVec::<[_; 4]>::new();
        for (param, argument) in entry.params.iter().zip(arguments) {
            let wanted = binding.library.scalar_array(param.ty);
            match wanted.and_then(|(ty, rank)| loans.borrow_as_it_is(ty, rank, argument)) {
                Some(array) => values.push(Value::Host(array)),
                None => values.push(reader.argument(&param.name, param.ty, param.consumed, argument)?),
            }
        }
        let (context, consumed) = reader.finish_call(&entry.params, &values)?;
        let result = binding.detach(py, || context.call_consuming(self.position, &mut values, consumed))?;
        write_handle(self.binding.bind(py), runtime::Handle::new(context, entry.result, result))
    }
}

/// An argument for each parameter, if the keywords are exactly those that follow the positional arguments.
fn in_order<'py>(
    entry: &description::Entry,
    arguments: &[Object<'py>],
    keywords: Option<&Bound<'py, PyTuple>>,
) -> PyResult<Vec<Object<'py>>> {
    let refuse = |fault: String| Err(PyTypeError::new_err(format!("{}() {fault}", entry.name)));
    let (positional, named) = arguments.split_at(arguments.len() - keywords.map_or(0, |it| it.len()));
    if positional.len() > entry.params.len() {
        return refuse(format!("got {} positional arguments, but takes {}", positional.len(), entry.params.len()));
    }
    let mut given: Vec<_> = (0..entry.params.len()).map(|at| positional.get(at)).collect();
    for (keyword, value) in keywords.into_iter().flatten().zip(named) {
        let name = keyword.extract::<&str>().ok();
        let Some(at) = entry.params.iter().position(|param| Some(param.name.as_str()) == name) else {
            return refuse(format!("got an unexpected keyword argument '{keyword}'"));
        };
        if given[at].replace(value).is_some() {
            return refuse(format!("got multiple values for argument '{keyword}'"));
        }
    }
    if given.iter().all(Option::is_some) {
        return Ok(given.into_iter().flatten().cloned().collect());
    }
    let missing = entry.params.iter().zip(given).filter(|(_, value)| value.is_none()).map(|(it, _)| it.name.as_str());
    refuse(format!("is missing a value for '{}'", Vec::from_iter(missing).join("', '")))
}

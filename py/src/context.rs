//! Contexts, their settings, and the one that calls use by default.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bindgen_fut_runtime::{self as runtime, Config, Error, fork};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyDict;
use pyo3::{PyTraverseError, PyVisit};

use crate::binding::Binding;
use crate::refusal::{Refusal, type_error};

/// The base of every library's `Context`.
#[pyclass(frozen, subclass, weakref)]
pub(crate) struct Context {
    pub(crate) context: runtime::Context,
    binding: Py<Binding>,
}

#[pymethods]
impl Context {
    #[new]
    fn new(py: Python<'_>, seed: &Self) -> Self {
        Self { context: seed.context.clone(), binding: seed.binding.clone_ref(py) }
    }

    /// Wait for calls on other threads and for the device. Every call already waits for its own work.
    fn sync(&self, py: Python<'_>) -> PyResult<()> {
        self.binding.get().detach(py, || self.context.sync())
    }

    /// Give back the memory that the context keeps for reuse.
    fn clear_caches(&self, py: Python<'_>) -> PyResult<()> {
        self.binding.get().detach(py, || self.context.clear_caches())
    }

    /// Futhark's report of peak memory and, with profiling on, of the timings since the last report.
    fn report(&self, py: Python<'_>) -> PyResult<String> {
        self.binding.get().detach(py, || self.context.report())
    }

    /// Stop recording timings.
    fn pause_profiling(&self, py: Python<'_>) -> PyResult<()> {
        self.binding.get().detach(py, || self.context.set_profiling_paused(true))
    }

    /// Record timings again.
    fn resume_profiling(&self, py: Python<'_>) -> PyResult<()> {
        self.binding.get().detach(py, || self.context.set_profiling_paused(false))
    }

    /// Refuse calls from now on. Handles stay readable, and the context's resources go with the last of them.
    fn close(&self, py: Python<'_>) {
        py.detach(|| self.context.close());
    }

    /// Whether the context has been closed.
    #[getter]
    fn closed(&self) -> bool {
        self.context.is_closed()
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.context == other.context
    }

    fn __hash__(&self) -> usize {
        Arc::as_ptr(self.context.library()).addr()
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.binding)
    }
}

impl Context {
    /// The runtime's context in an object that must be one of this library's.
    #[inline]
    pub(crate) fn of<'a>(binding: &Binding, object: &'a Bound<'_, PyAny>) -> PyResult<&'a runtime::Context> {
        match object.cast::<Self>().map(|it| &it.get().context) {
            Ok(context) if Arc::ptr_eq(context.library(), &binding.library) => Ok(context),
            _ => Err(Self::refusal(binding, object)),
        }
    }

    /// The exception for an object that is not a context of this library.
    #[cold]
    pub(crate) fn refusal(binding: &Binding, object: &Bound<'_, PyAny>) -> PyErr {
        type_error(&format!("{}.Context as the context", binding.library.description().name), object)
    }

    /// As [`Self::of`], for an object that may be `None`.
    pub(crate) fn chosen(binding: &Binding, object: &Bound<'_, PyAny>) -> PyResult<Option<runtime::Context>> {
        (!object.is_none()).then(|| Self::of(binding, object).cloned()).transpose()
    }

    /// An instance of the library's `Context` class.
    pub(crate) fn wrap<'py>(binding: &Bound<'py, Binding>, context: runtime::Context) -> PyResult<Bound<'py, PyAny>> {
        let seed = Bound::new(binding.py(), Self { context, binding: binding.clone().unbind() })?;
        seed.get_type().call_method1("__new__", (binding.get().class(binding.py(), "Context")?, seed))
    }
}

/// Reads keyword arguments into a configuration.
struct Settings<'a, 'py> {
    binding: &'a Binding,
    given: &'a Bound<'py, PyDict>,
    config: Config,
}

impl<'py> Settings<'_, 'py> {
    fn with<T: FromPyObjectOwned<'py>>(self, name: &str, set: impl FnOnce(Config, T) -> Config) -> PyResult<Self> {
        let Some(value) = self.given.get_item(name)?.filter(|value| !value.is_none()) else { return Ok(self) };
        let named = |error: PyErr| Box::<Refusal>::from(error).in_argument(value.py(), self.binding, name);
        let value = value.extract().map_err(Into::into).map_err(named)?;
        Ok(Self { config: set(self.config, value), ..self })
    }
}

/// Starts a context.
#[pyfunction]
fn start_context(binding: &Bound<'_, Binding>, settings: &Bound<'_, PyDict>) -> PyResult<Context> {
    let Settings { config, .. } = Settings { binding: binding.get(), given: settings, config: Config::new() }
        .with("threads", Config::threads)?
        .with::<String>("device", Config::device)?
        .with::<String>("platform", Config::platform)?
        .with("build_options", |config, options: Vec<String>| options.into_iter().fold(config, Config::build_option))?
        .with("unified_memory", Config::unified_memory)?
        .with("tuning_params", |config, params: BTreeMap<String, usize>| {
            params.into_iter().fold(config, |config, (name, value)| config.tuning_param(name, value))
        })?
        .with::<PathBuf>("cache_file", Config::cache_file)?
        .with("logging", Config::logging)?
        .with::<PathBuf>("log_file", Config::log_file)?
        .with("debugging", Config::debugging)?
        .with("profiling", Config::profiling)?;
    let library = &binding.get().library;
    let context = binding.get().detach(binding.py(), || runtime::Context::new(library, &config))?;
    Ok(Context { context, binding: binding.clone().unbind() })
}

/// Starts a context with the settings of one of another library, which was compiled from the same program.
#[pyfunction]
fn start_sibling<'py>(binding: &Bound<'py, Binding>, other: &Context) -> PyResult<Bound<'py, PyAny>> {
    let library = &binding.get().library;
    Context::wrap(binding, binding.get().detach(binding.py(), || other.context.start_sibling(library))?)
}

/// The context of calls whose arguments name none. It is made on first use, and again after a fork or if it is closed.
#[derive(Default)]
pub(crate) struct DefaultContext {
    /// The first that was made, with its [`fork::generation`]. Most programs have no other, and read it with no lock.
    first: OnceLock<(usize, runtime::Context)>,
    latest: Mutex<Slot>,
}

#[derive(Default)]
struct Slot {
    generation: usize,
    context: Option<runtime::Context>,
    /// Held while a context starts, which may take seconds, so that other threads wait for that one.
    starting: Arc<Mutex<()>>,
}

impl DefaultContext {
    /// Only a thread that holds the GIL locks the slot, so a fork never finds it locked.
    fn slot(&self, _: Python<'_>) -> MutexGuard<'_, Slot> {
        let (mut slot, generation) = (self.latest.lock().unwrap_or_else(PoisonError::into_inner), fork::watch());
        if slot.generation != generation {
            *slot = Slot { generation, ..Slot::default() };
        }
        slot
    }

    #[inline]
    pub(crate) fn get(
        &self,
        py: Python<'_>,
        library: &Arc<runtime::Library>,
    ) -> Result<Cow<'_, runtime::Context>, Error> {
        match self.first.get() {
            Some((generation, first)) if *generation == fork::generation() && !first.is_closed() => {
                Ok(Cow::Borrowed(first))
            }
            _ => self.get_or_start(py, library).map(Cow::Owned),
        }
    }

    #[inline(never)]
    fn get_or_start(&self, py: Python<'_>, library: &Arc<runtime::Library>) -> Result<runtime::Context, Error> {
        let current = || self.slot(py).context.clone().filter(|context| !context.is_closed());
        if let Some(context) = current() {
            return Ok(context);
        }
        let starting = Arc::clone(&self.slot(py).starting);
        let _turn = starting.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        let context = current().map_or_else(|| py.detach(|| runtime::Context::new(library, &Config::new())), Ok)?;
        self.slot(py).context = Some(context.clone());
        self.first.get_or_init(|| (fork::generation(), context.clone()));
        Ok(context)
    }
}

/// The library's default context.
#[pyfunction]
fn default_context<'py>(binding: &Bound<'py, Binding>) -> PyResult<Bound<'py, PyAny>> {
    let (py, inner) = (binding.py(), binding.get());
    let context = inner.default_context.get(py, &inner.library).map_err(|error| inner.exception(py, error))?;
    Context::wrap(binding, context.into_owned())
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Context>()?;
    module.add_function(wrap_pyfunction!(start_context, module)?)?;
    module.add_function(wrap_pyfunction!(start_sibling, module)?)?;
    module.add_function(wrap_pyfunction!(default_context, module)?)
}

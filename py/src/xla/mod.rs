//! Entries as custom calls of XLA. One handler serves them all, and finds each by a key in the call.

mod abi;
mod handler;

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, PoisonError, RwLock, Weak};

use bindgen_fut_runtime as runtime;
use pyo3::exceptions::PyIndexError;
use pyo3::ffi::PyCapsule_New;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::context::Context;

/// An entry, and the context that it runs in.
struct Callee {
    context: runtime::Context,
    entry: usize,
}

static CALLEES: RwLock<BTreeMap<i64, Weak<Callee>>> = RwLock::new(BTreeMap::new());

impl Callee {
    fn find(key: i64) -> Option<Arc<Self>> {
        CALLEES.read().unwrap_or_else(PoisonError::into_inner).get(&key)?.upgrade()
    }

    fn name(&self) -> &str {
        &self.context.library().description().entries[self.entry].name
    }

    /// The same program gets the same key in the next process, so JAX's cache of executables can serve it.
    fn register(self: &Arc<Self>) -> i64 {
        let (description, mut hasher) = (self.context.library().description(), DefaultHasher::new());
        let entry = &description.entries[self.entry];
        (&description.fingerprint, &entry.futhark, entry.derived.as_ref().map(|it| &it.steps)).hash(&mut hasher);
        let mut callees = CALLEES.write().unwrap_or_else(PoisonError::into_inner);
        callees.retain(|_, callee| callee.strong_count() > 0);
        let mut key = (hasher.finish() >> 2).cast_signed();
        while callees.contains_key(&key) {
            key += 1;
        }
        callees.insert(key, Arc::downgrade(self));
        key
    }
}

/// What a custom call names by `key`. That is valid while this lives, or an executable that was compiled meanwhile.
#[pyclass(frozen)]
struct XlaCallee {
    #[pyo3(get)]
    key: i64,
    _callee: Arc<Callee>,
}

#[pymethods]
impl XlaCallee {
    #[new]
    fn new(context: &Context, entry: usize) -> PyResult<Self> {
        if entry >= context.context.library().description().entries.len() {
            return Err(PyIndexError::new_err("the library has no such entry"));
        }
        let callee = Arc::new(Callee { context: context.context.clone(), entry });
        Ok(Self { key: callee.register(), _callee: callee })
    }
}

/// The addresses that JAX registers, by name.
#[pyfunction]
fn xla_capsules(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let addresses = [
        ("instantiate", handler::instantiate as *mut c_void),
        ("execute_on_host", handler::execute_on_host as *mut c_void),
        ("execute_on_cuda", handler::execute_on_cuda as *mut c_void),
        ("type_id", handler::STATE_TYPE.as_ptr().cast()),
        ("type_info", (&raw const handler::STATE_INFO).cast_mut().cast()),
    ];
    let capsules = PyDict::new(py);
    for (name, address) in addresses {
        // SAFETY: the address is static, and the function gives a new reference or sets an exception.
        let capsule = unsafe { Bound::from_owned_ptr_or_err(py, PyCapsule_New(address, std::ptr::null(), None))? };
        capsules.set_item(name, capsule)?;
    }
    Ok(capsules)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<XlaCallee>()?;
    module.add_function(wrap_pyfunction!(xla_capsules, module)?)
}

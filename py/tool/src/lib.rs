//! The extension module of `bindgen_fut`: what every generated package's has, and a way to get libraries.

use std::path::PathBuf;
use std::str::FromStr;

use bindgen_fut::{Backend, CompileOptions, Derivation, DispatchOptions, Error, Language, Loaded, Recipe, Warnings};
use bindgen_fut_python::Library;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::import_exception!(bindgen_fut, LoadError);
pyo3::import_exception!(bindgen_fut, CompileError);

const JIT: &str = "jit";

/// The arguments of `bindgen_fut.load`, by name.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Request {
    path: PathBuf,
    source: Option<String>,
    backend: Option<String>,
    compiler: Option<PathBuf>,
    library: Option<PathBuf>,
    optimise: bool,
    safe: bool,
    entries: Vec<String>,
    explain: bool,
    vendors: Vec<String>,
    symbols: Option<PathBuf>,
    fallbacks: Vec<String>,
}

/// `Outcome` in `bindgen_fut/_native.py` says what these are.
#[pyclass(frozen, get_all)]
struct Outcome {
    library: Py<Library>,
    name: String,
    recipe: String,
    build: String,
    warnings: Vec<String>,
    explanation: String,
    can_derive: bool,
    tiers: Py<Tiers>,
}

/// `Tiers` in that file says what these do.
#[pyclass(frozen)]
struct Tiers(bindgen_fut::Tiers);

#[pymethods]
impl Tiers {
    fn standings(&self) -> Vec<(String, &'static str, String)> {
        self.0.standings().into_iter().map(|it| (it.entry, it.tier.name(), it.reason)).collect()
    }

    fn hasten(&self, entries: Option<Vec<String>>) -> Option<bool> {
        self.0.hasten(|name| entries.as_ref().is_none_or(|entries| entries.iter().any(|it| it == name)))
    }
}

#[pyfunction]
fn load(py: Python<'_>, request: Request) -> PyResult<Outcome> {
    let Request { path, source, backend, compiler, library, optimise, safe, entries, explain, symbols, .. } = request;
    let dispatch =
        DispatchOptions { vendors: parsed(&request.vendors)?, symbols, fallbacks: parsed(&request.fallbacks)? };
    let jit_only = backend.as_deref() == Some(JIT);
    let backend = backend.filter(|_| !jit_only).map(|name| backend_named(&name)).transpose()?;
    let texts = source.map(|text| (path.clone(), text)).into_iter().collect();
    let compile =
        CompileOptions { compiler, safe, entries, unoptimised: !optimise, explain, dispatch, ..Default::default() };
    let recipe = Recipe { path, texts, backend, jit_only, library, compile, ..Recipe::default() };
    recipe.conflict().map_or_else(|| follow(py, recipe), |fault| Err(PyValueError::new_err(fault)))
}

/// Loads the recipe of an earlier outcome, whose warnings have been seen.
#[pyfunction]
fn load_again(py: Python<'_>, recipe: &str) -> PyResult<Outcome> {
    follow(py, read_recipe(recipe)?)
}

/// Compiles the program of an earlier outcome to a library whose one entry these steps make of one of its own.
#[pyfunction]
fn derive(py: Python<'_>, recipe: &str, entry: String, steps: String) -> PyResult<(Library, Tiers)> {
    let mut recipe = read_recipe(recipe)?;
    recipe.compile.derivation = Some(Derivation { entry, steps });
    let Loaded { library, tiers, .. } = load_recipe(py, &mut recipe)?;
    Ok((Library(library), Tiers(tiers)))
}

fn load_recipe(py: Python<'_>, recipe: &mut Recipe) -> PyResult<Loaded> {
    let folders = py.import("sys")?.getattr("path")?.try_iter()?;
    recipe.python_path = folders.filter_map(|folder| folder.ok()?.extract().ok()).collect();
    py.detach(|| recipe.load(Language::Python)).map_err(exception)
}

fn read_recipe(text: &str) -> PyResult<Recipe> {
    let unreadable = |cause| LoadError::new_err(format!("the pickle is damaged, or from a later release: {cause}"));
    let mut recipe: Recipe = serde_json::from_str(text).map_err(unreadable)?;
    recipe.compile.warnings = Warnings::Hide;
    Ok(recipe)
}

fn parsed<T: FromStr<Err = String>>(texts: &[String]) -> PyResult<Vec<T>> {
    texts.iter().map(|text| text.parse().map_err(PyValueError::new_err)).collect()
}

fn backend_named(name: &str) -> PyResult<Backend> {
    // ISPC needs a compiler of its own, so its libraries come only by their manifests.
    let known = Backend::ALL.into_iter().filter(|&backend| backend != Backend::Ispc);
    known.clone().find(|backend| backend.name() == name).ok_or_else(|| {
        let known = Vec::from_iter(known.map(Backend::name)).join(", ");
        PyValueError::new_err(format!("`backend` is one of {JIT}, {known}, and not {name:?}"))
    })
}

fn follow(py: Python<'_>, mut recipe: Recipe) -> PyResult<Outcome> {
    let Loaded { library, warnings, explanation, build, tiers, .. } = load_recipe(py, &mut recipe)?;
    // Neither changes the program.
    (recipe.compile.explain, recipe.compile.warnings) = (false, Warnings::Show);
    let unsaveable = |cause| LoadError::new_err(format!("can't load {}: {cause}", recipe.path.display()));
    let can_derive = recipe.can_derive();
    let (name, recipe) = (library.description().name.clone(), serde_json::to_string(&recipe).map_err(unsaveable)?);
    let (library, tiers) = (Py::new(py, Library(library))?, Py::new(py, Tiers(tiers))?);
    Ok(Outcome { library, name, recipe, build, warnings, explanation, can_derive, tiers })
}

fn exception(error: Error) -> PyErr {
    if error.is_diagnostic() { CompileError::new_err(error.to_string()) } else { LoadError::new_err(error.to_string()) }
}

// NumPy's arrays are read from their own fields, which only the GIL keeps from changing meanwhile.
#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    bindgen_fut_python::add_support(module)?;
    module.add("version", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(load, module)?)?;
    module.add_function(wrap_pyfunction!(derive, module)?)?;
    module.add_function(wrap_pyfunction!(load_again, module)?)
}

//! Python: a maturin project, which builds to an abi3 wheel.

mod convention;
mod names;
mod stub;

use askama::Template;
use include_dir::{Dir, include_dir};

pub(super) use self::convention::CONVENTION;
use super::common::{VERSION, add_embedded, render};
use super::extension::Extension;
use crate::Result;
use crate::files::Files;
use crate::identity::Identity;
use crate::model::Model;

/// The Rust that converts values, and in `futhark/` the Python that makes classes and functions.
static SUPPORT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/embedded/py");

const PYO3: &str = "0.30";
const PYTHON: &str = ">=3.11";
const NUMPY: &str = "numpy>=2.1";
const CLASSIFIER: &str = "Typing :: Typed";

#[derive(Template)]
#[template(path = "python/project.toml")]
struct Project<'a> {
    identity: &'a Identity,
}

#[derive(Template)]
#[template(path = "python/wheel-metadata.txt")]
struct WheelMetadata<'a> {
    identity: &'a Identity,
}

#[derive(Template)]
#[template(path = "python/support.toml")]
struct SupportManifest;

#[derive(Template)]
#[template(path = "python/lib.rs")]
struct NativeRoot;

#[derive(Template)]
#[template(path = "python/package.py")]
struct PackageModule<'a> {
    module: &'a str,
    backend: &'a str,
}

#[derive(Template)]
#[template(path = "python/futhark.py")]
struct FutharkModule;

pub(super) fn files(model: &Model<'_>) -> Result<Files> {
    let (module, backend) = (&model.description.name, model.description.backend.name());
    let mut files = extension()?.files(model, &model.prefix)?;
    files.insert("pyproject.toml".into(), render(&Project { identity: &model.identity })?);
    files.extend(support_files(&format!("python/{module}"), &[".py", ".pyi"]));
    files.insert(format!("python/{module}/__init__.py"), render(&PackageModule { module, backend })?);
    files.insert(format!("python/{module}/__init__.pyi"), stub::render(model)?);
    files.insert(format!("python/{module}/py.typed"), String::new());
    files.insert(format!("python/{module}/futhark/__init__.py"), render(&FutharkModule)?);
    Ok(files)
}

pub(crate) fn extension() -> Result<Extension> {
    let mut sources = support_files("support/src", &[".rs"]);
    sources.insert("support/Cargo.toml".into(), render(&SupportManifest)?);
    sources.insert("src/lib.rs".into(), render(&NativeRoot)?);
    let dependencies = format!(
        "bindgen-fut-python = {{ path = \"support\" }}\npyo3 = {{ version = \"{PYO3}\", features = [\"abi3-py311\"] }}"
    );
    Ok(Extension { sources, dependencies, entry_symbol: "PyInit__native" })
}

/// What `pyproject.toml` says, as a wheel has it.
pub(crate) fn wheel_metadata(identity: &Identity) -> Result<String> {
    render(&WheelMetadata { identity })
}

fn support_files(folder: &str, endings: &[&str]) -> Files {
    let mut files = Files::new();
    add_embedded(&mut files, folder, &SUPPORT);
    files.retain(|path| endings.iter().any(|ending| path.ends_with(ending)));
    files
}

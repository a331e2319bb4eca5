//! Python: a maturin project, which builds to an abi3 wheel.

mod convention;
mod names;
mod stub;

use std::path::Path;
use std::process::Command;

use askama::Template;
use include_dir::{Dir, include_dir};

pub(super) use self::convention::CONVENTION;
use super::common::{CARGO_REMEDY, VERSION, add_embedded, cargo_files, render};
use crate::model::Model;
use crate::output::Files;
use crate::{Error, Result, tool};

/// The Rust that converts values, and in `futhark/` the Python that makes classes and functions.
static SUPPORT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/embedded/py");

const PYO3: &str = "0.30";
const PYTHON_REMEDY: &str = "install Python 3.11 or later, with pip";

#[derive(Template)]
#[template(path = "python/project.toml")]
struct Project<'a> {
    package: &'a str,
    module: &'a str,
    backend: &'a str,
}

#[derive(Template)]
#[template(path = "python/native.toml")]
struct NativeManifest<'a> {
    /// Names the crate, since Cargo confuses crates of one name whose projects share a target folder.
    prefix: &'a str,
}

#[derive(Template)]
#[template(path = "python/support.toml")]
struct SupportManifest;

#[derive(Template)]
#[template(path = "python/lib.rs")]
struct NativeRoot<'a> {
    symbol: &'a str,
}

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
    let mut files = cargo_files(model, "bindgen-fut-runtime")?;
    files.insert("pyproject.toml".into(), render(&Project { package: &model.package, module, backend })?);
    files.insert("Cargo.toml".into(), render(&NativeManifest { prefix: &model.prefix })?);
    files.insert("src/lib.rs".into(), render(&NativeRoot { symbol: &model.api_symbol() })?);
    files.insert("support/Cargo.toml".into(), render(&SupportManifest)?);

    let mut support = Files::new();
    add_embedded(&mut support, "", &SUPPORT);
    for (path, text) in support {
        match path.rsplit('.').next() {
            Some("rs") => files.insert(format!("support/src{path}"), text),
            Some("py" | "pyi") => files.insert(format!("python/{module}{path}"), text),
            _ => None,
        };
    }
    files.insert(format!("python/{module}/__init__.py"), render(&PackageModule { module, backend })?);
    files.insert(format!("python/{module}/__init__.pyi"), stub::render(model)?);
    files.insert(format!("python/{module}/py.typed"), String::new());
    files.insert(format!("python/{module}/futhark/__init__.py"), render(&FutharkModule)?);
    Ok(files)
}

/// Leaves a wheel in `dist`. pip fetches maturin, which runs Cargo.
pub(super) fn build(folder: &Path) -> Result<()> {
    // Without Cargo, maturin would download a Rust toolchain of its own.
    tool::run(Command::new("cargo").arg("--version"), CARGO_REMEDY)?;
    let check =
        "import importlib.util, sys; print(sys.version_info >= (3, 11) and bool(importlib.util.find_spec('pip')))";
    if tool::run(Command::new("python3").args(["-c", check]), PYTHON_REMEDY)?.trim_ascii() != b"True" {
        return Err(Error::new(format!("`python3` is too old or has no pip; {PYTHON_REMEDY}")));
    }
    let wheel = ["-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", "."];
    tool::run(Command::new("python3").args(wheel).current_dir(folder), PYTHON_REMEDY).map(drop)
}

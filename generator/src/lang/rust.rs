//! Rust: a crate, or a module for a build script to include.

mod bindings;
mod docs;

use std::path::Path;
use std::process::Command;

use askama::Template;
pub(crate) use bindings::Serde;

use super::common::{CARGO_REMEDY, cargo_files, library_files, render};
use crate::model::Model;
use crate::naming::{Case, Convention};
use crate::output::Files;
use crate::{Result, tool};

#[rustfmt::skip]
pub(crate) static CONVENTION: Convention = Convention {
    case: Case::Snake,
    variant_case: Some(Case::Pascal),
    keywords: &[
        "Self", "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "crate", "do", "dyn",
        "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop", "macro",
        "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return", "self", "static", "struct", "super",
        "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use", "virtual", "where", "while", "yield",
    ],
    packages: &["alloc", "bindgen_fut_runtime", "core", "proc_macro", "std", "test"],
    entries: &[
        "adopt", "clear_caches", "clone", "close", "into", "is_closed", "new", "pause_profiling", "report",
        "resume_profiling", "sync", "try_into", "with_config",
    ],
    params: &[],
    classes: &["Array", "Config", "Context", "Error", "Result"],
    plain_fields: &[],
    handle_fields: &["clone", "from_bytes", "into", "new", "to_bytes", "try_into"],
    columns: &[
        "clone", "from_bytes", "from_columns", "from_slice", "get", "into", "new", "set", "shape", "to_bytes", "to_vec",
        "try_into",
    ],
    variants: &[],
};

#[derive(Template)]
#[template(path = "rust/crate.toml")]
struct CrateManifest<'a> {
    package: &'a str,
    runtime: &'a str,
}

#[derive(Template)]
#[template(path = "rust/lib.rs")]
struct CrateRoot<'a> {
    name: &'a str,
    backend: &'a str,
    bindings: &'a str,
}

#[derive(Template)]
#[template(path = "rust/module.rs")]
struct Module<'a> {
    name: &'a str,
}

pub(super) fn files(model: &Model<'_>) -> Result<Files> {
    // Two generated crates share a lock file only if their runtimes have different names.
    let runtime = format!("{}-futhark-runtime", model.package);
    let (name, backend) = (&model.description.name, model.description.backend.name());
    let mut files = cargo_files(model, &runtime)?;
    files.insert("Cargo.toml".into(), render(&CrateManifest { package: &model.package, runtime: &runtime })?);
    files.insert(
        "src/lib.rs".into(),
        render(&CrateRoot { name, backend, bindings: &bindings::render(model, Serde::AsFeature)? })?,
    );
    Ok(files)
}

/// What a build script writes: `module.rs`, which declares the module, and all that it needs but the runtime.
pub(crate) fn module_files(model: &Model<'_>, serde: Serde) -> Result<Files> {
    let mut files = library_files(model, "")?;
    files.insert("bindings.rs".into(), bindings::render(model, serde)?);
    files.insert("module.rs".into(), render(&Module { name: &model.description.name })?);
    Ok(files)
}

/// A crate is used as source, so this only shows that it compiles.
pub(super) fn build(folder: &Path) -> Result<()> {
    tool::run(Command::new("cargo").args(["build", "--release"]).current_dir(folder), CARGO_REMEDY).map(drop)
}

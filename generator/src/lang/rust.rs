//! Rust: a crate, or a module for a build script to include.

mod bindings;
mod docs;

use std::fmt::Display;

use askama::Template;
pub(crate) use bindings::Serde;

use super::common::{build_script_files, c_files, render, runtime_files};
use crate::Result;
use crate::files::Files;
use crate::identity::Identity;
use crate::model::Model;
use crate::naming::{Case, Convention};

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
#[template(path = "rust/user.toml")]
struct UserManifest<'a> {
    name: &'a str,
}

#[derive(Template)]
#[template(path = "rust/crate.toml")]
struct CrateManifest<'a> {
    identity: &'a Identity,
    runtime: &'a str,
}

#[derive(Template)]
#[template(path = "rust/lib.rs")]
struct CrateRoot<'a> {
    name: &'a str,
    backend: &'a str,
    bindings: &'a dyn Display,
}

#[derive(Template)]
#[template(path = "rust/module.rs")]
struct Module<'a> {
    name: &'a str,
}

pub(super) fn files(model: &Model<'_>) -> Result<Files> {
    // Two generated crates share a lock file only if their runtimes have different names.
    let runtime = format!("{}-futhark-runtime", model.identity.name);
    let (name, backend) = (&model.description.name, model.description.backend.name());
    let mut files = library_files(model, "src/")?;
    files.extend(runtime_files(&runtime)?);
    files.extend(build_script_files(model, "shim.c")?);
    files.insert("Cargo.toml".into(), render(&CrateManifest { identity: &model.identity, runtime: &runtime })?);
    files.insert(
        "src/lib.rs".into(),
        render(&CrateRoot { name, backend, bindings: &bindings::template(model, Serde::AsFeature)? })?,
    );
    Ok(files)
}

/// An empty project that depends on the crate `name`, which is two folders above it.
pub(crate) fn user_files(name: &str) -> Result<Files> {
    Ok(Files::from([("Cargo.toml".into(), render(&UserManifest { name })?), ("src/lib.rs".into(), String::new())]))
}

/// What a build script writes: `module.rs`, which declares the module, and all that it needs but the runtime.
pub(crate) fn module_files(model: &Model<'_>, serde: Serde) -> Result<Files> {
    let mut files = library_files(model, "")?;
    files.insert("bindings.rs".into(), render(&bindings::template(model, serde)?)?);
    files.insert("module.rs".into(), render(&Module { name: &model.description.name })?);
    Ok(files)
}

/// `c/`, and `library.json` in `folder`, which is empty or ends in `/`.
fn library_files(model: &Model<'_>, folder: &str) -> Result<Files> {
    let mut files = c_files(model)?;
    files.insert(format!("{folder}library.json"), model.description_json());
    Ok(files)
}

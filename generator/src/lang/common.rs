//! The part that every package has: a Cargo project with the library, its shim and the runtime.

use askama::Template;
use include_dir::{Dir, DirEntry, include_dir};

use crate::Result;
use crate::model::Model;
use crate::output::Files;

static RUNTIME: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/embedded/runtime");

/// The version of bindgen-fut, and so of the crates that a package carries.
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How to get Cargo, for a message.
pub(super) const CARGO_REMEDY: &str = "install Rust from https://rustup.rs";

#[derive(Template)]
#[template(path = "common/runtime.toml")]
struct RuntimeManifest<'a> {
    name: &'a str,
}

#[derive(Template)]
#[template(path = "common/build.rs")]
struct BuildScript<'a> {
    /// None if there is nothing to compile.
    prefix: Option<&'a str>,
    backend: &'a str,
}

/// Prints a template, with the final newline that askama drops.
pub(super) fn render(template: &impl Template) -> Result<String> {
    Ok(template.render()?.trim_end().to_owned() + "\n")
}

/// Adds the files of an embedded folder under `folder`.
pub(super) fn add_embedded(files: &mut Files, folder: &str, embedded: &Dir<'_>) {
    for entry in embedded.entries() {
        match entry {
            DirEntry::Dir(inner) => add_embedded(files, folder, inner),
            DirEntry::File(file) => {
                let text = String::from_utf8_lossy(file.contents()).into_owned();
                files.insert(format!("{folder}/{}", file.path().display()), text);
            }
        }
    }
}

/// The library's own files: `c/`, and `library.json` in `folder`, which is empty or ends in `/`.
pub(super) fn library_files(model: &Model<'_>, folder: &str) -> Result<Files> {
    let mut files = model.shim.as_ref().map(|shim| shim.files(&model.prefix)).transpose()?.unwrap_or_default();
    files.insert(format!("{folder}library.json"), model.description_json());
    Ok(files)
}

/// `c/`, `src/library.json`, `runtime/` as the crate `runtime_name`, and `build/main.rs`, which needs the crate `cc`.
pub(super) fn cargo_files(model: &Model<'_>, runtime_name: &str) -> Result<Files> {
    let mut files = library_files(model, "src/")?;
    add_embedded(&mut files, "runtime/src", &RUNTIME);
    files.insert("runtime/Cargo.toml".into(), render(&RuntimeManifest { name: runtime_name })?);
    let prefix = model.shim.as_ref().map(|_| model.prefix.as_str());
    files.insert("build/main.rs".into(), render(&BuildScript { prefix, backend: model.description.backend.name() })?);
    files.extend(prefix.map(|_| ("build/native.rs".into(), include_str!("../native_build.rs").into())));
    Ok(files)
}

//! The part that every package has: a Cargo project with the library, its shim and the runtime.

use askama::Template;
use include_dir::{Dir, DirEntry, include_dir};

use crate::Result;
use crate::c::foreign;
use crate::files::Files;
use crate::model::Model;
use crate::native_build::Foreign;

static RUNTIME: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/embedded/runtime");

/// The version of bindgen-fut, and so of the crates that a package carries.
pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How to get Cargo, for a message.
pub(crate) const CARGO_REMEDY: &str = "install Rust from https://rustup.rs";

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
    c_file: &'a str,
    backend: &'a str,
    foreign: Option<Foreign>,
}

/// Rust for a `Vec<String>`.
fn strings(items: &[String]) -> String {
    format!("vec![{}]", Vec::from_iter(items.iter().map(|item| format!("{item:?}.into()"))).join(", "))
}

/// Prints a template, with the final newline that askama drops.
pub(super) fn render(template: &impl Template) -> Result<String> {
    let mut text = template.render()?;
    text.truncate(text.trim_end().len());
    Ok(text + "\n")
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

/// `c/`, unless the package is only an interface.
pub(super) fn c_files(model: &Model<'_>) -> Result<Files> {
    model.shim.as_ref().map_or(Ok(Files::new()), |shim| shim.files(&model.prefix))
}

/// `runtime/`, as the crate `name`.
pub(super) fn runtime_files(name: &str) -> Result<Files> {
    let mut files = Files::from([("runtime/Cargo.toml".into(), render(&RuntimeManifest { name })?)]);
    add_embedded(&mut files, "runtime/src", &RUNTIME);
    Ok(files)
}

/// `build/`, which compiles `c_file` and needs the crate `cc`.
pub(super) fn build_script_files(model: &Model<'_>, c_file: &str) -> Result<Files> {
    let prefix = model.shim.as_ref().map(|_| model.prefix.as_str());
    let foreign = model.shim.as_ref().and_then(|shim| shim.link).map(|link| foreign::recipe(Some(link)));
    let script = BuildScript { prefix, c_file, backend: model.toolkit().name(), foreign };
    let mut files = Files::from([("build/main.rs".into(), render(&script)?)]);
    files.extend(prefix.map(|_| ("build/native.rs".into(), include_str!("../native_build.rs").to_owned())));
    Ok(files)
}

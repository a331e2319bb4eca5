//! The Cargo project of a Python extension module or a Node addon.
//!
//! Its Rust is the same for every library, which it finds at link time. So `--build` can compile that part once.

use std::fmt::Write;

use askama::Template;

use super::common::{build_script_files, c_files, render, runtime_files};
use crate::Result;
use crate::files::Files;
use crate::model::Model;

/// The file in `c/` that defines all that the Rust needs.
pub(crate) const C_FILE: &str = "linked.c";

/// The crate of [`Extension::files_without_library`].
pub(crate) const ARCHIVE_NAME: &str = "bindgen_fut_extension";

/// Keys and values of `[profile.release]`.
pub(crate) const RELEASE_PROFILE: [(&str, &str); 6] = [
    ("opt-level", "3"),
    ("lto", r#""fat""#),
    ("codegen-units", "1"),
    ("debug", "false"),
    ("debug-assertions", "false"),
    ("overflow-checks", "false"),
];

/// How many bytes of the description go on a line of C.
const LINE_BYTES: usize = 80;

/// What differs between the hosts.
pub(crate) struct Extension {
    /// `src/lib.rs`, and the crate that converts values.
    pub(super) sources: Files,
    /// Lines of `[dependencies]`, besides the runtime's.
    pub(super) dependencies: String,
    /// The one symbol that the host looks for.
    pub(crate) entry_symbol: &'static str,
}

#[derive(Template)]
#[template(path = "common/extension.toml")]
struct CrateManifest<'a> {
    name: &'a str,
    has_library: bool,
    dependencies: &'a str,
}

#[derive(Template)]
#[template(path = "common/linked.rs")]
struct LinkedModule;

#[derive(Template)]
#[template(path = "c/linked.c")]
struct LinkedFile<'a> {
    symbol: &'a str,
    description: &'a str,
}

impl LinkedFile<'_> {
    fn pieces(&self) -> impl Iterator<Item = String> {
        self.description.as_bytes().chunks(LINE_BYTES).map(c_string)
    }
}

impl Extension {
    /// A project that builds to a shared library. Cargo tells projects that share a target folder apart only by `name`.
    pub(super) fn files(&self, model: &Model<'_>, name: &str) -> Result<Files> {
        let mut files = self.rust_files(name, true)?;
        files.extend(build_script_files(model, C_FILE)?);
        files.extend(c_files(model)?);
        if model.shim.is_some() {
            let (symbol, description) = (&model.api_symbol(), &model.description_json());
            files.insert(format!("c/{C_FILE}"), render(&LinkedFile { symbol, description })?);
        }
        Ok(files)
    }

    /// A project that builds to a static library, which lacks only [`C_FILE`].
    pub(crate) fn files_without_library(&self) -> Result<Files> {
        self.rust_files(ARCHIVE_NAME, false)
    }

    fn rust_files(&self, name: &str, has_library: bool) -> Result<Files> {
        let mut files = runtime_files("bindgen-fut-runtime")?;
        files.extend(self.sources.clone());
        files.insert("src/linked.rs".into(), render(&LinkedModule)?);
        files.insert(
            "Cargo.toml".into(),
            render(&CrateManifest { name, has_library, dependencies: &self.dependencies })?,
        );
        Ok(files)
    }
}

/// The inside of a C string. Two question marks could begin a trigraph.
fn c_string(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(2 * bytes.len());
    for &byte in bytes {
        match byte {
            b'"' | b'\\' | b'?' => text.extend(['\\', char::from(byte)]),
            b' '..=b'~' => text.push(char::from(byte)),
            _ => _ = write!(text, "\\{byte:03o}"),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_text_stays_inside_a_c_string() {
        assert_eq!(super::c_string("\"\\??/\n1é".as_bytes()), r#"\"\\\?\?/\0121\303\251"#);
    }
}

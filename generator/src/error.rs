//! Errors, which are messages for people.

use std::fmt;
use std::path::Path;

use bindgen_fut_manifest::Fault;

/// Why generating failed, and what to do about it.
pub struct Error {
    message: String,
    is_diagnostic: bool,
}

/// The result of a step that may fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_diagnostic: false }
    }

    /// What the compiler said of a program.
    pub(crate) fn diagnostic(text: &str) -> Self {
        Self { message: text.trim_end().to_owned(), is_diagnostic: true }
    }

    /// Whether it is the compiler's own message, which already has a place and the word `error`.
    pub fn is_diagnostic(&self) -> bool {
        self.is_diagnostic
    }

    /// A failed operation on a file: `doing` is a verb.
    pub(crate) fn io(doing: &str, path: &Path, cause: &std::io::Error) -> Self {
        Self::new(format!("can't {doing} {}: {cause}", path.display()))
    }

    /// Lists every fault of a manifest, each on a line with its file and JSON path.
    pub(crate) fn faults(summary: &str, manifest: &Path, faults: &[Fault]) -> Self {
        let lines = faults.iter().map(|fault| format!("\n{}: {fault}", manifest.display()));
        Self::new(summary.to_owned() + &lines.collect::<String>())
    }
}

impl From<askama::Error> for Error {
    fn from(error: askama::Error) -> Self {
        Self::new(format!("can't print generated code: {error}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// The same as `Display`, so that `unwrap` and `?` in a build script print the message as it is.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}

//! From text to syntax trees.

pub mod ast;

use crate::diagnostic::Result;
use crate::source::{Files, Sources};

/// Reads and parses the prelude, the file at `main`, and all that they import.
pub fn load(_main: &std::path::Path, _files: &dyn Files, _sources: &mut Sources) -> Result<ast::Program> {
    unimplemented!()
}

//! Names, modules, types and sizes.

use crate::diagnostic::{Diagnostic, Result};
use crate::source::Sources;
use crate::syntax::ast;
use crate::typed;

/// Checks a program. `more_entries` are functions of the main file to treat as entry points.
pub fn check(
    _: &ast::Program,
    _: &Sources,
    _more_entries: &[String],
    _warnings: &mut Vec<Diagnostic>,
) -> Result<typed::Program> {
    unimplemented!()
}

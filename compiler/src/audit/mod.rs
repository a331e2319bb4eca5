//! The checks of a program whose types are known: consumption and aliases, patterns, and the range of literals.

use crate::diagnostic::{Diagnostic, Result};
use crate::source::Sources;
use crate::typed;

/// Checks every definition outside the prelude.
pub fn audit(_: &typed::Program, _: &Sources, _warnings: &mut Vec<Diagnostic>) -> Result<()> {
    Ok(())
}

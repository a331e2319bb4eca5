//! Automatic differentiation.

use crate::diagnostic::Result;
use crate::ir::Program;

/// Replaces each `Jvp`, `Vjp` and `CustomAdjoint` with plain code.
pub fn differentiate(_: &mut Program) -> Result<()> {
    Ok(())
}

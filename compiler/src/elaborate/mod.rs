//! From the typed program to the tree IR.

use crate::diagnostic::Result;
use crate::source::Sources;
use crate::{ir, typed};

/// With `safe`, `#[unsafe]` is ignored.
pub fn elaborate(_: &typed::Program, _: &Sources, _safe: bool) -> Result<ir::Program> {
    unimplemented!()
}

//! From the tree IR to a C library.

use crate::ir::Program;
use crate::source::Sources;
use crate::{CApi, Library};

/// The program has no derivative left in it.
pub fn library(_: Program, _: &Sources, _: CApi) -> Library {
    unimplemented!()
}

//! From the tree IR to a C library.
//!
//! ```text
//! layout ▶ ownership ▶ lower ▶ CodeBuilder ▶ c        api: the functions around that code, and the manifest
//! ```

mod api;
mod c;
mod calls;
mod code;
mod flow;
mod layout;
mod lower;
mod ownership;

use crate::ir::Program;
use crate::source::Sources;
use crate::{CApi, Library};

/// How the first line of a C file and the manifest's `version` name this compiler.
const VERSION: &str = concat!("bindgen-fut ", env!("CARGO_PKG_VERSION"));

/// The program has no derivative left in it.
pub fn library(program: Program, sources: &Sources, c_api: CApi) -> Library {
    let calls = calls::Calls::of(&program);
    let mut builder = c::CBuilder::default();
    let lowered = lower::lower(&program, &calls, sources, &mut builder);
    let api = api::Api::of(&program, &calls, &lowered, &builder, c_api);
    let header = c::header(&api.declarations);
    let source = c::source(&header, &calls, &lowered, builder, &api.definitions);
    Library { source, header, manifest: api.manifest }
}

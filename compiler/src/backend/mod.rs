//! From the tree IR to a C library.
//!
//! ```text
//! layout ▶ schedule ▶ ownership ▶ lower ▶ CodeBuilder ▶ c      api: the functions around that code, and the manifest
//! ```

mod api;
mod c;
mod calls;
mod code;
mod flow;
mod layout;
mod lower;
mod ownership;
mod schedule;
mod sole;

use crate::explain::Notes;
use crate::ir::Program;
use crate::source::Sources;
use crate::{Library, Options};

/// How the first line of a C file and the manifest's `version` name this compiler.
const VERSION: &str = concat!("bindgen-fut ", env!("CARGO_PKG_VERSION"));

/// The program's bulk operations are sweeps, and it has no derivative left in it.
pub fn library(program: &Program, sources: &Sources, options: &Options, mut notes: Notes) -> Library {
    let layouts = layout::layouts(program);
    let schedules = schedule::schedules(program, &layouts, options, &mut notes);
    let calls = calls::Calls::of(program, &schedules);
    let mut builder = c::CBuilder::default();
    let lowered = lower::lower(program, (&layouts, &schedules), &calls, sources, &mut builder);
    let api = api::Api::of(program, &calls, &lowered, &builder, options);
    let header = c::header(&api.declarations, options.backend);
    let source = c::source(&header, &calls, &lowered, builder, &api.definitions, options.backend);
    Library { source, header, manifest: api.manifest, explanation: notes.render(sources) }
}

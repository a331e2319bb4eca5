//! From the tree IR to a C library, or to code in memory.
//!
//! ```text
//! layout ▶ schedule ▶ ownership ▶ lower ▶ CodeBuilder ▶ c │ jit      api: the functions around that code, and the manifest
//! ```

mod api;
mod c;
mod calls;
mod code;
mod device_code;
mod flow;
#[cfg(feature = "jit")]
pub mod jit;
mod layout;
mod lower;
mod math;
mod ownership;
mod portable;
mod schedule;
mod sole;
mod target;

use bindgen_fut_manifest::Manifest;

use self::api::Api;
use self::calls::Calls;
use self::code::CodeBuilder;
use self::lower::Lowered;
use self::portable::Portable;
pub use self::target::widest_target;
use crate::explain::Notes;
use crate::ir::Program;
use crate::options::Options;
use crate::source::Sources;

/// How the first line of a C file and the manifest's `version` name this compiler.
const VERSION: &str = concat!("bindgen-fut ", env!("CARGO_PKG_VERSION"));

/// A compiled program.
#[derive(Clone, Debug)]
pub struct Library {
    /// The `.c` file, which needs no other.
    pub source: String,
    /// The `.h` file.
    pub header: String,
    /// The `.json` file.
    pub manifest: Manifest,
    /// What was fused and chosen for each loop, by line of source.
    pub explanation: String,
}

/// What goes with the routines that a builder has been given.
struct Built {
    calls: Calls,
    lowered: Lowered,
    api: Api,
    explanation: String,
}

/// The program's bulk operations are sweeps, and it has no derivative left in it.
fn build(
    program: &Program,
    sources: &Sources,
    options: &Options,
    mut notes: Notes,
    code: &mut dyn CodeBuilder,
) -> Built {
    let layouts = layout::layouts(program, options.backend.is_gpu());
    let portable = options.backend.is_gpu().then(|| Portable::of(program));
    let schedules = schedule::schedules(program, &layouts, options, &mut notes, portable.as_ref());
    let calls = Calls::of(program, &schedules);
    let lowered = lower::lower(program, (&layouts, &schedules), (&calls, portable.as_ref()), sources, code);
    let api = Api::of(program, &calls, &lowered, options);
    Built { calls, lowered, api, explanation: notes.render(sources) }
}

/// A C library.
pub fn library(program: &Program, sources: &Sources, options: &Options, notes: Notes) -> Library {
    let mut builder = c::CBuilder::new(options.backend);
    let Built { calls, lowered, api, explanation } = build(program, sources, options, notes, &mut builder);
    let (header, source) = c::files(&api, &calls, &lowered, builder, options.backend);
    Library { source, header, manifest: api.manifest, explanation }
}

//! Names, modules, types and sizes.
//!
//! [`modules`] goes through the declarations. Each definition is then checked in two passes: [`types`] resolves its
//! names and infers its types while ignoring sizes, and [`sizes`] goes over it again to infer the sizes and build the
//! typed tree. Sizes are inferred in the order of the text, and so need every type to be known from the start.

mod context;
mod definition;
mod dialect;
mod divergence;
mod entry;
mod env;
mod modules;
mod query;
mod recursion;
mod rewrite;
mod scope;
mod sizes;
mod types;
mod written;

pub use dialect::Preference;
use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, Result};
use crate::source::Sources;
use crate::syntax::{self, ast};
use crate::typed;

/// Checks a program. `more_entries` are functions of the main file to treat as entry points.
pub fn check(
    program: &ast::Program,
    sources: &Sources,
    more_entries: &[String],
    preference: Preference,
    warnings: &mut Vec<Diagnostic>,
) -> Result<typed::Program> {
    let attempt = |skipped| {
        let mut checker = modules::Checker::new(more_entries, preference, skipped);
        (checker.program(program, sources), checker)
    };
    let (outcome, mut checker) = match attempt(syntax::unreached(program, sources)) {
        // An error may suggest any name in the prelude.
        (Err(_), _) => attempt(FxHashSet::default()),
        checked => checked,
    };
    warnings.append(&mut checker.cx.warnings);
    outcome.map(|()| typed::Program { items: checker.items, entries: checker.entries, names: checker.cx.names })
}

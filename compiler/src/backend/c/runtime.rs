//! The fixed C in `runtime/`, less the functions that a program doesn't use.
//!
//! Those files have a blank line between top-level items and none inside one, and define a function before its use.

use rustc_hash::FxHashSet;

use crate::Backend;

const FILES: [&str; 10] = [
    include_str!("../../../runtime/platform.c"),
    include_str!("../../../runtime/context.c"),
    include_str!("../../../runtime/memory.c"),
    include_str!("../../../runtime/profile.c"),
    include_str!("../../../runtime/vectors.c"),
    include_str!("../../../runtime/stack.c"),
    include_str!("../../../runtime/scalars.c"),
    include_str!("../../../runtime/values.c"),
    include_str!("../../../runtime/opaques.c"),
    include_str!("../../../runtime/entries.c"),
];

const POOL: &str = include_str!("../../../runtime/pool.c");
const BLAS: [&str; 2] = [include_str!("../../../runtime/blas.c"), include_str!("../../../runtime/cblas.c")];

pub fn needed_by(program: &str, backend: Backend, has_blas: bool) -> String {
    let (pool, products) = match backend {
        Backend::C => (None, include_str!("../../../runtime/blas_alone.c")),
        Backend::Multicore => (Some(POOL), include_str!("../../../runtime/blas_shared.c")),
    };
    let files = FILES.into_iter().chain(pool).chain(BLAS.into_iter().chain([products]).filter(|_| has_blas));
    let mut used: FxHashSet<&str> = names(program).collect();
    let mut items = Vec::new();
    for item in files.rev().flat_map(|file| file.trim_end().rsplit("\n\n")) {
        if static_function(item).is_none_or(|name| used.contains(name)) {
            used.extend(names(item));
            items.push(item);
        }
    }
    items.iter().rev().flat_map(|&item| [item, "\n\n"]).collect()
}

fn static_function(item: &str) -> Option<&str> {
    let head = item.lines().find(|line| !line.starts_with("//"))?.strip_prefix("static ")?;
    head.split_once('(')?.0.rsplit([' ', '*']).next()
}

/// The runtime's names in some C, outside its comments and strings.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let outside_strings = code.flat_map(|line| line.split('"').step_by(2));
    let words = outside_strings.flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    words.filter(|word| word.starts_with("fut_"))
}

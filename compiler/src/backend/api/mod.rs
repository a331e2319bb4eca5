//! The C API of a program and its manifest. Each function is one call of the runtime, with a description of its types.

mod entries;
mod names;
mod types;
mod values;

use bindgen_fut_manifest::Manifest;

pub use self::entries::EntryFunction;
use self::names::Namespace;
use self::types::Types;
pub use self::types::{Leaf, Meaning, Type, TypeId};
pub use self::values::{Operation, Run, ValueFunction};
use super::VERSION;
use super::calls::Calls;
use super::lower::Lowered;
use crate::ir::Program;
use crate::options::Options;

pub struct Api {
    pub types: Vec<Type>,
    pub entries: Vec<EntryFunction>,
    /// Those of one type follow one another.
    pub of_values: Vec<ValueFunction>,
    pub manifest: Manifest,
}

#[derive(Default)]
struct Builder {
    types: Types,
    names: Namespace,
    entries: Vec<EntryFunction>,
    of_values: Vec<ValueFunction>,
}

impl Api {
    pub fn of(program: &Program, calls: &Calls, lowered: &Lowered, options: &Options) -> Self {
        let mut builder = Builder { types: Types::new(), ..Builder::default() };
        let mut entries: Vec<_> = program.entries.iter().zip(&lowered.entries).collect();
        // A name that needs no mangling never gives way to one that does.
        entries.sort_by_key(|(entry, _)| (!names::fits_c(&entry.name), &entry.name));
        let entry_points = entries
            .into_iter()
            .map(|(entry, &routines)| (entry.name.clone(), builder.entry(entry, routines, calls, options.c_api)))
            .collect();
        let types = (0..builder.types.list.len()).filter_map(|id| builder.value_type(id)).collect();
        let (backend, version) = (options.backend.name().to_owned(), Some(VERSION.to_owned()));
        let (symbols, link) = (Some(program.symbols.clone()).filter(|it| !it.is_empty()), program.link.clone());
        let manifest = Manifest { backend, entry_points, types, version, symbols, link, ..Manifest::default() };
        Self { types: builder.types.list, entries: builder.entries, of_values: builder.of_values, manifest }
    }
}

impl Builder {
    fn function_name(&mut self, name: &str) -> String {
        self.names.claim(format!("futhark_{name}"))
    }
}

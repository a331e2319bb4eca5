//! The C API of a program and its manifest. Each function is one call of the runtime, with a description of its types.

mod entries;
mod names;
mod types;
mod values;

use std::collections::BTreeSet;
use std::fmt::Write;

use bindgen_fut_manifest::Manifest;

use self::names::Namespace;
use self::types::{Leaf, Meaning, TypeId, Types};
use super::VERSION;
use super::c::CBuilder;
use super::calls::Calls;
use super::lower::Lowered;
use crate::Options;
use crate::ir::Program;
use crate::scalar::Scalar;

pub struct Api {
    /// For the header.
    pub declarations: String,
    /// For the source file.
    pub definitions: String,
    pub manifest: Manifest,
}

#[derive(Default)]
struct Writer {
    types: Types,
    functions: Namespace,
    declarations: String,
    definitions: String,
    /// The types whose descriptions the definitions refer to.
    described: BTreeSet<TypeId>,
}

/// Parameters of a function, and the runtime's list of parts for them.
struct Parts {
    params: Vec<String>,
    list: String,
}

impl Api {
    pub fn of(program: &Program, calls: &Calls, lowered: &Lowered, code: &CBuilder, options: &Options) -> Self {
        let mut writer = Writer { types: Types::new(), ..Writer::default() };
        let mut entries: Vec<_> = program.entries.iter().zip(&lowered.entries).collect();
        // A name that needs no mangling never gives way to one that does.
        entries.sort_by_key(|(entry, _)| (!names::fits_c(&entry.name), &entry.name));
        writer.declarations += "\n";
        let entry_points = entries
            .into_iter()
            .map(|(entry, routines)| (entry.name.clone(), writer.entry(entry, routines, calls, code, options.c_api)))
            .collect();
        let types = (0..writer.types.list.len()).filter_map(|id| writer.value_type(id)).collect();
        let handles = writer.types.list.iter().filter(|ty| !ty.is_scalar());
        let structs: String = handles.map(|ty| format!("struct futhark_{};\n", ty.stem)).collect();
        let descriptions: String = writer.described.iter().map(|&id| writer.description(id)).collect();
        let (backend, version) = (options.backend.name().to_owned(), Some(VERSION.to_owned()));
        Self {
            declarations: format!("\n{structs}{}", writer.declarations),
            definitions: format!("\n{descriptions}{}", writer.definitions),
            manifest: Manifest { backend, entry_points, types, version, ..Manifest::default() },
        }
    }
}

impl Writer {
    /// Writes a function, which takes the context before `params`, and gives its name.
    fn function(&mut self, returns: &str, name: String, params: &[String], body: &str) -> String {
        let name = self.functions.claim(format!("futhark_{name}"));
        let params: String = params.iter().map(|param| format!(", {param}")).collect();
        let head = format!("{returns}{name}(struct futhark_context *ctx{params})");
        _ = writeln!(self.declarations, "{head};");
        _ = writeln!(self.definitions, "\n{head} {{\n  {body};\n}}");
        name
    }

    /// The address of a type's `struct fut_type`.
    fn describe(&mut self, id: TypeId) -> String {
        self.described.insert(id);
        format!("&fut_type{id}")
    }

    fn description(&self, id: TypeId) -> String {
        let form = |&Leaf { element, rank, shared, meaning }: &Leaf| {
            let (meaning, variants) = match meaning {
                Meaning::Plain if element == Scalar::Bool => ("BOOL", 0),
                Meaning::Plain => ("NUMBER", 0),
                Meaning::Unit => ("UNIT", 0),
                Meaning::Tag { variants } => ("TAG", variants),
            };
            format!("{{\"{:>4}\", {}, {rank}, {shared}, FUT_{meaning}, {variants}}}", element.name(), element.size())
        };
        let ty = &self.types.list[id];
        format!(
            "static const struct fut_form fut_forms{id}[] = {{{}}};\n\
             static const struct fut_type fut_type{id} = {{{}, {}, fut_forms{id}}};\n",
            ty.leaves.iter().map(form).collect::<Vec<_>>().join(", "),
            ty.is_scalar(),
            ty.leaves.len()
        )
    }

    /// Takes the type of each argument, and whether it is consumed.
    fn arguments(&mut self, arguments: impl IntoIterator<Item = (TypeId, bool)>) -> Parts {
        self.parts(arguments, |ty, at| {
            let address = if ty.is_scalar() { "&" } else { "" };
            (argument_param(ty, at), format!("{address}in{at}"))
        })
    }

    fn results(&mut self, results: &[TypeId]) -> Parts {
        let results = results.iter().map(|&id| (id, false));
        self.parts(results, |ty, at| (result_param(ty, at), format!("out{at}")))
    }

    /// `spell` gives the parameter at a position, and the expression for its part.
    fn parts(
        &mut self,
        parts: impl IntoIterator<Item = (TypeId, bool)>,
        spell: impl Fn(&types::Type, usize) -> (String, String),
    ) -> Parts {
        let (mut params, mut list) = (Vec::new(), "(struct fut_part[]){".to_owned());
        for (id, is_consumed) in parts {
            let (param, place) = spell(&self.types.list[id], params.len());
            params.push(param);
            _ = write!(list, "{{{}, {place}, {is_consumed}}}, ", self.describe(id));
        }
        Parts { params, list: list + "{NULL, NULL, false}}" }
    }
}

fn argument_param(ty: &types::Type, at: usize) -> String {
    format!("const {}in{at}", ty.declarator())
}

fn result_param(ty: &types::Type, at: usize) -> String {
    format!("{}*out{at}", ty.declarator())
}

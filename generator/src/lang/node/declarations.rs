//! `index.d.ts`: the types and docs of a package.
//!
//! The program's own names may hide any global, so the file names nothing outside it but `futhark` and `globalThis`.

use askama::Template;
use bindgen_fut_runtime::description::{Entry, Field, Kind, TypeId, Variant};

use super::docs;
use super::spelling::{Spelling, tuple};
use crate::Result;
use crate::lang::common;
use crate::model::Model;

#[derive(Template)]
#[template(path = "node/index.d.ts")]
struct Declarations<'m> {
    name: &'m str,
    classes: Vec<Class<'m>>,
    entries: Vec<Function>,
}

struct Class<'m> {
    name: &'m str,
    aliases: &'m [String],
    docs: Vec<String>,
    form: Form,
    /// The type of its constructor, if it is a handle.
    class_type: Option<String>,
    /// The name and the cases of the type of its arguments, if that is wider than itself.
    input: Option<(&'m str, Vec<String>)>,
}

enum Form {
    Interface { base: Option<String>, members: Vec<String> },
    Union(Vec<String>),
}

struct Function {
    docs: Vec<String>,
    signature: String,
}

pub(super) fn render(model: &Model<'_>) -> Result<String> {
    let spelling = Spelling::new(model);
    common::render(&Declarations {
        name: &model.description.name,
        classes: model.classes().into_iter().map(|(ty, name)| class(model, &spelling, ty, name)).collect(),
        entries: model.description.entries.iter().map(|entry| function(model, &spelling, entry)).collect(),
    })
}

fn function(model: &Model<'_>, spelling: &Spelling<'_>, entry: &Entry) -> Function {
    let params: Vec<String> = entry.params.iter().map(|it| format!("{}: {}", it.name, spelling.input(it.ty))).collect();
    let consumed = entry.params.iter().filter(|it| it.consumed && !model.ty(it.ty).plain);
    let consumed: Vec<String> = consumed.map(|it| format!("`{}`", it.name)).collect();
    let summary =
        if consumed.is_empty() { String::new() } else { format!("Consumes any handle in {}.", consumed.join(" and ")) };
    Function {
        docs: docs::lines(&entry.doc, &summary, &entry.signature),
        signature: format!("{}({}): {}", entry.name, params.join(", "), spelling.output(entry.result)),
    }
}

fn class<'m>(model: &'m Model<'_>, spelling: &'m Spelling<'_>, id: TypeId, name: &'m str) -> Class<'m> {
    let ty = model.ty(id);
    let handle = (!ty.plain).then(|| format!("futhark.Handle<\"{name}\">"));
    let access = if ty.plain { "" } else { "readonly " };
    let members = |fields: &[Field]| {
        fields.iter().map(|it| format!("{access}{}: {}", it.name, spelling.output(it.ty))).collect::<Vec<_>>()
    };
    let form = match &ty.kind {
        Kind::Sum(variants) => {
            let prefix = handle.map(|handle| handle + " & ").unwrap_or_default();
            let case = |variant| prefix.clone() + &variant_object(variant, |ty| spelling.output(ty));
            Form::Union(variants.iter().map(case).collect())
        }
        Kind::Array { element, rank, columns } => {
            let (output, input) = (spelling.output(*element), spelling.input(*element));
            let base = format!("futhark.OpaqueArray<\"{name}\", {output}, {input}, {rank}>");
            let length = columns.iter().all(|it| it.name != "length").then(|| "readonly length: number".to_owned());
            Form::Interface { base: Some(base), members: length.into_iter().chain(members(columns)).collect() }
        }
        Kind::Record(fields) => Form::Interface { base: handle, members: members(fields) },
        _ => Form::Interface { base: handle, members: Vec::new() },
    };
    let cases = (!ty.plain).then(|| name.to_owned()).into_iter().chain(host_forms(spelling, &ty.kind));
    Class {
        name,
        aliases: &ty.aliases,
        docs: docs::lines(&ty.doc, "", &ty.futhark),
        form,
        class_type: (!ty.plain).then(|| format!("futhark.HandleClass<{name}, {}>", spelling.input(id))),
        input: spelling.input_name(id).map(|input| (input, cases.collect())),
    }
}

/// The ways to write a value out as host data.
fn host_forms(spelling: &Spelling<'_>, kind: &Kind) -> Vec<String> {
    let object = |fields: &[Field]| {
        let members: Vec<_> = fields.iter().map(|it| format!("{}: {}", it.name, spelling.input(it.ty))).collect();
        format!("{{ {} }}", members.join("; "))
    };
    match kind {
        Kind::Record(fields) => vec![object(fields)],
        Kind::Sum(variants) => variants.iter().map(|it| variant_object(it, |ty| spelling.input(ty))).collect(),
        Kind::Array { element, rank, columns } => {
            let rows = format!("futhark.Rows<{}, {rank}>", spelling.input(*element));
            [rows].into_iter().chain((!columns.is_empty()).then(|| object(columns))).collect()
        }
        Kind::Scalar(_) | Kind::Tuple(_) | Kind::Opaque(_) => Vec::new(),
    }
}

fn variant_object(variant: &Variant, spell: impl Fn(TypeId) -> String) -> String {
    let (tag, payload) = (serde_json::Value::from(&*variant.name), tuple(variant.payload.iter().copied().map(spell)));
    format!("{{ readonly tag: {tag}; readonly payload: readonly {payload} }}")
}

//! Spelling types in a stub, where the program's own names may hide Python's.

use std::collections::HashSet;

use bindgen_fut_runtime::ScalarType;
use bindgen_fut_runtime::description::{Kind, TypeId};

use crate::model::Model;

/// The modules that a stub imports, each with the name that it goes by if that is free.
const MODULES: [(&str, &str); 5] = [
    ("builtins", "builtins"),
    ("collections.abc", "abc"),
    ("dataclasses", "dataclasses"),
    ("typing", "typing"),
    ("numpy", "np"),
];

pub(super) struct Names<'m> {
    model: &'m Model<'m>,
    /// The entries, fields and columns. Classes start with a capital, and so hide nothing that we use.
    taken: HashSet<&'m str>,
}

impl<'m> Names<'m> {
    pub(super) fn new(model: &'m Model<'m>) -> Self {
        let fields = model.description.types.iter().flat_map(|ty| match &ty.kind {
            Kind::Record(fields) | Kind::Array { columns: fields, .. } => &fields[..],
            _ => &[],
        });
        let entries = model.description.entries.iter().map(|entry| entry.name.as_str());
        Self { model, taken: fields.map(|field| field.name.as_str()).chain(entries).collect() }
    }

    /// The name in the stub of one of [`MODULES`].
    pub(super) fn module(&self, usual: &str) -> String {
        // No name of the program's ends in two underscores.
        if self.taken.contains(usual) { format!("{usual}__") } else { usual.to_owned() }
    }

    pub(super) fn imports(&self) -> Vec<String> {
        let import = |&(module, usual)| match self.module(usual) {
            name if name == module => format!("import {module}"),
            name => format!("import {module} as {name}"),
        };
        MODULES.iter().map(import).collect()
    }

    pub(super) fn builtin(&self, name: &str) -> String {
        if self.taken.contains(name) { format!("{}.{name}", self.module("builtins")) } else { name.to_owned() }
    }

    fn tuple(&self, items: Vec<String>) -> String {
        format!("{}[{}]", self.builtin("tuple"), if items.is_empty() { "()".to_owned() } else { items.join(", ") })
    }

    /// The type of a result.
    pub(super) fn output(&self, ty: TypeId) -> String {
        let ty = self.model.ty(ty);
        match (&ty.class, &ty.kind) {
            (Some(class), _) => class.clone(),
            (_, Kind::Scalar(ScalarType::Bool)) => self.builtin("bool"),
            (_, Kind::Scalar(scalar)) => self.builtin(if scalar.is_float() { "float" } else { "int" }),
            (_, Kind::Array { element, .. }) => {
                format!("Array[{}.{}]", self.module("np"), numpy_name(ScalarType::ALL[*element]))
            }
            (_, tuple) => self.tuple(tuple.parts().into_iter().map(|item| self.output(item)).collect()),
        }
    }

    /// The type of a parameter.
    pub(super) fn input(&self, id: TypeId) -> String {
        let ty = self.model.ty(id);
        match (&ty.class, &ty.kind) {
            (_, Kind::Scalar(ScalarType::Bool)) => "futhark.BoolLike".to_owned(),
            (_, Kind::Scalar(scalar)) => format!("futhark.{}Like", if scalar.is_float() { "Float" } else { "Int" }),
            (None, Kind::Array { .. }) => "futhark.ArrayLike".to_owned(),
            (None, tuple) => self.tuple(tuple.parts().into_iter().map(|item| self.input(item)).collect()),
            (Some(class), Kind::Record(_)) => format!("{class} | futhark.Fields"),
            (Some(class), Kind::Array { element, rank, columns }) => {
                let rows = nested(&format!("{}.Sequence", self.module("abc")), *rank, self.input(*element));
                format!("{class} | {rows}{}", if columns.is_empty() { "" } else { " | futhark.Columns" })
            }
            (Some(class), _) => class.clone(),
        }
    }

    /// What one index gives of an array.
    pub(super) fn row(&self, element: TypeId, rank: usize) -> String {
        nested(&self.builtin("list"), rank - 1, self.output(element))
    }
}

fn nested(container: &str, depth: usize, inner: String) -> String {
    (0..depth).fold(inner, |inner, _| format!("{container}[{inner}]"))
}

fn numpy_name(scalar: ScalarType) -> String {
    match scalar.name().split_at(1) {
        ("i", bits) => format!("int{bits}"),
        ("u", bits) => format!("uint{bits}"),
        ("f", bits) => format!("float{bits}"),
        _ => "bool".to_owned(),
    }
}

//! How TypeScript spells each type, as a result and as an argument.

use std::collections::HashMap;

use bindgen_fut_runtime::ScalarType;
use bindgen_fut_runtime::description::{Kind, TypeId};

use crate::model::Model;

pub(super) struct Spelling<'m> {
    model: &'m Model<'m>,
    /// For each class that may be given in more forms than it comes back in, the name of those forms.
    inputs: HashMap<TypeId, String>,
}

impl<'m> Spelling<'m> {
    pub(super) fn new(model: &'m Model<'m>) -> Self {
        let mut widens = Vec::new();
        for ty in &model.description.types {
            let any = |parts: &[TypeId]| parts.iter().any(|&part| widens[part]);
            widens.push(match &ty.kind {
                Kind::Scalar(scalar) => is_bigint(*scalar),
                Kind::Array { .. } => true,
                Kind::Opaque(_) => false,
                _ if !ty.plain => true,
                Kind::Sum(variants) => variants.iter().any(|variant| any(&variant.payload)),
                kind => any(&kind.parts()),
            });
        }
        let mut scope = model.class_scope();
        let classes = model.classes().into_iter().filter(|&(ty, _)| widens[ty]);
        let inputs = classes.map(|(ty, name)| (ty, scope.claim(format!("{}Input", name.trim_end_matches('_')))));
        Self { model, inputs: inputs.collect() }
    }

    pub(super) fn input_name(&self, ty: TypeId) -> Option<&str> {
        self.inputs.get(&ty).map(String::as_str)
    }

    pub(super) fn output(&self, ty: TypeId) -> String {
        let ty = self.model.ty(ty);
        match &ty.kind {
            Kind::Scalar(ScalarType::Bool) => "boolean".to_owned(),
            Kind::Scalar(scalar) if is_bigint(*scalar) => "bigint".to_owned(),
            Kind::Scalar(_) => "number".to_owned(),
            Kind::Tuple(items) => tuple(items.iter().map(|&item| self.output(item))),
            Kind::Array { element, rank, .. } if ty.class.is_none() => {
                format!("FutharkArray<\"{}\", {rank}>", ScalarType::ALL[*element])
            }
            _ => ty.class.clone().unwrap_or_default(),
        }
    }

    pub(super) fn input(&self, id: TypeId) -> String {
        let ty = self.model.ty(id);
        match &ty.kind {
            Kind::Scalar(scalar) if is_bigint(*scalar) => "number | bigint".to_owned(),
            Kind::Tuple(items) => format!("readonly {}", tuple(items.iter().map(|&item| self.input(item)))),
            Kind::Array { element, rank, .. } if ty.class.is_none() => {
                format!("futhark.ArrayInput<\"{}\", {rank}>", ScalarType::ALL[*element])
            }
            _ => self.input_name(id).map_or_else(|| self.output(id), str::to_owned),
        }
    }
}

fn is_bigint(scalar: ScalarType) -> bool {
    matches!(scalar, ScalarType::I64 | ScalarType::U64)
}

pub(super) fn tuple(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

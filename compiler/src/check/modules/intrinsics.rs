//! What is in scope before the prelude: the scalar types, the module `intrinsics`, and its operators.

use std::rc::Rc;

use super::Checker;
use crate::check::env::{Module, Term, TypeBinding};
use crate::check::types::{Class, Scalars};
use crate::diagnostic::Result;
use crate::scalar::Scalar;
use crate::syntax::ast;
use crate::typed::{Item, Lifting, Type, TypeDefinition, TypeParam};

impl Checker<'_> {
    pub(super) fn built_ins(&mut self, specs: &[ast::Spec]) -> Result<()> {
        for scalar in Scalar::ALL {
            let definition = TypeDefinition { params: Vec::new(), body: Type::Scalar(scalar).into() };
            self.cx.scope.bind_type(&scalar.name().into(), Rc::new(TypeBinding::new(Lifting::None, definition)));
        }
        self.intrinsics = self.specs(specs)?.1;
        let terms = self.intrinsics.terms.iter();
        let mut values: Vec<_> = terms
            .filter_map(|(name, term)| if let Term::Value(value) = term { Some((name, value)) } else { None })
            .collect();
        values.sort_by_key(|(_, value)| value.id);
        for (name, value) in values {
            self.items.push(Item::Intrinsic {
                id: value.id,
                name: name.clone(),
                type_params: value.scheme.params.clone(),
            });
            if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
                self.cx.scope.bind_term(name, Term::Value(value.clone()));
            }
            match &**name {
                "+" => self.cx.plus = Some(value.id),
                "-" => self.cx.minus = Some(value.id),
                "&&" | "||" => self.cx.short_circuits.push(value.id),
                _ => {}
            }
            for &param in &value.scheme.params {
                if let TypeParam::Type(id) = param {
                    self.cx.classes.extend(class(&self.cx.names.types[id.0 as usize].0).map(|class| (id, class)));
                }
            }
        }
        self.cx.scope.bind_term(&"intrinsics".into(), Term::Module(Module::Plain(self.intrinsics.clone())));
        Ok(())
    }
}

/// What a type parameter of this name takes.
fn class(name: &str) -> Option<Class> {
    match name {
        "number" => Some(Class::Scalars(Scalars::NUMBERS)),
        "integer" => Some(Class::Scalars(Scalars::INTEGERS)),
        "ordered" => Some(Class::Scalars(Scalars::ALL)),
        "comparable" => Some(Class::Comparable),
        _ => None,
    }
}

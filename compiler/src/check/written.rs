//! Types as they were written, from which the C API takes its names.

use std::rc::Rc;

use super::scope::{Scope, dotted};
use crate::syntax::ast::{self, PatternKind, TypeArg, TypeKind};
use crate::typed::{Name, Written, compare_fields, show_record};

pub fn of_type(scope: &Scope, ty: &ast::Type) -> Rc<Written> {
    Rc::new(match &ty.kind {
        TypeKind::Named(path, _) => match scope.ty(path) {
            Ok(binding) if binding.is_parameter => Written::Unknown,
            Ok(binding) => {
                Written::Named { text: text(ty), doc: binding.doc.to_string(), definition: binding.written.clone() }
            }
            Err(_) => Written::Unknown,
        },
        TypeKind::Array(_, row) => Written::Array(of_type(scope, row)),
        TypeKind::Record(fields) => {
            record(fields.iter().map(|(field, ty)| (field.name.clone(), of_type(scope, ty))).collect())
        }
        TypeKind::Sum(constructors) => {
            let payload = |types: &[ast::Type]| types.iter().map(|ty| of_type(scope, ty)).collect();
            let mut constructors: Vec<_> =
                constructors.iter().map(|(name, types)| (name.name.clone(), payload(types))).collect();
            constructors.sort_by(|a, b| a.0.cmp(&b.0));
            Written::Sum(constructors)
        }
        TypeKind::Function { .. } => Written::Unknown,
        TypeKind::Unique(inner) | TypeKind::Exists(_, inner) => return of_type(scope, inner),
    })
}

/// None if the pattern has no annotation anywhere.
pub fn of_pattern(scope: &Scope, pattern: &ast::Pattern) -> Option<Rc<Written>> {
    match &pattern.kind {
        PatternKind::Ascribe(_, ty) => Some(of_type(scope, ty)),
        PatternKind::Record(fields) => {
            let parts: Vec<_> =
                fields.iter().map(|(field, part)| (field.name.clone(), of_pattern(scope, part))).collect();
            parts.iter().any(|(_, part)| part.is_some()).then(|| {
                let known =
                    parts.into_iter().map(|(name, part)| (name, part.unwrap_or_else(|| Rc::new(Written::Unknown))));
                Rc::new(record(known.collect()))
            })
        }
        PatternKind::Wildcard | PatternKind::Name(_) | PatternKind::Literal(..) | PatternKind::Constructor(..) => None,
    }
}

fn record(mut fields: Vec<(Name, Rc<Written>)>) -> Written {
    fields.sort_by(|a, b| compare_fields(&a.0, &b.0));
    Written::Record(fields)
}

/// A type without its sizes and stars.
fn text(ty: &ast::Type) -> String {
    match &ty.kind {
        TypeKind::Named(path, args) => args.iter().fold(dotted(path), |text, arg| match arg {
            TypeArg::Size(..) => text,
            TypeArg::Type(ty) => text + " " + &argument(ty),
        }),
        TypeKind::Array(_, row) if matches!(row.kind, TypeKind::Array(..)) => format!("[]{}", text(row)),
        TypeKind::Array(_, row) => format!("[]{}", argument(row)),
        TypeKind::Record(fields) => {
            show_record(fields.iter().map(|(field, ty)| (&field.name, text(ty))).collect(), ": ")
        }
        TypeKind::Sum(constructors) => {
            let constructor = |(name, payload): &(ast::Ident, Vec<ast::Type>)| {
                payload.iter().fold(format!("#{}", name.name), |text, ty| text + " " + &argument(ty))
            };
            constructors.iter().map(constructor).collect::<Vec<_>>().join(" | ")
        }
        TypeKind::Function { param, result, .. } => format!("{} -> {}", argument(param), text(result)),
        TypeKind::Unique(inner) | TypeKind::Exists(_, inner) => text(inner),
    }
}

fn argument(ty: &ast::Type) -> String {
    let text = text(ty);
    let is_atom = matches!(ty.kind, TypeKind::Record(_)) || !text.contains([' ', '[', '#']);
    if is_atom { text } else { format!("({text})") }
}

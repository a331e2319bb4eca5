//! Entry points, whose types must make sense to a caller that is not Futhark.

use std::rc::Rc;

use super::context::Context;
use super::query::{is_higher_order, surely_witnesses, witnesses};
use super::sizes::function_type;
use super::written;
use crate::diagnostic::{Diagnostic, Result};
use crate::syntax::ast::{self, TypeKind};
use crate::typed::{Definition, Entry, Type, TypeParam};

pub fn entry(cx: &Context, binding: &ast::FunctionBinding, definition: Rc<Definition>, doc: &str) -> Result<Entry> {
    let whole = function_type(&definition.function);
    let refuse = |message: &str| {
        Diagnostic::new(binding.name.span, message).note(format!("its type is {}", cx.names.show(&whole)))
    };
    if definition.type_params.iter().any(|param| matches!(param, TypeParam::Type(_))) {
        return Err(refuse("an entry point can't be polymorphic").hint("annotate it with the types to use"));
    }
    let (mut params, mut result) = (Vec::new(), &whole);
    while let Type::Function(function) = result {
        params.push(&function.param);
        result = &function.result.ty;
    }
    if params.iter().chain([&result]).any(|ty| is_higher_order(cx, ty)) {
        return Err(refuse("an entry point can't take or return a function"));
    }
    for (at, &param) in definition.type_params.iter().enumerate() {
        let TypeParam::Size(id) = param else { continue };
        let can_read = if at < binding.type_params.len() { surely_witnesses } else { witnesses };
        if !params.iter().any(|ty| can_read(ty, id)) {
            let message = format!("the size `{}` of this entry point can't be read off any argument", cx.name(id));
            return Err(refuse(&message).hint("pass it as an `i64` parameter"));
        }
    }

    let mut written_params: Vec<_> = binding.params.iter().map(|param| written::of_pattern(&cx.scope, param)).collect();
    let mut written_result = binding.result.as_ref();
    while let Some(TypeKind::Function { param, result, .. }) = written_result.map(|ty| &ty.kind) {
        written_params.push(Some(written::of_type(&cx.scope, param)));
        written_result = Some(result);
    }
    // An abbreviation for a function type names neither the parameters nor the result.
    let written_result =
        written_result.filter(|_| written_params.len() == params.len()).map(|ty| written::of_type(&cx.scope, ty));
    written_params.resize(params.len(), None);
    Ok(Entry { name: binding.name.name.clone(), doc: doc.to_owned(), definition, written_params, written_result })
}

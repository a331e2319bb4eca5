//! Takes a value, a type abbreviation or a value's spec through both passes.

use std::rc::Rc;

use super::context::{Context, Role};
use super::env::{Scheme, TypeBinding, Value};
use super::query::{free_vars, is_too_large, lifting_of, witnesses};
use super::sizes::{Sizing, Undetermined, function_type, unused_size_param};
use super::types::{Inference, too_large};
use super::{recursion, written};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::syntax::ast::{self, Ident};
use crate::typed::{Definition, Lifting, ResultType, TypeDefinition, TypeParam};

/// A top-level value, as one dialect reads it.
pub struct Checked {
    pub definition: Definition,
    pub value: Value,
    /// The first place where its own name means an earlier binding.
    pub earlier_use: Option<Span>,
    pub warnings: Vec<Diagnostic>,
}

pub fn value(cx: &mut Context, binding: &ast::FunctionBinding) -> Result<Checked> {
    cx.restart_made_up_names();
    let mut inference = Inference::new(cx);
    inference.definition(binding)?;
    let (earlier_use, warnings) = (inference.earlier_use, inference.unused_names());
    let mut sizing = Sizing::new(inference);
    let mut definition = sizing.definition(binding)?;
    sizing.finish_function(Rc::make_mut(&mut definition.function), Undetermined::Refuse)?;
    if definition.is_recursive {
        recursion::check(cx, &mut definition)?;
    }
    let Definition { id, type_params, function, .. } = &definition;
    let sizes = type_params.iter().filter_map(|param| if let TypeParam::Size(id) = param { Some(id) } else { None });
    if function.params.is_empty() {
        if sizes.clone().next().is_some() && !function.result.exists.is_empty() {
            return Err(Diagnostic::new(binding.name.span, "a constant with size parameters can't have unknown sizes")
                .note(format!("its type is {}", cx.names.show_result(&function.result)))
                .hint("give it a parameter, such as `()`"));
        }
        function.result.exists.iter().for_each(|&id| cx.set_role(id, Role::GLOBAL));
    }
    // The sizes that were inferred are numbered in the order in which they appear in the type.
    cx.restart_made_up_names();
    let written = binding.type_params.iter().filter(|param| matches!(param, ast::TypeParam::Size(_))).count();
    for id in sizes.skip(written).chain(&function.result.exists) {
        cx.names.vars[id.0 as usize].0 = cx.make_up_name();
    }
    cx.set_role(*id, Role::GLOBAL);
    let scheme = Scheme::new(type_params.clone(), function_type(function));
    let result_is_written = function.result_is_written;
    let value = Value { id: *id, scheme, result_is_written };
    Ok(Checked { definition, value, earlier_use, warnings })
}

/// A type that is in no expression, with its parameters and what it is declared to hide.
fn standalone(cx: &mut Context, params: &[ast::TypeParam], written: &ast::Type) -> Result<(TypeDefinition, Lifting)> {
    cx.restart_made_up_names();
    let mut inference = Inference::new(cx);
    let params = inference.type_params(params)?;
    inference.annotation(written)?;
    inference.settle(None)?;
    let lifting = inference.facts.annotations[written].lifting;
    let mut sizing = Sizing::new(inference);
    sizing.bring_sizes_into_scope(&params);
    let body = sizing.annotation(written)?;
    if is_too_large(&body.ty) {
        return Err(too_large(written.span));
    }
    Ok((TypeDefinition { params, body: sizing.finish_type(&body)? }, lifting))
}

pub fn abbreviation(
    cx: &mut Context,
    name: &Ident,
    lifting: Lifting,
    params: &[ast::TypeParam],
    ty: &ast::Type,
) -> Result<TypeBinding> {
    let mark = cx.scope.mark();
    let (definition, declared) = standalone(cx, params, ty)?;
    let written = Some(written::of_type(&cx.scope, ty));
    cx.scope.leave(mark);
    let ResultType { exists, ty: body, .. } = &definition.body;
    if let Some(&id) = exists.iter().find(|&&id| !witnesses(body, id)) {
        return Err(Diagnostic::new(cx.span(id), "a function's parameter can't have an anonymous size here")
            .hint(format!("give `{}` a size parameter", name.name)));
    }
    // A name counts as it was declared, though a `with` may have made it a type that hides more.
    let needed = declared.max(if exists.is_empty() { Lifting::None } else { Lifting::Size });
    if needed > lifting {
        let (what, keyword) =
            if needed == Lifting::Size { ("hides sizes", "type~") } else { ("may hold a function", "type^") };
        return Err(Diagnostic::new(
            name.span,
            format!("the type `{}` {what}, so it must be declared with `{keyword}`", name.name),
        ));
    }
    let free = free_vars(body);
    for &param in &definition.params {
        match param {
            TypeParam::Size(id) if !free.contains(&id) => return Err(unused_size_param(cx, id)),
            _ => {}
        }
    }
    Ok(TypeBinding { written, ..TypeBinding::new(lifting, definition) })
}

pub fn spec(cx: &mut Context, name: &Ident, params: &[ast::TypeParam], ty: &ast::Type) -> Result<Value> {
    let mark = cx.scope.mark();
    let (TypeDefinition { params, body }, _) = standalone(cx, params, ty)?;
    cx.scope.leave(mark);
    if let Some(&id) = body.exists.first() {
        return Err(Diagnostic::new(
            cx.span(id),
            "in a module type, only a function's result can have an anonymous size",
        )
        .hint(format!("add a size parameter, as in `val {} [n] : …`", name.name)));
    }
    let id = cx.new_var(name.name.clone(), name.span, Role::GLOBAL);
    Ok(Value { id, scheme: Scheme::new(params, body.ty), result_is_written: true })
}

/// What the right-hand side of an abbreviation really hides.
pub fn needed_lifting(cx: &Context, body: &ResultType) -> Lifting {
    lifting_of(cx, &body.ty).max(if body.exists.is_empty() { Lifting::None } else { Lifting::Size })
}

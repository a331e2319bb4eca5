//! The limits on recursion, which let every function that is passed as an argument be known when compiling.

use std::rc::Rc;

use super::context::Context;
use super::query::is_higher_order;
use super::rewrite::own_args;
use crate::diagnostic::{Diagnostic, Result};
use crate::typed::{Definition, Expr, ExprKind, Param, Pattern, PatternKind, Type, TypeArg, TypeParam, VarId};

struct Recursion<'r> {
    cx: &'r Context,
    id: VarId,
    type_params: &'r [TypeParam],
    params: &'r [Param],
    takes_functions: bool,
    error: Option<Diagnostic>,
}

/// Checks a recursive definition, and completes the type arguments of its uses of itself.
pub fn check(cx: &Context, definition: &mut Definition) -> Result<()> {
    let function = Rc::make_mut(&mut definition.function);
    if is_higher_order(cx, &function.result.ty) {
        return Err(Diagnostic::new(definition.span, "a recursive function can't return a function")
            .note(format!("its result is of type {}", cx.names.show(&function.result.ty)))
            .hint("give it more parameters"));
    }
    let (id, type_params, params) = (definition.id, &definition.type_params, &function.params);
    let takes_functions = params.iter().any(|param| is_higher_order(cx, &param.pattern.ty));
    let mut recursion = Recursion { cx, id, type_params, params, takes_functions, error: None };
    recursion.expr(&mut function.body, false);
    recursion.error.map_or(Ok(()), Err)
}

impl Recursion<'_> {
    fn expr(&mut self, expr: &mut Expr, is_called: bool) {
        match &mut expr.kind {
            ExprKind::Var(id, args) if *id == self.id => {
                // The written size parameters come before the inferred ones, and only they have arguments so far.
                let mut chosen = std::mem::replace(args, own_args(self.type_params)).into_iter();
                args.iter_mut()
                    .filter(|arg| matches!(arg, TypeArg::Size(_)))
                    .zip(&mut chosen)
                    .for_each(|(arg, size)| *arg = size);
                if self.takes_functions && !is_called {
                    let message =
                        format!("`{}` takes a function, so it must have all its arguments here", self.cx.name(self.id));
                    self.error.get_or_insert(Diagnostic::new(expr.span, message).note("this is a recursive use"));
                }
            }
            ExprKind::Apply { function, arguments, .. } if matches!(function.kind, ExprKind::Var(id, _) if id == self.id) =>
            {
                self.expr(function, arguments.len() >= self.params.len());
                for (param, argument) in self.params.iter().zip(arguments) {
                    if !self.passes_on(&param.pattern, &argument.value) {
                        let error = Diagnostic::new(
                            argument.value.span,
                            "a recursive call must pass on the function that it was given",
                        );
                        self.error.get_or_insert(error.related(param.pattern.span, "it was given this"));
                    }
                    self.expr(&mut argument.value, false);
                }
            }
            _ => expr.each_child_mut(&mut |child| self.expr(child, false)),
        }
    }

    /// Whether every function in an argument is the one in the same place of the parameter.
    fn passes_on(&self, param: &Pattern, argument: &Expr) -> bool {
        match (&param.kind, &argument.kind, &param.ty) {
            _ if !is_higher_order(self.cx, &param.ty) => true,
            (PatternKind::Var(param), ExprKind::Var(argument, _), _) => param == argument,
            (PatternKind::Record(parts), ExprKind::Record(values), Type::Record(fields)) => {
                let value = |name| values.iter().find(|(other, _)| other == name);
                parts
                    .iter()
                    .zip(&**fields)
                    .all(|(part, (name, _))| value(name).is_some_and(|(_, value)| self.passes_on(part, value)))
            }
            _ => false,
        }
    }
}

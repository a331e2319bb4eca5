//! The checks of a program whose types are known: consumption and aliases, patterns, and the range of literals.

mod consumption;
mod coverage;
mod literals;

use crate::diagnostic::Result;
use crate::source::Sources;
use crate::typed::{self, Binding, Expr, ExprKind, Function, Item, Link, LoopForm};

/// Checks every definition outside the prelude.
pub fn audit(program: &typed::Program, sources: &Sources) -> Result<()> {
    items(&program.items, sources, &mut consumption::Checker::new(&program.names))
}

fn items(list: &[Item], sources: &Sources, consumption: &mut consumption::Checker) -> Result<()> {
    for item in list {
        match item {
            Item::Value(definition) if !sources.file(definition.span.file).in_prelude => {
                params(&definition.function)?;
                patterns_and_literals(&definition.function.body, sources)?;
                consumption.definition(definition)?;
            }
            Item::Functor(_, body) => items(body, sources, consumption)?,
            Item::Apply { results, .. } => {
                for link in results {
                    if let Link::Value { to, from } = *link {
                        consumption.link(to, from);
                    }
                }
            }
            Item::Value(_) | Item::Intrinsic { .. } | Item::Type(..) => {}
        }
    }
    Ok(())
}

fn params(function: &Function) -> Result<()> {
    function.params.iter().try_for_each(|param| coverage::irrefutable(&param.pattern))
}

fn patterns_and_literals(expr: &Expr, sources: &Sources) -> Result<()> {
    match &expr.kind {
        ExprKind::Literal(value) => literals::check(*value, false, expr, sources)?,
        ExprKind::Negate(inner) => {
            if let ExprKind::Literal(value) = inner.kind {
                return literals::check(value, true, inner, sources);
            }
        }
        ExprKind::Lambda(function) => params(function)?,
        ExprKind::Let(bindings, _) => bindings.iter().try_for_each(|binding| match binding {
            Binding::Value { pattern, .. } => coverage::irrefutable(pattern),
            Binding::Function(local) => params(&local.function),
        })?,
        ExprKind::Match(value, cases) => coverage::exhaustive(&value.ty, cases, expr.span)?,
        ExprKind::Loop(repeat) => {
            coverage::irrefutable(&repeat.param.pattern)?;
            if let LoopForm::In(element, _) = &repeat.form {
                coverage::irrefutable(element)?;
            }
        }
        _ => {}
    }
    let mut children = Vec::new();
    expr.each_child(&mut |child| children.push(child));
    children.into_iter().try_for_each(|child| patterns_and_literals(child, sources))
}

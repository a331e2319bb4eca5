//! The checks of a program whose types are known: consumption and aliases, patterns, and the range of literals.

mod consumption;
mod coverage;
mod literals;

use crate::diagnostic::{Diagnostic, Result};
use crate::source::Sources;
use crate::typed::{self, Binding, Expr, ExprKind, Function, Index, Item, Link, LoopForm, Step};

/// Checks every definition outside the prelude.
pub fn audit(program: &typed::Program, sources: &Sources, _warnings: &mut Vec<Diagnostic>) -> Result<()> {
    items(&program.items, sources, &mut consumption::Checker::new(&program.names))
}

fn items(list: &[Item], sources: &Sources, consumption: &mut consumption::Checker) -> Result<()> {
    for item in list {
        match item {
            Item::Value(definition) if !sources.file(definition.span.file).in_prelude => {
                function(&definition.function, sources)?;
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

fn function(function: &Function, sources: &Sources) -> Result<()> {
    function.params.iter().try_for_each(|param| coverage::irrefutable(&param.pattern))?;
    patterns_and_literals(&function.body, sources)
}

fn patterns_and_literals(expr: &Expr, sources: &Sources) -> Result<()> {
    let visit = |inner: &Expr| patterns_and_literals(inner, sources);
    match &expr.kind {
        ExprKind::Literal(value) => literals::check(*value, false, expr, sources),
        ExprKind::Negate(inner) => match inner.kind {
            ExprKind::Literal(value) => literals::check(value, true, inner, sources),
            _ => visit(inner),
        },
        ExprKind::String(_) | ExprKind::Var(..) | ExprKind::Hole => Ok(()),
        ExprKind::Record(fields) => fields.iter().try_for_each(|(_, field)| visit(field)),
        ExprKind::Array(items) | ExprKind::Constructor(_, items) => items.iter().try_for_each(visit),
        ExprKind::Range { start, second, end, .. } => {
            [&**start].into_iter().chain(second.as_deref()).chain([&**end]).try_for_each(visit)
        }
        ExprKind::Field(inner, _) | ExprKind::Not(inner) | ExprKind::Coerce(inner) | ExprKind::Attribute(_, inner) => {
            visit(inner)
        }
        ExprKind::Index(array, indexes) => [&**array].into_iter().chain(index_parts(indexes)).try_for_each(visit),
        ExprKind::Update { target, steps, value } => {
            [&**target].into_iter().chain(step_parts(steps)).chain([&**value]).try_for_each(visit)
        }
        ExprKind::And(first, second)
        | ExprKind::Or(first, second)
        | ExprKind::Assert { condition: first, body: second } => visit(first).and_then(|()| visit(second)),
        ExprKind::Apply { function, arguments, .. } => {
            [&**function].into_iter().chain(arguments.iter().map(|argument| &argument.value)).try_for_each(visit)
        }
        ExprKind::RightSection { operator, right } => visit(operator).and_then(|()| visit(&right.value)),
        ExprKind::Lambda(lambda) => function(lambda, sources),
        ExprKind::Let(bindings, body) => {
            bindings.iter().try_for_each(|binding| match binding {
                Binding::Value { pattern, value, .. } => coverage::irrefutable(pattern).and_then(|()| visit(value)),
                Binding::Function(local) => function(&local.function, sources),
            })?;
            visit(body)
        }
        ExprKind::If { condition, then, otherwise } => [&**condition, then, otherwise].into_iter().try_for_each(visit),
        ExprKind::Match(value, cases) => {
            coverage::exhaustive(&value.ty, cases, expr.span)?;
            [&**value].into_iter().chain(cases.iter().map(|(_, body)| body)).try_for_each(visit)
        }
        ExprKind::Loop(repeat) => {
            coverage::irrefutable(&repeat.param.pattern)?;
            if let LoopForm::In(element, _) = &repeat.form {
                coverage::irrefutable(element)?;
            }
            let (LoopForm::Below(_, control) | LoopForm::In(_, control) | LoopForm::While(control)) = &repeat.form;
            [&repeat.initial, control, &repeat.body].into_iter().try_for_each(visit)
        }
    }
}

fn index_parts(indexes: &[Index<Expr>]) -> impl Iterator<Item = &Expr> {
    let parts = indexes.iter().flat_map(|index| match index {
        Index::At(position) => [Some(position), None, None],
        Index::Slice { start, end, stride } => [start.as_ref(), end.as_ref(), stride.as_ref()],
    });
    parts.flatten()
}

fn step_parts(steps: &[Step<Expr>]) -> impl Iterator<Item = &Expr> {
    steps.iter().flat_map(|step| match step {
        Step::Field(_) => index_parts(&[]),
        Step::Index(indexes) => index_parts(indexes),
    })
}

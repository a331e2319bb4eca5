//! The bodies of functions, and what their results may alias.

use std::rc::Rc;

use super::graph::Owner;
use super::value::{Promise, Value, starred, stars_from};
use super::{COPY_HINT, Checker, Obstacle};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::typed::{Expr, ExprKind, Function, Stars, Type};

impl Checker<'_> {
    /// Checks a function or a constant, and gives its value as a function. A top-level one promises no more than
    /// its written result does, so that its body can change. All the uses of a local one are at hand.
    pub(super) fn function(&mut self, function: &Function, is_local: bool) -> Result<Value> {
        let (promise, captures) = self.in_scope("function", |checker| checker.body(function, is_local))?;
        let closure = self.graph.union(captures.into_iter().map(|(node, _)| node).collect());
        Ok(Value::Function { closure, promise })
    }

    fn body(&mut self, function: &Function, is_local: bool) -> Result<Option<Rc<Promise>>> {
        let Function { params, result, result_is_written, body } = function;
        for param in params {
            let value = self.param_value(&param.pattern, &param.consumed, &Stars::All);
            self.bind(&param.pattern, &value);
        }
        let value = self.expr(body)?;
        self.conforms(body, &value, &result.ty)?;
        if params.is_empty() {
            return Ok(value.promise().filter(|_| !result_is_written));
        }

        let (components, span) = (value.components(&result.ty), outcome(body).span);
        self.returns_no_constant(&components, span)?;
        if *result_is_written {
            let mark = self.graph.mark();
            self.keeps_stars(&components, &starred(&result.fresh, &result.ty), span)?;
            self.graph.undo(mark);
            if !is_local {
                return Ok(None);
            }
        }
        let last = Promise { fresh: self.infer_stars(&components, &result.ty, span), next: value.promise() };
        let earlier = |next, _| Promise { fresh: Stars::None, next: Some(Rc::new(next)) };
        Ok(Some(Rc::new(params[1..].iter().fold(last, earlier))))
    }

    /// A caller takes a result to alias only the function and its arguments, and might consume it.
    fn returns_no_constant(&self, components: &[&Value], span: Span) -> Result<()> {
        let data = components.iter().filter(|value| !matches!(value, Value::Function { .. }));
        let reached = self.graph.reach(data.flat_map(|value| value.nodes()).collect(), |node| node >= self.scope.start);
        match reached.into_iter().find(|&node| self.graph.owner(node) == Owner::Constant { is_array: true }) {
            Some(node) => Err(self.not_owned(node, span, "a function's result can't share memory with")),
            None => Ok(()),
        }
    }

    /// Checks that the components with stars are the function's to give away.
    fn keeps_stars(&mut self, components: &[&Value], starred: &[bool], span: Span) -> Result<()> {
        let with = |star| components.iter().zip(starred).filter(move |(_, has)| **has == star).map(|(value, _)| value);
        match with(true).try_for_each(|value| self.try_consume(value, span)) {
            Ok(()) if with(false).all(|value| self.consumed_at(value).is_none()) => Ok(()),
            Err(Obstacle::Foreign(node)) => {
                Err(self.not_owned(node, span, "this result is declared fresh (`*`), but may share memory with"))
            }
            _ => {
                let message = "a part of this result is declared fresh (`*`), but may share memory with another part";
                Err(Diagnostic::new(span, message).hint(COPY_HINT))
            }
        }
    }

    /// All the stars that a result could have been written with.
    fn infer_stars(&mut self, components: &[&Value], ty: &Type, span: Span) -> Stars {
        let mut is_fresh = components.iter().enumerate().map(|(at, value)| {
            let mark = self.graph.mark();
            let mut others = components[..at].iter().chain(&components[at + 1..]);
            let is_fresh = self.try_consume(value, span).is_ok()
                && (self.graph.since(mark).is_empty() || others.all(|other| self.consumed_at(other).is_none()));
            self.graph.undo(mark);
            is_fresh
        });
        stars_from(ty, &mut is_fresh)
    }
}

/// The part of a body that gives its result.
pub(super) fn outcome(body: &Expr) -> &Expr {
    match &body.kind {
        ExprKind::Let(_, inner) | ExprKind::Attribute(_, inner) | ExprKind::Assert { body: inner, .. } => {
            outcome(inner)
        }
        _ => body,
    }
}

//! Loops. The body is walked once, with each parameter in a block of its own. That shows which parameters the loop
//! must own, and each of the others then comes to stand for its initial value and its next.

use super::function::outcome;
use super::graph::Owner;
use super::value::{Value, starred};
use super::{COPY_HINT, Checker, Obstacle};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::typed::{Loop, LoopForm};

/// A loop's parameter, by its components.
struct Trip {
    before: Vec<Value>,
    after: Vec<Value>,
    owned: Vec<bool>,
}

impl Checker<'_> {
    pub(super) fn repeat(&mut self, repeat: &Loop) -> Result<Value> {
        let Loop { param, initial, form, .. } = repeat;
        let source = match form {
            LoopForm::Below(_, source) | LoopForm::In(_, source) => Some((self.expr(source)?, source.span)),
            LoopForm::While(_) => None,
        };
        let first = self.expr(initial)?;
        let array = source.as_ref().map_or(&Value::Inert, |(value, _)| value);
        let (Trip { before, after, owned }, captures) = self.in_scope("loop", |checker| checker.trip(repeat, array))?;

        let ty = &param.pattern.ty;
        let first = first.components(ty);
        let with = |own| first.iter().zip(&owned).filter(move |(_, is)| **is == own).map(|(value, _)| value);
        with(true).try_for_each(|value| self.consume(value, initial.span))?;
        if with(false).any(|value| self.consumed_at(value).is_some()) {
            let message = "the loop consumes a part of this, which may share memory with another part";
            return Err(Diagnostic::new(initial.span, message).hint(COPY_HINT));
        }
        if let Some((value, span)) = &source {
            self.still_needed(value, *span)?;
        }
        if let Some((_, span)) = captures.iter().find(|(node, _)| self.graph.consumed_at(*node).is_some()) {
            return Err(Diagnostic::new(*span, "this is used in a loop that has consumed it")
                .related(initial.span, "it may share memory with this initial value, which the loop consumes")
                .hint(COPY_HINT));
        }

        let mut at = 0;
        Ok(Value::from_components(ty, &mut |ty| {
            let (before, after, first, owned) = (&before[at], &after[at], first[at], owned[at]);
            at += 1;
            if owned {
                return self.new_value(ty, Owner::Scope);
            }
            let either = [first.nodes(), after.nodes()].concat();
            before.visit(&mut |node| self.graph.define(node, either.clone()));
            before.clone()
        }))
    }

    /// Checks one trip through a loop, which may be over the elements of `array`.
    fn trip(&mut self, Loop { param, annotated, form, body, .. }: &Loop, array: &Value) -> Result<Trip> {
        let ty = &param.pattern.ty;
        let before = self.param_value(&param.pattern, &param.consumed, annotated);
        self.bind(&param.pattern, &before);
        match form {
            LoopForm::Below(..) => {}
            LoopForm::In(element, _) => self.bind(element, &Value::of_type(&element.ty, &mut |_| array.nodes().pop())),
            LoopForm::While(condition) => drop(self.in_scope("condition", |checker| checker.expr(condition))?),
        }
        let after = self.expr(body)?;
        let [before, after] = [before, after].map(|value| value.components(ty).into_iter().cloned().collect());
        let mut trip = Trip { owned: vec![false; Vec::len(&before)], before, after };
        // A star asks for nothing on a part that is only read and then replaced.
        let own: Vec<_> = trip.before.iter().flat_map(Value::nodes).collect();
        let is_passed_on = |next: &Value| {
            self.graph.reach(next.nodes(), |node| node >= self.scope.start).iter().any(|node| own.contains(node))
        };
        let stars = starred(&param.consumed, ty).into_iter().zip(&trip.after);
        let stars: Vec<_> = stars.map(|(has_star, next)| has_star && is_passed_on(next)).collect();
        self.find_owned(&mut trip, &stars, outcome(body).span)?;
        Ok(trip)
    }

    /// The loop owns the components that have stars, those that the body consumes, and those that flow into either.
    fn find_owned(&mut self, Trip { before, after, owned }: &mut Trip, starred: &[bool], span: Span) -> Result<()> {
        let overlap = || {
            let message = "the next trip consumes a part of this, which may share memory with another part";
            Diagnostic::new(span, message).hint(COPY_HINT)
        };
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            for at in 0..owned.len() {
                if !owned[at] && (starred[at] || self.consumed_at(&before[at]).is_some()) {
                    (owned[at], is_settled) = (true, false);
                    self.try_consume(&after[at], span).map_err(|obstacle| match obstacle {
                        Obstacle::Foreign(node) => self.not_owned(node, span, "the next trip would consume"),
                        Obstacle::Overlap => overlap(),
                    })?;
                }
            }
        }
        let mut kept = after.iter().zip(owned).filter(|(_, owned)| !**owned);
        if kept.any(|(value, _)| self.consumed_at(value).is_some()) { Err(overlap()) } else { Ok(()) }
    }
}

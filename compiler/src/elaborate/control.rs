//! Patterns, branches and loops.

use super::Elaborator;
use super::expr::literal;
use super::frame::FrameId;
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::{self, Atom, Body, Lambda, Op, ScalarOp};
use crate::typed::{Expr, Loop, LoopForm, Pattern, PatternKind, VarId};

/// The parts of a value that a pattern's own patterns match, and the tag that it needs with the one that is there.
pub(super) fn parts<'v>(pattern: &'v Pattern, value: &'v Value) -> (Vec<(&'v Pattern, &'v Value)>, Option<[Atom; 2]>) {
    match (&pattern.kind, value) {
        (PatternKind::Record(patterns), _) => {
            (patterns.iter().zip(value.fields().iter().map(|(_, field)| field)).collect(), None)
        }
        (PatternKind::Constructor(name, patterns), Value::Sum(tag, variants)) => {
            let at = variants.iter().position(|(it, _)| it == name).expect("the type checker found the constructor");
            (patterns.iter().zip(&variants[at].1).collect(), Some([Elaborator::tag(at, variants.len()), *tag]))
        }
        (PatternKind::Literal(wanted), _) => (Vec::new(), Some([literal(*wanted, &pattern.ty), value.atom()])),
        _ => (Vec::new(), None),
    }
}

impl Elaborator<'_> {
    pub(super) fn bind_names(&mut self, pattern: &Pattern, value: &Value, frame: FrameId) {
        if let PatternKind::Var(id) = pattern.kind {
            self.frames.bind(frame, id, value.clone());
        }
        parts(pattern, value).0.into_iter().for_each(|(pattern, part)| self.bind_names(pattern, part, frame));
    }

    pub(super) fn bind_pattern(&mut self, pattern: &Pattern, value: &Value, sizes: &[VarId], frame: FrameId) {
        self.bind_names(pattern, value, frame);
        self.read_sizes(&pattern.ty, value, sizes, frame);
    }

    /// Every payload exists, so all of a pattern's tests can be made at once.
    fn matches(&mut self, pattern: &Pattern, value: &Value) -> Atom {
        let (parts, test) = parts(pattern, value);
        let own = test.map_or(Atom::TRUE, |operands| self.code.scalar(ScalarOp::Equal, &operands));
        parts.into_iter().fold(own, |so_far, (pattern, part)| {
            let next = self.matches(pattern, part);
            self.code.scalar(ScalarOp::And, &[so_far, next])
        })
    }

    pub(super) fn branch(
        &mut self,
        condition: Atom,
        then: impl FnOnce(&mut Self) -> Result<Value>,
        otherwise: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        match condition {
            Atom::TRUE => then(self),
            Atom::FALSE => otherwise(self),
            _ => {
                let ((then, value), (otherwise, _)) = (self.body(then)?, self.body(otherwise)?);
                self.check_alike(&then, &otherwise)?;
                let types = self.code.types_of(&then.results);
                let results = self.code.emit(Op::If { condition, then, otherwise }, &types);
                Ok(self.put_together(&value, &results))
            }
        }
    }

    pub(super) fn check_alike(&self, one: &Body, other: &Body) -> Result<()> {
        let are_alike = self.code.types_of(&one.results) == self.code.types_of(&other.results);
        if are_alike { Ok(()) } else { Err(self.error("these branches give accumulators of different kinds")) }
    }

    /// Evaluates a case whose pattern matches.
    pub(super) fn case(&mut self, subject: &Value, pattern: &Pattern, body: &Expr, frame: FrameId) -> Result<Value> {
        let frame = self.frames.child(frame);
        self.bind_pattern(pattern, subject, &[], frame);
        self.expr(body, frame)
    }

    /// The cases are known to cover every value, so the last needs no test.
    pub(super) fn cases(&mut self, subject: &Value, cases: &[(Pattern, Expr)], frame: FrameId) -> Result<Value> {
        let ((pattern, body), rest) = cases.split_first().expect("a match has a case");
        let condition = if rest.is_empty() { Atom::TRUE } else { self.matches(pattern, subject) };
        let then = |this: &mut Self| this.case(subject, pattern, body, frame);
        self.branch(condition, then, |this| this.cases(subject, rest, frame))
    }

    /// A loop from 0 up to `bound`, whose body takes the index and the carried value.
    pub(super) fn counted_loop(
        &mut self,
        bound: Atom,
        initial: &Value,
        step: impl FnOnce(&mut Self, Atom, Value) -> Result<Value>,
    ) -> Result<Value> {
        let initial = self.take_apart(initial);
        let types = self.code.types_of(&initial.leaves);
        let (body, _) = self.lambda(&[&[self.code.ty(bound)], &types[..]].concat(), |this, params| {
            let carried = this.put_together(&initial.value, &params[1..]);
            step(this, params[0], carried)
        })?;
        self.check_carried(&body, &types)?;
        let results = self.code.emit(Op::For { bound, initial: initial.leaves, body }, &types);
        Ok(self.put_together(&initial.value, &results))
    }

    fn check_carried(&self, body: &Lambda, types: &[ir::Type]) -> Result<()> {
        let fits = self.code.types_of(&body.body.results) == types;
        if fits { Ok(()) } else { Err(self.error("this loop changes its accumulator for one of another kind")) }
    }

    pub(super) fn loop_expr(
        &mut self,
        Loop { sizes, param, initial, form, body, .. }: &Loop,
        outer: FrameId,
    ) -> Result<Value> {
        let initial = self.expr(initial, outer)?;
        let run = |this: &mut Self, expr: &Expr, carried: Value, item: Option<(&Pattern, Value)>| {
            let frame = this.frames.child(outer);
            this.bind_pattern(&param.pattern, &carried, sizes, frame);
            if let Some((pattern, item)) = item {
                this.bind_pattern(pattern, &item, &[], frame);
            }
            this.expr(expr, frame)
        };
        match form {
            LoopForm::Below(pattern, bound) => {
                let bound = self.scalar(bound, outer)?;
                self.counted_loop(bound, &initial, |this, at, carried| {
                    run(this, body, carried, Some((pattern, Value::Scalar(at))))
                })
            }
            LoopForm::In(pattern, array) => {
                let array = self.expr(array, outer)?;
                let count = self.length(&array);
                self.counted_loop(count, &initial, |this, at, carried| {
                    let item = this.row(&array, at);
                    run(this, body, carried, Some((pattern, item)))
                })
            }
            LoopForm::While(condition) => {
                let initial = self.take_apart(&initial);
                let types = self.code.types_of(&initial.leaves);
                let mut lambda = |expr| {
                    self.lambda(&types, |this, params| {
                        let carried = this.put_together(&initial.value, params);
                        run(this, expr, carried, None)
                    })
                };
                let ((condition, _), (body, _)) = (lambda(condition)?, lambda(body)?);
                self.check_carried(&body, &types)?;
                let results = self.code.emit(Op::While { initial: initial.leaves, condition, body }, &types);
                Ok(self.put_together(&initial.value, &results))
            }
        }
    }
}

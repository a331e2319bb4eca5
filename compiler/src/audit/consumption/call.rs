//! Calls, and functions that are given where a function is expected.

use super::Checker;
use super::graph::Owner;
use super::value::{Promise, Value, cover_all, holds, starred};
use crate::diagnostic::{Diagnostic, Result};
use crate::typed::{Argument, Expr, FunctionType, Stars, Type};

impl Checker<'_> {
    pub(super) fn apply(&mut self, function: &Expr, arguments: &[Argument], infix: bool, ty: &Type) -> Result<Value> {
        let mut values = vec![Value::Inert; arguments.len()];
        for step in 0..arguments.len() {
            let at = if infix { step } else { arguments.len() - 1 - step };
            values[at] = self.reusable(&arguments[at].value)?;
        }
        let callee = self.expr(function)?;

        let (mut rest, mut promise) = (&function.ty, callee.promise());
        let (mut observed, mut fresh) = (vec![(callee, function.span)], [Stars::None, Stars::None]);
        for (Argument { value: argument, .. }, value) in arguments.iter().zip(values) {
            let Type::Function(arrow) = rest else { break };
            observed.extend(self.pass(argument, value, arrow)?.map(|value| (value, argument.span)));
            fresh = [arrow.result.fresh.clone(), promise.as_ref().map_or(Stars::None, |known| known.fresh.clone())];
            (rest, promise) = (&arrow.result.ty, promise.and_then(|known| known.next.clone()));
        }
        let mut nodes = Vec::new();
        for (value, span) in observed {
            self.still_needed(&value, span)?;
            value.visit(&mut |node| nodes.push(node));
        }
        if let Type::Scalar(_) = ty {
            return Ok(Value::Inert);
        }

        // What isn't fresh may be in the memory of anything that the function saw, or else all in one new block.
        let mut shared = self.graph.union(nodes);
        if let Type::Function(_) = ty {
            return Ok(Value::Function { closure: shared, promise });
        }
        let mut is_fresh = starred(&fresh[0], ty).into_iter().zip(starred(&fresh[1], ty));
        Ok(Value::from_components(ty, &mut |ty| match is_fresh.next() {
            Some((true, _) | (_, true)) => self.new_value(ty, Owner::Scope),
            _ => Value::of_type(ty, &mut |_| Some(*shared.get_or_insert_with(|| self.graph.block(Owner::Scope)))),
        }))
    }

    pub(super) fn right_section(&mut self, operator: &Expr, right: &Expr) -> Result<Value> {
        let value = self.reusable(right)?;
        let callee = self.expr(operator)?;
        let mut nodes = callee.nodes();
        if let Type::Function(first) = &operator.ty
            && let Type::Function(second) = &first.result.ty
        {
            nodes.extend(self.pass(right, value, second)?.iter().flat_map(Value::nodes));
        }
        self.still_needed(&callee, operator.span)?;
        let promise = callee.promise().and_then(|first| first.next.clone());
        Ok(Value::Function { closure: self.graph.union(nodes), promise })
    }

    /// Gives an argument to a function, and gives it back unless it was consumed. One star consumes the whole of it.
    fn pass(&mut self, argument: &Expr, value: Value, arrow: &FunctionType) -> Result<Option<Value>> {
        self.conforms(argument, &value, &arrow.param)?;
        if !arrow.consumed.any() {
            return Ok(Some(value));
        }
        self.still_needed(&value, argument.span)?;
        self.consume(&value, argument.span).map(|()| None)
    }

    /// Checks that the functions in an expression's value have the fresh results that are expected of them. What they
    /// consume is all written in their types, and so has been checked with those.
    pub(super) fn conforms(&self, expr: &Expr, value: &Value, expected: &Type) -> Result<()> {
        if keeps_to(&expr.ty, value.promise().as_deref(), expected) {
            return Ok(());
        }
        let message = "this function's result may have aliases, but one with a fresh (`*`) result is expected";
        Err(Diagnostic::new(expr.span, message).hint("put `*` before the type of its result"))
    }
}

fn keeps_to(found: &Type, promise: Option<&Promise>, expected: &Type) -> bool {
    match (found, expected) {
        (Type::Function(found), Type::Function(expected)) => {
            let inferred = promise.map_or(&Stars::None, |known| &known.fresh);
            // As in upstream's compiler, a star that is written on one part of a result stands in for any.
            (found.result.fresh.any() || is_fresh(&found.result.ty, &expected.result.fresh, inferred))
                && keeps_to(&expected.param, None, &found.param)
                && keeps_to(&found.result.ty, promise.and_then(|known| known.next.as_deref()), &expected.result.ty)
        }
        (Type::Record(_), Type::Record(_)) | (Type::Sum(_), Type::Sum(_)) => {
            found.parts().zip(expected.parts()).all(|(found, expected)| keeps_to(found, None, expected))
        }
        _ => true,
    }
}

/// Whether all the memory of a result that `wanted` has stars on is fresh by `given`.
fn is_fresh(ty: &Type, wanted: &Stars, given: &Stars) -> bool {
    match ty {
        _ if !wanted.any() => true,
        Type::Record(fields) => {
            fields.iter().enumerate().all(|(at, (_, ty))| is_fresh(ty, wanted.field(at), given.field(at)))
        }
        _ => cover_all(given) || !holds(ty, |ty| matches!(ty, Type::Array(..) | Type::Named(..))),
    }
}

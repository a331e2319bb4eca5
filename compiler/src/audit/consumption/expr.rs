//! The aliases of each kind of expression.

use rustc_hash::FxHashMap;

use super::graph::Owner;
use super::value::{Value, holds};
use super::{COPY_HINT, Checker};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::typed::{Binding, Expr, ExprKind, Index, Name, Pattern, Step, Type, VarId, compare_fields};

impl Checker<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Value> {
        match &expr.kind {
            ExprKind::Var(..) | ExprKind::Field(..) => {
                let (value, variable) = self.place(expr)?;
                self.observe(&value, variable, expr.span)?;
                Ok(value)
            }
            ExprKind::Literal(_) | ExprKind::String(_) | ExprKind::Hole => self.made_from(expr, []),
            ExprKind::Array(items) => self.made_from(expr, items),
            ExprKind::Range { start, second, end, .. } => {
                self.made_from(expr, [&**start].into_iter().chain(second.as_deref()).chain([&**end]))
            }
            ExprKind::Negate(operand) | ExprKind::Not(operand) => self.made_from(expr, [&**operand]),
            ExprKind::And(left, right) | ExprKind::Or(left, right) => self.made_from(expr, [&**left, right]),
            ExprKind::Record(fields) => {
                let values = self.operands(fields.iter().map(|(_, field)| field))?;
                let mut fields: Vec<_> = fields.iter().map(|(name, _)| name).zip(values).collect();
                fields.sort_by(|(a, _), (b, _)| compare_fields(a, b));
                Ok(Value::Record(fields.into_iter().map(|(_, value)| value).collect()))
            }
            ExprKind::Constructor(name, payload) => {
                let payload = Value::Record(self.operands(payload)?.into());
                let Type::Sum(variants) = &expr.ty else { return Ok(Value::Inert) };
                let variant = |(other, _): &(Name, _)| if other == name { payload.clone() } else { Value::Inert };
                Ok(Value::Sum(variants.iter().map(variant).collect()))
            }
            ExprKind::Index(array, indexes) => {
                let array = self.operands([&**array].into_iter().chain(index_parts(indexes)))?[0].nodes().pop();
                Ok(Value::of_type(&expr.ty, &mut |_| array))
            }
            ExprKind::Update { target, steps, value } => self.update(target, steps, value),
            ExprKind::Apply { function, arguments, infix } => self.apply(function, arguments, *infix, &expr.ty),
            ExprKind::RightSection { operator, right } => self.right_section(operator, &right.value),
            ExprKind::Lambda(function) => self.function(function, true),
            ExprKind::Let(bindings, body) => {
                bindings.iter().try_for_each(|binding| self.binding(binding))?;
                self.expr(body)
            }
            ExprKind::If { condition, then, otherwise } => {
                self.expr(condition)?;
                self.branches(&Value::Inert, vec![(None, then), (None, otherwise)])
            }
            ExprKind::Match(value, cases) => {
                let value = self.expr(value)?;
                self.branches(&value, cases.iter().map(|(pattern, body)| (Some(pattern), body)).collect())
            }
            ExprKind::Loop(repeat) => self.repeat(repeat),
            ExprKind::Assert { condition, body } => self.expr(condition).and_then(|_| self.expr(body)),
            ExprKind::Coerce(inner) | ExprKind::Attribute(_, inner) => self.expr(inner),
        }
    }

    /// Evaluates an expression without using it, if it is a variable or a field of one, and says which variable.
    fn place(&mut self, expr: &Expr) -> Result<(Value, Option<VarId>)> {
        match &expr.kind {
            ExprKind::Var(id, arguments) => Ok((self.variable(*id, arguments, &expr.ty), Some(*id))),
            ExprKind::Field(record, name) => {
                let (value, variable) = self.place(record)?;
                Ok((field(&record.ty, name).map_or(Value::Inert, |(at, _)| value.part(at).clone()), variable))
            }
            _ => Ok((self.expr(expr)?, None)),
        }
    }

    /// Evaluates expressions in turn, whose values are all needed after the last.
    fn operands<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Value>> {
        let values = exprs.into_iter().map(|expr| Ok((self.expr(expr)?, expr.span))).collect::<Result<Vec<_>>>()?;
        values.into_iter().map(|(value, span)| self.still_needed(&value, span).map(|()| value)).collect()
    }

    /// Checks that the value of the expression at `span` has lasted until the operation that it is for.
    pub(super) fn still_needed(&self, value: &Value, span: Span) -> Result<()> {
        self.consumed_at(value).map_or(Ok(()), |consumed| {
            Err(Diagnostic::new(span, "this value is still needed when its memory is consumed")
                .related(consumed, "it, or a value that may share its memory, is consumed here")
                .hint(COPY_HINT))
        })
    }

    /// An expression that shares no memory with its operands.
    fn made_from<'e>(&mut self, expr: &Expr, operands: impl IntoIterator<Item = &'e Expr>) -> Result<Value> {
        self.operands(operands)?;
        Ok(self.new_value(&expr.ty, Owner::Scope))
    }

    fn binding(&mut self, binding: &Binding) -> Result<()> {
        match binding {
            Binding::Value { pattern, value: expr, .. } => {
                let value = self.reusable(expr)?;
                self.conforms(expr, &value, &pattern.ty)?;
                self.bind(pattern, &value);
            }
            Binding::Function(definition) => {
                let value = self.function(&definition.function, true)?;
                value.visit(&mut |closure| self.graph.christen(closure, definition.id));
                self.locals.insert(definition.id, value);
            }
        }
        Ok(())
    }

    /// Evaluates an expression whose value is kept, so that a function in it can be called any number of times.
    pub(super) fn reusable(&mut self, expr: &Expr) -> Result<Value> {
        let mark = self.graph.mark();
        let value = self.expr(expr)?;
        if !holds(&expr.ty, |ty| matches!(ty, Type::Function(_))) {
            return Ok(value);
        }
        let named = |&node| Some((self.graph.name(node)?, self.graph.consumed_at(node)?));
        let Some((name, at)) = self.graph.since(mark).iter().find_map(named) else { return Ok(value) };
        let subject = self.subject(Some(name));
        Err(Diagnostic::new(expr.span, "an expression that gives a function can't consume anything")
            .related(at, format!("{subject} is consumed here"))
            .hint("give a consuming function all its arguments at once"))
    }

    /// Code of which exactly one piece runs, each perhaps with a pattern for `matched`.
    fn branches(&mut self, matched: &Value, branches: Vec<(Option<&Pattern>, &Expr)>) -> Result<Value> {
        let (mut values, mut consumed) = (Vec::new(), Vec::new());
        let mark = self.graph.mark();
        for (pattern, body) in branches {
            consumed.extend(self.graph.undo(mark));
            if let Some(pattern) = pattern {
                self.bind(pattern, matched);
            }
            values.push(self.expr(body)?);
        }
        self.graph.redo(consumed);
        // What one branch gives and another consumes can be reached only through the result from now on.
        let (mut heirs, mut result) = (FxHashMap::default(), Value::Inert);
        for value in values {
            result = value.map(&mut |node| self.graph.inherit(node, &mut heirs)).join(&result, &mut self.graph);
        }
        Ok(result)
    }

    fn update(&mut self, target: &Expr, steps: &[Step<Expr>], new: &Expr) -> Result<Value> {
        if steps.iter().all(|step| matches!(step, Step::Field(_))) {
            let ((whole, variable), value) = (self.place(target)?, self.expr(new)?);
            let result = replace(&whole, &target.ty, steps, &mut |_, _| Ok(value.clone()))?;
            // Only the fields that are kept count as used.
            self.observe(&result, variable, target.span)?;
            return Ok(result);
        }
        // The target comes last, so that `a with [i] = a[j] with [j] = a[i]` swaps.
        for step in steps {
            if let Step::Index(indexes) = step {
                self.operands(index_parts(indexes))?;
            }
        }
        let (value, whole) = (self.expr(new)?, self.expr(target)?);
        self.still_needed(&value, new.span)?;
        let result = replace(&whole, &target.ty, steps, &mut |array, ty| {
            self.consume(array, target.span)?;
            Ok(self.new_value(ty, Owner::Scope))
        })?;
        if self.consumed_at(&value).is_some() {
            let message = "this value may share memory with the array that it is written into";
            return Err(Diagnostic::new(new.span, message).hint(COPY_HINT));
        }
        // The other fields of a record live on in the result, whatever they shared with the array.
        let mut heirs = FxHashMap::default();
        Ok(result.map(&mut |node| self.graph.inherit(node, &mut heirs)))
    }
}

/// `whole` with a new part where the fields at the start of `steps` lead.
fn replace(
    whole: &Value,
    ty: &Type,
    steps: &[Step<Expr>],
    change: &mut impl FnMut(&Value, &Type) -> Result<Value>,
) -> Result<Value> {
    let ([Step::Field(name), rest @ ..], Type::Record(fields)) = (steps, ty) else {
        return change(whole, ty);
    };
    let mut parts: Vec<_> = (0..fields.len()).map(|at| whole.part(at).clone()).collect();
    if let Some((at, ty)) = field(ty, &name.name) {
        parts[at] = replace(&parts[at], ty, rest, change)?;
    }
    Ok(Value::Record(parts.into()))
}

/// The position and type of a record's field.
fn field<'t>(record: &'t Type, name: &str) -> Option<(usize, &'t Type)> {
    let Type::Record(fields) = record else { return None };
    let at = fields.binary_search_by(|(other, _)| compare_fields(other, name)).ok()?;
    Some((at, &fields[at].1))
}

fn index_parts(indexes: &[Index<Expr>]) -> impl Iterator<Item = &Expr> {
    let parts = indexes.iter().flat_map(|index| match index {
        Index::At(position) => [Some(position), None, None],
        Index::Slice { start, end, stride } => [start.as_ref(), end.as_ref(), stride.as_ref()],
    });
    parts.flatten()
}

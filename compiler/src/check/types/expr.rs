//! The types of expressions.

use super::solver::{Place, Scalars, Shape, find};
use super::{Inference, Use, array_of, function_of, tail};
use crate::check::query::{BOOL, I64};
use crate::check::scope::{check_distinct, dotted, with_suggestion};
use crate::diagnostic::{Diagnostic, Result};
use crate::scalar::Scalar;
use crate::source::Span;
use crate::syntax::ast::{Binding, Expr, ExprKind, Ident, Index, Literal, LoopForm, Pattern, Step};
use crate::typed::Type;

/// What is being applied, for messages.
#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Operator(&'a [Ident]),
    Function(&'a Expr),
}

impl Callee<'_> {
    /// Such as "argument 2 of `map`".
    pub fn argument(self, at: usize) -> String {
        match self {
            Self::Operator(path) => format!("the {} operand of `{}`", ["left", "right"][at], dotted(path)),
            Self::Function(_) => format!("argument {} of {}", at + 1, self.name()),
        }
    }

    fn name(self) -> String {
        match self {
            Self::Operator(path) => format!("`{}`", dotted(path)),
            Self::Function(Expr { kind: ExprKind::Path(path), .. }) => format!("`{}`", dotted(path)),
            Self::Function(_) => "this function".to_owned(),
        }
    }
}

impl<'a> Inference<'_, 'a> {
    pub(super) fn check(&mut self, expr: &'a Expr, expected: &Type, message: &str) -> Result<()> {
        let found = self.expr(expr)?;
        self.expect(expected, &found, tail(expr).span, || message.to_owned())
    }

    fn check_scalar(&mut self, expr: &'a Expr, scalars: Scalars, message: &str) -> Result<Type> {
        let ty = self.fresh(Shape::Scalar(scalars), expr.span);
        self.check(expr, &ty, message).map(|()| ty)
    }

    pub(super) fn expr(&mut self, expr: &'a Expr) -> Result<Type> {
        let ty = self.infer(expr)?;
        if let ExprKind::Literal(..) | ExprKind::Hole | ExprKind::Constructor(..) | ExprKind::Array(_) = expr.kind {
            self.facts.exprs.insert(expr, ty.clone());
        }
        Ok(ty)
    }

    fn infer(&mut self, expr: &'a Expr) -> Result<Type> {
        let span = expr.span;
        Ok(match &expr.kind {
            ExprKind::Literal(literal, suffix) => self.literal(*literal, *suffix, span),
            ExprKind::String(_) => array_of(Type::Scalar(Scalar::U8)),
            ExprKind::Path(path) => self.path(path)?,
            ExprKind::Hole => self.fresh(Shape::Any, span),
            ExprKind::Record(fields) => {
                check_distinct(fields.iter().map(|(name, _)| name), "field")?;
                let fields = fields.iter().map(|(field, value)| Ok((field.name.clone(), self.expr(value)?)));
                Type::record(fields.collect::<Result<_>>()?)
            }
            ExprKind::Array(items) => {
                let Some((first, rest)) = items.split_first() else { return Ok(array_of(self.fresh_element(span))) };
                let row = self.expr(first)?;
                self.restrict(&row, Place::Element, first.span, "an array can't hold this")?;
                rest.iter()
                    .try_for_each(|item| self.check(item, &row, "this element differs in type from the first"))?;
                array_of(row)
            }
            ExprKind::Range { start, second, end, .. } => {
                let ty = self.check_scalar(start, Scalars::SIGNED, "a range is of signed integers")?;
                for bound in second.iter().chain([end]) {
                    self.check(bound, &ty, "this differs in type from the start of its range")?;
                }
                array_of(ty)
            }
            ExprKind::Constructor(name, items) => {
                let payload = items.iter().map(|item| self.expr(item)).collect::<Result<_>>()?;
                self.fresh(Shape::Sum(vec![(name.clone(), payload)]), span)
            }
            ExprKind::Access(whole, step) => {
                let ty = self.expr(whole)?;
                self.step(&ty, step, whole.span)?
            }
            ExprKind::Update { target, steps, value } => {
                let whole = self.expr(target)?;
                let part = steps.iter().try_fold(whole.clone(), |ty, step| self.step(&ty, step, target.span))?;
                self.check(value, &part, "this differs in type from the part that it replaces")?;
                whole
            }
            ExprKind::Negate(operand) => {
                self.check_scalar(operand, Scalars::NUMBERS, "only a number can be negated")?
            }
            ExprKind::Not(operand) => {
                self.check_scalar(operand, Scalars::INTEGERS_AND_BOOL, "`!` takes a `bool` or an integer")?
            }
            ExprKind::Infix { operator, left, right } => {
                let ty = self.path(operator)?;
                let ty = self.apply(&ty, Callee::Operator(operator), 0, left)?;
                self.apply(&ty, Callee::Operator(operator), 1, right)?
            }
            ExprKind::Apply(function, arguments) => {
                let is_path = |expr: &Expr| matches!(expr.kind, ExprKind::Path(_));
                let ty = match &function.kind {
                    ExprKind::Path(path) => self.applied_path(path, arguments.iter().all(is_path))?,
                    _ => self.expr(function)?,
                };
                let callee = Callee::Function(function);
                arguments.iter().enumerate().try_fold(ty, |ty, (at, argument)| self.apply(&ty, callee, at, argument))?
            }
            ExprKind::RightSection { operator, right } => {
                let ty = self.path(operator)?;
                let (left, rest) = self.arrow(&ty, Callee::Operator(operator), 0, span)?;
                function_of(left, self.apply(&rest, Callee::Operator(operator), 1, right)?)
            }
            ExprKind::Lambda { params, result, body } => self.lambda(params, result.as_ref(), body)?,
            ExprKind::Let(bindings, body) => self.scoped(|this| {
                for binding in bindings {
                    match binding {
                        Binding::Value { sizes, pattern, value } => this.let_value(sizes, pattern, value)?,
                        Binding::Function(function) => this.local_function(function)?,
                    }
                }
                this.expr(body)
            })?,
            ExprKind::Open(path, body) => self.scoped(|this| {
                let members = this.cx.scope.members(path)?.clone();
                this.cx.scope.open(members);
                this.expr(body)
            })?,
            ExprKind::If { condition, then, otherwise } => {
                self.check(condition, &BOOL, "a condition must be a `bool`")?;
                let ty = self.expr(then)?;
                self.check(otherwise, &ty, "the branches of this `if` differ in type")?;
                self.restrict(&ty, Place::Branch, span, "an `if` can't give this")?;
                ty
            }
            ExprKind::Match(value, cases) => {
                let (matched, ty) = (self.expr(value)?, self.fresh(Shape::Any, span));
                for (pattern, body) in cases {
                    self.scoped(|this| {
                        this.bind_pattern(pattern, &matched)?;
                        this.check(body, &ty, "this case differs in type from those before it")
                    })?;
                }
                self.restrict(&ty, Place::Branch, span, "a `match` can't give this")?;
                ty
            }
            ExprKind::Loop { pattern, initial, form, body } => {
                self.scoped(|this| this.repeat(pattern, initial, form, body))?
            }
            ExprKind::Assert { condition, body } => {
                self.check(condition, &BOOL, "a condition must be a `bool`")?;
                self.expr(body)?
            }
            ExprKind::Ascribe(inner, written) => {
                let ty = self.annotation(written)?;
                self.check(inner, &ty, "this doesn't have its annotated type").map(|()| ty)?
            }
            ExprKind::Coerce(inner, written) => {
                let ty = self.annotation(written)?;
                self.check(inner, &ty, "a coercion can change only sizes").map(|()| ty)?
            }
            ExprKind::Attribute(_, inner) => self.expr(inner)?,
        })
    }

    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mark = self.cx.scope.mark();
        let outcome = work(self);
        self.cx.scope.leave(mark);
        outcome
    }

    pub(super) fn literal(&mut self, literal: Literal, suffix: Option<Scalar>, span: Span) -> Type {
        match (literal, suffix) {
            (_, Some(scalar)) => Type::Scalar(scalar),
            (Literal::Bool(_), None) => BOOL,
            (Literal::Integer(_), None) => self.fresh(Shape::Scalar(Scalars::NUMBERS), span),
            (Literal::Float(_), None) => self.fresh(Shape::Scalar(Scalars::FLOATS), span),
        }
    }

    fn path(&mut self, path: &[Ident]) -> Result<Type> {
        self.applied_path(path, false)
    }

    fn applied_path(&mut self, path: &[Ident], takes_variables: bool) -> Result<Type> {
        let (value, fields) = self.cx.scope.value(path)?;
        let span = path[0].span.to(path[path.len() - fields.len() - 1].span);
        let name = &path[path.len() - fields.len() - 1].name;
        // The parser's own parameters end in `#`.
        if name.starts_with('_') && !name.ends_with('#') {
            return Err(Diagnostic::new(span, format!("`{name}` starts with an underscore, so it can't be used"))
                .hint("an underscore marks a name as unused: take it away"));
        }
        let (ty, type_args) = self.instantiate(&value.scheme, takes_variables, span);
        self.used.insert(value.id);
        if let Some((own, earlier)) = &self.earlier
            && *own == path[0].name
            && self.cx.scope.term(own).is_some_and(|term| term.is(earlier))
        {
            self.earlier_use.get_or_insert(path[0].span);
        }
        self.facts.uses.insert(&path[0], Use { value, type_args, fields: fields.len() });
        fields.iter().try_fold(ty, |ty, field| self.field(&ty, field))
    }

    fn field(&mut self, record: &Type, field: &Ident) -> Result<Type> {
        let Ident { name, span } = field;
        if let Type::Record(fields) = self.solver.head(record) {
            return find(&fields, name).cloned().ok_or_else(|| {
                let error = Diagnostic::new(*span, format!("there is no field `{name}` in `{}`", self.show(record)));
                with_suggestion(error, name, fields.iter().map(|(name, _)| name))
            });
        }
        let ty = self.fresh(Shape::Any, *span);
        let expected = self.fresh(Shape::Record(vec![(name.clone(), ty.clone())]), *span);
        self.expect(&expected, record, *span, || format!("only a record can have a field `{name}`"))?;
        Ok(ty)
    }

    /// The type of a part of the value at `span`.
    fn step(&mut self, whole: &Type, step: &'a Step<Expr>, span: Span) -> Result<Type> {
        let indices = match step {
            Step::Field(field) => return self.field(whole, field),
            Step::Index(indices) => indices,
        };
        let mut ty = self.fresh_element(span);
        let expected = indices.iter().fold(ty.clone(), |row, _| array_of(row));
        self.expect(&expected, whole, span, || match indices.len() {
            1 => "only an array can be indexed".to_owned(),
            rank => format!("only an array with at least {rank} dimensions can have {rank} indices"),
        })?;
        for index in indices {
            match index {
                Index::At(at) => drop(self.check_scalar(at, Scalars::SIGNED, "an index must be a signed integer")?),
                Index::Slice { start, end, stride } => {
                    for part in [start, end, stride].into_iter().flatten() {
                        self.check(part, &I64, "the parts of a slice must be `i64`s")?;
                    }
                    ty = array_of(ty);
                }
            }
        }
        Ok(ty)
    }

    /// The parameter and the result of what is left of `callee` after `given` arguments.
    fn arrow(&mut self, ty: &Type, callee: Callee, given: usize, span: Span) -> Result<(Type, Type)> {
        if let Type::Function(function) = self.solver.head(ty) {
            return Ok((function.param.clone(), function.result.ty.clone()));
        }
        let (param, result) = (self.fresh(Shape::Any, span), self.fresh(Shape::Any, span));
        let Err(clash) = self.solver.unify(&self.cx.names, ty, &function_of(param.clone(), result.clone())) else {
            return Ok((param, result));
        };
        let error = match given {
            0 => Diagnostic::new(span, "this argument is given to something that is not a function"),
            1 => Diagnostic::new(span, format!("{} takes only 1 argument", callee.name())),
            _ => Diagnostic::new(span, format!("{} takes only {given} arguments", callee.name())),
        };
        let error = error.note(format!("expected a function, found `{}`", self.show(ty)));
        Err(match self.solver.head(ty) {
            Type::Array(..) if given == 0 => error.hint("to index an array, put no space before the `[`"),
            _ => self.explain(error, clash),
        })
    }

    fn apply(&mut self, ty: &Type, callee: Callee, at: usize, argument: &'a Expr) -> Result<Type> {
        let (param, result) = self.arrow(ty, callee, at, argument.span)?;
        let found = self.expr(argument)?;
        self.expect(&param, &found, argument.span, || format!("{} has the wrong type", callee.argument(at)))?;
        Ok(result)
    }

    fn repeat(&mut self, pattern: &'a Pattern, initial: &'a Expr, form: &'a LoopForm, body: &'a Expr) -> Result<Type> {
        let ty = self.expr(initial)?;
        self.restrict(&ty, Place::Loop, initial.span, "a loop can't start from this")?;
        match form {
            LoopForm::Below(counter, bound) => {
                let bound = self.check_scalar(bound, Scalars::INTEGERS, "a loop's bound must be an integer")?;
                self.bind_pattern(pattern, &ty)?;
                self.bind_pattern(counter, &bound)?;
            }
            LoopForm::In(element, array) => {
                let row = self.fresh_element(array.span);
                self.check(array, &array_of(row.clone()), "`for … in` goes through an array")?;
                self.bind_pattern(pattern, &ty)?;
                self.bind_pattern(element, &row)?;
            }
            LoopForm::While(condition) => {
                self.bind_pattern(pattern, &ty)?;
                self.check(condition, &BOOL, "a condition must be a `bool`")?;
            }
        }
        self.check(body, &ty, "a loop's body must have the type of its parameter").map(|()| ty)
    }
}

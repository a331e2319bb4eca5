//! The sizes of expressions.

use std::rc::Rc;

use super::{Sizing, map_witnesses, node};
use crate::check::query::{I64, is_unwieldy, simple_size, to_expr, to_size, witnessed_sizes};
use crate::check::types::{Callee, find, tail};
use crate::diagnostic::Result;
use crate::scalar::Scalar;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written, Ident};
use crate::typed::{
    Argument, Expr, ExprKind, FunctionType, Index, Name, RangeKind, Size, Stars, Step, Type, TypeArg, VarId,
};

impl Sizing<'_, '_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let span = expr.span;
        let (kind, ty) = match &expr.kind {
            Written::Literal(literal, _) => (ExprKind::Literal(*literal), self.inferred(expr)),
            Written::String(bytes) => {
                (ExprKind::String(bytes.clone()), array(Size::Constant(bytes.len() as i64), Type::Scalar(Scalar::U8)))
            }
            Written::Path(path) => return Ok(self.path(path)),
            Written::Hole => (ExprKind::Hole, self.inferred(expr)),
            Written::Record(fields) => {
                let fields = fields.iter().map(|(field, value)| Ok((field.name.clone(), self.expr(value)?)));
                let fields: Vec<_> = fields.collect::<Result<_>>()?;
                let ty = Type::record(fields.iter().map(|(name, value)| (name.clone(), value.ty.clone())).collect());
                (ExprKind::Record(fields), ty)
            }
            Written::Array(items) => self.array(expr, items)?,
            Written::Range { start, second, end, kind } => {
                return self.range(start, second.as_deref(), end, *kind, span);
            }
            Written::Constructor(name, items) => self.constructor(expr, name, items)?,
            Written::Access(whole, Step::Field(field)) => {
                let whole = self.expr(whole)?;
                return Ok(self.field(whole, field, span));
            }
            Written::Access(whole, Step::Index(indices)) => return self.index(whole, indices, span),
            Written::Update { target, steps, value } => self.update(target, steps, value)?,
            Written::Negate(operand) => self.around(operand, ExprKind::Negate)?,
            Written::Not(operand) => self.around(operand, ExprKind::Not)?,
            Written::Infix { operator, left, right } => return self.infix(operator, left, right, span),
            Written::Apply(function, arguments) => {
                let typed = self.expr(function)?;
                return self.apply(typed, Callee::Function(function), arguments, span);
            }
            Written::RightSection { operator, right } => return self.right_section(operator, right, span),
            Written::Lambda { params, result, body } => return self.lambda(params, result.as_ref(), body, span),
            Written::Let(bindings, body) => return self.bindings(bindings, body, span),
            Written::Open(_, body) => return self.expr(body),
            Written::If { condition, then, otherwise } => return self.conditional(condition, then, otherwise, span),
            Written::Match(value, cases) => return self.cases(value, cases, span),
            Written::Loop { pattern, initial, form, body } => return self.repeat(pattern, initial, form, body, span),
            Written::Assert { condition, body } => {
                let condition = Box::new(self.expr(condition)?);
                self.around(body, |body| ExprKind::Assert { condition, body })?
            }
            Written::Ascribe(inner, written) => {
                let (typed, annotation) = (self.expr(inner)?, self.annotation(written)?);
                let ty = self.leave_open(&annotation);
                self.expect(&ty, &typed.ty, tail(inner).span, || "this doesn't have its annotated type".into())?;
                // Only a function can have a type that is less precise than its own.
                return Ok(if typed.binds.is_empty() { Expr { ty, ..typed } } else { typed });
            }
            Written::Coerce(inner, written) => self.coerce(inner, written)?,
            Written::Attribute(attribute, inner) => {
                self.around(inner, |inner| ExprKind::Attribute(attribute.clone(), inner))?
            }
        };
        Ok(node(kind, ty, span))
    }

    fn inferred(&mut self, expr: &ast::Expr) -> Type {
        self.with_any_sizes(&self.facts.exprs[expr].clone(), expr.span)
    }

    /// An expression with the type of its operand.
    fn around(&mut self, inner: &ast::Expr, make: impl FnOnce(Box<Expr>) -> ExprKind) -> Result<(ExprKind, Type)> {
        let inner = self.expr(inner)?;
        let ty = inner.ty.clone();
        Ok((make(Box::new(inner)), ty))
    }

    pub(super) fn path(&mut self, path: &[Ident]) -> Expr {
        let facts = self.facts.clone();
        let used = &facts.uses[&path[0]];
        let (name, fields) = path.split_at(path.len() - used.fields);
        let (id, span) = (used.value.id, path[0].span.to(name[name.len() - 1].span));
        let local = self.locals.get(&id).cloned();
        let var = self.instantiate(id, local.as_deref().unwrap_or(&used.value.scheme), &used.type_args, span);
        fields.iter().fold(var, |record, field| self.field(record, field, span.to(field.span)))
    }

    fn field(&mut self, record: Expr, field: &Ident, span: Span) -> Expr {
        let ty = self.field_type(&record.ty, &field.name);
        node(ExprKind::Field(Box::new(record), field.name.clone()), ty, span)
    }

    fn fields(&mut self, record: &Type) -> Rc<[(Name, Type)]> {
        let Type::Record(fields) = self.force(record) else { unreachable!("the first pass found a record") };
        fields
    }

    pub(super) fn field_type(&mut self, record: &Type, name: &str) -> Type {
        find(&self.fields(record), name).expect("the first pass found the field").clone()
    }

    pub(super) fn payload(&mut self, sum: &Type, name: &str) -> Vec<Type> {
        let Type::Sum(constructors) = self.force(sum) else { unreachable!("the first pass found a sum") };
        find(&constructors, name).expect("the first pass found the constructor").clone()
    }

    pub(super) fn rows(&mut self, array: &Type) -> (Size, Type) {
        let Type::Array(size, row) = self.force(array) else { unreachable!("the first pass found an array") };
        (size, Type::clone(&row))
    }

    fn array(&mut self, expr: &ast::Expr, items: &[ast::Expr]) -> Result<(ExprKind, Type)> {
        let items = items.iter().map(|item| self.expr(item)).collect::<Result<Vec<_>>>()?;
        let row = match items.first() {
            Some(first) => first.ty.clone(),
            None => {
                let ty = self.inferred(expr);
                self.rows(&ty).1
            }
        };
        for item in items.iter().skip(1) {
            self.expect(&row, &item.ty, item.span, || "this element differs in size from the first".into())?;
        }
        let ty = array(Size::Constant(items.len() as i64), row);
        Ok((ExprKind::Array(items), ty))
    }

    fn constructor(&mut self, expr: &ast::Expr, name: &Name, items: &[ast::Expr]) -> Result<(ExprKind, Type)> {
        let items = items.iter().map(|item| self.expr(item)).collect::<Result<Vec<_>>>()?;
        let ty = self.inferred(expr);
        for (expected, item) in self.payload(&ty, name).iter().zip(&items) {
            self.expect(expected, &item.ty, item.span, || format!("`#{name}` can't hold this"))?;
        }
        Ok((ExprKind::Constructor(name.clone(), items), ty))
    }

    fn range(
        &mut self,
        start: &ast::Expr,
        second: Option<&ast::Expr>,
        end: &ast::Expr,
        kind: RangeKind,
        span: Span,
    ) -> Result<Expr> {
        let start = self.expr(start)?;
        let second = second.map(|second| self.expr(second)).transpose()?;
        let end = self.expr(end)?;
        let is_sizes =
            matches!(start.ty, Type::Scalar(Scalar::I64)) && self.can_be_size(&start) && self.can_be_size(&end);
        let size = match (kind, constant(&start), second.as_ref().map(constant)) {
            _ if !is_sizes => None,
            (RangeKind::UpTo, Some(0), None | Some(Some(1))) | (RangeKind::Through, Some(1), Some(Some(2))) => {
                Some(to_size(&end))
            }
            (RangeKind::UpTo, _, None) => self.difference(&end, &start),
            (RangeKind::Through, _, None) => self.inclusive_difference(&end, &start),
            (RangeKind::DownTo, _, None) => self.difference(&start, &end),
            _ => None,
        };
        let mut binds = Vec::new();
        let ty = array(self.or_unknown(size, span, &mut binds), start.ty.clone());
        let kind = ExprKind::Range { start: Box::new(start), second: second.map(Box::new), end: Box::new(end), kind };
        Ok(Expr { kind, ty, binds, span })
    }

    fn or_unknown(&mut self, size: Option<Size>, span: Span, binds: &mut Vec<VarId>) -> Size {
        size.filter(|size| !is_unwieldy(size)).unwrap_or_else(|| {
            binds.push(self.cx.new_unknown(span));
            Size::Var(binds[binds.len() - 1])
        })
    }

    /// The size `a - b`.
    fn difference(&self, a: &Expr, b: &Expr) -> Option<Size> {
        Some(Self::arithmetic(self.cx.minus?, a, b))
    }

    /// The size `a - b + 1`.
    fn inclusive_difference(&self, a: &Expr, b: &Expr) -> Option<Size> {
        let [difference, one] = [self.difference(a, b)?, Size::Constant(1)].map(|size| to_expr(&size, a.span));
        Some(Self::arithmetic(self.cx.plus?, &difference, &one))
    }

    fn arithmetic(operator: VarId, a: &Expr, b: &Expr) -> Size {
        let arrow = |result: Type| {
            Type::Function(Rc::new(FunctionType {
                name: None,
                param: I64,
                consumed: Stars::None,
                result: result.into(),
            }))
        };
        let function = Box::new(node(ExprKind::Var(operator, vec![TypeArg::Type(I64)]), arrow(arrow(I64)), a.span));
        let arguments = [a, b].map(|value| Argument { value: value.clone(), size: None }).into();
        Size::Expr(Rc::new(node(ExprKind::Apply { function, arguments, infix: true }, I64, a.span)))
    }

    fn indices(&mut self, indices: &[Index<ast::Expr>]) -> Result<Vec<Index<Expr>>> {
        let index = |index: &Index<ast::Expr>| {
            let mut part = |part: &Option<ast::Expr>| part.as_ref().map(|part| self.expr(part)).transpose();
            Ok(match index {
                Index::Slice { start, end, stride } => {
                    Index::Slice { start: part(start)?, end: part(end)?, stride: part(stride)? }
                }
                Index::At(at) => Index::At(self.expr(at)?),
            })
        };
        indices.iter().map(index).collect()
    }

    fn index(&mut self, whole: &ast::Expr, indices: &[Index<ast::Expr>], span: Span) -> Result<Expr> {
        let (whole, indices) = (self.expr(whole)?, self.indices(indices)?);
        let mut binds = Vec::new();
        let ty = self.indexed(&whole.ty, &indices, &mut |this, size| this.or_unknown(size, span, &mut binds));
        Ok(Expr { kind: ExprKind::Index(Box::new(whole), indices), ty, binds, span })
    }

    /// The type of a part of an array. `choose` gives the size of a slice, from its expression if it has one.
    fn indexed(
        &mut self,
        ty: &Type,
        indices: &[Index<Expr>],
        choose: &mut dyn FnMut(&mut Self, Option<Size>) -> Size,
    ) -> Type {
        let Some((index, rest)) = indices.split_first() else { return ty.clone() };
        let (whole, row) = self.rows(ty);
        let Index::Slice { start, end, stride } = index else { return self.indexed(&row, rest, choose) };
        let size = match (start, end, stride.as_ref().map_or(Some(1), constant)) {
            (None, None, Some(1 | -1)) => Some(whole),
            _ if [start, end].into_iter().flatten().any(|bound| !self.can_be_size(bound)) => None,
            (Some(start), _, Some(1)) if constant(start) != Some(0) => {
                let whole = to_expr(&self.cx.resolve_size(&whole), start.span);
                self.difference(end.as_ref().unwrap_or(&whole), start)
            }
            (_, _, Some(1)) => Some(end.as_ref().map_or(whole, to_size)),
            _ => None,
        };
        array(choose(self, size), self.indexed(&row, rest, choose))
    }

    fn update(
        &mut self,
        target: &ast::Expr,
        written: &[Step<ast::Expr>],
        value: &ast::Expr,
    ) -> Result<(ExprKind, Type)> {
        let target = self.expr(target)?;
        let step = |step: &Step<ast::Expr>| match step {
            Step::Field(field) => Ok(Step::Field(field.clone())),
            Step::Index(indices) => self.indices(indices).map(Step::Index),
        };
        let steps = written.iter().map(step).collect::<Result<Vec<_>>>()?;
        let value = self.expr(value)?;
        let ty = if steps.iter().all(|step| matches!(step, Step::Field(_))) {
            self.with_field(&target.ty, &steps, &value.ty)
        } else {
            // The size of a slice is compared with the value's when the program runs.
            let part = steps.iter().fold(target.ty.clone(), |ty, step| match step {
                Step::Field(field) => self.field_type(&ty, &field.name),
                Step::Index(indices) => self.indexed(&ty, indices, &mut |this, _| this.flexible(value.span)),
            });
            self.expect(&part, &value.ty, value.span, || "this differs in size from the part that it replaces".into())?;
            target.ty.clone()
        };
        Ok((ExprKind::Update { target: Box::new(target), steps, value: Box::new(value) }, ty))
    }

    /// A record's type after an update, which may change the sizes of the field.
    fn with_field(&mut self, record: &Type, steps: &[Step<Expr>], new: &Type) -> Type {
        let [Step::Field(field), rest @ ..] = steps else { return new.clone() };
        let fields = self.fields(record);
        let update = |(name, ty): &(Name, Type)| {
            (name.clone(), if *name == field.name { self.with_field(ty, rest, new) } else { ty.clone() })
        };
        Type::Record(fields.iter().map(update).collect())
    }

    fn coerce(&mut self, inner: &ast::Expr, written: &ast::Type) -> Result<(ExprKind, Type)> {
        let (inner, annotation) = (self.expr(inner)?, self.annotation(written)?);
        let (source, target) = (self.force_all(&inner.ty), self.leave_open(&annotation));
        // A size that is left open stays what it was, and the others may be anything.
        let (mut sources, mut open) = (witnessed_sizes(&source).into_iter(), annotation.exists);
        let relaxed = map_witnesses(&target, &mut |size| {
            let source = sources.next().expect("the types differ only in sizes");
            match open.iter().position(|id| matches!(size, Size::Var(other) if other == id)) {
                Some(at) => Size::Var(open.swap_remove(at)),
                None => source,
            }
        });
        self.expect(&relaxed, &source, inner.span, || "a coercion can't change the sizes of a function".into())?;
        Ok((ExprKind::Coerce(Box::new(inner)), target))
    }
}

fn array(size: Size, row: Type) -> Type {
    Type::Array(size, Rc::new(row))
}

fn constant(expr: &Expr) -> Option<i64> {
    match (&expr.kind, simple_size(expr)) {
        (ExprKind::Negate(operand), _) => constant(operand)?.checked_neg(),
        (_, Some(Size::Constant(value))) => Some(value),
        _ => None,
    }
}

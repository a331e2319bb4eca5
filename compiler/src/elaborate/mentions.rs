//! The names that a function's code may look up, which are what its closure must carry.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Elaborator;
use crate::typed::{Binding, Expr, ExprKind, Function, Index, LoopForm, Size, Step, Type, TypeArg, TypeId, VarId};

/// The function's own names are among these too, but no frame around it binds them.
#[derive(Debug, Default)]
pub(super) struct Mentions {
    pub(super) vars: BTreeSet<VarId>,
    pub(super) types: BTreeSet<TypeId>,
}

impl Elaborator<'_> {
    pub(super) fn mentions(&mut self, function: &Rc<Function>) -> Rc<Mentions> {
        let find = || {
            let mut mentions = Mentions::default();
            mentions.expr(&function.body);
            // A recursive call needs the structure of the result.
            mentions.ty(&function.result.ty, false);
            Rc::new(mentions)
        };
        self.mentions.entry(Rc::as_ptr(function)).or_insert_with(find).clone()
    }
}

impl Mentions {
    fn size(&mut self, size: &Size) {
        match size {
            Size::Var(id) => _ = self.vars.insert(*id),
            Size::Expr(expr) => self.expr(expr),
            Size::Constant(_) | Size::Variable(_) => {}
        }
    }

    fn arguments(&mut self, arguments: &[TypeArg], with_sizes: bool) {
        for argument in arguments {
            match argument {
                TypeArg::Size(size) if with_sizes => self.size(size),
                TypeArg::Size(_) => {}
                TypeArg::Type(ty) => self.ty(ty, with_sizes),
            }
        }
    }

    fn ty(&mut self, ty: &Type, with_sizes: bool) {
        match ty {
            Type::Scalar(_) | Type::Variable(_) => {}
            Type::Array(size, element) => {
                if with_sizes {
                    self.size(size);
                }
                self.ty(element, with_sizes);
            }
            Type::Record(fields) => fields.iter().for_each(|(_, field)| self.ty(field, with_sizes)),
            Type::Sum(variants) => {
                variants.iter().flat_map(|(_, payload)| payload).for_each(|it| self.ty(it, with_sizes))
            }
            Type::Function(function) => self.ty(&function.result.ty, false),
            Type::Named(id, arguments) => {
                self.types.insert(*id);
                self.arguments(arguments, with_sizes);
            }
        }
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn indices(&mut self, indices: &[Index<Expr>]) {
        for index in indices {
            match index {
                Index::At(at) => self.expr(at),
                Index::Slice { start, end, stride } => self.all([start, end, stride].into_iter().flatten()),
            }
        }
    }

    fn expr(&mut self, expr: &Expr) {
        let is_empty_array = matches!(&expr.kind, ExprKind::Array(rows) if rows.is_empty());
        if is_empty_array || matches!(expr.kind, ExprKind::Hole | ExprKind::Constructor(..) | ExprKind::Coerce(_)) {
            self.ty(&expr.ty, true);
        }
        match &expr.kind {
            ExprKind::Literal(_) | ExprKind::String(_) | ExprKind::Hole => {}
            ExprKind::Var(id, arguments) => {
                self.vars.insert(*id);
                self.arguments(arguments, true);
            }
            ExprKind::Record(fields) => self.all(fields.iter().map(|(_, field)| field)),
            ExprKind::Array(parts) | ExprKind::Constructor(_, parts) => self.all(parts),
            ExprKind::Range { start, second, end, .. } => {
                self.all([&**start, end].into_iter().chain(second.as_deref()))
            }
            ExprKind::Field(inner, _)
            | ExprKind::Negate(inner)
            | ExprKind::Not(inner)
            | ExprKind::Coerce(inner)
            | ExprKind::Attribute(_, inner) => self.expr(inner),
            ExprKind::Index(array, indices) => {
                self.expr(array);
                self.indices(indices);
            }
            ExprKind::Update { target, steps, value } => {
                self.all([&**target, value]);
                for step in steps {
                    if let Step::Index(indices) = step {
                        self.indices(indices);
                    }
                }
            }
            ExprKind::And(first, second)
            | ExprKind::Or(first, second)
            | ExprKind::Assert { condition: first, body: second } => self.all([&**first, second]),
            ExprKind::Apply { function, arguments, .. } => {
                self.all(arguments.iter().map(|it| &it.value).chain([&**function]))
            }
            ExprKind::RightSection { operator, right } => self.all([&**operator, &right.value]),
            ExprKind::Lambda(function) => self.expr(&function.body),
            ExprKind::Let(bindings, body) => {
                self.all(bindings.iter().map(|binding| match binding {
                    Binding::Value { value, .. } => value,
                    Binding::Function(definition) => &definition.function.body,
                }));
                self.expr(body);
            }
            ExprKind::If { condition, then, otherwise } => self.all([&**condition, then, otherwise]),
            ExprKind::Match(subject, cases) => self.all(cases.iter().map(|(_, body)| body).chain([&**subject])),
            ExprKind::Loop(it) => {
                let (LoopForm::Below(_, head) | LoopForm::In(_, head) | LoopForm::While(head)) = &it.form;
                self.all([&it.initial, head, &it.body]);
            }
        }
    }
}

//! The names that a function's code may look up, which are what its closure must carry.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Elaborator;
use crate::typed::{Expr, ExprKind, Function, Size, Type, TypeArg, TypeId, VarId};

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

    fn expr(&mut self, expr: &Expr) {
        let is_empty_array = matches!(&expr.kind, ExprKind::Array(rows) if rows.is_empty());
        if is_empty_array || matches!(expr.kind, ExprKind::Hole | ExprKind::Constructor(..) | ExprKind::Coerce(_)) {
            self.ty(&expr.ty, true);
        }
        if let ExprKind::Var(id, arguments) = &expr.kind {
            self.vars.insert(*id);
            self.arguments(arguments, true);
        }
        expr.each_child(&mut |child| self.expr(child));
    }
}

//! Takes sizes out of a type when what they mention goes out of scope.

use std::rc::Rc;

use super::same::same_expr;
use super::{Sizing, map_own_sizes};
use crate::check::context::{Context, Role, Time};
use crate::check::query::{count_parts, each_var, is_unwieldy, mentions, to_expr, to_size, witnessed_sizes};
use crate::check::rewrite::Substitution;
use crate::check::types::map_parts;
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::typed::{Expr, FunctionType, ResultType, Size, Type, VarId};

/// Tells which variables can no longer be mentioned.
pub type IsLocal<'t> = &'t dyn Fn(&Context, VarId) -> bool;

struct Hiding<'h> {
    cx: &'h mut Context,
    is_local: IsLocal<'h>,
    span: Span,
    /// The variables that are sizes by themselves, so that `[n]` and `[n + 1]` stay related.
    renaming: Substitution,
    /// The other sizes that have been hidden.
    compound: Vec<(Rc<Expr>, VarId)>,
    /// The parameters of the function types around the part being hidden.
    bound: Vec<VarId>,
    /// A size of a function's parameter, which no caller could match if it were hidden.
    stuck: Option<Size>,
}

impl Sizing<'_, '_> {
    /// Makes each size that mentions a local variable existential. Fails with such a size if a parameter has it.
    pub(super) fn try_hide(&mut self, ty: &Type, is_local: IsLocal, span: Span) -> Result<ResultType, Size> {
        if let Type::Scalar(_) = ty {
            return Ok(ty.clone().into());
        }
        let ty = self.cx.resolve(ty);
        let mut hiding = Hiding {
            cx: self.cx,
            is_local,
            span,
            renaming: Substitution::default(),
            compound: Vec::new(),
            bound: Vec::new(),
            stuck: None,
        };
        let hidden = hiding.value(&ty);
        hiding.stuck.map_or(Ok(hidden), Err)
    }

    pub(super) fn hide(&mut self, ty: &Type, is_local: IsLocal, span: Span) -> Result<ResultType> {
        self.try_hide(ty, is_local, span).map_err(|size| {
            let size = self.cx.names.show_size(&size);
            Diagnostic::new(span, format!("this gives a function that needs an argument of size `{size}`"))
                .note("that size has no meaning outside, so nothing could be passed to the function")
                .hint("let the function take any size, and coerce its argument with `:>`")
        })
    }

    /// The type of the expression at `span` as seen from outside, and the unknown sizes that this takes.
    pub(super) fn leave_scope(&mut self, ty: &Type, is_local: IsLocal, span: Span) -> Result<(Type, Vec<VarId>)> {
        let ResultType { exists, ty, .. } = self.hide(ty, is_local, span)?;
        for &id in &exists {
            let born = self.cx.tick();
            self.cx.set_role(id, Role::Unknown { born });
        }
        Ok((ty, exists))
    }

    /// The type of a branch that began at `start`, as seen from outside.
    pub(super) fn leave_branch(&mut self, ty: &Type, start: Time, span: Span) -> Result<Type> {
        Ok(self.leave_scope(ty, &|cx, id| cx.is_born_since(id, start), span)?.0)
    }
}

impl Hiding<'_> {
    /// Hides in a value's type the sizes that can be read off that value, and leaves the rest to its functions.
    fn value(&mut self, ty: &Type) -> ResultType {
        let mut sizes = witnessed_sizes(ty);
        sizes.sort_by_cached_key(count_parts);
        let (outer, mut exists) = (self.compound.len(), Vec::new());
        for size in &sizes {
            let renamed = self.replaced(size);
            if self.is_local(&renamed) || is_unwieldy(&renamed) {
                let new = self.cx.new_size(self.span, Role::Binder);
                exists.push(new);
                match size {
                    Size::Expr(expr) => self.compound.push((expr.clone(), new)),
                    _ => each_var(size, &mut |id| drop(self.renaming.sizes.insert(id, Size::Var(new)))),
                }
            }
        }
        let ty = self.ty(ty);
        self.compound.truncate(outer);
        self.renaming.sizes.retain(|_, size| !matches!(size, Size::Var(new) if exists.contains(new)));
        ResultType { exists, ..ty.into() }
    }

    fn is_local(&self, size: &Size) -> bool {
        mentions(size, |id| (self.is_local)(self.cx, id) && !self.bound.contains(&id))
    }

    fn replaced(&mut self, size: &Size) -> Size {
        let size = match size {
            Size::Expr(expr) if !self.compound.is_empty() => {
                let mut expr = Expr::clone(expr);
                self.replace_compound(&mut expr);
                to_size(&expr)
            }
            _ => size.clone(),
        };
        if self.renaming.sizes.is_empty() { size } else { self.cx.substitute_size(&self.renaming, &size) }
    }

    fn replace_compound(&self, expr: &mut Expr) {
        match self.compound.iter().find(|(hidden, _)| same_expr(expr, hidden)) {
            Some(&(_, id)) => *expr = to_expr(&Size::Var(id), expr.span),
            None => expr.each_child_mut(&mut |child| self.replace_compound(child)),
        }
    }

    fn ty(&mut self, ty: &Type) -> Type {
        if let Type::Function(function) = ty {
            let param = self.ty(&function.param);
            let outer = self.bound.len();
            self.bound.extend(function.name.iter().chain(&function.result.exists));
            let ResultType { exists, ty, .. } = self.value(&function.result.ty);
            self.bound.truncate(outer);
            let exists = [&function.result.exists[..], &exists].concat();
            let result = ResultType { exists, ty, fresh: function.result.fresh.clone() };
            return Type::Function(Rc::new(FunctionType { param, result, ..FunctionType::clone(function) }));
        }
        let ty = map_own_sizes(ty, &mut |size| {
            let replaced = self.replaced(size);
            if self.is_local(&replaced) {
                self.stuck.get_or_insert_with(|| size.clone());
            }
            replaced
        });
        map_parts(&ty, &mut |part| self.ty(part))
    }
}

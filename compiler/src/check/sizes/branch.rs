//! `if` and `match`, whose branches may differ in their sizes.

use super::same::same_size;
use super::{Sizing, map_own_sizes};
use crate::check::context::Time;
use crate::check::query::{each_own_size, free_vars};
use crate::check::types::map_parts;
use crate::diagnostic::Result;
use crate::source::Span;
use crate::syntax::ast;
use crate::typed::{Expr, ExprKind, Size, Type, VarId};

/// The state of joining two branches' types.
struct Join {
    start: Time,
    span: Span,
    /// Sizes that differ in the same way get the same unknown size.
    differences: Vec<(Size, Size, VarId)>,
}

impl Sizing<'_, '_> {
    pub(super) fn conditional(
        &mut self,
        condition: &ast::Expr,
        then: &ast::Expr,
        otherwise: &ast::Expr,
        span: Span,
    ) -> Result<Expr> {
        let condition = Box::new(self.expr(condition)?);
        let start = self.cx.tick();
        let (then, otherwise) = (Box::new(self.expr(then)?), Box::new(self.expr(otherwise)?));
        let (ty, binds) = self.common_type([&*then, &*otherwise].into_iter(), start, span)?;
        Ok(Expr { kind: ExprKind::If { condition, then, otherwise }, ty, binds, span })
    }

    pub(super) fn cases(
        &mut self,
        value: &ast::Expr,
        written: &[(ast::Pattern, ast::Expr)],
        span: Span,
    ) -> Result<Expr> {
        let value = Box::new(self.expr(value)?);
        let start = self.cx.tick();
        let case = |(pattern, body): &(_, _)| Ok((self.bind_pattern(pattern, Some(&value.ty))?, self.expr(body)?));
        let cases = written.iter().map(case).collect::<Result<Vec<_>>>()?;
        let (ty, binds) = self.common_type(cases.iter().map(|(_, body)| body), start, span)?;
        Ok(Expr { kind: ExprKind::Match(value, cases), ty, binds, span })
    }

    /// The type of branches that began at `start`, and its new unknown sizes.
    fn common_type<'e>(
        &mut self,
        branches: impl Iterator<Item = &'e Expr>,
        start: Time,
        span: Span,
    ) -> Result<(Type, Vec<VarId>)> {
        let mut common = None;
        for branch in branches {
            let ty = self.leave_branch(&branch.ty, start, span)?;
            common = Some(match common {
                Some(common) => self.join(&common, &ty, &mut Join { start, span, differences: Vec::new() }),
                None => ty,
            });
        }
        let ty = self.cx.resolve(&common.expect("there is always a branch"));
        let mut binds = free_vars(&ty);
        binds.retain(|&id| self.cx.is_born_since(id, start));
        binds.sort_unstable();
        binds.dedup();
        Ok((ty, binds))
    }

    fn join(&mut self, a: &Type, b: &Type, join: &mut Join) -> Type {
        let (a, b) = (self.head(a), self.head(b));
        if let (Type::Variable(_), other) | (other, Type::Variable(_)) = (&a, &b) {
            let is_local = free_vars(&self.cx.resolve(other)).iter().any(|&id| self.cx.is_born_since(id, join.start));
            if !is_local && self.unify(&a, &b).is_ok() {
                return a;
            }
        }
        let (a, b) = (self.force(&a), self.force(&b));
        let mut sizes = Vec::new();
        each_own_size(&b, &mut |size| sizes.push(size));
        let (mut sizes, mut parts) = (sizes.into_iter(), b.parts());
        let a = map_own_sizes(&a, &mut |size| self.join_sizes(size, sizes.next().unwrap_or(size), join));
        map_parts(&a, &mut |part| self.join(part, parts.next().unwrap_or(part), join))
    }

    fn join_sizes(&mut self, a: &Size, b: &Size, join: &mut Join) -> Size {
        let (a, b) = (self.cx.resolve_size(a), self.cx.resolve_size(b));
        // A size that is open within one branch can follow the other. One from outside must stay as general as it is.
        let is_open = |size: &Size| matches!(*size, Size::Var(id) if self.cx.level(id) >= Some(join.start));
        if same_size(&a, &b) || (is_open(&a) || is_open(&b)) && self.unify_sizes(&a, &b).is_ok() {
            return a;
        }
        if let Some(&(.., id)) = join.differences.iter().find(|(x, y, _)| same_size(x, &a) && same_size(y, &b)) {
            return Size::Var(id);
        }
        let id = self.cx.new_unknown(join.span);
        join.differences.push((a, b, id));
        Size::Var(id)
    }
}

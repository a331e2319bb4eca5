//! Loops, whose parameter's sizes may change from one iteration to the next.

use super::binding::in_order;
use super::same::same_size;
use super::{Sizing, map_witnesses};
use crate::check::context::{FOREVER, Role, Time};
use crate::check::dialect::Dialect;
use crate::check::query::{mentions, record_stars, witnessed_sizes};
use crate::check::rewrite::Substitution;
use crate::check::types::tail;
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::syntax::ast;
use crate::typed::{Expr, ExprKind, Loop, LoopForm, Param, Size, Stars, Type, VarId};

/// A size of the parameter that neither an annotation nor the body has tied to anything outside.
struct Candidate {
    id: VarId,
    first: Size,
    next: Size,
}

impl Sizing<'_, '_> {
    pub(super) fn repeat(
        &mut self,
        pattern: &ast::Pattern,
        initial: &ast::Expr,
        form: &ast::LoopForm,
        written_body: &ast::Expr,
        span: Span,
    ) -> Result<Expr> {
        let before = self.cx.tick();
        let initial = self.expr(initial)?;
        let limit = match form {
            ast::LoopForm::Below(_, limit) | ast::LoopForm::In(_, limit) => Some(self.expr(limit)?),
            ast::LoopForm::While(_) => None,
        };
        let first = self.force_all(&initial.ty);
        let start = self.cx.tick();
        let ty = map_witnesses(&first, &mut |_| self.flexible(pattern.span));
        let param = Param { pattern: self.bind_pattern(pattern, Some(&ty))?, consumed: self.stars(pattern) };
        let form = match (form, limit) {
            (ast::LoopForm::Below(counter, _), Some(bound)) => {
                LoopForm::Below(self.bind_pattern(counter, Some(&bound.ty))?, bound)
            }
            (ast::LoopForm::In(element, _), Some(array)) => {
                let row = self.rows(&array.ty).1;
                LoopForm::In(self.bind_pattern(element, Some(&row))?, array)
            }
            (
                ast::LoopForm::Below(_, condition) | ast::LoopForm::In(_, condition) | ast::LoopForm::While(condition),
                _,
            ) => LoopForm::While(self.expr(condition)?),
        };
        let body = self.expr(written_body)?;
        let next = self.force_all(&body.ty);

        let sizes = self.changing_sizes([&ty, &first, &next], before, start);
        if let Some(&id) = sizes.iter().find(|&&id| self.cx.level(id) < Some(start)) {
            return Err(Diagnostic::new(self.cx.span(id), "a size that changes in this loop is needed outside it")
                .hint("annotate the sizes of the function's parameters, to see which depends on it"));
        }
        for &id in &sizes {
            let born = self.cx.tick();
            self.cx.set_role(id, Role::Unknown { born });
        }
        let any = Role::Flexible { level: FOREVER };
        let expected = self.with_new_sizes(&ty, &sizes, &any).0;
        self.expect(&expected, &first, initial.span, || "the loop's initial value doesn't fit its parameter".into())?;
        let expected = self.with_new_sizes(&ty, &sizes, &any).0;
        self.expect(&expected, &next, tail(written_body).span, || "the loop's body doesn't fit its parameter".into())?;

        let born = self.cx.tick();
        let (ty, binds) = self.with_new_sizes(&ty, &sizes, &Role::Unknown { born });
        binds.iter().for_each(|&id| self.cx.names.vars[id.0 as usize].1 = span);
        let repeated = Loop { sizes, param, annotated: annotated(pattern), initial, form, body };
        Ok(Expr { kind: ExprKind::Loop(Box::new(repeated)), ty, binds, span })
    }

    fn with_new_sizes(&mut self, ty: &Type, sizes: &[VarId], role: &Role) -> (Type, Vec<VarId>) {
        let mut substitution = Substitution::default();
        let new = substitution.refresh(self.cx, sizes, role);
        (self.cx.substitute(&substitution, ty), new)
    }

    /// Finds which of the parameter's sizes change, and solves the others. The types are those of the parameter, the
    /// initial value, which began at `before`, and the body, which began at `start`. Sizes that fail to unify here
    /// are reported when the whole types are checked.
    fn changing_sizes(&mut self, types: [&Type; 3], before: Time, start: Time) -> Vec<VarId> {
        let [own, firsts, nexts] = types.map(witnessed_sizes);
        let mut made_here = Vec::new();
        for size in &own {
            // An annotation's anonymous size may have taken the place of the parameter's own.
            match (size, self.size_head(size)) {
                (&Size::Var(own), Size::Var(id)) if id == own || self.cx.level(id) >= Some(start) => made_here.push(id),
                _ => {}
            }
        }
        let before = if self.cx.dialect >= Dialect::LooseSizes { 0 } else { before };
        let mut steady = Vec::new();
        for ((own, first), next) in own.iter().zip(firsts).zip(nexts) {
            let id = match self.size_head(own) {
                Size::Var(id) if made_here.contains(&id) => id,
                tied => {
                    if !self.depends_on_iteration(&tied, &made_here, start) {
                        let _ = self.unify_sizes(&tied, &first);
                    }
                    continue;
                }
            };
            // What a hole or an unused payload leaves open is taken not to change.
            let is_open = |this: &Self, size: &Size, since: Time| match this.size_head(size) {
                Size::Var(id) => this.cx.level(id) >= Some(since) && !made_here.contains(&id),
                _ => false,
            };
            if is_open(self, &next, start) {
                let _ = self.unify_sizes(own, &next);
            } else if is_open(self, &first, before) && !self.depends_on_iteration(&next, &made_here, start) {
                let _ = self.unify_sizes(&first, &next);
            }
            steady.push(Candidate { id, first, next });
        }
        // Suppose that nothing changes, and drop whatever contradicts that until nothing does.
        let mut changing = Vec::new();
        loop {
            let sizes = steady.iter().map(|it| (it.id, self.cx.resolve_size(&it.first))).collect();
            let supposed = Substitution { sizes, ..Substitution::default() };
            let known = changing.len();
            for Candidate { id, first, next } in &steady {
                let [own, first, next] =
                    [&Size::Var(*id), first, next].map(|size| self.cx.substitute_size(&supposed, size));
                if !same_size(&first, &next) && !same_size(&own, &next) && !changing.contains(id) {
                    changing.push(*id);
                }
            }
            if changing.len() == known {
                break;
            }
            steady.retain(|it| !changing.contains(&it.id));
        }
        for Candidate { id, first, .. } in steady {
            let _ = self.unify_sizes(&Size::Var(id), &first);
        }
        changing.retain(|&id| self.cx.level(id).is_some());
        changing
    }

    fn depends_on_iteration(&mut self, size: &Size, own: &[VarId], start: Time) -> bool {
        let size = self.cx.resolve_size(size);
        mentions(&size, |id| own.contains(&id) || self.cx.is_born_since(id, start))
    }
}

/// The parts of a pattern that have a written type.
fn annotated(pattern: &ast::Pattern) -> Stars {
    match &pattern.kind {
        ast::PatternKind::Ascribe(..) => Stars::All,
        ast::PatternKind::Record(fields) => {
            record_stars(in_order(fields).into_iter().map(|(_, part)| annotated(part)).collect())
        }
        _ => Stars::None,
    }
}

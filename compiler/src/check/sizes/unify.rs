//! Unification of the sizes of types that are otherwise known to be the same.

use std::rc::Rc;

use super::Sizing;
use super::same::{corresponding_parts, same_size};
use crate::check::context::{FOREVER, Role, Time};
use crate::check::query::{covers, each_own_size, each_var, free_vars, simple_size, stripped, to_size};
use crate::check::rewrite::{Rewriter, Substitution};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::typed::{Expr, FunctionType, ResultType, Size, Stars, Type, VarId};

/// Why a type can't be used as another.
pub enum Clash {
    Sizes(Size, Size),
    /// A size would have to contain itself.
    Infinite(VarId, Size),
    /// A size would have to mention a variable that is out of its scope.
    Scope(VarId),
    /// A size would have to differ from call to call.
    Varies(Size),
    Consumes,
    NotFresh,
}

type Outcome = Result<(), Clash>;

impl Sizing<'_, '_> {
    /// Lets a value of type `found` be used as one of type `expected`, or else fails with `message`.
    pub fn expect(
        &mut self,
        expected: &Type,
        found: &Type,
        span: Span,
        message: impl FnOnce() -> String,
    ) -> Result<()> {
        self.unify(expected, found).map_err(|clash| {
            let [expected, found] = [expected, found].map(|ty| self.force_all(ty));
            // A size that is still open has the name of some function's size parameter, which would only mislead.
            for id in [&expected, &found].into_iter().flat_map(free_vars) {
                if self.cx.level(id).is_some() && self.cx.name(id).is_ascii() {
                    self.cx.names.vars[id.0 as usize].0 = self.cx.make_up_name();
                }
            }
            let error = Diagnostic::new(span, message())
                .note(format!("expected: {}", self.cx.names.show(&expected)))
                .note(format!("found:    {}", self.cx.names.show(&found)));
            self.explain(error, clash)
        })
    }

    fn explain(&mut self, error: Diagnostic, clash: Clash) -> Diagnostic {
        let mut show = |size: &Size| {
            let size = self.cx.resolve_size(size);
            (self.cx.names.show_size(&size), size)
        };
        match clash {
            Clash::Sizes(a, b) => {
                let ((a_text, a), (b_text, b)) = (show(&a), show(&b));
                let mut error = error.note(format!("the sizes `{a_text}` and `{b_text}` are not known to be the same"));
                let mut culprits = Vec::new();
                [&a, &b].into_iter().for_each(|size| each_var(size, &mut |id| culprits.push(id)));
                culprits.sort_unstable();
                culprits.dedup();
                for id in culprits {
                    let name = self.cx.name(id);
                    if let Role::Unknown { .. } = self.cx.role(id) {
                        error = error
                            .related(self.cx.span(id), format!("`{name}` is known only once this has been evaluated"));
                    } else if a_text == b_text && matches!(a, Size::Var(_)) {
                        error = error.related(self.cx.span(id), format!("one `{name}` is this"));
                    }
                }
                match (a, b) {
                    (Size::Constant(_), Size::Constant(_)) => error,
                    _ => error.hint("a coercion with `:>` compares sizes when the program runs"),
                }
            }
            Clash::Infinite(id, size) => {
                let size = show(&size).0;
                error.note(format!("the size `{}` would have to be `{size}`, which contains it", self.cx.name(id)))
            }
            Clash::Scope(id) => {
                let name = self.cx.name(id);
                let error = error.note(format!("a size would have to mention `{name}` where that is not in scope"));
                error.related(self.cx.span(id), format!("`{name}` is bound here"))
            }
            Clash::Varies(size) => {
                error.note(format!("the size `{}` may differ from one call to the next", show(&size).0))
            }
            Clash::Consumes => error.note("a function that consumes its argument can't stand in for one that doesn't"),
            Clash::NotFresh => error.note("a result without `*` can't stand in for one with it"),
        }
    }

    pub(super) fn unify(&mut self, expected: &Type, found: &Type) -> Outcome {
        let (expected, found) = (self.head(expected), self.head(found));
        match (&expected, &found) {
            (Type::Scalar(_), _) => Ok(()),
            (Type::Variable(a), Type::Variable(b)) if a == b => Ok(()),
            (Type::Variable(a), Type::Variable(b)) => self.solve(*a.max(b), &Type::Variable(*a.min(b))),
            (Type::Variable(index), ty) | (ty, Type::Variable(index)) => self.solve(*index, ty),
            (Type::Function(expected), Type::Function(found)) => {
                let outer = self.bound.len();
                let outcome = self.unify_functions(expected, found);
                self.bound.truncate(outer);
                outcome
            }
            (Type::Array(a, a_row), Type::Array(b, b_row)) => {
                self.unify_sizes(a, b).and_then(|()| self.unify(a_row, b_row))
            }
            _ => {
                let (mut a, mut b) = (Vec::new(), Vec::new());
                each_own_size(&expected, &mut |size| a.push(size));
                each_own_size(&found, &mut |size| b.push(size));
                a.into_iter().zip(b).try_for_each(|(a, b)| self.unify_sizes(a, b))?;
                expected.parts().zip(found.parts()).try_for_each(|(a, b)| self.unify(a, b))
            }
        }
    }

    fn unify_functions(&mut self, expected: &FunctionType, found: &FunctionType) -> Outcome {
        self.unify(&found.param, &expected.param)?;
        if found.consumed.any() && !covers(&expected.consumed, &found.consumed, &self.force_all(&found.param)) {
            return Err(Clash::Consumes);
        }
        let renaming = match (expected.name, found.name) {
            (Some(old), Some(new)) if old != new => Substitution::of_size(old, Size::Var(new)),
            _ => Substitution::default(),
        };
        self.bound.extend(found.name.or(expected.name));
        // What the expected function may leave open, the one found may choose.
        let wanted = self.open(&expected.result, renaming, &Role::Flexible { level: FOREVER });
        let given = self.open(&found.result, Substitution::default(), &Role::Binder);
        self.bound.extend(wanted.exists.iter().chain(&given.exists));
        self.unify(&wanted.ty, &given.ty)?;
        // As in upstream's compiler, a star on one part of a result stands in for any.
        let may_lack_stars = self.compares_freshness && !found.result.fresh.any();
        if may_lack_stars && !covers(&Stars::None, &expected.result.fresh, &self.force_all(&wanted.ty)) {
            return Err(Clash::NotFresh);
        }
        Ok(())
    }

    /// A function's result under `substitution`, with new variables for its existential sizes.
    fn open(&mut self, result: &ResultType, mut substitution: Substitution, role: &Role) -> ResultType {
        if result.exists.is_empty() && substitution.sizes.is_empty() && !self.has_existential_solution {
            return result.clone();
        }
        let mut exists = substitution.refresh(self.cx, &result.exists, role);
        let mut rewriter = Rewriter::new(self.cx, &substitution);
        let ty = rewriter.ty(&result.ty);
        exists.append(&mut rewriter.outermost);
        exists.iter().for_each(|&id| self.cx.set_role(id, role.clone()));
        ResultType { exists, ty, fresh: result.fresh.clone() }
    }

    fn solve(&mut self, index: u32, ty: &Type) -> Outcome {
        let variable = &self.cx.variables[index as usize];
        let (level, is_lifted, span) = (variable.level, variable.is_lifted, variable.span);
        let mut solution = ResultType::from(self.cx.resolve(ty));
        let mut free = free_vars(&solution.ty);
        if is_lifted && free.iter().any(|id| self.bound.contains(id)) {
            let bound = self.bound.clone();
            solution = self.try_hide(ty, &|_, id| bound.contains(&id), span).map_err(Clash::Varies)?;
            free = free_vars(&solution.ty);
            free.retain(|id| !solution.exists.contains(id));
            self.has_existential_solution = true;
        }
        self.admit(&free, level)?;
        self.lower(&solution.ty, level, is_lifted);
        self.cx.variables[index as usize].solution = Some(solution);
        Ok(())
    }

    /// Holds the variables of a resolved type to what holds for the variable that it solves.
    fn lower(&mut self, ty: &Type, level: Time, is_lifted: bool) {
        if let Type::Variable(index) = *ty {
            let variable = &mut self.cx.variables[index as usize];
            variable.level = variable.level.min(level);
            variable.is_lifted &= is_lifted;
        }
        ty.parts().for_each(|part| self.lower(part, level, is_lifted));
    }

    /// Checks that something made at `level` may mention these variables.
    fn admit(&mut self, vars: &[VarId], level: Time) -> Outcome {
        for &id in vars {
            match *self.cx.role(id) {
                _ if level == FOREVER => {}
                // Whether an unknown size is known in time is checked at the end.
                Role::Unknown { .. } | Role::Flexible { .. } | Role::Solved(_) => {}
                Role::Named { born, died } if (born..died).contains(&level) => {}
                Role::Named { .. } if !self.bound.contains(&id) => return Err(Clash::Scope(id)),
                Role::Named { .. } | Role::Binder => return Err(Clash::Varies(Size::Var(id))),
            }
        }
        for &id in vars {
            if self.cx.level(id).is_some_and(|own| own > level) {
                self.cx.set_role(id, Role::Flexible { level });
            }
        }
        Ok(())
    }

    pub(super) fn unify_sizes(&mut self, expected: &Size, found: &Size) -> Outcome {
        let (a, b) = (self.cx.resolve_size(expected), self.cx.resolve_size(found));
        let flexible =
            |size: &Size| if let Size::Var(id) = *size { self.cx.level(id).map(|level| (level, id)) } else { None };
        match (flexible(&a), flexible(&b)) {
            (None, None) => match (&a, &b) {
                (Size::Expr(x), Size::Expr(y)) if Rc::ptr_eq(x, y) => Ok(()),
                (Size::Expr(x), Size::Expr(y)) => self.unify_exprs(x, y).map_err(|clash| match clash {
                    Clash::Sizes(..) => Clash::Sizes(a.clone(), b.clone()),
                    clash => clash,
                }),
                _ if same_size(&a, &b) => Ok(()),
                _ => Err(Clash::Sizes(a, b)),
            },
            (x, y) if x == y => Ok(()),
            // The older of two stays, which tells whether a size is bound up with anything outside a branch or a loop.
            (Some((level, id)), other) if other < Some((level, id)) => self.solve_size(id, level, &b),
            (_, Some((level, id))) => self.solve_size(id, level, &a),
            (Some(_), None) => unreachable!("none is less than some"),
        }
    }

    fn unify_exprs(&mut self, a: &Expr, b: &Expr) -> Outcome {
        if simple_size(a).is_some() || simple_size(b).is_some() {
            return self.unify_sizes(&to_size(a), &to_size(b));
        }
        let parts =
            corresponding_parts(stripped(a), stripped(b)).ok_or_else(|| Clash::Sizes(to_size(a), to_size(b)))?;
        parts.into_iter().try_for_each(|(a, b)| self.unify_exprs(a, b))
    }

    fn solve_size(&mut self, id: VarId, level: Time, size: &Size) -> Outcome {
        let mut vars = Vec::new();
        each_var(size, &mut |id| vars.push(id));
        if vars.contains(&id) {
            return Err(Clash::Infinite(id, size.clone()));
        }
        self.admit(&vars, level)?;
        self.cx.set_role(id, Role::Solved(size.clone()));
        Ok(())
    }
}

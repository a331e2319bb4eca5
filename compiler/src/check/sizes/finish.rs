//! Fills in all that was inferred, and checks that every size is known by the time that it is needed.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Sizing;
use crate::check::context::{Context, Role};
use crate::check::query::free_vars;
use crate::check::rewrite::{Rewriter, Substitution};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::typed::{
    Binding, Expr, ExprKind, Function, Loop, LoopForm, Pattern, PatternKind, ResultType, Size, Type, VarId,
};

/// What to do with a size that nothing determines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Undetermined {
    Refuse,
    Zero,
}

struct Finisher<'f> {
    cx: &'f mut Context,
    undetermined: Undetermined,
    /// The unknown sizes that have been computed, and the order in which they were.
    known: FxHashSet<VarId>,
    history: Vec<VarId>,
}

impl Sizing<'_, '_> {
    pub fn finish_function(&mut self, function: &mut Function, undetermined: Undetermined) -> Result<()> {
        self.finisher(undetermined).function(function)
    }

    /// For a type that is in no expression.
    pub fn finish_type(&mut self, result: &ResultType) -> Result<ResultType> {
        self.finisher(Undetermined::Refuse).rewrite(&[], |rewriter| rewriter.result(result))
    }

    fn finisher(&mut self, undetermined: Undetermined) -> Finisher<'_> {
        let mut index = 0;
        while index < self.cx.variables.len() {
            self.force(&Type::Variable(index as u32));
            index += 1;
        }
        Finisher { cx: self.cx, undetermined, known: FxHashSet::default(), history: Vec::new() }
    }
}

impl Finisher<'_> {
    /// Resolves something, but for the sizes in `kept`.
    fn rewrite<T>(&mut self, kept: &[VarId], work: impl Fn(&mut Rewriter) -> T) -> Result<T> {
        let nothing = Substitution::default();
        loop {
            let mut rewriter = Rewriter::new(self.cx, &nothing);
            rewriter.kept.extend(kept);
            let resolved = work(&mut rewriter);
            let Some(id) = rewriter.flexible else { return Ok(resolved) };
            if self.undetermined == Undetermined::Refuse {
                return Err(Diagnostic::new(self.cx.span(id), "can't tell a size that this needs")
                    .note(format!("nothing determines `{}`", self.cx.name(id)))
                    .hint("add a type annotation with all its sizes"));
            }
            self.cx.set_role(id, Role::Solved(Size::Constant(0)));
        }
    }

    fn ty(&mut self, ty: &mut Type, kept: &[VarId]) -> Result<()> {
        if !matches!(ty, Type::Scalar(_)) {
            *ty = self.rewrite(kept, |rewriter| rewriter.ty(ty))?;
        }
        Ok(())
    }

    fn learn(&mut self, sizes: &[VarId]) {
        self.known.extend(sizes);
        self.history.extend(sizes);
    }

    /// Does `work` in a part of the program whose sizes are not known after it.
    fn apart(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer = self.history.len();
        work(self)?;
        for id in self.history.drain(outer..) {
            self.known.remove(&id);
        }
        Ok(())
    }

    fn require_known(&self, ty: &Type, span: Span) -> Result<()> {
        let is_late = |id: &VarId| matches!(self.cx.role(*id), Role::Unknown { .. }) && !self.known.contains(id);
        let Some(id) = free_vars(ty).into_iter().find(is_late) else { return Ok(()) };
        let name = self.cx.name(id);
        Err(Diagnostic::new(span, format!("this needs the size `{name}` before it is known"))
            .note(format!("its type is {}", self.cx.names.show(ty)))
            .related(self.cx.span(id), format!("`{name}` is known only once this has been evaluated"))
            .hint("compute that first, in a `let`"))
    }

    fn pattern(&mut self, pattern: &mut Pattern, kept: &[VarId]) -> Result<()> {
        self.ty(&mut pattern.ty, kept)?;
        match &mut pattern.kind {
            PatternKind::Record(parts) | PatternKind::Constructor(_, parts) => {
                parts.iter_mut().try_for_each(|part| self.pattern(part, kept))
            }
            PatternKind::Wildcard | PatternKind::Var(_) | PatternKind::Literal(_) => Ok(()),
        }
    }

    fn function(&mut self, function: &mut Function) -> Result<()> {
        for param in &mut function.params {
            self.pattern(&mut param.pattern, &[])?;
            self.require_known(&param.pattern.ty, param.pattern.span)?;
        }
        self.apart(|this| this.expr(&mut function.body))?;
        function.result = self.rewrite(&[], |rewriter| rewriter.result(&function.result))?;
        Ok(())
    }

    /// Goes through an expression in the order of evaluation.
    fn expr(&mut self, expr: &mut Expr) -> Result<()> {
        match &mut expr.kind {
            ExprKind::Var(_, args) => {
                for arg in args {
                    *arg = self.rewrite(&[], |rewriter| rewriter.arg(arg))?;
                }
            }
            ExprKind::Apply { function, arguments, infix } => {
                for at in 0..arguments.len() {
                    let at = if *infix { at } else { arguments.len() - 1 - at };
                    self.expr(&mut arguments[at].value)?;
                    self.learn(arguments[at].size.as_slice());
                }
                self.expr(function)?;
            }
            ExprKind::RightSection { operator, right } => {
                self.expr(&mut right.value)?;
                self.learn(right.size.as_slice());
                self.expr(operator)?;
            }
            ExprKind::Lambda(function) => self.function(Rc::make_mut(function))?,
            ExprKind::Let(bindings, body) => {
                bindings.iter_mut().try_for_each(|binding| self.binding(binding))?;
                self.expr(body)?;
            }
            ExprKind::And(left, right) | ExprKind::Or(left, right) => {
                self.expr(left)?;
                self.apart(|this| this.expr(right))?;
            }
            ExprKind::If { condition, then, otherwise } => {
                self.expr(condition)?;
                self.apart(|this| this.expr(then))?;
                self.apart(|this| this.expr(otherwise))?;
            }
            ExprKind::Match(value, cases) => {
                self.expr(value)?;
                for (pattern, body) in cases {
                    self.pattern(pattern, &[])?;
                    self.apart(|this| this.expr(body))?;
                }
            }
            ExprKind::Loop(repeated) => self.repeat(repeated)?,
            _ => {
                let mut outcome = Ok(());
                expr.each_child_mut(&mut |child| {
                    if outcome.is_ok() {
                        outcome = self.expr(child);
                    }
                });
                outcome?;
            }
        }
        self.ty(&mut expr.ty, &[])?;
        match &expr.kind {
            ExprKind::Var(..) | ExprKind::Hole | ExprKind::Constructor(..) | ExprKind::Coerce(_) => {
                self.require_known(&expr.ty, expr.span)?;
            }
            ExprKind::Array(items) if items.is_empty() => self.require_known(&expr.ty, expr.span)?,
            _ => {}
        }
        self.learn(&expr.binds);
        Ok(())
    }

    fn binding(&mut self, binding: &mut Binding) -> Result<()> {
        match binding {
            Binding::Value { sizes, pattern, value } => self.expr(value).and_then(|()| self.pattern(pattern, sizes)),
            Binding::Function(definition) => self.function(Rc::make_mut(&mut Rc::make_mut(definition).function)),
        }
    }

    fn repeat(&mut self, repeated: &mut Loop) -> Result<()> {
        let Loop { sizes, param, initial, form, body, .. } = repeated;
        self.expr(initial)?;
        if let LoopForm::Below(pattern, limit) | LoopForm::In(pattern, limit) = form {
            self.expr(limit)?;
            self.pattern(pattern, &[])?;
        }
        self.apart(|this| {
            this.learn(sizes);
            this.pattern(&mut param.pattern, &[])?;
            this.require_known(&param.pattern.ty, param.pattern.span)?;
            if let LoopForm::While(condition) = form {
                this.apart(|this| this.expr(condition))?;
            }
            this.expr(body)
        })
    }
}

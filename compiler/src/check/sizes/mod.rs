//! The second pass over a definition: infers its sizes, and builds its typed tree.
//!
//! A size yet to be inferred is a [`VarId`] whose role is [`Role::Flexible`]. Two sizes are the same only if they are
//! written the same. A type whose sizes are all yet to be inferred is a [`Type::Variable`], so that it can take on
//! another type whole, with any dependent and existential sizes.

mod apply;
mod binding;
mod branch;
mod expr;
mod finish;
mod hide;
mod loops;
mod same;
mod unify;

use std::rc::Rc;

pub use binding::{function_type, unused_size_param};
pub use finish::Undetermined;
use rustc_hash::FxHashMap;

use super::context::{Context, FOREVER, Role, Time, Unsized};
use super::env::Scheme;
use super::query::to_size;
use super::rewrite::Substitution;
use super::types::{Facts, Inference, Solver, map_parts};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::syntax::ast;
use crate::typed::{Argument, Expr, ExprKind, Lifting, ResultType, Size, Stars, Type, TypeArg, TypeParam, VarId};

pub struct Sizing<'c, 'a> {
    pub cx: &'c mut Context,
    solver: Solver,
    facts: Rc<Facts<'a>>,
    /// The types of the definition's own variables.
    locals: FxHashMap<VarId, Rc<Scheme>>,
    /// The variables that the function types being unified bind.
    bound: Vec<VarId>,
    /// Whether some type variable's solution has existential sizes.
    has_existential_solution: bool,
    /// Whether unification compares the stars of results, which it can only if none were left to be inferred.
    pub compares_freshness: bool,
}

impl<'c, 'a> Sizing<'c, 'a> {
    /// Goes on from a first pass that has settled its types.
    pub fn new(inference: Inference<'c, 'a>) -> Self {
        let Inference { cx, solver, facts, .. } = inference;
        cx.variables.clear();
        Self {
            cx,
            solver,
            facts: Rc::new(facts),
            locals: FxHashMap::default(),
            bound: Vec::new(),
            has_existential_solution: false,
            compares_freshness: false,
        }
    }

    fn flexible(&mut self, span: Span) -> Size {
        Size::Var(self.cx.new_size(span, Role::Flexible { level: self.cx.now() }))
    }

    /// A type of the first pass, with any sizes.
    fn with_any_sizes(&mut self, skeleton: &Type, span: Span) -> Type {
        self.variable(skeleton, self.cx.now(), false, span)
    }

    fn variable(&mut self, skeleton: &Type, level: Time, is_lifted: bool, span: Span) -> Type {
        match self.solver.head(skeleton) {
            ty @ Type::Scalar(_) => ty,
            Type::Named(id, args) if args.is_empty() => Type::Named(id, args),
            skeleton => {
                self.cx.variables.push(Unsized { skeleton, level, is_lifted, solution: None, span });
                Type::Variable(self.cx.variables.len() as u32 - 1)
            }
        }
    }

    /// A type, or its solution if it is a variable that has one.
    fn head(&self, ty: &Type) -> Type {
        let mut ty = ty;
        while let Type::Variable(index) = *ty {
            let Some(solution) = &self.cx.variables[index as usize].solution else { break };
            ty = &solution.ty;
        }
        ty.clone()
    }

    /// As [`Self::head`], but never a variable: one that has no solution gets its outermost layer.
    fn force(&mut self, ty: &Type) -> Type {
        let ty = self.head(ty);
        let Type::Variable(index) = ty else { return ty };
        let Unsized { ref skeleton, level, is_lifted, span, .. } = self.cx.variables[index as usize];
        let layer = map_parts(&skeleton.clone(), &mut |part| self.variable(part, level, is_lifted, span));
        let layer = map_own_sizes(&layer, &mut |_| Size::Var(self.cx.new_size(span, Role::Flexible { level })));
        self.cx.variables[index as usize].solution = Some(layer.clone().into());
        layer
    }

    /// A type with no variables in it, but for sizes.
    fn force_all(&mut self, ty: &Type) -> Type {
        fn visit(sizing: &mut Sizing, ty: &Type) {
            sizing.force(ty).parts().for_each(|part| visit(sizing, part));
        }
        visit(self, ty);
        self.cx.resolve(ty)
    }

    /// A size, or its solution if it has one.
    fn size_head(&self, size: &Size) -> Size {
        let mut size = size;
        while let Size::Var(id) = *size {
            let Role::Solved(solution) = self.cx.role(id) else { break };
            size = solution;
        }
        size.clone()
    }

    /// One use of a value. `skeletons` are the first pass's type arguments.
    pub fn instantiate(&mut self, id: VarId, scheme: &Scheme, skeletons: &[Type], span: Span) -> Expr {
        let (level, mut skeletons, mut args) = (self.cx.now(), skeletons.iter(), Vec::new());
        for &param in &scheme.params {
            args.push(match param {
                TypeParam::Size(id) => {
                    let level = if self.cx.ignored_sizes.contains(&id) { FOREVER } else { level };
                    TypeArg::Size(Size::Var(self.cx.new_var(self.cx.name(id).clone(), span, Role::Flexible { level })))
                }
                TypeParam::Type(id) => {
                    let skeleton = skeletons.next().expect("both passes see the same type parameters");
                    TypeArg::Type(self.variable(skeleton, level, self.cx.lifting(id) != Lifting::None, span))
                }
            });
        }
        let mut substitution = Substitution::of_args(&scheme.params, &args);
        for &id in &scheme.implicit {
            substitution.sizes.insert(id, self.flexible(span));
        }
        let is_plain = args.is_empty() && scheme.implicit.is_empty();
        let ty = if is_plain { scheme.ty.clone() } else { self.cx.substitute(&substitution, &scheme.ty) };
        node(ExprKind::Var(id, args), ty, span)
    }

    pub fn bring_sizes_into_scope(&mut self, params: &[TypeParam]) {
        for &param in params {
            if let TypeParam::Size(id) = param {
                self.cx.bring_into_scope(id);
            }
        }
    }

    /// A written type, with its compound sizes checked.
    pub fn annotation(&mut self, written: &ast::Type) -> Result<ResultType> {
        let facts = self.facts.clone();
        let annotation = &facts.annotations[written];
        if !annotation.pending.is_empty() {
            annotation.binders.iter().for_each(|&id| self.cx.bring_into_scope(id));
            for &(id, written) in &annotation.pending {
                let size = self.expr(written)?;
                if !self.can_be_size(&size) {
                    let error = Diagnostic::new(written.span, "a size can't bind names or consume arrays");
                    return Err(error.hint("compute it first, and give it a name"));
                }
                self.cx.set_role(id, Role::Solved(to_size(&size)));
            }
            annotation.binders.iter().for_each(|&id| self.cx.set_role(id, Role::Binder));
        }
        Ok(annotation.ty.clone())
    }

    /// Leaves the existential sizes of an annotation to be inferred.
    fn leave_open(&mut self, annotation: &ResultType) -> Type {
        annotation.exists.iter().for_each(|&id| self.cx.set_role(id, Role::Flexible { level: self.cx.now() }));
        annotation.ty.clone()
    }

    /// Whether an expression binds and consumes no variable.
    fn can_be_size(&self, expr: &Expr) -> bool {
        let mut can = match &expr.kind {
            ExprKind::Let(..)
            | ExprKind::Lambda(_)
            | ExprKind::Match(..)
            | ExprKind::Loop(_)
            | ExprKind::Update { .. } => false,
            ExprKind::Apply { function, arguments, .. } => !self.consumes_variable(&function.ty, arguments),
            _ => true,
        };
        expr.each_child(&mut |child| can = can && self.can_be_size(child));
        can
    }

    /// Whether an application consumes anything but an array that was made just for it.
    fn consumes_variable(&self, ty: &Type, arguments: &[Argument]) -> bool {
        let (Type::Function(function), [first, rest @ ..]) = (self.head(ty), arguments) else { return false };
        function.consumed.any() && !self.is_temporary(&first.value) || self.consumes_variable(&function.result.ty, rest)
    }

    fn is_temporary(&self, expr: &Expr) -> bool {
        let ExprKind::Apply { function, arguments, .. } = &expr.kind else {
            return matches!(expr.kind, ExprKind::Array(_));
        };
        let result =
            arguments.iter().try_fold(ResultType::from(function.ty.clone()), |result, _| match self.head(&result.ty) {
                Type::Function(function) => Some(function.result.clone()),
                _ => None,
            });
        result.is_some_and(|result| result.fresh == Stars::All)
    }
}

fn node(kind: ExprKind, ty: Type, span: Span) -> Expr {
    Expr { kind, ty, binds: Vec::new(), span }
}

/// A type with other sizes at its very top.
fn map_own_sizes(ty: &Type, map: &mut dyn FnMut(&Size) -> Size) -> Type {
    match ty {
        Type::Array(size, row) => Type::Array(map(size), row.clone()),
        Type::Named(id, args) => {
            let arg =
                |arg: &TypeArg| if let TypeArg::Size(size) = arg { TypeArg::Size(map(size)) } else { arg.clone() };
            Type::Named(*id, args.iter().map(arg).collect())
        }
        _ => ty.clone(),
    }
}

/// A type with other witnesses, in the order of [`super::query::each_witness`].
fn map_witnesses(ty: &Type, map: &mut dyn FnMut(&Size) -> Size) -> Type {
    match ty {
        Type::Function(_) => ty.clone(),
        _ => map_parts(&map_own_sizes(ty, map), &mut |part| map_witnesses(part, map)),
    }
}

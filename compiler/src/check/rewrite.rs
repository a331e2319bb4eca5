//! Replaces ids in types, and inferred variables by their solutions.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::context::{Context, Role};
use super::env::TypeBinding;
use super::query::{count_parts, each_own_size, simple_size, to_expr};
use crate::source::Span;
use crate::typed::{
    Expr, ExprKind, FunctionType, FunctorId, Lifting, ResultType, Size, Type, TypeArg, TypeDefinition, TypeId,
    TypeParam, VarId,
};

/// The most expressions that any size may be made of.
pub const LARGEST_SIZE: usize = 1 << 12;

/// What to put in place of ids, all at once.
#[derive(Debug, Default)]
pub struct Substitution {
    pub sizes: FxHashMap<VarId, Size>,
    pub types: FxHashMap<TypeId, Replacement>,
    pub functors: FxHashMap<FunctorId, FunctorId>,
}

#[derive(Debug)]
pub enum Replacement {
    /// For a type parameter.
    Type(Type),
    Renamed(TypeId),
    /// For an abstract type.
    Defined(Rc<TypeBinding>),
}

impl Substitution {
    pub fn of_size(id: VarId, size: Size) -> Self {
        Self { sizes: [(id, size)].into_iter().collect(), ..Self::default() }
    }

    pub fn of_args(params: &[TypeParam], args: &[TypeArg]) -> Self {
        let mut substitution = Self::default();
        for pair in params.iter().zip(args) {
            match pair {
                (TypeParam::Size(id), TypeArg::Size(size)) => drop(substitution.sizes.insert(*id, size.clone())),
                (TypeParam::Type(id), TypeArg::Type(ty)) => {
                    substitution.types.insert(*id, Replacement::Type(ty.clone()));
                }
                _ => unreachable!("arguments were checked against their parameters"),
            }
        }
        substitution
    }

    /// Replaces each of `ids` by a new variable, and returns those.
    pub fn refresh(&mut self, cx: &mut Context, ids: &[VarId], role: &Role) -> Vec<VarId> {
        let fresh: Vec<_> = ids.iter().map(|&id| cx.copy_var(id, role.clone())).collect();
        self.sizes.extend(ids.iter().zip(&fresh).map(|(&old, &new)| (old, Size::Var(new))));
        fresh
    }
}

/// Each parameter as an argument for itself.
pub fn own_args(params: &[TypeParam]) -> Vec<TypeArg> {
    let arg = |param: &TypeParam| match *param {
        TypeParam::Size(id) => TypeArg::Size(Size::Var(id)),
        TypeParam::Type(id) => TypeArg::Type(Type::Named(id, Rc::new([]))),
    };
    params.iter().map(arg).collect()
}

impl Context {
    /// A type with all that has been inferred filled in.
    pub fn resolve(&mut self, ty: &Type) -> Type {
        self.substitute(&Substitution::default(), ty)
    }

    pub fn resolve_size(&mut self, size: &Size) -> Size {
        self.substitute_size(&Substitution::default(), size)
    }

    pub fn substitute_size(&mut self, substitution: &Substitution, size: &Size) -> Size {
        Rewriter::new(self, substitution).size(size)
    }

    pub fn substitute(&mut self, substitution: &Substitution, ty: &Type) -> Type {
        Rewriter::new(self, substitution).ty(ty)
    }

    /// An abbreviation at `args`, with existential sizes of its own.
    pub fn expand(&mut self, definition: &TypeDefinition, args: &[TypeArg]) -> ResultType {
        let body = &definition.body;
        if args.is_empty() && body.exists.is_empty() {
            return body.clone();
        }
        let mut substitution = Substitution::of_args(&definition.params, args);
        let exists = substitution.refresh(self, &body.exists, &Role::Binder);
        ResultType { exists, ty: self.substitute(&substitution, &body.ty), fresh: body.fresh.clone() }
    }
}

/// One rewriting. A replacement's existential sizes are new at each place where it is put, and move out to the nearest
/// function result.
pub struct Rewriter<'r> {
    cx: &'r mut Context,
    substitution: &'r Substitution,
    /// Variables to leave as they are.
    pub kept: Vec<VarId>,
    /// The existential sizes that met no function on their way out.
    pub outermost: Vec<VarId>,
    /// Those that met a function's parameter.
    pub in_params: Vec<VarId>,
    /// The first size met that is yet to be inferred.
    pub flexible: Option<VarId>,
    /// Whether this is inside an argument of an abstract type that is not lifted. All its values have one type, so a
    /// replacement's existential sizes stay there, bound nowhere.
    is_sealed: bool,
    /// How many compound sizes have this inside their own types.
    depth: u8,
}

impl<'r> Rewriter<'r> {
    pub fn new(cx: &'r mut Context, substitution: &'r Substitution) -> Self {
        Self {
            cx,
            substitution,
            kept: Vec::new(),
            outermost: Vec::new(),
            in_params: Vec::new(),
            flexible: None,
            is_sealed: false,
            depth: 0,
        }
    }

    pub fn ty(&mut self, ty: &Type) -> Type {
        if self.touches(ty, self.depth) { self.rebuild(ty) } else { ty.clone() }
    }

    /// Whether there may be anything to do. Most types need nothing, and are better shared than copied.
    fn touches(&self, ty: &Type, depth: u8) -> bool {
        let mut found = match ty {
            Type::Scalar(_) => return false,
            Type::Variable(_) => return true,
            Type::Named(id, _) => self.substitution.types.contains_key(id),
            _ => false,
        };
        each_own_size(ty, &mut |size| found = found || self.touches_size(size, depth));
        found || ty.parts().any(|part| self.touches(part, depth))
    }

    fn touches_size(&self, size: &Size, depth: u8) -> bool {
        match size {
            Size::Constant(_) | Size::Variable(_) => false,
            Size::Var(id) => {
                self.substitution.sizes.contains_key(id)
                    || matches!(self.cx.role(*id), Role::Solved(_) | Role::Flexible { .. })
            }
            Size::Expr(expr) => is_left_out(size, depth) || self.touches_expr(expr, depth + 1),
        }
    }

    fn touches_expr(&self, expr: &Expr, depth: u8) -> bool {
        let mut found = self.touches(&expr.ty, depth);
        if let ExprKind::Var(id, args) = &expr.kind {
            found = found
                || self.touches_size(&Size::Var(*id), depth)
                || args.iter().any(|arg| match arg {
                    TypeArg::Size(size) => self.touches_size(size, depth),
                    TypeArg::Type(ty) => self.touches(ty, depth),
                });
        }
        expr.each_child(&mut |child| found = found || self.touches_expr(child, depth));
        found
    }

    fn rebuild(&mut self, ty: &Type) -> Type {
        match ty {
            Type::Scalar(_) => ty.clone(),
            Type::Array(size, row) => Type::Array(self.size(size), Rc::new(self.rebuild(row))),
            Type::Record(fields) => {
                Type::Record(fields.iter().map(|(name, ty)| (name.clone(), self.rebuild(ty))).collect())
            }
            Type::Sum(constructors) => {
                let constructor = |(name, payload): &(_, Vec<_>)| {
                    (Rc::clone(name), payload.iter().map(|ty| self.rebuild(ty)).collect())
                };
                Type::Sum(constructors.iter().map(constructor).collect())
            }
            Type::Function(function) => Type::Function(Rc::new(self.function(function))),
            Type::Named(id, args) => {
                let replacement = self.substitution.types.get(id);
                let is_sealed =
                    !matches!(replacement, Some(Replacement::Defined(_))) && self.cx.lifting(*id) == Lifting::None;
                let outer = self.is_sealed;
                self.is_sealed |= is_sealed;
                let args = if args.is_empty() { args.clone() } else { args.iter().map(|arg| self.arg(arg)).collect() };
                self.is_sealed = outer;
                match replacement {
                    None => Type::Named(*id, args),
                    Some(Replacement::Renamed(new)) => Type::Named(*new, args),
                    Some(Replacement::Type(ty)) => ty.clone(),
                    Some(Replacement::Defined(binding)) if self.is_sealed => {
                        let TypeDefinition { params, body } = &*binding.definition;
                        body.exists.iter().for_each(|&id| self.cx.set_role(id, Role::GLOBAL));
                        self.cx.substitute(&Substitution::of_args(params, &args), &body.ty)
                    }
                    Some(Replacement::Defined(binding)) => {
                        let expanded = self.cx.expand(&binding.definition, &args);
                        self.outermost.extend(expanded.exists);
                        expanded.ty
                    }
                }
            }
            Type::Variable(index) => match self.cx.variables[*index as usize].solution.clone() {
                None => ty.clone(),
                Some(solution) if solution.exists.is_empty() => self.ty(&solution.ty),
                Some(solution) => {
                    let mut renaming = Substitution::default();
                    self.outermost.extend(renaming.refresh(self.cx, &solution.exists, &Role::Binder));
                    let renamed = self.cx.substitute(&renaming, &solution.ty);
                    self.rebuild(&renamed)
                }
            },
        }
    }

    fn function(&mut self, function: &FunctionType) -> FunctionType {
        let (outermost, kept) = (self.outermost.len(), self.kept.len());
        let param = self.rebuild(&function.param);
        self.in_params.extend(self.outermost.drain(outermost..));
        self.kept.extend(function.name);
        let result = self.result(&function.result);
        self.kept.truncate(kept);
        FunctionType { name: function.name, param, consumed: function.consumed.clone(), result }
    }

    pub fn result(&mut self, result: &ResultType) -> ResultType {
        let (outermost, kept) = (self.outermost.len(), self.kept.len());
        self.kept.extend(&result.exists);
        let ty = self.ty(&result.ty);
        self.kept.truncate(kept);
        let exists = result.exists.iter().copied().chain(self.outermost.drain(outermost..)).collect();
        ResultType { exists, ty, fresh: result.fresh.clone() }
    }

    pub fn arg(&mut self, arg: &TypeArg) -> TypeArg {
        match arg {
            TypeArg::Size(size) => TypeArg::Size(self.size(size)),
            TypeArg::Type(ty) => TypeArg::Type(self.ty(ty)),
        }
    }

    pub fn size(&mut self, size: &Size) -> Size {
        match size {
            _ if !self.touches_size(size, self.depth) => size.clone(),
            Size::Constant(_) | Size::Variable(_) => size.clone(),
            Size::Var(id) => match self.var(*id) {
                Some(replacement) if is_left_out(&replacement, self.depth) => self.unstated(self.cx.span(*id)),
                replacement => replacement.unwrap_or(Size::Var(*id)),
            },
            Size::Expr(expr) if is_left_out(size, self.depth) || self.cx.overgrown.is_some() => {
                self.unstated(expr.span)
            }
            Size::Expr(expr) => {
                let (outermost, in_params) = (self.outermost.len(), self.in_params.len());
                let mut expr = Expr::clone(expr);
                self.expr(&mut expr);
                // The types inside a size are no part of the type around it.
                self.outermost.truncate(outermost);
                self.in_params.truncate(in_params);
                let span = expr.span;
                let size = simple_size(&expr).unwrap_or_else(|| Size::Expr(Rc::new(expr)));
                if count_parts(&size) > LARGEST_SIZE {
                    self.cx.overgrown = Some(span);
                }
                size
            }
        }
    }

    /// A size that is bound nowhere, and so is read off the value.
    fn unstated(&mut self, span: Span) -> Size {
        Size::Var(self.cx.new_var("_".into(), span, Role::Binder))
    }

    fn var(&mut self, id: VarId) -> Option<Size> {
        if self.kept.contains(&id) {
            return None;
        }
        if let Some(size) = self.substitution.sizes.get(&id) {
            return Some(size.clone());
        }
        match self.cx.role(id) {
            Role::Solved(size) => Some(self.size(&size.clone())),
            Role::Flexible { .. } => {
                self.flexible.get_or_insert(id);
                None
            }
            _ => None,
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.depth += 1;
        expr.ty = self.ty(&expr.ty);
        if let ExprKind::Var(_, args) = &mut expr.kind {
            args.iter_mut().for_each(|arg| *arg = self.arg(arg));
        }
        self.depth -= 1;
        let ExprKind::Var(id, _) = &mut expr.kind else {
            return expr.each_child_mut(&mut |child| self.expr(child));
        };
        match self.var(*id) {
            None => {}
            Some(Size::Var(new)) => *id = new,
            Some(size) => *expr = to_expr(&size, expr.span),
        }
    }
}

/// The types inside a size such as `length xs` have sizes of their own, several times over, and so on. Of those, only
/// the short and shallow ones are kept.
fn is_left_out(size: &Size, depth: u8) -> bool {
    const LONGEST_INNER_SIZE: usize = 24;
    match depth {
        0 => false,
        1 => count_parts(size) > LONGEST_INNER_SIZE,
        _ => matches!(size, Size::Expr(_)),
    }
}

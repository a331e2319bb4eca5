//! Replaces ids in types, and inferred variables by their solutions.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::context::{Context, Role};
use super::env::TypeBinding;
use super::query::{simple_size, to_expr};
use crate::typed::{
    Expr, ExprKind, FunctionType, FunctorId, Lifting, ResultType, Size, Type, TypeArg, TypeDefinition, TypeId,
    TypeParam, VarId,
};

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
        }
    }

    pub fn ty(&mut self, ty: &Type) -> Type {
        match ty {
            Type::Scalar(_) => ty.clone(),
            Type::Array(size, row) => Type::Array(self.size(size), Rc::new(self.ty(row))),
            Type::Record(fields) => Type::Record(fields.iter().map(|(name, ty)| (name.clone(), self.ty(ty))).collect()),
            Type::Sum(constructors) => {
                let constructor =
                    |(name, payload): &(_, Vec<_>)| (Rc::clone(name), payload.iter().map(|ty| self.ty(ty)).collect());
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
                    self.ty(&renamed)
                }
            },
        }
    }

    fn function(&mut self, function: &FunctionType) -> FunctionType {
        let (outermost, kept) = (self.outermost.len(), self.kept.len());
        let param = self.ty(&function.param);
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
            Size::Constant(_) | Size::Variable(_) => size.clone(),
            Size::Var(id) => self.var(*id).unwrap_or(Size::Var(*id)),
            Size::Expr(expr) => {
                let (outermost, in_params) = (self.outermost.len(), self.in_params.len());
                let mut expr = Expr::clone(expr);
                self.expr(&mut expr);
                // The types inside a size are no part of the type around it.
                self.outermost.truncate(outermost);
                self.in_params.truncate(in_params);
                simple_size(&expr).unwrap_or_else(|| Size::Expr(Rc::new(expr)))
            }
        }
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
        expr.ty = self.ty(&expr.ty);
        let ExprKind::Var(id, args) = &mut expr.kind else {
            return expr.each_child_mut(&mut |child| self.expr(child));
        };
        args.iter_mut().for_each(|arg| *arg = self.arg(arg));
        match self.var(*id) {
            None => {}
            Some(Size::Var(new)) => *id = new,
            Some(size) => *expr = to_expr(&size, expr.span),
        }
    }
}

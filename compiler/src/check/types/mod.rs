//! The first pass over a definition: resolves its names, and infers its types with no regard to sizes.
//!
//! The types here have sizes, because they are the same [`Type`]s, but nothing looks at them.

mod annotation;
mod binding;
mod explain;
mod expr;
mod solver;

use std::rc::Rc;

pub use annotation::Annotation;
pub use binding::tail;
pub use explain::too_large;
pub use expr::Callee;
use rustc_hash::{FxHashMap, FxHashSet};
pub use solver::{Class, Scalars, Solver, find};
use solver::{Limits, Place, Shape};

use super::context::{Context, subscripted};
use super::dialect::Dialect;
use super::env::{Scheme, Term, Value};
use crate::diagnostic::{Diagnostic, Result};
use crate::scalar::Scalar;
use crate::source::Span;
use crate::syntax::ast;
use crate::typed::{FunctionType, Lifting, Name, Size, Stars, Type, TypeArg, TypeId, TypeParam, VarId};

/// Something about each of some nodes of the syntax tree.
pub struct Table<Node, T>(FxHashMap<*const Node, T>);

impl<Node, T> Default for Table<Node, T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<Node, T> Table<Node, T> {
    fn insert(&mut self, node: &Node, fact: T) {
        self.0.insert(node, fact);
    }
}

impl<Node, T> std::ops::Index<&Node> for Table<Node, T> {
    type Output = T;

    fn index(&self, node: &Node) -> &T {
        &self.0[&std::ptr::from_ref(node)]
    }
}

/// What the second pass needs from the first.
#[derive(Default)]
pub struct Facts<'a> {
    /// The types of literals, holes, constructors and array literals.
    pub exprs: Table<ast::Expr, Type>,
    pub patterns: Table<ast::Pattern, (Type, Option<VarId>)>,
    /// By the first name of the path.
    pub uses: Table<ast::Ident, Use>,
    pub annotations: Table<ast::Type, Annotation<'a>>,
    /// The sizes that `let`s bind.
    pub sizes: Table<ast::Ident, VarId>,
    pub functions: Table<ast::FunctionBinding, Header>,
}

/// A path in an expression.
pub struct Use {
    pub value: Rc<Value>,
    /// One for each of the value's type parameters that is no size.
    pub type_args: Vec<Type>,
    /// How many names at the end of the path are fields.
    pub fields: usize,
}

/// A definition without its body.
pub struct Header {
    pub id: VarId,
    pub type_params: Vec<TypeParam>,
    pub result: Type,
    pub is_recursive: bool,
}

pub struct Inference<'c, 'a> {
    pub cx: &'c mut Context,
    pub solver: Solver,
    pub facts: Facts<'a>,
    /// The variables that patterns and local functions bind.
    locals: Vec<VarId>,
    used: FxHashSet<VarId>,
    /// The definition's name and its earlier binding, if the dialect takes that in place of recursion.
    earlier: Option<(Name, Term)>,
    /// The first use of that binding.
    pub earlier_use: Option<Span>,
}

impl<'c> Inference<'c, '_> {
    pub fn new(cx: &'c mut Context) -> Self {
        let (facts, locals, used, earlier, earlier_use) = Default::default();
        Self { cx, solver: Solver::default(), facts, locals, used, earlier, earlier_use }
    }

    fn limits(&self, place: Place) -> Limits {
        Limits { place, is_compared: false, horizon: self.cx.names.types.len() as u32 }
    }

    fn fresh(&mut self, shape: Shape, span: Span) -> Type {
        self.solver.fresh(shape, self.limits(Place::Anywhere), span)
    }

    fn fresh_element(&mut self, span: Span) -> Type {
        self.solver.fresh(Shape::Any, self.limits(Place::Element), span)
    }

    /// Makes `found` the same as `expected`, or else fails with `message`.
    pub fn expect(
        &mut self,
        expected: &Type,
        found: &Type,
        span: Span,
        message: impl FnOnce() -> String,
    ) -> Result<()> {
        let outcome = self.solver.unify(&self.cx.names, expected, found);
        outcome.map_err(|clash| self.mismatch(Diagnostic::new(span, message()), expected, found, clash))
    }

    /// Checks that a type can be in a place.
    fn restrict(&mut self, ty: &Type, place: Place, span: Span, message: &str) -> Result<()> {
        let outcome = self.solver.limit(&self.cx.names, ty, self.limits(place));
        outcome.map_err(|clash| self.explain(Diagnostic::new(span, message), clash))
    }

    /// The type of one use of a value, and the arguments for its type parameters that are no sizes.
    /// `takes_variables` says that it is applied to variables alone, whose hidden sizes are settled.
    pub fn instantiate(&mut self, scheme: &Scheme, takes_variables: bool, span: Span) -> (Type, Vec<Type>) {
        let mut pairs = Vec::new();
        for &param in &scheme.params {
            let TypeParam::Type(id) = param else { continue };
            let mut lifting = self.cx.lifting(id);
            if takes_variables && self.cx.dialect >= Dialect::LooseSizes && !may_collect(&scheme.ty, id, false) {
                lifting = lifting.max(Lifting::Size);
            }
            let mut limits = self.limits(Place::Argument(id, lifting));
            let class = self.cx.classes.get(&id);
            limits.is_compared = matches!(class, Some(Class::Comparable));
            let shape = if let Some(&Class::Scalars(scalars)) = class { Shape::Scalar(scalars) } else { Shape::Any };
            pairs.push((id, self.solver.fresh(shape, limits, span)));
        }
        if pairs.is_empty() {
            return (scheme.ty.clone(), Vec::new());
        }
        (self.replace(&scheme.ty, &pairs), pairs.into_iter().map(|(_, ty)| ty).collect())
    }

    fn replace(&mut self, ty: &Type, pairs: &[(TypeId, Type)]) -> Type {
        let ty = self.solver.head(ty);
        match pairs.iter().find(|(param, _)| matches!(ty, Type::Named(id, _) if id == *param)) {
            Some((_, argument)) => argument.clone(),
            None => map_parts(&ty, &mut |part| self.replace(part, pairs)),
        }
    }

    /// Decides every type that is still open. Those in `general` become type parameters, which are returned.
    pub fn settle(&mut self, general: Option<&Type>) -> Result<Vec<TypeParam>> {
        if let Some(span) = self.solver.too_large() {
            return Err(too_large(span));
        }
        for index in 0..self.solver.variables.len() {
            let variable = &mut self.solver.variables[index];
            match variable.shape {
                _ if variable.solution.is_some() => {}
                Shape::Any => {}
                Shape::Scalar(scalars) => {
                    let default = if scalars.contains(Scalar::I32) { Scalar::I32 } else { Scalar::F64 };
                    variable.solution = Some(Type::Scalar(default));
                }
                Shape::Record(_) => return Err(self.ambiguous(index, "which other fields this record has")),
                Shape::Sum(_) => return Err(self.ambiguous(index, "which other constructors this sum type has")),
            }
        }
        let (mut open, mut params) = (Vec::new(), Vec::new());
        general.inspect(|ty| self.solver.unsolved(ty, &mut open));
        for index in open {
            let variable = &mut self.solver.variables[index as usize];
            if variable.solution.is_some() {
                continue;
            }
            if variable.limits.is_compared {
                return Err(self.ambiguous(index as usize, "the type of the values that are compared"));
            }
            let id = self.cx.new_type(subscripted('t', params.len()), variable.limits.place.lifting());
            variable.solution = Some(Type::Named(id, Rc::new([])));
            params.push(TypeParam::Type(id));
        }
        for variable in &mut self.solver.variables {
            variable.solution.get_or_insert_with(|| Type::Record(Rc::new([])));
        }
        Ok(params)
    }

    fn ambiguous(&mut self, index: usize, what: &str) -> Diagnostic {
        let error = Diagnostic::new(self.solver.variables[index].span, format!("can't tell {what}"));
        let error = match self.solver.variables[index].shape {
            Shape::Any => error,
            _ => error.note(format!("all that is known: {}", self.show(&Type::Variable(index as u32)))),
        };
        error.hint("add a type annotation")
    }

    /// Makes type parameters of what a local function's type leaves open to any data, unless the code around it,
    /// which has the limits `outside`, has a say in it.
    fn generalise(&mut self, ty: &Type, outside: Limits) -> Vec<TypeParam> {
        let (mut open, mut params) = (Vec::new(), Vec::new());
        self.solver.unsolved(ty, &mut open);
        for &index in &open {
            let variable = &self.solver.variables[index as usize];
            if variable.limits.is_compared || !matches!(variable.shape, Shape::Any) {
                // If this fails, so does sharing the variable, which reports it.
                _ = self.solver.limit(&self.cx.names, &Type::Variable(index), outside);
            }
        }
        for index in open {
            let variable = &mut self.solver.variables[index as usize];
            if variable.solution.is_none() && variable.limits.horizon > outside.horizon {
                let lifting = variable.limits.place.lifting().min(Lifting::Size);
                let id = self.cx.new_type(subscripted('t', params.len()), lifting);
                variable.solution = Some(Type::Named(id, Rc::new([])));
                params.push(TypeParam::Type(id));
            }
        }
        params
    }

    /// A warning for each name that a definition binds and never uses.
    pub fn unused_names(&self) -> Vec<Diagnostic> {
        let is_unused = |id: &&VarId| !self.used.contains(id) && !self.cx.name(**id).starts_with('_');
        let warning = |&id: &VarId| {
            Diagnostic::new(self.cx.span(id), format!("`{}` is never used", self.cx.name(id)))
                .hint("if that is meant, start the name with `_`")
        };
        self.locals.iter().filter(|_| self.cx.in_own_file).filter(is_unused).map(warning).collect()
    }
}

/// Whether a function of type `ty` may collect values of a type parameter in an array: it is in an array or an
/// abstract type already, or it comes from a function that is an argument.
fn may_collect(ty: &Type, param: TypeId, is_inside: bool) -> bool {
    match ty {
        Type::Named(id, _) if *id == param => is_inside,
        Type::Function(function) => {
            may_collect(&function.param, param, is_inside || matches!(function.param, Type::Function(_)))
                || may_collect(&function.result.ty, param, is_inside)
        }
        _ => ty.parts().any(|it| may_collect(it, param, is_inside || matches!(ty, Type::Array(..) | Type::Named(..)))),
    }
}

fn array_of(row: Type) -> Type {
    Type::Array(Size::Constant(0), Rc::new(row))
}

fn function_of(param: Type, result: Type) -> Type {
    Type::Function(Rc::new(FunctionType { name: None, param, consumed: Stars::None, result: result.into() }))
}

/// A type with other parts, and the same sizes.
pub fn map_parts(ty: &Type, map: &mut dyn FnMut(&Type) -> Type) -> Type {
    match ty {
        Type::Scalar(_) | Type::Variable(_) => ty.clone(),
        Type::Array(size, row) => Type::Array(size.clone(), Rc::new(map(row))),
        Type::Record(fields) => Type::Record(fields.iter().map(|(name, ty)| (name.clone(), map(ty))).collect()),
        Type::Sum(all) => Type::Sum(
            all.iter().map(|(name, payload)| (name.clone(), payload.iter().map(&mut *map).collect())).collect(),
        ),
        Type::Function(function) => function_of(map(&function.param), map(&function.result.ty)),
        Type::Named(id, args) => {
            let arg = |arg: &TypeArg| if let TypeArg::Type(ty) = arg { TypeArg::Type(map(ty)) } else { arg.clone() };
            Type::Named(*id, args.iter().map(arg).collect())
        }
    }
}

//! Questions about types and sizes whose variables have been resolved.

use std::rc::Rc;

use super::context::Context;
use crate::scalar::Scalar;
use crate::source::Span;
use crate::typed::{Expr, ExprKind, Lifting, Literal, Size, Stars, Type, TypeArg, VarId};

pub const I64: Type = Type::Scalar(Scalar::I64);
pub const BOOL: Type = Type::Scalar(Scalar::Bool);

/// The most parts that a type may have. Each `let` or abbreviation can double them.
pub const LARGEST_TYPE: usize = 1 << 17;

/// The most expressions that an inferred size may be made of.
const LONGEST_SIZE: usize = 160;

/// An expression without what has no bearing on its value.
pub fn stripped(mut expr: &Expr) -> &Expr {
    while let ExprKind::Assert { body: inner, .. } | ExprKind::Attribute(_, inner) = &expr.kind {
        expr = inner;
    }
    expr
}

/// The size that an expression is, if that is a constant or a variable.
pub fn simple_size(expr: &Expr) -> Option<Size> {
    match (&stripped(expr).kind, &expr.ty) {
        (ExprKind::Literal(Literal::Integer(value)), Type::Scalar(Scalar::I64)) => Some(Size::Constant(*value as i64)),
        (ExprKind::Var(id, args), _) if args.is_empty() => Some(Size::Var(*id)),
        _ => None,
    }
}

pub fn to_size(expr: &Expr) -> Size {
    simple_size(expr).unwrap_or_else(|| Size::Expr(Rc::new(stripped(expr).clone())))
}

pub fn to_expr(size: &Size, span: Span) -> Expr {
    let kind = match size {
        Size::Constant(value) => ExprKind::Literal(Literal::Integer((*value).into())),
        Size::Var(id) => ExprKind::Var(*id, Vec::new()),
        Size::Expr(expr) => return Expr::clone(expr),
        Size::Variable(_) => ExprKind::Hole,
    };
    Expr { kind, ty: I64, binds: Vec::new(), span }
}

/// Visits the variables of a size.
pub fn each_var(size: &Size, visit: &mut dyn FnMut(VarId)) {
    fn inside(expr: &Expr, visit: &mut dyn FnMut(VarId)) {
        match expr.kind {
            ExprKind::Var(id, _) => visit(id),
            _ => expr.each_child(&mut |child| inside(child, visit)),
        }
    }
    match size {
        Size::Constant(_) | Size::Variable(_) => {}
        Size::Var(id) => visit(*id),
        Size::Expr(expr) => inside(expr, visit),
    }
}

pub fn mentions(size: &Size, test: impl Fn(VarId) -> bool) -> bool {
    let mut found = false;
    each_var(size, &mut |id| found |= test(id));
    found
}

/// Visits the sizes at the very top of a type.
pub fn each_own_size<'t>(ty: &'t Type, visit: &mut dyn FnMut(&'t Size)) {
    match ty {
        Type::Array(size, _) => visit(size),
        Type::Named(_, args) => {
            args.iter().filter_map(|arg| if let TypeArg::Size(size) = arg { Some(size) } else { None }).for_each(visit);
        }
        _ => {}
    }
}

/// Visits the sizes that can be read off a value, which are those outside functions.
pub fn each_witness<'t>(ty: &'t Type, visit: &mut dyn FnMut(&'t Size)) {
    if !matches!(ty, Type::Function(_)) {
        each_own_size(ty, visit);
        ty.parts().for_each(|part| each_witness(part, visit));
    }
}

/// Whether `id` can be read off a value.
pub fn witnesses(ty: &Type, id: VarId) -> bool {
    let mut found = false;
    each_witness(ty, &mut |size| found |= matches!(size, Size::Var(other) if *other == id));
    found
}

/// As [`witnesses`], but with no trust that an abstract type holds values of its type arguments.
pub fn surely_witnesses(ty: &Type, id: VarId) -> bool {
    let mut found = false;
    each_own_size(ty, &mut |size| found |= matches!(size, Size::Var(other) if *other == id));
    found || !matches!(ty, Type::Function(_) | Type::Named(..)) && ty.parts().any(|part| surely_witnesses(part, id))
}

/// The variables that a type's sizes mention and that it doesn't bind itself, in order and perhaps more than once.
pub fn free_vars(ty: &Type) -> Vec<VarId> {
    fn collect(ty: &Type, bound: &mut Vec<VarId>, free: &mut Vec<VarId>) {
        each_own_size(ty, &mut |size| each_var(size, &mut |id| free.extend((!bound.contains(&id)).then_some(id))));
        if let Type::Function(function) = ty {
            collect(&function.param, bound, free);
            let outer = bound.len();
            bound.extend(function.name.iter().chain(&function.result.exists));
            collect(&function.result.ty, bound, free);
            bound.truncate(outer);
        } else {
            ty.parts().for_each(|part| collect(part, bound, free));
        }
    }
    let mut free = Vec::new();
    collect(ty, &mut Vec::new(), &mut free);
    free
}

/// Whether a value of the type is or may hold a function.
pub fn is_higher_order(cx: &Context, ty: &Type) -> bool {
    lifting_of(cx, ty) == Lifting::Full
}

/// Whether a type has more than [`LARGEST_TYPE`] parts.
pub fn is_too_large(ty: &Type) -> bool {
    fn fits(ty: &Type, room: &mut usize) -> bool {
        *room -= 1;
        *room > 0 && ty.parts().all(|part| fits(part, room))
    }
    !fits(ty, &mut { LARGEST_TYPE })
}

/// The stars of a record, from those of its fields.
pub fn record_stars(fields: Vec<Stars>) -> Stars {
    if fields.iter().any(Stars::any) { Stars::Fields(fields.into()) } else { Stars::None }
}

/// The stars of either.
pub fn either_stars(a: &Stars, b: &Stars) -> Stars {
    match (a, b) {
        (Stars::All, _) | (_, Stars::All) => Stars::All,
        (Stars::None, other) | (other, Stars::None) => other.clone(),
        (Stars::Fields(a), Stars::Fields(b)) => {
            Stars::Fields(a.iter().zip(&**b).map(|(a, b)| either_stars(a, b)).collect())
        }
    }
}

/// Whether `all` has every star of `some`, where it matters: a star on a scalar means nothing.
pub fn covers(all: &Stars, some: &Stars, ty: &Type) -> bool {
    match (all, some, ty) {
        (Stars::All, ..) | (_, Stars::None, _) | (.., Type::Scalar(_) | Type::Function(_)) => true,
        (.., Type::Record(fields)) => {
            fields.iter().enumerate().all(|(at, (_, field))| covers(all.field(at), some.field(at), field))
        }
        (.., Type::Sum(_)) => ty.parts().all(|part| covers(&Stars::None, &Stars::All, part)),
        _ => false,
    }
}

/// All of a type's witnesses.
pub fn witnessed_sizes(ty: &Type) -> Vec<Size> {
    let mut sizes = Vec::new();
    each_witness(ty, &mut |size| sizes.push(size.clone()));
    sizes
}

/// How many expressions a compound size is made of.
pub fn count_parts(size: &Size) -> usize {
    fn count(expr: &Expr, parts: &mut usize) {
        *parts += 1;
        expr.each_child(&mut |child| count(child, parts));
    }
    let mut parts = 0;
    if let Size::Expr(expr) = size {
        count(expr, &mut parts);
    }
    parts
}

/// Whether a size is so long that it is better left unknown. Each `let` or `++` can double one.
pub fn is_unwieldy(size: &Size) -> bool {
    count_parts(size) > LONGEST_SIZE
}

/// What a type really hides, whatever it was declared to. The rows of its arrays are taken to hide nothing.
pub fn lifting_of(cx: &Context, ty: &Type) -> Lifting {
    match ty {
        Type::Array(..) => Lifting::None,
        Type::Function(_) => Lifting::Full,
        Type::Named(id, _) => cx.lifting(*id),
        _ => ty.parts().map(|part| lifting_of(cx, part)).max().unwrap_or(Lifting::None),
    }
}

/// Whether a type has an array of what no array can hold.
pub fn has_lifted_rows(cx: &Context, ty: &Type) -> bool {
    matches!(ty, Type::Array(_, row) if lifting_of(cx, row) != Lifting::None)
        || ty.parts().any(|part| has_lifted_rows(cx, part))
}

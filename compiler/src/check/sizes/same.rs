//! Whether sizes are written the same.

use std::mem::discriminant;

use crate::check::query::stripped;
use crate::typed::{Expr, ExprKind, Index, Size};

/// Whether two resolved sizes are the same.
pub fn same_size(a: &Size, b: &Size) -> bool {
    match (a, b) {
        (Size::Constant(a), Size::Constant(b)) => a == b,
        (Size::Var(a), Size::Var(b)) => a == b,
        (Size::Expr(a), Size::Expr(b)) => same_expr(a, b),
        _ => false,
    }
}

pub fn same_expr(a: &Expr, b: &Expr) -> bool {
    corresponding_parts(a, b).is_some_and(|parts| parts.iter().all(|(a, b)| same_expr(a, b)))
}

/// The parts of two expressions in pairs, if nothing else sets them apart.
pub fn corresponding_parts<'e>(a: &'e Expr, b: &'e Expr) -> Option<Vec<(&'e Expr, &'e Expr)>> {
    let (a, b) = (stripped(a), stripped(b));
    let is_alike = match (&a.kind, &b.kind) {
        (ExprKind::Literal(a), ExprKind::Literal(b)) => a == b,
        (ExprKind::String(a), ExprKind::String(b)) => a == b,
        (ExprKind::Var(a, _), ExprKind::Var(b, _)) => a == b,
        (ExprKind::Record(a), ExprKind::Record(b)) => a.iter().map(|field| &field.0).eq(b.iter().map(|field| &field.0)),
        (ExprKind::Range { kind: a, .. }, ExprKind::Range { kind: b, .. }) => a == b,
        (ExprKind::Constructor(a, _), ExprKind::Constructor(b, _)) | (ExprKind::Field(_, a), ExprKind::Field(_, b)) => {
            a == b
        }
        (ExprKind::Index(_, a), ExprKind::Index(_, b)) => a.iter().map(form).eq(b.iter().map(form)),
        (a, b) => discriminant(a) == discriminant(b),
    };
    let children = |expr: &'e Expr| {
        let mut children = Vec::new();
        expr.each_child(&mut |child| children.push(child));
        children
    };
    let (a, b) = is_alike.then(|| (children(a), children(b)))?;
    (a.len() == b.len()).then(|| a.into_iter().zip(b).collect())
}

/// Which parts a slice has.
fn form(index: &Index<Expr>) -> Option<[bool; 3]> {
    match index {
        Index::At(_) => None,
        Index::Slice { start, end, stride } => Some([start, end, stride].map(Option::is_some)),
    }
}

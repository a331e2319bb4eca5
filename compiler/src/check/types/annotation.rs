//! Types as they are written.

use std::rc::Rc;

use super::{Inference, too_large};
use crate::check::context::Role;
use crate::check::query::{I64, has_lifted_rows, is_too_large, lifting_of, record_stars, witnesses};
use crate::check::scope::{check_distinct, dotted};
use crate::diagnostic::{Diagnostic, Result};
use crate::scalar::Scalar;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind, Ident, TypeKind};
use crate::typed::{
    FunctionType, Lifting, Literal, ResultType, Size, Stars, Type, TypeArg, TypeParam, VarId, compare_fields,
};

const MOST_CONSTRUCTORS: usize = 256;

/// A written type, complete but for its compound sizes.
pub struct Annotation<'a> {
    /// Its existential sizes include the anonymous ones that are in no function's result.
    pub ty: ResultType,
    /// What it is declared to hide, which leaves out anonymous sizes.
    pub lifting: Lifting,
    /// The variables that stand for compound sizes until the second pass has checked those.
    pub pending: Vec<(VarId, &'a ast::Expr)>,
    /// The variables that it binds.
    pub binders: Vec<VarId>,
}

/// What the parts of an annotation add up to.
#[derive(Default)]
struct Gathered<'a> {
    exists: Vec<VarId>,
    in_params: Vec<VarId>,
    pending: Vec<(VarId, &'a ast::Expr)>,
    binders: Vec<VarId>,
}

struct Part {
    ty: Type,
    stars: Stars,
    lifting: Lifting,
}

impl<'a> Inference<'_, 'a> {
    pub fn annotation(&mut self, written: &'a ast::Type) -> Result<Type> {
        let mut gathered = Gathered::default();
        let Part { ty, stars, lifting } = self.part(written, &mut gathered)?;
        let Gathered { mut exists, in_params, pending, mut binders } = gathered;
        exists.extend(in_params);
        binders.extend(&exists);
        let whole = ResultType { exists, ty: ty.clone(), fresh: stars };
        self.facts.annotations.insert(written, Annotation { ty: whole, lifting, pending, binders });
        Ok(ty)
    }

    fn part(&mut self, written: &'a ast::Type, gathered: &mut Gathered<'a>) -> Result<Part> {
        Ok(match &written.kind {
            TypeKind::Named(path, args) => self.named(path, args, written.span, gathered)?,
            TypeKind::Array(size, row) => {
                let size = self.size(size.as_deref(), written.span, gathered)?;
                let Part { ty, lifting, .. } = self.part(row, gathered)?;
                let lifting = lifting.max(lifting_of(self.cx, &ty));
                if lifting != Lifting::None {
                    let what = if lifting == Lifting::Size { "may hide sizes" } else { "may be or hold a function" };
                    return Err(Diagnostic::new(row.span, format!("this type {what}, so it can't be in an array")));
                }
                Part { ty: Type::Array(size, Rc::new(ty)), stars: Stars::None, lifting }
            }
            TypeKind::Record(fields) => {
                check_distinct(fields.iter().map(|(name, _)| name), "field")?;
                let parts = fields.iter().map(|(field, ty)| Ok((&field.name, self.part(ty, gathered)?)));
                let mut parts = parts.collect::<Result<Vec<_>>>()?;
                parts.sort_by(|a, b| compare_fields(a.0, b.0));
                Part {
                    stars: record_stars(parts.iter().map(|(_, part)| part.stars.clone()).collect()),
                    lifting: parts.iter().map(|(_, part)| part.lifting).max().unwrap_or(Lifting::None),
                    ty: Type::Record(parts.into_iter().map(|(name, part)| (name.clone(), part.ty)).collect()),
                }
            }
            TypeKind::Sum(written) => {
                check_distinct(written.iter().map(|(name, _)| name), "constructor")?;
                if let Some((extra, _)) = written.get(MOST_CONSTRUCTORS) {
                    return Err(Diagnostic::new(
                        extra.span,
                        format!("a sum type can have at most {MOST_CONSTRUCTORS} constructors"),
                    ));
                }
                let (mut constructors, mut stars, mut lifting) = (Vec::new(), Stars::None, Lifting::None);
                for (constructor, payload) in written {
                    let mut types = Vec::new();
                    for ty in payload {
                        let part = self.part(ty, gathered)?;
                        lifting = lifting.max(part.lifting);
                        stars = if part.stars.any() { Stars::All } else { stars };
                        types.push(part.ty);
                    }
                    constructors.push((constructor.name.clone(), types));
                }
                constructors.sort_by(|a, b| a.0.cmp(&b.0));
                Part { ty: Type::Sum(constructors.into()), stars, lifting }
            }
            TypeKind::Function { name, param, result } => self.function_type(name.as_ref(), param, result, gathered)?,
            TypeKind::Unique(inner) => Part { stars: Stars::All, ..self.part(inner, gathered)? },
            TypeKind::Exists(names, inner) => {
                check_distinct(names, "size")?;
                let mark = self.cx.scope.mark();
                let ids: Vec<_> = names.iter().map(|name| self.bind(name, I64)).collect();
                let part = self.part(inner, gathered)?;
                self.cx.scope.leave(mark);
                if let Some((name, _)) = names.iter().zip(&ids).find(|&(_, &id)| !witnesses(&part.ty, id)) {
                    return Err(Diagnostic::new(
                        name.span,
                        format!("the size `{}` is not that of any array", name.name),
                    )
                    .note("an existential size must be one that can be read off a value"));
                }
                gathered.exists.extend(ids);
                Part { lifting: part.lifting.max(Lifting::Size), ..part }
            }
        })
    }

    fn function_type(
        &mut self,
        name: Option<&Ident>,
        param: &'a ast::Type,
        result: &'a ast::Type,
        gathered: &mut Gathered<'a>,
    ) -> Result<Part> {
        let (mark, outer) = (self.cx.scope.mark(), gathered.exists.len());
        let param = self.part(param, gathered)?;
        gathered.in_params.extend(gathered.exists.drain(outer..));
        if let (Some(name), Some(first)) = (name, name.and_then(|name| later_param(result, name))) {
            check_distinct([name, first], "parameter")?;
        }
        let name = name.map(|name| self.bind(name, param.ty.clone()));
        let result = self.part(result, gathered)?;
        self.cx.scope.leave(mark);
        let result = ResultType { exists: gathered.exists.split_off(outer), ty: result.ty, fresh: result.stars };
        gathered.binders.extend(name.iter().chain(&result.exists));
        let ty = Type::Function(Rc::new(FunctionType { name, param: param.ty, consumed: param.stars, result }));
        Ok(Part { ty, stars: Stars::None, lifting: Lifting::Full })
    }

    fn named(
        &mut self,
        path: &[Ident],
        args: &'a [ast::TypeArg],
        span: Span,
        gathered: &mut Gathered<'a>,
    ) -> Result<Part> {
        let binding = self.cx.scope.ty(path)?.clone();
        let params = &binding.definition.params;
        if params.len() != args.len() {
            let takes = if params.len() == 1 { "1 argument".to_owned() } else { format!("{} arguments", params.len()) };
            return Err(Diagnostic::new(
                span,
                format!("the type `{}` takes {takes}, not {}", dotted(path), args.len()),
            ));
        }
        let (mut checked, mut lifting) = (Vec::new(), binding.lifting);
        for pair in params.iter().zip(args) {
            checked.push(match pair {
                (TypeParam::Size(_), ast::TypeArg::Size(size, span)) => {
                    TypeArg::Size(self.size(size.as_ref(), *span, gathered)?)
                }
                (TypeParam::Type(_), ast::TypeArg::Type(written)) => {
                    let part = self.part(written, gathered)?;
                    lifting = lifting.max(part.lifting);
                    TypeArg::Type(part.ty)
                }
                (TypeParam::Size(_), ast::TypeArg::Type(written)) => {
                    let message = format!("the type `{}` takes a size here, not a type", dotted(path));
                    return Err(Diagnostic::new(written.span, message).hint("a size goes in brackets, as in `[n]`"));
                }
                (TypeParam::Type(_), ast::TypeArg::Size(_, span)) => {
                    let message = format!("the type `{}` takes a type here, not a size", dotted(path));
                    return Err(
                        Diagnostic::new(*span, message).hint("an array type goes in parentheses, as in `([n]t)`")
                    );
                }
            });
        }
        let ResultType { exists, ty, fresh } = self.cx.expand(&binding.definition, &checked);
        if !checked.is_empty() && is_too_large(&ty) {
            return Err(too_large(span));
        }
        if lifting != Lifting::None && !checked.is_empty() && has_lifted_rows(self.cx, &ty) {
            let error = Diagnostic::new(span, format!("`{}` would put a lifted type in an array", dotted(path)));
            return Err(error.note("an array can't hold functions, or values that hide their sizes"));
        }
        exists.iter().for_each(|&id| self.cx.names.vars[id.0 as usize].1 = span);
        gathered.exists.extend(exists);
        Ok(Part { ty, stars: fresh, lifting })
    }

    fn size(&mut self, size: Option<&'a ast::Expr>, span: Span, gathered: &mut Gathered<'a>) -> Result<Size> {
        let Some(size) = size else {
            let id = self.cx.new_size(span, Role::Binder);
            gathered.exists.push(id);
            return Ok(Size::Var(id));
        };
        if let ExprKind::Literal(Literal::Integer(value), None | Some(Scalar::I64)) = size.kind {
            let value =
                i64::try_from(value).map_err(|_| Diagnostic::new(size.span, "this size doesn't fit in an `i64`"))?;
            return Ok(Size::Constant(value));
        }
        self.check(size, &I64, "a size must be an `i64`")?;
        if let ExprKind::Path(path) = &size.kind {
            let used = &self.facts.uses[&path[0]];
            if used.fields == 0 && used.value.scheme.params.is_empty() {
                return Ok(Size::Var(used.value.id));
            }
        }
        let id = self.cx.new_size(size.span, Role::Binder);
        gathered.pending.push((id, size));
        Ok(Size::Var(id))
    }
}

/// A parameter of the function type `ty` with the same name.
fn later_param<'t>(mut ty: &'t ast::Type, name: &Ident) -> Option<&'t Ident> {
    while let TypeKind::Function { name: other, result, .. } = &ty.kind {
        match other {
            Some(other) if other.name == name.name => return Some(other),
            _ => ty = result,
        }
    }
    None
}

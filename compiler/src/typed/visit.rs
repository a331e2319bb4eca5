//! The parts of expressions and types.

use std::rc::Rc;

use super::{
    Binding, Expr, ExprKind, Index, LoopForm, Name, Pattern, PatternKind, ResultType, Stars, Step, Type, VarId,
};

macro_rules! each_index {
    ($indices:expr, $visit:ident) => {
        for index in $indices {
            match index {
                Index::At(at) => $visit(at),
                Index::Slice { start, end, stride } => {
                    [start, end, stride].into_iter().flatten().for_each(&mut *$visit)
                }
            }
        }
    };
}

/// One traversal for both kinds of reference. `$unshare` gets at the inside of an `Rc`.
macro_rules! each_child {
    ($kind:expr, $visit:ident, $unshare:path, $($mutable:tt)?) => {{
        match $kind {
            ExprKind::Literal(_) | ExprKind::String(_) | ExprKind::Var(..) | ExprKind::Hole => {}
            ExprKind::Record(fields) => {
                for (_, field) in fields {
                    $visit(field);
                }
            }
            ExprKind::Array(items) | ExprKind::Constructor(_, items) => {
                for item in items {
                    $visit(item);
                }
            }
            ExprKind::Range { start, second, end, .. } => {
                $visit(start);
                if let Some(second) = second {
                    $visit(second);
                }
                $visit(end);
            }
            ExprKind::Field(inner, _)
            | ExprKind::Negate(inner)
            | ExprKind::Not(inner)
            | ExprKind::Coerce(inner)
            | ExprKind::Attribute(_, inner) => $visit(inner),
            ExprKind::Index(array, at) => {
                $visit(array);
                each_index!(at, $visit);
            }
            ExprKind::Update { target, steps, value } => {
                $visit(target);
                for step in steps {
                    if let Step::Index(at) = step {
                        each_index!(at, $visit);
                    }
                }
                $visit(value);
            }
            ExprKind::And(first, second)
            | ExprKind::Or(first, second)
            | ExprKind::Assert { condition: first, body: second } => {
                $visit(first);
                $visit(second);
            }
            ExprKind::Apply { function, arguments, .. } => {
                $visit(function);
                for argument in arguments {
                    $visit(&$($mutable)? argument.value);
                }
            }
            ExprKind::RightSection { operator, right } => {
                $visit(operator);
                $visit(&$($mutable)? right.value);
            }
            ExprKind::Lambda(function) => $visit(&$($mutable)? $unshare(function).body),
            ExprKind::Let(bindings, body) => {
                for binding in bindings {
                    match binding {
                        Binding::Value { value, .. } => $visit(value),
                        Binding::Function(definition) => {
                            $visit(&$($mutable)? $unshare(&$($mutable)? $unshare(definition).function).body);
                        }
                    }
                }
                $visit(body);
            }
            ExprKind::If { condition, then, otherwise } => {
                $visit(condition);
                $visit(then);
                $visit(otherwise);
            }
            ExprKind::Match(value, cases) => {
                $visit(value);
                for (_, body) in cases {
                    $visit(body);
                }
            }
            ExprKind::Loop(repeated) => {
                $visit(&$($mutable)? repeated.initial);
                let (LoopForm::Below(_, limit) | LoopForm::In(_, limit) | LoopForm::While(limit)) =
                    &$($mutable)? repeated.form;
                $visit(limit);
                $visit(&$($mutable)? repeated.body);
            }
        }
    }};
}

impl Expr {
    /// Visits the expressions directly inside, in the order written.
    pub fn each_child<'e>(&'e self, visit: &mut dyn FnMut(&'e Self)) {
        each_child!(&self.kind, visit, Rc::as_ref,);
    }

    /// As [`Self::each_child`].
    pub fn each_child_mut(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        each_child!(&mut self.kind, visit, Rc::make_mut, mut);
    }
}

impl Pattern {
    /// Visits the variables that it binds.
    pub fn each_var(&self, visit: &mut dyn FnMut(VarId)) {
        match &self.kind {
            PatternKind::Wildcard | PatternKind::Literal(_) => {}
            PatternKind::Var(id) => visit(*id),
            PatternKind::Record(parts) | PatternKind::Constructor(_, parts) => {
                parts.iter().for_each(|part| part.each_var(visit));
            }
        }
    }
}

impl Type {
    /// A record of fields in any order.
    pub fn record(mut fields: Vec<(Name, Self)>) -> Self {
        fields.sort_by(|a, b| super::compare_fields(&a.0, &b.0));
        Self::Record(fields.into())
    }

    /// The types directly inside.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let (mut pair, mut fields, mut constructors, mut args) = ([None, None], &[][..], &[][..], &[][..]);
        match self {
            Self::Scalar(_) | Self::Variable(_) => {}
            Self::Array(_, row) => pair[0] = Some(&**row),
            Self::Record(all) => fields = all,
            Self::Sum(all) => constructors = all,
            Self::Function(function) => pair = [Some(&function.param), Some(&function.result.ty)],
            Self::Named(_, all) => args = all,
        }
        let args = args.iter().filter_map(|arg| if let super::TypeArg::Type(ty) = arg { Some(ty) } else { None });
        let payloads = constructors.iter().flat_map(|(_, payload)| payload);
        pair.into_iter().flatten().chain(fields.iter().map(|(_, field)| field)).chain(payloads).chain(args)
    }
}

impl From<Type> for ResultType {
    fn from(ty: Type) -> Self {
        Self { exists: Vec::new(), ty, fresh: Stars::None }
    }
}

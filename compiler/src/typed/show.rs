//! Types as Futhark text.

use super::{Expr, ExprKind, Index, Literal, Name, Names, RangeKind, ResultType, Size, Stars, Type, TypeArg, VarId};

impl Names {
    /// A type in Futhark's syntax, with its sizes.
    pub fn show(&self, ty: &Type) -> String {
        self.show_starred(ty, &Stars::None)
    }

    /// A function's result, as in `?[n].*[n]i32`.
    pub fn show_result(&self, result: &ResultType) -> String {
        let exists: String = result.exists.iter().map(|&id| format!("[{}]", self.var(id))).collect();
        let ty = self.show_starred(&result.ty, &result.fresh);
        if exists.is_empty() { ty } else { format!("?{exists}.{ty}") }
    }

    /// A type with its stars.
    pub fn show_starred(&self, ty: &Type, stars: &Stars) -> String {
        if *stars == Stars::All {
            return format!("*{}", self.show_operand(ty));
        }
        match ty {
            Type::Scalar(scalar) => scalar.to_string(),
            Type::Array(size, row) => format!("[{}]{}", self.show_size(size), self.show_operand(row)),
            Type::Record(fields) => {
                let shown =
                    fields.iter().enumerate().map(|(at, (name, ty))| (name, self.show_starred(ty, stars.field(at))));
                show_record(shown.collect(), ": ")
            }
            Type::Sum(constructors) => {
                let show = |(name, payload): &(Name, Vec<Type>)| {
                    payload.iter().fold(format!("#{name}"), |text, ty| text + " " + &self.show_argument(ty))
                };
                constructors.iter().map(show).collect::<Vec<_>>().join(" | ")
            }
            Type::Function(function) => {
                let param = self.show_starred(&function.param, &function.consumed);
                let param = match (function.name, &function.param) {
                    (Some(name), _) => format!("({}: {param})", self.var(name)),
                    (None, Type::Function(_) | Type::Sum(_)) => format!("({param})"),
                    (None, _) => param,
                };
                format!("{param} -> {}", self.show_result(&function.result))
            }
            Type::Named(id, args) => args.iter().fold(self.types[id.0 as usize].0.to_string(), |text, arg| match arg {
                TypeArg::Size(size) => format!("{text} [{}]", self.show_size(size)),
                TypeArg::Type(ty) => format!("{text} {}", self.show_argument(ty)),
            }),
            Type::Variable(_) => "_".to_owned(),
        }
    }

    /// What goes between an array type's brackets.
    pub fn show_size(&self, size: &Size) -> String {
        match size {
            Size::Constant(value) => value.to_string(),
            Size::Var(id) => self.var(*id).to_owned(),
            Size::Expr(expr) => self.show_expr(expr),
            Size::Variable(_) => String::new(),
        }
    }

    fn var(&self, id: VarId) -> &str {
        &self.vars[id.0 as usize].0
    }

    fn show_operand(&self, ty: &Type) -> String {
        match ty {
            Type::Sum(_) | Type::Function(_) => format!("({})", self.show(ty)),
            Type::Named(_, args) if !args.is_empty() => format!("({})", self.show(ty)),
            _ => self.show(ty),
        }
    }

    fn show_argument(&self, ty: &Type) -> String {
        if matches!(ty, Type::Array(..)) { format!("({})", self.show(ty)) } else { self.show_operand(ty) }
    }

    fn show_expr(&self, expr: &Expr) -> String {
        let atom = |expr: &Expr| self.show_atom(expr);
        let list = |items: &[Expr]| items.iter().map(|item| self.show_expr(item)).collect::<Vec<_>>().join(", ");
        match &expr.kind {
            ExprKind::Literal(Literal::Integer(value)) => value.to_string(),
            ExprKind::Literal(Literal::Float(value)) => format!("{value:?}"),
            ExprKind::Literal(Literal::Bool(value)) => value.to_string(),
            ExprKind::String(bytes) => format!("{:?}", String::from_utf8_lossy(bytes)),
            ExprKind::Var(id, _) if is_operator(self.var(*id)) => format!("({})", self.var(*id)),
            ExprKind::Var(id, _) => self.var(*id).to_owned(),
            ExprKind::Record(fields) => {
                show_record(fields.iter().map(|(name, field)| (name, self.show_expr(field))).collect(), " = ")
            }
            ExprKind::Array(items) => format!("[{}]", list(items)),
            ExprKind::Range { start, second, end, kind } => {
                let second = second.as_ref().map(|second| format!("..{}", atom(second))).unwrap_or_default();
                let dots = match kind {
                    RangeKind::Through => "...",
                    RangeKind::UpTo => "..<",
                    RangeKind::DownTo => "..>",
                };
                format!("{}{second}{dots}{}", atom(start), atom(end))
            }
            ExprKind::Constructor(name, items) => {
                items.iter().fold(format!("#{name}"), |text, x| text + " " + &atom(x))
            }
            ExprKind::Field(record, name) => format!("{}.{name}", atom(record)),
            ExprKind::Index(array, indices) => {
                let indices: Vec<_> = indices.iter().map(|index| self.show_index(index)).collect();
                format!("{}[{}]", atom(array), indices.join(", "))
            }
            ExprKind::Negate(operand) => format!("-{}", atom(operand)),
            ExprKind::Not(operand) => format!("!{}", atom(operand)),
            ExprKind::And(left, right) => format!("{} && {}", atom(left), atom(right)),
            ExprKind::Or(left, right) => format!("{} || {}", atom(left), atom(right)),
            ExprKind::Apply { function, arguments, .. } => match (&function.kind, &arguments[..]) {
                (ExprKind::Var(id, _), [left, right]) if is_operator(self.var(*id)) => {
                    format!("{} {} {}", atom(&left.value), self.var(*id), atom(&right.value))
                }
                _ => arguments.iter().fold(atom(function), |text, argument| text + " " + &atom(&argument.value)),
            },
            ExprKind::RightSection { operator, right } => match operator.kind {
                ExprKind::Var(id, _) if is_operator(self.var(id)) => format!("{} {}", self.var(id), atom(&right.value)),
                _ => format!("`{}` {}", atom(operator), atom(&right.value)),
            },
            ExprKind::If { condition, then, otherwise } => {
                let [condition, then, otherwise] = [condition, then, otherwise].map(|part| self.show_expr(part));
                format!("if {condition} then {then} else {otherwise}")
            }
            ExprKind::Assert { body: inner, .. } | ExprKind::Coerce(inner) | ExprKind::Attribute(_, inner) => {
                self.show_expr(inner)
            }
            // Of these, only a hole can be in a size.
            ExprKind::Hole
            | ExprKind::Update { .. }
            | ExprKind::Lambda(_)
            | ExprKind::Let(..)
            | ExprKind::Match(..)
            | ExprKind::Loop(_) => "???".to_owned(),
        }
    }

    fn show_atom(&self, expr: &Expr) -> String {
        use ExprKind::{Array, Field, Hole, Index, Literal, Record, String, Var};
        match expr.kind {
            Literal(_) | String(_) | Var(..) | Hole | Record(_) | Array(_) | Field(..) | Index(..) => {
                self.show_expr(expr)
            }
            _ => format!("({})", self.show_expr(expr)),
        }
    }

    fn show_index(&self, index: &Index<Expr>) -> String {
        let part = |part: &Option<Expr>| part.as_ref().map(|part| self.show_expr(part)).unwrap_or_default();
        match index {
            Index::At(at) => self.show_expr(at),
            Index::Slice { start, end, stride: None } => format!("{}:{}", part(start), part(end)),
            Index::Slice { start, end, stride } => format!("{}:{}:{}", part(start), part(end), part(stride)),
        }
    }
}

fn is_operator(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_punctuation() && c != '_')
}

/// Fields that are already text, as a tuple if they are one.
pub fn show_record(fields: Vec<(&Name, String)>, separator: &str) -> String {
    if super::is_tuple(fields.iter().map(|&(name, _)| name)) {
        format!("({})", fields.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(", "))
    } else {
        let fields: Vec<_> = fields.iter().map(|(name, text)| format!("{name}{separator}{text}")).collect();
        format!("{{{}}}", fields.join(", "))
    }
}

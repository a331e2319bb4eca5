//! Expressions and patterns, with their types.

use std::rc::Rc;

use super::{Attribute, Definition, Index, Literal, Name, RangeKind, ResultType, Stars, Step, Type, TypeArg, VarId};
use crate::source::Span;

/// Parts are evaluated in the order written, except that [`ExprKind::Apply`] has its own order.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    /// The unknown sizes that first appear here, in `ty`. They are read off the value, and stay bound until the end of
    /// the enclosing function, branch or loop body.
    pub binds: Vec<VarId>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// An integer literal may have a float type.
    Literal(Literal),
    String(Rc<[u8]>),
    /// With an argument for each of its definition's type parameters, in a recursive use too.
    Var(VarId, Vec<TypeArg>),
    Hole,
    /// In written order.
    Record(Vec<(Name, Expr)>),
    Array(Vec<Expr>),
    Range {
        start: Box<Expr>,
        second: Option<Box<Expr>>,
        end: Box<Expr>,
        kind: RangeKind,
    },
    Constructor(Name, Vec<Expr>),
    Field(Box<Expr>, Name),
    /// A single index may have any signed type, and the parts of a slice are `i64`.
    Index(Box<Expr>, Vec<Index<Expr>>),
    Update {
        target: Box<Expr>,
        steps: Vec<Step<Expr>>,
        value: Box<Expr>,
    },
    Negate(Box<Expr>),
    Not(Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    /// The arguments are evaluated from the last to the first, or left to right if `infix`, and then the function.
    Apply {
        function: Box<Expr>,
        arguments: Vec<Argument>,
        infix: bool,
    },
    /// An operator that has only its second argument.
    RightSection {
        operator: Box<Expr>,
        right: Box<Argument>,
    },
    Lambda(Rc<Function>),
    Let(Vec<Binding>, Box<Expr>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Match(Box<Expr>, Vec<(Pattern, Expr)>),
    Loop(Box<Loop>),
    Assert {
        condition: Box<Expr>,
        body: Box<Expr>,
    },
    /// Checks at run time that the value has the sizes of this expression's type. An ascription leaves no node.
    Coerce(Box<Expr>),
    Attribute(Attribute, Box<Expr>),
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub value: Expr,
    /// The unknown size that stands for it in types, if they depend on it and it can't be a size itself.
    pub size: Option<VarId>,
}

/// A lambda, or the parameters and body of a definition.
#[derive(Clone, Debug)]
pub struct Function {
    pub params: Vec<Param>,
    /// The type after all of `params`.
    pub result: ResultType,
    /// Whether the result has an annotation.
    pub result_is_written: bool,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub pattern: Pattern,
    pub consumed: Stars,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every binding is of a value")]
pub enum Binding {
    /// `sizes` are read off the value, by the pattern's type.
    Value {
        sizes: Vec<VarId>,
        pattern: Pattern,
        value: Expr,
    },
    Function(Rc<Definition>),
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// The sizes in the pattern's type that change from one iteration to the next.
    pub sizes: Vec<VarId>,
    pub param: Param,
    /// The parts of `param` that have a written type. Such a part is consumable only if it has a star.
    pub annotated: Stars,
    pub initial: Expr,
    pub form: LoopForm,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub enum LoopForm {
    Below(Pattern, Expr),
    In(Pattern, Expr),
    While(Expr),
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    Wildcard,
    Var(VarId),
    Literal(Literal),
    /// One for each field, in the type's order.
    Record(Vec<Pattern>),
    Constructor(Name, Vec<Pattern>),
}

//! A program as it was written.
#![allow(missing_docs)]

use std::rc::Rc;

use crate::scalar::Scalar;
use crate::source::{FileId, Span};

/// An identifier, an operator, a field (perhaps numeric), or a constructor without its `#`.
pub type Name = Rc<str>;

#[derive(Clone, Debug)]
pub struct Ident {
    pub name: Name,
    pub span: Span,
}

/// `a.b.c`, never empty. In an expression, only the checker can tell where modules end and fields begin.
pub type Path = Vec<Ident>;

#[derive(Debug)]
pub struct Program {
    /// The module `intrinsics`, from `prelude/intrinsics.fut`. Its operators are also in scope everywhere.
    pub intrinsics: Vec<Spec>,
    /// Each after those that it imports, so the main file is last.
    pub files: Vec<File>,
    /// The file that is opened in every file outside the prelude.
    pub prelude: FileId,
}

#[derive(Debug)]
pub struct File {
    pub id: FileId,
    pub declarations: Vec<Declaration>,
    /// The file that each [`ModuleKind::Import`] refers to.
    pub imports: Vec<FileId>,
}

#[derive(Debug)]
pub struct Declaration {
    /// The doc comment without its `-- |` and `--`, or else empty.
    pub doc: String,
    pub attributes: Vec<Attribute>,
    pub local: bool,
    pub kind: DeclarationKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum DeclarationKind {
    Value {
        is_entry: bool,
        binding: FunctionBinding,
    },
    Type(TypeBinding),
    /// Parameters and an ascription have become a lambda and an ascription in `module`.
    Module {
        name: Ident,
        module: Module,
    },
    Signature {
        name: Ident,
        signature: Signature,
    },
    /// `import "f"` is `local open import "f"`.
    Open(Module),
}

/// `#[name]`, `#[7]` or `#[name(arguments)]`.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub arguments: Option<Vec<Attribute>>,
}

impl Attribute {
    /// What is said of `#[dispatch]` on anything but a definition.
    pub const MISPLACED_DISPATCH: &str = "`#[dispatch]` goes before a `def` or an `entry`";

    /// Whether it marks a function as a symbol that foreign code may do.
    pub fn is_dispatch(&self) -> bool {
        &*self.name == "dispatch"
    }
}

/// A top-level value or function, or a local function.
#[derive(Debug)]
pub struct FunctionBinding {
    pub name: Ident,
    pub type_params: Vec<TypeParam>,
    pub params: Vec<Pattern>,
    pub result: Option<Type>,
    pub body: Expr,
}

/// What a type may hide: nothing, existential sizes (`~`), or those and functions (`^`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lifting {
    None,
    Size,
    Full,
}

#[derive(Clone, Debug)]
pub enum TypeParam {
    Size(Ident),
    Type(Ident, Lifting),
}

#[derive(Debug)]
pub struct TypeBinding {
    pub name: Ident,
    pub lifting: Lifting,
    pub params: Vec<TypeParam>,
    /// None only in a spec, for an abstract type.
    pub definition: Option<Type>,
}

#[derive(Debug)]
pub struct Module {
    pub kind: ModuleKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ModuleKind {
    Path(Path),
    /// An index into [`File::imports`].
    Import(usize),
    Declarations(Vec<Declaration>),
    Ascribe(Box<Module>, Signature),
    /// A written result signature has become an ascription of `body`.
    Lambda {
        param: Ident,
        signature: Signature,
        body: Box<Module>,
    },
    Apply(Box<Module>, Box<Module>),
}

/// A module type.
#[derive(Debug)]
pub struct Signature {
    pub kind: SignatureKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum SignatureKind {
    Path(Path),
    Specs(Vec<Spec>),
    With { signature: Box<Signature>, path: Path, params: Vec<TypeParam>, definition: Type },
    Arrow { name: Option<Ident>, param: Box<Signature>, result: Box<Signature> },
}

#[derive(Debug)]
pub enum Spec {
    Value { name: Ident, type_params: Vec<TypeParam>, ty: Type },
    Type(TypeBinding),
    Module { name: Ident, signature: Signature },
    Include(Signature),
}

#[derive(Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum TypeKind {
    /// A name, `i32` too, with its arguments.
    Named(Path, Vec<TypeArg>),
    /// The size is none in `[]t`.
    Array(Option<Box<Expr>>, Box<Type>),
    /// In written order, perhaps with a field twice. A tuple has the fields `0`, `1` and so on.
    Record(Vec<(Ident, Type)>),
    Sum(Vec<(Ident, Vec<Type>)>),
    Function {
        name: Option<Ident>,
        param: Box<Type>,
        result: Box<Type>,
    },
    Unique(Box<Type>),
    Exists(Vec<Ident>, Box<Type>),
}

#[derive(Debug)]
pub enum TypeArg {
    Size(Option<Expr>, Span),
    Type(Type),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    /// Also a character. It is negative only in a pattern.
    Integer(i128),
    Float(f64),
    Bool(bool),
}

#[derive(Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum PatternKind {
    Wildcard,
    /// A name, or an operator in parentheses.
    Name(Name),
    /// With the type of its suffix.
    Literal(Literal, Option<Scalar>),
    /// As in [`TypeKind::Record`]. `{x}` is `{x = x}`.
    Record(Vec<(Ident, Pattern)>),
    Constructor(Name, Vec<Pattern>),
    Ascribe(Box<Pattern>, Type),
}

/// Parentheses leave no node.
#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    /// With the type of its suffix.
    Literal(Literal, Option<Scalar>),
    String(Rc<[u8]>),
    /// A variable with any modules before it and fields after it. `(+)` and `(m.+)` are paths too.
    Path(Path),
    Hole,
    /// As in [`TypeKind::Record`]. `{x}` is `{x = x}`.
    Record(Vec<(Ident, Expr)>),
    Array(Vec<Expr>),
    Range {
        start: Box<Expr>,
        second: Option<Box<Expr>>,
        end: Box<Expr>,
        kind: RangeKind,
    },
    Constructor(Name, Vec<Expr>),
    Access(Box<Expr>, Step<Expr>),
    /// `target with [i].f = value`.
    Update {
        target: Box<Expr>,
        steps: Vec<Step<Expr>>,
        value: Box<Expr>,
    },
    Negate(Box<Expr>),
    Not(Box<Expr>),
    /// Also `&&`, `||` and a name in backticks.
    Infix {
        operator: Path,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `(left +)` is the application `(+) left`.
    Apply(Box<Expr>, Vec<Expr>),
    /// `(+ right)`.
    RightSection {
        operator: Path,
        right: Box<Expr>,
    },
    /// `(.a[i])` has become `\_section -> _section.a[i]`, with a parameter that no program can name.
    Lambda {
        params: Vec<Pattern>,
        result: Option<Type>,
        body: Box<Expr>,
    },
    /// A whole chain of `let`s. `let a[i] = v` has become `let a = a with [i] = v`.
    Let(Vec<Binding>, Box<Expr>),
    /// `m.(body)`.
    Open(Path, Box<Expr>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Match(Box<Expr>, Vec<(Pattern, Expr)>),
    /// An `initial` that was left out has been made from the pattern.
    Loop {
        pattern: Box<Pattern>,
        initial: Box<Expr>,
        form: Box<LoopForm>,
        body: Box<Expr>,
    },
    Assert {
        condition: Box<Expr>,
        body: Box<Expr>,
    },
    Ascribe(Box<Expr>, Box<Type>),
    Coerce(Box<Expr>, Box<Type>),
    Attribute(Attribute, Box<Expr>),
}

/// `...`, `..<` or `..>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RangeKind {
    Through,
    UpTo,
    DownTo,
}

/// One step into a value.
#[derive(Clone, Debug)]
pub enum Step<E> {
    Field(Ident),
    Index(Vec<Index<E>>),
}

#[derive(Clone, Debug)]
pub enum Index<E> {
    At(E),
    Slice { start: Option<E>, end: Option<E>, stride: Option<E> },
}

#[derive(Debug)]
pub enum Binding {
    Value { sizes: Vec<Ident>, pattern: Pattern, value: Expr },
    Function(FunctionBinding),
}

#[derive(Debug)]
pub enum LoopForm {
    /// The pattern is a name or `_`.
    Below(Pattern, Expr),
    In(Pattern, Expr),
    While(Expr),
}

//! Types, with their sizes. Abbreviations are expanded.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{Expr, Name, TypeId, VarId};
use crate::scalar::Scalar;

#[derive(Clone, Debug)]
pub enum Type {
    Scalar(Scalar),
    Array(Size, Rc<Type>),
    /// In the order of [`compare_fields`]. A tuple has the fields `0`, `1` and so on.
    Record(Rc<[(Name, Type)]>),
    /// In the order of the constructors' names.
    Sum(Rc<[(Name, Vec<Type>)]>),
    Function(Rc<FunctionType>),
    /// A type parameter or an abstract type.
    Named(TypeId, Rc<[TypeArg]>),
    /// Only while a definition is being checked.
    Variable(u32),
}

/// An `i64` that a type mentions.
#[derive(Clone, Debug)]
pub enum Size {
    Constant(i64),
    Var(VarId),
    /// Any other expression.
    Expr(Rc<Expr>),
    /// Only in the checker's messages, for a size that is yet to be inferred.
    Variable(u32),
}

#[derive(Clone, Debug)]
pub struct FunctionType {
    /// The name by which the result's sizes refer to the argument.
    pub name: Option<VarId>,
    pub param: Type,
    /// What it consumes of the argument.
    pub consumed: Stars,
    pub result: ResultType,
}

#[derive(Clone, Debug)]
pub struct ResultType {
    /// Sizes that are known only once there is a value.
    pub exists: Vec<VarId>,
    pub ty: Type,
    /// What is free of aliases. It is as written, since the checker of types infers no stars.
    pub fresh: Stars,
}

/// Which parts of a type were written with `*`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Stars {
    #[default]
    None,
    All,
    /// One for each field of a record, in the type's order.
    Fields(Rc<[Stars]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeParam {
    Size(VarId),
    Type(TypeId),
}

#[derive(Clone, Debug)]
pub enum TypeArg {
    Size(Size),
    /// A size in it that is bound nowhere is existential, which a lifted parameter allows.
    Type(Type),
}

/// The right-hand side of a type abbreviation.
#[derive(Clone, Debug)]
pub struct TypeDefinition {
    pub params: Vec<TypeParam>,
    pub body: ResultType,
}

impl Stars {
    /// Whether there is a star anywhere.
    pub fn any(&self) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Fields(fields) => fields.iter().any(Self::any),
        }
    }

    /// Those of one field of a record.
    pub fn field(&self, at: usize) -> &Self {
        match self {
            Self::Fields(fields) => &fields[at],
            whole => whole,
        }
    }
}

/// Numeric fields come first, by value, and then the others by name.
pub fn compare_fields(a: &str, b: &str) -> Ordering {
    let key = |name: &str| if name.starts_with(|c: char| c.is_ascii_digit()) { name.len() } else { usize::MAX };
    (key(a), a).cmp(&(key(b), b))
}

/// Whether fields, in order, are those of a tuple. Unit is one, and `{0: t}` is not.
pub fn is_tuple<'n>(fields: impl ExactSizeIterator<Item = &'n Name>) -> bool {
    fields.len() != 1 && fields.enumerate().all(|(at, name)| name.parse() == Ok(at))
}

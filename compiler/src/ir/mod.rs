//! The tree IR: typed, first-order and pure, with bulk operations and structured control flow.
//!
//! A value is a scalar or a regular array of scalars; an array of records is an array for each field. Values never
//! change. Whether an update happens in place is for the ownership pass to decide, so no pass has to think about
//! aliases. An array's type has only a rank, and [`Op::Size`] reads its dimensions.
//!
//! Operations check nothing themselves but that they can allocate. What they require is established by [`Op::Check`]s
//! before them, so no statement may move above a check.
#![allow(missing_docs)]

mod api;
mod builder;
pub(crate) mod code;
mod constant;
pub(crate) mod copies;
pub(crate) mod cost;
mod dead_code;
pub(crate) mod elementary;
mod foreign;
mod graph;
mod nest;
mod op;
mod print;
mod small_steps;
mod sweep;
pub(crate) mod tail_calls;
mod variables;
mod verify;
mod visit;

use std::collections::BTreeMap;

pub use api::*;
use bindgen_fut_manifest::{Link, Symbol};
pub use builder::Builder;
pub use constant::Constant;
pub use dead_code::remove_dead_code;
pub use foreign::{Callee, Foreign, Marked};
pub use graph::Graph;
pub use nest::Outside;
pub use op::*;
use serde::{Deserialize, Serialize};
pub use small_steps::sweeps_in_small_steps;
pub use sweep::{Fold, Output, Sweep};
pub use variables::Renaming;
pub use verify::{verify, verify_function};

use crate::scalar::Scalar;
use crate::source::Span;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub functions: Vec<Function>,
    /// Functions with no parameters, which run in this order when a context starts. [`Op::Global`] reads their results.
    pub globals: Vec<FunctionId>,
    pub entries: Vec<Entry>,
    /// The functions whose symbols have yet to be resolved.
    pub marked: Vec<Marked>,
    /// Only differentiation reads these.
    pub strip_mined: Vec<StripMined>,
    /// These two are for the manifest.
    pub symbols: BTreeMap<String, Symbol>,
    pub link: Option<Link>,
}

/// An expression with `#[stripmine(levels)]`, which is for the outermost loops in it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StripMined {
    pub span: Span,
    pub levels: u32,
}

/// An index into [`Program::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FunctionId(pub usize);

/// A function, which may call itself and others that call it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    /// For people: it may be any text, and need not be unique.
    pub name: String,
    pub lambda: Lambda,
    /// The type of each variable, by its number.
    pub types: Vec<Type>,
}

/// A variable of one function, which binds it exactly once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Var(pub u32);

/// An operand. An array is always a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Atom {
    Var(Var),
    Constant(Constant),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type {
    pub element: Scalar,
    /// Zero for a scalar.
    pub rank: usize,
    /// An accumulator is an array in memory of its own that is used once, so it changes in place and
    /// a parallel loop may share it.
    pub is_accumulator: bool,
}

/// Code with parameters. It sees the variables around it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lambda {
    pub params: Vec<Var>,
    pub body: Body,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Body {
    pub statements: Vec<Statement>,
    pub results: Vec<Atom>,
}

/// It may be removed if it has results and none is used, even if it could fail.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Statement {
    pub results: Vec<Var>,
    pub op: Op,
    pub span: Span,
}

impl Type {
    pub const I64: Self = Self::scalar(Scalar::I64);
    pub const BOOL: Self = Self::scalar(Scalar::Bool);

    pub const fn scalar(element: Scalar) -> Self {
        Self::array(element, 0)
    }

    pub const fn array(element: Scalar, rank: usize) -> Self {
        Self { element, rank, is_accumulator: false }
    }

    /// Whether it is an array, and no accumulator.
    pub fn is_plain_array(self) -> bool {
        self.rank > 0 && !self.is_accumulator
    }

    /// An array of these.
    #[must_use]
    pub fn stacked(self) -> Self {
        Self::array(self.element, self.rank + 1)
    }

    /// One row of an array.
    #[must_use]
    pub fn row(self) -> Self {
        Self::array(self.element, self.rank - 1)
    }
}

impl Atom {
    pub const TRUE: Self = Self::Constant(Constant::bool(true));
    pub const FALSE: Self = Self::Constant(Constant::bool(false));

    /// An `f64`.
    pub fn double(value: f64) -> Self {
        Self::Constant(Constant::float(Scalar::F64, value))
    }

    /// An `i64`.
    pub fn size(value: i64) -> Self {
        Self::Constant(Constant::integer(Scalar::I64, value.into()))
    }

    /// Zero, or false.
    pub fn zero(ty: Scalar) -> Self {
        Self::Constant(Constant::integer(ty, 0))
    }

    pub fn as_var(self) -> Option<Var> {
        match self {
            Self::Var(var) => Some(var),
            Self::Constant(_) => None,
        }
    }

    /// Its value, if it is a constant integer or truth value.
    pub fn as_integer(self) -> Option<i128> {
        match self {
            Self::Constant(constant) if !constant.ty.is_float() => Some(constant.to_integer()),
            _ => None,
        }
    }

    /// Its type, given that of each variable.
    pub fn ty(self, types: &[Type]) -> Type {
        match self {
            Self::Var(var) => types[var.0 as usize],
            Self::Constant(constant) => Type::scalar(constant.ty),
        }
    }
}

impl From<Var> for Atom {
    fn from(var: Var) -> Self {
        Self::Var(var)
    }
}

impl From<Constant> for Atom {
    fn from(constant: Constant) -> Self {
        Self::Constant(constant)
    }
}

impl Program {
    pub fn has_traces(&self) -> bool {
        self.functions.iter().any(|it| it.lambda.body.contains(&|op| matches!(op, Op::Trace(_))))
    }
}

impl Function {
    pub fn ty(&self, atom: impl Into<Atom>) -> Type {
        atom.into().ty(&self.types)
    }

    pub fn result_types(&self) -> Vec<Type> {
        self.lambda.body.results.iter().map(|&result| self.ty(result)).collect()
    }
}

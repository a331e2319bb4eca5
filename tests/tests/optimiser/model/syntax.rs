//! The part of Futhark that the grammars use, as a tree.

use std::ops::Range;

use super::bulk::Bulk;
use super::{Scalar, Type};

/// A position in [`Program::nodes`].
pub type Id = usize;
/// Each name that is bound has a place of its own for its value.
pub type Slot = usize;

#[derive(Default)]
pub struct Program {
    /// Each comes after its parts, so the last is the whole.
    pub nodes: Vec<Node>,
    pub slots: usize,
}

pub struct Node {
    pub kind: Kind,
    pub parts: Vec<Id>,
    /// Where it is in the text.
    pub span: Range<usize>,
}

pub enum Kind {
    Literal(Scalar),
    Variable(Slot),
    Function(Function),
    /// A function and its arguments.
    Apply,
    /// An operator between two operands.
    Infix(String),
    /// One part, in parentheses or with a type.
    Same,
    Let(Pattern),
    If,
    /// Its parts are the first value, the bound or the array, and the body.
    For {
        state: Pattern,
        item: Pattern,
    },
    /// Its parts are the first value, the condition and the body.
    While(Pattern),
    Tuple,
    Field(usize),
    Array,
    /// The array, and then the indices and ends that are written.
    Index(Vec<Axis>),
    /// The same, and then the new value.
    Update(Vec<Axis>),
}

pub enum Function {
    /// Its one part is the body. A call of a `def`, which may recurse, puts back the slots that it has used.
    Lambda {
        params: Vec<Pattern>,
        restored: Range<Slot>,
    },
    Scalar {
        name: String,
        arity: usize,
    },
    Convert(Type),
    /// `sum`, `product`, `minimum` or `maximum`, as the operator and its neutral element.
    Total(&'static str, Scalar),
    Bulk(&'static Bulk),
}

pub enum Pattern {
    Name(Slot),
    Tuple(Vec<Pattern>),
    /// An array, with a slot for each size that this binds.
    Sized(Box<Pattern>, Vec<Option<Slot>>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Axis {
    At,
    /// Whether the start, the end and the stride are written.
    Slice([bool; 3]),
}

impl Function {
    pub fn arity(&self) -> usize {
        match self {
            Self::Lambda { params, .. } => params.len(),
            Self::Scalar { arity, .. } => *arity,
            Self::Bulk(bulk) => bulk.arity,
            Self::Convert(_) | Self::Total(..) => 1,
        }
    }
}

impl Program {
    pub fn root(&self) -> Id {
        self.nodes.len() - 1
    }
}

//! What is known of a value: the memory that each of its parts may be in.

use std::rc::Rc;

use super::graph::{Graph, Node};
use crate::typed::{Stars, Type};

#[derive(Clone, Debug)]
pub enum Value {
    /// It has no memory: a scalar, or a variant that a sum can't be.
    Inert,
    /// An array, or a value of an unknown type.
    Memory(Node),
    Function {
        closure: Option<Node>,
        promise: Option<Rc<Promise>>,
    },
    Record(Rc<[Value]>),
    /// A record for each variant's payload.
    Sum(Rc<[Value]>),
}

/// What was inferred of a function's result, beyond the stars in its type.
#[derive(Debug, Default)]
pub struct Promise {
    pub fresh: Stars,
    /// That of the result, if it is a function too.
    pub next: Option<Rc<Promise>>,
}

impl Value {
    /// A value of a type, with a node from `node_for` for each array, unknown type and function in it.
    pub fn of_type(ty: &Type, node_for: &mut impl FnMut(&Type) -> Option<Node>) -> Self {
        match ty {
            Type::Scalar(_) => Self::Inert,
            Type::Record(fields) => Self::Record(fields.iter().map(|(_, ty)| Self::of_type(ty, node_for)).collect()),
            Type::Sum(variants) => {
                let mut payload = |types: &[Type]| types.iter().map(|ty| Self::of_type(ty, node_for)).collect();
                Self::Sum(variants.iter().map(|(_, types)| Self::Record(payload(types))).collect())
            }
            Type::Function(_) => Self::Function { closure: node_for(ty), promise: None },
            Type::Array(..) | Type::Named(..) | Type::Variable(_) => node_for(ty).map_or(Self::Inert, Self::Memory),
        }
    }

    /// A field of a record, or a variant of a sum.
    pub fn part(&self, at: usize) -> &Self {
        match self {
            Self::Record(parts) | Self::Sum(parts) => &parts[at],
            whole => whole,
        }
    }

    pub fn nodes(&self) -> Vec<Node> {
        let mut nodes = Vec::new();
        self.visit(&mut |node| nodes.push(node));
        nodes
    }

    pub fn visit(&self, visit: &mut impl FnMut(Node)) {
        match self {
            Self::Inert | Self::Function { closure: None, .. } => {}
            Self::Memory(node) | Self::Function { closure: Some(node), .. } => visit(*node),
            Self::Record(parts) | Self::Sum(parts) => parts.iter().for_each(|part| part.visit(visit)),
        }
    }

    pub fn map(&self, change: &mut impl FnMut(Node) -> Node) -> Self {
        match self {
            Self::Inert => Self::Inert,
            Self::Memory(node) => Self::Memory(change(*node)),
            Self::Function { closure, promise } => {
                Self::Function { closure: closure.map(change), promise: promise.clone() }
            }
            Self::Record(parts) => Self::Record(parts.iter().map(|part| part.map(change)).collect()),
            Self::Sum(parts) => Self::Sum(parts.iter().map(|part| part.map(change)).collect()),
        }
    }

    /// A value that may be either of two.
    pub fn join(&self, other: &Self, graph: &mut Graph) -> Self {
        let mut parts =
            |own: &[Self]| own.iter().enumerate().map(|(at, own)| own.join(other.part(at), graph)).collect();
        match (self, other) {
            (Self::Inert, only) | (only, Self::Inert) => only.clone(),
            (Self::Record(own), _) => Self::Record(parts(own)),
            (Self::Sum(own), _) => Self::Sum(parts(own)),
            _ => graph.union([self.nodes(), other.nodes()].concat()).map_or(Self::Inert, Self::Memory),
        }
    }

    pub fn promise(&self) -> Option<Rc<Promise>> {
        match self {
            Self::Function { promise, .. } => promise.clone(),
            _ => None,
        }
    }

    /// The parts that stars can tell apart, which is all that is not a record, in order.
    pub fn components(&self, ty: &Type) -> Vec<&Self> {
        match ty {
            Type::Record(fields) => {
                fields.iter().enumerate().flat_map(|(at, (_, ty))| self.part(at).components(ty)).collect()
            }
            _ => vec![self],
        }
    }

    /// The inverse of [`Self::components`].
    pub fn from_components(ty: &Type, next: &mut impl FnMut(&Type) -> Self) -> Self {
        match ty {
            Type::Record(fields) => {
                Self::Record(fields.iter().map(|(_, ty)| Self::from_components(ty, next)).collect())
            }
            _ => next(ty),
        }
    }
}

/// Whether each of a type's [components](Value::components) has a star.
pub fn starred(stars: &Stars, ty: &Type) -> Vec<bool> {
    match ty {
        Type::Record(fields) => {
            fields.iter().enumerate().flat_map(|(at, (_, ty))| starred(stars.field(at), ty)).collect()
        }
        _ => vec![cover_all(stars)],
    }
}

/// Stars on a record still describe it where a module type has hidden its fields.
pub fn cover_all(stars: &Stars) -> bool {
    match stars {
        Stars::Fields(fields) => fields.iter().all(cover_all),
        whole => whole.any(),
    }
}

/// The inverse of [`starred`].
pub fn stars_from(ty: &Type, starred: &mut impl Iterator<Item = bool>) -> Stars {
    match ty {
        Type::Record(fields) => Stars::Fields(fields.iter().map(|(_, ty)| stars_from(ty, starred)).collect()),
        _ if starred.next() == Some(true) => Stars::All,
        _ => Stars::None,
    }
}

/// Whether a value of the type has a part, outside any array, of a type that `wanted` accepts.
pub fn holds(ty: &Type, wanted: fn(&Type) -> bool) -> bool {
    match ty {
        Type::Record(_) | Type::Sum(_) => ty.parts().any(|part| holds(part, wanted)),
        _ => wanted(ty),
    }
}

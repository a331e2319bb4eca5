//! Values as the compiler knows them: a static structure with IR operands at the leaves.

use std::rc::Rc;

use super::frame::FrameId;
use super::shape::Shape;
use crate::ir::Atom;
use crate::typed::{Definition, Function, Name, TypeParam};

#[derive(Clone, Debug)]
pub(super) enum Value {
    Scalar(Atom),
    /// An empty record has a leaf too, so that an array of them has a shape.
    Unit(Atom),
    Record(Rc<[(Name, Value)]>),
    /// The tag, and the payload of every constructor.
    Sum(Atom, Rc<[(Name, Vec<Value>)]>),
    /// The structure of an element, each of whose leaves has one more dimension.
    Array(Rc<Value>),
    Function(Rc<Closure>),
    /// `intrinsics.acc`: an array, and how a write combines with what is there.
    Stream(Rc<Value>, Option<Rc<Value>>),
}

/// A function with the arguments that it has so far.
#[derive(Clone, Debug)]
pub(super) struct Closure {
    pub(super) code: Code,
    pub(super) frame: FrameId,
    pub(super) arguments: Vec<Value>,
}

#[derive(Clone, Debug)]
pub(super) enum Code {
    Lambda(Rc<Function>),
    Definition(Rc<Definition>),
    Intrinsic(Rc<Intrinsic>),
    /// Takes an operator, its right operand and then its left.
    Flipped,
    /// What a hole of a function's type gives, in code that is never reached: it returns a blank of this shape.
    Blank(Rc<Shape>),
}

#[derive(Debug)]
pub(super) struct Intrinsic {
    pub(super) name: Name,
    pub(super) type_params: Vec<TypeParam>,
}

impl Code {
    pub(super) fn type_params(&self) -> &[TypeParam] {
        match self {
            Self::Definition(definition) => &definition.type_params,
            Self::Intrinsic(intrinsic) => &intrinsic.type_params,
            _ => &[],
        }
    }
}

impl Value {
    pub(super) const UNIT: Self = Self::Unit(Atom::FALSE);

    pub(super) fn function(code: Code, frame: FrameId, arguments: Vec<Self>) -> Self {
        Self::Function(Rc::new(Closure { code, frame, arguments }))
    }

    pub(super) fn array(element: Self) -> Self {
        Self::Array(element.into())
    }

    pub(super) fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        Self::Record(items.into_iter().enumerate().map(|(at, item)| (at.to_string().into(), item)).collect())
    }

    /// The operand of a scalar.
    pub(super) fn atom(&self) -> Atom {
        match self {
            Self::Scalar(atom) => *atom,
            _ => unreachable!("the type checker lets only a scalar come here"),
        }
    }

    /// The element of an array, whose leaves are still those of the whole.
    pub(super) fn element(&self) -> &Self {
        match self {
            Self::Array(element) => element,
            _ => unreachable!("the type checker lets only an array come here"),
        }
    }

    /// The fields of a record. Unit has none.
    pub(super) fn fields(&self) -> &[(Name, Self)] {
        if let Self::Record(fields) = self { fields } else { &[] }
    }

    pub(super) fn field_position(&self, name: &str) -> usize {
        self.fields().iter().position(|(field, _)| **field == *name).expect("the type checker found the field")
    }

    /// The first leaf of a value with no function in it.
    pub(super) fn first_leaf(&self) -> Atom {
        match self {
            Self::Scalar(atom) | Self::Unit(atom) | Self::Sum(atom, _) => *atom,
            Self::Record(fields) => fields[0].1.first_leaf(),
            Self::Array(inner) | Self::Stream(inner, _) => inner.first_leaf(),
            Self::Function(_) => unreachable!("the type checker keeps functions out of arrays"),
        }
    }

    /// Replaces each leaf, in order, leaving any function as it is.
    pub(super) fn map(&self, change: &mut impl FnMut(Atom) -> Atom) -> Self {
        match self {
            Self::Scalar(atom) => Self::Scalar(change(*atom)),
            Self::Unit(atom) => Self::Unit(change(*atom)),
            Self::Record(fields) => {
                Self::Record(fields.iter().map(|(name, it)| (name.clone(), it.map(change))).collect())
            }
            Self::Sum(tag, variants) => {
                let tag = change(*tag);
                let variant = |(name, payload): &(Name, Vec<Self>)| {
                    (name.clone(), payload.iter().map(|it| it.map(change)).collect())
                };
                Self::Sum(tag, variants.iter().map(variant).collect())
            }
            Self::Array(element) => Self::array(element.map(change)),
            Self::Function(_) | Self::Stream(..) => self.clone(),
        }
    }

    /// The leaves that [`Self::map`] visits.
    pub(super) fn leaves(&self) -> Vec<Atom> {
        let mut leaves = Vec::new();
        self.map(&mut |leaf| {
            leaves.push(leaf);
            leaf
        });
        leaves
    }

    /// The same structure with the first of these leaves.
    pub(super) fn with_leaves(&self, leaves: &[Atom]) -> Self {
        let mut leaves = leaves.iter();
        self.map(&mut |_| *leaves.next().expect("values of one type have as many leaves"))
    }
}

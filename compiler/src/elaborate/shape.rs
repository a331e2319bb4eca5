//! Types as the compiler knows them once modules and polymorphism are gone, with IR operands for their sizes.

use std::rc::Rc;

use super::Elaborator;
use super::frame::{BoundType, FrameId};
use super::value::{Code, Value};
use crate::ir::{self, Atom, Constant, ScalarOp, tag_type};
use crate::scalar::Scalar;
use crate::typed::{Name, Type, TypeArg, TypeId};

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Scalar(Scalar),
    Record(Rc<[(Name, Shape)]>),
    Sum(Rc<[(Name, Vec<Shape>)]>),
    /// The size is none if it is existential, or was not asked for.
    Array(Option<Atom>, Rc<Shape>),
    /// With the structure of its result.
    Function(Rc<Shape>),
}

impl Shape {
    fn unit() -> Self {
        Self::Record(Rc::new([]))
    }

    /// Makes a value, calling `leaf` with the element type and the sizes of each leaf in turn.
    fn build(
        &self,
        sizes: &mut Vec<Option<Atom>>,
        frame: FrameId,
        leaf: &mut impl FnMut(Scalar, &[Option<Atom>]) -> Atom,
    ) -> Value {
        match self {
            Self::Scalar(scalar) => Value::Scalar(leaf(*scalar, sizes)),
            Self::Record(fields) if fields.is_empty() => Value::Unit(leaf(Scalar::Bool, sizes)),
            Self::Record(fields) => {
                Value::Record(fields.iter().map(|(name, it)| (name.clone(), it.build(sizes, frame, leaf))).collect())
            }
            Self::Sum(variants) => {
                let tag = leaf(tag_type(variants.len()), sizes);
                let variant = |(name, payload): &(Name, Vec<Self>)| {
                    (name.clone(), payload.iter().map(|it| it.build(sizes, frame, leaf)).collect())
                };
                Value::Sum(tag, variants.iter().map(variant).collect())
            }
            Self::Array(size, element) => {
                sizes.push(*size);
                let element = element.build(sizes, frame, leaf);
                sizes.pop();
                Value::array(element)
            }
            Self::Function(result) => Value::function(Code::Blank(result.clone()), frame, Vec::new()),
        }
    }

    /// The structure of its values, and the element type and sizes of each leaf. A size that isn't known is 0.
    pub(super) fn layout(&self, frame: FrameId) -> (Value, Vec<(Scalar, Vec<Atom>)>) {
        let mut leaves = Vec::new();
        let value = self.build(&mut Vec::new(), frame, &mut |element, sizes| {
            leaves.push((element, sizes.iter().map(|size| size.unwrap_or(Atom::size(0))).collect()));
            Atom::FALSE
        });
        (value, leaves)
    }

    /// Whether it is data, all of whose sizes are known.
    pub(super) fn is_complete(&self) -> bool {
        match self {
            Self::Scalar(_) => true,
            Self::Record(fields) => fields.iter().all(|(_, field)| field.is_complete()),
            Self::Sum(variants) => variants.iter().flat_map(|(_, payload)| payload).all(Self::is_complete),
            Self::Array(size, element) => size.is_some() && element.is_complete(),
            Self::Function(_) => false,
        }
    }

    /// The structure of its values, and the type of each leaf.
    pub(super) fn leaf_types(&self, frame: FrameId) -> (Value, Vec<ir::Type>) {
        let (value, leaves) = self.layout(frame);
        (value, leaves.iter().map(|(element, sizes)| ir::Type::array(*element, sizes.len())).collect())
    }
}

impl Elaborator<'_> {
    /// What a type stands for. Without `sized`, no code is emitted.
    pub(super) fn shape(&mut self, ty: &Type, frame: FrameId, sized: bool) -> Shape {
        match ty {
            Type::Scalar(scalar) => Shape::Scalar(*scalar),
            Type::Array(size, element) => {
                let size = if sized { self.size(size, frame) } else { None };
                Shape::Array(size, self.shape(element, frame, sized).into())
            }
            Type::Record(fields) => {
                Shape::Record(fields.iter().map(|(name, it)| (name.clone(), self.shape(it, frame, sized))).collect())
            }
            Type::Sum(variants) => {
                let variant = |(name, payload): &(Name, Vec<Type>)| {
                    (name.clone(), payload.iter().map(|it| self.shape(it, frame, sized)).collect())
                };
                Shape::Sum(variants.iter().map(variant).collect())
            }
            Type::Function(function) => Shape::Function(self.shape(&function.result.ty, frame, false).into()),
            Type::Named(id, arguments) => self.named_shape(*id, arguments, frame, sized),
            Type::Variable(_) => unreachable!("the type checker leaves no variable"),
        }
    }

    pub(super) fn named_shape(&mut self, id: TypeId, arguments: &[TypeArg], frame: FrameId, sized: bool) -> Shape {
        match self.frames.ty(frame, id).cloned() {
            Some(BoundType::Argument(ty, caller)) => self.shape(&ty, caller, sized),
            Some(BoundType::Of(value, depth)) => self.shape_of(&value, depth, sized),
            Some(BoundType::Shape(shape)) => shape,
            Some(BoundType::Abstract(definition, home)) => {
                let inside = self.frames.instantiate(home, &definition.params, arguments, frame);
                self.shape(&definition.body.ty, inside, sized)
            }
            // Only a stream's type has no definition, and nothing makes a value from that type.
            None => Shape::unit(),
        }
    }

    /// The shape of what lies below `depth` dimensions of a value's leaves.
    fn shape_of(&mut self, value: &Value, depth: usize, sized: bool) -> Shape {
        match value {
            Value::Scalar(atom) => Shape::Scalar(self.code.ty(*atom).element),
            Value::Record(fields) => {
                Shape::Record(fields.iter().map(|(name, it)| (name.clone(), self.shape_of(it, depth, sized))).collect())
            }
            Value::Sum(_, variants) => {
                let variant = |(name, payload): &(Name, Vec<Value>)| {
                    (name.clone(), payload.iter().map(|it| self.shape_of(it, depth, sized)).collect())
                };
                Shape::Sum(variants.iter().map(variant).collect())
            }
            Value::Array(element) => {
                let size = sized.then(|| self.code.size(element.first_leaf(), depth));
                Shape::Array(size, self.shape_of(element, depth + 1, sized).into())
            }
            Value::Unit(_) | Value::Function(_) | Value::Stream(..) => Shape::unit(),
        }
    }

    /// A value of zeros.
    pub(super) fn blank(&mut self, shape: &Shape, frame: FrameId) -> Value {
        let (value, leaves) = shape.layout(frame);
        let zeros = |(element, sizes): &(Scalar, Vec<Atom>)| {
            let sizes: Vec<Atom> = sizes.iter().map(|&size| self.at_least_zero(size)).collect();
            self.code.zeros(*element, &sizes)
        };
        value.with_leaves(&leaves.iter().map(zeros).collect::<Vec<_>>())
    }

    /// An array that holds nothing may have any size in its type, as `#none` has in `option ([n - 1]t)` when `n` is 0.
    fn at_least_zero(&mut self, size: Atom) -> Atom {
        if self.code.is_size(size) { size } else { self.code.scalar(ScalarOp::Max, &[size, Atom::size(0)]) }
    }

    /// Requires what an array's size must be.
    pub(super) fn require_count(&mut self, count: Atom) {
        if !self.code.is_size(count) {
            let valid = self.code.scalar(ScalarOp::LessEqual, &[Atom::size(0), count]);
            self.require(valid, "an array can't have the negative size {}", &[count]);
        }
    }

    /// Requires a value to have the sizes that are known in `shape`. `message` takes the size found and that wanted.
    pub(super) fn require_shape(&mut self, value: &Value, shape: &Shape, message: &str) {
        self.require_sizes(value, shape, 0, false, message);
    }

    fn require_sizes(&mut self, value: &Value, shape: &Shape, depth: usize, in_sum: bool, message: &str) {
        match (value, shape) {
            (Value::Array(element), Shape::Array(size, inner)) => {
                if let Some(wanted) = *size {
                    let wanted = if in_sum { self.at_least_zero(wanted) } else { wanted };
                    let found = self.code.size(element.first_leaf(), depth);
                    let equal = self.code.scalar(ScalarOp::Equal, &[found, wanted]);
                    self.require(equal, message, &[found, wanted]);
                }
                self.require_sizes(element, inner, depth + 1, in_sum, message);
            }
            (Value::Record(fields), Shape::Record(shapes)) => {
                fields
                    .iter()
                    .zip(&**shapes)
                    .for_each(|((_, it), (_, shape))| self.require_sizes(it, shape, depth, in_sum, message));
            }
            (Value::Sum(_, variants), Shape::Sum(shapes)) => {
                let payloads =
                    variants.iter().zip(&**shapes).flat_map(|((_, payload), (_, shapes))| payload.iter().zip(shapes));
                payloads.for_each(|(it, shape)| self.require_sizes(it, shape, depth, true, message));
            }
            _ => {}
        }
    }

    /// Requires two lists of dimensions to be equal. The types say that they are, but memory must not depend on that.
    pub(super) fn require_same(&mut self, found: &[Atom], wanted: &[Atom]) {
        for (&found, &wanted) in found.iter().zip(wanted) {
            let equal = self.code.scalar(ScalarOp::Equal, &[found, wanted]);
            self.require(equal, "an array of size {} is used where one of size {} is needed", &[found, wanted]);
        }
    }

    /// The tag of the constructor at `position`, among `count`.
    pub(super) fn tag(position: usize, count: usize) -> Atom {
        Constant::integer(tag_type(count), position as i128).into()
    }
}

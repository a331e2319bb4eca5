//! Passing any value, functions and all, through the IR: as its leaves, with its structure kept at compile time.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Elaborator;
use super::frame::{Bound, BoundType, FrameId};
use super::shape::Shape;
use super::value::{Closure, Code, Value};
use crate::ir::Atom;
use crate::scalar::Scalar;
use crate::typed::{Name, TypeId, TypeParam, VarId};

/// A part of the structure of a value. Values with equal tokens, and leaves of equal types, can share code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Token {
    Mark(char),
    Name(Name),
    Scalar(Scalar),
    Leaf(crate::ir::Type),
    Code(*const (), FrameId),
    Var(VarId),
    Type(TypeId),
    /// The closure that was met at this position among the closures.
    Again(usize),
}

pub(super) struct Parts {
    /// The value, whose closures now hold just what they need, with nothing left to work out.
    pub(super) value: Value,
    pub(super) leaves: Vec<Atom>,
    pub(super) structure: Vec<Token>,
}

#[derive(Default)]
struct Walk<'a> {
    leaves: Vec<Atom>,
    structure: Vec<Token>,
    replacements: Option<&'a [Atom]>,
    /// The closures met so far, each with its position and what it became. Combinators capture one closure many times,
    /// so walking it each time would take exponential time. The original is kept so that its address isn't reused.
    closures: FxHashMap<*const Closure, (Rc<Closure>, usize, Value)>,
}

impl Walk<'_> {
    fn leaf(&mut self, leaf: Atom) -> Atom {
        self.leaves.push(leaf);
        self.mark('.');
        self.replacements.map_or(leaf, |new| new[self.leaves.len() - 1])
    }

    fn mark(&mut self, mark: char) {
        self.structure.push(Token::Mark(mark));
    }

    fn name(&mut self, name: &Name) -> Name {
        self.structure.push(Token::Name(name.clone()));
        name.clone()
    }

    fn shape(&mut self, shape: &Shape) -> Shape {
        self.mark('(');
        let shape = match shape {
            Shape::Scalar(scalar) => {
                self.structure.push(Token::Scalar(*scalar));
                shape.clone()
            }
            Shape::Record(fields) => {
                Shape::Record(fields.iter().map(|(name, it)| (self.name(name), self.shape(it))).collect())
            }
            Shape::Sum(variants) => {
                self.mark('#');
                Shape::Sum(
                    variants
                        .iter()
                        .map(|(name, payload)| (self.name(name), payload.iter().map(|it| self.shape(it)).collect()))
                        .collect(),
                )
            }
            Shape::Array(size, element) => {
                self.mark('[');
                Shape::Array(size.map(|size| self.leaf(size)), self.shape(element).into())
            }
            Shape::Function(result) => Shape::Function(self.shape(result).into()),
        };
        self.mark(')');
        shape
    }
}

impl Elaborator<'_> {
    pub(super) fn take_apart(&mut self, value: &Value) -> Parts {
        let mut walk = Walk::default();
        let value = self.walk(value, &mut walk);
        Parts { value, leaves: walk.leaves, structure: walk.structure }
    }

    /// A value that has been taken apart, with other leaves.
    pub(super) fn put_together(&mut self, value: &Value, leaves: &[Atom]) -> Value {
        self.walk(value, &mut Walk { replacements: Some(leaves), ..Walk::default() })
    }

    fn walk(&mut self, value: &Value, walk: &mut Walk<'_>) -> Value {
        let walked = match value {
            Value::Scalar(atom) => return Value::Scalar(walk.leaf(*atom)),
            Value::Unit(atom) => {
                walk.mark('(');
                Value::Unit(walk.leaf(*atom))
            }
            Value::Record(fields) => {
                walk.mark('{');
                Value::Record(fields.iter().map(|(name, it)| (walk.name(name), self.walk(it, walk))).collect())
            }
            Value::Sum(tag, variants) => {
                walk.mark('#');
                let tag = walk.leaf(*tag);
                let variants = variants.iter().map(|(name, payload)| (walk.name(name), self.walk_all(payload, walk)));
                Value::Sum(tag, variants.collect())
            }
            Value::Array(element) => {
                walk.mark('[');
                Value::array(self.walk(element, walk))
            }
            Value::Stream(array, operator) => {
                walk.mark('<');
                Value::Stream(self.walk(array, walk).into(), operator.as_ref().map(|it| self.walk(it, walk).into()))
            }
            Value::Function(closure) if let Some((_, position, walked)) = walk.closures.get(&Rc::as_ptr(closure)) => {
                walk.structure.push(Token::Again(*position));
                walked.clone()
            }
            Value::Function(closure) => {
                let walked = self.walk_closure(closure, walk);
                walk.closures.insert(Rc::as_ptr(closure), (closure.clone(), walk.closures.len(), walked.clone()));
                walked
            }
        };
        walk.mark(')');
        walked
    }

    fn walk_all(&mut self, values: &[Value], walk: &mut Walk<'_>) -> Vec<Value> {
        values.iter().map(|value| self.walk(value, walk)).collect()
    }

    fn walk_closure(&mut self, Closure { code, frame, arguments }: &Closure, walk: &mut Walk<'_>) -> Value {
        let (mut code, module) = (code.clone(), self.frames.module_of(*frame));
        let (address, function) = match &mut code {
            Code::Lambda(function) => (Rc::as_ptr(function).cast(), Some(function.clone())),
            Code::Definition(it) => (Rc::as_ptr(it).cast(), Some(it.function.clone())),
            Code::Intrinsic(intrinsic) => (Rc::as_ptr(intrinsic).cast(), None),
            Code::Flipped => (std::ptr::null(), None),
            Code::Blank(result) => {
                *result = walk.shape(result).into();
                (std::ptr::null(), None)
            }
        };
        walk.structure.push(Token::Code(address, module));
        let closed = self.frames.child(module);
        match function.map(|function| self.mentions(&function)) {
            Some(mentions) => {
                mentions.vars.iter().for_each(|&id| self.carry_var(id, *frame, closed, walk));
                mentions.types.iter().for_each(|&id| self.carry_type(id, *frame, closed, walk));
            }
            None => {
                for param in code.type_params() {
                    if let TypeParam::Type(id) = param {
                        self.carry_type(*id, *frame, closed, walk);
                    }
                }
            }
        }
        walk.mark('|');
        Value::function(code, closed, self.walk_all(arguments, walk))
    }

    fn carry_var(&mut self, id: VarId, from: FrameId, to: FrameId, walk: &mut Walk<'_>) {
        let bound = self.frames.locals(from).find_map(|frame| frame.values.get(&id)).cloned();
        let value = match bound {
            Some(Bound::Value(value)) => Some(value),
            Some(Bound::Size(size, frame)) => self.size(&size, frame).map(Value::Scalar),
            _ => None,
        };
        if let Some(value) = value {
            walk.structure.push(Token::Var(id));
            let value = self.walk(&value, walk);
            self.frames.bind(to, id, value);
        }
    }

    fn carry_type(&mut self, id: TypeId, from: FrameId, to: FrameId, walk: &mut Walk<'_>) {
        if self.frames.locals(from).any(|frame| frame.types.contains_key(&id)) {
            walk.structure.push(Token::Type(id));
            let shape = walk.shape(&self.named_shape(id, &[], from, true));
            self.frames.get_mut(to).types.insert(id, BoundType::Shape(shape));
        }
    }
}

//! What names stand for. There is a frame for each module instance, call, branch and loop body.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::shape::Shape;
use super::value::Value;
use crate::typed::{Definition, FunctorId, Item, Size, Type, TypeArg, TypeDefinition, TypeId, TypeParam, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FrameId(usize);

#[derive(Clone, Debug)]
pub(super) enum Bound {
    Value(Value),
    /// A size argument. It is worked out only if it is needed, as most are read off an array instead.
    Size(Size, FrameId),
    /// A module's value that has no parameters.
    Constant(Rc<Definition>, FrameId),
    /// One of the existential sizes of such a value.
    SizeOfConstant(VarId, Rc<Definition>, FrameId),
}

#[derive(Clone, Debug)]
pub(super) enum BoundType {
    /// A type argument, which is worked out only if it is needed.
    Argument(Type, FrameId),
    /// The type of what lies below this many dimensions of a value's leaves.
    Of(Value, usize),
    Shape(Shape),
    Abstract(Rc<TypeDefinition>, FrameId),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Frame {
    parent: Option<FrameId>,
    /// The module frame that it is or lies in.
    module: Option<FrameId>,
    pub(super) values: FxHashMap<VarId, Bound>,
    pub(super) types: FxHashMap<TypeId, BoundType>,
    pub(super) functors: FxHashMap<FunctorId, (Rc<[Item]>, FrameId)>,
}

#[derive(Debug, Default)]
pub(super) struct Frames(Vec<Frame>);

impl Frames {
    pub(super) fn module(&mut self, parent: Option<FrameId>) -> FrameId {
        let id = FrameId(self.0.len());
        self.0.push(Frame { parent, module: Some(id), ..Frame::default() });
        id
    }

    pub(super) fn child(&mut self, parent: FrameId) -> FrameId {
        self.0.push(Frame { parent: Some(parent), module: self.0[parent.0].module, ..Frame::default() });
        FrameId(self.0.len() - 1)
    }

    /// A copy of a frame that is not a module's.
    pub(super) fn sibling(&mut self, frame: FrameId) -> FrameId {
        self.0.push(self.0[frame.0].clone());
        FrameId(self.0.len() - 1)
    }

    pub(super) fn module_of(&self, frame: FrameId) -> FrameId {
        self.0[frame.0].module.unwrap_or(frame)
    }

    pub(super) fn get_mut(&mut self, frame: FrameId) -> &mut Frame {
        &mut self.0[frame.0]
    }

    /// The frame and those around it, innermost first.
    pub(super) fn outwards(&self, frame: FrameId) -> impl Iterator<Item = &Frame> {
        std::iter::successors(Some(&self.0[frame.0]), |frame| frame.parent.map(|parent| &self.0[parent.0]))
    }

    /// Those of [`Self::outwards`] that lie inside the module.
    pub(super) fn locals(&self, frame: FrameId) -> impl Iterator<Item = &Frame> {
        let module = &self.0[self.module_of(frame).0];
        self.outwards(frame).take_while(move |&frame| !std::ptr::eq(frame, module))
    }

    pub(super) fn value(&self, frame: FrameId, id: VarId) -> Option<&Bound> {
        self.outwards(frame).find_map(|frame| frame.values.get(&id))
    }

    pub(super) fn ty(&self, frame: FrameId, id: TypeId) -> Option<&BoundType> {
        self.outwards(frame).find_map(|frame| frame.types.get(&id))
    }

    pub(super) fn bind(&mut self, frame: FrameId, id: VarId, value: Value) {
        self.0[frame.0].values.insert(id, Bound::Value(value));
    }

    /// A frame inside `parent` that binds type parameters to arguments, which are written in `caller`.
    pub(super) fn instantiate(
        &mut self,
        parent: FrameId,
        params: &[TypeParam],
        arguments: &[TypeArg],
        caller: FrameId,
    ) -> FrameId {
        let id = self.child(parent);
        let frame = self.get_mut(id);
        for pair in params.iter().zip(arguments) {
            match pair {
                (&TypeParam::Size(id), TypeArg::Size(size)) => {
                    _ = frame.values.insert(id, Bound::Size(size.clone(), caller))
                }
                (&TypeParam::Type(id), TypeArg::Type(ty)) => {
                    _ = frame.types.insert(id, BoundType::Argument(ty.clone(), caller))
                }
                _ => unreachable!("the type checker gives each parameter an argument of its kind"),
            }
        }
        id
    }
}

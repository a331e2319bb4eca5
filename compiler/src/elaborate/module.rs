//! Modules and their constants.

use std::rc::Rc;

use super::frame::{Bound, BoundType, FrameId};
use super::value::{Code, Intrinsic, Value};
use super::{Elaborator, Returned};
use crate::diagnostic::Result;
use crate::ir::{FunctionId, Op};
use crate::typed::{Definition, ExprKind, Item, Link, TypeArg};

impl Elaborator<'_> {
    /// Binds a module's names. No value is evaluated until an entry point needs it.
    pub(super) fn run_items(&mut self, items: &[Item], frame: FrameId) {
        for item in items {
            match item {
                Item::Value(definition) if definition.function.params.is_empty() => {
                    let values = &mut self.frames.get_mut(frame).values;
                    values.insert(definition.id, Bound::Constant(definition.clone(), frame));
                    for &size in &definition.function.result.exists {
                        values.insert(size, Bound::SizeOfConstant(size, definition.clone(), frame));
                    }
                }
                Item::Value(definition) => self.define(definition, frame),
                Item::Intrinsic { id, name, type_params } => {
                    let intrinsic = Intrinsic { name: name.clone(), type_params: type_params.clone() };
                    self.frames.bind(frame, *id, Value::function(Code::Intrinsic(intrinsic.into()), frame, Vec::new()));
                }
                Item::Type(id, definition) => {
                    self.frames.get_mut(frame).types.insert(*id, BoundType::Abstract(definition.clone(), frame));
                }
                Item::Functor(id, items) => _ = self.frames.get_mut(frame).functors.insert(*id, (items.clone(), frame)),
                Item::Apply { functor, arguments, results } => {
                    let found = self.frames.outwards(frame).find_map(|frame| frame.functors.get(functor));
                    let (items, home) = found.expect("a functor is bound before it is applied").clone();
                    let instance = self.frames.module(Some(home));
                    self.link(arguments, frame, instance);
                    self.run_items(&items, instance);
                    self.link(results, instance, frame);
                }
            }
        }
    }

    pub(super) fn define(&mut self, definition: &Rc<Definition>, frame: FrameId) {
        self.frames.bind(
            frame,
            definition.id,
            Value::function(Code::Definition(definition.clone()), frame, Vec::new()),
        );
    }

    fn link(&mut self, links: &[Link], source: FrameId, target: FrameId) {
        for &link in links {
            match link {
                Link::Value { to, from } => {
                    let bound = self.frames.value(source, from).cloned();
                    self.frames.get_mut(target).values.extend(bound.map(|bound| (to, bound)));
                }
                Link::Type { to, from } => {
                    let bound = self.frames.ty(source, from).cloned();
                    self.frames.get_mut(target).types.extend(bound.map(|bound| (to, bound)));
                }
                Link::Functor { to, from } => {
                    let bound = self.frames.outwards(source).find_map(|frame| frame.functors.get(&from)).cloned();
                    self.frames.get_mut(target).functors.extend(bound.map(|bound| (to, bound)));
                }
            }
        }
    }

    /// The value of a definition with no parameters, at type arguments that are written in `caller`.
    ///
    /// A user's constant is computed once, when a context starts, unless it depends on those arguments.
    pub(super) fn constant(
        &mut self,
        definition: &Definition,
        home: FrameId,
        arguments: &[TypeArg],
        caller: FrameId,
    ) -> Result<Value> {
        let body = &definition.function.body;
        if !definition.type_params.is_empty() || self.in_prelude(body.span) || matches!(body.kind, ExprKind::Var(..)) {
            let frame = self.frames.instantiate(home, &definition.type_params, arguments, caller);
            // What stands in for a value of a signature is no place of the user's.
            return if let ExprKind::Var(id, arguments) = &body.kind {
                self.variable(*id, arguments, frame)
            } else {
                self.expr(body, frame)
            };
        }
        let (function, Returned { value, types }) = match self.constants.get(&(home, definition.id)) {
            Some(known) => known.clone(),
            None => self.start_up_function(definition, home)?,
        };
        let Some(function) = function else { return Ok(value) };
        let read = |(result, ty)| self.code.emit_one(Op::Global { function, result }, ty);
        let leaves: Vec<_> = types.into_iter().enumerate().map(read).collect();
        Ok(self.put_together(&value, &leaves))
    }

    fn start_up_function(&mut self, definition: &Definition, home: FrameId) -> Result<(Option<FunctionId>, Returned)> {
        let (name, frame) = (self.names.vars[definition.id.0 as usize].0.clone(), self.frames.child(home));
        let unchecked = std::mem::replace(&mut self.unchecked, false);
        let built = self.function(&name, &[], |this, _| this.expr(&definition.function.body, frame));
        self.unchecked = unchecked;
        let (function, returned) = built?;
        let function = (!function.lambda.body.statements.is_empty()).then(|| self.add_function(function));
        self.program.globals.extend(function);
        self.constants.insert((home, definition.id), (function, returned.clone()));
        Ok((function, returned))
    }
}

//! Applying functions.

use std::rc::Rc;

use super::frame::FrameId;
use super::leaves::{Parts, Token};
use super::value::{Closure, Code, Value};
use super::{Elaborator, Returned, intrinsic};
use crate::diagnostic::Result;
use crate::ir::{self, Op};
use crate::typed::{Definition, Function, TypeParam};

impl Code {
    fn arity(&self) -> usize {
        match self {
            Self::Lambda(function) => function.params.len(),
            Self::Definition(definition) => definition.function.params.len(),
            Self::Intrinsic(it) => intrinsic::arity(&it.name),
            Self::Flipped => 3,
            Self::Blank(_) => 1,
        }
    }
}

impl Elaborator<'_> {
    pub(super) fn apply(&mut self, function: &Value, arguments: impl IntoIterator<Item = Value>) -> Result<Value> {
        let (mut value, mut arguments) = (function.clone(), arguments.into_iter().peekable());
        while arguments.peek().is_some() {
            let Value::Function(closure) = value else {
                unreachable!("the type checker lets only a function be applied")
            };
            let mut closure = Rc::unwrap_or_clone(closure);
            let arity = closure.code.arity();
            closure.arguments.extend(arguments.by_ref().take(arity - closure.arguments.len()));
            value = if closure.arguments.len() < arity { Value::Function(closure.into()) } else { self.call(closure)? };
        }
        Ok(value)
    }

    fn call(&mut self, Closure { code, frame, arguments }: Closure) -> Result<Value> {
        match &code {
            Code::Lambda(function) => self.inline(function, &[], frame, &arguments),
            Code::Definition(it) if self.is_inlined(it) => {
                self.inline(&it.function, &it.type_params, frame, &arguments)
            }
            Code::Definition(definition) => self.call_instance(definition, frame, arguments),
            Code::Intrinsic(intrinsic) => self.intrinsic(intrinsic, frame, &arguments),
            Code::Flipped => self.apply(&arguments[0], [arguments[2].clone(), arguments[1].clone()]),
            Code::Blank(result) => Ok(self.blank(result, frame)),
        }
    }

    fn is_inlined(&self, definition: &Definition) -> bool {
        let is_marked = || definition.attributes.iter().any(|attribute| &*attribute.name == "inline");
        !definition.is_recursive && definition.symbol().is_none() && (self.in_prelude(definition.span) || is_marked())
    }

    /// A frame in which a function's parameters are bound, with the sizes and types that the arguments show.
    pub(super) fn enter(
        &mut self,
        function: &Function,
        type_params: &[TypeParam],
        home: FrameId,
        arguments: &[Value],
    ) -> FrameId {
        let frame = self.frames.child(home);
        for (param, argument) in function.params.iter().zip(arguments) {
            self.bind_names(&param.pattern, argument, frame);
            self.read_params(&param.pattern.ty, argument, type_params, frame);
        }
        frame
    }

    fn inline(
        &mut self,
        function: &Function,
        type_params: &[TypeParam],
        home: FrameId,
        arguments: &[Value],
    ) -> Result<Value> {
        let frame = self.enter(function, type_params, home, arguments);
        self.expr(&function.body, frame)
    }

    /// Calls the IR function for this definition and this structure of arguments, making it if it is the first.
    fn call_instance(&mut self, definition: &Rc<Definition>, home: FrameId, arguments: Vec<Value>) -> Result<Value> {
        // The callee reads what it can off its arguments, so only the other type arguments are worked out and passed.
        let shown = self.enter(&definition.function, &definition.type_params, home, &arguments);
        let hidden = self.without_shown(&definition.type_params, home, shown);
        let callee = Value::function(Code::Definition(definition.clone()), hidden, arguments);
        let Parts { value: callee, leaves, mut structure } = self.take_apart(&callee);
        let types = self.code.types_of(&leaves);
        structure.extend(types.iter().map(|&ty| Token::Leaf(ty)).chain(self.unchecked.then_some(Token::Mark('!'))));
        let (function, returned) = match self.instances.get(&structure) {
            Some(known) => known.clone(),
            None => self.make_instance(definition, &callee, &types, structure)?,
        };
        let results = self.code.emit(Op::Call(function, leaves), &returned.types);
        Ok(self.put_together(&returned.value, &results))
    }

    /// A frame like `home`, which binds the type parameters, but without those that `shown` binds again.
    fn without_shown(&mut self, type_params: &[TypeParam], home: FrameId, shown: FrameId) -> FrameId {
        if type_params.is_empty() {
            return home;
        }
        let copy = self.frames.sibling(home);
        for param in type_params {
            match param {
                TypeParam::Size(id) if self.frames.get_mut(shown).values.contains_key(id) => {
                    _ = self.frames.get_mut(copy).values.remove(id)
                }
                TypeParam::Type(id) if self.frames.get_mut(shown).types.contains_key(id) => {
                    _ = self.frames.get_mut(copy).types.remove(id)
                }
                _ => {}
            }
        }
        copy
    }

    fn make_instance(
        &mut self,
        definition: &Definition,
        callee: &Value,
        types: &[ir::Type],
        key: Vec<Token>,
    ) -> Result<(ir::FunctionId, Returned)> {
        let (id, name) =
            (self.add_function(ir::Function::default()), self.names.vars[definition.id.0 as usize].0.clone());
        let built = self.function(&name, types, |this, params| {
            let Value::Function(closure) = this.put_together(callee, params) else { unreachable!("it was a function") };
            let frame = this.enter(&definition.function, &definition.type_params, closure.frame, &closure.arguments);
            if definition.is_recursive {
                let (value, types) = this.shape(&definition.function.result.ty, frame, false).leaf_types(frame);
                this.instances.insert(key.clone(), (id, Returned { value, types }));
            }
            if let Some(symbol) = definition.symbol() {
                let arguments =
                    closure.arguments.iter().flat_map(|argument| this.take_apart(argument).leaves).collect();
                let marked = ir::Marked { function: id, symbol: symbol.to_owned(), span: definition.span, arguments };
                this.program.marked.push(marked);
            }
            this.expr(&definition.function.body, frame)
        });
        self.instances.remove(&key);
        let (function, returned) = built?;
        self.program.functions[id.0] = function;
        self.instances.insert(key, (id, returned.clone()));
        Ok((id, returned))
    }
}

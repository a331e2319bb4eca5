//! The program's functions, as their derivative operators are replaced and derivatives of them are added.

use rustc_hash::FxHashMap;

use super::reverse::Recording;
use super::{forward, reverse};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::code::Code;
use crate::ir::{Function, FunctionId, Op, Renaming, StripMined, tail_calls};
use crate::platform::Backend;
use crate::source::Span;

/// The most statements that a call may turn into when it is inlined.
const INLINE_BUDGET: usize = 1000;

/// Which derivative of a function a call needs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Derivative {
    Tangent(forward::Signature),
    Adjoint(reverse::Signature),
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Untouched,
    UnderWay,
    /// It has no `Jvp` or `Vjp`.
    Plain,
}

pub struct Functions {
    functions: Vec<Function>,
    states: Vec<State>,
    derivatives: FxHashMap<(FunctionId, Derivative), FunctionId>,
    /// How many statements each has with its calls inlined. None if that is over the budget, as for a recursive one.
    inlined_sizes: FxHashMap<FunctionId, Option<usize>>,
    /// By the recursive function, and by its replay.
    recordings: FxHashMap<FunctionId, Option<Recording>>,
    error: Option<Diagnostic>,
    pub strip_mined: Vec<StripMined>,
    pub backend: Backend,
}

impl Functions {
    pub fn new(functions: Vec<Function>, strip_mined: Vec<StripMined>, backend: Backend) -> Self {
        let states = vec![State::Untouched; functions.len()];
        let (derivatives, inlined_sizes, recordings, error) = Default::default();
        Self { functions, states, derivatives, inlined_sizes, recordings, error, strip_mined, backend }
    }

    pub fn expand_all(mut self) -> Result<Vec<Function>> {
        (0..self.functions.len()).for_each(|id| _ = self.expand(FunctionId(id)));
        self.error.map_or(Ok(self.functions), Err)
    }

    /// Replaces a function's derivative operators. Gives false if that is what led here.
    fn expand(&mut self, FunctionId(id): FunctionId) -> bool {
        if self.states[id] == State::Untouched {
            self.states[id] = State::UnderWay;
            if self.functions[id].lambda.body.contains(&|op| matches!(op, Op::Jvp { .. } | Op::Vjp { .. })) {
                let mut function = std::mem::take(&mut self.functions[id]);
                Code::edit(&mut function, |code, lambda| {
                    code.rewrite(&mut lambda.body, &mut Renaming::default(), &mut |code, it| match &it.op {
                        Op::Jvp { function, inputs, tangents } => {
                            Some(forward::jvp(self, code, function, inputs, tangents))
                        }
                        Op::Vjp { function, inputs, adjoints } => {
                            Some(reverse::vjp(self, code, function, inputs, adjoints))
                        }
                        _ => None,
                    });
                });
                self.functions[id] = function;
            }
            self.states[id] = State::Plain;
        }
        self.states[id] == State::Plain
    }

    /// The function, if calls of it are to be inlined in code that is differentiated.
    pub fn inlinable(&mut self, id: FunctionId) -> Option<&Function> {
        self.inlined_size(id).map(|_| &self.functions[id.0])
    }

    fn inlined_size(&mut self, id: FunctionId) -> Option<usize> {
        if let Some(&size) = self.inlined_sizes.get(&id) {
            return size;
        }
        self.inlined_sizes.insert(id, None);
        self.expand(id).then_some(())?;
        // A loop saves only what it updates in an array that it hands on, and calls would save all of that.
        if reverse::calls_in_order(&self.functions[id.0].lambda.body, id)
            && !reverse::may_record(&mut self.functions[id.0], id)
        {
            tail_calls::convert(&mut self.functions[id.0], id);
        }
        let (mut own, mut callees) = (0, Vec::new());
        self.functions[id.0].lambda.body.walk(&mut |statement| {
            own += 1;
            if let Op::Call(callee, _) = statement.op {
                callees.push(callee);
            }
        });
        let size = callees.into_iter().try_fold(own, |size, callee| Some(size + self.inlined_size(callee)?));
        let size = size.filter(|&size| size <= INLINE_BUDGET);
        self.inlined_sizes.insert(id, size);
        size
    }

    /// The functions that give a recursive one a tape, if it can have one.
    pub fn recording(&mut self, id: FunctionId) -> Option<Recording> {
        if !self.recordings.contains_key(&id) && self.expand(id) {
            let (first, function) = (self.functions.len(), &mut self.functions[id.0]);
            let is_fit = reverse::calls_in_order(&function.lambda.body, id) && reverse::may_record(function, id);
            let (recording, functions) = is_fit.then(|| Recording::of(function, id, first)).unzip();
            self.functions.extend(functions.into_iter().flatten());
            self.states.resize(self.functions.len(), State::Plain);
            self.recordings.extend(recording.clone().map(|it| (it.replay, Some(it))));
            self.recordings.insert(id, recording);
        }
        self.recordings.get(&id)?.clone().filter(|recording| recording.replay != id)
    }

    /// A derivative of the function that is called at `span`. It may be unfinished, as recursion needs.
    pub fn derivative(&mut self, id: FunctionId, derivative: Derivative, span: Span) -> FunctionId {
        if !self.expand(id) {
            self.error.get_or_insert_with(|| {
                Diagnostic::new(span, "can't differentiate this call, which leads back to the same `jvp` or `vjp`")
                    .note("each level of the recursion would need a derivative of a higher order")
                    .hint("take the derivative outside the recursive function")
            });
            return id;
        }
        let key = (id, derivative);
        if let Some(&known) = self.derivatives.get(&key) {
            return known;
        }
        let new = FunctionId(self.functions.len());
        self.derivatives.insert(key.clone(), new);
        self.functions.push(Function::default());
        self.states.push(State::UnderWay);
        let mut function = self.functions[id.0].clone();
        function.name += if matches!(key.1, Derivative::Tangent(_)) { "_tangent" } else { "_adjoint" };
        Code::edit(&mut function, |code, lambda| {
            code.span = span;
            *lambda = match &key.1 {
                Derivative::Tangent(signature) => forward::tangent_lambda(self, code, lambda, signature),
                Derivative::Adjoint(signature) => reverse::adjoint_lambda(self, code, lambda, signature),
            };
            if let Some(Some(recording)) = self.recordings.get(&id) {
                recording.look_up(code, &mut lambda.body);
            }
        });
        self.functions[new.0] = function;
        self.states[new.0] = State::Plain;
        new
    }
}

//! From the typed program to the tree IR.
//!
//! This is an interpreter that runs everything which is known at compile time, and emits IR for the rest. Modules,
//! types, records and functions exist only here; the scalars and arrays at their leaves are IR operands. So one pass
//! removes modules, polymorphism, higher-order functions and size types. A user's function becomes one IR function for
//! each structure of its arguments, while lambdas and the prelude are inlined.

mod bulk;
mod call;
mod control;
mod derived;
mod entry;
mod expr;
mod formulas;
mod frame;
mod index;
mod intrinsic;
mod leaves;
mod long_match;
mod mentions;
mod module;
mod operators;
mod shape;
mod sizes;
mod stream;
mod value;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::derived::{Derivation, derive_entries};
use self::frame::Frames;
use self::leaves::Token;
use self::mentions::Mentions;
use self::value::Value;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{self, Atom, Body, Builder, FunctionId, Lambda, Piece};
use crate::source::{Sources, Span};
use crate::typed;

struct Elaborator<'p> {
    names: &'p typed::Names,
    sources: &'p Sources,
    /// Whether `#[unsafe]` is ignored.
    always_safe: bool,
    /// Whether we are under `#[unsafe]`.
    unchecked: bool,
    frames: Frames,
    program: ir::Program,
    /// The function being built.
    code: Builder,
    /// Each function that has been made, by the structure of its callee and arguments, with that of its result.
    instances: FxHashMap<Vec<Token>, (FunctionId, Returned)>,
    /// Each constant that has been evaluated, by its frame and id. One that took no code has no function.
    constants: FxHashMap<(frame::FrameId, typed::VarId), (Option<FunctionId>, Returned)>,
    mentions: FxHashMap<*const typed::Function, Rc<Mentions>>,
}

/// A function's result, whose leaves mean nothing outside it, and their types.
#[derive(Clone)]
struct Returned {
    value: Value,
    types: Vec<ir::Type>,
}

/// With `safe`, `#[unsafe]` is ignored.
pub fn elaborate(program: &typed::Program, sources: &Sources, safe: bool) -> Result<ir::Program> {
    let mut elaborator = Elaborator {
        names: &program.names,
        sources,
        always_safe: safe,
        unchecked: false,
        frames: Frames::default(),
        program: ir::Program::default(),
        code: Builder::default(),
        instances: FxHashMap::default(),
        constants: FxHashMap::default(),
        mentions: FxHashMap::default(),
    };
    let root = elaborator.frames.module(None);
    elaborator.run_items(&program.items, root);
    for entry in &program.entries {
        let entry = elaborator.entry(entry, root)?;
        elaborator.program.entries.push(entry);
    }
    Ok(elaborator.program)
}

impl Elaborator<'_> {
    /// An error at the place in the user's program that is being compiled.
    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.code.span, message)
    }

    fn in_prelude(&self, span: Span) -> bool {
        self.sources.file(span.file).in_prelude
    }

    /// Fails at run time unless `condition` holds. Each `{}` of `text` shows the next of `values`.
    fn require(&mut self, condition: Atom, text: &str, values: &[Atom]) {
        if !self.unchecked && condition != Atom::TRUE {
            let mut values = values.iter().map(|&value| Piece::Value(value));
            let pieces = text.split("{}").flat_map(|text| [Some(Piece::Text(text.into())), values.next()]);
            self.code.check(condition, pieces.flatten().filter(|piece| *piece != Piece::Text("".into())).collect());
        }
    }

    /// Builds a body whose results are the leaves of a value, and gives that value too.
    fn body(&mut self, build: impl FnOnce(&mut Self) -> Result<Value>) -> Result<(Body, Value)> {
        self.code.open();
        let built = build(self).map(|value| self.take_apart(&value));
        let body = self.code.close(built.as_ref().map(|parts| parts.leaves.clone()).unwrap_or_default());
        Ok((body, built?.value))
    }

    /// As [`Self::body`], with parameters of these types.
    fn lambda(
        &mut self,
        types: &[ir::Type],
        build: impl FnOnce(&mut Self, &[Atom]) -> Result<Value>,
    ) -> Result<(Lambda, Value)> {
        let params: Vec<ir::Var> = types.iter().map(|&ty| self.code.var(ty)).collect();
        let atoms: Vec<Atom> = params.iter().map(|&param| param.into()).collect();
        let (body, value) = self.body(|this| build(this, &atoms))?;
        Ok((Lambda { params, body }, value))
    }

    /// As [`Self::lambda`], but a whole function, which sees nothing of the one being built.
    fn function(
        &mut self,
        name: &str,
        types: &[ir::Type],
        build: impl FnOnce(&mut Self, &[Atom]) -> Result<Value>,
    ) -> Result<(ir::Function, Returned)> {
        let outer = std::mem::take(&mut self.code);
        self.code.span = outer.span;
        let built = self.lambda(types, build);
        let code = std::mem::replace(&mut self.code, outer);
        let (lambda, value) = built?;
        let function = code.finish(name.to_owned(), lambda);
        let types = function.result_types();
        Ok((function, Returned { value, types }))
    }

    fn add_function(&mut self, function: ir::Function) -> FunctionId {
        self.program.functions.push(function);
        FunctionId(self.program.functions.len() - 1)
    }
}

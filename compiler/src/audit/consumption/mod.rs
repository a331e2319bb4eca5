//! Consumption and aliases: nothing is used after it was consumed, and only its owner consumes it.
//!
//! Each definition is walked once, in the order of evaluation. An expression gives a [`Value`], none of whose memory
//! has been consumed at that point. This file has scopes, variables and the act of consuming.

mod call;
mod expr;
mod function;
mod graph;
mod loops;
mod value;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::graph::{Graph, Node, Owner};
use self::value::{Promise, Value};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::typed::{Definition, Names, Pattern, PatternKind, Stars, Type, TypeArg, VarId};

const COPY_HINT: &str = "`copy` makes a value that shares memory with no other";

pub struct Checker<'p> {
    names: &'p Names,
    /// What was inferred of top-level functions.
    promises: FxHashMap<VarId, Rc<Promise>>,
    locals: FxHashMap<VarId, Value>,
    graph: Graph,
    scope: Scope,
    /// The uses in the current scope of memory from outside it.
    captures: Vec<(Node, Span)>,
}

/// Code that may run any number of times, and so can't consume what was made before it.
#[derive(Clone, Copy)]
struct Scope {
    start: Node,
    /// What an error calls it.
    noun: &'static str,
}

/// Why a value can't be consumed.
enum Obstacle {
    /// It may be in this memory, which the current scope doesn't own.
    Foreign(Node),
    /// Two of its parts may be in the same memory, or some of it was consumed just before.
    Overlap,
}

impl<'p> Checker<'p> {
    pub fn new(names: &'p Names) -> Self {
        Self {
            names,
            promises: FxHashMap::default(),
            locals: FxHashMap::default(),
            graph: Graph::default(),
            scope: Scope { start: Node::default(), noun: "definition" },
            captures: Vec::new(),
        }
    }

    /// Checks a top-level definition.
    pub fn definition(&mut self, definition: &Definition) -> Result<()> {
        (self.locals, self.graph) = Default::default();
        let function = &definition.function;
        if function.params.is_empty() && function.result.fresh.any() {
            return Err(Diagnostic::new(definition.span, "a top-level constant can't have `*` in its type")
                .note("a constant is shared by all its uses, so none of them may consume it"));
        }
        if let Some(promise) = self.function(function, false)?.promise() {
            self.promises.insert(definition.id, promise);
        }
        Ok(())
    }

    /// Makes `to` another name for the top-level value `from`.
    pub fn link(&mut self, to: VarId, from: VarId) {
        if let Some(promise) = self.promises.get(&from) {
            self.promises.insert(to, promise.clone());
        }
    }

    /// Checks `inside` as a new scope, and also gives its captures.
    fn in_scope<T>(
        &mut self,
        noun: &'static str,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<(Node, Span)>)> {
        let outer = std::mem::replace(&mut self.scope, Scope { start: self.graph.next(), noun });
        let (outer_captures, mark) = (std::mem::take(&mut self.captures), self.graph.mark());
        let result = inside(self)?;
        self.graph.forget(mark);
        self.scope = outer;
        let mut captures = std::mem::replace(&mut self.captures, outer_captures);
        captures.sort_unstable();
        captures.dedup_by_key(|(node, _)| *node);
        self.captures.extend(captures.iter().filter(|(node, _)| *node < outer.start));
        Ok((result, captures))
    }

    /// A value whose parts are each in a new block.
    fn new_value(&mut self, ty: &Type, owner: Owner) -> Value {
        Value::of_type(ty, &mut |_| Some(self.graph.block(owner)))
    }

    /// The value of a parameter. A variable in it is only lent if it is within `lent` and has none of `stars`.
    fn param_value(&mut self, pattern: &Pattern, stars: &Stars, lent: &Stars) -> Value {
        match &pattern.kind {
            PatternKind::Record(fields) => {
                let field = |(at, field)| self.param_value(field, stars.field(at), lent.field(at));
                Value::Record(fields.iter().enumerate().map(field).collect())
            }
            _ => self.new_value(&pattern.ty, if lent.any() && !stars.any() { Owner::Caller } else { Owner::Scope }),
        }
    }

    fn bind(&mut self, pattern: &Pattern, value: &Value) {
        let (parts, value) = match (&pattern.kind, &pattern.ty) {
            (PatternKind::Var(id), _) => return self.bind_var(*id, value),
            (PatternKind::Record(fields), _) => (fields, value),
            (PatternKind::Constructor(name, payload), Type::Sum(variants)) => {
                (payload, value.part(variants.partition_point(|(other, _)| other < name)))
            }
            _ => return,
        };
        for (at, part) in parts.iter().enumerate() {
            self.bind(part, value.part(at));
        }
    }

    fn bind_var(&mut self, id: VarId, value: &Value) {
        let mut value = value.clone();
        // A function that a call gave may hold memory of its own, which all its results then share.
        if let Value::Function { closure: closure @ None, .. } = &mut value {
            *closure = Some(self.graph.block(Owner::Scope));
        }
        value.visit(&mut |node| self.graph.christen(node, id));
        self.locals.insert(id, value);
    }

    /// The value of a variable, which may have been consumed.
    fn variable(&mut self, id: VarId, arguments: &[TypeArg], ty: &Type) -> Value {
        if let Some(local) = self.locals.get(&id) {
            return local.clone();
        }
        if let Type::Function(_) = ty {
            return Value::Function { closure: None, promise: self.promises.get(&id).cloned() };
        }
        // A constant with a size parameter is computed anew for each use.
        if arguments.iter().any(|argument| matches!(argument, TypeArg::Size(_))) {
            return self.new_value(ty, Owner::Scope);
        }
        Value::of_type(ty, &mut |ty| {
            let owner = Owner::Constant { is_array: matches!(ty, Type::Array(..)) };
            let node = (!matches!(ty, Type::Function(_))).then(|| self.graph.block(owner))?;
            self.graph.christen(node, id);
            Some(node)
        })
    }

    /// Where some of a value was consumed.
    fn consumed_at(&self, value: &Value) -> Option<Span> {
        let mut found = None;
        value.visit(&mut |node| found = found.or(self.graph.consumed_at(node)));
        found
    }

    /// Records that the expression at `span`, which may be a variable or a field of one, needs `value` now.
    fn observe(&mut self, value: &Value, variable: Option<VarId>, span: Span) -> Result<()> {
        if let Some(consumed) = self.consumed_at(value) {
            let subject = self.subject(variable);
            let message = match value {
                Value::Function { .. } => format!("{subject} is used after something that it refers to was consumed"),
                _ => format!("{subject} is used after it was consumed"),
            };
            return Err(Diagnostic::new(span, message)
                .related(consumed, "it, or a value that may share its memory, is consumed here")
                .hint(COPY_HINT));
        }
        value.visit(&mut |node| self.captures.extend((node < self.scope.start).then_some((node, span))));
        Ok(())
    }

    fn try_consume(&mut self, value: &Value, at: Span) -> Result<(), Obstacle> {
        match value {
            Value::Record(fields) => return fields.iter().try_for_each(|field| self.try_consume(field, at)),
            // Variants may share memory, since there is only one of them at a time.
            Value::Sum(variants) => {
                let mut consumed = Vec::new();
                for variant in variants.iter() {
                    let mark = self.graph.mark();
                    self.try_consume(variant, at)?;
                    consumed.extend(self.graph.undo(mark));
                }
                self.graph.redo(consumed);
            }
            _ if self.consumed_at(value).is_some() => return Err(Obstacle::Overlap),
            _ => self.graph.consume(value.nodes(), self.scope.start, at).map_err(Obstacle::Foreign)?,
        }
        Ok(())
    }

    /// Consumes the value of the expression at `at`.
    fn consume(&mut self, value: &Value, at: Span) -> Result<()> {
        self.try_consume(value, at).map_err(|obstacle| match obstacle {
            Obstacle::Foreign(node) => self.not_owned(node, at, "this would consume"),
            Obstacle::Overlap => {
                Diagnostic::new(at, "this is consumed, but its parts may share memory with each other").hint(COPY_HINT)
            }
        })
    }

    /// The error for memory that the current scope would have to own. Its name follows `lead`.
    fn not_owned(&self, node: Node, at: Span, lead: &str) -> Diagnostic {
        let (name, owner) = (self.graph.name(node), self.graph.owner(node));
        let noun = self.scope.noun;
        let (reason, hint) = match owner {
            Owner::Constant { .. } => ("a top-level constant".to_owned(), COPY_HINT),
            _ if node < self.scope.start => (format!("which belongs to the code around this {noun}"), COPY_HINT),
            _ => ("a parameter that is not consumable".to_owned(), "give it a type with `*`, or use a `copy`"),
        };
        let error = Diagnostic::new(at, format!("{lead} {}, {reason}", self.subject(name))).hint(hint);
        match name {
            Some(id) => error.related(self.names.vars[id.0 as usize].1, "it is bound here"),
            None => error,
        }
    }

    fn subject(&self, variable: Option<VarId>) -> String {
        variable.map_or_else(|| "a value".to_owned(), |id| format!("`{}`", self.names.vars[id.0 as usize].0))
    }
}

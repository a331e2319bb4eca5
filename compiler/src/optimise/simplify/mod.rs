//! One pass from the top of a function to its end, which rebuilds each statement from what is known before it.
//!
//! It folds constants, reuses what is already computed, reads through views, works out shapes, and puts scalar
//! arithmetic outside every loop that it doesn't depend on.

mod arrays;
mod bounds;
mod control;
mod facts;
mod linear;
mod ranges;
mod scalars;
mod small;

use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluate::{Globals, Value};
use super::join::Widths;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, FunctionId, Index, Lambda, Op, ScalarOp, Statement, Type, Var};
use crate::scalar::Scalar;

/// What is under more branches than this stays in its loop, or every case of a long `match` would run before the loop.
const MOST_BRANCHES_LEFT: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// Checks stay where hoisting and fusion can see them.
    Fusion,
    Lowering,
}

/// What one pass over a function hands to the next.
pub struct Lasting {
    /// Checks that have passed before the function starts.
    given: Vec<Statement>,
    /// The parameters of loops that keep their first size on an axis or, with no axis, their first value.
    steady: FxHashSet<(Var, Option<usize>)>,
    /// Those that keep their first value in a loop that may fail. It still gives them, so that it stays alive.
    kept: FxHashSet<Var>,
    /// Only the last pass fills this.
    pub widths: Widths,
}

impl Lasting {
    pub fn new(given: Option<Body>) -> Self {
        let is_simple = |it: &Statement| matches!(it.op, Op::Scalar(..) | Op::Size { .. } | Op::Check { .. });
        let given = given.into_iter().flat_map(|body| body.statements).take_while(is_simple).collect();
        Self { given, steady: FxHashSet::default(), kept: FxHashSet::default(), widths: Widths::default() }
    }

    fn facts(&self) -> usize {
        self.steady.len() + self.kept.len()
    }
}

/// What a variable is, where that helps its uses.
#[derive(Clone, Debug, Default)]
enum Definition {
    #[default]
    Unknown,
    Scalar(ScalarOp, Vec<Atom>),
    /// The index of a loop with this bound.
    Counter(Atom),
    Iota,
    Replicate(Atom),
    Part(Atom, Vec<Index>),
    Transpose(Atom),
    Reshaped(Atom),
    Stack(Vec<Atom>),
    /// An accumulator with the elements of this array.
    Holding(Atom),
    /// A global that was run, and whether all its elements are the same.
    Evaluated(Value, bool),
    /// A sweep's output, which is dense and shares memory with nothing.
    Output,
}

#[derive(Clone, Debug, Default)]
struct Known {
    replacement: Option<Atom>,
    definition: Definition,
    shape: Vec<Atom>,
    /// The position of its scope among the open ones.
    depth: usize,
    /// Whether it is known not to be negative.
    is_natural: bool,
    /// The results of `Select` on it.
    selections: Vec<Var>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Scalar(ScalarOp, Vec<Atom>, Scalar),
    Index(Atom, Vec<Index>),
    Global(FunctionId, usize),
}

#[derive(Default)]
struct Scope {
    statements: Vec<Statement>,
    keys: Vec<Key>,
    /// The variables that have a replacement, and those that are natural, only here.
    replaced: Vec<Var>,
    naturals: Vec<Var>,
}

struct Simplifier<'a> {
    code: &'a mut Code,
    lasting: &'a mut Lasting,
    globals: &'a Globals,
    goal: Goal,
    known: Vec<Known>,
    computed: FxHashMap<Key, Atom>,
    scopes: Vec<Scope>,
    /// The depth of each open loop's body, with the loop's bound if it has one.
    loops: Vec<(usize, Option<Atom>)>,
}

/// Says whether it learned something that only another pass can use.
pub fn simplify(code: &mut Code, lambda: &mut Lambda, lasting: &mut Lasting, globals: &Globals, goal: Goal) -> bool {
    let (given, facts) = (lasting.given.clone(), lasting.facts());
    let is_entry = !given.is_empty();
    let (known, computed, scopes, loops) = Default::default();
    let mut simplifier = Simplifier { code, lasting, globals, goal, known, computed, scopes, loops };
    lambda.body = simplifier.scope(|this| {
        lambda.params.iter().for_each(|&param| this.define_unknown(param));
        for statement in given {
            match statement.op {
                Op::Check { condition, .. } => this.assume(condition, true),
                _ => this.statement(statement),
            }
        }
        if goal == Goal::Lowering && is_entry {
            lambda.params.iter().for_each(|&param| this.show_constant_rows(param));
        }
        this.inline(std::mem::take(&mut lambda.body))
    });
    lambda.body.remove_dead_code();
    lasting.facts() > facts
}

static NOTHING: Known = Known {
    replacement: None,
    definition: Definition::Unknown,
    shape: Vec::new(),
    depth: 0,
    is_natural: false,
    selections: Vec::new(),
};

impl Simplifier<'_> {
    fn known(&self, atom: Atom) -> &Known {
        atom.as_var().and_then(|var| self.known.get(var.0 as usize)).unwrap_or(&NOTHING)
    }

    fn known_mut(&mut self, var: Var) -> &mut Known {
        if self.known.len() <= var.0 as usize {
            self.known.resize_with(self.code.types().len(), Known::default);
        }
        &mut self.known[var.0 as usize]
    }

    fn resolve(&self, mut atom: Atom) -> Atom {
        while let Some(replacement) = self.known(atom).replacement {
            atom = replacement;
        }
        atom
    }

    fn shape(&self, array: Atom) -> Vec<Atom> {
        self.known(array).shape.iter().map(|&size| self.resolve(size)).collect()
    }

    /// The depth of the innermost open scope.
    fn depth(&self) -> usize {
        self.scopes.len() - 1
    }

    fn replace(&mut self, vars: &[Var], values: &[Atom]) {
        vars.iter().zip(values).for_each(|(&var, &value)| self.known_mut(var).replacement = Some(value));
    }

    fn define(&mut self, var: Var, definition: Definition, shape: Vec<Atom>) {
        *self.known_mut(var) = Known { definition, shape, depth: self.depth(), ..Known::default() };
    }

    /// Defines a variable that is already bound, and measures the axes whose sizes are not given.
    fn define_partly(&mut self, var: Var, definition: Definition, size: impl Fn(usize) -> Option<Atom>) {
        let axes = 0..self.code.ty(var).rank;
        let shape = axes.map(|axis| size(axis).unwrap_or_else(|| self.measure(var, axis))).collect();
        self.define(var, definition, shape);
    }

    fn define_unknown(&mut self, var: Var) {
        self.define_partly(var, Definition::Unknown, |_| None);
    }

    fn measure(&mut self, array: Var, axis: usize) -> Atom {
        let size = self.emit_at(self.depth(), Op::Size { array: array.into(), axis }, Type::I64);
        self.known_mut(size).is_natural = true;
        size.into()
    }

    fn push(&mut self, results: &[Var], op: Op) {
        let (depth, span) = (self.depth(), self.code.span);
        self.scopes[depth].statements.push(Statement { results: results.to_vec(), op, span });
    }

    /// Adds an operation to the end of an open scope, which is before whatever is being rebuilt there.
    fn emit_at(&mut self, depth: usize, op: Op, ty: Type) -> Var {
        let (var, span) = (self.code.var(ty), self.code.span);
        self.scopes[depth].statements.push(Statement { results: vec![var], op, span });
        self.known_mut(var).depth = depth;
        var
    }

    fn emit(&mut self, op: Op, ty: Type, definition: Definition, shape: Vec<Atom>) -> Atom {
        let var = self.emit_at(self.depth(), op, ty);
        self.define(var, definition, shape);
        var.into()
    }

    fn remember(&mut self, depth: usize, key: Key, value: Atom) {
        if self.computed.insert(key.clone(), value).is_none() {
            self.scopes[depth].keys.push(key);
        }
    }

    fn recall(&self, key: &Key) -> Option<Atom> {
        self.computed.get(key).map(|&value| self.resolve(value))
    }

    /// Where to put what can't fail: just outside the outermost loop that its operands, at `depth`, are not in.
    fn outermost(&self, depth: usize) -> usize {
        let outside = self.loops.partition_point(|&(body, _)| body <= depth);
        let branches_in = |at: usize| self.depth() + 1 - self.loops[at].0 - (self.loops.len() - at);
        let left = (outside..self.loops.len()).find(|&at| branches_in(at) <= MOST_BRANCHES_LEFT);
        left.map_or(self.depth(), |at| self.loops[at].0 - 1)
    }

    fn scope(&mut self, build: impl FnOnce(&mut Self) -> Vec<Atom>) -> Body {
        let span = self.code.span;
        self.scopes.push(Scope::default());
        let results = build(self);
        let Scope { statements, keys, replaced, naturals } = self.scopes.pop().expect("it was pushed");
        keys.iter().for_each(|key| _ = self.computed.remove(key));
        replaced.into_iter().for_each(|var| self.known_mut(var).replacement = None);
        naturals.into_iter().for_each(|var| self.known_mut(var).is_natural = false);
        self.code.span = span;
        Body { statements, results }
    }

    /// Rebuilds a body in the open scope, and gives its results.
    fn inline(&mut self, body: Body) -> Vec<Atom> {
        let span = self.code.span;
        body.statements.into_iter().for_each(|statement| self.statement(statement));
        self.code.span = span;
        body.results.iter().map(|&result| self.resolve(result)).collect()
    }

    fn statement(&mut self, Statement { results, mut op, span }: Statement) {
        self.code.span = span;
        op.operands_mut(|operand| *operand = self.resolve(*operand));
        let value = match op {
            Op::Scalar(op, operands) => self.scalar_of(op, &operands, self.code.ty(results[0]).element),
            Op::Size { array, axis } => self.shape(array)[axis],
            Op::Index { array, indices } => self.index(array, indices),
            Op::Global { function, result } => self.global(function, result, self.code.ty(results[0])),
            Op::Check { condition, message } => return self.check(condition, message),
            Op::If { condition, then, otherwise } => return self.branch(&results, condition, then, otherwise),
            Op::For { bound, initial, body } => return self.for_loop(&results, bound, initial, body),
            Op::While { initial, condition, body } => return self.while_loop(&results, initial, condition, body),
            Op::Sweep(sweep) => return self.sweep(&results, *sweep),
            Op::Call(..) | Op::Opaque(_) | Op::Tunable { .. } | Op::Trace(_) => {
                self.push(&results, op);
                return results.iter().for_each(|&result| self.define_unknown(result));
            }
            Op::Foreign(ref foreign) => {
                let shapes = foreign.results.iter().map(|(_, shape)| shape.clone());
                results.iter().zip(shapes).for_each(|(&result, shape)| self.define(result, Definition::Unknown, shape));
                return self.push(&results, op);
            }
            _ => self.array(op, self.code.ty(results[0])),
        };
        self.replace(&results, &[value]);
    }

    fn global(&mut self, function: FunctionId, result: usize, ty: Type) -> Atom {
        let (key, value) = (Key::Global(function, result), self.globals.get(function, result));
        if let Some(atom) = value.filter(|_| ty.rank == 0).map(|it| it.elements[0].into()).or_else(|| self.recall(&key))
        {
            return atom;
        }
        let depth = self.outermost(0);
        let var = self.emit_at(depth, Op::Global { function, result }, ty);
        for axis in 0..ty.rank {
            let size = value.map(|it| Atom::size(it.shape[axis] as i64)).unwrap_or_else(|| {
                let size = self.emit_at(depth, Op::Size { array: var.into(), axis }, Type::I64);
                self.known_mut(size).is_natural = true;
                size.into()
            });
            self.known_mut(var).shape.push(size);
        }
        if let Some(value) = value {
            let is_uniform = value.elements.iter().all(|&element| element == value.elements[0]);
            self.known_mut(var).definition = Definition::Evaluated(value.clone(), is_uniform);
        }
        self.remember(depth, key, var.into());
        var.into()
    }
}

//! From the tree IR, with its layout and ownership, to the instructions of a [`CodeBuilder`].

mod arrays;
mod boundary;
mod bulk;
mod control;
mod program;
mod view;

pub use program::{EntryRoutines, Lowered, lower};
use rustc_hash::{FxHashMap, FxHashSet};

use self::program::Shared;
use self::view::View;
use super::code::{Builtin, CodeBuilder, Fragment, Holder, Value};
use super::layout::Layout;
use super::ownership::{Plan, Step, Transfer};
use crate::ir::{Atom, Body, Constant, Op, Piece, Statement, Type, Var};
use crate::source::Span;

/// How an owner reaches its block.
#[derive(Clone, Copy, Debug)]
enum Reference {
    Held(Holder),
    /// Something else keeps it alive.
    Borrowed(Value),
}

/// Lowers one routine.
struct Lowering<'a, 'p> {
    code: &'a mut dyn CodeBuilder,
    shared: &'a mut Shared<'p>,
    /// Those of the function being lowered. A routine that only calls one has neither.
    types: &'p [Type],
    layout: Option<&'p Layout>,
    views: Vec<Option<View>>,
    references: FxHashMap<Var, Reference>,
    /// The owners known to have the only reference to their block.
    sole: FxHashSet<Var>,
    /// The elements of each table that is not yet a row of another.
    tables: FxHashMap<Var, Vec<Constant>>,
    /// That of the statement being lowered.
    span: Option<Span>,
}

impl<'a, 'p> Lowering<'a, 'p> {
    fn new(code: &'a mut dyn CodeBuilder, shared: &'a mut Shared<'p>) -> Self {
        let (views, references, sole, tables) = Default::default();
        Self { code, shared, types: &[], layout: None, views, references, sole, tables, span: None }
    }

    fn ty(&self, var: Var) -> Type {
        self.types[var.0 as usize]
    }

    fn layout(&self) -> &'p Layout {
        self.layout.expect("only functions have variables")
    }

    fn view(&self, atom: Atom) -> View {
        match atom {
            Atom::Constant(constant) => View::scalar(constant.ty, Value::Constant(constant)),
            Atom::Var(var) => self.views[var.0 as usize].clone().expect("a variable is bound before its use"),
        }
    }

    fn views(&self, atoms: &[Atom]) -> Vec<View> {
        atoms.iter().map(|&atom| self.view(atom)).collect()
    }

    fn value(&self, atom: Atom) -> Value {
        self.view(atom).value()
    }

    fn values(&self, atoms: &[Atom]) -> Vec<Value> {
        atoms.iter().map(|&atom| self.value(atom)).collect()
    }

    fn bind(&mut self, var: Var, view: View) {
        self.views[var.0 as usize] = Some(view);
    }

    fn bind_scalar(&mut self, var: Var, value: Value) {
        self.bind(var, View::scalar(self.ty(var).element, value));
    }

    /// The holder that an owner's reference is in.
    fn holder_of(&mut self, owner: Var) -> Holder {
        match self.references.entry(owner).or_insert_with(|| Reference::Held(self.code.holder())) {
            Reference::Held(holder) => *holder,
            Reference::Borrowed(_) => unreachable!("a borrowed reference is only ever cloned"),
        }
    }

    /// Gives a reference for each taken array. Nothing may fail before each is held again or passed on.
    fn hand_over(&mut self, step: &Step) -> std::vec::IntoIter<Value> {
        let block = |transfer: &Transfer| {
            let (Transfer::Move(owner) | Transfer::Clone(owner)) = *transfer;
            let block = match self.references[&owner] {
                Reference::Held(holder) => self.code.held(holder),
                Reference::Borrowed(block) => block,
            };
            if let Transfer::Move(_) = transfer {
                let holder = self.holder_of(owner);
                self.code.hold(holder, Value::Null);
            } else if block != Value::Null {
                self.code.builtin(Builtin::Retain, &[block]);
                self.sole.remove(&owner);
            }
            block
        };
        step.transfers.iter().map(block).collect::<Vec<_>>().into_iter()
    }

    fn drop_all(&mut self, owners: &[Var]) {
        for &owner in owners {
            let holder = self.holder_of(owner);
            self.code.release(holder);
        }
    }

    /// Lowers all of a body but its exit.
    fn statements(&mut self, body: &Body, plan: &Plan) {
        let around = self.span;
        self.drop_all(&plan.unused);
        for (statement, step) in body.statements.iter().zip(&plan.steps) {
            self.span = Some(statement.span);
            self.statement(statement, step);
            self.drop_all(&step.drops);
        }
        self.span = around;
    }

    fn statement(&mut self, Statement { results, op, .. }: &Statement, step: &Step) {
        match op {
            Op::Scalar(op, operands) => {
                let value = self.code.scalar(*op, &self.values(operands), self.ty(results[0]).element);
                self.bind_scalar(results[0], value);
            }
            Op::Check { condition, message } => {
                let fragments = message.iter().map(|piece| match piece {
                    Piece::Text(text) => Fragment::Text(text),
                    Piece::Value(atom) => Fragment::Scalar(self.value(*atom)),
                });
                self.check(self.value(*condition), &fragments.collect::<Vec<_>>());
            }
            Op::Trace(pieces) => {
                for piece in pieces {
                    match piece {
                        Piece::Text(text) => self.code.print(&[Fragment::Text(text)]),
                        Piece::Value(atom) => self.print(&self.view(*atom)),
                    }
                }
                self.code.print(&[Fragment::Text("\n")]);
            }
            Op::Tunable { name, default } => {
                let number = self.shared.calls.tunables.partition_point(|other| other < name);
                let value = self.code.builtin(Builtin::Tunable, &[Value::size(number), self.value(*default)]);
                self.bind_scalar(results[0], value);
            }
            Op::Opaque(atom) | Op::ToAccumulator(atom) | Op::FromAccumulator(atom) => {
                self.bind(results[0], self.view(*atom));
            }
            Op::Global { function, result } => self.global(results[0], *function, *result),
            Op::Call(function, arguments) => self.call(results, *function, arguments, step),
            Op::If { condition, then, otherwise } => self.branch(results, *condition, [then, otherwise], step),
            Op::For { bound, initial, body } => self.for_loop(results, *bound, initial, body, step),
            Op::While { initial, condition, body } => self.while_loop(results, initial, condition, body, step),
            Op::Size { array, axis } => self.bind_scalar(results[0], self.view(*array).dims[*axis]),
            Op::Stack(rows) => self.stack(results[0], rows),
            Op::Iota(count) => self.bind_virtual(results[0], View::counting(self.value(*count))),
            Op::Replicate { count, value } => {
                self.bind_virtual(results[0], self.view(*value).repeated(self.value(*count)));
            }
            Op::Index { array, indices } => {
                let part = self.part(self.view(*array), indices);
                let part = self.read(part);
                self.bind(results[0], part);
            }
            Op::Update { array, indices, value } => self.update(results[0], *array, indices, *value, false, step),
            Op::Accumulate { accumulator, indices, value } => {
                self.update(results[0], *accumulator, indices, *value, true, step);
            }
            Op::Transpose(array) => self.bind(results[0], self.view(*array).transposed()),
            Op::Reshape { array, shape } => self.reshape(results[0], *array, shape, step),
            Op::Concat(first, second) => self.concat(results[0], self.view(*first), self.view(*second)),
            Op::Copy(array) => self.bind_copy(results[0], &self.view(*array)),
            Op::Map { count, accumulators, body, empty_rows, .. } => {
                self.map(results, op, *count, accumulators, body, empty_rows, step);
            }
            Op::Reduce { inputs, operator } | Op::Scan { inputs, operator } => {
                self.fold(results, op, inputs, operator, step);
            }
            Op::Filter { inputs, predicate } => self.filter(results, op, inputs, predicate, step),
            Op::Scatter { targets, indices, values } => self.scatter(results, targets, indices, values, None, step),
            Op::Histogram { targets, indices, values, operator } => {
                self.scatter(results, targets, indices, values, Some(operator), step);
            }
            Op::Jvp { .. } | Op::Vjp { .. } | Op::CustomAdjoint { .. } => {
                unreachable!("derivatives are taken before lowering")
            }
        }
    }

    /// Where the program is, for a message.
    fn place(&self) -> String {
        self.span.map_or_else(|| "entry point".to_owned(), |span| self.shared.sources.place(span))
    }

    fn check(&mut self, condition: Value, message: &[Fragment<'_>]) {
        if condition != Value::TRUE {
            let place = self.place() + ": ";
            self.code.fail_unless(condition, &[&[Fragment::Text(&place)], message].concat());
        }
    }
}

//! From the tree IR, with its layout and ownership, to the instructions of a [`CodeBuilder`].

mod arrays;
mod boundary;
mod control;
mod device;
mod elementary;
mod foreign;
mod kernel;
mod lanes;
mod program;
mod scatter;
mod sweep;
mod threads;
mod view;

use std::rc::Rc;

pub use program::{EntryRoutines, Lowered, lower};
use rustc_hash::{FxHashMap, FxHashSet};

use self::device::SharedBins;
use self::program::Shared;
use self::scatter::OwnedRows;
use self::view::View;
use super::calls::is_threshold;
use super::code::{Builtin, CodeBuilder, Fragment, Holder, Value};
use super::layout::Layout;
use super::ownership::{Plan, Step, Transfer};
use super::schedule::Schedules;
use super::sole::Sharers;
use crate::ir::{Atom, Body, Constant, FunctionId, Lambda, Op, Piece, Statement, Type, Var};
use crate::source::Span;

/// How an owner reaches its block.
#[derive(Clone, Copy, Debug)]
enum Reference {
    Held(Holder),
    /// Something else keeps it alive.
    Borrowed(Value),
}

/// Where a routine runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Side {
    /// On a processor that has the arrays.
    Cpu,
    /// On the processor that launches a GPU's kernels.
    Host,
    /// In one of a kernel's threads.
    Thread,
}

/// Lowers one routine.
struct Lowering<'a, 'p> {
    code: &'a mut dyn CodeBuilder,
    shared: &'a mut Shared<'p>,
    /// Those of the function being lowered. A routine that only calls one has neither.
    types: &'p [Type],
    decisions: Option<(&'p Layout, &'p Schedules)>,
    side: Side,
    /// Among the builder's targets.
    target: usize,
    /// Whether loops are timed when the context is profiling. Only the outermost are.
    is_timed: bool,
    views: FxHashMap<Var, View>,
    /// In a kernel that writes only some rows of a scatter's targets, those rows.
    owned_rows: Option<OwnedRows<'p>>,
    /// In a thread, the results of the program's globals that it was given, and the bins that it shares with others.
    globals: FxHashMap<(FunctionId, usize), View>,
    bins: Vec<SharedBins<'p>>,
    /// The results of a group's scans, which are known before the iteration that binds them.
    foreseen: FxHashMap<Var, View>,
    /// On a GPU's host, the variables that anything reads.
    used: FxHashSet<Var>,
    /// Where each placed row goes.
    destinations: FxHashMap<Var, View>,
    references: FxHashMap<Var, Reference>,
    sharers: Rc<Sharers>,
    /// The elements of each table, which may become a row of another.
    tables: FxHashMap<Var, Vec<Constant>>,
    /// That of the statement being lowered.
    span: Option<Span>,
}

impl<'a, 'p> Lowering<'a, 'p> {
    fn new(code: &'a mut dyn CodeBuilder, shared: &'a mut Shared<'p>) -> Self {
        let (views, destinations, references, sharers, tables, globals, bins, foreseen, used) = Default::default();
        Self {
            side: shared.side(),
            globals,
            bins,
            foreseen,
            used,
            code,
            shared,
            types: &[],
            decisions: None,
            target: 0,
            is_timed: true,
            owned_rows: None,
            views,
            destinations,
            references,
            sharers,
            tables,
            span: None,
        }
    }

    fn ty(&self, var: Var) -> Type {
        self.types[var.0 as usize]
    }

    fn is_used(&self, var: Var) -> bool {
        self.used.contains(&var)
    }

    fn layout(&self) -> &'p Layout {
        self.decisions.expect("only functions have variables").0
    }

    fn schedules(&self) -> &'p Schedules {
        self.decisions.expect("only functions have loops").1
    }

    fn view(&self, atom: Atom) -> View {
        match atom {
            Atom::Constant(constant) => View::scalar(constant.ty, Value::Constant(constant)),
            Atom::Var(var) => self.views[&var].clone(),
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
        self.views.insert(var, self.foreseen.get(&var).cloned().unwrap_or(view));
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
            let block = match self.references.get(&owner) {
                Some(&Reference::Held(holder)) => self.code.held(holder),
                Some(&Reference::Borrowed(block)) => block,
                // The caller of a kernel keeps it alive.
                None => Value::Null,
            };
            if let Transfer::Move(_) = transfer {
                let holder = self.holder_of(owner);
                self.code.hold(holder, Value::Null);
            } else if block != Value::Null {
                self.code.builtin(Builtin::Retain, &[block]);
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
        self.drop_all(&plan.unused);
        body.statements.iter().zip(&plan.steps).for_each(|(statement, step)| self.planned(statement, step));
    }

    fn planned(&mut self, statement: &Statement, step: &Step) {
        let around = self.span.replace(statement.span);
        self.statement(statement, step);
        self.drop_all(&step.drops);
        self.span = around;
    }

    fn statement(&mut self, Statement { results, op, .. }: &Statement, step: &Step) {
        match op {
            Op::Scalar(op, operands) => {
                let value = self.scalar(*op, &self.values(operands), self.ty(results[0]).element);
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
                let number = self.shared.calls.number_of_tunable(name);
                let default = self.value(*default);
                let default = if is_threshold(name) { self.code.device().threshold(default) } else { default };
                let value = self.code.builtin(Builtin::Tunable, &[Value::size(number), default]);
                self.bind_scalar(results[0], value);
            }
            Op::Opaque(atom) | Op::FromAccumulator(atom) => self.bind(results[0], self.view(*atom)),
            Op::ToAccumulator(array) => self.accumulator(results[0], *array, step),
            Op::Global { function, result } => self.global(results[0], *function, *result),
            Op::Call(function, arguments) => self.call(results, *function, arguments, step),
            Op::Foreign(foreign) => self.timed(|this| this.foreign(results, foreign)),
            Op::If { condition, then, otherwise } => self.branch(results, *condition, [then, otherwise], step),
            Op::For { bound, initial, body } => {
                self.timed_unless_sweeping(&[body], |this| this.for_loop(results, *bound, initial, body, step));
            }
            Op::While { initial, condition, body } => {
                let lower = |this: &mut Self| this.while_loop(results, initial, condition, body, step);
                self.timed_unless_sweeping(&[condition, body], lower);
            }
            Op::Size { array, axis } => self.bind_scalar(results[0], self.view(*array).dims[*axis]),
            Op::Stack(rows) => self.stack(results[0], rows),
            Op::Iota(count) => self.bind_virtual(results[0], View::counting(self.value(*count))),
            Op::Replicate { count, value } => {
                self.bind_virtual(results[0], self.view(*value).repeated(self.value(*count)));
            }
            Op::Index { array, .. } if let Some(bins) = self.shared_bins(*array) => {
                self.bind(results[0], self.blank_bin(bins));
            }
            Op::Index { array, indices } => {
                let part = self.part(self.view(*array), indices);
                let part = self.read(part);
                self.bind(results[0], part);
            }
            Op::Update { array, indices, value } => self.update(results[0], *array, indices, *value, step),
            Op::Transpose(array) => self.bind(results[0], self.view(*array).transposed()),
            Op::Reshape { array, shape } => self.reshape(results[0], *array, self.values(shape), step),
            Op::Concat(first, second) => self.concat(results[0], self.view(*first), self.view(*second)),
            Op::Copy(array) => self.bind_copy(results[0], &self.view(*array)),
            Op::Sweep(sweep) => self.timed(|this| this.sweep(results, sweep, step)),
            _ => unreachable!("derivatives are taken, and bulk operations are sweeps, before lowering"),
        }
    }

    /// Lowers a loop, whose time goes to its place in a profile.
    fn timed(&mut self, lower: impl FnOnce(&mut Self)) {
        if !std::mem::take(&mut self.is_timed) {
            return lower(self);
        }
        let start = self.code.builtin(Builtin::BeginLoop, &[]);
        lower(self);
        let place = self.code.text(&serde_json::Value::from(self.place()).to_string());
        self.code.builtin(Builtin::EndLoop, &[start, place]);
        self.is_timed = true;
    }

    /// The sweeps in a loop are timed instead of it, since they say more about where the time goes.
    fn timed_unless_sweeping(&mut self, parts: &[&Lambda], lower: impl FnOnce(&mut Self)) {
        let has_sweep = self.is_timed && parts.iter().any(|it| it.body.contains(&|op| matches!(op, Op::Sweep(_))));
        if has_sweep { lower(self) } else { self.timed(lower) }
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

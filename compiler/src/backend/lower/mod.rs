//! From the tree IR, with its layout and ownership, to the instructions of a [`CodeBuilder`].

mod arrays;
mod boundary;
mod control;
mod convention;
mod device;
mod elementary;
mod foreign;
mod kernel;
mod lanes;
mod owners;
mod prefetch;
mod program;
mod scatter;
mod side;
mod sweep;
mod threads;
mod transpose;
mod view;

pub use program::{EntryRoutines, Lowered, lower};
use rustc_hash::FxHashMap;

use self::owners::Owners;
use self::program::Shared;
use self::side::Side;
use self::view::View;
use super::calls::is_threshold;
use super::code::{Builtin, CodeBuilder, Fragment, Value};
use super::layout::Layout;
use super::ownership::{Plan, Step};
use super::schedule::Schedules;
use super::target::{TARGETS, Target};
use crate::ir::{Atom, Body, Lambda, Op, Piece, Statement, Type, Var};
use crate::source::Span;

/// Lowers one routine.
struct Lowering<'a, 'p> {
    code: &'a mut dyn CodeBuilder,
    shared: &'a mut Shared<'p>,
    /// The types and decisions of the function being lowered. A routine that only calls one has neither.
    types: &'p [Type],
    decisions: Option<(&'p Layout, &'p Schedules)>,
    side: Side<'p>,
    views: FxHashMap<Var, View>,
    owners: Owners,
    /// Whether loops are timed when the context is profiling. Only the outermost are.
    is_timed: bool,
    /// The place of the statement being lowered.
    span: Option<Span>,
}

impl<'a, 'p> Lowering<'a, 'p> {
    fn new(code: &'a mut dyn CodeBuilder, shared: &'a mut Shared<'p>, side: Side<'p>) -> Self {
        let (is_timed, (views, owners)) = (!side.is_thread(), Default::default());
        Self { code, shared, types: &[], decisions: None, side, views, owners, is_timed, span: None }
    }

    /// The lowering of a kernel that has been begun for a part of the present function.
    fn inside_kernel(&mut self, side: Side<'p>, free: &[Var]) -> Lowering<'_, 'p> {
        let (types, decisions, span, owners) = (self.types, self.decisions, self.span, self.owners.for_kernel(free));
        Lowering { types, decisions, span, owners, is_timed: false, ..Lowering::new(self.code, self.shared, side) }
    }

    /// The instruction set of a CPU's routine.
    fn target(&self) -> Target {
        TARGETS[self.side.cpu().target]
    }

    fn ty(&self, var: Var) -> Type {
        self.types[var.0 as usize]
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
        let foreseen = if let Side::Thread(thread) = &self.side { thread.foreseen.get(&var) } else { None };
        self.views.insert(var, foreseen.cloned().unwrap_or(view));
    }

    fn bind_scalar(&mut self, var: Var, value: Value) {
        self.bind(var, View::scalar(self.ty(var).element, value));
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
            Op::Accumulate { accumulator, indices, value } => {
                self.accumulate(results[0], *accumulator, indices, *value, step);
            }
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

//! The [`CodeBuilder`] of the JIT.

mod builtins;
mod division;
mod holders;
mod runs;
mod scalars;
mod steps;
mod vectors;

use std::mem::{replace, take};

pub use self::steps::CELL_BYTES;
use self::steps::{CONTEXT, Steps, cell, integer};
use super::recording::{Body, Expression, Place, Recording, Step, Symbol};
use crate::backend::code::{Builtin, CodeBuilder, Fragment, Holder, Job, Kind, LoopHint, Routine, Value};
use crate::backend::math;
use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

pub struct Recorder {
    recording: Recording,
    /// The kinds of each routine's results.
    results: Vec<Vec<Kind>>,
    steps: Steps,
    routine: Open,
    /// The routines that the present one was begun in the middle of.
    interrupted: Vec<(Steps, Open)>,
}

/// What it takes to end a routine and the loops in it.
#[derive(Default)]
struct Open {
    number: usize,
    target: usize,
    /// The local that has the address of the holders, and how many there are.
    holders: usize,
    holder_count: usize,
    /// The index, the end and the step of each open loop that counts.
    loops: Vec<Option<(Value, Value, usize)>>,
    is_recursive: bool,
}

/// Text as C reads it.
fn terminated(text: &str) -> impl Iterator<Item = u8> {
    text.replace('\0', "\\0").into_bytes().into_iter().chain([0])
}

impl Recorder {
    /// Takes the number of an instruction set that this machine has.
    pub fn new(target: usize) -> Self {
        let (results, steps, routine, interrupted) = Default::default();
        Self { recording: Recording::new(target), results, steps, routine, interrupted }
    }

    pub fn finish(self) -> Recording {
        self.recording
    }

    fn keep(&mut self, kind: Kind, bytes: Vec<u8>) -> Value {
        let address = Value::size(self.recording.keep(bytes));
        self.steps.variable(kind, address)
    }

    fn open_loop(&mut self, counter: Option<(Value, Value, usize)>) {
        self.routine.loops.push(counter);
        self.steps.body.repeats = true;
        self.steps.open(Step::Loop);
    }

    fn callee(&mut self, routine: Routine) -> Symbol {
        self.steps.body.callees.push((routine, !self.routine.loops.is_empty() || self.routine.is_recursive));
        Symbol::Routine(routine.0)
    }

    fn place_of(&self, Holder(at): Holder) -> Place {
        cell(Value::Local(self.routine.holders), at)
    }

    /// Gives a message to a builtin, with each value as the widest of its kind. `fut_write_message` in the runtime says
    /// what the pieces are.
    fn write(&mut self, builtin: &str, message: &[Fragment<'_>]) {
        let (mut pieces, mut values) = (Vec::new(), Vec::new());
        for &fragment in message {
            let piece = match fragment {
                Fragment::Text(text) => format!("t{text}"),
                Fragment::Scalar(value) => {
                    let ty = self.steps.ty(value);
                    values.push(self.steps.convert(value, if ty.is_float() { Scalar::F64 } else { Scalar::I64 }));
                    match ty {
                        Scalar::Bool => "b".to_owned(),
                        _ if ty.is_float() => format!("f{}", math::shown_digits(ty)),
                        _ => if ty.is_signed() { "i" } else { "u" }.to_owned(),
                    }
                }
            };
            pieces.extend(terminated(&piece));
        }
        pieces.push(0);
        let pieces = self.keep(Kind::Text, pieces);
        self.steps.with_cells(values.len(), |steps, cells| {
            values.into_iter().enumerate().for_each(|(at, value)| steps.push(Step::Store(cell(cells, at), value)));
            steps.tell(builtin, &[CONTEXT, pieces, cells]);
        });
    }
}

impl CodeBuilder for Recorder {
    fn declare(&mut self, name: &str, params: &[Kind], results: &[Kind]) -> Routine {
        let params = [Kind::I64].iter().chain(params).chain(results.first().map(|_| &Kind::Cells)).copied().collect();
        self.recording.routines.push(Body { name: name.to_owned(), params, ..Body::default() });
        self.results.push(results.to_vec());
        Routine(self.results.len() - 1)
    }

    fn begin_routine(&mut self, Routine(number): Routine, target: usize) -> Vec<Value> {
        let mut steps = Steps::default();
        steps.body = take(&mut self.recording.routines[number]);
        let params: Vec<Value> =
            steps.body.params.clone().into_iter().map(|it| Value::Local(steps.local(it))).collect();
        let routine = Open { number, target, holders: steps.local(Kind::Cells), ..Open::default() };
        self.interrupted.push((replace(&mut self.steps, steps), replace(&mut self.routine, routine)));
        params[1..params.len() - usize::from(!self.results[number].is_empty())].to_vec()
    }

    fn dispatch(&mut self, _routine: Routine, _versions: &[Routine]) {
        unreachable!("the code is for one target")
    }

    fn run(&mut self, &Job { routine, shared, own, own_cells, count, chunks, grain }: &Job) {
        let routine = Expression::Symbol(self.callee(routine).into());
        let routine = self.steps.define(Kind::I64, routine);
        let arguments = [CONTEXT, routine, shared, own, Value::size(own_cells), count, chunks, grain];
        let status = self.steps.ask("fut_run_chunks", &arguments, Scalar::I32);
        self.steps.fail_if(status, ScalarOp::NotEqual);
    }

    fn end_routine(&mut self, results: &[Value]) {
        let cells = Value::Local(self.steps.body.params.len() - 1);
        results.iter().enumerate().for_each(|(at, &result)| self.steps.push(Step::Store(cell(cells, at), result)));
        if self.routine.holder_count > 0 {
            self.steps.place_holders(self.routine.holders, self.routine.holder_count);
        }
        self.steps.body.steps.shrink_to_fit();
        self.recording.routines[self.routine.number] = take(&mut self.steps.body);
        (self.steps, self.routine) = self.interrupted.pop().expect("a routine was begun");
    }

    fn call(&mut self, routine: Routine, arguments: &[Value]) -> Vec<Value> {
        let (callee, results) = (self.callee(routine), &self.results[routine.0]);
        self.steps.with_cells(results.len(), |steps, cells| {
            let arguments = [&[CONTEXT], arguments, results.first().map(|_| cells).as_slice()].concat();
            let status = steps.call(callee, &arguments, Some(Kind::Scalar(Scalar::I32)));
            steps.fail_if(status, ScalarOp::NotEqual);
            results.iter().enumerate().map(|(at, &kind)| steps.load(kind, cell(cells, at))).collect()
        })
    }

    fn call_foreign(&mut self, function: &str, arguments: &[Value], origin: &str) {
        let (origin, callee) = (self.text(origin), Symbol::Registered(function.to_owned()));
        self.steps.with_cells(1, |steps, why| {
            steps.push(Step::Store(cell(why, 0), Value::Null));
            let status = steps.call(callee, &[arguments, &[why]].concat(), Some(Kind::Scalar(Scalar::I32)));
            let has_failed = steps.with(ScalarOp::NotEqual, status, 0);
            steps.rarely(has_failed, |steps| {
                let why = steps.load(Kind::Text, cell(why, 0));
                steps.tell("fut_fail_foreign", &[CONTEXT, origin, status, why]);
                steps.push(Step::Fail);
            });
        });
    }

    fn builtin(&mut self, builtin: Builtin, arguments: &[Value]) -> Value {
        if builtin == Builtin::CheckStack {
            (self.routine.is_recursive, self.steps.body.repeats) = (true, true);
        }
        let Some(kind) = builtin.result() else {
            self.steps.perform(builtin, arguments);
            return Value::Null;
        };
        let result = self.steps.builtin(builtin, arguments);
        self.steps.snapshot(kind, result)
    }

    fn begin_if(&mut self, condition: Value) {
        self.steps.open(Step::If { condition, is_rare: false });
    }

    fn begin_rare_if(&mut self, condition: Value) {
        self.steps.open(Step::If { condition, is_rare: true });
    }

    fn begin_else(&mut self) {
        self.steps.otherwise();
    }

    fn end_if(&mut self) {
        self.steps.close(Step::EndIf);
    }

    /// The loop is tested at its end, and once before it begins.
    fn begin_for(&mut self, start: Value, end: Value, step: usize, _hint: LoopHint) -> Value {
        let start = self.steps.cast(start, self.steps.ty(end));
        let runs = self.steps.binary(ScalarOp::Less, start, end);
        self.begin_if(runs);
        let index = self.steps.variable(self.steps.body.kind(end), start);
        self.open_loop(Some((index, end, step)));
        index
    }

    fn begin_while(&mut self) {
        self.open_loop(None);
    }

    fn break_unless(&mut self, condition: Value) {
        self.steps.push(Step::BreakUnless(condition));
    }

    fn end_loop(&mut self) {
        let Some((index, end, step)) = self.routine.loops.pop().flatten() else {
            return self.steps.close(Step::EndLoop);
        };
        let next = self.steps.binary(ScalarOp::Add, index, integer(self.steps.ty(end), step as i128));
        self.steps.assign(index, next);
        let goes_on = self.steps.binary(ScalarOp::Less, next, end);
        self.break_unless(goes_on);
        self.steps.close(Step::EndLoop);
        self.end_if();
    }

    fn fail_unless(&mut self, condition: Value, message: &[Fragment<'_>]) {
        let fails = self.steps.unary(ScalarOp::Not, condition);
        self.begin_rare_if(fails);
        self.write("fut_fail_with", message);
        self.steps.push(Step::Fail);
        self.end_if();
    }

    fn print(&mut self, message: &[Fragment<'_>]) {
        self.write("fut_print", message);
    }

    fn variable(&mut self, kind: Kind, initial: Value) -> Value {
        self.steps.variable(kind, initial)
    }

    fn assign(&mut self, variable: Value, value: Value) {
        self.steps.assign(variable, value);
    }

    fn scalar(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        let locals = self.steps.body.locals.len();
        match self.steps.scalar(op, operands, ty) {
            Value::Local(new) if new >= locals => Value::Local(new),
            other => self.steps.snapshot(Kind::Scalar(ty), other),
        }
    }

    fn text(&mut self, text: &str) -> Value {
        self.keep(Kind::Text, terminated(text).collect())
    }

    fn table(&mut self, elements: &[Constant]) -> Value {
        self.keep(Kind::Address(elements[0].ty), elements.iter().flat_map(|it| it.bytes()).collect())
    }

    fn scratch(&mut self, kind: Kind, count: usize) -> Value {
        let each = if kind == Kind::Cells { CELL_BYTES } else { kind.element().size() };
        self.steps.scratch(kind, each * count.max(1))
    }

    fn load(&mut self, address: Value, offset: Value) -> Value {
        let (ty, place) = (self.steps.body.kind(address).element(), self.steps.element(address, offset));
        // A caller's buffer may hold any byte for a truth value.
        let stored = self.steps.load(Kind::Scalar(if ty == Scalar::Bool { Scalar::U8 } else { ty }), place);
        self.steps.convert(stored, ty)
    }

    fn store(&mut self, address: Value, offset: Value, value: Value) {
        self.steps.push(Step::Store(self.steps.element(address, offset), value));
    }

    fn store_run(&mut self, to: Value, from: Value, count: Value) -> bool {
        self.store_in_vectors(to, from, count)
    }

    fn advance(&mut self, address: Value, offset: Value) -> Value {
        self.steps.define(self.steps.body.kind(address), Expression::Address(self.steps.element(address, offset)))
    }

    fn load_cell(&mut self, cells: Value, at: usize, kind: Kind) -> Value {
        self.steps.load(kind, cell(cells, at))
    }

    fn store_cell(&mut self, cells: Value, at: usize, _kind: Kind, value: Value) {
        self.steps.push(Step::Store(cell(cells, at), value));
    }

    fn holder(&mut self) -> Holder {
        self.routine.holder_count += 1;
        Holder(self.routine.holder_count - 1)
    }

    fn held(&mut self, holder: Holder) -> Value {
        self.steps.load(Kind::Block, self.place_of(holder))
    }

    fn hold(&mut self, holder: Holder, block: Value) {
        self.steps.push(Step::Store(self.place_of(holder), block));
    }

    fn release(&mut self, holder: Holder) {
        self.steps.release(self.place_of(holder));
    }
}

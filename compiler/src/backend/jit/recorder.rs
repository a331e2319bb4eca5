//! The [`CodeBuilder`] of the JIT.

use rustc_hash::FxHashMap;

use super::recording::{Body, Expression, Local, Message, Operands, Recording, Step};
use super::translate::{CELL_BYTES, REGISTER_BYTES};
use crate::backend::code::{
    Builtin, CodeBuilder, Fragment, Holder, Job, Kind, LoopHint, Routine, Value, VectorBuilder,
};
use crate::backend::math;
use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

#[derive(Default)]
pub struct Recorder {
    recording: Recording,
    /// The routines that have been begun and not ended. The last gets the steps.
    open: Vec<Position>,
    /// The only version of each routine that dispatches.
    versions: FxHashMap<usize, Routine>,
}

#[derive(Default)]
struct Position {
    routine: usize,
    /// How much scratch memory is in use, now and outside each open branch and loop.
    scratch: usize,
    outer_scratch: Vec<usize>,
    loops: usize,
    is_recursive: bool,
}

/// Text as C reads it.
fn terminated(text: &str) -> impl Iterator<Item = u8> {
    text.replace('\0', "\\0").into_bytes().into_iter().chain([0])
}

impl Recorder {
    pub fn new(_target: usize) -> Self {
        Self::default()
    }

    pub fn finish(self) -> Recording {
        self.recording
    }

    fn position(&mut self) -> &mut Position {
        self.open.last_mut().expect("a routine was begun")
    }

    fn body(&mut self) -> &mut Body {
        let routine = self.position().routine;
        &mut self.recording.routines[routine]
    }

    fn push(&mut self, step: Step) {
        self.body().steps.push(step);
    }

    fn local(&mut self, kind: Kind) -> usize {
        let locals = &mut self.body().locals;
        locals.push(Local { kind, is_assigned: false });
        locals.len() - 1
    }

    fn define(&mut self, kind: Kind, expression: Expression) -> Value {
        let local = self.local(kind);
        self.push(Step::Define(local, expression));
        Value::Local(local)
    }

    fn lanes(&mut self, vector: Value) -> (Scalar, usize) {
        let kind = self.body().kind(vector);
        (kind.element(), kind.lanes())
    }

    /// The offset of scratch memory that the next step alone may use.
    fn borrow_scratch(&mut self, bytes: usize) -> usize {
        let (offset, body) = (self.position().scratch, self.body());
        body.scratch_bytes = body.scratch_bytes.max(offset + bytes);
        offset
    }

    fn open_scope(&mut self, step: Step) {
        let position = self.position();
        position.outer_scratch.push(position.scratch);
        self.push(step);
    }

    fn close_scope(&mut self) {
        let position = self.position();
        position.scratch = position.outer_scratch.pop().expect("a branch or loop was begun");
    }

    fn open_loop(&mut self, step: Step) {
        self.position().loops += 1;
        self.body().repeats = true;
        self.open_scope(step);
    }

    fn callee(&mut self, routine: Routine) -> Routine {
        let (routine, position) = (self.versions.get(&routine.0).copied().unwrap_or(routine), self.position());
        let is_repeated = position.loops > 0 || position.is_recursive;
        self.body().callees.push((routine, is_repeated));
        routine
    }

    /// `fut_write_message` in the runtime says what the pieces are.
    fn message(&mut self, fragments: &[Fragment<'_>]) -> Message {
        let (mut pieces, mut values) = (Vec::new(), Operands::new());
        for &fragment in fragments {
            let piece = match fragment {
                Fragment::Text(text) => format!("t{text}"),
                Fragment::Scalar(value) => {
                    values.push(value);
                    match self.body().kind(value).element() {
                        Scalar::Bool => "b".to_owned(),
                        ty if ty.is_float() => format!("f{}", math::shown_digits(ty)),
                        ty => if ty.is_signed() { "i" } else { "u" }.to_owned(),
                    }
                }
            };
            pieces.extend(terminated(&piece));
        }
        pieces.push(0);
        Message { pieces: self.recording.keep(pieces), scratch: self.borrow_scratch(CELL_BYTES * values.len()), values }
    }
}

impl VectorBuilder for Recorder {
    fn only_target(&self) -> Option<usize> {
        Some(0)
    }

    fn vector(&mut self, lanes: &[Value], ty: Scalar) -> Value {
        self.define(Kind::Vector(ty, lanes.len()), Expression::Vector(lanes.into()))
    }

    fn lane(&mut self, vector: Value, lane: usize) -> Value {
        let (ty, _) = self.lanes(vector);
        self.define(Kind::Scalar(ty), Expression::Lane(vector, lane))
    }

    fn halves(&mut self, vector: Value) -> [Value; 2] {
        let (ty, lanes) = self.lanes(vector);
        [0, 1].map(|side| self.define(Kind::Vector(ty, lanes / 2), Expression::Half(vector, side)))
    }

    fn shuffle(&mut self, vectors: [Value; 2], picks: &[usize]) -> Value {
        let kind = self.body().kind(vectors[0]);
        self.define(kind, Expression::Shuffle(vectors, picks.iter().map(|&at| at as u8).collect()))
    }

    fn join(&mut self, halves: [Value; 2]) -> Value {
        let (ty, lanes) = self.lanes(halves[0]);
        self.define(Kind::Vector(ty, 2 * lanes), Expression::Join(halves))
    }

    fn load_vector(&mut self, address: Value, offset: Value, ty: Scalar, lanes: usize) -> Value {
        self.define(Kind::Vector(ty, lanes), Expression::Load { address, offset })
    }

    fn store_vector(&mut self, address: Value, offset: Value, vector: Value) {
        self.store(address, offset, vector);
    }

    fn uniform_mask(&mut self, holds: Value, ty: Scalar, lanes: usize) -> Value {
        let [set, clear] = [-1, 0].map(|it| Value::Constant(Constant::integer(ty, it)));
        let lane = self.scalar(ScalarOp::Select, &[holds, set, clear], ty);
        self.vector(&vec![lane; lanes], ty)
    }

    fn bits(&mut self, mask: Value) -> Value {
        self.define(Kind::Scalar(Scalar::U64), Expression::Bits(mask))
    }

    fn any(&mut self, mask: Value) -> Value {
        self.define(Kind::Scalar(Scalar::Bool), Expression::Any(mask))
    }

    fn lanewise(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        let (from, lanes) = self.lanes(operands[0]);
        let lanes = if op == ScalarOp::Reinterpret { lanes * from.size() / ty.size() } else { lanes };
        self.define(Kind::Vector(ty, lanes), Expression::Lanewise(op, operands.into()))
    }
}

impl CodeBuilder for Recorder {
    fn declare(&mut self, name: &str, params: &[Kind], results: &[Kind]) -> Routine {
        let (name, params, results) = (name.to_owned(), params.to_vec(), results.to_vec());
        self.recording.routines.push(Body { name, params, results, ..Body::default() });
        Routine(self.recording.routines.len() - 1)
    }

    fn begin_routine(&mut self, Routine(routine): Routine, _target: usize) -> Vec<Value> {
        self.open.push(Position { routine, ..Position::default() });
        self.body().params.clone().into_iter().map(|kind| Value::Local(self.local(kind))).collect()
    }

    fn dispatch(&mut self, routine: Routine, versions: &[Routine]) {
        self.versions.insert(routine.0, versions[0]);
    }

    fn run(&mut self, job: &Job) {
        let routine = self.callee(job.routine);
        self.push(Step::Run(Box::new(Job { routine, ..*job })));
    }

    fn end_routine(&mut self, results: &[Value]) {
        self.push(Step::Return(results.into()));
        self.body().steps.shrink_to_fit();
        self.open.pop();
    }

    fn call(&mut self, routine: Routine, arguments: &[Value]) -> Vec<Value> {
        let (routine, first) = (self.callee(routine), self.body().locals.len());
        let results = self.recording.routines[routine.0].results.clone();
        let scratch = self.borrow_scratch(CELL_BYTES * results.len());
        self.push(Step::Call { routine, arguments: arguments.into(), first, scratch });
        results.into_iter().map(|kind| Value::Local(self.local(kind))).collect()
    }

    fn call_foreign(&mut self, function: &str, arguments: &[Value], origin: &str) {
        let (origin, scratch) = (self.text(origin), self.borrow_scratch(CELL_BYTES));
        self.push(Step::CallForeign { function: function.into(), arguments: arguments.into(), origin, scratch });
    }

    fn builtin(&mut self, builtin: Builtin, arguments: &[Value]) -> Value {
        if builtin == Builtin::CheckStack {
            (self.position().is_recursive, self.body().repeats) = (true, true);
        }
        let Some(kind) = builtin.result() else {
            self.push(Step::Builtin(builtin, arguments.into()));
            return Value::Null;
        };
        self.define(kind, Expression::Builtin(builtin, arguments.into()))
    }

    fn begin_if(&mut self, condition: Value) {
        self.open_scope(Step::If(condition));
    }

    fn begin_else(&mut self) {
        self.close_scope();
        self.open_scope(Step::Else);
    }

    fn end_if(&mut self) {
        self.close_scope();
        self.push(Step::EndIf);
    }

    fn begin_for(&mut self, start: Value, end: Value, step: usize, _hint: LoopHint) -> Value {
        let kind = self.body().kind(end);
        let index = self.local(kind);
        self.open_loop(Step::For { index, start, end, step });
        Value::Local(index)
    }

    fn begin_while(&mut self) {
        self.open_loop(Step::While);
    }

    fn break_unless(&mut self, condition: Value) {
        self.push(Step::BreakUnless(condition));
    }

    fn end_loop(&mut self) {
        self.position().loops -= 1;
        self.close_scope();
        self.push(Step::EndLoop);
    }

    fn fail_unless(&mut self, condition: Value, message: &[Fragment<'_>]) {
        let message = self.message(message);
        self.push(Step::FailUnless(condition, message));
    }

    fn print(&mut self, message: &[Fragment<'_>]) {
        let message = self.message(message);
        self.push(Step::Print(message));
    }

    fn variable(&mut self, kind: Kind, initial: Value) -> Value {
        self.define(kind, Expression::Copy(initial))
    }

    fn assign(&mut self, variable: Value, value: Value) {
        let Value::Local(local) = variable else { unreachable!("{variable:?} is not a variable") };
        self.body().locals[local].is_assigned = true;
        self.push(Step::Assign(local, value));
    }

    fn scalar(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        self.define(Kind::Scalar(ty), Expression::Scalar(op, operands.into()))
    }

    fn text(&mut self, text: &str) -> Value {
        let address = self.recording.keep(terminated(text).collect());
        self.define(Kind::Text, Expression::Static(address))
    }

    fn table(&mut self, elements: &[Constant]) -> Value {
        let bytes = elements.iter().flat_map(|it| it.bits.to_le_bytes().into_iter().take(it.ty.size()));
        let address = self.recording.keep(bytes.collect());
        self.define(Kind::Address(elements[0].ty), Expression::Static(address))
    }

    fn scratch(&mut self, kind: Kind, count: usize) -> Value {
        let each = if kind == Kind::Cells { CELL_BYTES } else { kind.element().size() };
        let bytes = (each * count.max(1)).next_multiple_of(REGISTER_BYTES);
        let offset = self.borrow_scratch(bytes);
        self.position().scratch += bytes;
        self.define(kind, Expression::Scratch(offset))
    }

    fn load(&mut self, address: Value, offset: Value) -> Value {
        let element = self.body().kind(address).element();
        self.define(Kind::Scalar(element), Expression::Load { address, offset })
    }

    fn store(&mut self, address: Value, offset: Value, value: Value) {
        self.push(Step::Store { address, offset, value });
    }

    fn advance(&mut self, address: Value, offset: Value) -> Value {
        let kind = self.body().kind(address);
        self.define(kind, Expression::Advance { address, offset })
    }

    fn load_cell(&mut self, cells: Value, at: usize, kind: Kind) -> Value {
        self.define(kind, Expression::LoadCell { cells, at })
    }

    fn store_cell(&mut self, cells: Value, at: usize, _kind: Kind, value: Value) {
        self.push(Step::StoreCell { cells, at, value });
    }

    fn holder(&mut self) -> Holder {
        self.body().holders += 1;
        Holder(self.body().holders - 1)
    }

    fn held(&mut self, holder: Holder) -> Value {
        self.define(Kind::Block, Expression::Held(holder))
    }

    fn hold(&mut self, holder: Holder, block: Value) {
        self.push(Step::Hold(holder, block));
    }

    fn release(&mut self, holder: Holder) {
        self.push(Step::Release(holder));
    }
}

//! Adding steps to the routine that is being recorded.

use rustc_hash::FxHashMap;

use crate::backend::code::{Kind, Value};
use crate::backend::jit::recording::{Body, Call, Expression, Local, Place, Step, Symbol, machine_type};
use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

pub const CELL_BYTES: usize = 8;
/// A vector that is aligned to this is in one cache line.
const LINE_BYTES: usize = 64;

/// The first parameter of every routine.
pub const CONTEXT: Value = Value::Local(0);

/// A routine that has been begun and not ended.
#[derive(Default)]
pub struct Steps {
    pub body: Body,
    /// The constant that a local is, or the scalar that is in all of its lanes.
    pub known: FxHashMap<Value, Value>,
    /// How much of the frame is in use, now and outside each open branch and loop.
    scratch: usize,
    outer_scratch: Vec<usize>,
}

pub fn integer(ty: Scalar, value: i128) -> Value {
    Value::Constant(Constant::integer(ty, value))
}

pub fn cell(cells: Value, at: usize) -> Place {
    Place { address: cells, offset: Value::size(at), size: CELL_BYTES }
}

impl Steps {
    pub fn ty(&self, value: Value) -> Scalar {
        machine_type(self.body.kind(value))
    }

    pub fn push(&mut self, step: Step) {
        self.body.steps.push(step);
    }

    pub fn local(&mut self, kind: Kind) -> usize {
        self.body.locals.push(Local { kind, is_assigned: false });
        self.body.locals.len() - 1
    }

    pub fn define(&mut self, kind: Kind, expression: Expression) -> Value {
        let local = self.local(kind);
        self.push(Step::Define(local, expression));
        Value::Local(local)
    }

    pub fn variable(&mut self, kind: Kind, initial: Value) -> Value {
        self.define(kind, Expression::Copy(initial))
    }

    pub fn assign(&mut self, variable: Value, value: Value) {
        let Value::Local(local) = variable else { unreachable!("{variable:?} is not a variable") };
        self.body.locals[local].is_assigned = true;
        self.push(Step::Assign(local, value));
    }

    /// A scalar's value, if that is known.
    pub fn constant(&self, value: Value) -> Option<Constant> {
        self.known.get(&value).unwrap_or(&value).as_constant()
    }

    /// What a scalar is now, as a local that nothing assigns to. Lowering must see no more constants than it does with
    /// C, or it might group a sum in another way.
    pub fn snapshot(&mut self, kind: Kind, value: Value) -> Value {
        let (copy, constant) = (self.variable(kind, value), self.constant(value));
        self.known.extend(constant.map(|it| (copy, Value::Constant(it))));
        copy
    }

    /// One of [`Expression::Scalar`].
    pub fn primitive(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        let constants: Option<Vec<Constant>> = operands.iter().map(|&it| self.constant(it)).collect();
        match constants.and_then(|it| Constant::fold(op, &it, ty)) {
            Some(folded) => Value::Constant(folded),
            None => self.define(Kind::Scalar(ty), Expression::Scalar(op, operands.into())),
        }
    }

    /// The same for a result of the first operand's type, or a truth value if it compares.
    pub fn binary(&mut self, op: ScalarOp, a: Value, b: Value) -> Value {
        self.primitive(op, &[a, b], if op.is_comparison() { Scalar::Bool } else { self.ty(a) })
    }

    /// The same with a constant of the first operand's type.
    pub fn with(&mut self, op: ScalarOp, a: Value, b: i128) -> Value {
        self.binary(op, a, integer(self.ty(a), b))
    }

    pub fn unary(&mut self, op: ScalarOp, a: Value) -> Value {
        self.primitive(op, &[a], self.ty(a))
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.primitive(ScalarOp::Select, &[condition, a, b], self.ty(a))
    }

    /// A conversion that is a primitive.
    pub fn cast(&mut self, value: Value, ty: Scalar) -> Value {
        if self.ty(value) == ty { value } else { self.primitive(ScalarOp::Convert, &[value], ty) }
    }

    pub fn reinterpret(&mut self, value: Value, ty: Scalar) -> Value {
        self.primitive(ScalarOp::Reinterpret, &[value], ty)
    }

    pub fn element(&self, address: Value, offset: Value) -> Place {
        Place { address, offset, size: self.body.kind(address).element().size() }
    }

    pub fn load(&mut self, kind: Kind, place: Place) -> Value {
        self.define(kind, Expression::Load(place))
    }

    /// The scalar that is so many bytes past an address.
    pub fn member(&mut self, ty: Scalar, address: Value, bytes: i32) -> Value {
        self.load(Kind::Scalar(ty), Place { address, offset: integer(Scalar::I64, bytes.into()), size: 1 })
    }

    /// Memory in the frame, which lasts as long as a local.
    pub fn scratch(&mut self, kind: Kind, bytes: usize) -> Value {
        let offset = self.scratch.next_multiple_of(bytes.next_power_of_two().clamp(CELL_BYTES, LINE_BYTES));
        self.scratch = offset + bytes;
        self.body.frame_bytes = self.body.frame_bytes.max(self.scratch);
        self.define(kind, Expression::Frame(offset))
    }

    /// Lends cells in the frame to `emit`.
    pub fn with_cells<T>(&mut self, count: usize, emit: impl FnOnce(&mut Self, Value) -> T) -> T {
        let (before, cells) = (self.scratch, self.scratch(Kind::Cells, CELL_BYTES * count));
        let emitted = emit(self, cells);
        self.scratch = before;
        emitted
    }

    /// Gives null if the function has no result.
    pub fn call(&mut self, callee: Symbol, arguments: &[Value], result: Option<Kind>) -> Value {
        let widened = |&argument: &Value| match self.ty(argument) {
            // C wants a narrow argument widened.
            ty if ty.size() < 4 && !matches!(callee, Symbol::Routine(_)) => {
                let bits = if ty == Scalar::F16 { self.reinterpret(argument, Scalar::U16) } else { argument };
                self.cast(bits, Scalar::I32)
            }
            _ => argument,
        };
        let (arguments, result) = (arguments.iter().map(widened).collect(), result.map(|kind| self.local(kind)));
        self.push(Step::Call(Box::new(Call { callee, arguments, result })));
        result.map_or(Value::Null, Value::Local)
    }

    /// Calls a function of the table of builtins.
    pub fn ask(&mut self, name: &str, arguments: &[Value], result: Scalar) -> Value {
        self.call(Symbol::Builtin(name.to_owned()), arguments, Some(Kind::Scalar(result)))
    }

    /// The same for one whose result is not wanted.
    pub fn tell(&mut self, name: &str, arguments: &[Value]) {
        self.call(Symbol::Builtin(name.to_owned()), arguments, None);
    }

    pub fn open(&mut self, step: Step) {
        self.outer_scratch.push(self.scratch);
        self.push(step);
    }

    pub fn close(&mut self, step: Step) {
        self.scratch = self.outer_scratch.pop().expect("a branch or loop was begun");
        self.push(step);
    }

    /// Ends one side of a branch and begins the other.
    pub fn otherwise(&mut self) {
        self.scratch = *self.outer_scratch.last().expect("a branch was begun");
        self.push(Step::Else);
    }

    pub fn when(&mut self, condition: Value, emit: impl FnOnce(&mut Self)) {
        self.open(Step::If { condition, is_rare: false });
        emit(self);
        self.close(Step::EndIf);
    }

    /// The same, with code that is kept out of the way.
    pub fn rarely(&mut self, condition: Value, emit: impl FnOnce(&mut Self)) {
        self.open(Step::If { condition, is_rare: true });
        emit(self);
        self.close(Step::EndIf);
    }

    /// Gives `usual`, unless the condition holds. Then it is what `emit` gives.
    pub fn unless_rarely(&mut self, condition: Value, usual: Value, emit: impl FnOnce(&mut Self) -> Value) -> Value {
        let result = self.variable(self.body.kind(usual), usual);
        self.rarely(condition, |this| {
            let rare = emit(this);
            this.assign(result, rare);
        });
        result
    }

    /// Passes on a failure that the runtime has recorded, if a value compares so with zero.
    pub fn fail_if(&mut self, value: Value, comparison: ScalarOp) {
        let has_failed = self.with(comparison, value, 0);
        self.rarely(has_failed, |this| this.push(Step::Fail));
    }
}

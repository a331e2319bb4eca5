//! The runtime's functions: the small ones as steps, and the rest as calls.

use super::steps::{CELL_BYTES, CONTEXT, Steps, cell, integer};
use crate::backend::code::{Builtin, Kind, Value};
use crate::backend::jit::host::host;
use crate::backend::jit::recording::{Expression, Place, Step, Symbol};
use crate::backend::jit::registered::BLAS;
use crate::ir::ScalarOp::*;
use crate::scalar::Scalar::{Bool, F64, I32, I64, U64};

impl Steps {
    /// One that has a result. An address comes as an integer.
    pub fn builtin(&mut self, builtin: Builtin, arguments: &[Value]) -> Value {
        let (offsets, in_context) = (&host().offsets, [&[CONTEXT], arguments].concat());
        match (builtin, arguments) {
            (Builtin::Times, &[a, b]) => self.times(a, b),
            (Builtin::Allocate | Builtin::Zeros, _) => {
                let name = if builtin == Builtin::Zeros { "fut_zeros" } else { "fut_allocate" };
                let block = self.ask(name, &in_context, I64);
                self.fail_if(block, Equal);
                block
            }
            (Builtin::Shrink, _) => self.ask("fut_shrink", &in_context, I64),
            (Builtin::Elements(_) | Builtin::CellsIn, &[block]) => self.with(Add, block, offsets.block_header.into()),
            (Builtin::IsSole, &[block]) => {
                let is_counted = self.with(NotEqual, block, 0);
                // With no block, anything that can be read will do.
                let address = self.select(is_counted, block, CONTEXT);
                let count = self.member(I32, address, 0);
                let is_one = self.with(Equal, count, 1);
                self.binary(And, is_counted, is_one)
            }
            (Builtin::Window(_), &[_, row, at, length, count, _]) => {
                let last = self.binary(Subtract, length, count);
                let (is_before, is_past) = (self.with(Less, at, 0), self.binary(Less, last, at));
                let is_outside = self.binary(Or, is_before, is_past);
                let inside = self.define(Kind::I64, Expression::Address(self.element(row, at)));
                self.unless_rarely(is_outside, inside, |this| this.ask("fut_pad", arguments, I64))
            }
            (Builtin::FirstSet, _) => self.ask("fut_first_set", arguments, I64),
            (Builtin::Unshared, &[block]) => {
                let depth = self.member(I32, CONTEXT, offsets.sharing_depth);
                let is_alone = self.with(Equal, depth, 0);
                self.select(is_alone, block, Value::Null)
            }
            (Builtin::Globals, _) => self.member(I64, CONTEXT, offsets.globals),
            (Builtin::Tunable, &[number, otherwise]) => {
                let config = self.member(I64, CONTEXT, offsets.config);
                let skipped = self.with(Multiply, number, offsets.tuning_size.into());
                let tuning = self.binary(Add, config, skipped);
                let is_set = self.member(Bool, tuning, offsets.tuning);
                let value = self.member(I64, tuning, offsets.tuning + offsets.tuning_value);
                self.select(is_set, value, otherwise)
            }
            (Builtin::Chunks, &[_, work, _, least]) => {
                // The runtime decides, unless the work wouldn't even fill one chunk.
                let enough = self.cast(least, F64);
                let is_large = self.binary(LessEqual, enough, work);
                self.unless_rarely(is_large, Value::ONE, |this| this.ask("fut_chunks", &in_context, I64))
            }
            (Builtin::Either(_), &[holds, first, second]) => self.select(holds, first, second),
            (Builtin::CellsFrom, &[address, offset]) => {
                self.define(Kind::I64, Expression::Address(Place { address, offset, size: CELL_BYTES }))
            }
            (Builtin::BeginLoop, _) => {
                let is_timed = self.member(Bool, CONTEXT, offsets.times_loops);
                self.unless_rarely(is_timed, Value::ZERO, |this| this.ask("fut_begin_loop", &in_context, I64))
            }
            _ => unreachable!("{builtin:?} has no result, or other arguments"),
        }
    }

    /// One that has none.
    pub fn perform(&mut self, builtin: Builtin, arguments: &[Value]) {
        let in_context = [&[CONTEXT], arguments].concat();
        match builtin {
            Builtin::Retain => {
                let is_counted = self.with(NotEqual, arguments[0], 0);
                self.when(is_counted, |this| _ = this.count(arguments[0], 1));
            }
            Builtin::Copy => self.tell("fut_copy", arguments),
            Builtin::Prefetch => self.push(Step::Prefetch(arguments[0])),
            Builtin::CheckStack => {
                let has_room = self.ask("fut_check_stack", &in_context, Bool);
                self.fail_if(has_room, Equal);
            }
            Builtin::EndLoop => {
                let is_timed = self.with(NotEqual, arguments[0], 0);
                self.rarely(is_timed, |this| this.tell("fut_end_loop", &in_context));
            }
            Builtin::Product => {
                let table = self.define(Kind::I64, Expression::Symbol(Symbol::Registered(BLAS.to_owned()).into()));
                let status = self.ask("fut_blas_product", &[CONTEXT, table, arguments[0]], I32);
                self.fail_if(status, NotEqual);
            }
            _ => unreachable!("{builtin:?} has a result"),
        }
    }

    fn times(&mut self, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|it| self.cast(it, U64));
        let (low, high) = (self.binary(Multiply, a, b), self.binary(MultiplyHigh, a, b));
        // Unless a factor is zero, one that is negative also leaves a bit in these.
        let sign = self.with(ShiftRight, low, 63);
        let excess = self.binary(Or, high, sign);
        let fits = self.with(Equal, excess, 0);
        let product = self.select(fits, low, integer(U64, -1));
        self.cast(product, I64)
    }

    /// Adds to a block's reference count, and gives the sum.
    fn count(&mut self, block: Value, change: i128) -> Value {
        let count = self.member(I32, block, 0);
        let count = self.with(Add, count, change);
        self.push(Step::Store(cell(block, 0), count));
        count
    }

    pub fn release(&mut self, holder: Place) {
        let block = self.load(Kind::Block, holder);
        self.push(Step::Store(holder, Value::Null));
        let is_counted = self.with(NotEqual, block, 0);
        self.when(is_counted, |this| {
            let left = this.count(block, -1);
            let is_last = this.with(Equal, left, 0);
            this.rarely(is_last, |this| this.tell("fut_deallocate", &[CONTEXT, block]));
        });
    }
}

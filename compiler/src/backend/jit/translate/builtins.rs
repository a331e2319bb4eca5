//! The runtime's functions: the small ones as instructions, and the rest as calls.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I8, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, Type};

use super::{CELL_BYTES, Translator, UNCHECKED, signature};
use crate::backend::code::{Builtin, Holder, Value};
use crate::backend::jit::host::host;
use crate::backend::jit::machine::Symbol;
use crate::backend::jit::registered::BLAS;

impl Translator<'_> {
    fn member(&mut self, ty: Type, offset: i32) -> ir::Value {
        let context = self.context;
        self.ins().load(ty, UNCHECKED, context, offset)
    }

    /// One that has a result.
    pub(super) fn builtin(&mut self, builtin: Builtin, operands: &[Value]) -> ir::Value {
        let (context, offsets, arguments) = (self.context, &host().offsets, self.read_all(operands));
        let in_context = [&[context], &arguments[..]].concat();
        match (builtin, &arguments[..]) {
            (Builtin::Times, &[a, b]) => self.times(a, b),
            (Builtin::Allocate | Builtin::Zeros, _) => {
                let name = if builtin == Builtin::Zeros { "fut_zeros" } else { "fut_allocate" };
                let block = self.ask(name, &in_context, I64);
                self.go_on_or_fail(block);
                block
            }
            (Builtin::Shrink, _) => self.ask("fut_shrink", &in_context, I64),
            (Builtin::Elements(_) | Builtin::CellsIn, &[block]) => {
                self.ins().iadd_imm_u(block, i64::from(offsets.block_header))
            }
            (Builtin::IsSole, &[block]) => {
                // With no block, anything that can be read will do.
                let address = self.ins().select(block, block, context);
                let count = self.ins().load(I32, UNCHECKED, address, 0);
                let is_one = self.ins().icmp_imm_u(IntCC::Equal, count, 1);
                let is_counted = self.ins().icmp_imm_u(IntCC::NotEqual, block, 0);
                self.ins().band(is_counted, is_one)
            }
            (Builtin::Window(ty), &[_, row, at, length, count, _]) => {
                let last = self.ins().isub(length, count);
                let is_before = self.ins().icmp_imm_s(IntCC::SignedLessThan, at, 0);
                let is_past = self.ins().icmp(IntCC::SignedGreaterThan, at, last);
                let (is_outside, inside) = (self.ins().bor(is_before, is_past), self.advance(row, at, ty.size()));
                self.unless_rarely(is_outside, inside, |this| this.ask("fut_pad", &arguments, I64))
            }
            (Builtin::FirstSet, _) => self.ask("fut_first_set", &arguments, I64),
            (Builtin::Unshared, &[block]) => {
                let (depth, none) = (self.member(I32, offsets.sharing_depth), self.integer(I64, 0));
                self.ins().select(depth, none, block)
            }
            (Builtin::Globals, _) => self.member(I64, offsets.globals),
            (Builtin::Tunable, &[number, otherwise]) => {
                let config = self.member(I64, offsets.config);
                let skipped = self.ins().imul_imm_u(number, i64::from(offsets.tuning_size));
                let tuning = self.ins().iadd(config, skipped);
                let is_set = self.ins().load(I8, UNCHECKED, tuning, offsets.tuning);
                let value = self.ins().load(I64, UNCHECKED, tuning, offsets.tuning + offsets.tuning_value);
                self.ins().select(is_set, value, otherwise)
            }
            (Builtin::Chunks, &[_, work, _, least]) => {
                // The runtime decides, unless the work wouldn't even fill one chunk.
                let (enough, one) = (self.ins().fcvt_from_sint(F64, least), self.integer(I64, 1));
                let is_large = self.ins().fcmp(FloatCC::GreaterThanOrEqual, work, enough);
                self.unless_rarely(is_large, one, |this| this.ask("fut_chunks", &in_context, I64))
            }
            (Builtin::Either(_), &[holds, first, second]) => self.ins().select(holds, first, second),
            (Builtin::CellsFrom, &[cells, first]) => self.advance(cells, first, CELL_BYTES),
            (Builtin::BeginLoop, _) => {
                let (is_timed, untimed) = (self.member(I8, offsets.times_loops), self.integer(I64, 0));
                self.unless_rarely(is_timed, untimed, |this| this.ask("fut_begin_loop", &in_context, I64))
            }
            _ => unreachable!("{builtin:?} has no result, or other arguments"),
        }
    }

    /// One that has none.
    pub(super) fn perform(&mut self, builtin: Builtin, operands: &[Value]) {
        let arguments = self.read_all(operands);
        let in_context = [&[self.context], &arguments[..]].concat();
        match builtin {
            Builtin::Retain => self.when(arguments[0], |this| _ = this.count(arguments[0], 1)),
            Builtin::Copy => _ = self.call_builtin("fut_copy", &arguments, None),
            // Cranelift has no instruction for it.
            Builtin::Prefetch => {}
            Builtin::CheckStack => {
                let has_room = self.ask("fut_check_stack", &in_context, I8);
                self.go_on_or_fail(has_room);
            }
            Builtin::EndLoop => self.when(arguments[0], |this| {
                this.mark_rare();
                this.call_builtin("fut_end_loop", &in_context, None);
            }),
            Builtin::Product => {
                let table = self.import(Symbol::Registered(BLAS.to_owned()), |isa| signature(isa, [], None));
                let arguments = [self.context, self.ins().func_addr(I64, table), arguments[0]];
                let status = self.ask("fut_blas_product", &arguments, I32);
                self.check_status(status);
            }
            _ => unreachable!("{builtin:?} has a result"),
        }
    }

    fn times(&mut self, a: ir::Value, b: ir::Value) -> ir::Value {
        let (low, high) = (self.ins().imul(a, b), self.ins().umulhi(a, b));
        // Unless a factor is zero, one that is negative also leaves a bit in these.
        let sign = self.ins().ushr_imm_u(low, 63);
        let (excess, overflow) = (self.ins().bor(high, sign), self.integer(I64, -1));
        self.ins().select(excess, overflow, low)
    }

    /// Adds to a block's reference count, and gives the sum.
    fn count(&mut self, block: ir::Value, change: i64) -> ir::Value {
        let count = self.ins().load(I32, UNCHECKED, block, 0);
        let count = self.ins().iadd_imm_s(count, change);
        self.ins().store(UNCHECKED, count, block, 0);
        count
    }

    /// Holders are in memory, so that a failure needs no code for each.
    fn holders(&mut self) -> ir::Value {
        let holders = self.holders;
        self.ins().stack_addr(I64, holders, 0)
    }

    pub(super) fn held(&mut self, Holder(at): Holder) -> ir::Value {
        let holders = self.holders;
        self.ins().stack_load(I64, I64, holders, (CELL_BYTES * at) as i32)
    }

    pub(super) fn hold(&mut self, Holder(at): Holder, block: ir::Value) {
        let holders = self.holders;
        self.ins().stack_store(I64, block, holders, (CELL_BYTES * at) as i32);
    }

    fn clear(&mut self, holder: Holder) {
        let none = self.integer(I64, 0);
        self.hold(holder, none);
    }

    pub(super) fn clear_holders(&mut self) {
        (0..self.body.holders).for_each(|at| self.clear(Holder(at)));
    }

    pub(super) fn release(&mut self, holder: Holder) {
        let block = self.held(holder);
        self.clear(holder);
        self.when(block, |this| {
            let left = this.count(block, -1);
            let is_last = this.ins().icmp_imm_u(IntCC::Equal, left, 0);
            this.when(is_last, |this| _ = this.call_builtin("fut_deallocate", &[this.context, block], None));
        });
    }

    pub(super) fn release_all(&mut self) {
        let arguments = [self.context, self.holders(), self.integer(I32, self.body.holders as i64)];
        self.call_builtin("fut_release_all", &arguments, None);
    }
}

//! Where each local is kept.
//!
//! Allocating registers costs the number of blocks times that of the values which live across them. So a long routine
//! keeps on its stack its variables, and whatever it uses long after it was made.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, Block, Inst, InstBuilder, StackSlot, StackSlotData, StackSlotKind};
use cranelift_frontend::Variable;

use super::{Translator, type_of};

/// In steps.
const LONG_ROUTINE: usize = 8000;
const LONG_LIFE: usize = 400;

#[derive(Clone, Copy)]
pub enum Binding {
    Unset,
    /// With the step that made it, and the block and last instruction of that time.
    Fixed(ir::Value, usize, (Block, Option<Inst>)),
    Variable(Variable),
    Stored(StackSlot),
}

impl Translator<'_> {
    fn is_long(&self) -> bool {
        self.body.steps.len() > LONG_ROUTINE
    }

    fn store_in_slot(&mut self, local: usize) -> StackSlot {
        let bytes = type_of(self.body.locals[local].kind).bytes();
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, bytes.ilog2() as u8);
        let slot = self.builder.create_sized_stack_slot(slot);
        self.locals[local] = Binding::Stored(slot);
        slot
    }

    pub(super) fn define(&mut self, local: usize, value: ir::Value) {
        if !self.body.locals[local].is_assigned {
            self.builder.ensure_inserted_block();
            let block = self.builder.current_block().expect("a function is being built");
            let place = (block, self.builder.func.layout.last_inst(block));
            return self.locals[local] = Binding::Fixed(value, self.steps_done, place);
        }
        if self.is_long() {
            self.store_in_slot(local);
        } else {
            self.locals[local] = Binding::Variable(self.builder.declare_var(type_of(self.body.locals[local].kind)));
        }
        self.assign(local, value);
    }

    pub(super) fn assign(&mut self, local: usize, value: ir::Value) {
        match self.locals[local] {
            Binding::Variable(variable) => self.builder.def_var(variable, value),
            Binding::Stored(slot) => _ = self.ins().stack_store(I64, value, slot, 0),
            Binding::Unset | Binding::Fixed(..) => unreachable!("only a variable is assigned, once it is made"),
        }
    }

    pub(super) fn read_local(&mut self, local: usize) -> ir::Value {
        let slot = match self.locals[local] {
            Binding::Fixed(value, made_at, (block, last))
                if self.is_long() && self.steps_done - made_at > LONG_LIFE =>
            {
                let (slot, cursor) = (self.store_in_slot(local), FuncCursor::new(self.builder.func));
                let mut cursor = match last {
                    Some(last) => cursor.after_inst(last),
                    None => cursor.at_first_insertion_point(block),
                };
                cursor.ins().stack_store(I64, value, slot, 0);
                slot
            }
            Binding::Fixed(value, ..) => return value,
            Binding::Variable(variable) => return self.builder.use_var(variable),
            Binding::Stored(slot) => slot,
            Binding::Unset => unreachable!("a local is used before it is made"),
        };
        let ty = type_of(self.body.locals[local].kind);
        self.ins().stack_load(I64, ty, slot, 0)
    }
}

//! Branches, loops and failure.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self, Block, InstBuilder, InstructionData};

use super::Translator;
use crate::backend::code::Value;

/// A branch or a loop that has been begun.
pub enum Construct {
    /// `next` is the other branch, or where the two meet.
    If {
        next: Block,
    },
    Loop {
        top: Block,
        exit: Block,
    },
}

impl Translator<'_> {
    /// Goes on in a block that nothing else will jump to.
    pub(super) fn enter(&mut self, block: Block) {
        self.builder.seal_block(block);
        self.builder.switch_to_block(block);
    }

    /// Goes on in a new block if the condition holds, and else jumps. Cranelift takes the second target of a branch
    /// first. Were that the way out of a loop, it would put the rest of the loop far away, and move nothing out of it.
    fn go_on_if(&mut self, condition: Value, otherwise: Block) -> Block {
        let (condition, next) = (self.read(condition), self.builder.create_block());
        let opposite = self.opposite(condition);
        self.ins().brif(opposite, otherwise, [], next, []);
        self.enter(next);
        next
    }

    pub(super) fn opposite(&mut self, condition: ir::Value) -> ir::Value {
        let graph = &self.builder.func.dfg;
        match graph.value_def(condition).inst().map(|at| graph.insts[at]) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => self.ins().icmp(cond.complement(), a, b),
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => self.ins().fcmp(cond.complement(), a, b),
            _ => self.ins().icmp_imm_u(IntCC::Equal, condition, 0),
        }
    }

    pub(super) fn begin_if(&mut self, condition: Value, is_rare: bool) {
        let next = self.builder.create_block();
        let then = self.go_on_if(condition, next);
        if is_rare {
            self.builder.set_cold_block(then);
        }
        self.open.push(Construct::If { next });
    }

    pub(super) fn begin_else(&mut self) {
        let past = self.builder.create_block();
        let Some(Construct::If { next }) = self.open.last_mut() else { unreachable!("a branch was begun") };
        let otherwise = std::mem::replace(next, past);
        self.ins().jump(past, []);
        self.enter(otherwise);
    }

    pub(super) fn begin_loop(&mut self) {
        let (top, exit) = (self.builder.create_block(), self.builder.create_block());
        self.ins().jump(top, []);
        self.builder.switch_to_block(top);
        self.open.push(Construct::Loop { top, exit });
    }

    pub(super) fn break_unless(&mut self, condition: Value) {
        let exit = self.open.iter().rev().find_map(|construct| match *construct {
            Construct::Loop { exit, .. } => Some(exit),
            Construct::If { .. } => None,
        });
        self.go_on_if(condition, exit.expect("a loop was begun"));
    }

    /// With a block between its test and its top, Cranelift would put a loop's work there, and again after the loop.
    pub(super) fn end_loop_unless(&mut self, condition: Value) {
        let Some(Construct::Loop { top, exit }) = self.open.pop() else { unreachable!("a loop was begun") };
        let condition = self.read(condition);
        self.ins().brif(condition, top, [], exit, []);
        self.builder.seal_block(top);
        self.enter(exit);
    }

    pub(super) fn end_construct(&mut self) {
        let past = match self.open.pop().expect("one was begun") {
            Construct::If { next } => {
                self.ins().jump(next, []);
                next
            }
            Construct::Loop { top, exit } => {
                self.ins().jump(top, []);
                self.builder.seal_block(top);
                exit
            }
        };
        self.enter(past);
    }

    /// The steps that follow are never reached.
    pub(super) fn fail(&mut self) {
        let (failure, rest) =
            (*self.failure.get_or_insert_with(|| self.builder.create_block()), self.builder.create_block());
        self.ins().jump(failure, []);
        self.enter(rest);
    }
}

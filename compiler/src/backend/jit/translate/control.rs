//! Branches, loops, calls and failure.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, Block, BlockArg, InstBuilder, InstructionData, Signature};

use super::{Translator, parameter, signature, type_of};
use crate::backend::code::{Job, Kind, Routine, Value};
use crate::backend::jit::machine::Symbol;
use crate::backend::jit::recording::Message;
use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

/// A branch or a loop that has been begun.
pub enum Construct {
    /// `next` is the other branch, or where the two meet.
    If {
        next: Block,
    },
    /// It is tested at its end, and once before it begins.
    For {
        top: Block,
        exit: Block,
        index: ir::Value,
        end: Value,
        step: usize,
    },
    While {
        top: Block,
        exit: Block,
    },
}

impl Translator<'_> {
    /// Goes on in a block that nothing else will jump to.
    fn enter(&mut self, block: Block) {
        self.builder.seal_block(block);
        self.builder.switch_to_block(block);
    }

    /// Goes on if the condition holds, and else jumps to a block.
    fn go_on_if(&mut self, condition: ir::Value, otherwise: Block, arguments: &[BlockArg]) {
        let next = self.builder.create_block();
        self.branch(condition, next, otherwise, arguments);
        self.enter(next);
    }

    /// Cranelift takes the second target of a branch first. Were that the way out of a loop, it would put the rest of
    /// the loop far away, and move nothing out of it.
    fn branch(&mut self, condition: ir::Value, next: Block, otherwise: Block, arguments: &[BlockArg]) {
        let graph = &self.builder.func.dfg;
        let opposite = match graph.value_def(condition).inst().map(|at| graph.insts[at]) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => self.ins().icmp(cond.complement(), a, b),
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => self.ins().fcmp(cond.complement(), a, b),
            _ => self.ins().icmp_imm_u(IntCC::Equal, condition, 0),
        };
        self.ins().brif(opposite, otherwise, arguments, next, []);
    }

    /// Emits code that runs only if the condition holds.
    pub(super) fn when(&mut self, condition: ir::Value, emit: impl FnOnce(&mut Self)) {
        let past = self.builder.create_block();
        self.go_on_if(condition, past, &[]);
        emit(self);
        self.ins().jump(past, []);
        self.enter(past);
    }

    /// Gives `usual`, unless the condition holds. Then it is what `emit` gives, in code that is kept out of the way.
    pub(super) fn unless_rarely(
        &mut self,
        condition: ir::Value,
        usual: ir::Value,
        emit: impl FnOnce(&mut Self) -> ir::Value,
    ) -> ir::Value {
        let (past, ty) = (self.builder.create_block(), self.type_of(usual));
        let result = self.builder.append_block_param(past, ty);
        self.go_on_if(condition, past, &[usual.into()]);
        self.mark_rare();
        let rare = emit(self);
        self.ins().jump(past, &[rare.into()]);
        self.enter(past);
        result
    }

    pub(super) fn mark_rare(&mut self) {
        let block = self.builder.current_block().expect("a function is being built");
        self.builder.set_cold_block(block);
    }

    pub(super) fn begin_if(&mut self, condition: Value) {
        let (condition, next) = (self.read(condition), self.builder.create_block());
        self.go_on_if(condition, next, &[]);
        self.open.push(Construct::If { next });
    }

    pub(super) fn begin_else(&mut self) {
        let past = self.builder.create_block();
        let Some(Construct::If { next }) = self.open.last_mut() else { unreachable!("a branch was begun") };
        let otherwise = std::mem::replace(next, past);
        self.ins().jump(past, []);
        self.enter(otherwise);
    }

    fn is_below(&mut self, index: ir::Value, end: Value) -> ir::Value {
        let (ty, end) = (self.body.kind(end).element(), self.read(end));
        self.scalar(ScalarOp::Less, &[index, end], ty, Scalar::Bool)
    }

    pub(super) fn begin_for(&mut self, local: usize, start: Value, end: Value, step: usize) {
        let (kind, top, exit) = (self.body.kind(end), self.builder.create_block(), self.builder.create_block());
        let start = match start {
            Value::Constant(start) => self.constant(Constant::integer(kind.element(), start.to_integer())),
            _ => self.read(start),
        };
        let runs = self.is_below(start, end);
        // Cranelift moves what doesn't change to the block before a loop, which should run only if the loop does.
        self.go_on_if(runs, exit, &[]);
        self.ins().jump(top, &[start.into()]);
        let index = self.builder.append_block_param(top, type_of(kind));
        self.builder.switch_to_block(top);
        self.define(local, index);
        self.open.push(Construct::For { top, exit, index, end, step });
    }

    pub(super) fn begin_while(&mut self) {
        let (top, exit) = (self.builder.create_block(), self.builder.create_block());
        self.ins().jump(top, []);
        self.builder.switch_to_block(top);
        self.open.push(Construct::While { top, exit });
    }

    pub(super) fn break_unless(&mut self, condition: Value) {
        let exit = self.open.iter().rev().find_map(|construct| match *construct {
            Construct::For { exit, .. } | Construct::While { exit, .. } => Some(exit),
            Construct::If { .. } => None,
        });
        let condition = self.read(condition);
        self.go_on_if(condition, exit.expect("a loop was begun"), &[]);
    }

    pub(super) fn end_construct(&mut self) {
        let past = match self.open.pop().expect("one was begun") {
            Construct::If { next } => {
                self.ins().jump(next, []);
                next
            }
            Construct::For { top, exit, index, end, step } => {
                let next = self.ins().iadd_imm_u(index, step as i64);
                let goes_on = self.is_below(next, end);
                self.ins().brif(goes_on, top, &[next.into()], exit, []);
                self.builder.seal_block(top);
                exit
            }
            Construct::While { top, exit } => {
                self.ins().jump(top, []);
                self.builder.seal_block(top);
                exit
            }
        };
        self.enter(past);
    }

    fn failure(&mut self) -> Block {
        *self.failure.get_or_insert_with(|| self.builder.create_block())
    }

    /// Passes on a failure that the runtime has recorded.
    pub(super) fn go_on_or_fail(&mut self, has_succeeded: ir::Value) {
        let failure = self.failure();
        self.go_on_if(has_succeeded, failure, &[]);
    }

    pub(super) fn check_status(&mut self, status: ir::Value) {
        let has_succeeded = self.ins().icmp_imm_u(IntCC::Equal, status, 0);
        self.go_on_or_fail(has_succeeded);
    }

    pub(super) fn fail_unless(&mut self, condition: Value, message: &Message) {
        let (condition, failure) = (self.read(condition), self.failure());
        let (next, fails) = (self.builder.create_block(), self.builder.create_block());
        self.branch(condition, next, fails, &[]);
        self.enter(fails);
        self.mark_rare();
        self.write("fut_fail_with", message);
        self.ins().jump(failure, []);
        self.enter(next);
    }

    /// Gives a message to a builtin, with each of its values as the widest of its kind.
    pub(super) fn write(&mut self, builtin: &str, Message { pieces, values, scratch }: &Message) {
        let cells = self.scratch_at(*scratch);
        for (at, &value) in values.iter().enumerate() {
            let (from, value) = (self.body.kind(value).element(), self.read(value));
            let wide = self.convert(value, from, if from.is_float() { Scalar::F64 } else { Scalar::I64 });
            self.store_cell(cells, at, wide);
        }
        let pieces = self.integer(I64, *pieces as i64);
        self.call_builtin(builtin, &[self.context, pieces, cells], None);
    }

    pub(super) fn call(&mut self, routine: Routine, arguments: &[Value], first: usize, scratch: usize) {
        let (results, function) = (&self.recording.routines[routine.0].results, self.routine(routine));
        let (arguments, cells) = (self.read_all(arguments), self.scratch_at(scratch));
        let arguments: Vec<_> =
            [self.context].into_iter().chain(arguments).chain(results.first().map(|_| cells)).collect();
        let call = self.ins().call(function, &arguments);
        self.check_status(self.builder.inst_results(call)[0]);
        for (at, &kind) in results.iter().enumerate() {
            let result = self.load_cell(cells, at, kind);
            self.define(first + at, result);
        }
    }

    pub(super) fn call_foreign(&mut self, function: &str, operands: &[Value], origin: Value, scratch: usize) {
        let (mut arguments, why, none) = (self.read_all(operands), self.scratch_at(scratch), self.integer(I64, 0));
        self.store_cell(why, 0, none);
        arguments.push(why);
        let kinds = operands.iter().map(|&operand| self.body.kind(operand)).chain([Kind::Text]);
        let params = kinds.map(|kind| parameter(type_of(kind), matches!(kind, Kind::Scalar(ty) if ty.is_signed())));
        let params = params.collect();
        let function = self.import(Symbol::Registered(function.to_owned()), |isa| Signature {
            params,
            ..signature(isa, [], Some(I32))
        });
        let call = self.ins().call(function, &arguments);
        let status = self.builder.inst_results(call)[0];
        self.when(status, |this| {
            this.mark_rare();
            let arguments = [this.context, this.read(origin), status, this.load_cell(why, 0, Kind::Text)];
            this.call_builtin("fut_fail_foreign", &arguments, None);
        });
        self.check_status(status);
    }

    pub(super) fn run(&mut self, &Job { routine, shared, own, own_cells, count, chunks, grain }: &Job) {
        let function = self.routine(routine);
        let mut arguments = vec![self.context, self.ins().func_addr(I64, function)];
        arguments.extend(self.read_all(&[shared, own, Value::size(own_cells), count, chunks, grain]));
        let status = self.ask("fut_run_chunks", &arguments, I32);
        self.check_status(status);
    }

    pub(super) fn finish(&mut self, results: &[Value]) {
        for (at, result) in self.read_all(results).into_iter().enumerate() {
            self.store_cell(self.results.expect("it has results"), at, result);
        }
        let success = self.integer(I32, 0);
        self.ins().return_(&[success]);
    }

    pub(super) fn clean_up(&mut self) {
        let Some(failure) = self.failure else { return };
        self.enter(failure);
        self.mark_rare();
        self.release_all();
        let status = self.integer(I32, 1);
        self.ins().return_(&[status]);
    }
}

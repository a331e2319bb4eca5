//! What must run in order waits in a queue, which strips fill and one tight loop empties.
//!
//! That loop has no branch for the iterations that do nothing, and many of its scattered accesses are under way at once.

use super::strip::Strip;
use super::wide::{Format, Vectors, Wide};
use super::{Edge, Run};
use crate::backend::code::{Kind, LoopHint, Value};
use crate::backend::lower::Lowering;
use crate::backend::lower::sweep::Loop;
use crate::backend::schedule::{Late, Stage, Variation, is_late};
use crate::ir::{Atom, Constant, ScalarOp, Var};
use crate::scalar::Scalar;

/// The queue is emptied once it has had this many iterations, which is a multiple of any number of lanes.
const BLOCK: usize = 256;
/// Without an instruction for it, lanes are listed so many at a time, from a table.
const GROUP: usize = 4;
/// Each hexadecimal digit is the number of ones in its position.
const ONES: u64 = 0x4332_3221_3221_2110;

pub(super) struct Queue<'q> {
    late: &'q Late,
    /// Room for the value of each varying input in each iteration.
    inputs: Vec<(Var, Value)>,
    /// The variable with the number of iterations so far.
    filled: Value,
    /// With a gate, room for the positions of those that passed it, and the variable with their number.
    list: Option<[Value; 2]>,
}

impl Lowering<'_, '_> {
    /// An empty queue, if the sweep needs one.
    pub(super) fn queue<'q>(&mut self, Run { lanes, .. }: Run<'q>) -> Option<Queue<'q>> {
        let late = lanes.late.as_ref()?;
        let varying = late.inputs.iter().filter(|&&var| lanes.analysis.of(var) == Variation::Varying);
        let inputs = varying.map(|&var| (var, self.code.scratch(Kind::Address(self.ty(var).element), BLOCK))).collect();
        let list = |_| {
            [self.code.scratch(Kind::Address(Scalar::I32), BLOCK + GROUP), self.code.variable(Kind::I64, Value::ZERO)]
        };
        Some(Queue { late, inputs, list: late.gate.map(list), filled: self.code.variable(Kind::I64, Value::ZERO) })
    }
}

impl Vectors<'_> {
    /// Appends the number of each lane of a mask, counted from `first`. It may write past them, to the last lane's place.
    fn list_lanes(&mut self, mask: &Wide, first: Value, [list, length]: [Value; 2]) {
        let first = self.code.scalar(ScalarOp::Convert, &[first], Scalar::I32);
        let append = |this: &mut Self, numbers: Value, count: Value| {
            this.code.store_vector(list, length, numbers);
            let count = this.code.scalar(ScalarOp::Convert, &[count], Scalar::I64);
            let longer = this.code.scalar(ScalarOp::Add, &[length, count], Scalar::I64);
            this.code.assign(length, longer);
        };
        if self.can_permute(Scalar::I32) {
            let (first, steps) = (self.splat(first, Scalar::I32), self.steps(Scalar::I32, 1));
            let (numbers, masks) = (self.binary(ScalarOp::Add, &first, &steps), self.mask_for(mask, Scalar::I32));
            for (numbers, mask) in numbers.registers.into_iter().zip(masks.registers) {
                let (kept, bits) = (self.code.predicated().compress(numbers, mask), self.code.bits(mask));
                let count = self.code.scalar(ScalarOp::CountOnes, &[bits], Scalar::I32);
                append(self, kept, count);
            }
            return;
        }
        let number = |ty, value: usize| Constant::integer(ty, value as i128);
        let set_in = |bits: usize| (0..GROUP).filter(move |lane| bits >> lane & 1 == 1).chain([0; GROUP]).take(GROUP);
        let table =
            self.code.table(&Vec::from_iter((0..1 << GROUP).flat_map(set_in).map(|it| number(Scalar::I32, it))));
        let (bits, word) = (self.bits(mask), |value| Value::Constant(number(Scalar::U64, value)));
        let lane = self.code.begin_for(word(0), word(self.format.lanes), GROUP, LoopHint::AsWritten);
        let mut on_words = |op, a, b| self.code.scalar(op, &[a, b], Scalar::U64);
        let own = on_words(ScalarOp::ShiftRightLogical, bits, lane);
        let own = on_words(ScalarOp::And, own, word((1 << GROUP) - 1));
        let row = on_words(ScalarOp::Multiply, own, word(GROUP));
        let count =
            on_words(ScalarOp::ShiftRightLogical, Value::Constant(Constant { ty: Scalar::U64, bits: ONES }), row);
        let count = on_words(ScalarOp::And, count, word(0xf));
        let (row, lane) = (
            self.code.scalar(ScalarOp::Convert, &[row], Scalar::I64),
            self.code.scalar(ScalarOp::Convert, &[lane], Scalar::I32),
        );
        let start = self.code.scalar(ScalarOp::Add, &[first, lane], Scalar::I32);
        let terms =
            [self.code.load_vector(table, row, Scalar::I32, GROUP), self.code.vector(&[start; GROUP], Scalar::I32)];
        let numbers = self.code.lanewise(ScalarOp::Add, &terms, Scalar::I32);
        append(self, numbers, count);
        self.code.end_loop();
    }

    /// A `u64` with a bit for each lane.
    fn bits(&mut self, mask: &Wide) -> Value {
        // No instruction takes the signs of 16-bit lanes.
        let ty = if self.format.mask == Scalar::I16 { Scalar::I8 } else { self.format.mask };
        let (registers, lanes) = (self.mask_for(mask, ty).registers, self.per_register(ty));
        registers.into_iter().enumerate().fold(Kind::Scalar(Scalar::U64).zero(), |lower, (at, register)| {
            let operands =
                [self.code.bits(register), Value::Constant(Constant::integer(Scalar::U64, (at * lanes) as i128))];
            let own = self.code.scalar(ScalarOp::ShiftLeft, &operands, Scalar::U64);
            self.code.scalar(ScalarOp::Or, &[lower, own], Scalar::U64)
        })
    }
}

impl Strip<'_, '_, '_> {
    /// Adds the strip's iterations to the queue, and empties that if it is full or they are the last.
    pub(super) fn enqueue(&mut self, run: Run<'_>, queue: &Queue<'_>, first: Value, edge: Edge) {
        let (Format { lanes, .. }, start) = (self.format, self.scalars.code.variable(Kind::I64, queue.filled));
        for &(var, room) in &queue.inputs {
            let values = self.wide(var.into());
            self.vectors().store(room, start, &values);
        }
        if let Some((gate, list)) = queue.late.gate.zip(queue.list) {
            let holds = self.wide(gate);
            let passes = self.active_among(holds);
            self.vectors().list_lanes(&passes, start, list);
        }
        let count = self.count_or_all();
        let scalars = &mut *self.scalars;
        scalars.increase(queue.filled, count);
        let (done, least) = (scalars.add(first, count), if let Edge::Idle(_) = edge { 1 } else { lanes });
        let left = scalars.arithmetic(ScalarOp::Subtract, run.end, done);
        let tests = [[left, Value::size(least)], [Value::size(BLOCK - lanes), queue.filled]];
        let [is_last, is_full] = tests.map(|[less, more]| scalars.test(ScalarOp::Less, less, more));
        let is_due = scalars.test(ScalarOp::Or, is_last, is_full);
        scalars.code.begin_if(is_due);
        self.empty(run, queue, first, start);
        self.scalars.code.end_if();
    }

    /// The present strip's iterations are in the queue from `start` on.
    fn empty(&mut self, run: Run<'_>, queue: &Queue<'_>, first: Value, start: Value) {
        let (around, length) = (self.scalars.views.clone(), queue.list.map_or(queue.filled, |[_, length]| length));
        let number = self.scalars.code.begin_for(Value::ZERO, length, 1, LoopHint::AsWritten);
        let place = queue.list.map_or(number, |[list, _]| {
            let place = self.scalars.code.load(list, number);
            self.scalars.code.scalar(ScalarOp::Convert, &[place], Scalar::I64)
        });
        let lane = self.scalars.arithmetic(ScalarOp::Subtract, place, start);
        for &var in queue.late.inputs.iter().filter(|&&var| self.analysis.of(var) != Variation::Uniform) {
            let value = match queue.inputs.iter().find(|it| it.0 == var) {
                Some(&(_, room)) => self.scalars.code.load(room, place),
                None => self.moved(Atom::from(var), self.scalars.value(var.into()), lane),
            };
            self.scalars.bind_scalar(var, value);
        }
        let index = self.scalars.add(first, lane);
        match run.state.position {
            Some(position) => {
                let row = self.scalars.add(position, number);
                self.scalars.iteration(run.it, run.state, index, row);
            }
            None => self.scalars.late_statements(run, queue.late, index),
        }
        self.scalars.code.end_loop();
        run.state.position.inspect(|&position| self.scalars.increase(position, length));
        [queue.filled, length].into_iter().for_each(|variable| self.scalars.code.assign(variable, Value::ZERO));
        self.scalars.views = around;
    }
}

impl Lowering<'_, '_> {
    fn late_statements(
        &mut self,
        Run { it: Loop { sweep, plans, .. }, lanes, state, .. }: Run<'_>,
        late: &Late,
        index: Value,
    ) {
        let (body, plan) = (&sweep.body.body, &plans[0]);
        late.gate.and_then(Atom::as_var).inspect(|&gate| self.bind_scalar(gate, Value::TRUE));
        let statements = body.statements.iter().zip(&plan.steps).zip(&lanes.stages).filter(|it| *it.1 == Stage::Late);
        statements.for_each(|((statement, step), _)| self.planned(statement, step));
        for (output, &row) in state.outputs.iter().zip(sweep.rows()).filter(|_| late.has_rows) {
            self.write_row(output.ready(), index, &self.view(row));
        }
        // What the lanes fold is in the lanes, so its junctions stay as they are.
        let next = sweep.each_fold().flat_map(|(fold, own)| {
            own.map(|at| if is_late(fold, lanes.has_scans) { body.results[at] } else { sweep.carried()[at].into() })
        });
        self.arrive(&state.junctions, &next.collect::<Vec<_>>(), &plan.exit, &plan.exit.drops);
    }
}

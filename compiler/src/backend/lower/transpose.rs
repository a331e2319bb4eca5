//! Copying a matrix whose columns are contiguous to one whose rows are, by square tiles that are turned in registers.

use super::Lowering;
use super::side::{Cpu, Side};
use super::view::{Source, View};
use crate::backend::code::{Kind, LoopHint, Routine, Value};
use crate::ir::ScalarOp::{And, Equal, LessEqual, Min, Subtract};
use crate::scalar::Scalar;

/// The side of a block of tiles, whose cache lines and pages are all used before the next block's.
const BLOCK: usize = 256;
const MOST_LANES: usize = 16;

impl Lowering<'_, '_> {
    /// Only a target with predicates shuffles across halves of a register in one instruction.
    fn tile_side(&self, element: Scalar) -> usize {
        ((if self.target().has_predicates { 32 } else { 16 }) / element.size()).min(MOST_LANES)
    }

    /// Begins a branch that copies a matrix if it is a transposition, and leaves its other side open. It says no, and
    /// emits nothing, if it can't be one.
    pub(super) fn begin_unless_transposed(&mut self, to: &View, from: &View) -> bool {
        if !self.side.is_cpu() || self.target().vector_bytes == 0 || !matches!(from.source, Source::Memory(_)) {
            return false;
        }
        let (side, steps) = (self.tile_side(to.element), [to.strides[1], from.strides[0]]);
        let is_short = to.dims.iter().any(|dim| dim.as_size().is_some_and(|it| it < side));
        let has_gaps = steps.iter().any(|&step| step.as_constant().is_some() && step != Value::ONE);
        if is_short || has_gaps || from.strides[1] == Value::ONE {
            return false;
        }
        let mut tests = Vec::from(steps.map(|step| self.test(Equal, step, Value::ONE)));
        tests.extend(to.dims.iter().map(|&dim| self.test(LessEqual, Value::size(side), dim)));
        let suits = tests.into_iter().fold(Value::TRUE, |all, one| self.test(And, all, one));
        let routine = self.transposer(to.element);
        self.code.begin_if(suits);
        let arguments = [self.address(to), self.address(from), to.strides[0], from.strides[1], to.dims[0], to.dims[1]];
        self.code.call(routine, &arguments);
        self.code.begin_else();
        true
    }

    /// It takes both addresses, the strides of the destination's rows and the source's columns, and the shape.
    fn transposer(&mut self, element: Scalar) -> Routine {
        let target = self.side.cpu().target;
        if let Some(&routine) = self.shared.transposers.get(&(element, target)) {
            return routine;
        }
        let params = [&[Kind::Address(element); 2][..], &[Kind::I64; 4]].concat();
        let routine = self.code.declare("transpose", &params, &[]);
        self.code.keep_apart(routine);
        let params = self.code.begin_routine(routine, target);
        Lowering::new(self.code, self.shared, Side::Cpu(Cpu { target, ..Cpu::default() })).transpose(element, &params);
        self.code.end_routine(&[]);
        self.shared.transposers.insert((element, target), routine);
        routine
    }

    fn transpose(&mut self, element: Scalar, params: &[Value]) {
        let &[to, from, row_stride, column_stride, rows, columns] = params else { unreachable!("it has six") };
        let (side, ty) = (self.tile_side(element), Scalar::signed_of(element.size()));
        let blocks =
            [rows, columns].map(|dim| (dim, self.code.begin_for(Value::ZERO, dim, BLOCK, LoopHint::AsWritten)));
        let [row, column] = blocks.map(|(dim, first)| {
            let end = self.add(first, Value::size(BLOCK));
            let (end, last) = (self.arithmetic(Min, end, dim), self.arithmetic(Subtract, dim, Value::size(side)));
            let at = self.code.begin_for(first, end, side, LoopHint::AsWritten);
            // The last tile overlaps the one before it.
            self.arithmetic(Min, at, last)
        });
        let offset = |this: &mut Self, line: Value, later: usize, stride: Value, along: Value| {
            let line = this.add(line, Value::size(later));
            let start = this.multiply(line, stride);
            this.add(start, along)
        };
        let mut lines = Vec::new();
        for later in 0..side {
            let offset = offset(self, column, later, column_stride, row);
            lines.push(self.code.load_vector(from, offset, ty, side));
        }
        // Each round interleaves the first half of the lines with the second.
        for _ in 0..side.ilog2() {
            let zipped = |at: usize| {
                let picks = Vec::from_iter((0..side).map(|lane| lane % 2 * side + (at % 2 * side + lane) / 2));
                self.code.shuffle([lines[at / 2], lines[(side + at) / 2]], &picks)
            };
            lines = (0..side).map(zipped).collect();
        }
        for (later, line) in lines.into_iter().enumerate() {
            let offset = offset(self, row, later, row_stride, column);
            self.code.store_vector(to, offset, line);
        }
        (0..4).for_each(|_| self.code.end_loop());
    }
}

//! How threads share the iterations of a nest that combines nothing.
//!
//! If those are light, finding the indices of each would take longer than the memory does. So a thread finds them once,
//! for a *strip* of a few iterations in one column of the last two axes.

use super::group::small;
use crate::backend::code::{Kind, LoopHint, Value};
use crate::backend::device_code::Worker;
use crate::backend::lower::Lowering;
use crate::backend::lower::view::View;
use crate::ir::ScalarOp;

/// With so many columns a warp has enough in one row, and a strip's rows are neighbours, which a stencil gains from.
const WIDE: Value = Value::size(32);
const LONGEST_STRIP: Value = Value::size(8);
/// Strips are shorter if they would leave fewer threads than this, unless that is tuned.
const ENOUGH_THREADS: Value = Value::size(1 << 17);
/// How many light iterations a thread takes at once if there is only one axis.
const LIGHT_ITEMS: Value = Value::size(4);

/// The axis of the rows, if there are strips.
fn axis_of_strips(extents: &[Value], is_light: bool) -> Option<usize> {
    extents.len().checked_sub(2).filter(|_| is_light)
}

impl Lowering<'_, '_> {
    /// On the host, the items of a launch, and what [`Self::each_iteration`] needs to know of them.
    pub(super) fn spread(
        &mut self,
        extents: &[Value],
        is_crossed: Option<Value>,
        is_light: bool,
    ) -> ((Value, Worker), Vec<Value>) {
        let Some(axis) = axis_of_strips(extents, is_light) else {
            let (items, patches) = self.patches(extents, is_crossed);
            return ((items, Worker::Thread(if is_light { LIGHT_ITEMS } else { Value::ONE })), patches);
        };
        let is_narrow = self.test(ScalarOp::Less, extents[axis + 1], WIDE);
        let are_apart = is_crossed.map_or(is_narrow, |is_crossed| self.test(ScalarOp::Or, is_crossed, is_narrow));
        let length = self.length_of_strips(extents);
        let least = self.divide_up(extents[axis], length);
        let height = self.height_of_patch(least);
        let shift = self.select(are_apart, height, Value::ZERO);
        let gap = self.arithmetic(ScalarOp::ShiftLeft, Value::ONE, shift);
        let (bands, mut folded) = (self.divide_up(least, gap), extents.to_vec());
        folded[axis] = self.multiply(bands, gap);
        let (items, patches) = self.patches(&folded, is_crossed);
        ((items, Worker::Thread(Value::ONE)), [vec![shift, length, folded[axis]], patches].concat())
    }

    fn length_of_strips(&mut self, extents: &[Value]) -> Value {
        let (iterations, threads) = (self.count_of(extents), self.code.device().threshold(ENOUGH_THREADS));
        let threads = self.arithmetic(ScalarOp::Max, threads, Value::ONE);
        let (each, _) = self.divide(iterations, threads);
        let each = self.arithmetic(ScalarOp::Min, each, LONGEST_STRIP);
        self.arithmetic(ScalarOp::Max, each, Value::ONE)
    }

    /// Has `emit` lower an iteration of an item, given its indices. The strips of a band of rows are interleaved.
    pub(super) fn each_iteration(
        &mut self,
        item: Value,
        (extents, is_light): (&[Value], bool),
        spread: &[View],
        emit: impl FnOnce(&mut Self, &[Value]),
    ) {
        let Some(axis) = axis_of_strips(extents, is_light) else { return self.at_item(item, extents, spread, emit) };
        let ([shift, length, rows], mut folded) = ([0, 1, 2].map(|at| spread[at].value()), extents.to_vec());
        folded[axis] = rows;
        self.at_item(item, &folded, &spread[3..], |this, indices| {
            let gap = this.arithmetic(ScalarOp::ShiftLeft, Value::ONE, shift);
            let mask = this.arithmetic(ScalarOp::Subtract, gap, Value::ONE);
            let in_band = this.arithmetic(ScalarOp::And, indices[axis], mask);
            let before = this.arithmetic(ScalarOp::Subtract, indices[axis], in_band);
            let band = this.multiply(before, length);
            let first = this.add(band, in_band);
            let end = this.add(extents[axis], mask);
            let left = this.arithmetic(ScalarOp::Subtract, end, first);
            let most = this.arithmetic(ScalarOp::ShiftRight, left, shift);
            let count = this.arithmetic(ScalarOp::Min, most, length);
            let (count, row) = (this.narrowed(count), this.code.variable(Kind::I64, first));
            this.code.begin_for(small(0), count, 1, LoopHint::Unrolled);
            let mut indices = indices.to_vec();
            indices[axis] = this.code.variable(Kind::I64, row);
            emit(this, &indices);
            this.increase(row, gap);
            this.code.end_loop();
        });
    }
}

//! The order in which threads go through a nest's iterations.
//!
//! It is row by row, unless one matrix is read down its columns while another is written along its rows. A group then takes
//! a *patch* of the last two axes, and so uses all of each cache line of both.

use crate::backend::code::Value;
use crate::backend::device_code::MOST_THREADS;
use crate::backend::lower::Lowering;
use crate::backend::lower::view::View;
use crate::ir::ScalarOp;

const SIDE: usize = MOST_THREADS.isqrt();

impl Lowering<'_, '_> {
    /// On the host, the number of items, and what [`Self::at_item`] needs to know of the patches if there may be any.
    pub(super) fn patches(&mut self, extents: &[Value], is_crossed: Option<Value>) -> (Value, Vec<Value>) {
        let (Some(is_crossed), Some((batches, &[rows, columns]))) = (is_crossed, extents.split_last_chunk()) else {
            return (self.count_of(extents), Vec::new());
        };
        // With few columns, a group has many rows as it is.
        let is_wide = self.test(ScalarOp::LessEqual, Value::size(2 * SIDE), columns);
        let has_patches = self.test(ScalarOp::And, is_crossed, is_wide);
        let height = self.height_of_patch(rows);
        let shifts = [height, Value::size(SIDE.ilog2() as usize)].map(|it| self.select(has_patches, it, Value::ZERO));
        let sides = shifts.map(|shift| self.arithmetic(ScalarOp::ShiftLeft, Value::ONE, shift));
        let counts = [self.divide_up(rows, sides[0]), self.divide_up(columns, sides[1])];
        (self.count_of(&[batches, &counts, &sides].concat()), [shifts, counts].concat())
    }

    /// As a shift.
    pub(super) fn height_of_patch(&mut self, rows: Value) -> Value {
        (0..SIDE.ilog2() as usize).fold(Value::ZERO, |height, shift| {
            let is_taller = self.test(ScalarOp::Less, Value::size(1 << shift), rows);
            self.select(is_taller, Value::size(shift + 1), height)
        })
    }

    /// Has `emit` lower the work of an item, given its indices, if it has any.
    pub(super) fn at_item(
        &mut self,
        mut item: Value,
        extents: &[Value],
        patches: &[View],
        emit: impl FnOnce(&mut Self, &[Value]),
    ) {
        let [row_shift, column_shift, down, across] = patches else {
            let indices = self.unravel(item, extents);
            return emit(self, &indices);
        };
        let (shifts, first) = ([row_shift.value(), column_shift.value()], extents.len() - 2);
        let mut within = [item; 2];
        for side in [1, 0] {
            let rest = self.arithmetic(ScalarOp::ShiftRight, item, shifts[side]);
            let whole = self.arithmetic(ScalarOp::ShiftLeft, rest, shifts[side]);
            (within[side], item) = (self.arithmetic(ScalarOp::Subtract, item, whole), rest);
        }
        let mut indices = self.unravel(item, &[&extents[..first], &[down.value(), across.value()]].concat());
        let mut is_inside = Value::TRUE;
        for side in [0, 1] {
            let corner = self.arithmetic(ScalarOp::ShiftLeft, indices[first + side], shifts[side]);
            indices[first + side] = self.add(corner, within[side]);
            let fits = self.test(ScalarOp::Less, indices[first + side], extents[first + side]);
            is_inside = self.test(ScalarOp::And, is_inside, fits);
        }
        self.code.begin_if(is_inside);
        emit(self, &indices);
        self.code.end_if();
    }
}

//! Bins that a group keeps in shared memory while it runs, as threads would queue for the few that there are.
//!
//! Where they fit several times, neighbouring threads use different copies. The copies of a bin are side by side.

use super::atomics::bits_of;
use crate::backend::code::{Kind, LoopHint, Value};
use crate::backend::device_code::{Atomic, Coordinate, Worker};
use crate::backend::lower::Lowering;
use crate::backend::lower::view::View;
use crate::backend::schedule::{Bins, Grid};
use crate::ir::ScalarOp;

const MOST_COPIES: usize = 32;

#[derive(Clone)]
pub(super) struct LocalBins {
    pub fits: Value,
    copies: Value,
    own_copy: Value,
    /// How many bins there are, or 0 if they don't fit.
    count: Value,
    /// For each component, the shared array, its operation, and the first of the bins that all groups have.
    components: Vec<(Value, ScalarOp, View)>,
}

fn is_local(grid: &Grid, bins: &Bins) -> bool {
    bins.may_be_local && grid.local_cells > 0
}

impl Lowering<'_, '_> {
    /// On the host, how many copies a group has of each set of bins that may be local. With any, groups should be few.
    pub(super) fn local_copies(&mut self, grid: &Grid, worker: &mut Worker) -> Vec<Value> {
        let copies = |bins: &Bins| {
            let count = self.elements(&self.view(bins.targets[0]).dims);
            let count = self.arithmetic(ScalarOp::Max, count, Value::ONE);
            let (most, _) = self.divide(Value::size(grid.local_cells), count);
            if let Worker::Thread(each) = worker {
                let fits = self.test(ScalarOp::Less, Value::ZERO, most);
                *each = self.select(fits, Value::size(i32::MAX as usize), *each);
            }
            self.arithmetic(ScalarOp::Min, most, Value::size(MOST_COPIES))
        };
        grid.bins.iter().filter(|bins| is_local(grid, bins)).map(copies).collect()
    }

    pub(super) fn begin_local_bins(&mut self, grid: &Grid, copies: Vec<View>) {
        let sets = grid.bins.iter().enumerate().filter(|(_, bins)| is_local(grid, bins));
        for ((at, bins), copies) in sets.zip(copies.iter().map(View::value)) {
            let (fits, thread) = (self.test(ScalarOp::Less, Value::ZERO, copies), self.coordinate(Coordinate::Thread));
            let (targets, divisor) = (self.views(&bins.targets), self.arithmetic(ScalarOp::Max, copies, Value::ONE));
            let (count, (_, own_copy)) = (self.elements(&targets[0].dims), self.divide(thread, divisor));
            let count = self.select(fits, count, Value::ZERO);
            let component = |(target, &op): (View, &ScalarOp)| {
                let first = View { dims: Vec::new(), strides: Vec::new(), ..target };
                (self.code.device().shared(first.element, grid.local_cells), op, first)
            };
            let components: Vec<_> = targets.into_iter().zip(bins.operations.iter().flatten()).map(component).collect();
            let (cells, neutral) = (self.multiply(count, copies), self.values(&bins.operator.neutral));
            self.in_stripes((Value::ZERO, cells), false, |this, cell| {
                components
                    .iter()
                    .zip(neutral)
                    .for_each(|((array, ..), neutral)| this.code.store(*array, cell, neutral));
            });
            self.code.device().barrier();
            self.side.thread_mut().bins[at].local = Some(LocalBins { fits, copies, own_copy, count, components });
        }
    }

    pub(super) fn add_to_local_bin(&mut self, local: &LocalBins, component: usize, offset: Value, value: Value) {
        let (array, op, View { element, .. }) = local.components[component];
        let first = self.multiply(offset, local.copies);
        let cell = View { offset: self.add(first, local.own_copy), ..View::strided(element, array, vec![], vec![]) };
        match op {
            ScalarOp::Add => _ = self.atomic(Atomic::Add(value), &cell),
            _ => self.swap_until_done(&cell, |this, old| this.code.scalar(op, &[old, value], element)),
        }
    }

    /// Combines each bin that the group has changed with the one that all groups have.
    pub(super) fn end_local_bins(&mut self) {
        for at in 0..self.side.thread().bins.len() {
            let Some(local) = self.side.thread_mut().bins[at].local.take() else { continue };
            self.code.device().barrier();
            self.in_stripes((Value::ZERO, local.count), false, |this, bin| {
                (0..local.components.len()).for_each(|component| this.hand_in(&local, (at, component), bin));
            });
        }
    }

    fn hand_in(&mut self, local: &LocalBins, (at, component): (usize, usize), bin: Value) {
        let (array, op, target) = &local.components[component];
        let (ty, neutral) = (target.element, self.blank_bin((at, component)).value());
        let (total, first) = (self.code.variable(Kind::Scalar(ty), neutral), self.multiply(bin, local.copies));
        let end = self.add(first, local.copies);
        let cell = self.code.begin_for(first, end, 1, LoopHint::None);
        let part = self.code.load(*array, cell);
        let sum = self.code.scalar(*op, &[total, part], ty);
        self.code.assign(total, sum);
        self.code.end_loop();
        let [now, before] = [total, neutral].map(|it| self.recast(it, ty, bits_of(ty)));
        let has_changed = self.test(ScalarOp::NotEqual, now, before);
        self.code.begin_if(has_changed);
        let place = View { offset: self.add(target.offset, bin), ..target.clone() };
        self.add_to_global_bin((at, component), place, total);
        self.code.end_if();
    }
}

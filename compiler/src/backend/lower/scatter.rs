//! A scatter that threads share. Each runs every iteration and keeps the writes to its own rows, so the result is the
//! sequential one. That pays where the writes are the cost, because they miss the cache.

use rustc_hash::FxHashSet;

use super::Lowering;
use super::sweep::{Loop, State};
use super::view::View;
use crate::backend::code::{Builtin, Kind, Value};
use crate::ir::{Constant, Index, ScalarOp, Var};
use crate::scalar::Scalar;

/// Smaller targets are taken to stay in the cache.
const LEAST_BYTES: usize = 32 << 20;
/// What a write to a larger one adds to the work of an iteration, as a factor.
const MISS: f64 = 8.0;

#[derive(Clone, Copy)]
pub(super) struct OwnedRows<'p> {
    pub targets: &'p FxHashSet<Var>,
    start: Value,
    end: Value,
}

impl<'p> Lowering<'_, 'p> {
    /// What a sweep's chunks divide: its iterations, or the rows of its targets.
    pub(super) fn extent(&mut self, it: Loop<'_>) -> Value {
        if !it.splits_targets {
            return self.value(it.sweep.count);
        }
        let longer = |most, &target: &Var| self.arithmetic(ScalarOp::Max, most, self.view(target.into()).dims[0]);
        it.sweep.carried().iter().fold(Value::ZERO, longer)
    }

    /// The work that threads can divide, and what each chunk adds.
    pub(super) fn scatter_work(&mut self, it: Loop<'_>, work: Value) -> (Value, Value) {
        let bytes = it.sweep.carried().iter().fold(Value::ZERO, |sum, &target| {
            let own = self.bytes(&self.view(target.into()));
            self.add(sum, own)
        });
        let [factor, none] = [MISS, 0.0].map(|it| Value::Constant(Constant::float(Scalar::F64, it)));
        let misses = self.test(ScalarOp::LessEqual, Value::size(LEAST_BYTES), bytes);
        let factor = self.code.scalar(ScalarOp::Select, &[misses, factor, none], Scalar::F64);
        let added = self.arithmetic(ScalarOp::Quotient, self.value(it.sweep.count), Value::size(4));
        (self.code.scalar(ScalarOp::Multiply, &[work, factor], Scalar::F64), added)
    }

    pub(super) fn own_rows(&mut self, it: Loop<'_>, state: &State, start: Value, end: Value) {
        let threads = self.schedules().of(it.sweep).threads.as_ref().expect("only threads split targets");
        self.side.cpu_mut().owned_rows = Some(OwnedRows { targets: &threads.scattered, start, end });
        self.iterate(it, state, Value::ZERO, self.value(it.sweep.count));
    }

    pub(super) fn write_if_owned(&mut self, rows: OwnedRows<'p>, row: Index, to: &View, from: &View) {
        let row = self.value(row.as_at().expect("a scatter writes at one position"));
        let tests = [self.test(ScalarOp::LessEqual, rows.start, row), self.test(ScalarOp::Less, row, rows.end)];
        let is_owned = self.test(ScalarOp::And, tests[0], tests[1]);
        if to.rank() > 0 {
            self.code.begin_if(is_owned);
            self.write(to, from);
            return self.code.end_if();
        }
        // A branch would often be guessed wrong.
        let (address, nowhere) = (self.address(to), self.code.scratch(Kind::Address(to.element), 1));
        let address = self.code.builtin(Builtin::Either(to.element), &[is_owned, address, nowhere]);
        self.code.store(address, Value::ZERO, from.value());
    }
}

//! The threads of a group combining their values, in order, through shared memory.
//!
//! Numbers of threads and places in shared memory are `i32`s here, on which a GPU is much quicker.

use crate::backend::code::{Kind, LoopHint, Value};
use crate::backend::device_code::{Coordinate, MOST_THREADS};
use crate::backend::lower::Lowering;
use crate::backend::lower::view::View;
use crate::backend::ownership::Plan;
use crate::ir::{Constant, Operator, ScalarOp};
use crate::scalar::Scalar;

/// An operator with its plan, or None for the count of the iterations that pass a guard.
pub(super) type Factor<'s> = Option<(&'s Operator, &'s Plan)>;

/// Operators side by side, as one kernel has them. They then share their barriers.
pub(super) struct Monoid<'s> {
    factors: Vec<Factor<'s>>,
    pub types: Vec<Scalar>,
    pub neutral: Vec<Value>,
    /// An array for each component, which has a run of places for each thread after place 0.
    pub shared: Vec<Value>,
    run: Value,
}

pub(super) fn small(value: usize) -> Value {
    Value::Constant(Constant::integer(Scalar::I32, value as i128))
}

impl Lowering<'_, '_> {
    pub(super) fn narrowed(&mut self, value: Value) -> Value {
        self.code.scalar(ScalarOp::Convert, &[value], Scalar::I32)
    }

    pub(super) fn on_small(&mut self, op: ScalarOp, a: Value, b: Value) -> Value {
        self.code.scalar(op, &[a, b], Scalar::I32)
    }

    /// This thread's number, and how many the group has.
    pub(super) fn small_coordinates(&mut self) -> [Value; 2] {
        [Coordinate::Thread, Coordinate::Threads].map(|coordinate| {
            let wide = self.coordinate(coordinate);
            self.narrowed(wide)
        })
    }

    /// The most that a thread gets if a group shares out a count, which is more than minus the number of threads.
    pub(super) fn per_thread(&mut self, count: Value) -> Value {
        let threads = self.coordinate(Coordinate::Threads);
        let (spare, shift) = (
            self.arithmetic(ScalarOp::Subtract, threads, Value::ONE),
            self.code.scalar(ScalarOp::TrailingZeros, &[threads], Scalar::I32),
        );
        let (padded, shift) = (self.add(count, spare), self.code.scalar(ScalarOp::Convert, &[shift], Scalar::I64));
        self.arithmetic(ScalarOp::ShiftRight, padded, shift)
    }

    /// It has room for a full group with runs of `longest_run`.
    pub(super) fn monoid<'s>(&mut self, factors: &[Factor<'s>], (run, longest_run): (Value, usize)) -> Monoid<'s> {
        let count = || vec![View::scalar(Scalar::I64, Value::ZERO)];
        let neutral: Vec<View> =
            factors.iter().flat_map(|it| it.map_or_else(count, |it| self.views(&it.0.neutral))).collect();
        let types: Vec<Scalar> = neutral.iter().map(|it| it.element).collect();
        let shared = types.iter().map(|&ty| self.code.device().shared(ty, MOST_THREADS * longest_run + 1)).collect();
        Monoid { factors: factors.to_vec(), types, neutral: neutral.iter().map(View::value).collect(), shared, run }
    }

    /// The last place of a thread's run, through which it shares a value.
    fn place_of(&mut self, monoid: &Monoid<'_>, thread: Value) -> Value {
        let next = self.on_small(ScalarOp::Add, thread, small(1));
        self.on_small(ScalarOp::Multiply, next, monoid.run)
    }

    pub(super) fn shared_by(&mut self, monoid: &Monoid<'_>, thread: Value) -> Vec<Value> {
        let place = self.place_of(monoid, thread);
        self.load_all(&monoid.shared, place)
    }

    pub(super) fn share_own(&mut self, monoid: &Monoid<'_>, values: &[Value]) {
        let [thread, _] = self.small_coordinates();
        let place = self.place_of(monoid, thread);
        self.store_all(&monoid.shared, place, values);
    }

    pub(super) fn variables(&mut self, monoid: &Monoid<'_>, values: &[Value]) -> Vec<Value> {
        monoid.types.iter().zip(values).map(|(&ty, &value)| self.code.variable(Kind::Scalar(ty), value)).collect()
    }

    pub(super) fn assign_all(&mut self, variables: &[Value], values: &[Value]) {
        variables.iter().zip(values).for_each(|(&variable, &value)| self.code.assign(variable, value));
    }

    /// Gives variables the neutral element unless a condition holds.
    pub(super) fn neutral_unless(&mut self, condition: Value, monoid: &Monoid<'_>, variables: &[Value]) {
        self.code.begin_if(condition);
        self.code.begin_else();
        self.assign_all(variables, &monoid.neutral);
        self.code.end_if();
    }

    /// Combines values into variables, from the right.
    pub(super) fn absorb(&mut self, monoid: &Monoid<'_>, variables: &[Value], values: &[Value]) {
        let mut end = 0;
        for factor in &monoid.factors {
            let own = end..end + factor.map_or(1, |it| it.0.neutral.len());
            end = own.end;
            let (variables, values) = (&variables[own.clone()], &values[own]);
            match factor {
                Some((operator, plan)) => self.attempt(|this| this.combine_into(operator, plan, variables, values)),
                None => self.increase(variables[0], values[0]),
            }
        }
    }

    /// New variables with two values combined.
    pub(super) fn joined(&mut self, monoid: &Monoid<'_>, left: &[Value], right: &[Value]) -> Vec<Value> {
        let sum = self.variables(monoid, left);
        self.absorb(monoid, &sum, right);
        sum
    }

    pub(super) fn load_all(&mut self, arrays: &[Value], at: Value) -> Vec<Value> {
        arrays.iter().map(|&array| self.code.load(array, at)).collect()
    }

    pub(super) fn store_all(&mut self, arrays: &[Value], at: Value, values: &[Value]) {
        arrays.iter().zip(values).for_each(|(&array, &value)| self.code.store(array, at, value));
    }

    /// Shares each thread's values, and then lowers a round for distance 1, and for 2, 4 and so on below `count`. That
    /// gets the thread's number, the distance, and variables with what the thread has shared.
    fn in_rounds(
        &mut self,
        monoid: &Monoid<'_>,
        (values, count): (&[Value], Value),
        round: impl FnOnce(&mut Self, Value, Value, &[Value]),
    ) {
        let [thread, _] = self.small_coordinates();
        self.share_own(monoid, values);
        self.code.device().barrier();
        let distance = self.code.variable(Kind::Scalar(Scalar::I32), small(1));
        // PoCL's time to compile doubles with each loop that has a barrier and may not run.
        self.code.begin_while();
        // PoCL may take what a loop made of uniform values for uniform itself, and keep one thread's across a barrier.
        let own = self.shared_by(monoid, thread);
        let own = self.variables(monoid, &own);
        round(self, thread, distance, &own);
        self.code.device().barrier();
        let twice = self.on_small(ScalarOp::Add, distance, distance);
        self.code.assign(distance, twice);
        let goes_on = self.test(ScalarOp::Less, distance, count);
        self.code.break_unless(goes_on);
        self.code.end_loop();
    }

    /// Gives every thread the total.
    pub(super) fn reduce_group(&mut self, monoid: &Monoid<'_>, values: &[Value]) -> Vec<Value> {
        let [_, threads] = self.small_coordinates();
        self.reduce_first(monoid, values, threads)
    }

    /// The same, where only the first `count` threads have more than the neutral element.
    fn reduce_first(&mut self, monoid: &Monoid<'_>, values: &[Value], count: Value) -> Vec<Value> {
        self.in_rounds(monoid, (values, count), |this, thread, distance, own| {
            let span = this.on_small(ScalarOp::Add, distance, distance);
            let mask = this.on_small(ScalarOp::Subtract, span, small(1));
            let within = this.on_small(ScalarOp::And, thread, mask);
            let is_first = this.test(ScalarOp::Equal, within, small(0));
            let other = this.on_small(ScalarOp::Add, thread, distance);
            let has_other = this.test(ScalarOp::Less, other, count);
            let combines = this.test(ScalarOp::And, is_first, has_other);
            this.code.begin_if(combines);
            let later = this.shared_by(monoid, other);
            this.absorb(monoid, own, &later);
            this.share_own(monoid, own);
            this.code.end_if();
        });
        let total = self.shared_by(monoid, small(0));
        self.code.device().barrier();
        total
    }

    /// Gives each thread `running` combined with the values of the threads before it, and then adds all to `running`.
    pub(super) fn scan_group(&mut self, monoid: &Monoid<'_>, running: &[Value], values: &[Value]) -> Vec<Value> {
        let [thread, threads] = self.small_coordinates();
        self.in_rounds(monoid, (values, threads), |this, thread, distance, own| {
            let has_earlier = this.test(ScalarOp::LessEqual, distance, thread);
            this.code.begin_if(has_earlier);
            let other = this.on_small(ScalarOp::Subtract, thread, distance);
            let earlier = this.shared_by(monoid, other);
            let sum = this.joined(monoid, &earlier, own);
            this.assign_all(own, &sum);
            this.code.end_if();
            this.code.device().barrier();
            this.share_own(monoid, own);
        });
        let before = self.variables(monoid, running);
        for (variables, count) in [(&before[..], thread), (running, threads)] {
            let has_any = self.test(ScalarOp::Less, small(0), count);
            let last = self.on_small(ScalarOp::Subtract, count, small(1));
            self.code.begin_if(has_any);
            let total = self.shared_by(monoid, last);
            self.absorb(monoid, variables, &total);
            self.code.end_if();
        }
        self.code.device().barrier();
        before
    }

    /// Gives every thread the total of the `count` elements from `first` on that `load` gives.
    pub(super) fn reduce_range(
        &mut self,
        monoid: &Monoid<'_>,
        (first, count): (Value, Value),
        load: impl FnOnce(&mut Self, Value) -> Vec<Value>,
    ) -> Vec<Value> {
        let threads = self.coordinate(Coordinate::Threads);
        let (each, end) = (self.per_thread(count), self.add(first, count));
        let thread = self.coordinate(Coordinate::Thread);
        let (start, end) = self.share_of(first, end, each, thread);
        let own = self.variables(monoid, &monoid.neutral);
        let at = self.code.begin_for(start, end, 1, LoopHint::None);
        let values = load(self, at);
        self.absorb(monoid, &own, &values);
        self.code.end_loop();
        let busy = self.arithmetic(ScalarOp::Min, count, threads);
        let busy = self.narrowed(busy);
        self.reduce_first(monoid, &own, busy)
    }

    /// The start and the end of one of the shares, each of a given length, into which a range is cut.
    pub(super) fn share_of(&mut self, start: Value, end: Value, length: Value, share: Value) -> (Value, Value) {
        let before = self.multiply(share, length);
        let first = self.add(start, before);
        let last = self.add(first, length);
        (self.arithmetic(ScalarOp::Min, first, end), self.arithmetic(ScalarOp::Min, last, end))
    }
}

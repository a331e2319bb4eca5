//! The threads of a group combining their values, in order, through shared memory.

use crate::backend::code::{Kind, LoopHint, Value};
use crate::backend::device_code::{Coordinate, MOST_THREADS};
use crate::backend::lower::Lowering;
use crate::backend::lower::view::View;
use crate::backend::ownership::Plan;
use crate::ir::{Operator, ScalarOp};
use crate::scalar::Scalar;

/// An operator as one kernel has it.
pub(super) struct Monoid<'s> {
    /// None for the count of the iterations that pass a guard.
    operator: Option<(&'s Operator, &'s Plan)>,
    types: Vec<Scalar>,
    pub neutral: Vec<Value>,
    /// An array for each component, with an element for each thread.
    shared: Vec<Value>,
}

impl Lowering<'_, '_> {
    pub(super) fn monoid<'s>(&mut self, operator: Option<(&'s Operator, &'s Plan)>) -> Monoid<'s> {
        let neutral = operator.map_or(vec![View::scalar(Scalar::I64, Value::ZERO)], |it| self.views(&it.0.neutral));
        let types: Vec<Scalar> = neutral.iter().map(|it| it.element).collect();
        let shared = types.iter().map(|&ty| self.code.device().shared(ty, MOST_THREADS)).collect();
        Monoid { operator, types, neutral: neutral.iter().map(View::value).collect(), shared }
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
        match monoid.operator {
            Some((operator, plan)) => self.attempt(|this| this.combine_into(operator, plan, variables, values)),
            None => self.increase(variables[0], values[0]),
        }
    }

    pub(super) fn load_all(&mut self, arrays: &[Value], at: Value) -> Vec<Value> {
        arrays.iter().map(|&array| self.code.load(array, at)).collect()
    }

    pub(super) fn store_all(&mut self, arrays: &[Value], at: Value, values: &[Value]) {
        arrays.iter().zip(values).for_each(|(&array, &value)| self.code.store(array, at, value));
    }

    /// Shares each thread's values, and then lowers a round for each distance 1, 2, 4 and so on. That gets the thread's
    /// number, the distance, and variables with what the thread has shared.
    fn in_rounds(
        &mut self,
        monoid: &Monoid<'_>,
        values: &[Value],
        round: impl FnOnce(&mut Self, Value, Value, &[Value]),
    ) {
        let (thread, threads) = (self.coordinate(Coordinate::Thread), self.coordinate(Coordinate::Threads));
        self.store_all(&monoid.shared, thread, values);
        self.code.device().barrier();
        let distance = self.code.variable(Kind::I64, Value::ONE);
        self.begin_while_below(distance, threads);
        // PoCL may take what a loop made of uniform values for uniform itself, and keep one thread's across a barrier.
        let own = self.load_all(&monoid.shared, thread);
        let own = self.variables(monoid, &own);
        round(self, thread, distance, &own);
        self.code.device().barrier();
        self.increase(distance, distance);
        self.code.end_loop();
    }

    /// Gives every thread the total.
    pub(super) fn reduce_group(&mut self, monoid: &Monoid<'_>, values: &[Value]) -> Vec<Value> {
        self.in_rounds(monoid, values, |this, thread, distance, own| {
            let span = this.add(distance, distance);
            let mask = this.arithmetic(ScalarOp::Subtract, span, Value::ONE);
            let within = this.arithmetic(ScalarOp::And, thread, mask);
            let is_first = this.test(ScalarOp::Equal, within, Value::ZERO);
            this.code.begin_if(is_first);
            let other = this.add(thread, distance);
            let later = this.load_all(&monoid.shared, other);
            this.absorb(monoid, own, &later);
            this.store_all(&monoid.shared, thread, own);
            this.code.end_if();
        });
        let total = self.load_all(&monoid.shared, Value::ZERO);
        self.code.device().barrier();
        total
    }

    /// Gives each thread `running` combined with the values of the threads before it, and then adds all to `running`.
    pub(super) fn scan_group(&mut self, monoid: &Monoid<'_>, running: &[Value], values: &[Value]) -> Vec<Value> {
        self.in_rounds(monoid, values, |this, thread, distance, own| {
            let has_earlier = this.test(ScalarOp::LessEqual, distance, thread);
            this.code.begin_if(has_earlier);
            let other = this.arithmetic(ScalarOp::Subtract, thread, distance);
            let earlier = this.load_all(&monoid.shared, other);
            let sum = this.variables(monoid, &earlier);
            this.absorb(monoid, &sum, own);
            this.assign_all(own, &sum);
            this.code.end_if();
            this.code.device().barrier();
            this.store_all(&monoid.shared, thread, own);
        });
        let before = self.variables(monoid, running);
        for (variables, threads) in [(&before[..], Coordinate::Thread), (running, Coordinate::Threads)] {
            let threads = self.coordinate(threads);
            let (has_any, last) = (
                self.test(ScalarOp::Less, Value::ZERO, threads),
                self.arithmetic(ScalarOp::Subtract, threads, Value::ONE),
            );
            self.code.begin_if(has_any);
            let total = self.load_all(&monoid.shared, last);
            self.absorb(monoid, variables, &total);
            self.code.end_if();
        }
        self.code.device().barrier();
        before
    }

    /// Gives every thread the total of `count` elements of some arrays, from `first` on.
    pub(super) fn reduce_range(
        &mut self,
        monoid: &Monoid<'_>,
        arrays: &[Value],
        first: Value,
        count: Value,
    ) -> Vec<Value> {
        let threads = self.coordinate(Coordinate::Threads);
        let (each, end) = (self.divide_up(count, threads), self.add(first, count));
        let thread = self.coordinate(Coordinate::Thread);
        let (start, end) = self.share_of(first, end, each, thread);
        let own = self.variables(monoid, &monoid.neutral);
        let at = self.code.begin_for(start, end, 1, LoopHint::None);
        let values = self.load_all(arrays, at);
        self.absorb(monoid, &own, &values);
        self.code.end_loop();
        self.reduce_group(monoid, &own)
    }

    /// The start and the end of one of the shares, each of a given length, into which a range is cut.
    pub(super) fn share_of(&mut self, start: Value, end: Value, length: Value, share: Value) -> (Value, Value) {
        let before = self.multiply(share, length);
        let first = self.add(start, before);
        let last = self.add(first, length);
        (self.arithmetic(ScalarOp::Min, first, end), self.arithmetic(ScalarOp::Min, last, end))
    }
}

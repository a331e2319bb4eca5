//! A chunk whose iterations must be combined in order.
//!
//! Threads run the iterations in stripes, so that their loads and stores coalesce. What iteration `i` adds goes to place
//! `i + 1` in shared memory, where each thread combines a *run* of consecutive places.

use super::folds::{Pass, Role, Running};
use super::group::Monoid;
use super::relay::Relay;
use crate::backend::code::{LoopHint, Value};
use crate::backend::device_code::Coordinate;
use crate::backend::lower::Lowering;
use crate::backend::lower::sweep::State;
use crate::backend::lower::view::View;
use crate::ir::ScalarOp;

/// The first iteration of a chunk, and the one after its last.
type Chunk = (Value, Value);

impl Lowering<'_, '_> {
    pub(super) fn run_length(&mut self, (start, end): Chunk) -> Value {
        let (length, threads) = (self.arithmetic(ScalarOp::Subtract, end, start), self.coordinate(Coordinate::Threads));
        let length = self.arithmetic(ScalarOp::Max, length, Value::ONE);
        self.divide_up(length, threads)
    }

    /// Runs the chunk's iterations, and leaves the totals of the parts that have an order.
    pub(super) fn through_stages(
        &mut self,
        (pass, state, parts): (&Pass<'_>, &State, &[Running<'_>]),
        chunk: Chunk,
        relay: Option<Relay>,
        is_light: bool,
    ) {
        let [scans, ordered] = [Role::Scan, Role::Ordered].map(|role| parts.iter().find(|part| part.role == role));
        let guard = pass.it.guard();
        if let Some(((preview, relay), scans)) = pass.preview.zip(relay).zip(scans) {
            let added = self.begin_pass(preview, guard, &[], &[]);
            let mut variables: Vec<Value> =
                added.junctions.iter().map(|it| it.fields[0]).chain(added.position).collect();
            variables.truncate(scans.own.len());
            let staged = Some((&scans.monoid, &variables[..]));
            self.stage(staged, chunk, is_light, |this, index| this.step(preview, guard, &added, index));
            self.scan_places(scans, &relay);
        }
        self.stage(ordered.map(|part| (&part.monoid, &part.own[..])), chunk, is_light, |this, index| {
            let place = this.arithmetic(ScalarOp::Subtract, index, chunk.0);
            scans.inspect(|scans| this.foresee(pass, scans, place));
            this.step(pass.it, guard, state, index);
            this.foreseen.clear();
        });
        if let Some(part) = ordered {
            let sum = self.scan_own_run(&part.monoid);
            let added = self.reduce_group(&part.monoid, &sum);
            self.absorb(&part.monoid, &part.total, &added);
        }
    }

    /// Runs each iteration with any variables set to the neutral element, and puts what it makes of them in its place.
    fn stage(
        &mut self,
        staged: Option<(&Monoid<'_>, &[Value])>,
        chunk: Chunk,
        is_light: bool,
        step: impl FnOnce(&mut Self, Value),
    ) {
        let before = self.arithmetic(ScalarOp::Subtract, chunk.0, Value::ONE);
        self.in_stripes(chunk, is_light, |this, index| {
            staged.inspect(|(monoid, variables)| this.assign_all(variables, &monoid.neutral));
            this.attempt(|this| step(this, index));
            let place = this.arithmetic(ScalarOp::Subtract, index, before);
            staged.inspect(|(monoid, variables)| this.store_place(monoid, place, variables));
        });
        let Some((monoid, _)) = staged else { return };
        // The runs have at most one spare place for each thread.
        let (thread, threads) = (self.coordinate(Coordinate::Thread), self.coordinate(Coordinate::Threads));
        let (first_spare, last) =
            (self.arithmetic(ScalarOp::Subtract, chunk.1, before), self.multiply(threads, monoid.run));
        let place = self.add(first_spare, thread);
        let is_spare = self.test(ScalarOp::LessEqual, place, last);
        self.code.begin_if(is_spare);
        self.store_place(monoid, place, &monoid.neutral);
        self.code.end_if();
        self.code.device().barrier();
    }

    /// Gives each place the total of its segment up to there.
    fn scan_places(&mut self, Running { monoid, total, .. }: &Running<'_>, relay: &Relay) {
        let sum = self.scan_own_run(monoid);
        let within_chunk = self.scan_group(monoid, total, &sum);
        let earlier = self.pass_total_on(relay, monoid, total);
        let before = self.joined(monoid, &earlier, &within_chunk);
        self.share_own(monoid, &sum);
        self.once(Value::TRUE, |this| this.store_place(monoid, Value::ZERO, &before));
        let place = self.begin_own_run(monoid, 0);
        let within_run = self.load_place(monoid, place);
        let so_far = self.joined(monoid, &before, &within_run);
        self.store_place(monoid, place, &so_far);
        self.code.end_loop();
        self.code.device().barrier();
    }

    /// Begins a loop over the places of this thread's run, after the first `skipped`.
    fn begin_own_run(&mut self, monoid: &Monoid<'_>, skipped: usize) -> Value {
        let thread = self.coordinate(Coordinate::Thread);
        let before = self.multiply(thread, monoid.run);
        let first = self.add(before, Value::ONE);
        let step = self.code.begin_for(Value::size(skipped), monoid.run, 1, LoopHint::None);
        self.add(first, step)
    }

    /// Gives each place of this thread's run the total of the run up to there, and gives that of the last.
    fn scan_own_run(&mut self, monoid: &Monoid<'_>) -> Vec<Value> {
        let thread = self.coordinate(Coordinate::Thread);
        let before = self.multiply(thread, monoid.run);
        let first = self.add(before, Value::ONE);
        let first = self.load_place(monoid, first);
        let sum = self.variables(monoid, &first);
        let place = self.begin_own_run(monoid, 1);
        let next = self.load_place(monoid, place);
        self.absorb(monoid, &sum, &next);
        self.store_place(monoid, place, &sum);
        self.code.end_loop();
        self.shared_by(monoid, thread)
    }

    /// Gives an iteration the scans' values from before and after it. What would compute the latter again is then unused.
    fn foresee(&mut self, pass: &Pass<'_>, part: &Running<'_>, place: Value) {
        let next = self.add(place, Value::ONE);
        let [before, after] = [place, next].map(|place| self.load_place(&part.monoid, place));
        self.assign_all(&part.own, &before);
        let lambda = &pass.it.sweep.body;
        for (&at, value) in part.positions.iter().zip(after) {
            // A carried value that is passed on as another component must keep its own value.
            if let Some(var) = lambda.body.results[at].as_var().filter(|var| !lambda.params.contains(var)) {
                self.foreseen.insert(var, View::scalar(self.ty(var).element, value));
            }
        }
    }
}

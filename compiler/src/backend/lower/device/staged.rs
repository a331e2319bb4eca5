//! A chunk whose iterations must be combined in order.
//!
//! Threads run the iterations in stripes, so that their loads and stores coalesce. What iteration `i` adds goes to place
//! `i + 1` in shared memory, where each thread combines a *run* of consecutive places.

use super::folds::{Pass, Role, Running};
use super::group::{Monoid, small};
use super::relay::Relay;
use crate::backend::code::{LoopHint, Value};
use crate::backend::device_code::{Coordinate, MOST_THREADS};
use crate::backend::lower::Lowering;
use crate::backend::lower::sweep::{Loop, State};
use crate::backend::lower::view::View;
use crate::ir::ScalarOp;
use crate::scalar::Scalar;

pub(super) struct Chunk {
    start: Value,
    length: Value,
    /// The length of each run, as an `i32`.
    pub run: Value,
    pub longest_run: usize,
    /// For light iterations, whether a full group has the longest runs.
    is_full: Option<Value>,
}

impl Lowering<'_, '_> {
    pub(super) fn chunk(&mut self, (start, end): (Value, Value), longest_run: usize, is_light: bool) -> Chunk {
        let (length, room) = (self.arithmetic(ScalarOp::Subtract, end, start), Value::size(MOST_THREADS * longest_run));
        let [least, most] = [length, room].map(|count| self.per_thread(count));
        // Runs of an odd length begin in different banks.
        let odd = self.arithmetic(ScalarOp::Or, least, Value::ONE);
        let (run, threads) = (self.arithmetic(ScalarOp::Min, odd, most), self.coordinate(Coordinate::Threads));
        let is_full = is_light.then(|| self.all_equal(&[length, threads], &[room, Value::size(MOST_THREADS)]));
        Chunk { start, length, run: self.narrowed(run), longest_run, is_full }
    }

    /// Lowers something that has no barrier, given the length of a run if the chunk is known to be full. With that constant,
    /// the arithmetic on places goes away, which would otherwise take longer than the memory does.
    fn full_or_not(&mut self, chunk: &Chunk, lower: impl Fn(&mut Self, Option<Value>)) {
        let Some(is_full) = chunk.is_full else { return lower(self, None) };
        self.code.begin_if(is_full);
        lower(self, Some(small(chunk.longest_run)));
        self.code.begin_else();
        lower(self, None);
        self.code.end_if();
    }

    /// Runs the chunk's iterations, and leaves the totals of the parts that have an order.
    pub(super) fn through_stages(
        &mut self,
        (pass, state, parts): (&Pass<'_>, &State, &[Running<'_>]),
        chunk: &Chunk,
        relay: Option<Relay>,
    ) {
        let [scans, ordered] = [Role::Scan, Role::Ordered].map(|role| parts.iter().find(|part| part.role == role));
        let guard = pass.it.guard();
        if let Some(((preview, relay), scans)) = pass.preview.zip(relay).zip(scans) {
            self.stage_preview(preview, pass, scans, chunk);
            self.scan_places(scans, chunk, &relay);
            // A failed thread adds nothing, so later totals are not the program's, and might index anywhere.
            self.code.device().notice_failure();
        }
        self.stage(ordered.map(|part| (&part.monoid, &part.own[..])), chunk, |this, index, place| {
            scans.inspect(|scans| this.foresee(pass, scans, place));
            this.step(pass.it, guard, state, index);
            this.side.thread_mut().foreseen.clear();
        });
        if let Some(part) = ordered {
            let sum = self.scan_own_run(&part.monoid, chunk);
            let added = self.reduce_group(&part.monoid, &sum);
            self.absorb(&part.monoid, &part.total, &added);
        }
    }

    /// Puts what each iteration adds to the scans in its place.
    fn stage_preview(&mut self, preview: Loop<'_>, pass: &Pass<'_>, scans: &Running<'_>, chunk: &Chunk) {
        let guard = pass.it.guard();
        let added = self.begin_pass(preview, guard, &[], &[]);
        let mut variables: Vec<Value> = added.junctions.iter().map(|it| it.fields[0]).chain(added.position).collect();
        variables.truncate(scans.own.len());
        self.stage(Some((&scans.monoid, &variables)), chunk, |this, index, _| this.step(preview, guard, &added, index));
    }

    /// Posts the chunk's own total of the scans, and does nothing else.
    pub(super) fn post_total(&mut self, pass: &Pass<'_>, scans: &Running<'_>, chunk: &Chunk, relay: &Relay) {
        self.stage_preview(pass.preview.expect("a scan has a preview"), pass, scans, chunk);
        let sum = self.scan_own_run(&scans.monoid, chunk);
        let added = self.reduce_group(&scans.monoid, &sum);
        let total = self.joined(&scans.monoid, &scans.total, &added);
        self.once(Value::TRUE, |this| this.post(relay, &scans.monoid.types, &total));
    }

    /// Runs each iteration with any variables set to the neutral element, and puts what it makes of them in its place.
    /// `step` gets its index and that place.
    fn stage(
        &mut self,
        staged: Option<(&Monoid<'_>, &[Value])>,
        chunk: &Chunk,
        step: impl Fn(&mut Self, Value, Value),
    ) {
        let ([thread, threads], wide_thread) = (self.small_coordinates(), self.coordinate(Coordinate::Thread));
        let (first, first_place) = (self.add(chunk.start, wide_thread), self.on_small(ScalarOp::Add, thread, small(1)));
        let left = self.arithmetic(ScalarOp::Subtract, chunk.length, wide_thread);
        self.full_or_not(chunk, |this, full_run| {
            let rounds = this.per_thread(left);
            let (rounds, threads) = full_run.map_or((this.narrowed(rounds), threads), |run| (run, small(MOST_THREADS)));
            let hint = if chunk.is_full.is_some() && full_run.is_none() { LoopHint::Unrolled } else { LoopHint::None };
            let round = this.code.begin_for(small(0), rounds, 1, hint);
            let distance = this.on_small(ScalarOp::Multiply, round, threads);
            let wide_distance = this.code.scalar(ScalarOp::Convert, &[distance], Scalar::I64);
            let (index, place) = (this.add(first, wide_distance), this.on_small(ScalarOp::Add, first_place, distance));
            staged.inspect(|(monoid, variables)| this.assign_all(variables, &monoid.neutral));
            this.attempt(|this| step(this, index, place));
            staged.inspect(|(monoid, variables)| this.store_all(&monoid.shared, place, variables));
            this.code.end_loop();
            if let (Some((monoid, _)), None) = (staged, full_run) {
                let round = this.code.begin_for(rounds, chunk.run, 1, LoopHint::None);
                let distance = this.on_small(ScalarOp::Multiply, round, threads);
                let spare = this.on_small(ScalarOp::Add, first_place, distance);
                this.store_all(&monoid.shared, spare, &monoid.neutral);
                this.code.end_loop();
            }
        });
        staged.inspect(|_| self.code.device().barrier());
    }

    /// Gives each place the total of its segment up to there.
    fn scan_places(&mut self, Running { monoid, total, .. }: &Running<'_>, chunk: &Chunk, relay: &Relay) {
        let sum = self.scan_own_run(monoid, chunk);
        let within_chunk = self.scan_group(monoid, total, &sum);
        let earlier = self.pass_total_on(relay, monoid, total);
        let before = self.joined(monoid, &earlier, &within_chunk);
        self.share_own(monoid, &sum);
        self.once(Value::TRUE, |this| this.store_all(&monoid.shared, small(0), &before));
        self.along_own_run(chunk, 0, |this, place| {
            let within_run = this.load_all(&monoid.shared, place);
            let so_far = this.joined(monoid, &before, &within_run);
            this.store_all(&monoid.shared, place, &so_far);
        });
        self.code.device().barrier();
    }

    fn start_of_own_run(&mut self, run: Value) -> Value {
        let [thread, _] = self.small_coordinates();
        let before = self.on_small(ScalarOp::Multiply, thread, run);
        self.on_small(ScalarOp::Add, before, small(1))
    }

    /// A loop over the places of this thread's run, after the first `skipped`.
    fn along_own_run(&mut self, chunk: &Chunk, skipped: usize, body: impl Fn(&mut Self, Value)) {
        self.full_or_not(chunk, |this, full_run| {
            let run = full_run.unwrap_or(chunk.run);
            let first = this.start_of_own_run(run);
            let step = this.code.begin_for(small(skipped), run, 1, LoopHint::None);
            let place = this.on_small(ScalarOp::Add, first, step);
            body(this, place);
            this.code.end_loop();
        });
    }

    /// Gives each place of this thread's run the total of the run up to there, and gives that of the last.
    fn scan_own_run(&mut self, monoid: &Monoid<'_>, chunk: &Chunk) -> Vec<Value> {
        let first = self.start_of_own_run(chunk.run);
        let first = self.load_all(&monoid.shared, first);
        let sum = self.variables(monoid, &first);
        self.along_own_run(chunk, 1, |this, place| {
            let next = this.load_all(&monoid.shared, place);
            this.absorb(monoid, &sum, &next);
            this.store_all(&monoid.shared, place, &sum);
        });
        let [thread, _] = self.small_coordinates();
        self.shared_by(monoid, thread)
    }

    /// Gives an iteration the scans' values from before and after it. What would compute the latter again is then unused.
    fn foresee(&mut self, pass: &Pass<'_>, part: &Running<'_>, place: Value) {
        let previous = self.on_small(ScalarOp::Subtract, place, small(1));
        let [before, after] = [previous, place].map(|place| self.load_all(&part.monoid.shared, place));
        self.assign_all(&part.own, &before);
        let lambda = &pass.it.sweep.body;
        for (&at, value) in part.positions.iter().zip(after) {
            // A carried value that is passed on as another component must keep its own value.
            if let Some(var) = lambda.body.results[at].as_var().filter(|var| !lambda.params.contains(var)) {
                let view = View::scalar(self.ty(var).element, value);
                self.side.thread_mut().foreseen.insert(var, view);
            }
        }
    }
}

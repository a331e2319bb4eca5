//! Reductions, scans and filters, and their segmented forms.
//!
//! Each iteration of the levels around the innermost is a *segment*. That is cut into *chunks*, and a group takes each.
//! With several chunks, a kernel after the main one joins their reductions.

use super::group::{Factor, Monoid, small};
use super::nest::{Given, Nest};
use super::number;
use super::relay::Relay;
use crate::backend::code::{Holder, Kind, Value};
use crate::backend::device_code::{Access, Coordinate, Worker};
use crate::backend::lower::Lowering;
use crate::backend::lower::sweep::{Guard, Loop, State};
use crate::backend::lower::view::{Source, View};
use crate::backend::ownership::Step;
use crate::ir::{Fold, Op, ScalarOp};
use crate::scalar::Scalar;

/// A thread takes so many light iterations, or so many others, before a group gets more threads.
const SHARES: [usize; 2] = [8, 2];
/// Chunks start at multiples of this, so that a warp's loads are aligned.
const GRAIN: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Unordered,
    Ordered,
    Scan,
}

/// The folds of scalars that have one role, and perhaps the count of the iterations that pass a guard.
#[derive(Clone)]
struct Part<'s> {
    role: Role,
    factors: Vec<Factor<'s>>,
    /// Each has its type, and unless it is the count, its position among the carried values.
    components: Vec<(Scalar, Option<usize>)>,
}

/// What a kernel goes through the chunks for.
pub(super) struct Pass<'s> {
    pub it: Loop<'s>,
    /// With scans, the sweep that finds what an iteration adds to them.
    pub preview: Option<Loop<'s>>,
    parts: Vec<Part<'s>>,
}

/// An array for each component of each part.
type Columns = Vec<Vec<View>>;

#[derive(Clone, Copy)]
struct Cut {
    segments: Value,
    /// In each segment.
    chunks: Value,
    chunk_length: Value,
}

/// A part, as one group has it.
pub(super) struct Running<'s> {
    pub role: Role,
    /// Those of its components among the carried values.
    pub positions: Vec<usize>,
    pub monoid: Monoid<'s>,
    /// The thread's variables, which its iterations change.
    pub own: Vec<Value>,
    /// Variables with the group's total, which is at first what the chunk starts from.
    pub total: Vec<Value>,
}

fn variables_of(state: &State, part: &Part<'_>) -> Vec<Value> {
    let variable =
        |&(_, position): &(_, Option<usize>)| position.map(|at| state.junctions[at].fields[0]).or(state.position);
    part.components.iter().filter_map(variable).collect()
}

impl<'p> Lowering<'_, 'p> {
    fn parts<'s>(&self, it: Loop<'s>) -> Vec<Part<'s>> {
        let roles = [Role::Unordered, Role::Ordered, Role::Scan];
        let mut parts = roles.map(|role| Part { role, factors: Vec::new(), components: Vec::new() });
        for (fold, positions) in it.sweep.each_fold() {
            let (part, operator) = match fold {
                Fold::Reduce(operator) if operator.is_commutative => (&mut parts[0], operator),
                Fold::Reduce(operator) => (&mut parts[1], operator),
                Fold::Scan(operator) => (&mut parts[2], operator),
                _ => continue,
            };
            part.factors.push(Some((operator, it.operator_plan(positions.start))));
            part.components.extend(positions.map(|at| (it.sweep.initial[at].ty(self.types).element, Some(at))));
        }
        if it.sweep.guard.is_some() {
            let part = &mut parts[if it.sweep.is_filter() { 2 } else { 0 }];
            part.factors.push(None);
            part.components.push((Scalar::I64, None));
        }
        parts.into_iter().filter(|part| !part.factors.is_empty()).collect()
    }

    pub(super) fn in_groups(&mut self, nest: &Nest<'_, 'p>, state: &State) {
        let (it, mut holders) = (nest.innermost(), Vec::new());
        let previewed = nest.grid.preview.as_ref().map(|it| (it, Step::without_owners(&Op::Sweep(it.clone().into()))));
        let preview = previewed.as_ref().map(|(sweep, step)| Loop { sweep, plans: &step.scopes, ..it });
        let main = Pass { it, preview, parts: self.parts(it) };

        let (cut, width) = self.cut(nest);
        let (segments, items) = (cut.segments, self.count_of(&[cut.segments, cut.chunks]));
        let is_cut = self.test(ScalarOp::Less, Value::ONE, cut.chunks);
        let partial_count = self.select(is_cut, items, Value::ZERO);
        let (mut finals, mut results) = (Columns::new(), Columns::new());
        let (mut reductions, mut joined, mut partials) = (Vec::new(), Columns::new(), Columns::new());
        for part in &main.parts {
            let column = |&(ty, position): &(Scalar, Option<usize>)| match position.and_then(|at| nest.output_of(at)) {
                Some(output) => output.clone(),
                None => self.spare_array(ty, segments, &mut holders),
            };
            let columns: Vec<View> = part.components.iter().map(column).collect();
            finals.push(columns.clone());
            if part.role == Role::Scan {
                results.push(columns);
                continue;
            }
            let own: Vec<_> =
                part.components.iter().map(|it| self.spare_array(it.0, partial_count, &mut holders)).collect();
            results.push(own.iter().zip(&columns).map(|(own, column)| self.either(is_cut, own, column)).collect());
            reductions.push(part.clone());
            joined.push(columns);
            partials.push(own);
        }
        let scanned = main.parts.iter().filter(|part| part.role == Role::Scan).flat_map(|part| &part.components);
        let relay = self.new_relay(&Vec::from_iter(scanned.map(|it| it.0)), partial_count, &mut holders);
        if let Some(words) = &relay {
            self.post_ahead(nest, &main, (cut, items, width), words, is_cut);
        }
        self.through_chunks(nest, &main, (cut, items, width), &results, relay);
        if !reductions.is_empty() {
            self.code.begin_if(is_cut);
            self.join_chunks(nest, &reductions, cut, &joined, &partials);
            self.code.end_if();
        }
        if nest.levels.len() == 1 {
            main.parts.iter().zip(&finals).for_each(|(part, columns)| self.fetch(nest, state, part, columns));
        }
        holders.into_iter().for_each(|holder| self.code.release(holder));
    }

    /// Also gives how many threads a chunk has work for.
    fn cut(&mut self, nest: &Nest<'_, '_>) -> (Cut, Value) {
        let (segments, length) =
            (self.iterations(nest, nest.levels.len() - 1), self.value(nest.innermost().sweep.count));
        // Only a check inside the kernel may show that the count is a size.
        let length = self.arithmetic(ScalarOp::Max, length, Value::ONE);
        let (chunks, chunk_length) = if let Some(run) = nest.grid.run {
            let threads = self.code.device().group_size();
            let chunk_length = self.multiply(threads, Value::size(run));
            (self.divide_up(length, chunk_length), chunk_length)
        } else {
            let chunks = self.code.device().chunks(segments, length);
            let least = self.divide_up(length, chunks);
            let grains = self.divide_up(least, Value::size(GRAIN));
            (chunks, self.multiply(grains, Value::size(GRAIN)))
        };
        let share = SHARES[usize::from(!nest.grid.is_light)].min(nest.grid.run.unwrap_or(usize::MAX));
        let longest = self.arithmetic(ScalarOp::Min, length, chunk_length);
        (Cut { segments, chunks, chunk_length }, self.divide_up(longest, Value::size(share)))
    }

    /// Reads a result on the host. That waits for the device, so the total of a scan is read only if it is used.
    fn fetch(&mut self, nest: &Nest<'_, '_>, state: &State, part: &Part<'_>, columns: &[View]) {
        for ((variable, column), (_, position)) in
            variables_of(state, part).into_iter().zip(columns).zip(&part.components)
        {
            let result = position.map_or_else(|| nest.last_result(), |at| nest.result(at));
            if self.side.host().used.contains(&result) || position.is_none() && nest.innermost().sweep.is_filter() {
                let value = self.code.load(column.base(), column.offset);
                self.code.assign(variable, value);
            }
        }
    }

    pub(super) fn spare_array(&mut self, ty: Scalar, count: Value, holders: &mut Vec<Holder>) -> View {
        holders.push(self.code.holder());
        self.allocate(holders[holders.len() - 1], ty, vec![count])
    }

    /// The elements of the first array if a condition holds, and else of the second.
    fn either(&mut self, condition: Value, first: &View, second: &View) -> View {
        let addresses = [self.address(first), self.address(second)];
        let address = self.code.variable(Kind::Address(first.element), addresses[1]);
        self.code.begin_if(condition);
        self.code.assign(address, addresses[0]);
        self.code.end_if();
        View { source: Source::Memory(address), offset: Value::ZERO, ..first.clone() }
    }

    /// Launches a group for each item. `emit` gets the addresses of the columns.
    fn launch_groups<const SETS: usize>(
        &mut self,
        nest: &Nest<'_, 'p>,
        (cut, items, width): (Cut, Value, Value),
        sets: [(&Columns, Access); SETS],
        emit: impl FnOnce(&mut Lowering<'_, 'p>, Value, Cut, &[View], [Vec<Vec<Value>>; SETS]),
    ) {
        let mut more = Vec::from([cut.segments, cut.chunks, cut.chunk_length].map(number));
        for (columns, access) in sets {
            more.extend(columns.iter().flatten().map(|column| (column.clone(), access)));
        }
        self.launch_nest(nest, more, (items, Worker::Group(width)), |this, item, Given { outputs, more }| {
            let [segments, chunks, chunk_length] = [0, 1, 2].map(|at| more[at].value());
            let mut addresses = more[3..].iter().map(|it| this.address(it)).collect::<Vec<_>>().into_iter();
            let regroup = |(columns, _): (&Columns, Access)| {
                columns.iter().map(|it| addresses.by_ref().take(it.len()).collect()).collect()
            };
            emit(this, item, Cut { segments, chunks, chunk_length }, &outputs, sets.map(regroup));
        });
    }

    /// A reduction's result is by chunk, and a scan's by segment.
    fn through_chunks(
        &mut self,
        nest: &Nest<'_, 'p>,
        pass: &Pass<'_>,
        size: (Cut, Value, Value),
        results: &Columns,
        relay: Option<View>,
    ) {
        let relay: Columns = relay.into_iter().map(|words| vec![words]).collect();
        let sets = [(results, Access::Write), (&relay, Access::Update)];
        self.launch_groups(nest, size, sets, |this, item, cut, outputs, [results, relay]| {
            let words = relay.first().map(|words| words[0]);
            let item = words.map_or(item, |words| this.take_turn(words, cut.chunks, item));
            this.in_chunk(nest, pass, (cut, item), |this, around, [segment, chunk], range| {
                let relay = words.map(|words| this.relay(nest, cut, words, [item, chunk]));
                let state = this.begin_pass(pass.it, pass.it.guard(), outputs, around);
                let staged = nest.grid.run.map(|longest| this.chunk(range, longest, nest.grid.is_light));
                let runs = staged.as_ref().map(|chunk| (chunk.run, chunk.longest_run));
                let parts: Vec<_> = pass.parts.iter().map(|it| this.begin_part(it, &state, chunk, runs)).collect();
                if let Some(chunk) = &staged {
                    this.through_stages((pass, &state, &parts), chunk, relay);
                } else {
                    let step = |this: &mut Lowering<'_, 'p>, index| this.step(pass.it, pass.it.guard(), &state, index);
                    this.attempt(|this| this.in_stripes(range, nest.grid.is_light, step));
                }
                for (part, results) in parts.iter().zip(&results) {
                    this.end_part(part, results, cut, [item, segment, chunk]);
                }
            });
        });
    }

    /// Enters an item's segment. `emit` gets the indices around it, the segment and the chunk, and the chunk's range.
    fn in_chunk(
        &mut self,
        nest: &Nest<'_, 'p>,
        pass: &Pass<'_>,
        (cut, item): (Cut, Value),
        emit: impl FnOnce(&mut Self, &[Value], [Value; 2], (Value, Value)),
    ) {
        let is_single = nest.levels.iter().rev().skip(1).all(|level| level.sweep.count.as_integer() == Some(1));
        let (segment, chunk) = if is_single { (Value::ZERO, item) } else { self.divide(item, cut.chunks) };
        self.enter(nest, nest.levels.len() - 1, segment, |this, around| {
            let range = this.share_of(Value::ZERO, this.value(pass.it.sweep.count), cut.chunk_length, chunk);
            emit(this, around, [segment, chunk], range);
        });
    }

    fn relay(&mut self, nest: &Nest<'_, '_>, cut: Cut, words: Value, [item, chunk]: [Value; 2]) -> Relay {
        let window = self.divide(cut.chunk_length, Value::size(nest.grid.run.expect("a scan has runs"))).0;
        Relay { words, item, chunk, chunks: cut.chunks, window }
    }

    /// On a device that is not coherent, makes all the posts of a scan before it runs.
    fn post_ahead(
        &mut self,
        nest: &Nest<'_, 'p>,
        pass: &Pass<'_>,
        size: (Cut, Value, Value),
        words: &View,
        is_cut: Value,
    ) {
        let is_coherent = self.code.device().is_coherent();
        if is_coherent == Value::TRUE {
            return;
        }
        let scans = pass.parts.iter().find(|part| part.role == Role::Scan).expect("only a scan has a relay");
        let (words, longest) = (vec![vec![words.clone()]], nest.grid.run.expect("a scan has runs"));
        let is_incoherent = self.code.scalar(ScalarOp::Not, &[is_coherent], Scalar::Bool);
        let is_needed = self.test(ScalarOp::And, is_incoherent, is_cut);
        self.code.begin_if(is_needed);
        self.launch_groups(nest, size, [(&words, Access::Write)], |this, item, cut, outputs, [words]| {
            this.in_chunk(nest, pass, (cut, item), |this, around, [_, chunk], range| {
                let relay = this.relay(nest, cut, words[0][0], [item, chunk]);
                let state = this.begin_pass(pass.it, pass.it.guard(), outputs, around);
                let staged = this.chunk(range, longest, false);
                let scans = this.begin_part(scans, &state, chunk, Some((staged.run, longest)));
                this.post_total(pass, &scans, &staged, &relay);
            });
        });
        let by_segment = (size.0, size.0.segments, size.0.chunks);
        self.launch_groups(nest, by_segment, [(&words, Access::Update)], |this, segment, cut, _, [words]| {
            this.enter(nest, nest.levels.len() - 1, segment, |this, _| {
                let first = this.multiply(segment, cut.chunks);
                let relay = this.relay(nest, cut, words[0][0], [first, Value::ZERO]);
                let monoid = this.monoid(&scans.factors, (small(1), 1));
                this.carry_through_windows(&relay, &monoid);
            });
        });
        self.code.end_if();
    }

    pub(super) fn begin_pass(
        &mut self,
        it: Loop<'_>,
        guard: Option<Guard<'_>>,
        outputs: &[View],
        around: &[Value],
    ) -> State {
        let position = guard.map(|_| self.code.variable(Kind::I64, Value::ZERO));
        State { position, ..self.state_of(it, outputs, around) }
    }

    /// Only a segment's first chunk starts from the initial values.
    fn begin_part<'s>(
        &mut self,
        part: &Part<'s>,
        state: &State,
        chunk: Value,
        runs: Option<(Value, usize)>,
    ) -> Running<'s> {
        let runs = runs.filter(|_| part.role != Role::Unordered).unwrap_or((small(1), 1));
        let (monoid, own) = (self.monoid(&part.factors, runs), variables_of(state, part));
        let is_first = self.test(ScalarOp::Equal, chunk, Value::ZERO);
        self.neutral_unless(is_first, &monoid, &own);
        let total = self.variables(&monoid, &own);
        let thread = self.coordinate(Coordinate::Thread);
        let is_first = self.test(ScalarOp::Equal, thread, Value::ZERO);
        self.neutral_unless(is_first, &monoid, &own);
        Running {
            role: part.role,
            positions: part.components.iter().filter_map(|it| it.1).collect(),
            monoid,
            own,
            total,
        }
    }

    fn end_part(&mut self, part: &Running<'_>, results: &[Value], cut: Cut, [item, segment, chunk]: [Value; 3]) {
        let total = match part.role {
            Role::Unordered => self.reduce_group(&part.monoid, &part.own),
            _ => part.total.clone(),
        };
        if part.role != Role::Scan {
            return self.once(Value::TRUE, |this| this.store_all(results, item, &total));
        }
        let next = self.add(chunk, Value::ONE);
        let is_last = self.test(ScalarOp::Equal, next, cut.chunks);
        self.once(is_last, |this| this.store_all(results, segment, &total));
    }

    /// Reduces the results of each segment's chunks.
    fn join_chunks(&mut self, nest: &Nest<'_, 'p>, parts: &[Part<'_>], cut: Cut, finals: &Columns, partials: &Columns) {
        let (size, sets) = ((cut, cut.segments, cut.chunks), [(finals, Access::Write), (partials, Access::Read)]);
        self.launch_groups(nest, size, sets, |this, segment, cut, _, [finals, partials]| {
            this.enter(nest, nest.levels.len() - 1, segment, |this, _| {
                let first = this.multiply(segment, cut.chunks);
                for ((part, finals), partials) in parts.iter().zip(&finals).zip(&partials) {
                    let monoid = this.monoid(&part.factors, (small(1), 1));
                    let total = this.reduce_range(&monoid, (first, cut.chunks), |this, at| this.load_all(partials, at));
                    this.once(Value::TRUE, |this| this.store_all(finals, segment, &total));
                }
            });
        });
    }
}

//! Reductions, scans and filters, and their segmented forms.
//!
//! Each iteration of the levels around the innermost is a *segment*. That is cut into *chunks*, and a group takes each.
//! With several chunks, a kernel before the main one totals them for the scans, and one after it for the reductions.

use std::ops::Range;

use super::group::Monoid;
use super::nest::{Given, Nest};
use super::number;
use crate::backend::code::{Holder, Kind, LoopHint, Value};
use crate::backend::device_code::{Access, Coordinate, Worker};
use crate::backend::lower::Lowering;
use crate::backend::lower::sweep::{Guard, Loop, State};
use crate::backend::lower::view::{Source, View};
use crate::backend::ownership::{Plan, Step};
use crate::ir::{Fold, Op, Operator, ScalarOp};
use crate::scalar::Scalar;

/// Where order matters, a thread takes so many iterations in a row.
const RUN: usize = 8;
/// Chunks start at multiples of this, so that a warp's loads are aligned.
const GRAIN: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Unordered,
    Ordered,
    Scan,
}

/// A fold of scalars, or with no operator the count of the iterations that pass a guard.
#[derive(Clone)]
struct Part<'s> {
    role: Role,
    operator: Option<(&'s Operator, &'s Plan)>,
    positions: Range<usize>,
    types: Vec<Scalar>,
}

/// What a kernel goes through the chunks for.
struct Pass<'s> {
    it: Loop<'s>,
    guard: Option<Guard<'s>>,
    parts: Vec<Part<'s>>,
    /// With scans, the pass that totals them. Its parts are in their order.
    preview: Option<&'s Pass<'s>>,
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
struct Running<'s> {
    role: Role,
    monoid: Monoid<'s>,
    /// The thread's variables, which its iterations change.
    own: Vec<Value>,
    /// Variables with the total so far.
    total: Vec<Value>,
}

fn variables_of(state: &State, part: &Part<'_>) -> Vec<Value> {
    match part.operator {
        Some(_) => state.junctions[part.positions.clone()].iter().map(|it| it.fields[0]).collect(),
        None => state.position.into_iter().collect(),
    }
}

impl<'p> Lowering<'_, 'p> {
    /// `count` is the role of a guard's count.
    fn pass<'s>(&self, it: Loop<'s>, guard: Option<Guard<'s>>, count: Role) -> Pass<'s> {
        let part = |(fold, positions): (&'s Fold, Range<usize>)| {
            let (role, operator) = match fold {
                Fold::Scan(operator) => (Role::Scan, operator),
                Fold::Reduce(operator) if operator.is_commutative => (Role::Unordered, operator),
                Fold::Reduce(operator) => (Role::Ordered, operator),
                _ => return None,
            };
            let types = operator.neutral.iter().map(|it| it.ty(self.types).element).collect();
            Some(Part { role, operator: Some((operator, it.operator_plan(positions.start))), positions, types })
        };
        let count = guard.map(|_| Part { role: count, operator: None, positions: 0..0, types: vec![Scalar::I64] });
        Pass { it, guard, parts: it.sweep.each_fold().filter_map(part).chain(count).collect(), preview: None }
    }

    pub(super) fn in_groups(&mut self, nest: &Nest<'_, 'p>, state: &State) {
        let (it, mut holders) = (nest.innermost(), Vec::new());
        let previewed = nest.grid.preview.as_ref().map(|it| (it, Step::without_owners(&Op::Sweep(it.clone().into()))));
        let preview = previewed.as_ref().map(|(sweep, step)| Loop { sweep, plans: &step.scopes, ..it });
        let preview = preview.map(|preview| self.pass(preview, it.guard(), Role::Unordered));
        let main = Pass { preview: preview.as_ref(), ..self.pass(it, it.guard(), Role::Scan) };

        let (segments, length) = (self.iterations(nest, nest.levels.len() - 1), self.value(it.sweep.count));
        // Only a check inside the kernel may show that the count is a size.
        let length = self.arithmetic(ScalarOp::Max, length, Value::ZERO);
        let chunks = self.code.device().chunks(segments, length);
        let least = self.divide_up(length, chunks);
        let grains = self.divide_up(least, Value::size(GRAIN));
        let cut = Cut { segments, chunks, chunk_length: self.multiply(grains, Value::size(GRAIN)) };
        let (is_cut, items) = (self.test(ScalarOp::Less, Value::ONE, chunks), self.multiply(segments, chunks));
        let partial_count = self.code.scalar(ScalarOp::Select, &[is_cut, items, Value::ZERO], Scalar::I64);

        let (mut finals, mut partials) = (Columns::new(), Columns::new());
        for part in &main.parts {
            let output = |at: usize| part.operator.and_then(|_| nest.output_of(part.positions.start + at));
            let column = |(at, &ty): (usize, &Scalar)| match output(at) {
                Some(output) => output.clone(),
                None => self.spare_array(ty, segments, &mut holders),
            };
            finals.push(part.types.iter().enumerate().map(column).collect());
            partials.push(part.types.iter().map(|&ty| self.spare_array(ty, partial_count, &mut holders)).collect());
        }
        let of_parts = |columns: &Columns, are_scans: bool| -> Columns {
            let parts = main.parts.iter().zip(columns).filter(|(part, _)| (part.role == Role::Scan) == are_scans);
            parts.map(|(_, columns)| columns.clone()).collect()
        };
        let totals = of_parts(&partials, true);
        if let Some(preview) = &preview {
            self.code.begin_if(is_cut);
            self.through_chunks(nest, preview, cut, &totals, &Columns::new());
            self.code.end_if();
        }
        let mut results = finals.clone();
        for ((_, columns), partials) in
            main.parts.iter().zip(&mut results).zip(&partials).filter(|it| it.0.0.role != Role::Scan)
        {
            columns
                .iter_mut()
                .zip(partials)
                .for_each(|(column, partial)| *column = self.either(is_cut, partial, column));
        }
        self.through_chunks(nest, &main, cut, &results, &totals);
        let reductions: Vec<Part<'_>> = main.parts.iter().filter(|part| part.role != Role::Scan).cloned().collect();
        if !reductions.is_empty() {
            self.code.begin_if(is_cut);
            self.join_chunks(nest, &reductions, cut, &of_parts(&finals, false), &of_parts(&partials, false));
            self.code.end_if();
        }
        if nest.levels.len() == 1 {
            main.parts.iter().zip(&finals).for_each(|(part, columns)| self.fetch(nest, state, part, columns));
        }
        holders.into_iter().for_each(|holder| self.code.release(holder));
    }

    /// Reads a result on the host. That waits for the device, so the total of a scan is read only if it is used.
    fn fetch(&mut self, nest: &Nest<'_, '_>, state: &State, part: &Part<'_>, columns: &[View]) {
        for (at, (variable, column)) in variables_of(state, part).into_iter().zip(columns).enumerate() {
            if part.operator.is_none() || self.is_used(nest.result(part.positions.start + at)) {
                let value = self.code.load(column.base(), column.offset);
                self.code.assign(variable, value);
            }
        }
    }

    fn spare_array(&mut self, ty: Scalar, count: Value, holders: &mut Vec<Holder>) -> View {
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

    /// Launches a group for each item. `emit` gets the addresses of the columns, those written before those read.
    fn launch_groups(
        &mut self,
        nest: &Nest<'_, 'p>,
        (cut, items, width): (Cut, Value, Value),
        [written, read]: [&Columns; 2],
        emit: impl FnOnce(&mut Lowering<'_, 'p>, Value, Cut, &[View], [Vec<Vec<Value>>; 2]),
    ) {
        let mut more = Vec::from([cut.segments, cut.chunks, cut.chunk_length].map(number));
        for (columns, access) in [(written, Access::Write), (read, Access::Read)] {
            more.extend(columns.iter().flatten().map(|column| (column.clone(), access)));
        }
        self.launch_nest(nest, more, (items, Worker::Group(width)), |this, item, Given { outputs, more }| {
            let [segments, chunks, chunk_length] = [0, 1, 2].map(|at| more[at].value());
            let mut addresses = more[3..].iter().map(|it| this.address(it)).collect::<Vec<_>>().into_iter();
            let regroup =
                |columns: &Columns| columns.iter().map(|it| addresses.by_ref().take(it.len()).collect()).collect();
            let addresses = [written, read].map(regroup);
            emit(this, item, Cut { segments, chunks, chunk_length }, &outputs, addresses);
        });
    }

    /// A reduction's result is by chunk, and a scan's by segment. `totals` has what each chunk adds to the scans.
    fn through_chunks(&mut self, nest: &Nest<'_, 'p>, pass: &Pass<'_>, cut: Cut, results: &Columns, totals: &Columns) {
        let is_strided = pass.parts.iter().all(|part| part.role == Role::Unordered);
        let width = self.divide_up(cut.chunk_length, Value::size(if is_strided { 2 } else { RUN }));
        let (width, items) = (self.add(width, Value::ONE), self.multiply(cut.segments, cut.chunks));
        self.launch_groups(
            nest,
            (cut, items, width),
            [results, totals],
            |this, item, cut, outputs, [results, totals]| {
                let (segment, chunk) = this.divide(item, cut.chunks);
                this.enter(nest, nest.levels.len() - 1, segment, |this, around| {
                    let state = this.begin_pass(pass, &outputs[..pass.it.sweep.outputs.len()], around);
                    let mut totals = totals.iter();
                    let begin = |part: &Part<'_>| (part.role == Role::Scan).then(|| totals.next()).flatten();
                    let earlier: Vec<_> = pass.parts.iter().map(begin).collect();
                    let parts = pass.parts.iter().zip(earlier);
                    let parts: Vec<_> =
                        parts.map(|(it, totals)| this.begin_part(it, &state, totals, (item, chunk))).collect();

                    let (start, end) =
                        this.share_of(Value::ZERO, this.value(pass.it.sweep.count), cut.chunk_length, chunk);
                    let (thread, threads) = (this.coordinate(Coordinate::Thread), this.coordinate(Coordinate::Threads));
                    if is_strided {
                        let first = this.add(start, thread);
                        let step = |this: &mut Lowering<'_, 'p>, index| this.step(pass.it, pass.guard, &state, index);
                        this.attempt(|this| this.stride(first, end, threads, step));
                    } else {
                        let tile = this.multiply(threads, Value::size(RUN));
                        this.stride(start, end, tile, |this, first| {
                            let run = this.share_of(first, end, Value::size(RUN), thread);
                            this.one_run_each(pass, &state, &parts, run);
                        });
                    }
                    for (part, results) in parts.iter().zip(&results) {
                        this.end_part(part, results, cut, [item, segment, chunk]);
                    }
                });
            },
        );
    }

    fn begin_pass(&mut self, pass: &Pass<'_>, outputs: &[View], around: &[Value]) -> State {
        let position = pass.guard.map(|_| self.code.variable(Kind::I64, Value::ZERO));
        State { position, ..self.state_of(pass.it, outputs, around) }
    }

    /// Only a segment's first chunk starts from the initial values.
    fn begin_part<'s>(
        &mut self,
        part: &Part<'s>,
        state: &State,
        totals: Option<&Vec<Value>>,
        (item, chunk): (Value, Value),
    ) -> Running<'s> {
        let (monoid, own) = (self.monoid(part.operator), variables_of(state, part));
        let is_first = self.test(ScalarOp::Equal, chunk, Value::ZERO);
        self.neutral_unless(is_first, &monoid, &own);
        let total = self.variables(&monoid, &own);
        let thread = self.coordinate(Coordinate::Thread);
        let is_first = self.test(ScalarOp::Equal, thread, Value::ZERO);
        self.neutral_unless(is_first, &monoid, &own);
        if let Some(totals) = totals {
            let first = self.arithmetic(ScalarOp::Subtract, item, chunk);
            let earlier = self.reduce_range(&monoid, totals, first, chunk);
            self.absorb(&monoid, &total, &earlier);
        }
        Running { role: part.role, monoid, own, total }
    }

    /// Each thread of the group runs some iterations in a row, which follow those of the thread before it.
    fn one_run_each(&mut self, pass: &Pass<'_>, state: &State, parts: &[Running<'_>], run: (Value, Value)) {
        let of_role = |role| parts.iter().filter(move |part| part.role == role);
        if let Some(preview) = pass.preview {
            let added = self.begin_pass(preview, &[], &[]);
            let scans: Vec<_> =
                of_role(Role::Scan).zip(preview.parts.iter().map(|it| variables_of(&added, it))).collect();
            scans.iter().for_each(|(part, added)| self.assign_all(added, &part.monoid.neutral));
            self.run(preview, &added, run);
            for (part, added) in scans {
                let before = self.scan_group(&part.monoid, &part.total, &added);
                self.assign_all(&part.own, &before);
            }
        }
        of_role(Role::Ordered).for_each(|part| self.assign_all(&part.own, &part.monoid.neutral));
        self.run(pass, state, run);
        for part in of_role(Role::Ordered) {
            let added = self.reduce_group(&part.monoid, &part.own);
            self.absorb(&part.monoid, &part.total, &added);
        }
    }

    fn run(&mut self, pass: &Pass<'_>, state: &State, (start, end): (Value, Value)) {
        self.attempt(|this| {
            let index = this.code.begin_for(start, end, 1, LoopHint::None);
            this.step(pass.it, pass.guard, state, index);
            this.code.end_loop();
        });
    }

    fn end_part(&mut self, part: &Running<'_>, results: &[Value], cut: Cut, [item, segment, chunk]: [Value; 3]) {
        let total = match part.role {
            Role::Unordered => self.reduce_group(&part.monoid, &part.own),
            _ => part.total.clone(),
        };
        if part.role != Role::Scan {
            return self.store_once(Value::TRUE, results, item, &total);
        }
        let next = self.add(chunk, Value::ONE);
        let is_last = self.test(ScalarOp::Equal, next, cut.chunks);
        self.store_once(is_last, results, segment, &total);
    }

    /// Has the group's first thread store values, if a condition holds.
    fn store_once(&mut self, condition: Value, arrays: &[Value], at: Value, values: &[Value]) {
        let thread = self.coordinate(Coordinate::Thread);
        let is_first = self.test(ScalarOp::Equal, thread, Value::ZERO);
        let stores = self.test(ScalarOp::And, condition, is_first);
        self.code.begin_if(stores);
        self.store_all(arrays, at, values);
        self.code.end_if();
    }

    /// Reduces the results of each segment's chunks.
    fn join_chunks(&mut self, nest: &Nest<'_, 'p>, parts: &[Part<'_>], cut: Cut, finals: &Columns, partials: &Columns) {
        let size = (cut, cut.segments, cut.chunks);
        self.launch_groups(nest, size, [finals, partials], |this, segment, cut, _, [finals, partials]| {
            this.enter(nest, nest.levels.len() - 1, segment, |this, _| {
                let first = this.multiply(segment, cut.chunks);
                for ((part, finals), partials) in parts.iter().zip(&finals).zip(&partials) {
                    let monoid = this.monoid(part.operator);
                    let total = this.reduce_range(&monoid, partials, first, cut.chunks);
                    this.store_once(Value::TRUE, finals, segment, &total);
                }
            });
        });
    }
}

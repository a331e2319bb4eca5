//! A sweep's iterations side by side, in the lanes of vectors.

mod arithmetic;
mod bits;
mod blend;
mod calls;
mod change;
mod control;
mod division;
mod elementary;
mod half;
mod interleave;
mod memory;
mod predicated;
mod private;
mod queue;
mod scan;
mod segments;
mod strip;
mod sums;
mod tiles;
mod wide;

pub(super) use self::calls::Signature;
use self::control::Slot;
use self::queue::Queue;
use self::strip::{Segment, Strip};
use self::wide::{Format, Vectors, Wide};
use super::Lowering;
use super::sweep::{Loop, State};
use super::view::View;
use crate::backend::code::{Kind, LoopHint, Value};
use crate::backend::schedule::{Lanes, MOST_PRIVATE_BYTES, Stage, Style};
use crate::ir::{Atom, Constant, Operator, ScalarOp};
use crate::scalar::Scalar;

/// What all strips of one segment have in common.
#[derive(Clone, Copy)]
struct Run<'r> {
    it: Loop<'r>,
    lanes: &'r Lanes,
    state: &'r State,
    segment: &'r Segment,
    start: Value,
    end: Value,
    queue: Option<&'r Queue<'r>>,
}

/// The lanes of a strip that don't count.
#[derive(Clone, Copy)]
enum Edge {
    None,
    /// Those after so many have no iteration.
    Idle(Value),
    /// So many at the start have iterations that an earlier strip ran.
    Repeats(Value),
}

/// A reduction with a total in each lane.
struct Totals<'r> {
    operator: &'r Operator,
    /// The positions of its carried values.
    own: std::ops::Range<usize>,
    variables: Vec<Wide>,
}

impl Lowering<'_, '_> {
    fn format(&self, lanes: usize, size: usize) -> Format {
        Format { lanes, target: self.target(), mask: Scalar::signed_of(size) }
    }

    pub(super) fn in_lanes(&mut self, it: Loop<'_>, lanes: &Lanes, state: &State, start: Value, end: Value) {
        if !lanes.may_yield || it.has_chosen_lanes {
            return self.in_segments(it, lanes, state, start, end);
        }
        let (_, wide) = lanes.counts(self.target());
        let suits = self.suits_lanes(it, lanes, wide);
        let (length, next) = (self.arithmetic(ScalarOp::Subtract, end, start), self.code.variable(Kind::I64, start));
        let fills = self.test(ScalarOp::LessEqual, Value::size(wide), length);
        let suits = self.test(ScalarOp::And, suits, fills);
        self.code.begin_if(suits);
        self.call_kernel(Loop { has_chosen_lanes: true, ..it }, state, false, [start, end]);
        self.code.assign(next, end);
        self.code.end_if();
        self.one_by_one(it, state, next, end, LoopHint::AsWritten);
    }

    /// Whether so many lanes cost less than one iteration after another, now that the sweep's sizes are known.
    pub(super) fn suits_lanes(&mut self, it: Loop<'_>, lanes: &Lanes, wide: usize) -> Value {
        if !lanes.may_yield {
            return Value::TRUE;
        }
        let (census, count) = (&lanes.analysis.census, self.value(it.sweep.count));
        let (fills, with_idle) =
            (self.test(ScalarOp::LessEqual, Value::size(wide), count), self.add(count, Value::size(wide - 1)));
        let with_idle = self.arithmetic(ScalarOp::And, with_idle, Value::size(wide.wrapping_neg()));
        let costs = [(&census.vector_cost, with_idle), (&census.scalar_cost, count)].map(|(each, count)| {
            let factors = [self.estimate(each), self.code.scalar(ScalarOp::Convert, &[count], Scalar::F64)];
            self.code.scalar(ScalarOp::Multiply, &factors, Scalar::F64)
        });
        let bytes =
            [self.estimate(&census.private_bytes), Value::Constant(Constant::float(Scalar::F64, MOST_PRIVATE_BYTES))];
        let [is_cheaper, fits] = [costs, bytes].map(|it| self.code.scalar(ScalarOp::LessEqual, &it, Scalar::Bool));
        // Rows are staged ahead of any check on their index.
        let has_rows = |&array: &Atom| self.test(ScalarOp::LessEqual, count, self.view(array).dims[0]);
        let tests: Vec<Value> = lanes.analysis.staged.iter().map(has_rows).chain([is_cheaper, fits]).collect();
        tests.into_iter().fold(fills, |all, one| self.test(ScalarOp::And, all, one))
    }

    fn in_segments(&mut self, it: Loop<'_>, lanes: &Lanes, state: &State, start: Value, end: Value) {
        if lanes.analysis.breaking.is_empty() {
            return self.in_strips(Run { it, lanes, state, segment: &Segment::default(), start, end, queue: None });
        }
        let next = self.code.variable(Kind::I64, start);
        self.begin_while_below(next, end);
        let start = self.code.variable(Kind::I64, next);
        let (segment, last) = self.segment(it.in_lanes(), &lanes.analysis, start, end);
        self.in_strips(Run { it, lanes, state, segment: &segment, start, end: last, queue: None });
        self.code.assign(next, last);
        self.code.end_loop();
    }

    fn in_strips(&mut self, run: Run<'_>) {
        let (narrow, wide) = run.lanes.counts(self.target());
        let [narrow, wide] = [narrow, wide].map(|lanes| self.format(lanes, run.lanes.size));
        let (next, end, queue) = (self.code.variable(Kind::I64, run.start), run.end, self.queue(run));
        let run = Run { queue: queue.as_ref(), ..run };
        if run.lanes.style == Style::Masked {
            let mut totals = self.totals(run, wide);
            self.masked_strips(run, wide, &totals, next);
            return self.finish(run, wide, &mut totals);
        }
        if run.lanes.style == Style::Overlapping {
            return self.overlapping(run, wide, next, end);
        }
        if run.lanes.style == Style::Ordered {
            let limit = self.arithmetic(ScalarOp::Subtract, end, Value::size(wide.lanes - 1));
            self.begin_while_below(next, limit);
            self.if_changing(run, wide, &[], next, |this| {
                let mut totals = this.totals(run, wide);
                this.strip(run, wide, &totals, next, Edge::None);
                this.finish(run, wide, &mut totals);
            });
            self.increase(next, Value::size(wide.lanes));
            self.code.end_loop();
            return self.one_by_one(run.it, run.state, next, end, LoopHint::AsWritten);
        }
        let length = self.arithmetic(ScalarOp::Subtract, end, run.start);
        let fills_vector = self.test(ScalarOp::LessEqual, Value::size(narrow.lanes), length);
        self.code.begin_if(fills_vector);
        let mut totals = self.totals(run, narrow);
        if wide.lanes > narrow.lanes {
            let fills_all = self.test(ScalarOp::LessEqual, Value::size(wide.lanes), length);
            self.code.begin_if(fills_all);
            let mut more = self.totals(run, wide);
            self.whole_strips(run, wide, &more, next, end);
            self.narrow(run, wide, &mut more, narrow.lanes);
            let mut vectors = Vectors { code: self.code, format: narrow };
            let pairs = totals.iter().zip(&more).flat_map(|(to, from)| to.variables.iter().zip(&from.variables));
            pairs.for_each(|(to, from)| vectors.assign(to, from));
            self.code.end_if();
        }
        self.whole_strips(run, narrow, &totals, next, end);
        self.finish(run, narrow, &mut totals);
        self.code.end_if();
        self.one_by_one(run.it, run.state, next, end, LoopHint::AsWritten);
    }

    /// Goes on from the variable `next` to the end.
    fn masked_strips(&mut self, run: Run<'_>, format: Format, totals: &[Totals<'_>], next: Value) {
        self.begin_while_below(next, run.end);
        let left = self.arithmetic(ScalarOp::Subtract, run.end, next);
        let count = self.arithmetic(ScalarOp::Min, left, Value::size(format.lanes));
        self.strip(run, format, totals, next, Edge::Idle(count));
        self.increase(next, count);
        self.code.end_loop();
    }

    fn overlapping(&mut self, run: Run<'_>, format: Format, next: Value, end: Value) {
        let last = self.arithmetic(ScalarOp::Subtract, end, Value::size(format.lanes));
        let fills = self.test(ScalarOp::LessEqual, run.start, last);
        self.code.begin_if(fills);
        let mut totals = self.totals(run, format);
        self.begin_while_below(next, end);
        let first = self.arithmetic(ScalarOp::Min, next, last);
        let repeated = self.arithmetic(ScalarOp::Subtract, next, first);
        self.strip(run, format, &totals, first, Edge::Repeats(repeated));
        self.increase(next, Value::size(format.lanes));
        self.code.end_loop();
        self.finish(run, format, &mut totals);
        // Without segments, the choice of lanes has seen to it that they are filled.
        if !run.it.has_chosen_lanes || !run.lanes.analysis.breaking.is_empty() {
            self.code.begin_else();
            self.one_by_one(run.it, run.state, next, end, LoopHint::AsWritten);
        }
        self.code.end_if();
    }

    /// Goes on from the variable `next` while there are iterations for all lanes. If nothing is carried, the last strip
    /// overlaps the one before, and none is left over.
    fn whole_strips(&mut self, run: Run<'_>, format: Format, totals: &[Totals<'_>], next: Value, end: Value) {
        let last = self.arithmetic(ScalarOp::Subtract, end, Value::size(format.lanes));
        let overlaps = run.it.sweep.folds.is_empty() && run.queue.is_none();
        let limit = if overlaps { end } else { self.add(last, Value::ONE) };
        self.begin_while_below(next, limit);
        let first = if overlaps { self.arithmetic(ScalarOp::Min, next, last) } else { next };
        self.if_changing(run, format, totals, first, |this| this.strip_in_parts(run, format, totals, first));
        self.increase(next, Value::size(format.lanes));
        self.code.end_loop();
    }

    fn strip_in_parts<'t>(&mut self, run: Run<'_>, format: Format, totals: &[Totals<'t>], first: Value) {
        // One register's lanes after another's, a reduction needs fewer of the seven mask registers at a time.
        let is_apart = format.target.has_predicates && !totals.is_empty() && run.lanes.fills_registers();
        let lanes = if is_apart { run.lanes.counts(format.target).0 } else { format.lanes };
        for part in 0..format.lanes / lanes {
            let own = |all: &Wide| {
                let each = all.registers.len() * lanes / format.lanes;
                Wide::new(all.ty, all.registers[part * each..][..each].to_vec())
            };
            let own = |it: &Totals<'t>| Totals {
                variables: it.variables.iter().map(own).collect(),
                own: it.own.clone(),
                ..*it
            };
            let first = self.add(first, Value::size(part * lanes));
            self.strip(run, Format { lanes, ..format }, &Vec::from_iter(totals.iter().map(own)), first, Edge::None);
        }
    }

    fn totals<'r>(&mut self, run: Run<'r>, format: Format) -> Vec<Totals<'r>> {
        let is_ordered = run.lanes.style == Style::Ordered;
        let reductions = run
            .it
            .sweep
            .each_fold()
            .filter(|(fold, _)| run.it.sweep.guard.is_none() && (is_ordered || fold.is_unordered_reduction()));
        let totals = |(operator, own): (&'r Operator, _)| {
            let mut strip = Strip::new(self, &run.lanes.analysis, format, None);
            let neutral: Vec<Wide> = operator.neutral.iter().map(|&it| strip.wide(it)).collect();
            Totals { operator, own, variables: neutral.iter().map(|it| strip.vectors().variable(it)).collect() }
        };
        reductions.filter_map(|(fold, own)| Some((fold.operator()?, own))).map(totals).collect()
    }

    /// Combines the lanes of the totals in pairs, until so many are left.
    fn narrow(&mut self, run: Run<'_>, mut format: Format, totals: &mut [Totals<'_>], lanes: usize) -> Format {
        while format.lanes > lanes {
            let half = Format { lanes: format.lanes / 2, ..format };
            for Totals { operator, variables, .. } in &mut *totals {
                let split = if run.lanes.style == Style::Ordered { Vectors::alternate_lanes } else { Vectors::halves };
                let mut vectors = Vectors { code: self.code, format };
                let halves: Vec<[Wide; 2]> = variables.iter().map(|it| split(&mut vectors, it)).collect();
                let [left, right] = [0, 1].map(|side| Vec::from_iter(halves.iter().map(|it| it[side].clone())));
                *variables = Strip::new(self, &run.lanes.analysis, half, None).combine(operator, &left, &right);
            }
            format = half;
        }
        format
    }

    /// Adds the totals of all lanes to the carried values.
    fn finish(&mut self, run: Run<'_>, format: Format, totals: &mut [Totals<'_>]) {
        let format = self.narrow(run, format, totals, 2);
        for Totals { operator, own, variables } in &*totals {
            let carried: Vec<Value> = run.state.junctions[own.clone()].iter().map(|it| it.fields[0]).collect();
            for lane in 0..format.lanes {
                let values: Vec<Value> =
                    variables.iter().map(|it| Vectors { code: self.code, format }.lane(it, lane)).collect();
                self.combine_into(operator, run.it.operator_plan(own.start), &carried, &values);
            }
        }
    }

    fn strip(&mut self, run: Run<'_>, format: Format, totals: &[Totals<'_>], first: Value, edge: Edge) {
        let (sweep, distance) = (run.it.sweep, self.arithmetic(ScalarOp::Subtract, first, run.start));
        self.bind_scalar(run.it.in_lanes().params[0], first);
        self.bind_junctions(sweep.carried(), &run.state.junctions);
        let (references, plan) = (self.owners.references.clone(), &run.it.plans[0]);
        let mut strip = Strip::new(
            self,
            &run.lanes.analysis,
            format,
            if let Edge::Idle(count) = edge { Some(count) } else { None },
        );
        strip.repeated = if let Edge::Repeats(lanes) = edge { Some(lanes) } else { None };
        strip.segment = Segment { distance: Some(distance), ..run.segment.clone() };
        if let Some(((guard, plan), queue)) = run.it.guard().zip(run.queue) {
            strip.body(&guard.body, plan);
            strip.enqueue(run, queue, first, edge);
            strip.scalars.owners.references = references;
            return;
        }
        let slots = |totals: &Totals<'_>| totals.variables.iter().cloned().map(Slot::Varying).collect::<Vec<_>>();
        totals.iter().for_each(|it| strip.bind_slots(&sweep.carried()[it.own.clone()], &slots(it)));
        let outputs: Vec<&View> = run.state.outputs.iter().map(|it| it.ready()).collect();
        let (owners, staged) = (strip.begin_rows(sweep, &outputs), strip.stage_rows(sweep.index()));
        let statements = |stages: &'static [Stage]| {
            let all = sweep.body.body.statements.iter().zip(&plan.steps).zip(&run.lanes.stages);
            all.filter(|it| stages.contains(it.1)).map(|it| it.0)
        };
        statements(&[Stage::Early]).for_each(|(statement, step)| strip.statement(statement, step));
        if run.lanes.has_scans {
            strip.begin_scans(sweep, run.lanes, run.state);
            statements(&[Stage::Step, Stage::Scanned]).for_each(|(statement, step)| strip.statement(statement, step));
        }
        strip.scalars.drop_all(&staged);
        if run.lanes.late.as_ref().is_none_or(|late| !late.has_rows) {
            for (output, &row) in outputs.into_iter().zip(sweep.rows()) {
                if output.rank() > 1 {
                    strip.write_out(output, first, row);
                } else {
                    let (place, row) = (strip.scalars.row(output, first), strip.wide(row));
                    strip.store(&place, &row);
                }
            }
        }
        match run.queue {
            Some(queue) => strip.enqueue(run, queue, first, edge),
            None => strip.drop_all(&[&owners[..], &plan.exit.drops].concat()),
        }
        if run.lanes.has_scans {
            strip.end_scans(sweep, run.state);
        }
        for it in totals {
            let (own, active) = (it.own.clone(), strip.fresh().or(strip.active.clone()));
            strip.fill(&sweep.carried()[own.clone()], &slots(it), &sweep.body.body.results[own], active.as_ref());
        }
        self.owners.references = references;
    }
}

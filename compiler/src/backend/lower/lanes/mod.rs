//! A sweep's iterations side by side, in the lanes of vectors.

mod arithmetic;
mod bits;
mod control;
mod division;
mod elementary;
mod half;
mod interleave;
mod memory;
mod private;
mod scan;
mod segments;
mod strip;
mod tiles;
mod wide;

use self::control::Slot;
use self::strip::{Segment, Strip};
use self::wide::{Format, Vectors, Wide};
use super::Lowering;
use super::sweep::{Loop, State};
use super::view::View;
use crate::backend::code::{Kind, LoopHint, Value};
use crate::backend::schedule::{Lanes, MOST_PRIVATE_BYTES, Stage, Style, Variation, is_late};
use crate::ir::{Atom, Constant, Operator, ScalarOp, Var};
use crate::scalar::Scalar;

/// What all strips of one segment have in common.
#[derive(Clone, Copy)]
struct Run<'r> {
    it: Loop<'r>,
    lanes: &'r Lanes,
    state: &'r State,
    segment: &'r Segment,
    start: Value,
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
        Format { lanes, register_bytes: self.code.targets()[self.target].vector_bytes, mask: Scalar::signed_of(size) }
    }

    pub(super) fn in_lanes(&mut self, it: Loop<'_>, lanes: &Lanes, state: &State, start: Value, end: Value) {
        if !lanes.may_yield || it.has_chosen_lanes {
            return self.in_segments(it, lanes, state, start, end);
        }
        let (_, wide) = lanes.counts(self.code.targets()[self.target]);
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
            return self.in_strips(Run { it, lanes, state, segment: &Segment::default(), start }, end);
        }
        let next = self.code.variable(Kind::I64, start);
        self.begin_while_below(next, end);
        let start = self.code.variable(Kind::I64, next);
        let (segment, last) = self.segment(it.sweep, &lanes.analysis, start, end);
        self.in_strips(Run { it, lanes, state, segment: &segment, start }, last);
        self.code.assign(next, last);
        self.code.end_loop();
    }

    fn in_strips(&mut self, run: Run<'_>, end: Value) {
        let (narrow, wide) = run.lanes.counts(self.code.targets()[self.target]);
        let [narrow, wide] = [narrow, wide].map(|lanes| self.format(lanes, run.lanes.size));
        let next = self.code.variable(Kind::I64, run.start);
        if run.lanes.style == Style::Masked {
            let mut totals = self.totals(run, wide);
            self.begin_while_below(next, end);
            let left = self.arithmetic(ScalarOp::Subtract, end, next);
            let count = self.arithmetic(ScalarOp::Min, left, Value::size(wide.lanes));
            self.strip(run, wide, &totals, next, Edge::Idle(count));
            self.increase(next, count);
            self.code.end_loop();
            return self.finish(run, wide, &mut totals);
        }
        if run.lanes.style == Style::Overlapping {
            return self.overlapping(run, wide, next, end);
        }
        if run.lanes.style == Style::Ordered {
            let limit = self.arithmetic(ScalarOp::Subtract, end, Value::size(wide.lanes - 1));
            self.begin_while_below(next, limit);
            let mut totals = self.totals(run, wide);
            self.strip(run, wide, &totals, next, Edge::None);
            self.finish(run, wide, &mut totals);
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
        let overlaps = run.it.sweep.folds.is_empty();
        let limit = if overlaps { end } else { self.add(last, Value::ONE) };
        self.begin_while_below(next, limit);
        let first = if overlaps { self.arithmetic(ScalarOp::Min, next, last) } else { next };
        self.strip(run, format, totals, first, Edge::None);
        self.increase(next, Value::size(format.lanes));
        self.code.end_loop();
    }

    fn totals<'r>(&mut self, run: Run<'r>, format: Format) -> Vec<Totals<'r>> {
        let is_ordered = run.lanes.style == Style::Ordered;
        let reductions = run.it.sweep.each_fold().filter(|(fold, _)| is_ordered || fold.is_unordered_reduction());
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
        self.bind_scalar(sweep.index(), first);
        self.bind_junctions(sweep.carried(), &run.state.junctions);
        let (references, plan) = (self.references.clone(), &run.it.plans[0]);
        let mut strip = Strip::new(
            self,
            &run.lanes.analysis,
            format,
            if let Edge::Idle(count) = edge { Some(count) } else { None },
        );
        strip.repeated = if let Edge::Repeats(lanes) = edge { Some(lanes) } else { None };
        strip.segment = Segment { distance: Some(distance), ..run.segment.clone() };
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
        if run.lanes.has_late {
            strip.late(run, first);
        } else {
            for (output, &row) in outputs.into_iter().zip(sweep.rows()) {
                if output.rank() > 1 {
                    strip.write_out(output, first, row);
                } else {
                    let (place, row) = (strip.scalars.row(output, first), strip.wide(row));
                    strip.store(&place, &row);
                }
            }
            strip.drop_all(&[&owners[..], &plan.exit.drops].concat());
        }
        if run.lanes.has_scans {
            strip.end_scans(sweep, run.state);
        }
        for it in totals {
            let (own, active) = (it.own.clone(), strip.fresh().or(strip.active.clone()));
            strip.fill(&sweep.carried()[own.clone()], &slots(it), &sweep.body.body.results[own], active.as_ref());
        }
        self.references = references;
    }
}

impl Strip<'_, '_, '_> {
    /// Runs the statements that need the iterations in order, and writes the outputs, for one lane after another.
    fn late(&mut self, Run { it: Loop { sweep, plans, .. }, lanes, state, .. }: Run<'_>, first: Value) {
        let body = &sweep.body.body;
        let late = || {
            body.statements
                .iter()
                .zip(&plans[0].steps)
                .zip(&lanes.stages)
                .filter(|it| *it.1 == Stage::Late)
                .map(|it| it.0)
        };
        let ordered: Vec<usize> =
            sweep.each_fold().filter(|it| is_late(it.0, lanes.has_scans)).flat_map(|it| it.1).collect();
        let results = ordered.iter().map(|&at| &body.results[at]).chain(sweep.rows()).filter_map(|it| it.as_var());
        let mut used: Vec<Var> =
            late().flat_map(|(statement, _)| statement.op.free_variables()).chain(results).collect();
        used.sort_unstable();
        used.dedup();
        used.retain(|&var| self.analysis.of(var) != Variation::Uniform);
        let spill = |&var: &Var| self.wides.get(&var).cloned().map(|wide| self.vectors().spill(&wide));
        let spilled: Vec<Option<Value>> = used.iter().map(spill).collect();
        let around = self.scalars.views.clone();
        let (start, count) = (self.repeated.unwrap_or(Value::ZERO), self.count_or_all());
        let lane = self.scalars.code.begin_for(start, count, 1, LoopHint::AsWritten);
        for (var, spilled) in used.into_iter().zip(spilled) {
            let value = match spilled {
                Some(address) => self.scalars.code.load(address, lane),
                None => self.moved(Atom::from(var), self.scalars.value(var.into()), lane),
            };
            self.scalars.bind_scalar(var, value);
        }
        let scalars = &mut *self.scalars;
        late().for_each(|(statement, step)| scalars.planned(statement, step));
        let index = scalars.add(first, lane);
        state
            .outputs
            .iter()
            .zip(sweep.rows())
            .for_each(|(it, &row)| scalars.write_row(it.ready(), index, &scalars.view(row)));
        // The totals of reductions are in the lanes, so their junctions stay as they are.
        let next = |at: usize| if ordered.contains(&at) { body.results[at] } else { sweep.carried()[at].into() };
        scalars.arrive(
            &state.junctions,
            &(0..state.junctions.len()).map(next).collect::<Vec<_>>(),
            &plans[0].exit,
            &plans[0].exit.drops,
        );
        scalars.code.end_loop();
        scalars.views = around;
    }
}

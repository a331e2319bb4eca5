//! A sweep's iterations side by side, in the lanes of vectors.

mod arithmetic;
mod control;
mod elementary;
mod memory;
mod segments;
mod strip;
mod tiles;
mod wide;

use self::control::Slot;
use self::strip::{Segment, Strip};
use self::wide::{Format, Vectors, Wide};
use super::Lowering;
use super::sweep::{Loop, State};
use crate::backend::code::{Kind, LoopHint, Value};
use crate::backend::schedule::{Lanes, Style, Variation};
use crate::ir::{Atom, Operator, ScalarOp, Var};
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
        if !lanes.yields_if_short {
            return self.in_segments(it, lanes, state, start, end);
        }
        let (_, wide) = lanes.counts(self.code.targets()[self.target]);
        let is_short = self.test(ScalarOp::LessEqual, self.value(it.sweep.count), Value::size(wide / 2));
        self.code.begin_if(is_short);
        self.one_by_one(it, state, start, end, LoopHint::AsWritten);
        self.code.begin_else();
        self.in_segments(it, lanes, state, start, end);
        self.code.end_if();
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
            self.strip(run, wide, &totals, next, Some(count));
            self.increase(next, count);
            self.code.end_loop();
            return self.finish(run, wide, &mut totals);
        }
        if run.lanes.style == Style::Ordered {
            let limit = self.arithmetic(ScalarOp::Subtract, end, Value::size(wide.lanes - 1));
            self.begin_while_below(next, limit);
            let mut totals = self.totals(run, wide);
            self.strip(run, wide, &totals, next, None);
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

    /// Goes on from the variable `next` while there are iterations for all lanes. If nothing is carried, the last strip
    /// overlaps the one before, and none is left over.
    fn whole_strips(&mut self, run: Run<'_>, format: Format, totals: &[Totals<'_>], next: Value, end: Value) {
        let last = self.arithmetic(ScalarOp::Subtract, end, Value::size(format.lanes));
        let overlaps = run.it.sweep.folds.is_empty();
        let limit = if overlaps { end } else { self.add(last, Value::ONE) };
        self.begin_while_below(next, limit);
        let first = if overlaps { self.arithmetic(ScalarOp::Min, next, last) } else { next };
        self.strip(run, format, totals, first, None);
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
            for Totals { operator: Operator { combine, .. }, variables, .. } in &mut *totals {
                let split = if run.lanes.style == Style::Ordered { Vectors::alternate_lanes } else { Vectors::halves };
                let mut vectors = Vectors { code: self.code, format };
                let halves: Vec<[Wide; 2]> = variables.iter().map(|it| split(&mut vectors, it)).collect();
                let mut strip = Strip::new(self, &run.lanes.analysis, half, None);
                let operands = [0, 1].into_iter().flat_map(|side| halves.iter().map(move |it| it[side].clone()));
                strip.wides.extend(combine.params.iter().copied().zip(operands));
                strip.statements(&combine.body.statements);
                *variables = combine.body.results.iter().map(|&result| strip.wide(result)).collect();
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

    fn strip(&mut self, run: Run<'_>, format: Format, totals: &[Totals<'_>], first: Value, count: Option<Value>) {
        let (sweep, distance) = (run.it.sweep, self.arithmetic(ScalarOp::Subtract, first, run.start));
        self.bind_scalar(sweep.index(), first);
        self.bind_junctions(sweep.carried(), &run.state.junctions);
        let mut strip = Strip::new(self, &run.lanes.analysis, format, count);
        strip.segment = Segment { distance: Some(distance), ..run.segment.clone() };
        let slots = |totals: &Totals<'_>| totals.variables.iter().cloned().map(Slot::Varying).collect::<Vec<_>>();
        totals.iter().for_each(|it| strip.bind_slots(&sweep.carried()[it.own.clone()], &slots(it)));
        let statements = || sweep.body.body.statements.iter().zip(&run.lanes.is_late);
        strip.statements(statements().filter(|it| !it.1).map(|it| it.0));
        if run.lanes.has_late {
            strip.late(run, first);
        } else {
            for (output, &row) in run.state.outputs.iter().zip(sweep.rows()) {
                let (place, row) = (strip.scalars.row(output.ready(), first), strip.wide(row));
                strip.store(&place, &row);
            }
        }
        for it in totals {
            let (own, active) = (it.own.clone(), strip.active.clone());
            strip.fill(&sweep.carried()[own.clone()], &slots(it), &sweep.body.body.results[own], active.as_ref());
        }
    }
}

impl Strip<'_, '_, '_> {
    /// Runs the statements that need the iterations in order, and writes the outputs, for one lane after another.
    fn late(&mut self, Run { it: Loop { sweep, plans, .. }, lanes, state, .. }: Run<'_>, first: Value) {
        let body = &sweep.body.body;
        let late = || body.statements.iter().zip(&plans[0].steps).zip(&lanes.is_late).filter(|it| *it.1).map(|it| it.0);
        let ordered: Vec<usize> =
            sweep.each_fold().filter(|it| !it.0.is_unordered_reduction()).flat_map(|it| it.1).collect();
        let results = ordered.iter().map(|&at| &body.results[at]).chain(sweep.rows()).filter_map(|it| it.as_var());
        let mut used: Vec<Var> =
            late().flat_map(|(statement, _)| statement.op.free_variables()).chain(results).collect();
        used.sort_unstable();
        used.dedup();
        used.retain(|&var| self.analysis.of(var) != Variation::Uniform);
        let spill = |&var: &Var| self.wides.get(&var).cloned().map(|wide| self.vectors().spill(&wide));
        let spilled: Vec<Option<Value>> = used.iter().map(spill).collect();
        let around = self.scalars.views.clone();
        let count = self.count.expect("a body with late statements is masked");
        let lane = self.scalars.code.begin_for(Value::ZERO, count, 1, LoopHint::AsWritten);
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

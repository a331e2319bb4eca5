//! A scan across the lanes of a strip.
//!
//! The body's own step, from the neutral element, gives what each lane adds. Shifting and combining those at distances
//! of 1, 2, 4 and so on gives what each lane starts from, and with that the rest of the body runs as any other does.

use super::strip::Strip;
use super::wide::Wide;
use crate::backend::code::Value;
use crate::backend::lower::sweep::State;
use crate::backend::schedule::{Lanes, Stage};
use crate::ir::{Atom, Fold, Op, Operator, ScalarOp, Sweep};
use crate::scalar::Scalar;

/// Lanes are quickest to shift in a register of this size.
const SHORT_BYTES: usize = 16;

fn scans(sweep: &Sweep) -> impl Iterator<Item = (&Operator, std::ops::Range<usize>)> {
    sweep
        .each_fold()
        .filter_map(|(fold, own)| if let Fold::Scan(operator) = fold { Some((operator, own)) } else { None })
}

impl Strip<'_, '_, '_> {
    /// The operator's results in each lane.
    pub fn combine(&mut self, Operator { combine, .. }: &Operator, left: &[Wide], right: &[Wide]) -> Vec<Wide> {
        self.wides.extend(combine.params.iter().copied().zip(left.iter().chain(right).cloned()));
        self.statements(&combine.body.statements);
        combine.body.results.iter().map(|&result| self.wide(result)).collect()
    }

    /// Each value moved up by so many lanes, with the neutral element below.
    fn shifted(&mut self, operator: &Operator, values: &[Wide], distance: usize) -> Vec<Wide> {
        let shift = |(value, &neutral)| {
            let neutral = self.wide(neutral);
            self.vectors().shift_lanes(&neutral, value, distance)
        };
        values.iter().zip(&operator.neutral).map(shift).collect()
    }

    /// The truth value that an iteration adds to a carried integer, if that is all it does to it.
    fn counted(&self, sweep: &Sweep, stages: &[Stage], at: usize) -> Option<Atom> {
        let (body, now) = (&sweep.body.body, Atom::from(sweep.carried()[at]));
        let operands = |atom: Atom, wanted: (ScalarOp, Stage)| {
            let at = body.statements.iter().position(|it| it.results.iter().any(|&var| atom == var.into()))?;
            let Op::Scalar(op, operands) = &body.statements[at].op else { return None };
            ((*op, stages[at]) == wanted).then_some(operands)
        };
        let terms =
            operands(body.results[at], (ScalarOp::Add, Stage::Step)).filter(|_| self.element(now).is_integer())?;
        let flag = operands(terms[1 - terms.iter().position(|&it| it == now)?], (ScalarOp::Convert, Stage::Early))?[0];
        (self.element(flag) == Scalar::Bool).then_some(flag)
    }

    /// `start`, plus how many earlier lanes have the flag. Those counts are small, so they are summed in narrow lanes.
    fn counts_before(&mut self, flag: Atom, start: Value, ty: Scalar) -> Wide {
        let (flags, lanes, mut vectors) = (self.wide(flag), self.format.lanes, self.vectors());
        let narrow = Scalar::signed_of((SHORT_BYTES / lanes).clamp(1, ty.size())).unsigned();
        let (zero, ones) = (vectors.integer(narrow, 0), vectors.convert(&flags, narrow));
        let mut counts = vectors.shift_lanes(&zero, &ones, 1);
        for level in 0..lanes.ilog2() {
            let earlier = vectors.shift_lanes(&zero, &counts, 1 << level);
            counts = vectors.binary(ScalarOp::Add, &earlier, &counts);
        }
        let (start, counts) = (vectors.splat(start, ty), vectors.resize(&counts, ty));
        vectors.binary(ScalarOp::Add, &start, &counts)
    }

    /// Binds the carried values of the scans to what each lane starts from.
    pub fn begin_scans(&mut self, sweep: &Sweep, lanes: &Lanes, state: &State) {
        let body = &sweep.body.body;
        for (operator, own) in scans(sweep) {
            for (&param, &neutral) in sweep.carried()[own].iter().zip(&operator.neutral) {
                let neutral = self.wide(neutral);
                self.wides.insert(param, neutral);
            }
        }
        self.statements(body.statements.iter().zip(&lanes.stages).filter(|it| *it.1 == Stage::Step).map(|it| it.0));
        for (operator, own) in scans(sweep) {
            if let Some(flags) =
                own.clone().map(|at| self.counted(sweep, &lanes.stages, at)).collect::<Option<Vec<Atom>>>()
            {
                for (at, flag) in own.zip(flags) {
                    let param = sweep.carried()[at];
                    let starts = self.counts_before(flag, state.junctions[at].fields[0], self.element(param));
                    self.wides.insert(param, starts);
                }
                continue;
            }
            let mut totals: Vec<Wide> = body.results[own.clone()].iter().map(|&next| self.wide(next)).collect();
            totals = self.shifted(operator, &totals, 1);
            for distance in (0..self.format.lanes.ilog2()).map(|level| 1 << level) {
                let earlier = self.shifted(operator, &totals, distance);
                totals = self.combine(operator, &earlier, &totals);
            }
            let carried = state.junctions[own.clone()].iter().zip(&totals);
            let before: Vec<Wide> =
                carried.map(|(junction, like)| self.vectors().splat(junction.fields[0], like.ty)).collect();
            let starts = self.combine(operator, &before, &totals);
            self.wides.extend(sweep.carried()[own].iter().copied().zip(starts));
        }
    }

    /// Hands on what the last lane gives.
    pub fn end_scans(&mut self, sweep: &Sweep, state: &State) {
        let last = |at: usize| {
            let (next, lane) = (self.wide(sweep.body.body.results[at]), self.format.lanes - 1);
            (state.junctions[at].fields[0], self.vectors().lane(&next, lane))
        };
        let values: Vec<(Value, Value)> = scans(sweep).flat_map(|(_, own)| own).map(last).collect();
        values.into_iter().for_each(|(variable, value)| self.scalars.code.assign(variable, value));
    }
}

//! Whether a sweep's iterations go side by side in the lanes of vectors, and in how many.

use std::fmt;

use super::estimate::Estimate;
use super::stages::{Stage, ordered_values, stages};
use super::variation::{Analyser, Analysis, TYPICAL_LANES, TYPICAL_TRIPS, Verdict};
use super::{Accumulators, Setting};
use crate::backend::code::Target;
use crate::ir::{Atom, Fold, Op, Sweep, Var};

/// A body that costs more, for all lanes, has vectors of only one width.
const LIGHT: f64 = 80.0;
/// Filling a wider vector one element at a time gains nothing, and leaves more iterations over.
const GATHERED_BYTES: usize = 32;
/// What it costs to hand one lane to the part of a body that runs in order.
const HANDOVER: u64 = 3;
/// C compilers are slow on longer bodies, of which each target has its own.
const MOST_STATEMENTS: usize = 4000;
/// Registers run out if a longer body with loops has two vectors at a time.
const SMALL: usize = 200;
/// Fewer iterations than this leave too many lanes empty.
const LEAST_COUNT: i128 = 8;
/// Loops within loops are analysed once for each level.
const MOST_DEPTH: usize = 5;
/// The private arrays of one lane may take this much, so that those of all stay in the cache.
pub const MOST_PRIVATE_BYTES: f64 = 65_536.0;
/// Vectors must save a fifth.
const MARGIN: f64 = 1.25;
/// The counts for which costs are compared beforehand.
const LIKELY_TRIPS: [f64; 3] = [4.0, TYPICAL_TRIPS, 512.0];
/// What it costs to start a loop with vectors, and to total the lanes of one value after it.
const START: f64 = 15.0;
const TOTAL: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Whole vectors, and then scalars for the rest.
    Whole,
    /// The same, but a reduction combines neighbouring lanes after each vector, so its operands keep their order.
    Ordered,
    /// The last vector goes back over iterations that are done, and drops what they give. Too few for one are scalar.
    Overlapping,
    /// The last vector has idle lanes, which suits costly functions however few the iterations are.
    Masked,
}

#[derive(Debug)]
pub struct Lanes {
    pub analysis: Analysis,
    pub style: Style,
    /// The size of the values that fill one register for each vector.
    pub size: usize,
    /// How many of those vectors go together, to hide the latency of each.
    pub unroll: usize,
    /// The most lanes that a constant count fills, if they must be full.
    most: Option<usize>,
    /// That of each statement of the body.
    pub stages: Vec<Stage>,
    /// Whether its scans are done across the lanes.
    pub has_scans: bool,
    pub has_late: bool,
    /// Whether its costs are compared again when its counts are known. If it loses, the loops inside get the vectors.
    pub may_yield: bool,
    /// How many values its lanes total at the end.
    reduced: usize,
}

impl Lanes {
    pub(super) fn of(sweep: &Sweep, accumulators: Option<&Accumulators>, setting: Setting<'_>) -> Verdict<Self> {
        let only_reduces = sweep.folds.iter().all(|fold| matches!(fold, Fold::Reduce(_)));
        let needs_order = only_reduces && !sweep.folds.iter().all(Fold::is_unordered_reduction);
        let is_narrow = |&it: &Atom| setting.has_wide_registers || it.ty(setting.types).element.size() <= 4;
        let is_scan = |fold: &Fold| matches!(fold, Fold::Scan(operator) if operator.neutral.iter().all(is_narrow));
        let across = needs_order || sweep.folds.iter().any(is_scan);
        let across =
            across.then(|| Self::chosen(sweep, accumulators, setting, needs_order, !needs_order).ok()).flatten();
        across.map_or_else(|| Self::chosen(sweep, accumulators, setting, false, false), Ok)
    }

    /// With `keeps_order`, every fold is a reduction, and the style is ordered.
    fn chosen(
        sweep: &Sweep,
        accumulators: Option<&Accumulators>,
        setting: Setting<'_>,
        keeps_order: bool,
        has_scans: bool,
    ) -> Verdict<Self> {
        if sweep.outputs.iter().any(|output| !output.is_exact) {
            return Err("the shape of its rows is not known before they are made");
        }
        let accumulators = accumulators.ok_or("it hands an array from one iteration to the next")?;
        if sweep.guard.is_some() {
            return Err("it keeps only some of its iterations");
        }
        if sweep.count.as_integer().is_some_and(|count| count < LEAST_COUNT) {
            return Err("it has too few iterations");
        }
        let statements = &sweep.body.body.statements;
        if sweep.body.body.size() > MOST_STATEMENTS || statements.iter().any(|it| is_deeper(&it.op, MOST_DEPTH)) {
            return Err("it is too large");
        }
        let (ordered, reason) =
            if keeps_order { Default::default() } else { ordered_values(sweep, accumulators, setting, has_scans) };
        let is_scan = |fold: &Fold| has_scans && matches!(fold, Fold::Scan(_));
        let scanned: Vec<usize> = sweep.each_fold().filter(|it| is_scan(it.0)).flat_map(|it| it.1).collect();
        let stages = stages(sweep, ordered, &scanned).ok_or("each iteration needs the one before")?;
        let is_late: Vec<bool> = stages.iter().map(|&stage| stage == Stage::Late).collect();
        let mut analyser = Analyser::new(&sweep.body, setting, true);
        let mut reduced = 0;
        for (fold, own) in
            sweep.each_fold().filter(|(fold, _)| keeps_order || fold.is_unordered_reduction() || is_scan(fold))
        {
            let combine = &fold.operator().expect("a reduction has one").combine;
            analyser.make_varying(&sweep.carried()[own.clone()]);
            let census = analyser.analysis.census.clone();
            analyser.make_varying(&combine.params);
            analyser.settle(combine.body.statements.iter())?;
            let own_cost = analyser.analysis.census.vector_cost.fixed - census.vector_cost.fixed;
            if analyser.analysis.census.private_bytes != census.private_bytes {
                return Err("its operator makes an array");
            }
            analyser.analysis.census = census;
            // A scan combines and shifts at each level of a tree over the lanes, and then once more.
            let levels = if is_scan(fold) { u64::from(TYPICAL_LANES.ilog2()) + 2 } else { 2 * u64::from(keeps_order) };
            let shuffles: usize =
                sweep.initial[own.clone()].iter().map(|it| it.ty(setting.types).element.size().div_ceil(4)).sum();
            analyser
                .charge(0, levels * (own_cost as u64 + if is_scan(fold) { 2 * shuffles } else { own.len() } as u64));
            reduced += if is_scan(fold) { 0 } else { own.len() };
            // Lanes combine values that no iteration would, on which a check might fail.
            if is_scan(fold) && combine.body.contains(&|op| !matches!(op, Op::Scalar(..))) {
                return Err("each iteration needs the one before");
            }
        }
        analyser.settle(statements.iter().zip(&is_late).filter(|it| !it.1).map(|it| it.0))?;
        let has_late = reason.is_some();
        let array_rows = || sweep.rows().iter().filter(|row| row.ty(setting.types).rank > 0);
        let late = || statements.iter().zip(&is_late).filter(|it| *it.1).map(|it| it.0);
        let is_inner =
            |var: Var| analyser.varies(var.into()) || analyser.analysis.has_arrays() && analyser.is_inner(var);
        let is_late_row = has_late && array_rows().count() > 0;
        // Scans put statements in another order, which the plan for references doesn't allow.
        if is_late_row
            || late().flat_map(|it| it.op.free_variables()).any(is_inner)
            || has_scans && analyser.analysis.has_arrays()
        {
            return Err(reason.unwrap_or("each iteration needs the one before"));
        }
        array_rows().try_for_each(|&row| analyser.write_out(row))?;
        analyser.stage_rows()?;
        let late_results = || late().flat_map(|it| &it.results);
        let is_reduced_late = |(fold, own): (&Fold, std::ops::Range<usize>)| {
            fold.is_unordered_reduction()
                && late_results().any(|&it| sweep.body.body.results[own.clone()].contains(&it.into()))
        };
        let fixed = (sweep.outputs.len() + 2 * reduced) as u64 + 1;
        let is_light = analyser.analysis.census.vector_cost.at(TYPICAL_TRIPS) <= LIGHT;
        analyser.charge(fixed, fixed + u64::from(has_late) * 2 * HANDOVER * TYPICAL_LANES);
        let mut analysis = analyser.analysis;
        let census = &mut analysis.census;
        // A scalar scan overlaps its scattered loads with its steps, and lanes must wait for them.
        census.vector_cost = &census.vector_cost * if has_scans && census.has_gathers { 2.0 } else { MARGIN };
        let wins = |trips: f64| census.vector_cost.at(trips) <= census.scalar_cost.at(trips);
        let depends_on_counts = census.has_rivals || census.private_bytes.as_constant().is_none();
        // A second form doubles the code, so short loops inside are only expected where they fold.
        let has_folds = sweep.body.body.contains(&|op| matches!(op, Op::Sweep(inner) if !inner.folds.is_empty()));
        let likely = if has_folds || !census.has_rivals { &LIKELY_TRIPS[..] } else { &LIKELY_TRIPS[2..] };
        let may_win = if depends_on_counts { likely.iter().copied().any(wins) } else { wins(TYPICAL_TRIPS) };
        if sweep.each_fold().any(is_reduced_late) || !may_win || census.private_bytes.fixed > MOST_PRIVATE_BYTES {
            return Err(reason.unwrap_or(match census {
                _ if census.has_rivals => "a loop inside it has the vectors",
                _ if census.has_gathers => "it reads scattered elements",
                _ if census.private_bytes != Estimate::default() => "it does too little with its arrays",
                _ => "its operations have no vector form",
            }));
        }
        let census = &analysis.census;
        let is_light = is_light && !census.has_routines && !census.has_loops && !has_late;
        let style = match keeps_order {
            true if census.has_routines || census.has_loops => return Err("its operator is not known to commute"),
            true => Style::Ordered,
            false if is_light || has_scans => Style::Whole,
            // An iteration that ran again would read what it has written, and might fail a check.
            false if census.has_routines && !census.has_loops || census.has_stores => Style::Masked,
            false => Style::Overlapping,
        };
        let size = Self::main_size(&analysis, sweep.rows(), setting);
        let widest = Self::widest(&analysis).max(size);
        let totals = sweep
            .each_fold()
            .filter(|(fold, _)| fold.is_unordered_reduction())
            .flat_map(|(_, own)| &sweep.initial[own]);
        let registers: usize = totals.map(|it| it.ty(setting.types).element.size().div_ceil(size)).sum();
        let unroll = match registers {
            _ if keeps_order => 8 * size / widest,
            _ if has_scans || census.private_bytes.as_constant().is_none() => 1,
            _ if census.has_loops => 1 + usize::from(widest <= 2 * size && sweep.body.body.size() <= SMALL),
            _ if census.has_gathers || !is_light => 1,
            1..=3 => 4,
            4..=6 => 2,
            _ => 1,
        };
        let unroll = unroll.clamp(1, 2 * size);
        let most =
            sweep.count.as_integer().filter(|_| style == Style::Overlapping).map(|count| 1 << count.ilog2().min(16));
        Ok(Self {
            analysis,
            style,
            size,
            unroll,
            most,
            stages,
            has_scans,
            has_late,
            may_yield: depends_on_counts,
            reduced,
        })
    }

    /// That of all the sweep's iterations.
    pub(super) fn cost(&self, count: Atom) -> Estimate {
        let census = &self.analysis.census;
        let is_scalar = self.may_yield && census.scalar_cost.at(TYPICAL_TRIPS) < census.vector_cost.at(TYPICAL_TRIPS);
        let each = (if is_scalar { &census.scalar_cost } else { &census.vector_cost }) * (1.0 / TYPICAL_LANES as f64);
        // Whole vectors leave about half of one to scalars, and a masked one has idle lanes.
        let rest = match self.style {
            _ if is_scalar => Estimate::default(),
            Style::Masked | Style::Overlapping => &census.vector_cost * self.unroll as f64,
            _ => &census.scalar_cost * 0.5,
        };
        let count = Estimate::of_count(count, |_| true).expect("every count is known");
        &count * &each + rest + (START + TOTAL * self.reduced as f64).into()
    }

    fn widest(analysis: &Analysis) -> usize {
        1 << analysis.census.sizes.iter().rposition(|&count| count > 0).unwrap_or(0)
    }

    /// The commonest size, but at least a quarter of the widest.
    pub(super) fn main_size(analysis: &Analysis, rows: &[Atom], setting: Setting<'_>) -> usize {
        let mut sizes = analysis.census.sizes;
        rows.iter().for_each(|row| sizes[row.ty(setting.types).element.size().trailing_zeros() as usize] += 1);
        let commonest = (0..sizes.len()).rev().max_by_key(|&at| sizes[at]).filter(|&at| sizes[at] > 0).unwrap_or(2);
        (1 << commonest).max(Self::widest(analysis) / 4)
    }

    /// How many lanes a register has, and how many there are in all.
    pub fn counts(&self, target: Target) -> (usize, usize) {
        let is_gathering = self.style == Style::Whole && !self.has_scans && self.analysis.census.has_gathers;
        let lanes =
            if is_gathering { target.vector_bytes.min(GATHERED_BYTES) } else { target.vector_bytes } / self.size;
        [lanes, lanes * self.unroll].map(|lanes| lanes.min(self.most.unwrap_or(lanes))).into()
    }
}

fn is_deeper(op: &Op, most: usize) -> bool {
    let Some(left) = most.checked_sub(op.is_loop().into()) else { return true };
    let mut found = false;
    op.scopes(|_, body| found = found || body.statements.iter().any(|it| is_deeper(&it.op, left)));
    found
}

impl fmt::Display for Lanes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-bit lanes", 8 * self.size)?;
        if self.unroll > 1 {
            write!(out, " in {} registers at a time", self.unroll)?;
        }
        let census = &self.analysis.census;
        let remarks = [
            (!self.analysis.breaking.is_empty(), "borders apart from the interior"),
            (self.style == Style::Ordered, "reduced in order"),
            (self.has_scans, "scanned across the lanes"),
            (census.has_loops, "inner loops in each lane"),
            (!self.analysis.private.is_empty(), "arrays in each lane"),
            (self.may_yield, "unless its sizes suit the loops inside better"),
            (census.has_gathers, "gathers"),
            (self.has_late, "then one lane at a time where order matters"),
        ];
        remarks.iter().filter(|it| it.0).try_for_each(|(_, remark)| write!(out, "; {remark}"))
    }
}

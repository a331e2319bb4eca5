//! Whether a sweep's iterations go side by side in the lanes of vectors, and in how many.

use std::fmt;

use super::change::Change;
use super::estimate::Estimate;
use super::stages::{Late, Stage, ordered_values, stages};
use super::variation::{Analyser, Analysis, Census, TYPICAL_LANES, TYPICAL_TRIPS, Variation, Verdict};
use super::{Accumulators, Setting};
use crate::backend::target::Target;
use crate::ir::{Atom, Body, Fold, Lambda, Op, Output, ScalarOp, Sweep, Var};

/// A body that costs more, for all lanes, has vectors of only one width.
const LIGHT: f64 = 80.0;
/// Filling a wider vector one element at a time gains nothing, and leaves more iterations over.
const GATHERED_BYTES: usize = 32;
/// What it costs on average to guess a branch on data, which an iteration that does nothing in order is spared.
const GUESS: u64 = 4;
/// C compilers are slow on longer bodies, of which each target has its own.
const MOST_STATEMENTS: usize = 4000;
/// Registers run out if a longer body with loops has two vectors at a time.
const SMALL: usize = 200;
/// A body this short is one running sum, which needs four vectors to hide its latency.
const TINY: usize = 12;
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
    /// Whether any of those has 64 bits.
    has_long_scans: bool,
    /// With a guard, this is all of the body, and the rest of these are about the guard.
    pub late: Option<Late>,
    /// The test that lets it leave out strips.
    pub change: Option<Change>,
    /// Whether its costs are compared again when its counts are known. If it loses, the loops inside get the vectors.
    pub may_yield: bool,
    /// How many values its lanes total at the end.
    reduced: usize,
}

impl Lanes {
    pub(super) fn of(sweep: &Sweep, accumulators: Option<&Accumulators>, setting: Setting<'_>) -> Verdict<Self> {
        if sweep.outputs.iter().any(|output| !output.is_exact) {
            return Err("the shape of its rows is not known before they are made");
        }
        let accumulators = accumulators.ok_or("it hands an array from one iteration to the next")?;
        if sweep.count.as_integer().is_some_and(|count| count < LEAST_COUNT) {
            return Err("it has too few iterations");
        }
        if is_too_large(&sweep.body.body) {
            return Err("it is too large");
        }
        if let Some(guard) = &sweep.guard {
            return Self::of_guard(sweep, guard, setting);
        }
        let only_reduces = sweep.folds.iter().all(|fold| matches!(fold, Fold::Reduce(_)));
        let needs_order = only_reduces && !sweep.folds.iter().all(Fold::is_unordered_reduction);
        let is_scan = |fold: &Fold| matches!(fold, Fold::Scan(_));
        let choose = |across| Attempt { sweep, setting, across }.lanes(accumulators);
        let across = match () {
            _ if needs_order => choose(Across::Order).ok(),
            _ if sweep.folds.iter().any(is_scan) => choose(Across::Scans).ok(),
            _ => None,
        };
        across.map_or_else(|| choose(Across::Totals), Ok)
    }

    /// The lanes test the guard, as a map would, and the iterations that pass are late.
    fn of_guard(sweep: &Sweep, guard: &Lambda, setting: Setting<'_>) -> Verdict<Self> {
        let (initial, folds, outputs) = (Vec::new(), Vec::new(), vec![Output::SCALAR]);
        let test = Sweep { count: sweep.count, guard: None, initial, folds, body: guard.clone(), outputs };
        let lanes = Self::of(&test, Accumulators::of(&test, setting.types).as_ref(), setting)?;
        if lanes.may_yield || lanes.analysis.has_arrays() || sweep.body.body.contains(&Op::is_loop) {
            return Err("it keeps only some of its iterations");
        }
        let late = Late { inputs: Vec::new(), has_rows: true, gate: Some(guard.body.results[0]) };
        let style = if lanes.style == Style::Masked { Style::Masked } else { Style::Whole };
        Ok(Self { style, unroll: 1, most: None, late: Some(late), ..lanes })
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

    /// The commonest size, but at least a quarter of the widest, and at most four times the narrowest.
    pub(super) fn main_size(analysis: &Analysis, rows: &[Atom], setting: Setting<'_>) -> usize {
        let mut sizes = analysis.census.sizes;
        rows.iter().for_each(|row| sizes[row.ty(setting.types).element.size().trailing_zeros() as usize] += 1);
        let commonest = (0..sizes.len()).rev().max_by_key(|&at| sizes[at]).filter(|&at| sizes[at] > 0).unwrap_or(2);
        let narrowest = sizes.iter().position(|&count| count > 0).unwrap_or(commonest);
        (1 << commonest.min(narrowest + 2)).max(Self::widest(analysis) / 4)
    }

    /// Whether a target gains from them. A scan across only two lanes takes more steps than it saves.
    pub fn suit(&self, target: Target) -> bool {
        !self.has_long_scans || target.vector_bytes > 16
    }

    /// Whether no value is narrower than the lanes.
    pub fn fills_registers(&self) -> bool {
        self.analysis.census.sizes[..self.size.ilog2() as usize].iter().all(|&count| count == 0)
    }

    /// How many lanes a register has, and how many there are in all.
    pub fn counts(&self, target: Target) -> (usize, usize) {
        let is_gathering =
            self.style == Style::Whole && !self.has_scans && self.late.is_none() && self.analysis.census.has_gathers;
        let lanes =
            if is_gathering { target.vector_bytes.min(GATHERED_BYTES) } else { target.vector_bytes } / self.size;
        [lanes, lanes * self.unroll].map(|lanes| lanes.min(self.most.unwrap_or(lanes))).into()
    }
}

/// What is combined across the lanes.
#[derive(Clone, Copy, PartialEq)]
enum Across {
    /// Only the totals of reductions that commute, at the end.
    Totals,
    /// Every fold is a reduction, and neighbours are combined in each strip.
    Order,
    /// Totals, and scans in each strip.
    Scans,
}

/// One way of giving lanes to a sweep with no guard.
#[derive(Clone, Copy)]
struct Attempt<'a> {
    sweep: &'a Sweep,
    setting: Setting<'a>,
    across: Across,
}

impl Attempt<'_> {
    fn is_scanned(self, fold: &Fold) -> bool {
        self.across == Across::Scans && matches!(fold, Fold::Scan(_))
    }

    fn lanes(self, accumulators: &Accumulators) -> Verdict<Lanes> {
        let (Self { sweep, setting, across }, has_scans) = (self, self.across == Across::Scans);
        let (ordered, reason) = if across == Across::Order {
            Default::default()
        } else {
            ordered_values(sweep, accumulators, setting, has_scans)
        };
        let scanned: Vec<usize> = sweep.each_fold().filter(|it| self.is_scanned(it.0)).flat_map(|it| it.1).collect();
        let stages = stages(sweep, ordered, &scanned).ok_or("each iteration needs the one before")?;
        let late = reason.map(|_| Late::of(sweep, &stages, has_scans));
        let mut analyser = Analyser::new(&sweep.body, setting, true);
        let reduced = self.analyse_operators(&mut analyser)?;
        let statements = || sweep.body.body.statements.iter().zip(&stages);
        analyser.settle(statements().filter(|it| *it.1 != Stage::Late).map(|it| it.0))?;
        let array_rows = || sweep.rows().iter().filter(|row| row.ty(setting.types).rank > 0);
        let is_inner =
            |&var: &Var| analyser.varies(var.into()) || analyser.analysis.has_arrays() && analyser.is_inner(var);
        let totals = || {
            sweep.each_fold().filter(|it| it.0.is_unordered_reduction()).flat_map(|it| &sweep.body.body.results[it.1])
        };
        let mut late_results = statements().filter(|it| *it.1 == Stage::Late).flat_map(|it| &it.0.results);
        // Scans put statements in another order, which the plan for references doesn't allow.
        if late.as_ref().is_some_and(|late| array_rows().count() > 0 || late.inputs.iter().any(is_inner))
            || late_results.any(|&result| totals().any(|&total| total == result.into()))
            || has_scans && analyser.analysis.has_arrays()
        {
            return Err(reason.unwrap_or("each iteration needs the one before"));
        }
        array_rows().try_for_each(|&row| analyser.write_out(row))?;
        analyser.stage_rows()?;
        let is_light = analyser.analysis.census.vector_cost.at(TYPICAL_TRIPS) <= LIGHT && late.is_none();
        let fixed = (sweep.outputs.len() + 2 * reduced) as u64 + 1;
        analyser.charge(fixed, fixed);
        if let Some(Late { inputs, gate, .. }) = &late {
            let queued = inputs.iter().filter(|&&var| analyser.analysis.of(var) == Variation::Varying).count() as u64;
            // Every index of a histogram is likely to be in bounds, unless the iteration chooses it.
            let is_sure = sweep.folds.iter().all(|fold| matches!(fold, Fold::Bins(_)))
                && !statements().any(|it| *it.1 != Stage::Late && it.0.op.contains(&is_choice));
            analyser.charge(u64::from(gate.is_some() && !is_sure) * GUESS, (queued + 2) * (TYPICAL_LANES + 1));
        }
        let mut analysis = analyser.analysis;
        let may_yield = self.compare_costs(&mut analysis.census).map_err(|own| reason.unwrap_or(own))?;
        let census = &analysis.census;
        let is_light = is_light && !census.has_routines && !census.has_loops;
        let style = match across {
            Across::Order if census.has_routines || census.has_loops => {
                return Err("its operator is not known to commute");
            }
            Across::Order => Style::Ordered,
            _ if is_light || has_scans => Style::Whole,
            // An iteration that ran again would read what it has written, and might fail a check.
            _ if census.has_routines && !census.has_loops || census.has_stores => Style::Masked,
            _ if late.is_some() => Style::Whole,
            _ => Style::Overlapping,
        };
        let size = Lanes::main_size(&analysis, sweep.rows(), setting);
        let unroll = if late.is_some() { 1 } else { self.unroll(&analysis, size, is_light).clamp(1, 2 * size) };
        let most =
            sweep.count.as_integer().filter(|_| style == Style::Overlapping).map(|count| 1 << count.ilog2().min(16));
        // Choosing one value for each lane costs no more than the test would.
        let may_skip = style == Style::Ordered || style == Style::Whole && late.is_none() && !has_scans && reduced > 1;
        let change = if may_skip { Change::of(sweep, setting.types) } else { None };
        let has_long_scans = scanned.iter().any(|&at| sweep.initial[at].ty(setting.types).element.size() == 8);
        Ok(Lanes {
            analysis,
            style,
            size,
            unroll,
            most,
            stages,
            has_scans,
            has_long_scans,
            late,
            change,
            may_yield,
            reduced,
        })
    }

    /// Gives how many values the lanes total.
    fn analyse_operators(self, analyser: &mut Analyser<'_>) -> Verdict<usize> {
        let (Self { sweep, setting, across }, mut reduced) = (self, 0);
        let is_across = |fold: &Fold| across == Across::Order || fold.is_unordered_reduction() || self.is_scanned(fold);
        for (fold, own) in sweep.each_fold().filter(|it| is_across(it.0)) {
            let (combine, is_scan) = (&fold.operator().expect("a reduction has one").combine, self.is_scanned(fold));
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
            let levels =
                if is_scan { u64::from(TYPICAL_LANES.ilog2()) + 2 } else { 2 * u64::from(across == Across::Order) };
            let shuffles: usize =
                sweep.initial[own.clone()].iter().map(|it| it.ty(setting.types).element.size().div_ceil(4)).sum();
            let guess = u64::from(is_scan && combine.body.contains(&is_choice)) * GUESS;
            analyser.charge(guess, levels * (own_cost as u64 + if is_scan { shuffles } else { own.len() } as u64));
            reduced += if is_scan { 0 } else { own.len() };
            // Lanes combine values that no iteration would, on which a check might fail.
            if is_scan && combine.body.contains(&|op| !matches!(op, Op::Scalar(..))) {
                return Err("each iteration needs the one before");
            }
        }
        Ok(reduced)
    }

    /// Fails unless lanes may be quicker, and says whether that depends on counts.
    fn compare_costs(self, census: &mut Census) -> Verdict<bool> {
        // A scalar scan overlaps its scattered loads with its steps, and lanes must wait for them.
        let is_stalled = self.across == Across::Scans && census.has_gathers;
        census.vector_cost = &census.vector_cost * if is_stalled { 2.0 } else { MARGIN };
        let wins = |trips: f64| census.vector_cost.at(trips) <= census.scalar_cost.at(trips);
        let depends_on_counts = census.has_rivals || census.private_bytes.as_constant().is_none();
        // A second form doubles the code, so short loops inside are only expected where they fold.
        let has_folds = self.sweep.body.body.contains(&|op| matches!(op, Op::Sweep(inner) if !inner.folds.is_empty()));
        let likely = if has_folds || !census.has_rivals { &LIKELY_TRIPS[..] } else { &LIKELY_TRIPS[2..] };
        let may_win = if depends_on_counts { likely.iter().copied().any(wins) } else { wins(TYPICAL_TRIPS) };
        match census {
            _ if may_win && census.private_bytes.fixed <= MOST_PRIVATE_BYTES => Ok(depends_on_counts),
            _ if census.has_rivals => Err("a loop inside it has the vectors"),
            _ if census.has_gathers => Err("it reads scattered elements"),
            _ if census.private_bytes != Estimate::default() => Err("it does too little with its arrays"),
            _ => Err("its operations have no vector form"),
        }
    }

    fn unroll(self, analysis: &Analysis, size: usize, is_light: bool) -> usize {
        let (Self { sweep, setting, across }, census, widest) =
            (self, &analysis.census, Lanes::widest(analysis).max(size));
        let totals = sweep.each_fold().filter(|it| it.0.is_unordered_reduction()).flat_map(|it| &sweep.initial[it.1]);
        match totals.map(|it| it.ty(setting.types).element.size().div_ceil(size)).sum() {
            _ if across == Across::Order => 8 * size / widest,
            _ if across != Across::Scans && census.has_gathers_in_loops => 2,
            _ if across == Across::Scans || census.private_bytes.as_constant().is_none() => 1,
            _ if census.has_loops && census.has_stores && sweep.body.body.size() <= TINY => 4,
            _ if census.has_loops => 1 + usize::from(widest <= 2 * size && sweep.body.body.size() <= SMALL),
            _ if census.has_gathers || !is_light => 1,
            1..=3usize => 4,
            4..=6 => 2,
            _ => 1,
        }
    }
}

fn is_choice(op: &Op) -> bool {
    matches!(op, Op::Scalar(ScalarOp::Select, _) | Op::If { .. })
}

pub(super) fn is_too_large(body: &Body) -> bool {
    body.size() > MOST_STATEMENTS || body.statements.iter().any(|it| is_deeper(&it.op, MOST_DEPTH))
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
            (self.change.is_some(), "skips what can't change its result"),
            (self.has_scans, "scanned across the lanes"),
            (census.has_loops, "inner loops in each lane"),
            (!self.analysis.private.is_empty(), "arrays in each lane"),
            (self.may_yield, "unless its sizes suit the loops inside better"),
            (census.has_gathers, "gathers"),
            (self.late.is_some(), "then one lane at a time where order matters"),
        ];
        remarks.iter().filter(|it| it.0).try_for_each(|(_, remark)| write!(out, "; {remark}"))
    }
}

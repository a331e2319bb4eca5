//! Whether a sweep's iterations go side by side in the lanes of vectors, and in how many.

use std::fmt;

use rustc_hash::FxHashSet;

use super::variation::{Analyser, Analysis, TYPICAL_LANES, Verdict};
use super::{Accumulators, Setting};
use crate::backend::code::Target;
use crate::ir::{Atom, Fold, Op, Sweep, Var};

/// A body that costs more, for all lanes, is compiled only once.
const LIGHT: u64 = 80;
/// Filling a wider vector one element at a time gains nothing, and leaves more iterations over.
const GATHERED_BYTES: usize = 32;
/// What it costs to hand one lane to the part of a body that runs in order.
const HANDOVER: u64 = 3;
/// C compilers are slow on longer bodies, of which each target has its own.
const MOST_STATEMENTS: usize = 4000;
/// Fewer iterations than this leave too many lanes empty.
const LEAST_COUNT: i128 = 8;
/// Loops within loops are analysed once for each level.
const MOST_DEPTH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Whole vectors, and then scalars for the rest.
    Whole,
    /// The same, but a reduction combines neighbouring lanes after each vector, so its operands keep their order.
    Ordered,
    /// The last vector has idle lanes, which spares a scalar copy of a large body.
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
    /// For each statement of the body, whether it runs for one lane after another, since a fold needs that order.
    pub is_late: Vec<bool>,
    pub has_late: bool,
    /// Whether, with too few iterations to fill its lanes, it leaves the vectors and threads to the loops inside it.
    pub yields_if_short: bool,
}

impl Lanes {
    pub(super) fn of(sweep: &Sweep, accumulators: Option<&Accumulators>, setting: Setting<'_>) -> Verdict<Self> {
        let lanes = Self::regardless_of_inside(sweep, accumulators, setting)?;
        let suits_lanes = |op: &Op| {
            let Op::Sweep(inner) = op else { return false };
            Self::regardless_of_inside(inner, Accumulators::of(inner, setting.types).as_ref(), setting).is_ok()
        };
        let (has_rival, census) = (sweep.body.body.contains(&suits_lanes), &lanes.analysis.census);
        if has_rival && (census.has_gathers_in_loops || census.has_divergent_loops) {
            return Err("a loop inside it has the vectors");
        }
        Ok(Self { yields_if_short: has_rival && sweep.count.as_var().is_some(), ..lanes })
    }

    fn regardless_of_inside(sweep: &Sweep, accumulators: Option<&Accumulators>, setting: Setting<'_>) -> Verdict<Self> {
        let only_reduces = sweep.folds.iter().all(|fold| matches!(fold, Fold::Reduce(_)));
        let needs_order = only_reduces && !sweep.folds.iter().all(Fold::is_unordered_reduction);
        let ordered = needs_order.then(|| Self::chosen(sweep, accumulators, setting, true).ok()).flatten();
        ordered.map_or_else(|| Self::chosen(sweep, accumulators, setting, false), Ok)
    }

    /// With `keeps_order`, every fold is a reduction, and the style is ordered.
    fn chosen(
        sweep: &Sweep,
        accumulators: Option<&Accumulators>,
        setting: Setting<'_>,
        keeps_order: bool,
    ) -> Verdict<Self> {
        if sweep.outputs.iter().any(|output| !output.row_shape.is_empty()) {
            return Err("its rows are arrays");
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
            if keeps_order { Default::default() } else { ordered_values(sweep, accumulators, setting) };
        let is_late = late_statements(sweep, ordered);
        let mut analyser = Analyser::new(&sweep.body, setting, true);
        let mut reduced = 0;
        for (fold, own) in sweep.each_fold().filter(|(fold, _)| keeps_order || fold.is_unordered_reduction()) {
            let combine = &fold.operator().expect("a reduction has one").combine;
            analyser.make_varying(&sweep.carried()[own.clone()]);
            let census = analyser.analysis.census.clone();
            analyser.make_varying(&combine.params);
            analyser.settle(combine.body.statements.iter())?;
            let own_cost = analyser.analysis.census.vector_cost - census.vector_cost;
            analyser.analysis.census = census;
            analyser.analysis.census.vector_cost += u64::from(keeps_order) * 2 * (own_cost + own.len() as u64);
            reduced += own.len();
        }
        analyser.settle(statements.iter().zip(&is_late).filter(|it| !it.1).map(|it| it.0))?;
        let has_late = reason.is_some();
        let late_results = || statements.iter().zip(&is_late).filter(|it| *it.1).flat_map(|it| &it.0.results);
        let is_reduced_late = |(fold, own): (&Fold, std::ops::Range<usize>)| {
            fold.is_unordered_reduction()
                && late_results().any(|&it| sweep.body.body.results[own.clone()].contains(&it.into()))
        };
        let (analysis, fixed) = (analyser.analysis, (sweep.outputs.len() + 2 * reduced) as u64 + 1);
        let census = &analysis.census;
        let vector_cost = census.vector_cost.saturating_add(fixed + u64::from(has_late) * 2 * HANDOVER * TYPICAL_LANES);
        if sweep.each_fold().any(is_reduced_late)
            || vector_cost / 4 * 5 > census.scalar_cost.saturating_add(fixed * TYPICAL_LANES)
        {
            let one_by_one =
                if census.has_gathers { "it reads scattered elements" } else { "its operations have no vector form" };
            return Err(reason.unwrap_or(one_by_one));
        }
        let is_light = !census.has_routines && !census.has_loops && !has_late && census.vector_cost <= LIGHT;
        let style = match keeps_order {
            true if census.has_routines || census.has_loops => return Err("its operator is not known to commute"),
            true => Style::Ordered,
            false if is_light => Style::Whole,
            false => Style::Masked,
        };
        let size = Self::main_size(&analysis, sweep.rows(), setting);
        let unroll = match reduced {
            _ if keeps_order => 8,
            _ if census.has_loops => 2,
            _ if census.has_gathers => 1,
            1 if is_light => 4,
            2 | 3 if is_light => 2,
            _ => 1,
        };
        let widest = Self::widest(&analysis).max(size);
        let unroll = (unroll * size / widest).clamp(1, 2 * size);
        Ok(Self { analysis, style, size, unroll, is_late, has_late, yields_if_short: false })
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
        let is_gathering = self.style == Style::Whole && self.analysis.census.has_gathers;
        let lanes =
            if is_gathering { target.vector_bytes.min(GATHERED_BYTES) } else { target.vector_bytes } / self.size;
        (lanes, lanes * self.unroll)
    }
}

fn is_deeper(op: &Op, most: usize) -> bool {
    let Some(left) = most.checked_sub(op.is_loop().into()) else { return true };
    let mut found = false;
    op.scopes(|_, body| found = found || body.statements.iter().any(|it| is_deeper(&it.op, left)));
    found
}

/// The carried values that iterations must reach in order, and why if there are any.
fn ordered_values(
    sweep: &Sweep,
    accumulators: &Accumulators,
    setting: Setting<'_>,
) -> (FxHashSet<Var>, Option<&'static str>) {
    let (mut ordered, mut reason) = (FxHashSet::default(), None);
    for (fold, own) in sweep.each_fold().filter(|(fold, _)| !fold.is_unordered_reduction()) {
        let is_along_rows = |at: usize| {
            accumulators.own_axes(at).last().is_some_and(|axis| axis + 1 == sweep.initial[at].ty(setting.types).rank)
        };
        if !own.clone().all(is_along_rows) {
            ordered.extend(&sweep.carried()[own]);
            reason = Some(match fold {
                Fold::Reduce(_) => "its operator is not known to commute",
                Fold::Bins(_) | Fold::Scatter => "two iterations may write to one place",
                Fold::Scan(_) | Fold::Serial => "each iteration needs the one before",
            });
        }
    }
    if reason.is_some() {
        // The late statements hand on every reference, so they must have all accumulators.
        ordered.extend(sweep.carried().iter().filter(|var| setting.types[var.0 as usize].rank > 0));
    }
    (ordered, reason)
}

/// Those that depend on the `late` variables, or follow a check that does.
fn late_statements(sweep: &Sweep, mut late: FxHashSet<Var>) -> Vec<bool> {
    let mut follows_check = false;
    let is_late = |statement: &crate::ir::Statement| {
        let is_late =
            follows_check || !late.is_empty() && statement.op.free_variables().iter().any(|var| late.contains(var));
        late.extend(statement.results.iter().filter(|_| is_late));
        follows_check |= is_late && statement.results.is_empty();
        is_late
    };
    sweep.body.body.statements.iter().map(is_late).collect()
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
            (census.has_loops, "inner loops in each lane"),
            (self.yields_if_short, "unless it is short, when they get the vectors"),
            (census.has_gathers, "gathers"),
            (self.has_late, "then one lane at a time where order matters"),
        ];
        remarks.iter().filter(|it| it.0).try_for_each(|(_, remark)| write!(out, "; {remark}"))
    }
}

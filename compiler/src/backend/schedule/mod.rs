//! Decides how each sweep runs: on which threads, in which lanes, and in what tiles. The decisions are data.

mod accumulators;
mod budget;
mod callees;
mod change;
mod estimate;
mod grid;
mod lanes;
mod operations;
mod private;
mod shapes;
mod stages;
mod threads;
mod tile;
mod variation;

pub use change::Condition;
pub use estimate::{Estimate, Extent};
pub use grid::{Bins, Grid, Tiling};
pub use lanes::{Lanes, MOST_PRIVATE_BYTES, Style};
use rustc_hash::{FxHashMap, FxHashSet};
pub use stages::{Late, Stage, is_late};
pub use threads::Threads;
pub use tile::{Tile, counted_loop};
pub use variation::{Analysis, Variation, is_short_row};

use self::accumulators::Accumulators;
use self::budget::Kernel;
use self::callees::Callees;
use super::layout::Layout;
use super::portable::Portable;
use crate::explain::Notes;
use crate::ir::{Body, Function, Op, Program, Statement, Sweep, Type, Var, cost, sweeps_in_small_steps};
use crate::options::Options;
use crate::platform::Backend;
use crate::source::Span;

/// How many loops in one that threads share may be shared again. Each is compiled twice.
const MOST_NESTED: usize = 4;

#[derive(Debug, Default)]
pub struct Schedule {
    /// Whether it is a routine of its own, and whether that has a version for each target.
    pub is_kernel: bool,
    pub has_versions: bool,
    /// Inside a kernel, this gives it a second form, for when it is large.
    pub threads: Option<Threads>,
    pub lanes: Option<Lanes>,
    pub tile: Option<Tile>,
    /// On a GPU, a sweep with none of this runs on the host, or in one thread of a kernel.
    pub grid: Option<Grid>,
}

/// Those of one function's sweeps, by their indices.
#[derive(Debug, Default)]
pub struct Schedules {
    chosen: FxHashMap<Var, Schedule>,
    /// That of a sweep in an operator, a guard or a tile.
    plain: Schedule,
    /// How the function's values vary if lanes call it, where they can.
    pub in_lanes: Option<Analysis>,
}

impl Schedules {
    pub fn of(&self, sweep: &Sweep) -> &Schedule {
        self.chosen.get(&sweep.index()).unwrap_or(&self.plain)
    }

    /// The names of their tuning parameters.
    pub fn thresholds(&self) -> impl Iterator<Item = String> {
        self.chosen.values().filter_map(|schedule| Some(schedule.threads.as_ref()?.threshold.clone()))
    }
}

/// What every decision may look at.
#[derive(Clone, Copy)]
struct Setting<'p> {
    types: &'p [Type],
    layout: &'p Layout,
    has_traces: bool,
    /// What each sweep that can have vectors costs with them, by its index.
    rivals: &'p FxHashMap<Var, Estimate>,
    callees: &'p Callees,
}

impl Setting<'_> {
    /// Whether a statement can do without a plan for its references, leaving out the statements inside it.
    fn makes_no_array(self, Statement { results, op, .. }: &Statement) -> bool {
        let has_array = results.iter().any(|var| self.types[var.0 as usize].rank > 0);
        matches!(op, Op::Index { .. } | Op::Global { .. }) || !has_array && !matches!(op, Op::Call(..) | Op::Foreign(_))
    }
}

struct Scheduler<'p> {
    setting: Setting<'p>,
    function: &'p Function,
    options: &'p Options,
    notes: &'p mut Notes,
    /// How many tuning parameters the functions of each name have had.
    thresholds: &'p mut FxHashMap<String, usize>,
    schedules: Schedules,
    kernels: Vec<Kernel>,
    /// How many loops are around the present statement.
    depth: u32,
    /// None outside kernels.
    nested_left: Option<usize>,
}

/// Only a GPU's program has `portable`.
pub fn schedules(
    program: &Program,
    layouts: &[Layout],
    options: &Options,
    notes: &mut Notes,
    portable: Option<&Portable>,
) -> Vec<Schedules> {
    let has_traces = program.has_traces();
    let (thresholds, mut callees) = (&mut FxHashMap::default(), Callees::default());
    let (mut schedules, mut kernels): (Vec<Schedules>, Vec<Vec<Kernel>>) =
        program.functions.iter().map(|_| Default::default()).unzip();
    for id in callees::callees_first(program) {
        let (function, layout, (none, mut rivals)) = (&program.functions[id.0], &layouts[id.0], Default::default());
        let setting = Setting { types: &function.types, layout, has_traces, rivals: &none, callees: &callees };
        let has_lanes = portable.is_none() && !options.unoptimised;
        if has_lanes {
            find_rivals(&function.lambda.body, setting, false, &mut rivals);
        }
        let setting = Setting { rivals: &rivals, ..setting };
        let (own, own_kernels, depth, nested_left) = Default::default();
        let mut scheduler = Scheduler {
            setting,
            function,
            options,
            notes,
            thresholds,
            schedules: own,
            kernels: own_kernels,
            depth,
            nested_left,
        };
        match portable {
            Some(portable) => {
                let small =
                    (!options.unoptimised).then(|| sweeps_in_small_steps(&function.lambda.body, &function.types));
                scheduler.grids(&function.lambda.body, portable, &small.unwrap_or_default());
            }
            None => _ = scheduler.body(&function.lambda.body),
        }
        (schedules[id.0], kernels[id.0]) = (scheduler.schedules, scheduler.kernels);
        callees.extend(has_lanes.then(|| Some((id, callees::analyse(function, setting)?))).flatten());
    }
    callees.into_iter().for_each(|(id, analysis)| schedules[id.0].in_lanes = Some(analysis));
    budget::limit_versions(&mut schedules, &kernels, notes);
    schedules
}

/// Costs the sweeps that are inside others, innermost first.
fn find_rivals(body: &Body, setting: Setting<'_>, is_nested: bool, rivals: &mut FxHashMap<Var, Estimate>) {
    for Statement { op, .. } in &body.statements {
        op.scopes(|_, body| find_rivals(body, setting, is_nested || matches!(op, Op::Sweep(_)), rivals));
        if let (Op::Sweep(sweep), true) = (op, is_nested) {
            let (setting, accumulators) = (Setting { rivals, ..setting }, Accumulators::of(sweep, setting.types));
            let cost = Tile::of(sweep, setting).map(|tile| tile.cost(sweep));
            let cost =
                cost.or_else(|| Lanes::of(sweep, accumulators.as_ref(), setting).ok().map(|it| it.cost(sweep.count)));
            rivals.extend(cost.map(|cost| (sweep.index(), cost)));
        }
    }
}

impl Scheduler<'_> {
    fn grids(&mut self, body: &Body, portable: &Portable, small: &FxHashSet<Var>) {
        for Statement { op, span, .. } in &body.statements {
            if let Op::Sweep(sweep) = op {
                let grid = if small.contains(&sweep.index()) {
                    Err("the steps of the loop around it are too small for kernels")
                } else {
                    portable.of_operation(op).and_then(|_| Grid::of(sweep, self.setting, !self.options.unoptimised))
                };
                match grid {
                    Ok(grid) => {
                        self.notes.add(*span, format!("kernel: {grid}"));
                        self.schedules
                            .chosen
                            .insert(sweep.index(), Schedule { grid: Some(grid), ..Schedule::default() });
                        continue;
                    }
                    Err(reason) => self.notes.add(*span, format!("on the host: {reason}")),
                }
            }
            op.scopes(|_, body| self.grids(body, portable, small));
        }
    }

    /// Says whether the routine that the body is in gets vectors from it.
    fn body(&mut self, body: &Body) -> bool {
        let mut has_vectors = false;
        for statement @ Statement { op, span, .. } in &body.statements {
            self.depth += u32::from(op.is_loop());
            match op {
                Op::Sweep(sweep) => has_vectors |= self.sweep(sweep, *span),
                _ => op.scopes(|_, body| has_vectors |= self.body(body)),
            }
            self.depth -= u32::from(op.is_loop());
            if let Op::Sweep(sweep) = op
                && self.schedules.of(sweep).has_versions
            {
                self.kernels.push(Kernel::new(
                    sweep,
                    *span,
                    cost::of_statement(statement, self.setting.types),
                    self.depth,
                ));
            }
        }
        has_vectors
    }

    fn sweep(&mut self, sweep: &Sweep, span: Span) -> bool {
        let (accumulators, around) = (Accumulators::of(sweep, self.setting.types), self.nested_left);
        let mut schedule = Schedule::default();
        if self.options.backend == Backend::Multicore && around != Some(0) {
            schedule.threads = self.threads(sweep, accumulators.as_ref(), span);
        }
        if !self.options.unoptimised {
            self.vectors(sweep, accumulators.as_ref(), span, &mut schedule);
        }
        let has_vectors = schedule.lanes.is_some() || schedule.tile.is_some();
        // One that a single thread runs leaves the threads to the loops inside it.
        let is_whole =
            self.options.backend == Backend::C && accumulators.is_some() && sweep.body.body.contains(&Op::is_loop);
        let may_be_kernel = around.is_none() && (schedule.threads.is_some() || has_vectors || is_whole);
        self.nested_left = match around {
            None => may_be_kernel.then_some(MOST_NESTED),
            Some(_) => Some(0),
        };
        let runs_scalar =
            !has_vectors || sweep.guard.is_some() || schedule.lanes.as_ref().is_some_and(|lanes| lanes.may_yield);
        let has_vectors = runs_scalar && self.body(&sweep.body.body) || has_vectors;
        self.nested_left = around.map(|left| left - usize::from(schedule.threads.is_some()));
        schedule.has_versions = may_be_kernel && has_vectors;
        schedule.is_kernel = may_be_kernel && (has_vectors || schedule.threads.is_some());
        self.schedules.chosen.insert(sweep.index(), schedule);
        has_vectors && !may_be_kernel
    }

    fn threads(&mut self, sweep: &Sweep, accumulators: Option<&Accumulators>, span: Span) -> Option<Threads> {
        let is_optimised = !self.options.unoptimised;
        let mut threads = match Threads::of(sweep, accumulators, self.setting, is_optimised) {
            Ok(threads) => threads,
            Err(reason) => {
                self.notes.add(span, format!("one thread: {reason}"));
                return None;
            }
        };
        let name = self.function.name.strip_prefix("entry ").unwrap_or(&self.function.name);
        let count = self.thresholds.entry(name.to_owned()).or_default();
        threads.threshold = format!("{name}.chunk_work_{count}");
        *count += 1;
        self.notes.add(span, format!("threads: {threads}"));
        Some(threads)
    }

    fn vectors(&mut self, sweep: &Sweep, accumulators: Option<&Accumulators>, span: Span, schedule: &mut Schedule) {
        if let Some(tile) = Tile::of(sweep, self.setting) {
            self.notes.add(span, format!("tiles: {tile}"));
            return schedule.tile = Some(tile);
        }
        match Lanes::of(sweep, accumulators, self.setting) {
            Ok(lanes) => {
                self.notes.add(span, format!("vectors: {lanes}"));
                schedule.lanes = Some(lanes);
            }
            Err(reason) => self.notes.add(span, format!("scalar: {reason}")),
        }
    }
}

//! How a GPU runs a sweep: how many levels of its nest get threads, and how those share what they carry.

mod bins;
mod tiling;

use std::fmt;

pub use self::bins::Bins;
pub use self::tiling::Tiling;
use super::threads::preview;
use super::{Accumulators, Setting};
use crate::backend::device_code::MOST_THREADS;
use crate::backend::layout::Storage;
use crate::ir::{Fold, Index, Op, Outside, Statement, Sweep};

/// A group has 32 KiB of shared memory. This is what each thread may have of that, which leaves a little over.
const SHARED_BYTES: usize = 120;
/// Bins in shared memory take so much of it for each thread.
const LOCAL_BIN_BYTES: usize = 64;
/// A thread stages so many elements, or fewer if they would take more bytes, since several groups should fit a processor.
const LONGEST_RUN: usize = 23;
const RUN_BYTES: usize = 96;
/// A body with more statements has enough to do while it waits for memory.
const MOST_LIGHT_STATEMENTS: usize = 64;

#[derive(Debug, Default)]
pub struct Grid {
    /// How many sweeps of the perfect nest it runs at once.
    pub depth: usize,
    /// Whether the innermost reduces, scans or filters, so that groups of threads work together.
    pub has_groups: bool,
    /// If the order of iterations matters, a group stages what they add in shared memory: so many for each thread, an odd number.
    pub run: Option<usize>,
    /// For scans and a filter's positions, the sweep that finds what an iteration adds to them.
    pub preview: Option<Sweep>,
    /// Whether an iteration does little but wait for memory, so that a thread should take several at once.
    pub is_light: bool,
    /// Whether it reads a matrix down its columns, so that a group should take a square patch of the last two levels.
    pub is_crossed: bool,
    /// The accumulators whose elements several threads may update.
    pub bins: Vec<Bins>,
    /// How many elements a group has in shared memory for each component of the bins that may be there.
    pub local_cells: usize,
    pub tiling: Option<Tiling>,
    /// What each thread has in shared memory for the innermost level's folds.
    folded_bytes: usize,
}

impl Grid {
    pub(super) fn of(sweep: &Sweep, setting: Setting<'_>, is_optimised: bool) -> Result<Self, &'static str> {
        let outside = Outside::of(sweep);
        let levels = sweep.levels(setting.types, &outside);
        let mut grid = Self::default();
        grid.add(&levels[..1], setting)?;
        while grid.depth < levels.len()
            && has_no_memory(&levels[grid.depth - 1].body.body.statements, setting)
            && grid.add(&levels[..=grid.depth], setting).is_ok()
        {}
        if is_optimised {
            grid.tune(&levels[..grid.depth], &outside, setting);
        }
        Ok(grid)
    }

    fn tune(&mut self, levels: &[&Sweep], outside: &Outside, setting: Setting<'_>) {
        let body = &levels[levels.len() - 1].body.body;
        self.is_light =
            body.size() <= MOST_LIGHT_STATEMENTS && !body.contains(&|op| op.is_loop() || matches!(op, Op::Call(..)));
        if !self.has_groups {
            self.tiling = Tiling::of(levels, outside, setting);
            self.is_crossed = levels.last_chunk().is_some_and(|&[rows, columns]| reads_down_columns(rows, columns));
        }
        let local = self.bins.iter().filter(|bins| bins.may_be_local).flat_map(|bins| &bins.targets);
        let bytes: usize = local.map(|it| it.ty(setting.types).element.size()).sum();
        if self.folded_bytes + LOCAL_BIN_BYTES <= SHARED_BYTES {
            self.local_cells = (LOCAL_BIN_BYTES * MOST_THREADS).checked_div(bytes).unwrap_or(0);
        }
    }

    /// Takes in the last of some levels.
    fn add(&mut self, levels: &[&Sweep], setting: Setting<'_>) -> Result<(), &'static str> {
        let level = levels[levels.len() - 1];
        if level.outputs.iter().any(|output| !output.is_exact) {
            return Err("the shape of its rows is not known before they are made");
        }
        let accumulators =
            Accumulators::of(level, setting.types).ok_or("it hands an array from one iteration to the next")?;
        let (is_filter, count_bytes) = (level.is_filter(), level.guard.as_ref().map_or(0, |_| size_of::<i64>()));
        let (mut staged, mut unordered) = if is_filter { (count_bytes, 0) } else { (0, count_bytes) };
        let mut bins = Vec::new();
        for (fold, own) in level.each_fold() {
            match fold {
                Fold::Reduce(_) | Fold::Scan(_) => {
                    let bytes = if fold.is_unordered_reduction() { &mut unordered } else { &mut staged };
                    *bytes += level.initial[own].iter().map(|it| it.ty(setting.types).element.size()).sum::<usize>();
                }
                Fold::Scatter => {}
                _ if own.clone().all(|at| !accumulators.own_axes(at).is_empty()) => {}
                Fold::Bins(operator) => bins.push(Bins::of(levels, operator, own, &accumulators, setting)?),
                Fold::Serial => return Err("each iteration needs the one before"),
            }
        }
        if staged + unordered > SHARED_BYTES {
            return Err("what it combines is too large for shared memory");
        }
        if is_filter || level.folds.iter().any(|fold| matches!(fold, Fold::Scan(_))) {
            self.preview = Some(preview(&Sweep { guard: None, ..level.clone() }, setting, false)?.0);
        }
        let most = RUN_BYTES.min(SHARED_BYTES - unordered).checked_div(staged);
        self.run = most.map(|most| (most.clamp(1, LONGEST_RUN) - 1) | 1);
        self.folded_bytes = unordered + staged * self.run.unwrap_or(0);
        self.has_groups = level.guard.is_some() || level.combines_scalars();
        self.bins.extend(bins);
        self.depth += 1;
        Ok(())
    }
}

fn reads_down_columns(rows: &Sweep, columns: &Sweep) -> bool {
    let [row, column] = [rows, columns].map(|level| Index::At(level.index().into()));
    let is_crossed = |indices: &[Index]| indices.last() == Some(&row) && indices.contains(&column);
    columns.body.body.contains(&|op| matches!(op, Op::Index { indices, .. } if is_crossed(indices)))
}

/// Whether the statements ahead of a level's inner sweep make only views.
fn has_no_memory(statements: &[Statement], setting: Setting<'_>) -> bool {
    statements.iter().all(|Statement { results, op, .. }| match op {
        Op::Iota(_) | Op::Replicate { .. } | Op::Stack(_) => setting.layout.storage(results[0]) != Storage::Usual,
        _ => true,
    })
}

impl fmt::Display for Grid {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.has_groups, self.depth) {
            (false, 1) => write!(out, "a thread for each iteration")?,
            (false, depth) => write!(out, "a thread for each iteration of {depth} nested loops")?,
            (true, 1) => write!(out, "groups of threads for chunks of it")?,
            (true, depth) => write!(out, "groups of threads for the segments of {depth} nested loops")?,
        }
        let parts = [
            (self.preview.is_some(), ", each passing its totals on to the next"),
            (self.is_crossed, ", in square patches"),
            (self.bins.iter().any(|bins| !bins.needs_lock()), ", with atomic updates"),
            (self.local_cells > 0, " in shared memory if the bins fit"),
            (self.bins.iter().any(Bins::needs_lock), ", with updates under locks"),
            (self.tiling.is_some(), ", in tiles of shared memory unless it is small"),
        ];
        parts.into_iter().filter(|it| it.0).try_for_each(|(_, text)| out.write_str(text))
    }
}

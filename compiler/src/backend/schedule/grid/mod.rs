//! How a GPU runs a sweep: how many levels of its nest get threads, and how those share what they carry.

mod bins;
mod tiling;

use std::fmt;

pub use self::bins::Bins;
pub use self::tiling::Tiling;
use super::threads::preview;
use super::{Accumulators, Setting};
use crate::backend::layout::Storage;
use crate::ir::{Fold, Op, Outside, Statement, Sweep};

/// A group's threads combine their values in 32 KiB of shared memory.
const MOST_FOLDED_BYTES: usize = 120;

#[derive(Debug)]
pub struct Grid {
    /// How many sweeps of the perfect nest it runs at once.
    pub depth: usize,
    /// Whether the innermost reduces, scans or filters, so that groups of threads work together.
    pub has_groups: bool,
    /// For scans and a guard, the sweep that finds what some iterations add to the scans.
    pub preview: Option<Sweep>,
    /// The accumulators whose elements several threads may update.
    pub bins: Vec<Bins>,
    pub tiling: Option<Tiling>,
}

impl Grid {
    pub(super) fn of(sweep: &Sweep, setting: Setting<'_>, is_optimised: bool) -> Result<Self, &'static str> {
        let outside = Outside::of(sweep);
        let levels = sweep.levels(setting.types, &outside);
        let mut grid = Self { depth: 0, has_groups: false, preview: None, bins: Vec::new(), tiling: None };
        grid.add(sweep, setting)?;
        while grid.depth < levels.len()
            && has_no_memory(&levels[grid.depth - 1].body.body.statements, setting)
            && grid.add(levels[grid.depth], setting).is_ok()
        {}
        if is_optimised && !grid.has_groups {
            grid.tiling = Tiling::of(&levels[..grid.depth], &outside, setting);
        }
        Ok(grid)
    }

    fn add(&mut self, level: &Sweep, setting: Setting<'_>) -> Result<(), &'static str> {
        if level.outputs.iter().any(|output| !output.is_exact) {
            return Err("the shape of its rows is not known before they are made");
        }
        let accumulators =
            Accumulators::of(level, setting.types).ok_or("it hands an array from one iteration to the next")?;
        let (mut bins, mut bytes) = (Vec::new(), 0);
        for (fold, own) in level.each_fold() {
            match fold {
                Fold::Reduce(_) | Fold::Scan(_) => {
                    bytes += level.initial[own].iter().map(|it| it.ty(setting.types).element.size()).sum::<usize>();
                }
                Fold::Scatter => {}
                _ if own.clone().all(|at| !accumulators.own_axes(at).is_empty()) => {}
                Fold::Bins(operator) => bins.push(Bins::of(level, operator, own, &accumulators, setting)?),
                Fold::Serial => return Err("each iteration needs the one before"),
            }
        }
        if bytes > MOST_FOLDED_BYTES {
            return Err("what it combines is too large for shared memory");
        }
        if level.guard.is_some() || level.folds.iter().any(|fold| matches!(fold, Fold::Scan(_))) {
            self.preview = Some(preview(&Sweep { guard: None, ..level.clone() }, setting, false)?.0);
        }
        self.has_groups = level.guard.is_some() || level.combines_scalars();
        self.bins.extend(bins);
        self.depth += 1;
        Ok(())
    }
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
            (self.preview.is_some(), ", after a pass that totals each chunk"),
            (self.bins.iter().any(|bins| !bins.needs_lock()), ", with atomic updates"),
            (self.bins.iter().any(Bins::needs_lock), ", with updates under locks"),
            (self.tiling.is_some(), ", in tiles of shared memory unless it is small"),
        ];
        parts.into_iter().filter(|it| it.0).try_for_each(|(_, text)| out.write_str(text))
    }
}

//! Keeping a large program's code in bounds. Each version of a kernel costs the C compiler as much as the first, so
//! only those that are likely to take the most time have one for each target.

use std::cmp::Reverse;

use super::Schedules;
use crate::explain::Notes;
use crate::ir::{Sweep, Var};
use crate::source::Span;

/// How many statements may have versions, and how many a kernel counts for besides its body's.
const MOST_STATEMENTS: usize = 4000;
const FRAME: usize = 50;
/// How many times as often a kernel is taken to run for each loop around it.
const TRIPS: u64 = 16;

pub struct Kernel {
    index: Var,
    span: Span,
    size: usize,
    heat: u64,
}

impl Kernel {
    pub fn new(sweep: &Sweep, span: Span, cost: u64, loops_around: u32) -> Self {
        let heat = cost.saturating_mul(TRIPS.saturating_pow(loops_around));
        Self { index: sweep.index(), span, size: FRAME + sweep.body.body.size(), heat }
    }
}

/// `kernels` has those of each function that could have versions.
pub fn limit_versions(schedules: &mut [Schedules], kernels: &[Vec<Kernel>], notes: &mut Notes) {
    let mut ranked: Vec<(usize, &Kernel)> =
        kernels.iter().enumerate().flat_map(|(at, own)| own.iter().map(move |it| (at, it))).collect();
    ranked.sort_by_key(|(_, kernel)| Reverse(kernel.heat));
    let mut spent = 0;
    for (function, kernel) in ranked {
        if spent < MOST_STATEMENTS {
            spent += kernel.size;
        } else if let Some(schedule) = schedules[function].chosen.get_mut(&kernel.index) {
            schedule.has_versions = false;
            notes.add(kernel.span, "baseline instructions only: the program has many costlier loops");
        }
    }
}

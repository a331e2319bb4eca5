//! Fusion: a cheap map is computed where its elements are read, and sweeps of one count become one.

pub(super) mod blocks;
mod merge;
mod recompute;
mod sharing;
mod unflatten;
mod views;

pub(super) use recompute::cheap_map;

use super::Pass;
use crate::ir::Lambda;
use crate::ir::code::Code;

/// Says whether it fused anything.
pub(super) fn fuse(code: &mut Code, lambda: &mut Lambda, pass: &mut Pass<'_>) -> bool {
    let has_recomputed = recompute::recompute(code, lambda, false, pass.notes);
    if has_recomputed {
        lambda.body.remove_dead_code();
    }
    let has_merged = merge::merge(code, lambda, pass);
    // A map between a nest and a fold has to join the fold before that is unflattened.
    has_recomputed
        || has_merged
        || unflatten::unflatten(code, &mut lambda.body)
        // Its checks then need a loop of their own, which a merge would have saved.
        || !pass.backend.is_gpu() && recompute::recompute(code, lambda, true, pass.notes)
}

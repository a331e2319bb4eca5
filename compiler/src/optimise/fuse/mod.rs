//! Fusion: a cheap map is computed where its elements are read, and sweeps of one count become one.

mod merge;
mod recompute;
mod sharing;
mod unflatten;

pub(super) use recompute::cheap_map;

use super::Pass;
use crate::ir::Lambda;
use crate::ir::code::Code;

/// Says whether it fused anything.
pub(super) fn fuse(code: &mut Code, lambda: &mut Lambda, pass: &mut Pass<'_>) -> bool {
    let has_recomputed = recompute::recompute(code, lambda, pass.notes);
    if has_recomputed {
        lambda.body.remove_dead_code();
    }
    let has_merged = merge::merge(code, lambda, pass);
    // Last, since a map between the two has to join the fold first.
    has_recomputed || has_merged || unflatten::unflatten(code, &mut lambda.body)
}

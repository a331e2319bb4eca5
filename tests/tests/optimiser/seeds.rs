//! Which seeds the generators try. `OPTIMISER_SEEDS=100..200` gives all of them others.

use std::ops::Range;

pub fn chosen() -> Option<Range<u64>> {
    let seeds = std::env::var("OPTIMISER_SEEDS").ok()?;
    let (first, end) = seeds.split_once("..").expect("OPTIMISER_SEEDS is FIRST..END");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

//! Long lists of names, used in ways that don't jump about in memory.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use hashbrown::HashTable;

use crate::model::CFunction;

/// How far from the last function found to look for the next.
const NEARBY: usize = 12;

/// Names side by side. They sort much faster so than where they lie, far apart in a library's source.
#[derive(Default)]
pub(super) struct Names {
    text: String,
    ranges: Vec<Range<usize>>,
}

impl Names {
    pub(super) fn push(&mut self, name: &str) {
        self.ranges.push(self.text.len()..self.text.len() + name.len());
        self.text.push_str(name);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.ranges.iter().map(|range| &self.text[range.clone()])
    }

    pub(super) fn sort_distinct_without(&mut self, unwanted: &HashSet<&str>) {
        let bytes = |range: &Range<usize>| &self.text.as_bytes()[range.clone()];
        self.ranges.sort_by_key(bytes);
        self.ranges.dedup_by_key(|range| bytes(range));
        self.ranges.retain(|range| !unwanted.contains(&self.text[range.clone()]));
    }
}

/// Finds functions by name. It holds only positions, and so is a sixth the size of a `HashMap` of the names.
pub(super) struct FunctionIndex<'f> {
    functions: &'f [CFunction<'f>],
    hasher: RandomState,
    positions: HashTable<u32>,
}

impl<'f> FunctionIndex<'f> {
    /// A checked manifest names no function twice.
    pub(super) fn new(functions: &'f [CFunction<'f>]) -> Self {
        let (hasher, mut positions) = (RandomState::new(), HashTable::with_capacity(functions.len()));
        let hashes: Vec<u64> = functions.iter().map(|function| hasher.hash_one(function.name)).collect();
        for (at, &hash) in (0u32..).zip(&hashes) {
            positions.insert_unique(hash, at, |&at| hashes[at as usize]);
        }
        Self { functions, hasher, positions }
    }

    /// A type's functions lie together both in C and in the model, so those near `last` are tried first.
    pub(super) fn find(&self, name: &str, last: usize) -> Option<usize> {
        let is_it = |at: usize| self.functions[at].name == name;
        let (after, before) = (last..self.functions.len(), (0..last).rev());
        let nearby = after.take(NEARBY).chain(before.take(NEARBY)).find(|&at| is_it(at));
        nearby.or_else(|| Some(*self.positions.find(self.hasher.hash_one(name), |&at| is_it(at as usize))? as usize))
    }
}

//! The operations that only copy elements, whose readers can be sent to where those are.

use rustc_hash::FxHashSet;

use crate::ir::{Atom, Index, Op, Statement};

/// The arrays that are not dense, so that reshaping one copies it.
#[derive(Default)]
pub struct Strided(FxHashSet<Atom>);

impl Strided {
    pub fn note(&mut self, Statement { results, op, .. }: &Statement) {
        let is_strided = match op {
            Op::Index { array, indices } => self.has(*array) || !Index::keep_dense(indices),
            _ => matches!(op, Op::Transpose(_) | Op::Replicate { .. } | Op::Iota(_)),
        };
        self.0.extend(results.iter().filter(|_| is_strided).map(|&it| Atom::from(it)));
    }

    pub fn has(&self, array: Atom) -> bool {
        self.0.contains(&array)
    }

    /// Whether an operation does nothing but copy elements.
    pub fn is_copied_by(&self, op: &Op) -> bool {
        matches!(op, Op::Concat(..)) || matches!(*op, Op::Reshape { array, .. } if self.has(array))
    }
}

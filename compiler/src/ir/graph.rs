//! A directed graph over variables, for analyses that come down to what reaches what. Loops then need no fixed point.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Atom, Var};

#[derive(Debug, Default)]
pub struct Graph {
    edges: Vec<(Var, Var)>,
    hubs: u32,
}

impl Graph {
    /// A node that is no variable. It joins many nodes to many with few edges.
    pub fn hub(&mut self) -> Var {
        self.hubs += 1;
        Var(u32::MAX - self.hubs)
    }

    /// Adds an edge, unless one end is a constant.
    pub fn edge(&mut self, from: impl Into<Atom>, to: impl Into<Atom>) {
        if let (Atom::Var(from), Atom::Var(to)) = (from.into(), to.into()) {
            self.edges.push((from, to));
        }
    }

    /// Adds an edge from each of `from` to its counterpart in `to`.
    pub fn edges(&mut self, from: &[impl Into<Atom> + Copy], to: &[impl Into<Atom> + Copy]) {
        from.iter().zip(to).for_each(|(&from, &to)| self.edge(from, to));
    }

    /// Turns every edge around.
    pub fn reverse(&mut self) {
        self.edges.iter_mut().for_each(|(from, to)| std::mem::swap(from, to));
    }

    /// One node for each that has an edge, which is the same for all that edges join in either direction.
    pub fn components(&self) -> FxHashMap<Var, Var> {
        let mut neighbours = FxHashMap::<Var, Vec<Var>>::default();
        for (from, to) in self.edges.iter().flat_map(|&(from, to)| [(from, to), (to, from)]) {
            neighbours.entry(from).or_default().push(to);
        }
        let mut components = FxHashMap::default();
        for &(first, _) in &self.edges {
            let mut pending = vec![first];
            while let Some(node) = pending.pop() {
                components.entry(node).or_insert(first);
                pending.extend(neighbours.remove(&node).unwrap_or_default());
            }
        }
        components
    }

    /// The roots, and every node that a path from them leads to.
    pub fn reached(&self, roots: impl IntoIterator<Item = Var>) -> FxHashSet<Var> {
        // The edges out of a node form a linked list, last first.
        let mut last = FxHashMap::default();
        let earlier: Vec<_> = self.edges.iter().enumerate().map(|(at, &(from, _))| last.insert(from, at)).collect();
        let mut pending: Vec<Var> = roots.into_iter().collect();
        let mut reached = FxHashSet::default();
        while let Some(node) = pending.pop() {
            if reached.insert(node) {
                let out = std::iter::successors(last.get(&node).copied(), |&at| earlier[at]);
                pending.extend(out.map(|at| self.edges[at].1));
            }
        }
        reached
    }
}

//! What may share memory with what.
//!
//! A node stands for a set of blocks of memory: either one block, or all that its parts stand for. To consume a node is
//! to consume its blocks, which ends the life of every node that includes one of them. So two values overlap exactly
//! when consuming one ends the other, and a chain of aliases costs one node for each link.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::source::Span;
use crate::typed::VarId;

/// Nodes are numbered as they are made, so those from before a scope began are less than those made in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(u32);

/// Whose a block is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The scope that made it, or that was given it to consume.
    Scope,
    /// The caller, who only lent it.
    Caller,
    /// A top-level constant. One of an abstract type may have no memory at all.
    Constant { is_array: bool },
}

struct Entry {
    owner: Owner,
    parts: Vec<Node>,
    wholes: Vec<Node>,
    /// The first variable that was bound to it.
    name: Option<VarId>,
    consumed_at: Option<Span>,
}

/// A point in the history of consumption.
#[derive(Clone, Copy)]
pub struct Mark(usize);

#[derive(Default)]
pub struct Graph {
    entries: Vec<Entry>,
    /// The nodes that have been consumed, in order.
    history: Vec<Node>,
}

impl Graph {
    fn entry(&self, node: Node) -> &Entry {
        &self.entries[node.0 as usize]
    }

    fn entry_mut(&mut self, node: Node) -> &mut Entry {
        &mut self.entries[node.0 as usize]
    }

    /// The node that will be made next.
    pub fn next(&self) -> Node {
        Node(self.entries.len() as u32)
    }

    pub fn block(&mut self, owner: Owner) -> Node {
        let node = self.next();
        self.entries.push(Entry { owner, parts: Vec::new(), wholes: Vec::new(), name: None, consumed_at: None });
        node
    }

    /// A node for all of `parts`, none of which has been consumed.
    pub fn union(&mut self, mut parts: Vec<Node>) -> Option<Node> {
        parts.sort_unstable();
        parts.dedup();
        if parts.len() <= 1 {
            return parts.pop();
        }
        let node = self.block(Owner::Scope);
        self.define(node, parts);
        Some(node)
    }

    /// Makes what was a block stand for `parts` instead, which may include it in turn.
    pub fn define(&mut self, node: Node, parts: Vec<Node>) {
        for &part in &parts {
            self.entry_mut(part).wholes.push(node);
        }
        let entry = self.entry_mut(node);
        (entry.owner, entry.parts, entry.name) = (Owner::Scope, parts, None);
    }

    pub fn owner(&self, node: Node) -> Owner {
        self.entry(node).owner
    }

    pub fn name(&self, node: Node) -> Option<VarId> {
        self.entry(node).name
    }

    pub fn christen(&mut self, node: Node, name: VarId) {
        self.entry_mut(node).name.get_or_insert(name);
    }

    pub fn consumed_at(&self, node: Node) -> Option<Span> {
        self.entry(node).consumed_at
    }

    /// `start` and the nodes under it, but not those under a node that `enters` refuses.
    pub fn reach(&self, mut start: Vec<Node>, enters: impl Fn(Node) -> bool) -> Vec<Node> {
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while let Some(node) = start.pop() {
            if seen.insert(node) {
                found.push(node);
                if enters(node) {
                    start.extend(&self.entry(node).parts);
                }
            }
        }
        found
    }

    /// Consumes `nodes` in the scope that began at `scope`, or gives a node that the scope doesn't own.
    pub fn consume(&mut self, nodes: Vec<Node>, scope: Node, at: Span) -> Result<(), Node> {
        let reached = self.reach(nodes, |node| node >= scope);
        if let Some(&foreign) = reached.iter().find(|&&node| node < scope || self.owner(node) != Owner::Scope) {
            return Err(foreign);
        }
        let blocks: Vec<_> = reached.into_iter().filter(|&node| self.is_block(node)).map(|node| (node, at)).collect();
        self.redo(blocks);
        Ok(())
    }

    fn is_block(&self, node: Node) -> bool {
        self.entry(node).parts.is_empty()
    }

    pub fn mark(&self) -> Mark {
        Mark(self.history.len())
    }

    /// The nodes that have been consumed since `mark`.
    pub fn since(&self, mark: Mark) -> &[Node] {
        &self.history[mark.0..]
    }

    /// Leaves what was consumed since `mark` out of the history. It stays consumed.
    pub fn forget(&mut self, mark: Mark) {
        self.history.truncate(mark.0);
    }

    /// Takes back all consumption since `mark`, and gives it in the form for [`Self::redo`].
    pub fn undo(&mut self, mark: Mark) -> Vec<(Node, Span)> {
        let nodes = self.history.split_off(mark.0);
        nodes.into_iter().filter_map(|node| Some((node, self.entry_mut(node).consumed_at.take()?))).collect()
    }

    pub fn redo(&mut self, mut pending: Vec<(Node, Span)>) {
        while let Some((node, at)) = pending.pop() {
            if self.consumed_at(node).is_none() {
                self.entry_mut(node).consumed_at = Some(at);
                self.history.push(node);
                pending.extend(self.entry(node).wholes.iter().map(|&whole| (whole, at)));
            }
        }
    }

    /// A node like `node` in which each consumed block has been replaced by its heir. Those that have none yet share
    /// a new one, so that a long run of branches doesn't pile up blocks.
    pub fn inherit(&mut self, node: Node, heirs: &mut FxHashMap<Node, Node>) -> Node {
        let (mut parts, mut heir) = (Vec::new(), None);
        for part in self.reach(vec![node], |part| self.consumed_at(part).is_some()) {
            if self.consumed_at(part).is_none() {
                parts.push(part);
            } else if self.is_block(part) {
                parts.push(*heirs.entry(part).or_insert_with(|| *heir.get_or_insert_with(|| self.block(Owner::Scope))));
            }
        }
        self.union(parts).unwrap_or(node)
    }
}

//! Which arrays may share memory. An update is in place only if nothing reads the old array later, so fusion must not
//! move a read past it. A wrong guess here costs a copy, and never a wrong result.

use rustc_hash::FxHashMap;

use crate::ir::code::atoms;
use crate::ir::{Atom, Body, Graph, Lambda, Op, Statement, Type, Var};

#[derive(Clone, Copy)]
struct Memory {
    /// The variable that it was first seen in.
    root: Var,
    /// Whether that may be any earlier array, as the result of a branch may.
    is_merged: bool,
    age: usize,
}

pub struct Sharing {
    memories: FxHashMap<Var, Memory>,
    /// Arrays that no branch, loop or call brings together are in different groups.
    groups: FxHashMap<Var, Var>,
}

impl Sharing {
    pub fn of(lambda: &Lambda, types: &[Type]) -> Self {
        let mut all = FxHashMap::<Var, Memory>::default();
        lambda.body.walk(&mut |Statement { results, op, .. }| {
            for (at, &root) in results.iter().enumerate().filter(|(_, var)| types[var.0 as usize].rank > 0) {
                let own = |is_merged| Memory { root, is_merged, age: all.len() + 1 };
                let memory = match *op {
                    Op::Index { array, .. }
                    | Op::Transpose(array)
                    | Op::Opaque(array)
                    | Op::Reshape { array, .. }
                    | Op::Replicate { value: array, .. }
                        if array.ty(types).rank > 0 =>
                    {
                        find(&all, array.as_var().unwrap_or(root))
                    }
                    Op::If { .. } | Op::For { .. } | Op::While { .. } | Op::Call(..) => own(true),
                    Op::Sweep(ref sweep) => own(at < sweep.initial.len()),
                    _ => own(false),
                };
                all.insert(root, memory);
            }
        });
        Self { groups: groups(&lambda.body, &all), memories: all }
    }

    /// Whether an operation at any depth may write to the memory of one of the variables.
    pub fn may_write(&self, op: &Op, reads: &[Var], types: &[Type]) -> bool {
        op.contains(&|op| written(op).iter().any(|&array| self.is_among(array, reads, types)))
    }

    pub fn is_among(&self, array: Atom, reads: &[Var], types: &[Type]) -> bool {
        let ty = array.ty(types);
        let Some(memory) = array.as_var().filter(|_| ty.is_plain_array()).map(|it| find(&self.memories, it)) else {
            return false;
        };
        let is_like = |read: &&Var| types[read.0 as usize].rank > 0 && types[read.0 as usize].element == ty.element;
        let group = |it: Memory| self.groups.get(&it.root).copied().unwrap_or(it.root);
        reads.iter().filter(is_like).map(|&read| find(&self.memories, read)).any(|other| {
            let is_merged = if other.age > memory.age { other.is_merged } else { memory.is_merged };
            other.root == memory.root || is_merged && group(other) == group(memory)
        })
    }
}

fn groups(body: &Body, memories: &FxHashMap<Var, Memory>) -> FxHashMap<Var, Var> {
    let mut graph = Graph::default();
    let root = |atom: &Atom| atom.as_var().map_or(*atom, |var| find(memories, var).root.into());
    let mut link = |from: &[Atom], to: &[Var]| from.iter().zip(to).for_each(|(from, &to)| graph.edge(root(from), to));
    body.walk(&mut |Statement { results, op, .. }| match op {
        _ if let Some((initial, params, step)) = op.carried() => {
            [initial, &step.results, &atoms(results)].into_iter().for_each(|values| link(values, params));
        }
        Op::If { .. } => op.scopes(|_, side| link(&side.results, results)),
        Op::Call(_, arguments) if !results.is_empty() => {
            arguments.iter().chain(&atoms(results)).for_each(|&it| link(&[it], results));
        }
        _ => {}
    });
    graph.components()
}

/// A parameter is its own root.
fn find(all: &FxHashMap<Var, Memory>, var: Var) -> Memory {
    all.get(&var).copied().unwrap_or(Memory { root: var, is_merged: false, age: 0 })
}

/// The operands that an operation may update in place.
pub fn written(op: &Op) -> &[Atom] {
    match op {
        Op::Update { array, .. } | Op::ToAccumulator(array) => std::slice::from_ref(array),
        Op::Call(_, arrays) | Op::For { initial: arrays, .. } | Op::While { initial: arrays, .. } => arrays,
        Op::Sweep(sweep) => &sweep.initial,
        _ => &[],
    }
}

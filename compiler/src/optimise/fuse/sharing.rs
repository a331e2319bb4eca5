//! Which arrays may share memory. An update is in place only if nothing reads the old array later, so fusion must not
//! move a read past it. A wrong guess here costs a copy, and never a wrong result.

use rustc_hash::FxHashMap;

use crate::ir::{Atom, Lambda, Op, Statement, Type, Var};

#[derive(Clone, Copy)]
struct Memory {
    /// The variable that it was first seen in.
    root: Var,
    /// Whether that may be any earlier array, as the result of a branch may.
    is_merged: bool,
    age: usize,
}

pub struct Sharing(FxHashMap<Var, Memory>);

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
        Self(all)
    }

    /// Whether an operation at any depth may write to the memory of one of the variables.
    pub fn may_write(&self, op: &Op, reads: &[Var], types: &[Type]) -> bool {
        op.contains(&|op| written(op).iter().any(|&array| self.is_among(array, reads, types)))
    }

    pub fn is_among(&self, array: Atom, reads: &[Var], types: &[Type]) -> bool {
        let ty = array.ty(types);
        let Some(memory) = array.as_var().filter(|_| ty.rank > 0 && !ty.is_accumulator).map(|it| find(&self.0, it))
        else {
            return false;
        };
        let is_like = |read: &&Var| types[read.0 as usize].rank > 0 && types[read.0 as usize].element == ty.element;
        reads.iter().filter(is_like).map(|&read| find(&self.0, read)).any(|other| {
            other.root == memory.root || if other.age > memory.age { other.is_merged } else { memory.is_merged }
        })
    }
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

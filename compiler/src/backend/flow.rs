//! How arrays flow through each operation, on which layout, ownership and lowering must agree.
//!
//! An array is *taken* if a reference to its memory goes with it. Any other use only reads it.

use std::slice::from_ref;

use crate::ir::{Atom, Body, Op};

pub fn taken_operands(op: &Op) -> &[Atom] {
    match op {
        Op::Call(_, atoms) | Op::For { initial: atoms, .. } | Op::While { initial: atoms, .. } => atoms,
        Op::Sweep(sweep) => &sweep.initial,
        Op::Update { array, .. }
        | Op::Accumulate { accumulator: array, .. }
        | Op::ToAccumulator(array)
        | Op::Reshape { array, .. } => from_ref(array),
        _ => &[],
    }
}

/// The results of one of the operation's bodies that are taken. They come first.
pub fn taken_results<'b>(op: &Op, body: &'b Body) -> &'b [Atom] {
    match op {
        Op::Sweep(sweep) if std::ptr::eq(body, &sweep.body.body) => &body.results[..sweep.initial.len()],
        _ => &body.results,
    }
}

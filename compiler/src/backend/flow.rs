//! How arrays flow through each operation, on which layout, ownership and lowering must agree.
//!
//! An array is *taken* if a reference to its memory goes with it. Any other use only reads it.

use std::slice::from_ref;

use crate::ir::{Atom, Body, Index, Op, Var};

pub fn taken_operands(op: &Op) -> &[Atom] {
    match op {
        Op::Call(_, atoms) | Op::For { initial: atoms, .. } | Op::While { initial: atoms, .. } => atoms,
        Op::Sweep(sweep) => &sweep.initial,
        Op::Update { array, .. } | Op::ToAccumulator(array) | Op::Reshape { array, .. } => from_ref(array),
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

/// The parameters of a loop's body that hand values from one iteration to the next, and that body.
pub fn carried(op: &Op) -> Option<(&[Var], &Body)> {
    let (first, lambda) = match op {
        Op::For { body, .. } => (1, body),
        Op::Sweep(sweep) => (1, &sweep.body),
        Op::While { body, .. } => (0, body),
        _ => return None,
    };
    Some((&lambda.params[first..][..taken_operands(op).len()], &lambda.body))
}

/// Whether this part of a dense array is dense.
pub fn keeps_dense(indices: &[Index]) -> bool {
    indices.iter().enumerate().all(|(at, index)| match index {
        Index::At(_) => true,
        Index::Range { stride, .. } => at + 1 == indices.len() && stride.as_integer() == Some(1),
    })
}

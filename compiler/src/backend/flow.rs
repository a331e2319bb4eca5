//! How arrays flow through each operation, on which layout, ownership and lowering must agree.
//!
//! An array is *taken* if a reference to its memory goes with it. Any other use only reads it.

use std::slice::from_ref;

use crate::ir::{Atom, Body, Index, Op, Statement, Var};

/// Visits every statement, each before those inside it.
pub fn each_statement(body: &Body, visit: &mut impl FnMut(&Statement)) {
    for statement in &body.statements {
        visit(statement);
        statement.op.scopes(|_, body| each_statement(body, visit));
    }
}

pub fn taken_operands(op: &Op) -> &[Atom] {
    match op {
        Op::Call(_, atoms)
        | Op::For { initial: atoms, .. }
        | Op::While { initial: atoms, .. }
        | Op::Map { accumulators: atoms, .. }
        | Op::Scatter { targets: atoms, .. }
        | Op::Histogram { targets: atoms, .. } => atoms,
        Op::Reduce { operator, .. } | Op::Scan { operator, .. } => &operator.neutral,
        Op::Update { array, .. } | Op::Accumulate { accumulator: array, .. } | Op::Reshape { array, .. } => {
            from_ref(array)
        }
        _ => &[],
    }
}

/// The results of one of the operation's bodies that are taken. They come first.
pub fn taken_results<'b>(op: &Op, body: &'b Body) -> &'b [Atom] {
    match op {
        Op::Map { accumulators, .. } => &body.results[..accumulators.len()],
        Op::Histogram { .. } => &[],
        _ => &body.results,
    }
}

/// The parameters of a loop's body that hand values from one iteration to the next, and that body.
pub fn carried(op: &Op) -> Option<(&[Var], &Body)> {
    let (first, lambda) = match op {
        Op::For { body, .. } | Op::Map { body, .. } => (1, body),
        Op::While { body, .. } => (0, body),
        Op::Reduce { operator, .. } | Op::Scan { operator, .. } => (0, &operator.combine),
        _ => return None,
    };
    Some((&lambda.params[first..][..taken_operands(op).len()], &lambda.body))
}

/// Each parameter that is a row of an operand, with that operand.
pub fn rows(op: &Op) -> impl Iterator<Item = (Var, Atom)> {
    let (params, inputs): (&[Var], &[Atom]) = match op {
        Op::Map { inputs, body: lambda, .. } | Op::Filter { inputs, predicate: lambda } => (&lambda.params, inputs),
        Op::Reduce { inputs, operator }
        | Op::Scan { inputs, operator }
        | Op::Histogram { values: inputs, operator, .. } => (&operator.combine.params, inputs),
        _ => (&[], &[]),
    };
    params[params.len() - inputs.len()..].iter().copied().zip(inputs.iter().copied())
}

/// The operand whose memory the result looks at, if the result is an array.
pub fn viewed(op: &Op) -> Option<Atom> {
    match *op {
        Op::Index { array, .. }
        | Op::Transpose(array)
        | Op::Opaque(array)
        | Op::ToAccumulator(array)
        | Op::FromAccumulator(array) => Some(array),
        _ => None,
    }
}

/// Whether this part of a dense array is dense.
pub fn keeps_dense(indices: &[Index]) -> bool {
    indices.iter().enumerate().all(|(at, index)| match index {
        Index::At(_) => true,
        Index::Range { stride, .. } => at + 1 == indices.len() && stride.as_integer() == Some(1),
    })
}

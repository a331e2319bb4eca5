//! A map that reads an array which changes in place must hand over what it read, and can only do so in regular arrays.
//! One whose rows read uneven amounts becomes a loop, whose tape takes any.

use super::in_place::InPlace;
use super::residuals::{own_variables, row_shape};
use crate::ir::code::{Code, places};
use crate::ir::{Atom, Body, Lambda, Op, Renaming, Statement};

pub fn make_loops(code: &mut Code, body: &mut Body) {
    let in_place = InPlace::of(code, body);
    code.rewrite(body, &mut Renaming::default(), &mut |code, statement| {
        let Op::Map { count, accumulators, inputs, body, empty_rows } = &statement.op else { return None };
        // A size of 0 may stand for one that the type hides.
        if empty_rows.iter().flatten().any(|&size| size == Atom::size(0)) || !is_uneven(code, body, &in_place) {
            return None;
        }
        let (shared, mut initial) = (accumulators.len(), accumulators.clone());
        for (&row, shape) in body.body.results[shared..].iter().zip(empty_rows) {
            let element = code.ty(row).element;
            initial.push(code.zeros(element, &[&[*count], &shape[..]].concat()));
        }
        Some(code.repeat(*count, initial, |code, at, carried| {
            let rows = code.rows_at(inputs, at);
            let mut next = code.apply(body, &[&[at], &carried[..shared], &rows].concat());
            for (row, &output) in next.iter_mut().zip(carried).skip(shared) {
                let (found, expected) = (code.shape(*row), code.row_shape(output));
                code.check_shape("the rows of an array must have one shape: ", &found, &expected);
                *row = code.update(output, &places(&[at]), *row);
            }
            next
        }))
    });
}

fn is_uneven(code: &Code, Lambda { params, body }: &Lambda, in_place: &InPlace) -> bool {
    let (own, outside) = (own_variables(params, body), body.free_variables(params));
    let is_changing = |var| outside.binary_search(&var).is_ok() && in_place.has(var) && !code.ty(var).is_accumulator;
    body.statements.iter().any(|Statement { results, op, .. }| {
        let is_regular = match op {
            Op::Map { .. } => results.iter().all(|&result| row_shape(body, &own, result).is_some()),
            _ => {
                results.iter().all(|&it| code.ty(it).rank == 0)
                    && !op.contains(&|op| op.is_loop() || matches!(op, Op::Map { .. }))
            }
        };
        !is_regular && op.free_variables().into_iter().any(is_changing)
    })
}

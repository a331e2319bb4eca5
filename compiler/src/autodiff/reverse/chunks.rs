//! A reduction, a scan or a histogram with any operator, as a map over chunks with a loop for each. The reverse of that
//! is a map again, and takes the same work whatever the operator is on.

use super::sequential::{fold, write};
use crate::ir::ScalarOp::*;
use crate::ir::code::{Code, range};
use crate::ir::{Atom, Operator};
use crate::scalar::Scalar;

/// A shorter chunk would spend its time on starting.
const LEAST_LENGTH: i64 = 1024;

/// Arrays whose rows are grouped in chunks, of which only the last may be partly padding.
struct Chunks {
    total: Atom,
    length: Atom,
    arrays: Vec<Atom>,
}

impl Chunks {
    fn of(code: &mut Code, inputs: &[Atom], least: Atom) -> Self {
        let total = code.size(inputs[0], 0);
        let number = code.convert(total, Scalar::F64);
        let root = code.scalar(Sqrt, &[number]);
        let bounds = [code.convert(root, Scalar::I64), least, Atom::size(LEAST_LENGTH)];
        let wanted = bounds.into_iter().reduce(|a, b| code.scalar(Max, &[a, b])).expect("there are three");
        let (count, length) = code.even_parts(total, wanted);
        let padded = code.scalar(Multiply, &[count, length]);
        let group = |&input: &Atom| {
            let (whole, row) = (code.padded(input, padded), code.row_shape(input));
            code.reshape(whole, &[vec![count, length], row].concat())
        };
        Self { total, length, arrays: inputs.iter().map(group).collect() }
    }

    /// Maps over the chunks, without their padding. Each has a row.
    fn map(
        &self,
        code: &mut Code,
        shapes: Vec<Vec<Atom>>,
        build: impl FnOnce(&mut Code, Atom, &[Atom]) -> Vec<Atom>,
    ) -> Vec<Atom> {
        code.map_many(&self.arrays, shapes, |code, at, chunks| {
            let start = code.scalar(Multiply, &[at, self.length]);
            let left = code.scalar(Subtract, &[self.total, start]);
            let own = [range(Atom::size(0), code.scalar(Min, &[left, self.length]))];
            let rows: Vec<Atom> = chunks.iter().map(|&chunk| code.index(chunk, &own)).collect();
            build(code, at, &rows)
        })
    }

    /// What each chunk's rows combine to.
    fn totals(&self, code: &mut Code, operator: &Operator) -> Vec<Atom> {
        let shapes = operator.neutral.iter().map(|&it| code.shape(it)).collect();
        self.map(code, shapes, |code, _, rows| from_first(code, rows, operator))
    }
}

/// A reduction of at least one row that leaves out the neutral element, whose adjoint it would otherwise add to.
fn from_first(code: &mut Code, rows: &[Atom], operator: &Operator) -> Vec<Atom> {
    let (count, first) = (code.size(rows[0], 0), code.rows_at(rows, Atom::size(0)));
    let others = code.scalar(Subtract, &[count, Atom::size(1)]);
    code.repeat(others, first, |code, before, so_far| {
        let at = code.scalar(Add, &[before, Atom::size(1)]);
        let rows = code.rows_at(rows, at);
        code.apply(&operator.combine, &[so_far, &rows].concat())
    })
}

pub fn reduce(code: &mut Code, inputs: &[Atom], operator: &Operator) -> Vec<Atom> {
    let totals = Chunks::of(code, inputs, Atom::size(0)).totals(code, operator);
    fold(code, &totals, operator, &operator.neutral, false)
}

pub fn scan(code: &mut Code, inputs: &[Atom], operator: &Operator) -> Vec<Atom> {
    let chunks = Chunks::of(code, inputs, Atom::size(0));
    let totals = chunks.totals(code, operator);
    let ends = fold(code, &totals, operator, &operator.neutral, true);
    let shapes = chunks.arrays.iter().map(|&array| code.row_shape(array)).collect();
    let scanned = chunks.map(code, shapes, |code, at, rows| {
        let (is_first, before) =
            (code.scalar(Equal, &[at, Atom::size(0)]), code.scalar(Subtract, &[at, Atom::size(1)]));
        let start = code.branch(is_first, |_| operator.neutral.clone(), |code| code.rows_at(&ends, before));
        fold(code, rows, operator, &start, true).into_iter().map(|it| code.padded(it, chunks.length)).collect()
    });
    scanned.into_iter().map(|array| code.ungrouped(array, chunks.total)).collect()
}

/// Each chunk has bins of its own, and at least as many rows as those. The first goes on from the targets.
pub fn histogram(code: &mut Code, targets: &[Atom], [indices, values]: [&[Atom]; 2], operator: &Operator) -> Vec<Atom> {
    let axes = code.shape(targets[0])[..indices.len()].to_vec();
    let bins = code.product(&axes);
    let (chunks, shapes) =
        (Chunks::of(code, &[indices, values].concat(), bins), targets.iter().map(|&it| code.shape(it)));
    let shapes = shapes.collect();
    let filled = chunks.map(code, shapes, |code, at, rows| {
        let blank = |code: &mut Code| {
            let fill = |&it: &Atom| axes.iter().rev().fold(it, |row, &count| code.replicate(count, row));
            operator.neutral.iter().map(fill).collect()
        };
        let is_first = code.scalar(Equal, &[at, Atom::size(0)]);
        let start = code.branch(is_first, |_| targets.to_vec(), blank);
        write(code, &start, &rows[..indices.len()], &rows[indices.len()..], Some(operator))
    });
    let has_rows = code.scalar(Less, &[Atom::size(0), chunks.total]);
    code.branch(has_rows, |code| across_chunks(code, &filled, indices.len(), operator), |_| targets.to_vec())
}

/// Combines the chunks' bins, which are on the `axes` after the first.
fn across_chunks(code: &mut Code, bins: &[Atom], axes: usize, operator: &Operator) -> Vec<Atom> {
    if axes == 0 {
        return from_first(code, bins, operator);
    }
    let columns: Vec<Atom> = bins.iter().map(|&array| code.transpose(array)).collect();
    let shapes = bins.iter().map(|&array| code.shape(array).split_off(2)).collect();
    code.map_many(&columns, shapes, |code, _, rows| across_chunks(code, rows, axes - 1, operator))
}

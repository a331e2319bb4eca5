//! The reverse of the operations that only move or add their data.

use super::Reverse;
use crate::ir::code::range;
use crate::ir::{Atom, Index, Op, Var};

impl Reverse<'_> {
    /// What is emitted here for an operand that is not active is dead, and goes later.
    pub(super) fn array_operation(&mut self, result: Var, op: &Op) {
        let adjoint = self.take(result);
        match *op {
            Op::Opaque(value) | Op::Copy(value) | Op::ToAccumulator(value) | Op::FromAccumulator(value) => {
                self.add(value, adjoint);
            }
            Op::Stack(ref rows) => {
                for (at, &row) in (0..).zip(rows) {
                    let part = self.code.index(adjoint, &[Index::At(Atom::size(at))]);
                    self.add(row, part);
                }
            }
            Op::Replicate { value, .. } | Op::Iota(value) => {
                let sum = self.code.sum(adjoint);
                self.add(value, sum);
            }
            Op::Index { array, ref indices } => self.add_at(array, indices, adjoint),
            Op::Update { array, ref indices, value } => {
                let part = self.code.extract(adjoint, indices);
                let zeros = self.code.zeros_like(value);
                let rest = self.code.update(adjoint, indices, zeros);
                self.add(array, rest);
                self.add(value, part);
            }
            Op::Accumulate { accumulator, ref indices, value } => {
                let part = self.code.extract(adjoint, indices);
                self.add(accumulator, adjoint);
                self.add(value, part);
            }
            Op::Transpose(array) => {
                let transposed = self.code.transpose(adjoint);
                self.add(array, transposed);
            }
            Op::Reshape { array, .. } => {
                let shape = self.code.shape(array);
                let reshaped = self.code.reshape(adjoint, &shape);
                self.add(array, reshaped);
            }
            Op::Concat(first, second) => {
                let mut start = Atom::size(0);
                for array in [first, second] {
                    let count = self.code.size(array, 0);
                    let part = self.code.index(adjoint, &[range(start, count)]);
                    self.add(array, part);
                    start = count;
                }
            }
            _ => unreachable!("the other operations are never active, or have rules of their own"),
        }
    }
}

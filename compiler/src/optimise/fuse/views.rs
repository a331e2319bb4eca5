//! Reading the elements of a concatenation, or of a reshaped view, from where they are. Either would be a copy.
//!
//! ```text
//! (a ++ b)[i]                ▶  if i < length a then a[i] else b[i - length a]
//! (flatten (transpose m))[i] ▶  m[i % length m, i / length m]
//! ```

use rustc_hash::FxHashSet;

use crate::ir::code::Code;
use crate::ir::{Atom, Index, Op, ScalarOp, Statement};

/// The arrays that are not dense, so that reshaping one copies it.
#[derive(Default)]
pub struct Strided(FxHashSet<Atom>);

impl Strided {
    pub fn note(&mut self, Statement { results, op, .. }: &Statement) {
        let is_strided = match op {
            Op::Index { array, indices } => self.has(*array) || !Index::keep_dense(indices),
            _ => matches!(op, Op::Transpose(_) | Op::Replicate { .. } | Op::Iota(_)),
        };
        self.0.extend(results.iter().filter(|_| is_strided).map(|&it| Atom::from(it)));
    }

    pub fn has(&self, array: Atom) -> bool {
        self.0.contains(&array)
    }

    /// Whether an operation does nothing but copy elements.
    pub fn is_copied_by(&self, op: &Op) -> bool {
        matches!(op, Op::Concat(..)) || matches!(*op, Op::Reshape { array, .. } if self.has(array))
    }
}

/// Emits what gives an element of such an operation's result. `read` emits an element of an operand.
pub fn element(
    code: &mut Code,
    op: &Op,
    position: &[Atom],
    read: &mut dyn FnMut(&mut Code, Atom, &[Atom]) -> Atom,
) -> Atom {
    match *op {
        Op::Concat(first, second) => {
            let rows = code.size(first, 0);
            let is_first = code.scalar(ScalarOp::Less, &[position[0], rows]);
            let later = [&[code.scalar(ScalarOp::Subtract, &[position[0], rows])], &position[1..]].concat();
            let [then, otherwise] =
                [(first, position), (second, &later)].map(|(part, at)| code.body(|code| vec![read(code, part, at)]));
            let ty = code.ty(then.results[0]);
            code.emit_one(Op::If { condition: is_first, then, otherwise }, ty)
        }
        Op::Reshape { array, ref shape } => {
            let sizes = code.shape(array);
            let position = Index::reshaped(position, shape, &sizes, |op, operands| code.scalar(op, &operands));
            read(code, array, &position)
        }
        _ => unreachable!("no other is read through"),
    }
}

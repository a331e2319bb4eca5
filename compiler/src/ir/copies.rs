//! Reading the elements of a concatenation, or of a reshaped view, from where they are. Either would be a copy.
//!
//! ```text
//! (a ++ b)[i]                ▶  if i < length a then a[i] else b[i - length a]
//! (flatten (transpose m))[i] ▶  m[i % length m, i / length m]
//! ```

use super::code::Code;
use super::{Atom, Index, Op, ScalarOp};

/// Emits what gives an element of the result of a `Concat` or a `Reshape`. `read` emits an element of an operand.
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

//! The additions that reverse mode makes to arrays, as sums of scalars and as maps where their indices allow.
//!
//! ```text
//! sweep m |j| a[i] += x                   ▶  a[i] += sweep m: reduce |j| x
//! if c { a[i] += x }; a[i] += y           ▶  a[i] += (if c then x else 0) + y
//! a = zeros n; sweep n |i| a[i] += x      ▶  a = sweep n |i| x
//! ```

mod fill;
mod promote;
mod threading;

pub(super) use self::threading::{add, additions, as_addition, unthreaded};
use crate::ir::code::Code;
use crate::ir::{Body, Op, Renaming};

pub(super) fn has_additions(body: &Body) -> bool {
    body.contains(&|op| matches!(op, Op::Accumulate { .. }))
}

/// Says whether it changed anything.
pub(super) fn simplify(code: &mut Code, body: &mut Body) -> bool {
    has_additions(body) && unthreaded(code, body, |code, body| fill::fill(code, body) | promote::promote(code, body))
}

/// Writes each addition as a read and an update, which is how a GPU's kernels take the bins of a histogram too.
pub(super) fn expand(code: &mut Code, body: &mut Body) {
    code.rewrite(body, &mut Renaming::default(), &mut |code, statement| {
        let Op::Accumulate { accumulator: array, ref indices, value } = statement.op else { return None };
        let (old, ty) = (code.index(array, indices), code.ty(array));
        let value = code.add(old, value);
        Some(vec![code.emit_one(Op::Update { array, indices: indices.clone(), value }, ty)])
    });
}

//! Reading each element from the array that holds it, so that its adjoint goes straight there and no view needs one.
//!
//! ```text
//! map over (w[i]) |j, x| ..    ▶  map |j| { x = w[i, j] .. }
//! r = reverse xs; r[i]         ▶  xs[n - 1 - i]
//! ```

use rustc_hash::FxHashMap;

use super::in_place::InPlace;
use crate::ir::code::{Code, places, range};
use crate::ir::copies::element;
use crate::ir::{Atom, Body, Index, Lambda, Op, Renaming, Statement, Type, Var};

pub fn read_directly(code: &mut Code, body: &mut Body) {
    let mut inputs = Inputs { in_place: InPlace::of(code, body), depths: FxHashMap::default() };
    inputs.body(body, 0);
    let mut views = Views::default();
    code.rewrite(body, &mut Renaming::default(), &mut |code, Statement { results, op, .. }| {
        let is_nested = results.first().is_some_and(|&result| inputs.depth_of(result.into()) != Some(0));
        match op {
            Op::Index { array, indices } => return Some(vec![views.part(code, *array, indices.clone())]),
            // Divisions and branches hide the order of the elements, so they only replace a copy in each iteration.
            Op::Reshape { array, .. } if code.ty(*array).rank > 1 && !is_nested => {}
            Op::If { then, otherwise, .. }
                if is_nested && then.statements.is_empty() && otherwise.statements.is_empty() =>
            {
                for (at, &result) in results.iter().enumerate() {
                    let mut one = op.clone();
                    one.scopes_mut(|_, side| side.results = vec![side.results[at]]);
                    views.0.insert(result.into(), one);
                }
            }
            Op::Map { body, .. } if is_nested && only_gathers(code, body) => {
                _ = views.0.insert(results[0].into(), op.clone())
            }
            Op::Concat(..) | Op::Replicate { .. } if !is_nested => {}
            Op::Transpose(_) | Op::Reshape { .. } | Op::Concat(..) | Op::Replicate { .. } => {
                views.0.insert(results[0].into(), op.clone());
            }
            _ => {}
        }
        None
    });
    body.remove_dead_code();
}

/// Whether a map only picks the rows of an array, as `rotate` does.
fn only_gathers(code: &Code, Lambda { body, .. }: &Lambda) -> bool {
    let Some((last, before)) = body.statements.split_last() else { return false };
    let is_index = |it: &Statement| {
        let is_plain = |op: &Op| matches!(op, Op::Scalar(..) | Op::Size { .. } | Op::Index { .. } | Op::If { .. });
        !it.op.contains(&|op| !is_plain(op))
            && it.results.iter().all(|&it| [Type::I64, Type::BOOL].contains(&code.ty(it)))
    };
    matches!(last.op, Op::Index { .. }) && body.results == [last.results[0].into()] && before.iter().all(is_index)
}

#[derive(Default)]
struct Views(FxHashMap<Atom, Op>);

impl Views {
    /// Emits a part of an array.
    fn part(&mut self, code: &mut Code, array: Atom, indices: Vec<Index>) -> Atom {
        let position: Vec<Atom> = indices.iter().filter_map(|it| it.as_at()).collect();
        let ty = Type::array(code.ty(array).element, code.ty(array).rank - position.len());
        match self.0.get(&array).cloned() {
            _ if indices.is_empty() => array,
            Some(Op::Index { array: whole, indices: outer }) if !code.ty(whole).is_accumulator => {
                let indices = Index::composed(&outer, &indices, |op, operands| code.scalar(op, &operands));
                self.part(code, whole, indices)
            }
            Some(Op::Transpose(original)) if indices.iter().take(2).any(|it| it.as_at().is_some()) => {
                let second = indices.get(1).copied().unwrap_or_else(|| range(Atom::size(0), code.size(original, 0)));
                self.part(code, original, [&[second, indices[0]], indices.get(2..).unwrap_or_default()].concat())
            }
            Some(Op::Replicate { value, .. }) if indices[0].as_at().is_some() => {
                self.part(code, value, indices[1..].to_vec())
            }
            Some(Op::If { condition, then, otherwise }) if ty.rank == 0 => {
                let mut side = |side: Body| code.body(|code| vec![self.part(code, side.results[0], indices.clone())]);
                let (then, otherwise) = (side(then), side(otherwise));
                code.emit_one(Op::If { condition, then, otherwise }, ty)
            }
            Some(Op::Map { inputs, body, .. }) if let Index::At(at) = indices[0] => {
                let rows = code.rows_at(&inputs, at);
                let row = code.apply(&body, &[vec![at], rows].concat())[0];
                self.part(code, row, indices[1..].to_vec())
            }
            Some(op @ (Op::Reshape { .. } | Op::Concat(..))) if ty.rank == 0 => {
                element(code, &op, &position, &mut |code, source, position| self.part(code, source, places(position)))
            }
            _ => {
                let op = Op::Index { array, indices };
                let part = code.emit_one(op.clone(), ty);
                self.0.insert(part, op);
                part
            }
        }
    }
}

struct Inputs {
    in_place: InPlace,
    /// How many lambdas are around the array that each variable is, or is a view of. None if it changes in place.
    depths: FxHashMap<Var, Option<usize>>,
}

impl Inputs {
    fn depth_of(&self, array: Atom) -> Option<usize> {
        array.as_var().and_then(|var| self.depths.get(&var)).copied().unwrap_or(Some(0))
    }

    fn define(&mut self, vars: &[Var], depth: Option<usize>) {
        self.depths.extend(vars.iter().map(|&var| (var, depth.filter(|_| !self.in_place.has(var)))));
    }

    /// Has each map index the inputs that come from outside the lambda which it is in.
    fn body(&mut self, body: &mut Body, depth: usize) {
        for Statement { results, op, span } in &mut body.statements {
            if let Op::Map { inputs, body: Lambda { params, body }, .. } = op {
                let (rows, index) = (params.split_off(params.len() - inputs.len()), [params[0].into()]);
                let mut reads = Vec::new();
                for (row, array) in rows.into_iter().zip(std::mem::take(inputs)) {
                    if self.depth_of(array).is_some_and(|it| it < depth) {
                        let op = Op::Index { array, indices: places(&index) };
                        reads.push(Statement { results: vec![row], op, span: *span });
                    } else {
                        params.push(row);
                        inputs.push(array);
                    }
                }
                body.statements.splice(..0, reads);
            }
            let inner = depth + usize::from(!matches!(op, Op::If { .. }));
            op.scopes_mut(|params, body| {
                self.define(params, Some(inner));
                self.body(body, inner);
            });
            let own = match *op {
                Op::Index { array, .. } | Op::Transpose(array) => self.depth_of(array),
                _ => Some(depth),
            };
            self.define(results, own);
        }
    }
}

//! Reading each element from the array that holds it, so that its adjoint goes straight there and no view needs one.
//!
//! ```text
//! map over (w[i]) |j, x| ..    ▶  map |j| { x = w[i, j] .. }
//! r = reverse xs; r[i]         ▶  xs[n - 1 - i]
//! ```

use rustc_hash::FxHashMap;

use super::in_place::InPlace;
use crate::ir::code::{Code, places, range};
use crate::ir::{Atom, Body, Index, Lambda, Op, Renaming, Statement, Var};

pub fn read_directly(code: &mut Code, body: &mut Body) {
    Inputs { in_place: InPlace::of(code, body), depths: FxHashMap::default() }.body(body, 0);
    let mut views = FxHashMap::default();
    code.rewrite(body, &mut Renaming::default(), &mut |code, Statement { results, op, .. }| {
        if let Op::Index { array, indices } = op {
            while let Some(direct) = views.get(array).and_then(|view| through(code, *array, view, indices)) {
                (*array, *indices) = direct;
            }
        }
        if matches!(op, Op::Index { .. } | Op::Transpose(_) | Op::Reshape { .. }) {
            views.insert(Atom::from(results[0]), op.clone());
        }
        None
    });
    body.remove_dead_code();
}

/// The same part, of the array that a view is of.
fn through(code: &mut Code, array: Atom, view: &Op, indices: &[Index]) -> Option<(Atom, Vec<Index>)> {
    Some(match *view {
        Op::Index { array: whole, indices: ref outer } if !code.ty(whole).is_accumulator => {
            (whole, Index::composed(outer, indices, |op, operands| code.scalar(op, &operands)))
        }
        Op::Transpose(original) => {
            let second = indices.get(1).copied();
            indices[0].as_at().or(second?.as_at())?;
            let second = second.unwrap_or_else(|| range(Atom::size(0), code.size(original, 0)));
            (original, [&[second, indices[0]], indices.get(2..).unwrap_or_default()].concat())
        }
        // Any other reshaping would need divisions, which hide the order of the elements from the optimiser.
        Op::Reshape { array: source, ref shape } if code.ty(source).rank == 1 => {
            let position: Vec<Atom> = indices.iter().map_while(|it| it.as_at()).collect();
            (position.len() == code.ty(array).rank).then_some(())?;
            let length = [code.size(source, 0)];
            (source, places(&Index::reshaped(&position, shape, &length, |op, operands| code.scalar(op, &operands))))
        }
        _ => return None,
    })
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

//! Moving a `for` loop out of a map, so that the host runs it and each of its steps is flat.

use super::distribute::{Distributor, Pieces};
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Lambda, Op, Output, Statement};

fn outputs(shapes: &[Vec<Atom>]) -> Vec<Output> {
    shapes.iter().map(|shape| Output { row_shape: shape.clone(), is_exact: true }).collect()
}

impl Distributor {
    /// Whether a statement is a loop that runs equally often in every iteration, with work for more threads inside.
    pub(super) fn may_interchange(&self, code: &Code, Statement { results, op, .. }: &Statement) -> bool {
        let Op::For { bound, body, .. } = op else { return false };
        self.shapes.outside.has(*bound)
            && results.iter().all(|&result| !code.ty(result).is_accumulator)
            && body.body.statements.iter().any(|it| self.is_wanted(code, it))
    }

    /// None, with nothing emitted, if a shape may differ between iterations of the map.
    pub(super) fn interchange(&mut self, code: &mut Code, pieces: &mut Pieces, statement: &Statement) -> Option<()> {
        let Statement { results, op: Op::For { bound, initial, body }, span } = statement else { return None };
        let Lambda { params, body } = body.clone();
        let mut shapes_of = |values: &[Atom]| self.shapes.of_all(code, values);
        let (shapes, next_shapes) = (shapes_of(initial)?, shapes_of(&atoms(results))?);
        let types: Vec<_> = initial.iter().map(|&it| code.ty(it).stacked()).collect();
        let (carried, mut inner) = (code.vars(&types), pieces.clone());
        for ((&param, array), shape) in params[1..].iter().zip(atoms(&carried)).zip(&shapes) {
            inner.expand(code, param, array, shape.clone());
        }

        let (body, _) = self.inner_maps(code, body);
        code.open();
        let is_cut = body.statements.into_iter().all(|statement| self.cut(code, &mut inner, statement).is_some());
        code.span = *span;
        let next = if is_cut { inner.finish(code, &body.results, &outputs(&next_shapes)) } else { Vec::new() };
        let body = Some(code.close(next)).filter(|_| is_cut)?;

        pieces.between = inner.between;
        let initial = pieces.finish(code, initial, &outputs(&shapes));
        let body = Lambda { params: [&params[..1], &carried].concat(), body };
        let arrays = code.emit(Op::For { bound: *bound, initial, body }, &types);
        for ((&result, array), shape) in results.iter().zip(arrays).zip(next_shapes) {
            pieces.expand(code, result, array, shape);
        }
        Some(())
    }
}

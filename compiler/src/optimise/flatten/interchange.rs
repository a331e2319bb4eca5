//! Moving a `for` loop out of a map, so that the host runs it and each of its steps is flat.

use super::distribute::{Distributor, Pieces};
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Lambda, Op, Output, Statement};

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
            && body.body.statements.iter().all(|it| self.copies_no_more(code, it, &body.body))
    }

    /// Whether a statement of a step can be a map of its own without a copy, in each step, of what it would do in place.
    fn copies_no_more(&self, code: &Code, statement: &Statement, step: &Body) -> bool {
        let is_array = |atom: Atom| code.ty(atom).is_plain_array();
        let is_new = |array: Atom| {
            let mut origins = step.statements.iter().filter(|it| atoms(&it.results).contains(&array));
            origins.any(|it| matches!(it.op, Op::Sweep(_) | Op::Replicate { .. } | Op::Iota(_) | Op::Copy(_)))
        };
        match &statement.op {
            Op::Sweep(sweep) => !sweep.initial.iter().copied().any(is_array),
            &Op::ToAccumulator(array) => is_new(array),
            Op::Copy(_) | Op::FromAccumulator(_) | Op::Stack(_) => true,
            _ if !atoms(&statement.results).into_iter().any(is_array) => true,
            _ => statement.is_cheap(code.types()) || self.may_interchange(code, statement),
        }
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

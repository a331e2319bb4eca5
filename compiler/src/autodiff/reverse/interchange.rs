//! Loop interchange for a network that is written for one example, with a loop over its layers or its time steps. With
//! a batch of examples inside that loop, each product of a matrix and a vector becomes one of two matrices.
//!
//! ```text
//! map |x| for t |s| step    ▶  map over batches |xs| for t |ss| map over (xs, ss) |x, s| step
//! ```
//!
//! It comes before differentiation, since a loop can no longer be moved once it carries a tape.

use rustc_hash::FxHashSet;

use super::in_place::InPlace;
use crate::autodiff::activity::Activity;
use crate::ir::ScalarOp::*;
use crate::ir::code::{Code, atoms, places, range};
use crate::ir::{Atom, Body, Index, Lambda, Op, Renaming, Statement, Type, Var};

/// Enough examples to fill the tiles of a product. The tape is so many times as large.
const BATCH: i64 = 64;

pub fn batch_loops(code: &mut Code, body: &mut Body, active: &Activity) {
    let in_place = InPlace::of(code, body);
    code.rewrite(body, &mut Renaming::default(), &mut |code, statement| {
        let Op::Map { count, accumulators, inputs, body, empty_rows } = &statement.op else { return None };
        let is_wanted = accumulators.is_empty() && active.involves(statement) && body.body.contains(&Op::is_loop);
        let varying = is_wanted.then(|| varying(code, body))??;
        let position = body.body.statements.iter().position(|it| is_layered(code, it, &varying, &in_place))?;
        Some(in_batches(code, *count, inputs, empty_rows, |code, start, inputs| {
            Parts {
                inputs: inputs.to_vec(),
                rows: body.params[1..].to_vec(),
                index: body.params[0],
                start,
                prefix: Vec::new(),
            }
            .emit(code, &body.body, position, empty_rows)
        }))
    });
}

/// The variables whose values may differ between a map's rows. None if a shape may.
fn varying(code: &Code, Lambda { params, body }: &Lambda) -> Option<FxHashSet<Var>> {
    let (mut varying, mut is_regular) = (FxHashSet::from_iter(params.iter().copied()), true);
    body.walk(&mut |Statement { results, op, .. }| {
        let varies = |atom: &Atom| atom.as_var().is_some_and(|var| varying.contains(&var));
        is_regular &= match op {
            _ if results.iter().all(|&result| code.ty(result).rank == 0) => !matches!(op, Op::Trace(_)),
            Op::Map { count, .. } | Op::Iota(count) | Op::Replicate { count, .. } | Op::For { bound: count, .. } => {
                !varies(count)
            }
            Op::Index { indices, .. } => {
                !indices.iter().any(|it| matches!(it, Index::Range { count, .. } if varies(count)))
            }
            Op::Reshape { shape, .. } => !shape.iter().any(varies),
            _ => !matches!(
                op,
                Op::If { .. } | Op::While { .. } | Op::Filter { .. } | Op::Call(..) | Op::CustomAdjoint { .. }
            ),
        };
        let is_varying = !matches!(op, Op::Size { .. }) && op.free_variables().iter().any(|var| varying.contains(var));
        varying.extend(results.iter().filter(|_| is_varying));
        let counters =
            usize::from(matches!(op, Op::For { bound, .. } if !bound.as_var().is_some_and(|it| varying.contains(&it))));
        op.scopes(|params, _| varying.extend(&params[counters..]));
    });
    is_regular.then_some(varying)
}

/// Whether a loop makes its arrays anew in each step, with a reduction for each row of a matrix that all rows share.
fn is_layered(code: &Code, Statement { op, .. }: &Statement, varying: &FxHashSet<Var>, in_place: &InPlace) -> bool {
    let Op::For { bound, body, .. } = op else { return false };
    let is_shared = |atom: &Atom| atom.as_var().is_none_or(|var| !varying.contains(&var));
    let is_product = |op: &Op| {
        let has_matrix = || op.free_variables().into_iter().any(|it| code.ty(it).rank > 1 && is_shared(&it.into()));
        matches!(op, Op::Map { body, .. } if body.body.contains(&|op| matches!(op, Op::Reduce { .. }))) && has_matrix()
    };
    is_shared(bound)
        && body.params.iter().all(|&param| !in_place.has(param) && !code.ty(param).is_accumulator)
        && body.body.statements.iter().any(|it| is_product(&it.op))
}

/// Emits a map over batches. `batch` takes where one starts and its length, and its rows of the inputs.
fn in_batches(
    code: &mut Code,
    count: Atom,
    inputs: &[Atom],
    empty_rows: &[Vec<Atom>],
    batch: impl FnOnce(&mut Code, [Atom; 2], &[Atom]) -> Vec<Atom>,
) -> Vec<Atom> {
    let (batches, rows) = code.even_parts(count, Atom::size(BATCH));
    let body = code.closure(&[Type::I64], |code, at| {
        let start = code.scalar(Multiply, &[at[0], rows]);
        let left = code.scalar(Subtract, &[count, start]);
        let length = code.scalar(Min, &[left, rows]);
        // This tells the optimiser that the shapes of rows are never those for no rows.
        let has_rows = code.scalar(Less, &[Atom::size(0), length]);
        code.check(has_rows, Vec::new());
        let slice = |&input: &Atom| {
            // The slice keeps its own indices, at which products can read it.
            let part = code.index(input, &[range(start, length)]);
            code.emit_like(Op::Opaque(part), part)
        };
        let slices: Vec<Atom> = inputs.iter().map(slice).collect();
        batch(code, [start, length], &slices).into_iter().map(|output| code.padded(output, rows)).collect()
    });
    let shapes = empty_rows.iter().map(|row| [&[rows], &row[..]].concat()).collect();
    code.map(batches, Vec::new(), body, shapes).into_iter().map(|array| code.ungrouped(array, count)).collect()
}

/// The maps over one batch that a map's body is cut into.
#[derive(Clone)]
struct Parts {
    /// Where the batch starts, and its length.
    start: [Atom; 2],
    index: Var,
    /// The arrays that they take, and the variable for a row of each.
    inputs: Vec<Atom>,
    rows: Vec<Var>,
    /// The cheap statements so far, which each runs again.
    prefix: Vec<Statement>,
}

impl Parts {
    fn emit(mut self, code: &mut Code, body: &Body, position: usize, empty_rows: &[Vec<Atom>]) -> Vec<Atom> {
        for statement in &body.statements[..position] {
            if statement.is_cheap(code.types()) || matches!(statement.op, Op::Reshape { .. }) {
                self.prefix.push(statement.clone());
            } else {
                let whole = self.map(
                    code,
                    &Body { statements: vec![statement.clone()], results: atoms(&statement.results) },
                    None,
                );
                self.take(&statement.results, &whole);
            }
        }
        let Statement { results, op: Op::For { bound, initial, body: step }, .. } = &body.statements[position] else {
            unreachable!("it is a loop")
        };
        let mut initial =
            self.map(code, &Body { statements: Vec::new(), results: [&[*bound], &initial[..]].concat() }, None);
        let bound = code.index(initial.remove(0), &places(&[Atom::size(0)]));
        let types = code.types_of(&initial);
        let params = [vec![code.ty(bound)], types.clone()].concat();
        let outer = code.closure(&params, |code, params| {
            let (mut inner, mut body) = (self.clone(), step.body.clone());
            inner.take(&step.params[1..], &params[1..]);
            let renaming = Renaming::new(&step.params[..1], params);
            body.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
            inner.map(code, &body, None)
        });
        let last = code.emit(Op::For { bound, initial, body: outer }, &types);
        self.take(results, &last);
        self.map(
            code,
            &Body { statements: body.statements[position + 1..].to_vec(), results: body.results.clone() },
            Some(empty_rows),
        )
    }

    fn take(&mut self, rows: &[Var], inputs: &[Atom]) {
        self.rows.extend(rows);
        self.inputs.extend(inputs);
    }

    /// A batch has rows, so their shapes need not be given.
    fn map(&self, code: &mut Code, last: &Body, empty_rows: Option<&[Vec<Atom>]>) -> Vec<Atom> {
        let (own, [start, length], span) = (code.var(Type::I64), self.start, code.span);
        let index = Statement { results: vec![self.index], op: Op::Scalar(Add, vec![start, own.into()]), span };
        let body =
            Body { statements: [&[index], &self.prefix[..], &last.statements].concat(), results: last.results.clone() };
        let hidden = || last.results.iter().map(|&row| vec![Atom::size(0); code.ty(row).rank]).collect();
        let shapes = empty_rows.map_or_else(hidden, <[_]>::to_vec);
        let body = code.copy(&Lambda { params: [&[own], &self.rows[..]].concat(), body });
        code.map(length, self.inputs.clone(), body, shapes)
    }
}

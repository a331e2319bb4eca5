//! Maps that were not merged with their only consumer, so that each keeps its tiles, lanes or threads, run with it a
//! block of rows at a time. Their rows then stay in the cache, and take no more memory than a block's.
//!
//! ```text
//! a = sweep n |i| ..; s = sweep n from z |i| .. a[i] ..
//!     ▶  s = sweep (n / 256) from z |block, t| { a = sweep 256 |i| ..; sweep 256 from t |i| .. a[i] .. }
//! ```

use rustc_hash::FxHashMap;

use super::sharing::Sharing;
use crate::ir::ScalarOp::*;
use crate::ir::code::{Code, atoms, range};
use crate::ir::{Atom, Body, Fold, Index, Lambda, Op, Output, Renaming, Statement, Sweep, Type, Var};
use crate::optimise::Pass;

/// How many statements back a consumer looks for its producers.
const REACH: usize = 128;
/// A block has about this much memory, but enough rows to pay for packing the panels of a tile.
const BLOCK_BYTES: i64 = 1 << 18;
/// Blocks that must run in order are larger, so that threads can share each.
const ORDERED_BLOCK_BYTES: i64 = 1 << 20;
const LEAST_ROWS: i64 = 256;
/// A longer row has a block of the least rows anyway, and a product of sizes that are cut to this can't overflow.
const LONG: i64 = 1 << 20;

pub fn convert(code: &mut Code, lambda: &mut Lambda, pass: &mut Pass<'_>) {
    let mut uses = FxHashMap::<Var, usize>::default();
    lambda.body.used_variables().into_iter().for_each(|var| *uses.entry(var).or_default() += 1);
    Blocker { sharing: Sharing::of(lambda, code.types()), code, pass, uses }.body(&mut lambda.body);
}

struct Blocker<'a, 'n> {
    code: &'a mut Code,
    pass: &'a mut Pass<'n>,
    sharing: Sharing,
    uses: FxHashMap<Var, usize>,
}

fn is_ordered(folds: &[Fold]) -> bool {
    folds.iter().any(|fold| matches!(fold, Fold::Scan(_) | Fold::Scatter))
}

/// Counts each read of an array's row at the sweep's own index.
fn count_own_rows(sweep: &Sweep, reads: &mut FxHashMap<Var, usize>) {
    sweep.body.body.walk(&mut |statement| match &statement.op {
        Op::Index { array: Atom::Var(array), indices } if indices[0] == Index::At(sweep.index().into()) => {
            *reads.entry(*array).or_default() += 1;
        }
        _ => {}
    });
}

impl Blocker<'_, '_> {
    /// A loop inside a sweep is left alone, since its arrays are only those of one iteration.
    fn body(&mut self, body: &mut Body) {
        let (mut pending, mut done) = (std::mem::take(&mut body.statements), Vec::new());
        while let Some(mut last) = pending.pop() {
            if last.sweep().is_none() {
                last.op.scopes_mut(|_, body| self.body(body));
            }
            let positions = self.producers(&pending, &last).unwrap_or_default();
            if positions.is_empty() {
                done.push(last);
                continue;
            }
            let producers: Vec<Statement> = positions.into_iter().map(|at| pending.remove(at)).collect();
            for producer in &producers {
                self.pass.notes.add_about(producer.span, "runs a block of rows at a time with the loop at", last.span);
            }
            let mut statements = Vec::new();
            self.code.span = last.span;
            self.code.aside(&mut statements, |code| in_blocks(code, producers.into_iter().rev().collect(), last));
            done.extend(statements.into_iter().rev());
        }
        body.statements = done.into_iter().rev().collect();
    }

    /// The positions, from the last back, of the maps that only `last` and each other read. Those of scalars are worth
    /// it only before a loop that runs in order.
    fn producers(&self, before: &[Statement], last: &Statement) -> Option<Vec<usize>> {
        let (consumer, types) = (last.sweep().filter(|_| !last.results.is_empty())?, self.code.types());
        let only_folds =
            consumer.guard.is_none() && consumer.outputs.is_empty() && !consumer.folds.contains(&Fold::Serial);
        let is_short = consumer.count.as_integer().is_some_and(|count| count <= LEAST_ROWS.into());
        if !only_folds && !consumer.is_plain_map() || is_short || self.pass.may_trace(&last.op) {
            return None;
        }
        let (mut reads, mut positions) = Default::default();
        count_own_rows(consumer, &mut reads);
        for (at, statement @ Statement { results, op, .. }) in before.iter().enumerate().rev().take(REACH) {
            let Some(map) = statement.sweep().filter(|it| it.is_plain_map() && it.count == consumer.count) else {
                continue;
            };
            let is_private = results.iter().all(|result| reads.get(result) == self.uses.get(result));
            let is_gain = is_ordered(&consumer.folds) || map.outputs.iter().any(|it| !it.row_shape.is_empty());
            if !is_private || !is_gain || self.pass.may_trace(op) {
                continue;
            }
            let free = op.free_variables();
            if !before[at + 1..].iter().chain([last]).any(|it| self.sharing.may_write(&it.op, &free, types)) {
                count_own_rows(map, &mut reads);
                Vec::push(&mut positions, at);
            }
        }
        Some(positions)
    }
}

/// How many blocks there are, and how many rows each has but the last, which has at least one.
fn cut(code: &mut Code, producers: &[Statement], count: Atom, block_bytes: i64) -> (Atom, Atom) {
    let (mut bytes, long) = (Atom::size(1), Atom::size(LONG));
    for map in producers.iter().filter_map(Statement::sweep) {
        for (output, &row) in map.outputs.iter().zip(map.rows()) {
            let own = output.row_shape.iter().fold(Atom::size(code.ty(row).element.size() as i64), |product, &size| {
                let size = code.scalar(Min, &[size, long]);
                let product = code.scalar(Multiply, &[product, size]);
                code.scalar(Min, &[product, long])
            });
            bytes = code.scalar(Add, &[bytes, own]);
        }
    }
    let bytes = code.scalar(Max, &[bytes, Atom::size(1)]);
    let fitting = code.divide_up(Atom::size(block_bytes / LEAST_ROWS), bytes);
    let most = code.scalar(Multiply, &[fitting, Atom::size(LEAST_ROWS)]);
    code.even_parts(count, most)
}

/// Emits what gives the consumer's results. Every row of a map has one shape, so its last block repeats the last row.
fn in_blocks(code: &mut Code, producers: Vec<Statement>, last: Statement) {
    let mut spare = Body { statements: vec![last.clone()], results: Vec::new() };
    Renaming::default().refresh(code, &mut spare);
    let Sweep { count, initial, folds, outputs, .. } = spare.statements[0].sweep().expect("it is a sweep").clone();
    let (folds, bytes) = if is_ordered(&folds) {
        (vec![Fold::Serial; initial.len()], ORDERED_BLOCK_BYTES)
    } else {
        (folds, BLOCK_BYTES)
    };
    let ((blocks, rows), results) = (cut(code, &producers, count, bytes), last.results.clone());
    let made: Vec<Atom> = producers.iter().flat_map(|it| atoms(&it.results)).collect();
    let final_row = code.scalar(Subtract, &[count, Atom::size(1)]);
    let body = code.closure(&[vec![Type::I64], code.types_of(&initial)].concat(), |code, params| {
        let start = code.scalar(Multiply, &[params[0], rows]);
        // No schedule should compile lanes across the blocks, which are too large for them.
        let start = code.emit_one(Op::Opaque(start), Type::I64);
        let left = code.scalar(Subtract, &[count, start]);
        let length = if outputs.is_empty() { code.scalar(Min, &[rows, left]) } else { rows };
        let fresh = Statement { results: code.vars_like(&results), ..last };
        let values = atoms(&fresh.results);
        for mut statement in producers.into_iter().chain([fresh]) {
            let Op::Sweep(sweep) = &mut statement.op else { unreachable!("all are sweeps") };
            sweep.count = length;
            sweep.initial.iter_mut().zip(&params[1..]).for_each(|(first, &so_far)| *first = so_far);
            shift(code, sweep, &made, start, (!outputs.is_empty()).then_some(final_row));
            code.push(statement);
        }
        values
    });
    let block_of = |it: &Output| Output { row_shape: [&[rows], &it.row_shape[..]].concat(), is_exact: true };
    let sweep =
        Sweep { count: blocks, guard: None, initial, folds, body, outputs: outputs.iter().map(block_of).collect() };
    let span = code.span;
    if outputs.is_empty() {
        return code.push(Statement { results, op: Op::Sweep(Box::new(sweep)), span });
    }
    let (arrays, padded) = (code.emit_sweep(sweep), code.scalar(Multiply, &[blocks, rows]));
    for ((result, array), output) in results.into_iter().zip(arrays).zip(outputs) {
        let (shape, ty) = ([vec![padded], output.row_shape].concat(), code.ty(result));
        let array = code.emit_one(Op::Reshape { array, shape }, ty);
        let op = Op::Index { array, indices: vec![range(Atom::size(0), count)] };
        code.push(Statement { results: vec![result], op, span });
    }
}

/// Makes a sweep count from `start`, up to `final_row` if there is one, except where it reads the arrays of its block.
fn shift(code: &mut Code, sweep: &mut Sweep, made: &[Atom], start: Atom, final_row: Option<Atom>) {
    let (own, body) = (code.var(Type::I64), &mut sweep.body.body);
    let index = std::mem::replace(&mut sweep.body.params[0], own);
    body.walk_mut(&mut |statement| match &mut statement.op {
        Op::Index { array, indices } if made.contains(array) => indices[0] = Index::At(own.into()),
        _ => {}
    });
    let mut first = Vec::new();
    code.aside(&mut first, |code| {
        let op = match final_row {
            Some(final_row) => Op::Scalar(Min, vec![code.scalar(Add, &[own.into(), start]), final_row]),
            None => Op::Scalar(Add, vec![own.into(), start]),
        };
        let span = code.span;
        code.push(Statement { results: vec![index], op, span });
    });
    body.statements.splice(..0, first);
}

//! Two nested maps that walk the last two axes of their arrays become one, whose lanes are full however short the rows.
//!
//! ```text
//! sweep n |x| { sweep c |k| { .. a[y, x + j, k] .. } }  ▶  reshape (sweep (n * c) |t| { .. flat_a[y, t + j * c] .. })
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::ScalarOp::{self, *};
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Graph, Index, Lambda, Op, Output, Piece, Renaming, Statement, Sweep, Type, Var};

/// For each element that is read, the size of its array's last axis.
pub type Widths = FxHashMap<Var, Atom>;

struct Joiner<'w> {
    widths: &'w Widths,
    /// The arrays that may not be dense, so that joining their axes would copy them.
    strided: FxHashSet<Var>,
    /// Each array that is read with its last two axes as one, and that form of it.
    flat_inputs: FxHashMap<Atom, Var>,
    /// The same for each array that is made so.
    flat_outputs: FxHashMap<Atom, Atom>,
}

/// An index that is the outer map's, plus or minus something else.
#[derive(Clone, Copy)]
struct Moved {
    op: ScalarOp,
    from: Atom,
    by: Atom,
}

/// It leaves arithmetic where the simplifier would move it from, so it runs after that. Only an entry has dense parameters.
pub fn convert(code: &mut Code, lambda: &mut Lambda, widths: &Widths, is_entry: bool) {
    if widths.is_empty() {
        return;
    }
    let strided = strided(&lambda.body, if is_entry { &[] } else { &lambda.params });
    let mut joiner = Joiner { widths, strided, flat_inputs: FxHashMap::default(), flat_outputs: FxHashMap::default() };
    code.rewrite(&mut lambda.body, &mut Renaming::default(), &mut |code, Statement { results, op, .. }| {
        let Op::Sweep(sweep) = op else { return None };
        joiner.join(code, sweep).or_else(|| joiner.with_flat_rows(code, sweep, results))
    });
    if !joiner.flat_inputs.is_empty() {
        joiner.define_inputs(code, &lambda.params, &mut lambda.body);
        lambda.body.remove_dead_code();
    }
}

fn strided(body: &Body, params: &[Var]) -> FxHashSet<Var> {
    let (mut onwards, mut sources) = (Graph::default(), params.to_vec());
    body.walk(&mut |Statement { results, op, .. }| match op {
        _ if let Some((initial, params, body)) = op.carried() => {
            onwards.edges(initial, params);
            onwards.edges(&body.results, params);
            onwards.edges(params, results);
            sources.extend(if let Op::While { condition, .. } = op { &condition.params[..] } else { &[] });
        }
        Op::If { then, otherwise, .. } => {
            [then, otherwise].into_iter().for_each(|side| onwards.edges(&side.results, results))
        }
        Op::Index { array, indices } if Index::keep_dense(indices) => onwards.edge(*array, results[0]),
        Op::Update { array, .. } | Op::Accumulate { accumulator: array, .. } => onwards.edge(*array, results[0]),
        Op::Reshape { .. } | Op::Copy(_) | Op::Concat(..) | Op::FromAccumulator(_) => {}
        _ => sources.extend(results),
    });
    onwards.reached(sources)
}

/// The side of a check that was made outside the loop, which runs only if that failed.
fn rare_side(op: &mut Op) -> Option<&mut Body> {
    let Op::If { then, otherwise, .. } = op else { return None };
    (*then == Body::default()).then_some(otherwise)
}

/// The two maps' indices, and what comes of them.
struct Indices {
    row: Var,
    column: Var,
    width: Atom,
    moved: FxHashMap<Atom, Moved>,
    /// What the maps bind.
    inside: FxHashSet<Var>,
}

impl Indices {
    fn is_row(&self, atom: Atom) -> bool {
        atom == self.row.into() || self.moved.contains_key(&atom)
    }

    fn is_own(&self, atom: Atom) -> bool {
        self.is_row(atom) || atom == self.column.into()
    }

    /// Emits `index` with `row` for the outer map's, and with each move `scale` times as far.
    fn row_from(&self, code: &mut Code, index: Atom, row: Atom, scale: Atom) -> Atom {
        let Some(&Moved { op, from, by }) = self.moved.get(&index) else { return row };
        let (from, by) = (self.row_from(code, from, row, scale), code.scalar(Multiply, &[by, scale]));
        code.scalar(op, &[from, by])
    }
}

impl Joiner<'_> {
    /// Whether the indices are only moved, checked where that rarely runs, and used for the last two axes.
    fn allows(&self, code: &Code, body: &mut Body, indices: &mut Indices, reads: &mut usize) -> bool {
        const MOST_MOVED: usize = 64;
        let is_fine = body.statements.iter_mut().all(|Statement { results, op, .. }| {
            let mut own = 0;
            op.operands(|&operand| own += usize::from(indices.is_own(operand)));
            let is_rare = rare_side(op).is_some();
            match *op {
                Op::Scalar(op @ (Add | Subtract), ref operands) if own == 1 => {
                    let (from, by) = if op == Add && indices.is_row(operands[1]) { (1, 0) } else { (0, 1) };
                    indices.moved.insert(results[0].into(), Moved { op, from: operands[from], by: operands[by] });
                    indices.moved.len() <= MOST_MOVED && indices.is_row(operands[from])
                }
                Op::Index { array: Atom::Var(array), indices: ref place } if own == 2 => {
                    *reads += 1;
                    matches!(place[..], [.., Index::At(row), Index::At(column)] if indices.is_row(row) && column == indices.column.into())
                        && self.widths.get(&results[0]) == Some(&indices.width)
                        && !(indices.inside.contains(&array) || self.strided.contains(&array) || code.ty(array).is_accumulator)
                }
                _ if own > 0 => false,
                _ if is_rare => true,
                _ => {
                    let mut is_fine = true;
                    op.scopes_mut(|_, body| is_fine = is_fine && self.allows(code, body, indices, reads));
                    is_fine
                }
            }
        });
        is_fine && !body.results.iter().any(|&result| indices.is_own(result))
    }

    fn join(&mut self, code: &mut Code, outer: &mut Sweep) -> Option<Vec<Atom>> {
        let (Statement { results, op: Op::Sweep(inner), .. }, before) = outer.body.body.statements.split_last()? else {
            return None;
        };
        let gives_rows = outer.rows().iter().all(|row| results.iter().any(|&result| *row == result.into()));
        let is_nest = outer.is_plain_map() && inner.is_plain_map() && gives_rows && !outer.outputs.is_empty();
        let has_scalars = inner.outputs.iter().all(|output| *output == Output::SCALAR);
        if !is_nest || !has_scalars || !before.iter().all(|it| matches!(it.op, Op::Scalar(..))) {
            return None;
        }
        let element =
            |row: &Atom| inner.rows()[results.iter().position(|&it| *row == it.into()).expect("it gives the rows")];
        let statements = before.iter().chain(&inner.body.body.statements).cloned().collect();
        let mut body = Body { statements, results: outer.rows().iter().map(element).collect() };
        let (mut inside, mut reads) = (body.bound_variables(), 0);
        inside.insert(outer.index());
        let mut indices = Indices {
            row: outer.index(),
            column: inner.index(),
            width: inner.count,
            moved: FxHashMap::default(),
            inside,
        };
        let is_even = inner.count.as_var().is_none_or(|width| !indices.inside.contains(&width));
        if !is_even || !self.allows(code, &mut body, &mut indices, &mut reads) || reads == 0 {
            return None;
        }
        let (sizes, index, span) = ([outer.count, indices.width], code.var(Type::I64), code.span);
        self.reindex(code, &mut body, &indices, index.into());
        code.span = span;
        let (count, outputs) = (product(code, sizes), vec![Output::SCALAR; outer.outputs.len()]);
        let (initial, folds, body) = (Vec::new(), Vec::new(), Lambda { params: vec![index], body });
        let flat = code.emit_sweep(Sweep { count, guard: None, initial, folds, body, outputs });
        Some(
            flat.into_iter()
                .zip(&outer.outputs)
                .map(|(flat, it)| self.unflattened(code, flat, outer.count, it))
                .collect(),
        )
    }

    fn reindex(&mut self, code: &mut Code, body: &mut Body, indices: &Indices, index: Atom) {
        for mut statement in std::mem::take(&mut body.statements) {
            code.span = statement.span;
            if let Some(side) = rare_side(&mut statement.op) {
                let (mut first, mut renaming) = (Vec::new(), Renaming::default());
                code.aside(&mut first, |code| {
                    let [row, column] = [Quotient, Remainder].map(|op| code.scalar(op, &[index, indices.width]));
                    renaming.extend(&[indices.column], &[column]);
                    for var in side.free_variables(&[]).into_iter().filter(|&var| indices.is_row(var.into())) {
                        renaming.extend(&[var], &[indices.row_from(code, var.into(), row, Atom::size(1))]);
                    }
                });
                side.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
                side.statements.splice(..0, first);
            } else if let Op::Index { array, indices: place } = &mut statement.op
                && let [.., Index::At(row), Index::At(column)] = place[..]
                && column == indices.column.into()
            {
                let at = code.aside(&mut body.statements, |code| indices.row_from(code, row, index, indices.width));
                place.splice(place.len() - 2.., [Index::At(at)]);
                let ty = code.ty(*array).row();
                *array = (*self.flat_inputs.entry(*array).or_insert_with(|| code.var(ty))).into();
            } else if statement.results.first().is_some_and(|&result| indices.is_row(result.into())) {
                continue;
            } else {
                statement.op.scopes_mut(|_, body| self.reindex(code, body, indices, index));
            }
            body.statements.push(statement);
        }
    }

    fn unflattened(&mut self, code: &mut Code, flat: Atom, count: Atom, output: &Output) -> Atom {
        let ty = code.ty(flat).stacked();
        let array = code.emit_one(Op::Reshape { array: flat, shape: [&[count], &output.row_shape[..]].concat() }, ty);
        self.flat_outputs.insert(array, flat);
        array
    }

    /// A map around a joined one keeps its rows flat, so that they are still built in their places.
    fn with_flat_rows(&mut self, code: &mut Code, sweep: &mut Sweep, results: &[Var]) -> Option<Vec<Atom>> {
        let flat = |(row, output): (&Atom, &Output)| self.flat_outputs.get(row).copied().filter(|_| output.is_exact);
        let rows: Vec<Option<Atom>> = sweep.rows().iter().zip(&sweep.outputs).map(flat).collect();
        if sweep.guard.is_some() || rows.iter().all(Option::is_none) {
            return None;
        }
        let (mut new, first) = (sweep.clone(), results.len() - rows.len());
        for (at, row) in rows.iter().enumerate().filter_map(|(at, row)| Some((at, (*row)?))) {
            let shape = &mut new.outputs[at].row_shape;
            let last = shape.split_off(shape.len() - 2);
            shape.push(code.scalar(Multiply, &last));
            new.body.body.results[first + at] = row;
        }
        let mut values = code.emit_sweep(new);
        for at in (0..rows.len()).filter(|&at| rows[at].is_some()) {
            values[first + at] = self.unflattened(code, values[first + at], sweep.count, &sweep.outputs[at]);
        }
        Some(values)
    }

    /// Joins the axes of each input where it is bound.
    fn define_inputs(&self, code: &mut Code, params: &[Var], body: &mut Body) {
        let define = |code: &mut Code, vars: &[Var], statements: &mut Vec<Statement>| {
            for (&array, &flat) in vars.iter().filter_map(|&var| self.flat_inputs.get_key_value(&var.into())) {
                code.aside(statements, |code| {
                    let axes = 0..code.ty(array).rank;
                    let mut shape: Vec<Atom> =
                        axes.map(|axis| code.emit_one(Op::Size { array, axis }, Type::I64)).collect();
                    let last = shape.split_off(shape.len() - 2);
                    shape.push(code.scalar(Multiply, &last));
                    let span = code.span;
                    code.push(Statement { results: vec![flat], op: Op::Reshape { array, shape }, span });
                });
            }
        };
        let statements = std::mem::take(&mut body.statements);
        define(code, params, &mut body.statements);
        for mut statement in statements {
            statement.op.scopes_mut(|params, body| self.define_inputs(code, params, body));
            let results = statement.results.clone();
            code.span = statement.span;
            body.statements.push(statement);
            define(code, &results, &mut body.statements);
        }
    }
}

fn product(code: &mut Code, sizes: [Atom; 2]) -> Atom {
    let [low, high] = [Multiply, MultiplyHigh].map(|op| code.scalar(op, &sizes));
    let tests = [code.scalar(LessEqual, &[Atom::size(0), low]), code.scalar(Equal, &[high, Atom::size(0)])];
    let fits = code.scalar(And, &tests);
    code.check(fits, vec![Piece::Text("out of memory: the size of an array overflows".into())]);
    low
}

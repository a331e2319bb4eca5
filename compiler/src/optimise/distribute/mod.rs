//! Loop distribution for matrix products that are spread over a larger nest, such as a layer that is written for one
//! example at a time, or the sums that its gradient adds to the weights. Each becomes a perfect nest, which gets tiles or
//! goes to a vendor.
//!
//! ```text
//! sweep n |e| { g = ..; sweep h |i| sweep d |j| w[i, j] += g[i] * x[e, j] }
//!     ▶  g = sweep n |e| ..;  p = sweep h |i| sweep d |j| sweep n: reduce |e| g[e, i] * x[e, j];  w += p
//! ```
//!
//! On a CPU this is done for a block of the outermost loop's iterations at a time, which bounds the arrays between the
//! parts. The nest also stays as it was, for sizes too small to gain or too large for memory.

mod blocks;
mod bounds;
mod extract;
mod find;
mod fission;
pub(super) mod stages;

use rustc_hash::FxHashSet;

use self::blocks::in_blocks;
use self::find::{LEAST_COUNT, Product, Rules};
use super::{Pass, products, sums};
use crate::dispatch::Dispatcher;
use crate::ir::ScalarOp::*;
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Fold, Op, Renaming, Statement, Sweep, Type};
use crate::scalar::Scalar;

/// The factors and sums of a block take about this much. It has enough rows to pay for packing the panels of a tile,
/// and few enough to leave blocks for other threads.
const BLOCK_BYTES: f64 = (1 << 20) as f64;
const BLOCK_ROWS: [f64; 2] = [32.0, 256.0];
/// If even the least block takes more, the nest runs as it was written.
const MOST_BYTES: f64 = (64 << 20) as f64;
/// A larger nest is not worth a second version, and each product is a pass over it.
const MOST_STATEMENTS: usize = 2000;
const MOST_PRODUCTS: usize = 48;

struct Distributor<'a, 'n, 'r> {
    pass: &'a mut Pass<'n>,
    dispatcher: &'a mut Dispatcher<'r>,
    /// Whether the function adds to arrays. Without that, lanes across the outermost loop do nearly as well.
    is_gradient: bool,
    has_changed: bool,
}

/// Says whether it changed anything.
pub(super) fn distribute(
    code: &mut Code,
    body: &mut Body,
    pass: &mut Pass<'_>,
    dispatcher: &mut Dispatcher<'_>,
) -> bool {
    if !body.contains(&Op::is_loop) {
        return false;
    }
    let is_gradient = sums::has_additions(body);
    // On a GPU, flattening does the same for nests that add to no array.
    if pass.backend.is_gpu() && !is_gradient {
        return false;
    }
    let (mut distributor, mut changed) =
        (Distributor { pass, dispatcher, is_gradient, has_changed: false }, body.clone());
    sums::unthreaded(code, &mut changed, |code, body| distributor.body(code, body));
    if distributor.has_changed {
        *body = changed;
    }
    distributor.has_changed
}

impl Distributor<'_, '_, '_> {
    fn body(&mut self, code: &mut Code, body: &mut Body) {
        for mut statement in std::mem::take(&mut body.statements) {
            code.span = statement.span;
            let (mut before, is_on_gpu) = (Vec::new(), self.pass.backend.is_gpu());
            let distributed = code.aside(&mut before, |code| self.nest(code, &statement));
            if !(is_on_gpu && statement.sweep().is_some()) {
                statement.op.scopes_mut(|_, body| self.body(code, body));
            }
            if let Some((is_gain, then)) = distributed {
                let (results, span) = (statement.results.clone(), statement.span);
                let mut otherwise = Body { results: atoms(&results), statements: vec![statement] };
                Renaming::default().refresh(code, &mut otherwise);
                statement = Statement { results, op: Op::If { condition: is_gain, then, otherwise }, span };
                body.statements.extend(before);
                self.has_changed = true;
            }
            body.statements.push(statement);
        }
    }

    /// A version of a loop with its products taken out, and the condition for using it.
    fn nest(&mut self, code: &mut Code, statement: &Statement) -> Option<(Atom, Body)> {
        let is_nest = |body: &Body| {
            body.statements.iter().any(|it| it.sweep().is_some_and(|it| it.body.body.contains(&Op::is_loop)))
        };
        statement.op.carried().filter(|(_, _, body)| is_nest(body) && body.size() <= MOST_STATEMENTS)?;
        let mut sweep = as_sweep(code, &statement.op).filter(|_| !self.pass.may_trace(&statement.op))?;
        let mut conditions = bounds::take_invariant_checks(&mut sweep);
        let has_checks = sweep.body.body.contains(&|op| matches!(op, Op::Check { .. }));
        let rules = &mut Rules { has_checks, refused_terms: FxHashSet::default() };
        let found = find::products(&sweep, code.types(), rules);
        let is_wanted = found.iter().any(|product| self.is_gradient || product.levels.len() == 3);
        if !is_wanted || !sweep.outputs.iter().all(|output| output.is_exact) {
            return None;
        }
        conditions.push(bounds::are_in_bounds(code, &sweep)?);
        let (rows, fits) = block_rows(code, &found);
        let (mut taken, span) = (Vec::new(), statement.span);
        let body = code.body(|code| {
            if self.pass.backend.is_gpu() {
                return self.take_products(code, sweep.clone(), rules, &mut taken);
            }
            in_blocks(code, &sweep, rows, |code, block| self.take_products(code, block, rules, &mut taken))
        });
        code.span = span;
        taken
            .iter()
            .for_each(|it| self.pass.notes.add_about(it.span, "a matrix product, taken out of the loop at", span));
        let least = if self.is_gradient { LEAST_COUNT } else { 4 * LEAST_COUNT };
        let is_gain = (!taken.is_empty()).then(|| is_gain(code, sweep.count, &taken, least))?;
        Some((code.all([is_gain].into_iter().chain(conditions).chain([fits])), body))
    }

    /// Emits a sweep in parts, and gives its results.
    fn take_products(
        &mut self,
        code: &mut Code,
        sweep: Sweep,
        rules: &mut Rules,
        taken: &mut Vec<Product>,
    ) -> Vec<Atom> {
        let (mut parts, mut done) = (Vec::new(), FxHashSet::default());
        let results = code.aside(&mut parts, |code| code.emit_sweep(sweep));
        for _ in 0..MOST_PRODUCTS {
            let nests = parts.iter().enumerate().filter_map(|(at, it)| Some((at, it.sweep()?)));
            let found = nests.filter(|(_, it)| !done.contains(&it.index())).flat_map(|(at, sweep)| {
                find::products(sweep, code.types(), rules).into_iter().map(move |product| (at, product))
            });
            // A sum over the outermost loop comes last, when the other cuts have put its factors in arrays.
            let Some((at, product)) = found.min_by_key(|(_, product)| product.summed == 0) else { break };
            let Some(mut it) = product.extract(code, parts[at].clone()) else {
                rules.refused_terms.insert(product.term);
                continue;
            };
            products::dispatch(code, &mut it.product, self.dispatcher, self.pass.notes);
            done.extend(it.product.statements.iter().filter_map(|it| Some(it.sweep()?.index())));
            let renaming = Renaming::new(&[it.sums], &it.product.results);
            let mut after = Body { statements: it.after, results: Vec::new() };
            after.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
            parts.splice(at..=at, [it.before, it.product.statements, after.statements].concat());
            taken.push(product);
        }
        code.append(Body { statements: parts, results })
    }
}

/// A copy of a counted loop.
fn as_sweep(code: &mut Code, op: &Op) -> Option<Sweep> {
    let mut op = match op {
        Op::Sweep(sweep) if sweep.guard.is_none() => op.clone(),
        Op::For { bound, initial, body } if code.ty(*bound) == Type::I64 => {
            let (count, folds) = (code.scalar(Max, &[*bound, Atom::size(0)]), vec![Fold::Serial; initial.len()]);
            let (initial, body, outputs) = (initial.clone(), body.clone(), Vec::new());
            Op::Sweep(Box::new(Sweep { count, guard: None, initial, folds, body, outputs }))
        }
        _ => return None,
    };
    Renaming::default().refresh_scopes(code, &mut op);
    if let Op::Sweep(sweep) = op { Some(*sweep) } else { None }
}

/// Some product must be large, and none empty: a factor would be read where the nest reads none.
fn is_gain(code: &mut Code, outermost: Atom, taken: &[Product], least: i64) -> Atom {
    let mut reach = |product: &Product, levels: &[usize], least: i64| {
        levels.iter().fold(Atom::TRUE, |all, &level| {
            let count = if level == 0 { outermost } else { product.levels[level].count };
            let is_long = code.scalar(LessEqual, &[Atom::size(least), count]);
            code.scalar(And, &[all, is_long])
        })
    };
    let large: Vec<Atom> = taken.iter().map(|it| reach(it, &[it.rows, it.columns, it.summed], least)).collect();
    let filled: Vec<Atom> = taken.iter().map(|it| reach(it, &Vec::from_iter(0..it.levels.len()), 1)).collect();
    let is_any_large = large.into_iter().fold(Atom::FALSE, |any, one| code.scalar(Or, &[any, one]));
    code.all([is_any_large].into_iter().chain(filled))
}

/// The most iterations that a block may have, and whether the arrays that its products make are of a bounded size.
fn block_rows(code: &mut Code, products: &[Product]) -> (Atom, Atom) {
    // Those for each iteration, and those for a whole block.
    let mut bytes = [Atom::double(1.0), Atom::double(0.0)];
    for product in products {
        let made = product.factors.iter().filter(|it| !it.is_load()).map(|it| it.levels.clone());
        for levels in made.chain((!product.fits_target()).then(|| product.axes())) {
            let element = Atom::double(code.ty(product.term).element.size() as f64);
            let own = levels.iter().filter(|&&level| level > 0).fold(element, |bytes, &level| {
                let count = code.convert(product.levels[level].count, Scalar::F64);
                code.scalar(Multiply, &[bytes, count])
            });
            let total = &mut bytes[usize::from(!levels.contains(&0))];
            *total = code.scalar(Add, &[*total, own]);
        }
    }
    let fitting = code.scalar(Divide, &[Atom::double(BLOCK_BYTES), bytes[0]]);
    let most = [Max, Min]
        .into_iter()
        .zip(BLOCK_ROWS)
        .fold(fitting, |rows, (op, it)| code.scalar(op, &[rows, Atom::double(it)]));
    let of_rows = code.scalar(Multiply, &[most, bytes[0]]);
    let total = code.scalar(Add, &[of_rows, bytes[1]]);
    (code.convert(most, Scalar::I64), code.scalar(LessEqual, &[total, Atom::double(MOST_BYTES)]))
}

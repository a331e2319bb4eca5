//! Handing plain matrix products to what is registered for `gemm` and `gemv`.
//!
//! It runs before fusion, which would mix a product with what is around it. Whatever else a nest does with each sum
//! stays in the nest, and reads the sum from the product.

mod find;

use self::find::{Axis, Factor, Found, Nest};
use crate::dispatch::Dispatcher;
use crate::explain::Notes;
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Callee, Foreign, Index, Op, Renaming, ScalarOp, Statement, Var};
use crate::scalar::Scalar;

/// No more than this many statements are kept in a second version.
const MOST_VERSIONED: usize = 4000;

/// The counts of a product's loops, and how many multiplications make a call worthwhile.
type Size = (Vec<Atom>, f64);

/// Says whether it made any call.
pub(super) fn dispatch(code: &mut Code, body: &mut Body, dispatcher: &mut Dispatcher<'_>, notes: &mut Notes) -> bool {
    let (mut statements, mut sizes, mut first) = (Vec::new(), Vec::new(), None);
    let original = (dispatcher.has_products() && body.size() <= MOST_VERSIONED).then(|| body.clone());
    for (at, statement) in std::mem::take(&mut body.statements).into_iter().enumerate() {
        code.aside(&mut statements, |code| {
            Replacer { dispatcher, notes, sizes: &mut sizes }.statement(code, statement, false)
        });
        first = first.or((!sizes.is_empty()).then_some(at));
    }
    body.statements = statements;
    if let (Some(first), Some(original)) = (first, original) {
        keep_for_small(code, body, original, first, &sizes);
    }
    first.is_some()
}

/// A branch around a product keeps it from being fused, and from being built in place. So if the sizes are known before
/// the first product, the rest of the function also stays as it was, for when all of them are small.
fn keep_for_small(code: &mut Code, body: &mut Body, mut original: Body, first: usize, sizes: &[Size]) {
    original.statements.drain(..first);
    let later = original.bound_variables();
    let is_early = |count: &Atom| count.as_var().is_none_or(|var| !later.contains(&var));
    if !sizes.iter().all(|(counts, least)| *least > 0.0 && counts.iter().all(is_early)) {
        return;
    }
    let changed = Body { statements: body.statements.split_off(first), results: std::mem::take(&mut body.results) };
    Renaming::default().refresh(code, &mut original);
    body.results = code.aside(&mut body.statements, |code| {
        let is_any_large = sizes.iter().fold(Atom::FALSE, |so_far, size| {
            let is_large = is_large(code, size);
            code.scalar(ScalarOp::Or, &[so_far, is_large])
        });
        code.branch(is_any_large, |code| code.append(changed), |code| code.append(original))
    });
}

fn is_large(code: &mut Code, (counts, least): &Size) -> Atom {
    let work = counts.iter().fold(Atom::double(1.0), |work, &count| {
        let count = code.convert(count, Scalar::F64);
        code.scalar(ScalarOp::Multiply, &[work, count])
    });
    // With no multiplication at all, the nest reads nothing, and so has shown nothing about its factors.
    code.scalar(ScalarOp::LessEqual, &[Atom::double(least.max(1.0)), work])
}

struct Replacer<'a, 'r> {
    dispatcher: &'a mut Dispatcher<'r>,
    notes: &'a mut Notes,
    sizes: &'a mut Vec<Size>,
}

impl Replacer<'_, '_> {
    /// Emits a statement, with its products replaced. In a sweep, threads and lanes are better spent on that than on a
    /// vector's product.
    fn statement(&mut self, code: &mut Code, mut statement: Statement, in_sweep: bool) {
        let is_sweep = matches!(statement.op, Op::Sweep(_));
        let find = if self.dispatcher.is_dot(statement.span) { Nest::of_dot } else { Nest::of };
        match find(&statement, code.types())
            .filter(|nest| !in_sweep || self.dispatcher.reaches_into_sweeps(nest.product))
        {
            Some(nest) if nest.conditions.is_some() => return self.replace(code, statement, nest),
            Some(Nest { product, .. }) if self.dispatcher.has_products() => {
                let name = product.name();
                self.notes.add(statement.span, format!("not taken for `{name}`, as these loops may fail or print"));
            }
            _ => {}
        }
        statement.op.scopes_mut(|_, body| self.body(code, body, in_sweep || is_sweep));
        code.push(statement);
    }

    fn body(&mut self, code: &mut Code, body: &mut Body, in_sweep: bool) {
        let (statements, results) = (std::mem::take(&mut body.statements), std::mem::take(&mut body.results));
        *body = code.body(|code| {
            statements.into_iter().for_each(|statement| self.statement(code, statement, in_sweep));
            results
        });
    }

    fn replace(&mut self, code: &mut Code, statement: Statement, nest: Nest) {
        let (name, span) = (nest.product.name(), statement.span);
        let mut chosen = Vec::new();
        for found in &nest.found {
            let element = Some(code.ty(found.sum).element);
            let Ok(callee) = self.dispatcher.choose(name, element, span, self.notes) else { continue };
            let least = if callee == Callee::Blas { nest.product.least_for_blas() } else { 0.0 };
            self.sizes.push((found.axes.iter().map(|axis| axis.count).collect(), least));
            chosen.push((found, callee));
        }
        if chosen.is_empty() {
            return code.push(statement);
        }
        code.span = span;
        let mut tests: Vec<Atom> =
            self.sizes[self.sizes.len() - chosen.len()..].iter().map(|it| is_large(code, it)).collect();
        tests.extend(nest.conditions.iter().flatten().map(|&(op, operands)| code.scalar(op, &operands)));
        let fits = code.all(tests);
        let results = statement.results.clone();
        let as_written = Body { results: atoms(&results), statements: vec![statement] };
        let mut then = code.body(|code| {
            let products: Vec<_> =
                chosen.into_iter().map(|(found, callee)| (found, multiply(code, found, callee))).collect();
            match products[..] {
                [(_, product)] if nest.is_only_product => vec![product],
                _ => code.append(reading(as_written.clone(), &products)),
            }
        });
        let mut otherwise = as_written;
        [&mut then, &mut otherwise].into_iter().for_each(|body| Renaming::default().refresh(code, body));
        code.push(Statement { results, op: Op::If { condition: fits, then, otherwise }, span });
    }
}

/// The nest, with each sum read from its product.
fn reading(mut nest: Body, products: &[(&Found, Atom)]) -> Body {
    nest.walk_mut(&mut |statement| {
        if let Some((found, product)) = products.iter().find(|(found, _)| statement.results == [found.sum]) {
            let indices = found.outer_axes().map(|axis| Index::At(axis.index.into())).collect();
            statement.op = Op::Index { array: *product, indices };
        }
    });
    nest.remove_dead_code();
    nest
}

fn multiply(code: &mut Code, found: &Found, callee: Callee) -> Atom {
    let arguments = found.factors.iter().map(|factor| view(code, factor, &found.axes)).collect();
    let (element, shape) = (code.ty(found.sum).element, Vec::from_iter(found.outer_axes().map(|axis| axis.count)));
    let sizes = found.axes.iter().map(|axis| axis.count).collect();
    let foreign = Foreign { callee, sizes, arguments, results: vec![(element, shape.clone())] };
    code.emit_shaped(Op::Foreign(foreign.into()), element, &shape)
}

/// All that the loops read of a factor, with its axes in the order of `axes`.
fn view(code: &mut Code, factor: &Factor, axes: &[Axis]) -> Atom {
    let position = |index: Var| axes.iter().position(|axis| axis.index == index).expect("it is one of the loops");
    let indices: Vec<Index> = (factor.places.iter())
        .map(|place| match place.step {
            Some((index, stride)) => Index::Range { start: place.start, count: axes[position(index)].count, stride },
            None => Index::At(place.start),
        })
        .collect();
    let part = code.index(factor.array, &indices);
    if factor.loops().map(position).is_sorted() { part } else { code.transpose(part) }
}

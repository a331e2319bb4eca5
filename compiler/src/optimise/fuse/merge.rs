//! Making one sweep of two that run side by side: a producer and its consumer, or siblings that read one array.

use rustc_hash::{FxHashMap, FxHashSet};

use super::sharing::Sharing;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Fold, Index, Lambda, Op, Renaming, Statement, Sweep, Type, Var, cost};
use crate::optimise::Pass;
use crate::optimise::operators::sum_operator;
use crate::platform::Backend;

/// How many statements back a sweep looks for another.
const REACH: usize = 128;
/// An iteration that costs more than this keeps its lanes and threads, and does not join a loop that has none.
const LIGHT: u64 = 32;
/// Registers run out in a loop with more results, and C compilers slow down on more statements.
const MOST_RESULTS: usize = 24;
const MOST_STATEMENTS: usize = 3000;

struct Merger<'a, 'n> {
    code: &'a mut Code,
    pass: &'a mut Pass<'n>,
    sharing: Sharing,
    has_merged: bool,
    /// The indices of products that took in a consumer. They won't look like products until their columns have too.
    unfinished: FxHashSet<Var>,
}

/// A statement with the variables that it uses.
struct Placed {
    statement: Statement,
    free: Vec<Var>,
}

impl Placed {
    fn new(statement: Statement) -> Self {
        Self { free: statement.op.free_variables(), statement }
    }

    fn sweep(&self) -> Option<&Sweep> {
        self.statement.sweep()
    }
}

/// Says whether it changed anything.
pub fn merge(code: &mut Code, lambda: &mut Lambda, pass: &mut Pass<'_>) -> bool {
    let mut merger = Merger {
        sharing: Sharing::of(lambda, code.types()),
        code,
        pass,
        has_merged: false,
        unfinished: FxHashSet::default(),
    };
    merger.body(&mut lambda.body);
    merger.has_merged
}

impl Merger<'_, '_> {
    fn body(&mut self, body: &mut Body) {
        body.statements.iter_mut().for_each(|it| it.op.scopes_mut(|_, body| self.body(body)));
        if body.statements.iter().filter(|it| matches!(it.op, Op::Sweep(_))).count() < 2 {
            return;
        }
        let mut done: Vec<Placed> = Vec::new();
        for statement in std::mem::take(&mut body.statements) {
            let (mut last, mut after) = (Placed::new(statement), Vec::new());
            while let Some((at, dependents)) = self.find_partner(&done, &last) {
                let mut between = done.split_off(at).into_iter();
                let first = between.next().expect("the partner is there");
                let (later, earlier): (Vec<_>, Vec<_>) = between.zip(dependents).partition(|&(_, depends)| depends);
                done.extend(earlier.into_iter().map(|(placed, _)| placed));
                after.splice(..0, later.into_iter().map(|(placed, _)| placed));
                last = Placed::new(self.join(first.statement, last.statement));
            }
            done.push(last);
            done.extend(after);
        }
        body.statements = done.into_iter().map(|placed| placed.statement).collect();
    }

    /// The position of a sweep that can move down to `last`, and for each statement between whether it must follow.
    fn find_partner(&self, done: &[Placed], last: &Placed) -> Option<(usize, Vec<bool>)> {
        last.sweep().filter(|sweep| sweep.guard.is_none())?;
        (0..done.len()).rev().take(REACH).find_map(|at| {
            self.go_together(&done[at], last)
                .then(|| self.dependents(&done[at], &done[at + 1..], last))?
                .map(|it| (at, it))
        })
    }

    fn dependents(&self, first: &Placed, between: &[Placed], last: &Placed) -> Option<Vec<bool>> {
        let types = self.code.types();
        let (mut moved, mut reads) = (FxHashSet::from_iter(first.statement.results.clone()), first.free.clone());
        let mut dependents = Vec::new();
        for Placed { statement, free } in between {
            let depends = free.iter().any(|var| moved.contains(var));
            let reads_accumulator =
                || free.iter().any(|var| types[var.0 as usize].is_accumulator && !moved.contains(var));
            let is_stuck = match depends {
                true => {
                    statement.results.is_empty()
                        || self.pass.may_trace(&statement.op)
                        || statement.results.iter().any(|result| last.free.contains(result))
                        || reads_accumulator()
                }
                false => self.sharing.may_write(&statement.op, &reads, types),
            };
            if is_stuck {
                return None;
            }
            if depends {
                moved.extend(&statement.results);
                reads.extend(free);
            }
            dependents.push(depends);
        }
        (!self.sharing.may_write(&last.statement.op, &reads, types)).then_some(dependents)
    }

    fn go_together(&self, first: &Placed, last: &Placed) -> bool {
        let (Some(a), Some(b), results) = (first.sweep(), last.sweep(), &first.statement.results) else { return false };
        // A sweep with no results is there for its checks, all of which must come before what follows it.
        if results.is_empty()
            || last.statement.results.is_empty()
            || [a, b].iter().any(|it| self.unfinished.contains(&it.index()))
        {
            return false;
        }
        let rows = if a.guard.is_some() { results[results.len() - 1].into() } else { a.count };
        let is_small = || {
            results.len() + last.statement.results.len() <= MOST_RESULTS
                && a.body.body.size() + b.body.body.size() <= MOST_STATEMENTS
        };
        if b.count != rows || !is_small() || [first, last].iter().any(|it| self.pass.may_trace(&it.statement.op)) {
            return false;
        }
        let types = self.code.types();
        let is_consumer = a.outputs_in(results).iter().any(|output| last.free.contains(output));
        let shares_input = || first.free.iter().any(|var| types[var.0 as usize].rank > 0 && last.free.contains(var));
        let is_gain = if is_consumer {
            self.may_consume(a, b)
        } else {
            a.guard.is_none() && shares_input() && self.are_alike(a, b)
        };
        is_gain
            && reads_only_own_rows(a, results, b, a.guard.is_none() && self.only_adds(a) && self.only_adds(b), types)
    }

    /// Whether all that a sweep does with accumulators is to add to them, in any order.
    fn only_adds(&self, sweep: &Sweep) -> bool {
        !sweep.body.body.contains(&|op| match op {
            Op::Update { array, .. } => self.code.ty(*array).is_accumulator,
            _ => matches!(op, Op::Call(..)),
        })
    }

    /// Its folds, but for the accumulators that it only adds to.
    fn other_folds<'s>(&self, sweep: &'s Sweep) -> impl Iterator<Item = &'s Fold> {
        let is_sum = |at: usize| self.code.ty(sweep.initial[at]).is_accumulator && self.only_adds(sweep);
        sweep.each_fold().filter(move |(_, own)| !is_sum(own.start)).map(|it| it.0)
    }

    fn ordered_fold(&self, sweep: &Sweep) -> Option<&'static str> {
        self.other_folds(sweep).find(|fold| !fold.is_unordered_reduction()).map(Fold::name)
    }

    /// Whether siblings would be run in the same way, so that neither holds the other back.
    fn are_alike(&self, a: &Sweep, b: &Sweep) -> bool {
        let is_nest = |it: &Sweep| it.body.body.contains(&Op::is_loop);
        self.ordered_fold(a) == self.ordered_fold(b) && is_nest(a) == is_nest(b) && !is_product(a) && !is_product(b)
    }

    /// Makes `a` carry each accumulator that it handed to `b`, and take the place of `b`'s fold for it.
    fn chain(&mut self, [a, b]: [&mut Sweep; 2], [first, last]: [&mut Vec<Var>; 2]) {
        for at in (0..b.initial.len()).rev() {
            let Some(own) = first.iter().position(|&it| b.initial[at] == it.into()) else { continue };
            let (_, param, next) = b.remove_carried(at);
            let renaming = Renaming::new(&[param], &[a.body.body.results[own]]);
            b.body.body.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
            (a.body.body.results[own], first[own]) = (renaming.get(next), last.remove(at));
            let fold = a.fold_at(own);
            a.folds[fold] = Fold::Bins(sum_operator(self.code, next));
        }
    }

    fn may_consume(&self, a: &Sweep, b: &Sweep) -> bool {
        let is_light = |it: &Sweep| cost::of_body(&it.body.body, self.code.types()) <= LIGHT;
        let is_ordered = |it: &Sweep| self.ordered_fold(it).is_some();
        let scans = |it: &Sweep| it.folds.iter().any(|fold| matches!(fold, Fold::Scan(_)));
        let has_no_threads = |it: &Sweep| scans(it) || self.other_folds(it).any(|fold| fold.operator().is_none());
        let slows_down =
            |it: &Sweep, other: &Sweep| self.pass.backend != Backend::C && has_no_threads(it) && !is_light(other);
        let keeps_tiles =
            !is_product(b) && (!is_product(a) || only_map_in(b).is_some_and(|it| !it.body.body.contains(&Op::is_loop)));
        let suits_guard = b.outputs.iter().all(|it| it.is_exact) && (b.outputs.is_empty() || is_light(b));
        let loses_threads = slows_down(a, b) || slows_down(b, a);
        let loses_lanes = is_ordered(a) && !is_ordered(b) && !is_light(b);
        // A chunk's totals must not depend on the running values of another scan.
        let scans_twice = scans(a) && scans(b);
        keeps_tiles && (a.guard.is_none() || suits_guard) && !(loses_threads || loses_lanes || scans_twice)
    }

    fn join(&mut self, mut first: Statement, mut last: Statement) -> Statement {
        let (Op::Sweep(mut a), Op::Sweep(mut b)) = (first.op, last.op) else { unreachable!("both are sweeps") };
        self.pass.notes.add_about(first.span, "fused with the loop at", last.span);
        self.has_merged = true;
        self.unfinished.extend(is_product(&a).then(|| a.index()));
        self.chain([&mut a, &mut b], [&mut first.results, &mut last.results]);
        let rows: FxHashMap<Atom, Atom> =
            a.outputs_in(&first.results).iter().map(|&it| it.into()).zip(a.rows().to_vec()).collect();
        let mut renaming = Renaming::new(&[b.index()], &[a.index().into()]);
        self.code.rewrite(&mut b.body.body, &mut renaming, &mut |_, statement| {
            let Op::Index { array, indices } = &mut statement.op else { return None };
            *array = *rows.get(array)?;
            indices.remove(0);
            indices.is_empty().then(|| vec![*array])
        });
        let (width, other_width, outputs) = (a.initial.len(), b.initial.len(), a.outputs.len());
        let Lambda { params, body: Body { statements, results: next } } = b.body;
        a.body.params.extend(&params[1..]);
        a.body.body.statements.extend(statements);
        let interleave = |own: &mut Vec<Atom>| {
            own.extend(&next[other_width..]);
            own.splice(width..width, next[..other_width].iter().copied());
        };
        interleave(&mut a.body.body.results);
        let mut results = first.results;
        results.splice(width + outputs..width + outputs, last.results[other_width..].iter().copied());
        results.splice(width..width, last.results[..other_width].iter().copied());
        a.initial.extend(b.initial);
        a.folds.extend(b.folds);
        a.outputs.extend(b.outputs);
        Statement { results, op: Op::Sweep(a), span: last.span }
    }
}

/// Whether an iteration of `b` needs nothing from `a` but the rows of the same iteration. If `a` has a guard, the two
/// count differently, so `b` may use its index for nothing else. If both `only_add`, it may go on with `a`'s accumulators.
fn reads_only_own_rows(a: &Sweep, results: &[Var], b: &Sweep, only_add: bool, types: &[Type]) -> bool {
    let (outputs, index) = (a.outputs_in(results), Atom::from(b.index()));
    let is_barred =
        |atom: &Atom| atom.as_var().is_some_and(|var| results.contains(&var)) || a.guard.is_some() && *atom == index;
    let shapes = b.outputs.iter().flat_map(|output| &output.row_shape);
    let initial = b.initial.iter().filter(|it| !(only_add && it.ty(types).is_accumulator));
    let mut is_fine = !initial.chain(shapes).chain(&b.body.body.results).any(is_barred);
    for operator in b.folds.iter().filter_map(Fold::operator) {
        let free = operator.combine.body.free_variables(&operator.combine.params);
        is_fine &= !operator.neutral.iter().any(is_barred) && !free.iter().any(|&var| is_barred(&var.into()));
    }
    b.body.body.walk(&mut |Statement { op, .. }| {
        match op {
            Op::Index { array: Atom::Var(array), indices }
                if outputs.contains(array) && indices[0] == Index::At(index) =>
            {
                let rest = Op::Index { array: Atom::TRUE, indices: indices[1..].to_vec() };
                rest.operands(|operand| is_fine &= !is_barred(operand));
            }
            _ => op.operands(|operand| is_fine &= !is_barred(operand)),
        }
        op.scopes(|_, body| is_fine &= !body.results.iter().any(is_barred));
    });
    is_fine
}

/// The map that is the only loop in a map's body.
fn only_map_in(sweep: &Sweep) -> Option<&Sweep> {
    let mut loops = sweep.body.body.statements.iter().filter(|it| it.op.contains(&Op::is_loop));
    let Op::Sweep(inner) = &loops.next()?.op else { return None };
    (sweep.is_plain_map() && inner.is_plain_map() && loops.next().is_none()).then_some(inner)
}

/// Whether a nest is shaped like a matrix product: for each row and column, a loop reads along a column.
fn is_product(rows: &Sweep) -> bool {
    let Some(columns) = only_map_in(rows) else { return false };
    let [row, column] = [rows, columns].map(|it| Index::At(it.index().into()));
    let reads_column = |op: &Op| matches!(op, Op::Index { indices, .. } if indices.len() > 1 && indices.contains(&column) && !indices.contains(&row));
    columns.body.body.statements.iter().any(|it| it.op.is_loop() && it.op.contains(&reads_column))
}

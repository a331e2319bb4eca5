//! Branches and loops: dropping, flattening or unrolling them, and the shapes of what they give.

use rustc_hash::{FxHashMap, FxHashSet};

use super::small::MOST_SCALARS;
use super::{Definition, Goal, Simplifier};
use crate::ir::code::{Code, atoms};
use crate::ir::{
    Atom, Body, Constant, Fold, Index, Lambda, Op, Output, Renaming, ScalarOp, Statement, Sweep, Type, Var, cost,
};
use crate::scalar::Scalar;

/// Both sides of a branch are computed if together they cost no more than this.
const MOST_SPECULATED: u64 = 12;
/// A longer loop is written out only to keep an array in scalars.
const MOST_UNROLLED_TRIPS: i128 = 5;
const MOST_UNROLLED_STATEMENTS: usize = 400;

/// A rebuilt body, with the shapes that its results are known to have inside it.
pub struct Rebuilt {
    pub body: Body,
    pub shapes: Vec<Vec<Atom>>,
}

/// A statement whose results are all found elsewhere is dead. That must not happen to one that a check is in.
fn may_fail(body: &Body) -> bool {
    body.contains(&can_fail)
}

fn can_fail(op: &Op) -> bool {
    matches!(op, Op::Check { .. } | Op::Call(..) | Op::Foreign(_) | Op::Trace(_))
}

impl Simplifier<'_> {
    fn rebuild(&mut self, body: Body, begin: impl FnOnce(&mut Self)) -> Rebuilt {
        let mut shapes = Vec::new();
        let body = self.scope(|this| {
            begin(this);
            let mut results = this.inline(body);
            // A small view of scalars would put them in memory only to be copied.
            for result in &mut results {
                *result = if this.is_in_scalars(*result) { this.gathered(*result) } else { *result };
            }
            shapes = results.iter().map(|&result| this.shape(result)).collect();
            results
        });
        Rebuilt { body, shapes }
    }

    fn is_in_scope(&self, atom: Atom) -> bool {
        self.known(atom).depth <= self.depth()
    }

    pub(super) fn branch(&mut self, results: &[Var], condition: Atom, then: Body, otherwise: Body) {
        if let Some(holds) = condition.as_integer() {
            let values = self.inline(if holds == 1 { then } else { otherwise });
            return self.replace(results, &values);
        }
        let mut then = self.rebuild(then, |this| this.assume(condition, true));
        let mut otherwise = self.rebuild(otherwise, |this| this.assume(condition, false));
        let (results, splits) = self.split_results(results, [&mut then, &mut otherwise]);
        self.emit_branch(&results, condition, then, otherwise);
        splits.into_iter().for_each(|split| self.join(split));
    }

    fn emit_branch(&mut self, results: &[Var], condition: Atom, then: Rebuilt, otherwise: Rebuilt) {
        let are_scalars = results.iter().all(|&result| self.code.ty(result).rank == 0);
        let statements = || then.body.statements.iter().chain(&otherwise.body.statements);
        let is_cheap =
            || statements().map(|it| cost::of_statement(it, self.code.types())).sum::<u64>() <= MOST_SPECULATED;
        if are_scalars && statements().all(|it| matches!(it.op, Op::Scalar(..))) && is_cheap() {
            let sides = self.inline(then.body).into_iter().zip(self.inline(otherwise.body));
            let values: Vec<Atom> = sides.map(|(a, b)| self.scalar(ScalarOp::Select, &[condition, a, b])).collect();
            return self.replace(results, &values);
        }
        let sides = [then.body.results.clone(), otherwise.body.results.clone()];
        let is_safe = results.is_empty() || !may_fail(&then.body) && !may_fail(&otherwise.body);
        let tested = self.with_unsigned_bounds(condition);
        self.push(results, Op::If { condition: tested, then: then.body, otherwise: otherwise.body });
        for (at, &result) in results.iter().enumerate() {
            let sizes = then.shapes[at].iter().zip(&otherwise.shapes[at]);
            let sizes: Vec<_> = sizes.map(|(&a, &b)| self.either_size(condition, [a, b], is_safe)).collect();
            let value = Some(sides[0][at]).filter(|&it| it == sides[1][at] && self.is_in_scope(it));
            match value.filter(|_| is_safe && !self.code.ty(result).is_accumulator) {
                Some(value) => self.replace(&[result], &[value]),
                None => self.define_partly(result, Definition::Unknown, |axis| sizes[axis]),
            }
        }
    }

    /// The size that a branch gives, from outside it.
    fn either_size(&mut self, condition: Atom, sizes: [Atom; 2], is_safe: bool) -> Option<Atom> {
        // A check inside may be all that keeps a size from being negative.
        if !sizes.iter().all(|&size| self.is_in_scope(size) && (is_safe || self.is_natural(size))) {
            return None;
        }
        Some(self.scalar(ScalarOp::Select, &[condition, sizes[0], sizes[1]]))
    }

    /// Rebuilds a lambda that runs many times. It takes an index if there is a bound, and then the carried values.
    fn repeated(&mut self, lambda: &mut Lambda, bound: Option<Atom>, initial: &[Atom], keys: &[Var]) -> Vec<Vec<Atom>> {
        self.loops.push((self.depth() + 1, bound));
        let Rebuilt { body, shapes } = self.rebuild(std::mem::take(&mut lambda.body), |this| {
            let mut params = lambda.params.iter().copied();
            if let Some((bound, index)) =
                bound.map(|bound| (bound, params.next().expect("a bound comes with an index")))
            {
                this.define(index, Definition::Counter(bound), Vec::new());
                this.known_mut(index).is_natural = true;
                this.assume_positive(bound);
            }
            for ((&first, &key), param) in initial.iter().zip(keys).zip(&mut params) {
                if this.lasting.kept.contains(&key) {
                    this.replace(&[param], &[first]);
                } else {
                    this.define_carried(param, key, first);
                }
            }
            params.for_each(|param| this.define_unknown(param));
        });
        self.loops.pop();
        lambda.body = body;
        shapes
    }

    /// Defines a loop's parameter or result, by what is steady in the parameter `key`.
    fn define_carried(&mut self, var: Var, key: Var, first: Atom) {
        if self.lasting.steady.contains(&(key, None)) {
            return self.replace(&[var], &[first]);
        }
        // An accumulator may be replaced by another, so even its shape has to be shown to last.
        let is_steady = |axis: usize| self.lasting.steady.contains(&(key, Some(axis)));
        let sizes: Vec<_> =
            self.shape(first).into_iter().enumerate().map(|(axis, it)| is_steady(axis).then_some(it)).collect();
        self.define_partly(var, Definition::Unknown, |axis| sizes[axis]);
    }

    /// Notes what a loop's body leaves as it was.
    fn find_steady(&mut self, op: &Op, shapes: &[Vec<Atom>]) {
        let ((initial, params, _), mut can_fail) = (op.carried().expect("it is a loop"), false);
        op.scopes(|_, body| can_fail |= may_fail(body));
        // Each axis that may be steady: its size at first, in the body, and in the next iteration.
        let mut axes = Vec::new();
        for (at, (&param, &first)) in params.iter().zip(initial).enumerate() {
            let is_kept = self.is_kept(op, at);
            if self.lasting.steady.contains(&(param, None)) || is_kept && !can_fail {
                self.lasting.steady.insert((param, None));
                continue;
            }
            self.lasting.kept.extend(is_kept.then_some(param));
            let sizes = self.shape(first).into_iter().zip(self.shape(param.into())).zip(&shapes[at]);
            axes.extend(sizes.enumerate().map(|(axis, ((first, own), &next))| ((param, Some(axis)), first, own, next)));
        }
        // Arrays may change places, so all are taken to be steady until one needs another that isn't.
        loop {
            let (equal, count): (FxHashSet<_>, _) =
                (axes.iter().map(|&(_, first, own, _)| (own, first)).collect(), axes.len());
            axes.retain(|&(_, first, _, next)| next == first || equal.contains(&(next, first)));
            if axes.len() == count {
                return self.lasting.steady.extend(axes.into_iter().map(|(key, ..)| key));
            }
        }
    }

    /// Whether a loop hands on a value as it got it. A sweep's folds need all of theirs.
    fn is_kept(&self, op: &Op, at: usize) -> bool {
        let (initial, params, next) = op.carried().expect("it is a loop");
        let is_plain = !matches!(op, Op::Sweep(_)) && !self.code.ty(params[at]).is_accumulator;
        is_plain && [params[at].into(), initial[at]].contains(&next.results[at])
    }

    /// Adds a loop that runs even if nothing reads its results, since a check needs one more value that it carries.
    fn push_alive(&mut self, results: &[Var], mut op: Op) {
        let [result, param, tested] = [(); 3].map(|()| self.code.var(Type::scalar(Scalar::Bool)));
        if let Op::While { condition, .. } = &mut op {
            condition.params.push(tested);
        }
        let (Op::For { initial, body, .. } | Op::While { initial, body, .. }) = &mut op else {
            unreachable!("a sweep keeps nothing")
        };
        initial.push(Atom::TRUE);
        body.params.push(param);
        body.body.results.push(param.into());
        self.push(&[results, &[result]].concat(), op);
        self.push(&[], Op::Check { condition: result.into(), message: Vec::new() });
    }

    /// Adds a rebuilt loop and defines what it carries. If it is rebuilt once more instead, this says no.
    fn emit_loop(&mut self, results: &[Var], op: Op, next_shapes: &[Vec<Atom>]) -> bool {
        self.find_steady(&op, next_shapes);
        let small = self.small_carried(&op, next_shapes);
        let Some(op) = self.with_scalars(results, op, &small) else { return false };
        let (initial, params) = op.carried().map(|it| (it.0.to_vec(), it.1.to_vec())).expect("it is a loop");
        // Only the last pass knows that the arrays which come through unchanged are needed.
        let is_passed = |&at: &usize| self.lasting.kept.contains(&params[at]) && self.code.ty(params[at]).rank > 0;
        let passed: Vec<usize> = (0..initial.len()).filter(|at| self.goal == Goal::Lowering && is_passed(at)).collect();
        let filled = self.filled(&op);
        if passed.is_empty() && (filled.is_empty() || !op.contains(&can_fail)) {
            self.push(results, op);
        } else {
            self.push_alive(results, op);
        }
        (0..initial.len()).for_each(|at| self.define_carried(results[at], params[at], initial[at]));
        passed.into_iter().for_each(|at| self.replace(&[results[at]], &[initial[at]]));
        for (at, value) in filled {
            let copies =
                self.array(Op::Replicate { count: self.shape(initial[at])[0], value }, self.code.ty(results[at]));
            self.replace(&[results[at]], &[copies]);
        }
        true
    }

    /// The arrays that a `For` fills with one scalar, as a tape does with a size that stays the same.
    fn filled(&mut self, op: &Op) -> Vec<(usize, Atom)> {
        let Op::For { bound, initial, body: Lambda { params, body } } = op else { return Vec::new() };
        let filled = |statement: &Statement| {
            let Op::Update { array, ref indices, value } = statement.op else { return None };
            let at = params[1..].iter().position(|&param| array == param.into())?;
            let is_fixed = self.code.ty(value) == Type::I64 && self.is_in_scope(value);
            let is_last =
                indices[..] == [Index::At(params[0].into())] && body.results[at] == statement.results[0].into();
            (is_fixed && is_last && self.shape(initial[at])[0] == self.scalar(ScalarOp::Max, &[*bound, Atom::size(0)]))
                .then_some((at, value))
        };
        body.statements.iter().filter_map(filled).collect()
    }

    /// The results of each iteration, if a loop is short and small enough to be written out.
    fn unroll(&mut self, bound: Atom, initial: &[Atom], lambda: &mut Lambda) -> Option<Vec<Vec<Atom>>> {
        let trips = bound.as_integer().filter(|it| (1..=MOST_SCALARS as i128).contains(it))?;
        lambda.body.remove_dead_code();
        let is_small = lambda.body.size() * trips as usize <= MOST_UNROLLED_STATEMENTS;
        let is_gain =
            || trips <= MOST_UNROLLED_TRIPS || self.indexes_scalars(&lambda.params[1..], initial, &lambda.body);
        if trips > 1 && (!is_small || lambda.body.contains(&Op::is_loop) || !is_gain()) {
            return None;
        }
        let mut carried = initial.to_vec();
        let iteration = |trip| {
            let (index, mut body) = (Constant::integer(self.element(bound), trip), lambda.body.clone());
            Renaming::new(&lambda.params, &[&[index.into()], &carried[..]].concat()).refresh(self.code, &mut body);
            let results = self.inline(body);
            carried = results[..initial.len()].to_vec();
            results
        };
        Some((0..trips).map(iteration).collect())
    }

    pub(super) fn for_loop(&mut self, results: &[Var], bound: Atom, initial: Vec<Atom>, mut body: Lambda) {
        let params = body.params[1..].to_vec();
        let shapes = self.repeated(&mut body, Some(bound), &initial, &params);
        if let Some(iterations) = self.unroll(bound, &initial, &mut body) {
            return self.replace(results, &iterations[iterations.len() - 1]);
        }
        self.emit_loop(results, Op::For { bound, initial, body }, &shapes);
    }

    pub(super) fn while_loop(&mut self, results: &[Var], initial: Vec<Atom>, mut condition: Lambda, mut body: Lambda) {
        let params = body.params.clone();
        self.repeated(&mut condition, None, &initial, &params);
        let shapes = self.repeated(&mut body, None, &initial, &params);
        self.emit_loop(results, Op::While { initial, condition, body }, &shapes);
    }

    pub(super) fn sweep(&mut self, results: &[Var], mut sweep: Sweep) {
        let is_reduction = sweep.outputs.is_empty() && sweep.folds.iter().all(Fold::is_unordered_reduction);
        if let Some(guard) = sweep.guard.take_if(|_| is_reduction && self.goal == Goal::Lowering) {
            branch_on_guard(self.code, &mut sweep, &guard);
        }
        let (count, initial, params) = (sweep.count, sweep.initial.clone(), sweep.carried().to_vec());
        sweep.guard.iter_mut().for_each(|guard| _ = self.repeated(guard, Some(count), &[], &[]));
        let next_shapes = self.repeated(&mut sweep.body, Some(count), &initial, &params);
        for (at, (output, found)) in (initial.len()..).zip(sweep.outputs.iter_mut().zip(&next_shapes[initial.len()..]))
        {
            if !output.is_exact && found.iter().all(|&size| self.is_in_scope(size)) {
                self.make_exact(output, found, count);
            } else if !output.is_exact && self.goal == Goal::Lowering && !output.row_shape.contains(&Atom::size(0)) {
                let (body, expected) = (&mut sweep.body.body, output.row_shape.clone());
                self.code.aside(&mut body.statements, |code| {
                    let found = code.shape(body.results[at]);
                    code.check_shape("the rows of an array must have one shape: ", &found, &expected);
                });
                self.make_exact(output, &expected, count);
            }
        }
        let outputs = sweep.outputs_in(results);
        let is_regular = sweep.guard.is_none() && sweep.outputs.iter().all(|output| output.is_exact);
        if let Some(iterations) = is_regular.then(|| self.unroll(count, &initial, &mut sweep.body)).flatten() {
            let mut values = iterations[iterations.len() - 1].clone();
            for (at, &output) in (initial.len()..).zip(outputs) {
                values[at] = self.array(Op::Stack(iterations.iter().map(|it| it[at]).collect()), self.code.ty(output));
            }
            return self.replace(results, &values);
        }
        sweep
            .folds
            .iter_mut()
            .filter_map(Fold::operator_mut)
            .for_each(|it| _ = self.repeated(&mut it.combine, None, &[], &[]));
        let copied: Vec<_> = sweep.rows().iter().map(|&row| (row, self.copied_array(&sweep, row))).collect();
        let (passed, shapes) = (sweep.guard.as_ref().map(|_| results[results.len() - 1]), sweep.outputs.clone());
        if !self.emit_loop(results, Op::Sweep(Box::new(sweep)), &next_shapes) {
            return;
        }
        if let Some(passed) = passed {
            self.define_unknown(passed);
            self.known_mut(passed).is_natural = true;
        }
        let rows = passed.map_or(count, Atom::from);
        let mut firsts = FxHashMap::default();
        for ((&result, output), (row, copied)) in outputs.iter().zip(&shapes).zip(copied) {
            let size =
                |axis: usize| if axis == 0 { Some(rows) } else { output.is_exact.then(|| output.row_shape[axis - 1]) };
            let first = *firsts.entry((row, output)).or_insert(result);
            match copied.or((first != result).then_some(first.into())) {
                Some(array) => self.replace(&[result], &[array]),
                None => self.define_partly(result, Definition::Output, size),
            }
        }
    }

    /// With the rows' shape `found` outside the loop, an output can be allocated before it.
    fn make_exact(&mut self, output: &mut Output, found: &[Atom], count: Atom) {
        let has_rows = self.scalar(ScalarOp::Less, &[Atom::size(0), count]);
        for (size, &found) in output.row_shape.iter_mut().zip(found) {
            let [with, without] = [found, *size].map(|it| self.scalar(ScalarOp::Max, &[it, Atom::size(0)]));
            *size = self.scalar(ScalarOp::Select, &[has_rows, with, without]);
        }
        output.is_exact = true;
    }

    /// The array that an output with this row equals. A view is left to be copied, which may be for its layout.
    fn copied_array(&self, sweep: &Sweep, row: Atom) -> Option<Atom> {
        let statement = sweep.body.body.statements.iter().find(|it| atoms(&it.results) == [row])?;
        let Op::Index { array, ref indices } = statement.op else { return None };
        let is_whole = matches!(self.known(array).definition, Definition::Unknown | Definition::Output);
        let is_same = indices[..] == [Index::At(sweep.index().into())] && self.shape(array)[0] == sweep.count;
        let is_plain = sweep.guard.is_none() && self.is_in_scope(array) && self.code.ty(array).rank == 1;
        (is_whole && is_same && is_plain && !may_fail(&sweep.body.body)).then_some(array)
    }
}

/// A reduction runs in lanes if its guard is a branch. The iterations that pass are then counted by one more fold.
fn branch_on_guard(code: &mut Code, sweep: &mut Sweep, guard: &Lambda) {
    let (index, passed, mut then) = (sweep.index(), code.var(Type::I64), std::mem::take(&mut sweep.body.body));
    sweep.body.params.push(passed);
    sweep.initial.push(Atom::size(0));
    sweep.folds.push(Fold::Reduce(code.operator(ScalarOp::Add, Atom::size(0))));
    let carried = atoms(sweep.carried());
    sweep.body.body = code.body(|code| {
        let holds = code.apply(guard, &[index.into()])[0];
        then.results
            .push(code.aside(&mut then.statements, |it| it.scalar(ScalarOp::Add, &[passed.into(), Atom::size(1)])));
        code.branch(holds, |code| code.append(then), |_| carried)
    });
}

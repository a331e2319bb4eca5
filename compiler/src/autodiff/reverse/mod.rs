//! Reverse mode: the code runs forwards, and then a sweep over its statements, last first, passes adjoints back.
//!
//! The sweep is written against the forward code's own variables. Where those are out of its scope, the forward code is
//! made to hand them over: a branch or a map as more results, and a loop on a tape. The rest is worked out again.

mod adjoints;
mod arrays;
mod bulk;
mod carried_views;
mod checkpoints;
mod chunks;
mod control;
mod in_place;
mod interchange;
mod recursion;
mod residuals;
mod sequential;
mod tape;
mod uneven;
mod views;

use rustc_hash::{FxHashMap, FxHashSet};

use self::checkpoints::Checkpoints;
use self::in_place::InPlace;
pub(super) use self::recursion::{Recording, calls_in_order, may_record};
pub(super) use self::sequential::plain_components;
use super::activity::Activity;
use super::functions::{Derivative, Functions};
use super::gaps::Gaps;
use super::scalar_rules::{Partial, keep_gap_in_any};
use super::{pick, prepare};
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, FunctionId, Lambda, Op, Statement, Type, Var};

/// An adjoint function takes the parameters, the adjoints of the seeded results, and the accumulators of the shared
/// parameters. It gives an adjoint or an accumulator for each active parameter.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    active: Vec<bool>,
    /// The arrays for which the caller has an adjoint already, so that reading one element costs one addition.
    shared: Vec<bool>,
    seeded: Vec<bool>,
}

/// Emits the code for a `Vjp`, and gives its results.
pub fn vjp(
    functions: &mut Functions,
    code: &mut Code,
    function: &Lambda,
    inputs: &[Atom],
    seeds: &[Atom],
) -> Vec<Atom> {
    let Lambda { params, body } = prepare::prepare(functions, code, function);
    let seeds: Vec<Option<Atom>> = seeds.iter().copied().map(Some).collect();
    let (mut reverse, body) = Reverse::new(functions, code, &params, body, &seeds, false);
    let body = reverse
        .there_and_back(&params, body, &seeds, |this, results| [results.to_vec(), this.take_all(&params)].concat());
    code.apply(&Lambda { params, body }, inputs)
}

pub fn adjoint_lambda(functions: &mut Functions, code: &mut Code, lambda: &Lambda, signature: &Signature) -> Lambda {
    let Lambda { params, mut body } = prepare::prepare(functions, code, lambda);
    prepare::drop_traces(code, &mut body);
    let mut var = |like: Atom, is_accumulator| {
        let ty = Type { is_accumulator, ..code.ty(like) };
        code.var(ty)
    };
    let seed = |(&result, &is_seeded): (&Atom, &bool)| is_seeded.then(|| var(result, false));
    let seeds: Vec<Option<Var>> = body.results.iter().zip(&signature.seeded).map(seed).collect();
    let (inputs, shared) = (pick(&params, &signature.active), pick(&params, &signature.shared));
    let accumulators: Vec<Var> = shared.iter().map(|&param| var(param.into(), true)).collect();

    let values: Vec<_> = seeds.iter().map(|seed| seed.map(Atom::from)).collect();
    let (mut reverse, body) = Reverse::new(functions, code, &inputs, body, &values, true);
    reverse.set_all(&shared, &atoms(&accumulators));
    let body = reverse.there_and_back(&params, body, &values, |this, _| this.take_all(&inputs));
    Lambda { params: params.into_iter().chain(seeds.into_iter().flatten()).chain(accumulators).collect(), body }
}

struct Reverse<'a> {
    functions: &'a mut Functions,
    /// The open body is the sweep's.
    code: &'a mut Code,
    active: Activity,
    gaps: Gaps,
    /// What has flowed back to each variable so far; nothing if it is absent. For an array from outside the map or the
    /// function that is being swept, this may be an accumulator. The adjoint of an accumulator is a plain array.
    adjoints: FxHashMap<Var, Atom>,
    in_place: InPlace,
    /// The forward variables that the sweep so far reads, or that those are made from.
    needed: FxHashSet<Var>,
    /// How many maps and loops are around the present statement.
    depth: usize,
}

/// Forward code that a statement needs around it.
#[derive(Default)]
struct Surroundings {
    before: Vec<Statement>,
    after: Vec<Statement>,
}

impl<'a> Reverse<'a> {
    /// Also gives the body in the form that is swept. A function that `is_called` may run once for each of many
    /// elements, and its seeds may have gaps.
    fn new(
        functions: &'a mut Functions,
        code: &'a mut Code,
        inputs: &[Var],
        mut body: Body,
        seeds: &[Option<Atom>],
        is_called: bool,
    ) -> (Self, Body) {
        let seeded: Vec<bool> = seeds.iter().map(Option::is_some).collect();
        let activity = |code: &Code, body: &Body| {
            Activity::of(inputs.iter().copied()).inside(code, body, pick(&body.results, &seeded))
        };
        carried_views::read_from_outside(code, &mut body);
        body.remove_dead_code();
        // A GPU gives each example a thread.
        if !functions.backend.is_gpu() {
            let active = activity(code, &body);
            interchange::batch_loops(code, &mut body, &active);
        }
        let (active, in_place) = (&activity(code, &body), InPlace::of(code, &body));
        Checkpoints { active, in_place, marks: &functions.strip_mined }.add(code, &mut body, is_called);
        let active = activity(code, &body);
        sequential::make_loops(code, &mut body, &active, is_called);
        views::read_directly(code, &mut body);
        uneven::make_loops(code, &mut body);

        let (mut active, mut gaps) = (activity(code, &body), Gaps::default());
        active.include(Activity::of(inputs.iter().copied()));
        gaps.find_in_adjoints(code, &body, body.results.iter().copied().filter(|_| is_called));
        let (in_place, adjoints, needed) = (InPlace::of(code, &body), FxHashMap::default(), FxHashSet::default());
        (Self { functions, code, active, gaps, adjoints, in_place, needed, depth: 0 }, body)
    }

    /// A body that runs `body` and then its sweep. `finish` makes the new results, given the old.
    fn there_and_back(
        &mut self,
        params: &[Var],
        mut body: Body,
        seeds: &[Option<Atom>],
        finish: impl FnOnce(&mut Self, &[Atom]) -> Vec<Atom>,
    ) -> Body {
        self.code.open();
        self.sweep(&mut body, seeds);
        let results = finish(self, &body.results);
        let mut back = self.code.close(results);
        residuals::read_sizes_early(params, &mut body, &mut back);
        back.statements.splice(..0, body.statements);
        back.remove_dead_code();
        back
    }

    /// Emits the sweep of a body whose results have these adjoints, and changes the body to suit.
    fn sweep(&mut self, body: &mut Body, seeds: &[Option<Atom>]) {
        for (&result, seed) in body.results.iter().zip(seeds) {
            seed.iter().for_each(|&seed| self.add(result, seed));
        }
        // A map must not run only to tell how long its outputs are.
        for Statement { results, op, .. } in &body.statements {
            if let Op::Map { count, accumulators, .. } = op {
                results[accumulators.len()..].iter().for_each(|&it| self.code.know_shape(it.into(), &[*count]));
            }
        }
        let mut last_first = Vec::with_capacity(body.statements.len());
        while let Some(mut statement) = body.statements.pop() {
            let mut around = Surroundings::default();
            if statement.results.iter().any(|result| self.adjoints.contains_key(result)) {
                let (first, is_deeper) = (self.code.emitted().len(), !matches!(statement.op, Op::If { .. }));
                self.code.span = statement.span;
                self.need_results(&statement);
                self.depth += usize::from(is_deeper);
                self.statement(&mut statement, &mut around);
                self.depth -= usize::from(is_deeper);
                self.code.emitted()[first..].iter().for_each(|it| need_operands(&mut self.needed, it));
            }
            if statement.results.is_empty() || self.is_needed(&statement.results) {
                need_operands(&mut self.needed, &statement);
            }
            last_first.extend(around.before.into_iter().chain([statement]).chain(around.after).rev());
        }
        body.statements.extend(last_first.into_iter().rev());
    }

    fn is_needed(&self, results: &[Var]) -> bool {
        results.iter().any(|result| self.needed.contains(result))
    }

    /// Notes what the bodies of a statement must give.
    fn need_results(&mut self, Statement { results, op, .. }: &Statement) {
        op.scopes(|_, body| {
            for (result, given) in results.iter().zip(&body.results) {
                self.needed.extend(given.as_var().filter(|_| op.is_loop() || self.needed.contains(result)));
            }
        });
    }

    fn statement(&mut self, Statement { results, op, .. }: &mut Statement, around: &mut Surroundings) {
        match op {
            Op::Scalar(op, operands) => {
                let (result, seed) = (results[0].into(), self.take(results[0]));
                let may_be_gap = self.gaps.has(result);
                for (position, &operand) in operands.iter().enumerate() {
                    if self.active.has(operand) {
                        let ty = self.code.ty(operand).element;
                        let part =
                            Partial { op: *op, operands, result, position, may_be_gap }.times(self.code, seed, ty);
                        part.into_iter().for_each(|part| self.add(operand, part));
                    }
                }
            }
            Op::Call(function, arguments) => self.call(results, *function, arguments),
            Op::CustomAdjoint { adjoint, inputs, .. } => {
                let seeds = self.take_all(results);
                let mut adjoints = self.code.apply(adjoint, &[&atoms(results)[..], &seeds].concat());
                let are_scalars = seeds.iter().chain(&adjoints).all(|&it| self.code.ty(it).rank == 0);
                if are_scalars && results.iter().all(|&result| self.gaps.has(result)) {
                    adjoints.iter_mut().for_each(|adjoint| *adjoint = keep_gap_in_any(self.code, &seeds, *adjoint));
                }
                self.add_all(inputs, &adjoints);
            }
            Op::If { condition, then, otherwise } => self.branches(results, *condition, [then, otherwise], around),
            Op::For { bound, initial, body } => self.repetition(results, Some(*bound), initial, body, around),
            Op::While { initial, condition, body } => {
                self.repetition(results, None, initial, body, around);
                condition.params.extend(self.code.vars_like(&initial[condition.params.len()..]));
            }
            Op::Map { .. } => self.map(results, op),
            Op::Reduce { inputs, operator } => self.reduce(results, inputs, operator),
            Op::Scan { inputs, .. } => self.running_sums(results, inputs),
            Op::Filter { inputs, predicate } => self.filter(results, inputs, predicate, around),
            Op::Histogram { targets, indices, values, .. } => self.binned_sums(results, targets, indices, values),
            Op::Scatter { targets, indices, values } => self.scatter(results, targets, indices, values),
            _ => self.array_operation(results[0], op),
        }
    }

    /// A recursive function is recorded first, and its replay gets the tape as more arguments.
    fn call(&mut self, results: &[Var], function: FunctionId, arguments: &[Atom]) {
        let Some(Recording { record, replay, state, .. }) = self.functions.recording(function) else {
            return self.plain_call(results, function, arguments);
        };
        let blank: Vec<Atom> = state.iter().map(|&ty| self.code.empty(ty)).collect();
        let types = [self.code.types_of(&atoms(results)), state].concat();
        let tape = self.code.emit(Op::Call(record, [arguments, &blank].concat()), &types).split_off(results.len() + 1);
        self.plain_call(results, replay, &[arguments, &[Atom::size(0)], &tape].concat());
    }

    fn plain_call(&mut self, results: &[Var], function: FunctionId, arguments: &[Atom]) {
        let seeds = self.take_present(results);
        // An array that is passed twice shares its adjoint only once, as the first takes it.
        let mut lend = |&argument: &Atom| {
            argument.as_var().filter(|&var| self.code.ty(var).rank > 0).and_then(|var| self.adjoints.remove(&var))
        };
        let lent: Vec<Option<Atom>> = arguments.iter().map(&mut lend).collect();
        let signature = Signature {
            active: self.active.flags(arguments),
            shared: lent.iter().map(Option::is_some).collect(),
            seeded: seeds.iter().map(Option::is_some).collect(),
        };
        let mut operands = self.operands_again(arguments);
        operands.extend(seeds.into_iter().flatten());
        operands.extend(lent.iter().flatten().map(|&adjoint| self.code.accumulator(adjoint)));

        let inputs: Vec<_> =
            pick(arguments, &signature.active).into_iter().zip(pick(&lent, &signature.active)).collect();
        let ty = |&(input, lent): &(Atom, Option<Atom>)| Type { is_accumulator: lent.is_some(), ..self.code.ty(input) };
        let types: Vec<Type> = inputs.iter().map(ty).collect();
        let function = self.functions.derivative(function, Derivative::Adjoint(signature), self.code.span);
        let adjoints = self.code.emit(Op::Call(function, operands), &types);
        for ((input, lent), adjoint) in inputs.into_iter().zip(adjoints) {
            let adjoint = lent.map_or(adjoint, |lent| self.code.restore(adjoint, lent));
            self.add(input, adjoint);
        }
    }

    /// Operands for code that runs again. The accumulators among them are spent, and it never reads them.
    fn operands_again(&mut self, operands: &[Atom]) -> Vec<Atom> {
        operands.iter().map(|&it| if self.code.ty(it).is_accumulator { self.code.blank(it) } else { it }).collect()
    }
}

/// An array is not needed for its size alone.
fn need_operands(needed: &mut FxHashSet<Var>, Statement { op, .. }: &Statement) {
    if !matches!(op, Op::Size { .. }) {
        op.operands(|operand| needed.extend(operand.as_var()));
    }
    op.scopes(|_, body| {
        needed.extend(body.results.iter().filter_map(|it| it.as_var()));
        body.statements.iter().for_each(|statement| need_operands(needed, statement));
    });
}

//! Passes over the tree IR that make it faster and leave its results as they are.
//!
//! ```text
//! tail calls ▶ inline ▶ sweeps ▶ (simplify ▶ sums ▶ branches ▶ common ▶ hoist ▶ products, once ▶ fuse)*
//!     ▶ distribute, and the rounds again ▶ hoist, with copies ▶ stages ▶ loops ▶ rewrite
//!     ▶ simplify, with checks moved out of loops ▶ join ▶ blocks ▶ pieces
//! ```
//!
//! If several checks would fail, any of them may be the one that does. Sums and products of floats keep their order
//! here; only a schedule regroups those of a reduction. The additions of reverse mode have no order.

mod branches;
mod common;
mod distribute;
mod evaluate;
mod flatten;
mod fuse;
mod hoist;
mod inline;
mod join;
mod loops;
mod operators;
mod pieces;
mod products;
mod rewrite;
mod shapes;
mod simplify;
mod sums;
mod sweeps;

use rustc_hash::{FxHashMap, FxHashSet};

use self::evaluate::Globals;
pub use self::flatten::flatten;
use self::simplify::{Goal, Lasting};
use crate::dispatch::Dispatcher;
use crate::explain::Notes;
use crate::ir::code::Code;
use crate::ir::{self, Function, FunctionId, Lambda, Op, Program, tail_calls};
use crate::platform::Backend;
use crate::watch::Watcher;

/// Each round can show the next what to fuse or hoist.
const MOST_ROUNDS: usize = 16;

/// Turns bulk operations into sweeps, which is all that the back end needs.
pub fn prepare(program: &mut Program, watcher: &mut Watcher<'_>) {
    program.functions.iter_mut().for_each(sweeps::convert);
    watcher.after("sweeps", program);
}

/// Runs every pass but those that are only for GPUs.
pub fn optimise(
    program: &mut Program,
    backend: Backend,
    dispatcher: &mut Dispatcher<'_>,
    notes: &mut Notes,
    watcher: &mut Watcher<'_>,
) {
    program.functions.iter_mut().zip(0..).for_each(|(function, id)| tail_calls::convert(function, FunctionId(id)));
    watcher.after("tail-calls", program);
    inline::inline(program);
    ir::remove_dead_code(program);
    watcher.after("inline", program);
    prepare(program, watcher);
    let has_traces = program.has_traces();
    let validators: FxHashMap<FunctionId, FunctionId> =
        program.entries.iter().map(|entry| (entry.function, entry.validate)).collect();
    let mut pass = Pass { backend, has_traces, notes, globals: Globals::default() };
    let globals: FxHashSet<FunctionId> = program.globals.iter().copied().collect();
    for id in globals_first(program) {
        let validator = validators.get(&id).map(|validator| program.functions[validator.0].clone());
        pass.function(&mut Subject { program, id, watcher }, validator.as_ref(), dispatcher);
        if globals.contains(&id) {
            pass.globals.add(program, id);
        }
    }
    ir::remove_dead_code(program);
}

/// All functions, with each global as early as can be but after what it calls, which is then quicker to evaluate.
fn globals_first(program: &Program) -> Vec<FunctionId> {
    let (mut order, mut is_listed) = (Vec::new(), vec![false; program.functions.len()]);
    for root in program.globals.iter().copied().chain((0..program.functions.len()).map(FunctionId)) {
        let (start, mut pending) = (order.len(), vec![root]);
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_listed[id.0], true) {
                order.push(id);
                pending.extend(inline::callees(&program.functions[id.0]));
            }
        }
        order[start..].reverse();
    }
    order
}

/// The function that passes are run on.
struct Subject<'s, 'o> {
    program: &'s mut Program,
    id: FunctionId,
    watcher: &'s mut Watcher<'o>,
}

impl Subject<'_, '_> {
    fn function(&mut self) -> &mut Function {
        &mut self.program.functions[self.id.0]
    }

    fn run<T>(&mut self, name: &str, pass: impl FnOnce(&mut Code, &mut Lambda) -> T) -> T {
        let outcome = Code::edit(self.function(), pass);
        self.watcher.after_function(name, self.program, self.id);
        outcome
    }
}

/// What the passes know about the whole program.
struct Pass<'n> {
    backend: Backend,
    has_traces: bool,
    notes: &'n mut Notes,
    globals: Globals,
}

impl Pass<'_> {
    /// The checks of `validator` have passed on the function's arguments.
    fn function(&mut self, it: &mut Subject<'_, '_>, validator: Option<&Function>, dispatcher: &mut Dispatcher<'_>) {
        let mut lasting = Lasting::new(Code::edit(it.function(), |code, lambda| {
            validator.map(|validator| inline::graft(code, validator, &ir::code::atoms(&lambda.params)))
        }));
        self.rounds(it, &mut lasting, Some(dispatcher));
        if it.run("distribute", |code, lambda| distribute::distribute(code, &mut lambda.body, self, dispatcher)) {
            self.rounds(it, &mut lasting, None);
        }
        if it.function().lambda.body.contains(&|op| matches!(op, Op::Concat(..))) {
            // A copy moves out of a loop only once fusion has had its chance to read through it.
            it.run("hoist", |code, lambda| hoist::hoist(code, &mut lambda.body, true, self));
        }
        if !self.backend.is_gpu() {
            it.run("stages", |code, lambda| distribute::stages::split(code, &mut lambda.body, self));
        }
        it.run("loops", |code, lambda| loops::convert(code, &mut lambda.body));
        it.run("rewrite", |code, lambda| rewrite::rewrite(code, &mut lambda.body));
        self.simplify(it, &mut lasting, Goal::Lowering);
        if !self.backend.is_gpu() {
            it.run("join", |code, lambda| join::convert(code, lambda, &lasting.widths, validator.is_some()));
            it.run("blocks", |code, lambda| fuse::blocks::convert(code, lambda, self));
            it.run("pieces", |code, lambda| pieces::convert(code, &mut lambda.body));
        }
    }

    fn simplify(&self, it: &mut Subject<'_, '_>, lasting: &mut Lasting, goal: Goal) -> bool {
        it.run("simplify", |code, lambda| simplify::simplify(code, lambda, lasting, &self.globals, goal))
    }

    /// Products are handed to the dispatcher once, if there is one.
    fn rounds(&mut self, it: &mut Subject<'_, '_>, lasting: &mut Lasting, mut dispatcher: Option<&mut Dispatcher<'_>>) {
        for round in 1..=MOST_ROUNDS {
            if !it.function().lambda.body.contains(&Op::is_loop) {
                break;
            }
            let has_learned = self.simplify(it, lasting, Goal::Fusion);
            if round <= MOST_ROUNDS / 2 && it.run("sums", |code, lambda| sums::simplify(code, &mut lambda.body)) {
                continue;
            }
            if round <= MOST_ROUNDS / 2 && it.run("branches", |code, lambda| branches::merge(code, &mut lambda.body)) {
                continue;
            }
            // Fusion would make equal sweeps differ.
            if round <= MOST_ROUNDS / 4 && it.run("common", |code, lambda| common::share(code, &mut lambda.body)) {
                continue;
            }
            // Fusion would put an invariant producer inside its consumer for good.
            let mut has_changed = it.run("hoist", |code, lambda| hoist::hoist(code, &mut lambda.body, false, self));
            if let Some(wanted) = dispatcher.as_ref().map(|it| it.has_products()) {
                // Another round may rule out the checks that hide a product.
                has_changed |= has_learned && wanted;
                if let Some(dispatcher) = dispatcher.take_if(|_| !has_changed || round >= MOST_ROUNDS / 4) {
                    has_changed |= it.run("products", |code, lambda| {
                        products::dispatch(code, &mut lambda.body, dispatcher, self.notes)
                    });
                }
            }
            if !(has_changed || it.run("fuse", |code, lambda| fuse::fuse(code, lambda, self)) || has_learned) {
                break;
            }
        }
    }

    /// Whether an operation may print, so that it must run as often and as early as it is written.
    fn may_trace(&self, op: &Op) -> bool {
        self.has_traces && op.contains(&|op| matches!(op, Op::Trace(_) | Op::Call(..)))
    }
}

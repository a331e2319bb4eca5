//! Passes over the tree IR that make it faster and leave its results as they are.
//!
//! ```text
//! inline ▶ sweeps ▶ (simplify ▶ hoist ▶ products, once ▶ fuse)* ▶ loops ▶ rewrite ▶ simplify, with checks moved out of loops
//! ```
//!
//! If several checks would fail, any of them may be the one that does. Sums and products of floats keep their order
//! here; only a schedule regroups those of a reduction.

mod flatten;
mod fuse;
mod hoist;
mod inline;
mod loops;
mod operators;
mod products;
mod rewrite;
mod simplify;
mod sweeps;

use rustc_hash::FxHashMap;

pub use self::flatten::flatten;
use self::simplify::{Goal, Lasting};
use crate::dispatch::Dispatcher;
use crate::explain::Notes;
use crate::ir::code::Code;
use crate::ir::{self, Atom, Function, FunctionId, Op, Program};

/// Each round can show the next what to fuse or hoist.
const MOST_ROUNDS: usize = 8;

/// Turns bulk operations into sweeps, which is all that the back end needs.
pub fn prepare(program: &mut Program) {
    program.functions.iter_mut().for_each(sweeps::convert);
}

/// `has_threads` keeps costly work out of loops that only one thread can run.
pub fn optimise(program: &mut Program, has_threads: bool, dispatcher: &mut Dispatcher<'_>, notes: &mut Notes) {
    inline::inline(program);
    ir::remove_dead_code(program);
    prepare(program);
    let has_traces = program.has_traces();
    let validators: FxHashMap<FunctionId, FunctionId> =
        program.entries.iter().map(|entry| (entry.function, entry.validate)).collect();
    let mut pass = Pass { has_threads, has_traces, notes, constants: FxHashMap::default() };
    let others = (0..program.functions.len()).map(FunctionId);
    let mut is_done = vec![false; program.functions.len()];
    for id in program.globals.clone().into_iter().chain(others) {
        if std::mem::replace(&mut is_done[id.0], true) {
            continue;
        }
        let mut function = std::mem::take(&mut program.functions[id.0]);
        pass.function(&mut function, validators.get(&id).map(|validator| &program.functions[validator.0]), dispatcher);
        if function.lambda.params.is_empty() && function.lambda.body.statements.is_empty() {
            pass.constants.insert(id, function.lambda.body.results.clone());
        }
        program.functions[id.0] = function;
    }
    ir::remove_dead_code(program);
}

/// What the passes know about the whole program.
struct Pass<'n> {
    has_threads: bool,
    has_traces: bool,
    notes: &'n mut Notes,
    /// The results of the globals that have turned out to be constants.
    constants: FxHashMap<FunctionId, Vec<Atom>>,
}

impl Pass<'_> {
    /// The checks of `validator` have passed on the function's arguments.
    fn function(&mut self, function: &mut Function, validator: Option<&Function>, dispatcher: &mut Dispatcher<'_>) {
        Code::edit(function, |code, lambda| {
            let given = validator.map(|it| inline::graft(code, it, &ir::code::atoms(&lambda.params)));
            let mut lasting = Lasting::new(given);
            let mut has_dispatched = false;
            for round in 1..=MOST_ROUNDS {
                if !lambda.body.contains(&Op::is_loop) {
                    break;
                }
                let has_learned = simplify::simplify(code, lambda, &mut lasting, &self.constants, Goal::Fusion);
                // Fusion would put an invariant producer inside its consumer for good.
                let mut has_changed = hoist::hoist(code, &mut lambda.body, self);
                if !has_dispatched {
                    // Another round may rule out the checks that hide a product.
                    has_changed |= has_learned && dispatcher.has_products();
                    if !has_changed || round == MOST_ROUNDS / 2 {
                        has_dispatched = true;
                        has_changed |= products::dispatch(code, &mut lambda.body, dispatcher, self.notes);
                    }
                }
                if !(has_changed || fuse::fuse(code, lambda, self) || has_learned) {
                    break;
                }
            }
            loops::convert(code, &mut lambda.body);
            rewrite::rewrite(code, &mut lambda.body);
            simplify::simplify(code, lambda, &mut lasting, &self.constants, Goal::Lowering);
        });
    }

    /// Whether an operation may print, so that it must run as often and as early as it is written.
    fn may_trace(&self, op: &Op) -> bool {
        self.has_traces && op.contains(&|op| matches!(op, Op::Trace(_) | Op::Call(..)))
    }
}

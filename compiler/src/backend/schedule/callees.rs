//! The functions that lanes can call. Each has a second routine, which takes and gives a value for every lane.

use rustc_hash::FxHashMap;

use super::Setting;
use super::lanes::is_too_large;
use super::variation::{Analyser, Analysis, Variation, Verdict};
use crate::ir::{Atom, Function, FunctionId, Op, Program, Var};

/// What a call costs besides its function, for the call itself and for each value that goes through memory.
const CALL: u64 = 4;
const PASSING: u64 = 4;

/// How the values of each such function vary, if all of its arguments do.
pub type Callees = FxHashMap<FunctionId, Analysis>;

/// All functions, each after those that it calls, except in a cycle.
pub fn callees_first(program: &Program) -> Vec<FunctionId> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; program.functions.len()]);
    let mut pending: Vec<_> = (0..program.functions.len()).rev().map(|id| (FunctionId(id), false)).collect();
    while let Some((id, is_finished)) = pending.pop() {
        if is_finished {
            order.push(id);
        } else if !std::mem::replace(&mut is_seen[id.0], true) {
            pending.push((id, true));
            program.functions[id.0].lambda.body.walk(&mut |statement| {
                pending.extend(if let Op::Call(callee, _) = statement.op { Some((callee, false)) } else { None });
            });
        }
    }
    order
}

/// A recursive function has none, since one of its callees is analysed after it.
pub(super) fn analyse(Function { lambda, types, .. }: &Function, setting: Setting<'_>) -> Option<Analysis> {
    let mut passed = lambda.params.iter().map(|&param| param.into()).chain(lambda.body.results.iter().copied());
    if lambda.params.is_empty() || passed.any(|it: Atom| it.ty(types).rank > 0) || is_too_large(&lambda.body) {
        return None;
    }
    let mut analyser = Analyser::of_function(lambda, setting);
    analyser.settle(lambda.body.statements.iter()).ok()?;
    Some(analyser.analysis)
}

impl Analyser<'_> {
    pub(super) fn call(&mut self, results: &[Var], callee: FunctionId, arguments: &[Atom]) -> Verdict {
        let Some(Analysis { census: theirs, .. }) = self.setting.callees.get(&callee) else {
            return Err("it calls a function that isn't inlined, and that is recursive or passes arrays");
        };
        let passed = (arguments.len() + results.len()) as u64;
        self.charge(CALL + passed, CALL + PASSING * passed);
        let (is_uniform, census) =
            (arguments.iter().all(|&it| self.of(it) == Variation::Uniform), &mut self.analysis.census);
        census.scalar_cost += theirs.scalar_cost.clone();
        census.vector_cost += theirs.vector_cost.clone();
        if !is_uniform {
            census.private_bytes += theirs.private_bytes.clone();
            for (own, &more) in census.sizes.iter_mut().zip(&theirs.sizes) {
                *own = own.saturating_add(more.saturating_mul(self.weight));
            }
            census.has_routines = true;
            census.has_loops |= theirs.has_loops;
            census.has_gathers |= theirs.has_gathers;
            self.make_varying(results);
        }
        Ok(())
    }
}

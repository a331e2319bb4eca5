//! The arrays that a loop hands on in the memory that it got them in. A step may touch few of their elements, so the tape
//! must not hold them whole. Any other array that a loop carries is made anew in each step, which pays for saving it.

use rustc_hash::FxHashSet;

use crate::ir::code::Code;
use crate::ir::{Atom, Body, FunctionId, Graph, Lambda, Op, Statement, Var};

pub struct InPlace(FxHashSet<Var>);

impl InPlace {
    pub fn of(code: &Code, body: &Body) -> Self {
        let (mut all, mut parts) = (FxHashSet::default(), Vec::new());
        body.walk(&mut |Statement { results, op, .. }| {
            if let Some((_, params, step)) = op.carried() {
                all.extend(in_loop(code, params, step));
            }
            parts.extend(matches!(op, Op::Index { .. } | Op::Transpose(_)).then(|| results[0]));
        });
        // A part is only needed if something reads all of it.
        parts.iter().for_each(|part| _ = all.remove(part));
        Self(all)
    }

    pub fn has(&self, atom: impl Into<Atom>) -> bool {
        atom.into().as_var().is_some_and(|var| self.0.contains(&var))
    }
}

fn in_loop(code: &Code, params: &[Var], step: &Body) -> FxHashSet<Var> {
    let is_array = |var: &Var| code.ty(*var).rank > 0;
    let (graph, outside) = (sharing(code, step, None), step.free_variables(params).into_iter().filter(is_array));
    let mut handed_on: Vec<(Var, Atom)> = params.iter().copied().zip(step.results.iter().copied()).collect();
    handed_on.retain(|(param, _)| is_array(param));
    loop {
        let (count, old) = (handed_on.len(), graph.reached(handed_on.iter().map(|it| it.0).chain(outside.clone())));
        handed_on.retain(|(_, next)| next.as_var().is_some_and(|next| old.contains(&next)));
        if handed_on.len() == count {
            return graph.reached(handed_on.into_iter().map(|it| it.0));
        }
    }
}

/// Whether a function may give an array in the memory of an argument. If only its calls of itself might, none does.
pub fn gives_argument(code: &Code, Lambda { params, body }: &Lambda, id: FunctionId) -> bool {
    let given = sharing(code, body, Some(id)).reached(params.iter().copied().filter(|&param| code.ty(param).rank > 0));
    body.results.iter().any(|result| result.as_var().is_some_and(|var| given.contains(&var)))
}

/// An edge leads from an array to one that may be in its memory, but not through a call of `fresh`.
fn sharing(code: &Code, body: &Body, fresh: Option<FunctionId>) -> Graph {
    let mut graph = Graph::default();
    body.walk(&mut |Statement { results, op, .. }| {
        let arrays = || results.iter().copied().filter(|&result| code.ty(result).rank > 0);
        match op {
            _ if arrays().next().is_none() => {}
            _ if let Some((initial, params, step)) = op.carried() => {
                graph.edges(initial, params);
                graph.edges(&step.results, params);
                graph.edges(params, results);
            }
            Op::If { .. } => op.scopes(|_, side| graph.edges(&side.results, results)),
            Op::Map { accumulators: targets, .. } | Op::Scatter { targets, .. } | Op::Histogram { targets, .. } => {
                graph.edges(targets, results);
            }
            Op::Update { array, .. }
            | Op::Reshape { array, .. }
            | Op::ToAccumulator(array)
            | Op::Accumulate { accumulator: array, .. } => graph.edge(*array, results[0]),
            Op::Call(callee, arguments) if Some(*callee) != fresh => {
                let hub = graph.hub();
                arguments.iter().for_each(|&argument| graph.edge(argument, hub));
                arrays().for_each(|result| graph.edge(hub, result));
            }
            _ => graph.edges(op.viewed().as_slice(), results),
        }
    });
    graph
}

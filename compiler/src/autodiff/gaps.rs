//! Which derivatives may have *gaps*: zeros that stand for no dependence at all, such as the adjoint of an element that
//! nothing reads. A gap stays zero whatever slope it meets. Other code is spared the test for that.

use rustc_hash::FxHashSet;

use super::activity::flow;
use super::plain_components;
use crate::ir::ScalarOp::{Add, Max, Min, Select};
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Op, Statement, Var};

#[derive(Default)]
pub struct Gaps(FxHashSet<Var>);

impl Gaps {
    /// Adds the variables of a body whose adjoints may have gaps, given the results whose adjoints may.
    pub fn find_in_adjoints(&mut self, code: &Code, body: &Body, results: impl IntoIterator<Item = Atom>) {
        let mut sources: Vec<Atom> = results.into_iter().collect();
        body.walk(&mut |Statement { op, .. }| {
            let is_total = matches!(op, Op::Concat(..) | Op::Stack(_) | Op::Map { .. }) || keeps_all(op);
            if !is_total {
                op.operands(|&operand| sources.push(operand));
            }
            op.scopes(|params, body| {
                // A body may not run at all, and what one step of a loop gives may never be used.
                sources.extend(body.free_variables(params).into_iter().map(Atom::from));
                sources.extend(body.results.iter().filter(|_| !matches!(op, Op::Map { .. } | Op::If { .. })));
            });
        });
        let mut graph = flow(code, body);
        graph.reverse();
        self.0.extend(graph.reached(sources.into_iter().filter_map(Atom::as_var)));
    }

    /// The variables of a body whose tangents may have gaps, given the parameters whose tangents may.
    pub fn in_tangents(code: &Code, body: &Body, params: &[Var]) -> Self {
        let mut sources = params.to_vec();
        body.walk(&mut |Statement { results, op, .. }| {
            let only_reads = matches!(op, Op::Index { .. } | Op::Replicate { .. } | Op::Filter { .. } | Op::Map { .. });
            if !only_reads && !keeps_all(op) {
                sources.extend(results);
                op.scopes(|params, _| sources.extend(params));
            }
        });
        Self(flow(code, body).reached(sources).into_iter().collect())
    }

    pub fn has(&self, atom: impl Into<Atom>) -> bool {
        atom.into().as_var().is_some_and(|var| self.0.contains(&var))
    }
}

/// Whether each element of the operands reaches the result, and each of the result comes from the operands.
fn keeps_all(op: &Op) -> bool {
    match op {
        Op::Scalar(op, _) => !matches!(op, Select | Min | Max),
        Op::Reduce { operator, .. } | Op::Scan { operator, .. } => {
            plain_components(operator).is_some_and(|ops| ops.iter().all(|&op| op == Add))
        }
        _ => matches!(op, Op::Opaque(_) | Op::Copy(_) | Op::Transpose(_) | Op::Reshape { .. }),
    }
}

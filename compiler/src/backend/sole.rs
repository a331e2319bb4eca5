//! Finds the owners that always have the only reference to their block, so that an update needn't test for it.
//!
//! An array that a loop updates is made so once, before the loop, if each iteration then leaves it so.

use rustc_hash::FxHashSet;

use super::ownership::{Plan, Step, Transfer};
use crate::ir::{Body, Function, Graph, Op, Statement, Var};

/// The owners that may share their block.
#[derive(Debug, Default)]
pub struct Sharers(FxHashSet<Var>);

struct Flows<'f> {
    function: &'f Function,
    /// From each owner to those that its reference moves to, but into a loop; and backwards, with those moves too.
    onwards: Graph,
    backwards: Graph,
    shared: Vec<Var>,
    updated: Vec<Var>,
    carried: Vec<Var>,
}

impl Sharers {
    pub fn of(function: &Function, plan: &Plan) -> Self {
        let (onwards, backwards, updated, carried) = Default::default();
        let mut flows =
            Flows { function, onwards, backwards, shared: function.lambda.params.clone(), updated, carried };
        flows.body(&function.lambda.body, plan, &[]);
        let updated = flows.backwards.reached(flows.updated);
        let only_read = flows.carried.into_iter().filter(|param| !updated.contains(param));
        Self(flows.onwards.reached(flows.shared.into_iter().chain(only_read)))
    }

    pub fn is_sole(&self, owner: Var) -> bool {
        !self.0.contains(&owner)
    }

    /// Whether what is handed over is known to be the only reference.
    pub fn gives_sole(&self, transfer: Transfer) -> bool {
        matches!(transfer, Transfer::Move(owner) if self.is_sole(owner))
    }
}

impl Flows<'_> {
    fn arrays(&self, vars: &[Var]) -> Vec<Var> {
        vars.iter().copied().filter(|&var| self.function.ty(var).rank > 0).collect()
    }

    /// The owner that each reference comes from.
    fn sources(&mut self, step: &Step) -> Vec<Var> {
        let source = |transfer: &Transfer| match *transfer {
            Transfer::Move(owner) => owner,
            Transfer::Clone(owner) => {
                self.shared.push(owner);
                owner
            }
        };
        step.transfers.iter().map(source).collect()
    }

    fn pass(&mut self, from: &[Var], to: &[Var]) {
        self.onwards.edges(from, to);
        self.backwards.edges(to, from);
    }

    /// Its taken results go to `receivers`.
    fn body(&mut self, body: &Body, plan: &Plan, receivers: &[Var]) {
        body.statements.iter().zip(&plan.steps).for_each(|(statement, step)| self.statement(statement, step));
        let sources = self.sources(&plan.exit);
        self.pass(&sources, receivers);
    }

    fn statement(&mut self, Statement { results, op, .. }: &Statement, step: &Step) {
        let (sources, mut receivers) = (self.sources(step), self.arrays(results));
        match op {
            Op::Update { .. } | Op::Accumulate { .. } | Op::ToAccumulator(_) => self.updated.extend(&sources),
            Op::Call(..) | Op::Reshape { .. } => self.shared.extend(results),
            _ => {}
        }
        if let Some((_, params, _)) = op.carried() {
            let params = self.arrays(params);
            self.backwards.edges(&params, &sources);
            self.onwards.edges(&params, &receivers);
            self.carried.extend(&params);
            receivers = params;
        }
        let mut plans = step.scopes.iter();
        op.scopes(|_, body| self.body(body, plans.next().expect("each scope has a plan"), &receivers));
    }
}

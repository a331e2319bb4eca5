//! Which variables are active: those that vary with the inputs and that the results vary with. Nothing else gets a
//! derivative, so an infinity in constant or unused code is never multiplied by a zero.

use rustc_hash::FxHashSet;

use super::scalar_rules::varies_with;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Graph, Op, Operator, Statement, Var};

#[derive(Clone, Default)]
pub struct Activity(FxHashSet<Var>);

impl Activity {
    pub fn of(inputs: impl IntoIterator<Item = Var>) -> Self {
        Self(inputs.into_iter().collect())
    }

    /// What is active in a body, given what is active around it, and which of its results count.
    pub fn inside(&self, code: &Code, body: &Body, results: impl IntoIterator<Item = Atom>) -> Self {
        let mut graph = flow(code, body);
        let varied = graph.reached(body.free_variables(&[]).into_iter().filter(|&var| self.has(var)));
        graph.reverse();
        let useful = graph.reached(results.into_iter().filter_map(Atom::as_var));
        Self(varied.intersection(&useful).copied().collect())
    }

    pub fn include(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn has(&self, atom: impl Into<Atom>) -> bool {
        atom.into().as_var().is_some_and(|var| self.0.contains(&var))
    }

    pub fn flags(&self, atoms: &[impl Into<Atom> + Copy]) -> Vec<bool> {
        atoms.iter().map(|&atom| self.has(atom)).collect()
    }

    pub fn involves(&self, statement: &Statement) -> bool {
        statement.results.iter().any(|&result| self.has(result))
    }

    /// The variables from around a body whose adjoints its reverse may add to, in order.
    pub fn sources(&self, params: &[Var], body: &Body) -> Vec<Var> {
        let mut used: FxHashSet<Atom> = body.results.iter().copied().collect();
        body.walk(&mut |statement| {
            if self.involves(statement) {
                statement.op.operands(|&operand| _ = used.insert(operand));
                statement.op.scopes(|_, body| used.extend(&body.results));
            }
        });
        body.free_variables(params).into_iter().filter(|&var| self.has(var) && used.contains(&var.into())).collect()
    }
}

/// An edge leads from a variable to one that varies with it.
pub fn flow(code: &Code, body: &Body) -> Graph {
    let mut flow = Flow { code, graph: Graph::default() };
    flow.body(body);
    flow.graph
}

struct Flow<'a> {
    code: &'a Code,
    graph: Graph,
}

impl Flow<'_> {
    fn body(&mut self, body: &Body) {
        body.statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, Statement { results, op, .. }: &Statement) {
        match op {
            Op::Check { .. }
            | Op::Trace(_)
            | Op::MayBeNan(_)
            | Op::Tunable { .. }
            | Op::Global { .. }
            | Op::Size { .. } => {}
            Op::Scalar(op, operands) => {
                for (position, &operand) in operands.iter().enumerate() {
                    if varies_with(*op, position, self.code.ty(operand).element, self.code.ty(results[0]).element) {
                        self.graph.edge(operand, results[0]);
                    }
                }
            }
            Op::Opaque(value)
            | Op::Iota(value)
            | Op::Replicate { value, .. }
            | Op::Index { array: value, .. }
            | Op::Transpose(value)
            | Op::Reshape { array: value, .. }
            | Op::Copy(value)
            | Op::ToAccumulator(value)
            | Op::FromAccumulator(value) => self.graph.edge(*value, results[0]),
            Op::Update { array, value, .. }
            | Op::Accumulate { accumulator: array, value, .. }
            | Op::Concat(array, value) => self.graph.edges(&[*array, *value], &[results[0]; 2]),
            Op::Stack(inputs) | Op::Call(_, inputs) | Op::CustomAdjoint { inputs, .. } => {
                let hub = self.graph.hub();
                inputs.iter().for_each(|&input| self.graph.edge(input, hub));
                results.iter().for_each(|&result| self.graph.edge(hub, result));
            }
            Op::If { then, otherwise, .. } => {
                for branch in [then, otherwise] {
                    self.body(branch);
                    self.graph.edges(&branch.results, results);
                }
            }
            Op::For { initial, body, .. } => self.carried(initial, &body.params[1..], &body.body, results),
            Op::While { initial, body, .. } => self.carried(initial, &body.params, &body.body, results),
            Op::Map { accumulators, inputs, body, .. } => {
                let (shared, rows) = body.params[1..].split_at(accumulators.len());
                self.carried(accumulators, shared, &body.body, results);
                self.graph.edges(inputs, rows);
                self.graph.edges(&body.body.results, results);
            }
            Op::Reduce { inputs, operator } | Op::Scan { inputs, operator } => self.combined(inputs, operator, results),
            Op::Filter { inputs, .. } => self.graph.edges(inputs, results),
            Op::Scatter { targets, values, .. } => {
                self.graph.edges(targets, results);
                self.graph.edges(values, results);
            }
            Op::Histogram { targets, values, operator, .. } => {
                self.graph.edges(targets, results);
                self.combined(values, operator, results);
            }
            Op::Jvp { .. } | Op::Vjp { .. } => unreachable!("inner derivatives are replaced first"),
            Op::Sweep(_) | Op::Foreign(_) => unreachable!("these are made after derivatives"),
        }
    }

    /// A carried value has a derivative if its parameter is active.
    fn carried(&mut self, initial: &[Atom], params: &[Var], body: &Body, results: &[Var]) {
        self.body(body);
        self.graph.edges(initial, params);
        self.graph.edges(&body.results, params);
        self.graph.edges(params, results);
    }

    /// A component of an operator has a derivative if its result is active.
    fn combined(&mut self, inputs: &[Atom], Operator { combine, neutral, .. }: &Operator, results: &[Var]) {
        self.body(&combine.body);
        [inputs, neutral, &combine.body.results].into_iter().for_each(|values| self.graph.edges(values, results));
        self.graph.edges(&results.repeat(2), &combine.params);
    }
}

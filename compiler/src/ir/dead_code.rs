//! Removing what no entry needs, in time linear in the program.

use rustc_hash::FxHashSet;

use super::{Body, FunctionId, Graph, Lambda, Op, Operator, Program, Statement, Sweep, Var};

/// Removes unused statements; unused results of branches, loops and maps; and the functions and globals that no entry
/// reaches. The functions that stay keep their order, and get new numbers.
pub fn remove_dead_code(program: &mut Program) {
    let mut is_reached = vec![false; program.functions.len()];
    let mut pending: Vec<FunctionId> =
        program.entries.iter().flat_map(|entry| [entry.validate, entry.function]).collect();
    while let Some(FunctionId(id)) = pending.pop() {
        if !std::mem::replace(&mut is_reached[id], true) {
            let body = &mut program.functions[id].lambda.body;
            body.remove_dead_code();
            each_reference(body, |function| pending.push(*function));
        }
    }

    let mut numbers = Vec::with_capacity(is_reached.len());
    for (function, &is_reached) in std::mem::take(&mut program.functions).into_iter().zip(&is_reached) {
        numbers.push(FunctionId(program.functions.len()));
        program.functions.extend(is_reached.then_some(function));
    }
    let renumber = |id: &mut FunctionId| *id = numbers[id.0];
    program.globals.retain(|id| is_reached[id.0]);
    program.globals.iter_mut().for_each(renumber);
    program.marked.retain(|marked| is_reached[marked.function.0]);
    program.marked.iter_mut().for_each(|marked| renumber(&mut marked.function));
    program.entries.iter_mut().flat_map(|entry| [&mut entry.validate, &mut entry.function]).for_each(renumber);
    program.functions.iter_mut().for_each(|function| each_reference(&mut function.lambda.body, renumber));
}

fn each_reference(body: &mut Body, mut visit: impl FnMut(&mut FunctionId)) {
    body.walk_mut(&mut |statement| {
        if let Op::Call(function, _) | Op::Global { function, .. } = &mut statement.op {
            visit(function);
        }
    });
}

impl Body {
    /// Removes what neither its results nor its statements without results need.
    pub fn remove_dead_code(&mut self) {
        let mut needs = Needs::default();
        let root = needs.0.hub();
        needs.whole_body(root, self);
        prune(self, &needs.0.reached([root]));
    }
}

/// An edge leads from a variable or a statement to one that it needs.
#[derive(Default)]
struct Needs(Graph);

impl Needs {
    fn whole_body(&mut self, owner: Var, body: &Body) {
        body.results.iter().for_each(|&result| self.0.edge(owner, result));
        self.statements(owner, body);
    }

    fn statements(&mut self, owner: Var, body: &Body) {
        for statement in &body.statements {
            let node = match statement.results[..] {
                [] => owner,
                [only] if !has_separate_results(&statement.op) => only,
                _ => {
                    let node = self.0.hub();
                    statement.results.iter().for_each(|&result| self.0.edge(result, node));
                    node
                }
            };
            self.statement(node, statement);
        }
    }

    fn statement(&mut self, node: Var, Statement { results, op, .. }: &Statement) {
        match op {
            Op::If { condition, then, otherwise } => {
                self.0.edge(node, *condition);
                for branch in [then, otherwise] {
                    self.0.edges(results, &branch.results);
                    self.statements(node, branch);
                }
            }
            Op::For { bound, initial, body } => {
                self.0.edge(node, *bound);
                self.0.edges(&body.params[1..], initial);
                self.carried(node, results, &body.params[1..], &body.body);
            }
            Op::While { initial, condition, body } => {
                self.whole_body(node, &condition.body);
                self.0.edges(&condition.params, &body.params);
                self.0.edges(&body.params, initial);
                self.carried(node, results, &body.params, &body.body);
            }
            Op::Map { count, accumulators, inputs, body, empty_rows } => {
                let (shared, rows) = body.params[1..].split_at(accumulators.len());
                self.0.edge(node, *count);
                self.0.edges(shared, accumulators);
                self.0.edges(rows, inputs);
                self.0.edges(results, &body.body.results);
                self.carried(node, results, shared, &body.body);
                for (&output, shape) in results[shared.len()..].iter().zip(empty_rows) {
                    shape.iter().for_each(|&size| self.0.edge(output, size));
                }
            }
            Op::Sweep(sweep) => self.sweep(node, results, sweep),
            _ => {
                op.operands(|&operand| self.0.edge(node, operand));
                op.scopes(|_, body| self.whole_body(node, body));
            }
        }
    }

    fn sweep(&mut self, node: Var, results: &[Var], sweep: &Sweep) {
        self.0.edge(node, sweep.count);
        sweep.guard.iter().for_each(|guard| self.whole_body(node, &guard.body));
        self.0.edges(sweep.carried(), &sweep.initial);
        self.carried(node, results, sweep.carried(), &sweep.body.body);
        let outputs = sweep.outputs_in(results);
        self.0.edges(outputs, sweep.rows());
        for (&result, output) in outputs.iter().zip(&sweep.outputs) {
            output.row_shape.iter().for_each(|&size| self.0.edge(result, size));
        }
        for (fold, own) in sweep.each_fold() {
            let Some(Operator { combine, neutral, .. }) = fold.operator() else { continue };
            let (own, hub) = (&sweep.carried()[own], self.0.hub());
            own.iter().for_each(|&param| self.0.edge(param, hub));
            self.0.edges(own, neutral);
            self.0.edges(own, &combine.body.results);
            combine.params.chunks(own.len()).for_each(|operand| self.0.edges(operand, own));
            self.statements(hub, &combine.body);
        }
    }

    /// A carried value stays if its parameter is needed.
    fn carried(&mut self, node: Var, results: &[Var], params: &[Var], body: &Body) {
        self.0.edges(results, params);
        self.0.edges(params, &body.results);
        self.statements(node, body);
    }
}

fn has_separate_results(op: &Op) -> bool {
    matches!(op, Op::If { .. } | Op::For { .. } | Op::While { .. } | Op::Map { .. } | Op::Sweep(_))
}

fn prune(body: &mut Body, live: &FxHashSet<Var>) {
    body.statements.retain(|it| it.results.is_empty() || it.results.iter().any(|result| live.contains(result)));
    let flags = |vars: &[Var]| vars.iter().map(|var| live.contains(var)).collect::<Vec<bool>>();
    for Statement { results, op, .. } in &mut body.statements {
        match op {
            Op::If { then, otherwise, .. } => {
                let kept = flags(results);
                keep(results, 0, &kept);
                keep(&mut then.results, 0, &kept);
                keep(&mut otherwise.results, 0, &kept);
            }
            Op::For { initial, body, .. } => {
                let kept = flags(&body.params[1..]);
                keep(results, 0, &kept);
                keep(initial, 0, &kept);
                keep_carried(body, 1, &kept);
            }
            Op::While { initial, condition, body } => {
                let kept = flags(&body.params);
                keep(results, 0, &kept);
                keep(initial, 0, &kept);
                keep(&mut condition.params, 0, &kept);
                keep_carried(body, 0, &kept);
            }
            Op::Map { accumulators, inputs, body, empty_rows, .. } => {
                let (params, outputs) = (flags(&body.params[1..]), flags(&results[accumulators.len()..]));
                let (shared, rows) = params.split_at(accumulators.len());
                let kept = [shared, &outputs].concat();
                keep(results, 0, &kept);
                keep(&mut body.body.results, 0, &kept);
                keep(&mut body.params, 1, &params);
                keep(accumulators, 0, shared);
                keep(inputs, 0, rows);
                keep(empty_rows, 0, &outputs);
            }
            Op::Sweep(sweep) => {
                let (carried, outputs) = (flags(sweep.carried()), flags(sweep.outputs_in(results)));
                prune_sweep(results, sweep, &carried, &outputs);
            }
            _ => {}
        }
        op.scopes_mut(|_, body| prune(body, live));
    }
}

fn prune_sweep(results: &mut Vec<Var>, sweep: &mut Sweep, carried: &[bool], outputs: &[bool]) {
    let mut rest = carried;
    sweep.folds.retain_mut(|fold| {
        let own = rest.split_off(..fold.width()).expect("the folds divide the carried values");
        if let Some(Operator { combine, neutral, .. }) = fold.operator_mut() {
            keep(&mut combine.params, 0, &own.repeat(2));
            keep(&mut combine.body.results, 0, own);
            keep(neutral, 0, own);
        }
        own.contains(&true)
    });
    // The number of iterations that passed a guard always stays.
    let kept = [carried, outputs, &[true]].concat();
    keep(results, 0, &kept);
    keep(&mut sweep.body.body.results, 0, &kept);
    keep(&mut sweep.body.params, 1, carried);
    keep(&mut sweep.initial, 0, carried);
    keep(&mut sweep.outputs, 0, outputs);
}

fn keep_carried(lambda: &mut Lambda, first_param: usize, kept: &[bool]) {
    keep(&mut lambda.params, first_param, kept);
    keep(&mut lambda.body.results, 0, kept);
}

/// Keeps the items before `first`, and of the rest those that are flagged.
fn keep<T>(items: &mut Vec<T>, first: usize, kept: &[bool]) {
    let mut flags = std::iter::repeat_n(&true, first).chain(kept);
    items.retain(|_| flags.next() == Some(&true));
}

//! Additions to an accumulator may come in any order, so a pass that moves them needs no chain of its versions.
//!
//! In *unthreaded* code an `Accumulate` has no result, and names the `ToAccumulator` that made its array. No loop or
//! branch hands that on. An accumulator may also be a scalar there, which becomes a running sum when it is threaded again.
//! Dead code must not be removed from it, as a loop may seem unused.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Fold, Index, Op, Renaming, Statement, Var};
use crate::optimise::operators::sum_operator;

/// Changes a body in its unthreaded form.
pub fn unthreaded<T>(code: &mut Code, body: &mut Body, change: impl FnOnce(&mut Code, &mut Body) -> T) -> T {
    let mut chains = Chains::default();
    chains.body(body);
    body.results.iter().for_each(|&result| chains.rule_out(result));
    let Chains { mut roots, ruled_out } = chains;
    roots.retain(|_, root| !ruled_out.contains(root));
    unthread(body, &roots);
    let outcome = change(code, body);
    Threader::default().body(code, body, &[]);
    body.remove_dead_code();
    outcome
}

/// The accumulators that an unthreaded operation adds to, at any depth, with the indices.
pub fn additions(op: &Op) -> Vec<(Atom, &[Index])> {
    let mut found = Vec::new();
    op.scopes(|_, body| {
        body.walk(&mut |statement| found.extend(as_addition(statement).map(|(root, indices, _)| (root, indices))));
    });
    found
}

pub fn as_addition(Statement { results, op, .. }: &Statement) -> Option<(Atom, &[Index], Atom)> {
    let Op::Accumulate { accumulator, indices, value } = op else { return None };
    results.is_empty().then_some((*accumulator, indices, *value))
}

pub fn add(code: &mut Code, accumulator: Atom, indices: Vec<Index>, value: Atom) {
    code.emit(Op::Accumulate { accumulator, indices, value }, &[]);
}

#[derive(Default)]
struct Chains {
    /// The first version of each version.
    roots: FxHashMap<Atom, Atom>,
    /// Those with which anything is done but adding.
    ruled_out: FxHashSet<Atom>,
}

impl Chains {
    fn rule_out(&mut self, version: Atom) {
        self.ruled_out.extend(self.roots.get(&version));
    }

    fn pass_on(&mut self, from: &[Atom], to: &[Var]) {
        for (from, &to) in from.iter().zip(to) {
            self.roots.extend(self.roots.get(from).map(|&root| (to.into(), root)));
        }
    }

    fn expect_same(&mut self, these: &[Atom], those: &[Atom]) {
        for (&this, &that) in these.iter().zip(those) {
            if self.roots.get(&this) != self.roots.get(&that) {
                [this, that].into_iter().for_each(|version| self.rule_out(version));
            }
        }
    }

    fn body(&mut self, body: &Body) {
        let mut own = FxHashSet::default();
        for Statement { results, op, .. } in &body.statements {
            match op {
                Op::ToAccumulator(_) => {
                    self.roots.insert(results[0].into(), results[0].into());
                    own.insert(Atom::from(results[0]));
                }
                Op::Accumulate { accumulator, .. } => self.pass_on(&[*accumulator], results),
                Op::FromAccumulator(last) if self.roots.get(last).is_some_and(|root| own.contains(root)) => {}
                Op::Size { .. } => {}
                Op::If { then, otherwise, .. } => {
                    op.scopes(|_, side| self.body(side));
                    self.expect_same(&then.results, &otherwise.results);
                    self.pass_on(&then.results, results);
                }
                _ if let Some((initial, params, step)) = op.carried() => {
                    match op {
                        Op::While { condition, .. } => self.pass_on(initial, &condition.params),
                        Op::Sweep(sweep) => {
                            let wide = sweep.each_fold().filter(|(_, own)| own.len() > 1).flat_map(|it| it.1);
                            wide.for_each(|at| self.rule_out(initial[at]));
                        }
                        _ => {}
                    }
                    self.pass_on(initial, params);
                    op.scopes(|_, body| self.body(body));
                    self.expect_same(initial, &step.results);
                    self.pass_on(initial, results);
                }
                _ => op.operands(|&operand| self.rule_out(operand)),
            }
        }
    }
}

fn unthread(body: &mut Body, roots: &FxHashMap<Atom, Atom>) {
    let stays = |atom: &Atom| !roots.contains_key(atom);
    body.walk_mut(&mut |Statement { results, op, .. }| {
        match op {
            Op::ToAccumulator(_) => return,
            Op::For { initial, .. } | Op::While { initial, .. } => initial.retain(stays),
            Op::Sweep(sweep) => {
                let folds = sweep.each_fold().filter(|(_, own)| stays(&sweep.initial[own.start]));
                sweep.folds = folds.map(|(fold, _)| fold.clone()).collect();
                sweep.initial.retain(stays);
            }
            _ => {}
        }
        results.retain(|&result| stays(&result.into()));
        op.operands_mut(|operand| *operand = *roots.get(operand).unwrap_or(operand));
        op.scopes_mut(|_, body| body.results.retain(stays));
        lambda_params(op).into_iter().for_each(|params| params.retain(|&param| stays(&param.into())));
    });
}

/// The parameters of a loop's lambdas that take the carried values.
fn lambda_params(op: &mut Op) -> Vec<&mut Vec<Var>> {
    match op {
        Op::For { body, .. } => vec![&mut body.params],
        Op::While { body, condition, .. } => vec![&mut body.params, &mut condition.params],
        Op::Sweep(sweep) => vec![&mut sweep.body.params],
        _ => Vec::new(),
    }
}

/// The present version of each accumulator, and the value of each scalar one that has ended.
#[derive(Default)]
struct Threader {
    versions: FxHashMap<Atom, Atom>,
    totals: Renaming,
}

impl Threader {
    fn get(&self, atom: Atom) -> Atom {
        self.versions.get(&atom).copied().unwrap_or_else(|| self.totals.get(atom))
    }

    fn set(&mut self, roots: &[Atom], versions: &[Atom]) {
        self.versions.extend(roots.iter().copied().zip(versions.iter().copied()));
    }

    /// The last versions of `roots` become the first results.
    fn body(&mut self, code: &mut Code, body: &mut Body, roots: &[Atom]) {
        code.open();
        std::mem::take(&mut body.statements).into_iter().for_each(|statement| self.statement(code, statement));
        *body = code.close(roots.iter().chain(&body.results).map(|&it| self.get(it)).collect());
    }

    fn statement(&mut self, code: &mut Code, mut statement: Statement) {
        code.span = statement.span;
        if let Some((root, indices, value)) = as_addition(&statement) {
            let (so_far, value) = (self.get(root), self.get(value));
            let sum = match indices {
                [] => code.add(so_far, value),
                _ => code.add_at(so_far, indices, value),
            };
            return self.set(&[root], &[sum]);
        }
        let Statement { results, op, .. } = &mut statement;
        op.operands_mut(|operand| *operand = self.get(*operand));
        match *op {
            Op::ToAccumulator(first) if code.ty(first).rank == 0 => return self.set(&atoms(results), &[first]),
            Op::FromAccumulator(total) if code.ty(total).rank == 0 => return self.totals.extend(results, &[total]),
            Op::ToAccumulator(_) => self.set(&atoms(results), &atoms(results)),
            _ => self.compound(code, results, op),
        }
        if !results.is_empty() || op.contains(&|op| matches!(op, Op::Check { .. } | Op::Trace(_) | Op::Call(..))) {
            code.push(statement);
        }
    }

    fn compound(&mut self, code: &mut Code, results: &mut Vec<Var>, op: &mut Op) {
        let sites = additions(op);
        let mut roots: Vec<Atom> = sites.iter().map(|it| it.0).filter(|it| self.versions.contains_key(it)).collect();
        roots.sort_unstable();
        roots.dedup();
        let before: Vec<Atom> = roots.iter().map(|&root| self.get(root)).collect();
        let fold = |root: &Atom| {
            let Op::Sweep(sweep) = &*op else { return Fold::Serial };
            let (own, rank) = (Index::At(sweep.index().into()), code.ty(*root).rank);
            let is_own = |axis: usize| sites.iter().all(|(other, indices)| other != root || indices[axis] == own);
            match rank {
                0 => Fold::Reduce(sum_operator(code, *root)),
                _ if (0..rank).any(is_own) => Fold::Serial,
                _ => Fold::Bins(sum_operator(code, *root)),
            }
        };
        let (folds, is_loop): (Vec<Fold>, _) = (roots.iter().map(fold).collect(), op.is_loop());
        let (first, mut inside) = (usize::from(!matches!(op, Op::While { .. })), before.clone());
        for params in lambda_params(op).into_iter().rev() {
            inside = atoms(&code.vars_like(&before));
            params.splice(first..first, inside.iter().filter_map(|it| it.as_var()));
        }
        let step = op.carried().map(|(_, _, step)| std::ptr::from_ref(step));
        op.scopes_mut(|_, body| {
            let hands_on = !is_loop || step == Some(std::ptr::from_ref(body));
            self.set(&roots, if hands_on { &inside } else { &before });
            self.body(code, body, if hands_on { &roots } else { &[] });
        });
        match op {
            Op::For { initial, .. } | Op::While { initial, .. } => _ = initial.splice(..0, before.clone()),
            Op::Sweep(sweep) => {
                sweep.initial.splice(..0, before.clone());
                sweep.folds.splice(..0, folds);
            }
            _ => {}
        }
        let after = code.vars_like(&before);
        self.set(&roots, &atoms(&after));
        results.splice(..0, after);
    }
}

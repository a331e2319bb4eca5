//! Scalars that only kernels use stay on the device, so that the host need not wait for them.
//!
//! Such a result of a reduction, or such an element of an array that a kernel may have written, becomes an array of one.
//! Each kernel reads that, and repeats the arithmetic that the host would have done with it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::explain::Notes;
use crate::ir::code::{Code, atoms, range};
use crate::ir::{Atom, Body, Fold, Index, Op, Output, Renaming, Statement, Sweep, Var};

/// Each thread repeats up to so many statements.
const MOST_REPEATED: usize = 32;
/// A larger reduction may not fit a group, and one thread of a kernel would be slower at it than the host.
const MOST_COMPONENTS: usize = 8;

/// Some scalars and those that are computed from them.
struct Resident {
    scalars: FxHashSet<Var>,
    /// The positions of the later statements that compute one, and of those whose kernels use one.
    steps: Vec<usize>,
    users: Vec<usize>,
}

pub struct Keeper<'a> {
    pub is_kernel: &'a dyn Fn(&Code, &Sweep) -> bool,
    pub notes: &'a mut Notes,
}

impl Keeper<'_> {
    /// `body` runs on the host, and kernels may have written the arrays in `carried`.
    pub fn keep(&mut self, code: &mut Code, carried: &[Var], body: &mut Body) {
        for statement in &mut body.statements {
            if !matches!(&statement.op, Op::Sweep(sweep) if (self.is_kernel)(code, sweep)) {
                statement.op.scopes_mut(|params, body| self.keep(code, params, body));
            }
        }
        let mut users = FxHashMap::<Var, Vec<usize>>::default();
        let mut fresh: FxHashSet<Var> = carried.iter().copied().collect();
        for (at, Statement { results, op, .. }) in body.statements.iter().enumerate() {
            let used = op.free_variables();
            used.iter().for_each(|&var| users.entry(var).or_default().push(at));
            let may_be_view = used.iter().any(|var| fresh.contains(var) && code.ty(*var).rank > 0);
            if may_be_view || op.contains(&|op| matches!(op, Op::Sweep(_))) {
                fresh.extend(results);
            }
        }
        // Later ones go first, since what they leave in kernels may use earlier ones.
        let mut slots: Vec<Vec<Statement>> = body.statements.drain(..).map(|statement| vec![statement]).collect();
        for at in (0..slots.len()).rev() {
            let [source] = &slots[at][..] else { continue };
            let scalars = self.scalars_of(code, source, &fresh);
            if let Some(resident) = self.follow(code, scalars, &users, (&slots, &body.results)) {
                self.notes.add(source.span, "its result stays on the device".to_owned());
                self.move_to_kernels(code, at, &resident, (&mut slots, &mut users));
            }
        }
        body.statements = slots.concat();
    }

    /// The scalars that the host would wait for at a statement.
    fn scalars_of(&self, code: &Code, Statement { results, op, .. }: &Statement, fresh: &FxHashSet<Var>) -> Vec<Var> {
        match op {
            Op::Sweep(sweep)
                if sweep.guard.is_none()
                    && sweep.folds.iter().all(|fold| matches!(fold, Fold::Reduce(_)))
                    && sweep.initial.len() <= MOST_COMPONENTS
                    && (self.is_kernel)(code, sweep) =>
            {
                results[..sweep.initial.len()].to_vec()
            }
            // As the versions of a nest do, both branches end with the reduction.
            Op::If { then, otherwise, .. } => {
                let is_scalar = |atom: &Atom| code.ty(*atom).rank == 0;
                let ends_with_them = |body: &&Body| {
                    let last = body.statements.last().filter(|it| matches!(it.op, Op::Sweep(_)));
                    let scalars = atoms(&last.map(|it| self.scalars_of(code, it, fresh)).unwrap_or_default());
                    body.results.iter().filter(|it| is_scalar(it)).all(|it| scalars.contains(it))
                };
                let are_kept = [then, otherwise].iter().all(ends_with_them);
                results.iter().copied().filter(|&it| are_kept && is_scalar(&it.into())).collect()
            }
            &Op::Index { array: Atom::Var(array), .. }
                if fresh.contains(&array) && !code.ty(array).is_accumulator && code.ty(results[0]).rank == 0 =>
            {
                results.clone()
            }
            _ => Vec::new(),
        }
    }

    /// None if no kernel uses them, or the host needs one.
    fn follow(
        &self,
        code: &Code,
        mut pending: Vec<Var>,
        users: &FxHashMap<Var, Vec<usize>>,
        (slots, results): (&[Vec<Statement>], &[Atom]),
    ) -> Option<Resident> {
        let mut resident = Resident { scalars: FxHashSet::default(), steps: Vec::new(), users: Vec::new() };
        while let Some(scalar) = pending.pop() {
            resident.scalars.insert(scalar);
            for &at in users.get(&scalar).into_iter().flatten() {
                match &slots[at][..] {
                    [] => {}
                    [Statement { op: Op::Scalar(..), .. }] if resident.steps.contains(&at) => {}
                    [Statement { op: Op::Scalar(..), results, .. }] => {
                        resident.steps.push(at);
                        pending.extend(results);
                    }
                    _ => resident.users.push(at),
                }
            }
            if resident.steps.len() > MOST_REPEATED {
                return None;
            }
        }
        resident.steps.sort_unstable();
        resident.users.sort_unstable();
        resident.users.dedup();
        let mut users = resident.users.iter().flat_map(|&at| &slots[at]);
        let stays = !results.iter().any(|it| resident.has(it)) && users.all(|it| self.spares_host(code, it, &resident));
        (stays && !resident.users.is_empty()).then_some(resident)
    }

    /// Whether a statement uses the scalars only in the bodies of kernels, and not to say how many threads those have.
    fn spares_host(&self, code: &Code, Statement { op, .. }: &Statement, resident: &Resident) -> bool {
        let has_operand = |op: &Op| {
            let mut found = false;
            op.operands(|operand| found |= resident.has(operand));
            found
        };
        let mut spares = !has_operand(op);
        match op {
            Op::Sweep(sweep) if (self.is_kernel)(code, sweep) => {
                let operators = sweep.folds.iter().filter_map(Fold::operator).map(|it| &it.combine);
                spares &= !operators.chain(&sweep.guard).any(|lambda| resident.is_in(&lambda.body))
                    && !sweep.body.body.contains(&|op| matches!(op, Op::Sweep(_)) && has_operand(op));
            }
            _ => op.scopes(|_, body| {
                spares &= !body.results.iter().any(|it| resident.has(it))
                    && body.statements.iter().all(|it| self.spares_host(code, it, resident));
            }),
        }
        spares
    }

    fn move_to_kernels(
        &self,
        code: &mut Code,
        at: usize,
        resident: &Resident,
        (slots, users): (&mut [Vec<Statement>], &mut FxHashMap<Var, Vec<usize>>),
    ) {
        let source = slots[at].remove(0);
        code.span = source.span;
        let mut recipe = code.aside(&mut slots[at], |code| as_arrays(code, source));
        recipe.extend(resident.steps.iter().flat_map(|&step| std::mem::take(&mut slots[step])));
        for var in recipe.iter().flat_map(|it| it.op.free_variables()) {
            users.entry(var).or_default().extend(&resident.users);
        }
        for &user in &resident.users {
            slots[user].iter_mut().for_each(|statement| self.repeat_in_kernels(code, statement, &recipe, resident));
        }
    }

    fn repeat_in_kernels(&self, code: &mut Code, statement: &mut Statement, recipe: &[Statement], resident: &Resident) {
        match &mut statement.op {
            Op::Sweep(sweep) if (self.is_kernel)(code, sweep) => {
                let body = &mut sweep.body.body;
                let used: Vec<Var> =
                    body.free_variables(&[]).into_iter().filter(|&it| resident.has(&it.into())).collect();
                let mut ahead = Body { statements: recipe.to_vec(), results: atoms(&used) };
                ahead.remove_dead_code();
                Renaming::default().refresh(code, &mut ahead);
                let renaming = Renaming::new(&used, &ahead.results);
                body.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
                body.statements.splice(0..0, ahead.statements);
            }
            op => op.scopes_mut(|_, body| {
                body.statements.iter_mut().for_each(|it| self.repeat_in_kernels(code, it, recipe, resident));
            }),
        }
    }
}

impl Resident {
    fn has(&self, atom: &Atom) -> bool {
        atom.as_var().is_some_and(|var| self.scalars.contains(&var))
    }

    fn is_in(&self, body: &Body) -> bool {
        body.used_variables().iter().any(|var| self.scalars.contains(var))
    }
}

/// Emits a statement with each of its scalar results in an array of one, and gives the statements that read those.
fn as_arrays(code: &mut Code, Statement { mut results, op, span }: Statement) -> Vec<Statement> {
    let arrays = match op {
        Op::Sweep(sweep) => {
            let whole =
                |it: &Output| Output { row_shape: [&[sweep.count], &it.row_shape[..]].concat(), is_exact: true };
            let scalars = std::iter::repeat_n(Output::SCALAR, sweep.initial.len());
            let outputs = scalars.chain(sweep.outputs.iter().map(whole)).collect();
            code.sweep(Atom::size(1), Default::default(), outputs, |code, _, _| code.emit_sweep(*sweep))
        }
        Op::Index { array, mut indices } => {
            let last = indices.pop().and_then(Index::as_at).expect("an element has a position on each axis");
            indices.push(range(last, Atom::size(1)));
            vec![code.extract(array, &indices)]
        }
        Op::If { condition, then, otherwise } => {
            let [then, otherwise] = [then, otherwise].map(|body| giving_arrays(code, body));
            let mut bound = results.clone();
            results.retain(|&result| code.ty(result).rank == 0);
            let mut arrays = Vec::new();
            for var in bound.iter_mut().filter(|var| results.contains(var)) {
                let ty = code.ty(*var).stacked();
                *var = code.var(ty);
                arrays.push(Atom::from(*var));
            }
            code.push(Statement { results: bound, op: Op::If { condition, then, otherwise }, span });
            arrays
        }
        _ => unreachable!("only reductions and elements stay on the device"),
    };
    let first_row = |(result, array)| Statement {
        results: vec![result],
        op: Op::Index { array, indices: vec![Index::At(Atom::size(0))] },
        span,
    };
    let reads = results.into_iter().zip(arrays).map(first_row);
    let (scalars, rows): (Vec<_>, Vec<_>) = reads.partition(|it| code.ty(it.results[0]).rank == 0);
    rows.into_iter().for_each(|statement| code.push(statement));
    scalars
}

/// The branch, with arrays of one for the scalars that its last statement gives.
fn giving_arrays(code: &mut Code, Body { mut statements, results }: Body) -> Body {
    let last = statements.pop().expect("it ends with a reduction");
    let mut arrays = Renaming::default();
    for Statement { results, op, .. } in code.aside(&mut statements, |code| as_arrays(code, last)) {
        arrays.extend(&results, &atoms(&op.free_variables()));
    }
    Body { statements, results: results.into_iter().map(|result| arrays.get(result)).collect() }
}

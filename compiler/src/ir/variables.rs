//! The variables that code binds and uses, and giving them new names.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Atom, Body, Builder, Function, Op, Statement, Var};

impl Body {
    /// Calls `visit` on each statement at any depth, outer ones first.
    pub fn walk<'b>(&'b self, visit: &mut impl FnMut(&'b Statement)) {
        for statement in &self.statements {
            visit(statement);
            statement.op.scopes(|_, body| body.walk(visit));
        }
    }

    /// As [`Self::walk`]. It goes into what `visit` leaves in the statement.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Statement)) {
        for statement in &mut self.statements {
            visit(statement);
            statement.op.scopes_mut(|_, body| body.walk_mut(visit));
        }
    }

    /// How many statements it has at any depth.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }

    /// Whether there is such an operation at any depth.
    pub fn contains(&self, is_sought: &impl Fn(&Op) -> bool) -> bool {
        self.statements.iter().any(|statement| statement.op.contains(is_sought))
    }

    /// Changes each operand and result at any depth.
    pub fn each_use_mut(&mut self, change: &mut impl FnMut(&mut Atom)) {
        for statement in &mut self.statements {
            statement.op.operands_mut(&mut *change);
            statement.op.scopes_mut(|_, body| body.each_use_mut(change));
        }
        self.results.iter_mut().for_each(change);
    }

    /// The variables that it binds at any depth.
    pub fn bound_variables(&self) -> FxHashSet<Var> {
        let mut bound = FxHashSet::default();
        self.walk(&mut |statement| {
            bound.extend(&statement.results);
            statement.op.scopes(|params, _| bound.extend(params));
        });
        bound
    }

    /// The variables that it uses at any depth. One may be there several times.
    pub fn used_variables(&self) -> Vec<Var> {
        let mut used = self.results.clone();
        self.walk(&mut |statement| {
            statement.op.operands(|&operand| used.push(operand));
            statement.op.scopes(|_, body| used.extend(&body.results));
        });
        used.into_iter().filter_map(Atom::as_var).collect()
    }

    /// The variables that it uses and does not bind, leaving out `params`, in the order of their numbers.
    pub fn free_variables(&self, params: &[Var]) -> Vec<Var> {
        let (mut bound, mut free) = (self.bound_variables(), self.used_variables());
        bound.extend(params);
        free.retain(|var| !bound.contains(var));
        free.sort_unstable();
        free.dedup();
        free
    }
}

impl Function {
    /// A copy whose variables are numbered from 0, in the order in which they are bound.
    pub fn renumbered(&self) -> Self {
        let (mut lambda, mut order) = (self.lambda.clone(), self.lambda.params.clone());
        self.lambda.body.walk(&mut |statement| {
            order.extend(&statement.results);
            statement.op.scopes(|params, _| order.extend(params));
        });
        let numbers: FxHashMap<Var, Var> = order.iter().copied().zip((0..).map(Var)).collect();
        let renumber = |vars: &mut [Var]| vars.iter_mut().for_each(|var| *var = numbers[var]);
        renumber(&mut lambda.params);
        lambda.body.each_use_mut(&mut |atom| *atom = atom.as_var().map_or(*atom, |var| numbers[&var].into()));
        lambda.body.walk_mut(&mut |statement| {
            renumber(&mut statement.results);
            statement.op.scopes_mut(|params, _| renumber(params));
        });
        Self { name: self.name.clone(), lambda, types: order.iter().map(|&var| self.ty(var)).collect() }
    }
}

impl Op {
    /// Whether it is such an operation, or has one at any depth.
    pub fn contains(&self, is_sought: &impl Fn(&Self) -> bool) -> bool {
        let mut found = is_sought(self);
        self.scopes(|_, body| found = found || body.contains(is_sought));
        found
    }

    /// How many statements it is, with those at any depth inside it.
    pub fn size(&self) -> usize {
        let mut size = 1;
        self.scopes(|_, body| size += body.size());
        size
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Self::For { .. } | Self::While { .. } | Self::Sweep(_))
    }

    /// For a loop, the first values that it carries, the parameters that have them, and its body.
    pub fn carried(&self) -> Option<(&[Atom], &[Var], &Body)> {
        let (initial, lambda, first) = match self {
            Self::For { initial, body, .. } => (initial, body, 1),
            Self::Sweep(sweep) => (&sweep.initial, &sweep.body, 1),
            Self::While { initial, body, .. } => (initial, body, 0),
            _ => return None,
        };
        Some((initial, &lambda.params[first..][..initial.len()], &lambda.body))
    }

    /// The operand whose memory the result looks at, if the result is an array.
    pub fn viewed(&self) -> Option<Atom> {
        match *self {
            Self::Index { array, .. } | Self::Transpose(array) | Self::Opaque(array) | Self::FromAccumulator(array) => {
                Some(array)
            }
            _ => None,
        }
    }

    /// The variables from outside that it uses at any depth. One may be there several times.
    pub fn free_variables(&self) -> Vec<Var> {
        let mut free = Vec::new();
        self.operands(|operand| free.extend(operand.as_var()));
        self.scopes(|params, body| free.extend(body.free_variables(params)));
        free
    }
}

/// A substitution of atoms for variables, which grows as it gives fresh names to what code binds.
#[derive(Debug, Default)]
pub struct Renaming(FxHashMap<Var, Atom>);

impl Renaming {
    pub fn new(vars: &[Var], values: &[Atom]) -> Self {
        let mut renaming = Self::default();
        renaming.extend(vars, values);
        renaming
    }

    pub fn extend(&mut self, vars: &[Var], values: &[Atom]) {
        self.0.extend(vars.iter().copied().zip(values.iter().copied()));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, atom: Atom) -> Atom {
        atom.as_var().and_then(|var| self.0.get(&var)).copied().unwrap_or(atom)
    }

    /// Applies the substitution, and makes every variable that the body binds a new one.
    pub fn refresh(&mut self, builder: &mut Builder, body: &mut Body) {
        for statement in &mut body.statements {
            statement.op.operands_mut(|operand| *operand = self.get(*operand));
            self.refresh_scopes(builder, &mut statement.op);
            self.rebind(builder, &mut statement.results);
        }
        body.results.iter_mut().for_each(|result| *result = self.get(*result));
    }

    /// The same for the lambdas and branches of an operation.
    pub fn refresh_scopes(&mut self, builder: &mut Builder, op: &mut Op) {
        op.scopes_mut(|params, body| {
            self.rebind(builder, params);
            self.refresh(builder, body);
        });
    }

    /// Replaces each of these with a new variable of its type.
    pub fn rebind(&mut self, builder: &mut Builder, vars: &mut [Var]) {
        for var in vars {
            let fresh = builder.var(builder.ty(*var));
            self.0.insert(std::mem::replace(var, fresh), fresh.into());
        }
    }
}

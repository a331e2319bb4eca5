//! Collecting the adjoint of each variable. A zero stays unbuilt for as long as it can.

use super::Reverse;
use crate::ir::{Atom, Index, Var};

impl Reverse<'_> {
    /// Removes a variable's adjoint, and gives it.
    pub(super) fn take(&mut self, var: Var) -> Atom {
        self.adjoints.remove(&var).unwrap_or_else(|| self.code.zeros_like(var.into()))
    }

    pub(super) fn take_all(&mut self, vars: &[Var]) -> Vec<Atom> {
        vars.iter().map(|&var| self.take(var)).collect()
    }

    pub(super) fn take_present(&mut self, vars: &[Var]) -> Vec<Option<Atom>> {
        vars.iter().map(|var| self.adjoints.remove(var)).collect()
    }

    pub(super) fn set_all(&mut self, vars: &[Var], adjoints: &[Atom]) {
        self.adjoints.extend(vars.iter().copied().zip(adjoints.iter().copied()));
    }

    /// Undoes [`Self::take_present`].
    pub(super) fn put_back(&mut self, vars: &[Var], adjoints: &[Option<Atom>]) {
        self.adjoints.extend(vars.iter().zip(adjoints).filter_map(|(&var, &adjoint)| Some((var, adjoint?))));
    }

    /// Adds to the adjoint of `target`, if that is active.
    pub(super) fn add(&mut self, target: Atom, value: Atom) {
        let Some(var) = target.as_var().filter(|&var| self.active.has(var)) else { return };
        let sum = match self.adjoints.get(&var) {
            None => value,
            Some(&so_far) if self.code.ty(so_far).is_accumulator => self.code.add_at(so_far, &[], value),
            Some(&so_far) => self.code.add(so_far, value),
        };
        self.adjoints.insert(var, sum);
    }

    pub(super) fn add_all(&mut self, targets: &[Atom], values: &[Atom]) {
        targets.iter().zip(values).for_each(|(&target, &value)| self.add(target, value));
    }

    /// As [`Self::add`], to a part of an array and in time with the size of that part.
    pub(super) fn add_at(&mut self, target: Atom, indices: &[Index], value: Atom) {
        if let Some(var) = target.as_var().filter(|&var| self.active.has(var)) {
            let so_far = self.take(var);
            let sum = self.code.add_at(so_far, indices, value);
            self.adjoints.insert(var, sum);
        }
    }
}

//! Which values are in registers at one point. Any other that lives is in memory.

use crate::backend::jit::x86::code::Reg;
use crate::backend::jit::x86::registers::{COUNT, Physical, Set};

/// What an empty register has.
const NOTHING: Reg = Reg(u32::MAX);

#[derive(Clone)]
pub struct State {
    values: [Reg; COUNT],
    occupied: Set,
    /// Those whose values are in memory too.
    saved: Set,
}

impl Default for State {
    fn default() -> Self {
        Self { values: [NOTHING; COUNT], occupied: Set::default(), saved: Set::default() }
    }
}

impl State {
    pub fn occupied(&self) -> Set {
        self.occupied
    }

    pub fn find(&self, reg: Reg) -> Option<Physical> {
        self.values.iter().position(|&it| it == reg).map(|at| Physical(at as u8))
    }

    pub fn value_in(&self, register: Physical) -> Option<Reg> {
        self.occupied.has(register).then(|| self.values[usize::from(register.0)])
    }

    pub fn is_saved(&self, register: Physical) -> bool {
        self.saved.has(register)
    }

    /// Each register that has a value, with that.
    pub fn contents(&self) -> impl Iterator<Item = (Physical, Reg)> {
        self.occupied.iter().map(|register| (register, self.values[usize::from(register.0)]))
    }

    pub fn put(&mut self, register: Physical, reg: Reg, is_saved: bool) {
        self.values[usize::from(register.0)] = reg;
        self.occupied = self.occupied.with(register.into());
        self.saved = if is_saved { self.saved.with(register.into()) } else { self.saved.without(register.into()) };
    }

    /// Empties a register, and gives its value and whether that is in memory.
    pub fn take(&mut self, register: Physical) -> Option<(Reg, bool)> {
        let reg = self.value_in(register)?;
        (self.values[usize::from(register.0)], self.occupied) = (NOTHING, self.occupied.without(register.into()));
        Some((reg, self.is_saved(register)))
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(Reg) -> bool) {
        for register in self.occupied.iter() {
            if !keeps(self.values[usize::from(register.0)]) {
                self.take(register);
            }
        }
    }
}

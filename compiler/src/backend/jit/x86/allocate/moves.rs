//! Moving values between registers and memory, one at a time or many at once.

use iced_x86::Mnemonic::{Kmovq, Lea, Mov, Vmovaps, Vmovsd, Vmovups};
use rustc_hash::FxHashMap;

use super::Allocator;
use crate::backend::jit::x86::assemble::{Item, Operand};
use crate::backend::jit::x86::code::{Origin, Reg, Shape};
use crate::backend::jit::x86::registers::{Class, K0, Physical, RAX, Set};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Register(Physical),
    /// At this offset from the stack pointer.
    Stack(i32),
    /// At this offset in the pool. An integer is given too.
    Constant(i32, Option<i64>),
    /// The value is this offset plus the stack pointer.
    StackAddress(i32),
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub to: Location,
    pub from: Location,
    pub shape: Shape,
}

impl Location {
    pub fn in_memory(self, bytes: u8) -> Operand {
        match self {
            Self::Stack(offset) => Operand::stack(offset, bytes),
            Self::Constant(offset, _) => Operand::pool(offset, bytes),
            Self::Register(_) | Self::StackAddress(_) => unreachable!("{self:?} is not in memory"),
        }
    }

    fn register(self) -> Option<Physical> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }

    fn operand(self, bytes: u8) -> Operand {
        self.register().map_or_else(|| self.in_memory(bytes), |register| Operand::Register(register.named(bytes)))
    }

    /// The memory that is so many bytes on.
    fn later(self, bytes: i32) -> Self {
        match self {
            Self::Stack(offset) => Self::Stack(offset + bytes),
            Self::Constant(offset, _) => Self::Constant(offset + bytes, None),
            Self::Register(_) | Self::StackAddress(_) => unreachable!("{self:?} is not in memory"),
        }
    }
}

impl Move {
    fn needs_scratch(self) -> bool {
        self.to.register().is_none() && self.from.register().is_none()
    }
}

impl Allocator<'_> {
    /// Where a value is when it is in no register.
    pub(super) fn home(&mut self, reg: Reg) -> Location {
        match self.values[reg.index()] {
            (_, Origin::Constant(offset, integer)) => Location::Constant(offset, integer),
            (_, Origin::Frame(offset)) => Location::StackAddress(self.frame.own + offset),
            (shape, Origin::Computed) => {
                let slot = || self.frame.slot(shape.bytes, self.liveness.life(reg));
                Location::Stack(*self.slots[reg.index()].get_or_insert_with(slot))
            }
        }
    }

    pub(super) fn location(&mut self, reg: Reg) -> Location {
        self.state.find(reg).map_or_else(|| self.home(reg), Location::Register)
    }

    /// One to a register or from one. It leaves the flags as they are.
    pub(super) fn emit_move(&mut self, Move { to, from, shape }: Move) {
        if to == from {
            return;
        }
        let plainly = |mnemonic| Item::line(mnemonic, &[to.operand(shape.bytes), from.operand(shape.bytes)]);
        self.items.push(match (shape.class, to, from) {
            (_, _, Location::StackAddress(offset)) => Item::line(Lea, &[to.operand(8), Operand::stack(offset, 0)]),
            (Class::General, _, Location::Constant(_, Some(integer))) => {
                let bytes = if u32::try_from(integer).is_ok() { 4 } else { 8 };
                Item::line(Mov, &[to.operand(bytes), Operand::Immediate(integer)])
            }
            (Class::General, ..) => plainly(Mov),
            (Class::Mask, ..) => plainly(Kmovq),
            (Class::Vector, Location::Register(_), Location::Register(_)) => plainly(Vmovaps),
            (Class::Vector, ..) => plainly(if shape.bytes == 8 { Vmovsd } else { Vmovups }),
        });
    }

    /// Any one. `scratch` is a free register of its class, if there is one.
    fn emit_through(&mut self, step: Move, scratch: Option<Location>) {
        match scratch {
            _ if !step.needs_scratch() => self.emit_move(step),
            Some(scratch) => {
                self.emit_move(Move { to: scratch, ..step });
                self.emit_move(Move { from: scratch, ..step });
            }
            None => {
                for at in (0..step.shape.bytes.into()).step_by(8) {
                    let [to, from] = [step.to, step.from].map(|it| it.later(at));
                    self.emit_through(Move { to, from, shape: Shape::GENERAL }, Some(Location::Register(RAX)));
                }
            }
        }
    }

    /// Makes moves as if all read before any wrote.
    pub(super) fn emit_moves(&mut self, mut pending: Vec<Move>) {
        let named = pending.iter().flat_map(|it| [it.to, it.from]).filter_map(Location::register);
        let busy = named.fold(self.state.occupied(), |all, it| all.with(Set::from(it)));
        let free_vector = Class::Vector.allocatable(self.target).without(busy).first();
        let scratch =
            |step: Move| [Some(RAX), free_vector, Some(K0)][step.shape.class as usize].map(Location::Register);
        pending.retain(|it| it.to != it.from);
        let mut readers: FxHashMap<Location, usize> = FxHashMap::default();
        pending.iter().for_each(|it| *readers.entry(it.from).or_default() += 1);
        let writers: FxHashMap<Location, usize> = pending.iter().enumerate().map(|(at, it)| (it.to, at)).collect();
        let mut ready: Vec<usize> =
            (0..pending.len()).rev().filter(|&at| !readers.contains_key(&pending[at].to)).collect();
        let mut is_done = vec![false; pending.len()];
        while let Some(at) = ready.pop() {
            self.emit_through(pending[at], scratch(pending[at]));
            is_done[at] = true;
            let left = readers.get_mut(&pending[at].from).expect("it was counted");
            *left -= 1;
            ready.extend(writers.get(&pending[at].from).filter(|_| *left == 0));
        }
        // What is left are cycles, each of which goes round once one of its values has been put aside.
        for first in 0..pending.len() {
            if is_done[first] {
                continue;
            }
            let next = |&at: &usize| Some(writers[&pending[at].from]).filter(|&it| it != first);
            let cycle: Vec<usize> = std::iter::successors(Some(first), next).collect();
            let last = pending[cycle[cycle.len() - 1]];
            let is_busy = cycle.iter().any(|&at| pending[at].needs_scratch());
            let aside = scratch(last).filter(|_| !is_busy).unwrap_or_else(|| Location::Stack(self.frame.spare()));
            let others = cycle[..cycle.len() - 1].iter().map(|&at| pending[at]);
            for step in [Move { to: aside, ..last }].into_iter().chain(others).chain([Move { from: aside, ..last }]) {
                self.emit_through(step, scratch(step));
            }
            cycle.into_iter().for_each(|at| is_done[at] = true);
        }
    }
}

//! Moving values between registers and memory, one at a time or many at once.

use iced_x86::Mnemonic::{Kmovq, Lea, Mov, Vmovaps, Vmovsd, Vmovups};
use rustc_hash::FxHashMap;

use super::Allocator;
use crate::backend::jit::x86::assemble::{Item, Operand};
use crate::backend::jit::x86::code::{Origin, Reg, Shape};
use crate::backend::jit::x86::registers::{Class, Physical};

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

    fn operand(self, bytes: u8) -> Operand {
        if let Self::Register(register) = self {
            Operand::Register(register.named(bytes))
        } else {
            self.in_memory(bytes)
        }
    }
}

impl Move {
    fn needs_scratch(self) -> bool {
        !matches!(self.to, Location::Register(_)) && !matches!(self.from, Location::Register(_))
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

    /// It leaves the flags as they are.
    pub(super) fn emit_move(&mut self, step @ Move { to, from, shape }: Move) {
        if to == from {
            return;
        }
        if step.needs_scratch() {
            let scratch = Location::Register(shape.class.scratch(self.target));
            self.emit_move(Move { to: scratch, ..step });
            return self.emit_move(Move { from: scratch, ..step });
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

    /// Makes moves as if all read before any wrote.
    pub(super) fn emit_moves(&mut self, mut pending: Vec<Move>) {
        pending.retain(|it| it.to != it.from);
        let mut readers: FxHashMap<Location, usize> = FxHashMap::default();
        pending.iter().for_each(|it| *readers.entry(it.from).or_default() += 1);
        let writers: FxHashMap<Location, usize> = pending.iter().enumerate().map(|(at, it)| (it.to, at)).collect();
        let mut ready: Vec<usize> =
            (0..pending.len()).rev().filter(|&at| !readers.contains_key(&pending[at].to)).collect();
        let mut is_done = vec![false; pending.len()];
        while let Some(at) = ready.pop() {
            self.emit_move(pending[at]);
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
            let last @ Move { from, shape, .. } = pending[cycle[cycle.len() - 1]];
            let aside = match cycle.iter().any(|&at| pending[at].needs_scratch()) {
                true => Location::Stack(self.frame.spare()),
                false => Location::Register(shape.class.scratch(self.target)),
            };
            self.emit_move(Move { to: aside, from, shape });
            cycle[..cycle.len() - 1].iter().for_each(|&at| self.emit_move(pending[at]));
            self.emit_move(Move { from: aside, ..last });
            cycle.into_iter().for_each(|at| is_done[at] = true);
        }
    }
}

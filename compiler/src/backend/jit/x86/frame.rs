//! A routine's stack frame. From the stack pointer up, it has:
//!
//! ```text
//! arguments of calls │ the caller's stack pointer │ the routine's own │ spilled values │ saved registers
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use iced_x86::Mnemonic::{Add, And, Mov, Ret, Sub, Vzeroupper};

use super::assemble::{Item, Operand};
use super::code::Function;
use super::liveness::Life;
use super::registers::{CALLEE_SAVED, RAX, RSP, Set};

/// The offset of the caller's stack pointer from the routine's own part.
pub const CALLERS_STACK: i32 = -WORD;
const WORD: i32 = 8;
/// A call needs the first, and the second keeps each wide vector in one cache line.
const ALIGNMENTS: [i32; 2] = [16, 64];
/// A longer step, with the alignment after it, could pass over the guard page at the end of a stack.
const STRIDE: i32 = 4096 - 128;

pub struct Frame {
    /// The offset of the routine's own part.
    pub own: i32,
    size: i32,
    /// For each size of slot, the offsets of those so far, by the end of their latest value.
    slots: [BinaryHeap<Reverse<(u32, i32)>>; 4],
    /// The registers that have been given a value.
    pub used: Set,
    /// Whether any vector has more than 16 bytes.
    is_wide: bool,
    /// The offset of room for a vector, once that has been asked for.
    spare: Option<i32>,
}

fn aligned(offset: i32, alignment: i32) -> i32 {
    (offset + alignment - 1) & -alignment
}

impl Frame {
    pub fn new(function: &Function) -> Self {
        let is_wide = function.values.iter().any(|(shape, _)| shape.bytes > 16);
        let own = aligned(WORD * (function.most_stack_arguments as i32 + 1), ALIGNMENTS[usize::from(is_wide)]);
        let (slots, used, spare) = Default::default();
        Self { own, size: aligned(own + function.own_bytes as i32, WORD), slots, used, is_wide, spare }
    }

    fn grow(&mut self, bytes: i32) -> i32 {
        self.size = aligned(self.size, bytes) + bytes;
        self.size - bytes
    }

    /// The offset of room for any one value.
    pub fn spare(&mut self) -> i32 {
        let offset = self.spare.unwrap_or_else(|| self.grow(ALIGNMENTS[usize::from(self.is_wide)]));
        *self.spare.insert(offset)
    }

    /// The offset of so many bytes that no other value has during this one's life.
    pub fn slot(&mut self, bytes: u8, life: &Life) -> i32 {
        let order = bytes.ilog2() as usize - 3;
        let free = self.slots[order].peek_mut().filter(|it| it.0.0 < life.start).map(PeekMut::pop);
        let offset = free.map_or_else(|| self.grow(bytes.into()), |Reverse((_, offset))| offset);
        self.slots[order].push(Reverse((life.end, offset)));
        offset
    }

    /// The registers that the caller expects back, each with its place.
    fn saved(&self) -> impl Iterator<Item = [Operand; 2]> {
        let places = (self.size..).step_by(WORD as usize).map(|offset| Operand::stack(offset, 8));
        self.used.among(CALLEE_SAVED).iter().zip(places).map(|(it, place)| [Operand::Register(it.named(8)), place])
    }

    /// How far the stack pointer moves, which aligns it for calls. With wide vectors it then moves further.
    fn depth(&self) -> i32 {
        aligned(self.size + WORD * (self.saved().count() as i32 + 1), ALIGNMENTS[0]) - WORD
    }

    pub fn prologue(&self) -> Vec<Item> {
        let [rax, rsp] = [RAX, RSP].map(|it| Operand::Register(it.named(8)));
        let mut items = vec![Item::line(Mov, &[rax, rsp])];
        for _ in 0..self.depth() / STRIDE {
            items.push(Item::line(Sub, &[rsp, Operand::Immediate(STRIDE.into())]));
            items.push(Item::line(Mov, &[Operand::stack(0, 8), rax]));
        }
        items.push(Item::line(Sub, &[rsp, Operand::Immediate((self.depth() % STRIDE).into())]));
        items.extend(self.is_wide.then(|| Item::line(And, &[rsp, Operand::Immediate((-ALIGNMENTS[1]).into())])));
        items.push(Item::line(Mov, &[Operand::stack(self.own + CALLERS_STACK, 8), rax]));
        items.extend(self.saved().map(|[register, place]| Item::line(Mov, &[place, register])));
        items
    }

    /// Code that was compiled without AVX stalls while the upper halves of registers are in use.
    pub fn before_other_code(&self) -> Option<Item> {
        self.is_wide.then(|| Item::line(Vzeroupper, &[]))
    }

    pub fn epilogue(&self, status: i64) -> Vec<Item> {
        let mut items: Vec<Item> = self.saved().map(|operands| Item::line(Mov, &operands)).collect();
        let rsp = Operand::Register(RSP.named(8));
        items.push(match self.is_wide {
            true => Item::line(Mov, &[rsp, Operand::stack(self.own + CALLERS_STACK, 8)]),
            false => Item::line(Add, &[rsp, Operand::Immediate(self.depth().into())]),
        });
        items.push(Item::line(Mov, &[Operand::Register(RAX.named(4)), Operand::Immediate(status)]));
        items.extend(self.before_other_code().into_iter().chain([Item::line(Ret, &[])]));
        items
    }
}

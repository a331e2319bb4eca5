//! A routine's stack frame. From the stack pointer up, it has:
//!
//! ```text
//! arguments of calls │ a spare vector │ saved registers │ the caller's stack pointer │ the routine's own │ spilled values
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use iced_x86::Mnemonic::{And, Mov, Ret, Sub, Vzeroupper};

use super::assemble::{Item, Operand};
use super::code::Function;
use super::liveness::Life;
use super::registers::{CALLEE_SAVED, RAX, RSP, Set};

/// These offsets are from the routine's own part.
pub const CALLERS_STACK: i32 = -8;
const SAVED_REGISTERS: i32 = -64;
const SPARE: i32 = -128;
const ALIGNMENT: i32 = 64;
/// A larger frame must not step over the guard at the end of a stack.
const PAGE: i32 = 4096;

pub struct Frame {
    /// The offset of the routine's own part.
    pub own: i32,
    size: i32,
    /// For each size of slot, the offsets of those so far, by the end of their latest value.
    slots: [BinaryHeap<Reverse<(u32, i32)>>; 4],
    /// The registers that have been given a value.
    pub used: Set,
    /// Whether any vector has more than 16 bytes.
    pub is_wide: bool,
}

fn aligned(offset: i32, alignment: i32) -> i32 {
    (offset + alignment - 1) & -alignment
}

impl Frame {
    pub fn new(function: &Function) -> Self {
        let own = aligned(8 * function.most_stack_arguments as i32, ALIGNMENT) - SPARE;
        let is_wide = function.values.iter().any(|(shape, _)| shape.bytes > 16);
        Self { own, size: own + function.own_bytes as i32, slots: Default::default(), used: Set::default(), is_wide }
    }

    pub fn spare(&self) -> i32 {
        self.own + SPARE
    }

    /// The offset of so many bytes that no other value has during this one's life.
    pub fn slot(&mut self, bytes: u8, life: &Life) -> i32 {
        let slots = &mut self.slots[bytes.ilog2() as usize - 3];
        let offset = match slots.peek_mut().filter(|it| it.0.0 < life.start).map(PeekMut::pop) {
            Some(Reverse((_, offset))) => offset,
            None => {
                self.size = aligned(self.size, bytes.into()) + i32::from(bytes);
                self.size - i32::from(bytes)
            }
        };
        slots.push(Reverse((life.end, offset)));
        offset
    }

    /// The registers that the caller expects back, each with its place.
    fn saved(&self) -> impl Iterator<Item = [Operand; 2]> {
        let places = (self.own + SAVED_REGISTERS..).step_by(8).map(|offset| Operand::stack(offset, 8));
        self.used.among(CALLEE_SAVED).iter().zip(places).map(|(it, place)| [Operand::Register(it.named(8)), place])
    }

    pub fn prologue(&self) -> Vec<Item> {
        let [rax, rsp] = [RAX, RSP].map(|it| Operand::Register(it.named(8)));
        let mut items = vec![Item::line(Mov, &[rax, rsp])];
        for _ in 0..self.size / PAGE {
            items.push(Item::line(Sub, &[rsp, Operand::Immediate(PAGE.into())]));
            items.push(Item::line(Mov, &[Operand::stack(0, 8), rax]));
        }
        items.push(Item::line(Sub, &[rsp, Operand::Immediate((self.size % PAGE).into())]));
        items.push(Item::line(And, &[rsp, Operand::Immediate((-ALIGNMENT).into())]));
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
        items.push(Item::line(Mov, &[Operand::Register(RSP.named(8)), Operand::stack(self.own + CALLERS_STACK, 8)]));
        items.push(Item::line(Mov, &[Operand::Register(RAX.named(4)), Operand::Immediate(status)]));
        items.extend(self.before_other_code().into_iter().chain([Item::line(Ret, &[])]));
        items
    }
}

//! The part of the interface for lowering that only a GPU's back end has.
//!
//! Every address is then in the device's memory, and routines on the host load and store through a cache. On the device,
//! a routine has neither cells nor scratch memory, and gets its blocks from an arena of its thread's own.

use super::code::{Kind, Routine, Value};
use crate::scalar::Scalar;

/// The most threads that a group has. It has a power of two.
pub const MOST_THREADS: usize = 256;

/// What a kernel does with the memory at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    /// What it writes depends on what was there.
    Update,
}

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub value: Value,
    pub kind: Kind,
    pub access: Access,
}

/// What works on each of a launch's items. There may be fewer of those than items, and a kernel loops over the rest.
#[derive(Clone, Copy, Debug)]
pub enum Worker {
    /// A thread, which takes this many if there are more than enough to fill the device.
    Thread(Value),
    /// A group, with work for this many threads.
    Group(Value),
    /// A group of [`MOST_THREADS`].
    FullGroup,
}

#[derive(Clone, Copy, Debug)]
pub enum Coordinate {
    /// Within its group.
    Thread,
    Threads,
    Group,
    Groups,
}

/// An access to one element that other threads may have at the same time. *Bits* are unsigned, and of its size.
#[derive(Clone, Copy, Debug)]
pub enum Atomic {
    /// Gives the bits.
    Load,
    Store(Value),
    /// Writes the second bits if it has the first, and says whether it did.
    Swap(Value, Value),
    /// Adds a number of 4 or 8 bytes, and for an integer gives the bits that were there.
    Add(Value),
    /// Adds 1 to a `u64` and gives what was there, if the device [is coherent](DeviceBuilder::is_coherent).
    Ticket,
    /// Says whether this thread now has the lock for the offset, which many offsets share.
    TryLock,
    Unlock,
}

pub trait DeviceBuilder {
    fn declare_on_device(&mut self, name: &str, params: &[Kind], results: &[Kind]) -> Routine;
    /// Begins a kernel in the middle of a routine of the host, and gives its copies of the arguments.
    fn begin_kernel(&mut self, arguments: &[Argument]) -> Vec<Value>;
    /// Ends it, and launches it. A thread that fails stops, and the host fails once it next needs a value.
    fn launch(&mut self, arguments: &[Argument], items: Value, worker: Worker);
    /// On the host, into how many chunks to cut each of some segments so that their groups fill the device.
    fn chunks(&mut self, segments: Value, length: Value) -> Value;
    /// On the host, the most threads that a group will have.
    fn group_size(&mut self) -> Value;
    /// On the host, the value of a threshold that is not tuned by its name.
    fn threshold(&mut self, default: Value) -> Value;
    /// On either side, whether a group can wait for what another writes in the same launch.
    fn is_coherent(&mut self) -> Value;

    fn coordinate(&mut self, coordinate: Coordinate) -> Value;
    /// An array that a group shares. It is only for loads, stores and atomics of 4 or 8 bytes.
    fn shared(&mut self, ty: Scalar, count: usize) -> Value;
    /// A variable that is true at first, about which the device's compiler may assume nothing.
    fn volatile_flag(&mut self) -> Value;
    /// Every thread of a group must reach the same barriers, or all stop before them.
    fn barrier(&mut self);
    /// A thread that fails from here on, or has failed, goes on from the end of the attempt, towards the next barrier.
    fn begin_attempt(&mut self);
    fn end_attempt(&mut self);
    /// This thread counts as failed if any has, that it has since had a value from.
    fn notice_failure(&mut self);
    fn atomic(&mut self, atomic: Atomic, address: Value, offset: Value) -> Value;
}

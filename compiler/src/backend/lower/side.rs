//! Where a routine runs, and what lowering keeps only there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::device::SharedBins;
use super::scatter::OwnedRows;
use super::view::View;
use crate::backend::code::Value;
use crate::ir::{FunctionId, Var};

pub(super) enum Side<'p> {
    Cpu(Cpu<'p>),
    Host(Host),
    Thread(Thread<'p>),
}

/// A processor that has the arrays.
#[derive(Default)]
pub(super) struct Cpu<'p> {
    /// The position of the routine's instruction set among the builder's targets.
    pub target: usize,
    /// In a kernel that writes only some rows of a scatter's targets, those rows.
    pub owned_rows: Option<OwnedRows<'p>>,
    /// The least work for a chunk of each shared sweep inside a kernel, by its index. The kernel gets these from its
    /// caller, so that copies of a loop have the same code though each has its own tuning parameters.
    pub least_work: FxHashMap<Var, Value>,
}

/// The processor that launches a GPU's kernels.
#[derive(Default)]
pub(super) struct Host {
    /// The variables that anything reads. No other is worth fetching from the device.
    pub used: FxHashSet<Var>,
}

/// One of the threads of a GPU's kernel.
#[derive(Default)]
pub(super) struct Thread<'p> {
    /// The results of the program's globals that the thread was given.
    pub globals: FxHashMap<(FunctionId, usize), View>,
    /// The bins that it shares with other threads.
    pub bins: Vec<SharedBins<'p>>,
    /// The results of a group's scans, which are known before the iteration that binds them.
    pub foreseen: FxHashMap<Var, View>,
}

/// What a routine is compiled for. A function that both call has a routine for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Processor {
    Cpu,
    Gpu,
}

impl<'p> Side<'p> {
    pub fn processor(&self) -> Processor {
        if self.is_thread() { Processor::Gpu } else { Processor::Cpu }
    }

    pub fn is_cpu(&self) -> bool {
        matches!(self, Self::Cpu(_))
    }

    pub fn is_host(&self) -> bool {
        matches!(self, Self::Host(_))
    }

    pub fn is_thread(&self) -> bool {
        matches!(self, Self::Thread(_))
    }

    pub fn cpu(&self) -> &Cpu<'p> {
        let Self::Cpu(cpu) = self else { unreachable!("only a CPU's loops have threads, lanes and tiles") };
        cpu
    }

    pub fn cpu_mut(&mut self) -> &mut Cpu<'p> {
        let Self::Cpu(cpu) = self else { unreachable!("only a CPU's loops have threads, lanes and tiles") };
        cpu
    }

    pub fn host(&self) -> &Host {
        let Self::Host(host) = self else { unreachable!("only a GPU's host launches kernels") };
        host
    }

    pub fn thread(&self) -> &Thread<'p> {
        let Self::Thread(thread) = self else { unreachable!("this is lowered only inside a GPU's kernel") };
        thread
    }

    pub fn thread_mut(&mut self) -> &mut Thread<'p> {
        let Self::Thread(thread) = self else { unreachable!("this is lowered only inside a GPU's kernel") };
        thread
    }
}

//! Routines as lists of steps, which cost little to make and keep until their machine code is wanted.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::backend::code::{Builtin, Holder, Job, Kind, Routine, Value};
use crate::ir::ScalarOp;

pub type Operands = SmallVec<[Value; 2]>;

/// Every routine of a program, and the data that they point to.
#[derive(Default)]
pub struct Recording {
    pub routines: Vec<Body>,
    /// Each piece stays where it is for as long as this lives.
    data: FxHashMap<Vec<u8>, Box<[u64]>>,
}

/// A routine. It takes the context, its parameters and, if it has results, the address of cells for them. It gives a
/// status, as the runtime expects of those that it calls.
#[derive(Default)]
pub struct Body {
    pub name: String,
    pub params: Vec<Kind>,
    pub results: Vec<Kind>,
    /// The parameters come first.
    pub locals: Vec<Local>,
    pub steps: Vec<Step>,
    pub holders: usize,
    pub scratch_bytes: usize,
    /// The routines that it calls or runs, each with whether it may do that many times.
    pub callees: Vec<(Routine, bool)>,
    /// Whether it has a loop, or is part of a recursion.
    pub repeats: bool,
}

#[derive(Clone, Copy)]
pub struct Local {
    pub kind: Kind,
    pub is_assigned: bool,
}

/// The address of a message as the runtime reads it, and its values, with a place in the scratch memory for them.
pub struct Message {
    pub pieces: usize,
    pub values: Operands,
    pub scratch: usize,
}

/// Each is the method of [`CodeBuilder`](crate::backend::code::CodeBuilder) with a like name.
pub enum Step {
    Define(usize, Expression),
    Assign(usize, Value),
    /// One with no result.
    Builtin(Builtin, Operands),
    /// The results are the locals from `first` on. They pass through the scratch memory.
    Call {
        routine: Routine,
        arguments: Operands,
        first: usize,
        scratch: usize,
    },
    /// The function's message passes through the scratch memory.
    CallForeign {
        function: Box<str>,
        arguments: Operands,
        origin: Value,
        scratch: usize,
    },
    Run(Box<Job>),
    Return(Operands),
    If(Value),
    Else,
    EndIf,
    For {
        index: usize,
        start: Value,
        end: Value,
        step: usize,
    },
    While,
    BreakUnless(Value),
    EndLoop,
    FailUnless(Value, Message),
    Print(Message),
    /// Of a scalar or a vector.
    Store {
        address: Value,
        offset: Value,
        value: Value,
    },
    StoreCell {
        cells: Value,
        at: usize,
        value: Value,
    },
    Hold(Holder, Value),
    Release(Holder),
}

/// What a new local is. Its kind tells the rest.
pub enum Expression {
    Copy(Value),
    Scalar(ScalarOp, Operands),
    Builtin(Builtin, Operands),
    Static(usize),
    Scratch(usize),
    Load {
        address: Value,
        offset: Value,
    },
    Advance {
        address: Value,
        offset: Value,
    },
    LoadCell {
        cells: Value,
        at: usize,
    },
    Held(Holder),
    Vector(Operands),
    Lane(Value, usize),
    /// The lower lanes for 0, and the upper for 1.
    Half(Value, usize),
    Shuffle([Value; 2], Box<[u8]>),
    Join([Value; 2]),
    Any(Value),
    Bits(Value),
    Lanewise(ScalarOp, Operands),
}

impl Body {
    pub fn kind(&self, value: Value) -> Kind {
        value.kind(|local| self.locals[local].kind)
    }
}

impl Recording {
    /// The address of a lasting copy of some bytes. It is aligned for any scalar.
    pub fn keep(&mut self, bytes: Vec<u8>) -> usize {
        let word = |chunk: &[u8]| u64::from_ne_bytes(std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(0)));
        let words = self.data.entry(bytes).or_insert_with_key(|bytes| bytes.chunks(8).map(word).collect());
        words.as_ptr().expose_provenance()
    }

    /// The routines that calls of `roots` may reach, each with whether any of its code may run many times in one.
    pub fn reached_from(&self, roots: &[Routine]) -> Vec<(Routine, bool)> {
        let mut reached = FxHashMap::default();
        let mut pending: Vec<(Routine, bool)> = roots.iter().map(|&root| (root, false)).collect();
        while let Some((Routine(at), is_repeated)) = pending.pop() {
            if reached.get(&at).is_none_or(|&was_repeated: &bool| is_repeated && !was_repeated) {
                reached.insert(at, is_repeated);
                pending.extend(self.routines[at].callees.iter().map(|&(it, often)| (it, often || is_repeated)));
            }
        }
        reached.into_iter().map(|(at, is_repeated)| (Routine(at), is_repeated || self.routines[at].repeats)).collect()
    }
}

//! Routines as lists of simple steps, which cost little to make and keep until their machine code is wanted.
//!
//! Each step is about one instruction. The recorder has spelt out everything else, so a code generator knows nothing of
//! the runtime or of Futhark's arithmetic.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::backend::code::{Kind, Routine, Value};
use crate::ir::ScalarOp;
use crate::scalar::Scalar;

pub type Operands = SmallVec<[Value; 2]>;

/// Every routine of a program, and the data that they point to.
#[derive(Default)]
pub struct Recording {
    pub routines: Vec<Body>,
    /// The number of the instruction set that the steps are for.
    pub target: usize,
    /// Each piece stays where it is for as long as this lives.
    data: FxHashMap<Vec<u8>, Box<[u64]>>,
}

/// A routine. It gives a status, as the runtime expects of those that it calls.
#[derive(Default)]
pub struct Body {
    pub name: String,
    /// The context, the routine's own parameters and, if it has results, the address of cells for them.
    pub params: Vec<Kind>,
    /// The parameters come first.
    pub locals: Vec<Local>,
    /// After these the status is 0.
    pub steps: Vec<Step>,
    /// [`Step::Fail`] goes to these, which use no local of the others. After them the status is 1.
    pub clean_up: Vec<Step>,
    pub frame_bytes: usize,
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

/// What code may call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// One of those that are linked together, by its number.
    Routine(usize),
    Builtin(String),
    Registered(String),
}

/// The address that is `offset` times `size` bytes past another. The size is 1, 2, 4 or 8.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub offset: Value,
    pub size: usize,
}

pub enum Step {
    Define(usize, Expression),
    Assign(usize, Value),
    /// Of a scalar or a vector.
    Store(Place, Value),
    /// Of the vector's lanes that the mask has: side by side, or else each at its offset.
    StoreMasked(Box<Masked>, Value),
    Prefetch(Value),
    Call(Box<Call>),
    Fail,
    If {
        condition: Value,
        is_rare: bool,
    },
    Else,
    EndIf,
    Loop,
    BreakUnless(Value),
    EndLoop,
}

pub struct Call {
    pub callee: Symbol,
    pub arguments: Vec<Value>,
    pub result: Option<usize>,
}

/// The elements that some lanes reach, on a target with predicates.
pub struct Masked {
    pub address: Value,
    pub offsets: Option<Value>,
    pub mask: Value,
}

/// What a new local is. Its kind tells the rest.
pub enum Expression {
    Copy(Value),
    /// The first operand's type says whether they are signed. None of these can trap:
    /// - Comparisons, `Select`, `Reinterpret`, `Add`, `Subtract`, `Multiply` and `Negate`.
    /// - On integers: logic, `Min`, `Max`, `Quotient` and `Remainder` by neither 0 nor -1. A shift is by less than the
    ///   width, and only one to the left is of under 32 bits. `MultiplyHigh` and the counts of bits are of `u64`.
    /// - On `f32` and `f64`: `Divide`, `Sqrt`, `Abs`, `CopySign`, `Fma` and the roundings. `Min` and `Max` may give
    ///   anything for a NaN, and `IsNan` says whether either of two operands is one.
    /// - `Convert` between integers, between floats, or between a float and an `i32` or `i64` that can hold it.
    Scalar(ScalarOp, Operands),
    /// The address of a byte of the routine's frame.
    Frame(usize),
    Address(Place),
    Symbol(Box<Symbol>),
    Load(Place),
    LoadMasked(Box<Masked>),
    Vector(Operands),
    Lane(Value, usize),
    /// The lower lanes for 0, and the upper for 1.
    Half(Value, usize),
    Shuffle([Value; 2], Box<[u8]>),
    Join([Value; 2]),
    /// Takes a vector and a mask.
    Compress([Value; 2]),
    Any(Value),
    Bits(Value),
    MultiplyHalves([Value; 2]),
    /// One that the target has an instruction for. A shift may be by a scalar `u32`.
    Lanewise(ScalarOp, Operands),
}

/// The type that a machine has for a kind's scalars or lanes.
pub fn machine_type(kind: Kind) -> Scalar {
    if let Kind::Scalar(ty) | Kind::Vector(ty, _) = kind { ty } else { Scalar::I64 }
}

impl Body {
    pub fn kind(&self, value: Value) -> Kind {
        value.kind(|local| self.locals[local].kind)
    }
}

impl Recording {
    pub fn new(target: usize) -> Self {
        Self { target, ..Self::default() }
    }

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

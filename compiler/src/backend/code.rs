//! The one interface that lowering talks to.
//!
//! Any routine can fail. It then releases what its holders hold, and its caller fails too.

use super::device_code::DeviceBuilder;
use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

/// The type of a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Scalar(Scalar),
    /// This many numbers, which is a power of two that fits in a register. An `f16` is only moved.
    Vector(Scalar, usize),
    /// The address of such elements.
    Address(Scalar),
    /// A reference-counted block, or none for memory that must not be written or freed.
    Block,
    /// The address of 8-byte cells, each with a value of any kind.
    Cells,
    Text,
}

/// An operand. A local can be used until the end of the branch or loop in which it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Constant(Constant),
    Local(usize),
    /// No block, or no address.
    Null,
}

/// A place for one reference to a block. It is empty when its routine starts, and must be when that ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holder(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Routine(pub usize);

/// What the back end should know of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopHint {
    None,
    /// It is as wide as it should be, or runs too few times to be worth widening.
    AsWritten,
    /// A thread should have the loads of several iterations under way at once.
    Unrolled,
}

/// A part of a message.
#[derive(Clone, Copy, Debug)]
pub enum Fragment<'t> {
    Text(&'t str),
    Scalar(Value),
}

/// The functions of the runtime that compiled code may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// The product of two sizes, or -1 if it overflows.
    Times,
    /// Takes a number of elements, their size and the text of a place, and gives a new block or fails.
    Allocate,
    /// As `Allocate`, but gives zeros that last as long as the context, and to which there is no reference.
    Zeros,
    /// Takes an unshared block and a smaller number of bytes, and gives the block that replaces it.
    Shrink,
    /// The address of a block's elements.
    Elements(Scalar),
    /// Adds a reference to a block.
    Retain,
    /// Whether a block has exactly one reference.
    IsSole,
    /// Takes a destination, a source and a number of bytes. The two may overlap.
    Copy,
    /// Takes an address, which may be anywhere, and hints that it will soon be used.
    Prefetch,
    /// Takes scratch memory, the address of a row, an index, the row's length, a number of elements and their size.
    /// It gives an address from which that many can be loaded: those from the index on, with zeros outside the row.
    Window(Scalar),
    /// Takes an address and an element's size, and gives the position of the first element that isn't zero.
    FirstSet,
    /// The block of a global, or none while threads share it and can't count references.
    Unshared,
    /// The cells of the context's globals.
    Globals,
    /// Takes the number of a tuning parameter and a default.
    Tunable,
    /// Takes the text of a place, and fails if the stack is nearly used up.
    CheckStack,
    /// Into how many chunks to cut a loop, which is at least 1. It takes the most that there may be, the loop's work
    /// as an `f64`, the work that a chunk adds, and the least work for a chunk. It depends on nothing else but the
    /// number of threads.
    Chunks,
    /// Takes a truth value and two addresses, and gives the first if it holds and else the second, with no branch.
    Either(Scalar),
    /// Takes cells and a number, and gives the cells from that one on.
    CellsFrom,
    /// The cells in a block.
    CellsIn,
    /// Gives the time if the context is profiling.
    BeginLoop,
    /// Takes that time and the text of a place, which is charged with the time since.
    EndLoop,
    /// Has the BLAS multiply two matrices that some cells describe, or fails.
    Product,
}

impl Builtin {
    pub fn result(self) -> Option<Kind> {
        match self {
            Self::Times | Self::Tunable | Self::FirstSet | Self::Chunks | Self::BeginLoop => Some(Kind::I64),
            Self::Allocate | Self::Zeros | Self::Shrink | Self::Unshared => Some(Kind::Block),
            Self::Elements(element) | Self::Window(element) | Self::Either(element) => Some(Kind::Address(element)),
            Self::IsSole => Some(Kind::Scalar(Scalar::Bool)),
            Self::Globals | Self::CellsFrom | Self::CellsIn => Some(Kind::Cells),
            Self::Retain | Self::Copy | Self::Prefetch | Self::CheckStack | Self::EndLoop | Self::Product => None,
        }
    }
}

impl Kind {
    pub const I64: Self = Self::Scalar(Scalar::I64);

    /// The type of a scalar or a lane, or of what an address points to.
    pub fn element(self) -> Scalar {
        let (Self::Scalar(ty) | Self::Vector(ty, _) | Self::Address(ty)) = self else {
            unreachable!("{self:?} has none")
        };
        ty
    }

    pub fn lanes(self) -> usize {
        let Self::Vector(_, lanes) = self else { unreachable!("{self:?} is not a vector") };
        lanes
    }

    /// Zero, false or null.
    pub fn zero(self) -> Value {
        match self {
            Self::Scalar(ty) => Value::Constant(Constant { ty, bits: 0 }),
            _ => Value::Null,
        }
    }
}

impl Value {
    pub const ZERO: Self = Self::size(0);
    pub const ONE: Self = Self::size(1);
    pub const TRUE: Self = Self::Constant(Constant::bool(true));

    pub fn kind(self, of_local: impl FnOnce(usize) -> Kind) -> Kind {
        match self {
            Self::Constant(constant) => Kind::Scalar(constant.ty),
            Self::Local(local) => of_local(local),
            Self::Null => Kind::Block,
        }
    }

    pub fn as_constant(self) -> Option<Constant> {
        if let Self::Constant(constant) = self { Some(constant) } else { None }
    }

    /// The value of a constant that is not negative.
    pub fn as_size(self) -> Option<usize> {
        if let Self::Constant(constant) = self { constant.to_integer().try_into().ok() } else { None }
    }

    /// An `i64`.
    pub const fn size(value: usize) -> Self {
        Self::Constant(Constant { ty: Scalar::I64, bits: value as u64 })
    }
}

/// A loop that threads share. Each chunk is one call of a routine that takes `shared`, its own cells, a start and an end.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub routine: Routine,
    pub shared: Value,
    /// Those of the first chunk, which the others' follow.
    pub own: Value,
    pub own_cells: usize,
    pub count: Value,
    pub chunks: Value,
    /// Every start is a multiple of this. There are no more chunks than whole grains.
    pub grain: Value,
}

/// Vectors, each in one register. A *mask* has signed integers, each with all of its bits set or none.
pub trait VectorBuilder {
    /// The target of every kernel that could have versions, if the code is for one machine.
    fn only_target(&self) -> Option<usize> {
        None
    }
    /// Takes a scalar for each lane.
    fn vector(&mut self, lanes: &[Value], ty: Scalar) -> Value;
    fn lane(&mut self, vector: Value, lane: usize) -> Value;
    /// The lower and the upper lanes.
    fn halves(&mut self, vector: Value) -> [Value; 2];
    /// A vector of the same type as two others, with the lanes at `picks` among all of theirs.
    fn shuffle(&mut self, vectors: [Value; 2], picks: &[usize]) -> Value;
    fn join(&mut self, halves: [Value; 2]) -> Value;
    /// The address may be of any type with the size of `ty`, or of any at all if the offset is the constant 0.
    fn load_vector(&mut self, address: Value, offset: Value, ty: Scalar, lanes: usize) -> Value;
    fn store_vector(&mut self, address: Value, offset: Value, vector: Value);
    /// A mask with one truth value in all lanes.
    fn uniform_mask(&mut self, holds: Value, ty: Scalar, lanes: usize) -> Value;
    fn any(&mut self, mask: Value) -> Value;
    /// A `u64` with a bit for each lane of a mask, from the lowest on.
    fn bits(&mut self, mask: Value) -> Value;
    fn predicated(&mut self) -> &mut dyn PredicateBuilder {
        unreachable!("none of its targets has predicates")
    }
    /// Any other operation whose operands and result have one type, if the target has an instruction for it.
    fn instruction(&mut self, _op: ScalarOp, _operands: &[Value]) -> Option<Value> {
        None
    }
    /// The whole products of the low 32 bits of two vectors of `u64`, if the target has an instruction for that.
    fn multiply_halves(&mut self, _operands: [Value; 2]) -> Option<Value> {
        None
    }
    /// One of these, with a result of type `ty`:
    /// - `Add`, `Subtract`, `Multiply`, `Negate`, and for floats `Divide` and `Sqrt`.
    /// - For integers `And`, `Or`, `Xor`, `Not`, `Quotient` by a positive constant, and shifts by less than the width.
    /// - A comparison, which gives a mask as wide as its operands, and `Select`, which takes one.
    /// - `Reinterpret`, as lanes of any size, and `Convert` to at most twice or at least half the size. A float must be in range.
    fn lanewise(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value;
}

/// Instructions that touch memory only for the lanes of a mask, and load zeros in the others.
///
/// Offsets are signed integers of 32 or 64 bits, and the last two take elements of those sizes.
pub trait PredicateBuilder {
    fn load_masked(&mut self, address: Value, mask: Value, ty: Scalar) -> Value;
    fn store_masked(&mut self, address: Value, mask: Value, vector: Value);
    /// A narrower element needs offsets of 64 bits, and comes in the low bits of a `u32`.
    fn gather(&mut self, address: Value, offsets: Value, mask: Value) -> Value;
    /// The lanes are written in order.
    fn scatter(&mut self, address: Value, offsets: Value, mask: Value, vector: Value);
    /// The lanes of the mask, moved down to be the first.
    fn compress(&mut self, vector: Value, mask: Value) -> Value;
}

/// Makes routines, each from its first instruction to its last. One may be made in the middle of another.
pub trait CodeBuilder: VectorBuilder {
    fn device(&mut self) -> &mut dyn DeviceBuilder {
        unreachable!("only a GPU's back end has a device")
    }

    /// The name is for people, and may be any text.
    fn declare(&mut self, name: &str, params: &[Kind], results: &[Kind]) -> Routine;
    /// Gives the parameters. Only a dispatcher or a routine for a target may call one for that target.
    fn begin_routine(&mut self, routine: Routine, target: usize) -> Vec<Value>;
    /// Asks that a routine is not inlined. Nothing may call it before it ends.
    fn keep_apart(&mut self, _routine: Routine) {}
    /// Makes a routine that calls the best that the machine can run of `versions`, which has one for each target.
    fn dispatch(&mut self, routine: Routine, versions: &[Routine]);
    /// If chunks fail, the failure is that of the first.
    fn run(&mut self, job: &Job);
    fn end_routine(&mut self, results: &[Value]);
    fn call(&mut self, routine: Routine, arguments: &[Value]) -> Vec<Value>;
    /// Calls a user's C function, with a place for its message after `arguments`. `origin` begins a failure's message.
    fn call_foreign(&mut self, function: &str, arguments: &[Value], origin: &str);
    /// Gives null if the builtin has no result.
    fn builtin(&mut self, builtin: Builtin, arguments: &[Value]) -> Value;

    fn begin_if(&mut self, condition: Value);
    /// The same for a condition that seldom holds.
    fn begin_rare_if(&mut self, condition: Value) {
        self.begin_if(condition);
    }
    fn begin_else(&mut self);
    fn end_if(&mut self);
    /// Begins a loop from `start` to below `end`, and gives its index. `end - 1 + step` must not overflow.
    fn begin_for(&mut self, start: Value, end: Value, step: usize, hint: LoopHint) -> Value;
    /// Begins a loop that only [`Self::break_unless`] ends.
    fn begin_while(&mut self);
    fn break_unless(&mut self, condition: Value);
    fn end_loop(&mut self);
    fn fail_unless(&mut self, condition: Value, message: &[Fragment<'_>]);
    /// Writes to the context's log.
    fn print(&mut self, message: &[Fragment<'_>]);

    /// A local that may be assigned to. As an operand, it is what was last assigned.
    fn variable(&mut self, kind: Kind, initial: Value) -> Value;
    fn assign(&mut self, variable: Value, value: Value);
    /// Arithmetic, a comparison or a cast, with a result of type `ty`.
    fn scalar(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value;
    fn text(&mut self, text: &str) -> Value;
    /// The address of static data, which has at least one element.
    fn table(&mut self, elements: &[Constant]) -> Value;
    /// Room for so many elements or cells, which lasts as long as a local. `kind` is that of its address.
    fn scratch(&mut self, kind: Kind, count: usize) -> Value;

    /// Offsets are in elements.
    fn load(&mut self, address: Value, offset: Value) -> Value;
    fn store(&mut self, address: Value, offset: Value, value: Value);
    /// Writes so many elements side by side: one scalar, or those at an address that they don't overlap. It says no,
    /// and emits nothing, if a plain loop would be as good.
    fn store_run(&mut self, _to: Value, _from: Value, _count: Value) -> bool {
        false
    }
    /// The result may be anywhere, if nothing is then loaded or stored there.
    fn advance(&mut self, address: Value, offset: Value) -> Value;
    fn load_cell(&mut self, cells: Value, at: usize, kind: Kind) -> Value;
    fn store_cell(&mut self, cells: Value, at: usize, kind: Kind, value: Value);

    fn holder(&mut self) -> Holder;
    /// The block that is there now.
    fn held(&mut self, holder: Holder) -> Value;
    /// Overwrites a holder, and counts nothing.
    fn hold(&mut self, holder: Holder, block: Value);
    /// Gives up the holder's reference, if it has one.
    fn release(&mut self, holder: Holder);
}

//! The one interface that lowering talks to.
//!
//! Any routine can fail. It then releases what its holders hold, and its caller fails too.

use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

/// The type of a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Scalar(Scalar),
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
    /// Takes an unshared block and a smaller number of bytes, and gives the block that replaces it.
    Shrink,
    /// The address of a block's elements.
    Elements(Scalar),
    /// Adds a reference to a block.
    Retain,
    /// Whether a block has exactly one reference.
    IsSole,
    /// Takes a destination, a source and a number of bytes.
    Copy,
    /// The cells of the context's globals.
    Globals,
    /// Takes the number of a tuning parameter and a default.
    Tunable,
    /// Takes the text of a place, and fails if the stack is nearly used up.
    CheckStack,
}

impl Builtin {
    pub fn result(self) -> Option<Kind> {
        match self {
            Self::Times | Self::Tunable => Some(Kind::I64),
            Self::Allocate | Self::Shrink => Some(Kind::Block),
            Self::Elements(element) => Some(Kind::Address(element)),
            Self::IsSole => Some(Kind::Scalar(Scalar::Bool)),
            Self::Globals => Some(Kind::Cells),
            Self::Retain | Self::Copy | Self::CheckStack => None,
        }
    }
}

impl Kind {
    pub const I64: Self = Self::Scalar(Scalar::I64);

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

    /// An `i64`.
    pub const fn size(value: usize) -> Self {
        Self::Constant(Constant { ty: Scalar::I64, bits: value as u64 })
    }
}

/// Makes routines, one at a time and each from its first instruction to its last.
pub trait CodeBuilder {
    /// The name is for people, and may be any text.
    fn declare(&mut self, name: &str, params: &[Kind], results: &[Kind]) -> Routine;
    /// Gives the parameters.
    fn begin_routine(&mut self, routine: Routine) -> Vec<Value>;
    fn end_routine(&mut self, results: &[Value]);
    fn call(&mut self, routine: Routine, arguments: &[Value]) -> Vec<Value>;
    /// Gives null if the builtin has no result.
    fn builtin(&mut self, builtin: Builtin, arguments: &[Value]) -> Value;

    fn begin_if(&mut self, condition: Value);
    fn begin_else(&mut self);
    fn end_if(&mut self);
    /// Begins a loop from 0 to below `bound`, and gives its index.
    fn begin_for(&mut self, bound: Value) -> Value;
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

    /// Offsets are in elements.
    fn load(&mut self, address: Value, offset: Value) -> Value;
    fn store(&mut self, address: Value, offset: Value, value: Value);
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

//! Machine code for x86-64 with AVX2 or AVX-512, whose registers Cranelift can't use.
//!
//! ```text
//! recording ▶ select ▶ prune ▶ liveness ▶ allocate ▶ assemble
//! ```
//!
//! Control flow stays a tree of branches and loops throughout, so every stage is a walk or two.

mod allocate;
mod assemble;
mod code;
mod frame;
mod graph;
mod liveness;
mod prune;
mod registers;
mod select;

pub use self::assemble::prepare;
use super::machine::Compiled;
use super::recording::Body;

/// `target` is the number of AVX2 or AVX-512.
pub fn compile(body: &Body, target: usize) -> Result<Compiled, String> {
    let (mut function, pool) = select::select(body, target);
    prune::prune(&mut function);
    let liveness = liveness::Liveness::of(&mut function);
    assemble::assemble(&allocate::allocate(&function, &liveness, target), pool, target)
}

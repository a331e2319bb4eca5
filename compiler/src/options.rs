//! What a caller may choose.

use crate::dispatch;
use crate::elaborate::Derivation;
use crate::platform::{Backend, CApi};

/// How to compile a program.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether to check even the code that is marked `#[unsafe]`.
    pub safe: bool,
    /// Functions of the main file to treat as entry points, besides those that are.
    pub entries: Vec<String>,
    /// Entry points that get a `vjp` and a `jvp` entry, besides those that are marked `#[differentiable]`.
    pub differentiable: Vec<String>,
    /// An entry to derive, which is then the program's only one.
    pub derivation: Option<Derivation>,
    /// The generation of the C API to offer.
    pub c_api: CApi,
    /// Where the code runs.
    pub backend: Backend,
    /// Whether to leave every loop as it is written, with no fusion and no vectors, and to turn Cranelift's optimiser off.
    pub unoptimised: bool,
    /// One of [`PASSES`](crate::watch::PASSES). The explanation is then the IR after it.
    pub print_ir: Option<String>,
    /// Whether a program on the JIT keeps what it takes to write its entries as C later.
    pub keeps_blueprint: bool,
    /// The foreign code that may do the work of function symbols.
    pub dispatch: dispatch::Options,
}

//! The instruction sets of CPUs.

use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

/// An instruction set that a routine may have a version for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub name: &'static str,
    /// With 0, every loop is scalar.
    pub vector_bytes: usize,
    pub vector_registers: usize,
    pub has_predicates: bool,
}

impl Target {
    /// Whether a [`PredicateBuilder`](super::code::PredicateBuilder) takes such vectors.
    pub fn predicates(self, ty: Scalar, lanes: usize) -> bool {
        self.has_predicates && lanes >= 8 && ty.size() * lanes >= 16
    }

    /// Whether [`VectorBuilder::instruction`](super::code::VectorBuilder::instruction) has one for such vectors.
    pub fn has_instruction(self, op: ScalarOp, ty: Scalar, lanes: usize) -> bool {
        let is_everywhere = ty.is_integer() && ty.size() < 8;
        match op {
            _ if self.vector_bytes < 32 || ty.size() * lanes < 16 => false,
            Round | Floor | Ceil | Fma => true,
            Min | Max => is_everywhere || self.has_predicates,
            Abs => ty.is_signed() && (is_everywhere || self.has_predicates),
            _ => false,
        }
    }
}

/// The number by which x86's instructions that compare, round or take a range are told which operation to do.
pub fn immediate(op: ScalarOp) -> u8 {
    match op {
        Equal => 0,
        Less => 1,
        LessEqual => 2,
        NotEqual | Min => 4,
        Max => 5,
        Round => 8,
        Floor => 9,
        Ceil => 10,
        _ => unreachable!("{op:?} has an instruction of its own"),
    }
}

/// Positions in [`TARGETS`].
pub const BASELINE: usize = 0;
pub const AVX2: usize = 1;
pub const AVX512: usize = 2;

/// The first runs on any machine. The last takes its place in a build for one of the wider two.
pub const TARGETS: [Target; 4] = [
    Target { name: "baseline", vector_bytes: 16, vector_registers: 16, has_predicates: false },
    Target { name: "avx2", vector_bytes: 32, vector_registers: 16, has_predicates: false },
    Target { name: "avx512", vector_bytes: 64, vector_registers: 32, has_predicates: true },
    Target { name: "scalar", vector_bytes: 0, vector_registers: 0, has_predicates: false },
];

/// The number of the widest instruction set that this machine has and `BINDGEN_FUT_INSTRUCTION_SET` allows: 0 for the
/// baseline, 1 for AVX2 and 2 for AVX-512. `fut_find_instruction_set` in the runtime makes the same choice.
pub fn widest_target() -> usize {
    #[cfg(target_arch = "x86_64")]
    let widest = {
        macro_rules! has {
            ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        let has_avx2 = has!("avx2", "fma", "bmi1", "bmi2", "popcnt");
        usize::from(has_avx2) + usize::from(has_avx2 && has!("avx512f", "avx512dq", "avx512bw", "avx512vl"))
    };
    #[cfg(not(target_arch = "x86_64"))]
    let widest = 0;
    let limit = std::env::var("BINDGEN_FUT_INSTRUCTION_SET").unwrap_or_default();
    TARGETS.iter().position(|it| it.name == limit).map_or(widest, |most| widest.min(most))
}

//! The operations of the IR.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Atom, Body, Foreign, FunctionId, Lambda, Sweep};
use crate::scalar::Scalar;

/// Counts, sizes and indices are `i64`, and counts are never negative. Where several arrays go in together, they have
/// the same outer size.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    Scalar(ScalarOp, Vec<Atom>),
    /// Fails with a message unless the condition holds. It has no results.
    Check {
        condition: Atom,
        message: Vec<Piece>,
    },
    /// Prints a line to the context's log. It has no results.
    Trace(Vec<Piece>),
    /// Its operand, about which no pass may assume anything.
    Opaque(Atom),
    /// The `i64` that the context's configuration has under this name, or else `default`.
    Tunable {
        name: String,
        default: Atom,
    },
    /// One result of one of the program's `globals`.
    Global {
        function: FunctionId,
        result: usize,
    },
    Call(FunctionId, Vec<Atom>),
    Foreign(Box<Foreign>),
    If {
        condition: Atom,
        then: Body,
        otherwise: Body,
    },
    /// The body takes the index, which has the type of `bound`, and the carried values; it gives their next values,
    /// whose shapes may differ. A negative bound is no iterations.
    For {
        bound: Atom,
        initial: Vec<Atom>,
        body: Lambda,
    },
    /// Both lambdas take the carried values.
    While {
        initial: Vec<Atom>,
        condition: Lambda,
        body: Lambda,
    },

    Size {
        array: Atom,
        axis: usize,
    },
    /// At least one scalar, or arrays of one shape.
    Stack(Vec<Atom>),
    /// `0`, `1` and so on, as `i64`.
    Iota(Atom),
    /// Copies of a scalar or an array.
    Replicate {
        count: Atom,
        value: Atom,
    },
    /// An element or a part of an array. There is at most one index for each axis, and all are in bounds.
    Index {
        array: Atom,
        indices: Vec<Index>,
    },
    /// The array with what `Index` would give replaced by `value`, which has that very shape.
    Update {
        array: Atom,
        indices: Vec<Index>,
        value: Atom,
    },
    /// Swaps the two outer axes.
    Transpose(Atom),
    /// The same elements in row-major order, with another shape of the same product.
    Reshape {
        array: Atom,
        shape: Vec<Atom>,
    },
    /// Joins two arrays whose rows have one shape.
    Concat(Atom, Atom),
    /// The same array, dense and in memory of its own.
    Copy(Atom),

    /// The body takes the index, the accumulators, and a row of each input. It gives the accumulators, and a row of each
    /// output; the results are in that order too. An output's rows must have one shape, or the map fails. With no rows,
    /// that shape is the output's entry in `empty_rows`.
    Map {
        count: Atom,
        accumulators: Vec<Atom>,
        inputs: Vec<Atom>,
        body: Lambda,
        empty_rows: Vec<Vec<Atom>>,
    },
    Reduce {
        inputs: Vec<Atom>,
        operator: Operator,
    },
    /// Inclusive. The results have the shapes of the inputs.
    Scan {
        inputs: Vec<Atom>,
        operator: Operator,
    },
    /// The rows for which the predicate, which takes a row of each input, holds.
    Filter {
        inputs: Vec<Atom>,
        predicate: Lambda,
    },
    /// The targets, with row `i` of each of `values` written at `indices[0][i], indices[1][i], ...`. A write that is out
    /// of bounds is left out. Rows have the shape of what they replace.
    Scatter {
        targets: Vec<Atom>,
        indices: Vec<Atom>,
        values: Vec<Atom>,
    },
    /// As `Scatter`, but the operator combines what is there with the row.
    Histogram {
        targets: Vec<Atom>,
        indices: Vec<Atom>,
        values: Vec<Atom>,
        operator: Operator,
    },
    /// What the six above become once derivatives are taken.
    Sweep(Box<Sweep>),

    /// An array of any type as an accumulator. Along any path, an accumulator is used once, apart from `Size` and, before
    /// that use, `Index`. Such an `Index` gives a scalar, or a part that is only copied.
    ToAccumulator(Atom),
    FromAccumulator(Atom),
    /// As `Update`, but adds `value` to what is there. Truth values add by `Or`. With no indices, it adds to the whole.
    /// Once there are sweeps it adds a scalar, and its order among others doesn't matter.
    Accumulate {
        accumulator: Atom,
        indices: Vec<Index>,
        value: Atom,
    },

    /// The function's results, and then their tangents. There is a tangent for every input and result, of the same type
    /// and shape: integers are differentiated too.
    Jvp {
        function: Lambda,
        inputs: Vec<Atom>,
        tangents: Vec<Atom>,
    },
    /// The function's results, and then the adjoint of each input, given that of each result.
    Vjp {
        function: Lambda,
        inputs: Vec<Atom>,
        adjoints: Vec<Atom>,
    },
    /// Whether a derivative may be a NaN. It is true, but in code that is differentiated again it is whether it is one.
    MayBeNan(Atom),
    /// The function's results. In reverse mode, `adjoint` takes those and their adjoints, and gives the inputs' adjoints.
    CustomAdjoint {
        function: Lambda,
        adjoint: Lambda,
        inputs: Vec<Atom>,
    },
}

/// An associative operator. It keeps the shapes of its operands, or the operation that uses it fails.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Operator {
    /// Takes all of the left operand, and then all of the right.
    pub combine: Lambda,
    pub neutral: Vec<Atom>,
    pub is_commutative: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Index {
    At(Atom),
    /// With a count of 0, `start` may be anything.
    Range {
        start: Atom,
        count: Atom,
        stride: Atom,
    },
}

/// A part of a message.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Piece {
    Text(Arc<str>),
    /// A scalar. Only `Trace` may have an array.
    Value(Atom),
}

/// The operands and the result have one type, unless a variant says otherwise. Integers wrap, `lowest / -1` too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ScalarOp {
    Add,
    Subtract,
    Multiply,
    /// Integers round down, and the divisor is not zero.
    Divide,
    /// Integers take the sign of the divisor, which is not zero. Floats take that of the dividend.
    Modulo,
    /// Integers only, rounding towards zero. The divisor is not zero.
    Quotient,
    Remainder,
    /// An integer exponent is not negative. A float to the power of 2 is its product with itself.
    Power,
    /// A NaN operand is ignored, and -0 is less than 0.
    Min,
    Max,
    Negate,
    Abs,
    /// -1, 0 or 1; NaN for NaN.
    Sign,
    /// On integers or truth values.
    And,
    Or,
    Xor,
    Not,
    /// The amount is read as unsigned. At the width or more, every bit is shifted out.
    ShiftLeft,
    /// Arithmetic on signed types.
    ShiftRight,
    ShiftRightLogical,
    /// The upper half of the double-width product.
    MultiplyHigh,
    /// These give an `i32`.
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    /// These give a bool, and take any type.
    Equal,
    NotEqual,
    Less,
    LessEqual,
    /// Takes a bool and two scalars.
    Select,
    /// To the result's type. Integers wrap, and non-zero is true. A float is truncated; NaN and infinity give 0, and
    /// any other that `i32` or `i64` can't hold gives their lowest value.
    Convert,
    /// The same bits, as the result's type of equal size.
    Reinterpret,
    /// The rest take floats. These two give a bool.
    IsNan,
    IsInfinite,
    Sqrt,
    Cbrt,
    Exp,
    Log,
    Log2,
    Log10,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Gamma,
    LogGamma,
    Erf,
    Erfc,
    Ceil,
    Floor,
    /// To the nearest, and ties to even.
    Round,
    Atan2,
    Hypot,
    NextAfter,
    CopySign,
    /// Its second operand is an `i32`.
    Ldexp,
    /// `a * b + c`, rounded once.
    Fma,
}

impl ScalarOp {
    pub fn is_commutative(self) -> bool {
        use ScalarOp::*;
        matches!(self, Add | Multiply | Min | Max | And | Or | Xor | MultiplyHigh | Equal | NotEqual)
    }

    /// Whether it is a costly function of `ty` with a formula of our own, which the lanes of a vector compute together.
    pub fn is_elementary(self, ty: Scalar) -> bool {
        use ScalarOp::*;
        self.is_elementary_on_devices()
            || ty.is_float()
                && matches!(self, Power | Log1p | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Hypot | Erf | Erfc)
    }

    /// Whether a GPU's threads have our formula too. The others may need `f64`, which many GPUs are slow at or lack.
    pub fn is_elementary_on_devices(self) -> bool {
        use ScalarOp::*;
        matches!(self, Exp | Log | Log2 | Log10 | Sin | Cos | Tan | Tanh | Cbrt)
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual | Self::Less | Self::LessEqual)
    }
}

impl Index {
    pub fn as_at(self) -> Option<Atom> {
        if let Self::At(at) = self { Some(at) } else { None }
    }

    /// Whether this part of a dense array is dense.
    pub fn keep_dense(indices: &[Self]) -> bool {
        indices.iter().enumerate().all(|(at, index)| match index {
            Self::At(_) => true,
            Self::Range { stride, .. } => at + 1 == indices.len() && stride.as_integer() == Some(1),
        })
    }

    /// The indices into a whole, given those of a part and those into the part.
    pub fn composed(outer: &[Self], inner: &[Self], mut emit: impl FnMut(ScalarOp, [Atom; 2]) -> Atom) -> Vec<Self> {
        let mut inner = inner.iter().copied();
        let compose = |&outer: &Self| {
            let Self::Range { start, stride, .. } = outer else { return outer };
            let Some(next @ (Self::At(at) | Self::Range { start: at, .. })) = inner.next() else { return outer };
            let travel = emit(ScalarOp::Multiply, [at, stride]);
            let start = emit(ScalarOp::Add, [start, travel]);
            match next {
                Self::At(_) => Self::At(start),
                Self::Range { count, stride: step, .. } => {
                    Self::Range { start, count, stride: emit(ScalarOp::Multiply, [stride, step]) }
                }
            }
        };
        let composed: Vec<Self> = outer.iter().map(compose).collect();
        composed.into_iter().chain(inner).collect()
    }

    /// Where an element of an array of shape `from` is in the same elements with shape `to`.
    pub fn reshaped(
        position: &[Atom],
        from: &[Atom],
        to: &[Atom],
        mut emit: impl FnMut(ScalarOp, [Atom; 2]) -> Atom,
    ) -> Vec<Atom> {
        // Last axes that are the same need no arithmetic.
        let kept = from[1..].iter().rev().zip(to[1..].iter().rev()).take_while(|(a, b)| a == b).count();
        let (changed, same) = position.split_at(position.len() - kept);
        let mut flat = changed.iter().zip(from).skip(1).fold(changed[0], |before, (&at, &size)| {
            let start = emit(ScalarOp::Multiply, [before, size]);
            emit(ScalarOp::Add, [start, at])
        });
        let mut later = same.to_vec();
        for &size in to[1..to.len() - kept].iter().rev() {
            later.insert(0, emit(ScalarOp::Modulo, [flat, size]));
            flat = emit(ScalarOp::Divide, [flat, size]);
        }
        [vec![flat], later].concat()
    }
}

//! Walking over the parts of an operation.

use super::{Atom, Body, Fold, Index, Lambda, Op, Operator, Piece, Var};

/// One definition serves both shared and mutable references.
macro_rules! walks {
    ($operands:ident, $scopes:ident, $iter:ident, $operator:ident, $none:expr $(, $mutable:tt)?) => {
        /// Calls `visit` on each operand, leaving out those inside its lambdas and branches.
        pub fn $operands(&$($mutable)? self, mut visit: impl FnMut(&$($mutable)? Atom)) {
            let mut all = |atoms: &$($mutable)? [Atom]| atoms.$iter().for_each(&mut visit);
            macro_rules! one {
                ($atom:expr) => { all(walks!(@slice $atom $(, $mutable)?)) };
            }
            match self {
                Self::Global { .. } => {}
                Self::Opaque(atom) | Self::MayBeNan(atom) | Self::Iota(atom) | Self::Transpose(atom) | Self::Copy(atom) | Self::ToAccumulator(atom)
                | Self::FromAccumulator(atom) | Self::Tunable { default: atom, .. } | Self::If { condition: atom, .. }
                | Self::Size { array: atom, .. } | Self::Check { condition: atom, .. } | Self::Index { array: atom, .. } => one!(atom),
                Self::Scalar(_, atoms) | Self::Call(_, atoms) | Self::Stack(atoms) | Self::While { initial: atoms, .. }
                | Self::Filter { inputs: atoms, .. } | Self::CustomAdjoint { inputs: atoms, .. }
                | Self::Reduce { inputs: atoms, .. } | Self::Scan { inputs: atoms, .. } => all(atoms),
                Self::Replicate { count: first, value: second } | Self::Concat(first, second)
                | Self::Update { array: first, value: second, .. } | Self::Accumulate { accumulator: first, value: second, .. } => {
                    one!(first);
                    one!(second);
                }
                Self::For { bound: first, initial: rest, .. } | Self::Reshape { array: first, shape: rest } => {
                    one!(first);
                    all(rest);
                }
                Self::Map { count, accumulators, inputs, empty_rows, .. } => {
                    one!(count);
                    [accumulators, inputs].into_iter().chain(empty_rows).for_each(|atoms| all(atoms));
                }
                Self::Scatter { targets, indices, values } | Self::Histogram { targets, indices, values, .. } => {
                    [targets, indices, values].into_iter().for_each(|atoms| all(atoms));
                }
                Self::Jvp { inputs, tangents: seeds, .. } | Self::Vjp { inputs, adjoints: seeds, .. } => {
                    all(inputs);
                    all(seeds);
                }
                Self::Sweep(sweep) => {
                    one!(&$($mutable)? sweep.count);
                    all(&$($mutable)? sweep.initial);
                    sweep.outputs.$iter().for_each(|output| all(&$($mutable)? output.row_shape));
                    sweep.folds.$iter().filter_map(Fold::$operator).for_each(|it| all(&$($mutable)? it.neutral));
                }
                Self::Foreign(foreign) => {
                    all(&$($mutable)? foreign.sizes);
                    all(&$($mutable)? foreign.arguments);
                    foreign.results.$iter().for_each(|(_, shape)| all(shape));
                }
                Self::Trace(_) => {}
            }
            match self {
                Self::Check { message, .. } | Self::Trace(message) => {
                    for piece in message {
                        if let Piece::Value(atom) = piece {
                            one!(atom);
                        }
                    }
                }
                Self::Index { indices, .. } | Self::Update { indices, .. } | Self::Accumulate { indices, .. } => {
                    for index in indices {
                        match index {
                            Index::At(at) => one!(at),
                            Index::Range { start, count, stride } => [start, count, stride].into_iter().for_each(|it| one!(it)),
                        }
                    }
                }
                Self::Reduce { operator, .. } | Self::Scan { operator, .. } | Self::Histogram { operator, .. } => {
                    all(&$($mutable)? operator.neutral);
                }
                _ => {}
            }
        }

        /// Calls `visit` on the parameters and body of each of its lambdas and branches.
        pub fn $scopes<'o>(&'o $($mutable)? self, mut visit: impl FnMut(&'o $($mutable)? [Var], &'o $($mutable)? Body)) {
            let mut lambda = |Lambda { params, body }: &'o $($mutable)? Lambda| visit(params, body);
            match self {
                Self::If { then, otherwise, .. } => {
                    visit($none, then);
                    visit($none, otherwise);
                }
                Self::While { condition: first, body: second, .. } | Self::CustomAdjoint { function: first, adjoint: second, .. } => {
                    lambda(first);
                    lambda(second);
                }
                Self::For { body: only, .. } | Self::Map { body: only, .. } | Self::Filter { predicate: only, .. }
                | Self::Jvp { function: only, .. } | Self::Vjp { function: only, .. }
                | Self::Reduce { operator: Operator { combine: only, .. }, .. }
                | Self::Scan { operator: Operator { combine: only, .. }, .. }
                | Self::Histogram { operator: Operator { combine: only, .. }, .. } => lambda(only),
                Self::Sweep(sweep) => {
                    lambda(&$($mutable)? sweep.body);
                    sweep.guard.$iter().for_each(&mut lambda);
                    sweep.folds.$iter().filter_map(Fold::$operator).for_each(|it| lambda(&$($mutable)? it.combine));
                }
                _ => {}
            }
        }
    };
    (@slice $atom:expr) => { std::slice::from_ref($atom) };
    (@slice $atom:expr, mut) => { std::slice::from_mut($atom) };
}

impl Op {
    walks!(operands, scopes, iter, operator, &[]);
    walks!(operands_mut, scopes_mut, iter_mut, operator_mut, &mut [], mut);
}

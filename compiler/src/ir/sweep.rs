//! The one loop that every bulk operation becomes before it is optimised.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Atom, Lambda, Op, Operator, Statement, Var};

/// A loop whose iterations are independent but for what they carry, and whose folds say how that may be shared out.
///
/// Its results are the carried values, the outputs, and with a guard the number of iterations that passed it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sweep {
    pub count: Atom,
    /// Takes the index. An iteration for which it doesn't hold is skipped, and has no row in the outputs.
    pub guard: Option<Lambda>,
    pub initial: Vec<Atom>,
    /// They divide the carried values among them, in order.
    pub folds: Vec<Fold>,
    /// Takes the index and the carried values. It gives their next values, and then a row of each output.
    pub body: Lambda,
    pub outputs: Vec<Output>,
}

/// What the body of a sweep does with some of its carried values. An operator here is on scalars, and its neutral
/// element is what a further lane or thread starts from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fold {
    /// It combines them by the operator with something that doesn't depend on them, and reads them for nothing else.
    Reduce(Operator),
    /// The same, but it also uses the results. Only they depend on the carried values of any scan.
    Scan(Operator),
    /// They are accumulators of one shape, whose elements at one place it treats as `Reduce` does.
    Bins(Operator),
    /// One accumulator, which it writes and never reads.
    Scatter,
    /// One value, with which it does anything.
    Serial,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Output {
    pub row_shape: Vec<Atom>,
    /// If not, `row_shape` is what the types say, with a constant 0 for a size that they hide. It is used if there are
    /// no rows, when a negative size means 0. Rows that differ are a failure.
    pub is_exact: bool,
}

impl Fold {
    pub fn operator(&self) -> Option<&Operator> {
        match self {
            Self::Reduce(operator) | Self::Scan(operator) | Self::Bins(operator) => Some(operator),
            Self::Scatter | Self::Serial => None,
        }
    }

    pub fn operator_mut(&mut self) -> Option<&mut Operator> {
        match self {
            Self::Reduce(operator) | Self::Scan(operator) | Self::Bins(operator) => Some(operator),
            Self::Scatter | Self::Serial => None,
        }
    }

    /// How many carried values are its own.
    pub fn width(&self) -> usize {
        self.operator().map_or(1, |operator| operator.neutral.len())
    }

    /// Whether its iterations may come in any order.
    pub fn is_unordered_reduction(&self) -> bool {
        matches!(self, Self::Reduce(operator) if operator.is_commutative)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Reduce(_) => "reduce",
            Self::Scan(_) => "scan",
            Self::Bins(_) => "histogram",
            Self::Scatter => "scatter",
            Self::Serial => "carried value",
        }
    }
}

impl Statement {
    pub fn sweep(&self) -> Option<&Sweep> {
        if let Op::Sweep(sweep) = &self.op { Some(sweep) } else { None }
    }

    pub fn sweep_mut(&mut self) -> Option<&mut Sweep> {
        if let Op::Sweep(sweep) = &mut self.op { Some(sweep) } else { None }
    }
}

impl Output {
    pub const SCALAR: Self = Self { row_shape: Vec::new(), is_exact: true };
}

impl Sweep {
    pub fn index(&self) -> Var {
        self.body.params[0]
    }

    pub fn carried(&self) -> &[Var] {
        &self.body.params[1..]
    }

    /// The body's results for the outputs.
    pub fn rows(&self) -> &[Atom] {
        &self.body.body.results[self.initial.len()..]
    }

    /// The outputs among its statement's results.
    pub fn outputs_in<'r>(&self, results: &'r [Var]) -> &'r [Var] {
        &results[self.initial.len()..][..self.outputs.len()]
    }

    /// Each fold, with the positions of its carried values.
    pub fn each_fold(&self) -> impl Iterator<Item = (&Fold, Range<usize>)> {
        self.folds.iter().scan(0, |end, fold| {
            *end += fold.width();
            Some((fold, *end - fold.width()..*end))
        })
    }

    /// The position of the fold that starts with a carried value.
    pub fn fold_at(&self, at: usize) -> usize {
        self.each_fold().position(|(_, own)| own.start == at).expect("a fold starts there")
    }

    /// Removes a carried value that has a fold to itself, and gives its first value, its parameter and its next value.
    pub fn remove_carried(&mut self, at: usize) -> (Atom, Var, Atom) {
        self.folds.remove(self.fold_at(at));
        (self.initial.remove(at), self.body.params.remove(1 + at), self.body.body.results.remove(at))
    }

    /// Whether the place of a row depends on how many iterations have passed a guard.
    pub fn is_filter(&self) -> bool {
        self.guard.is_some() && !self.outputs.is_empty()
    }

    /// Whether it does nothing but make outputs of a known shape.
    pub fn is_plain_map(&self) -> bool {
        self.guard.is_none() && self.folds.is_empty() && self.outputs.iter().all(|output| output.is_exact)
    }
}

//! Calls of code that is not the program's own.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Atom, FunctionId, Op, Program};
use crate::scalar::Scalar;
use crate::source::Span;

/// It only reads its arguments, and fills results that are made for it. It may fail.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Foreign {
    pub callee: Callee,
    /// C gets these ahead of the arguments.
    pub sizes: Vec<Atom>,
    pub arguments: Vec<Atom>,
    /// The element type and the shape of each.
    pub results: Vec<(Scalar, Vec<Atom>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Callee {
    /// The product of two matrices, of a matrix and a vector, or of two vectors.
    Blas,
    C {
        symbol: Arc<str>,
        function: Arc<str>,
    },
}

/// An instance of a function that is marked as a symbol.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marked {
    pub function: FunctionId,
    pub symbol: String,
    pub span: Span,
    /// Those of its parameters that were written, and not captured.
    pub arguments: Vec<Atom>,
}

impl Program {
    pub fn callees(&self) -> BTreeSet<Callee> {
        let mut callees = BTreeSet::new();
        for function in &self.functions {
            function.lambda.body.walk(&mut |statement| {
                if let Op::Foreign(foreign) = &statement.op {
                    callees.insert(foreign.callee.clone());
                }
            });
        }
        callees
    }
}

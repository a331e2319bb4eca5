//! Copying and filling a row in vectors, as a C compiler does by itself.

use super::Recorder;
use crate::backend::code::{CodeBuilder, Kind, LoopHint, Value, VectorBuilder};
use crate::backend::target::TARGETS;
use crate::ir::ScalarOp::{LessEqual, Min, Subtract};

/// Wider vectors would leave more rows too short for one.
const MOST_BYTES: usize = 32;

impl Recorder {
    /// As [`CodeBuilder::store_run`].
    pub(super) fn store_in_vectors(&mut self, to: Value, from: Value, count: Value) -> bool {
        let ty = self.steps.body.kind(to).element().signed();
        let lanes = TARGETS[self.recording.target].vector_bytes.min(MOST_BYTES) / ty.size();
        if count.as_size().is_some_and(|count| count < lanes) {
            return false;
        }
        let is_fill = matches!(self.steps.body.kind(from), Kind::Scalar(_));
        let fills_vector = self.steps.binary(LessEqual, Value::size(lanes), count);
        self.begin_if(fills_vector);
        let (last, next) = (
            self.steps.with(Subtract, count, lanes as i128),
            self.begin_for(Value::ZERO, count, lanes, LoopHint::None),
        );
        // The last vector overlaps the one before it.
        let at = self.steps.binary(Min, next, last);
        let vector = if is_fill {
            let bits = self.steps.reinterpret(from, ty);
            self.vector(&vec![bits; lanes], ty)
        } else {
            self.load_vector(from, at, ty, lanes)
        };
        self.store_vector(to, at, vector);
        self.end_loop();
        self.begin_else();
        let at = self.begin_for(Value::ZERO, count, 1, LoopHint::None);
        let element = if is_fill { from } else { self.load(from, at) };
        self.store(to, at, element);
        self.end_loop();
        self.end_if();
        true
    }
}

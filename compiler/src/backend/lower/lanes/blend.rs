//! The arrays that a branch or a loop gives if its lanes disagree. Each is new, and every lane is copied into it from
//! the path that the lane took. The schedule has seen that all paths give one shape.

use super::memory::Part;
use super::strip::Strip;
use super::wide::Wide;
use crate::backend::code::Value;
use crate::backend::lower::control::Junction;
use crate::backend::ownership::{Step, Transfer};
use crate::ir::{Atom, Body, ScalarOp, Var};
use crate::scalar::Scalar;

impl Strip<'_, '_, '_> {
    /// Ends one side of a branch. `has_earlier` says whether the other side has run, unless this one is the first.
    pub fn blend(&mut self, results: &[(Var, Atom, &Junction)], has_earlier: Option<Value>) {
        let is_first = has_earlier.map(|it| self.scalars.code.scalar(ScalarOp::Not, &[it], Scalar::Bool));
        let mask = is_first.zip(self.active.clone()).map(|(is_first, active)| {
            let all = self.vectors().splat(is_first, Scalar::Bool);
            self.vectors().binary(ScalarOp::Or, &all, &active)
        });
        for &(result, array, junction) in results {
            let dims = self.with_lanes(self.part_of(array).dims());
            self.scalars.code.begin_if(is_first.unwrap_or(Value::TRUE));
            self.scalars.allocate_in(junction, dims);
            self.scalars.code.end_if();
            self.scalars.bind_junctions(&[result], std::slice::from_ref(junction));
            self.copy(self.part_of(result.into()), self.part_of(array), mask.as_ref());
        }
    }

    /// Drops the references that a side would have moved to its results, now that they have been copied.
    pub fn drop_moved(&mut self, side: &Body, exit: &Step) {
        let types = self.scalars.types;
        for (array, &transfer) in side.results.iter().filter(|it| it.ty(types).rank > 0).zip(&exit.transfers) {
            if let (Transfer::Move(owner), false) = (transfer, array.ty(types).is_accumulator) {
                self.drop_all(&[owner]);
            }
        }
    }

    /// Makes the results of a loop, in the shapes of the parameters that they pair with.
    pub fn begin_saving(&mut self, arrays: &[(Var, Var)]) {
        for &(result, param) in arrays {
            let Part { view, .. } = self.part_of(param.into());
            // Another form of the loop may have given the result its parameter's holder.
            self.scalars.owners.references.remove(&result);
            self.scalars.bind_new(result, view.dims);
        }
    }

    /// Saves the parameters of the lanes that leave a loop, whose later iterations may then spoil them. `unsaved` has
    /// the lanes that have not left it before.
    pub fn save(&mut self, arrays: &[(Var, Var)], unsaved: &Wide) {
        for &(result, param) in arrays {
            self.copy(self.part_of(result.into()), self.part_of(param.into()), Some(unsaved));
        }
    }
}

//! Where a routine's holders are, which a failure must release.

use std::mem::take;

use super::steps::{CELL_BYTES, CONTEXT, Steps, cell, integer};
use crate::backend::code::{Kind, Value};
use crate::backend::jit::recording::{Expression, Place, Step};
use crate::scalar::Scalar;

/// Holders can be variables if each failure first writes them to the frame, which takes a step for each at each failure.
const MOST_HOLDERS_TIMES_FAILURES: usize = 1000;

impl Steps {
    /// Ends a routine whose steps have so many holders in the cells at the local `cells`. Those go in the frame, with
    /// the context after them, so that cleaning up needs no value in a register.
    pub fn place_holders(&mut self, cells: usize, count: usize) {
        let (offset, steps) = (self.body.frame_bytes.next_multiple_of(CELL_BYTES), take(&mut self.body.steps));
        self.body.frame_bytes = offset + CELL_BYTES * (count + 1);
        let address = self.define(Kind::Cells, Expression::Frame(offset));
        let context = self.load(Kind::I64, cell(address, count));
        self.tell("fut_release_all", &[context, address, integer(Scalar::I32, count as i128)]);
        self.body.clean_up = take(&mut self.body.steps);

        self.push(Step::Define(cells, Expression::Frame(offset)));
        self.push(Step::Store(cell(Value::Local(cells), count), CONTEXT));
        if count * steps.iter().filter(|step| matches!(step, Step::Fail)).count() <= MOST_HOLDERS_TIMES_FAILURES {
            return self.with_holders_as_variables(Value::Local(cells), count, steps);
        }
        (0..count).for_each(|at| self.push(Step::Store(cell(Value::Local(cells), at), Value::Null)));
        self.body.steps.extend(steps);
    }

    fn with_holders_as_variables(&mut self, cells: Value, count: usize, steps: Vec<Step>) {
        let variables: Vec<Value> = (0..count).map(|_| self.variable(Kind::Block, Value::Null)).collect();
        let variable = |place: Place| Some(variables[place.offset.as_size().filter(|_| place.address == cells)?]);
        for step in steps {
            match step {
                Step::Define(local, Expression::Load(place)) if let Some(holder) = variable(place) => {
                    self.push(Step::Define(local, Expression::Copy(holder)));
                }
                Step::Store(place, block) if let Some(holder) = variable(place) => self.assign(holder, block),
                Step::Fail => {
                    variables.iter().enumerate().for_each(|(at, &it)| self.push(Step::Store(cell(cells, at), it)));
                    self.push(Step::Fail);
                }
                _ => self.push(step),
            }
        }
    }
}

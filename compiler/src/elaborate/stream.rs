//! The intrinsics that the prelude doesn't offer, but packages use: streams of writes, and strided views of a flat
//! array. They are spelled out in the IR's other operations.

use super::Elaborator;
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::ScalarOp::{Add, Equal, Max, Min, Multiply, Or, Quotient, Remainder, Subtract};
use crate::ir::{Atom, Index};

impl Elaborator<'_> {
    pub(super) fn stream(
        &mut self,
        target: &Value,
        operator: Option<&Value>,
        step: &Value,
        items: &Value,
    ) -> Result<Value> {
        let (count, stream) =
            (self.length(items), Value::Stream(target.clone().into(), operator.cloned().map(Into::into)));
        let last = self.counted_loop(count, &stream, |this, at, stream| {
            let item = this.row(items, at);
            this.apply(step, [stream, item])
        })?;
        self.stream_parts(&last).map(|(array, _)| array.clone())
    }

    fn stream_parts<'v>(&self, stream: &'v Value) -> Result<(&'v Value, Option<&'v Value>)> {
        match stream {
            Value::Stream(array, operator) => Ok((array, operator.as_deref())),
            _ => Err(self.error("this accumulator doesn't come from a stream")),
        }
    }

    pub(super) fn stream_write(&mut self, stream: &Value, at: Atom, value: &Value) -> Result<Value> {
        let (array, operator) = self.stream_parts(stream)?;
        let length = self.length(array);
        let is_inside = self.is_in_bounds(at, length);
        let write = |this: &mut Self| {
            let value = match operator {
                Some(operator) => {
                    let old = this.row(array, at);
                    this.apply(operator, [old, value.clone()])?
                }
                None => value.clone(),
            };
            Ok(this.write(array, &[Index::At(at)], &value))
        };
        let array = self.branch(is_inside, write, |_| Ok(array.clone()))?;
        Ok(Value::Stream(array.into(), operator.cloned().map(Into::into)))
    }

    /// The positions in `array`, in row-major order, of a view with this count and stride on each axis.
    fn flat_positions(&mut self, array: &Value, offset: Atom, axes: &[(Atom, Atom)]) -> Value {
        let (mut total, mut lowest, mut highest) = (Atom::size(1), offset, offset);
        for &(count, stride) in axes {
            self.require_count(count);
            total = self.product(total, count);
            let steps = self.code.scalar(Subtract, &[count, Atom::size(1)]);
            let travel = self.code.scalar(Multiply, &[steps, stride]);
            for (extreme, op) in [(&mut lowest, Min), (&mut highest, Max)] {
                let further = self.code.scalar(op, &[travel, Atom::size(0)]);
                *extreme = self.code.scalar(Add, &[*extreme, further]);
            }
        }
        let length = self.length(array);
        let ends = [self.is_in_bounds(lowest, length), self.is_in_bounds(highest, length)];
        let either = [self.code.scalar(Equal, &[total, Atom::size(0)]), self.all(&ends)];
        let is_valid = self.code.scalar(Or, &either);
        self.require(
            is_valid,
            "a view from index {} to {} is out of bounds for an array of shape [{}]",
            &[lowest, highest, length],
        );
        Value::array(Value::Scalar(self.tabulate(total, |code, mut rest| {
            axes.iter().rev().fold(offset, |position, &(count, stride)| {
                let at = code.scalar(Remainder, &[rest, count]);
                rest = code.scalar(Quotient, &[rest, count]);
                let travel = code.scalar(Multiply, &[at, stride]);
                code.scalar(Add, &[position, travel])
            })
        })))
    }

    /// `axes` has a count and then a stride for each axis.
    pub(super) fn flat_index(&mut self, array: &Value, offset: Atom, axes: &[Value]) -> Result<Value> {
        let axes: Vec<(Atom, Atom)> = axes.chunks(2).map(|axis| (axis[0].atom(), axis[1].atom())).collect();
        let (positions, length) = (self.flat_positions(array, offset, &axes), self.length(array));
        let read = |this: &mut Self, at: Value| {
            // The ends of the view were checked, but their arithmetic may have wrapped.
            let is_inside = this.is_in_bounds(at.atom(), length);
            this.require(is_inside, "the strides of a view are too large", &[]);
            Ok(this.row(array, at.atom()))
        };
        let flat = self.map(&positions, read, |this| {
            array.leaves().into_iter().map(|leaf| this.code.shape(leaf)[1..].to_vec()).collect()
        })?;
        let reshaped = flat.map(&mut |leaf| {
            let shape: Vec<Atom> =
                axes.iter().map(|&(count, _)| count).chain(self.code.shape(leaf).into_iter().skip(1)).collect();
            self.code.reshape(leaf, &shape)
        });
        Ok(axes[1..].iter().fold(reshaped, |inner, _| Value::array(inner)))
    }

    pub(super) fn flat_update(
        &mut self,
        array: &Value,
        offset: Atom,
        strides: &[Value],
        values: &Value,
    ) -> Result<Value> {
        let axes: Vec<(Atom, Atom)> =
            self.code.shape(values.first_leaf()).into_iter().zip(strides.iter().map(Value::atom)).collect();
        let positions = self.flat_positions(array, offset, &axes);
        let values = axes[1..].iter().fold(values.clone(), |values, _| self.flatten(&values));
        self.scatter(array, None, &positions, &values)
    }
}

//! The functions of `prelude/intrinsics.fut`, and those of them that only rearrange arrays.

use super::Elaborator;
use super::frame::FrameId;
use super::operators::scalar_op;
use super::shape::Shape;
use super::value::{Intrinsic, Value};
use crate::diagnostic::Result;
use crate::ir::{Atom, Op, ScalarOp};
use crate::typed::TypeParam;

/// How many arguments an intrinsic takes.
pub(super) fn arity(name: &str) -> usize {
    match name {
        "blank" | "copy" | "iota" | "transpose" | "flatten" | "unzip" | "unzip3" | "unzip4" | "unzip5" => 1,
        "==" | "!=" | "replicate" | "concat" | "zip" | "map" | "filter" => 2,
        "unflatten" | "zip3" | "reduce" | "reduce_comm" | "scan" | "scatter" | "jvp" | "vjp" | "with_vjp"
        | "scatter_stream" | "acc_write" => 3,
        "zip4" => 4,
        "zip5" | "histogram" | "hist_stream" | "flat_update_2d" => 5,
        "flat_index_2d" | "flat_update_3d" => 6,
        "flat_update_4d" => 7,
        "flat_index_3d" => 8,
        "flat_index_4d" => 10,
        _ => scalar_op(name).expect("every intrinsic of the prelude is known").1,
    }
}

impl Elaborator<'_> {
    /// `frame` binds its type parameters.
    pub(super) fn intrinsic(&mut self, intrinsic: &Intrinsic, frame: FrameId, arguments: &[Value]) -> Result<Value> {
        // The last type parameter is that of the result, or of its rows, wherever the arguments don't show it.
        let result_shape = |this: &mut Self| match intrinsic.type_params.last() {
            Some(&TypeParam::Type(id)) => this.named_shape(id, &[], frame, true),
            _ => unreachable!("the intrinsic has a type parameter"),
        };
        let name = &*intrinsic.name;
        Ok(match (name, arguments) {
            ("==", [left, right]) => Value::Scalar(self.equal(left, right)?),
            ("!=", [left, right]) => {
                let equal = self.equal(left, right)?;
                Value::Scalar(self.code.scalar(ScalarOp::Not, &[equal]))
            }
            ("blank", _) => {
                let shape = result_shape(self);
                self.blank(&shape, frame)
            }
            ("copy", [value]) => value.map(&mut |leaf| {
                if self.code.ty(leaf).rank == 0 { leaf } else { self.code.emit_like(Op::Copy(leaf), leaf) }
            }),
            ("iota", [count]) => {
                self.require_count(count.atom());
                Value::array(Value::Scalar(self.code.iota(count.atom())))
            }
            ("replicate", [count, value]) => {
                self.require_count(count.atom());
                Value::array(value.map(&mut |leaf| self.code.replicate(count.atom(), leaf)))
            }
            ("concat", [left, right]) => self.concat(left, right),
            ("transpose", [array]) => array.map(&mut |leaf| self.code.transpose(leaf)),
            ("flatten", [array]) => self.flatten(array),
            ("unflatten", [rows, columns, array]) => self.unflatten(rows.atom(), columns.atom(), array),
            ("zip" | "zip3" | "zip4" | "zip5", arrays) => {
                let lengths: Vec<Atom> = arrays.iter().map(|array| self.length(array)).collect();
                self.require_same(&lengths, &vec![lengths[0]; lengths.len()]);
                Value::array(Value::tuple(arrays.iter().map(|array| array.element().clone())))
            }
            ("unzip" | "unzip3" | "unzip4" | "unzip5", [array]) => {
                Value::tuple(array.element().fields().iter().map(|(_, column)| Value::array(column.clone())))
            }
            ("map", [function, array]) => {
                let empty_rows =
                    |this: &mut Self| result_shape(this).layout(frame).1.into_iter().map(|(_, sizes)| sizes).collect();
                self.map(array, |this, row| this.apply(function, [row]), empty_rows)?
            }
            ("reduce" | "reduce_comm", [operator, neutral, array]) => {
                self.reduce(operator, neutral, array, name != "reduce")?
            }
            ("scan", [operator, neutral, array]) => self.scan(operator, neutral, array)?,
            ("filter", [predicate, array]) => self.filter(predicate, array)?,
            ("scatter", [target, indices, values]) => self.scatter(target, None, indices, values)?,
            ("histogram", [target, operator, neutral, indices, values]) => {
                self.scatter(target, Some((operator, neutral)), indices, values)?
            }
            ("jvp" | "vjp", [function, input, seed]) => self.derivative(function, input, seed, name == "vjp")?,
            ("with_vjp", [function, adjoint, input]) => self.custom_adjoint(function, adjoint, input)?,
            ("scatter_stream", [target, step, items]) => self.stream(target, None, step, items)?,
            ("hist_stream", [target, operator, _, step, items]) => self.stream(target, Some(operator), step, items)?,
            ("acc_write", [stream, at, value]) => self.stream_write(stream, at.atom(), value)?,
            ("flat_index_2d" | "flat_index_3d" | "flat_index_4d", [array, offset, axes @ ..]) => {
                self.flat_index(array, offset.atom(), axes)?
            }
            ("flat_update_2d" | "flat_update_3d" | "flat_update_4d", [array, offset, strides @ .., values]) => {
                self.flat_update(array, offset.atom(), strides, values)?
            }
            _ => Value::Scalar(self.scalar_intrinsic(name, arguments, result_shape)?),
        })
    }

    fn scalar_intrinsic(
        &mut self,
        name: &str,
        arguments: &[Value],
        result_shape: impl FnOnce(&mut Self) -> Shape,
    ) -> Result<Atom> {
        let (op, _, takes) = scalar_op(name).expect("every intrinsic of the prelude is known");
        let wrong_type = |this: &Self| this.error(format!("`intrinsics.{name}` doesn't work on this type"));
        let ty = match arguments[0] {
            Value::Scalar(first) if takes(self.code.ty(first).element) => self.code.ty(first).element,
            _ => return Err(wrong_type(self)),
        };
        let mut operands: Vec<Atom> = arguments.iter().map(Value::atom).collect();
        if name.starts_with('>') && matches!(op, ScalarOp::Less | ScalarOp::LessEqual) {
            operands.reverse();
        }
        if !matches!(op, ScalarOp::Convert | ScalarOp::Reinterpret) {
            return Ok(self.checked_scalar(op, &operands));
        }
        match result_shape(self) {
            Shape::Scalar(to) if op == ScalarOp::Convert => Ok(self.convert(operands[0], to)),
            Shape::Scalar(to) if to.size() == ty.size() && takes(to) => Ok(self.code.scalar_of(op, &operands, to)),
            _ => Err(wrong_type(self)),
        }
    }

    fn concat(&mut self, left: &Value, right: &Value) -> Value {
        let lengths = [self.length(left), self.length(right)];
        let (length, mut others) = (self.code.scalar(ScalarOp::Add, &lengths), right.leaves().into_iter());
        self.require_count(length);
        left.map(&mut |leaf| {
            let other = others.next().expect("values of one type have as many leaves");
            let (mut shape, other_shape) = (self.code.shape(leaf), self.code.shape(other));
            self.require_same(&other_shape[1..], &shape[1..]);
            shape[0] = length;
            self.code.emit_shaped(Op::Concat(leaf, other), self.code.ty(leaf).element, &shape)
        })
    }

    /// The product of two sizes, which must not overflow.
    pub(super) fn product(&mut self, rows: Atom, columns: Atom) -> Atom {
        let (product, high) = (
            self.code.scalar(ScalarOp::Multiply, &[rows, columns]),
            self.code.scalar(ScalarOp::MultiplyHigh, &[rows, columns]),
        );
        let tests = [
            self.code.scalar(ScalarOp::Equal, &[high, Atom::size(0)]),
            self.code.scalar(ScalarOp::LessEqual, &[Atom::size(0), product]),
        ];
        let fits = self.all(&tests);
        self.require(fits, "an array of shape [{}][{}] is too large", &[rows, columns]);
        product
    }

    pub(super) fn flatten(&mut self, array: &Value) -> Value {
        let (rows, columns) = (self.length(array), self.code.size(array.first_leaf(), 1));
        let length = self.product(rows, columns);
        array.element().map(&mut |leaf| {
            let shape = [&[length], &self.code.shape(leaf)[2..]].concat();
            self.code.reshape(leaf, &shape)
        })
    }

    pub(super) fn unflatten(&mut self, rows: Atom, columns: Atom, array: &Value) -> Value {
        self.require_count(rows);
        self.require_count(columns);
        let (length, product) = (self.length(array), self.product(rows, columns));
        let fits = self.code.scalar(ScalarOp::Equal, &[length, product]);
        self.require(fits, "an array of size {} can't be unflattened to shape [{}][{}]", &[length, rows, columns]);
        Value::array(array.map(&mut |leaf| {
            let shape = [&[rows, columns], &self.code.shape(leaf)[1..]].concat();
            self.code.reshape(leaf, &shape)
        }))
    }
}

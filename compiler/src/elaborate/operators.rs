//! The intrinsics on scalars, and equality of any values.

use super::Elaborator;
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::ScalarOp::{self, *};
use crate::ir::{self, Atom, Op, Operator};
use crate::scalar::Scalar;

type Test = fn(Scalar) -> bool;

/// The operation behind an intrinsic, how many operands it has, and which types the first may have.
pub(super) fn scalar_op(name: &str) -> Option<(ScalarOp, usize, Test)> {
    let (any, number, bits): (Test, Test, Test) = (|_| true, |it| it != Scalar::Bool, |it| !it.is_float());
    let (integer, float): (Test, Test) = (Scalar::is_integer, Scalar::is_float);
    Some(match name {
        "+" | "add" => (Add, 2, number),
        "-" | "subtract" => (Subtract, 2, number),
        "*" | "multiply" => (Multiply, 2, number),
        "/" | "divide" => (Divide, 2, number),
        "%" | "modulo" => (Modulo, 2, number),
        "**" | "power" => (Power, 2, number),
        "min" => (Min, 2, number),
        "max" => (Max, 2, number),
        "negate" => (Negate, 1, number),
        "abs" => (Abs, 1, number),
        "sign" => (Sign, 1, number),
        "&" | "&&" | "and" => (And, 2, bits),
        "|" | "||" | "or" => (Or, 2, bits),
        "^" | "xor" => (Xor, 2, bits),
        "not" => (Not, 1, bits),
        "//" | "quotient" => (Quotient, 2, integer),
        "%%" | "remainder" => (Remainder, 2, integer),
        "<<" | "shift_left" => (ShiftLeft, 2, integer),
        ">>" | "shift_right" => (ShiftRight, 2, integer),
        "shift_right_logical" => (ShiftRightLogical, 2, integer),
        "multiply_high" => (MultiplyHigh, 2, integer),
        "count_ones" => (CountOnes, 1, integer),
        "leading_zeros" => (LeadingZeros, 1, integer),
        "trailing_zeros" => (TrailingZeros, 1, integer),
        "equal" => (Equal, 2, any),
        "<" | ">" | "less" => (Less, 2, any),
        "<=" | ">=" | "less_equal" => (LessEqual, 2, any),
        "convert" => (Convert, 1, any),
        "reinterpret" => (Reinterpret, 1, number),
        "atan2" => (Atan2, 2, float),
        "hypot" => (Hypot, 2, float),
        "next_after" => (NextAfter, 2, float),
        "copy_sign" => (CopySign, 2, float),
        "ldexp" => (Ldexp, 2, float),
        "fma" => (Fma, 3, float),
        _ => (float_function(name)?, 1, float),
    })
}

fn float_function(name: &str) -> Option<ScalarOp> {
    #[rustfmt::skip]
    const FUNCTIONS: [(&str, ScalarOp); 28] = [
        ("is_nan", IsNan), ("is_infinite", IsInfinite), ("sqrt", Sqrt), ("cbrt", Cbrt), ("exp", Exp), ("log", Log),
        ("log2", Log2), ("log10", Log10), ("log1p", Log1p), ("sin", Sin), ("cos", Cos), ("tan", Tan), ("asin", Asin),
        ("acos", Acos), ("atan", Atan), ("sinh", Sinh), ("cosh", Cosh), ("tanh", Tanh), ("asinh", Asinh),
        ("acosh", Acosh), ("atanh", Atanh), ("gamma", Gamma), ("log_gamma", LogGamma), ("erf", Erf), ("erfc", Erfc),
        ("ceil", Ceil), ("floor", Floor), ("round", Round),
    ];
    FUNCTIONS.iter().find(|(it, _)| *it == name).map(|&(_, op)| op)
}

impl Elaborator<'_> {
    /// An operation on scalars, after the check that it needs.
    pub(super) fn checked_scalar(&mut self, op: ScalarOp, operands: &[Atom]) -> Atom {
        let ty = self.code.ty(operands[0]).element;
        match op {
            Divide | Modulo | Quotient | Remainder if ty.is_integer() => {
                let valid = self.code.scalar(NotEqual, &[operands[1], Atom::zero(ty)]);
                self.require(valid, "division by zero", &[]);
            }
            Power if ty.is_signed() => {
                let valid = self.code.scalar(LessEqual, &[Atom::zero(ty), operands[1]]);
                self.require(valid, "an integer can't be raised to the negative exponent {}", &[operands[1]]);
            }
            _ => {}
        }
        self.code.scalar(op, operands)
    }

    /// Futhark extends an integer's sign only if its new type is signed too.
    pub(super) fn convert(&mut self, value: Atom, to: Scalar) -> Atom {
        let from = self.code.ty(value).element;
        let is_unsigned = |ty: Scalar| ty.is_integer() && !ty.is_signed();
        let through = if from.is_signed() && is_unsigned(to) { from.unsigned() } else { from };
        let value = self.code.convert(value, through);
        self.code.convert(value, to)
    }

    pub(super) fn equal(&mut self, left: &Value, right: &Value) -> Result<Atom> {
        match (left, right) {
            (Value::Scalar(left), Value::Scalar(right)) => Ok(self.code.scalar(Equal, &[*left, *right])),
            (Value::Record(left), Value::Record(right)) => {
                self.all_equal(left.iter().zip(&**right).map(|((_, a), (_, b))| (a, b)))
            }
            (Value::Sum(tag, left), Value::Sum(other_tag, right)) => {
                let mut tests = vec![self.code.scalar(Equal, &[*tag, *other_tag])];
                for (at, ((_, a), (_, b))) in
                    left.iter().zip(&**right).enumerate().filter(|(_, ((_, a), _))| !a.is_empty())
                {
                    let either = [
                        self.code.scalar(NotEqual, &[*tag, Self::tag(at, left.len())]),
                        self.all_equal(a.iter().zip(b))?,
                    ];
                    tests.push(self.code.scalar(Or, &either));
                }
                Ok(self.all(&tests))
            }
            (Value::Array(_), Value::Array(_)) => {
                let lengths = [self.length(left), self.length(right)];
                let same_length = self.code.scalar(Equal, &lengths);
                let rows = |this: &mut Self| this.rows_equal(left, right).map(Value::Scalar);
                Ok(self.branch(same_length, rows, |_| Ok(Value::Scalar(Atom::FALSE)))?.atom())
            }
            (Value::Unit(_), Value::Unit(_)) => Ok(Atom::TRUE),
            _ => Err(self.error("functions can't be compared")),
        }
    }

    fn all_equal<'v>(&mut self, pairs: impl Iterator<Item = (&'v Value, &'v Value)>) -> Result<Atom> {
        let tests = pairs.map(|(left, right)| self.equal(left, right)).collect::<Result<Vec<_>>>()?;
        Ok(self.all(&tests))
    }

    fn rows_equal(&mut self, left: &Value, right: &Value) -> Result<Atom> {
        let pairs = Value::array(Value::tuple([left.element().clone(), right.element().clone()]));
        let compare =
            |this: &mut Self, pair: Value| this.equal(&pair.fields()[0].1, &pair.fields()[1].1).map(Value::Scalar);
        let inputs = self.map(&pairs, compare, |_| Vec::new())?.leaves();
        let combine = self.code.lambda(&[ir::Type::BOOL; 2], |code, params| vec![code.scalar(And, &params)]);
        let operator = Operator { combine, neutral: vec![Atom::TRUE], is_commutative: true };
        Ok(self.code.emit_one(Op::Reduce { inputs, operator }, ir::Type::BOOL))
    }
}

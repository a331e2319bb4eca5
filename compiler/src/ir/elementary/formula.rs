//! Straight-line arithmetic on one or two arguments, as data that can be folded, or emitted for scalars or for lanes.

use std::cell::RefCell;

use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

/// Operands are the positions of earlier steps.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Argument(usize),
    Constant(Constant),
    /// An operation that every target has for a whole register. A shift is by a constant.
    Binary(ScalarOp, [usize; 2]),
    /// The same bits as another type.
    Reinterpret(usize, Scalar),
    /// `Sqrt`, or `Convert` between floats, with the type of the result.
    Unary(ScalarOp, usize, Scalar),
    /// The first of two floats if the test holds, and else the second. What is compared has their type.
    Choose(Test, [usize; 2]),
}

/// A comparison of two floats.
#[derive(Clone, Copy, Debug)]
pub struct Test(pub ScalarOp, pub [usize; 2]);

#[derive(Debug)]
pub struct Formula {
    pub steps: Vec<Step>,
    pub result: usize,
    /// The result is right if all of these hold. Any other arguments are rare, and go to the C library.
    pub domain: Vec<Test>,
}

/// The value of a step, while a formula is being written.
#[derive(Clone, Copy)]
pub struct Term<'s> {
    steps: &'s RefCell<Vec<Step>>,
    at: usize,
    pub ty: Scalar,
}

/// A term, or a number that takes the type of the term beside it.
pub trait Operand<'s>: Copy {
    fn beside(self, other: Term<'s>) -> Term<'s>;
}

impl Formula {
    /// `write` takes the first argument, and gives the result and the domain.
    pub fn new(ty: Scalar, write: impl FnOnce(Term<'_>) -> (Term<'_>, Vec<Test>)) -> Self {
        let steps = RefCell::new(vec![Step::Argument(0)]);
        let (Term { at: result, .. }, domain) = write(Term { steps: &steps, at: 0, ty });
        Self { steps: steps.into_inner(), result, domain }
    }

    /// None if the arguments are outside the domain, or a step has no constant value.
    pub fn fold(&self, arguments: &[Constant]) -> Option<Constant> {
        let holds = |Test(op, operands), values: &[Constant]| {
            Some(Constant::fold(op, &operands.map(|at| values[at]), Scalar::Bool)?.bits != 0)
        };
        let mut values: Vec<Constant> = Vec::new();
        for &step in &self.steps {
            values.push(match step {
                Step::Argument(at) => arguments[at],
                Step::Constant(constant) => constant,
                Step::Binary(op, [a, b]) => Constant::fold(op, &[values[a], values[b]], values[a].ty)?,
                Step::Reinterpret(at, ty) => Constant { ty, ..values[at] },
                Step::Unary(op, at, ty) => Constant::fold(op, &[values[at]], ty)?,
                Step::Choose(test, [a, b]) => values[if holds(test, &values)? { a } else { b }],
            });
        }
        self.domain.iter().all(|&test| holds(test, &values) == Some(true)).then(|| values[self.result])
    }
}

impl<'s> Term<'s> {
    fn then(self, step: Step, ty: Scalar) -> Self {
        let mut steps = self.steps.borrow_mut();
        steps.push(step);
        Self { at: steps.len() - 1, ty, ..self }
    }

    fn binary(self, op: ScalarOp, other: impl Operand<'s>) -> Self {
        self.then(Step::Binary(op, [self.at, other.beside(self).at]), self.ty)
    }

    /// It has the type of this term.
    pub fn second_argument(self) -> Self {
        self.then(Step::Argument(1), self.ty)
    }

    pub fn convert(self, ty: Scalar) -> Self {
        if ty == self.ty { self } else { self.then(Step::Unary(ScalarOp::Convert, self.at, ty), ty) }
    }

    pub fn sqrt(self) -> Self {
        self.then(Step::Unary(ScalarOp::Sqrt, self.at, self.ty), self.ty)
    }

    /// A float's bits, as an unsigned integer.
    pub fn bits(self) -> Self {
        self.then(Step::Reinterpret(self.at, self.ty.unsigned()), self.ty.unsigned())
    }

    /// The float that has these bits.
    pub fn float(self) -> Self {
        let ty = if self.ty.size() == 4 { Scalar::F32 } else { Scalar::F64 };
        self.then(Step::Reinterpret(self.at, ty), ty)
    }

    pub fn test(self, op: ScalarOp, other: impl Operand<'s>) -> Test {
        Test(op, [self.at, other.beside(self).at])
    }

    /// This, or else `other` if the test holds.
    pub fn unless(self, test: Test, other: impl Operand<'s>) -> Self {
        self.then(Step::Choose(test, [other.beside(self).at, self.at]), self.ty)
    }
}

impl<'s> Operand<'s> for Term<'s> {
    fn beside(self, _: Term<'s>) -> Term<'s> {
        self
    }
}

impl<'s> Operand<'s> for f64 {
    fn beside(self, other: Term<'s>) -> Term<'s> {
        other.then(Step::Constant(Constant::float(other.ty, self)), other.ty)
    }
}

impl<'s> Operand<'s> for u64 {
    fn beside(self, other: Term<'s>) -> Term<'s> {
        other.then(Step::Constant(Constant::integer(other.ty, self.into())), other.ty)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<'s, T: Operand<'s>> std::ops::$name<T> for Term<'s> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(ScalarOp::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl ShiftLeft, Shr shr ShiftRightLogical);

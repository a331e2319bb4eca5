//! The partial derivatives of scalar operations. Multiplying by a number is its own transpose, so both modes use these.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10, PI};

use crate::ir::ScalarOp::{self, *};
use crate::ir::code::Code;
use crate::ir::{Atom, Op, Type};
use crate::scalar::Scalar;

/// Whether the derivative by the operand at `position` can be other than zero.
pub fn varies_with(op: ScalarOp, position: usize, operand: Scalar, result: Scalar) -> bool {
    match op {
        Sign | And | Or | Xor | ShiftLeft | ShiftRight | ShiftRightLogical | MultiplyHigh | CountOnes
        | LeadingZeros | TrailingZeros | Equal | NotEqual | Less | LessEqual | IsNan | IsInfinite | Ceil | Floor
        | Round => false,
        Select => position > 0,
        Convert => operand != Scalar::Bool && result != Scalar::Bool,
        Power => position == 0 || operand.is_float(),
        NextAfter | CopySign | Ldexp => position == 0,
        _ => true,
    }
}

/// One scalar statement, to be differentiated by one of its operands.
pub struct Partial<'a> {
    pub op: ScalarOp,
    pub operands: &'a [Atom],
    pub result: Atom,
    pub position: usize,
    /// Whether the seed may be a [gap](super::gaps).
    pub may_be_gap: bool,
}

impl Partial<'_> {
    /// The derivative times `seed`, as a `ty`. None if that is always zero.
    pub fn times(&self, code: &mut Code, seed: Atom, ty: Scalar) -> Option<Atom> {
        let &Self { op, operands, result, position, .. } = self;
        varies_with(op, position, code.ty(operands[position]).element, code.ty(result).element).then_some(())?;
        let (x, y, zero) = (operands[0], operands[operands.len().min(2) - 1], Atom::zero(ty));
        let only_if = |code: &mut Code, condition, holds: bool| {
            code.scalar(Select, &if holds { [condition, seed, zero] } else { [condition, zero, seed] })
        };
        Some(match (op, position) {
            (Add | NextAfter, _) | (Subtract | Modulo | Remainder, 0) | (Fma, 2) => seed,
            (Not, _) if ty == Scalar::Bool => seed,
            (Subtract | Negate | Not, _) => code.scalar(Negate, &[seed]),
            (Convert | Reinterpret, _) => code.scalar_of(op, &[seed], ty),
            (Ldexp, _) => code.scalar(Ldexp, &[seed, y]),
            (Select, _) => only_if(code, x, position == 1),
            // The left operand wins a tie, and a NaN loses.
            (Min | Max, _) => {
                let is_left = code.scalar(Equal, &[result, x]);
                only_if(code, is_left, position == 0)
            }
            _ => {
                let product = match (op, position) {
                    (Divide | Quotient, 0) => at(op, [of(seed), of(y)]),
                    // The quotient is the one that the dividend gets, so a sweep divides once.
                    (Divide, _) if ty.is_float() => -(of(seed) / of(y) * of(result)),
                    (Divide | Quotient, _) => at(op, [-(of(seed) * of(result)), of(y)]),
                    _ => of(seed) * self.factor(of(x), of(y), of(result), ty),
                };
                let product = formula(code, &product, ty);
                if self.may_be_gap && !self.has_finite_slope() { keep_gap(code, seed, product) } else { product }
            }
        })
    }

    fn has_finite_slope(&self) -> bool {
        let is_ordinary = |at: usize| matches!(self.operands[at], Atom::Constant(it) if it.to_float().is_normal());
        match (self.op, self.position) {
            (Multiply | Fma, _) | (Divide, 0) => is_ordinary(1 - self.position),
            _ => false,
        }
    }

    /// The derivative of `z = op(x, y)`.
    fn factor(&self, x: Term, y: Term, z: Term, ty: Scalar) -> Term {
        let square = |term: &Term| term.clone() * term.clone();
        let is_zero = |term: &Term| at(Equal, [term.clone(), num(0.0)]);
        let inverse_root = |term| num(1.0) / at(Sqrt, [term]);
        match (self.op, self.position) {
            (Multiply | Fma, 0) => y,
            (Multiply | Fma, _) => x,
            (Modulo, _) if ty.is_float() => -at(Round, [(x.clone() - at(Modulo, [x, y.clone()])) / y]),
            (Modulo, _) => -(x / y),
            (Remainder, _) => -at(Quotient, [x, y]),
            // `x ** 0` is flat, so it must not bring in `0 ** -1`, or a negative power of an integer.
            (Power, 0) => {
                let is_flat = if ty.is_float() { at(And, [is_zero(&x), is_zero(&y)]) } else { is_zero(&y) };
                y.clone() * at(Power, [x, at(Select, [is_flat, num(1.0), y - num(1.0)])])
            }
            (Power, _) => z * at(Log, [at(Select, [at(LessEqual, [x.clone(), num(0.0)]), num(1.0), x])]),
            (Abs, _) => at(Sign, [x]),
            (CopySign, _) => at(CopySign, [num(1.0), x]) * at(CopySign, [num(1.0), y]),
            (Sqrt, _) => num(0.5) / z,
            (Cbrt, _) => num(1.0) / (num(3.0) * square(&z)),
            (Exp, _) => z,
            (Log, _) => num(1.0) / x,
            (Log2, _) => num(1.0 / LN_2) / x,
            (Log10, _) => num(1.0 / LN_10) / x,
            (Log1p, _) => num(1.0) / (num(1.0) + x),
            (Sin, _) => at(Cos, [x]),
            (Cos, _) => -at(Sin, [x]),
            (Tan, _) => num(1.0) + square(&z),
            (Asin, _) => inverse_root(num(1.0) - square(&x)),
            (Acos, _) => -inverse_root(num(1.0) - square(&x)),
            (Atan, _) => num(1.0) / (num(1.0) + square(&x)),
            (Sinh, _) => at(Cosh, [x]),
            (Cosh, _) => at(Sinh, [x]),
            (Tanh, _) => num(1.0) - square(&z),
            (Asinh, _) => num(1.0) / at(Hypot, [x, num(1.0)]),
            (Acosh, _) => inverse_root(square(&x) - num(1.0)),
            (Atanh, _) => num(1.0) / (num(1.0) - square(&x)),
            (Gamma, _) => z * Term::Digamma(self.operands[0]),
            (LogGamma, _) => Term::Digamma(self.operands[0]),
            (Erf, _) => num(FRAC_2_SQRT_PI) * at(Exp, [-square(&x)]),
            (Erfc, _) => num(-FRAC_2_SQRT_PI) * at(Exp, [-square(&x)]),
            (Atan2, 0) => y.clone() / (square(&x) + square(&y)),
            (Atan2, _) => -x.clone() / (square(&x) + square(&y)),
            (Hypot, 0) => x / z,
            (Hypot, _) => y / z,
            (op, _) => unreachable!("{op:?} is flat, or has a rule of its own"),
        }
    }
}

/// A multiple of `seed`, or 0 if that is 0 and an infinite or undefined slope has made it NaN. A higher derivative needs
/// the slope by the seed of a product that is 0 anyway; once none is to come, the seed alone decides.
pub fn keep_gap(code: &mut Code, seed: Atom, product: Atom) -> Atom {
    let is_nan = code.emit_one(Op::MayBeNan(product), Type::BOOL);
    zero_if(code, is_nan, &[seed], product)
}

/// The same for any scalar that was worked out from `seeds`, which may be other than 0 where they all are.
pub fn keep_gap_in_any(code: &mut Code, seeds: &[Atom], value: Atom) -> Atom {
    let is_nan = code.scalar(NotEqual, &[value; 2]);
    zero_if(code, is_nan, seeds, value)
}

fn zero_if(code: &mut Code, is_nan: Atom, seeds: &[Atom], value: Atom) -> Atom {
    let ty = code.ty(value).element;
    if !ty.is_float() {
        return value;
    }
    let is_zero = |&seed: &Atom| at(Equal, [of(seed), of(Atom::zero(code.ty(seed).element))]);
    let is_spoilt = seeds.iter().map(is_zero).fold(of(is_nan), |a, b| at(And, [a, b]));
    formula(code, &at(Select, [is_spoilt, num(0.0), of(value)]), ty)
}

/// The derivative of `LogGamma`, worked out in `f64`. It is smooth, so higher derivatives are accurate too.
fn digamma(code: &mut Code, x: Atom) -> Atom {
    /// How far to move the argument, for the series to reach full precision.
    const SHIFT: u8 = 10;
    /// The Bernoulli number `B(2k)` over `2k`.
    const SERIES: [f64; 7] =
        [1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0, -691.0 / 32760.0, 1.0 / 12.0];
    let ty = code.ty(x).element;
    let x = code.convert(x, Scalar::F64);
    let mut value = |term| formula(code, &term, Scalar::F64);
    // Below a half, digamma(x) = digamma(1 - x) - pi / tan(pi x).
    let is_low = value(at(Less, [of(x), num(0.5)]));
    let choose = |low, high| at(Select, [of(is_low), low, high]);
    let reflection = choose(num(PI) / at(Tan, [num(PI) * choose(of(x), num(0.25))]), num(0.0));
    let near = value(choose(num(1.0) - of(x), of(x)));
    let steps = (0..SHIFT).fold(reflection, |sum, step| sum + num(1.0) / (of(near) + num(step.into())));
    let far = value(of(near) + num(SHIFT.into()));
    let small = value(num(1.0) / (of(far) * of(far)));
    let series = SERIES.iter().rev().fold(num(0.0), |sum, &coefficient| (sum + num(coefficient)) * of(small));
    let result = value(at(Log, [of(far)]) - num(0.5) / of(far) - series - steps);
    code.convert(result, ty)
}

/// A scalar expression, so that the rules read as formulas.
#[derive(Clone)]
enum Term {
    Value(Atom),
    Number(f64),
    Apply(ScalarOp, Vec<Term>),
    Digamma(Atom),
}

fn of(value: Atom) -> Term {
    Term::Value(value)
}

fn num(value: f64) -> Term {
    Term::Number(value)
}

fn at<const N: usize>(op: ScalarOp, operands: [Term; N]) -> Term {
    Term::Apply(op, operands.into())
}

/// Emits a term whose numbers are of type `ty`.
fn formula(code: &mut Code, term: &Term, ty: Scalar) -> Atom {
    match term {
        Term::Value(value) => *value,
        Term::Number(value) => code.number(Atom::zero(ty), *value),
        Term::Digamma(value) => digamma(code, *value),
        Term::Apply(op, operands) => {
            let operands: Vec<Atom> = operands.iter().map(|operand| formula(code, operand, ty)).collect();
            code.scalar(*op, &operands)
        }
    }
}

macro_rules! arithmetic {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl std::ops::$name for Term {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                at($op, [self, other])
            }
        }
    )*};
}

arithmetic!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);

impl std::ops::Neg for Term {
    type Output = Self;

    fn neg(self) -> Self {
        at(Negate, [self])
    }
}

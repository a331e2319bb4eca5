//! Scalar integers, and truth values, each of which is a byte that is 0 or 1.

use iced_x86::Mnemonic as M;
use iced_x86::Register::EDX;

use super::{Selector, Typed};
use crate::backend::jit::x86::code::Arg::{self, Any, Fixed, Immediate, Out};
use crate::backend::jit::x86::code::{Condition, Instruction, Line, Reg, Shape, Start, Test};
use crate::backend::jit::x86::registers::{RAX, RDX};
use crate::ir::Constant;
use crate::ir::ScalarOp::{self, *};
use crate::scalar::Scalar;

/// The operands of all the terms of a test are in registers at once.
const MOST_TERMS: usize = 3;

impl Selector<'_> {
    pub(super) fn immediate(&self, reg: Reg) -> Option<Arg> {
        self.graph.as_integer(reg).filter(|&it| i32::try_from(it).is_ok()).map(Immediate)
    }

    fn operand(&self, reg: Reg, bytes: u8) -> Arg {
        self.immediate(reg).unwrap_or(Any(reg, bytes, bytes))
    }

    /// An instruction that overwrites its first operand.
    pub(super) fn tied(&mut self, mnemonic: M, [a, b]: [Reg; 2], bytes: u8, commutes: bool) -> Reg {
        let [a, b] = if commutes && self.immediate(a).is_some() { [b, a] } else { [a, b] };
        let line = Line::new(mnemonic, &[Out(bytes), self.operand(b, bytes)]);
        self.graph.pure(Shape::GENERAL, Instruction { commutes, ..Instruction::new(Start::Tied(a), [line]) })
    }

    /// The truth value of a condition on the flags.
    pub(super) fn truth(&mut self, line: Line, condition: Condition) -> Reg {
        // A write to one byte would wait for the rest of its register.
        let clear = Line::new(M::Xor, &[Out(4); 2]);
        let lines = [clear, line.clone(), Line::new(condition.set(), &[Out(1)])];
        let truth = self.graph.pure(Shape::GENERAL, Instruction::new(Start::Early, lines));
        self.tests.insert(truth, Test::of(line, condition));
        truth
    }

    /// How to branch on a truth value. One from before a loop has been worked out there.
    pub(super) fn test(&self, truth: Reg) -> Test {
        match (self.graph.as_integer(truth), self.tests.get(&truth)) {
            (Some(known), _) => Test { terms: Vec::new(), is_negated: known == 0 },
            (_, Some(test)) if !self.graph.is_invariant(truth) => test.clone(),
            _ => is_set(truth),
        }
    }

    pub(super) fn not(&mut self, truth: Reg) -> Reg {
        let test = self.test(truth).opposite();
        if let [(line, condition)] = &test.terms[..] {
            return self.truth(line.clone(), *condition);
        }
        let one = self.graph.integer(1);
        let opposite = self.tied(M::Xor, [truth, one], 4, false);
        self.tests.insert(opposite, test);
        opposite
    }

    /// `And` or `Or`, of truth values.
    pub(super) fn connect(&mut self, op: ScalarOp, truths: [Reg; 2]) -> Reg {
        let result = self.tied(if op == And { M::And } else { M::Or }, truths, 4, true);
        let as_conjunction = |test: Test| if op == And { test } else { test.opposite() };
        let terms = truths.into_iter().flat_map(|truth| match as_conjunction(self.test(truth)) {
            test if test.is_negated || test.terms.len() >= MOST_TERMS => as_conjunction(is_set(truth)).terms,
            test => test.terms,
        });
        let all = Test { terms: terms.collect(), is_negated: false };
        if all.terms.len() <= MOST_TERMS {
            self.tests.insert(result, as_conjunction(all));
        }
        result
    }

    pub(super) fn compare(&mut self, op: ScalarOp, a: Typed, b: Reg) -> Reg {
        let (line, condition) = self.comparison(op, a, b);
        self.truth(line, condition)
    }

    fn comparison(&self, op: ScalarOp, a: Typed, b: Reg) -> (Line, Condition) {
        use Condition::{Above, Below, Greater};
        let (less, greater) = if a.ty.is_signed() { (Condition::Less, Greater) } else { (Below, Above) };
        let (size, is_swapped) = (a.size(), self.immediate(a.reg).is_some());
        let ([left, right], [less, greater]) =
            if is_swapped { ([b, a.reg], [greater, less]) } else { ([a.reg, b], [less, greater]) };
        let args = match self.immediate(right) {
            Some(constant) => [Any(left, size, size), constant],
            None => [Arg::Reg(left, size), Any(right, size, size)],
        };
        let condition = match op {
            Equal => Condition::Equal,
            NotEqual => Condition::NotEqual,
            Less => less,
            _ => greater.opposite(),
        };
        (Line::new(M::Cmp, &args), condition)
    }

    fn choose(&mut self, (line, condition): (Line, Condition), [a, b]: [Reg; 2], bytes: u8) -> Reg {
        // A side that a loop doesn't change would have to be copied first.
        let is_swapped = self.graph.depth(b) < self.graph.depth(a);
        let (condition, [a, b]) = if is_swapped { (condition.opposite(), [b, a]) } else { (condition, [a, b]) };
        let lines = [line, Line::new(condition.conditional_move(), &[Out(bytes), Any(a, bytes, bytes)])];
        self.graph.pure(Shape::GENERAL, Instruction::new(Start::Tied(b), lines))
    }

    pub(super) fn convert(&mut self, value: Typed, to: Scalar) -> Reg {
        // An immediate must fit the type that it is used as.
        if let Some(constant) = self.graph.as_integer(value.reg) {
            let converted = Constant::integer(to, Constant::integer(value.ty, constant.into()).to_integer());
            return self.constant(converted);
        }
        let (size, bytes) = (value.size(), to.size().max(4) as u8);
        let (mnemonic, bytes) = match (value.ty.is_signed(), size) {
            _ if to.size() <= value.ty.size() => return value.reg,
            (true, 4) => (M::Movsxd, bytes),
            (true, _) => (M::Movsx, bytes),
            // A write to the lower half of a register clears the upper.
            (false, 4) => (M::Mov, 4),
            (false, _) => (M::Movzx, 4),
        };
        self.emit(Shape::GENERAL, mnemonic, &[Out(bytes), Any(value.reg, size, size)])
    }

    fn shift(&mut self, op: ScalarOp, value: Typed, amount: Reg, bytes: u8) -> Reg {
        let [by_constant, by_register] = match op {
            ShiftLeft => [M::Shl, M::Shlx],
            ShiftRight if value.ty.is_signed() => [M::Sar, M::Sarx],
            _ => [M::Shr, M::Shrx],
        };
        match self.graph.as_integer(amount) {
            Some(0) => value.reg,
            Some(1..64) => self.tied(by_constant, [value.reg, amount], bytes, false),
            _ => {
                let args = [Out(bytes), Any(value.reg, bytes, bytes), Arg::Reg(amount, bytes)];
                self.emit(Shape::GENERAL, by_register, &args)
            }
        }
    }

    fn multiply(&mut self, a: Typed, b: Reg, bytes: u8) -> Reg {
        let (a, b) = if self.immediate(a.reg).is_some() { (a.with(b), a.reg) } else { (a, b) };
        match self.immediate(b) {
            Some(Immediate(factor @ 1..)) if factor.count_ones() == 1 => {
                let amount = self.graph.integer(factor.ilog2().into());
                self.shift(ShiftLeft, a, amount, bytes)
            }
            Some(factor) => self.emit(Shape::GENERAL, M::Imul, &[Out(bytes), Any(a.reg, bytes, bytes), factor]),
            None => self.tied(M::Imul, [a.reg, b], bytes, true),
        }
    }

    /// A division or the upper half of a product, which go through `rax` and `rdx`.
    fn double_width(&mut self, op: ScalarOp, a: Typed, b: Reg, bytes: u8) -> Reg {
        let (mnemonic, extend) = match op {
            MultiplyHigh => (M::Mul, None),
            _ if a.ty.is_signed() => (M::Idiv, Some(Line::new(if bytes == 8 { M::Cqo } else { M::Cdq }, &[]))),
            _ => (M::Div, Some(Line::new(M::Xor, &[Fixed(EDX); 2]))),
        };
        let result = if op == Quotient { RAX } else { RDX };
        let first = Line::new(M::Mov, &[Fixed(RAX.named(bytes)), Any(a.reg, bytes, bytes)]);
        let last = Line::new(M::Mov, &[Out(bytes), Fixed(result.named(bytes))]);
        let lines = [first].into_iter().chain(extend).chain([Line::new(mnemonic, &[Any(b, bytes, bytes)]), last]);
        self.graph.pure(Shape::GENERAL, Instruction::new(Start::Late, lines))
    }

    pub(super) fn on_integers(&mut self, op: ScalarOp, operands: &[Typed], to: Scalar) -> Reg {
        let (a, b, bytes) = (operands[0], operands[operands.len() - 1].reg, to.size().max(4) as u8);
        match (op, self.graph.as_integer(b)) {
            (Select, _) => {
                let term = <[_; 1]>::try_from(self.test(a.reg).terms).map_or_else(|_| flag(a.reg), |[only]| only);
                self.choose(term, [operands[1].reg, b], bytes)
            }
            (Convert, _) => self.convert(a, to),
            (Reinterpret, _) | (Add | Subtract | Or | Xor, Some(0)) => a.reg,
            (Equal | NotEqual | Less | LessEqual, _) => self.compare(op, a, b),
            (Not, _) if to == Scalar::Bool => self.not(a.reg),
            (And | Or, _) if to == Scalar::Bool => self.connect(op, [a.reg, b]),
            (Add, _) if bytes == 8 => self.add(a.reg, b),
            (Subtract, Some(constant)) if bytes == 8 => {
                let negated = self.graph.integer(constant.wrapping_neg());
                self.add(a.reg, negated)
            }
            (Add, _) => self.tied(M::Add, [a.reg, b], bytes, true),
            (Subtract, _) => self.tied(M::Sub, [a.reg, b], bytes, false),
            (And, _) => self.tied(M::And, [a.reg, b], bytes, true),
            (Or, _) => self.tied(M::Or, [a.reg, b], bytes, true),
            (Xor, _) => self.tied(M::Xor, [a.reg, b], bytes, true),
            (Multiply, _) => self.multiply(a, b, bytes),
            (Negate | Not, _) => {
                let line = Line::new(if op == Not { M::Not } else { M::Neg }, &[Out(bytes)]);
                self.graph.pure(Shape::GENERAL, Instruction::new(Start::Tied(a.reg), [line]))
            }
            (Min, _) => self.choose(self.comparison(Less, a, b), [a.reg, b], bytes),
            (Max, _) => self.choose(self.comparison(Less, a, b), [b, a.reg], bytes),
            (ShiftLeft | ShiftRight | ShiftRightLogical, _) => self.shift(op, a, b, bytes),
            (Quotient | Remainder | MultiplyHigh, _) => self.double_width(op, a, b, bytes),
            (CountOnes, _) => self.emit(Shape::GENERAL, M::Popcnt, &[Out(8), Any(b, 8, 8)]),
            (LeadingZeros, _) => self.emit(Shape::GENERAL, M::Lzcnt, &[Out(8), Any(b, 8, 8)]),
            (TrailingZeros, _) => self.emit(Shape::GENERAL, M::Tzcnt, &[Out(8), Any(b, 8, 8)]),
            _ => unreachable!("{op:?} is not a primitive"),
        }
    }
}

/// The term that tests a truth value as it is.
fn flag(truth: Reg) -> (Line, Condition) {
    (Line::new(M::Cmp, &[Any(truth, 1, 1), Immediate(0)]), Condition::NotEqual)
}

fn is_set(truth: Reg) -> Test {
    Test { terms: vec![flag(truth)], is_negated: false }
}

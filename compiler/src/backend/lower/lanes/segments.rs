//! Finding where a segment ends: the first iteration in which some comparison, clamp or division of the index turns.

use super::strip::Segment;
use crate::backend::code::Value;
use crate::backend::lower::Lowering;
use crate::backend::schedule::{Analysis, Variation};
use crate::ir::ScalarOp::{self, *};
use crate::ir::{Atom, Constant, Lambda, Op};
use crate::scalar::Scalar;

/// An operand that rises or falls by 1 with each iteration, at the start of the segment.
#[derive(Clone, Copy)]
struct Moving {
    value: Value,
    ty: Scalar,
    rises: bool,
}

impl Moving {
    fn number(self, value: i128) -> Value {
        Value::Constant(Constant::integer(self.ty, value))
    }
}

impl Lowering<'_, '_> {
    /// The segment that begins at `start`, and its end.
    pub(super) fn segment(
        &mut self,
        lambda: &Lambda,
        analysis: &Analysis,
        start: Value,
        end: Value,
    ) -> (Segment, Value) {
        self.bind_scalar(lambda.params[0], start);
        let (mut segment, left) = (Segment::default(), self.arithmetic(Subtract, end, start));
        let left = self.arithmetic(Subtract, left, Value::ONE);
        // How many iterations after the first are in the segment.
        let mut further = self.code.scalar(Convert, &[left], Scalar::U64);
        lambda.body.walk(&mut |statement| {
            let (Op::Scalar(op, operands), &[result]) = (&statement.op, &statement.results[..]) else { return };
            if !analysis.early.contains(&result) {
                return;
            }
            let value = self.scalar(*op, &self.values(operands), self.ty(result).element);
            self.bind_scalar(result, value);
            if analysis.breaking.contains(&result) {
                segment.values.insert(result, value);
                for limit in self.limits(*op, operands, value, analysis) {
                    further = self.code.scalar(Min, &[further, limit], Scalar::U64);
                }
            }
        });
        let further = self.code.scalar(Convert, &[further], Scalar::I64);
        let last = self.add(start, further);
        (segment, self.add(last, Value::ONE))
    }

    /// Each is a number of further iterations, as a `u64`. For the least of them, the result stays as regular as it is.
    fn limits(&mut self, op: ScalarOp, operands: &[Atom], result: Value, analysis: &Analysis) -> Vec<Value> {
        let position =
            operands.iter().position(|&it| analysis.of(it) != Variation::Uniform).expect("one operand moves");
        let (ty, rises) =
            (operands[position].ty(self.types).element, analysis.of(operands[position]) == Variation::Linear(1));
        let x = Moving { value: self.value(operands[position]), ty, rises };
        let mut limits = vec![self.until_crossing(x, x.number(Constant::range(ty).0))];
        if op == Convert {
            return limits;
        }
        if op == Select {
            let takes_second = self.code.scalar(Not, &[self.value(operands[0])], Scalar::Bool);
            return vec![self.none_unless(if position == 1 { self.value(operands[0]) } else { takes_second })];
        }
        let other = self.value(operands[1 - position]);
        let after = self.code.scalar(Add, &[other, x.number(1)], ty);
        match (op, position) {
            (Less, 0) | (LessEqual, 1) | (Max, _) => limits.push(self.until_crossing(x, other)),
            (Less | LessEqual | Min, _) => limits.push(self.until_crossing(x, after)),
            (Equal | NotEqual, _) => limits = [other, after].map(|edge| self.until_crossing(x, edge)).into(),
            _ => {
                let period = if op == And { after } else { other };
                let phase = Moving { value: self.code.scalar(Modulo, &[x.value, period], ty), ..x };
                limits.push(self.until_crossing(phase, if rises { period } else { x.number(0) }));
                let is_positive = self.test(Less, x.number(0), period);
                limits.push(self.none_unless(is_positive));
            }
        }
        let holds = match op {
            Min | Max => self.test(Equal, result, x.value),
            Quotient | Remainder => self.test(LessEqual, x.number(0), x.value),
            _ => return limits,
        };
        limits.push(self.none_unless(holds));
        limits
    }

    /// How many further iterations there are before it goes from just below `edge` to it, or back.
    fn until_crossing(&mut self, x: Moving, edge: Value) -> Value {
        let mut distance = self.code.scalar(Subtract, &if x.rises { [edge, x.value] } else { [x.value, edge] }, x.ty);
        if x.rises {
            distance = self.code.scalar(Subtract, &[distance, x.number(1)], x.ty);
        }
        let distance = self.code.scalar(Convert, &[distance], x.ty.unsigned());
        self.code.scalar(Convert, &[distance], Scalar::U64)
    }

    fn none_unless(&mut self, holds: Value) -> Value {
        let [all, none] = [-1, 0].map(|it| Value::Constant(Constant::integer(Scalar::U64, it)));
        self.code.scalar(Select, &[holds, all, none], Scalar::U64)
    }
}

//! The elementary functions for all lanes at once.

use super::wide::{Vectors, Wide};
use crate::backend::code::Value;
use crate::ir::ScalarOp;
use crate::ir::elementary::{Step, Test, formula};

impl Vectors<'_> {
    /// The operands are `f32` or `f64`. Lanes that are not `active` may get anything.
    pub fn elementary(&mut self, op: ScalarOp, operands: &[Wide], last: Option<Value>, active: Option<&Wide>) -> Wide {
        let (formula, mut values) =
            (formula(op, operands[0].ty, last.and_then(Value::as_constant)), Vec::<Wide>::new());
        for step in formula.steps {
            values.push(match step {
                Step::Argument(at) => operands[at].clone(),
                Step::Constant(constant) => self.splat(Value::Constant(constant), constant.ty),
                Step::Binary(op, [a, b]) => self.binary(op, &values[a], &values[b]),
                Step::Reinterpret(at, ty) => self.reinterpret(&values[at], ty),
                Step::Unary(op, at, ty) => self.operation(op, &values[at..=at], None, ty, active),
                Step::Choose(Test(op, compared), [a, b]) => {
                    self.select_by(op, compared.map(|at| &values[at]), &values[a], &values[b])
                }
            });
        }
        let compare = |Test(op, [a, b])| self.compare(op, &values[a], &values[b]);
        let tests: Vec<Wide> = formula.domain.into_iter().map(compare).collect();
        match tests.into_iter().reduce(|a, b| self.binary(ScalarOp::And, &a, &b)) {
            Some(ordinary) => self.with_exceptions(op, operands, &values[formula.result], &ordinary, active),
            None => values.swap_remove(formula.result),
        }
    }
}

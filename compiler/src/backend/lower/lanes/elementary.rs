//! The elementary functions for all lanes at once.

use super::wide::{Vectors, Wide};
use crate::backend::code::Value;
use crate::ir::ScalarOp;
use crate::ir::elementary::{Step, Test, formula};
use crate::scalar::Scalar;

impl Vectors<'_> {
    /// Lanes that are not `active` may get anything.
    pub fn elementary(&mut self, op: ScalarOp, x: &Wide, active: Option<&Wide>) -> Wide {
        if x.ty == Scalar::F16 {
            let single = self.operation(ScalarOp::Convert, std::slice::from_ref(x), None, Scalar::F32, active);
            let result = self.elementary(op, &single, active);
            return self.operation(ScalarOp::Convert, &[result], None, Scalar::F16, active);
        }
        let (formula, mut values) = (formula(op, x.ty), Vec::<Wide>::new());
        for step in formula.steps {
            values.push(match step {
                Step::Argument => x.clone(),
                Step::Constant(constant) => self.splat(Value::Constant(constant), constant.ty),
                Step::Binary(op, [a, b]) => self.binary(op, &values[a], &values[b]),
                Step::Reinterpret(at, ty) => self.reinterpret(&values[at], ty),
                Step::Choose(Test(op, compared), [a, b]) => {
                    self.select_by(op, compared.map(|at| &values[at]), &values[a], &values[b])
                }
            });
        }
        let compare = |Test(op, [a, b])| self.compare(op, &values[a], &values[b]);
        let tests: Vec<Wide> = formula.domain.into_iter().map(compare).collect();
        match tests.into_iter().reduce(|a, b| self.binary(ScalarOp::And, &a, &b)) {
            Some(ordinary) => self.with_exceptions(op, x, &values[formula.result], &ordinary, active),
            None => values.swap_remove(formula.result),
        }
    }
}

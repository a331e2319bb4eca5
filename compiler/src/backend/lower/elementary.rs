//! The elementary functions on one number, with the very results that they have in lanes.

use super::Lowering;
use crate::backend::code::{CodeBuilder, Kind, Value};
use crate::ir::ScalarOp::{self, *};
use crate::ir::elementary::{Step, Test, formula};
use crate::scalar::Scalar;

impl Lowering<'_, '_> {
    /// Any scalar operation of the IR. The builder's own `exp` and the like are only for rare arguments.
    pub(super) fn scalar(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        if !op.is_elementary() {
            return self.code.scalar(op, operands, ty);
        }
        if ty == Scalar::F16 {
            let single = self.code.scalar(Convert, operands, Scalar::F32);
            let result = self.scalar(op, &[single], Scalar::F32);
            return self.code.scalar(Convert, &[result], ty);
        }
        // A call may fail, which would keep a thread from its group's barriers.
        if self.side.is_thread() {
            return evaluate(self.code, op, operands[0], ty);
        }
        let code = &mut *self.code;
        let routine = *self.shared.elementary.entry((op, ty)).or_insert_with(|| {
            let routine =
                code.declare(&format!("{ty}.{op:?}").to_lowercase(), &[Kind::Scalar(ty)], &[Kind::Scalar(ty)]);
            let argument = code.begin_routine(routine, 0)[0];
            let result = evaluate(code, op, argument, ty);
            code.end_routine(&[result]);
            routine
        });
        self.code.call(routine, operands)[0]
    }
}

fn evaluate(code: &mut dyn CodeBuilder, op: ScalarOp, argument: Value, ty: Scalar) -> Value {
    let (formula, mut values) = (formula(op, ty), Vec::<(Value, Scalar)>::new());
    let holds = |code: &mut dyn CodeBuilder, values: &[(Value, Scalar)], Test(op, compared)| {
        code.scalar(op, &compared.map(|at| values[at].0), Scalar::Bool)
    };
    for step in formula.steps {
        values.push(match step {
            Step::Argument => (argument, ty),
            Step::Constant(constant) => (Value::Constant(constant), constant.ty),
            Step::Binary(op, [a, b]) => (code.scalar(op, &[values[a].0, values[b].0], values[a].1), values[a].1),
            Step::Reinterpret(at, to) => (code.scalar(Reinterpret, &[values[at].0], to), to),
            Step::Choose(test, [a, b]) => {
                let condition = holds(code, &values, test);
                (code.scalar(Select, &[condition, values[a].0, values[b].0], ty), ty)
            }
        });
    }
    let tests: Vec<Value> = formula.domain.into_iter().map(|test| holds(code, &values, test)).collect();
    let usual = values[formula.result].0;
    let Some(is_ordinary) = tests.into_iter().reduce(|a, b| code.scalar(And, &[a, b], Scalar::Bool)) else {
        return usual;
    };
    let (result, is_rare) = (code.variable(Kind::Scalar(ty), usual), code.scalar(Not, &[is_ordinary], Scalar::Bool));
    code.begin_if(is_rare);
    let from_library = code.scalar(op, &[argument], ty);
    code.assign(result, from_library);
    code.end_if();
    result
}

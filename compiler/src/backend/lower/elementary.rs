//! The elementary functions on scalars, with the very results that they have in lanes.

use super::Lowering;
use crate::backend::code::{CodeBuilder, Kind, Value};
use crate::ir::Constant;
use crate::ir::ScalarOp::{self, *};
use crate::ir::elementary::{Step, Test, formula, is_short};
use crate::scalar::Scalar;

impl Lowering<'_, '_> {
    /// Any scalar operation of the IR. The builder's own `exp` and the like are only for rare arguments.
    pub(super) fn scalar(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        let has_formula = if self.side.is_thread() { op.is_elementary_on_devices() } else { op.is_elementary(ty) };
        if !has_formula {
            return self.code.scalar(op, operands, ty);
        }
        if ty == Scalar::F16 {
            let singles = Vec::from_iter(operands.iter().map(|&half| as_single(self.code, half)));
            let result = self.scalar(op, &singles, Scalar::F32);
            return self.code.scalar(Convert, &[result], ty);
        }
        // A call may fail, which would keep a thread from its group's barriers.
        if self.side.is_thread() || is_short(op, operands[operands.len() - 1].as_constant()) {
            return evaluate(self.code, op, operands, ty);
        }
        let code = &mut *self.code;
        let routine = *self.shared.elementary.entry((op, ty)).or_insert_with(|| {
            let params = vec![Kind::Scalar(ty); operands.len()];
            let routine = code.declare(&format!("{ty}.{op:?}").to_lowercase(), &params, &[Kind::Scalar(ty)]);
            let arguments = code.begin_routine(routine, 0);
            let result = evaluate(code, op, &arguments, ty);
            code.end_routine(&[result]);
            routine
        });
        self.code.call(routine, operands)[0]
    }
}

/// An `f16` as an `f32`. A constant stays one, since that may shorten a formula.
pub fn as_single(code: &mut dyn CodeBuilder, half: Value) -> Value {
    let folded = half.as_constant().and_then(|it| Constant::fold(Convert, &[it], Scalar::F32));
    folded.map_or_else(|| code.scalar(Convert, &[half], Scalar::F32), Value::Constant)
}

fn evaluate(code: &mut dyn CodeBuilder, op: ScalarOp, arguments: &[Value], ty: Scalar) -> Value {
    let formula = formula(op, ty, arguments[arguments.len() - 1].as_constant());
    let mut values = Vec::<(Value, Scalar)>::new();
    let holds = |code: &mut dyn CodeBuilder, values: &[(Value, Scalar)], Test(op, compared)| {
        code.scalar(op, &compared.map(|at| values[at].0), Scalar::Bool)
    };
    for step in formula.steps {
        values.push(match step {
            Step::Argument(at) => (arguments[at], ty),
            Step::Constant(constant) => (Value::Constant(constant), constant.ty),
            Step::Binary(op, [a, b]) => (code.scalar(op, &[values[a].0, values[b].0], values[a].1), values[a].1),
            Step::Reinterpret(at, to) => (code.scalar(Reinterpret, &[values[at].0], to), to),
            Step::Unary(op, at, to) => (code.scalar(op, &[values[at].0], to), to),
            Step::Choose(test, [a, b]) => {
                let condition = holds(code, &values, test);
                (code.scalar(Select, &[condition, values[a].0, values[b].0], values[a].1), values[a].1)
            }
        });
    }
    let tests: Vec<Value> = formula.domain.into_iter().map(|test| holds(code, &values, test)).collect();
    let usual = values[formula.result].0;
    let Some(is_ordinary) = tests.into_iter().reduce(|a, b| code.scalar(And, &[a, b], Scalar::Bool)) else {
        return usual;
    };
    let (result, is_rare) = (code.variable(Kind::Scalar(ty), usual), code.scalar(Not, &[is_ordinary], Scalar::Bool));
    code.begin_rare_if(is_rare);
    let from_library = code.scalar(op, arguments, ty);
    code.assign(result, from_library);
    code.end_if();
    result
}

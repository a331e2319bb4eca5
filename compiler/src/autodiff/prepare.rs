//! Getting code ready to be differentiated.

use rustc_hash::FxHashMap;

use super::functions::Functions;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Function, Lambda, Op, Renaming, ScalarOp, Var};

/// A copy of a lambda with small functions inlined. That shows which results depend on which arguments, and lets the
/// reverse of a call keep the elements that it read and not whole arrays.
pub fn prepare(functions: &mut Functions, code: &mut Code, lambda: &Lambda) -> Lambda {
    let mut copy = code.copy(lambda);
    inline_calls(functions, code, &mut copy.body, &mut Renaming::default());
    copy.body.walk_mut(&mut |statement| {
        if let Op::MayBeNan(value) = statement.op {
            statement.op = Op::Scalar(ScalarOp::NotEqual, vec![value; 2]);
        }
    });
    copy.body.remove_dead_code();
    copy
}

pub fn drop_custom_adjoints(code: &mut Code, body: &mut Body) {
    code.rewrite(body, &mut Renaming::default(), &mut |code, statement| match &statement.op {
        Op::CustomAdjoint { function, inputs, .. } => Some(code.apply(function, inputs)),
        _ => None,
    });
}

/// For code that runs a second time.
pub fn drop_traces(code: &mut Code, body: &mut Body) {
    code.rewrite(body, &mut Renaming::default(), &mut |_, it| matches!(it.op, Op::Trace(_)).then(Vec::new));
}

fn inline_calls(functions: &mut Functions, code: &mut Code, body: &mut Body, renaming: &mut Renaming) {
    code.rewrite(body, renaming, &mut |code, statement| {
        let Op::Call(callee, arguments) = &statement.op else { return None };
        let Lambda { params, mut body } = import(code, functions.inlinable(*callee)?);
        inline_calls(functions, code, &mut body, &mut Renaming::new(&params, arguments));
        Some(code.append(body))
    });
}

/// Another function's code, with variables of this one.
fn import(code: &mut Code, function: &Function) -> Lambda {
    let mut imported = FxHashMap::default();
    let mut var = |var: &mut Var| *var = *imported.entry(*var).or_insert_with(|| code.var(function.ty(*var)));
    let mut lambda = function.lambda.clone();
    each_variable(&mut lambda.params, &mut lambda.body, &mut var);
    lambda
}

fn each_variable(params: &mut [Var], body: &mut Body, visit: &mut impl FnMut(&mut Var)) {
    fn operand(atom: &mut Atom, visit: &mut impl FnMut(&mut Var)) {
        if let Atom::Var(var) = atom {
            visit(var);
        }
    }
    params.iter_mut().for_each(&mut *visit);
    for statement in &mut body.statements {
        statement.op.operands_mut(|atom| operand(atom, visit));
        statement.op.scopes_mut(|params, body| each_variable(params, body, visit));
        statement.results.iter_mut().for_each(&mut *visit);
    }
    body.results.iter_mut().for_each(|atom| operand(atom, visit));
}

//! A function that calls itself last becomes a loop, which needs no stack.
//!
//! ```text
//! f(n, s) = if n == 0 then s else f(n - 1, s + n)
//! ▼
//! f(n, s) = while go from (true, n, s, 0): if n == 0 then (false, 0, 0, s) else (true, n - 1, s + n, 0)
//! ```

use super::code::{Code, atoms};
use super::{Atom, Body, Function, FunctionId, Lambda, Op, Statement, Type};

pub fn convert(function: &mut Function, id: FunctionId) {
    let (params, results) =
        (Vec::from_iter(function.lambda.params.iter().map(|&it| function.ty(it))), function.result_types());
    if !has_tail_call(&function.lambda.body, id) || params.iter().chain(&results).any(|ty| ty.is_accumulator) {
        return;
    }
    Code::edit(function, |code, lambda| {
        let state = State { id, params, results };
        let (types, arguments) = (state.types(), code.vars(&state.params));
        let Lambda { params, mut body } = std::mem::take(lambda);
        code.span = body.statements[body.statements.len() - 1].span;
        state.give_from(code, &mut body);
        let params = [code.vars(&[Type::BOOL]), params, code.vars(&state.results)].concat();
        lambda.body = code.body(|code| {
            let (initial, condition) =
                (state.next(code, &atoms(&arguments)), code.closure(&types, |_, it| vec![it[0]]));
            let mut last = code.emit(Op::While { initial, condition, body: Lambda { params, body } }, &types);
            last.split_off(1 + arguments.len())
        });
        lambda.params = arguments;
    });
}

/// The last statement, if the body gives just what that does.
fn tail(body: &Body) -> Option<&Op> {
    body.statements.last().filter(|last| atoms(&last.results) == body.results).map(|last| &last.op)
}

fn has_tail_call(body: &Body, id: FunctionId) -> bool {
    match tail(body) {
        Some(Op::Call(callee, _)) => *callee == id,
        Some(Op::If { then, otherwise, .. }) => has_tail_call(then, id) || has_tail_call(otherwise, id),
        _ => false,
    }
}

/// The loop carries whether it goes on, the function's arguments, and its results. Those that aren't needed are empty.
struct State {
    id: FunctionId,
    params: Vec<Type>,
    results: Vec<Type>,
}

impl State {
    fn types(&self) -> Vec<Type> {
        [&[Type::BOOL], &self.params[..], &self.results].concat()
    }

    fn next(&self, code: &mut Code, arguments: &[Atom]) -> Vec<Atom> {
        [vec![Atom::TRUE], arguments.to_vec(), self.results.iter().map(|&ty| code.empty(ty)).collect()].concat()
    }

    fn last(&self, code: &mut Code, results: &[Atom]) -> Vec<Atom> {
        [vec![Atom::FALSE], self.params.iter().map(|&ty| code.empty(ty)).collect(), results.to_vec()].concat()
    }

    /// Makes a body give the state in place of the function's results.
    fn give_from(&self, code: &mut Code, body: &mut Body) {
        let is_tail =
            tail(body).is_some_and(|op| matches!(op, Op::If { .. }) || matches!(op, Op::Call(it, _) if *it == self.id));
        let (last, results) = (body.statements.pop_if(|_| is_tail), std::mem::take(&mut body.results));
        body.results = code.aside(&mut body.statements, |code| match last {
            Some(Statement { op: Op::Call(_, arguments), .. }) => self.next(code, &arguments),
            Some(Statement { mut op, .. }) => {
                op.scopes_mut(|_, side| self.give_from(code, side));
                code.emit(op, &self.types())
            }
            None => self.last(code, &results),
        });
    }
}

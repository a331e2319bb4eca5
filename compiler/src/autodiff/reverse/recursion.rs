//! A tape for a recursive function. Its adjoint runs its body again, and would run every call below that once for each
//! level. So the calls are first *recorded*, numbered in the order in which they start, and then looked up.

use super::in_place;
use super::tape::{Step, Tape};
use crate::autodiff::prepare::drop_traces;
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Function, FunctionId, Lambda, Op, Renaming, ScalarOp, Statement, Type};

/// The functions that take the place of a recursive one.
#[derive(Clone)]
pub struct Recording {
    /// After the function's own arguments and results, it takes and gives the number of calls so far and the tape.
    pub record: FunctionId,
    /// After the function's own arguments, it takes the number of the call and the tape.
    pub replay: FunctionId,
    /// The types of those.
    pub state: Vec<Type>,
    /// Gives a call's results, from its number and the tape. It has the variables of `replay`.
    lookup: Lambda,
}

/// Whether a body calls a function anywhere but in a bulk operation or a loop's condition.
pub fn calls_in_order(body: &Body, id: FunctionId) -> bool {
    body.statements.iter().any(|Statement { op, .. }| match op {
        Op::Call(callee, _) => *callee == id,
        Op::If { then, otherwise, .. } => calls_in_order(then, id) || calls_in_order(otherwise, id),
        _ => op.carried().is_some_and(|(_, _, step)| calls_in_order(step, id)),
    })
}

/// Whether a function gives only arrays that it makes. Any other might be far larger than the work of a call.
pub fn may_record(function: &mut Function, id: FunctionId) -> bool {
    Code::edit(function, |code, lambda| !in_place::gives_argument(code, lambda, id))
}

impl Recording {
    /// Also gives the two functions, which are to get the numbers from `first` on.
    pub fn of(function: &Function, id: FunctionId, first: usize) -> (Self, [Function; 2]) {
        let (record, replay, mut base) = (FunctionId(first), FunctionId(first + 1), function.clone());
        let [save, lookup] = Code::edit(&mut base, |code, lambda| {
            drop_traces(code, &mut lambda.body);
            accessors(code, lambda)
        });
        let state = Vec::from_iter(lookup.params.iter().map(|&param| base.ty(param)));
        let mut functions =
            ["_record", "_replay"].map(|suffix| Function { name: base.name.clone() + suffix, ..base.clone() });
        Code::edit(&mut functions[0], |code, lambda| {
            with_state(code, lambda, &state, id, &mut |code, given, body, threader| {
                let next = code.scalar(ScalarOp::Add, &[given[0], Atom::size(1)]);
                let (results, after) =
                    threader.run(code, body, [&[next], &given[1..]].concat(), &|code, call, state| {
                        let types = [code.types_of(&atoms(&call.results)), code.types_of(state)].concat();
                        code.emit(Op::Call(record, [arguments(call), state].concat()), &types)
                    });
                let saved = code.apply(&save, &[&[given[0]], &results[..], &after].concat());
                [results, vec![after[0]], saved].concat()
            });
        });
        Code::edit(&mut functions[1], |code, lambda| {
            with_state(code, lambda, &state, id, &mut |code, given, body, threader| {
                let first = code.scalar(ScalarOp::Add, &[given[0], Atom::size(1)]);
                let call = |code: &mut Code, call: &Statement, number: &[Atom]| {
                    let (types, own) = (code.types_of(&atoms(&call.results)), [number, &given[1..]].concat());
                    let results = code.emit(Op::Call(replay, [arguments(call), &own].concat()), &types);
                    [results, code.apply(&lookup, &own).split_off(types.len())].concat()
                };
                threader.run(code, body, vec![first], &call).0
            });
        });
        (Self { record, replay, state, lookup }, functions)
    }

    /// Has an adjoint of `replay` look up the calls of that.
    pub fn look_up(&self, code: &mut Code, body: &mut Body) {
        code.rewrite(body, &mut Renaming::default(), &mut |code, statement| match &statement.op {
            Op::Call(callee, arguments) if *callee == self.replay => {
                Some(code.apply(&self.lookup, &arguments[arguments.len() - self.state.len()..]))
            }
            _ => None,
        });
        body.remove_dead_code();
    }
}

fn arguments(call: &Statement) -> &[Atom] {
    if let Op::Call(_, arguments) = &call.op { arguments } else { &[] }
}

/// What saves a call's results and the number of the first call after it, and what loads them. Both take the call's
/// number first and the tape last.
fn accessors(code: &mut Code, function: &Lambda) -> [Lambda; 2] {
    let (mut tape, mut tracks, numbers) = (Tape::default(), Vec::new(), code.vars(&[Type::I64; 2]));
    let values = code.vars_like(&[&function.body.results[..], &[Atom::size(0)]].concat());
    let step = Step { number: numbers[0].into(), total: None };
    let body = code.body(|code| {
        tracks.extend(values.iter().map(|&value| tape.save(code, step, value.into())));
        tape.next.clone()
    });
    let save = Lambda { params: [&numbers[..1], &values, &tape.params].concat(), body };
    let body = code.body(|code| tracks.iter().map(|track| track.load(code, numbers[1].into())).collect());
    [save, Lambda { params: [&numbers[1..], &tape.results].concat(), body }]
}

type Build<'b> = dyn FnMut(&mut Code, &[Atom], Body, Threader) -> Vec<Atom> + 'b;
/// Emits what takes the place of a call, given the state, and gives its results and the next state.
type Replace<'r> = dyn Fn(&mut Code, &Statement, &[Atom]) -> Vec<Atom> + 'r;

/// Gives a function more parameters, and a body that `build` makes from those and the old one.
fn with_state(code: &mut Code, lambda: &mut Lambda, state: &[Type], id: FunctionId, build: &mut Build<'_>) {
    let (params, body) = (code.vars(state), std::mem::take(&mut lambda.body));
    lambda.body = code.body(|code| build(code, &atoms(&params), body, Threader(id)));
    lambda.params.extend(params);
}

/// Hands a state from each call of a function to the next, through branches and loops.
#[derive(Clone, Copy)]
struct Threader(FunctionId);

impl Threader {
    /// Emits a body, and gives its results and the last state.
    fn run(self, code: &mut Code, body: Body, mut state: Vec<Atom>, replace: &Replace<'_>) -> (Vec<Atom>, Vec<Atom>) {
        let mut renaming = Renaming::default();
        for statement in body.statements {
            let mut alone = Body { statements: vec![statement], results: Vec::new() };
            alone.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
            let (has_call, mut statement) = (calls_in_order(&alone, self.0), alone.statements.remove(0));
            code.span = statement.span;
            if !has_call {
                code.push(statement);
            } else if let Op::Call(..) = statement.op {
                let values = replace(code, &statement, &state);
                renaming.extend(&statement.results, &values);
                state = values[statement.results.len()..].to_vec();
            } else {
                self.inside(code, &mut statement.op, &state, replace);
                let after = code.vars_like(&state);
                state = atoms(&after);
                statement.results.extend(after);
                code.push(statement);
            }
        }
        (body.results.iter().map(|&result| renaming.get(result)).collect(), state)
    }

    fn inside(self, code: &mut Code, op: &mut Op, state: &[Atom], replace: &Replace<'_>) {
        let thread = |code: &mut Code, body: &mut Body, state: Vec<Atom>| {
            let old = std::mem::take(body);
            *body = code.body(|code| <[_; 2]>::from(self.run(code, old, state, replace)).concat());
        };
        if let Op::While { condition, .. } = op {
            condition.params.extend(code.vars_like(state));
        }
        match op {
            Op::For { initial, body, .. } | Op::While { initial, body, .. } => {
                let params = code.vars_like(state);
                thread(code, &mut body.body, atoms(&params));
                body.params.extend(params);
                initial.extend(state);
            }
            _ => op.scopes_mut(|_, side| thread(code, side, state.to_vec())),
        }
    }
}

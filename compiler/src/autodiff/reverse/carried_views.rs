//! A loop that hands on an array, or a slice of it, reads the first array instead. Its adjoint is then an accumulator
//! from outside, and no step needs one of its own.
//!
//! ```text
//! while from (xs) |a| { .. a[1:] }    ▶  while from (0, n, 1) |start, count, stride| { a = xs[start, count, stride] .. }
//! ```

use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Index, Lambda, Op, Renaming, Statement, Type, Var};

pub fn read_from_outside(code: &mut Code, body: &mut Body) {
    code.rewrite(body, &mut Renaming::default(), &mut |code, statement| {
        let (initial, params, step) = statement.op.carried()?;
        let is_plain = |&at: &usize| code.ty(params[at]).is_plain_array();
        let arrays: Vec<usize> = (0..initial.len()).filter(is_plain).collect();
        let slices =
            Vec::from_iter(arrays.iter().filter_map(|&at| Some((at, slice_of(step, params[at], step.results[at])?))));
        let kept = Vec::from_iter(arrays.into_iter().filter(|&at| step.results[at] == params[at].into()));
        kept.into_iter().for_each(|at| bypass(&mut statement.op, at));
        if slices.is_empty() {
            return None;
        }
        let mut own = Statement { results: code.vars_like(&statement.results), ..statement.clone() };
        let (mut values, mut after) = (atoms(&own.results), Vec::new());
        for (at, slice) in slices {
            let (first, range) = carry_range(code, &mut own, at, slice);
            values[at] = code.aside(&mut after, |code| code.index(first, &[range]));
        }
        code.push(own);
        Some(code.append(Body { statements: after, results: values }))
    });
}

fn lambdas(op: &mut Op) -> (&mut Vec<Atom>, &mut Lambda, Option<&mut Lambda>) {
    match op {
        Op::For { initial, body, .. } => (initial, body, None),
        Op::While { initial, body, condition } => (initial, body, Some(condition)),
        _ => unreachable!("there are no sweeps yet"),
    }
}

/// The loop still hands the array on, since that may be all that keeps its checks.
fn bypass(op: &mut Op, at: usize) {
    let (initial, Lambda { params, body }, _) = lambdas(op);
    let param = params[params.len() - initial.len() + at];
    let renaming = Renaming::new(&[param], &[initial[at]]);
    body.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
    body.results[at] = param.into();
}

fn slice_of(step: &Body, param: Var, next: Atom) -> Option<Index> {
    step.statements.iter().find_map(|Statement { results, op, .. }| match op {
        Op::Index { array, indices } if *array == param.into() && next == results[0].into() && indices.len() == 1 => {
            Some(indices[0])
        }
        _ => None,
    })
}

/// Has a loop carry where a slice is in its first array, and gives that array and the last place.
fn carry_range(code: &mut Code, statement: &mut Statement, at: usize, slice: Index) -> (Atom, Index) {
    let as_range = |vars: &[Var]| Index::Range { start: vars[0].into(), count: vars[1].into(), stride: vars[2].into() };
    let (initial, step, condition) = lambdas(&mut statement.op);
    let (first, from_end) = (initial[at], initial.len() - at);
    initial.extend([Atom::size(0), code.size(first, 0), Atom::size(1)]);
    let mut bind = |Lambda { params, body }: &mut Lambda| {
        let (own, position) = (code.vars(&[Type::I64; 3]), params.len() - from_end);
        let unused = code.vars_like(&[first])[0];
        let results = vec![std::mem::replace(&mut params[position], unused)];
        body.statements.insert(
            0,
            Statement { results, op: Op::Index { array: first, indices: vec![as_range(&own)] }, span: code.span },
        );
        params.extend(&own);
        (as_range(&own), unused)
    };
    condition.into_iter().for_each(|condition| _ = bind(condition));
    let (present, unused) = bind(step);
    let next = code
        .aside(&mut step.body.statements, |code| Index::composed(&[present], &[slice], |op, it| code.scalar(op, &it)));
    let [Index::Range { start, count, stride }] = next[..] else { unreachable!("a loop keeps the rank of an array") };
    step.body.results[at] = unused.into();
    step.body.results.extend([start, count, stride]);
    let last = code.vars(&[Type::I64; 3]);
    statement.results.extend(&last);
    (first, as_range(&last))
}

//! Turning the accumulator that each iteration of a map has into a row of one that they all share.

use rustc_hash::FxHashMap;

use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Fold, Index, Lambda, Op, Output, Statement, Sweep, Type, Var};

/// The same value from a perfect nest, so that a thread copies only one element.
pub fn copy_by_maps(code: &mut Code, array: Atom, shape: &[Atom]) -> Atom {
    let Some((&count, row_shape)) = shape.split_first() else { return array };
    let outputs = vec![Output { row_shape: row_shape.to_vec(), is_exact: true }];
    code.sweep(count, Default::default(), outputs, |code, index, _| {
        let ty = code.ty(array).row();
        let row = code.emit_one(Op::Index { array, indices: vec![Index::At(index)] }, ty);
        vec![copy_by_maps(code, row, row_shape)]
    })[0]
}

/// Emits a sweep over the map's iterations, each of which runs `prefix`, and then `inner` on its own row of `whole`.
pub fn accumulate(
    code: &mut Code,
    (count, index): (Atom, Var),
    prefix: &[Statement],
    inner: &Sweep,
    whole: Vec<Atom>,
) -> Option<Vec<Atom>> {
    if inner.body.body.contains(&|op| matches!(op, Op::ToAccumulator(_) | Op::Call(..))) {
        return None;
    }
    let (params, results) = (code.vars_like(&whole), code.vars_like(&whole));
    let op = Op::Sweep(Sweep { initial: atoms(&params), ..inner.clone() }.into());
    let mut last =
        Body { results: Vec::new(), statements: vec![Statement { results: Vec::new(), op, span: code.span }] };
    let mut wider = FxHashMap::default();
    for var in last.bound_variables().into_iter().collect::<std::collections::BTreeSet<_>>() {
        let ty = code.ty(var);
        wider.extend(ty.is_accumulator.then(|| (var, code.var(Type { rank: ty.rank + 1, ..ty }))));
    }
    let is_wider = |atom: &Atom| atom.as_var().is_some_and(|var| wider.contains_key(&var));
    let rename = |var: &mut Var| *var = wider.get(var).copied().unwrap_or(*var);
    let mut is_lifted = true;
    last.walk_mut(&mut |statement| {
        match &mut statement.op {
            Op::Index { array, indices } | Op::Update { array, indices, .. } if is_wider(array) => {
                indices.insert(0, Index::At(index.into()));
            }
            Op::Size { array, axis } if is_wider(array) => *axis += 1,
            Op::Copy(array) | Op::FromAccumulator(array) => is_lifted &= !is_wider(array),
            _ => {}
        }
        statement.results.iter_mut().for_each(rename);
        statement.op.scopes_mut(|params, _| params.iter_mut().for_each(rename));
    });
    last.each_use_mut(&mut |atom| {
        if let Atom::Var(var) = atom {
            rename(var);
        }
    });
    last.statements[0].results.clone_from(&results);
    let mut body = Body { statements: [prefix, &last.statements].concat(), results: atoms(&results) };
    body.remove_dead_code();
    let body = code.copy(&Lambda { params: [vec![index], params].concat(), body });
    let folds = vec![Fold::Serial; whole.len()];
    is_lifted.then(|| code.emit_sweep(Sweep { count, guard: None, initial: whole, folds, body, outputs: Vec::new() }))
}

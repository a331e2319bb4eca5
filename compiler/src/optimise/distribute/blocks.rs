//! Running a sweep a block of its iterations at a time, which bounds the arrays between the parts that it is cut into.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::ScalarOp::*;
use crate::ir::code::{Code, range};
use crate::ir::{Atom, Fold, Index, Op, Output, Statement, Sweep, Type, Var};

/// Emits a sweep as a loop over blocks of at most `most` iterations. `emit` gets each block as a sweep of its own.
pub fn in_blocks(
    code: &mut Code,
    sweep: &Sweep,
    most: Atom,
    emit: impl FnOnce(&mut Code, Sweep) -> Vec<Atom>,
) -> Vec<Atom> {
    let ((blocks, rows), width, mut folds) = (code.even_parts(sweep.count, most), sweep.initial.len(), Vec::new());
    for (fold, own) in sweep.each_fold() {
        match fold {
            Fold::Scan(_) => folds.extend(own.map(|_| Fold::Serial)),
            _ => folds.push(fold.clone()),
        }
    }
    folds.iter_mut().filter_map(Fold::operator_mut).for_each(|it| it.combine = code.copy(&it.combine));
    let block_of = |it: &Output| Output { row_shape: [&[rows], &it.row_shape[..]].concat(), is_exact: true };
    let outputs = sweep.outputs.iter().map(block_of).collect();
    let mut results = code.sweep(blocks, (sweep.initial.clone(), folds), outputs, |code, block, carried| {
        let start = code.scalar(Multiply, &[block, rows]);
        // No schedule should compile lanes across the blocks, which are too large for them.
        let start = code.emit_one(Op::Opaque(start), Type::I64);
        let left = code.scalar(Subtract, &[sweep.count, start]);
        let mut own = Sweep { count: code.scalar(Min, &[left, rows]), initial: carried.to_vec(), ..sweep.clone() };
        let is_full = code.scalar(Equal, &[own.count, rows]);
        start_at(code, &mut own, start);
        let mut results = emit(code, own);
        for output in &mut results[width..] {
            *output = code.branch(is_full, |_| vec![*output], |code| vec![code.padded(*output, rows)])[0];
        }
        results
    });
    results[width..].iter_mut().for_each(|array| *array = code.ungrouped(*array, sweep.count));
    results
}

/// Makes a sweep count from `start`. It reads matrices through opaque slices, which tiles can pack as they are.
fn start_at(code: &mut Code, sweep: &mut Sweep, start: Atom) {
    let (own, count) = (code.var(Type::I64), sweep.count);
    let (index, body) = (std::mem::replace(&mut sweep.body.params[0], own), &mut sweep.body.body);
    let inside: FxHashSet<Var> = body.bound_variables().into_iter().chain(sweep.body.params.clone()).collect();
    let mut slices = FxHashMap::default();
    body.walk_mut(&mut |statement| {
        let Op::Index { array, indices } = &mut statement.op else { return };
        let Atom::Var(var) = *array else { return };
        let (axis, ty) = (indices.iter().position(|&it| it == Index::At(index.into())), code.ty(var));
        let Some(axis) = axis.filter(|_| ty.rank > 1 && !ty.is_accumulator && !inside.contains(&var)) else { return };
        indices[axis] = Index::At(own.into());
        *array = *slices.entry((var, axis)).or_insert_with(|| {
            let shape = code.shape(var.into());
            let (first, mut part) = (code.scalar(Min, &[start, shape[axis]]), Vec::new());
            let left = code.scalar(Subtract, &[shape[axis], first]);
            part.extend(shape[..axis].iter().map(|&size| range(Atom::size(0), size)));
            part.push(range(first, code.scalar(Min, &[left, count])));
            let slice = code.index(var.into(), &part);
            code.emit_one(Op::Opaque(slice), ty)
        });
    });
    let op = Op::Scalar(Add, vec![own.into(), start]);
    body.statements.insert(0, Statement { results: vec![index], op, span: code.span });
}

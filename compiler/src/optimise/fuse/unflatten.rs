//! A fold over a flattened nest of maps becomes a nest itself, so that the two can be merged.

use rustc_hash::FxHashMap;

use crate::ir::code::Code;
use crate::ir::{Atom, Body, Fold, Index, Op, Renaming, ScalarOp, Statement, Sweep};

/// An array that a sweep made, with its two outer sizes.
#[derive(Clone, Copy)]
struct Grid {
    array: Atom,
    sizes: [Atom; 2],
    /// Their product, once it is flattened.
    length: Option<Atom>,
}

/// Says whether it changed anything.
pub fn unflatten(code: &mut Code, body: &mut Body) -> bool {
    if !body.contains(&|op| matches!(op, Op::Reshape { .. })) {
        return false;
    }
    let mut uses = FxHashMap::<Atom, usize>::default();
    body.each_use_mut(&mut |atom| *uses.entry(*atom).or_default() += 1);
    let (mut made, mut flattened, mut has_changed) = (FxHashMap::default(), FxHashMap::<Atom, Grid>::default(), false);
    code.rewrite(body, &mut Renaming::default(), &mut |code, Statement { results, op, .. }| {
        match op {
            Op::Reshape { array, shape } if shape.len() == 1 => {
                flattened.extend(made.get(array).map(|&it| (results[0].into(), Grid { length: Some(shape[0]), ..it })));
            }
            Op::Sweep(sweep) if sweep.guard.is_none() && !sweep.outputs.is_empty() => {
                for (&array, output) in sweep.outputs_in(results).iter().zip(&sweep.outputs) {
                    if let (&[columns], true) = (&output.row_shape[..], output.is_exact) {
                        made.insert(
                            Atom::from(array),
                            Grid { array: array.into(), sizes: [sweep.count, columns], length: None },
                        );
                    }
                }
            }
            Op::Sweep(sweep)
                if sweep.guard.is_none()
                    && sweep.folds.iter().all(|it| matches!(it, Fold::Reduce(_) | Fold::Bins(_))) =>
            {
                let sizes = grid_read_by(sweep, &flattened, &uses)?;
                has_changed = true;
                return Some(nest(code, sweep, sizes, &flattened));
            }
            _ => {}
        }
        None
    });
    has_changed
}

/// The sizes of a flattened array that the sweep reads once at its index, and nothing else uses.
fn grid_read_by(sweep: &Sweep, flattened: &FxHashMap<Atom, Grid>, uses: &FxHashMap<Atom, usize>) -> Option<[Atom; 2]> {
    sweep.body.body.statements.iter().find_map(|statement| match &statement.op {
        Op::Index { array, indices }
            if indices[..] == [Index::At(sweep.index().into())] && uses.get(array) == Some(&1) =>
        {
            flattened.get(array).filter(|it| it.length == Some(sweep.count)).map(|grid| grid.sizes)
        }
        _ => None,
    })
}

fn nest(code: &mut Code, sweep: &mut Sweep, sizes: [Atom; 2], flattened: &FxHashMap<Atom, Grid>) -> Vec<Atom> {
    let mut outer_folds = sweep.folds.clone();
    outer_folds.iter_mut().filter_map(Fold::operator_mut).for_each(|it| it.combine = code.copy(&it.combine));
    let place = [Index::At(sweep.index().into())];
    code.sweep(sizes[0], (sweep.initial.clone(), outer_folds), Vec::new(), |code, row, carried| {
        code.sweep(
            sizes[1],
            (carried.to_vec(), std::mem::take(&mut sweep.folds)),
            Vec::new(),
            |code, column, carried| {
                let mut body = std::mem::take(&mut sweep.body.body);
                body.walk_mut(&mut |statement| {
                    let Op::Index { array, indices } = &mut statement.op else { return };
                    if let Some(grid) = flattened.get(array).filter(|grid| grid.sizes == sizes && indices[..] == place)
                    {
                        (*array, *indices) = (grid.array, vec![Index::At(row), Index::At(column)]);
                    }
                });
                let before = code.scalar(ScalarOp::Multiply, &[row, sizes[1]]);
                let index = code.scalar(ScalarOp::Add, &[before, column]);
                let renaming = Renaming::new(&sweep.body.params, &[&[index], carried].concat());
                body.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
                code.append(body)
            },
        )
    })
}

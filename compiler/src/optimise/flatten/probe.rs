//! Finding the shapes of a sweep's rows before it runs, since all threads write to one array.

use crate::ir::code::Code;
use crate::ir::{Atom, Index, Op, Output, Outside, Renaming, ScalarOp, Sweep, Type};
use crate::optimise::shapes::Shapes;

/// Emits a run of the first iteration for its shapes, unless those can be worked out, and has the sweep check the others.
/// Says whether every output is then exact.
pub fn make_exact(code: &mut Code, sweep: &mut Sweep) -> bool {
    let unknown: Vec<usize> = (0..sweep.outputs.len()).filter(|&at| !sweep.outputs[at].is_exact).collect();
    // An accumulator can't be used twice.
    if unknown.is_empty() || sweep.initial.iter().any(|&it| code.ty(it).rank > 0) {
        return unknown.is_empty();
    }
    let span = code.span;
    let given: Vec<Atom> = unknown.iter().flat_map(|&at| &sweep.outputs[at].row_shape).copied().collect();
    let has_rows = code.scalar(ScalarOp::Less, &[Atom::size(0), sweep.count]);
    let of_first = |code: &mut Code| {
        let mut probe = code.body(|code| {
            let outputs = vec![Output::SCALAR; given.len()];
            code.sweep(Atom::size(1), Default::default(), outputs, |code, index, _| {
                let results = code.apply(&sweep.body, &[&[index], &sweep.initial[..]].concat());
                code.span = span;
                unknown.iter().flat_map(|&at| code.shape(results[sweep.initial.len() + at])).collect()
            })
        });
        probe.remove_dead_code();
        let first = |code: &mut Code, array| {
            code.emit_one(Op::Index { array, indices: vec![Index::At(Atom::size(0))] }, Type::I64)
        };
        code.append(probe).into_iter().map(|array| first(code, array)).collect()
    };
    let of_any = |code: &mut Code| match work_out(code, sweep, &unknown) {
        Some((sizes, Atom::TRUE)) => sizes,
        Some((sizes, are_right)) => code.branch(are_right, |_| sizes, of_first),
        None => of_first(code),
    };
    let mut sizes = code.branch(has_rows, of_any, |code| not_negative(code, &given)).into_iter();
    for at in unknown {
        let row_shape: Vec<Atom> = sizes.by_ref().take(sweep.outputs[at].row_shape.len()).collect();
        let row = sweep.rows()[at];
        code.aside(&mut sweep.body.body.statements, |code| require_shape(code, row, &row_shape));
        sweep.outputs[at] = Output { row_shape, is_exact: true };
    }
    true
}

/// The sizes of some outputs' rows, and whether they are right.
fn work_out(code: &mut Code, sweep: &Sweep, outputs: &[usize]) -> Option<(Vec<Atom>, Atom)> {
    let (mut shapes, mut body) = (Shapes::new(Outside::of(sweep)), code.copy(&sweep.body).body);
    shapes.settle(code, &mut body, &mut Renaming::default());
    let rows: Vec<Atom> = outputs.iter().map(|&at| body.results[sweep.initial.len() + at]).collect();
    let sizes = shapes.of_all(code, &rows)?.concat();
    let are_right = shapes.finish(code);
    Some((not_negative(code, &sizes), are_right))
}

fn not_negative(code: &mut Code, sizes: &[Atom]) -> Vec<Atom> {
    sizes.iter().map(|&size| code.scalar(ScalarOp::Max, &[size, Atom::size(0)])).collect()
}

fn require_shape(code: &mut Code, row: Atom, expected: &[Atom]) {
    let found = code.shape(row);
    code.check_shape("the rows of an array must have one shape: ", &found, expected);
}

//! A filter reserves room for every iteration. One that may be far longer than any array runs in pieces instead, so
//! that its memory grows with what it keeps.
//!
//! ```text
//! kept = sweep n guarded  ▶  while done < n: kept = kept ++ sweep (min (n - done) (max 2²⁴ (8 * length kept))) guarded
//! ```

use rustc_hash::FxHashSet;

use crate::ir::ScalarOp::*;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Op, Renaming, Statement, Sweep, Type};

const LEAST_PIECE: i64 = 1 << 24;
/// A piece is this many times as long as all that was kept, so that joining the two costs little beside it.
const GROWTH: i64 = 8;

pub fn convert(code: &mut Code, body: &mut Body) {
    if !body.contains(&|op| matches!(op, Op::Sweep(sweep) if sweep.is_filter())) {
        return;
    }
    // The lengths of arrays that are in memory.
    let mut lengths = FxHashSet::<Atom>::default();
    code.rewrite(body, &mut Renaming::default(), &mut |code, Statement { results, op, .. }| {
        let Op::Sweep(sweep) = op else {
            lengths.extend(matches!(op, Op::Size { .. }).then(|| Atom::from(results[0])));
            return None;
        };
        if !sweep.is_filter() {
            lengths.extend(sweep.outputs.first().map(|_| sweep.count));
            return None;
        }
        let is_short =
            lengths.contains(&sweep.count) || sweep.count.as_integer().is_some_and(|it| it <= LEAST_PIECE.into());
        let values = (!is_short && sweep.outputs.iter().all(|it| it.is_exact)).then(|| in_pieces(code, sweep));
        lengths.insert(values.as_ref().map_or(results[results.len() - 1].into(), |it| it[it.len() - 1]));
        values
    });
}

/// The loop carries the sweep's results, and then how many iterations are done.
fn in_pieces(code: &mut Code, sweep: &Sweep) -> Vec<Atom> {
    let mut initial = sweep.initial.clone();
    for (output, &row) in sweep.outputs.iter().zip(sweep.rows()) {
        let element = code.ty(row).element;
        initial.push(code.zeros(element, &[&[Atom::size(0)], &output.row_shape[..]].concat()));
    }
    initial.extend([Atom::size(0); 2]);
    let (types, width) = (code.types_of(&initial), sweep.initial.len());
    let condition = code.closure(&types, |code, state| vec![code.scalar(Less, &[state[state.len() - 1], sweep.count])]);
    let body = code.closure(&types, |code, state| {
        let [earlier @ .., kept, done] = &state[width..] else { unreachable!("it carries two counts") };
        let (left, most) =
            (code.scalar(Subtract, &[sweep.count, *done]), code.scalar(Multiply, &[*kept, Atom::size(GROWTH)]));
        let most = code.scalar(Max, &[most, Atom::size(LEAST_PIECE)]);
        let mut piece =
            Sweep { count: code.scalar(Min, &[left, most]), initial: state[..width].to_vec(), ..sweep.clone() };
        for lambda in piece.guard.iter_mut().chain([&mut piece.body]) {
            let own = code.var(Type::I64);
            let index = std::mem::replace(&mut lambda.params[0], own);
            let op = Op::Scalar(Add, vec![own.into(), *done]);
            lambda.body.statements.insert(0, Statement { results: vec![index], op, span: code.span });
        }
        let (done, is_first) = (code.scalar(Add, &[*done, piece.count]), code.scalar(Equal, &[*kept, Atom::size(0)]));
        let results = code.emit_sweep(piece);
        let (rows, passed) = (&results[width..results.len() - 1], results[results.len() - 1]);
        let join =
            |code: &mut Code| earlier.iter().zip(rows).map(|(&these, &those)| code.concat(these, those)).collect();
        let joined = code.branch(is_first, |_| rows.to_vec(), join);
        [&results[..width], &joined, &[code.scalar(Add, &[*kept, passed]), done]].concat()
    });
    let mut results = code.emit(Op::While { initial, condition, body }, &types);
    results.pop();
    results
}

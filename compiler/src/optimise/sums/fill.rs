//! A nest that adds once to each element of an array of zeros makes that array instead, so that it can be fused.

use rustc_hash::FxHashMap;

use super::{additions, as_addition};
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Index, Op, Output, Statement, Var};

/// The shape of each array of zeros.
type Zeros = FxHashMap<Atom, Vec<Atom>>;

/// Says whether it changed anything.
pub fn fill(code: &mut Code, body: &mut Body) -> bool {
    in_body(code, body, &mut Zeros::default())
}

fn in_body(code: &mut Code, body: &mut Body, zeros: &mut Zeros) -> bool {
    // The position and the shape of each accumulator that is still all zeros.
    let (mut blank, mut has_changed) = (FxHashMap::<Atom, (usize, Vec<Atom>)>::default(), false);
    let mut statements: Vec<Option<Statement>> = Vec::new();
    for mut statement in std::mem::take(&mut body.statements) {
        statement.op.scopes_mut(|_, body| has_changed |= in_body(code, body, zeros));
        let mut made = Vec::new();
        match statement.op {
            Op::Replicate { count, value } => {
                let row = zeros.get(&value).cloned().or((value == Atom::zero(code.ty(value).element)).then(Vec::new));
                zeros.extend(row.map(|row| (statement.results[0].into(), [vec![count], row].concat())));
            }
            Op::ToAccumulator(array) => {
                blank.extend(zeros.get(&array).map(|it| (statement.results[0].into(), (statements.len(), it.clone()))));
            }
            _ if blank.is_empty() => {}
            _ => {
                for root in statement.op.free_variables() {
                    let Some((at, shape)) = blank.remove(&root.into()) else { continue };
                    let Some(array) = make(code, &mut statement, root, &shape) else { continue };
                    made.push(statements[at].take().map(|it| Statement { op: Op::ToAccumulator(array.into()), ..it }));
                }
            }
        }
        has_changed |= !made.is_empty();
        statements.extend([Some(statement)].into_iter().chain(made));
    }
    body.statements = statements.into_iter().flatten().collect();
    has_changed
}

/// Gives the output that takes the place of the statement's only use of an accumulator.
fn make(code: &mut Code, statement: &mut Statement, root: Var, shape: &[Atom]) -> Option<Var> {
    let mut uses = 0;
    statement.op.scopes(|_, body| uses += body.used_variables().iter().filter(|&&it| it == root).count());
    let indices = additions(&statement.op).into_iter().find(|it| it.0 == root.into() && uses == 1)?.1.to_vec();
    as_output(code, statement, root.into(), &indices, shape)
}

fn as_output(code: &mut Code, statement: &mut Statement, root: Atom, indices: &[Index], shape: &[Atom]) -> Option<Var> {
    let sweep = statement.sweep_mut()?;
    if sweep.guard.is_some() || indices[0] != Index::At(sweep.index().into()) || shape[0] != sweep.count {
        return None;
    }
    let statements = &mut sweep.body.body.statements;
    let row = if shape.len() == 1 {
        let at = statements.iter().position(|it| as_addition(it).is_some_and(|it| it.0 == root))?;
        as_addition(&statements.remove(at))?.2
    } else {
        let inner = statements.iter_mut().find(|it| additions(&it.op).iter().any(|it| it.0 == root))?;
        as_output(code, inner, root, &indices[1..], &shape[1..])?.into()
    };
    Some(code.add_output(statement, row, Output { row_shape: shape[1..].to_vec(), is_exact: true }))
}

//! Finding the sweep in a `for` loop: one that sums integers, fills an array at its index, or calls costly functions.
//!
//! Floats are still added in the order written, so the results are the loop's to the bit, but for vector routines.

use rustc_hash::FxHashMap;

use super::operators::identity;
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Fold, Index, Lambda, Op, Renaming, ScalarOp, Statement, Sweep, Type, Var};
use crate::scalar::Scalar;

pub fn convert(code: &mut Code, body: &mut Body) {
    code.rewrite(body, &mut Renaming::default(), &mut |code, statement| {
        let Op::For { bound, initial, body } = &mut statement.op else { return None };
        let kinds = Carried::of(code, body)?;
        let is_costly = |op: &Op| matches!(op, Op::Scalar(op, it) if op.is_elementary(code.ty(it[0]).element));
        let has_costly_part = !body.body.contains(&Op::is_loop) && body.body.contains(&is_costly);
        let is_gain = !kinds.is_empty() && (has_costly_part || !kinds.contains(&Carried::Other));
        // A `u64` may count past what a sweep can.
        (is_gain && code.ty(*bound).element != Scalar::U64)
            .then(|| sweep(code, *bound, initial, std::mem::take(body), &kinds))
    });
}

#[derive(Clone, PartialEq)]
enum Carried {
    Reduction(ScalarOp),
    /// An array, with its later versions.
    Filled(Vec<Var>),
    Other,
}

impl Carried {
    /// None if the loop carries any other array.
    fn of(code: &Code, Lambda { params, body }: &Lambda) -> Option<Vec<Self>> {
        if params.iter().any(|&param| code.ty(param).is_accumulator) || body.contains(&|op| matches!(op, Op::Trace(_)))
        {
            return None;
        }
        let mut uses = FxHashMap::<Atom, usize>::default();
        let mut count = |atom: &Atom| *uses.entry(*atom).or_default() += 1;
        body.results.iter().for_each(&mut count);
        body.walk(&mut |statement| {
            if !matches!(statement.op, Op::Size { .. }) {
                statement.op.operands(&mut count);
            }
            statement.op.scopes(|_, body| body.results.iter().for_each(&mut count));
        });
        let kind = |(&param, &next): (&Var, &Atom)| match code.ty(param) {
            Type { rank: 0, element, .. } => {
                Some(reduction(body, &uses, param.into(), next, element).map_or(Self::Other, Self::Reduction))
            }
            _ => filled(code, body, &uses, params[0], param, next).map(Self::Filled),
        };
        params[1..].iter().zip(&body.results).map(kind).collect()
    }
}

fn origin(body: &Body, atom: Atom) -> Option<(ScalarOp, &[Atom])> {
    let statement = body.statements.iter().find(|it| it.results.first().is_some_and(|&var| atom == var.into()))?;
    if let Op::Scalar(op, operands) = &statement.op { Some((*op, operands)) } else { None }
}

/// The operation, if `next` is that on `so_far` and something else, perhaps on a condition, and any order gives the same.
fn reduction(body: &Body, uses: &FxHashMap<Atom, usize>, so_far: Atom, next: Atom, ty: Scalar) -> Option<ScalarOp> {
    let (combined, reads) = match origin(body, next)? {
        (ScalarOp::Select, &[_, kept, other] | &[_, other, kept]) if kept == so_far => (other, 2),
        _ => (next, 1),
    };
    let (op, operands) = origin(body, combined)?;
    let is_exact = identity(op, ty).is_some() && (!ty.is_float() || matches!(op, ScalarOp::Min | ScalarOp::Max));
    let is_private = uses.get(&so_far) == Some(&reads) && uses[&combined] == 1 && uses[&next] == 1;
    (is_exact && is_private && operands.contains(&so_far)).then_some(op)
}

/// The versions of an array, if each is only read and then updated, and always at the loop's index on its last axis.
fn filled(
    code: &Code,
    body: &Body,
    uses: &FxHashMap<Atom, usize>,
    index: Var,
    first: Var,
    last: Atom,
) -> Option<Vec<Var>> {
    let is_index = |at: Atom| at == index.into() || origin(body, at) == Some((ScalarOp::Convert, &[index.into()]));
    let is_own = |indices: &[Index]| {
        let position: Option<Vec<Atom>> = indices.iter().map(|it| it.as_at()).collect();
        position.is_some_and(|it| it.len() == code.ty(first).rank && is_index(it[it.len() - 1]))
    };
    let (mut versions, mut accesses) = (vec![first], 1);
    for Statement { results, op, .. } in &body.statements {
        let (Op::Index { array, indices } | Op::Update { array, indices, .. }) = op else { continue };
        if *array == versions[versions.len() - 1].into() && is_own(indices) {
            accesses += 1;
            versions.extend(matches!(op, Op::Update { .. }).then_some(results[0]));
        }
    }
    let all: usize = versions.iter().filter_map(|&version| uses.get(&version.into())).sum();
    (all == accesses && versions.len() > 1 && last == versions[versions.len() - 1].into()).then_some(versions)
}

fn sweep(code: &mut Code, bound: Atom, initial: &[Atom], mut lambda: Lambda, kinds: &[Carried]) -> Vec<Atom> {
    let (counter, index, bound) = (lambda.params[0], code.var(Type::I64), code.convert(bound, Scalar::I64));
    let (mut accumulators, mut folds, mut first) = (FxHashMap::<Var, Var>::default(), Vec::new(), initial.to_vec());
    for (kind, first) in kinds.iter().zip(&mut first) {
        let element = code.ty(*first).element;
        folds.push(match kind {
            Carried::Reduction(op) => Fold::Reduce(code.operator(*op, identity(*op, element).expect("it was checked"))),
            _ => Fold::Serial,
        });
        if let Carried::Filled(versions) = kind {
            *first = code.accumulator(*first);
            accumulators.extend(versions.iter().copied().zip(code.vars_like(&vec![*first; versions.len()])));
        }
    }
    let rename = |var: &mut Var| *var = accumulators.get(var).copied().unwrap_or(*var);
    lambda.params.iter_mut().chain(lambda.body.statements.iter_mut().flat_map(|it| &mut it.results)).for_each(rename);
    let mut renaming = Renaming::default();
    accumulators.iter().for_each(|(&old, &new)| renaming.extend(&[old], &[new.into()]));
    let is_widened = |it: &Statement, code: &Code| {
        it.op == Op::Scalar(ScalarOp::Convert, atoms(&[counter])) && code.ty(it.results[0]) == Type::I64
    };
    let span = code.span;
    code.rewrite(&mut lambda.body, &mut renaming, &mut |code, it| is_widened(it, code).then(|| vec![index.into()]));
    code.span = span;
    let narrow =
        Statement { results: vec![counter], op: Op::Scalar(ScalarOp::Convert, vec![index.into()]), span: code.span };
    lambda.body.statements.insert(0, narrow);
    lambda.params[0] = index;
    let count = code.scalar(ScalarOp::Max, &[bound, Atom::size(0)]);
    let results =
        code.emit_sweep(Sweep { count, guard: None, initial: first, folds, body: lambda, outputs: Vec::new() });
    let restore = |(result, &like)| if code.ty(like).rank > 0 { code.restore(result, like) } else { result };
    results.into_iter().zip(initial).map(restore).collect()
}

//! What can be seen in the code of an operator: that it is plain arithmetic, or works on each element alone.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::code::{Code, addition};
use crate::ir::{Atom, Body, Constant, Index, Lambda, Op, Operator, ScalarOp, Statement, Var};
use crate::scalar::Scalar;

/// What leaves every value as it is, -0 and NaN included.
pub fn identity(op: ScalarOp, ty: Scalar) -> Option<Atom> {
    let constant = match op {
        ScalarOp::Add if ty.is_float() => Constant::float(ty, -0.0),
        ScalarOp::Min | ScalarOp::Max if ty.is_float() => Constant::float(ty, f64::NAN),
        ScalarOp::Add | ScalarOp::Or | ScalarOp::Xor => Constant::integer(ty, 0),
        ScalarOp::Multiply => Constant::integer(ty, 1),
        ScalarOp::And => Constant::integer(ty, -1),
        ScalarOp::Min => Constant::integer(ty, Constant::range(ty).1),
        ScalarOp::Max => Constant::integer(ty, Constant::range(ty).0),
        _ => return None,
    };
    Some(constant.into())
}

/// The identity of the addition of derivatives.
pub fn zero_of_sums(ty: Scalar) -> Atom {
    identity(addition(ty), ty).expect("addition has an identity")
}

/// The addition of scalars of a value's type.
pub fn sum_operator(code: &mut Code, like: Atom) -> Operator {
    let element = code.ty(like).element;
    code.operator(addition(element), zero_of_sums(element))
}

/// An operator on scalars, if it is one commutative operation on each component. It gets their true identities.
pub fn plain(code: &Code, combine: &Lambda) -> Option<Operator> {
    let (left, right) = combine.params.split_at(combine.body.results.len());
    let component = |at: usize| {
        let statement = combine
            .body
            .statements
            .iter()
            .find(|it| it.results.iter().any(|&var| combine.body.results[at] == var.into()))?;
        let Op::Scalar(op, operands) = &statement.op else { return None };
        let (a, b) = (left[at].into(), right[at].into());
        identity(*op, code.ty(a).element).filter(|_| operands[..] == [a, b] || operands[..] == [b, a])
    };
    let neutral = (0..left.len()).map(component).collect::<Option<_>>()?;
    Some(Operator { combine: combine.clone(), neutral, is_commutative: true })
}

/// What an operator on arrays does to the elements at each place, if that is all it does. Its maps are sweeps by now.
pub fn elementwise(code: &mut Code, combine: &Lambda) -> Option<Lambda> {
    let rank = code.ty(combine.params[0]).rank;
    if combine.params.iter().any(|&param| code.ty(param).rank != rank) {
        return None;
    }
    let mut nest = Nest { axes: FxHashMap::default(), truths: FxHashSet::default(), depth: 0 };
    let mut lambda = combine.clone();
    while nest.depth < rank {
        lambda = nest.enter(code, lambda)?;
    }
    let mut inside = combine.body.bound_variables();
    inside.extend(&combine.params);
    lambda.body.free_variables(&lambda.params).iter().all(|var| !inside.contains(var)).then_some(lambda)
}

/// The way down through the maps of an operator.
struct Nest {
    /// The axis that each size of an operand is of, with the operand's component.
    axes: FxHashMap<Atom, (usize, usize)>,
    /// The conditions that hold because both operands have one shape.
    truths: FxHashSet<Atom>,
    depth: usize,
}

impl Nest {
    /// The operator on the rows of the operands.
    fn enter(&mut self, code: &mut Code, Lambda { params, body }: Lambda) -> Option<Lambda> {
        let mut map = None;
        for Statement { results, op, .. } in body.statements {
            match op {
                Op::Size { array, axis } => {
                    let component = params.iter().position(|&it| array == it.into()).map(|at| at % body.results.len());
                    self.axes.extend(component.map(|it| (results[0].into(), (self.depth + axis, it))));
                }
                Op::Scalar(op, operands) => {
                    self.truths.extend(self.holds(op, &operands).then_some(Atom::from(results[0])))
                }
                Op::Check { condition, .. } if self.truths.contains(&condition) => {}
                Op::Sweep(sweep) if map.is_none() && sweep.folds.is_empty() && sweep.guard.is_none() => {
                    map = Some((results, sweep));
                }
                _ => return None,
            }
        }
        let (outputs, sweep) = map.filter(|(_, it)| self.axes.get(&it.count).is_some_and(|it| it.0 == self.depth))?;
        let row = |result: &Atom| Some(sweep.rows()[outputs.iter().position(|&it| *result == it.into())?]);
        let results = body.results.iter().map(row).collect::<Option<_>>()?;
        let (place, mut statements) = ([Index::At(sweep.index().into())], sweep.body.body.statements);
        let mut row_of = |param: Var| {
            let is_row = |it: &Statement| matches!(&it.op, Op::Index { array, indices } if *array == param.into() && indices[..] == place);
            let ty = code.ty(param).row();
            statements.iter().position(is_row).map_or_else(|| code.var(ty), |at| statements.remove(at).results[0])
        };
        let params = params.iter().map(|&param| row_of(param)).collect();
        self.depth += 1;
        Some(Lambda { params, body: Body { statements, results } })
    }

    fn holds(&self, op: ScalarOp, operands: &[Atom]) -> bool {
        match (op, operands) {
            (ScalarOp::And, _) => operands.iter().all(|it| self.truths.contains(it)),
            (ScalarOp::Equal, [a, b]) => self.axes.get(a).is_some_and(|axis| self.axes.get(b) == Some(axis)),
            _ => false,
        }
    }
}

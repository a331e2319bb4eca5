//! Following the accumulators that a sweep carries through its body, to see which of their elements an iteration touches.

use rustc_hash::FxHashMap;

use crate::backend::flow;
use crate::ir::{Atom, Body, Index, Op, Statement, Sweep, Type, Var};

/// It exists only for a sweep that can be a routine of its own: one that passes no reference in or out.
#[derive(Debug)]
pub struct Accumulators {
    index: Index,
    /// The position among the carried values of the accumulator that each variable is.
    positions: FxHashMap<Atom, usize>,
    /// For each carried value, the axes on which every access is at the sweep's index.
    own_axes: Vec<Vec<usize>>,
    /// For each, whether it is an accumulator that is only added to.
    are_sums: Vec<bool>,
}

impl Accumulators {
    pub fn of(sweep: &Sweep, types: &[Type]) -> Option<Self> {
        let carried = || sweep.carried().iter().map(|var| (*var, types[var.0 as usize]));
        if carried().any(|(_, ty)| ty.is_plain_array()) || sweep.outputs.iter().any(|it| !it.is_exact) {
            return None;
        }
        let positions =
            carried().enumerate().filter(|(_, it)| it.1.rank > 0).map(|(at, it)| (it.0.into(), at)).collect();
        let own_axes = carried().map(|(_, ty)| (0..ty.rank).collect()).collect();
        let are_sums = carried().map(|(_, ty)| ty.is_accumulator).collect();
        let mut this = Self { index: Index::At(sweep.index().into()), positions, own_axes, are_sums };
        (this.positions.is_empty() || this.follow(&sweep.body.body) && this.returns(sweep.carried(), &sweep.body.body))
            .then_some(this)
    }

    /// The axes on which different iterations touch different elements of a carried value.
    pub fn own_axes(&self, position: usize) -> &[usize] {
        &self.own_axes[position]
    }

    /// Whether iterations may reach a carried value in any order, as they only add to its elements.
    pub fn is_sum(&self, position: usize) -> bool {
        self.are_sums[position]
    }

    /// Every variable that is one of them.
    pub fn variables(&self) -> impl Iterator<Item = Var> {
        self.positions.keys().filter_map(|atom| atom.as_var())
    }

    /// The same, each with its position among the carried values.
    pub fn positions(&self) -> impl Iterator<Item = (Var, usize)> {
        self.positions.iter().filter_map(|(atom, &position)| Some((atom.as_var()?, position)))
    }

    fn returns(&self, params: &[Var], body: &Body) -> bool {
        params
            .iter()
            .zip(&body.results)
            .all(|(&param, next)| self.positions.get(&param.into()) == self.positions.get(next))
    }

    fn pass_on(&mut self, from: &[Atom], to: &[Var]) {
        for (from, &to) in from.iter().zip(to) {
            if let Some(&position) = self.positions.get(from) {
                self.positions.insert(to.into(), position);
            }
        }
    }

    fn follow(&mut self, body: &Body) -> bool {
        body.statements.iter().all(|statement| self.statement(statement))
    }

    fn statement(&mut self, Statement { results, op, .. }: &Statement) -> bool {
        if let Op::Index { array, indices }
        | Op::Update { array, indices, .. }
        | Op::Accumulate { accumulator: array, indices, .. } = op
        {
            if let Some(&position) = self.positions.get(array) {
                self.are_sums[position] &= matches!(op, Op::Accumulate { .. });
                self.own_axes[position].retain(|&axis| indices.get(axis) == Some(&self.index));
            }
            self.pass_on(flow::taken_operands(op), results);
            return true;
        }
        if let Some((_, params, body)) = op.carried() {
            self.pass_on(flow::taken_operands(op), params);
            self.pass_on(flow::taken_operands(op), results);
            return self.follow(body) && self.returns(params, body);
        }
        if let Op::If { then, otherwise, .. } = op {
            let is_followed = self.follow(then) && self.follow(otherwise);
            self.pass_on(&then.results, results);
            return is_followed && self.returns(results, otherwise);
        }
        let mut escapes = false;
        op.operands(|operand| escapes |= self.positions.contains_key(operand));
        !escapes || matches!(op, Op::Size { .. })
    }
}

//! How each value in a sweep differs between neighbouring iterations, which are the lanes of a vector.
//!
//! Index arithmetic that compares, clamps or wraps is linear only in stretches. The sweep is then cut, as it runs, into
//! *segments* in which it is: the border and the interior of a stencil, or the two parts of a rotation.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Setting;
use crate::backend::layout::Storage;
use crate::ir::ScalarOp::{self, *};
use crate::ir::{Atom, Body, Graph, Index, Lambda, Op, Statement, Var, cost};
use crate::scalar::Scalar;

/// A constant divisor below this would make segments too short.
const LEAST_PERIOD: i128 = 64;
/// Costs are for all lanes of a typical register.
pub const TYPICAL_LANES: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    Uniform,
    /// An integer that grows by this much from one lane to the next.
    Linear(i64),
    Varying,
}

use Variation::{Linear, Uniform, Varying};

#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// A variable that isn't here is uniform.
    pub variations: FxHashMap<Var, Variation>,
    /// The arithmetic on the index that can be done at the start of a segment.
    pub early: FxHashSet<Var>,
    /// That of it which ends segments.
    pub breaking: FxHashSet<Var>,
    /// Indices that rise by at most 1 from lane to lane, because they are clamped. Most strips find them contiguous.
    pub clamped: FxHashSet<Var>,
    pub census: Census,
}

/// What the lanes have to do.
#[derive(Clone, Debug, Default)]
pub struct Census {
    pub scalar_cost: u64,
    pub vector_cost: u64,
    /// How many varying values have 1, 2, 4 and 8 bytes.
    pub sizes: [u64; 4],
    pub has_routines: bool,
    pub has_loops: bool,
    pub has_divergent_loops: bool,
    pub has_gathers: bool,
    pub has_gathers_in_loops: bool,
}

pub type Verdict<T = ()> = Result<T, &'static str>;

pub(super) struct Analyser<'a> {
    setting: Setting<'a>,
    pub analysis: Analysis,
    inside: FxHashSet<Var>,
    /// The variables that some index is computed from. None if there are to be no segments.
    indexing: Option<FxHashSet<Var>>,
    /// Loads that count as contiguous, because they come from a packed copy.
    pub packed: FxHashSet<Var>,
    has_changed: bool,
    /// How often the present statement runs, and whether only some lanes may be active.
    weight: u64,
    is_divergent: bool,
}

fn indexing_variables(body: &Body) -> FxHashSet<Var> {
    let (mut graph, mut roots) = (Graph::default(), Vec::new());
    body.walk(&mut |Statement { results, op, .. }| match op {
        Op::Scalar(_, operands) => operands.iter().for_each(|&operand| graph.edge(results[0], operand)),
        Op::Index { indices, .. } => roots.extend(indices.iter().filter_map(|it| it.as_at()?.as_var())),
        _ => {}
    });
    graph.reached(roots)
}

impl Analysis {
    pub fn of(&self, atom: impl Into<Atom>) -> Variation {
        atom.into().as_var().and_then(|var| self.variations.get(&var)).copied().unwrap_or(Uniform)
    }

    pub fn is_clamped(&self, atom: Atom) -> bool {
        atom.as_var().is_some_and(|var| self.clamped.contains(&var))
    }
}

impl<'a> Analyser<'a> {
    /// The lambda's first parameter is the index.
    pub fn new(lambda: &Lambda, setting: Setting<'a>, has_segments: bool) -> Self {
        let (mut analysis, mut inside) = (Analysis::default(), lambda.body.bound_variables());
        inside.extend(&lambda.params);
        analysis.variations.insert(lambda.params[0], Linear(1));
        analysis.early.extend(has_segments.then_some(lambda.params[0]));
        let (indexing, packed) = (has_segments.then(|| indexing_variables(&lambda.body)), FxHashSet::default());
        Self { setting, analysis, inside, indexing, packed, has_changed: false, weight: 1, is_divergent: false }
    }

    pub fn make_varying(&mut self, vars: &[Var]) {
        vars.iter().for_each(|&var| self.set(var, Varying));
    }

    /// Goes over statements until what their loops carry has settled. The census is of the last time.
    pub fn settle<'s>(&mut self, statements: impl Iterator<Item = &'s Statement> + Clone) -> Verdict {
        let before = self.analysis.census.clone();
        loop {
            (self.has_changed, self.analysis.census) = (false, before.clone());
            statements.clone().try_for_each(|statement| self.statement(statement))?;
            if !self.has_changed {
                return Ok(());
            }
        }
    }

    fn of(&self, atom: impl Into<Atom>) -> Variation {
        self.analysis.of(atom)
    }

    fn element(&self, atom: impl Into<Atom>) -> Scalar {
        atom.into().ty(self.setting.types).element
    }

    fn is_array(&self, atom: impl Into<Atom>) -> bool {
        atom.into().ty(self.setting.types).rank > 0
    }

    fn set(&mut self, var: Var, variation: Variation) {
        if variation != Uniform && !self.is_array(var) {
            self.analysis.variations.insert(var, variation);
        }
        if variation == Varying && self.element(var) != Scalar::Bool {
            self.analysis.census.sizes[self.element(var).size().trailing_zeros() as usize] += self.weight;
        }
    }

    /// `vector` is for all lanes.
    fn charge(&mut self, scalar: u64, vector: u64) {
        let census = &mut self.analysis.census;
        census.scalar_cost = census.scalar_cost.saturating_add(self.weight.saturating_mul(scalar * TYPICAL_LANES));
        census.vector_cost = census.vector_cost.saturating_add(self.weight.saturating_mul(vector));
    }

    fn body(&mut self, body: &Body, weight: u64, is_divergent: bool) -> Verdict {
        let around = (self.weight, self.is_divergent);
        (self.weight, self.is_divergent) = (self.weight.saturating_mul(weight).min(1 << 40), around.1 || is_divergent);
        let verdict = body.statements.iter().try_for_each(|statement| self.statement(statement));
        (self.weight, self.is_divergent) = around;
        verdict
    }

    fn statement(&mut self, Statement { results, op, .. }: &Statement) -> Verdict {
        match op {
            Op::Scalar(op, operands) => self.scalar(results[0], *op, operands),
            Op::Index { array, indices } => self.load(results[0], *array, indices)?,
            Op::Update { array, indices, value } => {
                let is_element = array.ty(self.setting.types).is_accumulator && !self.is_array(*value);
                if !is_element || self.is_divergent || !self.is_contiguous(*array, indices) {
                    return Err("it updates an array");
                }
                self.charge(1, 2);
            }
            Op::Check { .. } => self.charge(1, 2),
            Op::If { condition, then, otherwise } => {
                let is_divergent = self.of(*condition) != Uniform;
                // The side of a check that was made outside the loop hardly ever runs.
                let is_rare = results.is_empty() && then.statements.is_empty() && !is_divergent;
                let before = self.analysis.census.clone();
                self.body(then, 1, is_divergent)?;
                self.body(otherwise, u64::from(!is_rare), is_divergent)?;
                if is_divergent {
                    // One lane takes one side, but often guesses it wrong.
                    let both = self.analysis.census.scalar_cost - before.scalar_cost;
                    self.analysis.census.scalar_cost -= both / 2;
                    self.charge(3, 4);
                }
                self.meet(results, [&then.results, &otherwise.results], is_divergent)?;
            }
            Op::For { bound, initial, body } => self.repeat(results, initial, body, Some(*bound), None)?,
            Op::While { initial, condition, body } => self.repeat(results, initial, body, None, Some(condition))?,
            Op::Sweep(sweep) if sweep.outputs.is_empty() && sweep.guard.is_none() => {
                self.repeat(results, &sweep.initial, &sweep.body, Some(sweep.count), None)?;
            }
            Op::Stack(_) if self.setting.layout.storage(results[0]) == Storage::Table => {}
            Op::Size { .. } | Op::Global { .. } | Op::Transpose(_) => {}
            Op::Call(..) => return Err("it calls a function that is recursive or too large to inline"),
            Op::Foreign(_) => return Err("it calls a registered function"),
            Op::Trace(_) => return Err("it prints a trace"),
            Op::Opaque(_) | Op::Tunable { .. } => return Err("it has an opaque value"),
            _ => return Err("each iteration makes an array"),
        }
        Ok(())
    }

    /// Variables that each get one of two values.
    fn meet(&mut self, vars: &[Var], sides: [&[Atom]; 2], is_divergent: bool) -> Verdict {
        for (at, &var) in vars.iter().enumerate() {
            if self.is_array(var) && (is_divergent || !self.setting.types[var.0 as usize].is_accumulator) {
                return Err("a branch or loop in it gives an array");
            }
            if !self.is_array(var) && (is_divergent || sides.iter().any(|side| self.of(side[at]) != Uniform)) {
                self.set(var, Varying);
            }
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        results: &[Var],
        initial: &[Atom],
        body: &Lambda,
        bound: Option<Atom>,
        test: Option<&Lambda>,
    ) -> Verdict {
        let params = &body.params[usize::from(bound.is_some())..];
        let trips = bound.and_then(Atom::as_integer).map_or(16, |it| it.clamp(1, 1 << 20) as u64);
        let goes_on = bound.or(test.map(|test| test.body.results[0])).expect("a loop has a bound or a test");
        let snapshot =
            |this: &Self| params.iter().map(|&param| this.of(param)).chain([this.of(goes_on)]).collect::<Vec<_>>();
        let (before, is_divergent) = (snapshot(self), self.of(goes_on) != Uniform);
        let gathers = std::mem::take(&mut self.analysis.census.has_gathers);
        if let Some(test) = test {
            params.iter().zip(&test.params).for_each(|(&param, &twin)| self.set(twin, self.of(param)));
            self.body(&test.body, trips, is_divergent)?;
        }
        self.body(&body.body, trips, is_divergent)?;
        self.meet(params, [initial, &body.body.results], is_divergent)?;
        params.iter().zip(results).for_each(|(&param, &result)| self.set(result, self.of(param)));
        self.has_changed |= snapshot(self) != before;
        self.charge(trips, if is_divergent { trips * (3 + params.len() as u64) } else { trips });
        let census = &mut self.analysis.census;
        census.has_gathers_in_loops |= census.has_gathers;
        census.has_gathers |= gathers;
        census.has_loops = true;
        census.has_divergent_loops |= is_divergent;
        Ok(())
    }

    /// The last index of an element, if all lanes read one row with no gaps.
    fn along_row(&self, array: Atom, indices: &[Index]) -> Option<Atom> {
        let (last, others) = indices.split_last()?;
        let is_uniform = |index: &Index| index.as_at().is_some_and(|at| self.of(at) == Uniform);
        last.as_at().filter(|_| others.iter().all(is_uniform) && !self.setting.layout.is_strided(array))
    }

    fn is_contiguous(&self, array: Atom, indices: &[Index]) -> bool {
        self.along_row(array, indices).is_some_and(|at| self.of(at) == Linear(1))
    }

    fn is_clamp(&self, op: ScalarOp, operands: &[Atom], ty: Scalar) -> bool {
        let rises = |atom: Atom| self.of(atom) == Linear(1) || self.analysis.is_clamped(atom);
        match (op, operands) {
            (Min | Max, &[a, b]) => rises(a) && self.of(b) == Uniform || rises(b) && self.of(a) == Uniform,
            (Convert, &[a]) => rises(a) && ty == Scalar::I64 && self.element(a).size() == 4,
            _ => false,
        }
    }

    fn load(&mut self, result: Var, array: Atom, indices: &[Index]) -> Verdict {
        let mut is_uniform = true;
        Op::Index { array, indices: indices.to_vec() }.operands(|&operand| is_uniform &= self.of(operand) == Uniform);
        if is_uniform {
            self.charge(1, 1);
            return Ok(());
        }
        if self.is_array(result) {
            return Err("each iteration takes a different part of an array");
        }
        self.set(result, Varying);
        if self.is_contiguous(array, indices) || self.packed.contains(&result) {
            self.charge(1, 1);
        } else if self.along_row(array, indices).is_some_and(|at| self.analysis.is_clamped(at)) {
            self.charge(1, 4);
        } else {
            self.charge(1, 2 * TYPICAL_LANES + 2);
            self.analysis.census.has_gathers = true;
        }
        Ok(())
    }

    fn scalar(&mut self, result: Var, op: ScalarOp, operands: &[Atom]) {
        let is_early = |atom: &Atom| {
            atom.as_var().is_none_or(|it| self.analysis.early.contains(&it) || !self.inside.contains(&it))
        };
        let (is_early, ty) = (self.indexing.is_some() && operands.iter().all(is_early), self.element(operands[0]));
        let steady = self.steady(op, operands, self.element(result));
        let broken = (is_early && steady.is_none()).then(|| self.in_segments(result, op, operands)).flatten();
        let variation = steady.or(broken).unwrap_or(Varying);
        self.analysis.early.extend((is_early && variation != Varying).then_some(result));
        self.analysis.breaking.extend(broken.map(|_| result));
        let is_clamped = variation == Varying && self.is_clamp(op, operands, self.element(result));
        self.set(result, variation);
        if is_clamped {
            // Only its ends are needed, unless it is more than an index.
            self.analysis.census.sizes[self.element(result).size().trailing_zeros() as usize] -= self.weight;
            self.analysis.clamped.insert(result);
        } else {
            self.analysis.clamped.remove(&result);
        }
        let cost = cost::of_scalar(op, operands, ty);
        let is_wide = ty.size() == 8 && ty.is_integer();
        let vector_cost = match op {
            _ if variation != Varying => u64::from(!is_early) * cost,
            _ if ty == Scalar::F16 || self.element(result) == Scalar::F16 => (cost + 2) * TYPICAL_LANES,
            _ if op.is_elementary() => 30,
            Divide | Modulo | Quotient | Remainder if is_wide => (cost + 2) * TYPICAL_LANES,
            Divide | Modulo | Quotient | Remainder if ty.is_integer() => 2 * cost,
            Multiply if is_wide => 6,
            Convert => 3,
            _ if is_lane_by_lane(op, ty) => (cost + 2) * TYPICAL_LANES,
            _ if ty.size() == 8 => 2 * cost,
            _ => cost,
        };
        self.analysis.census.has_routines |= variation == Varying && op.is_elementary();
        self.charge(cost, vector_cost);
    }

    /// How a result varies, if that is simple in every iteration.
    fn steady(&self, op: ScalarOp, operands: &[Atom], ty: Scalar) -> Option<Variation> {
        let step = |at: usize| match self.of(operands[at]) {
            Uniform => Some(0),
            Linear(step) => Some(step),
            Varying => None,
        };
        let factor = |at: usize| i64::try_from(operands[at].as_integer()?).ok();
        let step = match op {
            _ if operands.iter().all(|&operand| self.of(operand) == Uniform) => 0,
            _ if !ty.is_integer() || ty.size() < 4 => return None,
            Add => step(0)?.checked_add(step(1)?)?,
            Subtract => step(0)?.checked_sub(step(1)?)?,
            Negate => step(0)?.checked_neg()?,
            Multiply => step(0)?.checked_mul(factor(1)?)?,
            Convert if self.element(operands[0]).is_integer() && ty.size() <= self.element(operands[0]).size() => {
                step(0)?
            }
            Select if step(0)? == 0 && step(1)? == step(2)? => step(1)?,
            _ => return None,
        };
        (step.unsigned_abs() < 1 << 20).then_some(if step == 0 { Uniform } else { Linear(step) })
    }

    /// How a result varies within a segment that ends where it would stop doing so.
    fn in_segments(&self, result: Var, op: ScalarOp, operands: &[Atom]) -> Option<Variation> {
        let mut moving = operands.iter().enumerate().filter(|&(_, &operand)| self.of(operand) != Uniform);
        let (position, linear @ Linear(-1 | 1)) = moving.next().map(|(at, &it)| (at, self.of(it)))? else {
            return None;
        };
        let is_index = self.indexing.as_ref()?.contains(&result);
        let is_long = |at_least: i128| position == 0 && operands[1].as_integer().is_none_or(|it| it >= at_least);
        let is_mask =
            || operands[1].as_integer().is_some_and(|it| (it + 1).count_ones() == 1) && is_long(LEAST_PERIOD - 1);
        let is_on_index = |condition: Atom| condition.as_var().is_some_and(|var| self.analysis.early.contains(&var));
        match op {
            _ if moving.next().is_some() => None,
            _ if op.is_comparison() => Some(Uniform),
            Convert if self.element(result).is_integer() && self.element(result).size() == 8 => Some(linear),
            Min | Max if is_index => Some(linear),
            Select if is_index && is_on_index(operands[0]) => Some(linear),
            Modulo | Remainder if is_index && is_long(LEAST_PERIOD) => Some(linear),
            And if is_index && is_mask() => Some(linear),
            Divide | Quotient if is_index && is_long(LEAST_PERIOD) => Some(Uniform),
            _ => None,
        }
    }
}

fn is_lane_by_lane(op: ScalarOp, ty: Scalar) -> bool {
    cost::of_scalar(op, &[Atom::TRUE; 2], ty) >= 40
        || matches!(op, Power | MultiplyHigh | CountOnes | LeadingZeros | TrailingZeros | Fma)
}

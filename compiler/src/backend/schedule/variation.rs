//! How each value in a sweep differs between neighbouring iterations, which are the lanes of a vector.
//!
//! Index arithmetic that compares, clamps or wraps is linear only in stretches. The sweep is then cut, as it runs, into
//! *segments* in which it is: the border and the interior of a stencil, or the two parts of a rotation.

use rustc_hash::{FxHashMap, FxHashSet};

use super::estimate::Estimate;
use super::private::Inner;
use super::shapes::Shapes;
use super::{Setting, operations};
use crate::ir::ScalarOp::{self, *};
use crate::ir::code::atoms;
use crate::ir::{Atom, Body, Graph, Index, Lambda, Op, Statement, Var, cost};
use crate::scalar::Scalar;

/// A constant divisor below this would make segments too short.
const LEAST_PERIOD: i128 = 64;
/// Costs are for all lanes of a typical register.
pub const TYPICAL_LANES: u64 = 8;
pub const GATHER: u64 = 2 * TYPICAL_LANES + 2;
/// How often a loop is taken to run if that isn't known when the sweep starts.
pub const TYPICAL_TRIPS: f64 = 16.0;
/// How often some lanes are taken to leave a loop before the others.
const SAVES: usize = 4;
/// What a step of a loop waits for a float from the step before.
const LATENCY: u64 = 4;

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
    /// The arrays that have a last axis for the lanes.
    pub private: FxHashSet<Var>,
    /// The arrays that are made once for all lanes, which have the same elements.
    pub common: FxHashSet<Var>,
    /// The arrays whose row at the sweep's index is copied to a private one at first, and the loads that read those.
    pub staged: Vec<Atom>,
    pub staged_loads: FxHashSet<Var>,
    pub census: Census,
}

/// What the lanes have to do.
#[derive(Clone, Debug, Default)]
pub struct Census {
    /// That of as many iterations one after another, with vectors for any loop inside that can have them.
    pub scalar_cost: Estimate,
    pub vector_cost: Estimate,
    /// The size of all the private arrays of one lane.
    pub private_bytes: Estimate,
    /// Whether a loop inside could have vectors instead.
    pub has_rivals: bool,
    /// How many varying values have 1, 2, 4 and 8 bytes.
    pub sizes: [u64; 4],
    pub has_routines: bool,
    pub has_loops: bool,
    /// Whether they update an accumulator from outside.
    pub has_stores: bool,
    pub has_gathers: bool,
    pub has_gathers_in_loops: bool,
}

pub type Verdict<T = ()> = Result<T, &'static str>;

pub(super) struct Analyser<'a> {
    pub(super) setting: Setting<'a>,
    pub analysis: Analysis,
    pub(super) inside: FxHashSet<Var>,
    pub(super) arrays: FxHashMap<Var, Inner>,
    pub(super) shapes: Shapes,
    /// The variables that some index is computed from. None if there are to be no segments.
    indexing: Option<FxHashSet<Var>>,
    /// Loads that count as contiguous, because they come from a packed copy.
    pub packed: FxHashSet<Var>,
    pub(super) has_changed: bool,
    /// How often the present statement runs, and whether only some lanes may be active.
    pub(super) weight: u64,
    pub(super) is_divergent: bool,
    /// The sweep's index, if rows may be staged, and how many loops inside it are around the present statement.
    pub(super) index: Option<Var>,
    pub(super) loops: usize,
    /// How many of those loops make arrays.
    pub(super) maps: usize,
    /// How many branches that lanes may disagree on are around the present statement.
    pub(super) divergent_branches: usize,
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

    /// Whether the lanes make any array.
    pub fn has_arrays(&self) -> bool {
        !self.private.is_empty() || !self.common.is_empty()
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
        let index = has_segments.then_some(lambda.params[0]);
        let (arrays, shapes, has_changed, is_divergent, divergent_branches) = Default::default();
        Self {
            setting,
            analysis,
            inside,
            arrays,
            shapes,
            indexing,
            packed,
            has_changed,
            index,
            loops: 0,
            maps: 0,
            weight: 1,
            is_divergent,
            divergent_branches,
        }
    }

    /// Every argument varies, and only some lanes may be active.
    pub fn of_function(lambda: &Lambda, setting: Setting<'a>) -> Self {
        let mut analyser = Self { is_divergent: true, ..Self::new(lambda, setting, false) };
        analyser.make_varying(&lambda.params);
        analyser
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
                return self.shapes.verdict();
            }
        }
    }

    pub(super) fn of(&self, atom: impl Into<Atom>) -> Variation {
        self.analysis.of(atom)
    }

    pub(super) fn element(&self, atom: impl Into<Atom>) -> Scalar {
        atom.into().ty(self.setting.types).element
    }

    pub(super) fn is_array(&self, atom: impl Into<Atom>) -> bool {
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
    pub(super) fn charge(&mut self, scalar: u64, vector: u64) {
        self.analysis.census.scalar_cost.fixed += (scalar * TYPICAL_LANES) as f64;
        self.analysis.census.vector_cost.fixed += vector as f64;
    }

    pub(super) fn charge_each(&mut self, times: &Estimate, scalar: f64, vector: f64) {
        self.analysis.census.scalar_cost += times * (scalar * TYPICAL_LANES as f64);
        self.analysis.census.vector_cost += times * vector;
    }

    /// Analyses code that runs about `weight` times, and gives what one run costs in scalars and in vectors.
    fn part(
        &mut self,
        weight: u64,
        is_divergent: bool,
        analyse: impl FnOnce(&mut Self) -> Verdict,
    ) -> Verdict<[Estimate; 2]> {
        let swap_costs = |this: &mut Self, [scalar, vector]: [Estimate; 2]| {
            let census = &mut this.analysis.census;
            [std::mem::replace(&mut census.scalar_cost, scalar), std::mem::replace(&mut census.vector_cost, vector)]
        };
        let (around, before) = ((self.weight, self.is_divergent), swap_costs(self, Default::default()));
        (self.weight, self.is_divergent) = (self.weight.saturating_mul(weight).min(1 << 40), around.1 || is_divergent);
        analyse(self)?;
        (self.weight, self.is_divergent) = around;
        Ok(swap_costs(self, before))
    }

    fn statements(&mut self, body: &Body) -> Verdict {
        body.statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, Statement { results, op, .. }: &Statement) -> Verdict {
        if let Op::Index { array, .. } | Op::Size { array, .. } = *op {
            self.expect_even(array)?;
        }
        match op {
            Op::Scalar(op, operands) => self.scalar(results[0], *op, operands),
            Op::Index { array, indices } if !self.is_array(results[0]) => self.load(results[0], *array, indices),
            Op::Check { .. } => self.charge(1, 2),
            Op::If { condition, then, otherwise } => self.branch(results, *condition, [then, otherwise])?,
            Op::For { bound, .. } => self.repeat(results, op, Some(*bound), None)?,
            Op::While { condition, .. } => self.repeat(results, op, None, Some(condition))?,
            Op::Sweep(sweep) if sweep.guard.is_some() => return Err("a loop in it keeps only some of its iterations"),
            Op::Sweep(sweep) => self.repeat(results, op, Some(sweep.count), None)?,
            Op::Size { array, axis } => self.measure(results[0], *array, *axis),
            Op::Global { .. } | Op::Opaque(Atom::Constant(_)) => {}
            Op::Call(callee, arguments) => self.call(results, *callee, arguments)?,
            Op::Foreign(_) => return Err("it calls a registered function"),
            Op::Trace(_) => return Err("it prints a trace"),
            _ => self.array(results[0], op)?,
        }
        Ok(())
    }

    fn branch(&mut self, results: &[Var], condition: Atom, sides: [&Body; 2]) -> Verdict {
        let is_divergent = self.of(condition) != Uniform;
        // The side of a check that was made outside the loop hardly ever runs.
        let is_rare = results.is_empty() && sides[0].statements.is_empty() && !is_divergent;
        self.divergent_branches += usize::from(is_divergent);
        for (side, weight) in sides.into_iter().zip([1, u64::from(!is_rare)]) {
            let [scalar, vector] = self.part(weight, is_divergent, |this| this.statements(side))?;
            // One lane takes one side, and all lanes may need both.
            self.analysis.census.scalar_cost += &scalar * (weight as f64 / 2.0);
            self.analysis.census.vector_cost += &vector * (weight as f64 / if is_divergent { 1.0 } else { 2.0 });
        }
        self.divergent_branches -= usize::from(is_divergent);
        if is_divergent {
            // A lane alone often guesses its side wrong.
            self.charge(3, 4);
        }
        for (at, &result) in results.iter().enumerate() {
            let [first, second] = sides.map(|side| side.results[at]);
            if is_divergent && self.setting.types[result.0 as usize].is_plain_array() {
                self.blend(result, [first, second])?;
            } else {
                self.enter_all(&[result], &[first])?;
                self.meet(&[result], &[second], is_divergent)?;
            }
        }
        Ok(())
    }

    fn enter_all(&mut self, vars: &[Var], values: &[Atom]) -> Verdict {
        for (&var, &value) in vars.iter().zip(values) {
            if self.is_array(var) {
                self.enter(var, value)?;
            } else if self.of(value) != Uniform {
                self.set(var, Varying);
            }
        }
        Ok(())
    }

    /// Variables that may also get these values.
    fn meet(&mut self, vars: &[Var], values: &[Atom], is_divergent: bool) -> Verdict {
        for (&var, &value) in vars.iter().zip(values) {
            if self.is_array(var) {
                self.arrive(var, value)?;
            } else if is_divergent || self.of(value) != Uniform {
                self.set(var, Varying);
            }
        }
        Ok(())
    }

    fn repeat(&mut self, results: &[Var], op: &Op, bound: Option<Atom>, test: Option<&Lambda>) -> Verdict {
        let (initial, params, body) = op.carried().expect("it is a loop");
        let trips = bound.and_then(|bound| self.extent(bound)).unwrap_or(TYPICAL_TRIPS.into());
        let goes_on = bound.or(test.map(|test| test.body.results[0])).expect("a loop has a bound or a test");
        let snapshot =
            |this: &Self| params.iter().map(|&param| this.of(param)).chain([this.of(goes_on)]).collect::<Vec<_>>();
        self.enter_all(params, initial)?;
        let (before, is_divergent) = (snapshot(self), self.of(goes_on) != Uniform);
        let gathers = std::mem::take(&mut self.analysis.census.has_gathers);
        let maps = usize::from(matches!(op, Op::Sweep(sweep) if !sweep.outputs.is_empty()));
        (self.loops, self.maps) = (self.loops + 1, self.maps + maps);
        let [scalar, vector] = self.part(trips.at(TYPICAL_TRIPS).clamp(1.0, 1e6) as u64, is_divergent, |this| {
            if let Some(test) = test {
                this.enter_all(&test.params, &atoms(params))?;
                this.statements(&test.body)?;
            }
            this.statements(body)?;
            let step = if params.iter().any(|&param| this.element(param).is_float()) { LATENCY } else { 1 };
            this.charge(step, step + u64::from(is_divergent) * (3 + params.len() as u64));
            // The lanes that are still running may agree on an index, which spares a gather.
            params.iter().zip(&body.results).try_for_each(|(&param, &next)| {
                let is_index = this.indexing.as_ref().is_some_and(|indexing| indexing.contains(&param));
                this.meet(&[param], &[next], is_divergent && !is_index)
            })
        })?;
        (self.loops, self.maps) = (self.loops - 1, self.maps - maps);
        self.enter_all(results, &atoms(params))?;
        for (&result, &param) in results.iter().zip(params) {
            if is_divergent && self.of(param) == Uniform && !self.is_array(param) {
                self.set(result, Varying);
            }
            if is_divergent && self.setting.types[result.0 as usize].is_plain_array() {
                self.blend(result, [param.into(); SAVES])?;
            }
        }
        self.has_changed |= snapshot(self) != before;
        let mut rival = None;
        if let Op::Sweep(sweep) = op {
            self.outputs(results, sweep)?;
            rival = self.setting.rivals.get(&sweep.index()).map(|it| self.known_outside(it));
        }
        let census = &mut self.analysis.census;
        census.has_rivals |= rival.is_some();
        census.scalar_cost += match rival {
            Some(rival) => &rival * TYPICAL_LANES as f64,
            None => &trips * &scalar,
        };
        census.vector_cost += &trips * &vector;
        census.has_gathers_in_loops |= census.has_gathers;
        census.has_gathers |= gathers;
        census.has_loops = true;
        Ok(())
    }

    /// The last index of an element, if all lanes read one row with no gaps.
    fn along_row(&self, array: Atom, indices: &[Index]) -> Option<Atom> {
        let (last, others) = indices.split_last()?;
        let is_uniform = |index: &Index| index.as_at().is_some_and(|at| self.of(at) == Uniform);
        last.as_at()
            .filter(|_| others.iter().all(is_uniform) && !self.setting.layout.is_strided(array) && !self.varies(array))
    }

    pub(super) fn is_contiguous(&self, array: Atom, indices: &[Index]) -> bool {
        self.along_row(array, indices).is_some_and(|at| self.of(at) == Linear(1))
    }

    /// How far apart the elements of the lanes are, if that is a constant.
    fn stride(&self, array: Atom, indices: &[Index]) -> Option<usize> {
        let step = |(axis, index): (usize, &Index)| match self.of(index.as_at()?) {
            Uniform => Some(0),
            Linear(step) => {
                usize::try_from(step).ok()?.checked_mul(self.setting.layout.stride(array, axis, indices.len())?)
            }
            Varying => None,
        };
        indices
            .iter()
            .enumerate()
            .map(step)
            .sum::<Option<usize>>()
            .filter(|_| !self.is_divergent && !self.varies(array))
    }

    fn is_clamp(&self, op: ScalarOp, operands: &[Atom], ty: Scalar) -> bool {
        let rises = |atom: Atom| self.of(atom) == Linear(1) || self.analysis.is_clamped(atom);
        match (op, operands) {
            (Min | Max, &[a, b]) => rises(a) && self.of(b) == Uniform || rises(b) && self.of(a) == Uniform,
            (Convert, &[a]) => rises(a) && ty == Scalar::I64 && self.element(a).size() == 4,
            _ => false,
        }
    }

    fn load(&mut self, result: Var, array: Atom, indices: &[Index]) {
        let is_one_place = indices.iter().filter_map(|it| it.as_at()).all(|at| self.of(at) == Uniform);
        if is_one_place && !self.varies(array) {
            return self.charge(1, 1);
        }
        self.set(result, Varying);
        let is_written = array.ty(self.setting.types).is_accumulator;
        if self.is_contiguous(array, indices)
            || self.packed.contains(&result)
            || is_one_place && self.is_plainly_private(array)
        {
            self.charge(1, 1);
        } else if self.along_row(array, indices).is_some_and(|at| self.of(at) == Linear(-1)) && !is_written {
            self.charge(1, 2);
        } else if self.along_row(array, indices).is_some_and(|at| self.analysis.is_clamped(at)) {
            self.charge(1, 4);
        } else if let Some(stride) = self.stride(array, indices).filter(|&it| is_short_row(self.element(array), it)) {
            self.charge(1, 1 + stride as u64);
        } else if self.stage(result, array, indices) {
            self.charge(1, 1);
        } else {
            self.charge(1, GATHER);
            self.analysis.census.has_gathers = true;
        }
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
        let vector_cost = match variation {
            Varying => operations::vector_cost(op, operands, [ty, self.element(result)]),
            _ => u64::from(!is_early) * cost,
        };
        self.analysis.census.has_routines |= variation == Varying && operations::is_routine(op, operands, ty);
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

/// Whether shuffles move rows of this length to and from lanes for less than one element at a time would cost.
pub fn is_short_row(ty: Scalar, length: usize) -> bool {
    !matches!(ty, Scalar::Bool | Scalar::F16) && (1..=if ty.size() == 8 { 4 } else { 8 }).contains(&length)
}

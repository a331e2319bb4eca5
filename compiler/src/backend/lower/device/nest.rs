//! A perfect nest of sweeps as one kernel, in which each thread repeats the statements between the levels.

use super::{Launch, SharedBins, number};
use crate::backend::code::Value;
use crate::backend::device_code::{Access, Worker};
use crate::backend::lower::Lowering;
use crate::backend::lower::sweep::{Destination, Loop, State};
use crate::backend::lower::view::View;
use crate::backend::schedule::Grid;
use crate::ir::{Op, ScalarOp, Statement, Var};

pub(super) struct Nest<'s, 'p> {
    pub grid: &'p Grid,
    /// Outermost first.
    pub levels: Vec<Loop<'s>>,
    /// Those of each level's statement.
    results: Vec<&'s [Var]>,
    /// As the host has them.
    accumulators: Vec<View>,
    outputs: Vec<View>,
}

impl<'s> Nest<'s, '_> {
    pub fn innermost(&self) -> Loop<'s> {
        self.levels[self.levels.len() - 1]
    }

    /// One of the innermost level's results.
    pub fn result(&self, position: usize) -> Var {
        self.results[self.results.len() - 1][position]
    }

    /// With a guard, that is how many iterations passed it.
    pub fn last_result(&self) -> Var {
        self.result(self.results[self.results.len() - 1].len() - 1)
    }

    /// The nest's output that one of the innermost level's results goes to.
    pub fn output_of(&self, position: usize) -> Option<&View> {
        let mut result = self.result(position);
        for (level, results) in self.levels.iter().zip(&self.results).rev().skip(1) {
            let row = level.sweep.rows().iter().position(|&row| row == result.into())?;
            result = level.sweep.outputs_in(results)[row];
        }
        let outputs = self.levels[0].sweep.outputs_in(self.results[0]);
        outputs.iter().position(|&output| output == result).map(|at| &self.outputs[at])
    }

    /// Whether a level gets a thread even if it has no iterations, since the levels around it have checks.
    fn is_padded(&self, depth: usize) -> bool {
        let before_inner =
            self.levels[..depth].iter().flat_map(|it| it.sweep.body.body.statements.iter().rev().skip(1));
        before_inner.into_iter().any(|it| it.op.contains(&|op| matches!(op, Op::Check { .. })))
    }
}

/// The views that a kernel of a nest has.
pub(super) struct Given {
    /// Those of the innermost level, each with the dimensions of the levels around it.
    pub outputs: Vec<View>,
    pub more: Vec<View>,
}

impl<'p> Lowering<'_, 'p> {
    pub(in crate::backend::lower) fn on_device(
        &mut self,
        it: Loop<'_>,
        results: &[Var],
        state: &State,
        grid: &'p Grid,
    ) {
        self.bind_junctions(it.sweep.carried(), &state.junctions);
        let carried = it.sweep.carried().iter().map(|&var| self.view(var.into()));
        let accumulators = carried.filter(|view| view.rank() > 0).collect();
        let outputs = state.outputs.iter().map(|output| output.ready().clone()).collect();
        let mut nest = Nest { grid, levels: vec![it], results: vec![results], accumulators, outputs };
        while nest.levels.len() < grid.depth {
            let Loop { sweep, plans, .. } = nest.innermost();
            let (Some(Statement { results, op: Op::Sweep(sweep), .. }), Some(step)) =
                (sweep.body.body.statements.last(), plans[0].steps.last())
            else {
                unreachable!("a level ends with the next")
            };
            nest.levels.push(Loop { sweep, plans: &step.scopes, ..it });
            nest.results.push(results);
        }
        match &grid.tiling {
            _ if grid.has_groups => self.in_groups(&nest, state),
            Some(tiling) => self.in_shared_tiles(&nest, tiling),
            None => self.in_threads(&nest),
        }
    }

    pub(super) fn in_threads(&mut self, nest: &Nest<'_, 'p>) {
        let extents = self.extents(nest, nest.levels.len());
        let (size, spread) = self.spread(&extents, nest.grid.is_crossed.then_some(Value::TRUE), nest.grid.is_light);
        self.launch_nest(nest, spread.into_iter().map(number).collect(), size, |this, item, given| {
            let extents = this.extents(nest, nest.levels.len());
            this.each_iteration(item, (&extents, nest.grid.is_light), &given.more, |this, indices| {
                this.enter_at(nest, indices, |this, indices| {
                    let (&index, around) = indices.split_last().expect("a nest has a level");
                    let state = this.state_of(nest.innermost(), &given.outputs, around);
                    this.iteration(nest.innermost(), &state, index, index);
                });
            });
        });
    }

    /// `emit` lowers the work on one item.
    pub(super) fn launch_nest(
        &mut self,
        nest: &Nest<'_, 'p>,
        more: Vec<(View, Access)>,
        (items, usual): (Value, Worker),
        emit: impl FnOnce(&mut Lowering<'_, 'p>, Value, Given),
    ) {
        let (outermost, innermost) = (nest.levels[0].sweep, nest.innermost().sweep);
        let output = |at| nest.output_of(innermost.initial.len() + at).expect("each level passes it on").clone();
        let outputs = (0..innermost.outputs.len()).map(|at| (output(at), Access::Write));
        let accumulators = nest.accumulators.iter().map(|view| (view.clone(), Access::Update));
        let mut worker = usual;
        let copies = self.local_copies(nest.grid, &mut worker);
        let given = accumulators.chain(outputs).chain(copies.iter().copied().map(number)).chain(more).collect();
        self.launch(Launch { sweep: Some(outermost), given, items, worker }, |this, count, views| {
            let mut views = views.into_iter();
            let arrays: Vec<Var> = outermost.initial.iter().filter_map(|it| it.as_var()).collect();
            for array in arrays.into_iter().filter(|array| this.types[array.0 as usize].rank > 0) {
                this.views.insert(array, views.next().expect("each accumulator is given"));
            }
            this.side.thread_mut().bins = nest.grid.bins.iter().map(SharedBins::new).collect();
            let outputs = views.by_ref().take(innermost.outputs.len()).collect();
            let has_local_bins = !copies.is_empty();
            this.begin_local_bins(nest.grid, views.by_ref().take(copies.len()).collect());
            let given = Given { outputs, more: views.collect() };
            this.each_item(count, usual, |this, item| match usual {
                Worker::Thread(_) if has_local_bins => this.attempt(|this| emit(this, item, given)),
                _ => emit(this, item, given),
            });
            this.end_local_bins();
        });
    }

    fn extents(&mut self, nest: &Nest<'_, '_>, depth: usize) -> Vec<Value> {
        let extent = |at: usize| {
            let count = self.value(nest.levels[at].sweep.count);
            if nest.is_padded(at) { self.arithmetic(ScalarOp::Max, count, Value::ONE) } else { count }
        };
        (0..depth).map(extent).collect()
    }

    /// How many positions [`Self::enter`] takes for the outermost levels.
    pub(super) fn iterations(&mut self, nest: &Nest<'_, '_>, depth: usize) -> Value {
        let extents = self.extents(nest, depth);
        self.count_of(&extents)
    }

    /// Goes to one iteration of the outermost levels, whose indices `emit` gets. The innermost level's body is left to it.
    pub(super) fn enter(
        &mut self,
        nest: &Nest<'_, '_>,
        depth: usize,
        position: Value,
        emit: impl FnOnce(&mut Self, &[Value]),
    ) {
        let extents = self.extents(nest, depth);
        let indices = self.unravel(position, &extents);
        self.enter_at(nest, &indices, emit);
    }

    fn enter_at(&mut self, nest: &Nest<'_, '_>, indices: &[Value], emit: impl FnOnce(&mut Self, &[Value])) {
        for (at, (level, &index)) in nest.levels.iter().zip(indices).enumerate() {
            if nest.is_padded(at) {
                let is_real = self.test(ScalarOp::Less, index, self.value(level.sweep.count));
                self.code.begin_if(is_real);
            }
            if at + 1 < nest.levels.len() {
                self.up_to_inner(*level, index);
            }
        }
        emit(self, indices);
        (0..indices.len()).filter(|&at| nest.is_padded(at)).for_each(|_| self.code.end_if());
    }

    pub(super) fn up_to_inner(&mut self, Loop { sweep, plans, .. }: Loop<'_>, index: Value) {
        self.bind_scalar(sweep.index(), index);
        sweep.carried().iter().zip(&sweep.initial).for_each(|(&param, &it)| self.bind(param, self.view(it)));
        let before_inner = sweep.body.body.statements.iter().zip(&plans[0].steps).rev().skip(1).rev();
        before_inner.for_each(|(statement, step)| self.planned(statement, step));
    }

    /// That of a thread as it begins the innermost level, at the indices of those around it.
    pub(super) fn state_of(&mut self, it: Loop<'_>, outputs: &[View], around: &[Value]) -> State {
        let outputs = outputs.iter().map(|output| Destination::Ready(self.rows_at(output, around))).collect();
        State {
            junctions: self.carry_borrowed(it.sweep.carried(), &self.views(&it.sweep.initial)),
            outputs,
            position: None,
        }
    }
}

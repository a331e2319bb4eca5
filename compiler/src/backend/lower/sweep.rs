//! A sweep's outputs, and its iterations one after another.

use super::Lowering;
use super::control::Junction;
use super::view::View;
use crate::backend::code::{Builtin, Fragment, Kind, LoopHint, Value};
use crate::backend::layout::Storage;
use crate::backend::ownership::{Plan, Step};
use crate::backend::schedule::{Lanes, Tile};
use crate::ir::{Atom, Lambda, ScalarOp, Sweep, Var};
use crate::scalar::Scalar;

/// A guard is tested for this many iterations at a time, with no branch to guess wrong.
const GUARDED_BLOCK: usize = 256;

/// A sweep, with what has been decided about it.
#[derive(Clone, Copy)]
pub(super) struct Loop<'s> {
    pub sweep: &'s Sweep,
    /// For the body, the guard and the operators.
    pub plans: &'s [Plan],
    pub lanes: Option<&'s Lanes>,
    pub tile: Option<&'s Tile>,
    /// Whether its kernel's start and end are rows of what it scatters to, and not iterations.
    pub splits_targets: bool,
    /// Whether its sizes have been found to suit lanes that may yield.
    pub has_chosen_lanes: bool,
}

/// A sweep's guard, with its plan.
pub(super) type Guard<'s> = (&'s Lambda, &'s Plan);

/// What the iterations of a sweep change.
pub(super) struct State {
    pub junctions: Vec<Junction>,
    pub outputs: Vec<Destination>,
    /// With a guard, the variable that has the position of the next row.
    pub position: Option<Value>,
}

pub(super) enum Destination {
    Ready(View),
    /// It is allocated when the first row shows its shape. These are variables.
    Pending {
        owner: Var,
        address: Value,
        dims: Vec<Value>,
    },
}

impl Destination {
    pub fn ready(&self) -> &View {
        let Self::Ready(view) = self else { unreachable!("only a scalar loop has rows of unknown shape") };
        view
    }
}

impl<'s> Loop<'s> {
    pub fn guard(&self) -> Option<Guard<'s>> {
        self.sweep.guard.as_ref().map(|guard| (guard, &self.plans[1]))
    }

    /// What the lanes run.
    pub fn in_lanes(&self) -> &'s Lambda {
        self.sweep.guard.as_ref().unwrap_or(&self.sweep.body)
    }

    /// The plan of the operator of the fold whose carried values start at `first`.
    pub fn operator_plan(&self, first: usize) -> &'s Plan {
        let earlier = self.sweep.each_fold().filter(|(fold, own)| own.start < first && fold.operator().is_some());
        &self.plans[1 + usize::from(self.sweep.guard.is_some()) + earlier.count()]
    }
}

impl Lowering<'_, '_> {
    pub(super) fn sweep(&mut self, results: &[Var], sweep: &Sweep, step: &Step) {
        let (schedule, count) = (self.schedules().of(sweep), self.value(sweep.count));
        let splits_targets = schedule.threads.as_ref().is_some_and(|threads| !threads.scattered.is_empty());
        let (lanes, tile) = (schedule.lanes.as_ref(), schedule.tile.as_ref());
        let it = Loop { sweep, plans: &step.scopes, lanes, tile, splits_targets, has_chosen_lanes: false };
        let (owners, junctions) = (sweep.outputs_in(results), self.carry(sweep.carried(), &sweep.initial, step));
        let outputs = (0..owners.len()).map(|at| self.begin_output(owners[at], count, sweep, at)).collect();
        let position = sweep.guard.as_ref().map(|_| self.code.variable(Kind::I64, Value::ZERO));
        let state = State { junctions, outputs, position };
        match &schedule.threads {
            _ if let Some(grid) = schedule.grid.as_ref().filter(|_| self.side.is_host()) => {
                self.on_device(it, results, &state, grid)
            }
            Some(threads) => self.share(it, &state, schedule, threads),
            None if schedule.is_kernel => self.call_kernel(it, &state, schedule.has_versions, [Value::ZERO, count]),
            None => self.iterate(it, &state, Value::ZERO, count),
        }
        self.bind_junctions(results, &state.junctions);
        for (&owner, output) in owners.iter().zip(&state.outputs) {
            let view = self.view_of_destination(output);
            let view = state.position.map_or(view.clone(), |rows| self.shrink(owner, &view, rows));
            self.bind(owner, view);
        }
        state.position.inspect(|&passed| self.bind_scalar(results[results.len() - 1], passed));
    }

    fn begin_output(&mut self, owner: Var, count: Value, sweep: &Sweep, at: usize) -> Destination {
        let (output, mut dims) = (&sweep.outputs[at], vec![count]);
        if output.is_exact {
            dims.extend(self.values(&output.row_shape));
            return Destination::Ready(self.bind_new(owner, dims));
        }
        for &dim in &output.row_shape {
            let dim = self.arithmetic(ScalarOp::Max, self.value(dim), Value::ZERO);
            dims.push(self.code.variable(Kind::I64, dim));
        }
        // There may be no row to allocate it.
        self.holder_of(owner);
        Destination::Pending {
            owner,
            address: self.code.variable(Kind::Address(self.ty(owner).element), Value::Null),
            dims,
        }
    }

    fn view_of_destination(&mut self, destination: &Destination) -> View {
        match destination {
            Destination::Ready(view) => view.clone(),
            Destination::Pending { owner, address, dims } => {
                self.dense(self.ty(*owner).element, *address, dims.clone())
            }
        }
    }

    fn shrink(&mut self, owner: Var, output: &View, rows: Value) -> View {
        let (holder, rows) = (self.holder_of(owner), self.rows(output, Value::ZERO, rows));
        let arguments = [self.code.held(holder), self.bytes(&rows)];
        let block = self.code.builtin(Builtin::Shrink, &arguments);
        self.code.hold(holder, block);
        let address = self.code.builtin(Builtin::Elements(rows.element), &[block]);
        self.dense(rows.element, address, rows.dims)
    }

    /// Runs the iterations from `start` to below `end` in the present routine.
    pub(super) fn iterate(&mut self, it: Loop<'_>, state: &State, start: Value, end: Value) {
        match (it.tile, it.lanes, state.position) {
            _ if self.side.is_cpu() && self.target().vector_bytes == 0 => {
                self.one_by_one(it, state, start, end, LoopHint::AsWritten)
            }
            (Some(tile), ..) => self.in_tiles(it, tile, state, start, end),
            (_, Some(lanes), _) if lanes.suit(self.target()) => self.in_lanes(it, lanes, state, start, end),
            (.., Some(position)) if self.side.is_cpu() => self.guarded(it, state, position, start, end),
            _ => self.with_and_without_checks(&it.sweep.body.params, &it.sweep.body.body, |this, hint| {
                let start = this.looking_ahead(it, state, start, end);
                this.one_by_one(it, state, start, end, hint);
            }),
        }
    }

    pub(super) fn one_by_one(&mut self, it: Loop<'_>, state: &State, start: Value, end: Value, hint: LoopHint) {
        let index = self.code.begin_for(start, end, 1, hint);
        self.step(it, it.guard(), state, index);
        self.code.end_loop();
    }

    /// Runs one iteration, if it passes a guard.
    pub(super) fn step(&mut self, it: Loop<'_>, guard: Option<Guard<'_>>, state: &State, index: Value) {
        let Some((guard, position)) = guard.zip(state.position) else { return self.iteration(it, state, index, index) };
        let holds = self.passes(guard, index);
        self.code.begin_if(holds);
        self.iteration(it, state, index, position);
        self.increase(position, Value::ONE);
        self.code.end_if();
    }

    fn passes(&mut self, (guard, plan): Guard<'_>, index: Value) -> Value {
        self.bind_scalar(guard.params[0], index);
        self.statements(&guard.body, plan);
        self.value(guard.body.results[0])
    }

    fn guarded(&mut self, it: Loop<'_>, state: &State, position: Value, start: Value, end: Value) {
        let guard = it.guard().expect("a position comes with a guard");
        let passed = self.code.scratch(Kind::Address(Scalar::I64), GUARDED_BLOCK);
        let first = self.code.variable(Kind::I64, start);
        self.begin_while_below(first, end);
        let (left, count) =
            (self.arithmetic(ScalarOp::Subtract, end, first), self.code.variable(Kind::I64, Value::ZERO));
        let length = self.arithmetic(ScalarOp::Min, left, Value::size(GUARDED_BLOCK));
        let last = self.add(first, length);
        let index = self.code.begin_for(first, last, 1, LoopHint::None);
        let holds = self.passes(guard, index);
        self.code.store(passed, count, index);
        let holds = self.code.scalar(ScalarOp::Convert, &[holds], Scalar::I64);
        self.increase(count, holds);
        self.code.end_loop();
        let at = self.repeat(count);
        let (index, row) = (self.code.load(passed, at), self.add(position, at));
        self.iteration(it, state, index, row);
        self.code.end_loop();
        self.increase(position, count);
        self.code.assign(first, last);
        self.code.end_loop();
    }

    /// Begins a loop that runs while a variable is less than `end`.
    pub(super) fn begin_while_below(&mut self, variable: Value, end: Value) {
        self.code.begin_while();
        let goes_on = self.test(ScalarOp::Less, variable, end);
        self.code.break_unless(goes_on);
    }

    pub(super) fn increase(&mut self, variable: Value, amount: Value) {
        let sum = self.add(variable, amount);
        self.code.assign(variable, sum);
    }

    pub(super) fn iteration(
        &mut self,
        Loop { sweep, plans, .. }: Loop<'_>,
        state: &State,
        index: Value,
        position: Value,
    ) {
        self.bind_scalar(sweep.index(), index);
        self.bind_junctions(sweep.carried(), &state.junctions);
        let is_placed = self.place_rows(sweep, position, |at| state.outputs[at].ready());
        self.statements(&sweep.body.body, &plans[0]);
        for ((output, &row), _) in state.outputs.iter().zip(sweep.rows()).zip(is_placed).filter(|it| !it.1) {
            let row = self.view(row);
            self.fit(output, position, &row);
            let output = self.view_of_destination(output);
            self.write_row(&output, position, &row);
        }
        self.leave(&state.junctions, &sweep.body.body, &plans[0].exit);
    }

    /// Has each row that can be built in its output at `position`, and says which those are.
    pub(super) fn place_rows<'v>(
        &mut self,
        sweep: &Sweep,
        position: Value,
        output: impl Fn(usize) -> &'v View,
    ) -> Vec<bool> {
        let place = |(at, row): (usize, &Atom)| {
            let is_new = |row: &Var| self.layout().storage(*row) == Storage::Placed && !self.owners.is_placed(*row);
            let Some(row) = row.as_var().filter(is_new) else { return false };
            let place = self.row(output(at), position);
            self.owners.place(row, place);
            true
        };
        sweep.rows().iter().enumerate().map(place).collect()
    }

    /// Allocates a pending output for its first row, or checks a later one.
    fn fit(&mut self, output: &Destination, index: Value, row: &View) {
        let Destination::Pending { owner, address, dims } = output else { return };
        let is_first = self.test(ScalarOp::Equal, index, Value::ZERO);
        self.code.begin_if(is_first);
        dims[1..].iter().zip(&row.dims).for_each(|(&dim, &size)| self.code.assign(dim, size));
        let array = self.bind_new(*owner, dims.clone());
        self.code.assign(*address, array.base());
        self.code.end_if();
        let shape = |dims: &[Value]| -> Vec<Fragment<'_>> {
            dims.iter().flat_map(|&dim| [Fragment::Text("["), Fragment::Scalar(dim), Fragment::Text("]")]).collect()
        };
        let [rule, middle] =
            ["the rows of an array must have one shape: ", " cannot match shape "].map(|it| vec![Fragment::Text(it)]);
        let is_equal = self.all_equal(&row.dims, &dims[1..]);
        self.check(is_equal, &[rule, shape(&row.dims), middle, shape(&dims[1..])].concat());
    }
}

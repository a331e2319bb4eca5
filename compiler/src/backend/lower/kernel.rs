//! A sweep as a routine of its own, which threads can call and each target can have a version of.
//!
//! It gets what it reads in *shared* cells, and keeps what it carries in its *own*. No reference crosses, since its
//! caller keeps every array alive.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use super::side::{Cpu, Side};
use super::sweep::{Destination, Loop, State};
use super::view::{Source, View};
use crate::backend::code::{Kind, Routine, Value};
use crate::backend::target::TARGETS;
use crate::ir::{Op, Var};

const PARAMS: [Kind; 4] = [Kind::Cells, Kind::Cells, Kind::I64, Kind::I64];

/// The views that a kernel gets from its caller.
struct Captures {
    free: Vec<Var>,
    /// Those of the free variables, the carried values and the outputs.
    views: Vec<View>,
    least_work: Vec<(Var, Value)>,
}

/// A kernel's own cells have each carried scalar, or the address of an accumulator. With a guard, two more have the
/// kernel's start and the position after its last row.
pub(super) fn own_cells(it: Loop<'_>) -> usize {
    it.sweep.initial.len() + 2 * usize::from(it.sweep.guard.is_some())
}

/// Visits the values of a view that are not the same in every routine.
pub(super) fn each_local(view: &mut View, mut visit: impl FnMut(&mut Value, Kind)) {
    let source = match &mut view.source {
        Source::Memory(address) => Some((address, Kind::Address(view.element))),
        Source::Scalar(value) => Some((value, Kind::Scalar(view.element))),
        Source::Counting => None,
    };
    // The strides of a dense array follow from its dimensions, which a C compiler should see.
    let strides = if view.is_dense { &mut [] } else { &mut view.strides[..] };
    let numbers = [&mut view.offset].into_iter().chain(&mut view.dims).chain(strides).map(|it| (it, Kind::I64));
    source
        .into_iter()
        .chain(numbers)
        .filter(|(value, _)| matches!(value, Value::Local(_)))
        .for_each(|(it, kind)| visit(it, kind));
}

impl Lowering<'_, '_> {
    pub(super) fn kind_of_carried(&self, var: Var) -> Kind {
        let ty = self.ty(var);
        if ty.rank > 0 { Kind::Address(ty.element) } else { Kind::Scalar(ty.element) }
    }

    /// The routine for a sweep whose carried values are bound, and its shared cells.
    pub(super) fn kernel(&mut self, it: Loop<'_>, outputs: &[Destination], has_versions: bool) -> (Routine, Value) {
        let mut free = Op::Sweep(Box::new(it.sweep.clone())).free_variables();
        free.sort_unstable();
        free.dedup();
        let named = free.iter().chain(it.sweep.carried()).map(|&var| self.view(var.into()));
        let (views, mut least_work) = (named.chain(outputs.iter().map(|it| it.ready().clone())).collect(), Vec::new());
        it.sweep.body.body.walk(&mut |statement| {
            if let Op::Sweep(inner) = &statement.op
                && let Some(threads) = &self.schedules().of(inner).threads
            {
                least_work.push((inner.index(), self.least_work(inner, threads)));
            }
        });
        let mut locals: Vec<_> = least_work.iter().map(|&(_, value)| (value, Kind::I64)).collect();
        let (mut captures, mut seen) = (Captures { views, free, least_work }, FxHashSet::default());
        for view in &mut captures.views {
            each_local(view, |&mut value, kind| locals.extend(seen.insert(value).then_some((value, kind))));
        }
        let shared = self.code.scratch(Kind::Cells, locals.len());
        locals.iter().enumerate().for_each(|(at, &(value, kind))| self.code.store_cell(shared, at, kind, value));
        if let Some(target) = if has_versions { self.code.only_target() } else { Some(self.side.cpu().target) } {
            return (self.version(it, &captures, &locals, target), shared);
        }
        let versions: Vec<Routine> = (0..TARGETS.len()).map(|at| self.version(it, &captures, &locals, at)).collect();
        let routine = self.code.declare("loop", &PARAMS, &[]);
        self.code.dispatch(routine, &versions);
        (routine, shared)
    }

    fn version(&mut self, it: Loop<'_>, captures: &Captures, locals: &[(Value, Kind)], target: usize) -> Routine {
        let routine = self.code.declare(&format!("loop {}", TARGETS[target].name), &PARAMS, &[]);
        // C compilers take more than twice as long over a function of twice the size.
        self.code.keep_apart(routine);
        let &[shared, own, start, end] = &self.code.begin_routine(routine, target)[..] else {
            unreachable!("it has four")
        };
        let mut inner = self.inside_kernel(Side::Cpu(Cpu { target, ..Cpu::default() }), &captures.free);
        let loaded: FxHashMap<Value, Value> = locals
            .iter()
            .enumerate()
            .map(|(at, &(value, kind))| (value, inner.code.load_cell(shared, at, kind)))
            .collect();
        inner.side.cpu_mut().least_work = captures.least_work.iter().map(|(at, value)| (*at, loaded[value])).collect();
        let mut views = captures.views.clone();
        for view in &mut views {
            each_local(view, |value, _| *value = loaded[value]);
            if view.is_dense {
                view.strides = inner.dense_strides(&view.dims);
            }
        }
        let outputs =
            views.split_off(views.len() - it.sweep.outputs.len()).into_iter().map(Destination::Ready).collect();
        let mut carried = views.split_off(captures.free.len());
        inner.views.extend(captures.free.iter().copied().zip(views));
        for (at, (view, &param)) in carried.iter_mut().zip(it.sweep.carried()).enumerate() {
            let value = inner.code.load_cell(own, at, inner.kind_of_carried(param));
            view.source = if view.rank() > 0 { Source::Memory(value) } else { Source::Scalar(value) };
        }
        let position = it.sweep.guard.as_ref().map(|_| inner.code.variable(Kind::I64, start));
        let state = State { junctions: inner.carry_borrowed(it.sweep.carried(), &carried), outputs, position };
        if it.splits_targets {
            inner.own_rows(it, &state, start, end);
        } else {
            inner.iterate(it, &state, start, end);
        }
        inner.store_state(it, &state, own);
        state.position.inspect(|_| inner.code.store_cell(own, carried.len(), Kind::I64, start));
        self.code.end_routine(&[]);
        routine
    }

    pub(super) fn store_state(&mut self, it: Loop<'_>, state: &State, own: Value) {
        for (at, (&param, junction)) in it.sweep.carried().iter().zip(&state.junctions).enumerate() {
            self.code.store_cell(own, at, self.kind_of_carried(param), junction.fields[0]);
        }
        state.position.inspect(|&position| self.code.store_cell(own, own_cells(it) - 1, Kind::I64, position));
    }

    pub(super) fn load_state(&mut self, it: Loop<'_>, state: &State, own: Value) {
        for (at, (&param, junction)) in it.sweep.carried().iter().zip(&state.junctions).enumerate() {
            let value = self.code.load_cell(own, at, self.kind_of_carried(param));
            self.code.assign(junction.fields[0], value);
        }
        if let Some(position) = state.position {
            let value = self.code.load_cell(own, own_cells(it) - 1, Kind::I64);
            self.code.assign(position, value);
        }
    }

    /// Runs a sweep's iterations from `start` to below `end` in one call.
    pub(super) fn call_kernel(&mut self, it: Loop<'_>, state: &State, has_versions: bool, [start, end]: [Value; 2]) {
        self.bind_junctions(it.sweep.carried(), &state.junctions);
        let (routine, shared) = self.kernel(it, &state.outputs, has_versions);
        let own = self.code.scratch(Kind::Cells, own_cells(it));
        self.store_state(it, state, own);
        self.code.call(routine, &[shared, own, start, end]);
        self.load_state(it, state, own);
    }
}

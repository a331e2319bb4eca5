//! Cutting a sweep into chunks for threads, and putting together what they give. That is done in the chunks' order, so
//! the result doesn't depend on which thread ran which.

use std::ops::Range;

use super::Lowering;
use super::kernel::own_cells;
use super::sweep::{Loop, State};
use crate::backend::code::{Builtin, Holder, Job, Kind, LoopHint, Value};
use crate::backend::ownership::{Plan, Step};
use crate::backend::schedule::{Estimate, Extent, Schedule, Threads};
use crate::backend::target::TARGETS;
use crate::ir::{Constant, Fold, Op, Operator, ScalarOp, Sweep};
use crate::scalar::Scalar;

/// The least work for a chunk, unless it is tuned. Handing one to another thread takes about a microsecond.
const CHUNK_WORK: usize = 30_000;
/// How much less work an iteration is taken to be in vectors.
const VECTOR_GAIN: f64 = 0.125;
/// Chunks start at multiples of these, to keep whole vectors and cache lines, and to pay for packing a panel.
const VECTOR_GRAIN: usize = 64;
const TILE_GRAIN: usize = 30;
const CELL_BYTES: usize = 8;

/// The own cells of all chunks.
#[derive(Clone, Copy)]
struct Chunks {
    count: Value,
    cells: Value,
    each: usize,
}

impl Lowering<'_, '_> {
    pub(super) fn share(&mut self, it: Loop<'_>, state: &State, schedule: &Schedule, threads: &Threads) {
        self.bind_junctions(it.sweep.carried(), &state.junctions);
        let grain = match (it.tile, it.lanes) {
            (Some(_), _) => Value::size(TILE_GRAIN),
            (_, Some(lanes)) if lanes.analysis.census.has_loops => {
                let wide = TARGETS.iter().map(|&target| lanes.counts(target).1).max().unwrap_or(1);
                let has_lanes = self.suits_lanes(it, lanes, wide);
                self.code.scalar(ScalarOp::Select, &[has_lanes, Value::size(wide), Value::ONE], Scalar::I64)
            }
            (_, Some(_)) => Value::size(VECTOR_GRAIN),
            _ => Value::ONE,
        };
        let count = self.chunk_count(it, schedule, threads, grain);
        let is_shared = self.test(ScalarOp::Less, Value::ONE, count);
        // A scatter on one thread needn't ask whose each row is.
        // Beside a nest, a call costs too little to be worth a second copy of its code.
        if (schedule.is_kernel || it.sweep.body.body.contains(&Op::is_loop)) && !it.splits_targets {
            return self.in_chunks(it, state, schedule, count, grain);
        }
        self.code.begin_if(is_shared);
        self.in_chunks(it, state, schedule, count, grain);
        self.code.begin_else();
        if schedule.is_kernel {
            self.call_kernel(
                Loop { splits_targets: false, ..it },
                state,
                schedule.has_versions,
                [Value::ZERO, self.value(it.sweep.count)],
            );
        } else {
            self.iterate(it, state, Value::ZERO, self.value(it.sweep.count));
        }
        self.code.end_if();
    }

    fn chunk_count(&mut self, it: Loop<'_>, schedule: &Schedule, threads: &Threads, grain: Value) -> Value {
        let has_vectors = it.lanes.map_or(schedule.has_versions, |lanes| lanes.late.is_none());
        let count = self.value(it.sweep.count);
        let gain = Value::Constant(Constant::float(Scalar::F64, if has_vectors { VECTOR_GAIN } else { 1.0 }));
        let factors = [self.code.scalar(ScalarOp::Convert, &[count], Scalar::F64), self.estimate(&threads.work)];
        let work =
            factors.iter().fold(gain, |product, &it| self.code.scalar(ScalarOp::Multiply, &[product, it], Scalar::F64));
        let (work, added) = if it.splits_targets { self.scatter_work(it, work) } else { (work, Value::ZERO) };
        let added = threads.private.iter().fold(added, |sum, &at| {
            let elements = self.elements(&self.view(it.sweep.carried()[at].into()).dims);
            self.add(sum, elements)
        });
        let (least, extent) = (self.least_work(it.sweep, threads), self.extent(it));
        let most = self.arithmetic(ScalarOp::Quotient, extent, grain);
        self.code.builtin(Builtin::Chunks, &[most, work, added, least])
    }

    pub(super) fn least_work(&mut self, sweep: &Sweep, threads: &Threads) -> Value {
        self.side.cpu().least_work.get(&sweep.index()).copied().unwrap_or_else(|| {
            let number = Value::size(self.shared.calls.number_of_tunable(&threads.threshold));
            self.code.builtin(Builtin::Tunable, &[number, Value::size(CHUNK_WORK)])
        })
    }

    pub(super) fn elements(&mut self, dims: &[Value]) -> Value {
        dims.iter().fold(Value::ONE, |product, &dim| self.multiply(product, dim))
    }

    /// Its value as an `f64`.
    pub(super) fn estimate(&mut self, Estimate { fixed, terms }: &Estimate) -> Value {
        let number = |value: f64| Value::Constant(Constant::float(Scalar::F64, value));
        terms.iter().fold(number(*fixed), |sum, (extents, &factor)| {
            let product = extents.iter().fold(number(factor), |product, &extent| {
                let extent = match extent {
                    Extent::Count(var) => self.value(var.into()),
                    Extent::Axis(array, axis) => self.view(array.into()).dims[axis],
                };
                let extent = self.code.scalar(ScalarOp::Convert, &[extent], Scalar::F64);
                self.code.scalar(ScalarOp::Multiply, &[product, extent], Scalar::F64)
            });
            self.code.scalar(ScalarOp::Add, &[sum, product], Scalar::F64)
        })
    }

    fn in_chunks(&mut self, it: Loop<'_>, state: &State, schedule: &Schedule, count: Value, grain: Value) {
        let (threads, each) = (schedule.threads.as_ref().expect("it is shared"), own_cells(it));
        let (routine, shared) = self.kernel(it, &state.outputs, schedule.has_versions);
        let first = self.code.scratch(Kind::Cells, each);
        let chunks = Chunks { count, cells: self.code.variable(Kind::Cells, first), each };
        let job =
            Job { routine, shared, own: chunks.cells, own_cells: each, count: self.extent(it), chunks: count, grain };
        if each == 0 {
            return self.code.run(&job);
        }
        let (is_shared, mut holders) = (self.test(ScalarOp::Less, Value::ONE, count), Vec::new());
        self.code.begin_if(is_shared);
        let cells = self.cells_for_chunks(count, each, &mut holders);
        self.code.assign(chunks.cells, cells);
        self.start_later_chunks(it, state, threads, chunks, &mut holders);
        if let Some(preview) = &threads.preview {
            let plans = Step::without_owners(&Op::Sweep(Box::new(preview.0.clone()))).scopes;
            let totals = Loop {
                sweep: &preview.0,
                plans: &plans,
                lanes: preview.1.as_ref(),
                tile: None,
                splits_targets: false,
                ..it
            };
            self.start_scans(it, totals, state, chunks, &job, &mut holders);
        }
        self.code.end_if();
        self.store_state(it, state, chunks.cells);
        self.code.run(&job);
        self.load_state(it, state, chunks.cells);
        let own = self.begin_later_chunks(chunks).1;
        self.merge_chunk(it, state, threads, own);
        self.code.end_loop();
        holders.into_iter().for_each(|holder| self.code.release(holder));
    }

    fn cells_for_chunks(&mut self, count: Value, each: usize, holders: &mut Vec<Holder>) -> Value {
        let (place, holder) = (self.code.text(&self.place()), self.code.holder());
        let block = self.code.builtin(Builtin::Allocate, &[count, Value::size(each * CELL_BYTES), place]);
        self.code.hold(holder, block);
        holders.push(holder);
        self.code.builtin(Builtin::CellsIn, &[block])
    }

    fn cells_of(&mut self, chunks: Chunks, chunk: Value) -> Value {
        let first = self.multiply(chunk, Value::size(chunks.each));
        self.code.builtin(Builtin::CellsFrom, &[chunks.cells, first])
    }

    /// Begins a loop over all chunks but the first, and gives the number and the cells of each.
    fn begin_later_chunks(&mut self, chunks: Chunks) -> (Value, Value) {
        let chunk = self.code.begin_for(Value::ONE, chunks.count, 1, LoopHint::AsWritten);
        (chunk, self.cells_of(chunks, chunk))
    }

    /// Their scalars start as neutral elements, and so does each element of their own bins.
    fn start_later_chunks(
        &mut self,
        it: Loop<'_>,
        state: &State,
        threads: &Threads,
        chunks: Chunks,
        holders: &mut Vec<Holder>,
    ) {
        let neutral = |at: usize| {
            it.sweep
                .each_fold()
                .find(|(_, own)| own.contains(&at))
                .and_then(|(fold, own)| Some(fold.operator()?.neutral[at - own.start]))
        };
        let (later, mut copies) = (self.arithmetic(ScalarOp::Subtract, chunks.count, Value::ONE), Vec::new());
        for &at in &threads.private {
            let (bins, holder) = (self.view(it.sweep.carried()[at].into()), self.code.holder());
            let elements = self.elements(&bins.dims);
            let blank = self.view(neutral(at).expect("bins have an operator")).repeated(elements).repeated(later);
            copies.push((at, self.copy(holder, &blank)));
            holders.push(holder);
        }
        let (chunk, own) = self.begin_later_chunks(chunks);
        self.store_state(it, state, own);
        for (at, &param) in it.sweep.carried().iter().enumerate() {
            if let Some(neutral) = neutral(at).filter(|_| self.ty(param).rank == 0) {
                self.code.store_cell(own, at, self.kind_of_carried(param), self.value(neutral));
            }
        }
        for (at, copies) in copies {
            let earlier = self.arithmetic(ScalarOp::Subtract, chunk, Value::ONE);
            let bins = self.row(&copies, earlier);
            let address = self.address(&bins);
            self.code.store_cell(own, at, Kind::Address(bins.element), address);
        }
        self.code.end_loop();
    }

    /// Finds what each chunk adds to the scans, and so where the next one starts.
    fn start_scans(
        &mut self,
        it: Loop<'_>,
        totals: Loop<'_>,
        state: &State,
        chunks: Chunks,
        job: &Job,
        holders: &mut Vec<Holder>,
    ) {
        let has_versions = self.side.cpu().target == 0 && totals.lanes.is_some();
        let ((routine, shared), each) = (self.kernel(totals, &[], has_versions), own_cells(totals));
        let added = Chunks { cells: self.cells_for_chunks(chunks.count, each, holders), each, ..chunks };
        let chunk = self.repeat(chunks.count);
        let own = self.cells_of(added, chunk);
        for (at, &neutral) in
            totals.sweep.folds.iter().filter_map(Fold::operator).flat_map(|it| &it.neutral).enumerate()
        {
            self.code.store_cell(own, at, self.kind_of_carried(totals.sweep.carried()[at]), self.value(neutral));
        }
        self.code.end_loop();
        self.code.run(&Job { routine, shared, own: added.cells, own_cells: each, ..*job });
        let scans = it.sweep.each_fold().filter(|(fold, _)| matches!(fold, Fold::Scan(_)));
        for ((fold, own), (_, in_totals)) in scans.zip(totals.sweep.each_fold()) {
            let kinds: Vec<Kind> = it.sweep.carried()[own.clone()].iter().map(|&it| self.kind_of_carried(it)).collect();
            let running: Vec<Value> = own
                .clone()
                .zip(&kinds)
                .map(|(at, &kind)| self.code.variable(kind, state.junctions[at].fields[0]))
                .collect();
            let (chunk, cells) = self.begin_later_chunks(chunks);
            let before = self.arithmetic(ScalarOp::Subtract, chunk, Value::ONE);
            let before = self.cells_of(added, before);
            let total: Vec<Value> =
                in_totals.zip(&kinds).map(|(at, &kind)| self.code.load_cell(before, at, kind)).collect();
            self.combine_into(fold.operator().expect("a scan has one"), it.operator_plan(own.start), &running, &total);
            own.zip(kinds).zip(running).for_each(|((at, kind), value)| self.code.store_cell(cells, at, kind, value));
            self.code.end_loop();
        }
    }

    pub(super) fn apply(
        &mut self,
        Operator { combine, .. }: &Operator,
        plan: &Plan,
        left: &[Value],
        right: &[Value],
    ) -> Vec<Value> {
        combine.params.iter().zip(left.iter().chain(right)).for_each(|(&param, &value)| self.bind_scalar(param, value));
        self.statements(&combine.body, plan);
        self.values(&combine.body.results)
    }

    /// Replaces variables with the operator's results on them and `values`.
    pub(super) fn combine_into(&mut self, operator: &Operator, plan: &Plan, variables: &[Value], values: &[Value]) {
        let save = |(&value, &param)| self.code.variable(Kind::Scalar(self.ty(param).element), value);
        let saved: Vec<Value> = variables.iter().zip(&operator.combine.params).map(save).collect();
        let results = self.apply(operator, plan, &saved, values);
        variables.iter().zip(results).for_each(|(&variable, result)| self.code.assign(variable, result));
    }

    fn merge_chunk(&mut self, it: Loop<'_>, state: &State, threads: &Threads, own: Value) {
        for (fold, range) in it.sweep.each_fold() {
            let load = |at: usize| self.code.load_cell(own, at, self.kind_of_carried(it.sweep.carried()[at]));
            let values: Vec<Value> = range.clone().map(load).collect();
            let so_far: Vec<Value> = state.junctions[range.clone()].iter().map(|it| it.fields[0]).collect();
            match fold {
                Fold::Reduce(operator) => self.combine_into(operator, it.operator_plan(range.start), &so_far, &values),
                Fold::Scan(_) => {
                    so_far.iter().zip(values).for_each(|(&variable, value)| self.code.assign(variable, value))
                }
                Fold::Bins(operator) if threads.private.contains(&range.start) => {
                    self.merge_bins(it, operator, range, &so_far, &values)
                }
                _ => {}
            }
        }
        if let Some(position) = state.position {
            let [start, end] = [2, 1].map(|back| self.code.load_cell(own, own_cells(it) - back, Kind::I64));
            let passed = self.arithmetic(ScalarOp::Subtract, end, start);
            for output in &state.outputs {
                let [to, from] = [position, start].map(|first| self.rows(output.ready(), first, passed));
                self.write(&to, &from);
            }
            self.increase(position, passed);
        }
    }

    fn merge_bins(&mut self, it: Loop<'_>, operator: &Operator, range: Range<usize>, to: &[Value], from: &[Value]) {
        let elements = self.elements(&self.view(it.sweep.carried()[range.start].into()).dims);
        let at = self.repeat(elements);
        let [old, new] =
            [to, from].map(|bins| bins.iter().map(|&address| self.code.load(address, at)).collect::<Vec<_>>());
        let results = self.apply(operator, it.operator_plan(range.start), &old, &new);
        to.iter().zip(results).for_each(|(&address, result)| self.code.store(address, at, result));
        self.code.end_loop();
    }
}

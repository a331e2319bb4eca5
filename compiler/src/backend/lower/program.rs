//! The routines of a whole program: its functions, and those that the runtime calls.

use rustc_hash::FxHashMap;

use super::boundary::Form;
use super::convention::Convention;
use super::side::{Cpu, Host, Processor, Side, Thread};
use super::{Lowering, lanes};
use crate::backend::calls::Calls;
use crate::backend::code::{Builtin, CodeBuilder, Kind, Routine};
use crate::backend::layout::Layout;
use crate::backend::ownership::{self, Plan};
use crate::backend::portable::Portable;
use crate::backend::schedule::Schedules;
use crate::backend::sole::Sharers;
use crate::ir::{Entry, Function, FunctionId, Program, ScalarOp};
use crate::scalar::Scalar;
use crate::source::Sources;

/// The routines that the runtime calls.
#[derive(Debug)]
pub struct Lowered {
    /// Computes the globals, in cells that start as zeros.
    pub start: Routine,
    /// Releases them, even if `start` failed.
    pub stop: Routine,
    pub global_cells: usize,
    pub entries: Vec<EntryRoutines>,
}

/// Each takes cells of arguments, whose references it takes over, and cells for results, which may be the same ones. In
/// both, an array is dense: a block, an address and dimensions.
#[derive(Clone, Copy, Debug)]
pub struct EntryRoutines {
    /// None if any sizes will do.
    pub validate: Option<Routine>,
    pub run: Routine,
    /// How many cells are enough for either.
    pub cells: usize,
}

/// What the lowering of every routine needs.
pub(super) struct Shared<'p> {
    program: &'p Program,
    layouts: &'p [Layout],
    schedules: &'p [Schedules],
    pub calls: &'p Calls,
    /// Only a GPU's program has this.
    portable: Option<&'p Portable>,
    pub sources: &'p Sources,
    /// The first cell and the form of each result of each global.
    pub globals: FxHashMap<FunctionId, Vec<(usize, Form)>>,
    routines: FxHashMap<(FunctionId, Processor), Routine>,
    /// The routine for each elementary function that scalar code calls.
    pub elementary: FxHashMap<(ScalarOp, Scalar), Routine>,
    /// The routines that run a function for all lanes at once.
    pub in_lanes: FxHashMap<lanes::Signature, Routine>,
    /// The routine that transposes each type of element, for each target.
    pub transposers: FxHashMap<(Scalar, usize), Routine>,
    /// Functions that are called, and not yet lowered.
    pending: Vec<(FunctionId, Processor)>,
}

impl<'p> Shared<'p> {
    /// The side of a new routine that is no kernel.
    fn side(&self, processor: Processor) -> Side<'p> {
        match processor {
            Processor::Cpu if self.portable.is_some() => Side::Host(Host::default()),
            Processor::Cpu => Side::Cpu(Cpu::default()),
            Processor::Gpu => Side::Thread(Thread::default()),
        }
    }

    pub fn portable(&self) -> &'p Portable {
        self.portable.expect("only a GPU has kernels")
    }

    /// A thread can't reach the context, so a function gets the fields of these globals after its own parameters.
    pub fn passed_globals(&self, id: FunctionId, processor: Processor) -> Vec<((FunctionId, usize), Form)> {
        let needs = (processor == Processor::Gpu).then(|| self.portable().of_function(id).iter().flatten());
        needs.into_iter().flatten().map(|&(global, at)| ((global, at), self.results(global)[at])).collect()
    }

    pub fn params(&self, id: FunctionId) -> Vec<Form> {
        let function = &self.program.functions[id.0];
        function.lambda.params.iter().map(|&it| Form::of(it, &function.types, &self.layouts[id.0])).collect()
    }

    pub fn results(&self, id: FunctionId) -> Vec<Form> {
        let function = &self.program.functions[id.0];
        function.lambda.body.results.iter().map(|&it| Form::of(it, &function.types, &self.layouts[id.0])).collect()
    }

    pub fn convention(&self, id: FunctionId, processor: Processor) -> Convention {
        let mut params = Form::kinds(&self.params(id));
        params.extend(self.passed_globals(id, processor).into_iter().flat_map(|(_, form)| form.field_kinds()));
        Convention::new(params, Form::kinds(&self.results(id)), processor)
    }

    pub fn routine(&mut self, id: FunctionId, processor: Processor, code: &mut dyn CodeBuilder) -> Routine {
        self.routines.get(&(id, processor)).copied().unwrap_or_else(|| {
            let routine = self.convention(id, processor).declare(code, &self.program.functions[id.0].name);
            self.routines.insert((id, processor), routine);
            self.pending.push((id, processor));
            routine
        })
    }
}

pub fn lower(
    program: &Program,
    (layouts, schedules): (&[Layout], &[Schedules]),
    (calls, portable): (&Calls, Option<&Portable>),
    sources: &Sources,
    code: &mut dyn CodeBuilder,
) -> Lowered {
    let (globals, routines, elementary, in_lanes, transposers, pending) = Default::default();
    let shared = &mut Shared {
        program,
        layouts,
        schedules,
        calls,
        portable,
        sources,
        globals,
        routines,
        elementary,
        in_lanes,
        transposers,
        pending,
    };
    let side = shared.side(Processor::Cpu);
    let mut outside = Lowering::new(code, shared, side);
    let (start, global_cells) = outside.start();
    let (stop, entries) = (outside.stop(), program.entries.iter().map(|entry| outside.entry(entry)).collect());
    while let Some((function, processor)) = shared.pending.pop() {
        let side = shared.side(processor);
        Lowering::new(code, shared, side).function(function);
    }
    Lowered { start, stop, global_cells, entries }
}

impl<'p> Lowering<'_, 'p> {
    /// Takes up what has been decided about a function.
    pub(super) fn enter_function(&mut self, id: FunctionId) -> (&'p Function, Plan) {
        let (function, layout) = (&self.shared.program.functions[id.0], &self.shared.layouts[id.0]);
        let plan = ownership::plan(function, layout);
        (self.types, self.decisions) = (&function.types, Some((layout, &self.shared.schedules[id.0])));
        self.owners.sharers = Sharers::of(function, &plan).into();
        (function, plan)
    }

    fn function(&mut self, id: FunctionId) {
        let (function, plan) = self.enter_function(id);
        let body = &function.lambda.body;
        if let Side::Host(host) = &mut self.side {
            host.used = body.used_variables().into_iter().collect();
        }
        let (processor, routines) = (self.side.processor(), &self.shared.routines);
        let convention = self.shared.convention(id, processor);
        let (mut params, cells) = convention.begin(self.code, routines[&(id, processor)]);
        for (global, form) in self.shared.passed_globals(id, processor).into_iter().rev() {
            let fields = params.split_off(params.len() - form.field_kinds().count());
            let view = self.view_of_fields(form, &fields);
            self.side.thread_mut().globals.insert(global, view);
        }
        let params = self.unpack(&self.shared.params(id), params);
        self.bind_owners(&function.lambda.params, params);
        if self.shared.calls.closes_cycle(id) {
            self.span = body.statements.first().map(|statement| statement.span);
            let place = self.code.text(&self.place());
            self.code.builtin(Builtin::CheckStack, &[place]);
        }
        self.statements(body, &plan);
        let blocks = self.hand_over(&plan.exit);
        let results = self.pack(&self.shared.results(id), &self.views(&body.results), blocks);
        convention.end(self.code, cells, &results);
    }

    /// Also gives the number of cells that the globals take.
    fn start(&mut self) -> (Routine, usize) {
        let start = self.code.declare("start", &[], &[]);
        self.code.begin_routine(start, 0);
        let (cells, mut count) = (self.code.builtin(Builtin::Globals, &[]), 0);
        for &global in &self.shared.program.globals {
            let (forms, values) = (self.shared.results(global), self.call_function(global, &[]));
            self.store_cells(cells, count, &forms, values);
            let place = |form: Form| {
                let first = count;
                count += Form::kinds(&[form]).len();
                (first, form)
            };
            self.shared.globals.insert(global, forms.into_iter().map(place).collect());
        }
        self.code.end_routine(&[]);
        (start, count)
    }

    fn stop(&mut self) -> Routine {
        let stop = self.code.declare("stop", &[], &[]);
        self.code.begin_routine(stop, 0);
        let cells = self.code.builtin(Builtin::Globals, &[]);
        let results = self.shared.program.globals.iter().flat_map(|global| &self.shared.globals[global]);
        for &(first, _) in results.filter(|(_, form)| form.is_array()) {
            let (holder, block) = (self.code.holder(), self.code.load_cell(cells, first, Kind::Block));
            self.code.hold(holder, block);
            self.code.release(holder);
        }
        self.code.end_routine(&[]);
        stop
    }

    fn entry(&mut self, entry: &Entry) -> EntryRoutines {
        let checks = !self.shared.program.functions[entry.validate.0].lambda.body.statements.is_empty();
        let validate = checks.then(|| self.adapter(&format!("validate {}", entry.name), entry.validate).0);
        let (run, cells) = self.adapter(&format!("run {}", entry.name), entry.function);
        EntryRoutines { validate, run, cells }
    }

    /// A routine that calls a function with values in cells, and how many cells it needs.
    fn adapter(&mut self, name: &str, function: FunctionId) -> (Routine, usize) {
        let (params, results) = (self.shared.params(function), self.shared.results(function));
        let [given, wanted] = [&params, &results].map(|forms| Vec::from_iter(forms.iter().map(|form| form.dense())));
        let adapter = self.code.declare(name, &[Kind::Cells; 2], &[]);
        let cells = self.code.begin_routine(adapter, 0);
        let (blocks, views): (Vec<_>, Vec<_>) = self.load_cells(cells[0], 0, &given).into_iter().unzip();
        let arguments = self.pack(&params, &views, blocks.into_iter().flatten());
        let mut values = self.call_function(function, &arguments);
        if results.iter().any(|form| form.is_strided) {
            let (blocks, mut views): (Vec<_>, Vec<_>) = self.unpack(&results, values).into_iter().unzip();
            let holders: Vec<_> = blocks.iter().flatten().map(|_| self.code.holder()).collect();
            holders.iter().zip(blocks.iter().flatten()).for_each(|(&holder, &block)| self.code.hold(holder, block));
            for (view, &holder) in views.iter_mut().filter(|view| view.rank() > 0).zip(&holders) {
                let address = self.make_dense(holder, view);
                *view = self.dense(view.element, address, view.dims.clone());
            }
            let blocks: Vec<_> = holders.into_iter().map(|holder| self.take(holder)).collect();
            values = self.pack(&wanted, &views, blocks.into_iter());
        }
        let count = values.len().max(Form::kinds(&given).len());
        self.store_cells(cells[1], 0, &wanted, values);
        self.code.end_routine(&[]);
        (adapter, count)
    }
}

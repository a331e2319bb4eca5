//! Calls, branches and loops.

use rustc_hash::FxHashSet;

use super::boundary::{Arrival, Form};
use super::owners::Reference;
use super::view::View;
use super::{Lowering, Side};
use crate::backend::code::{Builtin, Holder, Kind, LoopHint, Value};
use crate::backend::ownership::Step;
use crate::ir::{Atom, Body, FunctionId, Lambda, Op, ScalarOp, Var};

/// Where a value is kept that several paths lead to.
pub(super) struct Junction {
    form: Form,
    holder: Option<Holder>,
    pub fields: Vec<Value>,
}

impl Lowering<'_, '_> {
    pub(super) fn bind_owners(&mut self, vars: &[Var], arrivals: Vec<Arrival>) {
        for (&var, (block, view)) in vars.iter().zip(arrivals) {
            if let Some(block) = block {
                let holder = self.holder_of(var);
                self.code.hold(holder, block);
            }
            self.bind(var, view);
        }
    }

    pub(super) fn load_global(&mut self, function: FunctionId, result: usize) -> Arrival {
        if let Side::Thread(thread) = &self.side {
            return (None, thread.globals[&(function, result)].clone());
        }
        let (first, form) = self.shared.globals[&function][result];
        let cells = self.code.builtin(Builtin::Globals, &[]);
        self.load_cells(cells, first, &[form]).remove(0)
    }

    pub(super) fn global(&mut self, var: Var, function: FunctionId, result: usize) {
        let (block, view) = self.load_global(function, result);
        if let Some(block) = block {
            self.owners.borrow(var, self.code.builtin(Builtin::Unshared, &[block]));
        }
        self.bind(var, view);
    }

    pub(super) fn call(&mut self, results: &[Var], function: FunctionId, arguments: &[Atom], step: &Step) {
        let blocks = self.hand_over(step);
        let mut arguments = self.pack(&self.shared.params(function), &self.views(arguments), blocks);
        for (global, form) in self.shared.passed_globals(function, self.side.processor()) {
            arguments.extend(self.fields(form, &self.side.thread().globals[&global].clone()));
        }
        let values = self.call_function(function, &arguments);
        let arrivals = self.unpack(&self.shared.results(function), values);
        self.bind_owners(results, arrivals);
    }

    /// Calls a function with the values that cross into it, and gives those that cross back.
    pub(super) fn call_function(&mut self, function: FunctionId, arguments: &[Value]) -> Vec<Value> {
        let routine = self.shared.routine(function, self.side.processor(), self.code);
        self.shared.convention(function, self.side.processor()).call(self.code, routine, arguments)
    }

    fn junctions(&mut self, vars: &[Var]) -> Vec<Junction> {
        self.junctions_with_axes(vars, 0)
    }

    /// Junctions for values with more axes than their types say.
    pub(super) fn junctions_with_axes(&mut self, vars: &[Var], more: usize) -> Vec<Junction> {
        let junction = |&var: &Var| {
            let mut form = Form::of(var, self.types, self.layout());
            form.ty.rank += more;
            let fields = form.field_kinds().map(|kind| self.code.variable(kind, kind.zero())).collect();
            Junction { form, holder: form.is_array().then(|| self.holder_of(var)), fields }
        };
        vars.iter().map(junction).collect()
    }

    /// Gives junctions their values all at once. `drops` come first, since one may empty a junction's holder.
    pub(super) fn arrive(&mut self, junctions: &[Junction], atoms: &[Atom], step: &Step, drops: &[Var]) {
        let blocks = self.hand_over(step);
        self.drop_all(drops);
        junctions
            .iter()
            .filter_map(|it| it.holder)
            .zip(blocks)
            .for_each(|(holder, block)| self.code.hold(holder, block));
        let variables: FxHashSet<Value> = junctions.iter().flat_map(|it| &it.fields).copied().collect();
        let mut assignments = Vec::new();
        for (Junction { form, fields, .. }, &atom) in junctions.iter().zip(atoms) {
            let values = self.fields(*form, &self.view(atom));
            for ((&variable, value), kind) in fields.iter().zip(values).zip(form.field_kinds()) {
                if value != variable {
                    let saved = if variables.contains(&value) { self.code.variable(kind, value) } else { value };
                    assignments.push((variable, saved));
                }
            }
        }
        assignments.into_iter().for_each(|(variable, value)| self.code.assign(variable, value));
    }

    fn assign_fields(&mut self, Junction { form, fields, .. }: &Junction, view: &View) {
        let changes = fields.iter().zip(self.fields(*form, view)).filter(|(variable, value)| *variable != value);
        changes.for_each(|(&variable, value)| self.code.assign(variable, value));
    }

    /// Gives an empty junction a new array with no values yet.
    pub(super) fn allocate_in(&mut self, junction: &Junction, dims: Vec<Value>) {
        let array = self.allocate(junction.holder.expect("it is for an array"), junction.form.ty.element, dims);
        self.assign_fields(junction, &array);
    }

    /// The junctions for a loop's parameters, with first values whose memory something else keeps alive.
    pub(super) fn carry_borrowed(&mut self, params: &[Var], initial: &[View]) -> Vec<Junction> {
        let junctions = self.junctions(params);
        junctions.iter().zip(initial).for_each(|(junction, view)| self.assign_fields(junction, view));
        junctions
    }

    /// The junctions for a loop's parameters, with their first values.
    pub(super) fn carry(&mut self, params: &[Var], initial: &[Atom], step: &Step) -> Vec<Junction> {
        let junctions = self.junctions(params);
        self.begin_carrying(&junctions, params, initial, step);
        junctions
    }

    /// Gives the junctions for a loop's parameters their first values.
    pub(super) fn begin_carrying(&mut self, junctions: &[Junction], params: &[Var], initial: &[Atom], step: &Step) {
        self.arrive(junctions, initial, step, &[]);
        let arrays = params.iter().zip(junctions).filter_map(|(&param, it)| Some((param, it, it.holder?)));
        for ((param, junction, holder), &transfer) in arrays.zip(&step.transfers) {
            if self.owners.sharers.is_sole(param)
                && !self.owners.sharers.gives_sole(transfer)
                && !junction.form.ty.is_accumulator
            {
                let array = self.view_of_fields(junction.form, &junction.fields);
                let array = self.make_writable(holder, &array);
                self.assign_fields(junction, &array);
            }
        }
    }

    /// Ends a body whose first results go to junctions.
    pub(super) fn leave(&mut self, junctions: &[Junction], body: &Body, exit: &Step) {
        self.arrive(junctions, &body.results, exit, &exit.drops);
    }

    /// Makes variables the owners of what junctions have now.
    pub(super) fn bind_junctions(&mut self, vars: &[Var], junctions: &[Junction]) {
        for (&var, Junction { form, holder, fields }) in vars.iter().zip(junctions) {
            let view = self.view_of_fields(*form, fields);
            self.bind(var, view);
            self.owners.references.extend(holder.map(|holder| (var, Reference::Held(holder))));
        }
    }

    pub(super) fn branch(&mut self, results: &[Var], condition: Atom, bodies: [&Body; 2], step: &Step) {
        let junctions = self.junctions(results);
        self.code.begin_if(self.value(condition));
        for (at, (body, plan)) in bodies.into_iter().zip(&step.scopes).enumerate() {
            if at > 0 {
                self.code.begin_else();
            }
            self.statements(body, plan);
            self.leave(&junctions, body, &plan.exit);
        }
        self.code.end_if();
        self.bind_junctions(results, &junctions);
    }

    /// Lowers a small innermost loop twice if it has checks that were made before it: once for when they all passed.
    pub(super) fn with_and_without_checks(&mut self, params: &[Var], body: &Body, lower: impl Fn(&mut Self, LoopHint)) {
        const MOST_STATEMENTS: usize = 200;
        let mut passed = Vec::new();
        if !body.contains(&Op::is_loop) && body.size() <= MOST_STATEMENTS {
            body.walk(&mut |statement| match &statement.op {
                Op::If { condition: Atom::Var(condition), then, .. } if *then == Body::default() => {
                    passed.push(*condition)
                }
                _ => {}
            });
        }
        if !passed.is_empty() {
            let outside = body.free_variables(params);
            passed.retain(|condition| outside.contains(condition));
        }
        if passed.is_empty() {
            return lower(self, LoopHint::None);
        }
        let values: Vec<Value> = passed.iter().map(|&condition| self.value(condition.into())).collect();
        let all = values.iter().fold(Value::TRUE, |all, &one| self.test(ScalarOp::And, all, one));
        self.code.begin_if(all);
        passed.iter().for_each(|&condition| self.bind_scalar(condition, Value::TRUE));
        lower(self, LoopHint::None);
        self.code.begin_else();
        passed.iter().zip(values).for_each(|(&condition, value)| self.bind_scalar(condition, value));
        lower(self, LoopHint::AsWritten);
        self.code.end_if();
    }

    pub(super) fn for_loop(&mut self, results: &[Var], bound: Atom, initial: &[Atom], body: &Lambda, step: &Step) {
        let (Lambda { params, body }, plan) = (body, &step.scopes[0]);
        let junctions = self.carry(&params[1..], initial, step);
        self.with_and_without_checks(params, body, |this, hint| {
            let index =
                this.code.begin_for(Kind::Scalar(this.ty(params[0]).element).zero(), this.value(bound), 1, hint);
            this.bind_scalar(params[0], index);
            this.bind_junctions(&params[1..], &junctions);
            this.statements(body, plan);
            this.leave(&junctions, body, &plan.exit);
            this.code.end_loop();
        });
        self.bind_junctions(results, &junctions);
    }

    pub(super) fn while_loop(&mut self, results: &[Var], initial: &[Atom], test: &Lambda, body: &Lambda, step: &Step) {
        let (test_plan, plan) = (&step.scopes[0], &step.scopes[1]);
        let junctions = self.carry(&body.params, initial, step);
        self.code.begin_while();
        self.bind_junctions(&test.params, &junctions);
        self.statements(&test.body, test_plan);
        self.code.break_unless(self.value(test.body.results[0]));
        self.bind_junctions(&body.params, &junctions);
        self.statements(&body.body, plan);
        self.leave(&junctions, &body.body, &plan.exit);
        self.code.end_loop();
        self.bind_junctions(results, &junctions);
    }
}

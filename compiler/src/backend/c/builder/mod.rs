//! Writes routines as C functions, which return nonzero if they fail. A local that nothing uses is left out.

mod device;
mod function;
mod predicates;
mod split;
mod vectors;

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use self::device::Device;
use self::function::{Function, Line, MAX_DEPTH, Role, Signature};
#[cfg(feature = "jit")]
pub(super) use self::vectors::ATTRIBUTES;
use super::{scalar, text};
use crate::backend::code::{Builtin, CodeBuilder, Fragment, Holder, Job, Kind, LoopHint, Routine, Value};
use crate::backend::device_code::DeviceBuilder;
use crate::backend::math;
use crate::ir::{Constant, ScalarOp};
use crate::platform::Backend;
use crate::scalar::Scalar;

const MAX_NAME_LENGTH: usize = 40;

#[derive(Default)]
pub struct CBuilder {
    routines: Vec<Signature>,
    /// Each routine's text, in the order in which they ended.
    definitions: Vec<(Routine, String)>,
    /// The only target, if the code is for one machine.
    target: Option<usize>,
    /// The name of the first kernel with each fingerprint.
    kernels: FxHashMap<String, String>,
    function: Function,
    /// Those that it was begun in the middle of.
    interrupted: Vec<Function>,
    vector_types: BTreeSet<(Scalar, usize)>,
    device: Option<Device>,
}

impl CBuilder {
    pub fn new(backend: Backend) -> Self {
        Self { device: backend.is_gpu().then(|| Device::new(backend)), ..Self::default() }
    }

    /// For a CPU that has this target, with no versions for any other.
    #[cfg(feature = "jit")]
    pub fn for_target(target: usize) -> Self {
        Self { target: Some(target), ..Self::default() }
    }

    pub fn name(&self, routine: Routine) -> &str {
        &self.routines[routine.0].name
    }

    pub fn finish(self) -> String {
        self.text_of(|_| true)
    }

    /// As [`Self::finish`], with only these routines and all that they call.
    #[cfg(feature = "jit")]
    pub fn reached_from(&self, roots: impl Iterator<Item = Routine>) -> String {
        let texts: FxHashMap<usize, &str> = self.definitions.iter().map(|(it, text)| (it.0, &**text)).collect();
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(roots.map(|it| self.name(it))));
        while let Some(text) = pending.pop() {
            // A twin has the name of the routine that has its code, and a name begins with that one's number.
            let numbers = text.split("fut").skip(1).filter_map(|rest| rest.split_once('_')?.0.parse().ok());
            pending.extend(numbers.filter(|&number| reached.insert(number)).filter_map(|number| texts.get(&number)));
        }
        self.text_of(|number| reached.contains(&number))
    }

    fn text_of(&self, is_wanted: impl Fn(usize) -> bool) -> String {
        let types = self.vector_types.iter().map(|&(ty, lanes)| vectors::definition(ty, lanes));
        let wanted =
            self.routines.iter().enumerate().filter(|&(at, it)| is_wanted(at) && !it.is_on_device && !it.is_alias);
        let mut text: String = types.chain(wanted.map(|(_, it)| it.prototype())).collect();
        text.extend(self.definitions.iter().filter(|(it, _)| is_wanted(it.0)).map(|(_, text)| &**text));
        text
    }

    /// Gives a routine that nothing calls yet the name of an earlier one with the same code, and says whether there is
    /// one. Inlining makes many copies of a library's loops, and each would cost the C compiler as much as the first.
    fn finds_twin(&mut self, routine: usize, fingerprint: String) -> bool {
        let signature = &mut self.routines[routine];
        let first = self.kernels.entry(fingerprint).or_insert_with(|| signature.name.clone());
        signature.is_alias = *first != signature.name;
        signature.name.clone_from(first);
        signature.is_alias
    }

    /// Whether the present routine's addresses are in the memory of a device that it doesn't run on.
    fn is_on_host(&self) -> bool {
        self.device.is_some() && !self.function.is_on_device
    }

    fn kind(&self, value: Value) -> Kind {
        value.kind(|local| self.function.locals[local])
    }

    fn element(&self, value: Value) -> Scalar {
        self.kind(value).element()
    }

    /// Spells an operand of the next line.
    fn read(&mut self, value: Value) -> String {
        match value {
            // The word shows that the program needs a device with doubles.
            Value::Constant(constant) if self.function.is_on_device && constant.ty == Scalar::F64 => {
                format!("((double){})", text::constant(constant))
            }
            Value::Constant(constant) => text::constant(constant),
            Value::Local(local) => {
                self.function.reads.push(local);
                if self.is_bits(value) { self.expanded(local) } else { format!("v{local}") }
            }
            Value::Null => "NULL".to_owned(),
        }
    }

    fn read_all(&mut self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.read(value)).collect()
    }

    fn push(&mut self, text: String, sets: Option<usize>) {
        let Function { lines, reads, depth, .. } = &mut self.function;
        lines.push(Line { text, depth: *depth, reads: std::mem::take(reads), sets, role: Role::Plain });
    }

    fn line(&mut self, text: String) {
        self.push(text, None);
    }

    fn open(&mut self, text: String) {
        self.line(text);
        self.function.depth += 1;
    }

    fn close(&mut self) {
        self.function.depth -= 1;
        self.line("}".to_owned());
    }

    fn local(&mut self, kind: Kind) -> usize {
        if let Kind::Vector(ty, lanes) = kind {
            self.vector_types.insert((ty, lanes));
        }
        self.function.locals.push(kind);
        self.function.locals.len() - 1
    }

    /// A new local, from an expression with no effect.
    fn define(&mut self, kind: Kind, expression: &str) -> Value {
        let local = self.local(kind);
        let declarator = if self.function.is_on_device { text::device_declarator } else { text::declarator };
        self.push(format!("{}v{local} = {expression};", declarator(kind)), Some(local));
        Value::Local(local)
    }

    fn fail_if(&mut self, condition: &str) {
        let escape = self.function.escape();
        self.line(format!("if ({condition}) {escape}"));
    }

    /// The arguments of a function like `printf`.
    fn formatted(&mut self, message: &[Fragment<'_>], mut spell: impl FnMut(&mut Self, Value) -> String) -> String {
        let (mut format, mut arguments) = (String::new(), String::new());
        for &fragment in message {
            let value = match fragment {
                Fragment::Scalar(value) => value,
                Fragment::Text(text) => {
                    format += &text.replace('%', "%%");
                    continue;
                }
            };
            let operand = spell(self, value);
            let (specifier, argument) = match self.element(value) {
                Scalar::Bool => ("%s", format!("{operand} ? \"true\" : \"false\"")),
                ty @ Scalar::F16 => ("%.*g", format!("{}, fut_from_half({operand})", math::shown_digits(ty))),
                ty if ty.is_float() => ("%.*g", format!("{}, {operand}", math::shown_digits(ty))),
                ty if ty.is_signed() => ("%lld", format!("(long long){operand}")),
                _ => ("%llu", format!("(unsigned long long){operand}")),
            };
            format += specifier;
            _ = write!(arguments, ", {argument}");
        }
        text::string(&format) + &arguments
    }
}

impl CodeBuilder for CBuilder {
    fn device(&mut self) -> &mut dyn DeviceBuilder {
        self
    }

    fn declare(&mut self, name: &str, params: &[Kind], results: &[Kind]) -> Routine {
        let hint = name.chars().take(MAX_NAME_LENGTH).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
        let name = format!("fut{}_{}", self.routines.len(), hint.collect::<String>());
        self.routines.push(Signature {
            name,
            params: params.to_vec(),
            results: results.to_vec(),
            target: 0,
            is_on_device: false,
            is_apart: false,
            is_alias: false,
        });
        Routine(self.routines.len() - 1)
    }

    fn keep_apart(&mut self, Routine(routine): Routine) {
        self.routines[routine].is_apart = true;
    }

    fn begin_routine(&mut self, Routine(routine): Routine, target: usize) -> Vec<Value> {
        self.routines[routine].target = target;
        let Signature { ref params, is_on_device, .. } = self.routines[routine];
        let function = Function { routine, locals: params.clone(), is_on_device, ..Function::default() };
        self.interrupted.push(std::mem::replace(&mut self.function, function));
        (0..self.function.locals.len()).map(Value::Local).collect()
    }

    fn end_routine(&mut self, results: &[Value]) {
        for (at, &result) in results.iter().enumerate() {
            let result = self.read(result);
            self.line(format!("*out{at} = {result};"));
            self.function.mark(Role::Pinned);
        }
        let function = std::mem::replace(&mut self.function, self.interrupted.pop().expect("a routine was begun"));
        let signature = &self.routines[function.routine];
        if signature.is_apart && self.finds_twin(function.routine, function.fingerprint(signature)) {
            return;
        }
        let signature = &self.routines[function.routine];
        let Some(device) = self.device.as_mut().filter(|_| function.is_on_device) else {
            let mut text = String::new();
            function.write(signature, &mut text);
            return self.definitions.push((Routine(function.routine), text));
        };
        function.write(signature, &mut device.definitions);
        device.effects.insert(function.routine, (function.allocates, function.callees));
    }

    fn dispatch(&mut self, routine: Routine, versions: &[Routine]) {
        let signature = &self.routines[routine.0];
        let arguments: String = (0..signature.params.len()).map(|at| format!(", v{at}")).collect();
        let calls: Vec<String> =
            versions.iter().map(|it| format!("{}(ctx{arguments})", self.routines[it.0].name)).collect();
        let (head, body) = (signature.head(), vectors::dispatcher(&calls));
        if !self.finds_twin(routine.0, body.clone()) {
            self.definitions.push((routine, format!("\n{head} {{\n{body}}}\n")));
        }
    }

    fn run(&mut self, &Job { routine, shared, own, own_cells, count, chunks, grain }: &Job) {
        let arguments = self.read_all(&[shared, own, Value::size(own_cells), count, chunks, grain]);
        self.fail_if(&format!("fut_run_chunks(ctx, {}, {})", self.name(routine), arguments.join(", ")));
    }

    fn call(&mut self, routine: Routine, arguments: &[Value]) -> Vec<Value> {
        self.function.callees.push(routine.0);
        self.prepare_call(routine);
        let results: Vec<Value> =
            self.routines[routine.0].results.clone().into_iter().map(|kind| self.define(kind, "0")).collect();
        let outputs = self.read_all(&results).into_iter().map(|result| format!(", &{result}"));
        let arguments = outputs.chain(self.read_all(arguments).into_iter().map(|argument| format!(", {argument}")));
        self.fail_if(&format!("{}(ctx{})", self.name(routine), arguments.collect::<String>()));
        results
    }

    fn call_foreign(&mut self, function: &str, arguments: &[Value], origin: &str) {
        let (why, mut list) = (self.define(Kind::Text, "NULL"), String::new());
        for &argument in arguments {
            let cast = if let Kind::Address(_) = self.kind(argument) { "(void *)" } else { "" };
            _ = write!(list, "{cast}{}, ", self.read(argument));
        }
        let why = self.read(why);
        let status = self.define(Kind::Scalar(Scalar::I32), &format!("fut_foreign_{function}({list}&{why})"));
        let (status, origin) = (self.read(status), text::string(origin));
        self.function.failures += 1;
        self.line(format!("if ({status}) {{ fut_fail_foreign(ctx, {origin}, {status}, {why}); goto fail; }}"));
    }

    fn builtin(&mut self, builtin: Builtin, arguments: &[Value]) -> Value {
        if let Some(result) = self.device_builtin(builtin, arguments) {
            return result;
        }
        let (name, takes_context) = match builtin {
            Builtin::Times => ("fut_times", false),
            Builtin::Allocate => ("fut_allocate", true),
            Builtin::Zeros => ("fut_zeros", true),
            Builtin::Shrink => ("fut_shrink", true),
            Builtin::Elements(_) => ("fut_elements", false),
            Builtin::Retain => ("fut_retain", false),
            Builtin::IsSole => ("fut_is_sole", false),
            Builtin::Copy => ("fut_copy", false),
            Builtin::Prefetch => ("__builtin_prefetch", false),
            Builtin::Window(_) => ("fut_window", false),
            Builtin::Either(_) => ("fut_either", false),
            Builtin::FirstSet => ("fut_first_set", false),
            Builtin::Unshared => ("fut_unshared", true),
            Builtin::Chunks => ("fut_chunks", true),
            Builtin::CellsFrom => ("fut_cells_from", false),
            Builtin::CellsIn => ("fut_elements", false),
            Builtin::BeginLoop => ("fut_begin_loop", true),
            Builtin::EndLoop => ("fut_end_loop", true),
            Builtin::Globals => ("fut_globals", true),
            Builtin::Tunable => ("fut_tunable", true),
            Builtin::CheckStack => ("fut_check_stack", true),
            Builtin::Product => {
                let cells = self.read(arguments[0]);
                self.fail_if(&format!("fut_blas_product(ctx, &fut_linked_blas, {cells})"));
                return Value::Null;
            }
        };
        let arguments = takes_context.then(|| "ctx".to_owned()).into_iter().chain(self.read_all(arguments));
        let call = format!("{name}({})", arguments.collect::<Vec<_>>().join(", "));
        let result = builtin.result().map_or(Value::Null, |kind| self.define(kind, &call));
        match builtin {
            Builtin::Allocate | Builtin::Zeros => {
                let block = self.read(result);
                self.fail_if(&format!("!{block}"));
            }
            Builtin::CheckStack => self.fail_if(&format!("!{call}")),
            _ if result == Value::Null => self.line(call + ";"),
            _ => {}
        }
        result
    }

    fn begin_if(&mut self, condition: Value) {
        let condition = self.read(condition);
        let label =
            (self.function.depth >= MAX_DEPTH && !self.function.is_on_device).then_some(self.function.lines.len());
        self.function.branches.push(label);
        match label {
            Some(label) => self.line(format!("if (!{condition}) goto past{label};")),
            None => self.open(format!("if ({condition}) {{")),
        }
        self.function.mark(Role::If);
    }

    fn begin_else(&mut self) {
        let end = self.function.lines.len();
        if let Some(Some(label)) = self.function.branches.last_mut() {
            let start = std::mem::replace(label, end);
            self.line(format!("goto past{end}; past{start}:;"));
        } else {
            self.function.depth -= 1;
            self.open("} else {".to_owned());
        }
        self.function.mark(Role::Else);
    }

    fn end_if(&mut self) {
        match self.function.branches.pop().flatten() {
            Some(label) => self.line(format!("past{label}:;")),
            None => self.close(),
        }
        self.function.mark(Role::End);
    }

    fn begin_for(&mut self, start: Value, end: Value, step: usize, hint: LoopHint) -> Value {
        let kind = self.kind(end);
        // A comparison of an unsigned index with 0 draws a warning.
        let end = if end == kind.zero() { self.variable(kind, end) } else { end };
        let (index, start, end) = (self.local(kind), self.read(start), self.read(end));
        let next = if step == 1 { format!("v{index}++") } else { format!("v{index} += {step}") };
        if hint == LoopHint::Unrolled {
            self.line("FUT_UNROLL".to_owned());
            self.function.mark(Role::Prefix);
        }
        self.open(format!("for ({}v{index} = {start}; v{index} < {end}; {next}) {{", text::declarator(kind)));
        self.function.mark(Role::Loop);
        if hint == LoopHint::AsWritten {
            self.line("FUT_AS_WRITTEN;".to_owned());
        }
        Value::Local(index)
    }

    fn begin_while(&mut self) {
        self.open("while (true) {".to_owned());
        self.function.mark(Role::Loop);
    }

    fn break_unless(&mut self, condition: Value) {
        let condition = self.read(condition);
        self.line(format!("if (!{condition}) break;"));
        self.function.mark(Role::Pinned);
    }

    fn end_loop(&mut self) {
        self.close();
        self.function.mark(Role::End);
    }

    fn fail_unless(&mut self, condition: Value, message: &[Fragment<'_>]) {
        let condition = self.read(condition);
        if self.function.is_on_device {
            return self.fail_on_device(&condition, message);
        }
        let message = self.formatted(message, Self::read);
        self.function.failures += 1;
        self.line(format!(
            "if (FUT_UNLIKELY(!{condition})) {{ fut_fail(ctx, FUTHARK_PROGRAM_ERROR, {message}); goto fail; }}"
        ));
    }

    fn print(&mut self, message: &[Fragment<'_>]) {
        if !matches!(message, [Fragment::Text("")]) {
            let message = self.formatted(message, Self::read);
            self.line(format!("fprintf(ctx->root->log, {message});"));
        }
    }

    fn variable(&mut self, kind: Kind, initial: Value) -> Value {
        if self.is_bits(initial) {
            return self.copy_bits(initial, kind.element(), kind.lanes());
        }
        let initial = self.read(initial);
        self.define(kind, &initial)
    }

    fn assign(&mut self, variable: Value, value: Value) {
        let Value::Local(local) = variable else { unreachable!("{variable:?} is not a variable") };
        let value = if self.is_bits(variable) { self.read_bits(value) } else { self.read(value) };
        self.push(format!("v{local} = {value};"), Some(local));
    }

    fn scalar(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        let from = self.element(operands[0]);
        if let [left, right] = *operands {
            let constants = [left, right].map(|it| if let Value::Constant(it) = it { Some(it) } else { None });
            if let Some(outcome) = scalar::foregone(op, from, left == right, constants) {
                return Value::Constant(Constant::bool(outcome));
            }
        }
        let operands = self.read_all(operands);
        self.define(Kind::Scalar(ty), &scalar::expression(op, &operands, (from, ty), self.function.is_on_device))
    }

    fn text(&mut self, text: &str) -> Value {
        if !self.function.is_on_device {
            return self.define(Kind::Text, &text::string(text));
        }
        // A thread names a place only to allocate there, and has the number of a failure for that.
        let message = text::string(&format!("{text}: out of memory: the size of an array overflows"));
        Value::size(self.device_mut().failure(format!("fut_fail(ctx, FUTHARK_OUT_OF_MEMORY, \"%s\", {message})")))
    }

    fn table(&mut self, elements: &[Constant]) -> Value {
        let (kind, ty) = (Kind::Address(elements[0].ty), text::element_type(elements[0].ty));
        match self.device.as_mut().map(|device| device.table(elements)) {
            Some(offset) if self.is_on_host() => return self.define(kind, &format!("fut_table(ctx, {offset})")),
            Some(at) => {
                return self.define(kind, &format!("(FUT_GLOBAL {ty} *)(ctx->control + FUT_TABLES_OFFSET + {at})"));
            }
            None => {}
        }
        let local = self.local(kind);
        let rows = elements.chunks(16).map(|row| row.iter().map(|&it| text::constant(it) + ",").collect::<String>());
        let rows = rows.collect::<Vec<_>>().join("\n    ");
        self.push(format!("static const {ty} table{local}[] = {{{rows}}};"), Some(local));
        self.function.mark(Role::Prefix);
        self.push(format!("{ty} *v{local} = ({ty} *)table{local};"), Some(local));
        Value::Local(local)
    }

    fn scratch(&mut self, kind: Kind, count: usize) -> Value {
        let (local, pointer) = (self.local(kind), text::declarator(kind));
        self.push(format!("{}v{local}[{}];", pointer.trim_end_matches('*'), count.max(1)), Some(local));
        self.function.mark(Role::Scratch);
        Value::Local(local)
    }

    fn load(&mut self, address: Value, offset: Value) -> Value {
        if self.is_on_host() {
            return self.reach("fut_get", address, offset, Value::ZERO);
        }
        let element = format!("{}[{}]", self.read(address), self.read(offset));
        self.define(Kind::Scalar(self.element(address)), &element)
    }

    fn store(&mut self, address: Value, offset: Value, value: Value) {
        if self.is_on_host() {
            self.reach("fut_put", address, offset, value);
            return;
        }
        let line = format!("{}[{}] = {};", self.read(address), self.read(offset), self.read(value));
        self.line(line);
    }

    fn advance(&mut self, address: Value, offset: Value) -> Value {
        let size = self.element(address).size();
        let (base, offset) = (self.read(address), self.read(offset));
        let sum = if self.function.is_on_device {
            format!("{base} + {offset}")
        } else {
            format!("fut_advance({base}, {offset}, {size})")
        };
        self.define(self.kind(address), &sum)
    }

    fn load_cell(&mut self, cells: Value, at: usize, kind: Kind) -> Value {
        let cell = format!("{}[{at}].{}", self.read(cells), text::cell_member(kind));
        self.define(kind, &cell)
    }

    fn store_cell(&mut self, cells: Value, at: usize, kind: Kind, value: Value) {
        let line = format!("{}[{at}].{} = {};", self.read(cells), text::cell_member(kind), self.read(value));
        self.line(line);
    }

    fn holder(&mut self) -> Holder {
        self.function.holders += 1;
        Holder(self.function.holders - 1)
    }

    fn held(&mut self, holder: Holder) -> Value {
        self.define(Kind::Block, &format!("held[{}]", holder.0))
    }

    fn hold(&mut self, holder: Holder, block: Value) {
        let line = format!("held[{}] = {};", holder.0, self.read(block));
        self.line(line);
    }

    fn release(&mut self, holder: Holder) {
        self.line(format!("fut_release(ctx, &held[{}]);", holder.0));
    }
}

//! Kernels and the routines that they call, in what OpenCL C and CUDA's C++ share, and the host's side of them.
//!
//! Macros from `runtime/gpu` hide the differences between the two.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::CBuilder;
use super::function::{Function, Signature};
use crate::backend::c::{runtime, scalar, text};
use crate::backend::code::{Builtin, CodeBuilder, Fragment, Kind, Routine, Value};
use crate::backend::device_code::{Access, Argument, Atomic, Coordinate, DeviceBuilder, MOST_THREADS, Worker};
use crate::ir::Constant;
use crate::platform::Backend;
use crate::scalar::Scalar;

/// How many values the record of a failure has room for.
const MOST_REPORTED: usize = 62;

/// What a program has for its device.
#[derive(Default)]
pub struct Device {
    pub(super) definitions: String,
    kernels: Vec<Kernel>,
    /// The number of the kernel with each text, since many copies are alike.
    known_kernels: FxHashMap<String, usize>,
    /// The host's statement for each failure of a thread, by its number.
    failures: FxHashMap<String, usize>,
    tables: Vec<u8>,
    /// Whether some devices of this back end are not coherent.
    may_be_incoherent: bool,
    has_long_atomics: bool,
    /// Whether each routine allocates, and what it calls.
    pub(super) effects: FxHashMap<usize, (bool, Vec<usize>)>,
}

struct Kernel {
    parameters: String,
    may_fail: bool,
    takes_locks: bool,
    effects: (bool, Vec<usize>),
}

impl Device {
    pub(super) fn new(backend: Backend) -> Self {
        Self { may_be_incoherent: backend == Backend::OpenCl, ..Self::default() }
    }

    pub(super) fn failure(&mut self, statement: String) -> usize {
        let next = self.failures.len();
        *self.failures.entry(statement).or_insert(next)
    }

    /// Gives its offset among the tables.
    pub(super) fn table(&mut self, elements: &[Constant]) -> usize {
        let offset = self.tables.len().next_multiple_of(8);
        self.tables.resize(offset, 0);
        self.tables.extend(elements.iter().flat_map(|it| it.bytes()));
        offset
    }

    fn allocates(&self, (itself, callees): &(bool, Vec<usize>), known: &mut FxHashMap<usize, bool>) -> bool {
        *itself
            || callees.iter().any(|callee| {
                let allocates =
                    known.get(callee).copied().unwrap_or_else(|| self.allocates(&self.effects[callee], known));
                *known.entry(*callee).or_insert(allocates)
            })
    }

    /// The C that defines `fut_device_program`, given the text of the program's own kernels.
    pub fn description(&self, kernels: &str, backend: Backend) -> String {
        let has_doubles = kernels.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == "double");
        let source = format!(
            "#define FUT_USES_DOUBLES {}\n{}",
            u8::from(has_doubles),
            runtime::around_kernels(kernels, backend)
        );
        let lines: String = source.lines().map(|line| format!("\n  {},", text::string(line))).collect();
        let (mut kernels, known) = (String::new(), &mut FxHashMap::default());
        for (number, Kernel { parameters, may_fail, takes_locks, effects }) in self.kernels.iter().enumerate() {
            let allocates = self.allocates(effects, known);
            _ = write!(
                kernels,
                "\n  {{\"fut_kernel{number}\", \"{parameters}\", {may_fail}, {allocates}, {takes_locks}}},"
            );
        }
        let row = |bytes: &[u8]| bytes.iter().fold("\n  ".to_owned(), |row, byte| format!("{row}{byte},"));
        let tables: String = self.tables.chunks(32).map(row).collect();
        let mut failures: Vec<_> = self.failures.iter().map(|(statement, number)| (number, statement)).collect();
        failures.sort();
        let cases: String = failures.iter().map(|(number, it)| format!("  case {number}: {it}; return;\n")).collect();
        format!(
            "\nstatic const char *const fut_source_lines[] = {{{lines}\n  NULL}};\n\
             static const struct fut_kernel fut_kernels[] = {{{kernels}\n  {{NULL, NULL, false, false, false}}}};\n\
             static const unsigned char fut_tables[] = {{{tables} 0}};\n\n\
             static FUT_COLD void fut_describe(struct futhark_context *ctx, int64_t failure, const union fut_cell *values) {{\n  \
             (void)values;\n  switch (failure) {{\n{cases}  \
             default: fut_fail(ctx, FUTHARK_PROGRAM_ERROR, \"unchecked code has gone outside an array\");\n  }}\n}}\n\n\
             static const struct fut_device_program *fut_device_program(void) {{\n  \
             static const struct fut_device_program program = {{fut_source_lines, fut_kernels, {}, {{{has_doubles}, {}}}, \
             fut_tables, {}, fut_describe}};\n  \
             return &program;\n}}\n",
            self.kernels.len(),
            self.has_long_atomics,
            self.tables.len(),
        )
    }
}

impl CBuilder {
    pub(super) fn device_mut(&mut self) -> &mut Device {
        self.device.as_mut().expect("only a GPU's back end has a device")
    }

    /// The device's part of the program, and the text of its routines and kernels.
    pub fn take_device(&mut self) -> Option<(Device, String)> {
        let mut device = self.device.take()?;
        let prototypes: String = self.routines.iter().filter(|it| it.is_on_device).map(Signature::prototype).collect();
        let text = prototypes + &std::mem::take(&mut device.definitions);
        Some((device, text))
    }

    /// The thread reports the values of a message, and the host has its text.
    pub(super) fn fail_on_device(&mut self, condition: &str, message: &[Fragment<'_>]) {
        let mut reports = Vec::new();
        let message = self.formatted(message, |this, value| {
            if reports.len() == MOST_REPORTED {
                return "0".to_owned();
            }
            let ty = this.element(value);
            let bits = scalar::reinterpret_on_device(&this.read(value), ty, Scalar::U64);
            reports.push(format!(" fut_report(ctx, {}, {bits});", reports.len()));
            format!("values[{}].{}", reports.len() - 1, text::cell_member(Kind::Scalar(ty)))
        });
        let number = self.device_mut().failure(format!("fut_fail(ctx, FUTHARK_PROGRAM_ERROR, {message})"));
        let escape = self.function.escape();
        self.line(format!("if (!{condition}) {{ if (fut_claim(ctx, {number})) {{{} }} {escape} }}", reports.concat()));
    }

    /// The builtins that differ on a GPU, or on its host.
    pub(super) fn device_builtin(&mut self, builtin: Builtin, arguments: &[Value]) -> Option<Value> {
        self.device.as_ref()?;
        match (builtin, self.function.is_on_device) {
            (Builtin::Copy, false) => {
                let arguments = self.read_all(arguments).join(", ");
                self.fail_if(&format!("fut_transfer(ctx, {arguments})"));
                Some(Value::Null)
            }
            (Builtin::Product, false) => {
                let cells = self.read(arguments[0]);
                self.fail_if(&format!("fut_cublas_product(ctx, {cells})"));
                Some(Value::Null)
            }
            (Builtin::Elements(element), true) => {
                let (block, ty) = (self.read(arguments[0]), text::element_type(element));
                Some(self.define(Kind::Address(element), &format!("(FUT_GLOBAL {ty} *)({block} + 4)")))
            }
            (Builtin::Shrink, true) => Some(arguments[0]),
            (Builtin::Allocate, true) => {
                self.function.allocates = true;
                None
            }
            _ => None,
        }
    }

    /// Has the host call `fut_get` or `fut_put` on a variable.
    pub(super) fn reach(&mut self, function: &str, address: Value, offset: Value, initial: Value) -> Value {
        let ty = self.element(address);
        let element = self.variable(Kind::Scalar(if ty == Scalar::Bool { Scalar::U8 } else { ty }), initial);
        let address = self.advance(address, offset);
        let call = format!("{function}(ctx, &{}, {}, {})", self.read(element), self.read(address), ty.size());
        self.fail_if(&call);
        self.variable(Kind::Scalar(ty), element)
    }
}

impl DeviceBuilder for CBuilder {
    fn declare_on_device(&mut self, name: &str, params: &[Kind], results: &[Kind]) -> Routine {
        let routine = self.declare(name, params, results);
        self.routines[routine.0].is_on_device = true;
        routine
    }

    fn begin_kernel(&mut self, arguments: &[Argument]) -> Vec<Value> {
        let locals = arguments.iter().map(|argument| argument.kind).collect();
        let kernel = Function { locals, is_on_device: true, ..Function::default() };
        self.interrupted.push(std::mem::replace(&mut self.function, kernel));
        (0..arguments.len()).map(Value::Local).collect()
    }

    fn launch(&mut self, arguments: &[Argument], items: Value, worker: Worker) {
        let kernel = std::mem::replace(&mut self.function, self.interrupted.pop().expect("a kernel was begun"));
        let needed = kernel.needed();
        let (mut params, mut copies, mut letters, mut cells) =
            (String::new(), String::new(), String::new(), String::new());
        for (at, &Argument { value, kind, access }) in arguments.iter().enumerate().filter(|&(at, _)| needed[at]) {
            let declarator = text::device_declarator(kind);
            let (param, copy, letter) = match (kind, access) {
                (Kind::Scalar(ty), _) => {
                    (format!("uint64_t a{at}"), scalar::reinterpret_on_device(&format!("a{at}"), Scalar::U64, ty), 's')
                }
                (_, access) => {
                    let letter = if access == Access::Read {
                        'r'
                    } else if access == Access::Write {
                        'w'
                    } else {
                        'u'
                    };
                    let form = if access == Access::Read { "FUT_INPUT" } else { "FUT_ADDRESS" };
                    (format!("{form}(a{at})"), format!("({declarator})FUT_AT(a{at})"), letter)
                }
            };
            _ = write!(params, ", {param}");
            _ = writeln!(copies, "  {declarator}v{at} = {copy};");
            _ = write!(cells, "{{.{} = {}}}, ", text::cell_member(kind), self.read(value));
            letters.push(letter);
        }
        let (body, may_fail) = (kernel.on_device(&needed), kernel.failures > 0);
        let text = format!(
            "(FUT_FIXED_PARAMETERS{params}) {{ // {letters}\n{}  FUT_BEGIN({may_fail});\n{copies}{body}fail:;\n}}\n",
            kernel.shared
        );
        let kind = if let Worker::FullGroup = worker { "FUT_FULL_KERNEL" } else { "FUT_KERNEL" };
        let device = self.device_mut();
        let number = *device.known_kernels.entry(text).or_insert_with_key(|text| {
            _ = write!(device.definitions, "\n{kind} fut_kernel{}{text}", device.kernels.len());
            let effects = (kernel.allocates, kernel.callees);
            device.kernels.push(Kernel { parameters: letters, may_fail, takes_locks: kernel.takes_locks, effects });
            device.kernels.len() - 1
        });
        let (share, amount) = match worker {
            Worker::Thread(each) => ("FUT_BY_THREAD", each),
            Worker::Group(width) => ("FUT_BY_GROUP", width),
            Worker::FullGroup => ("FUT_BY_FULL_GROUP", Value::size(MOST_THREADS)),
        };
        let (items, amount) = (self.read(items), self.read(amount));
        self.fail_if(&format!(
            "fut_launch(ctx, {number}, {items}, {share}, {amount}, (union fut_cell[]){{{cells}{{0}}}})"
        ));
    }

    fn chunks(&mut self, segments: Value, length: Value) -> Value {
        let call = format!("fut_split_segments(ctx, {}, {})", self.read(segments), self.read(length));
        self.define(Kind::I64, &call)
    }

    fn group_size(&mut self) -> Value {
        self.define(Kind::I64, "ctx->device->group_size")
    }

    fn threshold(&mut self, default: Value) -> Value {
        let call = format!("fut_threshold(ctx, {})", self.read(default));
        self.define(Kind::I64, &call)
    }

    fn is_coherent(&mut self) -> Value {
        let flag = if self.function.is_on_device { "FUT_IS_COHERENT" } else { "ctx->device->facts.is_coherent" };
        if self.device_mut().may_be_incoherent { self.define(Kind::Scalar(Scalar::Bool), flag) } else { Value::TRUE }
    }

    fn coordinate(&mut self, coordinate: Coordinate) -> Value {
        self.define(Kind::I64, &format!("FUT_{coordinate:?}").to_uppercase())
    }

    fn shared(&mut self, ty: Scalar, count: usize) -> Value {
        let local = self.local(Kind::Address(ty));
        _ = writeln!(self.function.shared, "  FUT_SHARED {} v{local}[{count}];", text::element_type(ty));
        self.function.shared_arrays.push(Value::Local(local));
        Value::Local(local)
    }

    fn volatile_flag(&mut self) -> Value {
        let local = self.local(Kind::Scalar(Scalar::Bool));
        self.line(format!("volatile int v{local} = 1;"));
        Value::Local(local)
    }

    fn barrier(&mut self) {
        self.line("FUT_BARRIER;".to_owned());
    }

    fn begin_attempt(&mut self) {
        self.function.attempts.push(self.function.lines.len());
        self.open("if (!ctx->has_failed) {".to_owned());
    }

    fn end_attempt(&mut self) {
        let label = self.function.attempts.pop().expect("an attempt was begun");
        self.close();
        self.line(format!("attempted{label}:;"));
    }

    fn notice_failure(&mut self) {
        self.line("fut_notice_failure(ctx);".to_owned());
    }

    fn atomic(&mut self, atomic: Atomic, address: Value, offset: Value) -> Value {
        let ty = self.element(address);
        let (width, bits) = (8 * ty.size(), Scalar::signed_of(ty.size()).unsigned());
        let (element, offset) = (format!("({} + {})", self.read(address), self.read(offset)), self.read(offset));
        let is_shared = self.function.shared_arrays.contains(&address);
        let (space, add, prefix) =
            if is_shared { ("FUT_LOCAL", "fut_add_shared", "FUT_SHARED") } else { ("FUT_GLOBAL", "fut_add", "FUT") };
        self.device_mut().has_long_atomics |= width == 64 && matches!(atomic, Atomic::Swap(..) | Atomic::Add(_));
        self.function.takes_locks |= matches!(atomic, Atomic::TryLock);
        let is_global_word = !is_shared && width >= 32;
        let (word, truth) = (format!("{space} uint{width}_t *"), Some(Scalar::Bool));
        let (result, expression) = match atomic {
            Atomic::Load if is_global_word => (Some(bits), format!("FUT_LOAD{width}{element}")),
            Atomic::Store(value) if is_global_word => {
                (None, format!("FUT_STORE{width}({element}, {})", self.read(value)))
            }
            Atomic::Ticket => (Some(bits), format!("FUT_TICKET{element}")),
            Atomic::Load => (Some(bits), format!("*(volatile {word}){element}")),
            Atomic::Store(value) => (None, format!("*(volatile {word}){element} = {}", self.read(value))),
            Atomic::Swap(old, new) => {
                let (old, new, mask) = (self.read(old), self.read(new), u64::MAX >> (64 - width));
                match width {
                    32.. => (
                        truth,
                        format!("{prefix}_SWAP{width}(({word}){element}, {old}, (uint{width}_t){new}) == {old}"),
                    ),
                    _ => (truth, format!("fut_swap_part((FUT_GLOBAL char *){element}, {mask}, {old}, {new})")),
                }
            }
            Atomic::Add(value) if ty.is_float() => (None, format!("{add}_{ty}({element}, {})", self.read(value))),
            Atomic::Add(value) => {
                (Some(bits), format!("{prefix}_ADD{width}(({word}){element}, (uint{width}_t){})", self.read(value)))
            }
            Atomic::TryLock => (truth, format!("fut_try_lock(ctx, {offset})")),
            Atomic::Unlock => (None, format!("fut_unlock(ctx, {offset})")),
        };
        let local = result.map(|ty| (self.local(Kind::Scalar(ty)), ty.c_name()));
        self.line(local.map(|(local, ty)| format!("{ty} v{local} = ")).unwrap_or_default() + &expression + ";");
        local.map_or(Value::Null, |(local, _)| Value::Local(local))
    }
}

//! Writes routines as C functions, which return nonzero if they fail. A local that nothing uses is left out.

use std::fmt::Write;

use super::{scalar, text};
use crate::backend::code::{Builtin, CodeBuilder, Fragment, Holder, Kind, Routine, Value};
use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

/// Deeper code is not indented further, and branches with `goto`, since C compilers limit the nesting of braces.
const MAX_DEPTH: usize = 48;
const MAX_NAME_LENGTH: usize = 40;

#[derive(Default)]
pub struct CBuilder {
    routines: Vec<Signature>,
    definitions: String,
    function: Function,
}

struct Signature {
    name: String,
    params: Vec<Kind>,
    results: Vec<Kind>,
}

/// The function being written.
#[derive(Default)]
struct Function {
    routine: usize,
    locals: Vec<Kind>,
    lines: Vec<Line>,
    /// The locals that the line being written reads.
    reads: Vec<usize>,
    /// For each open branch, the label that ends it if it has no braces.
    branches: Vec<Option<usize>>,
    depth: usize,
    holders: usize,
    can_fail: bool,
}

struct Line {
    text: String,
    depth: usize,
    reads: Vec<usize>,
    /// The local that it sets, if that is all it does.
    sets: Option<usize>,
}

impl Signature {
    fn head(&self) -> String {
        let results = self.results.iter().enumerate().map(|(at, &it)| format!(", {}*out{at}", text::declarator(it)));
        let params = self.params.iter().enumerate().map(|(at, &it)| format!(", {}v{at}", text::declarator(it)));
        format!("static int {}(struct futhark_context *ctx{})", self.name, results.chain(params).collect::<String>())
    }
}

impl Function {
    /// Whether each local is needed by a line that does more than set another which is not.
    fn needed(&self) -> Vec<bool> {
        let (mut setters, mut pending) = (vec![Vec::<usize>::new(); self.locals.len()], Vec::new());
        for line in &self.lines {
            line.sets.map_or(&mut pending, |local| &mut setters[local]).extend(&line.reads);
        }
        let mut needed = vec![false; self.locals.len()];
        while let Some(local) = pending.pop() {
            needed[local] = true;
            pending.append(&mut setters[local]);
        }
        needed
    }
}

impl CBuilder {
    pub fn name(&self, routine: Routine) -> &str {
        &self.routines[routine.0].name
    }

    pub fn finish(self) -> String {
        self.routines.iter().map(|routine| routine.head() + ";\n").chain([self.definitions]).collect()
    }

    fn kind(&self, value: Value) -> Kind {
        match value {
            Value::Constant(constant) => Kind::Scalar(constant.ty),
            Value::Local(local) => self.function.locals[local],
            Value::Null => Kind::Block,
        }
    }

    /// The type of a scalar, or of what an address points to.
    fn element(&self, value: Value) -> Scalar {
        let (Kind::Scalar(ty) | Kind::Address(ty)) = self.kind(value) else { unreachable!("{value:?} has no type") };
        ty
    }

    /// Spells an operand of the next line.
    fn read(&mut self, value: Value) -> String {
        match value {
            Value::Constant(constant) => text::constant(constant),
            Value::Local(local) => {
                self.function.reads.push(local);
                format!("v{local}")
            }
            Value::Null => "NULL".to_owned(),
        }
    }

    fn read_all(&mut self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.read(value)).collect()
    }

    fn push(&mut self, text: String, sets: Option<usize>) {
        let Function { lines, reads, depth, .. } = &mut self.function;
        lines.push(Line { text, depth: *depth, reads: std::mem::take(reads), sets });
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
        self.function.locals.push(kind);
        self.function.locals.len() - 1
    }

    /// A new local, from an expression with no effect.
    fn define(&mut self, kind: Kind, expression: &str) -> Value {
        let local = self.local(kind);
        self.push(format!("{}v{local} = {expression};", text::declarator(kind)), Some(local));
        Value::Local(local)
    }

    fn fail_if(&mut self, condition: &str) {
        self.function.can_fail = true;
        self.line(format!("if ({condition}) goto fail;"));
    }

    /// The arguments of a function like `printf`.
    fn formatted(&mut self, message: &[Fragment<'_>]) -> String {
        let (mut format, mut arguments) = (String::new(), String::new());
        for &fragment in message {
            let value = match fragment {
                Fragment::Scalar(value) => value,
                Fragment::Text(text) => {
                    format += &text.replace('%', "%%");
                    continue;
                }
            };
            let operand = self.read(value);
            let (specifier, argument) = match self.element(value) {
                Scalar::Bool => ("%s", format!("{operand} ? \"true\" : \"false\"")),
                Scalar::F16 => ("%.4g", format!("fut_from_half({operand})")),
                Scalar::F32 => ("%.7g", operand),
                Scalar::F64 => ("%.16g", operand),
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
    fn declare(&mut self, name: &str, params: &[Kind], results: &[Kind]) -> Routine {
        let hint = name.chars().take(MAX_NAME_LENGTH).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
        let name = format!("fut{}_{}", self.routines.len(), hint.collect::<String>());
        self.routines.push(Signature { name, params: params.to_vec(), results: results.to_vec() });
        Routine(self.routines.len() - 1)
    }

    fn begin_routine(&mut self, Routine(routine): Routine) -> Vec<Value> {
        self.function = Function { routine, locals: self.routines[routine].params.clone(), ..Function::default() };
        (0..self.function.locals.len()).map(Value::Local).collect()
    }

    fn end_routine(&mut self, results: &[Value]) {
        for (at, &result) in results.iter().enumerate() {
            let result = self.read(result);
            self.line(format!("*out{at} = {result};"));
        }
        let function = std::mem::take(&mut self.function);
        let (signature, needed, out) = (&self.routines[function.routine], function.needed(), &mut self.definitions);
        _ = writeln!(out, "\n{} {{\n  (void)ctx;", signature.head());
        out.extend((0..signature.params.len()).filter(|&at| !needed[at]).map(|at| format!("  (void)v{at};\n")));
        if function.holders > 0 {
            _ = writeln!(out, "  int *held[{}] = {{NULL}};", function.holders);
        }
        for line in function.lines.iter().filter(|line| line.sets.is_none_or(|local| needed[local])) {
            out.extend(std::iter::repeat_n("  ", 1 + line.depth.min(MAX_DEPTH)).chain([&*line.text, "\n"]));
        }
        *out += "  return 0;\n";
        match (function.can_fail, function.holders) {
            (false, _) => {}
            (true, 0) => *out += "fail:\n  return 1;\n",
            (true, holders) => _ = writeln!(out, "fail:\n  fut_release_all(ctx, held, {holders});\n  return 1;"),
        }
        *out += "}\n";
    }

    fn call(&mut self, routine: Routine, arguments: &[Value]) -> Vec<Value> {
        let results: Vec<Value> =
            self.routines[routine.0].results.clone().into_iter().map(|kind| self.define(kind, "0")).collect();
        let outputs = self.read_all(&results).into_iter().map(|result| format!(", &{result}"));
        let arguments = outputs.chain(self.read_all(arguments).into_iter().map(|argument| format!(", {argument}")));
        self.fail_if(&format!("{}(ctx{})", self.name(routine), arguments.collect::<String>()));
        results
    }

    fn builtin(&mut self, builtin: Builtin, arguments: &[Value]) -> Value {
        let (name, takes_context) = match builtin {
            Builtin::Times => ("fut_times", false),
            Builtin::Allocate => ("fut_allocate", true),
            Builtin::Shrink => ("fut_shrink", true),
            Builtin::Elements(_) => ("fut_elements", false),
            Builtin::Retain => ("fut_retain", false),
            Builtin::IsSole => ("fut_is_sole", false),
            Builtin::Copy => ("fut_copy", false),
            Builtin::Globals => ("fut_globals", true),
            Builtin::Tunable => ("fut_tunable", true),
            Builtin::CheckStack => ("fut_check_stack", true),
        };
        let arguments = takes_context.then(|| "ctx".to_owned()).into_iter().chain(self.read_all(arguments));
        let call = format!("{name}({})", arguments.collect::<Vec<_>>().join(", "));
        let result = builtin.result().map_or(Value::Null, |kind| self.define(kind, &call));
        match builtin {
            Builtin::Allocate => {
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
        let label = (self.function.depth >= MAX_DEPTH).then_some(self.function.lines.len());
        self.function.branches.push(label);
        match label {
            Some(label) => self.line(format!("if (!{condition}) goto past{label};")),
            None => self.open(format!("if ({condition}) {{")),
        }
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
    }

    fn end_if(&mut self) {
        match self.function.branches.pop().flatten() {
            Some(label) => self.line(format!("past{label}:;")),
            None => self.close(),
        }
    }

    fn begin_for(&mut self, bound: Value) -> Value {
        let kind = self.kind(bound);
        // A comparison of an unsigned index with 0 draws a warning.
        let bound = if bound == kind.zero() { self.variable(kind, bound) } else { bound };
        let (index, bound) = (self.local(kind), self.read(bound));
        self.open(format!("for ({}v{index} = 0; v{index} < {bound}; v{index}++) {{", text::declarator(kind)));
        Value::Local(index)
    }

    fn begin_while(&mut self) {
        self.open("while (true) {".to_owned());
    }

    fn break_unless(&mut self, condition: Value) {
        let condition = self.read(condition);
        self.line(format!("if (!{condition}) break;"));
    }

    fn end_loop(&mut self) {
        self.close();
    }

    fn fail_unless(&mut self, condition: Value, message: &[Fragment<'_>]) {
        let (condition, message) = (self.read(condition), self.formatted(message));
        self.function.can_fail = true;
        self.line(format!("if (!{condition}) {{ fut_fail(ctx, FUTHARK_PROGRAM_ERROR, {message}); goto fail; }}"));
    }

    fn print(&mut self, message: &[Fragment<'_>]) {
        if !matches!(message, [Fragment::Text("")]) {
            let message = self.formatted(message);
            self.line(format!("fprintf(ctx->log, {message});"));
        }
    }

    fn variable(&mut self, kind: Kind, initial: Value) -> Value {
        let initial = self.read(initial);
        self.define(kind, &initial)
    }

    fn assign(&mut self, variable: Value, value: Value) {
        let Value::Local(local) = variable else { unreachable!("{variable:?} is not a variable") };
        let value = self.read(value);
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
        self.define(Kind::Scalar(ty), &scalar::expression(op, &operands, from, ty))
    }

    fn text(&mut self, text: &str) -> Value {
        self.define(Kind::Text, &text::string(text))
    }

    fn table(&mut self, elements: &[Constant]) -> Value {
        let (local, ty) = (self.local(Kind::Address(elements[0].ty)), text::element_type(elements[0].ty));
        let rows = elements.chunks(16).map(|row| row.iter().map(|&it| text::constant(it) + ",").collect::<String>());
        let rows = rows.collect::<Vec<_>>().join("\n    ");
        self.push(format!("static const {ty} table{local}[] = {{{rows}}};"), Some(local));
        self.push(format!("{ty} *v{local} = ({ty} *)table{local};"), Some(local));
        Value::Local(local)
    }

    fn load(&mut self, address: Value, offset: Value) -> Value {
        let element = format!("{}[{}]", self.read(address), self.read(offset));
        self.define(Kind::Scalar(self.element(address)), &element)
    }

    fn store(&mut self, address: Value, offset: Value, value: Value) {
        let line = format!("{}[{}] = {};", self.read(address), self.read(offset), self.read(value));
        self.line(line);
    }

    fn advance(&mut self, address: Value, offset: Value) -> Value {
        let size = self.element(address).size();
        let call = format!("fut_advance({}, {}, {size})", self.read(address), self.read(offset));
        self.define(self.kind(address), &call)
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

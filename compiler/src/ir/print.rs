//! The IR as text, for people.

use std::fmt::{self, Display, Formatter};

use super::{Atom, Body, Callee, Constant, Function, FunctionId, Index, Op, Output, Piece, Program, Type, Var};
use crate::scalar::Scalar;

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for entry in &self.entries {
            writeln!(out, "entry {:?} = {}, validated by {}", entry.name, entry.function, entry.validate)?;
        }
        for global in &self.globals {
            writeln!(out, "global {global}")?;
        }
        for (id, function) in self.functions.iter().enumerate() {
            writeln!(out, "\nfunction {} {function}", FunctionId(id))?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}", self.name)?;
        Printer { out, types: &self.types }.scope(&self.lambda.params, &self.lambda.body, 0)
    }
}

struct Printer<'a, 'b> {
    out: &'a mut Formatter<'b>,
    types: &'a [Type],
}

impl Printer<'_, '_> {
    fn scope(&mut self, params: &[Var], body: &Body, depth: usize) -> fmt::Result {
        let margin = "  ".repeat(depth);
        if !params.is_empty() {
            write!(self.out, " |{}|", self.bindings(params))?;
        }
        writeln!(self.out, " {{")?;
        for statement in &body.statements {
            let equals = if statement.results.is_empty() { "" } else { " = " };
            write!(self.out, "{margin}  {}{equals}{}", self.bindings(&statement.results), head(&statement.op))?;
            let mut written = Ok(());
            statement.op.scopes(|params, body| written = written.and_then(|()| self.scope(params, body, depth + 1)));
            written?;
            writeln!(self.out)?;
        }
        write!(self.out, "{margin}  yield ({})\n{margin}}}", list(&body.results))
    }

    /// A damaged program is printed too, so a variable may have no type.
    fn bindings(&self, vars: &[Var]) -> String {
        let ty = |var: &Var| self.types.get(var.0 as usize).map_or("?".to_owned(), Type::to_string);
        list(vars.iter().map(|var| format!("{var}: {}", ty(var))))
    }
}

/// An operation without its lambdas and branches.
pub(super) fn head(op: &Op) -> String {
    match op {
        Op::Scalar(op, operands) => format!("{op:?}({})", list(operands)),
        Op::Check { condition, message } => format!("check {condition} else ({})", list(message)),
        Op::Trace(message) => format!("trace ({})", list(message)),
        Op::MayBeNan(value) => format!("may_be_nan {value}"),
        Op::Opaque(value) => format!("opaque {value}"),
        Op::Tunable { name, default } => format!("tunable {name:?} or {default}"),
        Op::Global { function, result } => format!("global {function}.{result}"),
        Op::Call(function, arguments) => format!("call {function}({})", list(arguments)),
        Op::Foreign(foreign) => {
            let name = if let Callee::C { function, .. } = &foreign.callee { function } else { "blas" };
            let shapes = list(foreign.results.iter().map(|(_, shape)| format!("[{}]", list(shape))));
            format!("foreign {name} [{}] ({}) into ({shapes})", list(&foreign.sizes), list(&foreign.arguments))
        }
        Op::If { condition, .. } => format!("if {condition}"),
        Op::For { bound, initial, .. } => format!("for {bound} from ({})", list(initial)),
        Op::While { initial, .. } => format!("while from ({})", list(initial)),
        Op::Size { array, axis } => format!("size {array}.{axis}"),
        Op::Stack(rows) => format!("[{}]", list(rows)),
        Op::Iota(count) => format!("iota {count}"),
        Op::Replicate { count, value } => format!("replicate {count} {value}"),
        Op::Index { array, indices } => format!("{array}[{}]", list(indices)),
        Op::Update { array, indices, value } => format!("{array} with [{}] = {value}", list(indices)),
        Op::Transpose(array) => format!("transpose {array}"),
        Op::Reshape { array, shape } => format!("reshape {array} to ({})", list(shape)),
        Op::Concat(first, second) => format!("concat {first} {second}"),
        Op::Copy(array) => format!("copy {array}"),
        Op::Map { count, accumulators, inputs, empty_rows, .. } => {
            let rows = list(empty_rows.iter().map(|shape| format!("[{}]", list(shape))));
            format!("map {count} into ({}) over ({}) empty ({rows})", list(accumulators), list(inputs))
        }
        Op::Reduce { inputs, operator } => {
            let name = if operator.is_commutative { "reduce_comm" } else { "reduce" };
            format!("{name} ({}) neutral ({})", list(inputs), list(&operator.neutral))
        }
        Op::Scan { inputs, operator } => format!("scan ({}) neutral ({})", list(inputs), list(&operator.neutral)),
        Op::Filter { inputs, .. } => format!("filter ({})", list(inputs)),
        Op::Scatter { targets, indices, values } => {
            format!("scatter ({}) at ({}) of ({})", list(targets), list(indices), list(values))
        }
        Op::Histogram { targets, indices, values, operator } => {
            let [targets, indices, values, neutral] = [targets, indices, values, &operator.neutral].map(list);
            format!("histogram ({targets}) at ({indices}) of ({values}) neutral ({neutral})")
        }
        Op::Sweep(sweep) => {
            let folds = sweep.each_fold().map(|(fold, own)| format!("{} ({})", fold.name(), list(&sweep.initial[own])));
            let exactness = |output: &Output| if output.is_exact { "" } else { "?" };
            let outputs = sweep.outputs.iter().map(|it| format!("rows [{}]{}", list(&it.row_shape), exactness(it)));
            let guard = if sweep.guard.is_some() { " guarded" } else { "" };
            format!("sweep {}{guard}: {}", sweep.count, list(folds.chain(outputs)))
        }
        Op::ToAccumulator(array) => format!("to_accumulator {array}"),
        Op::FromAccumulator(accumulator) => format!("from_accumulator {accumulator}"),
        Op::Accumulate { accumulator, indices, value } => format!("{accumulator} with [{}] += {value}", list(indices)),
        Op::Jvp { inputs, tangents, .. } => format!("jvp ({}) seeds ({})", list(inputs), list(tangents)),
        Op::Vjp { inputs, adjoints, .. } => format!("vjp ({}) seeds ({})", list(inputs), list(adjoints)),
        Op::CustomAdjoint { inputs, .. } => format!("custom_adjoint ({})", list(inputs)),
    }
}

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for FunctionId {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "@{}", self.0)
    }
}

impl Display for Var {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "v{}", self.0)
    }
}

impl Display for Constant {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.ty {
            Scalar::Bool => write!(out, "{}", self.bits != 0),
            ty if ty.is_float() => write!(out, "{:?}{ty}", self.to_float()),
            ty => write!(out, "{}{ty}", self.to_integer()),
        }
    }
}

impl Display for Atom {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Var(var) => var.fmt(out),
            Self::Constant(constant) => constant.fmt(out),
        }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let prefix = if self.is_accumulator { "acc " } else { "" };
        write!(out, "{prefix}{}{}", "[]".repeat(self.rank), self.element)
    }
}

impl Display for Index {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(at) => at.fmt(out),
            Self::Range { start, count, stride } => write!(out, "{count} from {start} by {stride}"),
        }
    }
}

impl Display for Piece {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(out, "{text:?}"),
            Self::Value(value) => value.fmt(out),
        }
    }
}

//! The sizes in an entry's type as formulas of its arguments, from which a host knows a result's shape before the call.
//!
//! They are read off the IR that works them out, so a size may use constants, and functions that have no loop.

use bindgen_fut_manifest::{Shapes, Size};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::shape::Shape;
use crate::ir::{Atom, Body, Function, Op, Program, ScalarOp, Var};
use crate::scalar::Scalar;

/// A longer formula is left out, which also bounds its nesting in the manifest.
const MOST_TERMS: usize = 60;
/// Recursion in a size ends here.
const MOST_CALLS: usize = 100;

/// The dimensions of each leaf of the IR. Unit has a leaf there and none for a host, so it has no list.
type Leaves = Vec<Option<Vec<Option<Atom>>>>;

/// The dimensions of an entry's parameters and result, unless a host can't take one of those apart.
#[derive(Default)]
pub(super) struct Sizes(Option<(Leaves, Leaves)>);

fn list_leaves(shape: &Shape, outer: &[Option<Atom>], leaves: &mut Leaves) -> Option<()> {
    match shape {
        Shape::Scalar(_) => leaves.push(Some(outer.to_vec())),
        Shape::Array(size, element) => list_leaves(element, &[outer, &[*size]].concat(), leaves)?,
        Shape::Record(fields) if fields.is_empty() => outer.is_empty().then(|| leaves.push(None))?,
        Shape::Record(fields) => fields.iter().try_for_each(|(_, field)| list_leaves(field, outer, leaves))?,
        Shape::Sum(_) | Shape::Function(_) => return None,
    }
    Some(())
}

impl Sizes {
    pub(super) fn new(params: &[Shape], result: &Shape) -> Self {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        let listed = params.iter().try_for_each(|param| list_leaves(param, &[], &mut inputs));
        Self(listed.and_then(|()| list_leaves(result, &[], &mut outputs)).map(|()| (inputs, outputs)))
    }

    /// `function` takes the leaves of the parameters, and its statements define the sizes.
    pub(super) fn formulas(&self, program: &Program, function: &Function) -> Option<Shapes> {
        let (inputs, outputs) = self.0.as_ref()?;
        let mut known = Known::default();
        let params = function.lambda.params.iter().zip(inputs).filter(|(_, sizes)| sizes.is_some());
        for (leaf, (&param, _)) in params.enumerate() {
            let ty = function.ty(param);
            if ty.rank > 0 {
                known.insert(param, Term::Array(leaf));
            } else if !ty.element.is_float() {
                known.insert(param, Term::Formula(json!(["value", leaf]), 1));
            }
        }
        Reader { program, calls: 0 }.body(function, &function.lambda.body, &mut known);
        let formula = |size: &Option<Atom>| match size.and_then(|size| term_of(size, &known)) {
            Some(Term::Formula(formula, _)) => formula,
            _ => Size::Null,
        };
        let all = |leaves: &Leaves| leaves.iter().flatten().map(|sizes| sizes.iter().map(formula).collect()).collect();
        Some(Shapes { inputs: all(inputs), outputs: all(outputs), ..Shapes::default() })
    }
}

#[derive(Clone)]
enum Term {
    /// An argument, by its leaf.
    Array(usize),
    /// With its number of terms.
    Formula(Size, usize),
}

type Known = FxHashMap<Var, Term>;

fn term_of(atom: Atom, known: &Known) -> Option<Term> {
    match atom {
        Atom::Var(var) => known.get(&var).cloned(),
        Atom::Constant(_) => Some(Term::Formula(i64::try_from(atom.as_integer()?).ok()?.into(), 1)),
    }
}

fn apply(operator: &str, operands: impl IntoIterator<Item = Option<Term>>) -> Option<Term> {
    let (mut items, mut total) = (vec![operator.into()], 1);
    for operand in operands {
        let Term::Formula(formula, terms) = operand? else { return None };
        items.push(formula);
        total += terms;
    }
    (total <= MOST_TERMS).then_some(Term::Formula(Size::Array(items), total))
}

fn operator(op: ScalarOp, result: Scalar) -> Option<&'static str> {
    use ScalarOp::*;
    Some(match op {
        _ if result.is_float() => return None,
        Add => "+",
        Subtract => "-",
        Multiply => "*",
        Divide => "/",
        Modulo => "%",
        Quotient => "//",
        Remainder => "%%",
        Power => "**",
        Min => "min",
        Max => "max",
        Negate => "neg",
        Abs => "abs",
        And => "&",
        Or => "|",
        Xor => "^",
        Not if result == Scalar::Bool => "!",
        ShiftLeft => "<<",
        ShiftRight => ">>",
        Equal => "==",
        NotEqual => "!=",
        Less => "<",
        LessEqual => "<=",
        Select => "if",
        _ => return None,
    })
}

struct Reader<'p> {
    program: &'p Program,
    calls: usize,
}

impl Reader<'_> {
    fn body(&mut self, function: &Function, body: &Body, known: &mut Known) -> Vec<Option<Term>> {
        for statement in &body.statements {
            let Some(&first) = statement.results.first() else { continue };
            let terms = self.op(function, &statement.op, function.ty(first).element, known);
            known.extend(statement.results.iter().zip(terms).filter_map(|(&var, term)| Some((var, term?))));
        }
        body.results.iter().map(|&result| term_of(result, known)).collect()
    }

    fn op(&mut self, function: &Function, op: &Op, result: Scalar, known: &mut Known) -> Vec<Option<Term>> {
        match op {
            Op::Size { array, axis } => match term_of(*array, known) {
                Some(Term::Array(leaf)) => vec![Some(Term::Formula(json!(["size", leaf, axis]), 1))],
                _ => Vec::new(),
            },
            Op::Scalar(ScalarOp::Convert, operands) if result == Scalar::I64 => vec![term_of(operands[0], known)],
            Op::Scalar(op, operands) => {
                let operands = operands.iter().map(|&operand| term_of(operand, known));
                vec![operator(*op, result).and_then(|operator| apply(operator, operands))]
            }
            Op::If { condition: Atom::TRUE, then, .. } => self.body(function, then, known),
            Op::If { condition, then, otherwise } => {
                let (then, otherwise) = (self.body(function, then, known), self.body(function, otherwise, known));
                then.into_iter().zip(otherwise).map(|(a, b)| apply("if", [term_of(*condition, known), a, b])).collect()
            }
            Op::Call(callee, arguments) => self.call(callee.0, arguments, known),
            Op::Global { function, result } => {
                vec![self.call(function.0, &[], known).into_iter().nth(*result).flatten()]
            }
            _ => Vec::new(),
        }
    }

    fn call(&mut self, callee: usize, arguments: &[Atom], outer: &Known) -> Vec<Option<Term>> {
        self.calls += 1;
        if self.calls > MOST_CALLS {
            return Vec::new();
        }
        let callee = &self.program.functions[callee];
        let given = callee.lambda.params.iter().zip(arguments);
        let mut known = given.filter_map(|(&param, &argument)| Some((param, term_of(argument, outer)?))).collect();
        self.body(callee, &callee.lambda.body, &mut known)
    }
}

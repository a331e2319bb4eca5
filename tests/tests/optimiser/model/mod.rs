//! An interpreter for the programs that the grammars make. It shares no code with the compiler, and does each operation
//! in the order written.

mod bulk;
mod datum;
mod index;
mod lexer;
mod parser;
mod scalar;
pub mod syntax;

use std::collections::BTreeSet;

use self::datum::Datum;
pub use self::lexer::is_word;
pub use self::parser::parse;
use self::scalar::truth;
pub use self::scalar::{Scalar, Type};
use self::syntax::{Function, Id, Kind, Pattern, Program};
use crate::value::Value;

/// What came of a program besides its result.
#[derive(Clone, Default)]
pub struct Record {
    /// The message of every check that failed. After one, the model goes on with a stand-in, since compiled code may
    /// report any of them.
    pub failures: BTreeSet<String>,
    /// Whether a scatter wrote two different values to one place.
    pub has_collision: bool,
    /// A hash of how floats compared and of the signs that `abs` saw. While it stays the same, the program is smooth.
    pub choices: u64,
    /// Whether the rounding of a float could have changed a comparison.
    pub has_tie: bool,
    /// The greatest magnitude of a finite float that was computed.
    pub largest: f64,
}

struct Machine<'p> {
    program: &'p Program,
    slots: Vec<Datum>,
    /// How many more steps it may take. An evaluation gives None when they run out.
    fuel: usize,
    record: Record,
}

/// The parts of a program's result, unless that takes more steps than `fuel`.
pub fn run(program: &Program, inputs: &[&Value], fuel: usize) -> Option<(Vec<Value>, Record)> {
    let mut slots: Vec<Datum> = inputs.iter().map(|it| Datum::from_value(it)).collect();
    slots.resize(program.slots, Datum::size(0));
    let mut machine = Machine { program, slots, fuel, record: Record::default() };
    let result = machine.evaluate(program.root())?;
    machine.spend(result.weight())?;
    Some((result.to_values(), machine.record))
}

impl Machine<'_> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.fuel.checked_sub(steps).map(|left| self.fuel = left)
    }

    fn fail(&mut self, message: String) {
        self.record.failures.insert(message);
    }

    /// Evaluates something that the program does not, only to learn its shape.
    fn sample(&mut self, evaluate: impl FnOnce(&mut Self) -> Option<Datum>) -> Option<Datum> {
        let record = std::mem::take(&mut self.record);
        let sample = evaluate(self);
        self.record = record;
        sample
    }

    fn bind(&mut self, pattern: &Pattern, value: Datum) {
        match pattern {
            Pattern::Name(slot) => self.slots[*slot] = value,
            Pattern::Tuple(items) => {
                items.iter().zip(value.items()).for_each(|(item, value)| self.bind(item, value.clone()));
            }
            Pattern::Sized(array, slots) => {
                for (slot, size) in slots.iter().zip(value.shape()) {
                    slot.inspect(|&slot| self.slots[slot] = Datum::size(size));
                }
                self.bind(array, value);
            }
        }
    }

    fn each(&mut self, ids: &[Id]) -> Option<Vec<Datum>> {
        ids.iter().map(|&id| self.evaluate(id)).collect()
    }

    fn holds(&mut self, condition: Id) -> Option<bool> {
        Some(self.evaluate(condition)?.whole() != 0)
    }

    fn evaluate(&mut self, id: Id) -> Option<Datum> {
        self.spend(1)?;
        let node = &self.program.nodes[id];
        let parts = &node.parts[..];
        Some(match &node.kind {
            Kind::Literal(scalar) => Datum::Scalar(*scalar),
            Kind::Variable(slot) => self.slots[*slot].clone(),
            Kind::Function(_) => Datum::Function(id, Default::default()),
            Kind::Same => self.evaluate(parts[0])?,
            Kind::Apply => {
                let (function, arguments) = (self.evaluate(parts[0])?, self.each(&parts[1..])?);
                self.apply(&function, &arguments)?
            }
            Kind::Infix(operator) => self.infix(operator, parts[0], parts[1])?,
            Kind::Let(pattern) => {
                let value = self.evaluate(parts[0])?;
                self.bind(pattern, value);
                self.evaluate(parts[1])?
            }
            Kind::If => {
                let side = if self.holds(parts[0])? { parts[1] } else { parts[2] };
                self.evaluate(side)?
            }
            Kind::For { state, item } => {
                let (mut value, limit) = (self.evaluate(parts[0])?, self.evaluate(parts[1])?);
                let items = match limit {
                    Datum::Scalar(bound) => self.range(bound.ty(), 0, bound.whole().max(0))?,
                    array => array,
                };
                for row in &items.array().rows {
                    self.bind(state, value);
                    self.bind(item, row.clone());
                    value = self.evaluate(parts[2])?;
                }
                value
            }
            Kind::While(state) => {
                let mut value = self.evaluate(parts[0])?;
                loop {
                    self.bind(state, value.clone());
                    if !self.holds(parts[1])? {
                        break value;
                    }
                    value = self.evaluate(parts[2])?;
                }
            }
            Kind::Tuple => Datum::Tuple(self.each(parts)?.into()),
            Kind::Field(at) => self.evaluate(parts[0])?.items()[*at].clone(),
            Kind::Array => Datum::of_rows(self.each(parts)?, &Datum::size(0)),
            Kind::Index(axes) | Kind::Update(axes) => {
                let values = self.each(parts)?;
                let new = values.last().filter(|_| matches!(node.kind, Kind::Update(_)));
                self.index(&values[0], axes, &values[1..], new)?
            }
        })
    }

    fn infix(&mut self, operator: &str, left: Id, right: Id) -> Option<Datum> {
        let a = self.evaluate(left)?.scalar();
        match operator {
            "&&" | "||" if (a == truth(true)) == (operator == "||") => Some(Datum::Scalar(a)),
            "&&" | "||" => self.evaluate(right),
            "..<" => self.evaluate(right).and_then(|end| self.range(a.ty(), a.whole(), end.whole())),
            _ => self.evaluate(right).map(|b| Datum::Scalar(self.on_scalars(operator, &[a, b.scalar()]))),
        }
    }

    fn range(&mut self, ty: Type, start: i128, end: i128) -> Option<Datum> {
        if end < start {
            self.fail(format!("the range {start}..<{end} is invalid"));
        }
        self.spend((end - start).max(0).try_into().ok()?)?;
        let element = |value| Datum::Scalar(ty.integer(value));
        Some(Datum::of_rows((start..end).map(element).collect(), &element(0)))
    }

    fn on_scalars(&mut self, function: &str, operands: &[Scalar]) -> Scalar {
        let result = match *operands {
            [a] => Some(a.unary(function)),
            [a, b] => a.binary(function, b),
            _ => Some(operands[0].fma(operands[1], operands[2])),
        };
        let record = &mut self.record;
        let choice = match (function, operands) {
            ("abs", &[Scalar::Real(_, a)]) => a.partial_cmp(&0.0),
            ("min" | "max", &[Scalar::Real(_, a), Scalar::Real(_, b)]) => a.partial_cmp(&b),
            ("<" | "<=" | ">" | ">=", &[Scalar::Real(_, a), Scalar::Real(_, b)]) => {
                record.has_tie |= (a - b).abs() < 1e-9;
                a.partial_cmp(&b)
            }
            _ => None,
        };
        choice.inspect(|&order| record.choices = record.choices.wrapping_mul(3).wrapping_add(order as u64));
        match result {
            Some(Scalar::Real(_, value)) if value.is_finite() => record.largest = record.largest.max(value.abs()),
            None => self.fail("division by zero".to_owned()),
            _ => {}
        }
        result.unwrap_or(operands[1 % operands.len()])
    }

    fn apply(&mut self, function: &Datum, arguments: &[Datum]) -> Option<Datum> {
        let Datum::Function(id, earlier) = function else { panic!("{function:?} is no function") };
        if !earlier.is_empty() {
            return self.apply(&Datum::Function(*id, Default::default()), &[earlier, arguments].concat());
        }
        let node = &self.program.nodes[*id];
        let Kind::Function(function) = &node.kind else { unreachable!("only a function's node gives one") };
        if arguments.len() < function.arity() {
            return Some(Datum::Function(*id, arguments.into()));
        }
        self.spend(1)?;
        Some(Datum::Scalar(match function {
            Function::Lambda { params, restored } => {
                let saved = self.slots[restored.clone()].to_vec();
                params.iter().zip(arguments).for_each(|(param, argument)| self.bind(param, argument.clone()));
                let result = self.evaluate(node.parts[0]);
                self.slots[restored.clone()].clone_from_slice(&saved);
                return result;
            }
            Function::Bulk(bulk) => {
                let result = (bulk.run)(self, arguments)?;
                return self.spend(result.weight() / 2).map(|()| result);
            }
            Function::Scalar { name, arity } => {
                let operands = [0, 1, 2].map(|at| arguments[at % arity].scalar());
                self.on_scalars(name, &operands[..*arity])
            }
            Function::Convert(ty) => arguments[0].scalar().convert(*ty),
            Function::Total(operator, neutral) => {
                let rows = &arguments[0].array().rows;
                self.spend(rows.len())?;
                rows.iter().fold(*neutral, |so_far, row| self.on_scalars(operator, &[so_far, row.scalar()]))
            }
        }))
    }
}

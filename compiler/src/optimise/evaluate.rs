//! Running a small global as the program is compiled, so that its scalars, shapes and elements are constants.
//!
//! ```text
//! def p = from_string "524"; .. global p ..  ▶  .. 524 ..
//! ```

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ir::{Atom, Body, Constant, Fold, Function, FunctionId, Index, Lambda, Op, Program, Statement, Sweep, Var};
use crate::scalar::Scalar;

/// How many statements and elements one global may take, and all together.
const FUEL: usize = 40_000;
const ALL_FUEL: usize = 400_000;
/// How deep bodies and calls may nest.
const MOST_DEPTH: usize = 64;

/// An array or, with no axes, a scalar.
#[derive(Clone, Debug)]
pub struct Value {
    pub shape: Vec<usize>,
    pub elements: Arc<Vec<Constant>>,
}

impl From<Constant> for Value {
    fn from(constant: Constant) -> Self {
        Self { shape: Vec::new(), elements: Arc::new(vec![constant]) }
    }
}

impl Value {
    fn size(size: usize) -> Self {
        Constant::integer(Scalar::I64, size as i128).into()
    }

    /// The element at a position, if it is the same wherever the indices that aren't constants point.
    pub fn element(&self, position: &[Atom], is_uniform: bool) -> Option<Constant> {
        let step = |before: usize, (at, &size): (&Atom, &usize)| {
            Some(before * size + usize::try_from(at.as_integer()?).ok().filter(|&at| at < size)?)
        };
        let at = if is_uniform { 0 } else { position.iter().zip(&self.shape).try_fold(0, step)? };
        self.elements.get(at).copied()
    }
}

/// The results of the globals that could be run.
#[derive(Default)]
pub struct Globals {
    results: FxHashMap<FunctionId, Vec<Value>>,
    spent: usize,
}

impl Globals {
    pub fn get(&self, function: FunctionId, result: usize) -> Option<&Value> {
        Some(&self.results.get(&function)?[result])
    }

    /// A global that fails, or takes too long, is left for the program to run.
    pub fn add(&mut self, program: &Program, id: FunctionId) {
        let fuel = FUEL.min(ALL_FUEL - self.spent);
        let mut machine = Machine { program, globals: self, fuel, depth: 0 };
        let (results, left) = (machine.call(id, Vec::new()), machine.fuel);
        self.spent += fuel - left;
        self.results.extend(results.map(|results| (id, results)));
    }
}

struct Machine<'m> {
    program: &'m Program,
    globals: &'m Globals,
    fuel: usize,
    depth: usize,
}

struct Frame<'f> {
    function: &'f Function,
    values: FxHashMap<Var, Value>,
}

impl Frame<'_> {
    fn get(&self, atom: Atom) -> Value {
        match atom {
            Atom::Constant(constant) => constant.into(),
            Atom::Var(var) => self.values[&var].clone(),
        }
    }

    fn all(&self, atoms: &[Atom]) -> Vec<Value> {
        atoms.iter().map(|&atom| self.get(atom)).collect()
    }

    fn scalar(&self, atom: Atom) -> Constant {
        self.get(atom).elements[0]
    }

    fn size(&self, atom: Atom) -> Option<usize> {
        self.scalar(atom).to_integer().try_into().ok()
    }

    fn sizes(&self, atoms: &[Atom]) -> Option<Vec<usize>> {
        atoms.iter().map(|&atom| self.size(atom)).collect()
    }
}

impl Machine<'_> {
    fn spend(&mut self, fuel: usize) -> Option<()> {
        self.fuel = self.fuel.checked_sub(fuel)?;
        Some(())
    }

    fn call(&mut self, id: FunctionId, arguments: Vec<Value>) -> Option<Vec<Value>> {
        let function = &self.program.functions[id.0];
        self.apply(&mut Frame { function, values: FxHashMap::default() }, &function.lambda, arguments)
    }

    fn apply(&mut self, frame: &mut Frame<'_>, lambda: &Lambda, arguments: Vec<Value>) -> Option<Vec<Value>> {
        frame.values.extend(lambda.params.iter().copied().zip(arguments));
        self.body(frame, &lambda.body)
    }

    fn body(&mut self, frame: &mut Frame<'_>, body: &Body) -> Option<Vec<Value>> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= MOST_DEPTH)?;
        for statement in &body.statements {
            self.spend(1)?;
            let values = self.statement(frame, statement)?;
            frame.values.extend(statement.results.iter().copied().zip(values));
        }
        self.depth -= 1;
        Some(frame.all(&body.results))
    }

    fn statement(&mut self, frame: &mut Frame<'_>, Statement { results, op, .. }: &Statement) -> Option<Vec<Value>> {
        let holds = |frame: &Frame<'_>, condition: Atom| frame.scalar(condition).bits != 0;
        Some(match op {
            Op::Scalar(op, operands) => {
                let operands: Vec<Constant> = operands.iter().map(|&operand| frame.scalar(operand)).collect();
                vec![Constant::fold(*op, &operands, frame.function.ty(results[0]).element)?.into()]
            }
            Op::Check { condition, .. } => holds(frame, *condition).then(Vec::new)?,
            Op::Call(function, arguments) => self.call(*function, frame.all(arguments))?,
            Op::If { condition, then, otherwise } => {
                self.body(frame, if holds(frame, *condition) { then } else { otherwise })?
            }
            Op::For { bound, initial, body } => {
                let bound = frame.scalar(*bound);
                (0..bound.to_integer()).try_fold(frame.all(initial), |mut carried, index| {
                    self.spend(1)?;
                    carried.insert(0, Constant::integer(bound.ty, index).into());
                    self.apply(frame, body, carried)
                })?
            }
            Op::While { initial, condition, body } => {
                let mut carried = frame.all(initial);
                while self.apply(frame, condition, carried.clone())?[0].elements[0].bits != 0 {
                    self.spend(1)?;
                    carried = self.apply(frame, body, carried)?;
                }
                carried
            }
            Op::Sweep(sweep) => self.sweep(frame, sweep)?,
            _ => vec![self.array(frame, op)?],
        })
    }

    fn sweep(&mut self, frame: &mut Frame<'_>, sweep: &Sweep) -> Option<Vec<Value>> {
        // The program may group a sum of floats in another way, and an array that it makes must have these very elements.
        let mut neutral = sweep.folds.iter().filter_map(Fold::operator).flat_map(|it| &it.neutral);
        if sweep.guard.is_some() || neutral.any(|&it| frame.function.ty(it).element.is_float()) {
            return None;
        }
        let (mut carried, mut columns) = (frame.all(&sweep.initial), vec![Vec::new(); sweep.outputs.len()]);
        for index in 0..frame.size(sweep.count)? {
            self.spend(1)?;
            carried.insert(0, Value::size(index));
            carried = self.apply(frame, &sweep.body, carried)?;
            columns.iter_mut().zip(carried.split_off(sweep.initial.len())).for_each(|(rows, row)| rows.push(row));
        }
        for rows in columns {
            carried.push(self.stack(&rows)?);
        }
        Some(carried)
    }

    /// None if there are no rows, or they differ in shape.
    fn stack(&mut self, rows: &[Value]) -> Option<Value> {
        let first = rows.first().filter(|first| rows.iter().all(|row| row.shape == first.shape))?;
        self.spend(rows.len() * first.elements.len())?;
        let elements = Arc::new(rows.iter().flat_map(|row| row.elements.iter().copied()).collect());
        Some(Value { shape: [&[rows.len()], &first.shape[..]].concat(), elements })
    }

    /// Any operation that gives one value and has no body.
    fn array(&mut self, frame: &Frame<'_>, op: &Op) -> Option<Value> {
        Some(match *op {
            Op::Global { function, result } => self.globals.get(function, result)?.clone(),
            Op::Size { array, axis } => Value::size(frame.get(array).shape[axis]),
            Op::Copy(array) | Op::ToAccumulator(array) | Op::FromAccumulator(array) => frame.get(array),
            Op::Reshape { array, ref shape } => Value { shape: frame.sizes(shape)?, ..frame.get(array) },
            Op::Stack(ref rows) => self.stack(&frame.all(rows))?,
            Op::Iota(count) | Op::Replicate { count, .. } => {
                let count = frame.size(count)?;
                self.spend(count)?;
                let row = |at| if let Op::Replicate { value, .. } = *op { frame.get(value) } else { Value::size(at) };
                self.stack(&Vec::from_iter((0..count).map(row)))?
            }
            Op::Concat(first, second) => {
                let (mut whole, more) = (frame.get(first), frame.get(second));
                self.spend(whole.elements.len() + more.elements.len())?;
                whole.shape[0] = whole.shape[0].checked_add(more.shape[0])?;
                Arc::make_mut(&mut whole.elements).extend(more.elements.iter());
                whole
            }
            Op::Index { array, ref indices } => {
                let whole = frame.get(array);
                let (shape, places) = self.part(frame, &whole, indices)?;
                Value { shape, elements: Arc::new(places.into_iter().map(|at| whole.elements[at]).collect()) }
            }
            Op::Update { array, ref indices, value } => {
                let (mut whole, part) = (frame.get(array), frame.get(value));
                let (_, places) = self.part(frame, &whole, indices).filter(|it| it.0 == part.shape)?;
                self.spend(whole.elements.len() / 8)?;
                let elements = Arc::make_mut(&mut whole.elements);
                places.into_iter().zip(part.elements.iter()).for_each(|(at, &element)| elements[at] = element);
                whole
            }
            _ => return None,
        })
    }

    /// The shape of a part, and where each of its elements is. None if an index that nothing checked is out of bounds.
    fn part(&mut self, frame: &Frame<'_>, whole: &Value, indices: &[Index]) -> Option<(Vec<usize>, Vec<usize>)> {
        let (mut shape, mut places, number) = (Vec::new(), vec![0], |atom| frame.scalar(atom).to_integer());
        for (axis, &size) in whole.shape.iter().enumerate() {
            let (start, count, stride) = match indices.get(axis) {
                Some(&Index::At(at)) => (number(at), None, 0),
                Some(&Index::Range { start, count, stride }) => {
                    (number(start), Some(frame.size(count)?), number(stride))
                }
                None => (0, Some(size), 1),
            };
            self.spend(count.unwrap_or(0).checked_mul(places.len().max(1))?)?;
            let along = (0..count.unwrap_or(1))
                .map(|step| usize::try_from(start + step as i128 * stride).ok().filter(|&at| at < size));
            let along: Vec<usize> = along.collect::<Option<_>>()?;
            places = places.iter().flat_map(|before| along.iter().map(move |at| before * size + at)).collect();
            shape.extend(count);
        }
        Some((shape, places))
    }
}

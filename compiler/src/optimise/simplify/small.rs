//! An array of a small constant shape is kept as its scalars, so that it needs no memory.
//!
//! Such an array is a `Stack`, which is dead once every read has been answered from its operands.
//!
//! ```text
//! b = [x, y] with [0] = z           ▶  b = [z, y]
//! for from ([x, y]) |i, p| {..}     ▶  for from (x, y) |i, p0, p1| { p = [p0, p1] .. }
//! ```

use rustc_hash::FxHashSet;

use super::control::Rebuilt;
use super::{Definition, Simplifier};
use crate::ir::code::{Code, addition, atoms, places};
use crate::ir::{Atom, Body, Fold, Index, Op, Renaming, ScalarOp, Statement, Type, Var};

/// Registers run out with more.
pub const MOST_SCALARS: usize = 32;
/// An array of at most this many scalars is read and updated at any index by choosing among them.
pub const MOST_CHOICES: usize = 8;

/// The shape of a small array. It has at least one element.
type Small = Vec<usize>;

/// A small array, and the scalars that it is to be made of.
pub struct Split {
    array: Var,
    shape: Small,
    scalars: Vec<Atom>,
}

fn small(shape: &[Atom]) -> Option<Small> {
    let size = |it: &Atom| usize::try_from(it.as_integer()?).ok().filter(|it| (1..=MOST_SCALARS).contains(it));
    let sizes: Small = shape.iter().map(size).collect::<Option<_>>()?;
    let count = sizes.iter().try_fold(1, |count, size| Some(count * size).filter(|&it| it <= MOST_SCALARS));
    count.filter(|_| !sizes.is_empty()).map(|_| sizes)
}

fn count(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// The indices of each element, in row-major order.
fn positions(shape: &[usize]) -> impl Iterator<Item = Vec<Atom>> {
    let along = |at: usize, axis: usize| Atom::size((at / count(&shape[axis + 1..]) % shape[axis]) as i64);
    (0..count(shape)).map(move |at| (0..shape.len()).map(|axis| along(at, axis)).collect())
}

/// Emits the scalars of a value, unless it is to stay as it is.
fn take_apart(code: &mut Code, value: Atom, shape: &Option<Small>) -> Vec<Atom> {
    shape.as_ref().map_or(vec![value], |shape| positions(shape).map(|it| code.index(value, &places(&it))).collect())
}

fn put_together(code: &mut Code, shape: &[usize], scalars: &[Atom]) -> Atom {
    let Some((_, row)) = shape.split_first() else { return scalars[0] };
    let rows: Vec<Atom> = scalars.chunks(count(row)).map(|it| put_together(code, row, it)).collect();
    let ty = code.ty(rows[0]).stacked();
    code.emit_one(Op::Stack(rows), ty)
}

/// Replaces some of a body's first results with their scalars.
fn give_scalars(code: &mut Code, body: &mut Body, shapes: &[Option<Small>]) {
    let (results, shapes) = (std::mem::take(&mut body.results), shapes.iter().chain(std::iter::repeat(&None)));
    body.results = code.aside(&mut body.statements, |code| {
        results.into_iter().zip(shapes).flat_map(|(result, shape)| take_apart(code, result, shape)).collect()
    });
}

/// Replaces some of the variables with scalars, and emits what each of them now is.
fn bind_scalars(code: &mut Code, vars: &mut Vec<Var>, first: usize, shapes: &[Option<Small>]) -> Renaming {
    let (mut renaming, shapes) = (Renaming::default(), shapes.iter().chain(std::iter::repeat(&None)));
    for (var, shape) in vars.split_off(first).into_iter().zip(shapes) {
        let Some(shape) = shape else {
            vars.push(var);
            continue;
        };
        let ty = Type::scalar(code.ty(var).element);
        let scalars = code.vars(&vec![ty; count(shape)]);
        renaming.extend(&[var], &[put_together(code, shape, &atoms(&scalars))]);
        vars.extend(scalars);
    }
    renaming
}

fn take_scalars(code: &mut Code, params: &mut Vec<Var>, body: &mut Body, first: usize, shapes: &[Option<Small>]) {
    let mut statements = Vec::new();
    let renaming = code.aside(&mut statements, |code| bind_scalars(code, params, first, shapes));
    body.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
    body.statements.splice(..0, statements);
}

/// The same loop, with scalars for those of its first results that have a shape here.
fn with_scalars(code: &mut Code, mut results: Vec<Var>, mut op: Op, shapes: &[Option<Small>]) -> Body {
    let (own, mut stacks) = (atoms(&results), Vec::new());
    let renaming = code.aside(&mut stacks, |code| bind_scalars(code, &mut results, 0, shapes));
    code.body(|code| {
        let mut carry = |initial: &mut Vec<Atom>, params: &mut Vec<Var>, body: &mut Body, first: usize| {
            *initial = initial.iter().zip(shapes).flat_map(|(&value, shape)| take_apart(code, value, shape)).collect();
            give_scalars(code, body, shapes);
            take_scalars(code, params, body, first, shapes);
        };
        match &mut op {
            Op::For { initial, body, .. } => carry(initial, &mut body.params, &mut body.body, 1),
            Op::While { initial, condition, body } => {
                carry(initial, &mut body.params, &mut body.body, 0);
                take_scalars(code, &mut condition.params, &mut condition.body, 0, shapes);
            }
            Op::Sweep(sweep) => {
                let folds = sweep.each_fold().flat_map(|(fold, own)| {
                    shapes[own.start].as_ref().map_or(vec![fold.clone()], |shape| vec![Fold::Serial; count(shape)])
                });
                sweep.folds = folds.collect();
                carry(&mut sweep.initial, &mut sweep.body.params, &mut sweep.body.body, 1);
            }
            _ => unreachable!("it is a loop"),
        }
        let span = code.span;
        code.push(Statement { results, op, span });
        stacks.into_iter().for_each(|statement| code.push(statement));
        own.into_iter().map(|result| renaming.get(result)).collect()
    })
}

/// Whether an array, or one that comes of it, is used in a way that would put it back in memory.
fn needs_memory(body: &Body, arrays: &mut FxHashSet<Atom>, may_choose: bool, types: &[Type]) -> bool {
    body.statements.iter().any(|Statement { results, op, .. }| {
        let mut is_used = false;
        op.operands(|operand| is_used |= arrays.contains(operand));
        let mut needs = match op {
            Op::Index { array, indices } | Op::Update { array, indices, .. } if arrays.contains(array) => {
                let mut is_constant = true;
                Op::Index { array: Atom::TRUE, indices: indices.clone() }
                    .operands(|it| is_constant &= it.as_var().is_none());
                !(is_constant || may_choose && indices.iter().all(|it| it.as_at().is_some()))
            }
            // An inner loop that could have carried scalars does so by now.
            _ => is_used && (op.is_loop() || matches!(op, Op::Call(..) | Op::Foreign(_) | Op::ToAccumulator(_))),
        };
        op.scopes(|_, body| {
            needs = needs || needs_memory(body, arrays, may_choose, types);
            is_used |= body.results.iter().any(|result| arrays.contains(result));
        });
        arrays.extend(atoms(results).into_iter().filter(|it| is_used && it.ty(types).rank > 0));
        needs
    })
}

impl Simplifier<'_> {
    pub(super) fn small_shape(&self, array: Atom) -> Option<Small> {
        small(&self.shape(array)).filter(|_| !self.code.ty(array).is_accumulator)
    }

    /// Whether an array's elements are at hand with no load.
    pub(super) fn is_in_scalars(&self, array: Atom) -> bool {
        match self.known(array).definition {
            Definition::Stack(_) | Definition::Iota => true,
            Definition::Replicate(source)
            | Definition::Part(source, _)
            | Definition::Transpose(source)
            | Definition::Reshaped(source) => self.code.ty(source).rank == 0 || self.is_in_scalars(source),
            _ => false,
        }
    }

    fn scalars_of(&mut self, value: Atom) -> Option<Vec<Atom>> {
        if self.code.ty(value).rank == 0 {
            return Some(vec![value]);
        }
        Some(positions(&self.small_shape(value)?).map(|position| self.index(value, places(&position))).collect())
    }

    fn stack_of(&mut self, shape: &[usize], scalars: &[Atom]) -> Atom {
        let Some((_, row)) = shape.split_first() else { return scalars[0] };
        let rows: Vec<Atom> = scalars.chunks(count(row)).map(|it| self.stack_of(row, it)).collect();
        let ty = self.code.ty(rows[0]).stacked();
        let sizes = shape.iter().map(|&size| Atom::size(size as i64)).collect();
        self.emit(Op::Stack(rows.clone()), ty, Definition::Stack(rows), sizes)
    }

    /// A small array as a `Stack` of its scalars, and any other value as it is.
    pub(super) fn gathered(&mut self, value: Atom) -> Atom {
        match (self.small_shape(value), &self.known(value).definition) {
            (None, _) | (_, Definition::Stack(_) | Definition::Output | Definition::Unknown) => value,
            (Some(shape), _) => self.scalars_of(value).map_or(value, |scalars| self.stack_of(&shape, &scalars)),
        }
    }

    /// The result of an operation on arrays as a `Stack`, if it is small and that saves memory.
    pub(super) fn in_scalars(&mut self, op: &Op, shape: &[Atom]) -> Option<Atom> {
        let shape = small(shape)?;
        let is_stack = |it: &Atom| matches!(self.known(*it).definition, Definition::Stack(_));
        let scalars = match *op {
            Op::Stack(ref rows) if shape.len() > 1 && !rows.iter().all(is_stack) => {
                rows.iter().map(|&row| self.scalars_of(row)).collect::<Option<Vec<_>>>()?.concat()
            }
            Op::Concat(first, second) => [self.scalars_of(first)?, self.scalars_of(second)?].concat(),
            Op::Copy(array) | Op::Reshape { array, .. } => self.scalars_of(array)?,
            Op::Update { array, ref indices, value } if self.is_in_scalars(array) => {
                self.updated(array, &shape, indices, value)?
            }
            _ => return None,
        };
        Some(self.stack_of(&shape, &scalars))
    }

    /// What a small accumulator has after an addition, if what it had before is known.
    pub(super) fn small_sum(&mut self, accumulator: Atom, indices: &[Index], value: Atom) -> Option<Atom> {
        let Definition::Holding(array) = self.known(accumulator).definition else { return None };
        let array = self.resolve(array);
        let shape = self.small_shape(array).filter(|_| self.is_in_scalars(array))?;
        let old = self.index(array, indices.to_vec());
        let new = self.scalar(addition(self.element(value)), &[old, value]);
        self.updated(array, &shape, indices, new).map(|scalars| self.stack_of(&shape, &scalars))
    }

    fn updated(&mut self, array: Atom, shape: &[usize], indices: &[Index], value: Atom) -> Option<Vec<Atom>> {
        let target: Vec<Atom> = indices.iter().map(|it| it.as_at()).collect::<Option<_>>()?;
        if count(shape) > MOST_CHOICES && target.iter().any(|at| at.as_var().is_some()) {
            return None;
        }
        let (old, new) = (self.scalars_of(array)?, self.scalars_of(value)?);
        let element = |((position, old), &new): ((Vec<Atom>, Atom), &Atom)| {
            let is_target = position.into_iter().zip(&target).fold(Atom::TRUE, |so_far, (place, &at)| {
                let is_equal = self.scalar(ScalarOp::Equal, &[at, place]);
                self.scalar(ScalarOp::And, &[so_far, is_equal])
            });
            self.scalar(ScalarOp::Select, &[is_target, new, old])
        };
        Some(positions(shape).zip(old).zip(new.iter().cycle()).map(element).collect())
    }

    /// For each value that a loop carries, its shape if it can be carried as scalars.
    pub(super) fn small_carried(&self, op: &Op, next_shapes: &[Vec<Atom>]) -> Vec<Option<Small>> {
        let (initial, params, body) = op.carried().expect("it is a loop");
        let shape = |((&first, &param), next): ((&Atom, &Var), &Vec<Atom>)| {
            let shape = self.small_shape(first).filter(|shape| small(next).as_ref() == Some(shape))?;
            let (arrays, may_choose) = (&mut FxHashSet::from_iter([param.into()]), count(&shape) <= MOST_CHOICES);
            (!needs_memory(body, arrays, may_choose, self.code.types())).then_some(shape)
        };
        initial.iter().zip(params).zip(next_shapes).map(shape).collect()
    }

    /// Has a branch give the scalars of its small arrays. Gives its new results, and what the old ones are made of.
    pub(super) fn split_results(&mut self, results: &[Var], sides: [&mut Rebuilt; 2]) -> (Vec<Var>, Vec<Split>) {
        let shape = |at: usize| {
            let shape = small(&sides[0].shapes[at]).filter(|_| sides[0].shapes[at] == sides[1].shapes[at])?;
            let is_made =
                sides.iter().any(|side| matches!(self.known(side.body.results[at]).definition, Definition::Stack(_)));
            let is_gain = (is_made || count(&shape) <= MOST_CHOICES) && !self.code.ty(results[at]).is_accumulator;
            is_gain.then_some(shape)
        };
        let shapes: Vec<Option<Small>> = (0..results.len()).map(shape).collect();
        for Rebuilt { body, shapes: sizes } in sides {
            let old = std::mem::take(&mut body.results).into_iter().zip(std::mem::take(sizes));
            for ((value, own), shape) in old.zip(&shapes) {
                let at_hand = shape.as_ref().and_then(|_| self.stacked(value));
                let parts =
                    at_hand.unwrap_or_else(|| self.code.aside(&mut body.statements, |it| take_apart(it, value, shape)));
                sizes.extend(parts.iter().map(|_| if shape.is_some() { Vec::new() } else { own.clone() }));
                body.results.extend(parts);
            }
        }
        let (mut vars, mut splits) = (Vec::new(), Vec::new());
        for (&array, shape) in results.iter().zip(shapes) {
            let ty = Type::scalar(self.code.ty(array).element);
            let scalars = shape.as_ref().map_or(vec![array], |shape| self.code.vars(&vec![ty; count(shape)]));
            splits.extend(shape.map(|shape| Split { array, shape, scalars: atoms(&scalars) }));
            vars.extend(scalars);
        }
        (vars, splits)
    }

    /// The scalars of a `Stack`, at any depth.
    fn stacked(&self, value: Atom) -> Option<Vec<Atom>> {
        match &self.known(value).definition {
            Definition::Stack(rows) => {
                Some(rows.iter().map(|&row| self.stacked(row)).collect::<Option<Vec<_>>>()?.concat())
            }
            _ => (self.code.ty(value).rank == 0).then(|| vec![value]),
        }
    }

    pub(super) fn join(&mut self, Split { array, shape, scalars }: Split) {
        let scalars: Vec<Atom> = scalars.into_iter().map(|scalar| self.resolve(scalar)).collect();
        let stack = self.stack_of(&shape, &scalars);
        self.replace(&[array], &[stack]);
    }

    /// Rebuilds a loop with scalars for the arrays that have a shape here. With none, it gives it back.
    pub(super) fn with_scalars(&mut self, results: &[Var], op: Op, shapes: &[Option<Small>]) -> Option<Op> {
        if shapes.iter().all(Option::is_none) {
            return Some(op);
        }
        let mut body = with_scalars(self.code, results.to_vec(), op, shapes);
        Renaming::default().refresh(self.code, &mut body);
        let values = self.inline(body);
        self.replace(results, &values);
        None
    }

    /// Whether a loop's body reads or updates, at its index, an array that is or could be in scalars.
    pub(super) fn indexes_scalars(&self, params: &[Var], initial: &[Atom], body: &Body) -> bool {
        let is_small = |&(_, &first): &(&Var, &Atom)| self.small_shape(first).is_some() && self.is_in_scalars(first);
        let carried: Vec<Atom> = params.iter().zip(initial).filter(is_small).map(|it| (*it.0).into()).collect();
        let has_variables = |array: Atom| match &self.known(array).definition {
            Definition::Stack(_) => self.small_shape(array).is_some() && !self.is_table(array),
            _ => carried.contains(&array),
        };
        body.contains(&|op| matches!(*op, Op::Index { array, .. } | Op::Update { array, .. } if has_variables(array)))
    }

    pub(super) fn is_table(&self, value: Atom) -> bool {
        match &self.known(value).definition {
            Definition::Stack(rows) => rows.iter().all(|&row| self.is_table(row)),
            _ => value.as_var().is_none(),
        }
    }
}

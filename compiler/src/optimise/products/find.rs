//! Recognising a sum of products of two loads, in the one or two maps around it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::dispatch::Product;
use crate::ir::code::atoms;
use crate::ir::{Atom, Body, Fold, Op, ScalarOp, Statement, Sweep, Type, Var};
use crate::scalar::Scalar;

/// How many operations deep an index or a condition is followed.
const REACH: usize = 6;

/// One of a product's loops.
#[derive(Clone, Copy)]
pub struct Axis {
    pub index: Var,
    pub count: Atom,
}

/// An index that is `start`, plus a loop's index times a stride.
pub struct Place {
    pub start: Atom,
    pub step: Option<(Var, Atom)>,
}

/// A load from an array that is made outside the nest.
pub struct Factor {
    pub array: Atom,
    pub places: Vec<Place>,
}

pub struct Found {
    pub sum: Var,
    /// The rows, the sum's own loop, and the columns, of which it has those that its product does.
    pub axes: Vec<Axis>,
    pub factors: [Factor; 2],
}

/// The products in one statement.
pub struct Nest {
    pub product: Product,
    pub found: Vec<Found>,
    /// If these hold of values from outside it, none of its checks can fail. So every load is in bounds.
    /// None if it may print, or fail in a way that can't be ruled out beforehand.
    pub conditions: Option<Vec<(ScalarOp, [Atom; 2])>>,
    /// Whether its one result is its one product.
    pub is_only_product: bool,
}

impl Factor {
    pub fn loops(&self) -> impl Iterator<Item = Var> {
        self.places.iter().filter_map(|place| Some(place.step?.0))
    }
}

impl Found {
    /// Those of the product's result.
    pub fn outer_axes(&self) -> impl Iterator<Item = Axis> {
        let summed = self.axes.len().min(2) - 1;
        self.axes.iter().enumerate().filter(move |&(at, _)| at != summed).map(|(_, &axis)| axis)
    }
}

fn as_map(op: &Op) -> Option<&Sweep> {
    let Op::Sweep(sweep) = op else { return None };
    (sweep.guard.is_none() && sweep.folds.is_empty()).then_some(sweep)
}

fn axis_of(sweep: &Sweep) -> Axis {
    Axis { index: sweep.index(), count: sweep.count }
}

/// A reduction of one float from zero.
fn as_sum<'s>(Statement { results, op, .. }: &'s Statement, types: &[Type]) -> Option<&'s Sweep> {
    let Op::Sweep(sweep) = op else { return None };
    let element = types[results.first()?.0 as usize].element;
    let is_sum = matches!(sweep.folds[..], [Fold::Reduce(_)]) && sweep.initial == [Atom::zero(element)];
    (is_sum && results.len() == 1 && matches!(element, Scalar::F32 | Scalar::F64)).then_some(sweep)
}

struct Finder<'s> {
    types: &'s [Type],
    inside: FxHashSet<Var>,
    definitions: FxHashMap<Var, &'s Statement>,
    /// The count of each sweep, by its index.
    counts: FxHashMap<Var, Atom>,
}

impl Nest {
    pub fn of(statement: &Statement, types: &[Type]) -> Option<Self> {
        let rows = as_map(&statement.op)?;
        let sums_in = |body: &Body| body.statements.iter().any(|it| as_sum(it, types).is_some());
        // Only a map that makes a row is taken for the columns, so a product takes no more memory than the nest's result.
        let makes_row = |it: &&Statement| it.results.iter().any(|&result| rows.rows().contains(&result.into()));
        let maps = rows.body.body.statements.iter().filter(makes_row).filter_map(|it| Some((it, as_map(&it.op)?)));
        let maps: Vec<_> = maps.filter(|(_, columns)| sums_in(&columns.body.body)).collect();
        if maps.is_empty() && !sums_in(&rows.body.body) {
            return None;
        }
        let finder = Finder::new(rows, types);
        let in_columns = maps.iter().flat_map(|(_, columns)| finder.sums(&columns.body.body, &[rows, columns]));
        let (product, found) = match Vec::from_iter(in_columns) {
            found if found.is_empty() => (Product::Gemv, Vec::from_iter(finder.sums(&rows.body.body, &[rows]))),
            found => (Product::Gemm, found),
        };
        let only_sum = [found.first()?.sum.into()];
        let is_only_product = match product {
            Product::Gemm => {
                maps.iter().any(|(it, columns)| atoms(&it.results) == rows.rows() && columns.rows() == only_sum)
            }
            _ => rows.rows() == only_sum,
        };
        Some(Self { product, found, conditions: finder.conditions(&rows.body.body), is_only_product })
    }

    /// A sum by itself, as a `dot`.
    pub fn of_dot(statement: &Statement, types: &[Type]) -> Option<Self> {
        let sweep = as_sum(statement, types)?;
        let finder = Finder::new(sweep, types);
        let (found, conditions) = (vec![finder.sum(statement, &[])?], finder.conditions(&sweep.body.body));
        Some(Self { product: Product::Dot, found, conditions, is_only_product: true })
    }
}

impl<'s> Finder<'s> {
    fn new(outermost: &'s Sweep, types: &'s [Type]) -> Self {
        let (body, mut definitions) = (&outermost.body.body, FxHashMap::default());
        let (mut inside, mut counts) =
            (body.bound_variables(), FxHashMap::from_iter([(outermost.index(), outermost.count)]));
        inside.extend(&outermost.body.params);
        body.walk(&mut |statement| {
            definitions.extend(statement.results.iter().map(|&result| (result, statement)));
            if let Op::Sweep(sweep) = &statement.op {
                counts.insert(sweep.index(), sweep.count);
            }
        });
        Self { types, inside, definitions, counts }
    }

    fn is_outside(&self, atom: Atom) -> bool {
        atom.as_var().is_none_or(|var| !self.inside.contains(&var))
    }

    fn operation(&self, atom: Atom) -> Option<&'s Op> {
        Some(&self.definitions.get(&atom.as_var()?)?.op)
    }

    fn binary(&self, atom: Atom) -> Option<(ScalarOp, [Atom; 2])> {
        let Op::Scalar(op, operands) = self.operation(atom)? else { return None };
        Some((*op, operands[..].try_into().ok()?))
    }

    /// The other operand of a commutative operation, and the one that passes the test.
    fn beside(&self, atom: Atom, wanted: ScalarOp, test: impl Fn(Atom) -> bool) -> Option<(Atom, Atom)> {
        let (_, [a, b]) = self.binary(atom).filter(|&(op, _)| op == wanted)?;
        [(a, b), (b, a)].into_iter().find(|&(_, tested)| test(tested))
    }

    /// Follows a value that is read from a map of the nest, at `index`, to that map's own row and index.
    fn through_maps(&self, value: Atom, index: Var) -> (Atom, Var) {
        let producer = || {
            let Op::Index { array, indices } = self.operation(value)? else { return None };
            let (Statement { results, op, .. }, at) = (self.definitions.get(&array.as_var()?)?, indices[0].as_at()?);
            let map = as_map(op).filter(|_| at == index.into() && indices.len() == 1)?;
            Some((map.rows()[results.iter().position(|&result| *array == result.into())?], map.index()))
        };
        producer().map_or((value, index), |(row, index)| self.through_maps(row, index))
    }

    fn sums(&self, body: &'s Body, around: &[&Sweep]) -> impl Iterator<Item = Found> + use<'_, 's> {
        let around: Vec<Axis> = around.iter().map(|sweep| axis_of(sweep)).collect();
        body.statements.iter().filter_map(move |statement| self.sum(statement, &around))
    }

    fn sum(&self, statement: &Statement, around: &[Axis]) -> Option<Found> {
        let sweep = as_sum(statement, self.types)?;
        let (term, _) = self.beside(sweep.body.body.results[0], ScalarOp::Add, |it| it == sweep.carried()[0].into())?;
        let (term, index) = self.through_maps(term, sweep.index());
        let (_, operands) = self.binary(term).filter(|&(op, _)| op == ScalarOp::Multiply)?;
        let [left, right] = operands.map(|operand| self.factor(self.through_maps(operand, index), sweep.index()));
        let mut axes = around.to_vec();
        axes.insert(around.len().min(1), axis_of(sweep));
        let spans = |factor: &Factor, outer: Option<&Axis>| {
            let (loops, wanted) =
                (Vec::from_iter(factor.loops()), outer.map(|it| it.index).into_iter().chain([sweep.index()]));
            loops.len() == wanted.clone().count() && { wanted }.all(|index| loops.contains(&index))
        };
        let (left, right) = (left?, right?);
        let factors = if spans(&left, around.first()) { [left, right] } else { [right, left] };
        let is_product = spans(&factors[0], around.first()) && spans(&factors[1], around.get(1));
        let is_regular = axes.iter().all(|axis| self.is_outside(axis.count));
        (is_product && is_regular).then(|| Found { sum: statement.results[0], axes, factors })
    }

    /// In the load, `alias` stands for `summed`.
    fn factor(&self, (value, alias): (Atom, Var), summed: Var) -> Option<Factor> {
        let Op::Index { array, indices } = self.operation(value)? else { return None };
        let place = |at: Atom| {
            let Place { start, step } = self.place(at)?;
            Some(Place {
                start,
                step: step.map(|(index, stride)| (if index == alias { summed } else { index }, stride)),
            })
        };
        let places = indices.iter().map(|index| place(index.as_at()?)).collect::<Option<_>>()?;
        (self.is_outside(*array) && !array.ty(self.types).is_accumulator).then_some(Factor { array: *array, places })
    }

    fn place(&self, at: Atom) -> Option<Place> {
        if self.is_outside(at) {
            return Some(Place { start: at, step: None });
        }
        let (travel, start) = self.beside(at, ScalarOp::Add, |it| self.is_outside(it)).unwrap_or((at, Atom::size(0)));
        let (index, stride) =
            self.beside(travel, ScalarOp::Multiply, |it| self.is_outside(it)).unwrap_or((travel, Atom::size(1)));
        Some(Place { start, step: Some((index.as_var()?, stride)) })
    }

    fn conditions(&self, body: &Body) -> Option<Vec<(ScalarOp, [Atom; 2])>> {
        let (mut conditions, mut is_known) = (Vec::new(), true);
        body.walk(&mut |statement| match statement.op {
            Op::Check { condition, .. } => is_known &= self.imply(condition, REACH, &mut conditions).is_some(),
            Op::Call(..) | Op::Trace(_) | Op::Foreign(_) => is_known = false,
            _ => {}
        });
        is_known.then_some(conditions)
    }

    fn imply(&self, condition: Atom, reach: usize, conditions: &mut Vec<(ScalarOp, [Atom; 2])>) -> Option<()> {
        let count = |index: Atom| self.counts.get(&index.as_var()?).copied().filter(|&count| self.is_outside(count));
        let implying = match self.binary(condition).filter(|_| reach > 0) {
            _ if self.is_outside(condition) => (ScalarOp::And, [condition, Atom::TRUE]),
            Some((ScalarOp::And, both)) => {
                return both.into_iter().try_for_each(|it| self.imply(it, reach - 1, conditions));
            }
            Some((ScalarOp::LessEqual, [least, index])) if self.is_outside(least) => {
                count(index).map(|_| (ScalarOp::LessEqual, [least, Atom::size(0)]))?
            }
            Some((ScalarOp::Less, [index, end])) if self.is_outside(end) => (ScalarOp::LessEqual, [count(index)?, end]),
            _ => return None,
        };
        conditions.push(implying);
        Some(())
    }
}

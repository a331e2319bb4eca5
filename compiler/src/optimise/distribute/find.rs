//! Finding a matrix product among the loops of a nest: a sum of products whose factors each lack one of two other loops.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::ScalarOp::{self, *};
use crate::ir::{Atom, Body, Fold, Index, Op, Outside, Statement, Sweep, Type, Var};
use crate::optimise::sums::as_addition;
use crate::scalar::Scalar;
use crate::source::Span;

/// A shorter loop is better unrolled, or left in the lanes of one around it.
pub const LEAST_COUNT: i64 = 8;
const MOST_LEVELS: usize = 8;

/// One of the loops around a product's term, of which the outermost is level 0.
#[derive(Clone, Copy)]
pub struct Level {
    pub index: Var,
    pub count: Atom,
    /// Its position in the body of the level before.
    pub position: usize,
}

/// What the terms are added to.
pub enum Target {
    /// A carried value of the last level, by its position.
    Fold(usize),
    /// An accumulator, with the position of the addition in the last level's body.
    Accumulator { root: Atom, indices: Vec<Index>, position: usize },
}

pub struct Factor {
    /// The levels that it varies with.
    pub levels: Vec<usize>,
    /// How many levels are around the last value of the nest that it needs. It varies with them all.
    pub depth: usize,
    /// The loads and the arithmetic that give it from such values and the indices.
    pub slice: Body,
}

pub struct Product {
    pub levels: Vec<Level>,
    pub target: Target,
    /// The first varies with the rows, and the second with the columns.
    pub factors: [Factor; 2],
    pub rows: usize,
    pub columns: usize,
    pub summed: usize,
    /// The factor whose zeros stay zero whatever they meet.
    pub gaps: Option<usize>,
    pub term: Atom,
    pub span: Span,
}

impl Factor {
    /// Whether it is one load, at indices that are those of loops or are fixed.
    pub fn is_load(&self) -> bool {
        self.depth == 0 && matches!(self.slice.statements[..], [Statement { op: Op::Index { .. }, .. }])
    }
}

/// What may not be taken from the parts of one nest.
pub struct Rules {
    /// Whether the nest has checks, which a load at any index but that of a loop may need.
    pub has_checks: bool,
    pub refused_terms: FxHashSet<Atom>,
}

struct Finder<'s> {
    types: &'s [Type],
    outside: Outside,
    rules: &'s Rules,
    levels: Vec<Level>,
    /// How many levels are around each variable of the nest, and the set of those that it varies with.
    depths: FxHashMap<Atom, usize>,
    varies: FxHashMap<Atom, u32>,
    /// The arithmetic and the loads.
    definitions: FxHashMap<Atom, &'s Statement>,
    found: Vec<Product>,
}

/// The products in which the sweep is one of the three loops.
pub fn products(sweep: &Sweep, types: &[Type], rules: &Rules) -> Vec<Product> {
    let (levels, depths, varies, definitions, found) = Default::default();
    let mut finder = Finder { types, outside: Outside::of(sweep), rules, levels, depths, varies, definitions, found };
    finder.sweep(sweep, 0);
    finder.found.retain(|product| !is_tiled(sweep, product));
    finder.found
}

/// Whether a nest is nothing but the product already.
fn is_tiled(rows: &Sweep, product: &Product) -> bool {
    let [_, Level { position, .. }, _] = product.levels[..] else { return false };
    let Op::Sweep(columns) = &rows.body.body.statements[position].op else { return false };
    let is_perfect =
        |it: &Sweep| it.is_plain_map() && it.body.body.statements.iter().filter(|it| it.op.is_loop()).count() == 1;
    matches!(product.target, Target::Fold(_))
        && product.gaps.is_none()
        && product.factors[1].depth == 0
        && is_perfect(rows)
        && is_perfect(columns)
}

impl<'s> Finder<'s> {
    fn depth(&self, atom: Atom) -> usize {
        self.depths.get(&atom).copied().unwrap_or(0)
    }

    fn may_move(&self, index: Index) -> bool {
        index.as_at().is_some_and(|at| self.depth(at) == 0 || !self.rules.has_checks)
            || (0..self.levels.len()).any(|level| index == self.place(level))
    }

    fn define(&mut self, vars: &[Var], varies: u32) {
        self.depths.extend(vars.iter().map(|&var| (var.into(), self.levels.len())));
        self.varies.extend(vars.iter().map(|&var| (var.into(), varies)));
    }

    fn sweep(&mut self, sweep: &'s Sweep, position: usize) {
        if sweep.guard.is_some() || !self.outside.has(sweep.count) || self.levels.len() == MOST_LEVELS {
            return;
        }
        self.levels.push(Level { index: sweep.index(), count: sweep.count, position });
        let (body, all) = (&sweep.body.body, (1 << self.levels.len()) - 1);
        self.define(&[sweep.index()], 1 << (self.levels.len() - 1));
        self.define(sweep.carried(), all);
        // A loop that stayed for its checks would cost as much as the product.
        let is_checked = body.contains(&|op| matches!(op, Op::Check { .. }));
        for (position, statement @ Statement { results, op, .. }) in body.statements.iter().enumerate() {
            let mut varies = 0;
            op.operands(|operand| varies |= self.varies.get(operand).unwrap_or(&0));
            let is_load = matches!(op, Op::Index { array, indices } if !array.ty(self.types).is_accumulator && indices.iter().all(|&it| self.may_move(it)));
            let is_plain = is_load || matches!(op, Op::Scalar(..));
            self.define(results, if is_plain { varies } else { all });
            self.definitions.extend(is_plain.then(|| (results[0].into(), statement)));
            if let Op::Sweep(inner) = op {
                self.sweep(inner, position);
            } else if let Some((root, indices, term)) = as_addition(statement).filter(|_| !is_checked) {
                self.found
                    .extend(self.product(term, Target::Accumulator { root, indices: indices.to_vec(), position }));
            }
        }
        for (fold, own) in sweep.each_fold().filter(|(fold, own)| own.len() == 1 && matches!(fold, Fold::Reduce(_))) {
            let is_sum = fold.operator().is_some_and(|it| it.combine.body.statements.len() == 1) && !is_checked;
            let term = self.beside(body.results[own.start], Add, sweep.carried()[own.start].into()).filter(|_| is_sum);
            self.found.extend(term.and_then(|term| self.product(term, Target::Fold(own.start))));
        }
        self.levels.pop();
    }

    fn operands(&self, atom: Atom, wanted: ScalarOp) -> Option<&'s [Atom]> {
        let Op::Scalar(op, operands) = &self.definitions.get(&atom)?.op else { return None };
        (*op == wanted).then_some(operands)
    }

    /// The other operand of a commutative operation.
    fn beside(&self, atom: Atom, op: ScalarOp, one: Atom) -> Option<Atom> {
        let &[a, b] = self.operands(atom, op)? else { return None };
        [(a, b), (b, a)].into_iter().find(|it| it.0 == one).map(|it| it.1)
    }

    /// A product, and the factor that is tested if the term is 0 where that is.
    fn unguarded(&self, term: Atom) -> Option<(Atom, Option<Atom>)> {
        let Some(&[is_gap, zero, product]) = self.operands(term, Select) else { return Some((term, None)) };
        let tested = self.beside(is_gap, Equal, zero).filter(|_| zero == Atom::zero(zero.ty(self.types).element))?;
        Some((product, Some(tested)))
    }

    fn factor(&self, value: Atom) -> Factor {
        let (mut statements, mut depth) = (Vec::new(), 0);
        self.slice(value, &mut statements, &mut depth, &mut FxHashSet::default());
        // An earlier cut leaves a load from a row of an array.
        if let [row, Statement { op: Op::Index { array, indices }, .. }] = &mut statements[..]
            && let Op::Index { array: whole, indices: outer } = &row.op
            && *array == row.results[0].into()
        {
            (*array, *indices) = (*whole, [&outer[..], indices].concat());
            statements.remove(0);
        }
        let varies = self.varies.get(&value).unwrap_or(&0);
        let levels = (0..self.levels.len()).filter(|&level| level < depth || varies & 1 << level != 0).collect();
        Factor { levels, depth, slice: Body { statements, results: vec![value] } }
    }

    /// Arithmetic stays where it is if it differs in every iteration of the loops around it.
    fn slice(&self, value: Atom, statements: &mut Vec<Statement>, depth: &mut usize, seen: &mut FxHashSet<Atom>) {
        let own = self.depth(value);
        if own == 0 || self.levels[own - 1].index == value.as_var().expect("it is bound") || !seen.insert(value) {
            return;
        }
        let is_moved = |it: &&&Statement| matches!(it.op, Op::Index { .. }) || self.varies[&value] != (1 << own) - 1;
        match self.definitions.get(&value).filter(is_moved) {
            Some(&statement) => {
                statement.op.operands(|&operand| self.slice(operand, statements, depth, seen));
                statements.push(statement.clone());
            }
            None => *depth = own.max(*depth),
        }
    }

    fn product(&self, term: Atom, target: Target) -> Option<Product> {
        let is_wanted = matches!(term.ty(self.types).element, Scalar::F32 | Scalar::F64) && self.levels.len() >= 3;
        let (product, tested) =
            self.unguarded(term).filter(|_| is_wanted && !self.rules.refused_terms.contains(&term))?;
        let &[a, b] = self.operands(product, Multiply)? else { return None };
        let mut factors = [a, b].map(|it| self.factor(it));
        let is_long = |level: &usize| self.levels[*level].count.as_integer().is_none_or(|it| it >= LEAST_COUNT.into());
        let with = |flags: [bool; 2]| {
            let has = |level: &usize| factors.each_ref().map(|it| it.levels.contains(level)) == flags;
            Vec::from_iter((0..self.levels.len()).rev().filter(has))
        };
        let [mut rows, mut columns] = [[true, false], [false, true]].map(|flags| with(flags).into_iter().find(is_long));
        let summed = with([true; 2]).into_iter().filter(is_long).find(|&level| self.may_sum(level, &target))?;
        let is_last = |level: Option<usize>| match &target {
            Target::Accumulator { indices, .. } => indices.last().copied() == level.map(|it| self.place(it)),
            Target::Fold(_) => false,
        };
        let (is_idle, is_swapped) =
            (!with([false; 2]).is_empty(), is_last(rows) || !is_last(columns) && rows > columns);
        if is_swapped {
            factors.swap(0, 1);
            (rows, columns) = (columns, rows);
        }
        let gaps = tested.map(|tested| factors.iter().position(|it| it.slice.results == [tested]));
        let (rows, columns, span) = (rows?, columns?, self.definitions[&product].span);
        ([rows, columns, summed].contains(&0) && !is_idle && gaps != Some(None)).then(|| {
            let (levels, gaps) = (self.levels.clone(), gaps.flatten());
            Product { levels, target, factors, rows, columns, summed, gaps, term, span }
        })
    }

    fn place(&self, level: usize) -> Index {
        Index::At(self.levels[level].index.into())
    }

    /// Whether all iterations of a level add to the same elements.
    fn may_sum(&self, level: usize, target: &Target) -> bool {
        let Target::Accumulator { root, indices, .. } = target else { return level + 1 == self.levels.len() };
        let is_fixed = |index: &Index| {
            index.as_at().is_some_and(|at| self.depth(at) <= level)
                || (level + 1..self.levels.len()).any(|later| *index == self.place(later))
        };
        self.depth(*root) <= level && indices.iter().all(is_fixed)
    }
}

//! Taking one product out of a nest, as a nest of its own between what makes its factors and what uses its sums.

use super::find::{Factor, Product, Target};
use super::fission::{Cut, Export, Fission};
use crate::ir::ScalarOp::*;
use crate::ir::code::{Code, atoms, places};
use crate::ir::{Atom, Body, Fold, Index, Lambda, Op, Output, Outside, Renaming, Statement, Type, Var};
use crate::optimise::operators::{sum_operator, zero_of_sums};
use crate::optimise::shapes::Shapes;
use crate::optimise::sums::add;

/// What takes the place of a nest.
pub struct Extracted {
    pub before: Vec<Statement>,
    /// It gives `sums`.
    pub product: Body,
    pub sums: Var,
    pub after: Vec<Statement>,
}

fn body_of(statement: &mut Statement) -> &mut Vec<Statement> {
    &mut statement.sweep_mut().expect("each level is a sweep").body.body.statements
}

/// Nested maps, whose `element` takes their indices.
fn tabulate(code: &mut Code, counts: &[Atom], at: &[Atom], element: &dyn Fn(&mut Code, &[Atom]) -> Atom) -> Atom {
    let Some((&count, row)) = counts.split_first() else { return element(code, at) };
    let outputs = vec![Output { row_shape: row.to_vec(), is_exact: true }];
    code.sweep(count, Default::default(), outputs, |code, index, _| {
        vec![tabulate(code, row, &[at, &[index]].concat(), element)]
    })[0]
}

impl Product {
    fn counts(&self, levels: &[usize]) -> Vec<Atom> {
        levels.iter().map(|&level| self.levels[level].count).collect()
    }

    /// The levels of the sums' axes.
    pub fn axes(&self) -> Vec<usize> {
        let own = [self.rows, self.columns, self.summed];
        (0..self.levels.len()).filter(|level| !own.contains(level)).chain([self.rows, self.columns]).collect()
    }

    /// Whether the sums of a whole block are no more than the elements of their accumulator.
    pub fn fits_target(&self) -> bool {
        let Target::Accumulator { indices, .. } = &self.target else { return false };
        self.summed == 0
            && self.axes().into_iter().all(|level| indices.contains(&Index::At(self.levels[level].index.into())))
    }

    /// The index of every level, with these for some.
    fn position(&self, levels: &[usize], indices: &[Atom]) -> Vec<Atom> {
        let mut position: Vec<Atom> = self.levels.iter().map(|level| level.index.into()).collect();
        levels.iter().zip(indices).for_each(|(&level, &index)| position[level] = index);
        position
    }

    fn statement_at<'s>(&self, nest: &'s mut Statement, level: usize) -> &'s mut Statement {
        self.levels[1..=level].iter().fold(nest, |outer, level| &mut body_of(outer)[level.position])
    }

    fn evaluate(&self, code: &mut Code, factor: &Factor, position: &[Atom]) -> Atom {
        let params = self.levels.iter().map(|level| level.index).collect();
        code.apply(&Lambda { params, body: factor.slice.clone() }, position)[0]
    }

    /// Emits a factor's values in the levels past its depth.
    fn materialise(&self, code: &mut Code, factor: &Factor) -> Export {
        let inner = &factor.levels[factor.depth..];
        let element = |code: &mut Code, at: &[Atom]| self.evaluate(code, factor, &self.position(inner, at));
        let (shape, ty) = (self.counts(inner), code.ty(self.term).element);
        let value = tabulate(code, &shape, &[], &element);
        Export { value, shape, array: code.var(Type::array(ty, factor.levels.len())) }
    }

    /// None if the nest can't be cut where the sums are needed.
    pub fn extract(&self, code: &mut Code, mut nest: Statement) -> Option<Extracted> {
        let mut shapes = Shapes::new(Outside::of(nest.sweep()?));
        let element = code.ty(self.term).element;
        let (sums, mut uses) = (code.var(Type::array(element, self.levels.len() - 1)), Vec::new());
        code.span = self.span;
        code.aside(&mut uses, |code| self.use_sums(code, &mut nest, sums.into()));
        let cut = |level: usize| Cut { position: self.levels[level + 1].position, ..Cut::default() };
        let mut cuts: Vec<Cut> = (0..self.summed).map(cut).collect();
        let (mut outer, mut exports) = (Vec::new(), Vec::new());
        let arrays = self.factors.each_ref().map(|factor| {
            let mut statements = Vec::new();
            let mut export =
                (!factor.is_load()).then(|| code.aside(&mut statements, |it| self.materialise(it, factor)))?;
            let array = export.array;
            if factor.depth > self.summed {
                body_of(self.statement_at(&mut nest, factor.depth - 1)).append(&mut statements);
                (self.summed..factor.depth)
                    .rev()
                    .for_each(|level| export.lift(code, self.statement_at(&mut nest, level)));
            }
            let (made, exported) = match factor.depth.min(self.summed).checked_sub(1) {
                Some(level) => cuts.get_mut(level).map(|cut| (&mut cut.statements, &mut cut.exports))?,
                None => (&mut outer, &mut exports),
            };
            made.extend(statements);
            exported.push(export);
            Some(Atom::from(array))
        });
        let (first, after) = match self.summed.checked_sub(1) {
            None => (nest, uses),
            Some(level) => {
                let next = self.levels[self.summed].position + 1;
                body_of(self.statement_at(&mut nest, level)).splice(next..next, uses);
                let [first, second] = Fission::apply(code, &mut shapes, nest, &mut cuts)?;
                (first, vec![second])
            }
        };
        let mut before = Vec::new();
        code.aside(&mut before, |code| shapes.finish(code));
        before.extend([first].into_iter().chain(outer));
        before.iter_mut().for_each(|statement| Export::name(&exports, statement));
        code.span = self.span;
        Some(Extracted { before, product: code.body(|code| vec![self.multiply(code, arrays)]), sums, after })
    }

    /// Takes the terms out of the nest, and emits what adds the sums to their target after the summed level.
    fn use_sums(&self, code: &mut Code, nest: &mut Statement, sums: Atom) {
        let last = self.statement_at(nest, self.levels.len() - 1);
        let read = |code: &mut Code, position: &[Atom]| {
            code.index(sums, &places(&Vec::from_iter(self.axes().into_iter().map(|level| position[level]))))
        };
        match self.target {
            Target::Fold(at) => {
                let (results, span) = (vec![last.results.remove(at)], self.span);
                let (initial, _, next) = last.sweep_mut().expect("each level is a sweep").remove_carried(at);
                body_of(last).retain(|it| atoms(&it.results) != [next]);
                let ty = code.ty(initial).element;
                let initial = if initial == Atom::zero(ty) { zero_of_sums(ty) } else { initial };
                let op = Op::Scalar(Add, vec![initial, read(code, &self.position(&[], &[]))]);
                code.push(Statement { results, op, span });
            }
            Target::Accumulator { root, ref indices, position } => {
                body_of(last).remove(position);
                // The loops go in the order of the accumulator's axes.
                let mut inner = Vec::from_iter(self.summed + 1..self.levels.len());
                inner.sort_by_key(|&level| {
                    indices.iter().position(|it| it.as_at() == Some(self.levels[level].index.into()))
                });
                for_each(code, &self.counts(&inner), &[], &|code, at| {
                    let position = self.position(&inner, at);
                    let renaming = Renaming::new(&Vec::from_iter(self.levels.iter().map(|it| it.index)), &position);
                    let place: Vec<Atom> = indices.iter().filter_map(|it| Some(renaming.get(it.as_at()?))).collect();
                    let sum = read(code, &position);
                    add(code, root, places(&place), sum);
                });
            }
        }
    }

    /// A sum that is no NaN has no term that is one. So only the others have to look for gaps.
    fn multiply(&self, code: &mut Code, arrays: [Option<Atom>; 2]) -> Atom {
        let (axes, zero) = (self.axes(), Atom::zero(code.ty(self.term).element));
        let sum = |code: &mut Code, at: &[Atom], gaps: Option<usize>| {
            let state = (vec![zero], vec![Fold::Reduce(sum_operator(code, zero))]);
            code.sweep(self.levels[self.summed].count, state, Vec::new(), |code, step, so_far| {
                let position = self.position(&[&axes[..], &[self.summed]].concat(), &[at, &[step]].concat());
                let factors = [0, 1].map(|side| match (&self.factors[side], arrays[side]) {
                    (factor, None) => self.evaluate(code, factor, &position),
                    (factor, Some(array)) => {
                        code.index(array, &places(&Vec::from_iter(factor.levels.iter().map(|&it| position[it]))))
                    }
                });
                let term = code.scalar(Multiply, &factors);
                let is_gap = gaps.map_or(Atom::FALSE, |side| code.scalar(Equal, &[factors[side], zero]));
                let term = code.scalar(Select, &[is_gap, zero, term]);
                vec![code.scalar(Add, &[so_far[0], term])]
            })[0]
        };
        let counts = self.counts(&axes);
        let sums = tabulate(code, &counts, &[], &|code, at| sum(code, at, None));
        if self.gaps.is_none() {
            return sums;
        }
        let mended = |code: &mut Code, at: &[Atom]| {
            let plain = code.index(sums, &places(at));
            let is_nan = code.scalar(IsNan, &[plain]);
            code.branch(is_nan, |code| vec![sum(code, at, self.gaps)], |_| vec![plain])[0]
        };
        let may_have_nan = total_is_nan(code, sums, &counts);
        code.branch(may_have_nan, |code| vec![tabulate(code, &counts, &[], &mended)], |_| vec![sums])[0]
    }
}

/// Nested loops with no results.
fn for_each(code: &mut Code, counts: &[Atom], at: &[Atom], step: &dyn Fn(&mut Code, &[Atom])) {
    let Some((&count, inner)) = counts.split_first() else { return step(code, at) };
    code.sweep(count, Default::default(), Vec::new(), |code, index, _| {
        for_each(code, inner, &[at, &[index]].concat(), step);
        Vec::new()
    });
}

/// It is if any element is, and a sum is quicker than a test of each.
fn total_is_nan(code: &mut Code, array: Atom, shape: &[Atom]) -> Atom {
    let (length, zero) = (code.product(shape), Atom::zero(code.ty(array).element));
    let (flat, state) = (code.reshape(array, &[length]), (vec![zero], vec![Fold::Reduce(sum_operator(code, zero))]));
    let total = code.sweep(length, state, Vec::new(), |code, index, so_far| {
        let element = code.index(flat, &places(&[index]));
        vec![code.scalar(Add, &[so_far[0], element])]
    });
    code.scalar(IsNan, &total)
}

//! The reverse of maps, filters, scatters, and the reductions, scans and histograms whose operators are plain
//! arithmetic. It is made of bulk operations itself.

use super::residuals::{Scope, own_variables, row_shape};
use super::sequential::plain_components;
use super::{Reverse, Surroundings};
use crate::autodiff::pick;
use crate::autodiff::scalar_rules::keep_gap;
use crate::ir::code::{Code, addition, atoms, places, range};
use crate::ir::{Atom, Index, Lambda, Op, Operator, ScalarOp, Type, Var};
use crate::scalar::Scalar;

impl Reverse<'_> {
    /// A map that sweeps the body. Arrays from outside collect their adjoints in accumulators, and scalars from outside
    /// get an output each, which is summed.
    pub(super) fn map(&mut self, results: &mut Vec<Var>, op: &mut Op) {
        let Op::Map { count, accumulators, inputs, body: Lambda { params, body }, empty_rows } = op else {
            unreachable!("it is a map")
        };
        let (shared, scope) = (accumulators.len(), Scope::Row { is_needed: self.is_needed(results) });
        let (arrays, scalars): (Vec<Var>, Vec<Var>) =
            self.active.sources(params, body).into_iter().partition(|&var| self.code.ty(var).rank > 0);
        let (rows, outer_seeds) = (&params[1 + shared..], self.take_present(results));
        let (flags, (shared_seeds, output_seeds)) = (self.active.flags(rows), outer_seeds.split_at(shared));
        let (active_inputs, active_rows) = (pick(inputs, &flags), pick(rows, &flags));

        let (array_adjoints, scalar_adjoints) = (self.take_all(&arrays), self.take_present(&scalars));
        let lent: Vec<Atom> = array_adjoints.iter().map(|&adjoint| self.code.accumulator(adjoint)).collect();
        let lent_params = self.code.vars_like(&lent);
        self.set_all(&arrays, &atoms(&lent_params));
        let mut read: Vec<(Var, Atom)> = rows.iter().copied().zip(inputs.iter().copied()).collect();
        let mut row_of = |array| {
            let ty = self.code.ty(array).row();
            read.push((self.code.var(ty), array));
            read[read.len() - 1].0.into()
        };
        let seeds = [shared_seeds, &Vec::from_iter(output_seeds.iter().map(|seed| seed.map(&mut row_of)))].concat();
        self.code.open();
        self.sweep(body, &seeds);
        let adjoints = self.take_all(&[&arrays[..], &active_rows, &scalars].concat());
        let mut back = self.code.close([&body.results[..shared], &adjoints].concat());

        let (saved, varying) = (self.residuals(scope, params, body, &mut back), own_variables(params, body));
        for var in saved {
            let at = body.results.iter().position(|&it| it == var.into()).unwrap_or_else(|| {
                let ty = self.code.ty(var).stacked();
                empty_rows.push(row_shape(body, &varying, var).filter(|_| ty.rank > 1).unwrap_or_default());
                body.results.push(var.into());
                results.push(self.code.var(ty));
                results.len() - 1
            });
            read.push((var, results[at].into()));
        }
        let used = back.free_variables(&[]);
        let (rows, inputs): (Vec<Var>, _) = read.into_iter().filter(|it| used.binary_search(&it.0).is_ok()).unzip();

        let mut empty_rows: Vec<Vec<Atom>> = active_inputs.iter().map(|&input| self.code.row_shape(input)).collect();
        empty_rows.resize(active_inputs.len() + scalars.len(), Vec::new());
        let result = |row: Type| if row.is_accumulator { row } else { row.stacked() };
        let types: Vec<Type> = self.code.types_of(&back.results).into_iter().map(result).collect();
        let body =
            self.code.copy(&Lambda { params: [&params[..1 + shared], &lent_params, &rows].concat(), body: back });
        let all = [self.operands_again(accumulators), lent].concat();
        let op = Op::Map { count: *count, accumulators: all, inputs, body, empty_rows };
        let mut outputs = self.code.emit(op, &types).into_iter().skip(shared);

        for ((&array, before), after) in arrays.iter().zip(array_adjoints).zip(&mut outputs) {
            self.adjoints.insert(array, self.code.restore(after, before));
        }
        active_inputs.iter().zip(&mut outputs).for_each(|(&input, adjoint)| self.add(input, adjoint));
        self.put_back(&scalars, &scalar_adjoints);
        for (&scalar, parts) in scalars.iter().zip(outputs) {
            let sum = self.code.sum(parts);
            self.add(scalar.into(), sum);
        }
        for (&accumulator, seed) in accumulators.iter().zip(shared_seeds) {
            seed.iter().for_each(|&seed| self.add(accumulator, seed));
        }
    }

    pub(super) fn reduce(&mut self, results: &[Var], inputs: &[Atom], operator: &Operator) {
        let components = plain_components(operator).expect("other reductions have become loops");
        for (at, seed) in self.take_present(results).into_iter().enumerate() {
            let (Some(seed), input, neutral) = (seed, inputs[at], operator.neutral[at]) else { continue };
            let adjoints = match components[at] {
                ScalarOp::Add => {
                    let count = self.code.size(input, 0);
                    [self.code.replicate(count, seed), seed]
                }
                ScalarOp::Multiply => product_adjoints(self.code, input, neutral, seed, self.gaps.has(results[at])),
                _ => {
                    self.extreme(input, neutral, results[at].into(), seed);
                    continue;
                }
            };
            self.add_all(&[input, neutral], &adjoints);
        }
    }

    /// A minimum or a maximum. The first that equals it has all of its adjoint.
    fn extreme(&mut self, elements: Atom, neutral: Atom, extreme: Atom, seed: Atom) {
        let (count, zero) = (self.code.size(elements, 0), self.code.number(seed, 0.0));
        let choose = |code: &mut Code, left, right, if_equal, otherwise| {
            let is_equal = code.scalar(ScalarOp::Equal, &[left, right]);
            code.scalar(ScalarOp::Select, &[is_equal, if_equal, otherwise])
        };
        let matches =
            self.code.map_rows(&[elements], Vec::new(), |code, at, row| choose(code, row[0], extreme, at, count));
        let first = self.code.reduce(ScalarOp::Min, count, matches);
        let winner = choose(self.code, neutral, extreme, count, first);
        let adjoint = choose(self.code, winner, count, seed, zero);
        self.add(neutral, adjoint);
        match elements.as_var().filter(|var| self.depth == 1 && self.adjoints.contains_key(var)) {
            // A long array gets no second adjoint for the sake of one element.
            Some(var) => {
                let (so_far, is_element) = (self.take(var), self.code.scalar(ScalarOp::Less, &[winner, count]));
                let add = |code: &mut Code| vec![code.add_at(so_far, &[Index::At(winner)], seed)];
                self.adjoints.insert(var, self.code.branch(is_element, add, |_| vec![so_far])[0]);
            }
            None => {
                let numbers = self.code.iota(count);
                let adjoint =
                    self.code.map_rows(&[numbers], Vec::new(), |code, at, _| choose(code, at, winner, seed, zero));
                self.add(elements, adjoint);
            }
        }
    }

    /// Of the writes to one place, the one that stays gets its adjoint.
    pub(super) fn scatter(&mut self, results: &[Var], targets: &[Atom], indices: &[Atom], values: &[Atom]) {
        let (count, shape) = (self.code.size(indices[0], 0), self.code.shape(targets[0]));
        let scatter = |code: &mut Code, target: Atom, rows: Atom| {
            code.emit_like(Op::Scatter { targets: vec![target], indices: indices.to_vec(), values: vec![rows] }, target)
        };
        let (blank, numbers) = (self.code.zeros(Scalar::I64, &shape[..indices.len()]), self.code.iota(count));
        let writers = scatter(self.code, blank, numbers);
        for (at, seed) in self.take_present(results).into_iter().enumerate() {
            let (Some(seed), row) = (seed, self.code.row_shape(values[at])) else { continue };
            let gathered = self.code.map_rows(indices, row.clone(), |code, number, position| {
                let (is_inside, place) = (code.is_inside(writers, position), places(position));
                let is_last = |code: &mut Code| {
                    let writer = code.index(writers, &place);
                    vec![code.scalar(ScalarOp::Equal, &[writer, number])]
                };
                let (stays, element) =
                    (code.branch(is_inside, is_last, |_| vec![Atom::FALSE])[0], code.ty(seed).element);
                code.branch(stays, |code| vec![code.index(seed, &place)], |code| vec![code.zeros(element, &row)])[0]
            });
            let zeros = self.code.zeros_like(values[at]);
            let rest = scatter(self.code, seed, zeros);
            self.add_all(&[targets[at], values[at]], &[rest, gathered]);
        }
    }

    /// A scan by addition: each element counts towards every later sum.
    pub(super) fn running_sums(&mut self, results: &[Var], inputs: &[Atom]) {
        for (seed, &input) in self.take_present(results).into_iter().zip(inputs) {
            let Some(seed) = seed else { continue };
            let (element, backwards) = (self.code.ty(seed).element, self.code.reversed(seed));
            let sums = self.code.scan(addition(element), Atom::zero(element), backwards);
            let adjoint = self.code.reversed(sums);
            self.add(input, adjoint);
        }
    }

    /// A histogram by addition: each value gets the adjoint of its bin.
    pub(super) fn binned_sums(&mut self, results: &[Var], targets: &[Atom], indices: &[Atom], values: &[Atom]) {
        for (at, seed) in self.take_present(results).into_iter().enumerate() {
            let Some(seed) = seed else { continue };
            let gathered = self.code.map_rows(indices, Vec::new(), |code, _, position| {
                let (is_inside, zero) = (code.is_inside(seed, position), code.number(seed, 0.0));
                let bin: Vec<Index> = position.iter().copied().map(Index::At).collect();
                code.branch(is_inside, |code| vec![code.index(seed, &bin)], |_| vec![zero])[0]
            });
            self.add_all(&[targets[at], values[at]], &[seed, gathered]);
        }
    }

    /// The filter is made to say where each row came from, and the adjoints are scattered back there.
    pub(super) fn filter(
        &mut self,
        results: &mut Vec<Var>,
        inputs: &mut Vec<Atom>,
        predicate: &mut Lambda,
        around: &mut Surroundings,
    ) {
        let origins = self.code.var(Type::I64.stacked());
        for (seed, &input) in self.take_present(results).into_iter().zip(&*inputs) {
            let Some(seed) = seed else { continue };
            let zeros = self.code.zeros_like(input);
            let op = Op::Scatter { targets: vec![zeros], indices: vec![origins.into()], values: vec![seed] };
            let adjoint = self.code.emit_like(op, zeros);
            self.add(input, adjoint);
        }
        let array = inputs[0];
        inputs.push(self.code.aside(&mut around.before, |code| {
            // Not `Builder::size`, which would answer with a variable of the sweep.
            let count = code.emit_one(Op::Size { array, axis: 0 }, Type::I64);
            code.iota(count)
        }));
        predicate.params.push(self.code.var(Type::I64));
        results.push(origins);
    }
}

/// The adjoints of the factors and of the neutral element. Nothing is divided, so zeros need no care.
fn product_adjoints(code: &mut Code, factors: Atom, neutral: Atom, seed: Atom, may_be_gap: bool) -> [Atom; 2] {
    let times = |code: &mut Code, scale, others| {
        let product = code.scalar(ScalarOp::Multiply, &[scale, others]);
        if may_be_gap { keep_gap(code, seed, product) } else { product }
    };
    let (one, count) = (code.number(seed, 1.0), code.size(factors, 0));
    let products_before = |code: &mut Code, factors| {
        let (first, products) = (code.replicate(Atom::size(1), one), code.scan(ScalarOp::Multiply, one, factors));
        let all = code.concat(first, products);
        code.index(all, &[range(Atom::size(0), count)])
    };
    let (before, backwards) = (products_before(code, factors), code.reversed(factors));
    let after = products_before(code, backwards);
    let (after, scale) = (code.reversed(after), code.scalar(ScalarOp::Multiply, &[seed, neutral]));
    let adjoint = code.map_rows(&[before, after], Vec::new(), |code, _, sides| {
        let others = code.scalar(ScalarOp::Multiply, sides);
        times(code, scale, others)
    });
    let product = code.reduce(ScalarOp::Multiply, one, factors);
    [adjoint, times(code, seed, product)]
}

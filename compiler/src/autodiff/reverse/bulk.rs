//! The reverse of maps, filters, and the reductions, scans and histograms whose operators are plain arithmetic. It is
//! made of bulk operations itself.

use super::sequential::plain_components;
use super::{Reverse, Surroundings};
use crate::autodiff::activity::Activity;
use crate::autodiff::scalar_rules::keep_gap;
use crate::autodiff::{pick, prepare};
use crate::ir::code::{Code, addition, atoms, range};
use crate::ir::{Atom, Index, Lambda, Op, Operator, ScalarOp, Type, Var};

impl Reverse<'_> {
    /// A map that runs the body again and sweeps it. Arrays from outside collect their adjoints in accumulators, and
    /// scalars from outside get an output each, which is summed.
    pub(super) fn map(&mut self, results: &[Var], count: Atom, accumulators: &[Atom], inputs: &[Atom], body: &Lambda) {
        let shared = accumulators.len();
        let (arrays, scalars): (Vec<Var>, Vec<Var>) =
            self.active.sources(&body.params, &body.body).into_iter().partition(|&var| self.code.ty(var).rank > 0);
        let flags = self.active.flags(&body.params);
        let (active_inputs, outer_seeds) = (pick(inputs, &flags[1 + shared..]), self.take_present(results));
        let (shared_seeds, output_seeds) = outer_seeds.split_at(shared);

        let (array_adjoints, scalar_adjoints) = (self.take_all(&arrays), self.take_present(&scalars));
        let lent: Vec<Atom> = array_adjoints.iter().map(|&adjoint| self.code.accumulator(adjoint)).collect();
        let Lambda { mut params, body: mut again } = self.code.copy(body);
        prepare::drop_traces(self.code, &mut again);
        self.active.include(Activity::of(pick(&params, &flags)));
        let active_rows = pick(&params[1 + shared..], &flags[1 + shared..]);
        let lent_params = self.code.vars_like(&lent);
        self.set_all(&arrays, &atoms(&lent_params));
        let mut row_of = |array| {
            let ty = self.code.ty(array).row();
            self.code.var(ty)
        };
        let row_seeds: Vec<Option<Var>> = output_seeds.iter().map(|seed| seed.map(&mut row_of)).collect();
        let seeds: Vec<_> = shared_seeds.iter().copied().chain(row_seeds.iter().map(|it| it.map(Atom::from))).collect();
        let gaps: Vec<bool> = results.iter().map(|&result| self.gaps.has(result)).collect();
        let back = self.there_and_back(&params, again, (&seeds, &gaps), |this, results| {
            [results[..shared].to_vec(), this.take_all(&[&arrays[..], &active_rows, &scalars].concat())].concat()
        });
        params.splice(1 + shared..1 + shared, lent_params);
        params.extend(row_seeds.into_iter().flatten());

        let mut empty_rows: Vec<Vec<Atom>> = active_inputs.iter().map(|&input| self.code.row_shape(input)).collect();
        empty_rows.resize(active_inputs.len() + scalars.len(), Vec::new());
        let result = |row: Type| if row.is_accumulator { row } else { row.stacked() };
        let types: Vec<Type> = self.code.types_of(&back.results).into_iter().map(result).collect();
        let op = Op::Map {
            count,
            accumulators: [self.operands_again(accumulators), lent].concat(),
            inputs: inputs.iter().chain(output_seeds.iter().flatten()).copied().collect(),
            body: Lambda { params, body: back },
            empty_rows,
        };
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
                _ => extreme_adjoints(self.code, input, neutral, results[at].into(), seed),
            };
            self.add_all(&[input, neutral], &adjoints);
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
        if may_be_gap { keep_gap(code, &[seed], product) } else { product }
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

/// The adjoints of the elements and of the neutral element for a minimum or a maximum. The first that equals it has all.
fn extreme_adjoints(code: &mut Code, elements: Atom, neutral: Atom, extreme: Atom, seed: Atom) -> [Atom; 2] {
    let (count, zero) = (code.size(elements, 0), code.number(seed, 0.0));
    let choose = |code: &mut Code, left, right, if_equal, otherwise| {
        let is_equal = code.scalar(ScalarOp::Equal, &[left, right]);
        code.scalar(ScalarOp::Select, &[is_equal, if_equal, otherwise])
    };
    let places = code.map_rows(&[elements], Vec::new(), |code, at, row| choose(code, row[0], extreme, at, count));
    let first = code.reduce(ScalarOp::Min, count, places);
    let winner = choose(code, neutral, extreme, count, first);
    let adjoint = code.map_rows(&[elements], Vec::new(), |code, at, _| choose(code, at, winner, seed, zero));
    [adjoint, choose(code, winner, count, seed, zero)]
}

//! Costs and sizes that depend on counts which are only known when the program runs.

use std::collections::BTreeMap;
use std::ops::{Add, AddAssign, Mul};

use crate::ir::{Atom, Var};

/// A number that is known when a sweep starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Count(Var),
    Axis(Var, usize),
}

/// A polynomial in extents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimate {
    pub fixed: f64,
    /// The coefficient of each product of extents, which are in order.
    pub terms: BTreeMap<Vec<Extent>, f64>,
}

impl From<f64> for Estimate {
    fn from(fixed: f64) -> Self {
        Self { fixed, terms: BTreeMap::new() }
    }
}

impl From<Extent> for Estimate {
    fn from(extent: Extent) -> Self {
        Self { fixed: 0.0, terms: BTreeMap::from([(vec![extent], 1.0)]) }
    }
}

impl Estimate {
    /// A count, unless it is a variable for which `is_known` doesn't hold.
    pub fn of_count(count: Atom, is_known: impl FnOnce(Var) -> bool) -> Option<Self> {
        match count {
            Atom::Constant(constant) => Some((constant.to_integer().max(0) as f64).into()),
            Atom::Var(var) => is_known(var).then(|| Extent::Count(var).into()),
        }
    }

    pub fn as_constant(&self) -> Option<f64> {
        self.terms.is_empty().then_some(self.fixed)
    }

    /// Its value if every extent is `guess`.
    pub fn at(&self, guess: f64) -> f64 {
        self.each_term().map(|(extents, factor)| factor * guess.powi(extents.len() as i32)).sum()
    }

    /// The same with another estimate in the place of each extent.
    pub fn substitute(&self, value: impl Fn(Extent) -> Self) -> Self {
        let term = |(extents, factor): (&[Extent], f64)| {
            extents.iter().fold(Self::from(factor), |product, &extent| &product * &value(extent))
        };
        self.each_term().map(term).fold(Self::default(), Add::add)
    }

    fn add_term(&mut self, mut extents: Vec<Extent>, factor: f64) {
        extents.sort_unstable();
        if extents.is_empty() {
            self.fixed += factor;
        } else if factor != 0.0 {
            *self.terms.entry(extents).or_default() += factor;
        }
    }

    fn each_term(&self) -> impl Iterator<Item = (&[Extent], f64)> {
        [(&[][..], self.fixed)].into_iter().chain(self.terms.iter().map(|(extents, &factor)| (&extents[..], factor)))
    }
}

impl AddAssign for Estimate {
    fn add_assign(&mut self, other: Self) {
        self.fixed += other.fixed;
        other.terms.into_iter().for_each(|(extents, factor)| self.add_term(extents, factor));
    }
}

impl Add for Estimate {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self += other;
        self
    }
}

impl Mul for &Estimate {
    type Output = Estimate;

    fn mul(self, other: Self) -> Estimate {
        let mut product = Estimate::default();
        for (these, left) in self.each_term() {
            other.each_term().for_each(|(those, right)| product.add_term([these, those].concat(), left * right));
        }
        product
    }
}

impl Mul<f64> for &Estimate {
    type Output = Estimate;

    fn mul(self, factor: f64) -> Estimate {
        self * &Estimate::from(factor)
    }
}

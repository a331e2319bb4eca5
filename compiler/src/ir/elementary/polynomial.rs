//! Short polynomials in place of power series.

use std::ops::RangeInclusive;

use super::formula::{Operand, Term};

/// Further terms of each series here are far below the last digit.
const SERIES_TERMS: i32 = 32;

pub fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// A polynomial with `count` coefficients that is close to a series wherever `x` is in `range`. `series` gives the
/// coefficient of each power.
pub fn approximate<'s>(x: Term<'s>, range: RangeInclusive<f64>, count: usize, series: impl Fn(i32) -> f64) -> Term<'s> {
    polynomial(x, &economise((0..SERIES_TERMS).map(series).collect(), range, count))
}

pub fn polynomial<'s>(x: Term<'s>, coefficients: &[f64]) -> Term<'s> {
    // The first coefficient has most of the value, so it is added last and rounds least.
    estrin(x, &coefficients[1..]) * x + coefficients[0]
}

/// Chebyshev economisation: each highest power gives way to the lower ones that differ least from it in the range.
fn economise(mut coefficients: Vec<f64>, range: RangeInclusive<f64>, count: usize) -> Vec<f64> {
    let (middle, radius) = ((range.end() + range.start()) / 2.0, (range.end() - range.start()) / 2.0);
    // These are the Chebyshev polynomials of the range, scaled so that each has a highest coefficient of 1.
    let mut monic = vec![vec![1.0], vec![-middle, 1.0]];
    for degree in 2..coefficients.len() {
        let weight = radius * radius / if degree == 2 { 2.0 } else { 4.0 };
        let at = |degree: usize, power: usize| monic[degree].get(power).copied().unwrap_or(0.0);
        let next = |power: usize| {
            let raised = power.checked_sub(1).map_or(0.0, |lower| at(degree - 1, lower));
            raised - middle * at(degree - 1, power) - weight * at(degree - 2, power)
        };
        monic.push((0..=degree).map(next).collect());
    }
    for degree in (count..coefficients.len()).rev() {
        let highest = coefficients.remove(degree);
        coefficients.iter_mut().zip(&monic[degree]).for_each(|(coefficient, part)| *coefficient -= highest * part);
    }
    coefficients
}

/// Estrin's scheme, whose steps wait for one another far less than Horner's.
fn estrin<'s>(x: Term<'s>, coefficients: &[f64]) -> Term<'s> {
    let (mut terms, mut power): (Vec<Term<'s>>, _) = (coefficients.iter().map(|it| it.beside(x)).collect(), x);
    while terms.len() > 1 {
        terms = terms.chunks(2).map(|pair| pair.get(1).map_or(pair[0], |&high| high * power + pair[0])).collect();
        if terms.len() > 1 {
            power = power * power;
        }
    }
    terms[0]
}

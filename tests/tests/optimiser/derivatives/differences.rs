//! The oracle for derivatives.
//!
//! An entry gives `y = f x`, its change `dy` along a random `dx`, and the adjoint `g` that the seed `y` gives `x`. The
//! change must be the model's central difference, and `g · dx` must be `y · dy`.
//!
//! The model alone decides whether an input is smooth enough for that, so the tolerances need no slack for the others.

use super::{ACTIVE, CONSTANT};
use crate::campaign::{Input, Judge, Model, Oracle};
use crate::generator::{parts, words};
use crate::value::Value;

const STEP: f64 = 1e-5;
/// These are shares of the largest number that the model saw. Two steps must agree far better than a derivative has to.
const BETWEEN_STEPS: f64 = 1e-8;
const OF_DIFFERENCES: f64 = 1e-6;
const OF_ROUNDING: f64 = 1e-9;
/// Beside a greater number, a wrong term would be within the tolerance.
const LARGEST: f64 = 1e3;

pub struct Differences;

fn numbers(values: &[Value]) -> Vec<f64> {
    values.iter().flat_map(|it| &it.bits).map(|&bits| f64::from_bits(bits)).collect()
}

fn largest(numbers: impl Iterator<Item = f64>) -> f64 {
    numbers.map(|it| if it.is_nan() { f64::INFINITY } else { it.abs() }).fold(0.0, f64::max)
}

/// The dot product, and that of the magnitudes.
fn dot(a: &[f64], b: &[f64]) -> (f64, f64) {
    a.iter().zip(b).fold((0.0, 0.0), |(sum, size), (a, b)| (sum + a * b, size + (a * b).abs()))
}

fn distant(what: &str, found: &[f64], expected: &[f64], tolerance: f64) -> Option<String> {
    let at = found.iter().zip(expected).position(|(a, b)| largest([a - b].into_iter()) > tolerance)?;
    Some(format!("{what} has {} at {at}, not {}", found[at], expected[at]))
}

fn shapes<'v>(values: impl IntoIterator<Item = &'v Value>) -> Vec<Vec<usize>> {
    values.into_iter().map(|it| it.shape.clone()).collect()
}

/// The positions in `ACTIVE` of the parts of `x`, which always has the first.
fn active(is_used: impl Fn(&str) -> bool) -> Vec<usize> {
    (0..ACTIVE.len()).filter(|&at| at == 0 || is_used(ACTIVE[at].0)).collect()
}

impl Oracle for Differences {
    fn parameters(&self) -> Vec<(String, String)> {
        ACTIVE.iter().map(|(name, ty)| (format!("d{name}"), ty.to_string())).collect()
    }

    /// The function gives only `f64`s, and the type of its result can't have a size that it binds.
    fn result(&self, name: &str, ty: &str) -> String {
        let (sizes, element) = parts(ty);
        let flat = (1..sizes.len()).fold(name.to_owned(), |it, _| format!("(flatten {it})"));
        match element {
            "f64" if sizes.iter().all(|size| size.len() == 1) => name.to_owned(),
            "f64" => format!("weigh {flat}"),
            _ if sizes.is_empty() => format!("f64.{element} ({name} % 7)"),
            _ => format!("weigh (map (\\x -> f64.{element} (x % 7)) {flat})"),
        }
    }

    fn entry(&self, body: &str) -> String {
        let used = active(|name| words(body).any(|word| word == name));
        let list =
            |show: fn((&str, &str)) -> String| Vec::from_iter(used.iter().map(|&at| show(ACTIVE[at]))).join(", ");
        let (x, dx) = (list(|it| it.0.to_owned()), list(|it| format!("d{}", it.0)));
        let pattern = list(|(name, ty)| format!("{name}: {ty}"));
        format!(" let f ({pattern}) =\n{body}\n let (y, dy) = jvp2 f ({x}) ({dx})\n in (y, dy, vjp f ({x}) y)")
    }

    fn judge(&self, model: &Model<'_>, input: &Input) -> Option<Judge> {
        let used = active(|name| model.parameters.iter().any(|it| it.0 == name));
        let direction = |at: usize| &input[CONSTANT.len() + ACTIVE.len() + at];
        let (y, record) = model.run(input)?;
        if !record.failures.is_empty() || record.has_tie || y.iter().any(|it| it.element != "f64") {
            return None;
        }
        let moved = |step: f64| {
            let mut input = input.clone();
            for &at in &used {
                let (x, dx) = (&mut input[CONSTANT.len() + at].bits, &direction(at).bits);
                x.iter_mut()
                    .zip(dx)
                    .for_each(|(x, &dx)| *x = (f64::from_bits(*x) + step * f64::from_bits(dx)).to_bits());
            }
            model.run(&input).filter(|it| it.1.choices == record.choices).map(|it| numbers(&it.0))
        };
        let central = |step: f64| {
            Some(Vec::from_iter(moved(step)?.iter().zip(moved(-step)?).map(|(a, b)| (a - b) / (2.0 * step))))
        };
        let (change, coarse, values) = (central(STEP)?, central(2.0 * STEP)?, numbers(&y));
        let scale = largest(change.iter().chain(&values).copied().chain([1.0, record.largest]));
        if scale > LARGEST || distant("", &change, &coarse, BETWEEN_STEPS * scale).is_some() {
            return None;
        }
        let dx: Vec<Value> = used.iter().map(|&at| direction(at).clone()).collect();
        Some(Box::new(move |outcome| {
            let found = match outcome {
                Ok(found) => found,
                Err(message) => return Some(format!("it fails, but must succeed: {message}")),
            };
            let (own, right) = (shapes(found), shapes(y.iter().chain(&y).chain(&dx)));
            if own != right {
                return Some(format!("the shapes are {own:?}, not {right:?}"));
            }
            let [own_y, dy, g] =
                [0..y.len(), y.len()..2 * y.len(), 2 * y.len()..found.len()].map(|it| numbers(&found[it]));
            let ((forward, forward_size), (reverse, reverse_size)) = (dot(&own_y, &dy), dot(&g, &numbers(&dx)));
            let size = scale * scale + forward_size + reverse_size.min(f64::MAX);
            distant("the value", &own_y, &values, OF_ROUNDING * scale)
                .or_else(|| distant("`jvp`", &dy, &change, OF_DIFFERENCES * scale))
                .or_else(|| distant("`vjp`, along `dx`,", &[reverse], &[forward], OF_ROUNDING * size))
        }))
    }
}

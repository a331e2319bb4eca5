//! Each function of two floats has one value wherever it runs, which is close to the true one and exact where it can be.

use fastrand::Rng;

use crate::routines::{TYPES, from_bits, to_bits};
use crate::server::Calls;
use crate::unchanged::assert_unchanged;
use crate::value::Value;

/// Checks `function` on every pair against the reference, from which it may be `bound` representable numbers away.
fn check(ty: &str, function: &str, reference: fn(f64, f64) -> f64, pairs: &[([f64; 2], u64)]) {
    let program = format!("entry main (xs: []{ty}) (ys: []{ty}) = map2 ({ty}.{function}) xs ys");
    let column = |at: usize| Value::new(ty, &[pairs.len()], pairs.iter().map(|it| to_bits(ty, it.0[at])));
    let calls = Calls::of_each(["main".to_owned()], vec![column(0), column(1)]);
    let (mut outcomes, explanation) = assert_unchanged(&program, &[calls], &[1]);
    assert!(explanation.contains(": vectors: "), "{explanation}");
    for (&(pair, bound), &found) in pairs.iter().zip(&outcomes.remove(0).unwrap()[0].bits) {
        let [x, y] = pair.map(|it| from_bits(ty, to_bits(ty, it)));
        let (expected, result) = (reference(x, y), from_bits(ty, found));
        let is_right = if expected.is_nan() { result.is_nan() } else { found.abs_diff(to_bits(ty, expected)) <= bound };
        assert!(is_right, "{ty}.{function} {x:e} {y:e} is {result:e}, not {expected:e}");
    }
}

/// Every pair of these, with either sign.
fn signed_pairs(xs: &[f64], ys: &[f64]) -> impl Iterator<Item = [f64; 2]> {
    let pairs = xs.iter().flat_map(move |&x| ys.iter().map(move |&y| (x, y)));
    pairs.flat_map(|(x, y)| [[x, y], [-x, y], [x, -y], [-x, -y]])
}

const SPECIAL: [f64; 3] = [0.0, f64::INFINITY, f64::NAN];
const EDGES: [f64; 14] = [
    5e-324,
    1e-160,
    1e-45,
    1e-38,
    0.5,
    1.0,
    2.0,
    3.0,
    5.0,
    4_194_305.0,
    16_777_215.0,
    3.4e38,
    4_503_599_627_370_497.0,
    f64::MAX,
];

/// Pairs with a zero, an infinity or a NaN, whose results are exact, and others that may be `bound` out.
fn common_pairs(bound: u64) -> Vec<([f64; 2], u64)> {
    let special = signed_pairs(&SPECIAL, &EDGES).chain(signed_pairs(&EDGES, &SPECIAL));
    let mut random = Rng::with_seed(5);
    let mut number = |spread: f64| (random.f64() - 0.5) * (random.f64() * spread).exp();
    let usual = [1.0, 3.0, 30.0].repeat(1000).into_iter().map(|spread| [number(spread), number(spread)]);
    let exact = special.chain(signed_pairs(&SPECIAL, &SPECIAL)).map(|it| (it, 0));
    exact.chain(signed_pairs(&EDGES, &EDGES).chain(usual).map(|it| (it, bound))).collect()
}

#[test]
fn powers() {
    for (ty, digits, range) in [("f32", 24, 150), ("f64", 53, 1075)] {
        let (mut random, mut pairs) = (Rng::with_seed(6), common_pairs(1));
        for _ in 0..3000 {
            // The result is anywhere from zero to infinity.
            let x = random.f64() * 3.0;
            let y = (2.0 * random.f64() - 1.0) * f64::from(range) / x.log2();
            pairs.extend([([x, y], 1), ([-x, y.round()], 1), ([x, 0.0], 0), ([-x, 1.0], 0), ([1.0, y], 0)]);
        }
        pairs.extend((1 - range..range).map(|power| ([2.0, power.into()], 0)));
        for base in (2..300).map(f64::from) {
            let odd_part = base / f64::from(1 << (base as u32).trailing_zeros());
            for power in (1..30).filter(|&it| odd_part.powi(it) < 2f64.powi(digits)).map(f64::from) {
                pairs.extend(
                    [[base, power], [-base, power], [base / 64.0, power], [base * base, power / 2.0]].map(|it| (it, 0)),
                );
            }
        }
        check(ty, "**", f64::powf, &pairs);
    }
}

#[test]
fn angles() {
    for ty in TYPES {
        let diagonals = EDGES.iter().flat_map(|it| signed_pairs(std::slice::from_ref(it), std::slice::from_ref(it)));
        check(ty, "atan2", f64::atan2, &Vec::from_iter(diagonals.map(|it| (it, 0)).chain(common_pairs(2))));
    }
}

#[test]
fn hypotenuses() {
    for ty in TYPES {
        let triples = (2..200).map(f64::from).map(|it| ([it * it - 1.0, 2.0 * it], 0));
        check(ty, "hypot", f64::hypot, &Vec::from_iter(triples.chain(common_pairs(1))));
    }
}

#[test]
fn a_power_is_the_same_whether_or_not_the_exponent_is_known() {
    let mut random = Rng::with_seed(3);
    for ty in ["f16", "f32", "f64"] {
        let exponents = ["2", "3", "4", "5", "-1", "0.5"];
        let same = |y| format!("same (x ** ({y})) (x ** opaque ({y}))");
        let program = format!(
            "def same (a: {ty}) b = {ty}.to_bits a == {ty}.to_bits b || {ty}.isnan a && {ty}.isnan b\n\
             entry main (bits: []u64) = all (\\b -> let x = {ty}.from_bits (u{}.u64 b) in same (x ** 2) (x * x) && {}) bits",
            &ty[1..],
            exponents.map(same).join(" && ")
        );
        let bits = Value::new("u64", &[50_000], (0..50_000).map(|_| random.u64(..)));
        let (outcomes, _) = assert_unchanged(&program, &[Calls::of_each(["main".into()], vec![bits])], &[1]);
        assert_eq!(outcomes, [Ok(vec![Value::new("bool", &[], [1])])], "{ty}");
    }
}

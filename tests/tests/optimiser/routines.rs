//! Each function of floats has one value wherever it runs, which is close to the true one and exact where it can be.

use fastrand::Rng;

use crate::server::{Calls, INSTRUCTION_SETS, Server, Setting};
use crate::unchanged::{assert_unchanged, compile, run};
use crate::value::Value;

type Reference = fn(f64) -> f64;

/// Our own, each with how many representable numbers its result may be from the reference's.
const FUNCTIONS: [(&str, Reference, u64); 15] = [
    ("exp", f64::exp, 1),
    ("log", f64::ln, 1),
    ("log2", f64::log2, 2),
    ("log10", f64::log10, 3),
    ("sin", f64::sin, 2),
    ("cos", f64::cos, 2),
    ("tan", f64::tan, 4),
    ("tanh", f64::tanh, 3),
    ("cbrt", f64::cbrt, 1),
    ("log1p", f64::ln_1p, 1),
    ("asin", f64::asin, 2),
    ("acos", f64::acos, 1),
    ("atan", f64::atan, 1),
    ("sinh", f64::sinh, 3),
    ("cosh", f64::cosh, 2),
];
pub const TYPES: [&str; 2] = ["f32", "f64"];

pub fn to_bits(ty: &str, number: f64) -> u64 {
    if ty == "f32" { (number as f32).to_bits().into() } else { number.to_bits() }
}

pub fn from_bits(ty: &str, bits: u64) -> f64 {
    if ty == "f32" { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// A program with the entry `NAME_TYPE` for each function, which maps it over an array.
fn maps(names: &[&str]) -> String {
    let entry = |ty: &str, name: &str| format!("entry {name}_{ty} (xs: []{ty}) = map {ty}.{name} xs\n");
    TYPES.iter().flat_map(|ty| names.iter().map(|name| entry(ty, name))).collect()
}

fn calls(ty: &str, names: &[&str], arguments: &[f64]) -> Calls {
    let given = Value::new(ty, &[arguments.len()], arguments.iter().map(|&it| to_bits(ty, it)));
    Calls::of_each(names.iter().map(|name| format!("{name}_{ty}")), vec![given])
}

/// What a function gives for each argument, on the JIT.
fn results(ty: &str, name: &str, arguments: &[f64]) -> Vec<f64> {
    let outcome = run(&compile(&maps(&[name]), "jit"), &[calls(ty, &[name], arguments)], Setting::PLAIN).remove(0);
    outcome.unwrap()[0].bits.iter().map(|&bits| from_bits(ty, bits)).collect()
}

fn arguments() -> Vec<f64> {
    let mut random = Rng::with_seed(1);
    let mut all = vec![0.0, 1.0, f64::NAN, f64::INFINITY, f64::MAX, f64::MIN_POSITIVE, 5e-324, 1e-45, 1e-38, 3.4e38];
    all.extend([88.72, 88.73, 103.9, 104.0, 709.78, 709.79, 745.1, 745.2, 1e6, 1e22]);
    all.extend((1..400).map(|quarters| f64::from(quarters * quarters) * std::f64::consts::FRAC_PI_2));
    for _ in 0..1000 {
        all.extend([f64::from_bits(random.u64(..)), f32::from_bits(random.u32(..)).into()]);
        all.extend([0.01, 2.0, 10.0, 110.0, 750.0, 2e6].map(|limit| random.f64() * limit));
        all.push(1.0 + (random.f64() - 0.5) / 100.0);
    }
    all.into_iter().flat_map(|it| [it, -it]).collect()
}

#[test]
fn errors_are_small_and_the_same_in_lanes_and_outside() {
    let (names, arguments) = (FUNCTIONS.map(|it| it.0), arguments());
    let (outcomes, explanation) = assert_unchanged(&maps(&names), &TYPES.map(|ty| calls(ty, &names, &arguments)), &[1]);
    assert_eq!(explanation.matches(": vectors: ").count(), 2 * FUNCTIONS.len(), "{explanation}");
    let mut outcomes = outcomes.into_iter();
    for ty in TYPES {
        for ((name, reference, bound), outcome) in FUNCTIONS.into_iter().zip(&mut outcomes) {
            for (&argument, &found) in arguments.iter().zip(&outcome.unwrap()[0].bits) {
                let (x, y) = (from_bits(ty, to_bits(ty, argument)), from_bits(ty, found));
                let (exact, expected) = (reference(x), to_bits(ty, reference(x)));
                let is_special = [0.0, 1.0].contains(&x.abs()) && exact.fract() == 0.0
                    || x.is_infinite()
                    || from_bits(ty, expected).is_infinite();
                let is_close = found.abs_diff(expected) <= if is_special { 0 } else { bound };
                assert!(
                    if exact.is_nan() { y.is_nan() } else { is_close },
                    "{ty}.{name} {x:e} is {y:e}, not {exact:e}"
                );
            }
        }
    }
}

/// Rust has neither function, so the expected values are from a calculation with 50 digits.
#[test]
fn error_functions_are_close_and_the_same_in_lanes_and_outside() {
    const CASES: [[f64; 3]; 12] = [
        [0.0, 0.0, 1.0],
        [9.536_743_164_062_5e-07, 1.076_106_230_826_540_4e-06, 0.999_998_923_893_769_2],
        [0.25, 0.276_326_390_168_236_96, 0.723_673_609_831_763_1],
        [-0.75, -0.711_155_633_653_515_1, 1.711_155_633_653_515_2],
        [1.0, 0.842_700_792_949_714_9, 0.157_299_207_050_285_13],
        [-1.5, -0.966_105_146_475_310_8, 1.966_105_146_475_310_8],
        [2.375, 0.999_217_061_782_108_9, 0.000_782_938_217_891_119_2],
        [3.5, 0.999_999_256_901_627_6, 7.430_983_723_414_128e-07],
        [5.25, 0.999_999_999_999_886_9, 1.131_031_326_688_715_4e-13],
        [8.5, 1.0, 2.762_324_071_333_771_6e-33],
        [-9.0, -1.0, 2.0],
        [25.5, 1.0, 8.801_662_690_727_95e-285],
    ];
    let names = ["erf", "erfc"];
    let arguments: Vec<f64> = CASES.iter().map(|it| it[0]).chain(arguments()).collect();
    let (outcomes, _) = assert_unchanged(&maps(&names), &TYPES.map(|ty| calls(ty, &names, &arguments)), &[1]);
    for (ty, outcomes) in TYPES.into_iter().zip(outcomes.chunks(2)) {
        let found = [0, 1].map(|at| &outcomes[at].as_ref().unwrap()[0].bits);
        for (at, &[x, erf, erfc]) in CASES.iter().enumerate() {
            for (found, expected) in found.iter().zip([erf, erfc]) {
                let bound = if expected.fract() == 0.0 { 0 } else { 3 };
                assert!(found[at].abs_diff(to_bits(ty, expected)) <= bound, "{ty} at {x} is not {expected:e}");
            }
        }
        let epsilon = from_bits(ty, to_bits(ty, 1.0) + 1) - 1.0;
        for (at, x) in arguments.iter().enumerate() {
            let sum = from_bits(ty, found[0][at]) + from_bits(ty, found[1][at]);
            assert!(if x.is_nan() { sum.is_nan() } else { (sum - 1.0).abs() <= 4.0 * epsilon }, "{ty} at {x:e}: {sum}");
        }
    }
}

/// Both we and the C compiler work out functions of constants, and GCC fuses products unless it is told not to.
#[test]
fn a_constant_argument_gives_the_same_bits() {
    let functions = "exp log log2 log10 sin cos tan tanh cbrt log1p asin acos atan sinh cosh asinh atanh gamma lgamma \
                     erf erfc hypot(0.3) atan2(0.3)";
    let (mut random, mut program, mut groups) = (Rng::with_seed(2), String::new(), Vec::new());
    for ty in TYPES {
        let numbers: Vec<f64> = (0..12).map(|_| from_bits(ty, to_bits(ty, random.f64()))).collect();
        let powers = ["(** 2)", "(** (-1))", "(2 **)", "(10 **)", "(** 0.5)", "(** 3)", "(** 4)"].map(str::to_owned);
        let all: Vec<String> = functions.split_whitespace().map(|it| format!("{ty}.{it}")).chain(powers).collect();
        let row = |it: &String| Vec::from_iter(numbers.iter().map(|x| format!("({it}) {x:?}{ty}"))).join(", ");
        let folded = Vec::from_iter(all.iter().map(|it| format!("[{}]", row(it)))).join(", ");
        let mapped = Vec::from_iter(all.iter().map(|it| format!("map ({it}) xs"))).join(", ");
        program +=
            &format!("entry folded_{ty} (_: []{ty}) = [{folded}]\nentry mapped_{ty} (xs: []{ty}) = [{mapped}]\n");
        groups.push(calls(ty, &["folded", "mapped"], &numbers));
    }
    let (in_c, on_jit) = (Server::with_flags(&program, "c", "-O2").unwrap(), compile(&program, "jit"));
    let expected = run(&on_jit, &groups, Setting::PLAIN);
    assert!(expected.chunks(2).all(|pair| pair[0].is_ok() && pair[0] == pair[1]), "{expected:x?}");
    for instruction_set in INSTRUCTION_SETS {
        assert_eq!(run(&in_c, &groups, Setting { instruction_set, ..Setting::PLAIN }), expected, "{instruction_set}");
    }
}

#[test]
fn results_are_exact_where_they_can_be() {
    let check = |ty: &str, name: &str, cases: Vec<(f64, f64)>| {
        let (arguments, expected): (Vec<f64>, Vec<f64>) = cases.into_iter().unzip();
        assert_eq!(results(ty, name, &arguments), expected, "{ty}.{name}");
    };
    for (ty, tens, twos, root) in [("f32", -37..=38, -149..=127, 256), ("f64", -307..=308, -1074..=1023, 200_000)] {
        let power_of_two = |it: i32| 2f64.powi(it / 2) * 2f64.powi(it - it / 2);
        check(ty, "log10", tens.map(|it| (format!("1e{it}").parse().unwrap(), it.into())).collect());
        check(ty, "log2", twos.clone().map(|it| (power_of_two(it), it.into())).collect());
        let powers = twos.filter(|it| it % 3 == 0).map(|it| power_of_two(it / 3));
        check(ty, "cbrt", (-root..root).map(f64::from).chain(powers).map(|it| (it * it * it, it)).collect());
        let turns = |values: [f64; 4]| (-9..9).map(move |it: i32| (it.into(), values[it.rem_euclid(4) as usize]));
        check(ty, "sinpi", turns([0.0, 1.0, 0.0, -1.0]).map(|(it, y): (f64, _)| (it / 2.0, y)).collect());
        check(ty, "cospi", turns([1.0, 0.0, -1.0, 0.0]).map(|(it, y): (f64, _)| (it / 2.0, y)).collect());
        check(ty, "tanpi", vec![(0.0, 0.0), (0.25, 1.0), (0.75, -1.0), (1.0, 0.0), (-1.25, -1.0)]);
    }
}

/// Otherwise the logarithm of the least of some numbers might not be the least of their logarithms.
#[test]
fn neighbouring_arguments_keep_their_order() {
    let mut random = Rng::with_seed(4);
    for (ty, limit) in [("f32", 126), ("f64", 1022)] {
        // The formulas go from one power of two to the next at these.
        let of_exp = (-limit..limit).map(|it| (f64::from(it) + 0.5) * std::f64::consts::LN_2);
        let of_log = (-limit..limit).map(|it| 2f64.powi(it) * std::f64::consts::SQRT_2);
        let starts = of_exp.chain(of_log).chain((0..2000).map(|_| random.f64() * 8.0 - 4.0));
        let around = |start: f64| (0..16).map(move |step| from_bits(ty, to_bits(ty, start) + step - 8));
        let mut arguments: Vec<f64> = starts.flat_map(around).collect();
        arguments.sort_by(f64::total_cmp);
        for name in ["exp", "log", "log2", "log10", "cbrt"] {
            let found = results(ty, name, &arguments);
            let fall = found.windows(2).position(|pair| pair[1] < pair[0]);
            assert_eq!(fall.map(|at| arguments[at]), None, "{ty}.{name}");
        }
    }
}

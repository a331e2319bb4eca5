//! The vector routines stay close to the C library, and agree with it on special values.

use fastrand::Rng;

use crate::server::{Calls, INSTRUCTION_SETS, Server, Value};

type Reference = fn(f64) -> f64;

/// Each, with how many representable numbers its result may be from the reference's.
const FUNCTIONS: [(&str, Reference, u64); 8] = [
    ("exp", f64::exp, 1),
    ("log", f64::ln, 1),
    ("log2", f64::log2, 2),
    ("log10", f64::log10, 3),
    ("sin", f64::sin, 2),
    ("cos", f64::cos, 2),
    ("tan", f64::tan, 3),
    ("tanh", f64::tanh, 3),
];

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
fn errors_are_small_and_the_same_on_every_instruction_set() {
    let (types, arguments) = (["f32", "f64"], arguments());
    let entry = |ty: &str, name: &str| format!("entry {name}_{ty} (xs: []{ty}) = map {ty}.{name} xs\n");
    let server = Server::optimised(&types.map(|ty| FUNCTIONS.map(|it| entry(ty, it.0)).concat()).concat());
    assert_eq!(server.explanation.matches(": vectors: ").count(), 2 * FUNCTIONS.len(), "{}", server.explanation);
    let jit = server.on_jit("");
    for ty in types {
        let to_bits = |number: f64| if ty == "f32" { (number as f32).to_bits().into() } else { number.to_bits() };
        let from_bits = |bits: u64| if ty == "f32" { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        let given = Value::new(ty, &[arguments.len()], arguments.iter().map(|&it| to_bits(it)));
        let calls =
            [Calls { entries: FUNCTIONS.map(|it| format!("{}_{ty}", it.0)).into(), arguments: vec![given.clone()] }];
        let [outcomes, others @ ..] = INSTRUCTION_SETS.map(|set| server.run(&calls, set, 1));
        assert!(others.iter().all(|it| *it == outcomes), "the instruction sets differ on {ty}");
        assert!(INSTRUCTION_SETS.iter().all(|set| jit.run(&calls, set, 1) == outcomes), "the JIT differs on {ty}");
        for ((name, reference, bound), outcome) in FUNCTIONS.into_iter().zip(outcomes) {
            for (&argument, &found) in given.bits.iter().zip(&outcome.unwrap()[0].bits) {
                let (x, y) = (from_bits(argument), from_bits(found));
                let (exact, expected) = (reference(x), to_bits(reference(x)));
                let is_special = [0.0, 1.0].contains(&x.abs()) && exact.fract() == 0.0
                    || x.is_infinite()
                    || from_bits(expected).is_infinite();
                let is_close = found.abs_diff(expected) <= if is_special { 0 } else { bound };
                assert!(
                    if exact.is_nan() { y.is_nan() } else { is_close },
                    "{ty}.{name} {x:e} is {y:e}, not {exact:e}"
                );
            }
        }
    }
}

//! Seeded random loops. `RANDOM_LOOPS=10..50` tries those seeds instead.

use bindgen_fut_tests::{assert_says, scratch, write};
use fastrand::Rng;

use crate::generator::{Generator, PARAMETERS, parts};
use crate::grammar::PRELUDE;
use crate::server::{Calls, Server, Value};

const ENTRIES: usize = 12;
/// Each has `n`, `m` and `k`.
const SIZES: [(usize, usize, i64); 9] = [
    (0, 3, 1),
    (1, 1, 0),
    (7, 17, -3),
    (17, 0, 9),
    (64, 7, 63),
    (65, 33, 64),
    (130, 9, 100),
    (300, 2, 200),
    (5, 130, 4),
];

fn arguments(random: &mut Rng, (n, m, k): (usize, usize, i64)) -> Vec<Value> {
    let argument = |&(name, ty): &(&str, &str)| {
        let (sizes, element) = parts(ty);
        let shape: Vec<usize> = sizes.iter().map(|&size| if size == "n" { n } else { m }).collect();
        let bits = |_: usize| match element {
            _ if name == "k" => k as u64,
            "f32" => (f32::from(random.i8(..)) / 4.0).to_bits().into(),
            _ if random.u32(..8) == 0 => random.u64(..),
            _ => random.i64(-20..100) as u64,
        };
        Value::new(element, &shape, (0..shape.iter().product()).map(bits))
    };
    PARAMETERS.iter().map(argument).collect()
}

/// Gives what `--explain` said, and how many calls failed.
fn try_seed(seed: usize) -> (String, usize) {
    let (numbers, mut generator) = (seed * ENTRIES..(seed + 1) * ENTRIES, Generator::new(seed as u64));
    let program = PRELUDE.to_owned() + &numbers.clone().map(|number| generator.entry(number)).collect::<String>();
    let copy = scratch("random-loops").join(format!("{seed}.fut"));
    write(&copy, &program);
    println!("trying {}", copy.display());
    let (entries, mut random) = (numbers.map(|it| format!("e{it}")).collect::<Vec<_>>(), Rng::with_seed(seed as u64));
    let calls = SIZES.map(|sizes| Calls { entries: entries.clone(), arguments: arguments(&mut random, sizes) });
    let server = Server::optimised(&program);
    let failures = server.assert_unchanged(&calls, &[1, 3]).iter().filter(|it| it.is_err()).count();
    (server.explanation, failures)
}

#[test]
fn results_and_failures_equal_the_unoptimised_ones() {
    if let Ok(seeds) = std::env::var("RANDOM_LOOPS") {
        let (first, end) = seeds.split_once("..").expect("RANDOM_LOOPS is FIRST..END");
        let seeds = first.parse().unwrap()..end.parse().unwrap();
        let failed: Vec<usize> = seeds.filter(|&seed| std::panic::catch_unwind(|| try_seed(seed)).is_err()).collect();
        return assert_eq!(failed, [0; 0]);
    }
    let (explanation, failures): (String, Vec<usize>) = (0..3).map(try_seed).unzip();
    assert!(failures.iter().sum::<usize>() > 0);
    let reached = [
        "vectors: ",
        "borders apart from the interior",
        "inner loops in each lane",
        "gathers",
        "one lane at a time",
        "tiles: ",
        "its own bins",
        "its own rows",
        "a pass that totals",
        "fused with",
        "computed where they are read",
        "computed once",
    ];
    assert_says(&explanation, &reached);
}

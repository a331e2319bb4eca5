//! Seeded random loops. `RANDOM_LOOPS=10..50` tries those seeds instead.

use std::ops::Range;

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

/// A program, less the entries that are not wanted, and its calls.
fn program_of(seed: usize, is_wanted: impl Fn(&str) -> bool) -> (String, [Calls; SIZES.len()]) {
    let (numbers, mut generator) = (seed * ENTRIES..(seed + 1) * ENTRIES, Generator::new(seed as u64));
    let entries = numbers.map(|number| (format!("e{number}"), generator.entry(number)));
    let (entries, texts): (Vec<_>, String) = entries.filter(|(_, text)| is_wanted(text)).unzip();
    let (program, mut random) = (PRELUDE.to_owned() + &texts, Rng::with_seed(seed as u64));
    let copy = scratch("random-loops").join(format!("{seed}-{}.fut", entries.len()));
    write(&copy, &program);
    println!("trying {}", copy.display());
    (program, SIZES.map(|sizes| Calls { entries: entries.clone(), arguments: arguments(&mut random, sizes) }))
}

/// Gives what `--explain` said, and how many calls failed.
fn try_seed(seed: usize) -> (String, usize) {
    let (program, calls) = program_of(seed, |_| true);
    let server = Server::optimised(&program);
    let failures = server.assert_unchanged(&calls, &[1, 3]).iter().filter(|it| it.is_err()).count();
    (server.explanation, failures)
}

fn chosen_seeds() -> Option<Range<usize>> {
    let seeds = std::env::var("RANDOM_LOOPS").ok()?;
    let (first, end) = seeds.split_once("..").expect("RANDOM_LOOPS is FIRST..END");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

fn assert_all_pass<T>(seeds: Range<usize>, attempt: fn(usize) -> T) {
    let failed: Vec<usize> = seeds.filter(|&seed| std::panic::catch_unwind(|| attempt(seed)).is_err()).collect();
    assert_eq!(failed, [0; 0]);
}

#[cfg(feature = "upstream")]
#[test]
fn kernels_give_the_unoptimised_results() {
    assert_all_pass(chosen_seeds().unwrap_or(0..1), |seed| {
        // The scatters here write to one place twice, and on a GPU either may win.
        let (program, calls) = program_of(seed, |entry| !entry.contains("scatter"));
        Server::assert_unchanged_on_opencl(&program, &calls);
    });
}

#[test]
fn results_and_failures_equal_the_unoptimised_ones() {
    if let Some(seeds) = chosen_seeds() {
        return assert_all_pass(seeds, try_seed);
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

//! Random loops of every kind, in C and on the JIT, against the same program unoptimised.

mod grammar;

use std::ops::Range;

use bindgen_fut_tests::{assert_says, scratch, write};
use fastrand::Rng;

use self::grammar::{FAILING, PRELUDE, RESULTS, RULES, SOURCES};
use crate::generator::{Generator, Grammar, Rule, is_float, owned, parts};
use crate::server::Calls;
use crate::value::Value;
use crate::{seeds, unchanged};

/// Those of every entry, which also has the sizes `n` and `m`.
const PARAMETERS: [(&str, &str); 9] = [
    ("k", "i64"),
    ("xs", "[n]i32"),
    ("ys", "[n]f32"),
    ("bs", "[n]u8"),
    ("zs", "[m]i64"),
    ("ws", "[m]i32"),
    ("a", "[n][m]i32"),
    ("b", "[m][n]f32"),
    ("c", "[m][n]i32"),
];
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

fn grammar() -> Grammar {
    Grammar {
        parameters: owned(&PARAMETERS),
        integers: &["i8", "u8", "i16", "u16", "i32", "i32", "i32", "u32", "i64", "u64"],
        floats: &["f32", "f32", "f64"],
        sizes: &["n", "m"],
        rules: RULES.iter().collect(),
        sources: SOURCES,
        steps: Vec::new(),
        convert: |name, from, to| match to {
            "bool" => format!("{name} > 5{from}"),
            // Floats stay small enough never to overflow.
            _ if is_float(to) => format!("{to}.i8 (i8.{from} {name})"),
            _ => format!("{to}.{from} {name}"),
        },
        body_depth: 2,
        ascribes: true,
    }
}

/// Its first result comes from the rule with this number, so that a run of numbers has them all.
fn entry(generator: &mut Generator<'_>, number: usize) -> String {
    let loops = RULES.iter().filter(|rule| rule.loops > 0 && !rule.text.contains("@J"));
    let firsts: Vec<&Rule> = loops.chain(RESULTS).chain(FAILING).collect();
    generator.begin_entry();
    // Neighbours in the grammar are alike, and each program should have a mix.
    let first = generator.fill(firsts[number * 211 % firsts.len()].text, &mut Vec::new(), 2);
    let ty = generator.pick(&["[n]", "[n]", "[m]", "[n][m]"]).to_owned() + generator.numeric_type();
    let second = generator.by_rule(&ty, 2);
    let body = generator.end_with(&format!("{{first = {first},\n   second = {second}}}"));
    let parameters: String = PARAMETERS.iter().map(|(name, ty)| format!(" ({name}: {ty})")).collect();
    format!("entry e{number} [n][m]{parameters} =\n{body}\n")
}

/// A program, less the entries that are not wanted, and its calls.
fn program_of(seed: u64, is_wanted: impl Fn(&str) -> bool) -> (String, [Calls; SIZES.len()]) {
    let (grammar, first) = (grammar(), seed as usize * ENTRIES);
    let mut generator = Generator::new(&grammar, seed);
    let entries = (first..first + ENTRIES).map(|number| (format!("e{number}"), entry(&mut generator, number)));
    let (entries, texts): (Vec<_>, String) = entries.filter(|(_, text)| is_wanted(text)).unzip();
    let (program, mut random) = (PRELUDE.to_owned() + &texts, Rng::with_seed(seed));
    let copy = scratch("random-loops").join(format!("{seed}-{}.fut", entries.len()));
    write(&copy, &program);
    println!("trying {}", copy.display());
    (program, SIZES.map(|sizes| Calls::of_each(entries.clone(), arguments(&mut random, sizes))))
}

/// Gives what `--explain` said, and how many calls failed.
fn try_seed(seed: u64) -> (String, usize) {
    let (program, calls) = program_of(seed, |_| true);
    let (outcomes, explanation) = unchanged::assert_unchanged(&program, &calls, &[1, 3]);
    (explanation, outcomes.iter().filter(|it| it.is_err()).count())
}

fn assert_all_pass<T>(seeds: Range<u64>, attempt: fn(u64) -> T) {
    let failed: Vec<u64> = seeds.filter(|&seed| std::panic::catch_unwind(|| attempt(seed)).is_err()).collect();
    assert_eq!(failed, [0; 0]);
}

#[cfg(feature = "upstream")]
#[test]
fn kernels_give_the_unoptimised_results() {
    assert_all_pass(seeds::chosen().unwrap_or(0..1), |seed| {
        // The scatters here write to one place twice, and on a GPU either may win.
        let (program, calls) = program_of(seed, |entry| !entry.contains("scatter"));
        unchanged::assert_unchanged_on_opencl(&program, &calls);
    });
}

#[test]
fn results_and_failures_equal_the_unoptimised_ones() {
    if let Some(seeds) = seeds::chosen() {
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

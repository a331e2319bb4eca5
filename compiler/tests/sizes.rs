//! Long matches, wide records and long literals: their C grows in proportion, in short functions, and is right.

use std::fs;
use std::path::Path;
use std::process::Command;

use bindgen_fut_compiler::{Backend, Library, Options, compile};

/// A program whose `main` takes two `i64`s, and what that gives for some of them.
struct Sample {
    program: String,
    calls: Vec<([i64; 2], i64)>,
}

const MAIN: &str = "entry main (x: i64) (y: i64) : i64 =";

fn joined(count: i64, separator: &str, item: impl Fn(i64) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn match_of_constants(count: i64) -> Sample {
    let cases = joined(count, "\n", |at| format!("case ({}, {}) -> {}", at / 100, at % 100 * 3, at * at));
    let found = [0, count / 3, count - 1].map(|at| ([at / 100, at % 100 * 3], at * at));
    let calls = [&found[..], &[([0, 1], -1), ([-1, 0], -1), ([count, 0], -1)]].concat();
    Sample { program: format!("{MAIN} match (x, y)\n{cases} case _ -> -1"), calls }
}

fn match_in_a_loop(count: i64) -> Sample {
    let cases = joined(count, "\n", |at| format!("case {at} -> sum + y * {at} + 1"));
    let program = format!("{MAIN} loop sum = 0 for i < x do match i\n{cases} case _ -> sum");
    Sample { program, calls: vec![([count + 5, 2], count * count)] }
}

fn record(count: i64) -> Sample {
    let fields = joined(count, ", ", |at| format!("f{at}: i64"));
    let made = joined(count, ",\n", |at| format!("f{at} = x + {at}"));
    let rotated = joined(count, ",\n", |at| format!("f{at} = v.f{} + 1", (at + 1) % count));
    let program = format!(
        "type r = {{{fields}}}
         def make (x: i64) : r = {{{made}}}
         def rotate (v: r) : r = {{{rotated}}}
         entry turn (vs: []r) = map rotate vs
         {MAIN} let v = (opaque (map make (iota 40)))[x] in (loop v = rotate v for _i < y do rotate v).f0"
    );
    Sample { program, calls: vec![([7, 2], 7 + 3 + 3), ([39, count - 1], 39 + count)] }
}

fn literal(count: i64) -> Sample {
    let rows = joined(count, ",\n", |at| format!("([x * {at}, {at} / y], if x > {at} then y else 0)"));
    let program = format!("{MAIN} let (row, more) = (opaque [{rows}])[x] in row[0] + row[1] + more");
    Sample { program, calls: [0, count - 1].map(|at| ([at, 3], at * at + at / 3)).into() }
}

fn library(sample: &Sample) -> Library {
    let options = Options { backend: Backend::C, ..Options::default() };
    compile(Path::new("main.fut"), &[("main.fut", &*sample.program)], &options).result.unwrap()
}

fn lines_of_longest_function(library: &Library) -> usize {
    let functions = library.source.split("\n}\n").map(|text| text.rsplit("\nstatic ").next().unwrap());
    functions.map(|text| text.lines().filter(|line| line.ends_with(';')).count()).max().unwrap()
}

fn run(name: &str, sample: &Sample, library: &Library) {
    let call = |&([x, y], out): &([i64; 2], i64)| {
        format!("if (futhark_entry_main(ctx, &out, {x}, {y}) || out != {out}) return 1;\n")
    };
    let client = format!(
        "int main(void) {{ int64_t out; struct futhark_context *ctx = futhark_context_new(futhark_context_config_new());\n\
         {}return 0; }}\n",
        sample.calls.iter().map(call).collect::<String>()
    );
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(program.with_extension("c"), library.source.clone() + &client).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-o"])
        .arg(&program)
        .arg(program.with_extension("c"));
    assert!(cc.args(["-lm", "-pthread"]).status().unwrap().success());
    assert!(Command::new(program).status().unwrap().success());
}

/// Gives the library for `count`, having compared it with that for half as many.
fn check(name: &str, sample: fn(i64) -> Sample, count: i64) -> Library {
    let [short, long] = [count / 2, count].map(|count| library(&sample(count)));
    assert!(long.source.len() < short.source.len() * 5 / 2, "{} against {}", long.source.len(), short.source.len());
    assert!(lines_of_longest_function(&long) < 4100, "{}", lines_of_longest_function(&long));
    run(name, &sample(count), &long);
    long
}

#[test]
fn a_match_of_constants_is_tables() {
    assert!(lines_of_longest_function(&check("match_of_constants", match_of_constants, 50_000)) < 300);
}

#[test]
fn a_match_of_expressions_is_shallow() {
    let library = check("match_in_a_loop", match_in_a_loop, 3000);
    assert!(!library.source.contains("goto past"), "branches nest so deeply that they have no braces");
}

#[test]
fn a_wide_record_passes_through_functions_loops_and_maps() {
    check("record", record, 500);
}

#[test]
fn a_long_literal_is_built_in_parts() {
    check("literal", literal, 2000);
}

//! `jvp` and `vjp` of random programs, against finite differences of the model and against each other.

mod differences;

use fastrand::Rng;

use self::differences::Differences;
use crate::campaign::{Sizes, Suite};
use crate::common::{self, NESTS, READS, VIEWS};
use crate::generator::{Grammar, Rule, Step, owned, rule, step};
use crate::updates::UPDATES;

/// The function's input is made of those that it uses. Only `ys` has zeros, which products treat apart.
const ACTIVE: [(&str, &str); 6] =
    [("s", "f64"), ("xs", "[n]f64"), ("ys", "[n]f64"), ("ws", "[m]f64"), ("a", "[n][m]f64"), ("ps", "[n][3]f64")];
const CONSTANT: [(&str, &str); 4] = [("n", "i64"), ("m", "i64"), ("k", "i64"), ("cs", "[n]f64")];

const PRELUDE: &str = "\
def affine (a: f64, b: f64) (c: f64, d: f64) = (a * c, b * c + d)
def flagged (f: bool, a: f64) (g: bool, b: f64) = (f || g, if g then b else a + b)
def either (a: f64) (b: f64) = a + b - a * b
def damp (x: f64) (i: i64) : f64 = if i <= 0 then x else f64.sin x * damp (x + 0.5) (i - 1)
def weigh [n] (xs: [n]f64) = f64.sum (map2 (\\i x -> f64.i64 (i % 5 + 1) * x) (iota n) xs) / f64.i64 (n + 1)
";

/// Each function is kept well inside its domain.
#[rustfmt::skip]
const RULES: &[Rule] = &[
    rule("I", 0, "{@I} * 3 + {@I}"),
    rule("f64", 0, "{f64} * {f64}"),
    rule("f64", 0, "f64.{?sin cos tanh atan asinh neg abs} {f64}"),
    rule("f64", 0, "{f64} / (2.0 + f64.sin {f64})"),
    rule("f64", 0, "f64.{?sqrt log log2 log10 log1p cbrt acosh} (1.5 + {f64} ** 2.0)"),
    rule("f64", 0, "f64.{?exp tan asin acos atanh sinh cosh} (0.7 * f64.cos {f64})"),
    rule("f64", 1, "(1.5 + f64.sin {f64}) ** f64.tanh {f64}"),
    rule("f64", 1, "f64.{?hypot atan2} {f64} (2.0 + f64.cos {f64})"),
    rule("f64", 1, "f64.fma {f64} {f64} {f64}"),
    rule("f64", 1, "damp {f64} (k % 3)"),
    rule("f64", 1, "loop $s = {f64} for $t < {i64} % 4 do f64.sin $s * {f64; $s f64; $t i64}"),
    rule("f64", 1, "(loop ($s, $x) = ({f64}, {f64}) while f64.abs $x > 0.3 do ($s * 0.5 + $x, $x / 3.0)).0"),
];

#[rustfmt::skip]
const SOURCES: &[Rule] = &[
    rule("[N]F", 1, "tabulate @N (\\$i -> if n == 0 then s else xs[$i * 7 % n] + f64.sin (f64.i64 $i))"),
    rule("[N][M]F", 2, "tabulate_2d @N @M (\\$i $j -> f64.sin (s + f64.i64 ($i * 5 + $j)))"),
    rule("[N][M][K]F", 3, "tabulate_3d @N @M @K (\\$i $j $l -> s * f64.cos (f64.i64 ($i * 31 + $j * 7 - $l)))"),
    rule("[N]I", 1, "tabulate @N (\\$i -> $i * 7 % 11)"),
];

/// Factors stay near 1, so that a long product neither vanishes nor explodes.
#[rustfmt::skip]
const FOLDS: &[Step] = &[
    step("[N]F", "f64", "f64.sum (map (\\$x -> {f64; $x f64}) @A)"),
    step("[N]F", "f64", "f64.product (map (\\$x -> if @N < 20 then $x else 1.0 + f64.sin $x / 9.0) @A)"),
    step("[N]F", "f64, f64", "(f64.max (-9.0) (f64.maximum @A), f64.min 9.0 (f64.minimum @A))"),
    step("[N]F", "f64", "{?reduce reduce_comm} either 0.0 (map (\\$x -> f64.sin $x / 9.0) @A)"),
    step("[N]F", "f64, f64", "reduce affine (1.0, 0.0) (map (\\$x -> (1.0 - f64.cos {f64; $x f64} / 99.0, $x)) @A)"),
    step("[N][M]F", "[@M]f64", "reduce (map2 {?(+) (+) f64.max}) (replicate @M 0.0) (map (map (\\$x -> $x * $x + 0.1)) @A)"),
    step("[N]F", "[@N]f64", "{?scan exscan} (+) 0.0 @A"),
    step("[N]F", "[@N]f64", "scan (*) 1.0 (map (\\$x -> if @N < 20 then $x else 1.0 + f64.sin $x / 9.0) @A)"),
    step("[N]F", "[@N]f64", "scan f64.min f64.highest @A"),
    step("[N]F", "[@N]f64", "(unzip (scan affine (1.0, 0.0) (map (\\$x -> (f64.cos {f64; $x f64}, $x)) @A))).1"),
    step("[N]F", "[@N]f64", "(unzip (scan flagged (false, 0.0) (map2 (\\$i $x -> ({bool; $i <@N}, $x)) (iota @N) @A))).1"),
    step("[N][M]F", "[@N][@M]f64", "scan (map2 (+)) (replicate @M 0.0) @A"),
    step("[N]F", "[?]f64", "filter (\\$x -> {bool; $x f64}) @A"),
    step("[N]R", "[?]@R", "(unzip (filter (\\($i, _) -> {bool; $i <@N}) (zip (iota @N) @A))).1"),
    step("[N]F", "&[?]f64, [?]f64", "partition (\\$x -> $x < 0.3) @A"),
    step("[N]F", "[@M]f64", "hist (+) 0.0 @M (tabulate @N (\\$i -> {i64; $i <@N} % (@M + 2) - 1)) @A"),
    step("[N]F", "[@M]f64", "reduce_by_index (copy {[@M]f64}) {?(+) either} 0.0 (tabulate @N (\\$i -> {i64; $i <@N} % 7)) (map (\\$x -> f64.sin $x / 4.0) @A)"),
    step("[N]F", "[@M]f64", "reduce_by_index (copy {[@M]f64}) (*) 1.0 (tabulate @N (\\$i -> $i / 3)) @A"),
    step("[N]F", "[@M]f64", "reduce_by_index (copy {[@M]f64}) f64.max f64.lowest (tabulate @N (\\$i -> {i64; $i <@N} % (@M + 1))) @A"),
    step("[N][M]F", "[@K][@M]f64", "hist (map2 (+)) (replicate @M 0.0) @K (tabulate @N (\\$i -> $i * 3 % (@K + 1))) @A"),
    step("[N][M]F", "[@N][@K]f64", "let $b = {[@M][@K]f64} in map (\\$r -> map (\\$c -> f64.sum (map2 (*) $r $c)) (transpose $b)) @A"),
    step("[N]F", "&[?]f64", "loop $v = @A for $t < k % 3 do concat (map f64.sin $v[::2]) [weigh $v]"),
];

/// An integer comes from a float only by a comparison, as a conversion would pass the derivative on.
fn convert(name: &str, from: &str, to: &str) -> String {
    match (from, to) {
        ("f64", "bool") => format!("{name} > 0.37"),
        ("f64", _) => format!("{to}.bool ({name} > 0.37)"),
        ("i64", "f64") => format!("f64.i64 ({name} % 7) / 5.1 - 0.61"),
        _ => common::convert(name, from, to),
    }
}

fn element(random: &mut Rng, name: &str, element: &str, sizes: Sizes) -> u64 {
    match name {
        "k" => common::element(random, name, element, sizes),
        "ys" if random.u8(..6) == 0 => 0,
        _ => (random.f64() * 3.0 - 1.5).to_bits(),
    }
}

#[test]
fn both_modes_agree_with_finite_differences() {
    let grammar = Grammar {
        parameters: owned(&[&CONSTANT[..], &ACTIVE].concat()),
        integers: &[],
        floats: &["f64"],
        sizes: &common::SIZE_NAMES,
        rules: READS.iter().chain(RULES).collect(),
        sources: SOURCES,
        steps: [FOLDS, FOLDS, UPDATES, VIEWS, NESTS, NESTS].into_iter().flatten().collect(),
        convert,
        body_depth: 1,
        ascribes: false,
    };
    let (sizes, oracle) =
        (&[(0, 3), (1, 1), (4, 0), (2, 5), (9, 4), (35, 2), (3, 18), (131, 2)], Box::new(Differences));
    let suite = Suite { grammar, prelude: PRELUDE, steps: 1..=3, depth: 1, sizes, element, oracle, fuel: 50_000 };
    let Some(tally) = suite.run_on_cpu(0..10, 30) else { return };
    tally.assert_remarks(10, "", &["fused", "vectors: ", "its own bins", "a pass that totals"]);
}

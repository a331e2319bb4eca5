//! Graphs of scans, filters, histograms, scatters and reductions, many of whose operators don't commute.

use crate::campaign::{Exact, Sizes, Suite};
use crate::common::{self, INTEGERS, NESTS, READS, SOURCES, VIEWS};
use crate::generator::{Grammar, Step, owned, step};

const PARAMETERS: [(&str, &str); 12] = [
    ("n", "i64"),
    ("m", "i64"),
    ("k", "i64"),
    ("cs", "[n]i8"),
    ("xs", "[n]i32"),
    ("ys", "[n]i32"),
    ("zs", "[n]i64"),
    ("fs", "[n]f32"),
    ("ws", "[m]i32"),
    ("a", "[n][m]i32"),
    ("b", "[m][n]i32"),
    ("ps", "[n][3]i32"),
];

/// All are associative, and only `best` commutes. With odd factors, `affine` and `product` forget no element.
const PRELUDE: &str = "\
def affine (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)
def compose (p: [2]i32) (q: [2]i32) = [p[0] * q[0], p[1] * q[0] + q[1]]
def product (a: u16, b: u16, c: u16, d: u16) (e, f, g, h) = (a * e + b * g, a * f + b * h, c * e + d * g, c * f + d * h)
def flagged (f: bool, a: i32) (g: bool, b: i32) = (f || g, if g then b else a + b)
def best (a: i32, i: i64) (b: i32, j: i64) = if a > b || (a == b && i < j) then (a, i) else (b, j)
";

/// A sum of floats is of small whole numbers, so it is exact in any order.
#[rustfmt::skip]
const FOLDS: &[Step] = &[
    // Reductions.
    step("[N]I", "@I", "{?reduce reduce_comm} ({?+ ^}) 0@I @A"),
    step("[N]T", "@T, @T", "(@T.maximum @A, @T.minimum (map (\\$x -> {@T; $x @T}) @A))"),
    step("[N]T", "@F", "@F.sum (map (\\$x -> @F.i8 {i8; $x @T}) @A)"),
    step("[N]I", "@I", "reduce (\\$a $b -> {?if($a==0@I)then($b)else($a) if($b==0@I)then($a)else($b)}) 0@I @A"),
    step("[N]T", "i32, i32", "reduce affine (1i32, 0i32) (map (\\$x -> ({i32; $x @T} | 1i32, {i32; $x @T} + 1i32)) @A)"),
    step("[N]i32", "i32", "(reduce affine (1i32, 0i32) (map2 (\\$x $y -> ($y * 2i32 + 3i32, $x)) @A {[@N]i32})).1"),
    step("[N]I", "u16", "(reduce product (1u16, 0u16, 0u16, 1u16) (map (\\$x -> (u16.@I $x, 1u16, 1u16, 0u16)) @A)).1"),
    step("[N]I", "[2]i32", "reduce compose [1i32, 0i32] (map (\\$x -> [3i32, i32.@I $x]) @A)"),
    step("[N]i32", "i64", "({?reduce reduce_comm} best (i32.lowest, i64.highest) (zip @A (iota @N))).1"),
    step("[N][M]I", "[@M]@I", "reduce (map2 ({?+ ^})) (replicate @M 0@I) @A"),
    step("[N][M]I", "[@N]i32", "map (\\$r -> (reduce affine (1i32, 0i32) (map (\\$x -> (5i32, i32.@I $x)) $r)).1) @A"),
    // Scans.
    step("[N]I", "[@N]@I", "{?scan scan exscan} ({?+ + ^}) 0@I @A"),
    step("[N]T", "[@N]@T", "scan @T.max @T.lowest @A"),
    step("[N]T", "[@N]@F", "scan (+) 0@F (map (\\$x -> @F.i8 {i8; $x @T}) @A)"),
    step("[N]I", "[@N]@I", "scan (\\$a $b -> if $b == 0@I then $a else $b) 0@I (map (\\$x -> if {bool; $x @I} then $x else 0@I) @A)"),
    step("[N]i32", "[@N]i32", "(unzip (scan affine (1i32, 0i32) (map (\\$x -> ({i32; $x i32} | 1i32, $x)) @A))).1"),
    step("[N]i32", "[@N]bool, [@N]i32", "unzip (scan flagged (false, 0i32) (map2 (\\$i $x -> ({bool; $i <@N; $x i32}, $x)) (iota @N) @A))"),
    step("[N]I", "[@N][2]i32", "scan compose [1i32, 0i32] (map (\\$x -> [3i32, i32.@I $x]) @A)"),
    step("[N][M]I", "[@N][@M]@I", "scan (map2 (+)) (replicate @M 0@I) @A"),
    step("[N][M]I", "[@N][@M]i32", "map (\\$r -> (unzip (scan affine (1i32, 0i32) (map (\\$x -> (5i32, i32.@I $x)) $r))).1) @A"),
    // Filters.
    step("[N]S", "[?]@S", "filter (\\$x -> {bool; $x @S}) @A"),
    step("[N]R", "[?]@R", "(unzip (filter (\\($i, _) -> {bool; $i <@N}) (zip (iota @N) @A))).1"),
    step("[N]T", "[?]i64", "filter (\\$i -> let $x = @A[$i] in {bool; $x @T}) (iota @N)"),
    step("[N]T", "&[?]@T, [?]@T", "partition (\\$x -> {bool; $x @T}) @A"),
    step("[N]T", "[@N]@T", "let ($a, $b, $c) = partition2 (\\$x -> {bool; $x @T}) (\\$x -> {bool; $x @T}) @A in sized @N (concat $c (concat $a $b))"),
    // Histograms.
    step("[N]I", "[@M]@I", "hist ({?+ + ^ |}) 0@I @M (map (\\$x -> {i64; $x @V} % (@M + 2) - 1) {[@N]@V}) @A"),
    step("[N]T", "[@M]@T", "reduce_by_index (copy {[@M]@T}) @T.max @T.lowest (tabulate @N (\\$i -> {i64; $i <@N} % (@M + 1))) @A"),
    step("[N]T", "[@M]@F", "hist (+) 0@F @M (map (\\$x -> {i64; $x @T} % 9) @A) (map (\\$x -> @F.i8 {i8; $x @T}) @A)"),
    step("[N]I", "[@M]u8", "hist (\\$a $b -> u8.u16 (u16.min 255u16 (u16.u8 $a + u16.u8 $b))) 0u8 @M (map i64.@I @A) (map (\\$x -> u8.@I $x % 5u8) @A)"),
    step("[N]T", "[@M]i32, [@M]i64", "unzip (hist best (i32.lowest, i64.highest) @M (tabulate @N (\\$i -> {i64; $i <@N} % 7)) (zip (map i32.@T @A) (iota @N)))"),
    step("[N]I", "[@M]@I, [@M]@I", "unzip (hist (\\($a, $b) ($c, $d) -> ($a * $c, $a * $d + $b * $c)) (1@I, 0@I) @M (map (\\$x -> i64.@I $x % (@M + 1)) @A) (map (\\$x -> ($x | 1@I, 1@I)) @A))"),
    step("[N][M]I", "[@K][@M]@I", "hist (map2 (+)) (replicate @M 0@I) @K (tabulate @N (\\$i -> {i64; $i <@N} % (@K + 1))) @A"),
    step("[N]I", "[@M][3]@I", "reduce_by_index_2d (copy {[@M][3]@I}) (+) 0@I (map2 (\\$i $x -> ($i / 2, i64.@I $x % 4)) (iota @N) @A) @A"),
    // Scatters. Only the last writes different values to one place.
    step("[N]R", "[@M]@R", "scatter (copy {[@M]@R}) (tabulate @N (\\$i -> {?($i+k)%@N @N-1-$i $i*2-1 $i^5})) @A"),
    step("[N]T", "[@N]@T", "let $f = map (\\$x -> i64.bool {bool; $x @T}) @A in scatter (copy {[@N]@T}) (map2 (\\$x $p -> $x * $p - 1) $f (scan (+) 0 $f)) @A"),
    step("[N]T", "[@M]bool", "scatter (replicate @M false) (map (\\$x -> {i64; $x @T} % (@M + 3)) @A) (replicate @N true)"),
    step("[N]T", "[@M]@T", "scatter (replicate @M 1@T) (map (\\$x -> {i64; $x @T} % (@M + 3)) @A) @A"),
    // Products.
    step("[N][M]I", "[@N][@K]@I", "let $b = {[@M][@K]@I} in map (\\$r -> map (\\$c -> @I.sum (map2 (*) $r $c)) (transpose $b)) @A"),
    step("[N][M]i32", "[@N][@K]i32", "let $b = {[@K][@M]i32} in map (\\$r -> map (\\$c -> (reduce affine (1i32, 0i32) (map2 (\\$x $y -> ($x | 1i32, $y)) $r $c)).1) $b) @A"),
    step("[N][M]I", "[@N][@K]@I", "let ($a, $b) = (flatten @A, {[@M][@K]@I}) in tabulate_2d @N @K (\\$i $j -> @I.sum (tabulate @M (\\$l -> $a[$i * @M + $l] * $b[$l, $j])) + {@I; $i <@N; $j <@K})"),
];

/// Pairs that are light enough to become one loop with folds of two kinds, which other steps seldom do by chance.
#[rustfmt::skip]
const JOINTS: &[Step] = &[
    step("[N]I", "[@N]@I, i32", "let $v = scan (+) 0@I @A in ($v, (reduce affine (1i32, 0i32) (map (\\$x -> (3i32, i32.@I $x)) $v)).1)"),
    step("[N]I", "@I", "reduce (\\$a $b -> if $b == 0@I then $a else $b) 0@I (scan ({?+ ^}) 0@I @A)"),
    step("[N]I", "[?]@I, i32", "let $v = filter (\\$x -> $x > 3@I) @A in ($v, (reduce affine (1i32, 0i32) (map (\\$x -> (3i32, i32.@I $x)) $v)).1)"),
    step("[N]I", "[@N]@I, i32", "(scan (+) 0@I @A, (reduce affine (1i32, 0i32) (map (\\$x -> (3i32, i32.@I $x)) @A)).1)"),
    step("[N]I", "[@N]@I, [@N]@I", "let $v = scan (+) 0@I @A in ($v, scan @I.max @I.lowest {?$v @A})"),
    step("[N]I", "[?]i32", "(unzip (scan affine (1i32, 0i32) (map (\\$x -> (3i32, i32.@I $x)) (filter (\\$x -> {bool; $x @I}) @A)))).1"),
    step("[N]I", "[?]@I", "filter (\\$x -> $x % 3@I != 0@I) (scan (+) 0@I @A)"),
    step("[N]I", "[@M]@I, @I", "let $v = {?scan(+)(0@I) filter(\\$x->$x>3@I)} @A in (hist (+) 0@I @M (map (\\$x -> i64.@I $x % 5) $v) $v, @I.sum $v)"),
    step("[N]I", "[@M]bool", "let $v = filter (\\$x -> $x > 3@I) @A in scatter (replicate @M false) (map i64.@I $v) (map (\\_ -> true) $v)"),
    step("[N][M]I", "[@N]i32", "map (\\$r -> (reduce affine (1i32, 0i32) (map (\\$x -> (3i32, i32.@I $x)) ({?scan(+)(0@I) filter(\\$x->$x>3@I)} $r))).1) @A"),
];

fn suite(sizes: &'static [Sizes], oracle: Exact, fuel: usize) -> Suite {
    let grammar = Grammar {
        parameters: owned(&PARAMETERS),
        integers: &["i32", "i32", "i32", "i32", "i64", "u8", "i16"],
        floats: &["f32", "f64"],
        sizes: &common::SIZE_NAMES,
        rules: READS.iter().chain(INTEGERS).collect(),
        sources: SOURCES,
        steps: [FOLDS, FOLDS, FOLDS, JOINTS, JOINTS, JOINTS, JOINTS, VIEWS, NESTS, NESTS]
            .into_iter()
            .flatten()
            .collect(),
        convert: common::convert,
        body_depth: 1,
        ascribes: false,
    };
    let (element, oracle) = (common::element, Box::new(oracle));
    Suite { grammar, prelude: PRELUDE, steps: 2..=5, depth: 1, sizes, element, oracle, fuel }
}

#[test]
fn results_are_those_of_the_model() {
    let Some(tally) = suite(&common::SIZES, Exact::EveryCheck, 100_000).run_on_cpu(0..10, 40) else { return };
    assert_eq!(tally.failures, 0);
    for operation in ["scan ", "filter ", "hist ", "scatter ", "reduce affine"] {
        tally.assert_remarks(3, operation, &["fused with", "threads: "]);
    }
    tally.assert_remarks(10, "", &["arrays in each lane"]);
    tally.assert_remarks(
        3,
        "",
        &["reduced in order", "a pass that totals", "its own bins", "tiles: ", "computed once", "across the lanes"],
    );
}

#[cfg(feature = "upstream")]
#[test]
fn kernels_give_those_results_too() {
    use crate::campaign::Way;
    use crate::server::{Setting, Tuning::Given};

    const SIZES: [Sizes; 9] = [(0, 3), (1, 1), (4, 0), (17, 9), (70, 66), (300, 3), (3, 700), (2, 4500), (9000, 1)];
    let tunings: [&[_]; 3] = [
        &[crate::server::Tuning::Default],
        &[Given("default_thread_block_size=4 default_grid_size=5 default_threshold=0")],
        &[Given("device_atomics=0")],
    ];
    let settings = tunings.map(|tunings| Setting { tunings, ..Setting::PLAIN }).to_vec();
    let way = Way { command: "opencl".to_owned(), settings };
    let Some(tally) = suite(&SIZES, Exact::OnGpu, 2_000_000).run(1000..1002, 18, |_| way.clone()) else { return };
    let kernels = ["chunks of it", "the segments of", "passing its totals on", "atomic updates", "under locks"];
    tally.assert_remarks(1, "", &kernels);
    tally.assert_remarks(1, "reduce affine", &["passing its totals on"]);
}

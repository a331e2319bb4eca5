//! Updates in place among copies, aliases and views, against a model in which no array ever changes.

use crate::campaign::{Exact, Suite};
use crate::common::{self, INTEGERS, NESTS, READS, SOURCES, VIEWS};
use crate::generator::{Grammar, Step, owned, step};

const PARAMETERS: [(&str, &str); 11] = [
    ("n", "i64"),
    ("m", "i64"),
    ("k", "i64"),
    ("cs", "[n]i8"),
    ("xs", "*[n]i32"),
    ("ys", "[n]i32"),
    ("zs", "*[m]i32"),
    ("ws", "*[n]f64"),
    ("a", "*[n][m]i32"),
    ("b", "[m][n]i32"),
    ("ps", "*[n][3]i32"),
];

/// A recursive function is not inlined, so arrays pass through real calls.
const PRELUDE: &str = "\
def bump [n] (a: *[n]i32) (i: i64) : *[n]i32 = if i < 0 then a else bump (a with [i] = a[n - 1 - i] + 1i32) (i - 2)
def either [n] (a: [n]i32) (b: [n]i32) (i: i64) : [n]i32 = if i <= 0 then a else either b (reverse a) (i - 1)
";

/// Those with `% @N` outside a loop fail on an empty array.
#[rustfmt::skip]
pub const UPDATES: &[Step] = &[
    step("*[N]R", "[@N]@R", "@A with [{i64} % @N] = {@R}"),
    step("*[N]R", "[@N]@R", "if @N < 2 then @A else let $x = copy @A[0] in let $y = copy @A[@N - 1] in @A with [0] = $y with [@N - 1] = $x"),
    step("*[N]T", "[@N]@T", "let ($i, $j) = ({i64} % @N, {i64} % @N) in let $x = @A[$j] in let $v = @A with [$i] = {@T} in $v with [0] = $x - $v[$j]"),
    step("*[N]R", "[@N]@R", "let $h = @N / 2 in @A with [:$h] = copy (sized $h @A[{?@N-$h: :$h*2:2 $h/2:$h/2+$h}])"),
    step("*[N]R", "[@N]@R", "let $h = i64.max 0 (@N - 1) in @A with [@N - $h:] = sized (@N - (@N - $h)) (copy @A[:$h])"),
    step("*[N]R", "[@N]@R", "@A with [{?: ::-1}] = {?copy manifest (rotate(1))} {=; @A [@N]@R}"),
    step("*[N]R", "[@N]@R, [@N]@R", "let $w = copy {=; @A [@N]@R} in ({=*; @A [@N]@R}, $w)"),
    step("[N]R", "&[@N]@R, [@N]@R", "let $v = {?id reverse} (copy @A) in ({=*; $v [@N]@R}, @A)"),
    step("[N]T", "[@N]@T, [@N]@T", "let $w = map (\\$x -> $x + 1@T) @A in let $v = copy $w in ({=*; $v [@N]@T}, $w)"),
    step("[N]T", "[@N]@T", "let $w = map (\\$x -> $x + 1@T) @A in let $v = if {bool} then copy $w else rotate 1 $w in map2 (-) {=*; $v [@N]@T} $w"),
    step("[N]R", "[2][@N]@R", "let $v = [@A, @A] in let $w = copy {=; @A [@N]@R} in $v with [{i64} % 2] = $w"),
    step("[N]R", "&[?]@R, [@N]@R", "let $h = @N + @M in let $v = sized $h (concat @A {[@M]@R}) in ({=*; $v [$h]@R}, @A)"),
    step("[N][M]T", "[?]@T, [@N][@M]@T", "let ($h, $w) = (@N * @M, map (map @T.neg) @A) in let $v = sized $h (flatten (copy $w)) in ({=*; $v [$h]@T}, $w)"),
    step("*[N]T", "[@N]@T", "let $w = map (\\$x -> {@T; $x @T}) {=; @A [@N]@T} in let $v = {=*; @A [@N]@T} in map2 (-) $v $w"),
    step("*[N]T", "[@N]@T, [@N]@T", "let $w = {?(rotate(k)) copy (map(@T.neg))} @A in let $v = @A with [k % @N] = {@T} in ($v, tabulate @N (\\$i -> $w[{<@N; $i <@N}]))"),
    step("*[N]T", "[@N]@T", "let $w = concat @A {[@M]@T} in loop $v = @A for $i < @N do $v with [$i] = $w[{<@N; $i <@N}] - $w[$i + @M]"),
    step("*[N]T", "[@N]@T", "let $w = map (\\$x -> $x + 1@T) @A in loop $v = @A for $i < @N do $v with [{<@N; $i <@N}] = $w[$i]"),
    step("*[N]T", "[@N]@T", "loop $v = @A for $i < @N do $v with [$i] = $v[$i] - {@T; $i <@N}"),
    step("*[N]T", "[@N]@T", "loop $v = @A for $i < @N do $v with [$i] = $v[{<@N; $i <@N}] + {@T; $i <@N}"),
    step("*[N]T", "[@N]@T", "loop $v = @A for $i < @N - {?1 2 9} do $v with [$i + {?0 1}] = $v[$i + {?0 1}] - {@T; $i <@N}"),
    step("*[N]T", "[@N]@T", "loop $v = @A for $i < @N do if {bool; $i <@N} then $v with [{<@N; $i <@N}] = {@T; $v [@N]@T; $i <@N} else $v"),
    step("*[N]T", "[@N]@T, @T", "loop ($v, $s) = (@A, 0@T) for $i < @N do let $x = $v[$i] in let $v = $v with [{<@N; $i <@N}] = $s in ($v, $x - $v[$i] + 1@T)"),
    step("*[N]T", "[@N]@T", "(loop ($v, $i) = (@A, @N - 1) while $i > 0 do ($v with [$i] = $v[$i / 2] - $v[$i], $i - {?1 3})).0"),
    step("*[N]T", "[@N]@T, [@N]@T", "loop ($v, $w) = (@A, copy {[@N]@T}) for $t < {?2 3 (k%4)} do ((loop $w = $w for $i < @N do $w with [$i] = $v[{<@N; $i <@N}] - $w[$i]), $v)"),
    step("*[N]R", "[@N]@R", "loop ($v: *[@N]@R) = @A for $t < {?2 3 (k%3)} do {=*; $v [@N]@R; $t i64}"),
    step("*[N]R", "[@N]@R", "if {bool} then {=*; @A [@N]@R} else {=*; @A [@N]@R}"),
    step("*[N]R", "[@N]@R", "scatter @A (tabulate @M (\\$i -> {i64; $i <@M} % (@N + 2) - 1)) {[@M]@R}"),
    step("*[N]R", "[@N]@R", "let $w = {?copy (rotate(1))} {=; @A [@N]@R} in scatter @A (tabulate @N (\\$i -> {<@N; $i <@N})) $w"),
    step("*[N]T", "[@N]@T", "let ($p, $w) = unzip (map (\\$x -> ({i64; $x @T} % @N, $x + 1@T)) @A) in scatter @A $p $w"),
    step("*[N][M]T", "[@N][@M]@T", "@A with [{i64} % @N, {i64} % @M] = {@T}"),
    step("*[N][M]T", "[@N][@M]@T", "if @M == 0 then @A else @A with [:, {i64} % @M] = map (\\$x -> $x + 1@T) (reverse @A[:, {i64} % @M])"),
    step("*[N][M]T", "[@N][@M]@T", "let $h = i64.min @N @M in @A with [:$h, :$h] = copy (transpose @A[:$h, :$h])"),
    step("*[N][M]R", "[@N][@M]@R", "loop ($v: *[@N][@M]@R) = @A for $i < @N do let ($r: [@M]@R) = $v[{<@N; $i <@N}] in let $w = copy {=; $r [@M]@R; $i <@N} in $v with [$i] = $w"),
    step("*[N][M]T", "[@N][@M]@T", "loop $v = @A for $i < @N do $v with [$i] = map2 (-) (reverse $v[$i]) $v[{<@N; $i <@N}]"),
    step("*[N][M]T", "[@N][@M]@T", "loop $v = @A for $i < @N do loop $v = $v for $j < @M do $v with [$i, $j] = $v[{<@N; $i <@N}, {<@M; $j <@M}] - {@T; $i <@N; $j <@M}"),
    step("*[N][M]T", "[@N][@M]@T", "loop $v = @A for $j < @M do loop $v = $v for $i < @N do $v with [$i, $j] = $v[{<@N; $i <@N}, {<@M; $j <@M}] + 1@T"),
    step("*[N][M]T", "[@N][@M]@T", "scatter_2d @A (tabulate @K (\\$i -> ({i64; $i <@K} % 5, $i / 2))) {[@K]@T}"),
    step("[N]T", "[@N][3]@T", "map (\\$x -> loop $p = replicate 3 $x for $t < {?3 4 (k%5)} do $p with [{i64; $t i64} % 3] = $p[$t % 3] + {@T; $x @T}) @A"),
];

#[rustfmt::skip]
const ON_INTEGERS: &[Step] = &[
    step("*[N]i32", "[@N]i32", "bump @A (i64.min 40 (@N - 1))"),
    step("[N]i32", "&[@N]i32", "either @A {[@N]i32} (k % 4)"),
    step("[N]R", "&[@N]@R, [@N]@R", "(@A, opaque @A)"),
    step("*[N]I", "[@N]@I", "let $w = copy {=; @A [@N]@I} in reduce_by_index @A (+) 0@I (map (\\$x -> i64.@I $x % (@N + 1)) $w) $w"),
    step("*[N]I", "[@N]@I", "loop $v = @A for $i < i64.min 9 @N do $v with [$i] = @I.sum $v[{?$i: :$i ::-2 :}]"),
    step("[N]I", "[@N]@I", "scan (+) 0@I @A"),
    step("[N]I", "[?]@I", "filter (\\$x -> {bool; $x @I}) @A"),
];

#[test]
fn no_other_array_changes() {
    let grammar = Grammar {
        parameters: owned(&PARAMETERS),
        integers: &["i32", "i32", "i32", "i32", "i64", "u8"],
        floats: &["f64"],
        sizes: &common::SIZE_NAMES,
        rules: READS.iter().chain(INTEGERS).collect(),
        sources: SOURCES,
        steps: [UPDATES, ON_INTEGERS, VIEWS, NESTS].into_iter().flatten().collect(),
        convert: common::convert,
        body_depth: 1,
        ascribes: false,
    };
    let (sizes, element, oracle) = (&common::SIZES, common::element, Box::new(Exact::LiveChecks));
    let suite = Suite { grammar, prelude: PRELUDE, steps: 2..=4, depth: 1, sizes, element, oracle, fuel: 100_000 };
    let Some(tally) = suite.run_on_cpu(0..10, 40) else { return };
    assert!(tally.failures > 0 && tally.successes > 4 * tally.failures);
    tally.assert_remarks(50, " with [", &["vectors: ", "threads: "]);
    tally.assert_remarks(50, "", &["fused with", "computed where they are read"]);
}

//! Index arithmetic that wraps, against exact integers: each access must succeed or fail as the model's does.

use fastrand::Rng;

use crate::campaign::{Exact, Sizes, Suite};
use crate::common;
use crate::generator::{Grammar, Rule, Step, edge, owned, rule, step};

/// A table whose size is the range of a type tempts a proof from the type alone.
const PARAMETERS: [(&str, &str); 13] = [
    ("n", "i64"),
    ("m", "i64"),
    ("k", "i64"),
    ("far", "i64"),
    ("j", "i32"),
    ("b", "u8"),
    ("xs", "[n]i32"),
    ("ys", "[m]i32"),
    ("ps", "[n]u8"),
    ("a", "[n][3]i32"),
    ("t127", "[127]i32"),
    ("t255", "[255]i32"),
    ("t256", "[256]i32"),
];

/// An index of the type `<N` is here only likely to be in bounds. Only a `read` can fail, and every one is used.
#[rustfmt::skip]
const RULES: &[Rule] = &[
    rule("I", 0, "{@I} {?+ - * + -} {@I}"),
    rule("I", 0, "{@I} {?+ - + - * & | ^} {#@I}"),
    rule("I", 0, "{#@I} - {@I}"),
    rule("I", 0, "{@I} * {?2 3 127}@I + {#@I}"),
    rule("I", 0, "{@I} {?/ % // %% << >> @I.>>>} {?1 2 3 7 8 31 64 100}@I"),
    rule("I", 0, "{@I} {?/ % // %%} ({#@I} | 1@I)"),
    rule("I", 0, "{@I} {?/ % // %%} ({@I} | 1@I)"),
    rule("I", 0, "@I.{?min max} {@I} {#@I}"),
    rule("I", 0, "@I.{?neg abs not sgn} {@I}"),
    rule("I", 0, "@I.@U {@U}"),
    rule("I", 0, "@I.i64 {<@J} {?+ -} {#@I}"),
    rule("I", 0, "@I.highest - {?0 5 20 70}@I + @I.i64 {<@J}"),
    rule("I", 0, "@I.lowest + {?0 5 20 70}@I - @I.i64 {<@J}"),
    rule("I", 0, "if {bool} then {@I} else {@I}"),
    rule("I", 0, "@I.bool {bool}"),
    rule("bool", 0, "{@I} {?< <= == != > >=} {@I}"),
    rule("bool", 0, "{@I} {?< <= > >=} {#@I}"),
    rule("bool", 0, "let $x = {@I} in $x {?+ -} {#@I} {?< <= > >=} $x"),
    rule("bool", 0, "let ($x, $c) = ({@I}, {#@I}) in $x + $c {?< <= ==} {@I} + $c"),
    rule("bool", 0, "{<@J} {?< <= == != > >=} {?0 1 k far m (n-1) (n/2)}"),
    rule("bool", 0, "{bool} {?&& || !=} {bool}"),
    rule("<N", 0, "{<@N} {?+ -} {?1 1 k k far}"),
    rule("<N", 0, "@N - {?0 1 1 1} - {<@N}"),
    rule("<N", 0, "{<@N} * {?2 k} {?+ -} {?0 1}"),
    rule("<N", 0, "{<@N} {?/ // % %% & >>} {?2 3 63 64 100}"),
    rule("<N", 0, "i64.@I (@I.i64 {<@N})"),
    rule("<N", 0, "let $c = {#@I} in i64.@I (@I.i64 {<@N} + $c) - i64.@I $c"),
    rule("<N", 0, "let $c = @I.highest - {?3 20 70}@I in i64.@I (@I.i64 {<@N} + $c) - i64.@I $c"),
    rule("<N", 0, "let $c = {#@I} | 1@I in i64.@I (@I.i64 {<@N} * $c {?/ //} $c)"),
    rule("<N", 0, "let $c = {?3 27 57 61} in ({<@N} << $c) >> $c"),
    rule("<N", 0, "let $c = {i64} in {<@N} + $c - $c"),
    rule("<N", 0, "i64.@I {@I} {?% % %%} @N"),
    rule("<N", 0, "i64.@I ({@I} {?% %%} @I.max 1@I (@I.i64 @N))"),
    rule("<N", 0, "i64.@I (@I.abs {@I}) %% @N"),
    rule("<N", 0, "({<@N} {?+ -} {?1 k far}) % (@N + {?0 0 0 1})"),
    rule("<N", 0, "i64.max {?0 0 0 (-1)} (i64.min (@N - {?1 1 1 0}) (i64.@I {@I}))"),
    rule("<N", 0, "i64.@I (@I.min (@I.i64 @N - 1@I) (@I.max 0@I {@I}))"),
    rule("<N", 0, "i64.min (@N - 1) ({<@N} + {?1 k far})"),
    rule("<N", 0, "i64.max 0 ({<@N} - {?1 k far})"),
    rule("<N", 0, "if {bool} then {<@N} else {<@N}"),
    rule("read", 0, "{[@J]i32}[{<@J}]"),
    rule("read", 0, "{?xs ys}[{<@J}]"),
    rule("read", 0, "{?xs ys}[{?i8 i16 i32 i32}.i64 {<@J}]"),
    rule("read", 0, "{?t127 t255 t256}[i64.u8 {u8}]"),
    rule("read", 0, "{?t127 t255 t256}[i64.i8 {i8} + {?0 127 128}]"),
    rule("read", 0, "{?t127 t255 t256}[i64.@I ({@I} {?& % %% >>} {?63 126 127}@I) + {?0 0 1 128 129}]"),
    rule("read", 0, "{?t127 t255 t256}[{?i16 i64}.u8 (ps[{<@J}] {?+ >> & |} {?0 1 2 126}u8)]"),
    rule("read", 0, "a[{<@J}, i64.@I ({@I} {?% % %% &} {?3 3 2}@I)]"),
    rule("read", 0, "(flatten a)[{<@J} * 3 + {?0 2 3 k}]"),
    rule("read", 0, "{?xs[::-1] xs[::2] xs[::-3] a[:,1]}[{<@J}]"),
    rule("read", 0, "(concat {?xs ys} (rotate {?1 k far} {?xs ys}))[{<@J} + {?0 n m}]"),
    rule("read", 0, "let $i = i64.@I {@I} in if $i {?>= >= >= !=} 0 && $i {?< < < <=} @N then {[@N]i32}[$i] else 7i32"),
    rule("read", 0, "let $i = {<@J} in if $i {?< < <=} @N then {[@N]i32}[$i] else 7i32"),
    rule("read", 0, "let $i = {@I} in if $i < 0@I || $i >= @I.i64 @N then 7i32 else {[@N]i32}[i64.@I $i]"),
    rule("read", 0, "let ($i, $c) = ({<@J}, {?1 k far}) in if $i + $c < @N then {[@N]i32}[$i + {?0 1 $c}] else 7i32"),
    rule("read", 0, "let $i = i64.@I {@I} in if u64.i64 $i < u64.i64 @N then {[@N]i32}[$i] else 7i32"),
    rule("read", 0, "i32.@I ({@I} {?/ % // %%} {@I})"),
    rule("read", 1, "let $i = {<@J} in i32.sum {?xs ys}[$i:$i + {?1 2 k}]"),
    rule("read", 1, "i32.sum {?xs ys}[{<@J}:{?0 k n m far}:{?1 2 -1 k far}]"),
    rule("read", 1, "loop $s = 0i32 for $i < {@I} & 3@I do $s * 3i32 + {?xs ys}[{<@J} + i64.@I $i]"),
    rule("reads", 0, "{read}"),
    rule("reads", 0, "{read} {?+ - ^} {read}"),
    rule("reads", 0, "if {bool} then {read} else 1i32"),
];

#[rustfmt::skip]
const STEPS: &[Step] = &[
    step("[N]T", "[@N]i32", "tabulate @N (\\$i -> {reads; $i <@N})"),
    step("[N]T", "[@N]i32", "map2 (\\$i $x -> {reads; $i <@N; $x @T}) (iota @N) @A"),
    step("[N]T", "[@N]@I", "tabulate @N (\\$i -> {@I; $i <@N})"),
    step("[N]T", "[@N]i64, [@N]bool", "unzip (tabulate @N (\\$i -> ({<@N; $i <@N}, {bool; $i <@N})))"),
    step("[N]T", "i32", "i32.sum (tabulate @N (\\$i -> {reads; $i <@N}))"),
    step("[N]T", "i32", "loop $s = 0i32 for $i < i64.i64 @N do $s * 3i32 + {reads; $i <@N}"),
    step("[N]T", "i32", "loop $s = 0i32 for $j < @I.i64 (@N - {?0 0 1}) & @I.i64 1023 do let $i = i64.@I $j in $s + {reads; $i <@N; $j @I}"),
    step("[N]T", "i32", "(loop ($s, $i) = (0i32, {?0 1}i64) while $i < @N do ($s + {reads; $i <@N}, $i + {?1 2})).0"),
    step("[N]T", "[?]i32", "map (\\$i -> {reads; $i <@N}) (1..<@N - 1)"),
    step("[N]T", "[@N]i32", "scan (+) 0i32 (tabulate @N (\\$i -> {reads; $i <@N}))"),
    step("[N]T", "[?]i64", "filter (\\$i -> {reads; $i <@N} > 0i32) (iota @N)"),
    step("[N]T", "[@N][3]i32", "tabulate_2d @N 3 (\\$i $j -> {reads; $j <3; $i <@N})"),
    step("[N]T", "[3][@N]i32", "tabulate_2d 3 @N (\\$j $i -> {[@N]i32}[{<@N; $i <@N} + $j - {?0 1 2}] + {reads; $j i64; $i <@N})"),
    step("[N]T", "[@N]i32", "tabulate @N (\\$i -> i32.sum (tabulate ($i % 5) (\\$j -> {?xs ys}[{<@N; $i <@N} {?+ - *} $j])))"),
    step("[N]T", "[@M]i32", "loop $v = copy {[@M]i32} for $i < i64.i64 @N do $v with [{<@N; $i <@N}] = {i32; $i <@N}"),
    step("[N]T", "[@M]i32", "scatter (copy {[@M]i32}) (tabulate @N (\\$i -> {<@N; $i <@N})) (map i32.i64 (iota @N))"),
    step("[N]T", "[@M]i32", "hist (+) 0i32 @M (tabulate @N (\\$i -> {<@N; $i <@N})) (map i32.i64 (iota @N))"),
];

fn element(random: &mut Rng, name: &str, _: &str, (n, _): Sizes) -> u64 {
    match name {
        "k" => random.choice([0, 0, 1, 1, -1, 2, n as i64, -(n as i64)]).unwrap() as u64,
        "far" if random.bool() => {
            random.choice([i64::MAX, i64::MIN, 1 << 32]).unwrap().wrapping_sub(random.i64(0..3)) as u64
        }
        "far" | "j" | "b" => edge(random) as u64,
        _ => random.u64(..),
    }
}

#[test]
fn accesses_succeed_and_fail_as_with_exact_integers() {
    let grammar = Grammar {
        parameters: owned(&PARAMETERS),
        integers: &["i8", "u8", "i16", "u16", "i32", "i32", "i32", "u32", "i64", "i64", "i64", "u64"],
        floats: &[],
        sizes: &["n", "n", "m"],
        rules: RULES.iter().collect(),
        sources: &const { [rule("[N]T", 1, "tabulate @N (\\$i -> @T.i64 ($i * $i + 1))")] },
        steps: STEPS.iter().collect(),
        convert: common::convert,
        body_depth: 2,
        ascribes: false,
    };
    let sizes = &[
        (0, 0),
        (1, 1),
        (1, 2),
        (2, 0),
        (5, 6),
        (9, 8),
        (16, 33),
        (35, 35),
        (67, 66),
        (80, 257),
        (129, 130),
        (257, 600),
    ];
    let oracle = Box::new(Exact::EveryCheck);
    let suite = Suite { grammar, prelude: "", steps: 1..=1, depth: 2, sizes, element, oracle, fuel: 200_000 };
    let Some(tally) = suite.run_on_cpu(0..16, 60) else { return };
    assert!(tally.failures > tally.successes / 4 && tally.successes > tally.failures / 2);
    tally.assert_remarks(10, "", &["vectors: ", "borders apart from the interior", "gathers", "threads: "]);
}

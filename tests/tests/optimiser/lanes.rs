//! Each of the 12 scalar types in the lanes of vectors: under branches, in inner loops, and beside other widths.

use fastrand::Rng;

use crate::campaign::{Exact, Sizes, Suite};
use crate::common::{self, SOURCES};
use crate::generator::{Grammar, Rule, Step, edge, is_float, owned, rule, step};
use crate::model::Type;

const TYPES: [&str; 12] = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64", "bool"];

/// No result depends on the sign of a NaN, or on a function that is not exactly defined.
#[rustfmt::skip]
const RULES: &[Rule] = &[
    rule("<N", 0, "i64.max 0 (i64.min (@N - 1) ({<@N} + {?1 (-1) k}))"),
    rule("<N", 0, "({<@N} {?+ *} {?1 3 k}) % @N"),
    rule("<N", 0, "@N - 1 - {<@N}"),
    rule("S", 0, "if {bool} then {@S} else {@S}"),
    rule("S", 0, "let $x = {@U} in {@S; $x @U}"),
    rule("S", 1, "{[@J]@S}[{<@J}]"),
    rule("S", 1, "loop $s = {@S} for $j < {u8} % 4u8 do {@S; $s @S; $j u8}"),
    rule("S", 1, "(loop ($s, $v) = ({@S}, {u16}) while $v > 9u16 do ({@S; $s @S; $v u16}, $v / 7u16)).0"),
    rule("T", 0, "{@T} {?+ - *} {@T}"),
    rule("T", 0, "{@T} {?+ - *} {#@T}"),
    rule("T", 0, "@T.{?min max} {@T} {@T}"),
    rule("T", 0, "@T.{?neg abs} {@T}"),
    rule("I", 0, "{@I} {?& | ^} {@I}"),
    rule("I", 0, "{@I} {?<< >> @I.>>>} ({@I} & {?7 127}@I)"),
    rule("I", 0, "{@I} {?<< >> @I.>>> / % // %%} {?1 2 3 7 8 15 16 33 64}@I"),
    rule("I", 1, "{@I} {?/ % // %%} ({#@I} | 1@I)"),
    rule("I", 1, "let $d = {@I} in if $d == 0@I then {@I} else {@I} {?/ % // %%} $d"),
    rule("I", 1, "@I.{?not sgn} {@I}"),
    rule("I", 1, "@I.i32 (@I.{?popc clz ctz} {@I})"),
    rule("I", 1, "@I.mul_hi {@I} {@I} + {@I} ** ({@I} & 3@I)"),
    rule("I", 1, "@I.@F (@F.min 127@F (@F.max 0@F {@F}))"),
    rule("F", 0, "{@F} / {@F}"),
    rule("F", 0, "{@F} / {#@F}"),
    rule("F", 0, "@F.{?sqrt floor ceil round trunc} {@F}"),
    rule("F", 1, "@F.copysign {@F} (@F.max (-1@F) {@F})"),
    rule("f32", 1, "f32.fma {f32} {f32} {f32}"),
    rule("f64", 1, "f64.fma {f64} {f64} {f64}"),
    rule("bool", 0, "{@T} {?< <= == != > >=} {@T}"),
    rule("bool", 0, "{@T} {?< <= == != > >=} {#@T}"),
    rule("bool", 0, "{bool} {?&& || == != < >=} {bool}"),
    rule("bool", 0, "!{bool}"),
    rule("bool", 1, "@F.{?isnan isinf} {@F}"),
];

/// The loop of the last step gains so much from vectors that they pay, whatever the rest costs.
#[rustfmt::skip]
const STEPS: &[Step] = &[
    step("[N]S", "[@N]@S", "map (\\$x -> {@S; $x @S}) @A"),
    step("[N]S", "[@N]@S", "map2 (\\$x $y -> {@S; $x @S; $y @S}) @A (reverse @A)"),
    step("[N]S", "[@N]@S", "map3 (\\$i $x $y -> {@S; $i <@N; $x @S; $y @U}) (iota @N) @A {[@N]@U}"),
    step("[N]S", "[@N]@S", "tabulate @N (\\$i -> let ($x, $y) = (@A[{<@N; $i <@N}], @A[{<@N; $i <@N}]) in {@S; $x @S; $y @S})"),
    step("[N]S", "[@N]@U, [@N]@S", "unzip (map (\\$x -> ({@U; $x @S}, {@S; $x @S})) @A)"),
    step("[N]S", "[@N]@S", "loop $v = copy @A for $i < @N do let $x = $v[$i] in $v with [$i] = {@S; $x @S}"),
    step("[N]S", "[@N]@S", "map (\\$x -> loop $s = $x for $y in {[m]@S} do {@S; $s @S; $y @S}) @A"),
    step("[N]S", "[@N][3]@S", "map (\\$x -> [{@S; $x @S}, $x, {@S; $x @S}]) @A"),
    step("[N]S", "[?]@S", "filter (\\$x -> {bool; $x @S}) (map (\\$x -> {@S; $x @S}) @A)"),
    step("[N]S", "bool, bool", "(reduce (!=) false (map (\\$x -> {bool; $x @S}) @A), reduce (&&) true (map (\\$x -> {bool; $x @S}) @A))"),
    step("[N]I", "@I", "@I.{?sum product} (map (\\$x -> {@I; $x @I} | 1@I) @A)"),
    step("[N]I", "[@N]@I", "scan ({?+ ^}) 0@I (map (\\$x -> {@I; $x @I}) @A)"),
    step("[N]T", "@T", "@T.{?minimum maximum} (map (\\$x -> {@T; $x @T}) @A)"),
    step("[N]F", "@F", "@F.sum (map (\\$x -> @F.bool {bool; $x @F}) @A)"),
    step("[N][3]S", "[@N][3]@S", "map (\\$p -> let ($x, $y, $z) = ($p[0], $p[1], $p[2]) in [{@S; $y @S; $z @S}, {@S; $x @S}, $y]) @A"),
    step("[N][M]S", "[@N][@M]@S", "map (map (\\$x -> {@S; $x @S})) @A"),
    step("[N][M]S", "[@M][@N]@S", "map (map (\\$x -> {@S; $x @S})) (transpose @A)"),
    step("[N][M]S", "[@N]@S", "map (\\$r -> loop $s = {@S} for $x in $r do {@S; $s @S; $x @S}) @A"),
    step("[N][M]T", "[@M]@T", "map (\\$c -> @T.maximum (map (\\$x -> {@T; $x @T}) $c)) (transpose @A)"),
    step("[N]S", "[@N][2]@S", "map (\\$x -> let $v = loop $v = tabulate 40 (\\$j -> {@S; $x @S; $j i64}) for $t < {u8; $x @S} % 4u8 do map (\\$y -> {@S; $y @S; $t u8}) (reverse $v) in [$v[0], $v[39]]) @A"),
    step("[N][M]S", "[@N][@M]@S", "map2 (\\$r $x -> if {bool; $x @U} then map (\\$y -> {@S; $y @S; $x @U}) $r else $r) @A {[@N]@U}"),
    step("[N]S", "[@N]@S, [@N]u16", "unzip (map2 (\\$i $x -> ({@S; $x @S}, loop $s = u16.i64 $i for _ < 40 do ($s + 3u16) ^ ($s >> 1u16))) (iota @N) @A)"),
];

/// Limits, zeros of both signs, infinities, NaNs and subnormals are all common.
fn element(random: &mut Rng, name: &str, element: &str, sizes: Sizes) -> u64 {
    let ty = Type::named(element).unwrap();
    match random.u8(..4) {
        _ if name == "k" || element == "bool" => common::element(random, name, element, sizes),
        0 => ty.with_bits(random.u64(..)).to_bits(),
        1 if is_float(element) => {
            let special =
                random.choice([0.0, 1.0, f64::INFINITY, f64::NAN, 2.5, 65504.0, 6e-8, 1e-44, 5e-324]).unwrap();
            ty.real(if random.bool() { special } else { -special }).to_bits()
        }
        2 if is_float(element) => ty.real(random.f64() * 40.0 - 20.0).to_bits(),
        1 | 2 => ty.integer(edge(random)).to_bits(),
        _ => common::element(random, name, element, sizes),
    }
}

#[test]
fn every_type_gives_the_bits_of_the_model() {
    let mut parameters = owned(&[("n", "i64"), ("m", "i64"), ("k", "i64"), ("cs", "[n]i8")]);
    for (name, shape) in [("x", ""), ("xs", "[n]"), ("ys", "[n]"), ("zs", "[m]"), ("a", "[n][m]"), ("ps", "[n][3]")] {
        parameters.extend(TYPES.map(|ty| (format!("{name}_{ty}"), format!("{shape}{ty}"))));
    }
    let grammar = Grammar {
        parameters,
        integers: &TYPES[..8],
        floats: &TYPES[8..11],
        sizes: &["n", "m"],
        rules: RULES.iter().collect(),
        sources: SOURCES,
        steps: STEPS.iter().collect(),
        convert: common::convert,
        body_depth: 2,
        ascribes: false,
    };
    let (sizes, oracle) = (&common::SIZES, Box::new(Exact::EveryCheck));
    let suite = Suite { grammar, prelude: "", steps: 1..=1, depth: 3, sizes, element, oracle, fuel: 100_000 };
    let Some(tally) = suite.run_on_cpu(0..16, 60) else { return };
    assert_eq!(tally.failures, 0);
    TYPES.iter().for_each(|ty| tally.assert_remarks(5, &format!("s_{ty})"), &["vectors: "]));
    tally.assert_remarks(
        10,
        "",
        &["8-bit lanes", "16-bit lanes", "32-bit lanes", "64-bit lanes", "inner loops in each lane"],
    );
}

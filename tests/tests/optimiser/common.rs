//! The rules and steps that several grammars have. None of them can fail.

use fastrand::Rng;

use crate::campaign::Sizes;
use crate::generator::{Rule, Step, edge, is_float, rule, step};
use crate::model::Type;

/// They cross the widths of vectors and the least lengths of chunks, on either axis.
pub const SIZES: [Sizes; 9] = [(0, 3), (1, 1), (4, 0), (2, 5), (17, 9), (33, 18), (70, 3), (3, 131), (259, 2)];

/// The small constants are those of arrays that can be kept as scalars.
pub const SIZE_NAMES: [&str; 14] = ["n", "n", "n", "n", "m", "m", "m", "m", "3", "3", "4", "2", "1", "0"];

/// A float becomes an integer by way of one for which every result is defined.
pub fn convert(name: &str, from: &str, to: &str) -> String {
    match (from, to) {
        ("bool", _) => format!("{to}.bool {name}"),
        (_, "bool") if is_float(from) => format!("{name} > 5{from}"),
        (_, "bool") => format!("{name} & 2{from} == 0{from}"),
        _ if is_float(from) && !is_float(to) && to != "i64" => format!("{to}.i32 (i32.{from} {name})"),
        _ => format!("{to}.{from} {name}"),
    }
}

/// Mostly small, so that filters keep some and bins are hit.
pub fn element(random: &mut Rng, name: &str, element: &str, _: Sizes) -> u64 {
    let value = match random.u8(..12) {
        _ if name == "k" => random.i128(-3..40),
        _ if element == "bool" => random.i128(0..2),
        0 if !is_float(element) => edge(random),
        _ => random.i128(-20..100),
    };
    Type::named(element).unwrap().integer(value).to_bits()
}

#[rustfmt::skip]
pub const READS: &[Rule] = &[
    rule("<N", 0, "i64.max 0 (i64.min (@N - 1) ({<@N} + {?1 (-1) 2 k}))"),
    rule("<N", 0, "({<@N} {?+ -} {?1 3 k}) % @N"),
    rule("<N", 0, "@N - 1 - {<@N}"),
    rule("<N", 0, "{<@N} / 2"),
    rule("<N", 0, "{i64} % @N"),
    rule("T", 0, "{[@J]@T}[{<@J}]"),
    rule("T", 1, "if @N == 0 then 1@T else {[@N]@T}[{i64} % @N]"),
    rule("T", 1, "[{@T}, 2@T, {@T}][{i64} % 3]"),
    rule("T", 0, "if {bool} then {@T} else {@T}"),
    rule("T", 0, "{@T} {?+ -} {@T}"),
    rule("T", 1, "@T.{?min max} {@T} {@T}"),
    rule("bool", 0, "{@T} {?< <= > >=} {?1 3 20}@T"),
    rule("bool", 0, "{i64} % {?2 3 7} {?== !=} 0"),
    rule("bool", 1, "{bool} {?&& || !=} {bool}"),
];

#[rustfmt::skip]
pub const INTEGERS: &[Rule] = &[
    rule("I", 0, "{@I} * {?3 5 101}@I {?+ ^} {@I}"),
    rule("I", 1, "{@I} {?/ % >> &} {?1 3 7}@I"),
];

/// Every grammar that has these has the vector `cs`, which nothing consumes.
#[rustfmt::skip]
pub const SOURCES: &[Rule] = &[
    rule("[N]S", 1, "{?opaque id} (tabulate @N (\\$i -> let $x = if n == 0 then 1i8 else cs[$i * 7 % n] in {@S; $x i8}))"),
    rule("[N][M]S", 2, "{?opaque id} (tabulate_2d @N @M (\\$i $j -> let $x = if n == 0 then 1i8 else cs[($i * 5 + $j) % n] in {@S; $x i8}))"),
    rule("[N][M][K]S", 3, "{?opaque id} (tabulate_3d @N @M @K (\\$i $j $l -> let $x = i8.i64 ($i * 31 + $j * 7 - $l) in {@S; $x i8}))"),
];

/// These move elements, or only look at them in another order.
#[rustfmt::skip]
pub const VIEWS: &[Step] = &[
    step("[N]R", "&[@N]@R", "reverse @A"),
    step("[N]R", "[@N]@R", "{?copy manifest} @A"),
    step("[N]R", "[@N]@R", "rotate {?1 (-1) k} @A"),
    step("[N]R", "&[?]@R", "@A[{?::2 ::-2 @N/2: :@N/2 @N/3:@N-@N/4 i64.bool(@N>0):}]"),
    step("[N]R", "[?]@R", "concat @A {[@M]@R}"),
    step("[N]R", "[?]@R", "concat (concat {[@M]@R} @A) (reverse @A)"),
    step("[N]R", "[@N]@R", "sized @N (concat @A[@N / 3:] @A[:@N / 3])"),
    step("[N]R", "&[@N]@R", "if {bool} then @A else {[@N]@R}"),
    step("[N]R", "&@R", "if @N == 0 then {@R} else @A[{i64} % @N]"),
    step("[N]R", "[2][@N]@R", "[@A, {[@N]@R}]"),
    step("[N]R", "[3][@N]@R", "replicate 3 @A"),
    step("[N]T", "[@M][@N]@T", "replicate @M @A"),
    step("[N]T", "&[?][3]@T", "reshape (@N / 3) 3 @A[:@N / 3 * 3]"),
    step("[N][M]R", "&[@M][@N]@R", "transpose @A"),
    step("[N][M]R", "&[?]@R", "flatten @A"),
    step("[N][M]R", "&[?]@R", "flatten (transpose @A)"),
    step("[N][M]R", "&[@N][@M]@R", "reshape @N @M (reverse (flatten @A))"),
    step("[N][M]R", "&[@N][@M]@R", "sized @N (map (sized @M) @A[::-1, ::-1])"),
    step("[N][M]R", "&[@N][?]@R", "@A[:, {?::2 @M/2: :@M/2}]"),
    step("[N][M]R", "&[@N]@R", "if @M == 0 then {[@N]@R} else @A[:, {i64} % @M]"),
    step("[N][M]R", "[@N][?]@R", "map2 concat @A {[@N][@K]@R}"),
];

/// Maps and loops, some of which have steps inside.
#[rustfmt::skip]
pub const NESTS: &[Step] = &[
    step("[N]S", "[@N]@U", "map (\\$x -> {@U; $x @S}) @A"),
    step("[N]T", "[@N]@T", "map2 (\\$x $y -> $x - {@T; $x @T; $y @V}) @A {[@N]@V}"),
    step("[N]T", "[@N]@T, [@N]@U", "unzip (map2 (\\$i $x -> ($x + {@T; $i <@N}, {@U; $x @T})) (iota @N) @A)"),
    step("[N]T", "[@N]@T", "tabulate @N (\\$i -> @A[{<@N; $i <@N}] - {@T; $i <@N})"),
    step("[N]T", "[@N][3]@T", "map (\\$x -> [$x, {@T; $x @T}, {@T; $x @T}]) @A"),
    step("[N]T", "[@N][@M]@T", "map (\\$x -> tabulate @M (\\$j -> $x + {@T; $j <@M})) @A"),
    step("[N]T", "@T", "loop $s = {@T} for $x in @A do $x - $s"),
    step("[N][3]T", "[@N]@T", "map (\\$p -> $p[0] - $p[2] + $p[{i64} % 3]) @A"),
    step("[N][3]T", "[@N][3]@T", "map (\\$p -> loop $p = $p for $t < {?2 5 (k%4)} do [$p[1], $p[2] - $p[0], {@T; $p [3]@T; $t i64}]) @A"),
    step("[N][M]T", "[@N][@M]@U", "map (map (\\$x -> {@U; $x @T})) @A"),
    step("[N][M]T", "[@N][@M]@T", "map2 (map2 (\\$x $y -> $x + {@T; $y @T})) @A {[@N][@M]@T}"),
    step("[N][M]T", "[@N][@M]@T", "tabulate_2d @N @M (\\$i $j -> @A[{<@N; $i <@N}, $j] - @A[$i, {<@M; $j <@M}])"),
    step("[N][M]R", "[@N]@B", "map (\\($r: [@M]@R) -> {@B; $r [@M]@R}) @A"),
    step("[N][M]R", "[@M]@B", "map (\\($r: [@N]@R) -> {@B; $r [@N]@R}) (transpose @A)"),
    step("[N][M]R", "[@N][@M]@R", "map2 (\\($r: [@M]@R) $i -> {=; $r [@M]@R; $i <@N}) @A (iota @N)"),
    step("[N]T", "[@M]@B", "tabulate @M (\\$i -> let $r = map (\\$x -> $x + {@T; $i <@M}) @A in {@B; $r [@N]@T; $i <@M})"),
    step("[N]R", "&[@N]@R", "loop ($v: [@N]@R) = @A for $t < {?2 3 (k%3)} do {=; $v [@N]@R; $t i64}"),
    step("[N]R", "&[@N]@R", "if {bool} then {=; @A [@N]@R} else {=; @A [@N]@R}"),
];

//! The shapes of random loops. Their results don't depend on how a reduction is grouped.

use crate::generator::{Rule, rule};

/// `affine` composes linear functions, which doesn't commute, and `best` is the greatest with its least index.
pub const PRELUDE: &str = "\
def affine (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)
def best (a: i32, i: i64) (b: i32, j: i64) = if a > b || (a == b && i < j) then (a, i) else (b, j)
def flagged (f: bool, a: i32) (g: bool, b: i32) = (f || g, if g then b else a + b)
def point (x: i32) (y: f32) = {x, y, on = x > 0}
def clamp (n: i64) (i: i64) = i64.max 0 (i64.min (n - 1) i)
";

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    // Indices.
    rule("<N", 0, "clamp @N ({<@N} + {?1 -1 2 -70 k})"),
    rule("<N", 0, "({<@N} {?+ -} {?1 3 k}) % @N"),
    rule("<N", 0, "({<@N} + @N - 1) %% @N"),
    rule("<N", 0, "@N - 1 - {<@N}"),
    rule("<N", 0, "{<@N} {?/ // % %% & >>} {?2 3 63 64 100}"),
    rule("<N", 0, "let $i = {<@N} in if $i {?== <=} 0 then @N - 1 else $i - 1"),
    rule("<N", 0, "let $i = {<@N} in if $i + 1 {?< !=} @N then $i + 1 else $i"),
    rule("<N", 0, "i64.i32 (i32.max 0 (i32.min (i32.i64 @N - 1) (i32.i64 {<@N} + {?1 -1 -9})))"),
    rule("<N", 0, "i64.u32 ((u32.i64 {<@N} - {?1 20}) % u32.i64 @N)"),
    rule("<N", 0, "i64.i32 ((i32.i64 {<@N} + 2147483600) % i32.i64 @N)"),
    rule("<N", 0, "{i64} % @N"),
    // Scalars.
    rule("bool", 0, "{@T} {?< <= == != > >=} {@T}"),
    rule("bool", 0, "{bool} {?&& || == != < <=} {bool}"),
    rule("bool", 0, "{<@J} {?< <= == != > >=} {?0 1 k 64 (@J-1) (@J/2)}"),
    rule("bool", 0, "!{bool}"),
    rule("bool", 0, "let ($a, $b) = ({bool}, {bool}) in if $a < $b then $a else {bool}"),
    rule("bool", 1, "{?any all} (\\$x -> {bool; $x @T}) {[@N]@T}"),
    rule("I", 0, "{@I} {?+ - * ^ & |} {@I}"),
    rule("I", 0, "{@I} {?+ - *} {@I} {?+ - *} {?1 3 100}"),
    rule("I", 0, "{@I} {?/ % // %% << >> @I.>>>} {?1 2 7 64 127}"),
    rule("I", 0, "{@I} {?/ % // %% << >>} ({@I} | 1)"),
    rule("I", 0, "let $d = {@I} in if $d == 0 then 1 else {@I} {?/ %} $d"),
    rule("I", 0, "@I.@U {@U}"),
    rule("I", 0, "@I.bool {bool}"),
    rule("I", 0, "loop $s = {@I} for $j < {i32} & {?3 7} do $s * 3 + {@I; $j i32; $s @I}"),
    rule("I", 0, "loop $s = {@I} for $j < {?2 6 (k%4)} do $s ^ {@I; $j i64; $s @I}"),
    rule("I", 0, "(loop ($s, $v) = ({@I}, {u8}) while $v > 9 do ($s + {@I; $v u8}, $v / 3)).0"),
    rule("F", 0, "{@F} {?+ -} {@F}"),
    rule("F", 0, "{@F} * @F.i8 {i8} / {?2 3 (-0.5)}"),
    rule("F", 0, "@F.{?floor round ceil neg} (@F.sqrt (@F.abs {@F}))"),
    rule("T", 0, "@T.{?min max} {@T} {@T}"),
    rule("T", 0, "if {bool} then {@T} else {@T}"),
    rule("T", 0, "{[@J]@T}[{<@J}]"),
    rule("T", 0, "{[@J]@T}[{<@J}] {?+ -} {[@J]@T}[{<@J}]"),
    rule("T", 0, "{[@J][@J]@T}[{<@J}, {<@J}]"),
    rule("T", 0, "let $i = {<@J} + {?1 -1 k} in if $i >= 0 && $i < @J then {[@J]@T}[$i] else {@T}"),
    rule("T", 0, "let $i = i32.i64 {<@J} - 2 in if $i < 0 then {@T} else {[@J]@T}[$i]"),
    rule("T", 0, "if @N == 0 then 0 else {[@N]@T}[{i64} % @N]"),
    rule("T", 0, "[{@T}, 2, {@T}][{i64} % 3]"),
    // Reductions.
    rule("I", 1, "@I.{?sum product maximum minimum} {[@N]@I}"),
    rule("I", 1, "@I.sum (tabulate @N (\\$i -> {@I; $i <@N}))"),
    rule("I", 1, "reduce ({?+ ^ |}) {@I} (map2 (\\$x $y -> {@I; $x @T; $y @U}) {[@N]@T} {[@N]@U})"),
    rule("I", 1, "@I.sum (map (\\$x -> {@I; $x @T}) (filter (\\$x -> {bool; $x @T}) {[@N]@T}))"),
    rule("I", 1, "@I.i64 (length (filter (\\$x -> {bool; $x @T}) {[@N]@T}))"),
    rule("I", 1, "@I.i32 (reduce affine (1, 0) (zip (map (| 1) {[@N]i32}) {[@N]i32})).1"),
    rule("I", 1, "@I.i32 (reduce affine (1, 0) (map (\\$x -> (3, $x)) (filter (> {i32}) {[@N]i32}))).1"),
    rule("I", 1, "@I.i64 ({?reduce reduce_comm} best (i32.lowest, i64.highest) (zip {[@N]i32} (iota @N))).1"),
    rule("I", 1, "let ($a, $b) = reduce (\\($a, $b) ($c, $d) -> ($a + $c, @T.max $b $d)) (0, @T.lowest) (zip {[@N]@I} {[@N]@T}) in $a + @I.@T $b"),
    rule("I", 1, "let $v = {[@N]@I} in @I.sum $v - @I.maximum $v"),
    rule("I", 1, "@I.sum {[@N]@I}[{?::2 ::-1 @N/2: :@N/3}]"),
    rule("I", 1, "loop $s = 0 for $i < @N do $s * 3 + {@I; $i <@N}"),
    rule("I", 1, "let $v = {[@J]@I} in @I.sum $v[:{<@J}]"),
    rule("I", 1, "loop $s = {@I} for $i < @N do if {bool; $i <@N} then $s {?+ ^ *} {@I; $i <@N} else $s"),
    rule("I", 2, "@I.sum (flatten {[@N][@M]@I})"),
    rule("F", 1, "@F.sum (map (\\$x -> @F.i8 {i8; $x @T}) {[@N]@T})"),
    rule("F", 1, "@F.max (-99) (@F.maximum {[@N]@F})"),
    // Vectors.
    rule("[N]T", 1, "tabulate @N (\\$i -> {@T; $i <@N})"),
    rule("[N]T", 1, "tabulate @N (\\$i -> if $i == 0 || $i == @N - 1 then {@T; $i <@N} else {@T; $i <@N})"),
    rule("[N]T", 1, "map (\\$x -> {@T; $x @U}) {[@N]@U}"),
    rule("[N]T", 1, "map3 (\\$i $x $y -> {@T; $i <@N; $x @U; $y @T}) (iota @N) {[@N]@U} {[@N]@T}"),
    rule("[N]T", 1, "let $v = {[@N]@T} in map3 (\\$x $y $z -> $x + $y - $z) (rotate (-1) $v) $v (rotate {?1 k} $v)"),
    rule("[N]T", 1, "{?reverse copy opaque} {[@N]@T}"),
    rule("[N]T", 1, "replicate @N {@T}"),
    rule("[N]T", 1, "let ($a, $b) = partition (\\$x -> {bool; $x @T}) {[@N]@T} in sized @N ($b ++ $a)"),
    rule("[N]T", 1, "let $v = {[@N]@T} in sized @N ($v[@N / 3:] ++ $v[:@N / 3])"),
    rule("[N]T", 1, "map (\\$p -> if $p.on then {@T; $p.x i32} else {@T; $p.y f32}) (map2 point {[@N]i32} {[@N]f32})"),
    rule("[N]T", 1, "map2 (\\$f $x -> if $f then $x else 1) (map (\\$x -> {bool; $x @U}) {[@N]@U} |> {?opaque reverse}) {[@N]@T}"),
    rule("[N]T", 1, "if {bool} then {[@N]@T} else {[@N]@T}"),
    rule("[N]T", 1, "scatter (copy {[@N]@T}) (tabulate @M (\\$i -> {i64; $i <@M} % (@N + 2) - 1)) {[@M]@T}"),
    rule("[N]T", 1, "scatter (copy {[@N]@T}) (iota @M) {[@M]@T}"),
    rule("[N]T", 1, "let $v = {[@N]@T} in scatter (copy $v) (map (\\$x -> $x - 1) (scan (+) 0 (map (\\$x -> i64.bool {bool; $x @T}) $v))) $v"),
    rule("[N]T", 1, "loop $v = copy {[@N]@T} for $i < @N do let $x = $v[{<@N; $i <@N}] in $v with [$i] = @T.max $x {@T; $i <@N}"),
    rule("[N]T", 2, "loop $v = {[@N]@T} for $t < {?2 7 (k%3)} do tabulate @N (\\$i -> {@T; $v [@N]@T; $i <@N; $t i64})"),
    rule("[N]T", 2, "let $v = {[@N]@T} in map (\\$x -> @T.max $x (@T.minimum (map (\\$y -> {@T; $y @T}) $v))) $v"),
    rule("[N]T", 1, "loop $v = copy {[@N]@T} for $i < @N do $v with [$i] = $v[$i] + {@T; $i <@N}"),
    rule("[N]T", 1, "loop $v = copy {[@N]@T} for $j < i32.i64 @N - 1 do let $i = i64.i32 $j in $v with [$j] = {@T; $i <@N}"),
    rule("[N]T", 1, "scan @T.max @T.lowest {[@N]@T}"),
    rule("[N]I", 1, "scan ({?+ ^ *}) {?0 1} (map (\\$x -> {@I; $x @U}) {[@N]@U})"),
    rule("[N]I", 1, "map2 (\\$x $y -> {@I; $x @I; $y @T}) (scan (+) 0 {[@N]@I}) {[@N]@T}"),
    rule("[N]I", 1, "map (\\$p -> @I.i32 $p.1) (scan affine (1, 0) (zip (map (| 1) {[@N]i32}) {[@N]i32}))"),
    rule("[N]I", 1, "map (\\$p -> @I.i32 $p.1) (scan flagged (false, 0) (map (\\$x -> ({bool; $x i32}, $x)) {[@N]i32}))"),
    rule("[N]I", 1, "hist ({?+ ^ |}) 0 @N (map (\\$x -> {i64; $x @U} % (@N + 2) - 1) {[@M]@U}) {[@M]@I}"),
    rule("[N]I", 1, "reduce_by_index (copy {[@N]@I}) @I.max @I.lowest (tabulate @M (\\$i -> {<@M; $i <@M})) {[@M]@I}"),
    rule("[N]I", 1, "map (\\$p -> @I.i64 $p.1) (hist best (i32.lowest, i64.highest) @N (map (% 9) {[@M]i64}) (zip {[@M]i32} (iota @M)))"),
    rule("[N]I", 2, "map (\\$r -> {@I; $r [@M]@I} + @I.sum $r) {[@N][@M]@I}"),
    rule("[N]I", 2, "map (\\$r -> @I.sum (map2 (*) $r {[@M]@I})) (transpose {[@M][@N]@I})"),
    rule("[N]I", 2, "reduce (map2 ({?+ ^})) (replicate @N 0) {[@M][@N]@I}"),
    rule("[N]I", 2, "tabulate @N (\\$i -> @I.sum (tabulate @M (\\$j -> {@I; $i <@N; $j <@M})))"),
    rule("[N]F", 1, "vjp (\\$v -> tabulate @N (\\$i -> $v[{<@N; $i <@N}] * $v[$i])) (map @F.i8 {[@N]i8}) (map (\\$x -> @F.i8 ($x & 3)) {[@N]i8})"),
    // Matrices.
    rule("[N][M]T", 2, "tabulate_2d @N @M (\\$i $j -> {@T; $i <@N; $j <@M})"),
    rule("[N][M]T", 2, "let $a = {[@N][@M]@T} in tabulate_2d @N @M (\\$i $j -> $a[{<@N; $i <@N}, $j] - $a[$i, {<@M; $j <@M}])"),
    rule("[N][M]T", 2, "map (map (\\$x -> {@T; $x @U})) {[@N][@M]@U}"),
    rule("[N][M]T", 2, "map (\\$r -> {[@M]@T; $r [@M]@U}) {[@N][@M]@U}"),
    rule("[N][M]T", 2, "tabulate @N (\\$i -> {[@M]@T; $i <@N})"),
    rule("[N][M]T", 2, "transpose {[@M][@N]@T}"),
    rule("[N][M]T", 2, "replicate @N {[@M]@T}"),
    rule("[N][M]T", 2, "map (rotate {?1 k}) (rotate (-1) {[@N][@M]@T})"),
    rule("[N][M]T", 2, "let $a = {[@N][@M]@T} in unflatten (tabulate (@N * @M) (\\$p -> let ($i, $j) = ($p / @M, $p % @M) in $a[$i, {<@M; $j <@M}] + {@T; $i <@N; $j <@M}))"),
    rule("[N][M]T", 2, "let $v = flatten {[@N][@M]@T} in tabulate_2d @N @M (\\$i $j -> $v[{<@N; $i <@N} * @M + {<@M; $j <@M}])"),
    rule("[N][M]T", 2, "scatter (copy {[@N][@M]@T}) (map (% (@N + 1)) {[m]i64}) {[m][@M]@T}"),
    rule("[N][M]T", 2, "scatter_2d (copy {[@N][@M]@T}) (tabulate n (\\$i -> ({i64; $i <n} % 9, $i / 2))) {[n]@T}"),
    rule("[N][M]T", 2, "loop $a = copy {[@N][@M]@T} for $i < @N do loop $a for $j < @M do $a with [$i, $j] = $a[{<@N; $i <@N}, $j] - {@T; $i <@N; $j <@M}"),
    rule("[N][M]I", 2, "hist (map2 (+)) (replicate @M 0) @N (map (% (@N + 1)) {[n]i64}) {[n][@M]@I}"),
    rule("[N][M]I", 2, "scan (map2 (+)) (replicate @M 0) {[@N][@M]@I}"),
    rule("[N][M]I", 2, "map (scan (+) 0) {[@N][@M]@I}"),
    // Products.
    rule("[N][M]I", 3, "let $b = {[m][@M]@I} in map (\\$r -> map (\\$c -> @I.sum (map2 (*) $r $c)) (transpose $b)) {[@N][m]@I}"),
    rule("[N][M]T", 3, "let $b = {[@M][m]@T} in map (\\$r -> map (\\$c -> @T.min 99 (@T.minimum (map2 (+) $r $c))) $b) {[@N][m]@T}"),
    rule("[N][M]I", 3, "let ($a, $b) = ({[m][@N]@T}, {[m][@M]@U}) in tabulate_2d @N @M (\\$i $j -> {@I; $i <@N; $j <@M} + (loop $s = @I.i64 $j for $l < m do let ($x, $y) = ($a[$l, $i], $b[$l, $j]) in $s * 3 + @I.@U $y + {@I; $x @T; $y @U; $l <m; $j <@M}))"),
    rule("[N][M]F", 3, "let $b = map (map @F.i8) {[m][@M]i8} |> opaque in map (\\$r -> map (\\$c -> @F.sum (map2 (\\$x $y -> @F.i8 $x * $y) $r $c)) (transpose $b)) {[@N][m]i8}"),
];

/// These ask for no array that isn't there already.
#[rustfmt::skip]
pub const SOURCES: &[Rule] = &[
    rule("[N]T", 1, "map (\\$x -> @T.i8 (i8.i32 $x)) {[@N]i32} |> {?opaque id}"),
    rule("[N]I", 1, "map (\\$x -> @I.i32 $x * 101) {[@N]i32} |> {?opaque id}"),
    rule("[N][M]T", 2, "map (\\$x -> map (\\$y -> @T.i8 (i8.i32 ($x ^ $y))) {[@M]i32}) {[@N]i32} |> {?opaque opaque id}"),
];

/// Only an entry's result has one of these, whose types no hole asks for.
#[rustfmt::skip]
pub const RESULTS: &[Rule] = &[
    rule("", 1, "filter (\\$x -> {bool; $x @T}) {[@N]@T}"),
    rule("", 1, "map (\\$x -> $x + 1) (filter (\\$x -> {bool; $x @T}) {[@N]@T})"),
    rule("", 1, "scan (+) 0 (filter (\\$x -> {bool; $x @I}) {[@N]@I})"),
    rule("", 1, "let $v = filter (\\$x -> {bool; $x i64}) {[@N]i64} in ($v, i64.sum $v, hist (+) 0 9 (map (% 10) $v) $v)"),
    rule("", 2, "filter (\\$r -> {bool; $r [@M]@I} || @I.sum $r > 9) {[@N][@M]@I}"),
    rule("", 1, "let $v = {[@N]@I} in let $s = scan (+) 0 $v in ($s, @I.maximum $s, scan @I.min @I.highest $v)"),
    rule("", 1, "tabulate @N (\\$i -> (point {i32; $i <@N} {f32; $i <@N}, {bool; $i <@N}, {@T; $i <@N}))"),
    rule("", 2, "tabulate @N (\\$i -> [{@T; $i <@N}, {@T; $i <@N}])"),
];

/// Each has one check that fails in one iteration, if the sizes reach it.
#[rustfmt::skip]
pub const FAILING: &[Rule] = &[
    rule("", 1, "let $v = {[@N]@T} in tabulate @N (\\$i -> {@T; $i <@N} + $v[$i {?+ -} 1])"),
    rule("", 1, "let $v = {[@N]@I} in @I.sum (tabulate @N (\\$i -> {@I; $i <@N} + $v[if $i == k then -$i - 1 else $i]))"),
    rule("", 1, "scan (+) 0 (tabulate @N (\\$i -> {i32; $i <@N} / i32.i64 ($i - k)))"),
    rule("", 1, "tabulate @N (\\$i -> loop $s = {@I; $i <@N} for $j < $i % 7 do assert ($i != k || $j != 1) ($s + 1))"),
    rule("", 1, "let $v = {[@N]@I} in hist (+) 0 5 (tabulate @N (\\$i -> i64.@I $v[i32.i64 $i + 1] % 5)) $v"),
    rule("", 2, "tabulate @N (\\$i -> tabulate (if $i == k then 999 else @M) (\\$j -> {@T; $i <@N; $j i64}) :> [@M]@T)"),
    rule("", 1, "filter (\\$i -> {[@N]@T}[$i + 1] > 0) (iota @N)"),
    rule("", 2, "let $v = {[@M]@I} in tabulate @N (\\$i -> {@I; $i <@N} + @I.sum (tabulate @M (\\$j -> $v[$j + 1])))"),
    rule("", 3, "let $a = {[n][m]@I} in tabulate_2d n n (\\$i $j -> i32.sum (tabulate m (\\$l -> c[$l, $j] * i32.@I $a[$i, $l] / i32.i64 (($i ^ k) | ($j ^ 3) | $l))))"),
];

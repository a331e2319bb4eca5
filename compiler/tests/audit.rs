//! Consumption, aliases, the coverage of patterns, and the range of literals.

use std::path::Path;

use bindgen_fut_compiler::{Options, check};

/// What every program here may use.
const COMMON: &str = "
def zero [n] (xs: *[n]i32) : *[n]i32 = xs with [0] = 0
def same [n] (xs: [n]i32) : [n]i32 = xs
def table : [2][2]i32 = [[1, 2], [3, 4]]
";

fn outcome(program: &str) -> Result<(), String> {
    let main = format!("import \"common\"\n{program}");
    let files = [("main.fut", main.as_str()), ("common.fut", COMMON)];
    check(Path::new("main.fut"), &files, &Options::default()).result
}

fn accepts(programs: &[&str]) {
    for program in programs {
        outcome(program).unwrap_or_else(|error| panic!("{program}\n\n{error}"));
    }
}

/// Each program above its error.
fn errors(programs: &[&str]) -> String {
    let show = |program: &&str| format!("{program}\n\n{}", outcome(program).expect_err(program));
    programs.iter().map(show).collect::<Vec<_>>().join("\n────────\n")
}

#[test]
fn use_after_consumption() {
    insta::assert_snapshot!(errors(&[
        "def f (a: *[]i32) = let b = zero a in (b, a)",
        "def f (a: *[]i32) = let tail = a[1:] let a[0] = 1 in (a, tail)",
        "def f (a: *[]i32) = let r = {a, n = 1i32} let b = zero a in (b, r.a)",
        "def f (a: *[]i32) = let b = same a let c = zero b in (c, a)",
        "def f c (a: *[]i32) = let b = if c then zero a else copy a in (b, a)",
        "def f c (a: *[]i32) = let b = if c then a else copy a let d = zero b in (d, a)",
        "def f (a: *[2]i32) = let s: #one ([2]i32) | #none = #one a let b = zero a in (b, s)",
        "def f (a: *[]i32) = let at i = a[i] let b = zero a in (b, at 0i64)",
        "def f (a: *[]i32) = let b = loop b = copy a for _ < 3 do a let c = zero b in (c, a)",
        "def twice (a: []i32) = (a, a)\ndef f (a: []i32) = let (b, c) = twice (copy a) let d = zero b in (d, c)",
        "def f (a: *[]i32) = (a, zero a)",
        "def f (a: *[]i64) = scatter a a a",
        "def f (a: *[][]i32) = a with [0] = a[1]",
        "def g (a: *[]i32, b: []i32) = a[0] + b[0]\ndef f (a: *[]i32) = g (a, a)",
    ]));
}

#[test]
fn consumption_without_ownership() {
    insta::assert_snapshot!(errors(&[
        "def f (a: []i32) = zero a",
        "def f (a: *[]i32, b: []i32) = (zero a, zero b)",
        "def f (i: i64) = zero table[i]",
        "def f (a: *[]i32) = map (\\i -> a with [i] = 1) (iota 3)",
        "def f (g: i32 -> [2]i32) = zero (g 1)",
        "def ones : *[2]i32 = [1, 1]",
    ]));
}

#[test]
fn results_with_aliases() {
    insta::assert_snapshot!(errors(&[
        "def f (a: []i32) : *[]i32 = a[1:]",
        "def f (a: *[]i32) : (*[]i32, []i32) = (a, a)",
        "def f (a: *[2]i32) = let g (): *[2]i32 = a in g ()",
        "def f (i: i64) = table[i]",
        "def f (is: []i64) = map (\\i -> table[i]) is",
        "def g (a: []i32) : []i32 = copy a\ndef f (a: []i32) = zero (g a)",
    ]));
}

#[test]
fn faulty_loops() {
    insta::assert_snapshot!(errors(&[
        "def f (a: []i32) = loop a for _ < 3 do zero a",
        "def f (a: *[]i32) = loop n = 0 for _ < 3 do n + (zero a)[0]",
        "def f (a: *[]i32) = loop a: []i32 for _ < 3 do zero a",
        "def f (a: *[]i32) = loop a while (zero a)[1] > 0 do copy a",
        "def f (a: *[]i32) = loop b = a for i < 3 do b with [i] = a[0]",
        "def f (a: *[]i32) = loop a for x in a do a with [0] = x",
        "def f (a: *[]i32) = loop (b, c) = (a, a) for _ < 3 do (zero b, c)",
        "def f (a: *[2]i32) (b: [2]i32) = loop (a, b) for _ < 3 do (b, zero a)",
        "def f (a: *[2]i32) (b: *[2]i32) = loop a for _ < 3 do if (zero a)[0] == 0 then b else b",
        "def f (a: *[2]i32) = loop (a, _) = (a, [1, 2]) for _ < 3 do let c = zero a in (c, c)",
    ]));
}

#[test]
fn faulty_uses_of_functions() {
    insta::assert_snapshot!(errors(&[
        "def f (a: *[]i32) = let put = scatter a in put [0] [1]",
        "def f (a: *[]i32) = map (scatter a [0]) [[1], [2]]",
        "def g (h: [2]i32 -> *[2]i32) = h [1, 2]\ndef f = g (\\a -> a)",
        "module m : {val f : [2]i32 -> *[2]i32} = {def f (a: [2]i32) = a}",
    ]));
}

#[test]
fn consumption_is_never_hidden_by_a_type() {
    for program in [
        "def f (a: *[]i32) (b: [i64.i32 (zero (same a))[0]]i32) = b[0]",
        "def f (a: *[][]i32) = map zero a",
        "module m : {val f : [2]i32 -> [2]i32} = {def f (a: *[2]i32) = zero a}",
        "def f (a: *[]i32) = a |> zero",
        "def second '^t (_: t) (x: t) = x\ndef f (a: [2]i32) = second same zero a",
        "def f (a: [2]i32) = (zero : [2]i32 -> [2]i32) a",
        "def g (r: {h: [2]i32 -> [2]i32}) = r.h [1, 2]\ndef f = g {h = zero}",
    ] {
        assert!(outcome(program).expect_err(program).contains("consume"), "{program}");
    }
}

#[test]
fn sound_consumption_is_accepted() {
    accepts(&[
        "def f (a: *[]i32) = let x = a[0] let b = map (+ x) a in (zero a, b, x)",
        "def f (a: *[]i32) i j = a with [i:j] = map (+ a[0]) a[i:j]",
        "def swap (a: *[]i32) (i: i64) (j: i64) = a with [i] = a[j] with [j] = a[i]",
        "def f (a: *[]i32) = a[0] + (zero a)[1]",
        "def f c (a: *[]i32) : *[]i32 = if c then a else zero a",
        "def f (k: i32) (a: *[]i32) = zero (match k case 0 -> zero a case 1 -> a case _ -> zero (zero a))",
        "def f c (a: *[2]i32) (b: *[2]i32) (d: *[2]i32) =
           let x = if c then a else b let _y = if c then b else d in (zero x, d)",
        "def f (r: *{a: []i32, b: []i32}) = r with a = zero r.a",
        "def f (r: *{a: []i32, b: []i32}) : *{a: []i32, b: []i32} = r with a[0] = 1 with b[0] = 2",
        "def f (s: *(#a ([2]i32) | #b ([2]i32))) = match s case #a x -> zero x case #b y -> y",
        "type s = #a ([2]i32) | #b ([2]i32)
         def f c (x: *[2]i32) : *s = if c then #a x else #b x",
        "def f (a: *[]i32) = let _at i = a[i] + 1 in zero a",
        "def f (i: i64) = foldl (\\a j -> map2 (+) a table[j]) (copy table[i]) [0, 1]",
        "def counting [n] : [n]i64 = iota n\ndef f n : *[n]i64 = counting",
        "module f (r: real) = {def pi () = r.pi}",
    ]);
}

#[test]
fn sound_loops_are_accepted() {
    accepts(&[
        "def f (a: *[]i32) = loop a for i < length a do a with [i] = 1",
        "def f (a: *[]i32) = loop (a: *[]i32, n: i32) = (a, 0) while n < 3 do (zero a, n + 1)",
        "def f (a: *[]i32) = loop b = zero a for _ < a[0] do b",
        "def f (a: *[2]i32) (b: *[2]i32) : (*[2]i32, *[2]i32) = loop (a, b) for _ < 3 do (b, zero a)",
        "def f (a: *[2]i32) (b: [2]i32) : (*[2]i32, [2]i32) = loop (a, b) for i < 2 do (a with [i] = b[i], b)",
        "def f (a: *[]i32) = loop a for i < 3 do loop a for j < i do if j == 1 then a else zero a",
        "def f (a: []i32) = zero (loop b = copy a for _ < 3 do map2 (+) a b)",
        "def f (a: []i32) = let b = loop b = a for _ < 3 do map (+ 1) b in (a, b)",
    ]);
}

#[test]
fn fresh_results_are_inferred() {
    accepts(&[
        "def g a = map (+ 1i32) a\ndef f (a: []i32) = (zero (g a), a)",
        "def g (a: []i32) = (a, copy a)\ndef f (a: []i32) = zero (g a).1",
        "def g (x: i32) = \\a -> map (+ x) a\ndef h = g 1\ndef f (a: []i32) = zero (h a)",
        "def f (a: []i32) = let g b = copy b in (zero (g a), zero ((\\b -> copy b) a))",
        "def add (a: [2]i32) b = map2 (+) a b\ndef f (a: [2]i32) = zero ((`add` a) a)",
        "def g (h: [2]i32 -> *[2]i32) = h [1, 2]\ndef f = g (\\a -> copy a)",
        "module m : {val f : [2]i32 -> *[2]i32} = {def f (a: [2]i32) = copy a}",
        "module p (_x: {}) = {def g (a: []i32) = copy a}\nmodule m = p {}\ndef f (a: []i32) = zero (m.g a)",
    ]);
}

#[test]
fn a_long_chain_of_aliases_is_followed() {
    let chain = "let b = if c then b else copy b\n".repeat(5000);
    let program = |last| format!("def f c (a: *[2]i32) = let b = a {chain} let d = zero b in (d, {last})");
    assert_eq!(outcome(&program("c")), Ok(()));
    assert!(outcome(&program("a")).unwrap_err().contains("`a` is used after it was consumed"));
}

#[test]
fn patterns_that_miss_a_value() {
    insta::assert_snapshot!(errors(&[
        "def f (x: i32) = match x case 0 -> true case 1 -> false",
        "def f (a: bool) (b: bool) = match (a, b) case (true, _) -> a case (_, true) -> b",
        "type o 't = #none | #some t
def f (x: {a: o (o bool), b: f32}) = match x case {a = #none, b} -> b case {a = #some #none, b} -> b",
        "def f (x: #on | #off) = let #on = x in true",
        "def f (x: i32, 0i32) = x",
        "def f (xs: []bool) = loop n = 0i32 for true in xs do n + 1",
    ]));
}

#[test]
fn patterns_that_cover_every_value() {
    let flags = |at: usize| (0..40).map(|other| if other == at { "true" } else { "_" }).collect::<Vec<_>>().join(", ");
    let cases: String = (0..40).map(|at| format!("case ({}) -> true ", flags(at))).collect();
    accepts(&[
        "def f (a: bool) (b: bool) = match (a, b) case (true, _) -> a case (_, true) -> b case (false, false) -> a",
        "def f (x: #only i32 ()) = let #only y () = x in y",
        "def f (x: #a bool | #b) = match x case #a true -> true case #b -> true case #a false -> false",
        &format!("def f x = match x {cases} case ({}) -> false", ["false"; 40].join(", ")),
    ]);
}

#[test]
fn literals_out_of_range() {
    insta::assert_snapshot!(errors(&[
        "def x : i8 = 128",
        "def x : u16 = -1",
        "def x = 3_000_000_000",
        "def x : f16 = 70000",
        "def x : f32 = 1e39",
        "def x : f64 = -1e309",
    ]));
    accepts(&[
        "def x : (i8, u64, f32) = (-128, 18446744073709551615, 3.4e38)",
        "def wrapped = (300u8, -1u32, 1e39f32)",
    ]);
}

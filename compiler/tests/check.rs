//! Names, modules, types and sizes.

use std::fmt::Write;
use std::path::Path;

use bindgen_fut_compiler::source::Sources;
use bindgen_fut_compiler::typed::{Item, Program, Written};
use bindgen_fut_compiler::{Options, Outcome, check, syntax};

fn outcome(program: &str, entries: &[&str]) -> Outcome<()> {
    let options = Options { entries: entries.iter().map(|&name| name.to_owned()).collect(), ..Options::default() };
    check(Path::new("main.fut"), &[("main.fut", program)], &options)
}

fn accepts(programs: &[&str]) {
    for program in programs {
        outcome(program, &[]).result.unwrap_or_else(|error| panic!("{program:.2000}\n\n{error}"));
    }
}

/// Each program above its error.
fn errors(programs: &[&str]) -> String {
    let show = |program: &&str| format!("{program}\n\n{}", outcome(program, &[]).result.expect_err(program));
    programs.iter().map(show).collect::<Vec<_>>().join("\n────────\n")
}

fn typed(program: &str) -> Program {
    let mut sources = Sources::default();
    let checked = syntax::load(Path::new("main.fut"), &[("main.fut", program)], &mut sources)
        .and_then(|parsed| check::check(&parsed, &sources, &[], check::Preference::Newest, &mut Vec::new()));
    checked.unwrap_or_else(|error| panic!("{program}\n\n{error:?}"))
}

/// `first`, then `line(0)` up to `line(count - 1)`, and then `last`.
fn repeated(first: &str, count: usize, line: impl Fn(usize) -> String, last: &str) -> String {
    (0..count).fold(format!("{first}\n"), |text, at| text + &line(at) + "\n") + last
}

#[test]
fn faulty_names() {
    insta::assert_snapshot!(errors(&[
        "def f (xs: []i32) = lenght xs",
        "def f (x: f32) = f32.sqr x",
        "type point = {x: f32}\ndef f (p: piont) = p",
        "def f (p: {width: f32}) = p.widht",
        "def f = f32",
        "def f = 1\ndef f = 2",
        "def f (x: i32) (x: i32) = x",
        "def f = {a = 1, a = 2}",
        "def f (_x: i32) = _x",
        "def (||) (a: bool) (_: bool) = a",
    ]));
}

#[test]
fn faulty_types() {
    insta::assert_snapshot!(errors(&[
        "def f (x: f32) (n: i32) = x * n",
        "def f (x: i32) : bool =\n  let y = x + 1\n  in y",
        "def f (xs: []f32) = map (\\x -> x & 1) xs",
        "def f (c: bool) = if c then (1, 2) else 3",
        "def f (x: i32) = i32.abs x x",
        "def f (xs: []i32) = xs [0]",
        "def f (xs: []i32) = xs[0, 1]",
        "def f x = x x",
        "def f p = p.x",
        "def f = #some 1",
        "def f : #on | #off = #of",
        "def f 't (a: t) (b: t) = a == b",
        "def f x = let g 't (y: t) = [x, y] in g",
        "type pair 'a = (a, a)\ndef f (p: pair) = p",
    ]));
}

#[test]
fn misplaced_functions() {
    insta::assert_snapshot!(errors(&[
        "def f = [i32.abs]",
        "def f (c: bool) = if c then i32.abs else i32.neg",
        "def f = loop g = i32.abs for _i < 2 do g",
        "def f = replicate 2 i32.abs",
        "type step = i32 -> i32",
        "type rows = []i32",
        "type two 'a = [2]a\ndef f (gs: two (i32 -> i32)) = gs",
        "def zero (xs: *[]i32) = xs with [0] = 0\ndef f (xss: [][]i32) = map zero xss",
        "def f (g: i32 -> i32) (n: i32) : i32 = if n == 0 then g 0 else f (g >-> g) (n - 1)",
        "def f (n: i32) : i32 -> i32 = \\x -> if n == 0 then x else f (n - 1) x",
    ]));
}

#[test]
fn faulty_sizes() {
    insta::assert_snapshot!(errors(&[
        "def f [n] [m] (xs: [n]i32) (ys: [m]i32) = zip xs ys",
        "def f [n] (xs: [n]i32) : [n]i32 = filter (> 0) xs",
        "def f [n] [m] (xs: [n * m]i32) : [m][n]i32 = unflatten xs",
        "def f [n] (xs: [n]i32) : [1 + n]i32 = xs ++ [0]",
        "def f = [[1, 2], [3]]",
        "def f (ns: []i64) = map iota ns",
        "def f xs n = zip xs (iota n)",
        "def f [n] (x: i32) = x",
        "def f (n: i64, _: bool) (xs: [n]i32) = xs",
        "def f (xs: []i32) = length <| filter (> 0) xs",
        "def f = filter (> 0i32) >-> length",
        "def f = i32.sum ???",
        "def f (n: i64) = loop (xs: [n]i64) = iota n for _i < 3 do xs ++ xs",
        "def f (xs: []i32) = let [k] ys = xs in (k, ys)",
        "def f (xs: [let k = 2 in k]i32) = xs",
        "type~ t = ?[n].i32",
    ]));
}

#[test]
fn faulty_modules() {
    insta::assert_snapshot!(errors(&[
        "module m : {val total : i32} = {def totl = 1}",
        "module m : {val x : i32} = {def x = true}",
        "module m : {val f [n] : [n]i32 -> [n]i32} = {def f = filter (> 0i32)}",
        "module m : {val f 't : t -> t} = {def f (x: i32) = x}",
        "module m : {type t} = {type~ t = []i32}",
        "module m : {type t = i32} = {type t = bool}",
        "module m : {type t val x : t} = {type t = i32 def x = 1}\ndef y = m.x + 1",
        "module new (P: {}) : {type t val x : t} = {type t = i32 def x = 1}\nmodule a = new {}\nmodule b = new {}\ndef both = [a.x, b.x]",
        "module f (P: {}) = {def x = 1}\ndef y = f.x",
        "module type s = {type t = i32} with t = i32",
        "module type s = {val sum : []i32 -> i32}",
    ]));
}

#[test]
fn faulty_entries() {
    insta::assert_snapshot!(errors(&[
        "entry f x = x",
        "def main (g: i32 -> i32) = g 1",
        "entry f [n] (xs: [n + 1]i32) = xs",
        "module m = {entry f = 1}",
    ]));
}

#[test]
fn entries_can_be_asked_for() {
    assert_eq!(outcome("def double (x: i32) = 2 * x", &["double"]).result, Ok(()));
    let error = outcome("def double (x: i32) = 2 * x", &["duoble"]).result.unwrap_err();
    assert_eq!(
        error,
        "error: the main file defines no `duoble` to be an entry point\n  hint: did you mean `double`?\n"
    );
    assert!(outcome("def same x = x", &["same"]).result.unwrap_err().contains("polymorphic"));
}

#[test]
fn unused_names() {
    let program = "def f (a: i32) (b: i32) (_c: i32) =\n  let (d, e) = (a, a)\n  let g x = x + d\n  in d";
    insta::assert_snapshot!(format!("{program}\n\n{}", outcome(program, &[]).warnings.concat()));
}

#[test]
fn inferred_results() {
    let program = "
        entry whole = 1 + 2
        entry fraction = 1 + 2.5
        entry follows x = x * 2u8
        entry joined [n] [m] (xs: [n]i32) (ys: [m]i32) = xs ++ ys
        entry folded [n] [m] (xs: [n * m]i32) (_: [n][m]bool) = transpose (unflatten xs)
        entry sliced [n] (xs: [n]i32) (i: i64) (j: i64) = (xs[i:j], xs[:j], xs[1:], xs[::-1], xs[::2])
        entry ranges (n: i64) = (0..<n, 2..<n, 2...n, 0..2..<n)
        entry inlined (n: i64) = let m = n + 1 in iota (m * 2)
        entry hidden (n: i64) = let (m, _) = (n, n) in (iota m, iota (m + 1))
        entry kept (xs: []i32) = filter (> 0) xs ++ [1]
        entry branches (c: bool) = if c then ([[1, 2]], [3]) else ([[1, 2], [3, 4]], [5, 6])
        entry grows (n: i64) = loop (xs, ys) = (iota n, iota n) for _i < 3 do (xs ++ xs, reverse ys)
        entry swaps (n: i64) = loop (xs, ys) = (iota n, iota n) for _i < 3 do (ys, xs)
        entry piped (n: i64) = n |> iota
        entry empty (n: i64) = [] : [][n]f32
        entry unused (n: i64) : #some ([n]i32) | #none = #none
        entry coerced [n] (xss: [n][]i32) = xss :> [][2]i32";
    let Program { entries, names, .. } = typed(program);
    let mut text = String::new();
    for (line, entry) in program.trim().lines().zip(&entries) {
        writeln!(text, "{}\n    {}", line.trim(), names.show_result(&entry.definition.function.result)).unwrap();
    }
    insta::assert_snapshot!(text);
}

#[test]
fn entries_keep_their_written_types() {
    let program = typed(
        "module geo = {\n-- | A place.\ntype point = {x: f32}\n}
         type option 'a = #some a | #none
         type row [n] = [n]f32
         entry f [n] (_: []geo.point) (_: row [n], y) : option (row [n]) = assert y #none",
    );
    let entry = &program.entries[0];
    let named = |written: &Written| match written {
        Written::Named { text, doc, .. } => (text.clone(), doc.clone()),
        other => panic!("{other:?} has no name"),
    };
    let (Some(Written::Array(point)), Some(Written::Record(pair))) =
        (entry.written_params[0].as_deref(), entry.written_params[1].as_deref())
    else {
        panic!("{:?}", entry.written_params)
    };
    assert_eq!(named(point), ("geo.point".into(), "A place.".into()));
    assert_eq!(named(&pair[0].1).0, "row");
    assert!(matches!(*pair[1].1, Written::Unknown));
    assert_eq!(named(entry.written_result.as_ref().unwrap()).0, "option row");
}

#[test]
fn sound_types_are_accepted() {
    accepts(&[
        "def pair x y = (x, y)\ndef both = (pair 1 true, pair [1] ())",
        "def f = map (\\p -> p.x + p.y) [{x = 1, y = 2}]",
        "def f (xs: []i32) = (xs[0], length [xs], i32.sum [1])",
        "def f (x: u8) = let next y = y + 1 in next x",
        "def f = let same 't (x: t) = x in (same 1, same true)",
        "def f (x: f32) = f32.(sqrt x + 1)",
        "def f (a: [2](i32, #x | #y)) = a == a",
        "def step' (x: i32) = x\nentry step'' = step'",
        "def count (n: i32) = if n == 0 then 0 else 1 + count (n - 1)",
        "def times (g: i32 -> i32) (n: i32) (x: i32) : i32 = if n == 0 then x else times g (n - 1) (g x)",
    ]);
}

#[test]
fn sound_sizes_are_accepted() {
    accepts(&[
        "def f [n] [m] (xss: [n][m]i32) : [n][m]i32 = unflatten (flatten xss)",
        "def f (xs: []i32) = let total ys = i32.sum ys in total xs + total [1, 2]",
        "def f (xs: []i32) = xs |> filter (> 0) |> length",
        "def f (xs: []i32) = let [k] (ys: [k]i32) = filter (> 0) xs in zip ys (iota k)",
        "def f (xs: []i32) = loop (ys: []i32) = xs while length ys > 1 do tail ys",
        "def f (n: i64) = loop rows = [] for i < 3 do rows ++ [replicate n i]",
        "def f (xss: [][]i32) (c: bool) = map2 (\\a b -> if c then a else b) xss xss",
        "def f [n] (xs: [n]i32) (at: []i64) : ?[k].([k]i32, [n - k]i32) = let p = copy at in (xs[:p[0]], xs[p[0]:])",
        "def f (g: (k: i64) -> [k]i64) = g 2\ndef two : [2]i64 = f iota",
        "def f (g: (k: i64) -> [k]i32 -> i32) = g 1 [1]\ndef zero = let ignore _ _ = 0 in f ignore",
        "def f (s: {xs: []i32}) = s with xs = s.xs ++ s.xs",
        "def total [n] (xs: [n]i32) : i32 = if n == 0 then 0 else xs[0] + total xs[1:]",
        "def grid (n: i64) (m: i64) : [n][m]i64 = if n < m then transpose (grid m n) else replicate n (iota m)",
    ]);
}

#[test]
fn sound_modules_are_accepted() {
    accepts(&[
        "module twice (N: numeric) = {def f (x: N.t) = x N.+ x}\nmodule m = twice f32\ndef x : f32 = m.f 1",
        "module type s = {type t val x : t}\nmodule m : s with t = i32 = {type t = i32 def x = 1}\ndef y = m.x + 1",
        "module row (P: {val n : i64}) = {def zeros = replicate P.n 0i32}
         module three = {def n = 3i64}
         module m = row three
         def xs : [three.n]i32 = m.zeros",
        "module type s = {type t val x : t}
         module on_bool (F: (X: s) -> s with t = X.t) = F {type t = bool def x = true}
         module m = on_bool (\\(X: s) -> X)
         def y : bool = m.x",
        "module use (P: {type~ t val size : t -> i64}) = {def both (a: P.t) (b: P.t) = P.size a + P.size b}
         module m = use {type~ t = []i32 def size = length}
         def five = m.both [1, 2] [3, 4, 5]",
        "module m : {val f : i32 -> i32} = {def f x = x}",
    ]);
}

#[test]
fn long_programs_are_accepted() {
    accepts(&[
        &repeated("def f0 (x: i32) = x", 10_000, |at| format!("def f{} x = f{at} x + 1", at + 1), ""),
        &repeated("def f (n0: i64) =", 50_000, |at| format!("let n{} = n{at} + 1", at + 1), "in iota n50000"),
        &repeated("def xs = [", 100_000, |at| format!("{at},"), "]"),
    ]);
}

#[test]
fn what_doubles_on_every_line_comes_to_an_end() {
    accepts(&[
        &repeated("def f (xs: []i32) =", 80, |_| "let xs = xs ++ xs".into(), "in xs"),
        &repeated("def f (xs: []i64) =", 80, |_| "let xs = iota (length xs)".into(), "in zip xs (copy xs)"),
        &repeated("def f (n: i64) =", 80, |_| "let n = n + n".into(), "in iota n"),
        &repeated("def f0 (xs: []i32) = xs ++ xs", 80, |at| format!("def f{} xs = f{at} (f{at} xs)", at + 1), ""),
    ]);
    for program in [
        repeated("def f (x: i32) =", 80, |_| "let x = (x, x)".into(), "in x"),
        repeated("def f0 x = (x, x)", 80, |at| format!("def f{} x = f{at} (f{at} x)", at + 1), ""),
        repeated("type t0 [n] = [n]i32", 80, |at| format!("type t{} [n] = t{at} [n + n]", at + 1), ""),
        repeated(
            "module m0 = {}",
            80,
            |at| format!("module m{} = {{module a = m{at} module b = m{at}}}", at + 1),
            "module f (P: {}) = m80 open f {}",
        ),
        repeated("type t0 = i32", 80, |at| format!("type t{} = (t{at}, t{at})", at + 1), ""),
        repeated("type t0 'a = (a, a)", 80, |at| format!("type t{} 'a = t{at} (t{at} a)", at + 1), ""),
        repeated(
            "module type s0 = {}",
            80,
            |at| format!("module type s{} = {{module a: s{at} module b: s{at}}}", at + 1),
            "",
        ),
    ] {
        let error = outcome(&program, &[]).result.unwrap_err();
        assert!(error.contains("written out"), "{program:.200}\n\n{error}");
    }
}

#[test]
fn only_what_is_mentioned_of_the_prelude_is_checked() {
    let has = |program: &str, name: &str| {
        let Program { items, names, .. } = typed(program);
        items.iter().any(|item| matches!(item, Item::Value(value) if &*names.vars[value.id.0 as usize].0 == name))
    };
    assert!(has("def f (xs: []bool) = xs |> rotate 1", "tabulate"));
    assert!(!has("def f (xs: []bool) = xs |> reverse", "tabulate"));
    assert!(has("module m = import \"/prelude/array\"", "tabulate"));
    accepts(&["def f (xs: []bool) = xs `concat` xs ++ xs", "module m (R: real) = R\nmodule half = m f16"]);
}

fn warnings(files: &[(&str, &str); 2]) -> String {
    let outcome = check(Path::new("main.fut"), files, &Options::default());
    outcome.result.unwrap_or_else(|error| panic!("{error}"));
    outcome.warnings.concat()
}

#[test]
fn a_name_in_its_own_definition_draws_a_warning() {
    let programs = [
        "def (+) (a: {v: u8}) (b: {v: u8}) = {v = a.v + b.v}",
        "def f (x: i32) = x\nmodule m = { def f (x: i32) : i32 = f (x + 1) }",
        "def f (x: i32) = x\nmodule m = { def f (x: i32) : i32 = if x < 1 then 0 else f (x - 1) }",
        // By itself this fits as recursion, but its result then has no known size.
        "def reverse [n] (xs: [n]i32) = if n < 2 then xs else reverse (map (+ 1) xs)\ndef f xs = zip xs (reverse xs)",
        "def f (x: i32) : i32 = if x < 1 then 0 else f (x - 1)",
    ];
    let show = |program| format!("{program}\n\n{}", warnings(&[("main.fut", program), ("", "")]));
    insta::assert_snapshot!(programs.map(show).join("\n────────\n"));
}

#[test]
fn only_the_users_own_files_draw_warnings() {
    let older = "def (+) (a: {v: u8}) (b: {v: u8}) (unused: i32) = {v = a.v + b.v}";
    let count = |path: &str| {
        let (import, file) = (format!("import \"{path}\""), format!("{path}.fut"));
        warnings(&[("main.fut", &import), (&file, older)]).matches("warning:").count()
    };
    assert_eq!([count("lib/example.org/user/package/older"), count("lib/older")], [0, 2]);
}

#[test]
fn a_function_behind_a_with_cannot_be_sealed_as_data() {
    let program = "module type lifted = { type^ t }
        module type plain = { type t }
        module refined (K: lifted) : plain with t = K.t = K
        module sealed (K: lifted) : plain = refined K";
    let error = outcome(program, &[]).result.unwrap_err();
    assert!(error.contains(":4:") && error.contains("the type `t` may hold a function"), "{error}");
}

#[test]
fn an_older_program_with_a_slip_is_told_of_the_slip() {
    let error = outcome("def (+) (a: {v: u8}) (b: {v: u8}) = {v = a.v + b.v, w = lenght [1]}", &[]).result.unwrap_err();
    assert!(error.contains("unknown name `lenght`"), "{error}");
}

//! How text is read: its structure, its literals, its imports, and what is said when it is wrong.

use std::path::Path;

use bindgen_fut_compiler::source::Sources;
use bindgen_fut_compiler::syntax::ast::{self, DeclarationKind, ExprKind, Literal};
use bindgen_fut_compiler::{Files, Options, check, syntax};

fn declarations(program: &str) -> Vec<ast::Declaration> {
    let loaded = syntax::load(Path::new("main.fut"), &[("main.fut", program)], &mut Sources::default());
    loaded.unwrap_or_else(|error| panic!("{program}: {error:?}")).files.pop().unwrap().declarations
}

/// A program's tree with no positions in it.
fn structure(program: &str) -> String {
    let tree = format!("{:?}", declarations(program));
    tree.split("Span {")
        .map(|part| part.split_once("end: ").map_or(part, |(_, rest)| rest.trim_start_matches(char::is_numeric)))
        .collect()
}

/// Each pair is the same tree, after `prefix`.
fn assert_same(prefix: &str, pairs: &[(&str, &str)]) {
    for (terse, plain) in pairs {
        assert_eq!(structure(&format!("{prefix}{terse}")), structure(&format!("{prefix}{plain}")), "{terse}");
    }
}

fn expression(text: &str) -> ExprKind {
    match declarations(&format!("def x = {text}")).remove(0).kind {
        DeclarationKind::Value { binding, .. } => binding.body.kind,
        other => panic!("{other:?}"),
    }
}

fn outcome(main: &str, files: &dyn Files) -> Result<(), String> {
    check(Path::new(main), files, &Options::default()).result
}

/// Each program above its error.
fn errors(programs: &[&str]) -> String {
    let show =
        |program: &&str| format!("{program}\n\n{}", outcome("main.fut", &[("main.fut", *program)]).expect_err(program));
    programs.iter().map(show).collect::<Vec<_>>().join("\n────────\n")
}

#[test]
fn operators_group_by_precedence() {
    assert_ne!(structure("def x = a + b * c"), structure("def x = (a + b) * c"));
    assert_same(
        "def x = ",
        &[
            ("a || b && c == d & e << f + g * h ** i", "a || (b && (c == (d & (e << (f + (g * (h ** i)))))))"),
            ("a - b - c ** d ** e", "(a - b) - ((c ** d) ** e)"),
            ("a || b |> f <| g <| c |> h", "((a || b) |> (f <| (g <| c))) |> h"),
            ("a `m.f` b |> g", "a `m.f` (b |> g)"),
            ("a >>= b +^ c >-> d", "(a >>= (b +^ c)) >-> d"),
            ("f a m.+ g b m.n.* c", "(f a) m.+ ((g b) m.n.* c)"),
            ("-a ** b * !f c", "((-a) ** b) * (!(f c))"),
            ("f -a", "(f) - (a)"),
            ("0..<n + 1 : t", "(0..<(n + 1)) : t"),
            ("1..3...n |> f", "(1)..(3)...(n |> f)"),
            ("a ++ b with [0] = c + d with f = e :> t", "(((a ++ b) with [0] = (c + d)) with f = e) :> t"),
            ("a `f` b with [0] = c", "a `f` (b with [0] = c)"),
            ("a + if b then c else d + e : t", "a + (if b then c else ((d + e) : t))"),
            ("#[unsafe] assert a b + c", "#[unsafe] (assert a (b + c))"),
            ("f a \\x -> x + 1", "f a (\\x -> (x + 1))"),
            ("#a #b c + d", "(#a (#b) c) + d"),
            (
                "match a case 1 -> match b case 2 -> c case _ -> d",
                "match a case 1 -> (match b case 2 -> c case _ -> d)",
            ),
        ],
    );
}

#[test]
fn space_tells_an_argument_from_an_index() {
    assert!(matches!(expression("f [x]"), ExprKind::Apply(..)));
    assert!(matches!(expression("f[x]"), ExprKind::Access(..)));
    assert_same(
        "def x = ",
        &[
            ("f a.0.1[i].g b", "f ((((a.0).1)[i]).g) b"),
            ("f [1, 2][0]", "f (([1, 2])[0])"),
            ("m.(a).f", "(m.(a)).f"),
            ("a[i:, ::-1, :j + 1,]", "a[(i)::, : :(-1), :(j + 1):]"),
            ("a[if b then 0 else 1:n]", "a[(if b then 0 else 1):n]"),
        ],
    );
}

#[test]
fn shorthands_are_expanded() {
    assert_same(
        "def x = ",
        &[
            ("(a * b +)", "(+) (a * b)"),
            ("(a `f`)", "f a"),
            ("(* a + b)", "(* (a + b))"),
            ("(- a)", "-a"),
            ("(.[0].a)", "(.[0] .a)"),
            ("(a, {b, c = d,},)", "{0 = a, 1 = {b = b, c = d}}"),
            ("let a = 1 let b = 2 in c", "let a = 1 in let b = 2 in c"),
            ("let a[i][j].f = v in a", "let a = a with [i][j].f = v in a"),
            ("let r.0.1 = v in r", "let r = r with 0.1 = v in r"),
            ("let f[n] (a: [n]t) = a in f", "let f [n] (a: [n]t) = a in f"),
            ("loop (a, b: t) while c do d", "loop (a, b: t) = (a, b) while c do d"),
            ("\\{a, b: t} (#[attr] c) -> a", "\\{a = a, b = (b: t)} c -> a"),
        ],
    );
    assert_same(
        "",
        &[
            ("let größe = 1 let π' = 2", "def größe = 1 def π' = 2"),
            ("def (a, b) +^ c = a", "def (+^) (a, b) c = a"),
            ("module f (a: s) (b: s) : r = g a b", "module f = \\(a: s) -> \\(b: s) -> ((g a) b : r)"),
            ("module type s = a with t = u with v = w -> x", "module type s = (a with t = u) with v = (w -> x)"),
            ("module type s = {val + : t}", "module type s = {#[attr] val (+) : t}"),
            ("import \"/prelude/math\"", "local open import \"/prelude/math\""),
        ],
    );
}

#[test]
fn types_group_by_precedence() {
    assert_same(
        "type t = ",
        &[
            ("*[]a -> p [n]b -> ?[k].*[k]c", "(*([]a)) -> ((p [n] (b)) -> (?[k].(*([k]c))))"),
            ("#a b c | #d -> e", "(#a (b) (c) | #d) -> e"),
            ("(n: i64) -> (a, b,)", "(n: i64) -> {0: a, 1: b}"),
        ],
    );
}

#[test]
fn literals_have_their_values() {
    let (integer, float) = (Literal::Integer, Literal::Float);
    for (text, expected) in [
        ("1_000", integer(1000)),
        ("0xFf32", integer(0xff32)),
        ("0b1_01u8", integer(5)),
        ("18446744073709551615u64", integer(u64::MAX.into())),
        ("'\\''", integer(39)),
        ("'é'", integer(0xe9)),
        ("2f32", float(2.0)),
        ("1_0.5e-1", float(1.05)),
        ("1e3", float(1000.0)),
        ("1000000000000000000000000000000000000000000", float(1e42)),
        ("0x1.fp3", float(15.5)),
        ("0x0.0000000000001p-1022", float(f64::from_bits(1))),
        ("0x1.fffffffffffffP+1023f64", float(f64::MAX)),
        // Just above halfway between two `f32`s, and exactly halfway once rounded to `f64`.
        ("1.00000005960464477539062500001f32", float(f64::from(1.0 + f32::EPSILON))),
    ] {
        assert!(matches!(expression(text), ExprKind::Literal(value, _) if value == expected), "{text}");
    }
    let string = expression(r#""é\n\"\x41\66\&7\SOH\^B -- text""#);
    assert!(matches!(string, ExprKind::String(bytes) if *bytes == *"é\n\"AB7\x01\x02 -- text".as_bytes()));
}

#[test]
fn doc_comments_go_with_declarations() {
    let program =
        "-- | The file.\n\ndef a = 1\n-- | First.\n--\n--   Indented.\n#[inline]\ndef b = 1\n-- Plain.\ndef c = 1";
    let docs: Vec<_> = declarations(program).into_iter().map(|declaration| declaration.doc).collect();
    assert_eq!(docs, ["", "First.\n\n  Indented.", ""]);
    assert_eq!(declarations("-- | Right above.\ndef a = 1")[0].doc, "Right above.");
}

#[test]
fn faulty_words() {
    insta::assert_snapshot!(errors(&[
        "def price = 5 $ 3",
        "def a = # red",
        "def s = \"open\ndef t = 1",
        "def s = \"a\\qb\"",
        "def x = 1.5i32",
        "def x = 0x1_0000_0000_0000_0000_0000_0000_0000_0000",
    ]));
}

#[test]
fn faulty_expressions() {
    insta::assert_snapshot!(errors(&[
        "def f x =\n  let y = x + 1\n  y",
        "def f x =\n  if x then 1\n\ndef g = 2",
        "def f x = (x,\n  [x, x)",
        "def f x = (x + 1 *)",
        "def f x = x * .5",
        "def f x = g !x",
        "def f n = 0..n",
        "def f x = x.",
        "def f x = \\ -> x",
        "def f x = \\y->-y",
        "def f x = match x",
        "def f x = match x case -y -> 1",
        "def f x = loop (x, _) while true do (x, 1)",
        "def f x = loop x do x",
        "def f x = loop x for (i, j) < 3 do x",
        "def f a = let a [i] = 1 in a",
        "def f x = #[] x",
        "def f x =\n  -- | Twice.\n  x + x",
    ]));
}

#[test]
fn faulty_declarations() {
    insta::assert_snapshot!(errors(&[
        "f x = x",
        "def f x = if true then 1 else x = 1",
        "def f x = x : i32 + 1",
        "val f : i32",
        "def x = 1\n-- | Nothing follows.",
        "def (a, b) = (1, 2)",
        "def loop = 1",
        "def f x [n] = x",
        "def (||) a b = a",
        "def a ! b = a",
        "def f 't (x: 't) = x",
        "type t",
        "type t = #on | off",
        "type~ t = ?.[]i32",
        "module m = 1",
        "module m = \\x -> x",
        "module m : 1 = {}",
        "module m = {\n  def x = 1",
        "module type s = {def x = 1}",
        "import math",
    ]));
}

#[test]
fn each_file_is_read_once_and_before_its_importers() {
    let files = [
        ("app/main.fut", "import \"lib/p/a\" import \"./b\" import \"../shared\" import \"/prelude/math\""),
        ("app/lib/p/a.fut", "import \"../../b\""),
        ("app/b.fut", "module s = import \"../app/../shared\""),
        ("shared.fut", ""),
    ];
    let mut sources = Sources::default();
    let program = syntax::load(Path::new("app/main.fut"), &files, &mut sources).unwrap();
    let loaded: Vec<_> = program.files.iter().map(|file| sources.file(file.id)).collect();
    let own: Vec<_> = loaded.iter().filter(|file| !file.in_prelude).map(|file| &file.name).collect();
    assert_eq!(own, ["../shared.fut", "b.fut", "lib/p/a.fut", "main.fut"]);
    assert_eq!(loaded.iter().filter(|file| file.name == "/prelude/math.fut").count(), 1);
}

#[test]
fn faulty_imports() {
    let cycle = [("main.fut", "import \"a\""), ("a.fut", "import \"b\""), ("b.fut", "import \"a\"")];
    let alone = errors(&[
        "import \"main\"",
        "import \"helpers.fut\"",
        "import \"lib/example.com/sorts/sort\"",
        "import \"/prelude/strings\"",
    ]);
    let [cycle, absent] = ["main.fut", "absent.fut"].map(|main| outcome(main, &cycle).unwrap_err());
    insta::assert_snapshot!([alone, cycle, absent].join("\n────────\n"));
}

#[test]
fn nesting_is_limited() {
    // What comes before, each opening, the middle, and each closing.
    for (start, open, middle, close) in [
        ("def f (x: i32) = ", "(", "x", ")"),
        ("def f (x: i32) = ", "1 + id (", "x", ")"),
        ("def f (x: i32) = ", "if x == 1 then 2 else ", "x", ""),
        ("def f (x: i32) = ", "(let y = ", "x", " in y)"),
        ("def f (x: i32) = ", "- ", "x", ""),
        ("def f (x: i32) = ", "id <| ", "x", ""),
        ("def f (x: i32) = x + ", "", "x", " + x"),
        ("def f ", "(", "x", ")"),
        ("type t = ", "[1]", "i32", ""),
        ("type^ t = ", "i32 -> ", "i32", ""),
        ("", "module m = {", "", "}"),
    ] {
        let end = if start == "def f " { " = x" } else { "" };
        let program = |depth| format!("{start}{}{middle}{}{end}", open.repeat(depth), close.repeat(depth));
        let at = |depth| outcome("main.fut", &[("main.fut", program(depth).as_str())]);
        assert_eq!(at(2000), Ok(()), "{open}{close}");
        for depth in [2001, 50_000] {
            assert!(at(depth).unwrap_err().contains("nested more deeply than the limit of 2000"), "{open}{close}");
        }
    }
}

#[test]
fn length_is_not_nesting() {
    let lets = format!("def f (x: i32) = {} x", "let x = x + 1 in ".repeat(5000));
    let array = format!("def a: []i32 = [{}]", "-1, ".repeat(5000));
    assert_eq!(outcome("main.fut", &[("main.fut", format!("{lets}\n{array}").as_str())]), Ok(()));
}

//! The commands that compile a program: `check`, `c` and `run`.

use std::fs;
use std::process::Command;

use bindgen_fut_tests::{Folder, assert_says, fails, succeeds, warns};
use serde_json::Value;

const PAIR: &str = "def twice (x: i32) = 2 * x\nentry main (x: i32) = (twice x, x > 0)";

#[test]
fn a_library_is_three_files_in_either_form() {
    let folder = Folder::with(&[("pair.fut", PAIR)]);
    let entries = |name| serde_json::from_slice::<Value>(&folder.read(name)).unwrap()["entry_points"].take();
    succeeds(&mut folder.tool("c pair.fut --library"));
    assert_eq!(entries("pair.json")["main"]["outputs"][1]["type"], "bool");
    assert!(entries("pair.json")["twice"].is_null());
    succeeds(&mut folder.tool("c --library -o v0.26 --c-api 0.26 --entry twice pair.fut"));
    assert_eq!(entries("v0.26.json")["twice"]["output"]["type"], "i32");
    succeeds(&mut folder.tool("v0.26.json --lang rust --c-file v0.26.c"));
}

#[test]
fn warnings_are_shown_hidden_or_errors() {
    let folder = Folder::with(&[("idle.fut", "entry main (x: i32) = let idle = x in x")]);
    for command in ["check idle.fut", "c idle.fut --library", "idle.fut --lang rust"] {
        assert_says(&warns(&mut folder.tool(command)), &["idle.fut:1:27: warning", "`idle`"]);
        assert!(!warns(folder.tool(command).arg("-w")).contains("warning"));
        assert_says(&fails(folder.tool(command).arg("--Werror")), &["`idle`", "because of --Werror"]);
    }
}

#[test]
fn what_cannot_be_done_is_explained() {
    let folder = Folder::with(&[("pair.fut", PAIR), ("bare", PAIR), ("wrong.fut", "entry main : i32 = true")]);
    assert!(fails(&mut folder.tool("c wrong.fut --server")).starts_with("wrong.fut:1:"));
    assert_says(&fails(&mut folder.tool("c absent.fut --library")), &["can't read absent.fut"]);
    assert_says(
        &fails(&mut folder.tool("pair.fut --lang rust --backend hip")),
        &["no hip back end", "--compiler futhark"],
    );
    for command in ["c pair.fut --server -o ./pair.fut", "c bare"] {
        assert_says(&fails(&mut folder.tool(command)), &["is part of the program"]);
    }
    assert_says(&fails(&mut folder.tool("c pair.fut -o .")), &["not a plain file"]);
    assert_says(&fails(&mut folder.tool("c pair.fut --library -o no/where")), &["can't write no/where.c"]);
    assert_says(&fails(folder.tool("c pair.fut").env("CC", "no-such-cc")), &["`no-such-cc`", "install gcc or clang"]);
    assert_says(&fails(folder.tool("c pair.fut").env("CFLAGS", "--no-such-flag")), &["--no-such-flag"]);
    assert_eq!((folder.read("pair.fut"), folder.read("bare")), (PAIR.into(), PAIR.into()));
}

#[test]
fn run_calls_an_entry_point_and_safe_keeps_checks() {
    let program = "entry half (x: i32) = #[unsafe] assert (x % 2 == 0) (x / 2)";
    let folder = Folder::with(&[("half.fut", program)]);
    assert_eq!(succeeds(folder.tool("run half.fut -e half").stdin(Folder::input("7"))), "3i32\n");
    assert_says(&fails(folder.tool("run half.fut -e half --safe").stdin(Folder::input("7"))), &["half.fut:1:"]);
}

#[test]
fn the_entry_point_that_is_named_is_the_one_that_runs() {
    let program = "entry main (x: i32) = x + 1\nentry double (x: i32) = x * 2\ndef triple (x: i32) = x * 3";
    let folder = Folder::with(&[("k.fut", program)]);
    succeeds(&mut folder.tool("jit k.fut --entry-point triple"));
    for (mut command, result) in [
        (folder.tool("run k.fut --entry-point double"), "20i32\n"),
        (folder.tool("run k.fut --entry triple"), "30i32\n"),
        (folder.tool("run k.fut --entry triple -e main"), "11i32\n"),
        (folder.executable("k", "-e double --entry-point=triple"), "30i32\n"),
    ] {
        assert_eq!(succeeds(command.stdin(Folder::input("10"))), result);
    }
    assert_says(&fails(&mut folder.tool("run k.fut --entry triple --entry double")), &["choose the one to run"]);
}

#[test]
fn the_last_option_to_set_a_parameter_wins() {
    let program = "entry main (x: i64) = x * #[param(k)] 1";
    let folder = Folder::with(&[("k.fut", program), ("tuned", "-- A comment, with k=9.\n\nk=3\n")]);
    for (options, result) in [("--param k=2 --tuning tuned", "3i64\n"), ("--tuning tuned --param k=2", "2i64\n")] {
        assert_eq!(succeeds(folder.tool(&format!("run k.fut {options}")).stdin(Folder::input("1"))), result);
    }
}

const ECHOES: &str = "
type point = {x: f32, y: f32}
type shape [n] = #none | #at point bool | #path ([n]u8) | #inner (#left i8 | #right)
entry main (a: i64) (b: [][]f16) (c: f64) = (a, b, c)
entry records (p: point) (t: (bool, []i8)) (ps: [][]point) = (p, t, ps)
entry sums [n] (s: shape [n]) (ss: []shape [n]) = (s, ss)
entry units (u: ()) (us: []()) = (u, us)
";

#[test]
fn an_executable_reads_what_it_prints_in_both_formats() {
    let folder = Folder::with(&[("echo.fut", ECHOES)]);
    for c_api in ["0.25", "0.26"] {
        succeeds(folder.tool("c echo.fut --c-api").arg(c_api));
        for (entry, text) in [
            ("main", "-9223372036854775808i64\n[[0.5f16, f16.nan], [-f16.inf, -0.0f16]]\n1e-300f64\n"),
            ("main", "0i64\nempty([0][3]f16)\n0.1f64\n"),
            ("records", "{x = 1.0f32, y = 2.5f32}\n(true, [1i8])\n[[{x = 3.0f32, y = 4.0f32}]]\n"),
            ("records", "{x = 0.0f32, y = 0.0f32}\n(false, empty([0]i8))\nempty([2][0]point)\n"),
            ("sums", "#path [7u8]\n[#none, #at {x = 1.0f32, y = 2.0f32} true, #path [255u8], #inner (#left -1i8)]\n"),
            ("units", "()\n[(), ()]\n"),
        ] {
            let echo = || folder.executable("echo", &format!("-e {entry}"));
            assert_eq!(succeeds(echo().stdin(Folder::input(text))), text);
            let binary = echo().arg("-b").stdin(Folder::input(text)).output().unwrap().stdout;
            assert_eq!(succeeds(echo().stdin(Folder::input(binary))), text);
        }
    }
    let echo = |arguments, input| {
        let mut command = folder.executable("echo", arguments);
        command.stdin(Folder::input(input));
        command
    };
    assert_eq!(
        succeeds(&mut echo("-e records", "1 2 -- by parts\n true [1] [[3]] [[4]]")),
        "{x = 1.0f32, y = 2.0f32}\n(true, [1i8])\n[[{x = 3.0f32, y = 4.0f32}]]\n"
    );
    for (arguments, input, message) in [
        ("", "1i32", "standard input:1:1: expected a value of type i64, found one of type i32"),
        ("", "1\n[[1]]", "standard input:2:6: expected a value of type f64, found the end"),
        ("", "1 [[1]] 2 3", "1:11: there are more values than the 3 expected"),
        ("-e records", "{x = 1}", "lacks the field `y`"),
        ("-e records", "1 2 true [1] [[3]] [[4, 5]]", "the column `x` has shape [1, 1]"),
        ("-e sums", "#round", "no variant `#round`"),
        ("-e sums", "[1]", "not a stored Futhark value"),
        ("-e absent", "", "no entry point `absent`; the program has main, records, sums, units"),
    ] {
        assert_says(&fails(&mut echo(arguments, input)), &[message]);
    }
}

#[test]
fn an_executable_stands_alone() {
    let (folder, elsewhere) = (Folder::with(&[("pair.fut", PAIR)]), Folder::with(&[]));
    succeeds(&mut folder.tool("c pair.fut"));
    fs::rename(folder.path("pair"), elsewhere.path("moved")).unwrap();
    drop(folder);
    assert_eq!(succeeds(Command::new(elsewhere.path("moved")).env_clear().stdin(Folder::input("4"))), "8i32\ntrue\n");
}

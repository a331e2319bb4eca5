//! The `test` command.

use std::process::Command;

use bindgen_fut_tests::{Folder, assert_says, fails, reports_failure, succeeds};

const EVERY_KIND: &str = r#"-- A description, which is no test.
-- ==
-- tags { quick }
-- entry: total sum_of
-- input { [1, 2] } output { 3 }
-- "from files" compiled input @ data/in.gz
-- output @ data/out
-- random input { [0]i32 } output { 0 }
-- random input { [100]i32 } auto output
-- no_multicore input { [1] } output { 0 }
-- slow input { [1] } output { 0 }
-- script input { let (n, xs) = counted 4 in xs } output { 6 }
-- script input { $loaddata "data/in.gz" } output { 60 }
-- structure gpu { Nothing/Here
--                 1 }
entry total = i32.sum
entry sum_of (xs: []i32) = reduce (+) 0 xs
entry counted (n: i64) = (n, map i32.i64 (iota n))

-- ==
-- input { [1f32, 2] 1i64 } output { 2.001f32 }
-- input { [1f32, 2] 2i64 } error: kinds.fut:[0-9]+
-- input { [1f32] 0i64 }
-- warning: `idle`
entry main (xs: []f32) (i: i64) = let idle = i in xs[i]

-- ==
-- entry: scaled
-- input { 2i64 3i64 } output { 14i64 3i64 }
-- script input { {a = 2, b = (counted 5).0} } output { 14i64 5i64 }
entry scaled (r: {a: i64, b: i64}) = {a = r.a * (#[param(factor)] 1), b = r.b}
"#;

#[test]
fn every_kind_of_case_passes() {
    let folder = Folder::with(&[
        ("all/kinds.fut", EVERY_KIND),
        ("all/kinds.fut.tuning", "main.suff_intra_par_0=32\nfactor=7\ndefault_threshold=9"),
        ("all/data/in", "[10, 20, 30]"),
        ("all/data/out", "60"),
        ("all/deep/rejected.fut", "-- ==\n-- error: bool\nentry main : i32 = true"),
        ("all/disabled.fut", "-- ==\n-- tags { disable }\nnonsense"),
        ("all/constant.fut", "-- ==\n-- input { 1 } error: .\ndef k = (iota 1)[1]\nentry main (x: i32) = (x, k)"),
    ]);
    succeeds(Command::new("gzip").arg(folder.path("all/data/in")));
    assert_eq!(
        succeeds(&mut folder.tool("test all --exclude slow")),
        "programs: 3 passed, 0 failed, 0 unsupported, 1 skipped\n\
         cases: 18 run, 4 skipped; 2 with `auto output` had no --reference to be compared with\n"
    );
}

/// Upstream's `futhark test` passes these, though 0.25 has neither indexing nor `$restore`.
const AS_UPSTREAM_READS: &str = r#"-- == entry: bytes
-- "a \"name\"" input { "a\tb\n" } output { [97u8, 9u8, 98u8, 10u8] }
-- input { "say \"}\" \200" } output { "say \34}\x22 È" }
-- input { "a
-- b" } output { "a\n-- b" }
-- script input { let name = "text" in $loadbytes name } output { "[1, +2.5, inf]" }
entry bytes (text: []u8) = text

-- ==
-- entry: rows
-- input { ["ab", "cd", "ef"] } output { 3i64 }
-- input { [empty([0]u8)] } output { 1i64 }
-- random input { [1_000][0x2]u8 } output { 1000i64 }
entry rows (lines: [][]u8) = length lines

-- ==
-- entry: floats
-- input @ text output { [1f32, 2.5f32, f32.inf] }
-- script input { $restore "[]f32" "text" } output { [1f32, 2.5f32, f32.inf] }
entry floats (xs: []f32) = xs

-- ==
-- script input { let xs = floats [4f32, 5f32] in xs[1] } output { 5f32 }
entry main (x: f32) = x
"#;

#[test]
fn values_are_read_as_upstream_reads_them() {
    let heading = "-- == The input ==\n-- is no test.\nentry main = 1i32";
    let folder =
        Folder::with(&[("values.fut", AS_UPSTREAM_READS), ("text", "[1, +2.5, inf]"), ("heading.fut", heading)]);
    assert_says(&succeeds(&mut folder.tool("test .")), &["2 passed", "10 run"]);
}

const EVERY_FAILURE: &str = "-- ==
-- input { [1] 0i64 } output { 2 }
-- input { [1] 0i64 } output { 1i64 }
-- input { [1] 1i64 } output { 1 }
-- input { [1] 0i64 } error: .
-- input { [1] 0 }
-- input { [1, ] ? }
-- input @ absent
-- script input { absent 1 }
-- input { [1] 1i64 } error: another wording
-- warning: another wording
entry main (xs: []i32) (i: i64) = xs[i]
";

#[test]
fn every_kind_of_failure_is_reported() {
    let folder = Folder::with(&[
        ("cases.fut", EVERY_FAILURE),
        ("accepted.fut", "-- ==\n-- error: .\nentry main = 1i32"),
        ("worded.fut", "-- ==\n-- error: another wording\nentry main : i32 = true"),
        ("broken.fut", "entry main : i32 = true"),
        ("block.fut", "\n-- ==\n-- inptu { 1 }\nentry main = 1i32"),
        ("property.fut", "-- ==\n-- property: holds\n#[prop] entry holds (x: i32) = x == x"),
    ]);
    let always = [
        "main, line 2: value 1: expected 2i32, got 1i32",
        "main, line 3: value 1: expected type i64, got i32",
        "main, line 4: ",
        "main, line 5: expected an error matching `.`, but the call succeeded",
        "main, line 6: the input doesn't fit the entry point: expected a value of type i64",
        "cases.fut:7:18: expected a value, found `?`",
        "main, line 8: can't read ./absent",
        "main, line 9: there is no entry point `absent`",
        "FAILED ./accepted.fut\n  expected an error matching `.`, but the program compiles",
        "broken.fut:1:",
        "block.fut:3:4: expected a test case",
        "UNSUPPORTED ./property.fut\n  `holds` is a property-based test",
    ];
    let strict = reports_failure(&mut folder.tool("test ."));
    assert_says(&strict, &always);
    assert_says(
        &strict,
        &["line 10: expected an error matching", "expected warnings", "0 passed, 5 failed, 1 unsupported"],
    );
    let lenient = reports_failure(&mut folder.tool("test . --ignore-wording"));
    assert_says(&lenient, &always);
    assert!(!lenient.contains("another wording") && lenient.contains("1 passed, 4 failed"), "{lenient}");
    assert_says(&fails(&mut folder.tool("test absent")), &["can't read absent"]);
    assert_says(&fails(&mut Folder::with(&[]).tool("test .")), &["no .fut file"]);
}

const ROOTS: &str = "-- ==
-- input { -1f64 }
-- input { 1f64 } output { 1f64 }
entry main (x: f64) = f64.gamma x
";

/// Tests `ROOTS` with a C library whose `tgamma` does this for a negative number.
fn with_fault(statement: &str, flags: &str, options: &str) -> String {
    let fault = format!(
        "#include <stdlib.h>\n#include <unistd.h>\ndouble __wrap_tgamma(double x) {{ if (x < 0) {{ {statement} }} return x; }}"
    );
    let folder = Folder::with(&[("roots.fut", ROOTS), ("fault.c", &fault)]);
    let flags = format!("-O0 -Wl,--wrap=tgamma fault.c {flags}");
    reports_failure(folder.tool(&format!("test roots.fut --backend multicore {options}")).env("CFLAGS", flags))
}

#[test]
fn a_crash_or_a_hang_fails_only_its_case() {
    for (statement, options, message) in
        [("abort();", "", "line 2: the program crashed"), ("for (;;) pause();", "--timeout 15", "line 2: timed out")]
    {
        let report = with_fault(statement, "", options);
        assert_says(&report, &[message, "1 failed", "2 run"]);
        assert!(!report.contains("line 3"), "{report}");
    }
}

#[test]
fn a_sanitizer_finds_leaks_and_bad_accesses() {
    let leak = with_fault("for (int i = 0; i < 9; i++) *(char *)malloc(1) = 0;", "-fsanitize=address", "");
    assert_says(&leak, &["detected memory leaks", "__wrap_tgamma"]);
    assert_says(&with_fault("return ((char *)malloc(1))[1];", "-fsanitize=address", ""), &["heap-buffer-overflow"]);
}

//! Upstream's tools on our servers, and our commands on upstream's compiler.

use std::process::Command;

use bindgen_fut_tests::{Compiler, Folder, assert_says, fails, reports_failure, succeeds, tool, warns};

const PROGRAM: &str = "-- ==
-- input { [1f32, 2] 1i64 } output { [1f32, 0] 2i64 }
-- nobench input { [1f32] 1i64 } error: poke.fut
-- input { [1f32] 0i64 } output { [0f32] 1i64 }
-- nobench script input { (ramp 3i64, 2i64) } output { [0f32, 1, 0] 3i64 }
entry ramp (n: i64) = map f32.i64 (iota n)
entry main (xs: *[]f32) (i: i64) = let n = length xs in (xs with [i] = 0, n)
";

fn upstream() -> String {
    Compiler::Upstream.options().compiler.unwrap().display().to_string()
}

fn on_our_server(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.executable(&upstream(), arguments);
    command.arg("--futhark").arg(tool().get_program());
    command
}

#[test]
fn futhark_test_drives_our_server() {
    let tuned = "-- ==\n-- input { 1i64 } output { 5i64 }\nentry main (x: i64) = #[param(knob)] x\n";
    let wrong = "-- ==\n-- input { 1 } output { 2 }\nentry main (x: i32) = x\n";
    let folder = Folder::with(&[
        ("poke.fut", PROGRAM),
        ("tuned.fut", tuned),
        ("tuned.fut.tuning", "knob=5\n"),
        ("wrong.fut", wrong),
    ]);
    assert_says(&succeeds(&mut on_our_server(&folder, "test --no-terminal poke.fut tuned.fut")), &["2/2 passed"]);
    assert_says(&reports_failure(&mut on_our_server(&folder, "test --no-terminal wrong.fut")), &["expected 2, got 1"]);
}

#[test]
fn futhark_bench_drives_our_server() {
    let folder = Folder::with(&[("poke.fut", PROGRAM)]);
    succeeds(&mut on_our_server(&folder, "bench --runs 3 --no-convergence-phase --profile --json out.json poke.fut"));
    let results: serde_json::Value = serde_json::from_slice(&folder.read("out.json")).unwrap();
    let datasets = results.as_object().unwrap().values().flat_map(|program| program["datasets"].as_object().unwrap());
    let runs: Vec<usize> = datasets.map(|(_, result)| result["runtimes"].as_array().unwrap().len()).collect();
    assert!(runs.len() == 2 && runs.iter().all(|&count| count >= 3), "{results}");
}

#[test]
fn our_commands_take_upstreams_compiler() {
    let idle = "\u{feff}entry main (x: i32) = let idle = x in x\r\n";
    let folder = Folder::with(&[("poke.fut", PROGRAM), ("idle.fut", idle)]);
    let with_upstream = |arguments| {
        let mut command = folder.tool(arguments);
        command.args(["--compiler", &upstream()]);
        command
    };
    for arguments in ["test poke.fut --backend multicore", "test poke.fut --backend opencl"] {
        assert_says(&succeeds(&mut with_upstream(arguments)), &["1 passed", "4 run"]);
    }
    assert_says(&warns(&mut with_upstream("check idle.fut")), &["Unused"]);
    assert_eq!(warns(&mut with_upstream("multicore idle.fut --library -w")), "");
    assert_says(&fails(&mut with_upstream("idle.fut --lang rust --Werror")), &["Unused"]);
}

#[test]
fn auto_output_comes_from_the_reference() {
    let program = "-- ==\n-- random input { [9]f64 } auto output\nentry main = map f64.sqrt\n";
    // This reference compiles another program than the one it is given.
    let other = format!("#!/bin/sh\nsed -i s/sqrt/cos/ roots.fut && exec '{}' \"$@\"\n", upstream());
    let folder = Folder::with(&[("roots.fut", program), ("other", &other)]);
    succeeds(Command::new("chmod").arg("+x").arg(folder.path("other")));
    let report = succeeds(folder.tool("test roots.fut --reference").arg(upstream()));
    assert!(report.ends_with("cases: 1 run, 0 skipped\n"), "{report}");
    assert_says(
        &reports_failure(&mut folder.tool("test roots.fut --reference ./other")),
        &["value 1 at [0]: expected"],
    );
}

//! The commands on the JIT, mostly with no other program to be found.

use std::process::Command;
use std::thread;
use std::time::Duration;

use bindgen_fut_tests::{Folder, assert_says, fails, succeeds, warns, with_no_compiler, with_tiers};

const MAIN: &str = "\u{feff}import \"lib/step\"\r
-- ==\r
-- input { [1, 2] 1i64 } output { 12 }\r
-- input { [1, 2] 2i64 } error: out of bounds\r
entry main (xs: []i32) (at: i64) = (map (+ step) xs)[at]\r
";

fn folder() -> Folder {
    Folder::with(&[("main.fut", MAIN), ("lib/step.fut", "def step = 10i32"), ("wrong.fut", "entry main : i32 = true")])
}

fn alone(mut command: Command, input: &str) -> Command {
    with_no_compiler(&mut command).stdin(Folder::input(input));
    command
}

#[test]
fn run_and_test_need_no_c_compiler() {
    let folder = folder();
    for options in ["", "--no-optimise", "--c-api 0.26"] {
        assert_eq!(succeeds(&mut alone(folder.tool(&format!("run main.fut {options}")), "[1, 2] 0")), "11i32\n");
        assert_says(
            &succeeds(&mut alone(folder.tool(&format!("test main.fut {options}")), "")),
            &["1 passed", "2 run"],
        );
    }
    assert_says(&fails(&mut alone(folder.tool("run main.fut"), "[1, 2] -1")), &["main.fut:5:", "out of bounds"]);
    assert_says(&warns(&mut alone(folder.tool("run main.fut --explain"), "[1] 0")), &["main.fut:5:", "fused"]);
    assert_says(&fails(&mut alone(folder.tool("run main.fut --backend multicore"), "")), &["install gcc or clang"]);
}

#[test]
fn an_executable_carries_every_source_file() {
    let (folder, elsewhere) = (folder(), Folder::with(&[("lib/step.fut", "def step = 0i32")]));
    succeeds(alone(folder.tool("jit main.fut -o"), "").arg(elsewhere.path("program")));
    drop(folder);
    assert_eq!(succeeds(&mut alone(elsewhere.executable("program", ""), "[1, 2] 1")), "12i32\n");
}

#[test]
fn what_it_cannot_do_is_explained() {
    let folder = folder();
    for (command, message) in [
        ("run wrong.fut", "wrong.fut:1:"),
        ("jit wrong.fut --server", "wrong.fut:1:"),
        ("jit main.fut --library", "use the multicore back end"),
        ("jit main.fut -o lib/step.fut", "is part of the program"),
        ("run main.fut --backend jit --compiler futhark", "the JIT is part of the bundled compiler"),
    ] {
        assert_says(&fails(&mut alone(folder.tool(command), "")), &[message]);
    }
}

#[test]
fn it_has_the_tags_of_multicore_too() {
    let tagged = |tag: &str| format!("-- ==\n-- tags {{ {tag} }}\n-- input {{}} output {{ 1 }}\nentry main = 1i32");
    let [a, b, c] = ["no_jit", "no_multicore", "no_c"].map(tagged);
    let folder = Folder::with(&[("a.fut", &a), ("b.fut", &b), ("c.fut", &c)]);
    assert_says(&succeeds(&mut alone(folder.tool("test ."), "")), &["1 passed, 0 failed, 0 unsupported, 2 skipped"]);
}

#[test]
fn a_very_long_routine_keeps_its_values() {
    let row = |at: i64| format!("[{at}, if x > {at} then (loop s = x for i < x % 3 do s + i + {at}) else xs[0]]");
    let rows: Vec<String> = (0..400).map(row).collect();
    let program = format!("entry main (x: i64) (xs: []i64) = i64.sum (flatten (#[opaque] [{}]))", rows.join(", "));
    let expected: i64 = (0..400).map(|at| at + if at < 200 { 201 + 2 * at } else { 7 }).sum();
    let folder = Folder::with(&[("long.fut", &program)]);
    assert_eq!(succeeds(&mut alone(folder.tool("run long.fut"), "200 [7]")), format!("{expected}i64\n"));
}

#[test]
fn a_long_run_leaves_c_for_the_next() {
    let folder = Folder::with(&[("spin.fut", "entry main (n: i64) = loop x = 1u32 for i < n do x * x + u32.i64 i")]);
    let run = |options: &str, input: &str| {
        let mut command = folder.tool(&format!("run spin.fut {options}"));
        with_tiers(&mut command, &folder.path("cache")).stdin(Folder::input(input));
        command
    };
    assert_says(&warns(&mut run("--explain", "3")), &["a hot one moves to C", "this call is jit: it has not run"]);
    let mut endless = run("", &i64::MAX.to_string()).spawn().unwrap();
    let is_cached = (0..1200).any(|_| {
        thread::sleep(Duration::from_millis(100));
        warns(&mut run("--explain", "3")).contains("this call is c: the cache had it")
    });
    endless.kill().and_then(|()| endless.wait()).unwrap();
    assert!(is_cached);
    assert_eq!(succeeds(&mut run("", "3")), "6u32\n");
    assert!(!warns(&mut run("--explain --backend jit", "3")).contains("this call"));
}

#[test]
fn a_small_function_has_a_small_frame() {
    let program = "def down (n: i64) : i64 = if n == 0 then 0 else down (n - 1) ^ n\nentry main (n: i64) = down n";
    let folder = Folder::with(&[("deep.fut", program)]);
    assert_eq!(succeeds(&mut alone(folder.tool("run deep.fut"), "80000")), "80000i64\n");
}

//! Choosing a device, the cache file, profiles, and what the C API has only on a GPU.

use std::fs;
use std::process::Command;

use bindgen_fut_tests::{Folder, assert_says, fails, repository, succeeds, warns};

use crate::run;

const TOTAL: &str = "entry main (n: i64) = i64.sum (map (\\i -> i * i) (iota n))";

fn total() -> Folder {
    let folder = Folder::with(&[("total.fut", TOTAL)]);
    succeeds(&mut folder.tool("opencl total.fut"));
    folder
}

fn call(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.executable("total", arguments);
    command.stdin(Folder::input("1000"));
    command
}

#[test]
fn a_device_is_chosen_by_name_and_number_or_there_is_an_error() {
    let folder = total();
    assert_eq!(succeeds(&mut call(&folder, "--platform Portable --device #0")), "332833500i64\n");
    for arguments in ["--device abacus", "--device #99", "--platform abacus"] {
        assert_says(
            &fails(&mut call(&folder, arguments)),
            &["no OpenCL device fits", "of Portable Computing Language"],
        );
    }
    let no_drivers = tempfile::tempdir().unwrap();
    assert_says(&fails(call(&folder, "").env("OCL_ICD_VENDORS", no_drivers.path())), &["there is no OpenCL platform"]);
}

#[test]
fn the_cache_file_is_used_unless_it_is_damaged_or_for_other_kernels() {
    let folder = total();
    let start = |expected: &str| assert_says(&warns(&mut call(&folder, "--log --cache-file kernels")), &[expected]);
    start("compiled kernels");
    start("found the kernels in the cache");
    let mut bytes = folder.read("kernels");
    bytes[100] ^= 1;
    fs::write(folder.path("kernels"), bytes).unwrap();
    start("compiled kernels");
    fs::write(folder.path("total.fut"), TOTAL.replace("i * i", "i")).unwrap();
    succeeds(&mut folder.tool("opencl total.fut"));
    start("compiled kernels");
    assert_eq!(succeeds(&mut call(&folder, "--cache-file kernels")), "499500i64\n");
}

#[test]
fn a_profile_has_each_loop_and_the_memory_of_the_device() {
    let folder = Folder::with(&[("total.fut", TOTAL), ("n", "1000i64")]);
    succeeds(&mut folder.tool("opencl total.fut --server"));
    let commands = Folder::input("restore n n i64\ncall main out n\nreport\n");
    let report = succeeds(folder.executable("total", "--profile").stdin(commands));
    assert_says(&report, &["space 'device'", "\"name\":\"total.fut:1:", "\"name\":\"main\""]);
}

#[test]
fn what_a_thread_cannot_do_runs_on_the_host() {
    let program = "entry main (xs: []i32) = map (\\x -> trace x + 1) xs";
    let folder = Folder::with(&[("main.fut", program)]);
    let said = warns(&mut run(&folder, "main.fut --backend opencl --explain", "[4, 5]"));
    assert_says(&said, &["on the host: it may print a trace", " 4\n", " 5\n"]);
}

#[test]
fn every_kind_of_kernel_is_among_the_test_programs() {
    let folder = Folder::with(&[]);
    let explain = |name: &str| {
        let program = repository(&format!("tests/programs/parallel/{name}.fut"));
        warns(folder.tool(&format!("opencl --library -o {name} --explain")).arg(program))
    };
    let explanation = ["nests", "rows", "staging"].map(explain).concat();
    let kinds = [
        "a thread for each iteration of 2 nested loops, with atomic updates",
        "groups of threads for chunks of it, each passing its totals on",
        "groups of threads for the segments of 2 nested loops, each passing its totals on",
        "in shared memory if the bins fit",
        "in square patches",
        "from a copy by columns, if they are as many as `walks.enough_rows_0`",
        "its result stays on the device",
        "fewer iterations than `interchanged.enough_threads_0`, or walks along long rows",
        "under locks",
        "in tiles of shared memory",
        "flat if it has fewer iterations",
        "on the host if it has fewer iterations",
    ];
    assert_says(&explanation, &kinds);
    // A lock's loop needs this to end where threads move in step, which PoCL's don't.
    assert_says(str::from_utf8(&folder.read("nests.c")).unwrap(), &["volatile int "]);
}

const BATCHES: &str = "
entry decay (n: i64) (m: i64) (steps: i64) =
  tabulate n (\\i -> (loop ys = map (+ i) (iota m) for _ < steps do map (\\y -> y / 2 + 1) ys)[0])
entry tables (n: i64) (m: i64) (steps: i64) =
  tabulate n (\\i -> (loop t = replicate 100 (replicate m i) for j < steps do
    t with [j + 1] = map2 (+) t[j] (rotate 1 t[j]))[steps, 0])";

fn launches(folder: &Folder, entry: &str, input: &str) -> Vec<String> {
    let log = warns(folder.executable("main", &format!("-n -D -e {entry}")).stdin(Folder::input(input)));
    log.lines().filter(|line| line.starts_with("launching")).map(str::to_owned).collect()
}

#[test]
fn a_loop_leaves_a_map_only_if_its_steps_are_wide_and_copy_nothing_more() {
    let folder = Folder::with(&[("main.fut", BATCHES)]);
    succeeds(&mut folder.tool("opencl main.fut"));
    let launches = |entry, input| launches(&folder, entry, input);
    assert!(launches("decay", "4 300 50").len() > 50);
    assert_eq!(launches("decay", "4 3 50").len(), 1);
    let tables = launches("tables", "4 300 50");
    assert!(tables.len() < 5 && tables.iter().all(|it| it.ends_with("as 1 groups of 4 threads")), "{tables:?}");
}

const WALKS: &str = "
def matrix (n: i64) (m: i64) = opaque (tabulate_2d n m (+))
def rounds [n] [m] (rows: [n][m]i64) (count: i64) step =
  loop xs = iota n for _ < count do map2 (\\x row -> loop x for j < 16 do step xs x row[j]) xs rows
entry gathers n m (count: i64) = rounds (matrix n m) count (\\xs x at -> x + xs[at % n])
entry quick n m (count: i64) = rounds (matrix n m) count (\\_ x y -> x * 3 + y)
entry seldom n m (count: i64) =
  let rows = matrix n m
  in loop xs = iota n for k < count do
       tabulate n (\\i -> if i == k then loop x = 0 for j < m do x + xs[rows[i, j] % n] else xs[i])
entry twice n m (count: i64) =
  let rows = matrix n m
  let step xs = map (\\row -> loop x = 0 for j < m do x + xs[row[j] % n]) rows
  in loop xs = iota n for _ < count do step (step xs)
entry repeated (n: i64) (m: i64) (steps: i64) =
  i64.sum (map (\\row -> loop x = 0 for j < steps do x + row[row[j]]) (replicate n (matrix 1 m)[0]))";

#[test]
fn a_matrix_is_copied_by_columns_once_and_only_if_that_pays() {
    let folder = Folder::with(&[("main.fut", WALKS)]);
    succeeds(&mut folder.tool("opencl main.fut"));
    // Two kernels make the arrays, and one runs for each of five rounds.
    let copies = |entry, shape| launches(&folder, entry, &format!("{shape} 5")).len() - 7;
    assert_eq!(["40000 16", "400 16", "40000 60"].map(|shape| copies("gathers", shape)), [1, 0, 0]);
    assert_eq!(["quick", "seldom"].map(|entry| copies(entry, "40000 16")), [0, 0]);
    assert_eq!(["40000 16 0", "40000 16 5"].map(|input| launches(&folder, "twice", input).len()), [2, 13]);
    // No device has room for all the rows.
    assert_eq!(
        succeeds(folder.executable("main", "-e repeated").stdin(Folder::input("1000000 900000 2"))),
        "1000000i64\n"
    );
}

const STEPS: &str = "
def spread (xs: []i64) = let total = i64.sum xs in map (\\x -> (x + total) % 1000) xs
entry small (steps: i64) = loop xs = iota 20 for _ < steps do spread xs
entry until (limit: i64) = (loop (i, xs) = (0, iota 20) while i < limit do (i + 1, spread xs)).1
entry large (steps: i64) = loop xs = iota 1000 for _ < steps do spread xs
entry deep (steps: i64) = loop xs = iota 20 for _ < steps do map (\\x -> loop x for i < steps do x * x + i) xs
entry mixed (steps: i64) =
  loop (xs, ys) = (iota 20, iota 1000) for i < steps do (loop xs for _ < i % 3 do spread xs, map (+ i) ys)";

#[test]
fn a_loop_whose_steps_are_all_small_launches_nothing() {
    let folder = Folder::with(&[("main.fut", STEPS)]);
    assert_says(&warns(&mut folder.tool("opencl main.fut --explain")), &["too small for kernels"]);
    let in_steps = |entry| launches(&folder, entry, "33").len() - launches(&folder, entry, "3").len();
    assert_eq!(["small", "until", "large", "deep", "mixed"].map(in_steps), [0, 0, 60, 30, 90]);
    for entry in ["small", "until", "mixed"] {
        let result = |backend| succeeds(&mut run(&folder, &format!("main.fut -e {entry} --backend {backend}"), "33"));
        assert_eq!(result("opencl"), result("jit"));
    }
}

#[test]
fn a_client_shares_raw_buffers_and_agrees_with_the_headers() {
    let program = "entry next (xs: *[]i32) (at: i64) = (xs with [at] = xs[at] + 1)[1:]\nentry same (xs: []i32) = xs";
    let folder = Folder::with(&[("library.fut", program), ("client.c", include_str!("opencl_client.c"))]);
    succeeds(&mut folder.tool("opencl library.fut --library"));
    let mut cc = Command::new("cc");
    cc.args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "client.c", "-o", "client"]);
    succeeds(cc.args(["-lOpenCL", "-lm", "-pthread"]).current_dir(folder.path("")));
    // PoCL never frees its own state.
    succeeds(folder.executable("client", "").env("ASAN_OPTIONS", "detect_leaks=0"));
}

#[test]
fn the_c_is_strict_and_needs_no_toolkit() {
    let (folder, program) = (Folder::with(&[]), repository("tests/programs/parallel/nests.fut"));
    for backend in ["opencl", "cuda --vendor cublas"] {
        succeeds(folder.tool(&format!("{backend} --library -o nests")).arg(&program));
        let mut cc = Command::new("cc");
        cc.args(["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-Wl,--no-undefined"]);
        succeeds(cc.args(["nests.c", "-lm", "-ldl", "-pthread"]).current_dir(folder.path("")));
    }
}

//! The C libraries of small programs, driven by the C clients in `backend/` under the sanitizers.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bindgen_fut_compiler::{CApi, Library, Options, compile};
use bindgen_fut_manifest::Checked;

const STRICT: [&str; 5] = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"];
const THREAD_SANITIZED: &[&str] = &["-fsanitize=thread"];
const SANITIZED: &[&str] = &["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"];

fn cases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/backend")
}

fn case(file: &str) -> String {
    fs::read_to_string(cases().join(file)).unwrap()
}

fn library(file: &str, program: &str, c_api: CApi) -> Library {
    let outcome = compile(Path::new(file), &[(file, program)], &Options { c_api, ..Options::default() });
    outcome.result.unwrap_or_else(|error| panic!("{error}"))
}

/// Gives what a command that must succeed prints.
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn write(name: &str, library: &Library) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("backend").join(name);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("library.c"), &library.source).unwrap();
    fs::write(folder.join("library.h"), &library.header).unwrap();
    folder
}

fn cc(folder: &Path) -> Command {
    let mut command = Command::new("cc");
    command.current_dir(folder).args(STRICT);
    command
}

fn run_client(name: &str, library: &Library, client: &str) {
    run_client_with(SANITIZED, name, library, client);
}

fn run_client_with(flags: &[&str], name: &str, library: &Library, client: &str) {
    let folder = write(name, library);
    fs::write(folder.join("client.c"), client).unwrap();
    let link = ["-o", "client", "-lm", "-pthread", "-Wl,--wrap=malloc,--wrap=calloc,--wrap=free"];
    output(cc(&folder).args(flags).args(["-g", "-I.", "-I"]).arg(cases()).args(["library.c", "client.c"]).args(link));
    let mut client = Command::new(folder.join("client"));
    client.env("ASAN_OPTIONS", "detect_leaks=1:allocator_may_return_null=1");
    output(client.env("TSAN_OPTIONS", "halt_on_error=1:die_after_fork=0:atexit_sleep_ms=0"));
}

fn run_case(name: &str, c_api: CApi) {
    run_client(name, &library("main.fut", &case(&format!("{name}.fut")), c_api), &case(&format!("{name}.c")));
}

/// A client that does nothing but `statements`, with an `int64_t out`.
fn client(statements: &str) -> String {
    format!(
        "#include \"client.h\"\nint main(void) {{ int64_t out; start(); {statements} futhark_context_free(ctx); }}\n"
    )
}

#[test]
fn misuse_of_the_api_gives_errors() {
    run_case("misuse", CApi::Outputs);
}

#[test]
fn failures_free_what_they_held_and_leave_the_context_usable() {
    run_case("failures", CApi::Outputs);
}

#[test]
fn updates_are_in_place_and_views_take_no_memory() {
    run_case("memory", CApi::Outputs);
}

#[test]
fn freed_blocks_are_reused() {
    run_client_with(&[], "spares", &library("main.fut", &case("memory.fut"), CApi::Outputs), &case("memory.c"));
}

fn threaded() -> Library {
    library("main.fut", &case("threads.fut"), CApi::Outputs)
}

#[test]
fn threads_give_the_results_and_failures_of_one() {
    run_client("threads", &threaded(), &case("threads.c"));
}

#[test]
fn threads_do_not_race() {
    run_client_with(THREAD_SANITIZED, "races", &threaded(), &case("threads.c"));
}

#[test]
fn the_callers_floating_point_mode_changes_no_result() {
    run_case("float_mode", CApi::Outputs);
}

/// Runs a client that has the C library's own allocator.
fn run_plain_client(name: &str, library: &Library, arguments: &[&str]) {
    let folder = write(name, library);
    fs::write(folder.join("client.c"), case(&format!("{name}.c"))).unwrap();
    output(cc(&folder).args(arguments).args(["client.c", "-o", "client", "-lm", "-pthread"]));
    output(&mut Command::new(folder.join("client")));
}

#[test]
fn the_default_thread_count_obeys_quotas_and_the_environment() {
    run_plain_client("processors", &threaded(), SANITIZED);
}

#[test]
fn recursion_stops_in_time_on_any_stack() {
    run_plain_client("stacks", &library("main.fut", &case("stacks.fut"), CApi::Outputs), &["library.c"]);
}

#[test]
fn each_entry_lists_its_own_thresholds() {
    let entries = threaded().manifest.entry_points;
    for (name, entry) in &entries {
        let listed = entry.tuning_params.as_deref().unwrap();
        assert!(listed.iter().any(|it| it.contains(".chunk_work_")), "{name}: {listed:?}");
    }
    assert_eq!(entries["mapped"].tuning_params.as_deref().unwrap(), ["mapped.chunk_work_0"]);
}

#[test]
fn arithmetic_is_defined_at_the_edges() {
    run_case("scalars", CApi::Outputs);
}

#[test]
fn a_context_is_tuned_logged_profiled_and_shared() {
    run_case("context", CApi::SingleOutput);
}

#[test]
fn a_file_name_stays_text() {
    let library = library("a\"%n??=\\ fut_power.fut", "entry main (i: i64) : i64 = [1, 2][i]", CApi::Outputs);
    let check = r#"FAILS(futhark_entry_main(ctx, &out, 2), 2, "a\"%n?\?=\\ fut_power.fut:1:29: ");"#;
    run_client("file_name", &library, &client(check));
}

#[test]
fn names_are_distinct_and_only_the_api_is_exported() {
    let library = library("main.fut", &case("names.fut"), CApi::Outputs);
    Checked::parse(&serde_json::to_string(&library.manifest).unwrap()).unwrap();
    let entries = library.manifest.entry_points.iter().map(|(name, it)| format!("{name}: {}\n", it.cfun));
    let types = library.manifest.types.iter().map(|(key, ty)| format!("{key}: {}\n", ty.ctype()));
    insta::assert_snapshot!(entries.chain(types).collect::<String>());
    let primed = &library.manifest.entry_points["f'"];
    assert_eq!(primed.doc.clone().flatten().unwrap().trim(), "Adds one.");
    assert_eq!(primed.attributes.as_deref().unwrap(), ["pure"]);
    assert_eq!(primed.signature.as_deref(), Some("(x: i32) : i32"));

    let folder = write("names", &library);
    output(cc(&folder).args(["-O3", "-c", "library.c"]));
    let symbols = output(Command::new("nm").args(["-g", "--defined-only"]).arg(folder.join("library.o")));
    let exported: BTreeSet<_> = symbols.lines().filter_map(|line| line.split(' ').next_back()).collect();
    let declared = library.header.lines().filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    assert_eq!(exported, declared.collect());
}

/// Makes `count` arrays, and then uses one of them in each branch of a chain.
fn chain_of_branches(count: usize) -> Library {
    let arrays: String = (0..count).map(|at| format!("let a{at} = [i, {at}]\n")).collect();
    let branches: String = (0..count).map(|at| format!("if i == {at} then a{at}[j] else\n")).collect();
    library("main.fut", &format!("entry main (i: i64) (j: i64) : i64 =\n{arrays}in {branches} -1"), CApi::Outputs)
}

#[test]
fn a_long_chain_of_branches_drops_every_array_in_linear_space() {
    let [short, long] = [100, 1000].map(chain_of_branches);
    assert!(long.source.len() < 15 * short.source.len(), "{} against {}", long.source.len(), short.source.len());
    let check = "for (int i = 0; i <= 100; i++) {
        OK(futhark_entry_main(ctx, &out, i, 1));
        assert(out == (i < 100 ? i : -1));
    }
    assert(futhark_entry_main(ctx, &out, 80, 2) == 2 && peak_bytes() <= 1600);";
    run_client("branches", &short, &client(check));
}

#[test]
fn a_literal_is_static_data() {
    let rows: Vec<String> = (0..5000).map(|at| format!("[{at}, -{at}]")).collect();
    let program = format!("entry main (i: i64) : i64 = let table = [{}] in table[i, 1]", rows.join(", "));
    let library = library("main.fut", &program, CApi::Outputs);
    assert!(library.source.len() < 2 * program.len() + 40_000, "{}", library.source.len());
    let check = "OK(futhark_entry_main(ctx, &out, 4321)); assert(out == -4321 && peak_bytes() == 0);";
    run_client("literal", &library, &client(check));
}

#[test]
fn a_program_that_needs_little_of_the_runtime_keeps_all_that_it_needs() {
    for (name, program) in [("no_entries", "def one = 1i32"), ("no_memory", "entry main (x: i32) = x + 1")] {
        output(cc(&write(name, &library("main.fut", program, CApi::Outputs))).args(["-c", "library.c"]));
    }
}

#[test]
fn copies_of_an_inlined_loop_are_compiled_once() {
    let kernels = |entries: usize| {
        let entry = |at: usize| format!("entry e{at} (a: [][]f32) = softmax a\n");
        let program = "def softmax (a: [][]f32) = map (\\r -> let s = f32.sum (map f32.exp r) in map (/ s) r) a\n"
            .to_owned()
            + &(0..entries).map(entry).collect::<String>();
        library("main.fut", &program, CApi::Outputs).source.matches("_loop_avx2(struct").count()
    };
    assert!(kernels(1) > 0);
    assert_eq!(kernels(4), kernels(1));
}

#[test]
fn lanes_that_take_different_paths_free_their_arrays() {
    let program = "def mix (x: i32) = loop x for _ < 30 do (x ^ (x >> 3)) * 77 + 1
        def digest (row: []i32) = loop s = 0 for x in row do s * 3 + mix x
        def row (x: i32) = tabulate 40 (\\j -> x + i32.i64 j)
        def sides (y: i32) = if y & 1 == 0 then row 3 else loop r = row y for t < y & 3 do r with [t] = 1
        def steps (y: i32) = loop r = row y for t < y & 7 do assert (y + t < 100) (scan (+) t r)
        entry main (n: i64) = i64.i32 (i32.sum (tabulate n (\\i -> digest (sides (i32.i64 i)) + digest (steps (i32.i64 i)))))";
    let library = library("main.fut", program, CApi::Outputs);
    assert!(library.explanation.contains("arrays in each lane"), "{}", library.explanation);
    let calls = "OK(futhark_entry_main(ctx, &out, 90)); FAILS(futhark_entry_main(ctx, &out, 200), FUTHARK_PROGRAM_ERROR, \"assertion\");";
    run_client("paths", &library, &client(calls));
}

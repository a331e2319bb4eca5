//! The calling convention of users' own functions, and the ways to provide them.

use std::process::Command;

use bindgen_fut_tests::{Folder, assert_says, fails, succeeds, write};

use crate::{BACKENDS, run};

fn as_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn every_kind_of_argument_result_and_failure_crosses() {
    let folder = Folder::with(&[
        ("own.fut", include_str!("own.fut")),
        ("native/own.toml", &as_on_windows(include_str!("own.toml"))),
        ("native/c code/own.c", &as_on_windows(include_str!("own.c"))),
        ("helper.h", "float step(const float *ends, long count);"),
        ("helper.c", "float step(const float *ends, long count) { return (ends[1] - ends[0]) / (count - 1); }"),
    ]);
    for options in BACKENDS.map(|it| format!("--backend {it}")).into_iter().chain(["--no-optimise".into()]) {
        let report = succeeds(&mut folder.tool(&format!("test own.fut --symbols native/own.toml {options}")));
        assert_says(&report, &["1 passed", "13 run"]);
    }
}

/// A program that calls `next`, from a library in `lib` that has it add `amount`.
fn with_library(table: &str) -> Folder {
    Folder::with(&[
        ("main.fut", "#[dispatch(next)]\nentry main (x: i32) : i32 = x"),
        ("symbols.toml", &format!("next.signature = 'i32 -> i32'\nnext.cpu = {{ {table} }}")),
        ("lib/next.c", "int next(int x, int *y, const char **error) { *y = x + AMOUNT; return 0; }"),
    ])
}

fn build_library(folder: &Folder, script: &str) {
    succeeds(Command::new("sh").args(["-c", script]).current_dir(folder.path("lib")));
}

const FROM_LIBRARY: &str = "function = 'next', libraries = ['next'], library_folders = ['lib']";

#[test]
fn a_shared_library_is_found_when_running_and_the_jit_needs_no_compiler_for_it() {
    let folder = with_library(FROM_LIBRARY);
    build_library(&folder, "cc -shared -fPIC -DAMOUNT=1 next.c -o libnext.so");
    assert_eq!(
        succeeds(run(&folder, "main.fut --symbols symbols.toml", "1").env("PATH", "").env_remove("CC")),
        "2i32\n"
    );
    for backend in ["jit", "c"] {
        succeeds(&mut folder.tool(&format!("{backend} main.fut --symbols symbols.toml")));
        assert_eq!(succeeds(folder.executable("main", "").current_dir("/").stdin(Folder::input("1"))), "2i32\n");
    }
    write(
        &folder.path("symbols.toml"),
        &String::from_utf8(folder.read("symbols.toml")).unwrap().replace("n = 'next'", "n = 'other'"),
    );
    assert_says(
        &fails(&mut run(&folder, "main.fut --symbols symbols.toml", "1")),
        &["(next) has the function `other`"],
    );
    assert_says(&fails(&mut folder.tool("c main.fut --symbols symbols.toml")), &["undefined", "other"]);
}

#[test]
fn a_changed_archive_or_header_is_not_hidden_by_the_cache() {
    let (archived, included) =
        (with_library(FROM_LIBRARY), with_library("function = 'next', sources = ['own.c'], include_folders = ['lib']"));
    write(&included.path("own.c"), "#include <amount.h>\n#include \"lib/next.c\"");
    for amount in [1, 2] {
        build_library(&archived, &format!("cc -c -fPIC -DAMOUNT={amount} next.c && ar rc libnext.a next.o"));
        write(&included.path("lib/amount.h"), &format!("#define AMOUNT {amount}"));
        for folder in [&archived, &included] {
            assert_eq!(succeeds(&mut run(folder, "main.fut --symbols symbols.toml", "0")), format!("{amount}i32\n"));
        }
    }
}

#[test]
fn a_function_of_another_type_is_refused() {
    let folder = with_library("function = 'next', sources = ['own.c']");
    write(&folder.path("own.c"), "int next(long x, int *y, const char **error) { return 0; }");
    let said = fails(&mut run(&folder, "main.fut --symbols symbols.toml", "0"));
    assert_says(&said, &["conflicting types", "own.c", "int next(int32_t, int32_t *, const char **);"]);
}

#[test]
fn paths_climb_from_where_a_linked_folder_really_is() {
    let folder = with_library("function = 'next', sources = ['../own.c'], include_folders = ['..']");
    write(&folder.path("lib/own.c"), "#include <amount.h>\n#include \"next.c\"");
    write(&folder.path("lib/amount.h"), "#define AMOUNT 3");
    write(&folder.path("own.c"), "#error this is beside the link");
    build_library(&folder, "mkdir real && mv ../symbols.toml real && ln -s lib/real ../link");
    assert_eq!(succeeds(&mut run(&folder, "main.fut --symbols link/symbols.toml", "1")), "4i32\n");
}

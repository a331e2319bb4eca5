//! `--build`: what its wheels and tarballs say, what they need, and what making them needs.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use bindgen_fut_tests::{Folder, assert_says, fails, first_on_path, repository, succeeds, warns, write};
use serde_json::{Value, json};

const DESCRIPTION: &str = "-\"Fast\" \\n '' {{ x }} $(x) `x` %s\r\nRequires-Dist: evil\n\n  é\u{2028}🦀 \\";
const ON_ONE_LINE: &str = "-\"Fast\" \\n '' {{ x }} $(x) `x` %s Requires-Dist: evil é 🦀 \\";

fn program() -> Folder {
    Folder::with(&[("sums.fut", "entry next (x: i32) = x + 1"), ("package.json", "{}")])
}

fn build(folder: &Folder, arguments: &str) -> Command {
    folder.tool(&format!("sums.fut --build --out out {arguments}"))
}

fn archive(folder: &Folder) -> PathBuf {
    let mut found: Vec<_> = fs::read_dir(folder.path("out/dist")).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(found.len(), 1, "{found:?}");
    found.remove(0)
}

/// Puts a program in the folder's `bin`.
fn link(folder: &Folder, name: &str, program: &str) {
    fs::create_dir_all(folder.path("bin")).unwrap();
    std::os::unix::fs::symlink(program.trim_end(), folder.path("bin").join(name)).unwrap();
}

/// Runs a program in the folder, with nothing on the PATH but its `bin`.
fn without_compilers(folder: &Folder, name: &str) -> Command {
    let mut command = folder.executable(&format!("bin/{name}"), "");
    command.env("PATH", folder.path("bin"));
    command
}

#[test]
fn a_wheel_has_true_metadata_and_needs_no_compiler() {
    let folder = program();
    let options = "--lang python --name Acme.Fast-Sums --module sums --package-version 1.2.0-rc.1+git-7";
    succeeds(build(&folder, options).args(["--description", DESCRIPTION]));
    link(&folder, "python", &succeeds(Command::new("python3").args(["-c", "import sys; print(sys.executable)"])));
    let mut pip = without_compilers(&folder, "python");
    succeeds(pip.args(["-m", "pip", "install", "--no-compile", "--target", "site"]).arg(archive(&folder)));

    succeeds(
        without_compilers(&folder, "python").arg(repository("tests/packaging/check_zip.py")).arg(archive(&folder)),
    );

    let mut check = without_compilers(&folder, "python");
    check.args(["-B", "-S"]).arg(repository("tests/packaging/check_wheel.py")).arg(archive(&folder));
    let found: Value = serde_json::from_str(&succeeds(check.arg("out").env("PYTHONPATH", "site"))).unwrap();
    assert_eq!(found, json!(["Acme.Fast-Sums", "1.2.0rc1+git.7", ON_ONE_LINE, 42]));
}

#[test]
fn a_tarball_has_true_metadata_and_needs_no_compiler() {
    let folder = program();
    succeeds(
        build(&folder, "--lang node --name @acme/sums.js --package-version 1.2rc1")
            .args(["--description", DESCRIPTION]),
    );
    assert!(archive(&folder).ends_with("acme-sums.js-1.2.0-rc.1.tgz"));
    link(&folder, "node", &succeeds(Command::new("node").args(["-p", "process.execPath"])));
    link(&folder, "npm", &succeeds(Command::new("sh").args(["-c", "command -v npm"])));
    let mut npm = without_compilers(&folder, "npm");
    succeeds(npm.args(["install", "--no-audit", "--no-fund", "--no-update-notifier"]).arg(archive(&folder)));

    let script = "const { name, version, description, os, cpu } = require('@acme/sums.js/package.json');
        assert.deepEqual([os, cpu], [[process.platform], [process.arch]]);
        JSON.stringify([name, version, description, require('@acme/sums.js').next(41)])";
    let found: Value =
        serde_json::from_str(&succeeds(without_compilers(&folder, "node").args(["-p", script]))).unwrap();
    assert_eq!(found, json!(["@acme/sums.js", "1.2.0-rc.1", ON_ONE_LINE, 42]));
}

#[test]
fn a_crate_has_the_metadata_that_it_was_given() {
    let folder = program();
    let options = "sums.fut --lang rust --out out --name Fast-Sums --module sums --package-version 1.2b3";
    succeeds(folder.tool(options).args(["--description", DESCRIPTION]));
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--no-deps", "--format-version", "1"]).current_dir(folder.path("out"));
    let found = &serde_json::from_str::<Value>(&succeeds(&mut cargo)).unwrap()["packages"][0];
    let found = json!([found["name"], found["version"], found["description"], found["targets"][0]["name"]]);
    assert_eq!(found, json!(["Fast-Sums", "1.2.0-beta.3", ON_ONE_LINE, "sums"]));
}

#[test]
fn a_crate_builds_inside_a_workspace_and_leaves_that_alone() {
    let folder = program();
    write(&folder.path("Cargo.toml"), "[workspace]");
    // With an extension's profile, its dependencies are shared with the tests that install folders.
    let mut command = build(&folder, "--lang rust");
    succeeds(command.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1"));
    assert!(!folder.path("Cargo.lock").exists());
    assert_says(&fails(command.env("CC", "no-such-cc")), &["no-such-cc", "install gcc or clang"]);
}

#[test]
fn bad_metadata_is_refused_before_anything_is_written() {
    let folder = program();
    for (options, message) in [
        ("--lang python --name 3d-sums", "choose one with --module"),
        ("--lang python --package-version 1.0.0-nightly", "PEP 440 has versions such as"),
        ("--lang node --name Sums", "lower-case"),
        ("--lang node --module sums", "leave out --module"),
        ("--lang rust --package-version 1.0.post1", "SemVer has versions such as"),
        ("--lang rust --description \u{1b}[0m", "control character"),
    ] {
        assert_says(&fails(&mut build(&folder, options)), &[message]);
        assert!(!folder.path("out").exists());
    }
}

#[test]
fn only_the_first_build_runs_cargo() {
    let (first, second) = (program(), program());
    write(&second.path("sums.fut"), "entry next (x: i32) = x + 2");
    link(&second, "cargo", "/bin/false");
    let path = first_on_path(&second.path("bin"));
    succeeds(&mut build(&first, "--lang node"));
    let messages = warns(build(&second, "--lang node --name other").env("PATH", &path));
    assert_eq!(messages, "wrote the node package `other` to out\nbuilt out/dist/other-0.1.0.tgz\n");

    // The folder is usable too, and holds only the latest addon.
    write(&second.path("sums.fut"), "entry next (x: i32) = x + 3");
    succeeds(build(&second, "--lang node --name other").env("PATH", &path));
    let script = "[require('./out').next(0), fs.readdirSync('out').filter((it) => it.endsWith('.node')).length].join()";
    assert_eq!(succeeds(Command::new("node").args(["-p", script]).current_dir(second.path(""))), "3,1\n");
}

#[test]
fn a_folder_may_have_any_name() {
    let folder = program();
    // To a C compiler, `@acme/c/linked.c` means the options in this file.
    write(&folder.path("acme/c/linked.c"), "--no-such-option");
    for out in ["@acme", "-o a=b,c"] {
        succeeds(folder.tool("sums.fut --lang node --build").arg(format!("--out={out}")));
        assert!(folder.path(out).join("dist/sums-0.1.0.tgz").is_file());
    }
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[test]
fn c_keeps_to_the_baseline_unless_a_processor_is_named() {
    let folder = program();
    write(&folder.path("baseline.h"), "#ifdef __SSE3__\n#error past the baseline\n#endif\n");
    let for_this_machine = |options: &str| {
        let mut command = build(&folder, &format!("--lang python {options}"));
        command.env("CC", "cc -msse4.2").env("CFLAGS", "-O0 -march=native -mavx2 -include baseline.h");
        command
    };
    assert_says(&warns(&mut for_this_machine("")), &["-cp311-abi3-manylinux_2_"]);
    assert_says(&fails(&mut for_this_machine("--cpu x86-64-v2")), &["`cc` failed", "past the baseline"]);
    assert_says(&warns(&mut build(&folder, "--lang python --cpu native")), &["-cp311-abi3-linux_x86_64.whl"]);
}

#[test]
fn rust_keeps_to_the_baseline() {
    let folder = program();
    write(&folder.path(".cargo/config.toml"), "[target.'cfg(all())']\nrustflags = ['-Ctarget-cpu=native']");
    // Cargo first asks rustc about the target, with the flags that it will compile with. That is all we need to see.
    let script = "#!/bin/sh\ncase \"$*\" in *--print=*--target* | *--target*--print=*) exit 1 ;; esac\nexec \"$@\"\n";
    write(&folder.path("script"), script);
    // A file that this process had written could be open in another test's child, and so not executable.
    succeeds(Command::new("install").args(["script", "wrapper"]).current_dir(folder.path("")));
    for flags in [None, Some("-C target-cpu=native --cfg kept -Ctarget-feature=+avx2")] {
        let mut command = build(&folder, "--lang node");
        command.env("BINDGEN_FUT_CACHE", "cache").env("RUSTC_WRAPPER", folder.path("wrapper"));
        let message = fails(command.env_remove("RUSTFLAGS").envs(flags.map(|flags| ("RUSTFLAGS", flags))));
        assert_says(&message, &["`cargo` failed", "--print=", if flags.is_some() { "--cfg kept" } else { "--target" }]);
        assert!(!message.contains("target-cpu") && !message.contains("target-feature"), "{message}");
    }
}

#[test]
fn a_build_without_its_tools_says_what_to_install() {
    let folder = program();
    let message = fails(build(&folder, "--lang python").env("PATH", folder.path("bin")).env_remove("RUSTC"));
    assert_says(&message, &["can't find the program `rustc`; install Rust"]);
    assert_says(&fails(build(&folder, "--lang node").env("CC", "no-such-cc")), &["no-such-cc", "install gcc or clang"]);
    let message = fails(build(&folder, "--lang node").env("BINDGEN_FUT_CACHE", "sums.fut"));
    assert_says(&message, &["can't keep a cache in sums.fut", "BINDGEN_FUT_CACHE"]);
}

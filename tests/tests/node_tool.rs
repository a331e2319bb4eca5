//! The tool's own npm package: packed, installed, and used through `load` and its command.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use bindgen_fut::Language;
use bindgen_fut_tests::node::{drivers, node_program, node_test, node_test_by, npm, tsc};
use bindgen_fut_tests::{
    Folder, Library, assert_says, fails, file_of, first_on_path, interface, load_program, repository, scenario,
    scratch, succeeds, with_no_compiler, write,
};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Builds the whole workspace in the dev profile, as the tests were, so that no dependency is compiled again.
const QUICK_CARGO: &str = r#"#!/usr/bin/env bash
cd "$WORKSPACE" && exec "$CARGO" "${@/--release/--workspace}"
"#;

/// Packing edits `package.json` for a while, so it is done on a copy.
fn copy_of_folder() -> Folder {
    let copy = Folder::with(&[("bin/cargo", QUICK_CARGO)]);
    fs::set_permissions(copy.path("bin/cargo"), Permissions::from_mode(0o755)).unwrap();
    let script = r#"tar -C "$0" --exclude node/built --exclude '*.tgz' -c node LICENSE-APACHE LICENSE-MIT | tar -x"#;
    succeeds(Command::new("bash").args(["-c", script]).arg(repository("")).current_dir(copy.path("")));
    copy
}

/// A project with the tarball installed. Node finds the package from any folder inside it.
fn installed() -> &'static Path {
    static PROJECT: LazyLock<PathBuf> = LazyLock::new(|| {
        let copy = copy_of_folder();
        let mut pack = Command::new("npm");
        pack.args(["pack", "--no-update-notifier"]).current_dir(copy.path("node"));
        pack.env("PATH", first_on_path(&copy.path("bin"))).env("WORKSPACE", repository("")).env("CARGO", env!("CARGO"));
        succeeds(&mut pack);
        assert_eq!(copy.read("node/package.json"), fs::read(repository("node/package.json")).unwrap());

        fs::remove_dir_all(scratch("node tool")).unwrap();
        let (project, tarball) = (scratch("node tool"), format!("node/bindgen-fut-{}.tgz", env!("CARGO_PKG_VERSION")));
        write(&project.join("package.json"), "{}");
        succeeds(npm(&project).args(["install", "--cache"]).arg(copy.path("cache")).arg(copy.path(&tarball)));
        project
    });
    &PROJECT
}

fn project() -> TempDir {
    tempfile::tempdir_in(installed()).unwrap()
}

/// A project in which the package of a library's scenario only loads `path`. Its ES module is a generated package's, so
/// both must have the same exports.
fn project_loading(library: Library, path: &Path, options: &Value) -> TempDir {
    let (project, package) = (project(), interface(&library.manifest(), Language::Node));
    let folder = project.path().join("node_modules").join(library.scenario);
    for file in ["package.json", "index.mjs"] {
        write(&folder.join(file), file_of(&package, file));
    }
    write(
        &folder.join("index.js"),
        &format!("module.exports = require('bindgen-fut').load({}, {options});", json!(path)),
    );
    project
}

fn program_of(library: Library) -> PathBuf {
    scenario(library.scenario).join(library.scenario).with_extension("fut")
}

fn project_on_the_jit(name: &'static str) -> TempDir {
    project_loading(Library::bundled(name), &program_of(Library::bundled(name)), &json!({"warnings": "hide"}))
}

fn run_with_no_compiler(project: &TempDir, drivers: &[PathBuf]) {
    print!("{}", succeeds(with_no_compiler(&mut node_test_by(node_program(), project.path(), drivers))));
}

fn run_scenario(name: &'static str) {
    run_with_no_compiler(&project_on_the_jit(name), &drivers(Library::bundled(name)));
}

#[test]
fn sim_on_the_jit() {
    run_scenario("sim");
}

#[test]
fn awkward_on_the_jit() {
    run_scenario("awkward");
}

#[test]
fn values_on_the_jit() {
    run_scenario("values");
}

#[test]
fn shadows_on_the_jit() {
    run_scenario("shadows");
}

#[test]
fn processes_and_workers_end_cleanly_on_the_jit() {
    let project = project_on_the_jit("sim");
    fs::copy(repository("tests/node/child.mjs"), project.path().join("child.mjs")).unwrap();
    run_with_no_compiler(&project, &["ending.mjs", "workers.mjs"].map(|name| repository("tests/node").join(name)));
}

#[test]
fn the_model_test_on_the_jit() {
    let project = project_on_the_jit("sim");
    fs::copy(load_program("model", "mjs"), project.path().join("model.mjs")).unwrap();
    succeeds(Command::new("node").arg("model.mjs").current_dir(&project));
}

#[test]
fn sim_through_c() {
    let library = Library::bundled("sim");
    let project = project_loading(library, &program_of(library), &json!({"backend": "c"}));
    let mut node = node_test(project.path(), &[scenario("sim").join("sim.test.mjs")]);
    let cache = project.path().join("cache");
    succeeds(node.env("CFLAGS", "-O0").env("BINDGEN_FUT_CACHE", &cache));
    assert!(cache.join("loaded").is_dir());
}

#[test]
fn sim_from_a_manifest_beside_a_shared_library() {
    let (library, folder) = (Library::SEQUENTIAL, Folder::with(&[]));
    let manifest = library.manifest();
    fs::copy(&manifest, folder.path("sim.json")).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o"]).arg(folder.path("libsim").with_extension(std::env::consts::DLL_EXTENSION));
    succeeds(cc.arg(manifest.with_extension("c")).args(["-lm", "-pthread"]));
    let project = project_loading(library, &folder.path("sim.json"), &json!({}));
    run_with_no_compiler(&project, &[scenario("sim").join("sim.test.mjs")]);
}

#[test]
fn loading() {
    run_with_no_compiler(&project(), &[repository("tests/node/tool/loading.mjs")]);
}

#[cfg(target_os = "linux")]
#[test]
fn hot_entries_move_to_c() {
    succeeds(&mut node_test(project().path(), &[repository("tests/node/tool/tiers.mjs")]));
}

#[cfg(target_os = "linux")]
#[test]
fn dropped_modules_leave_memory_and_threads_flat() {
    let project = project();
    fs::copy(repository("tests/node/tool/unloading.mjs"), project.path().join("unloading.mjs")).unwrap();
    for way in ["sync", "async"] {
        let mut node = Command::new(node_program());
        print!("{}", succeeds(with_no_compiler(&mut node).args(["unloading.mjs", way, "100"]).current_dir(&project)));
    }
}

#[test]
fn the_tarball_names_its_platform_and_needs_nothing() {
    let folder = installed().join("node_modules/bindgen-fut");
    let manifest: Value = serde_json::from_slice(&fs::read(folder.join("package.json")).unwrap()).unwrap();
    let platform = succeeds(Command::new("node").args(["-p", "JSON.stringify([[process.platform], [process.arch]])"]));
    assert_eq!(json!([manifest["os"], manifest["cpu"]]).to_string(), platform.trim_end());
    assert!(["preinstall", "install", "postinstall"].iter().all(|name| manifest["scripts"][name].is_null()));
    assert!(manifest["dependencies"].is_null() && folder.join("built/LICENSE-MIT").exists());
    assert!(!folder.join("Cargo.toml").exists() && !folder.join("tool/js/build.cjs").exists());
}

#[test]
fn a_folder_that_is_not_built_says_what_it_lacks() {
    let copy = copy_of_folder();
    let node = |script| fails(Command::new(node_program()).current_dir(copy.path("node")).arg(script).env("PATH", ""));
    assert_says(&node("."), &["run `npm run prepare` in"]);
    assert_says(&node("tool/js/build.cjs"), &["can't find `cargo`; install Rust"]);
}

#[test]
fn the_command_runs_and_copies_itself() {
    let project = project();
    write(&project.path().join("next.fut"), "-- ==\n-- input { 1 } output { 2 }\nentry main (x: i32) = x + 1\n");
    let npx =
        |words: &str| succeeds(npm(project.path()).args(["exec", "--no", "--", "bindgen-fut"]).args(words.split(' ')));
    assert_says(&npx("test next.fut"), &["1", "passed"]);
    npx("jit next.fut");
    assert_eq!(succeeds(Command::new(project.path().join("next")).stdin(Folder::input("41"))), "42i32\n");
}

#[test]
fn declarations_pass_strict_typescript() {
    let (project, mut tsc) = (project(), tsc());
    for usage in ["usage.mts", "usage.cts"] {
        fs::copy(repository("tests/node/tool/usage.mts"), project.path().join(usage)).unwrap();
        tsc.arg(usage);
    }
    succeeds(tsc.current_dir(&project).args(["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"]));
}

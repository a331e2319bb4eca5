//! The command line, and what it says when something is wrong.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bindgen_fut_tests::{
    Folder, Library, assert_says, cargo, fails, sample_manifest, scenario, succeeds, tool, warns, write,
};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with spaces in its name, holding `sim.json`, `sim.c` and `sim.h`.
fn library_folder() -> TempDir {
    let (folder, manifest) = (TempDir::with_prefix("my kernels ").unwrap(), Library::bundled("sim").manifest());
    for extension in ["json", "c", "h"] {
        fs::copy(manifest.with_extension(extension), folder.path().join("sim").with_extension(extension)).unwrap();
    }
    folder
}

fn tool_in(folder: &TempDir, arguments: &str) -> Command {
    let mut command = tool();
    command.current_dir(folder).args(arguments.split(' '));
    command
}

fn edit(path: PathBuf, change: impl FnOnce(String) -> String) {
    fs::write(&path, change(fs::read_to_string(&path).unwrap())).unwrap();
}

fn edit_manifest(folder: &TempDir, change: impl FnOnce(&mut Value)) {
    edit(folder.path().join("sim.json"), |text| {
        let mut manifest = serde_json::from_str(&text).unwrap();
        change(&mut manifest);
        manifest.to_string()
    });
}

fn contents(folder: &Path) -> Vec<Vec<u8>> {
    let ledger = fs::read_to_string(folder.join(".bindgen-fut")).unwrap();
    ledger.lines().skip(1).map(|name| fs::read(folder.join(name)).unwrap()).collect()
}

#[test]
fn the_output_is_the_same_however_the_input_was_saved() {
    let (clean, windows) = (library_folder(), library_folder());
    for file in ["sim.json", "sim.c", "sim.h"] {
        edit(windows.path().join(file), |text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    for language in ["rust", "python", "node"] {
        let [first, second] = [&clean, &windows].map(|folder| {
            succeeds(&mut tool_in(folder, &format!("sim.json --lang {language}")));
            contents(&folder.path().join(format!("sim-{language}")))
        });
        assert!(first.len() > 10 && first == second);
    }
}

#[test]
fn a_program_is_compiled_however_it_was_saved() {
    let folder = TempDir::with_prefix("my kernels ").unwrap();
    write(&folder.path().join("My Sums.FUT"), "\u{feff}import \"lib/one\"\r\nentry next (x: i32) = x + one\r\n");
    write(&folder.path().join("lib/one.fut"), "\u{feff}-- Lines end as on an old Mac.\rdef one = 1i32\r");
    succeeds(tool_in(&folder, "check").arg("My Sums.FUT"));
    succeeds(tool_in(&folder, "--lang rust").arg("My Sums.FUT"));
    let code = fs::read_to_string(folder.path().join("my_sums-rust/src/lib.rs")).unwrap();
    assert_says(&code, &["pub fn next(&self, x: i32) -> Result<i32>", "on the multicore back end"]);
    write(&folder.path().join("lib/one.fut"), "\u{feff}def one = true\r\n");
    assert_says(&fails(tool_in(&folder, "check").arg("My Sums.FUT")), &["My Sums.FUT:2:"]);
}

#[test]
fn a_program_with_nothing_to_call_gets_a_warning() {
    let folder = Folder::with(&[("idle.fut", "def next (x: i32) = x + 1")]);
    let generate = |option| folder.tool(&format!("idle.fut --lang node {option}"));
    assert_says(&warns(&mut generate("")), &["warning: idle.fut has no entry points", "\nwrote"]);
    assert_says(&fails(&mut generate("--Werror")), &["error: idle.fut has no entry points"]);
    for option in ["-w", "--entry next"] {
        assert!(warns(&mut generate(option)).starts_with("wrote"));
    }
}

#[test]
fn c_files_are_found_by_stem_then_as_the_only_pair_then_by_flag() {
    let folder = library_folder();
    let rename = |from: &str, to: &str| fs::rename(folder.path().join(from), folder.path().join(to)).unwrap();
    rename("sim.json", "api.json");
    succeeds(&mut tool_in(&folder, "api.json --lang rust"));
    for file in ["other.c", "other.h"] {
        write(&folder.path().join(file), "");
    }
    assert_says(&fails(&mut tool_in(&folder, "api.json --lang rust")), &["several", "--c-file"]);
    succeeds(&mut tool_in(&folder, "api.json --lang rust --c-file sim.c"));
    rename("api.json", "sim.json");
    rename("sim.c", "elsewhere.txt");
    assert_says(
        &fails(&mut tool_in(&folder, "sim.json --lang rust")),
        &["sim.c is missing", "futhark multicore --library"],
    );
}

#[test]
fn a_manifest_that_does_not_match_its_header_is_refused() {
    let folder = library_folder();
    edit_manifest(&folder, |manifest| {
        manifest["entry_points"]["add"]["inputs"][0]["type"] = json!("i64");
        manifest["entry_points"]["dot"]["cfun"] = json!("futhark_entry_cross");
    });
    let message = fails(&mut tool_in(&folder, "sim.json --lang rust"));
    assert_says(&message, &["does not match sim.h", "compile the program again", "$.entry_points.add", "int64_t"]);
    assert_says(&message, &["has no `futhark_entry_cross`"]);
    assert!(!folder.path().join("sim-rust").exists());
}

#[test]
fn check_reports_every_fault_with_its_place() {
    let folder = library_folder();
    succeeds(&mut tool_in(&folder, "check sim.json"));
    edit_manifest(&folder, |manifest| {
        manifest["entry_points"]["add"]["cfun"] = json!("add(); evil");
        manifest["entry_points"]["dot"]["inputs"][1]["type"] = json!("[]f33");
        manifest["types"]["[]f32"]["rank"] = json!("one");
    });
    let message = fails(&mut tool_in(&folder, "check sim.json"));
    assert_says(
        &message,
        &["3 faults", "sim.json: $.entry_points.add.cfun", "sim.json: $.entry_points.dot.inputs[1].type"],
    );
    assert_says(&message, &[r#"sim.json: $.types["[]f32"]"#]);
}

#[test]
fn other_bad_input_is_named() {
    let folder = library_folder();
    assert_says(&fails(&mut tool_in(&folder, "absent.json --lang rust")), &["can't read absent.json"]);
    assert_says(&fails(&mut tool_in(&folder, "sim.c --lang rust")), &["sim.c", "not JSON"]);
    assert_says(&fails(&mut tool_in(&folder, "sim.json --lang rust --name a/b")), &["can't name a package"]);
    assert_says(
        &fails(&mut tool_in(&folder, "sim.json --lang rust --backend cuda")),
        &["for the multicore back end, not cuda"],
    );
    let missing =
        fails(tool_in(&folder, "--lang rust --compiler no-such-futhark").arg(scenario("sim").join("sim.fut")));
    assert_says(&missing, &["can't find the program `no-such-futhark`", "--compiler"]);
    fs::File::create(folder.path().join("huge.json")).unwrap().set_len((64 << 20) + 1).unwrap();
    assert_says(&fails(&mut tool_in(&folder, "check huge.json")), &["limit of 64 MiB"]);
    edit_manifest(&folder, |manifest| manifest["backend"] = json!("webgpu"));
    succeeds(&mut tool_in(&folder, "check sim.json"));
    assert_says(&fails(&mut tool_in(&folder, "sim.json --lang rust")), &["\"webgpu\" back end", "multicore"]);
}

#[test]
fn writing_again_replaces_only_our_own_files() {
    let folder = library_folder();
    let read = |path: &str| fs::read_to_string(folder.path().join(path)).ok();
    write(&folder.path().join("theirs/Cargo.toml"), "mine");
    let refusal = fails(&mut tool_in(&folder, "sim.json --lang rust --out theirs"));
    assert_says(&refusal, &["did not write", "Cargo.toml", "--out"]);
    assert_eq!(read("theirs/Cargo.toml").unwrap(), "mine");

    succeeds(&mut tool_in(&folder, "sim.json --lang rust --out ours"));
    write(&folder.path().join("ours/c/notes.txt"), "mine");
    succeeds(&mut tool_in(&folder, "sim.json --lang rust --out ours --interface-only"));
    assert_eq!((read("ours/c/notes.txt").as_deref(), read("ours/c/shim.c")), (Some("mine"), None));
    write(&folder.path().join("ours/c/shim.c"), "mine");
    assert_says(&fails(&mut tool_in(&folder, "sim.json --lang rust --out ours")), &["c/shim.c", "move them"]);
    assert_eq!(read("ours/c/shim.c").unwrap(), "mine");
}

#[test]
fn a_missing_c_compiler_gets_advice() {
    let folder = library_folder();
    succeeds(&mut tool_in(&folder, "sim.json --lang rust --name no_c_compiler --out one"));
    let message = fails(cargo(&folder.path().join("one")).arg("check").env("CC", "no-such-cc"));
    assert_says(&message, &["needs a C compiler", "no-such-cc", "install gcc or clang"]);
}

#[cfg(feature = "upstream")]
#[test]
fn a_missing_ispc_gets_advice() {
    let folder = library_folder();
    succeeds(
        tool_in(&folder, "--lang rust --name no_ispc --out two")
            .arg(Library::upstream("sim", bindgen_fut::Backend::Ispc).manifest()),
    );
    let message = fails(cargo(&folder.path().join("two")).arg("check").env("ISPC", "no-such-ispc"));
    assert_says(&message, &["can't build for the ispc back end", "install a recent ISPC"]);
}

#[test]
fn the_printed_schema_is_the_one_that_describes_manifests() {
    let schema: Value = serde_json::from_str(&succeeds(tool().arg("schema"))).unwrap();
    assert_eq!(schema["required"], json!(["backend", "entry_points", "types"]));
    for name in ["sim", "awkward"] {
        succeeds(tool().arg("check").arg(sample_manifest(name)));
    }
}

#[test]
fn it_compiles_and_runs_under_a_cap_on_memory() {
    let nested = format!("entry main (x: i32) = {}x{}", "(1 + ".repeat(990), ")".repeat(990));
    let chain: String = (1..=30_000).map(|at| format!("def f{at} (x: i32) = f{} x\n", at - 1)).collect();
    let chain = format!("def f0 (x: i32) = x\n{chain}entry main = f30000");
    let folder = Folder::with(&[("nested.fut", &nested), ("chain.fut", &chain)]);
    let capped = |name: &str| {
        let mut shell = folder.executable("/bin/sh", "-c");
        shell.arg(format!("ulimit -v 500000 && exec \"$0\" run {name}")).arg(tool().get_program());
        shell.stdin(Folder::input("1"));
        shell
    };
    assert_eq!(succeeds(&mut capped("nested.fut")), "991i32\n");
    assert_says(&fails(&mut capped("chain.fut")), &["chain.fut:", "nest too deeply"]);
}

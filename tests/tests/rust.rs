//! Generated Rust crates, used from another crate.

use std::fs;
use std::process::Command;

use bindgen_fut::Language;
use bindgen_fut_tests::{
    Form, Library, UserCrate, fails, file_of, generate, interface, repository, sample_manifest, scenario_tests,
    succeeds, write,
};

const SIM: Library = Library::bundled("sim");

scenario_tests!(run_drivers);

// What differs in these is handled below the host languages, so one language is enough.
#[cfg(feature = "upstream")]
scenario_tests! { run_drivers;
    sim_on_upstreams_c: "sim", C, Upstream, Unchanged;
    awkward_through_the_public_api_alone: "awkward", C, Upstream, UnknownVersion;
    values_on_opencl: "values", OpenCl, Upstream, Unchanged;
    values_on_our_opencl: "values", OpenCl, Bundled, Unchanged;
    upstreams_opaques_in_the_earliest_form: "opaque", C, Upstream, Earliest;
}

/// On the CPU the drivers run under valgrind, which must find no bad access and no leak.
fn run_drivers(library: Library) {
    let user = UserCrate::of_drivers(library);
    let mut test = user.cargo(&["test", "--no-fail-fast"]);
    if cfg!(feature = "upstream") && !library.backend.is_gpu() {
        // Upstream copies the uninitialised slots of a sum's unused variants, which is no error until one is used.
        let valgrind = "['valgrind', '-q', '--error-exitcode=9', '--fair-sched=yes', '--leak-check=full', \
                        '--show-leak-kinds=definite,indirect', '--errors-for-leak-kinds=definite,indirect']";
        test.args(["--config", &format!("target.'cfg(unix)'.runner = {valgrind}")]);
    }
    assert!(succeeds(&mut test).contains("test result: ok"));
}

bindgen_fut_tests::load_tests!(run_under_load);

fn run_under_load(library: Library) {
    let user = UserCrate::of_drivers(library);
    let program = |name: &str| {
        user.add("examples", &bindgen_fut_tests::load_program(name, "rs"));
        user.cargo(&["run", "--example", name, "--"])
    };
    bindgen_fut_tests::run_load(library, program);
    if library.backend.is_threaded() {
        succeeds(&mut program("pools"));
    }
    if library.form == Form::UnknownVersion {
        succeeds(program("memory").args(["calls", "30000"]));
    }
}

#[cfg(feature = "upstream")]
#[test]
fn several_libraries_live_in_one_binary() {
    let on = |backend| Library::upstream("sim", backend);
    let libraries = [
        ("on_c", Library::SEQUENTIAL),
        ("on_multicore", on(bindgen_fut::Backend::Multicore)),
        ("on_opencl", on(bindgen_fut::Backend::OpenCl)),
        ("awkward", Library::bundled("awkward")),
    ];
    succeeds(&mut UserCrate::new("several", &libraries, "").test("two_libraries.rs"));
}

#[test]
fn the_features_work_with_ndarray_and_serde() {
    let more = "sim.features = ['ndarray', 'serde']\nndarray = '0.17'\nserde_json = '1'";
    let user = UserCrate::new("with-features", &[("sim", SIM)], more);
    user.add("tests", &repository("tests/rust/serde.rs"));
    succeeds(&mut user.test("ndarray.rs"));
}

#[cfg(feature = "upstream")]
#[test]
fn a_missing_opencl_driver_is_an_error() {
    let user = UserCrate::new("no-platform", &[("sim", Library::upstream("sim", bindgen_fut::Backend::OpenCl))], "");
    let no_drivers = bindgen_fut_tests::scratch("no-drivers");
    succeeds(user.test("no_device.rs").env("OCL_ICD_VENDORS", no_drivers));
}

#[test]
fn misuse_does_not_compile() {
    let user = UserCrate::new("misuse", &[("sim", SIM)], "");
    for (case, code, words) in [
        ("use_after_consumption", "E0382", "borrow of moved value: `xs`"),
        ("record_after_consumption", "E0382", "borrow of moved value: `state`"),
        ("view_across_consumption", "E0505", "cannot move out of `xs` because it is borrowed"),
        ("consuming_a_reference", "E0277", "can't be given for a Futhark parameter that consumes"),
        ("columns_by_position", "E0061", "Vec2Fields"),
        ("wrong_rank", "E0277", "can't be given for a Futhark parameter of type"),
    ] {
        user.add("examples", &repository("tests/rust/misuse").join(case).with_extension("rs"));
        let message = fails(&mut user.cargo(&["check", "--example", case]));
        assert!(message.contains(code) && message.contains(words) && message.contains("1 previous error"), "{message}");
    }
}

#[test]
fn generated_code_passes_clippy_and_its_docs_hold_no_tests() {
    let earliest = Library::bundled("opaque").as_form(Form::Earliest);
    let libraries =
        [("sim", SIM), ("awkward", Library::bundled("awkward")), ("values", Library::DOCUMENTED), ("opaque", earliest)];
    let user = UserCrate::new("lints", &libraries, "awkward.features = ['serde']\nawkward_27.path = 'awkward_27'");
    let renamed = user.folder.join("awkward_27.json");
    write(&renamed, &fs::read_to_string(sample_manifest("awkward")).unwrap());
    interface(&renamed, Language::Rust).write(&user.folder.join("awkward_27")).unwrap();
    write(&user.folder.join("src/lib.rs"), "");
    succeeds(&mut user.cargo(&["clippy", "--workspace", "--", "--deny", "warnings"]));
    assert!(succeeds(&mut user.cargo(&["test", "--doc", "--package", "values"])).contains("running 0 tests"));
}

#[test]
fn the_drivers_and_the_benchmark_pass_clippy() {
    let clippy = |user: &UserCrate| succeeds(&mut user.cargo(&["clippy", "--all-targets", "--", "--deny", "warnings"]));
    for scenario in ["sim", "awkward", "values"] {
        let user = UserCrate::of_drivers(Library::bundled(scenario));
        for program in ["memory", "model", "pools"].iter().filter(|_| scenario == "sim") {
            user.add("examples", &bindgen_fut_tests::load_program(program, "rs"));
        }
        clippy(&user);
    }
    let user = UserCrate::new("benchmark", &[], "kernels.path = 'kernels'");
    generate(&repository("bench/bindings/kernels.fut"), Language::Rust, None, &user.folder.join("kernels"));
    user.add("src", &repository("bench/bindings/rust/main.rs"));
    clippy(&user);
}

#[test]
fn snapshots() {
    for name in ["sim", "awkward"] {
        let package = interface(&sample_manifest(name), Language::Rust);
        insta::assert_snapshot!(name, file_of(&package, "src/lib.rs"));
    }
}

#[test]
fn every_global_symbol_of_a_library_has_its_own_prefix() {
    let libraries = vec![SIM];
    #[cfg(feature = "upstream")]
    let libraries = {
        use bindgen_fut::Backend::{C, Multicore, OpenCl};
        [libraries, [C, Multicore, OpenCl].map(|backend| Library::upstream("sim", backend)).into()].concat()
    };
    for library in libraries {
        let folder = tempfile::tempdir().unwrap();
        generate(&library.manifest(), Language::Rust, None, folder.path());
        succeeds(Command::new("cc").args(["-std=c99", "-w", "-c", "c/shim.c"]).current_dir(&folder));
        let symbols = succeeds(
            Command::new("nm")
                .args(["--extern-only", "--defined-only", "--format=just-symbols", "shim.o"])
                .current_dir(&folder),
        );
        let shared: Vec<_> = symbols.lines().filter(|name| !name.starts_with("bf_sim_")).collect();
        assert_eq!(shared, ["bindgen_fut_start_lock"][..usize::from(library.backend.is_gpu())]);
    }
}

//! Generated Rust crates, used from another crate.

use std::fs;
use std::process::Command;

use bindgen_fut::{Backend, Language};
use bindgen_fut_tests::{
    Form, Library, UserCrate, fails, file_of, generate, interface, repository, sample_manifest, scenario_tests,
    scratch, succeeds, write,
};

const SIM: Library = Library::new("sim", Backend::Multicore);

scenario_tests!(run_drivers);

/// On the CPU the drivers run under valgrind, which must find no bad access and no leak.
fn run_drivers(library: Library) {
    let user = UserCrate::of_drivers(library);
    let mut test = user.cargo(&["test", "--no-fail-fast"]);
    if !library.backend.is_gpu() {
        // Upstream copies the uninitialised slots of a sum's unused variants, which is no error until one is used.
        let valgrind = "['valgrind', '-q', '--error-exitcode=9', '--fair-sched=yes', '--leak-check=full', \
                        '--show-leak-kinds=definite,indirect', '--errors-for-leak-kinds=definite,indirect']";
        test.args(["--config", &format!("target.'cfg(unix)'.runner = {valgrind}")]);
    }
    assert!(succeeds(&mut test).contains("test result: ok"));
}

#[test]
fn the_awkward_program_works_through_the_public_api_alone() {
    run_drivers(Library::new("awkward", Backend::C).as_form(Form::UnknownVersion));
}

#[test]
fn every_kind_of_value_works_on_opencl() {
    run_drivers(Library::new("values", Backend::OpenCl));
}

#[test]
fn several_libraries_live_in_one_binary() {
    let on = |backend| Library::new("sim", backend);
    let libraries = [
        ("on_c", on(Backend::C)),
        ("on_multicore", SIM),
        ("on_opencl", on(Backend::OpenCl)),
        ("awkward", Library::new("awkward", Backend::C)),
    ];
    succeeds(&mut UserCrate::new("several", &libraries, "").test("two_libraries.rs"));
}

#[test]
fn ndarray_views_go_in_and_out() {
    let more = "sim.features = ['ndarray']\nndarray = '0.17'";
    succeeds(&mut UserCrate::new("with-ndarray", &[("sim", SIM)], more).test("ndarray.rs"));
}

#[test]
fn a_missing_opencl_driver_is_an_error() {
    let user = UserCrate::new("no-platform", &[("sim", Library::new("sim", Backend::OpenCl))], "");
    let no_drivers = scratch("no-drivers");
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
        ("wrong_rank", "E0277", "can't be given for a Futhark parameter of type"),
    ] {
        user.add("examples", &repository("tests/rust/misuse").join(case).with_extension("rs"));
        let message = fails(&mut user.cargo(&["check", "--example", case]));
        assert!(message.contains(code) && message.contains(words) && message.contains("1 previous error"), "{message}");
    }
}

#[test]
fn generated_code_passes_clippy_and_its_docs_hold_no_tests() {
    let latest = Library::new("values", Backend::C).as_form(Form::Latest);
    let earliest = Library::new("opaque", Backend::C).as_form(Form::Earliest);
    let libraries =
        [("sim", SIM), ("awkward", Library::new("awkward", Backend::C)), ("values", latest), ("opaque", earliest)];
    let user = UserCrate::new("lints", &libraries, "awkward_27.path = 'awkward_27'");
    let renamed = user.folder.join("awkward_27.json");
    write(&renamed, &fs::read_to_string(sample_manifest("awkward")).unwrap());
    interface(&renamed, Language::Rust).write(&user.folder.join("awkward_27")).unwrap();
    write(&user.folder.join("src/lib.rs"), "");
    succeeds(&mut user.cargo(&["clippy", "--workspace", "--", "--deny", "warnings"]));
    assert!(succeeds(&mut user.cargo(&["test", "--doc", "--package", "values"])).contains("running 0 tests"));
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
    for backend in [Backend::C, Backend::Multicore, Backend::OpenCl] {
        let folder = tempfile::tempdir().unwrap();
        generate(&Library::new("sim", backend).manifest(), Language::Rust, None, folder.path());
        succeeds(Command::new("cc").args(["-std=c99", "-w", "-c", "c/shim.c"]).current_dir(&folder));
        let symbols = succeeds(
            Command::new("nm")
                .args(["--extern-only", "--defined-only", "--format=just-symbols", "shim.o"])
                .current_dir(&folder),
        );
        let shared: Vec<_> = symbols.lines().filter(|name| !name.starts_with("bf_sim_")).collect();
        assert_eq!(shared, ["bindgen_fut_start_lock"][..usize::from(backend.is_gpu())]);
    }
}

//! The package `bindgen_fut`, installed by pip: its command, and every way to `load`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use bindgen_fut::{Backend, Language};
use bindgen_fut_tests::python::{leave_out_drivers, operator_files, pytest, python};
use bindgen_fut_tests::{
    Compiler, Form, Library, generate, lock, repository, scenario, scratch, succeeds, with_no_compiler, with_tiers,
    write,
};
use serde_json::{Value, json};

/// The folder that it is installed in. The dev profile lets it share most of what the workspace has built.
static SITE: LazyLock<PathBuf> = LazyLock::new(|| {
    // No other run may replace it before this one ends.
    std::mem::forget(lock("python-tool"));
    let folder = scratch("python/tool");
    fs::remove_dir_all(&folder).unwrap();
    // Other tests copy the repository, so nothing is written to it.
    let (settings, base) = (folder.join("setup.cfg"), folder.display());
    let sections = ["[bdist_wheel]\ncompression = stored", "[build]\nbuild_base = BASE", "[egg_info]\negg_base = BASE"];
    write(&settings, &sections.join("\n").replace("BASE", &base.to_string()));
    let (mut pip, site) = (python("pip", &[]), folder.join("site"));
    pip.args(["install", "--no-compile", "--no-index", "--no-deps", "--no-build-isolation", "--target"]);
    pip.arg(&site).arg(repository("py")).env("DIST_EXTRA_CONFIG", settings);
    succeeds(pip.env("SETUPTOOLS_RUST_CARGO_PROFILE", "dev"));
    site
});

/// A folder with a module of the scenario's name, which re-exports what `load` gives for these arguments.
fn reexport(name: &str, arguments: &Value, label: &str) -> PathBuf {
    let (folder, _writing) = (scratch("python/loaded").join(label), lock("python-loaded"));
    write(&folder.join(format!("{name}.json")), &arguments.to_string());
    write(&folder.join(format!("{name}.py")), include_str!("../python/tool/reexport.py"));
    folder
}

fn source_of(name: &str) -> PathBuf {
    scenario(name).join(name).with_extension("fut")
}

/// Runs a module with the scenario on the JIT, and with no compiler of any kind at hand.
fn on_the_jit(name: &str, run: impl FnOnce(&[&Path]) -> Command) -> String {
    let module = reexport(name, &json!({"path": source_of(name)}), name);
    succeeds(with_no_compiler(&mut run(&[&SITE, &module])))
}

fn pytest_of(path: PathBuf) -> impl FnOnce(&[&Path]) -> Command {
    move |sites| {
        let mut pytest = pytest(sites);
        pytest.arg(path);
        pytest
    }
}

#[test]
fn the_drivers_pass_on_the_jit() {
    for name in ["sim", "awkward", "values", "pythonic"] {
        on_the_jit(name, pytest_of(scenario(name)));
    }
    on_the_jit("sim", pytest_of(repository("tests/python/test_fork.py")));
}

#[test]
fn the_driver_passes_once_entries_have_moved_to_c() {
    let (module, cache) = (reexport("sim", &json!({"path": source_of("sim")}), "sim"), tempfile::tempdir().unwrap());
    let mut pytest = pytest_of(scenario("sim").join("test_sim.py"))(&[&SITE, &module]);
    succeeds(with_tiers(&mut pytest, &cache.path().join("cache")).env("WAIT_FOR_C", "1"));
}

#[cfg(feature = "toolkits")]
#[test]
fn zig_gives_the_bits_of_the_jit() {
    let zig = std::env::var("ZIG").expect("ZIG is not set; run this under scripts/toolkits");
    let mut pytest = pytest_of(repository("tests/python/tool/test_tier_bits.py"))(&[&SITE]);
    succeeds(pytest.env("CC", format!("{zig} cc")));
}

#[test]
fn the_jit_agrees_with_the_model() {
    on_the_jit("sim", |sites| python("model", &[sites, &[&scenario("sim").join("load")]].concat()));
}

/// Runs the scenario's own driver, on a library that `load` gets from these arguments.
fn run_driver(library: Library, arguments: &Value, route: &str) {
    let name = library.scenario;
    let mut pytest = pytest(&[&SITE, &reexport(name, arguments, &format!("{}-{route}", library.label()))]);
    pytest.arg(scenario(name).join(format!("test_{name}.py"))).env("CFLAGS", "-O0");
    succeeds(leave_out_drivers(pytest.env("BINDGEN_FUT_CACHE", scratch("cache").join("loaded")), library));
}

fn run_through_c(library: Library) {
    let (backend, compiler) = (library.backend.name(), library.compiler.options().compiler);
    run_driver(library, &json!({"path": source_of(library.scenario), "backend": backend, "compiler": compiler}), "c");
}

fn run_as_shared_library(library: Library) {
    let (manifest, folder) = (library.manifest(), tempfile::tempdir().unwrap());
    let (mut cc, object) = (Command::new("cc"), folder.path().join("any name.so"));
    cc.args(["-shared", "-fPIC", "-pthread"]).arg(manifest.with_extension("c")).arg("-o").arg(&object).arg("-lm");
    succeeds(
        cc.args((library.backend == Backend::OpenCl && library.compiler != Compiler::Bundled).then_some("-lOpenCL")),
    );
    // Only its public API is used.
    let form = if library.form == Form::Unchanged { Form::UnknownVersion } else { library.form };
    run_driver(library.as_form(form), &json!({"path": manifest, "library": object}), "shared");
}

#[test]
fn the_driver_passes_through_the_c_compiler() {
    run_through_c(Library::bundled("sim"));
}

#[cfg(feature = "toolkits")]
#[test]
fn tensors_stay_on_a_stand_in_for_cuda() {
    let module = reexport("sim", &json!({"path": source_of("sim"), "backend": "cuda"}), "sim-cuda");
    let mut pytest = pytest(&[&SITE, &module]);
    pytest.arg(repository("tests/python/stand_in")).env("CFLAGS", "-O0");
    pytest.env("BINDGEN_FUT_CACHE", scratch("cache").join("loaded"));
    succeeds(bindgen_fut_tests::cuda::with_kernels_on_the_cpu(&mut pytest));
}

#[test]
fn the_drivers_pass_on_shared_libraries() {
    run_as_shared_library(Library::bundled("sim"));
    run_as_shared_library(Library::bundled("values").by(Compiler::BundledSingleOutput));
    run_as_shared_library(Library::bundled("opaque").as_form(Form::Earliest));
}

#[cfg(feature = "upstream")]
#[test]
fn the_drivers_pass_on_upstreams_libraries() {
    run_through_c(Library::upstream("sim", Backend::OpenCl));
    run_as_shared_library(Library::upstream("sim", Backend::Multicore));
    run_as_shared_library(Library::upstream("sim", Backend::OpenCl));
    run_as_shared_library(Library::upstream("sim", Backend::OpenCl).by(Compiler::Bundled));
    run_as_shared_library(Library::upstream("awkward", Backend::C));
    let mut pytest = pytest(&[&SITE]);
    pytest.arg(repository("tests/python/tool/upstream_cases.py"));
    succeeds(pytest.env("FUTHARK", Compiler::Upstream.options().compiler.unwrap()));
}

#[test]
fn it_behaves_as_its_manual_says() {
    let generated = scratch("python/tool-peer");
    generate(&Library::bundled("sim").manifest(), Language::Python, None, &generated);
    succeeds(pytest(&[&SITE]).arg(repository("tests/python/tool")).env("GENERATED_SIM", generated.join("python/sim")));
}

#[test]
fn dropped_modules_leave_memory_flat() {
    let mut reloading = python("reloading", &[&SITE, &repository("tests/python/tool")]);
    print!("{}", succeeds(with_no_compiler(&mut reloading).arg("200")));
}

#[test]
fn entries_are_operators() {
    let [source] = operator_files(["kernels.fut"]);
    let module = reexport("kernels", &json!({"path": source}), "kernels");
    let run = |mut pytest: Command, files: &[PathBuf]| {
        succeeds(pytest.args(files).env("BINDGEN_FUT_CACHE", scratch("cache").join("loaded")));
    };
    run(
        pytest(&[&SITE, &module]),
        &operator_files(["test_jax_operators.py", "test_jax_loaded.py", "example_cases.py"]),
    );
    #[cfg(feature = "toolkits")]
    run(
        bindgen_fut_tests::python::pytest_with_pytorch(&[&SITE, &module]),
        &operator_files(["test_torch_operators.py", "test_torch_loaded.py"]),
    );
}

#[cfg(feature = "upstream")]
#[test]
fn upstreams_entries_are_operators() {
    let mut pytest = pytest(&[&SITE]);
    pytest.args(operator_files(["upstream_cases.py"])).env("BINDGEN_FUT_CACHE", scratch("cache").join("loaded"));
    succeeds(pytest.env("FUTHARK", Compiler::Upstream.options().compiler.unwrap()));
}

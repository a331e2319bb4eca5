//! Generated Python packages, built to wheels, installed and used.

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bindgen_fut::Language;
use bindgen_fut_tests::python::{leave_out_drivers, operator_files, pytest, python};
use bindgen_fut_tests::{
    Form, Library, cargo, file_of, generate, interface, lock, repository, sample_manifest, scenario, scenario_tests,
    scratch, succeeds, tool,
};

const SIM: Library = Library::bundled("sim");

fn install(library: Library, name: &str) -> PathBuf {
    install_manifest(&library.manifest(), name, library.c_flags())
}

/// Builds a wheel with `--build`, and gives the folder that it is installed in, with no compiler at hand.
fn install_manifest(manifest: &Path, name: &str, c_flags: &str) -> PathBuf {
    static INSTALLED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let label = manifest.parent().unwrap().file_name().unwrap().display();
    let (site, mut installed) =
        (scratch(&format!("python/sites/{label}-{name}")), INSTALLED.lock().unwrap_or_else(PoisonError::into_inner));
    if installed.contains(&site) {
        return site;
    }
    // Every package is written to one folder, so the tests take turns.
    let (project, _building) = (scratch("python/project"), lock("python-project"));
    _ = fs::remove_dir_all(project.join("dist"));
    let options = ["--lang", "python", "--build", "--name", name, "--out"];
    succeeds(tool().arg(manifest).args(options).arg(&project).env("CFLAGS", c_flags));

    let wheels: Vec<PathBuf> = fs::read_dir(project.join("dist")).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(matches!(&wheels[..], [only] if only.to_string_lossy().contains("-0.1.0-cp311-abi3-")), "{wheels:?}");
    fs::remove_dir_all(&site).unwrap();
    let mut pip = python("pip", &[]);
    pip.args(["install", "--no-compile", "--no-index", "--no-deps", "--target"]).arg(&site).args(wheels);
    succeeds(pip.env("PATH", ""));
    installed.insert(site.clone());
    site
}

scenario_tests!(run_drivers);

fn run_drivers(library: Library) {
    let site = install(library, library.scenario);
    let mut pytest = pytest(&[&site]);
    pytest.arg(scenario(library.scenario));
    if library.form == Form::AwkwardDocs {
        pytest.arg(repository("tests/python/test_docs.py"));
    }
    succeeds(leave_out_drivers(&mut pytest, library));
}

bindgen_fut_tests::load_tests!(run_under_load);

fn run_under_load(library: Library) {
    let site = install(library, library.scenario);
    bindgen_fut_tests::run_load(library, |name| python(name, &[&site, &scenario("sim").join("load")]));
}

#[test]
fn arrays_go_to_and_from_jax() {
    succeeds(pytest(&[&install(SIM, "sim")]).arg(repository("tests/python/test_jax.py")));
}

#[test]
fn entries_are_operators() {
    let (stem, [source]) = (scratch("libraries/kernels").join("kernels"), operator_files(["kernels.fut"]));
    succeeds(tool().args(["multicore", "--library"]).arg(source).arg("-o").arg(&stem));
    let site = install_manifest(&stem.with_extension("json"), "kernels", "-O0");
    succeeds(pytest(&[&site]).args(operator_files(["test_jax_operators.py", "test_jax_packaged.py"])));
    #[cfg(feature = "toolkits")]
    succeeds(
        bindgen_fut_tests::python::pytest_with_pytorch(&[&site]).args(operator_files(["test_torch_operators.py"])),
    );
}

#[cfg(feature = "toolkits")]
#[test]
fn tensors_stay_on_a_stand_in_for_cuda() {
    let site = install(Library::CUDA, "sim");
    let mut pytest = pytest(&[&site]);
    pytest.arg(repository("tests/python/stand_in")).arg(scenario("sim"));
    succeeds(bindgen_fut_tests::cuda::with_kernels_on_the_cpu(leave_out_drivers(&mut pytest, Library::CUDA)));
}

#[cfg(feature = "cuda")]
#[test]
fn tensors_go_to_and_from_pytorch_jax_and_cupy_on_a_gpu() {
    let mut pytest = bindgen_fut_tests::python::pytest_with_gpu_libraries(&[&install(Library::CUDA, "sim")]);
    succeeds(pytest.arg(repository("tests/python/test_gpu_libraries.py")));
}

#[test]
fn a_forked_child_uses_and_frees_a_context_with_threads() {
    succeeds(pytest(&[&install(SIM, "sim")]).arg(repository("tests/python/test_fork.py")));
}

#[test]
fn pickles_of_the_first_release_open() {
    succeeds(pytest(&[&install(SIM, "sim")]).arg(repository("tests/python/test_old_pickles.py")));
}

#[test]
fn the_example_runs_on_a_dask_cluster() {
    let stem = scratch("libraries/kmeans").join("kmeans");
    let source = repository("examples/kmeans/kmeans.fut");
    succeeds(tool().args(["multicore", "--library"]).arg(source).arg("-o").arg(&stem));
    let site = install_manifest(&stem.with_extension("json"), "kmeans", "-O0");
    succeeds(pytest(&[&site]).arg(repository("tests/python/test_dask.py")));
}

#[cfg(feature = "upstream")]
#[test]
fn two_libraries_and_two_back_ends_live_in_one_process() {
    let sites = [
        install(Library::SEQUENTIAL, "sim"),
        install(Library::upstream("sim", bindgen_fut::Backend::Multicore), "threaded-sim"),
        install(Library::bundled("values"), "values"),
    ];
    succeeds(pytest(&sites.each_ref().map(PathBuf::as_path)).arg(repository("tests/python/test_together.py")));
}

/// Checks installed packages, and `usage`, with mypy --strict, and that their stubs are true.
fn check_types(packages: &[(&str, &Path)], usage: &str) {
    let sites: Vec<&Path> = packages.iter().map(|&(_, site)| site).collect();
    let (names, _checking) = (packages.iter().map(|&(name, _)| name), lock("python-mypy"));
    // mypy keeps quiet about faults in installed packages, unless it finds them as source.
    let as_source = |module| {
        let mut command = python(module, &[]);
        command.env("MYPYPATH", env::join_paths(&sites).unwrap());
        command
    };
    succeeds(as_source("mypy").arg("--strict").args(names.clone().flat_map(|name| ["--package", name])));
    succeeds(python("mypy", &sites).arg("--strict").arg(repository("tests/python").join(usage)));
    let mut stubtest = as_source("mypy.stubtest");
    stubtest.arg("--allowlist").arg(repository("tests/python/stubtest-allowlist.txt"));
    succeeds(stubtest.env("PYTHONPATH", env::join_paths(&sites).unwrap()).args(names));
}

#[test]
fn stubs_are_true_and_pass_mypy() {
    let libraries =
        [SIM, Library::bundled("awkward"), Library::DOCUMENTED, Library::bundled("opaque").as_form(Form::Earliest)];
    let sites = libraries.map(|library| (library.scenario, install(library, library.scenario)));
    check_types(&sites.each_ref().map(|(name, site)| (*name, site.as_path())), "typed_usage.py");
}

#[test]
fn a_program_may_use_the_names_that_python_does() {
    let site = install(Library::bundled("pythonic"), "pythonic");
    succeeds(pytest(&[&site]).arg(scenario("pythonic")));
    check_types(&[("pythonic", &site)], "typed_pythonic.py");
}

#[test]
fn the_native_crate_passes_clippy() {
    let (project, _building) = (scratch("python/project"), lock("python-project"));
    generate(&SIM.manifest(), Language::Python, None, &project);
    succeeds(cargo(&project).args(["clippy", "--workspace", "--", "--deny", "warnings"]));
}

#[test]
fn generated_code_is_as_reviewed() {
    let sim = interface(&sample_manifest("sim"), Language::Python);
    let paths = ["pyproject.toml", "Cargo.toml", "src/lib.rs", "python/sim/__init__.py"];
    insta::assert_snapshot!("sim_project", paths.map(|path| format!("--- {path}\n{}", file_of(&sim, path))).join("\n"));
    insta::assert_snapshot!("sim_stub", file_of(&sim, "python/sim/__init__.pyi"));
    let awkward = interface(&sample_manifest("awkward"), Language::Python);
    insta::assert_snapshot!("awkward_stub", file_of(&awkward, "python/awkward/__init__.pyi"));
}

//! Python, with the tools in `requirements.txt`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use bindgen_fut::Backend;

use crate::{Compiler, Form, Library, lock, repository, scratch, succeeds};

/// The folder of programs in a virtual environment that has the pinned tools.
static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| environment("venv", "tests/requirements.txt"));

/// The folder of programs in a virtual environment that has what a file of the repository asks for.
fn environment(name: &str, requirements: &str) -> PathBuf {
    let (venv, _installing) = (scratch("python").join(name), lock(&format!("python-{name}")));
    let (requirements, installed) = (repository(requirements), venv.join("requirements.txt"));
    if fs::read(&installed).ok() != Some(fs::read(&requirements).unwrap()) {
        succeeds(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&venv));
        succeeds(
            Command::new(venv.join("bin/pip")).args(["install", "--no-compile", "--requirement"]).arg(&requirements),
        );
        fs::copy(requirements, installed).unwrap();
    }
    venv.join("bin")
}

/// Runs a module with these folders of packages.
pub fn python(module: &str, sites: &[&Path]) -> Command {
    python_in(&TOOLS, module, sites)
}

fn python_in(programs: &Path, module: &str, sites: &[&Path]) -> Command {
    let mut command = Command::new(programs.join("python"));
    command.args(["-m", module]).current_dir(scratch("python/cwd"));
    // Only the modules that are used get compiled, once, and nothing is written to the repository.
    command.env("PYTHONPYCACHEPREFIX", scratch("python/bytecode")).env_remove("PYTHONDONTWRITEBYTECODE");
    command.env("PYTHONPATH", env::join_paths(sites).unwrap());
    command
}

/// Runs pytest, which fails on any warning.
pub fn pytest(sites: &[&Path]) -> Command {
    let mut command = python("pytest", sites);
    command.args(["--quiet", "-p", "no:cacheprovider", "-W", "error"]);
    command
}

/// Runs pytest beside PyTorch for the CPU, whose own warnings are no failures.
#[cfg(feature = "toolkits")]
pub fn pytest_with_pytorch(sites: &[&Path]) -> Command {
    let programs = env::var_os("PYTORCH").expect("PYTORCH is not set; run this under scripts/toolkits");
    let mut command = python_in(Path::new(&programs), "pytest", sites);
    command.args(["--quiet", "-p", "no:cacheprovider"]);
    command
}

/// Files in the folder of the tests of JAX's and PyTorch's operators.
pub fn operator_files<const N: usize>(names: [&str; N]) -> [PathBuf; N] {
    names.map(|name| repository("tests/python/operators").join(name))
}

/// Runs pytest beside PyTorch, JAX and CuPy for CUDA, whose own warnings are no failures.
#[cfg(feature = "cuda")]
pub fn pytest_with_gpu_libraries(sites: &[&Path]) -> Command {
    let mut command = python_in(&environment("cuda-venv", "tests/requirements-cuda.txt"), "pytest", sites);
    // JAX would otherwise take most of the device's memory.
    command.args(["--quiet", "-p", "no:cacheprovider"]).env("XLA_PYTHON_CLIENT_PREALLOCATE", "false");
    command
}

/// The drivers that a library can't pass, as what they check is more than it can promise.
fn left_out(library: Library) -> Vec<&'static str> {
    let mut names = match (library.backend.is_gpu(), library.form) {
        // An array on a device has no address, and a device's driver does not survive a fork.
        (true, _) => vec!["views_that_outlive_their_handle", "updated_in_place", "without_a_copy", "forked"],
        // The public API can't tell that the array in a record is unshared.
        (_, Form::UnknownVersion) => vec!["updated_in_place"],
        _ => vec![],
    };
    // Its tensors stay on the device, where NumPy can't take them.
    if library.backend == Backend::Cuda && library.compiler == Compiler::Bundled {
        names.extend([
            "never_be_written",
            "dlpack_shares",
            "dlpack_consumes",
            "tensor_on_a_device",
            "only_to_the_host",
        ]);
    }
    names
}

/// Has pytest run only the drivers that apply to a library.
pub fn leave_out_drivers(pytest: &mut Command, library: Library) -> &mut Command {
    match left_out(library).as_slice() {
        [] => pytest,
        names => pytest.args(["-k", &format!("not ({})", names.join(" or "))]),
    }
}

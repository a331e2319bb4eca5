//! Python, with the tools in `requirements.txt`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::{Form, Library, lock, repository, scratch, succeeds};

/// The folder of programs in a virtual environment that has the pinned tools.
static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let (venv, _installing) = (scratch("python/venv"), lock("python-venv"));
    let (requirements, installed) = (repository("tests/requirements.txt"), venv.join("requirements.txt"));
    if fs::read(&installed).ok() != Some(fs::read(&requirements).unwrap()) {
        succeeds(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&venv));
        succeeds(
            Command::new(venv.join("bin/pip")).args(["install", "--no-compile", "--requirement"]).arg(&requirements),
        );
        fs::copy(requirements, installed).unwrap();
    }
    venv.join("bin")
});

/// Runs a module with these folders of packages.
pub fn python(module: &str, sites: &[&Path]) -> Command {
    let mut command = Command::new(TOOLS.join("python"));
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

/// The drivers that a library can't pass, as what they check is more than it can promise.
fn left_out(library: Library) -> &'static [&'static str] {
    match (library.backend.is_gpu(), library.form) {
        // An array on a device has no address, and a device's driver does not survive a fork.
        (true, _) => &["views_that_outlive_their_handle", "updated_in_place", "without_a_copy", "forked"],
        // The public API can't tell that the array in a record is unshared.
        (_, Form::UnknownVersion) => &["updated_in_place"],
        _ => &[],
    }
}

/// Has pytest run only the drivers that apply to a library.
pub fn leave_out_drivers(pytest: &mut Command, library: Library) -> &mut Command {
    match left_out(library) {
        [] => pytest,
        names => pytest.args(["-k", &format!("not ({})", names.join(" or "))]),
    }
}

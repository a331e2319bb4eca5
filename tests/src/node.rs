//! Running Node, npm and TypeScript.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::{Library, lock, quick_build, repository, scenario, scratch, succeeds, write};

/// Node's full path, to run it with no PATH.
pub fn node_program() -> &'static Path {
    static PROGRAM: LazyLock<PathBuf> =
        LazyLock::new(|| succeeds(Command::new("node").args(["-p", "process.execPath"])).trim_end().into());
    &PROGRAM
}

/// npm in `folder`, with [`quick_build`].
pub fn npm(folder: &Path) -> Command {
    let mut command = Command::new("npm");
    command.current_dir(folder).args(["--no-audit", "--no-fund", "--no-update-notifier"]);
    quick_build(&mut command);
    command
}

/// A folder to install packages in.
pub fn empty_project() -> TempDir {
    let project = tempfile::tempdir().unwrap();
    write(&project.path().join("package.json"), "{}");
    project
}

/// Node's test runner, on copies of `drivers` in a project.
pub fn node_test(project: &Path, drivers: &[PathBuf]) -> Command {
    node_test_by("node".as_ref(), project, drivers)
}

/// The same with another Node.
pub fn node_test_by(program: &Path, project: &Path, drivers: &[PathBuf]) -> Command {
    let mut node = Command::new(program);
    node.current_dir(project).args(["--test", "--test-reporter", "spec"]);
    for driver in drivers {
        let name = driver.file_name().unwrap();
        fs::copy(driver, project.join(name)).unwrap();
        node.arg(name);
    }
    node
}

/// Those of a library's scenario.
pub fn drivers(library: Library) -> Vec<PathBuf> {
    let files = fs::read_dir(scenario(library.scenario)).unwrap().map(|file| file.unwrap().path());
    let drivers: Vec<PathBuf> = files.filter(|path| path.to_string_lossy().ends_with(".test.mjs")).collect();
    assert!(!drivers.is_empty(), "{} has no driver", library.scenario);
    drivers
}

/// The TypeScript compiler that the repository pins.
pub fn tsc() -> Command {
    let (tools, _installing) = (scratch("node-tools"), lock("node-tools"));
    for file in ["package.json", "package-lock.json"] {
        write(&tools.join(file), &fs::read_to_string(repository(file)).unwrap());
    }
    succeeds(npm(&tools).args(["install", "--ignore-scripts", "--prefer-offline"]));
    Command::new(tools.join("node_modules/.bin/tsc"))
}

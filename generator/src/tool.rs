//! Running other programs.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

use crate::{Error, Result};

/// Runs a program with its messages on our standard error, and gives its standard output. `remedy` says how to get the
/// program if it is missing.
pub(crate) fn run(command: &mut Command, remedy: &str) -> Result<Vec<u8>> {
    finish(command.stderr(Stdio::inherit()), remedy).map(|output| output.stdout)
}

/// As [`run`], but gives its messages. Those of a failure are part of the error, which is all that Cargo shows of a
/// build script.
pub(crate) fn run_briefly(command: &mut Command, remedy: &str) -> Result<String> {
    finish(command.stderr(Stdio::piped()), remedy).map(|output| String::from_utf8_lossy(&output.stderr).into_owned())
}

fn finish(command: &mut Command, remedy: &str) -> Result<Output> {
    let program = Path::new(command.get_program()).to_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => Error::new(format!("can't find the program `{}`; {remedy}", program.display())),
        _ => Error::io("run", &program, &cause),
    })?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if !output.status.success() {
        let message = format!("`{}` failed ({})\n{stdout}{stderr}", program.display(), output.status);
        return Err(Error::new(message.trim_end()));
    }
    Ok(output)
}

/// A new folder that goes when it is dropped.
pub(crate) fn scratch_folder() -> Result<TempDir> {
    tempfile::tempdir().map_err(|cause| Error::io("make a folder in", &std::env::temp_dir(), &cause))
}

/// A path that no program will take for an option.
pub(crate) fn as_argument(path: &Path) -> PathBuf {
    if path.as_os_str().as_encoded_bytes().starts_with(b"-") { Path::new(".").join(path) } else { path.to_owned() }
}

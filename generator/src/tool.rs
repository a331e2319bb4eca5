//! Running other programs.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Error, Result};

/// Runs a program with its messages on our standard error, and gives its standard output. `remedy` says how to get the
/// program if it is missing.
pub(crate) fn run(command: &mut Command, remedy: &str) -> Result<Vec<u8>> {
    let program = Path::new(command.get_program()).to_owned();
    let output =
        command.stdin(Stdio::null()).stderr(Stdio::inherit()).output().map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => Error::new(format!("can't find the program `{}`; {remedy}", program.display())),
            _ => Error::io("run", &program, &cause),
        })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    eprint!("{}", String::from_utf8_lossy(&output.stdout));
    Err(Error::new(format!("`{}` failed ({}); its messages are above", program.display(), output.status)))
}

/// A path that no program will take for an option.
pub(crate) fn as_argument(path: &Path) -> PathBuf {
    if path.as_os_str().as_encoded_bytes().starts_with(b"-") { Path::new(".").join(path) } else { path.to_owned() }
}

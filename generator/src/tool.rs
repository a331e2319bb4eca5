//! Running other programs.

use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

use crate::{Error, Progress, Result};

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

/// Runs a program that may take long. `progress` hears each line that it prints, and a failure's error has them all.
pub(crate) fn run_watched(mut command: Command, remedy: &str, progress: &dyn Progress) -> Result<()> {
    let program = PathBuf::from(command.get_program());
    let watch = || {
        let (reader, writer) = io::pipe()?;
        let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
        // It holds the end that is written to, so the lines would never stop.
        drop(command);
        let mut printed = Vec::new();
        for line in BufReader::new(reader).split(b'\n').map_while(io::Result::ok) {
            progress.detail(&String::from_utf8_lossy(&line));
            printed.extend(line.into_iter().chain([b'\n']));
        }
        Ok(Output { status: child.wait()?, stdout: Vec::new(), stderr: printed })
    };
    judge(&program, watch(), remedy).map(drop)
}

fn finish(command: &mut Command, remedy: &str) -> Result<Output> {
    let outcome = command.stdin(Stdio::null()).output();
    judge(Path::new(command.get_program()), outcome, remedy)
}

fn judge(program: &Path, outcome: io::Result<Output>, remedy: &str) -> Result<Output> {
    let output = outcome.map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => Error::new(format!("can't find the program `{}`; {remedy}", program.display())),
        _ => Error::io("run", program, &cause),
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

/// A path that no program will take for an option, or for a file of options.
pub(crate) fn as_argument(path: &Path) -> PathBuf {
    if matches!(path.as_os_str().as_encoded_bytes(), [b'-' | b'@', ..]) {
        Path::new(".").join(path)
    } else {
        path.to_owned()
    }
}

//! Upstream's `futhark` program.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::tool::{as_argument, run};
use crate::{Backend, Result};

const REMEDY: &str = "install Futhark from https://futhark-lang.org, or name the compiler with --compiler or $FUTHARK";

/// A Futhark compiler with upstream's command line.
pub(crate) struct Compiler(PathBuf);

impl Compiler {
    /// The given program, else `$FUTHARK`, else `futhark` on the PATH.
    pub(crate) fn new(program: Option<&Path>) -> Self {
        let from_environment = || std::env::var_os("FUTHARK").filter(|it| !it.is_empty()).map(PathBuf::from);
        Self(program.map(Path::to_owned).or_else(from_environment).unwrap_or_else(|| "futhark".into()))
    }

    fn command(&self, action: &str, source: &Path) -> Command {
        let mut command = Command::new(&self.0);
        command.arg(action).arg(as_argument(source));
        command
    }

    pub(crate) fn check(&self, source: &Path) -> Result<()> {
        run(&mut self.command("check", source), REMEDY).map(drop)
    }

    /// Writes a library's C files and manifest, each with the stem `output`.
    pub(crate) fn compile(&self, source: &Path, backend: Backend, output: &Path) -> Result<()> {
        run(self.command(backend.name(), source).arg("--library").arg("-o").arg(output), REMEDY).map(drop)
    }

    /// The files that `source` imports, directly or not.
    pub(crate) fn imports(&self, source: &Path) -> Result<Vec<PathBuf>> {
        let listing = run(&mut self.command("imports", source), REMEDY)?;
        Ok(String::from_utf8_lossy(&listing).lines().map(PathBuf::from).collect())
    }
}

//! Upstream's `futhark` program.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;
use tempfile::TempDir;

use crate::input::{MAX_SOURCE_BYTES, read_text};
use crate::tool::{as_argument, run_briefly};
use crate::{Backend, Error, Result};

const REMEDY: &str = "install Futhark from https://futhark-lang.org, or name the compiler with --compiler or $FUTHARK";

/// A copy of a program's files as plain UTF-8, since upstream refuses a byte-order mark. The compiler sees only paths
/// relative to the main file, so no path of this machine ends up in the library's messages.
pub(crate) struct Program {
    scratch: TempDir,
    /// The copy of the main file.
    main: PathBuf,
    /// The original of every file.
    pub(crate) files: BTreeSet<PathBuf>,
}

impl Program {
    pub(crate) fn copy(main: &Path) -> Result<Self> {
        static IMPORT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"\bimport(?:\s|--.*)*"([^"\n]*)""#).expect("our own pattern is valid"));
        let scratch =
            tempfile::tempdir().map_err(|cause| Error::io("make a folder in", &std::env::temp_dir(), &cause))?;
        let place = |path: &Path| {
            let inside = path.components().filter(|part| matches!(part, Component::Normal(_)));
            scratch.path().join("source").join(inside.collect::<PathBuf>()).with_extension("fut")
        };
        let absolute = without_dots(&std::path::absolute(main).map_err(|cause| Error::io("read", main, &cause))?);
        let (mut files, mut waiting) = (BTreeSet::from([absolute.clone()]), vec![(main.to_owned(), absolute.clone())]);
        while let Some((shown, path)) = waiting.pop() {
            let (text, copy) = (read_text(&shown, MAX_SOURCE_BYTES)?, place(&path));
            // What is only mentioned in a comment is copied for nothing, and the compiler reports what is missing.
            let imports =
                IMPORT.captures_iter(&text).map(|it| without_dots(&path.with_file_name(it[1].to_owned() + ".fut")));
            waiting.extend(imports.filter(|it| it.is_file() && files.insert(it.clone())).map(|it| (it.clone(), it)));
            let written = copy.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&copy, text));
            written.map_err(|cause| Error::io("write", &copy, &cause))?;
        }
        Ok(Self { main: place(&absolute), scratch, files })
    }

    /// `compiler` is the given program, else `$FUTHARK`, else `futhark` on the PATH.
    fn command(&self, compiler: Option<&Path>, action: &str) -> Command {
        let from_environment = || std::env::var_os("FUTHARK").filter(|it| !it.is_empty()).map(PathBuf::from);
        let program = compiler.map(Path::to_owned).or_else(from_environment).unwrap_or_else(|| "futhark".into());
        let is_path = program.components().count() > 1;
        let mut command =
            Command::new(if is_path { std::path::absolute(&program).unwrap_or(program) } else { program });
        let name = Path::new(self.main.file_name().unwrap_or_default());
        command.arg(action).arg(as_argument(name)).current_dir(self.main.with_file_name(""));
        command
    }

    pub(crate) fn check(&self, compiler: Option<&Path>) -> Result<()> {
        run_briefly(&mut self.command(compiler, "check"), REMEDY)
    }

    /// Compiles a library, and gives the path of its manifest, which lasts as long as `self`.
    pub(crate) fn compile(&self, compiler: Option<&Path>, backend: Backend) -> Result<PathBuf> {
        let stem = self.scratch.path().join("library");
        run_briefly(self.command(compiler, backend.name()).arg("--library").arg("-o").arg(&stem), REMEDY)?;
        Ok(stem.with_extension("json"))
    }
}

/// Resolves `..` by its text, as Futhark does in imports.
fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, part| {
        match part {
            Component::ParentDir => _ = path.pop(),
            other => path.push(other),
        }
        path
    })
}

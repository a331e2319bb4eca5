//! Upstream's `futhark` program.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use bindgen_fut_compiler::source::normalize;
use regex::Regex;
use tempfile::TempDir;

use crate::input::Snapshot;
use crate::tool::{as_argument, run_briefly, scratch_folder};
use crate::{Backend, CompileOptions, Error, Result, Warnings};

const REMEDY: &str = "install Futhark from https://futhark-lang.org, or give its path with --compiler";

/// A copy of a program's files as plain UTF-8, since upstream refuses a byte-order mark. The compiler sees only paths
/// relative to the main file, so no path of this machine ends up in the library's messages.
pub(crate) struct Program {
    _scratch: TempDir,
    /// The copy of the main file.
    main: PathBuf,
    /// The original of every file.
    pub(crate) files: BTreeSet<PathBuf>,
}

impl Program {
    pub(crate) fn copy(main: &Path, snapshot: &Snapshot) -> Result<Self> {
        static IMPORT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"\bimport(?:\s|--.*)*"([^"\n]*)""#).expect("our own pattern is valid"));
        let scratch = scratch_folder()?;
        let place = |path: &Path| {
            let absolute = normalize(&std::path::absolute(path).map_err(|cause| Error::io("read", path, &cause))?);
            let inside = absolute.components().filter(|part| matches!(part, Component::Normal(_)));
            Ok::<_, Error>(scratch.path().join("source").join(inside.collect::<PathBuf>()).with_extension("fut"))
        };
        let (mut files, mut waiting) = (BTreeSet::from([normalize(main)]), vec![main.to_owned()]);
        while let Some(path) = waiting.pop() {
            let (text, copy) = (snapshot.text(&path)?, place(&path)?);
            // What is only mentioned in a comment is copied for nothing, and the compiler reports what is missing.
            let imports =
                IMPORT.captures_iter(&text).map(|it| normalize(&path.with_file_name(it[1].to_owned() + ".fut")));
            waiting.extend(imports.filter(|it| snapshot.has(it) && files.insert(it.clone())));
            let written = copy.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&copy, text));
            written.map_err(|cause| Error::io("write", &copy, &cause))?;
        }
        Ok(Self { main: place(main)?, _scratch: scratch, files })
    }

    fn command(&self, compiler: &Path, action: &str, options: &CompileOptions) -> Command {
        let is_path = compiler.components().count() > 1;
        let absolute = std::path::absolute(compiler).ok().filter(|_| is_path);
        let mut command = Command::new(absolute.as_deref().unwrap_or(compiler));
        let name = Path::new(self.main.file_name().unwrap_or_default());
        command.arg(action).arg(as_argument(name)).current_dir(self.main.with_file_name(""));
        command.args((options.warnings == Warnings::Deny).then_some("--Werror"));
        command
    }

    /// Gives the compiler's warnings.
    pub(crate) fn check(&self, compiler: &Path, options: &CompileOptions) -> Result<String> {
        run_briefly(&mut self.command(compiler, "check", options), REMEDY)
    }

    /// Writes a library whose files have this stem, and gives the compiler's warnings.
    pub(crate) fn compile(
        &self,
        compiler: &Path,
        backend: Backend,
        options: &CompileOptions,
        stem: &Path,
    ) -> Result<String> {
        let mut command = self.command(compiler, backend.name(), options);
        command.args(options.safe.then_some("--safe"));
        command.args(options.entries.iter().map(|name| format!("--entry-point={name}")));
        run_briefly(command.arg("--library").arg("-o").arg(stem), REMEDY)
    }
}

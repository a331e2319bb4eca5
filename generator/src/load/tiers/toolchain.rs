//! The C compilers and the cache for builds in the background.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::cache::Cache;
use crate::load::c_compiler::{DEFAULT_FLAGS, SHARED_OBJECT_FLAGS, stamp_of_file, words_of};
use crate::load::cached::PART;
use crate::{Error, Result};

const REMEDY: &str = "install gcc or clang, or ziglang from PyPI";

/// The environment as it was when a program was loaded. Another thread can't safely read the real one while the
/// application changes it.
pub(super) struct Toolchain {
    variables: BTreeMap<OsString, OsString>,
    current_folder: PathBuf,
    python_path: Vec<PathBuf>,
    cache_root: Result<PathBuf, String>,
}

pub(super) struct Compiler {
    program: PathBuf,
    arguments: Vec<String>,
}

/// Whether a word of `CC` could change what the code computes, or instrument it. `python -m ziglang cc` has none.
fn alters_code(word: &str) -> bool {
    word != "-m" && ["-f", "-m", "-O", "-D", "-U", "-std", "-pg", "--coverage"].iter().any(|it| word.starts_with(it))
}

impl Toolchain {
    pub(super) fn of_user(python_path: &[PathBuf]) -> Self {
        let current_folder = env::current_dir().unwrap_or_default();
        let cache_root = Cache::root_of_user().map(|root| current_folder.join(root)).map_err(|it| it.to_string());
        Self { variables: env::vars_os().collect(), python_path: python_path.to_vec(), cache_root, current_folder }
    }

    pub(super) fn cache(&self) -> Result<Cache> {
        Cache::open(self.cache_root.as_ref().map_err(Error::new)?)?.part(PART)
    }

    pub(super) fn existing_cache(&self) -> Option<Cache> {
        self.cache_root.as_ref().is_ok_and(|root| root.join(PART).is_dir()).then(|| self.cache().ok())?
    }

    fn variable(&self, name: &str) -> Option<&OsString> {
        self.variables.get(OsStr::new(name))
    }

    fn find(&self, program: impl AsRef<OsStr>, arguments: &[impl AsRef<str>]) -> Option<Compiler> {
        let program = which::which_in(program, self.variable("PATH"), &self.current_folder).ok()?;
        let (mut words, mut kept) = (arguments.iter().map(AsRef::as_ref), Vec::new());
        while let Some(word) = words.next() {
            if ["-D", "-U", "-mllvm"].contains(&word) {
                words.next();
            }
            kept.extend((!alters_code(word)).then(|| word.to_owned()));
        }
        Some(Compiler { program: self.current_folder.join(program), arguments: kept })
    }

    /// Those to try in turn, of which there is at least one. If `CC` is set, no other is used.
    pub(super) fn compilers(&self) -> Result<Vec<Compiler>> {
        if let Some(words) = self.variable("CC").and_then(|it| words_of(it.to_str()?, &self.current_folder)) {
            let missing = || Error::new(format!("can't find the program `{}`, which CC names", words[0]));
            return Ok(vec![self.find(&words[0], &words[1..]).ok_or_else(missing)?]);
        }
        let in_packages = self.python_path.iter().map(|folder| self.current_folder.join(folder).join("ziglang/zig"));
        let zig = in_packages.chain(["python-zig", "zig"].map(PathBuf::from)).find_map(|it| self.find(it, &["cc"]));
        let found = Vec::from_iter(self.find("cc", &[""; 0]).into_iter().chain(zig));
        if found.is_empty() { Err(Error::new(format!("there is no C compiler; {REMEDY}"))) } else { Ok(found) }
    }

    /// The compiler that a build would start with, or why there can be no build.
    pub(super) fn outlook(&self) -> Result<Compiler> {
        let compiler = self.compilers()?.swap_remove(0);
        self.cache().map(|_| compiler)
    }

    /// What makes `object` of `main`, and keeps its temporary files beside them. `CFLAGS` has no say in it.
    pub(super) fn command(&self, compiler: &Compiler, cache: &Cache, main: &Path, object: &Path) -> Command {
        let (mut command, folder) = (Command::new(&compiler.program), main.parent().expect("it is in a folder"));
        command.args(&compiler.arguments).args(compiler.flags()).arg(main).arg("-o").arg(object).arg("-lm");
        command.envs(&self.variables).env("TMPDIR", folder).env("ZIG_LOCAL_CACHE_DIR", folder);
        // Zig takes seconds to build its own libraries, so they are kept.
        command.env("ZIG_GLOBAL_CACHE_DIR", cache.root().join("zig"));
        command
    }
}

impl Compiler {
    fn flags(&self) -> impl Iterator<Item = &'static str> {
        let names = self.program.file_name().and_then(OsStr::to_str).into_iter();
        let is_zig =
            names.chain(self.arguments.iter().map(|it| &**it)).any(|it| ["zig", "python-zig", "ziglang"].contains(&it));
        // Zig would use all of this processor's instructions, and machines may share a cache.
        SHARED_OBJECT_FLAGS.into_iter().chain(DEFAULT_FLAGS.split(' ')).chain(is_zig.then_some("-mcpu=baseline"))
    }

    /// All that decides the machine code, other than the C.
    pub(super) fn identity(&self) -> String {
        let flags = Vec::from_iter(self.flags());
        format!("{} {} {:?} {flags:?}", env::consts::ARCH, stamp_of_file(&self.program), self.arguments)
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}`", self.program.display())
    }
}

//! The C compiler that `CC` names, with the options in `CFLAGS`, for code that this machine will run.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use bindgen_fut_compiler::widest_target;
use bindgen_fut_manifest::Link;

use crate::c::foreign;
use crate::files::Files;
use crate::{Backend, Error, Result, output, tool};

const REMEDY: &str = "install gcc or clang, or name a C compiler with CC";
pub(super) const DEFAULT_FLAGS: &str = "-O3 -std=c99";
/// Fusing a multiplication with an addition would change results.
pub(super) const SHARED_OBJECT_FLAGS: [&str; 4] = ["-shared", "-fPIC", "-pthread", "-ffp-contract=off"];

pub(super) struct CCompiler {
    /// The program, and then its own arguments.
    words: Vec<String>,
    flags: String,
}

impl CCompiler {
    pub(super) fn of_user() -> Self {
        Self {
            words: env::var("CC").ok().and_then(|it| words_of(&it, Path::new(""))).unwrap_or_else(|| vec!["cc".into()]),
            // Each other instruction set would take as long again to compile.
            flags: env::var("CFLAGS")
                .unwrap_or_else(|_| format!("{DEFAULT_FLAGS} -DFUT_ONLY_TARGET={}", widest_target())),
        }
    }

    pub(super) fn exists(&self) -> bool {
        which::which(&self.words[0]).is_ok()
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        // This process may have started again with a sanitizer, and the C compiler's own leaks are not the program's.
        if self.sanitizes_addresses() {
            command.env_remove("LD_PRELOAD");
        }
        command
    }

    /// All that decides the machine code, other than the C.
    pub(super) fn identity(&self) -> Result<String> {
        let mut identity = format!("{} {:?} {} {}", env::consts::ARCH, self.words, self.flags, stamp(&self.words[0]));
        // Several machines may share a home folder, and the macros say what this one has.
        if self.words.iter().chain([&self.flags]).any(|words| words.contains("=native")) {
            let mut command = self.command();
            command.args(self.flags.split_whitespace()).args(["-E", "-dM", "-x", "c", "-"]);
            identity += &String::from_utf8_lossy(&tool::run(&mut command, REMEDY)?);
        }
        Ok(identity)
    }

    /// Writes files beside `object`, and makes that shared object of the one called `main` and any foreign code.
    pub(super) fn build(
        &self,
        files: &Files,
        main: &str,
        backend: Backend,
        link: Option<&Link>,
        object: &Path,
    ) -> Result<()> {
        let (folder, foreign) = (object.parent().expect("it is in a folder"), foreign::recipe(link));
        output::write(folder, files)?;
        let (mut command, main) = (self.command(), folder.join(main));
        command.args(SHARED_OBJECT_FLAGS).args(self.flags.split_whitespace());
        command.arg(&main).args(foreign.files(&main)).arg("-o").arg(object).args(foreign.run_paths());
        for (flag, values) in
            [("-I", &foreign.include_folders), ("-L", &foreign.library_folders), ("-l", &foreign.libraries)]
        {
            command.args(values.iter().map(|value| format!("{flag}{value}")));
        }
        if link.is_some() && !cfg!(target_vendor = "apple") {
            // A helper of the user's must not give way to a function of that name in the process.
            command.arg("-Wl,-Bsymbolic").args((!self.flags.contains("-fsanitize")).then_some("-Wl,--no-undefined"));
        }
        tool::run_briefly(command.args(libraries(backend)?), REMEDY).map(drop).map_err(|it| with_prototypes(it, link))
    }

    pub(super) fn sanitizes_addresses(&self) -> bool {
        let lists = self.flags.split_whitespace().filter_map(|flag| flag.strip_prefix("-fsanitize="));
        lists.flat_map(|list| list.split(',')).any(|name| name == "address")
    }

    /// The library of AddressSanitizer, if the code will need it.
    pub(super) fn sanitizer(&self) -> Result<Option<PathBuf>> {
        if !self.sanitizes_addresses() {
            return Ok(None);
        }
        let answer = tool::run(self.command().arg("-print-file-name=libasan.so"), REMEDY)?;
        let path = PathBuf::from(String::from_utf8_lossy(&answer).trim_end());
        if !path.is_file() {
            return Err(Error::new("-fsanitize=address needs GCC's libasan.so, which the C compiler can't find"));
        }
        Ok(Some(path))
    }
}

/// As for `make`, `CC` may be several words, unless it is the path of a file from `folder`. A blank one has none.
pub(super) fn words_of(setting: &str, folder: &Path) -> Option<Vec<String>> {
    let is_file = folder.join(setting).is_file();
    let words =
        if is_file { vec![setting.to_owned()] } else { setting.split_whitespace().map(str::to_owned).collect() };
    Some(words).filter(|words| !words.is_empty())
}

/// The C compiler knows the user's functions only by their prefixed names.
fn with_prototypes(error: Error, link: Option<&Link>) -> Error {
    let Some(link) = link.filter(|link| !link.defined.is_empty()) else { return error };
    let prototypes: String = link.defined.iter().map(|name| format!("\n  {}", link.functions[name])).collect();
    let note = "the registered sources must define these, not as `static`; each name gets a prefix";
    Error::new(format!("{error}\nnote: {note}{prototypes}"))
}

/// Text that changes when a program is replaced. It is quicker than asking for its version.
pub(super) fn stamp(program: impl AsRef<OsStr>) -> String {
    which::which(program).map(|path| stamp_of_file(&path)).unwrap_or_default()
}

pub(super) fn stamp_of_file(path: &Path) -> String {
    let file = path.metadata().ok().zip(path.canonicalize().ok());
    file.map(|(found, path)| format!("{path:?} {} {:?}", found.len(), found.modified().ok())).unwrap_or_default()
}

fn libraries(backend: Backend) -> Result<&'static [&'static str]> {
    Ok(match backend {
        Backend::C | Backend::Multicore => &["-lm", "-ldl"],
        Backend::OpenCl if cfg!(target_vendor = "apple") => &["-lm", "-framework", "OpenCL"],
        Backend::OpenCl => &["-lm", "-lOpenCL"],
        Backend::Cuda => &["-lm", "-lcuda", "-lcudart", "-lnvrtc"],
        Backend::Hip => &["-lm", "-lamdhip64", "-lhiprtc"],
        Backend::Ispc => return Err(Error::new("the ispc back end makes only libraries and packages")),
    })
}

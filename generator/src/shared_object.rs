//! A library and its shim as one shared object, for a process to load.

use std::env;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use bindgen_fut_manifest::Manifest;
use serde::{Deserialize, Serialize};

use crate::model::Model;
use crate::tool::{self, scratch_folder};
use crate::{Backend, Compiled, Error, Language, PackageOptions, Result, Source, SourceOptions, output};

const REMEDY: &str = "install gcc or clang, or name a C compiler with CC";
const DEFAULT_FLAGS: &str = "-O3 -std=c99";

/// Machine code, with all that it takes to call it.
#[derive(Debug, Serialize, Deserialize)]
pub struct SharedObject {
    /// The contents of the file to load. They are not serialised with the rest.
    #[serde(skip)]
    pub code: Vec<u8>,
    /// Followed by `_`, this begins each of its symbols. That of the runtime's `Api` ends in `api`.
    pub prefix: String,
    /// What the runtime's `Library::new` takes. Its entries are in the manifest's order.
    pub description: String,
    /// The library's manifest.
    pub manifest: Manifest,
    /// The manifest's name for each of the description's C types.
    pub type_names: Vec<String>,
    /// The library of AddressSanitizer, if the code needs it. It works only if a process starts with it.
    pub sanitizer: Option<PathBuf>,
}

impl SharedObject {
    /// Runs the C compiler that `CC` names, with the options in `CFLAGS`.
    pub fn build(compiled: &Compiled) -> Result<Self> {
        let source = Source::from_compiled(compiled, &SourceOptions::default())?;
        let model = Model::new(&source, Language::Rust, &PackageOptions::named("program"))?;
        let shim = model.shim.as_ref().expect("a compiled program has its C files");
        let folder = scratch_folder()?;
        output::write(folder.path(), &shim.files(&model.prefix)?)?;

        let (object, flags) = (folder.path().join("program.so"), env::var("CFLAGS").unwrap_or(DEFAULT_FLAGS.into()));
        let (mut command, sanitizer) = (c_compiler(), sanitizer(&flags)?);
        if sanitizer.is_some() {
            // This process may have started again with it, and the C compiler's own leaks are not the program's.
            command.env_remove("LD_PRELOAD");
        }
        // Fusing a multiplication with an addition would change results.
        command.args(["-shared", "-fPIC", "-pthread", "-ffp-contract=off"]).args(flags.split_whitespace());
        command.arg(folder.path().join("c/shim.c")).arg("-o").arg(&object).args(libraries(source.backend)?);
        tool::run_briefly(&mut command, REMEDY)?;
        Ok(Self {
            code: fs::read(&object).map_err(|cause| Error::io("read", &object, &cause))?,
            prefix: model.prefix.clone(),
            description: model.description_json(),
            manifest: Manifest::clone(&source.manifest),
            type_names: source.manifest.type_order().to_vec(),
            sanitizer,
        })
    }
}

/// As for `make`, `CC` may be several words, unless it is the path of a file.
fn c_compiler() -> Command {
    let setting = env::var("CC").unwrap_or_default();
    if fs::metadata(&setting).is_ok_and(|found| found.is_file()) {
        return Command::new(setting);
    }
    let mut words = setting.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or("cc"));
    command.args(words);
    command
}

fn libraries(backend: Backend) -> Result<&'static [&'static str]> {
    Ok(match backend {
        Backend::C | Backend::Multicore => &["-lm"],
        Backend::OpenCl if cfg!(target_vendor = "apple") => &["-lm", "-framework", "OpenCL"],
        Backend::OpenCl => &["-lm", "-lOpenCL"],
        Backend::Cuda => &["-lm", "-lcuda", "-lcudart", "-lnvrtc"],
        Backend::Hip => &["-lm", "-lamdhip64", "-lhiprtc"],
        Backend::Ispc => return Err(Error::new("the ispc back end makes only libraries and packages")),
    })
}

fn sanitizer(flags: &str) -> Result<Option<PathBuf>> {
    let lists = flags.split_whitespace().filter_map(|flag| flag.strip_prefix("-fsanitize="));
    if !lists.flat_map(|list| list.split(',')).any(|name| name == "address") {
        return Ok(None);
    }
    let answer = tool::run(c_compiler().env_remove("LD_PRELOAD").arg("-print-file-name=libasan.so"), REMEDY)?;
    let path = PathBuf::from(String::from_utf8_lossy(&answer).trim_end());
    if !path.is_file() {
        return Err(Error::new("-fsanitize=address needs GCC's libasan.so, which the C compiler can't find"));
    }
    Ok(Some(path))
}

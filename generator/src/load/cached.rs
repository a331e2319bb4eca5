//! Loading by way of C. What another program makes is kept in the user's cache, by a hash of all that decides it.

use std::fs;
use std::path::Path;

use bindgen_fut_manifest::Link;
use libloading::os::unix::Library as Process;
use sha2::{Digest, Sha256};

use super::Linked;
use super::c_compiler::{CCompiler, stamp};
use super::shared_library::{PREFIX, SHIM_FILE, link_shim};
use crate::cache::{self, Cache, Entry, Shelf};
use crate::files::Files;
use crate::input::{Snapshot, read_text};
use crate::model::Model;
use crate::tool::scratch_folder;
use crate::upstream::Program;
use crate::{Backend, CompileOptions, Compiled, Error, Result, Source, SourceOptions, output};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The part of the user's cache that loading has.
pub(super) const PART: &str = "loaded";
pub(super) const OBJECT: &str = "program.so";
const OBJECTS: Shelf = Shelf { name: "objects", capacity: 64, essentials: &[OBJECT] };
const UPSTREAM_C: Shelf =
    Shelf { name: "upstream", capacity: 32, essentials: &["library.json", "library.c", "library.h", "warnings"] };

/// Finds an entry, or has `make` write its files in a folder. Nobody waits for that, so rivals may each do it.
fn find_or_make(shelf: Shelf, key: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<Entry> {
    let cache = Cache::of_user()?.part(PART)?;
    if let Some(entry) = cache.get(shelf, key) {
        return Ok(entry);
    }
    let made = scratch_folder()?;
    make(made.path())?;
    cache.writer(&())?.get_or_make(shelf, key, |folder| {
        shelf.essentials.iter().try_for_each(|name| {
            let copy = folder.join(name);
            // After a power cut, an entry that counts as finished must not have half a file.
            let copied = fs::copy(made.path().join(name), &copy).and_then(|_| fs::File::open(&copy)?.sync_all());
            copied.map_err(|cause| Error::io("write", &copy, &cause))
        })
    })
}

/// The bundled compiler is quicker than anything that follows it, so only upstream's has its output kept.
pub(super) fn compile(path: &Path, snapshot: &Snapshot, backend: Backend, options: &CompileOptions) -> Result<Source> {
    let Some(compiler) = options.upstream()? else {
        let compiled = Compiled::from_snapshot(path, snapshot, backend, options)?;
        return Source::from_compiled(&compiled, &SourceOptions::default());
    };
    let program = Program::copy(path, snapshot)?;
    let inputs = format!("{path:?} {:?} {options:?}", snapshot.texts());
    let entry =
        find_or_make(UPSTREAM_C, &cache::key([VERSION, &stamp(compiler), backend.name(), &inputs]), |folder| {
            let warnings =
                program.compile(compiler, backend, options, &folder.join("library")).map_err(as_diagnostic)?;
            fs::write(folder.join("warnings"), warnings).map_err(|cause| Error::io("write to", folder, &cause))
        })?;
    let source = Source::from_manifest(&entry.folder.join("library.json"), path, &SourceOptions::default())?;
    let warnings = options.warnings_to_show(vec![read_text(&entry.folder.join("warnings"), u64::MAX)?]);
    Ok(Source { warnings, ..source })
}

/// Upstream's compiler ends with status 2 if the fault is the program's.
fn as_diagnostic(error: Error) -> Error {
    match error.to_string().split_once('\n') {
        Some((summary, message)) if summary.ends_with("(exit status: 2)") => Error::diagnostic(message),
        _ => error,
    }
}

/// Compiles a library's C with its shim, and opens that.
pub(super) fn link(Model { description, shim, .. }: Model<'_>) -> Result<Linked> {
    let shim = shim.expect("the library has its C files");
    let (entry, build) = object(&shim.files(PREFIX)?, SHIM_FILE, shim.toolkit(), shim.link)?;
    // SAFETY: it was made from this very shim, and only this user can write to the cache.
    let linked = unsafe { link_shim(&entry.folder.join(OBJECT), description, shim.link, ())? };
    Ok(Linked { build, ..linked })
}

/// The entry that has the [`OBJECT`] which the C compiler makes of these, and its key.
pub(super) fn object(files: &Files, main: &str, backend: Backend, link: Option<&Link>) -> Result<(Entry, String)> {
    let compiler = CCompiler::of_user();
    // SAFETY: the symbol is not used.
    if compiler.sanitizes_addresses() && unsafe { Process::this().get::<*const ()>(b"__asan_init") }.is_err() {
        return Err(Error::new("CFLAGS has -fsanitize=address, so this process must start with libasan in LD_PRELOAD"));
    }
    let build = |folder: &Path| compiler.build(files, main, backend, link, &folder.join(OBJECT));
    // An archive or a header in the user's own folders may have changed, so only the product tells what is the same.
    if link.is_some_and(|it| !it.library_folders.is_empty() || !it.include_folders.is_empty()) {
        let made = scratch_folder()?;
        let object = build(made.path()).map(|()| made.path().join(OBJECT))?;
        let bytes = fs::read(&object).map_err(|cause| Error::io("read", &object, &cause))?;
        let key = cache::key([&*format!("{:x}", Sha256::digest(&bytes))]);
        return Ok((find_or_make(OBJECTS, &key, |folder| output::replace(&folder.join(OBJECT), &bytes))?, key));
    }
    let identity = format!("{VERSION} {} {:?}", compiler.identity()?, link.map(|it| &it.libraries));
    let key = cache::key([&*identity].into_iter().chain(files.iter().flat_map(|(path, text)| [path, text])));
    Ok((find_or_make(OBJECTS, &key, build)?, key))
}

//! An entry's C as a shared object: from the cache, or else from a C compiler. It all runs in the background.

use std::fs::{self, File};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bindgen_fut_compiler::jit::REPLACEMENT;
use bindgen_fut_runtime::in_standard_float_mode;

use super::system::{self, Build};
use super::toolchain::{Compiler, Toolchain};
use super::watched::Watched;
use crate::cache::{self, Cache, Entry, Shelf};
use crate::load::cached::{OBJECT, VERSION};
use crate::load::inspect;
use crate::load::shared_library::SharedLibrary;
use crate::{Error, Result};

const OBJECTS: Shelf = Shelf { name: "entries", capacity: 256, essentials: &[OBJECT] };
/// An empty entry for each entry point that has been hot. Finding one takes no C.
const MARKS: Shelf = Shelf { name: "hot", capacity: 256, essentials: &[] };

const SOURCE: &str = "program.c";
/// A C compiler that takes longer than this is taken to hang.
const PATIENCE: Duration = Duration::from_secs(600);

/// An open shared object.
pub(super) struct Replacement {
    library: SharedLibrary,
    /// Where it came from, as a clause.
    pub(super) origin: String,
}

impl Replacement {
    /// Has later calls run it, which is sound only if `entry` then keeps it. No other thread may be installing one.
    pub(super) fn install(&self, entry: &Watched) -> Result<()> {
        // SAFETY: only the address is taken, and it is used while the library is open.
        let export = unsafe { self.library.get(REPLACEMENT) };
        let export = export.ok_or_else(|| Error::new("the C compiler's output lacks the entry's code"))?;
        // SAFETY: it was compiled from this entry's C, and the entry lives as long as anything that can call it.
        unsafe { entry.shared.program.replace(&entry.symbol, export) }.map_err(Error::new)
    }
}

fn mark_of(entry: &Watched) -> String {
    cache::key([&*entry.shared.identity, &entry.name])
}

/// Whether an earlier process had an entry compiled. This writes no new file.
pub(super) fn was_hot(entry: &Watched) -> bool {
    entry.toolchain().existing_cache().is_some_and(|cache| cache.get(MARKS, &mark_of(entry)).is_some())
}

/// It keeps the entry alive only briefly, and gives up if that is dropped.
pub(super) fn make(entry: &Weak<Watched>) -> Result<Replacement> {
    let held = entry.upgrade().ok_or_else(dropped)?;
    let (toolchain, mark) = (Arc::clone(&held.shared.toolchain), mark_of(&held));
    let (compilers, cache) = (toolchain.compilers()?, toolchain.cache()?);
    // The compiler works out constants with the thread's own arithmetic.
    let source = in_standard_float_mode(|| held.shared.blueprint.c_source(&held.name)).map_err(Error::new)?;
    let keyed = Vec::from_iter(compilers.iter().map(|it| (it, cache::key([VERSION, &it.identity(), &source]))));
    let cached = keyed.iter().find_map(|(compiler, key)| Some((compiler, recall(&cache, key)?)));
    held.needs_compiler.store(cached.is_none(), Ordering::Relaxed);
    drop(held);

    let (library, origin) = match cached {
        Some((compiler, library)) => (library, format!("the cache had it, compiled by {compiler}")),
        None => {
            let job = Job { toolchain: &toolchain, source: &source, entry };
            let mut tries = keyed.iter().map(|(compiler, key)| {
                let object = job.compile(compiler, key)?;
                Ok((open(&object.folder.join(OBJECT))?, format!("{compiler} has compiled it")))
            });
            let first: Result<_> = tries.next().expect("there is a compiler");
            first.or_else(|error| tries.find_map(Result::ok).ok_or(error))?
        }
    };
    // With no mark, the next process only finds the object later.
    _ = cache.writer(&()).and_then(|writer| writer.get_or_make(MARKS, &mark, |_| Ok(())));
    Ok(Replacement { library, origin })
}

/// An object that can't be opened is removed, so that it is made again.
fn recall(cache: &Cache, key: &str) -> Option<SharedLibrary> {
    let entry = cache.get(OBJECTS, key)?;
    let object = entry.folder.join(OBJECT);
    open(&object).inspect_err(|_| _ = fs::remove_file(&object)).ok()
}

fn dropped() -> Error {
    Error::new("its module was dropped")
}

struct Job<'j> {
    toolchain: &'j Toolchain,
    source: &'j str,
    entry: &'j Weak<Watched>,
}

impl Job<'_> {
    fn go_on(&self) -> Result<()> {
        if self.entry.strong_count() == 0 { Err(dropped()) } else { Ok(()) }
    }

    /// The cache may be deleted under a build, which then starts again.
    fn compile(&self, compiler: &Compiler, key: &str) -> Result<Entry> {
        let mut has_started_again = false;
        loop {
            let cache = self.toolchain.cache()?;
            let folder = cache.scratch_path()?;
            let command = self.toolchain.command(compiler, &cache, &folder.join(SOURCE), &folder.join(OBJECT));
            let mut build = Build::prepare(&command, &folder, || self.go_on())?;
            let made = self.run(&mut build, compiler, &folder).and_then(|()| store(&cache, key, &folder.join(OBJECT)));
            if made.is_ok() || folder.exists() || std::mem::replace(&mut has_started_again, true) {
                return made;
            }
        }
    }

    fn run(&self, build: &mut Build, compiler: &Compiler, folder: &Path) -> Result<()> {
        let main = folder.join(SOURCE);
        fs::write(&main, self.source).map_err(|cause| Error::io("write", &main, &cause))?;
        let start = Instant::now();
        build.run(|| match start.elapsed() < PATIENCE {
            true => self.go_on(),
            false => Err(Error::new(format!("{compiler} did not finish in {} seconds", PATIENCE.as_secs()))),
        })
    }
}

fn store(cache: &Cache, key: &str, object: &Path) -> Result<Entry> {
    // After a power cut, an entry that counts as finished must not have half a file.
    File::open(object).and_then(|file| file.sync_all()).map_err(|cause| Error::io("read", object, &cause))?;
    cache.writer(&())?.get_or_make(OBJECTS, key, |entry| {
        fs::rename(object, entry.join(OBJECT)).map_err(|cause| Error::io("write to", entry, &cause))
    })
}

fn open(path: &Path) -> Result<SharedLibrary> {
    // A sanitizer's library ends a process that didn't start with it.
    if inspect::has_sanitizer(path, &fs::read(path).map_err(|cause| Error::io("read", path, &cause))?)? {
        return Err(Error::new("the C compiler adds a sanitizer"));
    }
    // SAFETY: it was made from our own C, which runs nothing when it is opened, and only this user can write to the cache.
    let library = system::between_forks(|| unsafe { SharedLibrary::open(path, false) });
    library.map_err(|cause| Error::new(format!("can't load the compiled entry: {cause}")))
}

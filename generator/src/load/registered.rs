//! Finding the functions that were registered for a program on the JIT.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::c_void;
use std::path::{Path, PathBuf};

use bindgen_fut_compiler::jit::Program;
use bindgen_fut_manifest::Link;

use super::cached;
use super::shared_library::{PREFIX, SharedLibrary};
use crate::c::foreign::{self, TABLE, TABLE_FILE};
use crate::{Backend, Error, Result};

/// What has to stay open for as long as the program, and text that stands for any code that was compiled for it.
pub(super) fn provide(program: &Program) -> Result<(Vec<SharedLibrary>, String)> {
    let Some(link) = &program.manifest.link else { return Ok(Default::default()) };
    let blas = link.blas.as_deref().map(|name| open(name, link).map_err(|cause| no_blas(name, &cause))).transpose()?;
    let opened: Result<Vec<_>, _> = link.libraries.iter().map(|name| open(name, link)).collect();
    // Sources, archives and linker scripts need the C compiler.
    let (libraries, build) = match opened {
        Ok(libraries) if link.sources.is_empty() => (libraries, None),
        _ => compile(link).map(|(library, build)| (vec![library], Some(build)))?,
    };
    // SAFETY: only the addresses of functions are taken, and the table has one for each name.
    let find = |library: &SharedLibrary, name: &str| unsafe {
        match link.functions.keys().position(|it| it == name).filter(|_| build.is_some()) {
            Some(position) => library.get::<*const *const c_void>(TABLE).map(|table| *table.add(position)),
            None => library.get::<*const c_void>(name),
        }
    };
    let own = |name: &str| libraries.iter().find_map(|library| find(library, name));
    // SAFETY: the user vouches for the types of the functions. Libraries stay for good, and the rest is given back.
    unsafe { program.provide(&own, &|name| find(blas.as_ref()?, name)) }.map_err(|name| {
        Error::new(format!(
            "none of the registered libraries ({}) has the function `{name}`",
            link.libraries.join(", ")
        ))
    })?;
    Ok((libraries, build.unwrap_or_default()))
}

/// Looks where a linker would.
fn open(name: &str, link: &Link) -> Result<SharedLibrary, String> {
    let (shared, archive) = (format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"), format!("lib{name}.a"));
    let mut places =
        link.library_folders.iter().flat_map(|it| [&shared, &archive].map(|file| Path::new(it).join(file)));
    // SAFETY: the user has registered it, and so vouches for what it runs when it is opened.
    unsafe { SharedLibrary::open(&places.find(|it| it.is_file()).unwrap_or(PathBuf::from(&shared)), true) }
}

fn no_blas(name: &str, cause: &str) -> Error {
    Error::new(format!("can't open the BLAS `{name}`: {cause}; install it, as Debian's libopenblas-dev does OpenBLAS"))
}

fn compile(link: &Link) -> Result<(SharedLibrary, String)> {
    let (entry, build) = cached::object(&foreign::files(link, PREFIX)?, TABLE_FILE, Backend::C, Some(link))?;
    // SAFETY: it has just been made from the user's own sources and libraries.
    let library = unsafe { SharedLibrary::open(&entry.folder.join(cached::OBJECT), !link.libraries.is_empty()) };
    Ok((library.map_err(|cause| Error::new(format!("can't load the registered functions: {cause}")))?, build))
}

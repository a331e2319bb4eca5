//! What can be learnt of a shared library before it is opened, which runs its code.

use std::collections::BTreeSet;
use std::path::Path;

use bindgen_fut_manifest::Fingerprint;
use elf::ElfBytes;
use elf::endian::AnyEndian;

use crate::model::CFunction;
use crate::{Backend, Error, Result, Source};

/// Fails if the library is not whole, or is not the manifest's.
pub(super) fn check(source: &Source, functions: &[CFunction<'_>], path: &Path, bytes: &[u8]) -> Result<()> {
    check_symbols(source, functions, path, bytes)?;
    if Fingerprint::find(bytes).is_some_and(|fingerprint| !fingerprint.is_of(&source.manifest)) {
        return Err(mismatch(source, path, "has the fingerprint of a manifest with other entries or types"));
    }
    Ok(())
}

/// Fails unless the library is whole, and has the manifest's functions, entries and back end. Only ELF is understood.
fn check_symbols(source: &Source, functions: &[CFunction<'_>], path: &Path, bytes: &[u8]) -> Result<()> {
    if !bytes.starts_with(&elf::abi::ELFMAGIC) {
        return Ok(());
    }
    let Some((symbols, names)) = parse(path, bytes)?.dynamic_symbol_table().map_err(|_| damaged(path))? else {
        return Ok(());
    };
    let defined = symbols.iter().filter(|symbol| !symbol.is_undefined());
    let defined: BTreeSet<&str> = defined.filter_map(|symbol| names.get(symbol.st_name as usize).ok()).collect();
    fault(source.backend, functions, defined).map_or(Ok(()), |fault| Err(mismatch(source, path, &fault)))
}

/// Whether a library that we compiled calls or needs a sanitizer's, such as `__asan_init` or `libtsan.so`. It fails if
/// the library is not whole.
pub(super) fn has_sanitizer(path: &Path, bytes: &[u8]) -> Result<bool> {
    if !bytes.starts_with(&elf::abi::ELFMAGIC) {
        return Ok(false);
    }
    let file = parse(path, bytes)?;
    let section = file.section_header_by_name(".dynstr").ok().flatten();
    let (names, _) = section.and_then(|it| file.section_data(&it).ok()).ok_or_else(|| damaged(path))?;
    Ok(names.windows(4).any(|it| it == b"san_" || it == b"san."))
}

fn parse<'b>(path: &Path, bytes: &'b [u8]) -> Result<ElfBytes<'b, AnyEndian>> {
    let file = ElfBytes::<AnyEndian>::minimal_parse(bytes).map_err(|_| damaged(path))?;
    // The system maps what is past the file's end, and crashes on reading it.
    if file.segments().into_iter().flatten().any(|segment| file.segment_data(&segment).is_err()) {
        return Err(damaged(path));
    }
    Ok(file)
}

fn damaged(path: &Path) -> Error {
    Error::new(format!("can't load {}: it is damaged, or is still being written", path.display()))
}

fn fault(backend: Backend, functions: &[CFunction<'_>], mut defined: BTreeSet<&str>) -> Option<String> {
    if !defined.contains("futhark_context_new") {
        return Some("has none of Futhark's functions".into());
    }
    let settings = [
        ("num_threads", backend.is_threaded()),
        ("device", backend.is_gpu()),
        ("platform", backend == Backend::OpenCl),
    ];
    if settings.iter().any(|(name, has)| defined.contains(&*format!("futhark_context_config_set_{name}")) != *has) {
        return Some(format!("is not for the {} back end", backend.name()));
    }
    if let Some(missing) = functions.iter().find(|function| !defined.contains(function.name)) {
        return Some(format!("has no `{}`", missing.name));
    }
    functions.iter().for_each(|function| _ = defined.remove(function.name));
    defined.iter().find(|name| name.starts_with("futhark_entry_")).map(|name| format!("also has `{name}`"))
}

pub(super) fn mismatch(source: &Source, path: &Path, fault: &str) -> Error {
    let (library, manifest) = (path.display(), source.path.display());
    Error::new(format!("{library} {fault}, so it is not the library of {manifest}; compile both again"))
}

//! Reading the user's files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

/// The most that a manifest or a Futhark source file may hold.
pub(crate) const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// Reads a program or a manifest as the compiler sees it.
pub fn read_source(path: &Path) -> Result<String> {
    read_text(path, MAX_SOURCE_BYTES)
}

/// The bundled compiler's way to the user's files.
pub(crate) struct Disk;

impl bindgen_fut_compiler::Files for Disk {
    fn read(&self, path: &Path) -> Result<String, String> {
        read_source(path).map_err(|error| error.to_string())
    }
}

/// Reads UTF-8 text, without a byte-order mark and with Unix line ends, so that how it was saved changes no output.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| {
        bytes.try_reserve_exact(usize::try_from(file.metadata()?.len().min(limit)).unwrap_or(0))?;
        file.take(limit.saturating_add(1)).read_to_end(&mut bytes)
    });
    if read.map_err(|cause| Error::io("read", path, &cause))? as u64 > limit {
        return Err(Error::new(format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20)));
    }
    let not_text = |cause| Error::new(format!("{} is not UTF-8 text ({cause}); save it as UTF-8", path.display()));
    let mut text = String::from_utf8(bytes).map_err(not_text)?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    // A library's C may be very long, so it is copied only if it has to be.
    let has_returns = memchr::memchr(b'\r', text.as_bytes()).is_some();
    Ok(if has_returns { text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n") } else { text })
}

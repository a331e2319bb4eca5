//! Reading the user's files.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bindgen_fut_compiler::source::normalize;

use crate::{Error, Result};

/// The most that a manifest or a Futhark source file may hold.
pub(crate) const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// Reads a program or a manifest as the compiler sees it.
pub fn read_source(path: &Path) -> Result<String> {
    read_text(path, MAX_SOURCE_BYTES)
}

/// A program's files. Each is read from the disk once at most, so every step sees the same text.
#[derive(Debug, Default)]
pub(crate) struct Snapshot(Mutex<BTreeMap<PathBuf, String>>);

impl Snapshot {
    pub(crate) fn text(&self, path: &Path) -> Result<String> {
        Ok(match self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(Self::key(path)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => place.insert(read_source(path)?).clone(),
        })
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).contains_key(&Self::key(path)) || path.is_file()
    }

    /// It is always UTF-8, so that it can be saved.
    pub(crate) fn key(path: &Path) -> PathBuf {
        normalize(path).to_string_lossy().as_ref().into()
    }
}

#[cfg(feature = "jit")]
impl Snapshot {
    /// These take the place of any files at their paths.
    pub(crate) fn with(texts: &BTreeMap<PathBuf, String>) -> Result<Self> {
        let file = |(path, text): (&PathBuf, &String)| {
            check_size(path, text.len(), MAX_SOURCE_BYTES).map(|()| (Self::key(path), as_if_clean(text.clone())))
        };
        texts.iter().map(file).collect::<Result<_>>().map(Mutex::new).map(Self)
    }

    pub(crate) fn texts(&self) -> BTreeMap<PathBuf, String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl bindgen_fut_compiler::Files for Snapshot {
    fn read(&self, path: &Path) -> Result<String, String> {
        self.text(path).map_err(|error| error.to_string())
    }

    fn has(&self, path: &Path) -> bool {
        self.has(path)
    }
}

/// Reads UTF-8 text, without a byte-order mark and with Unix line ends, so that how it was saved changes no output.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| {
        bytes.try_reserve_exact(usize::try_from(file.metadata()?.len().min(limit)).unwrap_or(0))?;
        file.take(limit.saturating_add(1)).read_to_end(&mut bytes)
    });
    check_size(path, read.map_err(|cause| Error::io("read", path, &cause))?, limit)?;
    let not_text = |cause| Error::new(format!("{} is not UTF-8 text ({cause}); save it as UTF-8", path.display()));
    String::from_utf8(bytes).map(as_if_clean).map_err(not_text)
}

fn check_size(path: &Path, size: usize, limit: u64) -> Result<()> {
    if size as u64 > limit {
        return Err(Error::new(format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20)));
    }
    Ok(())
}

fn as_if_clean(mut text: String) -> String {
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    // A library's C may be very long, so it is copied only if it has to be.
    let has_returns = memchr::memchr(b'\r', text.as_bytes()).is_some();
    if has_returns { text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n") } else { text }
}

//! Writing a package into a folder without harming anything else there.

use std::collections::BTreeSet;
use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::path::{Component, Path};

use crate::files::Files;
use crate::input::{MAX_SOURCE_BYTES, read_text};
use crate::{Error, Result};

/// Lists the files that are ours to replace.
const LEDGER: &str = ".bindgen-fut";
const LEDGER_HEADING: &str = "# bindgen-fut wrote these files, and replaces them when it runs again.";

pub(crate) fn write(folder: &Path, files: &Files) -> Result<()> {
    let old = read_ledger(folder)?;
    let in_the_way: Vec<&str> = files.paths().filter(|name| is_taken(folder, name, &old)).map(String::as_str).collect();
    if !in_the_way.is_empty() {
        return Err(Error::new(format!(
            "{} holds files that bindgen-fut did not write where it needs its own: {}; move them, or choose another --out",
            folder.display(),
            in_the_way.join(", ")
        )));
    }
    // The ledger first covers both sets, so that a run which is cut short leaves no file of ours unlisted.
    write_ledger(folder, old.iter().chain(files.paths()).collect())?;
    for (name, text) in files.iter() {
        replace(&folder.join(name), text.as_bytes())?;
    }
    for name in old.iter().filter(|&name| !files.contains(name) && !is_taken(folder, name, &old)) {
        let path = folder.join(name);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(Error::io("remove", &path, &cause)),
            // A folder goes too if that was its last file.
            _ => _ = path.ancestors().skip(1).take_while(|&it| it != folder).try_for_each(fs::remove_dir),
        }
    }
    write_ledger(folder, files.paths().collect())
}

fn read_ledger(folder: &Path) -> Result<BTreeSet<String>> {
    let ledger = folder.join(LEDGER);
    if ledger.is_file() {
        let text = read_text(&ledger, MAX_SOURCE_BYTES)?;
        let stays_inside = |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let names = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        return Ok(names.filter(stays_inside).map(str::to_owned).collect());
    }
    let first = match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().map(|entry| entry.file_name()).min(),
        Err(cause) if cause.kind() == ErrorKind::NotFound => None,
        Err(cause) => return Err(Error::io("write a package to", folder, &cause)),
    };
    match first {
        None => Ok(BTreeSet::new()),
        Some(name) => Err(Error::new(format!(
            "{} holds files that bindgen-fut did not write, such as {}; choose a new or empty folder with --out",
            folder.display(),
            name.display()
        ))),
    }
}

/// Whether writing `name` would replace something of another's, or go through a link to somewhere else.
fn is_taken(folder: &Path, name: &str, ours: &BTreeSet<String>) -> bool {
    let metadata = |name: &Path| fs::symlink_metadata(folder.join(name));
    let mut folders = Path::new(name).ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
    metadata(Path::new(name)).is_ok_and(|found| !found.is_file() || !ours.contains(name))
        || folders.any(|it| metadata(it).is_ok_and(|found| !found.is_dir()))
}

fn write_ledger(folder: &Path, names: BTreeSet<&String>) -> Result<()> {
    let lines = std::iter::once(LEDGER_HEADING).chain(names.into_iter().map(String::as_str));
    replace(&folder.join(LEDGER), lines.flat_map(|line| [line, "\n"]).collect::<String>().as_bytes())
}

/// Whether the file has exactly these bytes. It may be very long, so it is read in pieces.
fn holds(path: &Path, bytes: &[u8]) -> bool {
    let Ok(mut file) = fs::File::open(path) else { return false };
    let mut buffer = vec![0; 1 << 16];
    file.metadata().is_ok_and(|found| found.is_file() && found.len() == bytes.len() as u64)
        && bytes.chunks(buffer.len()).all(|piece| {
            let old = &mut buffer[..piece.len()];
            file.read_exact(old).is_ok() && old == piece
        })
}

/// Replaces a file at once. One that is already right keeps its date, so that build tools see no change.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    if holds(path, bytes) {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let write = || {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}

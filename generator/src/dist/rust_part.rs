//! The Rust of an extension as a static library, which is compiled once and then kept in the user's cache.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use super::cpu;
use crate::cache::{self, Cache, Entry, Shelf};
use crate::files::Files;
use crate::lang::common::{CARGO_REMEDY, VERSION};
use crate::lang::extension::{ARCHIVE_NAME, Extension, RELEASE_PROFILE};
use crate::output;
use crate::{Error, Progress, Result, tool};

/// Finished static libraries, by their sources and toolchain.
const PARTS: Shelf = Shelf { name: "archives", capacity: 8, essentials: &[ARCHIVE, LIBRARIES] };

/// Cargo's folders, by toolchain, so that Python and Node share what they can.
const WORKSHOPS: Shelf = Shelf { name: "cargo", capacity: 2, essentials: &[OLDEST_FILE] };

/// Cargo trusts its own folders to be whole. Of a workshop's files this is written first, so it is cleaned up first.
const OLDEST_FILE: &str = "started";

const ARCHIVE: &str = "extension.a";

/// Lists the system's libraries that the archive needs.
const LIBRARIES: &str = "libraries.txt";

/// A compiler and its settings.
pub(super) struct Toolchain {
    pub(super) target: String,
    /// Where the compiler is run, which tells rustup what version and Cargo what registry to use.
    folder: PathBuf,
    version: String,
    settings: BTreeMap<String, String>,
}

pub(super) struct RustPart(Entry);

impl RustPart {
    /// What a C compiler needs to link it.
    pub(super) fn link_arguments(&self) -> Result<Vec<OsString>> {
        let path = self.0.folder.join(LIBRARIES);
        let libraries = fs::read_to_string(&path).map_err(|cause| Error::io("read", &path, &cause))?;
        Ok([self.0.folder.join(ARCHIVE).into()]
            .into_iter()
            .chain(libraries.split_whitespace().map(OsString::from))
            .collect())
    }
}

impl Toolchain {
    /// The one that Cargo would use in `folder`, for this machine.
    pub(super) fn of(folder: &Path) -> Result<Self> {
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        let version =
            String::from_utf8_lossy(&tool::run(rustc.arg("-vV").current_dir(folder), CARGO_REMEDY)?).into_owned();
        let target = version.lines().find_map(|line| line.strip_prefix("host: "));
        let target = target.ok_or_else(|| Error::new("`rustc -vV` did not name its host"))?.to_owned();
        Ok(Self { target, folder: folder.to_owned(), version, settings: settings() })
    }

    pub(super) fn rust_part(&self, extension: &Extension, progress: &dyn Progress) -> Result<RustPart> {
        let files = extension.files_without_library()?;
        let toolchain = cache::key([VERSION, &self.version].into_iter().chain(texts(&self.settings)));
        let key = cache::key(files.iter().flat_map(|(path, text)| [path, text]).chain([toolchain.as_str()]));
        let cache = Cache::of_user()?;
        if let Some(entry) = cache.get(PARTS, &key) {
            return Ok(RustPart(entry));
        }
        let writer = cache.writer(progress)?;
        let entry = writer.get_or_make(PARTS, &key, |part| {
            progress.step("Compiling the runtime (only this once)");
            let workshop =
                writer.get_or_make(WORKSHOPS, &toolchain, |new| output::replace(&new.join(OLDEST_FILE), &[]))?;
            self.compile(&files, &workshop.folder, part, progress)
        });
        entry.map(RustPart)
    }

    fn compile(&self, files: &Files, workshop: &Path, part: &Path, progress: &dyn Progress) -> Result<()> {
        let (source, target) = (workshop.join("source"), workshop.join("target"));
        output::write(&source, files)?;
        let mut libraries = OsString::from("--print=native-static-libs=");
        libraries.push(part.join(LIBRARIES));
        let archive = target.join(&self.target).join(format!("release/lib{ARCHIVE_NAME}.a"));
        // If Cargo thought that this was up to date, rustc would not list the libraries.
        let root = source.join("src/lib.rs");
        let touched = File::open(&root).and_then(|root| root.set_modified(SystemTime::now()));
        touched.map_err(|cause| Error::io("write", &root, &cause))?;

        let mut cargo = Command::new("cargo");
        cargo.args(["rustc", "--release", "--color", "never", "--target", &self.target, "--manifest-path"]);
        cargo.arg(source.join("Cargo.toml")).arg("--").arg(libraries).current_dir(&self.folder);
        // A target folder that other projects share could hold their crates of the same names.
        cargo.env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target).envs(&self.settings);
        // The stable ABI needs no interpreter, and the archive must suit them all.
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PYO3_")) {
            cargo.env_remove(name);
        }
        cargo.env("PYO3_NO_PYTHON", "1").env("PYO3_BUILD_EXTENSION_MODULE", "1");
        tool::run_watched(cargo, CARGO_REMEDY, progress)?;

        let keep = || -> io::Result<()> {
            fs::copy(&archive, part.join(ARCHIVE))?;
            [ARCHIVE, LIBRARIES].iter().try_for_each(|name| File::open(part.join(name))?.sync_all())
        };
        keep().map_err(|cause| Error::io("keep a copy of", &archive, &cause))
    }
}

fn texts(pairs: &BTreeMap<String, String>) -> impl Iterator<Item = &str> {
    pairs.iter().flat_map(|(name, value)| [name.as_str(), value])
}

/// The variables that decide what code Cargo makes.
fn settings() -> BTreeMap<String, String> {
    // As variables, the profile outranks Cargo's configuration files, which the cache's key can't tell apart.
    let variable = |key: &str| format!("CARGO_PROFILE_RELEASE_{}", key.to_uppercase().replace('-', "_"));
    let mut settings = BTreeMap::from(RELEASE_PROFILE.map(|(key, value)| (variable(key), value.replace('"', ""))));
    let set = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    settings.extend(
        set.filter(|(name, _)| name.starts_with("CARGO_PROFILE_RELEASE_") || name == "MACOSX_DEPLOYMENT_TARGET"),
    );
    // A panic must become an exception, and not end the host.
    settings.insert(variable("panic"), "unwind".into());

    let (encoded, plain) = (env::var("CARGO_ENCODED_RUSTFLAGS"), env::var("RUSTFLAGS").unwrap_or_default());
    let flags = match &encoded {
        Ok(encoded) => cpu::rust_flags(encoded.split('\x1f')),
        Err(_) => cpu::rust_flags(plain.split_whitespace()),
    };
    // Even when it is empty, this one replaces the flags from every other source.
    settings.insert("CARGO_ENCODED_RUSTFLAGS".into(), flags.join("\x1f"));
    settings
}

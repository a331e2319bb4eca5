//! What the end-to-end tests share: the scenarios' libraries, scratch folders, and ways to run programs.
//!
//! A scenario is a folder in `scenarios/` with a Futhark program `NAME.fut`, beside a driver for each language.

mod checkout;
#[cfg(feature = "toolkits")]
pub mod cuda;
mod folder;
mod library;
mod load;
pub mod node;
mod process;
pub mod python;
mod restate;
mod user_crate;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use bindgen_fut::{Language, Package, PackageOptions, Source, SourceOptions};

pub use checkout::Checkout;
pub use folder::Folder;
pub use library::{Compiler, Form, Library};
pub use load::{load_program, run_load};
pub use process::{
    assert_says, cargo, fails, first_on_path, quick_build, reports_failure, succeeds, tool, warns, with_default_pocl,
    with_no_compiler, with_tiers,
};
pub use user_crate::UserCrate;

/// The environment of each build of the generator outside the workspace, so that they share their dependencies.
pub const QUICK_GENERATOR: [(&str, &str); 2] = [("CARGO_PROFILE_DEV_DEBUG", "false"), ("CARGO_INCREMENTAL", "0")];

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// The folder of a scenario.
pub fn scenario(name: &str) -> PathBuf {
    repository("tests/scenarios").join(name)
}

/// A folder outside the workspace that is kept between runs, so that builds in it stay warm.
pub fn scratch(name: &str) -> PathBuf {
    let checkout: String = repository("").to_string_lossy().chars().filter(char::is_ascii_alphanumeric).collect();
    let folder = std::env::temp_dir().join(format!("bindgen-fut-tests-{checkout}")).join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// Waits until no other test, in any process, holds the lock of this name. Dropping the file releases it.
#[must_use]
pub fn lock(name: &str) -> File {
    let file = File::create(scratch("locks").join(name)).unwrap();
    file.lock().unwrap();
    file
}

/// Writes a file and its folders. One that is already right keeps its date, so that nothing is rebuilt.
pub fn write(path: &Path, text: &str) {
    if !fs::read_to_string(path).is_ok_and(|old| old == text) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

/// Generates the package for a manifest with its C files.
pub fn generate(manifest: &Path, language: Language, name: Option<&str>, folder: &Path) {
    let source = Source::open(manifest, &SourceOptions::default()).unwrap();
    let options = name.map(PackageOptions::named).unwrap_or_default();
    Package::generate(&source, language, &options).unwrap().write(folder).unwrap();
}

/// The package for a manifest without C files, which type-checks but can't be linked.
pub fn interface(manifest: &Path, language: Language) -> Package {
    let source = Source::open(manifest, &SourceOptions { interface_only: true, ..SourceOptions::default() }).unwrap();
    Package::generate(&source, language, &PackageOptions::default()).unwrap()
}

/// A manifest in `manifests/`, in the form of Futhark 0.27.1.
pub fn sample_manifest(name: &str) -> PathBuf {
    repository("tests/manifests").join(name).with_extension("json")
}

/// The text of one of a package's files.
pub fn file_of<'p>(package: &'p Package, path: &str) -> &'p str {
    package.files().find(|&(name, _)| name == path).unwrap_or_else(|| panic!("the package has no {path}")).1
}

//! `--build`: from a written package to a wheel or tarball.
//!
//! The Rust of an extension comes from a cache, so a build is one run of the C compiler and an archive.

mod cpu;
mod link;
mod platform;
mod rust_part;
mod tarball;
mod wheel;

use std::path::{Path, PathBuf};
use std::process::Command;

use self::rust_part::Toolchain;
use crate::lang::common::CARGO_REMEDY;
use crate::lang::{node, python, rust};
use crate::{Error, Language, Package, Result, output, tool};

/// How to build a package.
#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    /// The processor that the kernels may assume, as the C compiler names it, instead of the platform's baseline.
    pub cpu: Option<String>,
}

/// Hears how a build is getting on. `()` ignores it.
pub trait Progress {
    /// A step begins.
    fn step(&self, _what: &str) {}
    /// The step's program printed a line.
    fn detail(&self, _line: &str) {}
}

impl Progress for () {}

/// A wheel or a tarball.
struct Archive {
    file_name: String,
    bytes: Vec<u8>,
}

pub(crate) fn build(
    package: &Package,
    folder: &Path,
    options: &BuildOptions,
    progress: &dyn Progress,
) -> Result<Option<PathBuf>> {
    let extension = match package.language {
        Language::Rust => return build_crate(package, folder, options, progress).map(|()| None),
        Language::Python => python::extension()?,
        Language::Node => node::extension()?,
    };
    let toolchain = Toolchain::of(folder)?;
    // This finds out what the machine lacks, so it comes before the long step.
    let linker = link::Linker::new(&toolchain.target, package, options.cpu.as_deref())?;
    let rust_part = toolchain.rust_part(&extension, progress)?;
    progress.step("Compiling the library");
    let code = linker.link(folder, &rust_part, extension.entry_symbol, progress)?;

    progress.step("Packing");
    let archive = if package.language == Language::Python {
        wheel::pack(package, &code, &platform::wheel_tag(&toolchain.target, &code, options.cpu.is_none()))?
    } else {
        tarball::install_addon(package, folder, &code)?;
        tarball::pack(package, &code, &platform::for_npm(&toolchain.target)?)?
    };
    let path = folder.join("dist").join(archive.file_name);
    output::replace(&path, &archive.bytes).map(|()| Some(path))
}

/// A crate is used as source, so this only shows that it compiles.
fn build_crate(package: &Package, folder: &Path, options: &BuildOptions, progress: &dyn Progress) -> Result<()> {
    if options.cpu.is_some() {
        return Err(Error::new("--cpu is for wheels and tarballs; a crate is compiled with its user's CFLAGS"));
    }
    progress.step("Compiling the crate");
    // Cargo builds a crate inside another's workspace only as a member or, like this, as a dependency.
    let user = folder.join("target/bindgen-fut");
    output::write(&user, &rust::user_files(package.name())?)?;
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--color", "never"]).current_dir(user);
    tool::run_watched(cargo, CARGO_REMEDY, progress)
}

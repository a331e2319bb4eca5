//! Compiling a package's C, and linking it with the Rust part into the file that the host loads.

use std::env;
use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::rust_part::RustPart;
use super::{cpu, platform};
use crate::c::foreign::TABLE_FILE;
use crate::lang::extension::C_FILE;
use crate::native_build::{Recipe, compile_ispc};
use crate::tool::{self, as_argument, scratch_folder};
use crate::{Backend, Error, Package, Progress, Result};

const REMEDY: &str = "install gcc or clang, or name one with CC";

pub(super) struct Linker<'a> {
    target: &'a str,
    package: &'a Package,
    cpu: Option<&'a str>,
    recipe: Recipe,
    scratch: TempDir,
}

impl<'a> Linker<'a> {
    pub(super) fn new(target: &'a str, package: &'a Package, cpu: Option<&'a str>) -> Result<Self> {
        let (mut build, scratch) = (cc::Build::new(), scratch_folder()?);
        build.target(target).host(target).cargo_metadata(false).cargo_warnings(false).cargo_output(false);
        let recipe =
            Recipe::new(build, target, scratch.path(), package.toolkit.name(), &package.foreign).map_err(Error::new)?;
        Ok(Self { target, package, cpu, recipe, scratch })
    }

    /// Gives a shared library that exports only `entry_symbol`.
    pub(super) fn link(
        &self,
        folder: &Path,
        rust: &RustPart,
        entry_symbol: &str,
        progress: &dyn Progress,
    ) -> Result<Vec<u8>> {
        let (c, product) = (as_argument(&folder.join("c")), self.scratch.path().join("extension.so"));
        self.check_foreign_functions(folder)?;
        let mut command = self.compiler();
        // The same package gives the same bytes wherever it is, though `assert` records the names of files.
        let mut prefix_map = std::ffi::OsString::from("-fmacro-prefix-map=");
        prefix_map.extend([c.as_os_str(), "=c".as_ref()]);
        command.arg(prefix_map).arg(c.join(C_FILE)).arg("-o").arg(&product);
        command.args(self.package.foreign.files(&c.join(C_FILE))).args(self.package.foreign.run_paths());
        if self.package.toolkit == Backend::Ispc {
            let flags = env::var("ISPCFLAGS").unwrap_or_default();
            let flags = cpu::ispc_flags(&flags, self.target, self.cpu).into_iter();
            command.arg(compile_ispc(&c.join("kernels.ispc"), self.scratch.path(), flags).map_err(Error::new)?);
        }
        self.add_linker_options(&mut command, entry_symbol)?;
        command.args(rust.link_arguments()?).args(self.recipe.link_arguments());
        tool::run_watched(command, REMEDY, progress)?;
        fs::read(&product).map_err(|cause| Error::io("read", &product, &cause))
    }

    /// An extension leaves the host's symbols undefined, so a function that nothing defines would fail only on import.
    fn check_foreign_functions(&self, folder: &Path) -> Result<()> {
        if !self.package.files.contains(TABLE_FILE) || self.target.contains("-apple-") {
            return Ok(());
        }
        let (mut command, table) = (self.compiler(), as_argument(&folder.join(TABLE_FILE)));
        command.args(["-shared", "-Wl,--no-undefined", "-o"]).arg(self.scratch.path().join("foreign.so"));
        command.args(self.package.foreign.files(&table)).arg(table).args(self.recipe.link_arguments());
        tool::run_briefly(&mut command, REMEDY).map(drop)
    }

    /// The compiler as the package's own build script would run it, but for the processor that we choose.
    fn compiler(&self) -> Command {
        let usual = self.recipe.build.get_compiler().to_command();
        let mut command = Command::new(usual.get_program());
        command
            .args(usual.get_args().filter(|flag| cpu::is_portable_c_flag(flag)))
            .args(cpu::c_flag(self.target, self.cpu));
        command
    }

    fn add_linker_options(&self, command: &mut Command, entry_symbol: &str) -> Result<()> {
        // Rust's standard library comes with megabytes of debugging information.
        if !command.get_args().any(|flag| flag.as_encoded_bytes().starts_with(b"-g")) {
            command.arg("-Wl,-S");
        }
        if self.target.contains("-apple-") {
            command.arg(format!("-mmacosx-version-min={}", platform::macos_version(self.target)));
            command.args(["-dynamiclib", "-Wl,-dead_strip,-undefined,dynamic_lookup,-install_name,extension"]);
            command.arg(format!("-Wl,-u,_{entry_symbol},-exported_symbol,_{entry_symbol}"));
            return Ok(());
        }
        // Two packages in one process define the same names, so each must keep its own to itself.
        let exports = self.scratch.path().join("exports");
        let script = format!("{{ global: {entry_symbol}; local: *; }};\n");
        fs::write(&exports, script).map_err(|cause| Error::io("write", &exports, &cause))?;
        command.args(["-shared", "-Wl,--gc-sections,--as-needed,-z,relro,-z,now,-z,noexecstack", "-u", entry_symbol]);
        command.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(exports);
        Ok(())
    }
}

//! A Rust user of generated crates.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use bindgen_fut::Language;

use crate::{Library, cargo, generate, lock, repository, scenario, scratch, write};

/// A crate that depends on generated ones.
pub struct UserCrate {
    /// Where it is.
    pub folder: PathBuf,
    c_flags: &'static str,
    _in_use: File,
}

impl UserCrate {
    /// `libraries` are the packages by name, and `more` is added to the dependencies.
    pub fn new(name: &str, libraries: &[(&str, Library)], more: &str) -> Self {
        let (folder, in_use) = (scratch("rust").join(name), lock(&format!("rust-{name}")));
        let mut manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n[workspace]\n[dependencies]\n");
        for &(package, library) in libraries {
            // Cargo tells path dependencies apart by their place in the workspace, and the target folder is shared.
            let path = format!("{name}-{package}");
            generate(&library.manifest(), Language::Rust, Some(package), &folder.join(&path));
            manifest += &format!("{package}.path = '{path}'\n");
        }
        write(&folder.join("Cargo.toml"), &format!("{manifest}{more}\n[profile.dev]\ndebug = 'line-tables-only'\n"));
        let user = Self { folder, c_flags: "-O0", _in_use: in_use };
        match libraries {
            [(package, library)] if !more.contains(".features") => {
                user.share_runtime(package);
                Self { c_flags: library.c_flags(), ..user }
            }
            _ => user,
        }
    }

    /// Makes a package use one copy of the runtime with other tests, so that it is compiled once for them all.
    pub fn share_runtime(&self, package: &str) {
        let folder = self.folder.join(format!("{}-{package}", self.folder.file_name().unwrap().display()));
        let (shared, _writing) = (scratch("rust/shared-runtime"), lock("shared-runtime"));
        let read = |path: &Path| {
            fs::read_to_string(path).unwrap().replace(&format!("{package}-futhark-runtime"), "shared-futhark-runtime")
        };
        let mut pending = vec![folder.join("runtime")];
        while let Some(path) = pending.pop() {
            match fs::read_dir(&path) {
                Ok(files) => pending.extend(files.map(|file| file.unwrap().path())),
                Err(_) => write(&shared.join(path.strip_prefix(folder.join("runtime")).unwrap()), &read(&path)),
            }
        }
        let manifest = folder.join("Cargo.toml");
        write(&manifest, &read(&manifest).replace(r#"path = "runtime""#, &format!("path = {shared:?}")));
    }

    /// A crate whose tests are the drivers of the library's scenario: its Rust files, and its folders with a `main.rs`.
    pub fn of_drivers(library: Library) -> Self {
        let user = Self::new(&library.label(), &[(library.scenario, library)], "crc32fast = '1.4'\nfastrand = '2.3'");
        let inside = |folder: &Path| fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
        for path in inside(&scenario(library.scenario)) {
            if path.extension().is_some_and(|it| it == "rs") {
                user.add("tests", &path);
            } else if path.join("main.rs").exists() {
                let folder = format!("tests/{}", path.file_name().unwrap().display());
                inside(&path).for_each(|file| user.add(&folder, &file));
            }
        }
        user
    }

    /// Copies a file into one of its folders.
    pub fn add(&self, folder: &str, file: &Path) {
        write(&self.folder.join(folder).join(file.file_name().unwrap()), &fs::read_to_string(file).unwrap());
    }

    /// The command that runs one file of `tests/rust` as its only test.
    pub fn test(&self, file: &str) -> Command {
        self.add("tests", &repository("tests/rust").join(file));
        self.cargo(&["test"])
    }

    /// Cargo, to run in it.
    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = cargo(&self.folder);
        command.args(arguments).env("CFLAGS", self.c_flags);
        command
    }
}

//! A user's folder of programs.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::{tool, with_default_pocl, write};

/// A temporary folder with a space in its name.
pub struct Folder(TempDir);

impl Folder {
    /// Writes these files, each a path and its text.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::with_prefix("my programs ").unwrap());
        files.iter().for_each(|(name, text)| write(&folder.path(name), text));
        folder
    }

    /// A path in it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The contents of a file in it.
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `bindgen-fut`, to run in it with the words of `arguments`.
    pub fn tool(&self, arguments: &str) -> Command {
        self.prepare(tool(), arguments)
    }

    /// One of its executables, or any other by its full path, to run in it with the words of `arguments`.
    pub fn executable(&self, name: &str, arguments: &str) -> Command {
        self.prepare(Command::new(self.path(name)), arguments)
    }

    fn prepare(&self, mut command: Command, arguments: &str) -> Command {
        command.current_dir(&self.0).args(arguments.split_whitespace()).env("CFLAGS", "-O0 -std=c99");
        with_default_pocl(&mut command);
        command
    }

    /// A file to be a command's standard input.
    pub fn input(contents: impl AsRef<[u8]>) -> File {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(contents.as_ref()).unwrap();
        file.rewind().unwrap();
        file
    }
}

//! Stand-alone executables: a copy of this one, followed by a compiled program.
//!
//! What follows is any shared object, the rest of the [`Bundle`] as JSON, the lengths of those two, and [`MARK`].

use std::env;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use bindgen_fut::{Language, Recipe, SharedObject};
use clap::Parser;
use serde::{Deserialize, Serialize};

use crate::program::Program;
use crate::{Result, run, server};

const MARK: &[u8; 16] = b"Futhark program\n";
const TRAILER_LEN: usize = 16 + MARK.len();

/// What an executable does with its program.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Role {
    Server,
    Executable,
}

#[derive(Serialize, Deserialize)]
pub struct Bundle {
    pub role: Role,
    pub code: Code,
}

#[derive(Serialize, Deserialize)]
pub enum Code {
    Object(Box<SharedObject>),
    /// For the JIT.
    Source(Box<Recipe>),
}

impl Bundle {
    /// Replaces `path` at once, so that a copy which is running is not disturbed.
    pub fn write(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_vec(self)?;
        let object = if let Code::Object(object) = &self.code { &object.code[..] } else { &[] };
        let lengths = [object.len(), json.len()].map(|len| (len as u64).to_le_bytes());
        let write = || -> io::Result<()> {
            let create = |path: &Path| File::options().write(true).create_new(true).mode(0o777).open(path);
            let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), create)?;
            copy_this_executable(file.as_file_mut())?;
            file.write_all(&[object, &json, lengths.as_flattened(), MARK].concat())?;
            file.persist(path).map(drop).map_err(|failure| failure.error)
        };
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(format!("{} is not a plain file; choose another name with -o", path.display()).into());
        }
        Ok(write().map_err(|cause| format!("can't write {}: {cause}", path.display()))?)
    }

    /// The program that this executable carries, if it is not the plain command.
    pub fn of_this_executable() -> Result<Option<Self>> {
        let Ok(file) = env::current_exe().and_then(File::open) else { return Ok(None) };
        let mut end = file.metadata()?.len();
        let mut take_last = |len: u64| -> Result<Vec<u8>> {
            end = end.checked_sub(len).ok_or("this executable is damaged; compile the program again")?;
            let mut bytes = vec![0; len as usize];
            file.read_exact_at(&mut bytes, end)?;
            Ok(bytes)
        };
        let trailer = take_last(TRAILER_LEN as u64)?;
        if !trailer.ends_with(MARK) {
            return Ok(None);
        }
        let mut bundle: Self = serde_json::from_slice(&take_last(number_at::<8>(&trailer, 8))?)?;
        if let Code::Object(object) = &mut bundle.code {
            object.code = take_last(number_at::<8>(&trailer, 0))?;
        }
        Ok(Some(bundle))
    }

    /// Acts on this process's arguments.
    pub fn start(self) -> Result<()> {
        let load = || match self.code {
            Code::Object(object) => Program::of_object(*object),
            Code::Source(mut recipe) => Ok(Program::new(recipe.load_program(Language::Rust)?)),
        };
        match self.role {
            Role::Server => server::Options::parse().serve(&load()?),
            Role::Executable => run::Call::parse().run(&load()?),
        }
    }
}

/// A little-endian number of `N` bytes.
fn number_at<const N: usize>(bytes: &[u8], at: usize) -> u64 {
    bytes[at..at + N].iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Of an ELF file only the segments are copied, which leaves out its symbols and debugging information.
fn copy_this_executable(target: &mut File) -> io::Result<()> {
    let mut source = File::open(env::current_exe()?)?;
    let mut header = [0; 64];
    source.read_exact(&mut header)?;
    let mut len = u64::MAX;
    if header.starts_with(b"\x7fELF\x02\x01") {
        let (entry_len, count) = (number_at::<2>(&header, 0x36) as usize, number_at::<2>(&header, 0x38) as usize);
        let mut segments = vec![0; entry_len * count];
        source.read_exact_at(&mut segments, number_at::<8>(&header, 0x20))?;
        let ends = segments.chunks(entry_len).map(|it| number_at::<8>(it, 0x08) + number_at::<8>(it, 0x20));
        len = ends.max().unwrap_or(len);
        // The place and the size of the table of sections.
        header[0x28..0x30].fill(0);
        header[0x3c..0x40].fill(0);
    }
    target.write_all(&header)?;
    io::copy(&mut source.take(len - header.len() as u64), target).map(drop)
}

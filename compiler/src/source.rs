//! Source files, and places in them.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Where a program's files come from. The compiler itself never touches the disk.
pub trait Files: Sync {
    /// The text at `path`, without a byte-order mark and with `\n` for line ends, or a sentence on why there is none.
    fn read(&self, path: &Path) -> Result<String, String>;

    /// Whether there is a file at `path`.
    fn has(&self, path: &Path) -> bool {
        self.read(path).is_ok()
    }
}

/// Files in memory, each a path and its text.
impl<const N: usize> Files for [(&str, &str); N] {
    fn read(&self, path: &Path) -> Result<String, String> {
        let found = self.iter().find(|(name, _)| Path::new(name) == path);
        found.map(|(_, text)| (*text).to_owned()).ok_or_else(|| format!("there is no file {}", path.display()))
    }
}

/// Takes out `.`, and each `..` that follows a folder's name, as an import does.
pub fn normalize(path: &Path) -> PathBuf {
    let mut parts = Vec::new();
    for part in path.components() {
        match (part, parts.last()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.into_iter().collect()
}

/// An index into [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId(pub u32);

/// A range of bytes in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    #[must_use]
    pub fn to(self, last: Self) -> Self {
        Self { end: last.end, ..self }
    }

    /// Whether all of another span is in this one.
    pub fn contains(self, other: Self) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

/// One file of a program.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// Where it was read from, which is how compile errors name it.
    pub path: PathBuf,
    /// Its path from the main file's folder, which is how run-time errors name it.
    pub name: String,
    /// Its text.
    pub text: String,
    /// Whether it is one of our own.
    pub in_prelude: bool,
    line_starts: Vec<u32>,
}

/// Every file that has been read.
#[derive(Clone, Debug, Default)]
pub struct Sources(Vec<SourceFile>);

impl Sources {
    /// Adds a file.
    pub fn add(&mut self, path: PathBuf, name: String, text: String, in_prelude: bool) -> FileId {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        self.0.push(SourceFile { path, name, text, in_prelude, line_starts });
        FileId(self.0.len() as u32 - 1)
    }

    /// One file.
    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.0[id.0 as usize]
    }

    /// Every file, in the order read.
    pub fn files(&self) -> &[SourceFile] {
        &self.0
    }

    /// The text of a span.
    pub fn text(&self, span: Span) -> &str {
        &self.file(span.file).text[span.start as usize..span.end as usize]
    }

    /// The text of a line, which counts from 1.
    pub fn line(&self, file: FileId, line: usize) -> &str {
        let file = self.file(file);
        file.text[file.line_starts[line - 1] as usize..].lines().next().unwrap_or_default()
    }

    /// The line and the column, in characters, where a span starts. Both count from 1.
    pub fn position(&self, span: Span) -> (usize, usize) {
        let file = self.file(span.file);
        let line = file.line_starts.partition_point(|&start| start <= span.start);
        (line, file.text[file.line_starts[line - 1] as usize..span.start as usize].chars().count() + 1)
    }

    /// `name.fut:line:column`, for a run-time message.
    pub fn place(&self, span: Span) -> String {
        let (line, column) = self.position(span);
        format!("{}:{line}:{column}", self.file(span.file).name)
    }
}

//! The host languages. Each module turns the model into a package's files, and knows how to build one.

mod common;
pub(crate) mod rust;

use std::path::Path;

use crate::Result;
use crate::model::Model;
use crate::naming::Convention;
use crate::output::Files;

/// A language to generate a package for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// A crate.
    Rust,
}

impl Language {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
        }
    }

    pub(crate) fn convention(self) -> &'static Convention {
        match self {
            Self::Rust => &rust::CONVENTION,
        }
    }

    pub(crate) fn files(self, model: &Model<'_>) -> Result<Files> {
        match self {
            Self::Rust => rust::files(model),
        }
    }

    pub(crate) fn build(self, folder: &Path) -> Result<()> {
        match self {
            Self::Rust => rust::build(folder),
        }
    }
}

//! The host languages. Each module turns the model into a package's files.

pub(crate) mod common;
pub(crate) mod extension;
pub(crate) mod node;
pub(crate) mod python;
pub(crate) mod rust;

use crate::Result;
use crate::files::Files;
use crate::model::Model;
use crate::naming::Convention;

/// A language to generate a package for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// A crate.
    Rust,
    /// A Python project, which builds to an abi3 wheel.
    Python,
    /// An npm package.
    Node,
}

impl Language {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Node => "node",
        }
    }

    pub(crate) fn convention(self) -> &'static Convention {
        match self {
            Self::Rust => &rust::CONVENTION,
            Self::Python => &python::CONVENTION,
            Self::Node => &node::CONVENTION,
        }
    }

    pub(crate) fn files(self, model: &Model<'_>) -> Result<Files> {
        match self {
            Self::Rust => rust::files(model),
            Self::Python => python::files(model),
            Self::Node => node::files(model),
        }
    }
}

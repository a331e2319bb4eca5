//! A whole generated package, in memory.

use std::path::Path;

use crate::model::Model;
use crate::output::{self, Files};
use crate::{Language, Result, Source};

/// A project that builds by itself, with the tools of its language.
#[derive(Debug)]
pub struct Package {
    language: Language,
    name: String,
    files: Files,
}

impl Package {
    /// Generates a package, named `name` or else after the source's file. The same input gives the same bytes.
    pub fn generate(source: &Source, language: Language, name: Option<&str>) -> Result<Self> {
        let model = Model::new(source, language.convention(), name)?;
        Ok(Self { language, files: language.files(&model)?, name: model.package })
    }

    /// The name that it is installed under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text of each file, by its path within the package.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// Writes it to a folder that is new, empty, or one that we wrote before. No file of anyone else's is touched.
    pub fn write(&self, folder: &Path) -> Result<()> {
        output::write(folder, &self.files)
    }

    /// Compiles the package that was written to `folder`, leaving a wheel or tarball in its `dist`.
    pub fn build(&self, folder: &Path) -> Result<()> {
        self.language.build(folder)
    }
}

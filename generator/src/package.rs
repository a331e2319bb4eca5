//! A whole generated package, in memory.

use std::path::{Path, PathBuf};

use crate::c::foreign;
use crate::files::Files;
use crate::identity::Identity;
use crate::model::Model;
use crate::native_build::Foreign;
use crate::{Backend, BuildOptions, Language, PackageOptions, Progress, Result, Source, dist, output};

/// A project that builds by itself, with the tools of its language.
#[derive(Debug)]
pub struct Package {
    pub(crate) language: Language,
    pub(crate) identity: Identity,
    pub(crate) prefix: String,
    /// The back end whose toolkit it is built with.
    pub(crate) toolkit: Backend,
    pub(crate) foreign: Foreign,
    pub(crate) files: Files,
}

impl Package {
    /// Generates a package. The same input gives the same bytes.
    pub fn generate(source: &Source, language: Language, options: &PackageOptions) -> Result<Self> {
        let model = Model::new(source, language, options)?;
        let (files, foreign) = (language.files(&model)?, foreign::recipe(source.manifest.link.as_ref()));
        let toolkit = model.toolkit();
        Ok(Self { language, identity: model.identity, prefix: model.prefix, toolkit, foreign, files })
    }

    /// The name that it is installed under.
    pub fn name(&self) -> &str {
        &self.identity.name
    }

    /// That name as part of a file's: `@scope/name` gives `scope-name`.
    pub fn file_stem(&self) -> String {
        self.name().trim_start_matches('@').replace('/', "-")
    }

    /// The text of each file, by its path within the package.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter()
    }

    /// Writes it to a folder that is new, empty, or one that we wrote before. No file of anyone else's is touched.
    pub fn write(&self, folder: &Path) -> Result<()> {
        output::write(folder, &self.files)
    }

    /// Compiles the package that was written to `folder`, and gives the wheel or tarball that it leaves in `dist`.
    /// A crate has neither.
    pub fn build(&self, folder: &Path, options: &BuildOptions, progress: &dyn Progress) -> Result<Option<PathBuf>> {
        dist::build(self, folder, options, progress)
    }
}

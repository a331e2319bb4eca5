//! A library and its shim as one shared object, which an executable can carry.

use std::fs;
use std::path::{Path, PathBuf};

use bindgen_fut_manifest::Manifest;
use bindgen_fut_runtime::description::Description;
use serde::{Deserialize, Serialize};

use super::c_compiler::CCompiler;
use super::shared_library::{PREFIX, SHIM_FILE, link_shim};
use super::{Linked, Loaded};
use crate::model::Model;
use crate::tool::scratch_folder;
use crate::{Compiled, Error, Language, PackageOptions, Result, Source, SourceOptions};

/// Machine code, with all that it takes to call it.
#[derive(Debug, Serialize, Deserialize)]
pub struct SharedObject {
    /// The contents of the file to load. They are not serialised with the rest.
    #[serde(skip)]
    pub code: Vec<u8>,
    /// The library of AddressSanitizer, if the code needs it. It works only if a process starts with it.
    pub sanitizer: Option<PathBuf>,
    description: Description,
    manifest: Manifest,
    type_names: Vec<String>,
}

impl SharedObject {
    /// Runs the C compiler that `CC` names, with the options in `CFLAGS`.
    pub fn build(compiled: &Compiled) -> Result<Self> {
        let source = Source::from_compiled(compiled, &SourceOptions::default())?;
        let Model { description, shim, .. } = Model::new(&source, Language::Rust, &PackageOptions::named("program"))?;
        let (compiler, folder) = (CCompiler::of_user(), scratch_folder()?);
        let sanitizer = compiler.sanitizer()?;
        let (shim, object) = (shim.expect("a compiled program has its C files"), folder.path().join("program.so"));
        compiler.build(&shim.files(PREFIX)?, SHIM_FILE, shim.toolkit(), source.manifest.link.as_ref(), &object)?;
        Ok(Self {
            code: fs::read(&object).map_err(|cause| Error::io("read", &object, &cause))?,
            sanitizer,
            description,
            manifest: Manifest::clone(&source.manifest),
            type_names: source.manifest.type_order().to_vec(),
        })
    }

    /// Loads it from `path`. `file` is kept for as long as the code is.
    ///
    /// # Safety
    /// The file holds the code that [`Self::build`] gave it.
    pub unsafe fn load(self, path: &Path, file: impl Send + Sync + 'static) -> Result<Loaded> {
        let Self { description, manifest, type_names, .. } = self;
        // SAFETY: as the caller promises, and `build` wrote the shim and the description from one model.
        let Linked { library, tuning_params, build, tiers } =
            unsafe { link_shim(path, description, manifest.link.as_ref(), file)? };
        Ok(Loaded {
            library,
            manifest,
            type_names,
            tuning_params,
            warnings: Vec::new(),
            explanation: String::new(),
            build,
            tiers,
        })
    }
}

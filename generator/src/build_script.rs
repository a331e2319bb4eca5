//! The API for a crate's `build.rs`.

use std::path::{Path, PathBuf};

use crate::c::foreign;
use crate::lang::rust::{self, Serde};
use crate::model::Model;
use crate::{
    Backend, CApi, Error, Fallback, Language, PackageOptions, Result, Source, SourceOptions, SymbolFallback, Vendor,
    native_build, output,
};

/// Compiles a `.fut` file or a manifest's library, generates its bindings, and links them into this crate.
///
/// `bindgen_fut_runtime::bindings!("kernels")` then declares the module of `kernels.fut`. A failure fails the build.
pub fn build(path: impl AsRef<Path>) {
    Build::new(path).run();
}

/// [`build`], with options.
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    path: PathBuf,
    name: Option<String>,
    options: SourceOptions,
    serde: Serde,
}

impl Build {
    /// Starts from a `.fut` file or a manifest.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().to_owned(), name: None, options: SourceOptions::default(), serde: Serde::Never }
    }

    /// Names the module, which otherwise takes the file's name.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Compiles for this back end, instead of `multicore`.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.options.backend = Some(backend);
        self
    }

    /// Uses upstream's compiler, by its name or path, instead of the bundled one.
    pub fn compiler(mut self, program: impl Into<PathBuf>) -> Self {
        self.options.compile.compiler = Some(program.into());
        self
    }

    /// Has the bundled compiler offer this generation of the C API. The bindings are the same for either.
    pub fn c_api(mut self, c_api: CApi) -> Self {
        self.options.compile.c_api = Some(c_api);
        self
    }

    /// Registers a vendor's library, such as [`Vendor::blas()`].
    pub fn vendor(mut self, vendor: Vendor) -> Self {
        self.options.compile.dispatch.vendors.push(vendor);
        self
    }

    /// Registers the symbols in a TOML file.
    pub fn symbols(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.compile.dispatch.symbols = Some(path.into());
        self
    }

    /// Says what a symbol does where nothing that is registered fits.
    pub fn fallback(mut self, symbol: impl Into<String>, fallback: Fallback) -> Self {
        self.options.compile.dispatch.fallbacks.push(SymbolFallback(symbol.into(), fallback));
        self
    }

    /// Names a manifest's `.c` file, if that is not beside it.
    pub fn c_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.c_file = Some(path.into());
        self
    }

    /// Gives plain records and sums serde's `Serialize` and `Deserialize`.
    pub fn serde(self, wanted: bool) -> Self {
        Self { serde: if wanted { Serde::Always } else { Serde::Never }, ..self }
    }

    /// Does the work, and fails the build with a message if it can't.
    pub fn run(self) {
        if let Err(error) = self.try_run() {
            native_build::fail(&error.to_string());
        }
    }

    /// Does the work.
    pub fn try_run(self) -> Result<()> {
        let out_dir =
            std::env::var_os("OUT_DIR").ok_or_else(|| Error::new("OUT_DIR is not set: call this from build.rs"))?;
        let source = Source::open(&self.path, &self.options)?;
        watch_inputs(&source)?;
        for line in source.warnings().iter().flat_map(|warning| warning.lines()) {
            println!("cargo::warning={line}");
        }
        let options = PackageOptions { name: self.name, ..PackageOptions::default() };
        let model = Model::new(&source, Language::Rust, &options)?;
        let folder = Path::new(&out_dir).join("bindgen-fut").join(&model.description.name);
        output::write(&folder, &rust::module_files(&model, self.serde)?)?;
        let foreign = foreign::recipe(source.manifest.link.as_ref());
        native_build::compile(&folder.join("c/shim.c"), &model.prefix, model.toolkit().name(), &foreign)
            .map_err(Error::new)
    }
}

fn watch_inputs(source: &Source) -> Result<()> {
    for path in &source.inputs {
        // Cargo reads one instruction from each line.
        let Some(path) = path.to_str().filter(|path| !path.contains(['\n', '\r'])) else {
            return Err(Error::new(format!("Cargo can't watch {path:?}: give it a plainer name")));
        };
        println!("cargo::rerun-if-changed={path}");
    }
    Ok(())
}

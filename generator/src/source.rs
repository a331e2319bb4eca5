//! The input: a checked manifest, with the C files that it describes.

use std::path::{Path, PathBuf};

use bindgen_fut_manifest::Checked;

use crate::c::CLibrary;
use crate::input::{MAX_SOURCE_BYTES, read_text};
use crate::{Backend, CompileOptions, Compiled, Error, Result, Warnings, compile, model};

/// How to get a library from a `.fut` file or a manifest.
#[derive(Clone, Debug, Default)]
pub struct SourceOptions {
    /// The back end to compile a `.fut` file for, instead of `multicore`.
    pub backend: Option<Backend>,
    /// How to compile a `.fut` file.
    pub compile: CompileOptions,
    /// A manifest's `.c` file, if that is not beside it. The header lies beside this file.
    pub c_file: Option<PathBuf>,
    /// Whether to do without C files, for a package that type-checks but can't be linked.
    pub interface_only: bool,
}

/// A library to generate bindings for.
#[derive(Debug)]
pub struct Source {
    /// The file that the user named.
    pub(crate) path: PathBuf,
    pub(crate) manifest: Checked,
    pub(crate) backend: Backend,
    pub(crate) c: Option<CLibrary>,
    /// Every file of the user's that was read.
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) fn is_program(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fut"))
}

/// Checks a `.fut` file or a manifest, and generates nothing. Gives the compiler's warnings.
pub fn check(path: &Path, options: &CompileOptions) -> Result<Vec<String>> {
    if is_program(path) {
        return compile::check(path, options);
    }
    model::check(&read_manifest(path, path)?).map(|()| Vec::new()).map_err(|faults| invalid(path, &faults))
}

pub(crate) fn invalid(path: &Path, faults: &[bindgen_fut_manifest::Fault]) -> Error {
    let plural = if faults.len() == 1 { "" } else { "s" };
    Error::faults(&format!("the manifest has {} fault{plural}", faults.len()), path, faults)
}

fn read_manifest(file: &Path, shown_as: &Path) -> Result<Checked> {
    Checked::parse(&read_text(file, MAX_SOURCE_BYTES)?).map_err(|faults| invalid(shown_as, &faults))
}

impl Source {
    /// Compiles a `.fut` file, or reads any other file as a manifest.
    pub fn open(path: &Path, options: &SourceOptions) -> Result<Self> {
        let mut source = if is_program(path) {
            Self::from_program(path, options)?
        } else if options.compile.dispatches() {
            return Err(Error::new("vendors, symbols and fallbacks need a .fut file; a manifest says what it has"));
        } else {
            Self::from_manifest(path, path, options)?
        };
        source.expect_entries(options.compile.warnings).map(|()| source)
    }

    pub(crate) fn expect_entries(&mut self, warnings: Warnings) -> Result<()> {
        if self.manifest.entry_points.is_empty() {
            let path = self.path.display();
            let fault = format!("{path} has no entry points; define a function with `entry` instead of `def`");
            match warnings {
                Warnings::Show => self.warnings.push(format!("warning: {fault}\n")),
                Warnings::Hide => {}
                Warnings::Deny => return Err(Error::new(fault)),
            }
        }
        Ok(())
    }

    fn from_program(path: &Path, options: &SourceOptions) -> Result<Self> {
        if options.c_file.is_some() {
            return Err(Error::new("--c-file goes with a manifest, not with a .fut file"));
        }
        let compiled = Compiled::new(path, options.backend.unwrap_or(Backend::Multicore), &options.compile)?;
        Self::from_compiled(&compiled, options)
    }

    /// The compiler's warnings, each as text for a terminal.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn from_compiled(compiled: &Compiled, options: &SourceOptions) -> Result<Self> {
        let source = Self::from_manifest(&compiled.file("json"), &compiled.path, options)?;
        Ok(Self { inputs: compiled.inputs.clone(), warnings: compiled.warnings().to_vec(), ..source })
    }

    pub(crate) fn from_manifest(file: &Path, path: &Path, options: &SourceOptions) -> Result<Self> {
        let manifest = read_manifest(file, path)?;
        let Some(backend) = Backend::ALL.into_iter().find(|backend| backend.name() == manifest.backend) else {
            return Err(Error::new(format!(
                "{} is for the {:?} back end, which bindgen-fut can't link; compile the program for one of {}",
                path.display(),
                manifest.backend,
                Backend::ALL.map(Backend::name).join(", ")
            )));
        };
        if let Some(wanted) = options.backend.filter(|&wanted| wanted != backend) {
            return Err(Error::new(format!(
                "{} is for the {} back end, not {}; give the .fut file to choose another",
                path.display(),
                backend.name(),
                wanted.name()
            )));
        }
        let c = (!options.interface_only).then(|| CLibrary::find(file, options.c_file.as_deref(), backend));
        let c = c.transpose()?;
        let inputs = c.iter().flat_map(|c| c.paths.clone()).chain([file.to_owned()]).collect();
        Ok(Self { path: path.to_owned(), manifest, backend, c, inputs, warnings: Vec::new() })
    }
}

//! From a program to the files of a C library, by the bundled compiler or by upstream's.

use std::fs;
use std::path::{Path, PathBuf};

use bindgen_fut_compiler::{self as bundled, Outcome};
use bindgen_fut_runtime::in_standard_float_mode;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::input::Snapshot;
use crate::tool::scratch_folder;
use crate::upstream::Program;
use crate::{Backend, CApi, Derivation, DispatchOptions, Error, Result};

/// How to compile a program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CompileOptions {
    /// The name or path of upstream's compiler, to use instead of the bundled one.
    pub compiler: Option<PathBuf>,
    /// The generation of the C API that the bundled compiler offers, instead of that of Futhark 0.25.
    pub c_api: Option<CApi>,
    /// Whether to check even the code that is marked `#[unsafe]`.
    pub safe: bool,
    /// Functions to treat as entry points, besides those that are.
    pub entries: Vec<String>,
    /// Entry points that get a `vjp` and a `jvp` entry, besides those that are marked `#[differentiable]`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differentiable: Vec<String>,
    /// An entry for the bundled compiler to derive, which is then the program's only one.
    #[serde(skip)]
    pub derivation: Option<Derivation>,
    /// Whether the bundled compiler leaves every loop as it is written, with no fusion and no vectors.
    pub unoptimised: bool,
    /// Whether the bundled compiler says what it fused and chose for each loop. That follows the warnings.
    pub explain: bool,
    /// With `explain`, the pass whose IR to show in place of the remarks.
    #[serde(skip)]
    pub print_ir: Option<String>,
    /// What to do with warnings.
    pub warnings: Warnings,
    /// The foreign code that may do the work of function symbols.
    #[serde(flatten)]
    pub dispatch: DispatchOptions,
}

/// What to do with a compiler's warnings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Warnings {
    /// Hand them on.
    #[default]
    Show,
    /// Drop them.
    Hide,
    /// Fail if there are any.
    Deny,
}

impl CompileOptions {
    pub(crate) fn for_bundled(&self) -> bundled::Options {
        let (safe, entries, c_api) = (self.safe, self.entries.clone(), self.c_api.unwrap_or_default());
        let (unoptimised, dispatch) = (self.unoptimised, self.dispatch.clone());
        let print_ir = self.print_ir.clone();
        let (differentiable, derivation) = (self.differentiable.clone(), self.derivation.clone());
        bundled::Options {
            safe,
            entries,
            differentiable,
            derivation,
            c_api,
            unoptimised,
            print_ir,
            dispatch,
            ..Default::default()
        }
    }

    pub(crate) fn dispatches(&self) -> bool {
        self.dispatch != DispatchOptions::default()
    }

    pub(crate) fn upstream(&self) -> Result<Option<&Path>> {
        let own = [
            (self.c_api.is_some(), "--c-api is for the bundled compiler; upstream's offers the API of its own version"),
            (self.unoptimised, "--no-optimise is for the bundled compiler"),
            (!self.differentiable.is_empty(), "--differentiable is for the bundled compiler"),
            (self.explain, "--explain is for the bundled compiler"),
            (self.dispatches(), "vendors, symbols and fallbacks are for the bundled compiler"),
        ];
        match own.iter().find(|(is_set, _)| *is_set && self.compiler.is_some()) {
            Some((_, refusal)) => Err(Error::new(*refusal)),
            None => Ok(self.compiler.as_deref()),
        }
    }

    pub(crate) fn warnings_to_show(&self, mut warnings: Vec<String>) -> Vec<String> {
        warnings.retain(|text| self.warnings != Warnings::Hide && !text.is_empty());
        warnings
    }

    pub(crate) fn result_of<T>(&self, outcome: Outcome<T>) -> Result<(T, Vec<String>)> {
        let product = outcome.result.map_err(|text| Error::diagnostic(&text))?;
        if self.warnings == Warnings::Deny && !outcome.warnings.is_empty() {
            let text = outcome.warnings.concat() + "error: warnings are errors, because of --Werror";
            return Err(Error::diagnostic(&text));
        }
        Ok((product, self.warnings_to_show(outcome.warnings)))
    }
}

/// Type-checks a program, and gives its warnings.
pub(crate) fn check(path: &Path, options: &CompileOptions) -> Result<Vec<String>> {
    let snapshot = Snapshot::default();
    Ok(match options.upstream()? {
        Some(compiler) => options.warnings_to_show(vec![Program::copy(path, &snapshot)?.check(compiler, options)?]),
        None => options.result_of(bundled::check(path, &snapshot, &options.for_bundled()))?.1,
    })
}

/// A program as a C library: its source, header and manifest.
#[derive(Debug)]
pub struct Compiled {
    pub(crate) path: PathBuf,
    pub(crate) inputs: Vec<PathBuf>,
    warnings: Vec<String>,
    folder: TempDir,
}

impl Compiled {
    /// Compiles the program whose main file is `path`.
    pub fn new(path: &Path, backend: Backend, options: &CompileOptions) -> Result<Self> {
        Self::from_snapshot(path, &Snapshot::default(), backend, options)
    }

    pub(crate) fn from_snapshot(
        path: &Path,
        snapshot: &Snapshot,
        backend: Backend,
        options: &CompileOptions,
    ) -> Result<Self> {
        let mut compiled =
            Self { path: path.to_owned(), inputs: Vec::new(), warnings: Vec::new(), folder: scratch_folder()? };
        compiled.warnings = match options.upstream()? {
            Some(compiler) => {
                let program = Program::copy(path, snapshot)?;
                compiled.inputs.extend(program.files.iter().cloned());
                options.warnings_to_show(vec![program.compile(compiler, backend, options, &compiled.file(""))?])
            }
            None => compiled.run_bundled(snapshot, backend, options)?,
        };
        Ok(compiled)
    }

    fn run_bundled(&mut self, snapshot: &Snapshot, backend: Backend, options: &CompileOptions) -> Result<Vec<String>> {
        let backend = match backend {
            Backend::C => bundled::Backend::C,
            Backend::Multicore => bundled::Backend::Multicore,
            Backend::OpenCl => bundled::Backend::OpenCl,
            Backend::Cuda => bundled::Backend::Cuda,
            Backend::Hip | Backend::Ispc => {
                return Err(Error::new(format!(
                    "the bundled compiler has no {} back end; use upstream's with `--compiler futhark`",
                    backend.name()
                )));
            }
        };
        let chosen = bundled::Options { backend, ..options.for_bundled() };
        // The compiler works out constants with the thread's own arithmetic.
        let outcome = in_standard_float_mode(|| bundled::compile(&self.path, snapshot, &chosen));
        self.inputs.clone_from(&outcome.inputs);
        let (library, mut messages) = options.result_of(outcome)?;
        let manifest = serde_json::to_string(&library.manifest).expect("a manifest is plain data") + "\n";
        for (extension, text) in [("c", library.source), ("h", library.header), ("json", manifest)] {
            let path = self.file(extension);
            fs::write(&path, text).map_err(|cause| Error::io("write", &path, &cause))?;
        }
        messages.extend(options.explain.then_some(library.explanation));
        Ok(messages)
    }

    pub(crate) fn file(&self, extension: &str) -> PathBuf {
        self.folder.path().join("library").with_extension(extension)
    }

    /// The compiler's warnings and any explanation, each as text for a terminal.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Every file of the user's that was read.
    pub fn inputs(&self) -> &[PathBuf] {
        &self.inputs
    }

    /// Writes `STEM.c`, `STEM.h` and `STEM.json`, and for ISPC `STEM.kernels.ispc`.
    pub fn write(&self, stem: &Path) -> Result<()> {
        for extension in ["c", "h", "json", "kernels.ispc"].into_iter().filter(|it| self.file(it).exists()) {
            let mut path = stem.as_os_str().to_owned();
            path.push(format!(".{extension}"));
            let path = Path::new(&path);
            check_output(path, &self.inputs)?;
            fs::copy(self.file(extension), path).map_err(|cause| Error::io("write", path, &cause))?;
        }
        Ok(())
    }
}

/// Fails if writing to `path` would destroy one of a program's own files.
pub fn check_output<'p>(path: &Path, inputs: impl IntoIterator<Item = &'p PathBuf>) -> Result<()> {
    let Ok(existing) = path.canonicalize() else { return Ok(()) };
    if inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing)) {
        return Err(Error::new(format!("{} is part of the program; choose another name with -o", path.display())));
    }
    Ok(())
}

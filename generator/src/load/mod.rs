//! Loading a program into this process, with nothing generated for it.
//!
//! Each way ends in the same `Library` that a generated package has, so the host languages can't tell them apart.

mod age;
mod c_compiler;
mod cached;
mod devices;
mod inspect;
mod jit;
mod prebuilt;
mod registered;
mod shared_library;
mod shared_object;
mod tiers;

use std::collections::BTreeMap;
use std::env::consts::DLL_EXTENSION;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use bindgen_fut_manifest::Manifest;
use bindgen_fut_runtime::Library;
use serde::{Deserialize, Serialize};

pub use self::shared_object::SharedObject;
use self::tiers::Policy;
pub use self::tiers::{Standing, Tier, Tiers};
use crate::c::CLibrary;
use crate::input::Snapshot;
use crate::model::Model;
use crate::source::is_program;
use crate::{Backend, CompileOptions, Error, Language, PackageOptions, Result, Source, SourceOptions, cache};

/// What to load, and how. Pickles hold it as JSON, so a key may be added with a default, but none may change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    /// A program's main file, or a manifest.
    pub path: PathBuf,
    /// Source texts, which take the place of any files at their paths.
    pub texts: BTreeMap<PathBuf, String>,
    /// The back end whose C to compile, instead of using the JIT.
    pub backend: Option<Backend>,
    /// Whether it stays on the JIT. Otherwise, with no back end, hot entries move to C.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub jit_only: bool,
    /// The folders of Python's packages, where `ziglang` may be the C compiler for hot entries.
    #[serde(skip)]
    pub python_path: Vec<PathBuf>,
    /// A manifest's shared library, if that is not beside it.
    pub library: Option<PathBuf>,
    /// How to compile a program.
    pub compile: CompileOptions,
}

/// A program that this process can call. Its code goes when the library and all its contexts have gone.
#[derive(Debug)]
pub struct Loaded {
    /// Its entries are in the manifest's order.
    pub library: Arc<Library>,
    /// The library's manifest.
    pub manifest: Manifest,
    /// The manifest's name for each of the description's C types.
    pub type_names: Vec<String>,
    /// The class of each tuning parameter.
    pub tuning_params: BTreeMap<String, String>,
    /// The compiler's warnings, each as text for a terminal.
    pub warnings: Vec<String>,
    /// What the compiler fused and chose for each loop, if that was asked for.
    pub explanation: String,
    /// Stands for all that decided the code and is not in the recipe, such as `CFLAGS` or a shared library's bytes.
    pub build: String,
    /// Which code runs each entry.
    pub tiers: Tiers,
}

/// What each way of loading gives.
struct Linked {
    library: Arc<Library>,
    tuning_params: BTreeMap<String, String>,
    build: String,
    tiers: Tiers,
}

impl Linked {
    /// For code that a C compiler has made.
    fn compiled(library: Arc<Library>, tuning_params: BTreeMap<String, String>, build: String) -> Self {
        Self { tiers: Tiers::compiled(library.description()), library, tuning_params, build }
    }
}

impl Loaded {
    fn new(source: Source, explanation: String, linked: Linked) -> Self {
        let (Source { manifest, warnings, .. }, Linked { library, tuning_params, build, tiers }) = (source, linked);
        let type_names = manifest.type_order().to_vec();
        Self {
            library,
            manifest: Manifest::clone(&manifest),
            type_names,
            tuning_params,
            warnings,
            explanation,
            build,
            tiers,
        }
    }
}

impl Recipe {
    /// For a `.fut` file, or for any other file as a manifest.
    pub fn of_file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// For source text, as if it were the file `NAME.fut`.
    pub fn of_text(name: &str, text: String) -> Self {
        let path = PathBuf::from(format!("{name}.fut"));
        Self { texts: [(path.clone(), text)].into(), ..Self::of_file(path) }
    }

    /// Whether it is of source code, and not of a manifest.
    fn is_program(&self) -> bool {
        is_program(&self.path)
    }

    /// Whether the bundled compiler compiles it, and so can derive more entries.
    pub fn can_derive(&self) -> bool {
        self.is_program() && self.compile.compiler.is_none()
    }

    /// Any clash of options, in the words of the hosts' `load` and not the command's.
    pub fn conflict(&self) -> Option<&'static str> {
        let (compile, is_jit, is_upstream) = (&self.compile, self.jit_only, self.compile.compiler.is_some());
        let needs_upstream = self.is_program() && self.backend == Some(Backend::Hip);
        let conflicts = [
            (is_jit && !self.is_program(), "the JIT needs a .fut file, not a manifest"),
            (is_jit && is_upstream, "the JIT is part of the bundled compiler, so it can't go with `compiler`"),
            (
                is_upstream && (compile.unoptimised || compile.explain),
                "`optimise` and `explain` can't go with `compiler`",
            ),
            (is_upstream && compile.dispatches(), "`vendors`, `symbols` and `fallbacks` can't go with `compiler`"),
            (
                needs_upstream && !is_upstream,
                "the hip back end needs upstream's compiler; set `compiler` to \"futhark\"",
            ),
        ];
        conflicts.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
    }

    /// Loads it, with the names that `language` would have in a package.
    ///
    /// After that, the recipe gives the same program in any folder. It holds the text of every source file, and so no
    /// longer depends on them.
    pub fn load(&mut self, language: Language) -> Result<Loaded> {
        let (mut source, linked) =
            if self.is_program() { self.link_program(language)? } else { self.link_manifest(language)? };
        let explanation = self.take_explanation(&mut source);
        source.expect_entries(self.compile.warnings).map(|()| Loaded::new(source, explanation, linked))
    }

    /// The same for a program, whatever its file is called, and though it may have no entry points.
    pub fn load_program(&mut self, language: Language) -> Result<Loaded> {
        let (mut source, linked) = self.link_program(language)?;
        let explanation = self.take_explanation(&mut source);
        Ok(Loaded::new(source, explanation, linked))
    }

    /// The compiler puts it after the warnings.
    fn take_explanation(&self, source: &mut Source) -> String {
        source.warnings.pop_if(|_| self.compile.explain).unwrap_or_default()
    }

    fn link_program(&mut self, language: Language) -> Result<(Source, Linked)> {
        if self.library.is_some() {
            return Err(Error::new("a shared library goes with a manifest, not with a .fut file"));
        }
        let Self { path, compile, jit_only, python_path, .. } = self;
        if let Some(compiler) = compile.compiler.as_mut().filter(|it| it.components().count() > 1) {
            *compiler = absolute(compiler)?;
        }
        // Its folders of libraries and headers are found from it.
        compile.dispatch.symbols = compile.dispatch.symbols.as_deref().map(absolute).transpose()?;
        let snapshot = Snapshot::with(&self.texts)?;
        let (source, linked) = match (self.backend, &compile.compiler) {
            (None, None) => {
                jit::load(path, &snapshot, compile, &Policy { jit_only: *jit_only, python_path }, language)?
            }
            (backend, compiler) => {
                let source = cached::compile(path, &snapshot, backend.unwrap_or(Backend::Multicore), compile)?;
                let mut model = model_of(&source, language)?;
                if compiler.is_none() {
                    model.description.fingerprint = fingerprint_of_sources(&snapshot);
                }
                let linked = cached::link(model)?;
                (source, linked)
            }
        };
        (self.path, self.texts) = (Snapshot::key(path), snapshot.texts());
        Ok((source, linked))
    }

    fn link_manifest(&mut self, language: Language) -> Result<(Source, Linked)> {
        let CompileOptions { compiler, c_api, safe, entries, unoptimised, explain, .. } = &self.compile;
        if self.compile.dispatches()
            || compiler.is_some()
            || c_api.is_some()
            || *safe
            || !entries.is_empty()
            || !self.compile.differentiable.is_empty()
            || *unoptimised
            || *explain
        {
            let path = self.path.display();
            return Err(Error::new(format!(
                "{path} is read as a manifest, and the compiler's options need a .fut file"
            )));
        }
        if self.path.extension().is_some_and(|extension| extension == DLL_EXTENSION) {
            let path = self.path.display();
            return Err(Error::new(format!("{path} is a shared library; load its manifest, the .json file")));
        }
        let mut library = self.library.clone().or_else(|| prebuilt::beside(&self.path));
        let has_c = library.is_none() && self.path.with_extension("c").is_file();
        let options = SourceOptions { backend: self.backend, interface_only: !has_c, ..SourceOptions::default() };
        let mut source = Source::from_manifest(&self.path, &self.path, &options)?;
        let judge = |library: &PathBuf| age::judge(&source.manifest, &self.path, library, self.library.is_some());
        let age::Verdict { prefers_c, warning } = library.as_ref().map(judge).unwrap_or_default();
        if prefers_c {
            source.c = Some(CLibrary::find(&self.path, None, source.backend)?);
            library = None;
        }
        let linked = match &library {
            Some(library) => prebuilt::link(&source, library, language)?,
            None if source.c.is_some() => cached::link(model_of(&source, language)?)?,
            None => return Err(prebuilt::missing(&self.path)),
        };
        source.warnings = self.compile.warnings_to_show(warning.into_iter().collect());
        (self.path, self.library) = (absolute(&self.path)?, library.as_deref().map(absolute).transpose()?);
        Ok((source, linked))
    }
}

fn model_of(source: &Source, language: Language) -> Result<Model<'_>> {
    Model::new(source, language, &PackageOptions::default())
}

/// Our compiler lays out a type by the program's text alone, so a value opens on the JIT and on every back end.
fn fingerprint_of_sources(snapshot: &Snapshot) -> String {
    let mut texts: Vec<String> = snapshot.texts().into_values().collect();
    texts.sort();
    cache::key(texts.iter().map(String::as_str))
}

fn absolute(path: &Path) -> Result<PathBuf> {
    path::absolute(path).map_err(|cause| Error::io("read", path, &cause))
}

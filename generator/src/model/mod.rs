//! One resolved model of a library, with final names, from which every file is printed.

mod entries;
mod functions;
mod text;
mod types;

use std::io::BufWriter;
use std::sync::Arc;

use bindgen_fut_manifest::{Checked, Fault};
use bindgen_fut_runtime::description::{Description, Type, TypeId};
use sha2::{Digest, Sha256};

pub(crate) use self::functions::{CFunction, CParam, Owner, Returns};
use self::types::Resolver;
use crate::c::{CLibrary, Shim};
use crate::identity::Identity;
use crate::naming::{Convention, Scope};
use crate::source::invalid;
use crate::{Backend, Language, PackageOptions, Result, Source};

/// A library, as one host language will see it.
#[derive(Debug)]
pub(crate) struct Model<'s> {
    pub(crate) identity: Identity,
    pub(crate) description: Description,
    /// Begins each of the library's C symbols, and is that of no other library.
    pub(crate) prefix: String,
    /// The description knows each by its position.
    #[cfg_attr(not(feature = "jit"), expect(dead_code))]
    pub(crate) functions: Arc<Vec<CFunction<'s>>>,
    /// None for a package that is only an interface.
    pub(crate) shim: Option<Shim<'s>>,
    convention: &'static Convention,
}

/// The faults that show only once a manifest's types are compared by structure.
pub(crate) fn check(manifest: &Checked) -> Result<(), Vec<Fault>> {
    Resolver::resolve(manifest, Backend::C, None, Language::Rust.convention()).map(drop)
}

impl<'s> Model<'s> {
    /// The back end whose toolkit the library is built with.
    pub(crate) fn toolkit(&self) -> Backend {
        self.shim.as_ref().map_or(self.description.backend, Shim::toolkit)
    }

    pub(crate) fn new(source: &'s Source, language: Language, options: &PackageOptions) -> Result<Self> {
        let Source { path, manifest, backend, c, .. } = source;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let (identity, convention) = (Identity::new(language, options, &stem, *backend)?, language.convention());
        let module = identity.module.clone();
        let mut resolver =
            Resolver::resolve(manifest, *backend, c.as_ref(), convention).map_err(|it| invalid(path, &it))?;
        let entries = resolver.entries();
        let fingerprint = fingerprint(manifest, c.as_ref());
        let prefix = format!("bf_{module}_{}", &fingerprint[..8]);
        let Resolver { types, c_types, functions, .. } = resolver;
        let symbols = manifest.symbols.iter().flatten();
        let registered = symbols.filter(|(_, symbol)| symbol.registered).map(|(name, _)| name.clone()).collect();
        let mut description =
            Description { name: module, backend: *backend, fingerprint, types, c_types, entries, registered };
        let functions = Arc::new(functions);
        let shim = c.as_ref().map(|c| Shim::new(source, c, Arc::clone(&functions), &mut description)).transpose()?;
        Ok(Self { identity, description, prefix, functions, shim, convention })
    }

    pub(crate) fn ty(&self, ty: TypeId) -> &Type {
        &self.description.types[ty]
    }

    /// The types that have a class, with its name, in the order of those names.
    pub(crate) fn classes(&self) -> Vec<(TypeId, &str)> {
        let types = self.description.types.iter().enumerate();
        let mut classes: Vec<_> = types.filter_map(|(id, ty)| Some((id, ty.class.as_deref()?))).collect();
        classes.sort_by_key(|&(_, name)| name);
        classes
    }

    /// The scope of the module's classes, for a language that needs to add some of its own.
    pub(crate) fn class_scope(&self) -> Scope {
        let mut scope = self.convention.scope(self.convention.classes);
        let names = self.description.types.iter().flat_map(|ty| ty.class.iter().chain(&ty.aliases));
        scope.assign(names.map(|name| ("", name.clone())).collect());
        scope
    }

    /// The C symbol of the table that `Library::new` takes.
    pub(crate) fn api_symbol(&self) -> String {
        format!("{}_api", self.prefix)
    }

    /// The description, as `Library::new` takes it.
    pub(crate) fn description_json(&self) -> String {
        serde_json::to_string(&self.description).expect("a description is plain data") + "\n"
    }
}

fn fingerprint(manifest: &Checked, c: Option<&CLibrary>) -> String {
    let mut hasher = Sha256::new();
    serde_json::to_writer(BufWriter::new(&mut hasher), &**manifest).expect("a manifest came from JSON");
    for text in c.iter().flat_map(|c| c.ispc.iter().chain([&c.source])) {
        hasher.update(text.as_bytes());
    }
    hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

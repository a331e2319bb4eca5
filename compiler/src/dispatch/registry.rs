//! What is registered for one back end.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::signature::Signature;
use super::{Fallback, Options, Product, SymbolFallback, Vendor, file};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::Callee;
use crate::platform::Backend;
use crate::scalar::Scalar;
use crate::source::{Files, Sources};

/// The symbols that the options and the compiler know, with their implementations for one back end.
pub struct Registry {
    pub(super) backend: Backend,
    pub(super) symbols: BTreeMap<String, Symbol>,
    /// Whether the user has registered anything.
    pub(super) is_configured: bool,
}

#[derive(Default)]
pub(super) struct Symbol {
    /// None if only a policy names it.
    pub signature: Option<Signature>,
    pub fallback: Fallback,
    /// By the type of `t`, if the signature has one.
    pub providers: BTreeMap<Option<Scalar>, Provider>,
}

pub(super) enum Provider {
    /// With the name of its library.
    Blas(String),
    Own(Own),
}

/// A C function of the user's.
pub(super) struct Own {
    pub function: Arc<str>,
    pub needs: Arc<Needs>,
}

/// What it takes to link that.
pub(super) struct Needs {
    /// Its sources and the headers beside them, each by its path from the file of symbols.
    pub files: BTreeMap<PathBuf, String>,
    pub sources: Vec<PathBuf>,
    pub libraries: Vec<String>,
    pub library_folders: Vec<String>,
    pub include_folders: Vec<String>,
}

impl Symbol {
    pub fn is_registered(&self) -> bool {
        !self.providers.is_empty()
    }
}

impl Own {
    pub fn callee(&self, symbol: &str) -> Callee {
        Callee::C { symbol: symbol.into(), function: Arc::clone(&self.function) }
    }
}

impl Registry {
    /// The user's own functions take the place of a vendor's.
    pub fn new(options: &Options, backend: Backend, files: &dyn Files, sources: &mut Sources) -> Result<Self> {
        let known = |product: Product| {
            let signature = Some(Signature::parse(product.signature()).expect("our own signatures are valid"));
            let library = |vendor: &Vendor| match vendor {
                Vendor::Blas(library) => (!backend.is_gpu()).then(|| library.clone()),
                Vendor::Cublas => (backend == Backend::Cuda && product != Product::Dot).then(|| "cublas".to_owned()),
            };
            let blas =
                |library: String| [Scalar::F32, Scalar::F64].map(|it| (Some(it), Provider::Blas(library.clone())));
            let providers = options.vendors.iter().filter_map(library).flat_map(blas).collect();
            (product.name().to_owned(), Symbol { signature, providers, ..Symbol::default() })
        };
        let is_configured = !options.vendors.is_empty() || options.symbols.is_some();
        let mut registry = Self { backend, symbols: Product::ALL.map(known).into(), is_configured };
        if let Some(path) = &options.symbols {
            file::read(path, &mut registry, files, sources)?;
        }
        for SymbolFallback(name, fallback) in &options.fallbacks {
            registry.set_fallback(name, *fallback).map_err(|fault| Diagnostic::new(None, fault))?;
        }
        Ok(registry)
    }

    pub(super) fn set_fallback(&mut self, name: &str, fallback: Fallback) -> Result<(), String> {
        if fallback == Fallback::Builtin && Product::named(name).is_none() {
            return Err(format!("`{name}` can't fall back on `builtin`; only `gemm`, `gemv` and `dot` have kernels"));
        }
        self.symbols.entry(name.to_owned()).or_default().fallback = fallback;
        Ok(())
    }
}

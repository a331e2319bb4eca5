//! What the manifest says of symbols, and of the code that a library has to be linked with.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use bindgen_fut_manifest::{self as manifest, Link};

use super::registry::{Needs, Provider, Symbol};
use super::{Dispatcher, Fallback, Product};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{Callee, Program};
use crate::source::normalize;

impl Dispatcher<'_> {
    /// Fails if a use had nothing to run. Only what the finished program calls has to be linked.
    pub fn finish(self, program: &mut Program) -> Result<()> {
        self.refusal.map_or(Ok(()), Err)?;
        let (symbols, callees) = (&self.registry.symbols, program.callees());
        let is_plain = |name: &str, it: &Symbol| {
            Product::named(name).is_some() && !it.is_registered() && it.fallback == Fallback::Generic
        };
        let configured = symbols.iter().filter(|(name, it)| !is_plain(name, it)).map(|(name, _)| name);
        let vendor = if self.registry.backend.is_gpu() { "cublas" } else { "blas" };
        let describe =
            |name: &String| (name.clone(), described(symbols.get(name).unwrap_or(&Symbol::default()), vendor));
        program.symbols = configured.chain(&self.used).map(describe).collect();

        let (mut link, mut needs) = (Link::default(), Vec::new());
        for (name, symbol) in symbols {
            for (&element, provider) in &symbol.providers {
                match provider {
                    Provider::Own(own) if callees.contains(&own.callee(name)) => {
                        let signature = symbol.signature.as_ref().expect("what is registered has one");
                        let (function, prototype) =
                            (own.function.to_string(), signature.prototype(&own.function, element));
                        if link.functions.insert(function.clone(), prototype.clone()).is_some_and(|it| it != prototype)
                        {
                            return Err(Diagnostic::new(
                                None,
                                format!("`{function}` is registered with two signatures"),
                            ));
                        }
                        add(&mut link.defined, (!own.needs.sources.is_empty()).then_some(function));
                        needs.push(&*own.needs);
                    }
                    Provider::Blas(library) if callees.contains(&Callee::Blas) => link.blas = Some(library.clone()),
                    _ => {}
                }
            }
        }
        add_needs(&mut link, &needs);
        // A GPU's libraries are opened when the program runs.
        program.link = (!callees.is_empty() && !self.registry.backend.is_gpu()).then_some(link);
        Ok(())
    }
}

fn described(symbol: &Symbol, vendor: &str) -> manifest::Symbol {
    let name = |provider: &Provider| match provider {
        Provider::Blas(_) => vendor.to_owned(),
        Provider::Own(own) => own.function.to_string(),
    };
    let mut implementations = Vec::new();
    add(&mut implementations, symbol.providers.values().map(name));
    manifest::Symbol {
        registered: symbol.is_registered(),
        implementations,
        fallback: symbol.fallback.name().to_owned(),
        signature: symbol.signature.as_ref().map(|signature| signature.text.clone()),
        ..manifest::Symbol::default()
    }
}

/// A linker minds the order, so this keeps it.
fn add(list: &mut Vec<String>, items: impl IntoIterator<Item = String>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

fn add_needs(link: &mut Link, needs: &[&Needs]) {
    let files: BTreeMap<&PathBuf, &String> = needs.iter().flat_map(|it| &it.files).collect();
    // All go in one folder, deep enough that a path which climbs stays inside it, and they still find one another.
    let climbs = files.keys().map(|path| path.components().filter(|&part| part == Component::ParentDir).count());
    let depth = "_/".repeat(climbs.max().unwrap_or(0));
    let place = |path: &Path| {
        normalize(format!("{depth}{}", path.display()).trim_start_matches('/').as_ref()).display().to_string()
    };
    link.files = files.iter().map(|(path, &text)| (place(path), text.clone())).collect();
    for it in needs {
        add(&mut link.sources, it.sources.iter().map(|path| place(path)));
        add(&mut link.libraries, it.libraries.iter().cloned());
        add(&mut link.library_folders, it.library_folders.iter().cloned());
        add(&mut link.include_folders, it.include_folders.iter().cloned());
    }
    add(&mut link.libraries, link.blas.clone());
}

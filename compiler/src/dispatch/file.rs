//! The TOML file in which users register their own symbols.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use bindgen_fut_manifest::{is_folder, is_identifier, is_library_name, is_plain_path};
use serde::Deserialize;
use toml::Spanned;

use super::registry::{Needs, Own, Provider, Registry};
use super::signature::Signature;
use super::{Fallback, Product};
use crate::diagnostic::{Diagnostic, Result};
use crate::platform::Backend;
use crate::scalar::Scalar;
use crate::source::{FileId, Files, Sources, Span, normalize};

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table for a symbol")]
struct SymbolTable {
    signature: Option<Text>,
    fallback: Option<Spanned<Fallback>>,
    cpu: Option<Spanned<Implementation>>,
    c: Option<Spanned<Implementation>>,
    multicore: Option<Spanned<Implementation>>,
    gpu: Option<Spanned<Implementation>>,
    opencl: Option<Spanned<Implementation>>,
    cuda: Option<Spanned<Implementation>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with a `function`")]
struct Implementation {
    function: Option<Text>,
    functions: BTreeMap<Text, Text>,
    sources: Vec<Text>,
    libraries: Vec<Text>,
    library_folders: Vec<Text>,
    include_folders: Vec<Text>,
}

struct Reader<'a> {
    file: FileId,
    folder: &'a Path,
    files: &'a dyn Files,
    sources: &'a mut Sources,
}

/// Adds what the file has for the registry's back end. It and the C files become part of `sources`.
pub(super) fn read(path: &Path, registry: &mut Registry, files: &dyn Files, sources: &mut Sources) -> Result<()> {
    let text = files.read(path).map_err(|cause| Diagnostic::new(None, cause))?;
    let parsed = toml::from_str::<BTreeMap<Text, SymbolTable>>(&text);
    let file = sources.add(path.to_owned(), path.display().to_string(), text, false);
    let mut reader = Reader { file, folder: path.parent().unwrap_or(path), files, sources };
    let tables = parsed.map_err(|error| reader.fault(error.span().unwrap_or_default(), error.message().trim_end()))?;
    tables.iter().try_for_each(|(name, table)| reader.symbol(name, table, registry))
}

impl Reader<'_> {
    fn fault(&self, at: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Span { file: self.file, start: at.start as u32, end: at.end as u32 }, message)
    }

    fn symbol(&mut self, name: &Text, table: &SymbolTable, registry: &mut Registry) -> Result<()> {
        let SymbolTable { signature, fallback, cpu, c, multicore, gpu, opencl, cuda } = table;
        let signature = match (signature, Product::named(name.as_ref())) {
            (Some(text), None) => Signature::parse(text.as_ref()).map_err(|fault| self.fault(text.span(), fault))?,
            (None, Some(_)) => registry.symbols[name.as_ref()].signature.clone().expect("a product has one"),
            (Some(text), Some(it)) => {
                return Err(
                    self.fault(text.span(), format!("`{}` has its own signature, `{}`", it.name(), it.signature()))
                );
            }
            (None, None) => return Err(self.fault(name.span(), format!("`{name}` needs a `signature`"))),
        };
        if let Some(fallback) = fallback {
            registry.set_fallback(name.as_ref(), *fallback.as_ref()).map_err(|it| self.fault(fallback.span(), it))?;
        }
        for implementation in [cpu, c, multicore, gpu, opencl, cuda].into_iter().flatten() {
            self.functions(implementation, &signature)?;
        }
        let own = match registry.backend {
            Backend::C => c.as_ref().or(cpu.as_ref()),
            Backend::Multicore => multicore.as_ref().or(cpu.as_ref()),
            Backend::OpenCl | Backend::Cuda => None,
        };
        let symbol = registry.symbols.entry(name.as_ref().clone()).or_default();
        if let Some(implementation) = own {
            let needs = Arc::new(self.needs(implementation.as_ref())?);
            if needs.sources.is_empty() && needs.libraries.is_empty() {
                return Err(self.fault(implementation.span(), "name the `sources` or `libraries` that provide this"));
            }
            for (element, function) in self.functions(implementation, &signature)? {
                symbol.providers.insert(element, Provider::Own(Own { function, needs: Arc::clone(&needs) }));
            }
        }
        symbol.signature = Some(signature);
        Ok(())
    }

    /// By the type of `t`.
    fn functions(
        &self,
        table: &Spanned<Implementation>,
        signature: &Signature,
    ) -> Result<Vec<(Option<Scalar>, Arc<str>)>> {
        let function = |name: &Text| match name.as_ref() {
            it if !is_identifier(it) => Err(self.fault(name.span(), format!("{it:?} is not the name of a C function"))),
            it if it.starts_with("fut_") || it.starts_with("futhark_") || it.starts_with("bf_") => {
                Err(self.fault(name.span(), "names that begin with `fut_`, `futhark_` or `bf_` are the library's own"))
            }
            it => Ok(Arc::from(it.as_str())),
        };
        let for_type = |(ty, name): (&Text, &Text)| {
            let element = Scalar::from_name(ty.as_ref()).filter(|&it| it != Scalar::Bool);
            let element = element.ok_or_else(|| self.fault(ty.span(), format!("`{ty}` is not a type of number")))?;
            Ok((Some(element), function(name)?))
        };
        let Implementation { function: only, functions, .. } = table.as_ref();
        match (signature.is_generic(), only, functions.is_empty()) {
            (false, Some(name), true) => Ok(vec![(None, function(name)?)]),
            (true, None, false) => functions.iter().map(for_type).collect(),
            (false, ..) => Err(self.fault(table.span(), "name one C function, as in `function = \"smooth\"`")),
            (true, ..) => {
                Err(self.fault(table.span(), "name a C function for each `t`, as in `functions.f32 = \"my_sgemm\"`"))
            }
        }
    }

    fn needs(&mut self, table: &Implementation) -> Result<Needs> {
        let library = |name: &Text| match is_library_name(name.as_ref()) {
            true => Ok(name.as_ref().clone()),
            false => Err(self
                .fault(name.span(), "this is not a library's name")
                .hint("for `lib/libfast.so`, write `libraries = [\"fast\"]` and `library_folders = [\"lib\"]`")),
        };
        let folder = |name: &Text| {
            let path = path::absolute(self.folder.join(name.as_ref()).join(".")).map(|it| PathBuf::from_iter(&it));
            let path = path.ok().and_then(|it| it.into_os_string().into_string().ok()).filter(|it| is_folder(it));
            path.ok_or_else(|| {
                self.fault(name.span(), "a linker needs a folder's whole path to be text with no `:` or `$`")
            })
        };
        let mut needs = Needs {
            files: BTreeMap::new(),
            sources: table.sources.iter().map(|name| normalize(name.as_ref().as_ref())).collect(),
            libraries: table.libraries.iter().map(library).collect::<Result<_>>()?,
            library_folders: table.library_folders.iter().map(folder).collect::<Result<_>>()?,
            include_folders: table.include_folders.iter().map(folder).collect::<Result<_>>()?,
        };
        for (name, path) in table.sources.iter().zip(&needs.sources) {
            if path.extension().is_none_or(|extension| extension != "c") || !has_plain_names(path) {
                let fault =
                    self.fault(name.span(), "a source is a `.c` file, with no quotes or backslashes in its path");
                return Err(fault.hint("the headers that it includes are found by themselves"));
            }
            self.add_file(path, &mut needs.files).map_err(|cause| self.fault(name.span(), cause))?;
        }
        Ok(needs)
    }

    /// Also adds the headers that it includes. One that isn't beside it is left for the C compiler to find.
    fn add_file(&mut self, path: &Path, found: &mut BTreeMap<PathBuf, String>) -> Result<(), String> {
        if found.contains_key(path) {
            return Ok(());
        }
        // The folder may be a link, so only the disk knows its parent.
        let place = self.folder.join(path);
        let text = self.files.read(&place)?;
        let included = |line: &str| {
            let name = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?.trim_start();
            let (name, _) = name.strip_prefix('"')?.split_once('"')?;
            Some(normalize(&path.with_file_name(name)))
                .filter(|it| Path::new(name).is_relative() && has_plain_names(it))
        };
        let is_beside = |header: &PathBuf| self.files.has(&self.folder.join(header));
        let headers: Vec<PathBuf> = text.lines().filter_map(included).filter(is_beside).collect();
        self.sources.add(place, path.display().to_string(), text.clone(), false);
        found.insert(path.to_owned(), text);
        headers.iter().try_for_each(|header| self.add_file(header, found))
    }
}

fn has_plain_names(path: &Path) -> bool {
    let mut names = path.components().filter(|part| matches!(part, path::Component::Normal(_)));
    names.all(|name| name.as_os_str().to_str().is_some_and(is_plain_path))
}

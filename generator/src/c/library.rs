//! Finding and reading a manifest's C files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::scan;
use crate::input::read_text;
use crate::{Backend, Error, Result};

/// The C files of a library.
#[derive(Debug)]
pub(crate) struct CLibrary {
    /// Those of the source, the header and any ISPC kernels, in that order.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) source: Arc<String>,
    pub(crate) header: String,
    pub(crate) ispc: Option<Arc<String>>,
    structs: OnceLock<HashMap<String, Vec<String>>>,
}

impl CLibrary {
    /// Reads the files at `chosen`, else those with the manifest's stem, else the only pair in its folder.
    pub(crate) fn find(manifest: &Path, chosen: Option<&Path>, backend: Backend) -> Result<Self> {
        let source_path = chosen.map_or_else(|| locate(manifest), |path| Ok(path.to_owned()))?;
        let mut paths = vec![source_path.clone(), source_path.with_extension("h")];
        paths.extend((backend == Backend::Ispc).then(|| source_path.with_extension("kernels.ispc")));
        if let Some(missing) = paths.iter().find(|path| !path.is_file()) {
            return Err(Error::new(format!(
                "{} is missing. It comes with the manifest, from `futhark {} --library`: compile the program again, \
                 name the .c file with --c-file, or pass --interface-only for a package that only type-checks",
                missing.display(),
                backend.name()
            )));
        }
        let read = |path: &PathBuf| read_text(path, u64::MAX);
        let (source, header, ispc) = (read(&paths[0])?, read(&paths[1])?, paths.get(2).map(read).transpose()?);
        Ok(Self { paths, source: source.into(), header, ispc: ispc.map(Arc::new), structs: OnceLock::new() })
    }

    /// The members of a private struct, such as `bool v0`.
    pub(crate) fn members(&self, tag: &str) -> Option<&[String]> {
        self.structs.get_or_init(|| scan::structs(&self.source)).get(tag).map(Vec::as_slice)
    }
}

fn locate(manifest: &Path) -> Result<PathBuf> {
    let own = manifest.with_extension("c");
    if own.exists() || own.with_extension("h").exists() {
        return Ok(own);
    }
    let folder = manifest.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let files = folder.read_dir().map_err(|cause| Error::io("list", folder, &cause))?.flatten().map(|it| it.path());
    let is_pair = |path: &PathBuf| path.extension().is_some_and(|it| it == "c") && path.with_extension("h").is_file();
    let mut pairs: Vec<PathBuf> = files.filter(is_pair).collect();
    pairs.sort();
    match &pairs[..] {
        [] => Ok(own),
        [only] => Ok(only.clone()),
        [first, second, ..] => Err(Error::new(format!(
            "{} is missing, and there are several other libraries beside the manifest, such as {} and {}; name the \
             right one with --c-file",
            own.display(),
            first.display(),
            second.display()
        ))),
    }
}

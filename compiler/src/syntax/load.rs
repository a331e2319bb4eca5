//! Finds a program's files by following its imports.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::ast;
use super::parser::{self, Import};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::{FileId, Files, Sources, Span, normalize};

/// The folder in which programs see our own files.
const PRELUDE_FOLDER: &str = "/prelude";

const INTRINSICS: &str = include_str!("../../prelude/intrinsics.fut");

const PRELUDE: [(&str, &str); 7] = [
    ("/prelude/prelude.fut", include_str!("../../prelude/prelude.fut")),
    ("/prelude/ad.fut", include_str!("../../prelude/ad.fut")),
    ("/prelude/array.fut", include_str!("../../prelude/array.fut")),
    ("/prelude/functional.fut", include_str!("../../prelude/functional.fut")),
    ("/prelude/math.fut", include_str!("../../prelude/math.fut")),
    ("/prelude/soacs.fut", include_str!("../../prelude/soacs.fut")),
    ("/prelude/zip.fut", include_str!("../../prelude/zip.fut")),
];

/// Reads and parses the prelude, the file at `main`, and all that they import.
pub fn load(main: &Path, files: &dyn Files, sources: &mut Sources) -> Result<ast::Program> {
    let path = Path::new(PRELUDE_FOLDER).join("intrinsics.fut");
    let id = sources.add(path.clone(), slashed(&path), INTRINSICS.to_owned(), true);
    let intrinsics = parser::parse_specs(id, INTRINSICS)?;

    let mut loader = Loader { files, sources, seen: FxHashMap::default(), loaded: Vec::new() };
    let (path, text) = PRELUDE[0];
    let prelude = loader.add(Place { path: path.into(), name: path.into(), in_prelude: true }, text.to_owned())?;

    let text = files.read(main).map_err(|cause| Diagnostic::new(None, cause))?;
    let name = main.file_name().map_or_else(PathBuf::new, PathBuf::from);
    loader.add(Place { path: main.to_owned(), name, in_prelude: false }, text)?;
    Ok(ast::Program { intrinsics, files: loader.loaded, prelude })
}

/// Where a file is.
struct Place {
    path: PathBuf,
    /// From the main file's folder.
    name: PathBuf,
    in_prelude: bool,
}

enum State {
    /// It is waiting for the import at this span.
    Importing(Span),
    Loaded(FileId),
}

struct Loader<'a> {
    files: &'a dyn Files,
    sources: &'a mut Sources,
    seen: FxHashMap<(PathBuf, bool), State>,
    loaded: Vec<ast::File>,
}

impl Loader<'_> {
    fn add(&mut self, place: Place, text: String) -> Result<FileId> {
        if u32::try_from(text.len()).is_err() {
            return Err(Diagnostic::new(None, format!("{} is over the limit of 4 GiB", place.path.display())));
        }
        let id = self.sources.add(place.path.clone(), slashed(&place.name), text, place.in_prelude);
        let (declarations, written) = parser::parse_file(id, &self.sources.file(id).text)?;
        let key = (normalize(&place.path), place.in_prelude);
        let mut imports = Vec::new();
        for import in &written {
            self.seen.insert(key.clone(), State::Importing(import.span));
            imports.push(self.import(&place, import)?);
        }
        self.seen.insert(key, State::Loaded(id));
        self.loaded.push(ast::File { id, declarations, imports });
        Ok(id)
    }

    fn import(&mut self, from: &Place, import: &Import) -> Result<FileId> {
        let file = format!("{}.fut", import.path);
        let beside = |path: &Path| normalize(&path.parent().unwrap_or(path).join(&file));
        let in_prelude = from.in_prelude || Path::new(&file).starts_with(PRELUDE_FOLDER);
        let place = Place { path: beside(&from.path), name: beside(&from.name), in_prelude };
        let shown = import.path.escape_debug();
        match self.seen.get(&(place.path.clone(), in_prelude)) {
            Some(State::Loaded(id)) => return Ok(*id),
            Some(State::Importing(first)) => {
                let error = Diagnostic::new(import.span, format!("importing \"{shown}\" makes a cycle"));
                return Err(if *first == import.span { error } else { error.related(*first, "the cycle starts here") });
            }
            None => {}
        }
        let files = if in_prelude { &PRELUDE } else { self.files };
        let text = files.read(&place.path).map_err(|cause| {
            let error = Diagnostic::new(import.span, format!("can't import \"{shown}\": {cause}"));
            if import.path.ends_with(".fut") {
                error.hint("leave out `.fut`")
            } else if import.path.split('/').any(|part| part == "lib") {
                error.hint("if this is a package, `futhark pkg sync` puts it in `lib/`")
            } else {
                error
            }
        })?;
        self.add(place, text)
    }
}

/// A path as text that is the same on every system.
fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

//! The checks of what a library asks to be linked with. All of it ends up in paths, commands and C.

use crate::{Fault, JsonPath, Link, is_identifier};

/// Whether `-l` can take it.
pub fn is_library_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.".contains(c))
}

/// Whether it is a whole path that a list of folders to search can hold.
pub fn is_folder(path: &str) -> bool {
    path.starts_with('/') && !path.contains(|c: char| c.is_control() || ":$".contains(c))
}

/// Whether it is a path that stays inside its folder, and that `#include` can take.
pub fn is_plain_path(path: &str) -> bool {
    // Two question marks could begin a trigraph.
    let is_text = !path.contains(|c: char| c.is_control() || "\"\\".contains(c)) && !path.contains("??");
    is_text && path.split('/').all(|name| !matches!(name, "" | "." | ".."))
}

fn is_prototype_of(function: &str, text: &str) -> bool {
    let params = text.strip_prefix(&format!("int {function}(")).and_then(|rest| rest.strip_suffix(");"));
    params.is_some_and(|params| params.chars().all(|c| c.is_ascii_alphanumeric() || "_ *,".contains(c)))
}

pub(crate) fn faults(link: &Link) -> Vec<Fault> {
    let Link { functions, defined, blas, libraries, library_folders, include_folders, files, sources, .. } = link;
    let mut faults = Vec::new();
    let mut check = |key, items: Vec<&String>, is_valid: &dyn Fn(&str) -> bool, wanted: &str| {
        let fault = |item| JsonPath::root().key("link").key(key).fault(format!("{item:?} is not {wanted}"));
        faults.extend(items.into_iter().filter(|item| !is_valid(item)).map(fault));
    };
    let (folder, is_declared) =
        ("a folder's whole path, with no `:` or `$`", |it: &str| is_prototype_of(it, &functions[it]));
    check(
        "functions",
        functions.keys().collect(),
        &|it| is_identifier(it) && is_declared(it),
        "a C name with its prototype",
    );
    check("defined", defined.iter().collect(), &|it| functions.contains_key(it), "one of `functions`");
    check("blas", blas.iter().collect(), &|it| libraries.iter().any(|library| library == it), "one of `libraries`");
    check("libraries", libraries.iter().collect(), &is_library_name, "a library's name");
    check("library_folders", library_folders.iter().collect(), &is_folder, folder);
    check("include_folders", include_folders.iter().collect(), &is_folder, folder);
    check("files", files.keys().collect(), &is_plain_path, "a plain path inside one folder");
    check("sources", sources.iter().collect(), &|it| files.contains_key(it), "one of `files`");
    faults
}

//! The user's own C, as a manifest carries it, wrapped so that it compiles beside the library.

use askama::Template;
use bindgen_fut_manifest::Link;

use crate::Result;
use crate::files::Files;
use crate::native_build::Foreign;

/// Defines the symbol `TABLE`: the address of each of the user's functions, in the order of their names.
pub(crate) const TABLE_FILE: &str = "c/foreign_table.c";
pub(crate) const TABLE: &str = "bf_foreign_table";

#[derive(Template)]
#[template(path = "c/foreign.c")]
struct WrapperFile<'a> {
    link: &'a Link,
    prefix: &'a str,
    /// None for the table.
    source: Option<&'a str>,
}

/// What goes in the folder `c` for it.
pub(crate) fn files(link: &Link, prefix: &str) -> Result<Files> {
    let mut files = Files::new();
    files.extend(link.files.iter().map(|(path, text)| (format!("c/foreign/{path}"), text.clone())));
    let sources = link.sources.iter().enumerate().map(|(at, it)| (format!("c/{}", Foreign::file(at)), Some(&**it)));
    for (path, source) in sources.chain(link.functions.keys().next().map(|_| (TABLE_FILE.to_owned(), None))) {
        files.insert(path, WrapperFile { link, prefix, source }.render()? + "\n");
    }
    Ok(files)
}

/// How to build those files.
pub(crate) fn recipe(link: Option<&Link>) -> Foreign {
    link.map_or_else(Foreign::default, |link| Foreign {
        sources: link.sources.len(),
        libraries: link.libraries.clone(),
        library_folders: link.library_folders.clone(),
        include_folders: link.include_folders.clone(),
    })
}

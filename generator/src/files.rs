//! The files of a package, in memory.

use std::collections::{BTreeMap, btree_map};
use std::sync::Arc;

/// The text of each file, by its relative path. Text is shared, since a library's C may be very long.
#[derive(Clone, Debug, Default)]
pub(crate) struct Files(BTreeMap<String, Arc<String>>);

impl Files {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn insert(&mut self, path: String, text: impl Into<Arc<String>>) {
        self.0.insert(path, text.into());
    }

    pub(crate) fn extend(&mut self, files: impl IntoIterator<Item = (String, impl Into<Arc<String>>)>) {
        files.into_iter().for_each(|(path, text)| self.insert(path, text));
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|path, _| keep(path));
    }

    pub(crate) fn contains(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }
}

impl<const N: usize> From<[(String, String); N]> for Files {
    fn from(files: [(String, String); N]) -> Self {
        Self(files.map(|(path, text)| (path, text.into())).into())
    }
}

impl IntoIterator for Files {
    type Item = (String, Arc<String>);
    type IntoIter = btree_map::IntoIter<String, Arc<String>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

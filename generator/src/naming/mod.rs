//! From Futhark's names to a host language's. `docs/names.md` gives the rules.

mod classes;
mod scope;
mod words;

pub(crate) use classes::name_classes;
pub(crate) use scope::Scope;
pub(crate) use words::Case;

/// How one language spells things. A released list of reserved names never grows.
#[derive(Debug)]
pub(crate) struct Convention {
    /// The case of entries, parameters and fields. Classes are always [`Case::Pascal`].
    pub(crate) case: Case,
    /// The case of a sum's variants, or none if they are strings and keep Futhark's spelling.
    pub(crate) variant_case: Option<Case>,
    /// Words that are never names. `futhark` is one in every language.
    pub(crate) keywords: &'static [&'static str],
    /// Names that a package can't take, because the language or our own dependencies have them.
    pub(crate) packages: &'static [&'static str],
    /// The members of the module and of a context.
    pub(crate) entries: &'static [&'static str],
    /// Names that a parameter can't take.
    pub(crate) params: &'static [&'static str],
    /// The module's own classes.
    pub(crate) classes: &'static [&'static str],
    /// The members of a plain record.
    pub(crate) plain_fields: &'static [&'static str],
    /// The members of a record handle.
    pub(crate) handle_fields: &'static [&'static str],
    /// The members of an array of records.
    pub(crate) columns: &'static [&'static str],
    /// The members of a sum.
    pub(crate) variants: &'static [&'static str],
}

impl Convention {
    /// A scope in which keywords and `reserved` are taken.
    pub(crate) fn scope(&self, reserved: &'static [&'static str]) -> Scope {
        Scope::new(self.keywords, reserved)
    }

    /// Whether the language or our own dependencies have a module of this name.
    pub(crate) fn has_module(&self, name: &str) -> bool {
        self.keywords.contains(&name) || self.packages.contains(&name)
    }

    /// A name for a module, made from any text.
    pub(crate) fn module_name(&self, text: &str) -> String {
        let name = words::package_name(text);
        if self.has_module(&name) { name + "_futhark" } else { name }
    }
}

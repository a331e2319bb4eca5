//! What a package is called and says of itself, in the spelling of its ecosystem.

mod name;
mod version;

pub(crate) use self::name::underscored;
use crate::{Backend, Error, Language, Result};

/// What to call a package.
#[derive(Clone, Debug, Default)]
pub struct PackageOptions {
    /// The name that it is installed under, instead of one made from the file's.
    pub name: Option<String>,
    /// The name that Python or Rust code imports, instead of one made from `name`.
    pub module: Option<String>,
    /// Its version, as SemVer or PEP 440 spells it, instead of 0.1.0.
    pub version: Option<String>,
    /// What it is for, in a line.
    pub description: Option<String>,
}

impl PackageOptions {
    /// Sets only the name.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..Self::default() }
    }
}

/// Checked [`PackageOptions`]. Only the description may need escaping.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) name: String,
    pub(crate) module: String,
    pub(crate) version: String,
    /// One line, with no control characters.
    pub(crate) description: String,
}

impl Identity {
    /// `stem` is that of the library's file.
    pub(crate) fn new(language: Language, options: &PackageOptions, stem: &str, backend: Backend) -> Result<Self> {
        let (name, module) = name::choose(language, options.name.as_deref(), options.module.as_deref(), stem)?;
        let version = version::spell(language, options.version.as_deref().unwrap_or("0.1.0"))?;
        let description = match &options.description {
            Some(text) => one_line(text)?,
            None => format!("The Futhark library {module}, on the {} back end", backend.name()),
        };
        Ok(Self { name, module, version, description })
    }

    /// The description as a string of JSON or TOML, which agree on text with no control characters.
    pub(crate) fn quoted_description(&self) -> String {
        serde_json::Value::from(self.description.as_str()).to_string()
    }
}

/// A line break would start another field of a wheel's metadata.
fn one_line(text: &str) -> Result<String> {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.chars().find(|c| c.is_control()) {
        Some(control) => Err(Error::new(format!("the description has the control character {control:?}"))),
        None if line.is_empty() => Err(Error::new("the description is empty")),
        None => Ok(line),
    }
}

//! The names of a package and of its module.

use crate::{Error, Language, Result};

/// Gives both names, from those that the user chose or else from the file's stem.
pub(super) fn choose(
    language: Language,
    name: Option<&str>,
    module: Option<&str>,
    stem: &str,
) -> Result<(String, String)> {
    if let Some(name) = name {
        check_name(language, name).map_err(|rule| Error::new(format!("{name:?} can't name a package: {rule}")))?;
    }
    let module = match (language, name, module) {
        (Language::Node, _, Some(_)) => {
            return Err(Error::new("Node imports a package by its --name, so leave out --module"));
        }
        (_, _, Some(module)) => {
            check_module(language, module)
                .map_err(|rule| Error::new(format!("{module:?} can't name a module: {rule}")))?;
            module.to_owned()
        }
        (_, None, None) => language.convention().module_name(stem),
        // This name is only for messages and C symbols.
        (Language::Node, Some(name), None) => {
            language.convention().module_name(name.rsplit('/').next().unwrap_or(name))
        }
        (_, Some(name), None) => {
            let module = underscored(name);
            let refusal =
                |rule| format!("{name:?} can't name a package's module too: {rule}; choose one with --module");
            check_module(language, &module).map_err(|rule| Error::new(refusal(rule)))?;
            module
        }
    };
    Ok((name.map_or_else(|| module.clone(), str::to_owned), module))
}

/// The form in which PyPI and crates.io compare names, and which a wheel's files have.
pub(crate) fn underscored(name: &str) -> String {
    let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

/// Whether `text` begins and ends with a letter or digit, and has only those and `punctuation`.
fn is_words(text: &str, punctuation: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || punctuation.contains(c))
}

const TAKEN: &str = "the language uses that name";

fn check_name(language: Language, name: &str) -> Result<(), &'static str> {
    let (well_formed, rule) = match language {
        Language::Rust => (
            name.len() <= 64 && is_words(name, "-_") && name.starts_with(|c: char| c.is_ascii_alphabetic()),
            "use up to 64 letters, digits, `-` and `_`; start with a letter, and end with a letter or digit",
        ),
        // The name of a wheel's file must have room for the version and the tags.
        Language::Python => (
            name.len() <= 128 && is_words(name, "-_."),
            "use up to 128 letters, digits, `-`, `_` and `.`; start and end with a letter or digit",
        ),
        Language::Node => {
            let scoped = name.strip_prefix('@').and_then(|rest| rest.split_once('/'));
            let parts = scoped.map_or_else(|| vec![name], |(scope, name)| vec![scope, name]);
            (
                name.len() <= 214 && parts.iter().all(|it| is_words(it, "-_.")) && name == name.to_ascii_lowercase(),
                "use NAME or @SCOPE/NAME, of up to 214 lower-case letters, digits, `-`, `_` and `.`; start and end each \
                 part with a letter or digit",
            )
        }
    };
    let compared = if language == Language::Node { name.to_owned() } else { underscored(name) };
    match well_formed {
        false => Err(rule),
        true if language.convention().packages.contains(&compared.as_str()) => Err(TAKEN),
        true => Ok(()),
    }
}

fn check_module(language: Language, module: &str) -> Result<(), &'static str> {
    if !is_words(module, "_")
        || !module.starts_with(|c: char| c.is_ascii_lowercase())
        || module != module.to_ascii_lowercase()
    {
        return Err("use lower-case letters, digits and `_`; start with a letter, and end with a letter or digit");
    }
    if language.convention().has_module(module) { Err(TAKEN) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language::{Node, Python, Rust};

    #[test]
    fn a_module_is_named_after_its_package_unless_it_is_chosen() {
        for (language, name, module, expected) in [
            (Python, Some("Acme.Fast-Sim"), None, ("Acme.Fast-Sim", "acme_fast_sim")),
            (Python, Some("3d-sim"), Some("sim"), ("3d-sim", "sim")),
            (Python, None, Some("sim"), ("sim", "sim")),
            (Python, None, None, ("json_futhark", "json_futhark")),
            (Rust, Some("fast-sim"), None, ("fast-sim", "fast_sim")),
            (Node, Some("@acme/fs"), None, ("@acme/fs", "fs_futhark")),
            (Node, Some("sim.js"), None, ("sim.js", "sim_js")),
        ] {
            let (name, module) = choose(language, name, module, "json").unwrap();
            assert_eq!((name.as_str(), module.as_str()), expected);
        }
    }

    #[test]
    fn each_ecosystem_refuses_what_it_could_not_install() {
        let long = "a".repeat(215);
        let refused: [(_, &[&str]); 3] = [
            (Rust, &["a.b", "3d", "@a/b", "std", "fn", "proc-macro"]),
            (Python, &["3d", "@a/b", "a-", "NumPy", "json", "lambda"]),
            (Node, &["Sim", "a/b", "@a", "@/b", "@a/", "@a/b/c", "@a/../b", ".a", "_a", "fs"]),
        ];
        for (language, names) in refused {
            for name in names.iter().chain(&["", "a b", "é", "a\"", "a\n", &long]) {
                assert!(choose(language, Some(name), None, "sim").is_err(), "{name:?} in {language:?}");
            }
        }
        for (language, module) in [(Python, "a.b"), (Python, "Sim"), (Python, "os"), (Rust, "a-b"), (Node, "sim")] {
            assert!(choose(language, None, Some(module), "sim").is_err(), "{module:?} in {language:?}");
        }
    }
}

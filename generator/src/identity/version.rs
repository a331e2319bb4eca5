//! Versions. Python's are PEP 440's and the others' are SemVer's, and either spelling is taken where both mean the same.

use pep440_rs::PrereleaseKind;

use crate::{Error, Language, Result};

/// npm keeps the numbers as doubles.
const MAX_NUMBER: u64 = (1 << 53) - 1;

pub(super) fn spell(language: Language, text: &str) -> Result<String> {
    let spelled = if language == Language::Python { for_python(text) } else { for_cargo_and_npm(text) };
    spelled
        .map_err(|rule| Error::new(format!("{text:?} can't be the version of a {} package: {rule}", language.name())))
}

fn for_python(text: &str) -> Result<String, &'static str> {
    let version: pep440_rs::Version =
        text.parse().map_err(|_| "PEP 440 has versions such as 1.2.0, 1.2.0rc1, 1.2.0.dev3 and 1.2.0+local")?;
    if version.is_post() && semver::Version::parse(text).is_ok_and(|it| !it.pre.is_empty()) {
        return Err(
            "it comes before its release in SemVer but after it in PEP 440; write `.dev1` or `.post1` at its end",
        );
    }
    Ok(version.to_string())
}

fn for_cargo_and_npm(text: &str) -> Result<String, &'static str> {
    let version = semver::Version::parse(text).ok().or_else(|| from_pep_440(text));
    let version = version.ok_or("SemVer has versions such as 1.2.0, 1.2.0-rc.1 and 1.2.0+build")?;
    if [version.major, version.minor, version.patch].iter().any(|&number| number > MAX_NUMBER) {
        return Err("a number in it is too large");
    }
    Ok(version.to_string())
}

/// SemVer has no epochs or post-releases, and would sort a `dev` release after a beta.
fn from_pep_440(text: &str) -> Option<semver::Version> {
    let version: pep440_rs::Version = text.parse().ok()?;
    if version.epoch() != 0 || version.is_post() || version.is_dev() || version.release().len() > 3 {
        return None;
    }
    let number = |at: usize| version.release().get(at).copied().unwrap_or(0);
    let mut spelled = semver::Version::new(number(0), number(1), number(2));
    if let Some(pre) = version.pre() {
        let kind = match pre.kind {
            PrereleaseKind::Alpha => "alpha",
            PrereleaseKind::Beta => "beta",
            PrereleaseKind::Rc => "rc",
        };
        spelled.pre = format!("{kind}.{}", pre.number).parse().ok()?;
    }
    spelled.build = version.local().iter().map(ToString::to_string).collect::<Vec<_>>().join(".").parse().ok()?;
    Some(spelled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_taken_where_it_means_the_same() {
        for (text, python, semver) in [
            ("1.2.3", Some("1.2.3"), Some("1.2.3")),
            ("v1.02", Some("1.2"), Some("1.2.0")),
            ("1.2.0-rc.1", Some("1.2.0rc1"), Some("1.2.0-rc.1")),
            ("1.2b3", Some("1.2b3"), Some("1.2.0-beta.3")),
            ("1.2.0-alpha+Git-7", Some("1.2.0a0+git.7"), Some("1.2.0-alpha+Git-7")),
            ("1.2a1+git.7", Some("1.2a1+git.7"), Some("1.2.0-alpha.1+git.7")),
            ("1.2.0-nightly", None, Some("1.2.0-nightly")),
            ("1.2.0-1", None, Some("1.2.0-1")),
            ("1.2.0.post1", Some("1.2.0.post1"), None),
            ("1.2.0.dev1", Some("1.2.0.dev1"), None),
            ("2!1.0", Some("2!1.0"), None),
            ("1.2.3.4", Some("1.2.3.4"), None),
            ("9007199254740992.0.0", Some("9007199254740992.0.0"), None),
            ("1.*", None, None),
            ("1.0\"", None, None),
            ("", None, None),
        ] {
            let [for_python, for_node] = [Language::Python, Language::Node].map(|it| spell(it, text).ok());
            assert_eq!((for_python.as_deref(), for_node.as_deref()), (python, semver), "{text}");
        }
    }
}

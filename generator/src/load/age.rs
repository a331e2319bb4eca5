//! Whether a shared library may be from before its program was last compiled, and what to run then.

use std::fs;
use std::path::Path;
use std::time::Duration;

use bindgen_fut_manifest::{Fingerprint, Manifest};

use super::c_compiler::CCompiler;

/// Files that were copied or unpacked together differ by less.
const SLACK: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Verdict {
    /// Whether to compile the C beside the manifest, and leave the library alone.
    pub(super) prefers_c: bool,
    pub(super) warning: Option<String>,
}

/// `is_named` if the user chose the library, which was otherwise found beside the manifest at `path`.
pub(super) fn judge(manifest: &Manifest, path: &Path, library: &Path, is_named: bool) -> Verdict {
    let Some(lag) = lag(library, path) else { return Verdict::default() };
    let fingerprint_of = |file: &Path| Fingerprint::find(&fs::read(file).ok()?);
    let (fingerprint, c) = (fingerprint_of(library), path.with_extension("c"));
    // The library of another manifest is about to be refused, and one that was built from this very C is up to date.
    if fingerprint.is_some_and(|it| !it.is_of(manifest) || fingerprint_of(&c) == Some(it)) {
        return Verdict::default();
    }
    let is_safe_choice = is_named && fingerprint.is_some();
    let prefers_c = !is_safe_choice && c.is_file() && c.with_extension("h").is_file() && CCompiler::of_user().exists();
    let consequence = match (prefers_c, fingerprint) {
        (true, _) => is_named.then(|| format!(", so {} is used instead", c.display())),
        (false, _) if lag <= SLACK => None,
        (false, Some(_)) => Some("; it has the same types, but may be from an earlier version of the program".into()),
        (false, None) => Some("; if a type has changed since, calls will corrupt memory".into()),
    };
    let warning =
        consequence.map(|it| format!("warning: {} is older than {}{it}\n", library.display(), path.display()));
    Verdict { prefers_c, warning }
}

/// How much older one file is than another, if it is.
fn lag(file: &Path, other: &Path) -> Option<Duration> {
    let date = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
    date(other)?.duration_since(date(file)?).ok().filter(|lag| !lag.is_zero())
}

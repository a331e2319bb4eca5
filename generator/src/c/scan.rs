//! Reading facts out of generated C. It puts each top-level item at the start of a line, so no parser is needed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::LazyLock;

use bindgen_fut_manifest::Version;
use regex::Regex;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("our own pattern is valid")
}

/// A C type without qualifiers, a parameter's name or needless space: `const struct t * x` is `struct t*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CType<'t> {
    /// `struct`, `unsigned` or nothing.
    keyword: &'t str,
    name: &'t str,
    pub(super) pointers: usize,
}

impl<'t> CType<'t> {
    pub(super) fn parse(text: &'t str) -> Self {
        let (base, stars) = text.split_at(text.find('*').unwrap_or(text.len()));
        let is_qualifier = |word: &&str| matches!(*word, "const" | "static" | "extern" | "inline");
        let mut words = base.split_ascii_whitespace().filter(|word| !is_qualifier(word));
        let (keyword, name) = match words.next().unwrap_or_default() {
            keyword @ ("struct" | "unsigned") => (keyword, words.next().unwrap_or_default()),
            name => ("", name),
        };
        Self { keyword, name, pointers: stars.bytes().filter(|&byte| byte == b'*').count() }
    }
}

impl fmt::Display for CType<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = if self.keyword.is_empty() { "" } else { " " };
        write!(formatter, "{}{space}{}{}", self.keyword, self.name, "*".repeat(self.pointers))
    }
}

/// The types that a function returns and takes.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Signature<'t> {
    pub(super) returns: CType<'t>,
    pub(super) params: Vec<CType<'t>>,
}

impl fmt::Display for Signature<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<String> = self.params.iter().map(CType::to_string).collect();
        write!(formatter, "{} ({})", self.returns, params.join(", "))
    }
}

/// The text of a function's head. A large library has very many, so each is parsed only while it is looked at.
pub(super) struct Prototype<'t> {
    returns: &'t str,
    params: &'t str,
}

impl<'t> Prototype<'t> {
    pub(super) fn signature(&self) -> Signature<'t> {
        Signature { returns: CType::parse(self.returns), params: self.params.split(',').map(CType::parse).collect() }
    }
}

/// The functions whose parameter list is followed by `ending`: `;` for declarations, or `{` for definitions.
pub(super) fn functions(text: &str, ending: char) -> HashMap<&str, Prototype<'_>> {
    static FUNCTION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m-u)^[A-Za-z][\w \t*]*[ \t*]\w+\([\w\s*,]*\)\s*[;{]"));
    let found = FUNCTION.find_iter(text).map(|found| found.as_str()).filter(|item| item.ends_with(ending));
    let function = |item| {
        let (head, rest) = str::split_once(item, '(')?;
        let (returns, name) = head.split_at(head.rfind([' ', '\t', '*'])? + 1);
        Some((name, Prototype { returns, params: rest.split_once(')')?.0 }))
    };
    found.filter_map(function).collect()
}

/// The members of each struct that has no braces inside, with single spaces between their words.
pub(super) fn structs(text: &str) -> HashMap<String, Vec<String>> {
    static STRUCT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^struct ((?-u:\w)+) \{([^{}]*)\};"));
    let members = |body: &str| {
        let members = body.split(';').map(|member| member.split_whitespace().collect::<Vec<_>>().join(" "));
        members.filter(|member| !member.is_empty()).collect()
    };
    STRUCT.captures_iter(text).map(|found| (found[1].to_owned(), members(&found[2]))).collect()
}

/// Every name that may be a global symbol of the library. Renaming one that is not does no harm, unless it is a macro.
pub(super) fn globals<'t>(texts: &[&'t str]) -> BTreeSet<&'t str> {
    static GLOBAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?-u)(# *define +|struct +)?\b(?:(?:futhark|memblock|kvs)_\w+|lexical_realloc_error|worker_local",
            r"|(?:init|free)_builtin_kernels|gpu_config_initial|get_gang_size)\b"
        ))
    });
    let (mut names, mut macros) = (HashSet::new(), HashSet::new());
    for found in texts.iter().flat_map(|text| GLOBAL.find_iter(text)).map(|found| found.as_str()) {
        match found.rsplit_once(' ') {
            Some((before, name)) if before.starts_with('#') => _ = macros.insert(name),
            Some(_) => {}
            None => _ = names.insert(found),
        }
    }
    names.difference(&macros).copied().collect()
}

/// The back end that the text was generated for.
pub(super) fn backend(text: &str) -> Option<&str> {
    text.lines().find_map(|line| line.strip_prefix("#define FUTHARK_BACKEND_")).map(str::trim)
}

/// The version in the comment at the top.
pub(super) fn version(text: &str) -> Option<Version> {
    Version::parse(text.strip_prefix("// Generated by Futhark ")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_ignore_names_qualifiers_and_line_breaks() {
        let text =
            "const int64_t *f(struct c *ctx,\n     const struct a **out, const bool b);\nint g(void)\n{\n  h(x);";
        assert_eq!(functions(text, ';')["f"].signature().to_string(), "int64_t* (struct c*, struct a**, bool)");
        assert_eq!(functions(text, '{').into_keys().collect::<Vec<_>>(), ["g"]);
    }

    #[test]
    fn globals_leave_out_macros_and_struct_tags() {
        let text =
            "#define futhark_m 1\nstruct futhark_t *futhark_new(int x) { my_futhark_x(futhark_m, worker_local); }";
        assert_eq!(Vec::from_iter(globals(&[text])), ["futhark_new", "worker_local"]);
    }
}

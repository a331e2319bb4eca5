//! Reading facts out of generated C. It puts each top-level item at the start of a line, so no parser is needed.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::LazyLock;

use bindgen_fut_manifest::Version;
use memchr::memchr;
use regex::Regex;

use super::names::Names;

const WORD: u8 = 1;
/// What parts the words of a type on one line.
const GAP: u8 = 2;
const SPACE: u8 = 4;
const COMMA: u8 = 8;

/// The classes that each byte is in.
static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' => WORD,
            b' ' | b'\t' => GAP | SPACE,
            b'*' => GAP,
            b'\n'..=b'\r' => SPACE,
            b',' => COMMA,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

fn is_in(classes: u8, byte: u8) -> bool {
    CLASSES[usize::from(byte)] & classes != 0
}

/// Splits the text before its first byte that is in none of `classes`.
fn span(classes: u8, text: &str) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !is_in(classes, byte)).unwrap_or(text.len()))
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("our own pattern is valid")
}

/// A C type without qualifiers, a parameter's name or needless space: `const struct t * x` is `struct t*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CType<'t> {
    /// `struct`, `unsigned` or nothing.
    keyword: Option<&'t str>,
    name: &'t str,
    pub(super) pointers: usize,
}

impl<'t> CType<'t> {
    pub(super) fn parse(text: &'t str) -> Self {
        let (base, stars) = text.split_at(memchr(b'*', text.as_bytes()).unwrap_or(text.len()));
        let is_qualifier = |word: &&str| matches!(*word, "const" | "static" | "extern" | "inline");
        let mut words = base.split_ascii_whitespace().filter(|word| !is_qualifier(word));
        let (keyword, name) = match words.next().unwrap_or_default() {
            keyword @ ("struct" | "unsigned") => (Some(keyword), words.next().unwrap_or_default()),
            name => (None, name),
        };
        Self { keyword, name, pointers: stars.bytes().filter(|&byte| byte == b'*').count() }
    }
}

impl fmt::Display for CType<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keyword.iter().try_for_each(|keyword| write!(formatter, "{keyword} "))?;
        write!(formatter, "{}{}", self.name, "*".repeat(self.pointers))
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
    pub(super) name: &'t str,
    returns: &'t str,
    params: &'t str,
}

impl<'t> Prototype<'t> {
    /// The one that the text starts with, and what follows its parameters and any space.
    fn read(text: &'t str) -> Option<(Self, &'t str)> {
        text.bytes().next().filter(u8::is_ascii_alphabetic)?;
        let (head, rest) = span(WORD | GAP, text);
        let (params, rest) = span(WORD | GAP | SPACE | COMMA, rest.strip_prefix('(')?);
        let (returns, name) = head.split_at(head.bytes().rposition(|byte| is_in(GAP, byte))? + 1);
        let (_, rest) = span(SPACE, rest.strip_prefix(')')?);
        (!name.is_empty()).then_some((Self { name, returns, params }, rest))
    }

    pub(super) fn signature(&self) -> Signature<'t> {
        Signature { returns: CType::parse(self.returns), params: self.params.split(',').map(CType::parse).collect() }
    }
}

/// The functions whose parameter list is followed by `ending`: `;` for declarations, or `{` for definitions.
pub(super) fn functions(text: &str, ending: char) -> impl Iterator<Item = Prototype<'_>> {
    let line_starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1));
    let heads = line_starts.filter_map(|start| Prototype::read(&text[start..]));
    heads.filter_map(move |(prototype, rest)| rest.starts_with(ending).then_some(prototype))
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

/// The starts of the names of global symbols.
const GLOBAL_PREFIXES: [&str; 3] = ["futhark_", "memblock_", "kvs_"];

/// The global symbols that start otherwise.
const OTHER_GLOBALS: [&str; 6] = [
    "lexical_realloc_error",
    "worker_local",
    "init_builtin_kernels",
    "free_builtin_kernels",
    "gpu_config_initial",
    "get_gang_size",
];

/// Every name that may be a global symbol of the library. Renaming one that is not does no harm, unless it is a macro.
pub(super) fn globals(texts: &[&str]) -> Names {
    // A choice of literals alone is found many times faster than any other pattern.
    static START: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[&GLOBAL_PREFIXES[..], &OTHER_GLOBALS].concat().join("|")));
    let (mut names, mut macros) = (Names::default(), HashSet::new());
    for mut rest in texts.iter().copied() {
        while let Some(start) = START.find(rest) {
            let (before, (name, after)) = (&rest[..start.start()], span(WORD, &rest[start.start()..]));
            rest = after;
            let is_inside_word = before.bytes().next_back().is_some_and(|byte| is_in(WORD, byte));
            if is_inside_word || (name.len() > start.len()) != start.as_str().ends_with('_') {
                continue;
            }
            let before = before.trim_end_matches(' ');
            if before.strip_suffix("define").is_some_and(|it| it.trim_end_matches(' ').ends_with('#')) {
                macros.insert(name);
            } else if !before.ends_with("struct") {
                names.push(name);
            }
        }
    }
    names.sort_distinct_without(&macros);
    names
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
        assert_eq!(
            functions(text, ';').next().unwrap().signature().to_string(),
            "int64_t* (struct c*, struct a**, bool)"
        );
        assert_eq!(functions(text, '{').map(|it| it.name).collect::<Vec<_>>(), ["g"]);
    }

    #[test]
    fn only_whole_heads_at_the_start_of_a_line_are_functions() {
        let text = "f(x);\n  int g(int x);\nint *(y);\nint h(int (*k)(void));\nint é(void);\nchar*\tm(int x) ;\nint n(";
        assert_eq!(functions(text, ';').map(|it| it.name).collect::<Vec<_>>(), ["m"]);
    }

    #[test]
    fn globals_are_whole_words_in_order_and_once_each() {
        let texts = ["kvs_b futhark_ worker_locals ékvs_a futhark_struct kvs_c kvs_m", "#  define  kvs_m kvs_b"];
        assert_eq!(Vec::from_iter(globals(&texts).iter()), ["futhark_struct", "kvs_a", "kvs_b", "kvs_c"]);
    }

    #[test]
    fn globals_leave_out_macros_and_struct_tags() {
        let text =
            "#define futhark_m 1\nstruct futhark_t *futhark_new(int x) { my_futhark_x(futhark_m, worker_local); }";
        assert_eq!(Vec::from_iter(globals(&[text]).iter()), ["futhark_new", "worker_local"]);
    }
}

//! Node: an npm package, whose addon is built when it is installed.

mod declarations;
mod docs;
mod spelling;

use askama::Template;
use include_dir::{Dir, include_dir};

use super::common::{VERSION, add_embedded, render};
use super::extension::Extension;
use crate::Result;
use crate::files::Files;
use crate::identity::Identity;
use crate::model::Model;
use crate::naming::{Case, Convention};

static NODE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/embedded/node");

#[rustfmt::skip]
pub(super) static CONVENTION: Convention = Convention {
    case: Case::Camel,
    variant_case: None,
    // `await` would call a `then`, on a module or on a context.
    keywords: &[
        "arguments", "await", "break", "case", "catch", "class", "const", "continue", "debugger", "default", "delete",
        "do", "else", "enum", "eval", "export", "extends", "false", "finally", "for", "function", "if", "implements",
        "import", "in", "instanceof", "interface", "let", "new", "null", "package", "private", "protected", "public",
        "return", "static", "super", "switch", "then", "this", "throw", "true", "try", "typeof", "var", "void", "while",
        "with", "yield",
    ],
    // Node's own modules would hide a package of the same name.
    packages: &[
        "assert", "async_hooks", "buffer", "child_process", "cluster", "console", "constants", "crypto", "dgram",
        "diagnostics_channel", "dns", "domain", "events", "fs", "http", "http2", "https", "inspector", "module", "net",
        "node_modules", "os", "path", "perf_hooks", "process", "punycode", "querystring", "readline", "repl", "stream",
        "string_decoder", "sys", "timers", "tls", "trace_events", "tty", "url", "util", "v8", "vm", "wasi",
        "worker_threads", "zlib",
    ],
    entries: &[
        "adopt", "clearCaches", "close", "constructor", "globalThis", "isClosed", "pauseProfiling", "promises", "report",
        "resumeProfiling", "sync", "undefined",
    ],
    params: &[],
    classes: &["ConsumedError", "Context", "ContextError", "FutharkArray", "FutharkError", "ProgramError"],
    plain_fields: &[],
    handle_fields: &["constructor", "toBytes"],
    columns: &["constructor", "get", "set", "shape", "toArray", "toBytes"],
    variants: &[],
};

/// The machines that a built package runs on, in npm's words.
pub(crate) struct Platform {
    pub(crate) os: &'static str,
    pub(crate) cpu: &'static str,
    pub(crate) libc: Option<&'static str>,
}

#[derive(Template)]
#[template(path = "node/carried.toml")]
struct CarriedManifest;

#[derive(Template)]
#[template(path = "node/lib.rs")]
struct CrateRoot;

#[derive(Template)]
#[template(path = "node/npm.json")]
struct PackageManifest<'a> {
    identity: &'a Identity,
    prefix: &'a str,
    built_for: Option<&'a Platform>,
}

#[derive(Template)]
#[template(path = "node/index.js")]
struct CommonJsEntry<'a> {
    prefix: &'a str,
}

#[derive(Template)]
#[template(path = "node/index.mjs")]
struct ModuleEntry<'a> {
    exports: Vec<&'a str>,
}

#[derive(Template)]
#[template(path = "node/index.d.mts")]
struct ModuleDeclarations;

#[derive(Template)]
#[template(path = "node/futhark.d.ts")]
struct ExtrasDeclarations<'a> {
    backend: &'a str,
}

pub(super) fn files(model: &Model<'_>) -> Result<Files> {
    let (prefix, backend) = (&model.prefix, model.description.backend.name());
    let mut files = extension()?.files(model, &format!("{prefix}_node"))?;
    add_embedded(&mut files, "node/src", &NODE);
    let rendered = [
        ("package.json", package_json(&model.identity, prefix, None)?),
        ("index.js", render(&CommonJsEntry { prefix })?),
        ("index.mjs", render(&ModuleEntry { exports: exports(model) })?),
        ("index.d.ts", declarations::render(model)?),
        ("index.d.mts", render(&ModuleDeclarations)?),
        ("futhark.d.ts", render(&ExtrasDeclarations { backend })?),
    ];
    files.extend(rendered.map(|(path, text)| (path.to_owned(), text)));
    Ok(files)
}

/// The names of the module's values. A plain type is only a type.
fn exports<'m>(model: &'m Model<'_>) -> Vec<&'m str> {
    let handles = model.description.types.iter().filter(|ty| !ty.plain);
    let classes = handles.flat_map(|ty| ty.class.iter().chain(&ty.aliases));
    let entries = model.description.entries.iter().map(|entry| &entry.name);
    let ours = CONVENTION.classes.iter().copied().chain(["futhark", "promises"]);
    let mut names: Vec<&str> = classes.chain(entries).map(String::as_str).chain(ours).collect();
    names.sort_unstable();
    names
}

pub(crate) fn extension() -> Result<Extension> {
    let mut sources = Files::new();
    add_embedded(&mut sources, "node/src", &NODE);
    sources.retain(|path| path.ends_with(".rs"));
    sources.insert("node/Cargo.toml".into(), render(&CarriedManifest)?);
    sources.insert("src/lib.rs".into(), render(&CrateRoot)?);
    let dependencies = r#"bindgen-fut-node = { path = "node" }"#.to_owned();
    Ok(Extension { sources, dependencies, entry_symbol: "napi_register_module_v1" })
}

/// That of a package which is already built has no install script.
pub(crate) fn package_json(identity: &Identity, prefix: &str, built_for: Option<&Platform>) -> Result<String> {
    render(&PackageManifest { identity, prefix, built_for })
}

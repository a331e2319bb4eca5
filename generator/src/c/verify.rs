//! Checking that a manifest and its C files come from one program, since calling across a mismatch corrupts memory.

use std::collections::{HashMap, HashSet};

use bindgen_fut_manifest::{Fault, JsonPath};

use super::CLibrary;
use super::scan::{self, CType, Prototype, Signature};
use crate::model::{CFunction, CParam, Returns};
use crate::{Error, Result, Source};

/// The functions that every library has.
const REQUIRED: [&str; 7] = [
    "futhark_context_config_new",
    "futhark_context_config_free",
    "futhark_context_new",
    "futhark_context_free",
    "futhark_context_sync",
    "futhark_context_get_error",
    "futhark_context_clear_caches",
];

/// `defined` are the functions of the source file.
pub(super) fn verify(
    source: &Source,
    c: &CLibrary,
    functions: &[CFunction],
    defined: &HashMap<&str, Prototype<'_>>,
) -> Result<()> {
    let declared = scan::functions(&c.header, ';');
    for (path, text, found) in [(&c.paths[1], &c.header, &declared), (&c.paths[0], &c.source, defined)] {
        let faults = faults(source, text, functions, found);
        if !faults.is_empty() {
            let summary = format!(
                "{} does not match {}; compile the program again, so that its .json, .h and .c come from one run",
                source.path.display(),
                path.display()
            );
            return Err(Error::faults(&summary, &source.path, &faults));
        }
    }
    Ok(())
}

fn faults(source: &Source, text: &str, functions: &[CFunction], found: &HashMap<&str, Prototype<'_>>) -> Vec<Fault> {
    let root = JsonPath::root();
    if let Some(missing) = REQUIRED.iter().find(|&name| !found.contains_key(name)) {
        return vec![root.fault(format!("the C file has no `{missing}`, so it is not a whole Futhark library"))];
    }
    let mut faults = Vec::new();
    if let Some(other) = scan::backend(text).filter(|&other| other != source.backend.name()) {
        faults.push(root.key("backend").fault(format!("the C file is for the {other} back end")));
    }
    for function in functions {
        let (name, actual) = (&function.name, found.get(function.name.as_str()).map(Prototype::signature));
        match actual.as_ref().map(|actual| (actual, expected(function, actual))) {
            None => faults.push(function.path.fault(format!("the C file has no `{name}`"))),
            Some((actual, expected)) if *actual != expected => {
                faults.push(function.path.fault(format!("`{name}` should be {expected}, but in C it is {actual}")));
            }
            Some(_) => {}
        }
    }
    let listed: HashSet<&str> = functions.iter().map(|function| function.name.as_str()).collect();
    let mut extra: Vec<_> =
        found.keys().filter(|&name| name.starts_with("futhark_entry_") && !listed.contains(name)).collect();
    extra.sort();
    let path = root.key("entry_points");
    faults.extend(extra.iter().map(|name| path.fault(format!("the C file has `{name}`, which is not listed"))));
    faults
}

/// The signature that the manifest implies, with `actual`'s types for raw memory.
fn expected<'t>(function: &'t CFunction, actual: &Signature<'t>) -> Signature<'t> {
    let spell = |param: &'t CParam, actual: Option<&CType<'t>>| match &param.c_type {
        Some(c_type) => CType::parse(c_type),
        None => actual.filter(|it| it.pointers > 0).copied().unwrap_or_else(|| CType::parse("unsigned char *")),
    };
    let returns = match &function.returns {
        Returns::Status | Returns::Stored => CType::parse("int"),
        Returns::Object(value) | Returns::Value(value) => spell(value, Some(&actual.returns)),
    };
    let params = function.params.iter().enumerate().map(|(at, param)| spell(param, actual.params.get(at + 1)));
    Signature { returns, params: [CType::parse("struct futhark_context *")].into_iter().chain(params).collect() }
}

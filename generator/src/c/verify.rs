//! Checking that a manifest and its C files come from one program, since calling across a mismatch corrupts memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bindgen_fut_manifest::{Fault, Fingerprint, JsonPath};

use super::CLibrary;
use super::names::FunctionIndex;
use super::scan::{self, CType, Signature};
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

/// Gives the functions of contexts and configurations that the source file defines.
pub(super) fn verify<'c>(source: &Source, c: &'c CLibrary, functions: &[CFunction<'_>]) -> Result<BTreeSet<&'c str>> {
    let index = FunctionIndex::new(functions);
    Found::scan(&c.header, ';', functions, &index).check(source, &c.paths[1], &c.header, functions)?;
    let defined = Found::scan(&c.source, '{', functions, &index);
    defined.check(source, &c.paths[0], &c.source, functions).map(|()| defined.of_contexts)
}

/// For a library that is already compiled.
#[cfg(feature = "jit")]
pub(crate) fn verify_header(source: &Source, path: &Path, functions: &[CFunction<'_>]) -> Result<()> {
    let header = crate::input::read_text(path, u64::MAX)?;
    Found::scan(&header, ';', functions, &FunctionIndex::new(functions)).check(source, path, &header, functions)
}

/// What one pass over a C file found. Functions go by their position in the model.
#[derive(Default)]
struct Found<'c> {
    is_present: Vec<bool>,
    mismatches: BTreeMap<usize, String>,
    unlisted_entries: BTreeSet<&'c str>,
    of_contexts: BTreeSet<&'c str>,
}

impl<'c> Found<'c> {
    fn scan(text: &'c str, ending: char, functions: &[CFunction<'_>], index: &FunctionIndex<'_>) -> Self {
        let mut found = Self { is_present: vec![false; functions.len()], ..Self::default() };
        let mut last = 0;
        for prototype in scan::functions(text, ending) {
            let name = prototype.name;
            if name.starts_with("futhark_context_") {
                found.of_contexts.insert(name);
            }
            let Some(at) = index.find(name, last) else {
                found.unlisted_entries.extend(name.starts_with("futhark_entry_").then_some(name));
                continue;
            };
            (found.is_present[at], last) = (true, at);
            let actual = prototype.signature();
            let expected = expected(&functions[at], &actual);
            if actual == expected {
                found.mismatches.remove(&at);
            } else {
                found.mismatches.insert(at, format!("`{name}` should be {expected}, but in C it is {actual}"));
            }
        }
        found
    }

    fn check(&self, source: &Source, path: &Path, text: &str, functions: &[CFunction<'_>]) -> Result<()> {
        let faults = self.faults(source, text, functions);
        if faults.is_empty() {
            return Ok(());
        }
        let summary = format!(
            "{} does not match {}; compile the program again, so that its .json, .h and .c come from one run",
            source.path.display(),
            path.display()
        );
        Err(Error::faults(&summary, &source.path, &faults))
    }

    fn faults(&self, source: &Source, text: &str, functions: &[CFunction<'_>]) -> Vec<Fault> {
        let root = JsonPath::root();
        if let Some(missing) = REQUIRED.iter().find(|&name| !self.of_contexts.contains(name)) {
            return vec![root.fault(format!("the C file has no `{missing}`, so it is not a whole Futhark library"))];
        }
        let mut faults = Vec::new();
        if let Some(other) = scan::backend(text).filter(|&other| other != source.backend.name()) {
            faults.push(root.key("backend").fault(format!("the C file is for the {other} back end")));
        }
        for (at, function) in functions.iter().enumerate() {
            if !self.is_present[at] {
                faults.push(function.owner.path().fault(format!("the C file has no `{}`", function.name)));
            }
            faults.extend(self.mismatches.get(&at).map(|message| function.owner.path().fault(message)));
        }
        let path = root.key("entry_points");
        let unlisted = |name| path.fault(format!("the C file has `{name}`, which is not listed"));
        faults.extend(self.unlisted_entries.iter().map(unlisted));
        // C's signatures don't show a parameter's name or sizes, or that it is consumed.
        if faults.is_empty() && Fingerprint::find(text.as_bytes()).is_some_and(|it| !it.is_of(&source.manifest)) {
            faults.push(root.fault("the C file has the fingerprint of another manifest"));
        }
        faults
    }
}

/// The signature that the manifest implies, with `actual`'s types for raw memory.
fn expected<'t>(function: &CFunction<'t>, actual: &Signature<'t>) -> Signature<'t> {
    let spell = |param: &CParam<'t>, actual: Option<&CType<'t>>| match param.c_type {
        Some(c_type) => {
            let mut c_type = CType::parse(c_type);
            c_type.pointers += usize::from(param.indirections);
            c_type
        }
        // Each compiler has its own name for an address on a device.
        None if param.scalar.is_some() => {
            actual.filter(|it| it.pointers == 0).copied().unwrap_or_else(|| CType::parse("CUdeviceptr"))
        }
        None => actual.filter(|it| it.pointers > 0).copied().unwrap_or_else(|| CType::parse("unsigned char *")),
    };
    let returns = match &function.returns {
        Returns::Status | Returns::Stored => CType::parse("int"),
        Returns::Object(value) | Returns::Value(value) => spell(value, Some(&actual.returns)),
    };
    let params = function.params.iter().enumerate().map(|(at, param)| spell(param, actual.params.get(at + 1)));
    Signature { returns, params: [CType::parse("struct futhark_context *")].into_iter().chain(params).collect() }
}

//! The text by which a library of bindgen-fut's compiler says which manifest is its own.
//!
//! Libraries outlive releases, so neither the form of the text nor what goes into its first hash may change.

use std::fmt;

use md5::{Digest, Md5};
use serde_json::{Value, json};

use crate::{EntryPoint, Field, Manifest, OpaqueType, Type};

const LABEL: &str = "bindgen-fut fingerprint ";
const DIGITS: usize = 32;

/// It stands as plain text in a library's C, and so in whatever is compiled from that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    /// A hash of all in the manifest that a caller relies on.
    interface: u128,
    /// A hash of the C.
    code: u128,
}

impl Fingerprint {
    /// For a manifest and the rest of its C.
    pub fn new(manifest: &Manifest, code: &str) -> Self {
        Self { interface: hash_of_interface(manifest), code: hash(code) }
    }

    /// The first in a file of C or of machine code. Upstream's libraries, and those of release 0.1.0, have none.
    pub fn find(file: &[u8]) -> Option<Self> {
        let number = |at: usize| u128::from_str_radix(str::from_utf8(file.get(at..at + DIGITS)?).ok()?, 16).ok();
        let mut starts = memchr::memmem::find_iter(file, LABEL).map(|at| at + LABEL.len());
        starts.find_map(|at| Some(Self { interface: number(at)?, code: number(at + DIGITS + 1)? }))
    }

    /// Whether it was made for this manifest, or for one that differs only in its layout, docs or version.
    pub fn is_of(self, manifest: &Manifest) -> bool {
        self.interface == hash_of_interface(manifest)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{LABEL}{:0DIGITS$x} {:0DIGITS$x}", self.interface, self.code)
    }
}

fn hash(text: &str) -> u128 {
    u128::from_be_bytes(Md5::digest(text).into())
}

fn hash_of_interface(manifest: &Manifest) -> u128 {
    let entries = Vec::from_iter(manifest.entry_points.iter().map(|(name, entry)| (name, form_of_entry(entry))));
    let types = Vec::from_iter(manifest.types.iter().map(|(name, ty)| (name, form_of_type(ty))));
    hash(&json!([manifest.backend, entries, types]).to_string())
}

fn form_of_entry(entry: &EntryPoint) -> Value {
    let inputs = Vec::from_iter(entry.inputs.iter().map(|it| (&it.name, &it.ty, it.is_consumed())));
    let results = Vec::from_iter(entry.results().iter().map(|it| (&it.ty, it.unique == Some(true))));
    json!([entry.cfun, inputs, results, entry.signature])
}

fn form_of_type(ty: &Type) -> Value {
    let OpaqueType { ctype, record, sum, record_array, opaque_array, .. } = match ty {
        Type::Array(array) => return json!([array.ctype, array.elemtype, array.rank]),
        Type::Opaque(opaque) => &**opaque,
    };
    let fields = |fields: &[Field]| json!(Vec::from_iter(fields.iter().map(|it| (&it.name, &it.ty, &it.project))));
    json!([
        ctype,
        record.as_ref().map(|record| fields(&record.fields)),
        sum.as_ref().map(|sum| Vec::from_iter(sum.variants.iter().map(|it| (&it.name, &it.payload, &it.construct)))),
        record_array.as_ref().map(|array| (&array.elemtype, array.rank, fields(&array.fields))),
        opaque_array.as_ref().map(|array| (&array.elemtype, array.rank)),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_that_is_in_a_library_stays_valid() {
        let manifest = r#"{"backend": "c", "types": {}, "entry_points": {"f": {"cfun": "futhark_entry_f",
            "inputs": [{"name": "x", "type": "f32", "unique": false}], "outputs": [{"type": "f32"}]}}}"#;
        let file = format!("{LABEL}is text\0{LABEL}3b37e7159402053fdabaa5e44901e2dc {:032}\0", 0);
        let is_of =
            |text: &str| Fingerprint::find(file.as_bytes()).unwrap().is_of(&serde_json::from_str(text).unwrap());
        assert!(is_of(manifest) && is_of(&manifest.replace(r#""cfun""#, r#""doc": "More.", "later": 1, "cfun""#)));
        assert!(!is_of(&manifest.replace("false", "true")));
        assert_eq!(Fingerprint::find(&file.as_bytes()[..file.len() - 2]), None);
    }
}

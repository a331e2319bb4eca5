//! Makes a library look like one that we have no compiler for.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::Form;

/// Text that would end a comment, a string or a docstring in some host language, or become a test of its own.
const AWKWARD_DOC: &str =
    "Swaps */ the \"\"\" two ''' \\ coordinates ${x} `y` \\N{\r\n\n    assert!(false);\n>>> 1 / 0\n@deprecated \\";

/// Changes a library's manifest.
pub(crate) fn apply(form: Form, path: &Path) {
    let mut manifest: Value = serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    match form {
        Form::Unchanged => return,
        Form::UnknownVersion => manifest["version"] = json!("0.99.0"),
        Form::Earliest => {
            forget_structure(&mut manifest);
            forget_fingerprint(&path.with_extension("c"));
        }
        Form::AwkwardDocs => add_awkward_docs(&mut manifest),
    }
    fs::write(path, manifest.to_string()).unwrap();
}

fn members<'m>(manifest: &'m mut Value, key: &str) -> impl Iterator<Item = &'m mut Map<String, Value>> {
    manifest[key].as_object_mut().unwrap().values_mut().map(|member| member.as_object_mut().unwrap())
}

fn forget_structure(manifest: &mut Value) {
    manifest.as_object_mut().unwrap().remove("version");
    for entry in members(manifest, "entry_points") {
        entry.remove("tuning_params");
    }
    for ty in members(manifest, "types") {
        ty.retain(|key, _| !["record", "sum", "record_array", "opaque_array"].contains(&key.as_str()));
        ty["ops"].as_object_mut().unwrap().retain(|key, _| !["index", "new_raw", "values_raw"].contains(&key.as_str()));
    }
}

/// No library of that age has one.
fn forget_fingerprint(c: &Path) {
    fs::write(c, fs::read_to_string(c).unwrap().replace("bindgen-fut fingerprint", "")).unwrap();
}

fn add_awkward_docs(manifest: &mut Value) {
    for entry in members(manifest, "entry_points") {
        entry.insert("doc".into(), json!(AWKWARD_DOC));
    }
    for ty in members(manifest, "types").filter(|ty| ty["kind"] == "opaque") {
        ty.insert("doc".into(), json!(AWKWARD_DOC));
    }
}

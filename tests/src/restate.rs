//! Makes a library look like the output of another generation of Futhark.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::{Form, scenario};

/// Text that would end a comment, a string or a docstring in some host language, or become a test of its own.
const AWKWARD_DOC: &str =
    "Swaps */ the \"\"\" two ''' \\ coordinates ${x} `y` \\N{\r\n\n    assert!(false);\n>>> 1 / 0\n@deprecated \\";

/// Changes the library whose files have this stem.
pub(crate) fn apply(form: Form, scenario_name: &str, stem: &Path) {
    let read = |extension| fs::read_to_string(stem.with_extension(extension)).unwrap();
    let mut manifest: Value = serde_json::from_str(&read("json")).unwrap();
    let (mut source, mut header) = (read("c"), read("h"));
    match form {
        Form::Unchanged => return,
        Form::UnknownVersion => manifest["version"] = json!("0.99.0"),
        Form::Earliest => forget_structure(&mut manifest),
        Form::Latest => {
            use_single_outputs(&mut manifest);
            let additions = |extension| scenario(scenario_name).join("new_and_set").with_extension(extension);
            let declarations = fs::read_to_string(additions("h")).unwrap();
            list_new_and_set(&mut manifest, &declarations);
            source += &fs::read_to_string(additions("c")).unwrap();
            header += &declarations;
        }
    }
    for (extension, text) in [("json", manifest.to_string()), ("c", source), ("h", header)] {
        fs::write(stem.with_extension(extension), text).unwrap();
    }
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

fn use_single_outputs(manifest: &mut Value) {
    for entry in members(manifest, "entry_points") {
        if let Some(Value::Array(outputs)) = entry.remove("outputs") {
            let [output] = outputs.try_into().expect("each entry of the scenario has one output");
            entry.insert("output".into(), output);
        }
        for input in entry["inputs"].as_array_mut().unwrap() {
            input["consumed"] = input.as_object_mut().unwrap().remove("unique").unwrap();
        }
        entry.insert("doc".into(), json!(AWKWARD_DOC));
    }
    for ty in members(manifest, "types").filter(|ty| ty["kind"] == "opaque") {
        ty.insert("doc".into(), json!(AWKWARD_DOC));
    }
}

fn list_new_and_set(manifest: &mut Value, declarations: &str) {
    for ty in members(manifest, "types") {
        for array in ty.values_mut().filter(|value| value["index"].is_string() && value["elemtype"].is_string()) {
            for operation in ["new", "set"] {
                let function = array["index"].as_str().unwrap().replace("futhark_index", &format!("added_{operation}"));
                if declarations.contains(&format!("{function}(")) {
                    array[operation] = json!(function);
                }
            }
        }
    }
}

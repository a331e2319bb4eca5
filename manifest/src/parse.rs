//! From text to a manifest that has passed every check.

use std::collections::BTreeSet;
use std::ops::Deref;

use jsonschema::error::{ValidationError, ValidationErrorKind};
use serde::Deserialize;
use serde_json::Value;

use crate::stream::{self, Streamed};
use crate::{Fault, JsonPath, Manifest, Version, check, order};

/// The JSON Schema of a manifest.
pub fn schema() -> Value {
    schemars::schema_for!(Manifest).to_value()
}

/// A manifest that fits the schema, and whose types are all defined, finite and consistent.
#[derive(Clone, Debug)]
pub struct Checked {
    manifest: Manifest,
    order: Vec<String>,
}

impl Checked {
    /// Reads a manifest, or gives every fault in it.
    pub fn parse(text: &str) -> Result<Self, Vec<Fault>> {
        let mut faults = Vec::new();
        let (manifest, unreadable) = match stream::read(text) {
            Some(Streamed { entry_points, types, rest }) => {
                let (rest, unreadable) = read_parts(rest, &mut faults);
                (Manifest { entry_points, types, ..rest }, unreadable)
            }
            // Only the whole tree shows every fault.
            None => {
                let not_json = |error| vec![JsonPath::root().fault(format!("not JSON: {error}"))];
                read_parts(serde_json::from_str(text).map_err(not_json)?, &mut faults)
            }
        };
        faults.extend(check::faults(&manifest, &unreadable));
        Self::finish(manifest, faults)
    }

    /// Checks a manifest that was made in memory.
    pub fn new(manifest: Manifest) -> Result<Self, Vec<Fault>> {
        let faults = check::faults(&manifest, &Default::default());
        Self::finish(manifest, faults)
    }

    fn finish(manifest: Manifest, mut faults: Vec<Fault>) -> Result<Self, Vec<Fault>> {
        let order = order::parts_first(&manifest, &mut faults);
        if faults.is_empty() {
            return Ok(Self { manifest, order });
        }
        faults.sort();
        faults.dedup();
        Err(faults)
    }

    /// The keys of its types, each after those that it is made of.
    pub fn type_order(&self) -> &[String] {
        &self.order
    }

    /// The version that it states, if we can read one.
    pub fn compiler_version(&self) -> Option<Version> {
        Version::parse(self.manifest.version.as_deref()?)
    }
}

impl Deref for Checked {
    type Target = Manifest;

    fn deref(&self) -> &Manifest {
        &self.manifest
    }
}

fn schema_faults(json: &Value) -> Vec<Fault> {
    stream::validator::<Manifest>().iter_errors(json).flat_map(|error| faults_of(json, &error)).collect()
}

fn faults_of(json: &Value, error: &ValidationError<'_>) -> Vec<Fault> {
    // An optional object is itself or null, and only the first says where it is wrong.
    if let ValidationErrorKind::AnyOf { context } = error.kind()
        && let [as_itself, _as_null] = context.as_slice()
    {
        return as_itself.iter().flat_map(|error| faults_of(json, error)).collect();
    }
    // The value is left out of the message if it is large, as it may be the whole file.
    let message = match error.instance().as_ref() {
        Value::Array(_) | Value::Object(_) => error.masked_with("this").to_string(),
        _ => error.to_string(),
    };
    vec![path_to(json, error.instance_path().as_str()).fault(message)]
}

/// Turns a JSON Pointer into a path. Only the document can tell an index from a key such as `"0"`.
fn path_to(mut json: &Value, pointer: &str) -> JsonPath {
    let mut path = JsonPath::root();
    for token in pointer.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~")) {
        (path, json) = match token.parse::<usize>() {
            Ok(index) if json.is_array() => (path.index(index), &json[index]),
            _ => (path.key(&token), &json[&token]),
        };
    }
    path
}

/// Reads each entry and type on its own, so that one which breaks the schema hides no fault in the others. Also gives
/// the keys of the types that could not be read.
fn read_parts(json: Value, faults: &mut Vec<Fault>) -> (Manifest, BTreeSet<String>) {
    faults.extend(schema_faults(&json));
    let fits_schema = faults.is_empty();
    // The schema lets a few things through that serde doesn't, such as `1.0` for an integer.
    let mut unreadable = |path: JsonPath, error: serde_json::Error| {
        faults.extend(fits_schema.then(|| path.fault(error.to_string())));
    };
    let (mut manifest, mut broken) = (Manifest::default(), BTreeSet::new());
    let Value::Object(members) = json else { return (manifest, broken) };
    for (key, value) in members {
        match (key.as_str(), value) {
            ("backend", Value::String(backend)) => manifest.backend = backend,
            ("version", Value::String(version)) => manifest.version = Some(version),
            ("symbols", value) => match Deserialize::deserialize(value) {
                Ok(symbols) => manifest.symbols = symbols,
                Err(error) => unreadable(JsonPath::root().key("symbols"), error),
            },
            ("link", value) => match Deserialize::deserialize(value) {
                Ok(link) => manifest.link = link,
                Err(error) => unreadable(JsonPath::root().key("link"), error),
            },
            ("entry_points", Value::Object(entries)) => {
                for (name, entry) in entries {
                    match Deserialize::deserialize(entry) {
                        Ok(entry) => _ = manifest.entry_points.insert(name, entry),
                        Err(error) => unreadable(JsonPath::of_entry(&name), error),
                    }
                }
            }
            ("types", Value::Object(types)) => {
                for (name, ty) in types {
                    match Deserialize::deserialize(ty) {
                        Ok(ty) => _ = manifest.types.insert(name, ty),
                        Err(error) => {
                            unreadable(JsonPath::of_type(&name), error);
                            broken.insert(name);
                        }
                    }
                }
            }
            (_, value) => _ = manifest.unknown.insert(key, value),
        }
    }
    (manifest, broken)
}

//! Reading a manifest one entry or type at a time. As one tree of JSON, it takes many times the memory of its text.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jsonschema::Validator;
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::{EntryPoint, Type};

/// A document whose entries and types all fit the schema.
pub(crate) struct Streamed {
    pub(crate) entry_points: BTreeMap<String, EntryPoint>,
    pub(crate) types: BTreeMap<String, Type>,
    /// The document as if it had none of either. It is not yet validated.
    pub(crate) rest: Value,
}

#[derive(Deserialize)]
struct Document {
    entry_points: BTreeMap<String, Valid<EntryPoint>>,
    types: BTreeMap<String, Valid<Type>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// Gives nothing at the first fault.
pub(crate) fn read(text: &str) -> Option<Streamed> {
    let Document { entry_points, types, mut rest } = serde_json::from_str(text).ok()?;
    rest.extend(["entry_points", "types"].map(|key| (key.to_owned(), Map::new().into())));
    Some(Streamed {
        entry_points: entry_points.into_iter().map(|(name, Valid(entry))| (name, entry)).collect(),
        types: types.into_iter().map(|(name, Valid(ty))| (name, ty)).collect(),
        rest: rest.into(),
    })
}

pub(crate) fn validator<T: JsonSchema>() -> Validator {
    jsonschema::validator_for(schemars::schema_for!(T).as_value()).expect("our own schema is valid")
}

struct Valid<T>(T);

impl<T: DeserializeOwned> Valid<T> {
    fn read<'de, D: Deserializer<'de>>(validator: &Validator, deserializer: D) -> Result<Self, D::Error> {
        let json = Value::deserialize(deserializer)?;
        if !validator.is_valid(&json) {
            return Err(D::Error::custom("it does not fit the schema"));
        }
        // Copying from the tree, rather than taking its strings, leaves no holes in the heap.
        T::deserialize(&json).map(Self).map_err(D::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Valid<EntryPoint> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static VALIDATOR: LazyLock<Validator> = LazyLock::new(validator::<EntryPoint>);
        Self::read(&VALIDATOR, deserializer)
    }
}

impl<'de> Deserialize<'de> for Valid<Type> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static VALIDATOR: LazyLock<Validator> = LazyLock::new(validator::<Type>);
        Self::read(&VALIDATOR, deserializer)
    }
}

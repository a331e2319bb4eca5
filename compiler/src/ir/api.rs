//! What the outside sees of a program.

use bindgen_fut_manifest::{Derived, Shapes};
use serde::{Deserialize, Serialize};

use super::{FunctionId, Type};
use crate::scalar::Scalar;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub doc: String,
    /// Each as written, without `#[` and `]`.
    pub attributes: Vec<String>,
    /// Its Futhark type with its sizes, as in `[n] (xs: [n]f32) (ys: [n]f32) : f32`.
    pub signature: String,
    /// Those sizes as formulas, unless it has a sum or an array of unit.
    pub shapes: Option<Shapes>,
    pub derived: Option<Derived>,
    pub params: Vec<ApiParam>,
    pub result: ApiType,
    /// Whether each field of a tuple result, or else the one result, must share no memory with anything.
    pub fresh: Vec<bool>,
    /// Takes the leaves of the parameters, gives nothing, and fails if their sizes are wrong. It runs first, and
    /// nothing is consumed if it fails.
    pub validate: FunctionId,
    /// From the leaves of the parameters to those of the result.
    pub function: FunctionId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApiParam {
    /// `_` for a pattern.
    pub name: String,
    pub ty: ApiType,
    pub is_consumed: bool,
}

/// The type of a parameter, a result, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ApiType {
    /// The name that a record, a sum or an array of those was written with, such as `geo.t` or `option i32`. Two
    /// different types may have the same.
    pub name: Option<String>,
    pub doc: String,
    pub kind: ApiKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ApiKind {
    Scalar(Scalar),
    /// The element is not an array.
    Array {
        rank: usize,
        element: Box<ApiType>,
    },
    /// A tuple has the fields `0`, `1` and so on.
    Record(Vec<(String, ApiType)>),
    Sum(Vec<(String, Vec<ApiType>)>),
}

/// The type of the tag of a sum, which is the position of its constructor.
pub fn tag_type(constructors: usize) -> Scalar {
    if constructors <= 256 { Scalar::U8 } else { Scalar::U32 }
}

impl ApiType {
    /// The IR values that make up one of this type. A record is its fields in turn, and an empty one is one `false`.
    /// A sum is its tag and then every payload, with zeros in those not in use. An array adds its rank to each leaf.
    pub fn leaves(&self) -> Vec<Type> {
        match &self.kind {
            ApiKind::Scalar(scalar) => vec![Type::scalar(*scalar)],
            ApiKind::Array { rank, element } => {
                element.leaves().into_iter().map(|leaf| Type::array(leaf.element, leaf.rank + rank)).collect()
            }
            ApiKind::Record(fields) if fields.is_empty() => vec![Type::BOOL],
            ApiKind::Record(fields) => fields.iter().flat_map(|(_, ty)| ty.leaves()).collect(),
            ApiKind::Sum(variants) => {
                let payloads = variants.iter().flat_map(|(_, payload)| payload).flat_map(Self::leaves);
                [Type::scalar(tag_type(variants.len()))].into_iter().chain(payloads).collect()
            }
        }
    }
}

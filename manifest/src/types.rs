//! The manifest as Rust types. Doc comments here become the schema's descriptions.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};

/// The names of Futhark's scalar types, which a manifest uses but never lists.
pub const SCALARS: [&str; 12] = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64", "bool"];

/// Keys that we don't know. They mean nothing to us, and are written back as they were.
pub type Unknown = BTreeMap<String, serde_json::Value>;

/// A doc comment, which may be absent, null or text.
pub type Doc = Option<Option<String>>;

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Doc, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

/// Declares a JSON object: its required keys, then its optional ones. Any others are kept in `unknown`.
macro_rules! object {
    ($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $key:ident: $ty:ty,)* }
     $(optional { $($(#[$optional_meta:meta])* $optional:ident: $optional_ty:ty,)* })?) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub struct $name {
            $($(#[$meta])* pub $key: $ty,)*
            $($(
                $(#[$optional_meta])*
                #[serde(default, skip_serializing_if = "Option::is_none")]
                pub $optional: $optional_ty,
            )*)?
            /// Any other keys.
            #[serde(flatten)]
            pub unknown: Unknown,
        }
    };
}

object! {
    /// The C API of a compiled Futhark program.
    Manifest {
        /// The back end that compiled it, such as `multicore`.
        backend: String,
        /// The entry points, by their Futhark names.
        entry_points: BTreeMap<String, EntryPoint>,
        /// Every type but the scalars. A name is free text that says nothing reliable about the type.
        types: BTreeMap<String, Type>,
    } optional {
        /// The compiler's version, followed by free text. Since 0.21.2.
        version: Option<String>,
        /// The function symbols that it uses, or that were registered. Only from bindgen-fut's compiler.
        symbols: Option<BTreeMap<String, Symbol>>,
        /// The code that it calls and doesn't contain. Only from bindgen-fut's compiler.
        link: Option<Link>,
    }
}

object! {
    /// A named operation that a vendor's library or the user's own C may do.
    Symbol {
        /// Whether it has an implementation for this back end.
        registered: bool,
        /// Those implementations: `blas`, or the names of C functions.
        implementations: Vec<String>,
        /// What runs where none fits: `generic`, `builtin` or `none`.
        fallback: String,
    } optional {
        /// Its type, such as `[n]t -> [n]t -> t`.
        signature: Option<String>,
    }
}

object! {
    /// What a library must be linked with.
    Link {
        /// The prototype of each of the user's functions that it calls.
        functions: BTreeMap<String, String>,
        /// Those of `functions` that `sources` define.
        defined: Vec<String>,
        /// The text of each C source and header, by its path within one folder.
        files: BTreeMap<String, String>,
        /// Those of `files` that are to be compiled.
        sources: Vec<String>,
        /// Libraries, in order, as `-l` names them.
        libraries: Vec<String>,
        /// Where else to look for those, when linking and when running.
        library_folders: Vec<String>,
        /// Where else to look for headers.
        include_folders: Vec<String>,
    } optional {
        /// The one of `libraries` that has CBLAS, if that is called.
        blas: Option<String>,
    }
}

object! {
    /// An entry point. It has either `outputs` or `output`.
    EntryPoint {
        /// Its C function.
        cfun: String,
        /// Its parameters.
        inputs: Vec<Input>,
    } optional {
        /// Its results, with a bare tuple split into its items. Before 0.26.1.
        outputs: Option<Vec<Output>>,
        /// Its one result. Since 0.26.1.
        output: Option<Output>,
        /// The tuning parameters that affect it. Since 0.24.1.
        tuning_params: Option<Vec<String>>,
        /// Its attributes, as source text. Since 0.25.36.
        attributes: Option<Vec<String>>,
        /// Its Futhark type with its sizes, such as `[n] (xs: [n]f32) : f32`. Only from bindgen-fut's compiler.
        signature: Option<String>,
        /// The sizes in that type, if it has no sum. Only from bindgen-fut's compiler.
        shapes: Option<Shapes>,
        /// What it is a derivative of. Only from bindgen-fut's compiler.
        derived: Option<Derived>,
        /// Its doc comment. Since 0.26.4.
        #[serde(deserialize_with = "present")]
        doc: Doc,
    }
}

/// A size, as a formula of an entry's arguments: a number, `["size", leaf, axis]`, `["value", leaf]`, or an operator
/// followed by its operands. It is null if the type doesn't say.
pub type Size = serde_json::Value;

object! {
    /// The sizes of an entry's leaves, which are its scalars and arrays of scalars, with records taken apart.
    Shapes {
        /// For each leaf of the parameters, what each dimension must be.
        inputs: Vec<Vec<Size>>,
        /// For each leaf of the result, its dimensions.
        outputs: Vec<Vec<Size>>,
    }
}

object! {
    /// How the compiler made one entry of another.
    Derived {
        /// The other entry.
        of: String,
        /// Such as `vjp:110:1`, with a digit for whether each leaf of the parameters and of the result takes part.
        steps: String,
    }
}

object! {
    /// A parameter. It has `unique` or `consumed`.
    Input {
        /// A scalar, or a key of `types`.
        #[serde(rename = "type")]
        ty: String,
    } optional {
        /// Its name in the source, which may repeat or be `_`.
        name: Option<String>,
        /// Whether the entry may overwrite it.
        unique: Option<bool>,
        /// A later name for `unique`.
        consumed: Option<bool>,
    }
}

object! {
    /// A result.
    Output {
        /// A scalar, or a key of `types`.
        #[serde(rename = "type")]
        ty: String,
    } optional {
        /// Whether some array in it shares memory with nothing else.
        unique: Option<bool>,
    }
}

/// A type that C passes by pointer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Type {
    /// An array of scalars.
    Array(Box<ArrayType>),
    /// Anything else.
    Opaque(Box<OpaqueType>),
}

/// Branches on `kind`, where the derived `oneOf` could only say that neither branch fits.
impl JsonSchema for Type {
    fn schema_name() -> Cow<'static, str> {
        "Type".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let branch = |kind: &str, then: Schema| json_schema!({ "if": { "required": ["kind"], "properties": { "kind": { "const": kind } } }, "then": then });
        json_schema!({
            "description": "A type that C passes by pointer.",
            "type": "object",
            "required": ["kind"],
            "properties": { "kind": { "enum": ["array", "opaque"] } },
            "allOf": [
                branch("array", generator.subschema_for::<ArrayType>()),
                branch("opaque", generator.subschema_for::<OpaqueType>()),
            ],
        })
    }
}

object! {
    /// An array of scalars.
    ArrayType {
        /// Its C type, a pointer to a struct.
        ctype: String,
        /// The type of its elements.
        #[schemars(extend("enum" = SCALARS))]
        elemtype: String,
        /// Its number of dimensions.
        rank: u8,
        /// Its C functions.
        ops: ArrayOps,
    }
}

object! {
    /// The C functions of an array of scalars.
    ArrayOps {
        /// Frees an array.
        free: String,
        /// Copies host memory to a new array.
        new: String,
        /// Gives the dimensions.
        shape: String,
        /// Copies the elements to host memory.
        values: String,
    } optional {
        /// Makes an array of existing memory, with no copy. Since 0.25.14.
        new_raw: Option<String>,
        /// Gives an array's memory. Since 0.25.14.
        values_raw: Option<String>,
        /// Copies one element out. Since 0.25.19.
        index: Option<String>,
    }
}

object! {
    /// An opaque type. It has at most one of `record`, `sum`, `record_array` and `opaque_array`.
    OpaqueType {
        /// Its C type, a pointer to a struct.
        ctype: String,
        /// The C functions that every opaque has.
        ops: OpaqueOps,
    } optional {
        /// Present for a record or tuple. Since 0.21.13.
        record: Option<Record>,
        /// Present for a sum. Since 0.25.12.
        sum: Option<Sum>,
        /// Present for an array of records or tuples. Since 0.25.19.
        record_array: Option<RecordArray>,
        /// Present for any other array of opaques. Since 0.25.19.
        opaque_array: Option<OpaqueArray>,
        /// Its doc comment. Since 0.26.4.
        #[serde(deserialize_with = "present")]
        doc: Doc,
    }
}

object! {
    /// The C functions that every opaque has.
    OpaqueOps {
        /// Frees a value.
        free: String,
        /// Writes a value as bytes.
        store: String,
        /// Reads those bytes.
        restore: String,
    }
}

object! {
    /// The structure of a record or tuple.
    Record {
        /// Builds one from its fields.
        new: String,
        /// The fields, in the order that `new` takes them. A tuple's are named by position.
        fields: Vec<Field>,
    }
}

object! {
    /// A field of a record, or a column of an array of records.
    Field {
        /// Its Futhark name.
        name: String,
        /// A scalar, or a key of `types`.
        #[serde(rename = "type")]
        ty: String,
        /// Reads it.
        project: String,
    }
}

object! {
    /// The structure of a sum.
    Sum {
        /// Gives the position of a value's variant.
        variant: String,
        /// The variants.
        variants: Vec<Variant>,
    }
}

object! {
    /// A variant of a sum.
    Variant {
        /// Its Futhark name, without `#`.
        name: String,
        /// Builds a value of this variant.
        construct: String,
        /// Reads the payload of a value of this variant.
        destruct: String,
        /// The types of the payload, each a scalar or a key of `types`.
        payload: Vec<String>,
    }
}

object! {
    /// The structure of an array of records or tuples.
    RecordArray {
        /// The key of the elements' type.
        elemtype: String,
        /// Its number of dimensions.
        rank: u8,
        /// One array for each field, in the order that `zip` takes them.
        fields: Vec<Field>,
        /// Builds one from its columns.
        zip: String,
        /// Copies one element out.
        index: String,
        /// Gives the dimensions.
        shape: String,
    } optional {
        /// Builds one from its elements. Since 0.25.36.
        new: Option<String>,
        /// Overwrites one element. Since 0.25.36.
        set: Option<String>,
    }
}

object! {
    /// The structure of an array of opaques that are not records.
    OpaqueArray {
        /// The key of the elements' type.
        elemtype: String,
        /// Its number of dimensions.
        rank: u8,
        /// Copies one element out.
        index: String,
        /// Gives the dimensions.
        shape: String,
    } optional {
        /// Builds one from its elements. Since 0.25.36.
        new: Option<String>,
        /// Overwrites one element. Since 0.25.36.
        set: Option<String>,
    }
}

impl EntryPoint {
    /// What its C function writes, in either generation.
    pub fn results(&self) -> &[Output] {
        self.outputs.as_deref().unwrap_or(self.output.as_slice())
    }
}

impl Input {
    /// Whether the entry may overwrite it, under either name.
    pub fn is_consumed(&self) -> bool {
        self.unique == Some(true) || self.consumed == Some(true)
    }
}

impl Type {
    /// Its C type.
    pub fn ctype(&self) -> &str {
        match self {
            Self::Array(array) => &array.ctype,
            Self::Opaque(opaque) => &opaque.ctype,
        }
    }

    /// The tag of the struct that its C type points to, if it is such a pointer.
    pub fn struct_tag(&self) -> Option<&str> {
        Some(self.ctype().trim().strip_prefix("struct ")?.strip_suffix('*')?.trim())
    }
}

//! What the runtime knows of a library: its types and entries, under their final names in one host language.
//!
//! The generator writes a [`Description`] as JSON beside the code that embeds it.

use serde::{Deserialize, Serialize};

use crate::ScalarType;

/// An index into [`Description::types`]. The scalars come first, in the order of [`ScalarType::ALL`].
pub type TypeId = usize;
/// An index into [`Description::c_types`].
pub type CTypeId = usize;
/// An index into the shim's table of functions.
pub type FunctionId = usize;

/// One Futhark library.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// The name of the package's module.
    pub name: String,
    /// Where the library's code runs.
    pub backend: Backend,
    /// Identifies this very build, for stored values whose structure is unknown.
    pub fingerprint: String,
    /// One type for each structure. A type refers only to those before it.
    pub types: Vec<Type>,
    /// The types of the C API, of which several may have one structure.
    pub c_types: Vec<CType>,
    /// The entry points.
    pub entries: Vec<Entry>,
    /// The function symbols that have an implementation for this back end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub registered: Vec<String>,
}

/// A back end that we can link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// One thread.
    C,
    /// A pool of threads.
    Multicore,
    /// A pool of threads, with kernels compiled by ISPC.
    Ispc,
    /// Any OpenCL device.
    OpenCl,
    /// An NVIDIA GPU.
    Cuda,
    /// An AMD GPU.
    Hip,
}

impl Backend {
    /// Every back end.
    pub const ALL: [Self; 6] = [Self::C, Self::Multicore, Self::Ispc, Self::OpenCl, Self::Cuda, Self::Hip];

    /// The name that Futhark gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Multicore => "multicore",
            Self::Ispc => "ispc",
            Self::OpenCl => "opencl",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
        }
    }

    /// Whether arrays live on a device, where operations finish late.
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::OpenCl | Self::Cuda | Self::Hip)
    }

    /// Whether a context owns a pool of threads.
    pub fn is_threaded(self) -> bool {
        matches!(self, Self::Multicore | Self::Ispc)
    }
}

/// A structure, whatever the C API calls it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Type {
    /// How Futhark spells it, for messages.
    pub futhark: String,
    /// The host's name for it. Scalars, tuples and arrays of scalars have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// Its other names in the host.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Text for the host's docs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// Whether it has no array inside, and so is host data instead of a handle.
    pub plain: bool,
    /// Whether it is or holds an opaque with no known structure.
    pub foreign: bool,
    /// What it is made of.
    pub kind: Kind,
    /// One C type of this structure. Scalars and tuples of results may have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub c_type: Option<CTypeId>,
}

/// What a type is made of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A number or a truth value.
    Scalar(ScalarType),
    /// A tuple; unit has no items.
    Tuple(Vec<TypeId>),
    /// A record, with its fields in Futhark's order.
    Record(Vec<Field>),
    /// A sum, with its variants in Futhark's order.
    Sum(Vec<Variant>),
    /// An array of anything but arrays.
    Array {
        /// The type of an element.
        element: TypeId,
        /// The number of dimensions.
        rank: usize,
        /// If the elements are records or tuples, the array of each field. Otherwise empty.
        columns: Vec<Field>,
    },
    /// An opaque that the manifest says nothing more about, by its name there.
    Opaque(String),
}

/// A field of a record, or a column of an array of records.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// Its name in the host.
    pub name: String,
    /// Its name in Futhark.
    pub futhark: String,
    /// Its type.
    pub ty: TypeId,
}

/// A variant of a sum.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    /// Its name in the host.
    pub name: String,
    /// Its name in Futhark, without `#`.
    pub futhark: String,
    /// The types of what it carries.
    pub payload: Vec<TypeId>,
}

impl Kind {
    /// The types of a tuple's items, a record's fields or an array's columns.
    pub fn parts(&self) -> Vec<TypeId> {
        match self {
            Self::Tuple(items) => items.clone(),
            Self::Record(fields) | Self::Array { columns: fields, .. } => fields.iter().map(|field| field.ty).collect(),
            Self::Scalar(_) | Self::Sum(_) | Self::Opaque(_) => Vec::new(),
        }
    }

    /// Whether this is the empty tuple.
    pub fn is_unit(&self) -> bool {
        matches!(self, Self::Tuple(items) if items.is_empty())
    }
}

/// How a value crosses into or out of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Passing {
    /// By value.
    Scalar(ScalarType),
    /// As a pointer to an object of this C type.
    Object(CTypeId),
}

/// A type of the C API, with its functions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CType {
    /// Its structure.
    pub ty: TypeId,
    /// Frees an object.
    pub free: FunctionId,
    /// Lists the reference counts of an object's memory blocks, and how many there are. Only a shim that reaches into
    /// the library has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counts: Option<(FunctionId, usize)>,
    /// Gives memory to an object's arrays of unit, which upstream leaves without any and then reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mend: Option<FunctionId>,
    /// The remaining functions.
    pub ops: Ops,
}

/// The functions of a C type, named as in the manifest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Ops {
    Array(ArrayOps),
    Opaque { store: FunctionId, restore: FunctionId, structure: Structure },
}

/// The functions of an array of scalars. The raw ones are listed only where arrays live in host memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ArrayOps {
    pub element: ScalarType,
    pub rank: usize,
    pub new: FunctionId,
    pub shape: FunctionId,
    pub values: FunctionId,
    pub index: Option<FunctionId>,
    pub new_raw: Option<FunctionId>,
    /// `new_raw`, where it takes an address on a CUDA device.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_on_cuda: Option<FunctionId>,
    pub values_raw: Option<FunctionId>,
}

/// The functions that build an opaque and take it apart.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Structure {
    Unknown,
    /// Unit, from before it became an empty record.
    BareUnit,
    Record(RecordOps),
    Sum {
        variant: FunctionId,
        variants: Vec<VariantOps>,
    },
    /// `columns` zips and projects, where the elements are records.
    Array {
        elements: ElementOps,
        columns: Option<RecordOps>,
    },
}

/// Builds a record or an array of records from its parts, and projects each.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct RecordOps {
    pub new: FunctionId,
    pub fields: Vec<(FunctionId, Passing)>,
}

/// The functions of one variant.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct VariantOps {
    pub construct: FunctionId,
    pub destruct: FunctionId,
    pub payload: Vec<Passing>,
}

/// The functions that treat an opaque array element by element.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ElementOps {
    pub element: CTypeId,
    pub rank: usize,
    pub shape: FunctionId,
    pub index: FunctionId,
    pub new: Option<FunctionId>,
    pub set: Option<FunctionId>,
}

/// An entry point.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Its name in the host.
    pub name: String,
    /// Its name in Futhark.
    pub futhark: String,
    /// Its doc comment, which may be empty.
    pub doc: String,
    /// Its Futhark signature, on one line.
    pub signature: String,
    /// The sizes in its type, if the manifest has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shapes: Option<Shapes>,
    /// What it is a derivative of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub derived: Option<Derived>,
    /// Its parameters.
    pub params: Vec<Param>,
    /// The type of its result: a tuple, unless C has exactly one output.
    pub result: TypeId,
    /// Its C function.
    pub function: FunctionId,
    /// What that function writes.
    pub outputs: Vec<Output>,
    /// The tuning parameters that affect it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tuning_params: Vec<String>,
}

impl Entry {
    /// Whether C takes and gives only scalars, so that [`Context::call_scalars`](crate::Context::call_scalars) will do.
    pub fn is_scalar(&self) -> bool {
        self.scalar_slots().is_some()
    }

    /// The types of its outputs and then of its parameters, if it [is scalar](Self::is_scalar).
    pub fn scalar_slots(&self) -> Option<Vec<ScalarType>> {
        let passings = self.outputs.iter().map(|it| it.passing).chain(self.params.iter().map(|it| it.passing));
        passings.map(|passing| if let Passing::Scalar(ty) = passing { Some(ty) } else { None }).collect()
    }
}

/// The dimensions of each leaf of an entry's parameters and result, as the manifest's formulas.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Shapes {
    pub inputs: Vec<Vec<serde_json::Value>>,
    pub outputs: Vec<Vec<serde_json::Value>>,
}

/// How the compiler made one entry of another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Derived {
    /// The other entry's name in Futhark.
    pub of: String,
    /// As the manifest has them.
    pub steps: String,
}

/// A parameter of an entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Param {
    /// Its name in the host.
    pub name: String,
    /// Its type.
    pub ty: TypeId,
    /// Whether the entry may overwrite it.
    pub consumed: bool,
    /// How C takes it.
    pub passing: Passing,
}

/// An output of an entry's C function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    /// How C gives it.
    pub passing: Passing,
    /// The manifest's flag. It promises something only of an array of scalars.
    pub unique: bool,
}

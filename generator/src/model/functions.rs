//! The C functions that a manifest names, with the signatures that it implies.

use bindgen_fut_manifest::JsonPath;
use bindgen_fut_runtime::ScalarType;

/// A function of the C API. Its first parameter, the context, is left out.
#[derive(Debug)]
pub(crate) struct CFunction<'m> {
    pub(crate) name: &'m str,
    pub(crate) owner: Owner<'m>,
    pub(crate) returns: Returns<'m>,
    pub(crate) params: Box<[CParam<'m>]>,
}

/// The entry or type that a function belongs to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Owner<'m> {
    Entry(&'m str),
    Type(&'m str),
}

impl Owner<'_> {
    pub(crate) fn path(self) -> JsonPath {
        match self {
            Self::Entry(name) => JsonPath::of_entry(name),
            Self::Type(key) => JsonPath::of_type(key),
        }
    }
}

/// What a function returns.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Returns<'m> {
    /// Zero for success.
    Status,
    /// A status, from `store`, which takes the address of an optional destination and gives the size.
    Stored,
    /// A new object of this type, or null.
    Object(CParam<'m>),
    /// A value that it only reads.
    Value(CParam<'m>),
}

/// A parameter, or a returned value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CParam<'m> {
    /// Its C type without `const`, or none for raw memory, whose type varies.
    pub(crate) c_type: Option<&'m str>,
    /// How many more stars follow that type.
    pub(crate) indirections: u8,
    /// What its slot holds, if not a pointer.
    pub(crate) scalar: Option<ScalarType>,
    /// Whether the function takes its address, to write it.
    pub(crate) is_output: bool,
}

impl<'m> CParam<'m> {
    pub(super) const RAW_MEMORY: Self = Self { c_type: None, indirections: 0, scalar: None, is_output: false };
    pub(super) const CUDA_ADDRESS: Self = Self { scalar: Some(ScalarType::U64), ..Self::RAW_MEMORY };
    pub(super) const INT: Self = Self { c_type: Some("int"), scalar: Some(ScalarType::I32), ..Self::RAW_MEMORY };

    pub(super) fn pointer(c_type: &'m str) -> Self {
        Self { c_type: Some(c_type), ..Self::RAW_MEMORY }
    }

    pub(super) fn scalar(scalar: ScalarType) -> Self {
        let c_type = match scalar {
            ScalarType::I8 => "int8_t",
            ScalarType::I16 => "int16_t",
            ScalarType::I32 => "int32_t",
            ScalarType::I64 => "int64_t",
            ScalarType::U8 => "uint8_t",
            ScalarType::U16 | ScalarType::F16 => "uint16_t",
            ScalarType::U32 => "uint32_t",
            ScalarType::U64 => "uint64_t",
            ScalarType::F32 => "float",
            ScalarType::F64 => "double",
            ScalarType::Bool => "bool",
        };
        Self { scalar: Some(scalar), ..Self::pointer(c_type) }
    }

    /// The member of a slot that holds it.
    pub(crate) fn member(self) -> &'static str {
        match self.scalar {
            None => "pointer",
            Some(ScalarType::Bool) => "boolean",
            Some(scalar) => scalar.name(),
        }
    }

    /// The address of one or more of these, in the caller's memory.
    pub(super) fn address(self) -> Self {
        Self { indirections: self.indirections + 1, scalar: None, is_output: false, ..self }
    }

    /// The same, written by the function to its slot.
    pub(super) fn output(self) -> Self {
        Self { scalar: self.scalar, is_output: true, ..self.address() }
    }

    /// `before`, followed by one dimension or index for each rank.
    pub(super) fn with_indices<const N: usize>(before: [Self; N], rank: usize) -> Vec<Self> {
        before.into_iter().chain(std::iter::repeat_n(Self::scalar(ScalarType::I64), rank)).collect()
    }
}

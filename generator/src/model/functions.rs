//! The C functions that a manifest names, with the signatures that it implies.

use bindgen_fut_manifest::JsonPath;
use bindgen_fut_runtime::ScalarType;

/// A function of the C API. Its first parameter, the context, is left out.
#[derive(Clone, Debug)]
pub(crate) struct CFunction {
    pub(crate) name: String,
    /// The entry or type that it belongs to.
    pub(crate) path: JsonPath,
    pub(crate) returns: Returns,
    pub(crate) params: Vec<CParam>,
}

/// What a function returns.
#[derive(Clone, Debug)]
pub(crate) enum Returns {
    /// Zero for success.
    Status,
    /// A status, from `store`, which takes the address of an optional destination and gives the size.
    Stored,
    /// A new object of this type, or null.
    Object(CParam),
    /// A value that it only reads.
    Value(CParam),
}

/// A parameter, or a returned value.
#[derive(Clone, Debug)]
pub(crate) struct CParam {
    /// Its C type without `const`, or none for raw memory, whose type varies.
    pub(crate) c_type: Option<String>,
    /// The member of a slot that holds it.
    pub(crate) member: &'static str,
    /// Whether the function takes its address, to write it.
    pub(crate) is_output: bool,
}

impl CParam {
    pub(super) const RAW_MEMORY: Self = Self { c_type: None, member: "pointer", is_output: false };

    pub(super) fn of(c_type: &str, member: &'static str) -> Self {
        Self { c_type: Some(c_type.to_owned()), member, is_output: false }
    }

    pub(super) fn pointer(c_type: &str) -> Self {
        Self::of(c_type, "pointer")
    }

    pub(super) fn scalar(scalar: ScalarType) -> Self {
        let bits = 8 * scalar.size();
        match scalar {
            ScalarType::Bool => Self::of("bool", "boolean"),
            ScalarType::F32 => Self::of("float", "f32"),
            ScalarType::F64 => Self::of("double", "f64"),
            _ if scalar.name().starts_with('i') => Self::of(&format!("int{bits}_t"), scalar.name()),
            _ => Self::of(&format!("uint{bits}_t"), scalar.name()),
        }
    }

    /// The address of one or more of these, in the caller's memory.
    pub(super) fn address(&self) -> Self {
        Self { c_type: self.c_type.as_ref().map(|c_type| format!("{c_type} *")), member: "pointer", is_output: false }
    }

    /// The same, written by the function to its slot.
    pub(super) fn output(&self) -> Self {
        Self { member: self.member, is_output: true, ..self.address() }
    }

    /// `before`, followed by one dimension or index for each rank.
    pub(super) fn with_indices<const N: usize>(before: [Self; N], rank: usize) -> Vec<Self> {
        before.into_iter().chain(std::iter::repeat_n(Self::scalar(ScalarType::I64), rank)).collect()
    }
}

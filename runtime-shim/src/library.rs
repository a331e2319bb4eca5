//! A description joined to the C functions that it describes.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::description::{ArrayOps, CTypeId, Description, ElementOps, Kind, Ops, Structure, Type, TypeId};
use crate::ffi::{Api, Function};
use crate::layout::Layout;
use crate::{Error, Result, ScalarType};

/// What keeps a library's functions in memory, unless they are linked in.
pub(crate) type Code = Option<Arc<dyn Any + Send + Sync>>;

/// A compiled Futhark program, from which contexts are made.
pub struct Library {
    description: Description,
    pub(crate) api: Api,
    pub(crate) functions: Vec<Function>,
    pub(crate) code: Code,
    /// By type: how the library lays out a sum in its stored bytes, once that has been needed and confirmed.
    pub(crate) layouts: Vec<OnceLock<Layout>>,
}

// SAFETY: its pointers are to constant tables, and to what `code` owns.
unsafe impl Send for Library {}
// SAFETY: as for `Send`.
unsafe impl Sync for Library {}

impl Library {
    /// Joins a description, as JSON, to its shim.
    ///
    /// # Safety
    /// The generator wrote both `description` and the shim behind `api`, from one manifest in one run.
    pub unsafe fn new(description: &str, api: &Api) -> Result<Arc<Self>> {
        let description: Description = serde_json::from_str(description)
            .map_err(|error| Error::Context(format!("the package is damaged; generate it again: {error}")))?;
        // SAFETY: as the caller promises.
        Ok(Self::join(description, api, unsafe { api.table() }, None))
    }

    /// A library that was put in this process while it ran. `code` is dropped with the last context and handle.
    ///
    /// # Safety
    /// `api` and `functions` behave as the shim of `description` would, for as long as `code` lives.
    pub unsafe fn loaded(
        description: Description,
        api: &Api,
        functions: Vec<Function>,
        code: Arc<dyn Any + Send + Sync>,
    ) -> Arc<Self> {
        Self::join(description, api, functions, Some(code))
    }

    fn join(description: Description, api: &Api, functions: Vec<Function>, code: Code) -> Arc<Self> {
        let layouts = description.types.iter().map(|_| OnceLock::new()).collect();
        Arc::new(Self { description, api: *api, functions, code, layouts })
    }

    /// Its types and entries.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// One of its types.
    pub fn ty(&self, ty: TypeId) -> &Type {
        &self.description.types[ty]
    }

    /// The type of the arrays with these elements, if any entry uses it.
    pub fn array_type(&self, element: ScalarType, rank: usize) -> Result<TypeId> {
        let wanted = Kind::Array { element: element as TypeId, rank, columns: Vec::new() };
        self.description.types.iter().position(|ty| ty.kind == wanted).ok_or_else(|| {
            let (name, brackets) = (&self.description.name, "[]".repeat(rank));
            Error::Unsupported(format!("no entry of `{name}` takes or returns the type {brackets}{element}"))
        })
    }

    /// The type of an array's elements and its rank, if `ty` is an array of scalars.
    pub fn scalar_array(&self, ty: TypeId) -> Option<(ScalarType, usize)> {
        match self.ty(ty).kind {
            Kind::Array { element, rank, .. } => Some((*ScalarType::ALL.get(element)?, rank)),
            _ => None,
        }
    }

    pub(crate) fn mismatch(&self, ty: TypeId) -> Error {
        Error::mismatch(&self.ty(ty).futhark)
    }

    pub(crate) fn c_type_of(&self, ty: TypeId) -> Result<CTypeId> {
        self.ty(ty).c_type.ok_or_else(|| self.mismatch(ty))
    }

    pub(crate) fn structure_of(&self, c_type: CTypeId) -> TypeId {
        self.description.c_types[c_type].ty
    }

    pub(crate) fn ops(&self, c_type: CTypeId) -> &Ops {
        &self.description.c_types[c_type].ops
    }

    pub(crate) fn array_ops(&self, c_type: CTypeId) -> Result<&ArrayOps> {
        match self.ops(c_type) {
            Ops::Array(ops) => Ok(ops),
            Ops::Opaque { .. } => Err(self.mismatch(self.structure_of(c_type))),
        }
    }

    pub(crate) fn element_ops(&self, c_type: CTypeId) -> Result<&ElementOps> {
        match self.ops(c_type) {
            Ops::Opaque { structure: Structure::Array { elements, .. }, .. } => Ok(elements),
            _ => Err(self.mismatch(self.structure_of(c_type))),
        }
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Library({}, {})", self.description.name, self.description.backend.name())
    }
}

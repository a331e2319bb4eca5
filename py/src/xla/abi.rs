//! The part of XLA's FFI that a handler uses, as version 0.3 of its C interface lays it out. Only the start of a struct
//! is declared if no more is read.

use std::ffi::{c_char, c_int, c_void};

use bindgen_fut_runtime::ScalarType;

pub(super) type Pointer = *mut c_void;
/// Null is success. XLA frees any other that a handler returns.
pub(super) type Status = *mut c_void;

pub(super) const MAJOR_VERSION: c_int = 0;
pub(super) const MINOR_VERSION: c_int = 3;

pub(super) const METADATA_EXTENSION: c_int = 1;
pub(super) const BUFFER: c_int = 1;
pub(super) const SCALAR_ATTRIBUTE: c_int = 3;
pub(super) const INSTANTIATE: c_int = 0;

pub(super) const UNKNOWN: c_int = 2;
pub(super) const INVALID_ARGUMENT: c_int = 3;
pub(super) const FAILED_PRECONDITION: c_int = 9;

pub(super) fn scalar_type(code: c_int) -> Option<ScalarType> {
    use ScalarType::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64]
        .get(usize::try_from(code).ok()?.checked_sub(1)?)
        .copied()
}

/// Most structs begin with this.
#[repr(C)]
pub(super) struct Header {
    pub(super) size: usize,
    pub(super) extension: *mut Extension,
}

impl Header {
    pub(super) const fn of<T>() -> Self {
        Self { size: size_of::<T>(), extension: std::ptr::null_mut() }
    }
}

#[repr(C)]
pub(super) struct Extension {
    size: usize,
    pub(super) kind: c_int,
    next: *mut Self,
    /// It is there only in the extension of that kind.
    pub(super) metadata: *mut Metadata,
}

#[repr(C)]
pub(super) struct Version {
    pub(super) header: Header,
    pub(super) major: c_int,
    pub(super) minor: c_int,
}

#[repr(C)]
pub(super) struct Metadata {
    size: usize,
    pub(super) version: Version,
    pub(super) traits: u32,
    pub(super) state_type: i64,
}

#[repr(C)]
pub(super) struct CallFrame {
    pub(super) header: Header,
    pub(super) api: *const Api,
    pub(super) context: Pointer,
    stage: c_int,
    pub(super) arguments: Buffers,
    pub(super) results: Buffers,
    pub(super) attributes: Attributes,
}

#[repr(C)]
pub(super) struct Buffers {
    header: Header,
    pub(super) count: usize,
    pub(super) kinds: *const c_int,
    pub(super) items: *const *const Buffer,
}

#[repr(C)]
pub(super) struct Buffer {
    header: Header,
    pub(super) element: c_int,
    pub(super) data: Pointer,
    pub(super) rank: usize,
    pub(super) shape: *const usize,
}

#[repr(C)]
pub(super) struct Attributes {
    header: Header,
    pub(super) count: usize,
    pub(super) kinds: *const c_int,
    names: Pointer,
    pub(super) items: *const *const ScalarAttribute,
}

#[repr(C)]
pub(super) struct ScalarAttribute {
    pub(super) element: c_int,
    pub(super) value: *const i64,
}

#[repr(C)]
pub(super) struct NewError {
    pub(super) header: Header,
    pub(super) message: *const c_char,
    pub(super) code: c_int,
}

/// XLA writes the answer.
#[repr(C)]
pub(super) struct Query<T> {
    pub(super) header: Header,
    pub(super) context: Pointer,
    pub(super) answer: T,
}

#[repr(C)]
pub(super) struct SetState {
    pub(super) header: Header,
    pub(super) context: Pointer,
    pub(super) stage: c_int,
    pub(super) state_type: *mut i64,
    pub(super) state: Pointer,
}

#[repr(C)]
pub(super) struct TypeInfo {
    pub(super) header: Header,
    pub(super) delete: unsafe extern "C" fn(state: Pointer),
}

// SAFETY: ours is constant, and its one pointer to data is null.
unsafe impl Sync for TypeInfo {}

pub(super) type Function<T> = unsafe extern "C" fn(arguments: *mut T) -> Status;

#[repr(C)]
pub(super) struct Api {
    header: Header,
    pub(super) version: Version,
    internal: Pointer,
    pub(super) new_error: Function<NewError>,
    errors_and_handlers: [Pointer; 3],
    pub(super) get_stream: Function<Query<Pointer>>,
    types_and_contexts: [Pointer; 2],
    pub(super) set_state: Function<SetState>,
    state_memory_threads_futures_and_runs: [Pointer; 9],
    pub(super) get_device: Function<Query<i32>>,
}

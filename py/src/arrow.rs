//! Arrays of scalars through Arrow's C data interface, which needs no Arrow library on our side.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};

use bindgen_fut_runtime::{Buffer, HostArray, ScalarType};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::handle::Handle;

/// By [`ScalarType::ALL`].
const FORMATS: [&CStr; 12] = [c"c", c"s", c"i", c"l", c"C", c"S", c"I", c"L", c"e", c"f", c"g", c"b"];
/// No element is null, but Arrow's own types are nullable by default, and would otherwise not equal ours.
const NULLABLE: i64 = 2;

/// `ArrowSchema`.
#[repr(C)]
struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    child_count: i64,
    children: *mut *mut Self,
    dictionary: *mut Self,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    owner: *mut SchemaOwner,
}

/// `ArrowArray`.
#[repr(C)]
struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    buffer_count: i64,
    child_count: i64,
    buffers: *mut *const c_void,
    children: *mut *mut Self,
    dictionary: *mut Self,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    owner: *mut ArrayOwner,
}

// SAFETY: each points only into its owner, which any thread may drop.
unsafe impl Send for Schema {}
// SAFETY: as for `Schema`.
unsafe impl Send for Array {}

/// A reader may move a child out and keep it longer than its parent, so each level owns what it points to.
struct SchemaOwner {
    format: CString,
    /// This is laid out as a pointer, and so its address is that of a list of one.
    child: Option<Box<Schema>>,
}

struct ArrayOwner {
    /// The bitmap of nulls, and then any elements.
    buffers: [*const c_void; 2],
    child: Option<Box<Array>>,
    elements: Option<HostArray<'static>>,
}

/// Each struct is released by whoever has it last: the reader that moves it out and marks the original, or else we.
macro_rules! released_when_dropped {
    ($($name:ident),*) => {$(
        impl $name {
            /// Any thread may call this, with or without the GIL, even once the interpreter has ended.
            unsafe extern "C" fn release(this: *mut Self) {
                // SAFETY: this is called once, on a struct whose owner came from a box.
                unsafe {
                    drop(Box::from_raw((*this).owner));
                    (*this).release = None;
                }
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: it has been neither released nor moved out.
                    unsafe { release(self) };
                }
            }
        }
    )*};
}

released_when_dropped!(Schema, Array);

impl Schema {
    fn new(format: CString, name: &'static CStr, child: Option<Self>) -> Self {
        let child_count = child.is_some().into();
        let owner = Box::into_raw(Box::new(SchemaOwner { format, child: child.map(Box::new) }));
        // SAFETY: the owner has just been allocated.
        let (format, children) = unsafe { ((*owner).format.as_ptr(), (&raw mut (*owner).child).cast()) };
        let (name, release) = (name.as_ptr(), Some(Self::release as _));
        Self {
            format,
            name,
            metadata: null(),
            flags: NULLABLE,
            child_count,
            children,
            dictionary: null_mut(),
            release,
            owner,
        }
    }
}

impl Array {
    /// It has either elements or a child.
    fn new(length: usize, elements: Option<HostArray<'static>>, child: Option<Self>) -> Self {
        let (buffer_count, child_count) = (1 + i64::from(elements.is_some()), child.is_some().into());
        let owner = ArrayOwner { buffers: [null(); 2], child: child.map(Box::new), elements };
        let owner = Box::into_raw(Box::new(owner));
        // SAFETY: the owner has just been allocated, and its elements stay where they now are.
        let (buffers, children) = unsafe {
            (*owner).buffers[1] = (*owner).elements.as_ref().map_or(null(), |it| it.bytes().as_ptr().cast());
            ((&raw mut (*owner).buffers).cast(), (&raw mut (*owner).child).cast())
        };
        let (length, dictionary, release) = (length as i64, null_mut(), Some(Self::release as _));
        Self {
            length,
            null_count: 0,
            offset: 0,
            buffer_count,
            child_count,
            buffers,
            children,
            dictionary,
            release,
            owner,
        }
    }
}

/// Arrow has one bit for each bool, the first in the lowest.
fn as_bits(flags: &[u8]) -> bindgen_fut_runtime::Result<HostArray<'static>> {
    let mut bits = Buffer::zeroed(flags.len().div_ceil(8))?;
    for (byte, eight) in bits.iter_mut().zip(flags.chunks(8)) {
        *byte = eight.iter().rev().fold(0, |byte, &flag| byte << 1 | flag);
    }
    HostArray::from_buffer(ScalarType::U8, &[bits.len()], bits)
}

/// The capsules of `__arrow_c_array__`, which keep the elements alive and unchanged.
#[pyfunction]
pub(crate) fn to_arrow_capsules<'py>(
    py: Python<'py>,
    handle: &Handle,
) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
    let source = handle.array(py)?;
    let (element, shape) = (source.element(), source.shape());
    if shape[1..].iter().any(|&size| i32::try_from(size).is_err()) {
        return Err(PyValueError::new_err(format!("Arrow has no lists as long as the rows of shape {shape:?}")));
    }
    let elements = handle.binding.get().detach(py, || {
        let elements = source.to_host()?;
        if element == ScalarType::Bool { as_bits(elements.bytes()) } else { Ok(elements) }
    })?;
    let (count, name) = (|rank: usize| shape[..rank].iter().product(), |rank| if rank == 1 { c"" } else { c"item" });
    let mut schema = Schema::new(FORMATS[element as usize].to_owned(), name(shape.len()), None);
    let mut array = Array::new(count(shape.len()), Some(elements), None);
    for rank in (1..shape.len()).rev() {
        schema = Schema::new(CString::new(format!("+w:{}", shape[rank]))?, name(rank), Some(schema));
        array = Array::new(count(rank), None, Some(array));
    }
    Ok((PyCapsule::new_with_value(py, schema, c"arrow_schema")?, PyCapsule::new_with_value(py, array, c"arrow_array")?))
}

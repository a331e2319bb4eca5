//! Reading a NumPy array from its own fields, as NumPy's C headers do. That is quicker than asking for a buffer.

use std::ffi::{c_char, c_int, c_uint};

use bindgen_fut_runtime::ScalarType;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

/// The version of NumPy's binary interface that fixes the layouts below.
const ABI_VERSION: c_uint = 0x0200_0000;
const ROW_MAJOR: c_int = 1;

/// The start of `PyArrayObject`.
#[repr(C)]
struct ArrayFields {
    head: ffi::PyObject,
    data: *const u8,
    rank: c_int,
    shape: *const usize,
    strides: *const isize,
    base: *const ffi::PyObject,
    dtype: *const DtypeFields,
    flags: c_int,
}

/// The start of `PyArray_Descr`.
#[repr(C)]
struct DtypeFields {
    head: ffi::PyObject,
    scalar_class: *const ffi::PyObject,
    kind: c_char,
    code: c_char,
    byte_order: u8,
    unused: c_char,
    number: c_int,
}

pub(crate) struct NumPy {
    /// `numpy.ndarray`.
    pub(crate) class: Py<PyType>,
    has_known_layout: bool,
}

/// Elements in row-major order, in memory that belongs to a Python object.
pub(crate) struct Elements<'a> {
    pub(crate) ty: ScalarType,
    pub(crate) shape: &'a [usize],
    pub(crate) data: *const u8,
}

impl NumPy {
    #[inline]
    pub(crate) fn get(py: Python<'_>) -> PyResult<&'static Self> {
        static NUMPY: PyOnceLock<NumPy> = PyOnceLock::new();
        NUMPY.get_or_try_init(py, || {
            let class = py.import("numpy")?.getattr("ndarray")?.cast_into::<PyType>()?.unbind();
            Ok(Self { class, has_known_layout: abi_version(py).is_ok_and(|version| version == ABI_VERSION) })
        })
    }

    /// Whether the object is an array, and not of a subclass, which may give its elements another meaning.
    #[inline]
    pub(crate) fn is_array(&self, object: &Bound<'_, PyAny>) -> bool {
        object.get_type_ptr().cast() == self.class.as_ptr()
    }

    /// The elements of a row-major array of scalars that Futhark has, if this NumPy's fields are known.
    ///
    /// # Safety
    /// No Python code, which could reshape the array, runs while the shape is in use.
    #[inline]
    pub(crate) unsafe fn elements<'a>(&self, object: &'a Bound<'_, PyAny>) -> Option<Elements<'a>> {
        use ScalarType::{Bool, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        if !(self.has_known_layout && self.is_array(object)) {
            return None;
        }
        // SAFETY: the object is an array with these fields, of which `shape` has `rank` sizes unless that is 0.
        unsafe {
            let array = object.as_ptr().cast::<ArrayFields>();
            let (rank, dtype) = ((*array).rank as usize, (*array).dtype);
            if rank == 0 || (*array).flags & ROW_MAJOR == 0 || (*dtype).byte_order == b'>' {
                return None;
            }
            // In the order of `NPY_TYPES`, where both `long` and `long long` have 64 bits.
            let ty = match (*dtype).number {
                23 => F16,
                number => *[Bool, I8, U8, I16, U16, I32, U32, I64, U64, I64, U64, F32, F64].get(number as usize)?,
            };
            Some(Elements { ty, shape: std::slice::from_raw_parts((*array).shape, rank), data: (*array).data })
        }
    }
}

fn abi_version(py: Python<'_>) -> PyResult<c_uint> {
    let capsule = py.import("numpy._core._multiarray_umath")?.getattr("_ARRAY_API")?;
    // SAFETY: the call checks that this is a capsule with no name. In every version it holds the table of NumPy's C
    // functions, of which the first gives the version.
    unsafe {
        let table = ffi::PyCapsule_GetPointer(capsule.as_ptr(), std::ptr::null());
        table.cast::<extern "C" fn() -> c_uint>().as_ref().map(|version| version()).ok_or_else(|| PyErr::fetch(py))
    }
}

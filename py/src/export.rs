//! Arrays of scalars through the buffer protocol.
//!
//! Some readers release a buffer at once and go on using its memory, keeping only an object alive: NumPy keeps the
//! buffer's `obj` if it was given a `memoryview`, and otherwise the object that it was given. So memory here belongs to
//! objects that can't let go of it, and releasing a buffer does nothing of its own.

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;
use std::sync::OnceLock;

use bindgen_fut_runtime::{self as runtime, HostArray, ScalarType, Shape, UniqueMemory};
use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::handle::Handle;

/// By [`ScalarType::ALL`], as in the `struct` module. A C `long` has 64 bits on every target, and is NumPy's `int64`.
pub(crate) const FORMATS: [&CStr; 12] = [c"b", c"h", c"i", c"l", c"B", c"H", c"I", c"L", c"e", c"f", c"d", c"?"];

/// Keeps elements and their shape at their addresses. The rare kinds are boxed, so that the usual one is cheap to move.
enum Owner {
    Shared(runtime::Array),
    Downloaded(Box<HostArray<'static>>),
    Sole(Box<(UniqueMemory, Shape)>),
}

impl Owner {
    #[inline]
    fn shape(&self) -> &[usize] {
        match self {
            Self::Shared(array) => array.shape(),
            Self::Downloaded(array) => array.shape(),
            Self::Sole(sole) => &sole.1,
        }
    }
}

/// The elements of an array, which stay where they are for as long as this lives.
#[pyclass(frozen)]
pub(crate) struct Memory {
    address: usize,
    len: usize,
    pub(crate) element: ScalarType,
    strides: SmallVec<[usize; 2]>,
    owner: Owner,
}

impl Memory {
    /// An array's own elements, which nothing can change while this lives, unless they are on a device.
    #[inline]
    pub(crate) fn shared(array: runtime::Array) -> Option<Self> {
        let bytes = array.as_bytes()?;
        Some(Self::new(bytes.as_ptr().expose_provenance(), bytes.len(), array.element(), Owner::Shared(array)))
    }

    /// Elements from a device, which are read-only too, so that code behaves alike on every back end.
    pub(crate) fn downloaded(array: HostArray<'static>) -> Self {
        let bytes = array.bytes();
        Self::new(bytes.as_ptr().expose_provenance(), bytes.len(), array.element(), Owner::Downloaded(Box::new(array)))
    }

    /// Elements that belong to whoever has this.
    pub(crate) fn writable(mut memory: UniqueMemory, element: ScalarType, shape: Shape) -> Self {
        let bytes = memory.bytes_mut();
        Self::new(bytes.as_mut_ptr().expose_provenance(), bytes.len(), element, Owner::Sole(Box::new((memory, shape))))
    }

    #[inline(always)]
    fn new(address: usize, len: usize, element: ScalarType, owner: Owner) -> Self {
        let shape = owner.shape();
        let mut strides = match shape.len() {
            rank @ ..=2 => SmallVec::from_buf_and_len([element.size(); 2], rank),
            rank => SmallVec::from_elem(element.size(), rank),
        };
        for at in (1..shape.len()).rev() {
            strides[at - 1] = strides[at].saturating_mul(shape[at]);
        }
        Self { address, len, element, strides, owner }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.owner.shape()
    }

    /// # Safety
    /// `view` is a buffer that Python wants filled.
    unsafe fn fill(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let (memory, wants) = (this.get(), |flag| flags & flag == flag);
        let is_read_only = !matches!(memory.owner, Owner::Sole(_));
        if is_read_only && wants(ffi::PyBUF_WRITABLE) {
            return Err(PyBufferError::new_err("the array is read-only; copy it, or use `into_dlpack`"));
        }
        if wants(ffi::PyBUF_F_CONTIGUOUS) && memory.len > 0 && memory.shape().iter().filter(|&&it| it > 1).count() > 1 {
            return Err(PyBufferError::new_err("the array is in row-major order"));
        }
        let sizes = |flag, sizes: &[usize]| if wants(flag) { sizes.as_ptr().cast_mut().cast() } else { null_mut() };
        let format = FORMATS[memory.element as usize].as_ptr().cast_mut();
        let filled = ffi::Py_buffer {
            buf: std::ptr::with_exposed_provenance_mut(memory.address),
            len: memory.len as isize,
            itemsize: memory.element.size() as isize,
            readonly: is_read_only.into(),
            ndim: if wants(ffi::PyBUF_ND) { memory.shape().len() as c_int } else { 1 },
            format: if wants(ffi::PyBUF_FORMAT) { format } else { null_mut() },
            shape: sizes(ffi::PyBUF_ND, memory.shape()),
            strides: sizes(ffi::PyBUF_STRIDES, &memory.strides),
            suboffsets: null_mut(),
            internal: null_mut(),
            obj: this.into_ptr(),
        };
        // SAFETY: as the caller promises. The buffer owns a reference to `this`, which keeps all that it points to.
        unsafe { view.write(filled) };
        Ok(())
    }
}

#[pymethods]
impl Memory {
    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        // SAFETY: Python gave us the buffer to fill. Its `obj` must be null if that fails.
        unsafe {
            (*view).obj = null_mut();
            Self::fill(this, view, flags)
        }
    }
}

/// The base of the class of arrays of scalars.
#[pyclass(frozen, subclass, extends = Handle)]
pub(crate) struct Array {
    /// Memory that a reader may use for as long as it has this handle, even once that is consumed.
    promised: OnceLock<Py<Memory>>,
}

#[pymethods]
impl Array {
    #[new]
    fn new() -> PyResult<PyClassInitializer<Self>> {
        Ok(PyClassInitializer::from(Handle::new()?).add_subclass(Self { promised: OnceLock::new() }))
    }

    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        // SAFETY: Python gave us the buffer to fill. Its `obj` must be null if that fails.
        unsafe { (*view).obj = null_mut() };
        // A buffer can't say that it is a copy. NumPy turns to `__array__`, which can.
        let Some(memory) = Memory::shared(this.as_super().get().array(this.py())?) else {
            return Err(PyBufferError::new_err("the array is on a device; `np.asarray` copies it to the host"));
        };
        let memory = Bound::new(this.py(), memory)?;
        // These are the flags of a `memoryview`, which holds its buffer for as long as it is usable.
        if flags != ffi::PyBUF_FULL_RO && flags & ffi::PyBUF_WRITABLE == 0 {
            this.get().promised.get_or_init(|| memory.clone().unbind());
        }
        // SAFETY: as above.
        unsafe { Memory::fill(memory, view, flags) }
    }
}

//! Borrowing the memory of NumPy arrays.

use std::cell::RefCell;
use std::ffi::CStr;

use bindgen_fut_runtime::{HostArray, ScalarType};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::binding::Binding;
use crate::memory::ndarray_class;

/// A NumPy array whose memory is in row-major order, and stays where it is while this lives.
pub(crate) struct Loan<'py> {
    py: Python<'py>,
    /// NumPy's buffers don't point into themselves, so this one may move.
    buffer: ffi::Py_buffer,
    element: ScalarType,
}

impl<'py> Loan<'py> {
    /// Borrows an object that is such an array, of this rank and of scalars that Futhark has.
    #[inline]
    pub(crate) fn of(object: &Bound<'py, PyAny>, rank: usize) -> PyResult<Option<Self>> {
        let (py, mut buffer) = (object.py(), ffi::Py_buffer::new());
        if object.get_type_ptr() != ndarray_class(py)?.as_type_ptr() {
            return Ok(None);
        }
        // SAFETY: the object is live, and the buffer is ours to fill.
        if unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut buffer, ffi::PyBUF_ND | ffi::PyBUF_FORMAT) } != 0 {
            // It is strided, or its elements have no format.
            drop(PyErr::take(py));
            return Ok(None);
        }
        // SAFETY: the buffer has the format that we asked for.
        let element = element_of(unsafe { CStr::from_ptr(buffer.format) }, buffer.itemsize as usize);
        match element.filter(|_| buffer.ndim as usize == rank && rank > 0) {
            Some(element) => return Ok(Some(Self { py, buffer, element })),
            // SAFETY: the buffer is filled, and is not used again.
            None => unsafe { ffi::PyBuffer_Release(&mut buffer) },
        }
        Ok(None)
    }

    /// Its elements as the wanted type: borrowed if they have it, and otherwise converted.
    pub(crate) fn elements(&self, binding: &Binding, wanted: ScalarType) -> PyResult<HostArray<'_>> {
        // SAFETY: the result borrows `self`.
        unsafe { self.elements_for(binding, wanted) }
    }

    /// # Safety
    /// The loan lives for `'a`, though it may move.
    #[inline]
    unsafe fn elements_for<'a>(&self, binding: &Binding, wanted: ScalarType) -> PyResult<HostArray<'a>> {
        let ffi::Py_buffer { buf, len, shape, ndim, .. } = self.buffer;
        // SAFETY: a buffer with no strides has this many bytes and sizes until it is released. That no other thread
        // writes to the bytes meanwhile is the caller's duty, as it is with NumPy's own functions.
        let (bytes, shape) = unsafe {
            let bytes = if len == 0 { &[] } else { std::slice::from_raw_parts(buf.cast::<u8>(), len as usize) };
            (bytes, std::slice::from_raw_parts(shape.cast::<usize>(), ndim as usize))
        };
        let array = HostArray::from_bytes(self.element, shape, bytes).map_err(|it| binding.exception(self.py, it))?;
        if self.element == wanted { Ok(array) } else { binding.detach(self.py, || array.convert(wanted)) }
    }
}

impl Drop for Loan<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the buffer is filled, and the thread holds the GIL.
        unsafe { ffi::PyBuffer_Release(&mut self.buffer) };
    }
}

#[inline]
fn element_of(format: &CStr, size: usize) -> Option<ScalarType> {
    use ScalarType::{Bool, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    let ([code] | [b'@' | b'=' | b'<', code]) = format.to_bytes() else { return None };
    let family: &[ScalarType] = match code {
        b'b' | b'h' | b'i' | b'l' | b'q' => &[I8, I16, I32, I64],
        b'B' | b'H' | b'I' | b'L' | b'Q' => &[U8, U16, U32, U64],
        b'e' | b'f' | b'd' => &[F16, F32, F64],
        b'?' => &[Bool],
        _ => return None,
    };
    family.iter().copied().find(|ty| ty.size() == size)
}

/// The callers' arrays that some values borrow.
#[derive(Default)]
pub(crate) struct Loans<'py>(RefCell<Vec<Loan<'py>>>);

impl<'py> Loans<'py> {
    /// Keeps a loan, and gives its [elements](Loan::elements).
    #[inline]
    pub(crate) fn elements(&self, loan: Loan<'py>, binding: &Binding, wanted: ScalarType) -> PyResult<HostArray<'_>> {
        // SAFETY: the loan is dropped only with `self`.
        let elements = unsafe { loan.elements_for(binding, wanted)? };
        self.0.borrow_mut().push(loan);
        Ok(elements)
    }
}

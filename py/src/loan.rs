//! Borrowing the memory of NumPy arrays and other buffers.

use std::cell::RefCell;
use std::ffi::CStr;

use bindgen_fut_runtime::{self as runtime, CudaArray, HostArray, ScalarType, Value};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyMemoryView};
use smallvec::SmallVec;

use crate::binding::Binding;
use crate::ndarray::{Elements, NumPy};
use crate::tensor::cuda_tensor_of;

/// Keeps memory where it is.
#[expect(dead_code, reason = "the fields are only kept alive")]
enum Lender<'py> {
    Array(Bound<'py, PyAny>),
    Tensor(Bound<'py, PyAny>),
    Buffer(PyUntypedBuffer),
}

/// The callers' memory that some values borrow.
#[derive(Default)]
pub(crate) struct Loans<'py>(RefCell<SmallVec<[Lender<'py>; 4]>>);

impl<'py> Loans<'py> {
    /// The short way for the usual argument, a NumPy array that C can read as it is.
    #[inline]
    pub(crate) fn borrow_as_it_is(
        &self,
        ty: ScalarType,
        rank: usize,
        object: &Bound<'py, PyAny>,
    ) -> Option<HostArray<'_>> {
        // SAFETY: the shape is copied at once, and the array is kept below for as long as `self` lives.
        let array = unsafe {
            let elements = NumPy::get(object.py()).ok()?.elements(object)?;
            if (elements.ty, elements.shape.len()) != (ty, rank) {
                return None;
            }
            HostArray::borrowed(ty, elements.shape, bytes_of(&elements))?
        };
        self.0.borrow_mut().push(Lender::Array(object.clone()));
        Some(array)
    }

    /// The elements of a row-major NumPy array or built-in buffer of this rank: borrowed if they have the wanted type,
    /// and otherwise converted.
    pub(crate) fn borrow(
        &self,
        binding: &Binding,
        wanted: ScalarType,
        rank: usize,
        object: &Bound<'py, PyAny>,
    ) -> PyResult<Option<HostArray<'_>>> {
        let (py, numpy) = (object.py(), NumPy::get(object.py())?);
        // SAFETY: `view` copies the shape at once, and each lender is kept below for as long as `self` lives.
        let (array, lender) = unsafe {
            match numpy.elements(object) {
                Some(elements) if elements.shape.len() == rank => (view(&elements), Lender::Array(object.clone())),
                Some(_) => return Ok(None),
                None => {
                    let Some((ty, buffer)) = buffer_of(numpy, object, rank) else { return Ok(None) };
                    (
                        view(&Elements { ty, shape: buffer.shape(), data: buffer.buf_ptr().cast() }),
                        Lender::Buffer(buffer),
                    )
                }
            }
        };
        self.0.borrow_mut().push(lender);
        let array = array.map_err(|error| binding.exception(py, error))?;
        if array.element() == wanted { Ok(Some(array)) } else { binding.detach(py, || array.convert(wanted)).map(Some) }
    }

    /// The elements of a tensor on a CUDA device, if the library can read them as they are.
    pub(crate) fn borrow_on_cuda(
        &self,
        binding: &Binding,
        ty: ScalarType,
        rank: usize,
        object: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Value<'_>>> {
        let tensor = cuda_tensor_of(binding, object)?.filter(|(it, _)| (it.element, it.shape.len()) == (ty, rank));
        let Some((tensor, capsule)) = tensor else { return Ok(None) };
        if tensor.shape.contains(&0) {
            return Ok(HostArray::from_bytes(ty, &tensor.shape, &[]).ok().map(Value::Host));
        }
        self.0.borrow_mut().push(Lender::Tensor(capsule));
        // SAFETY: the capsule keeps the elements for as long as `self` lives, and their producer has made the legacy
        // default stream wait for them. That no other thread writes to them meanwhile is the user's duty.
        Ok(unsafe { CudaArray::new(ty, &tensor.shape, tensor.device, tensor.address) }.map(Value::Cuda))
    }
}

/// # Safety
/// As for [`bytes_of`].
unsafe fn view<'a>(elements: &Elements<'_>) -> runtime::Result<HostArray<'a>> {
    // SAFETY: as the caller promises.
    HostArray::from_bytes(elements.ty, elements.shape, unsafe { bytes_of(elements) })
}

/// # Safety
/// The elements stay where they are for `'a`.
#[inline]
unsafe fn bytes_of<'a>(&Elements { ty, shape, data }: &Elements<'_>) -> &'a [u8] {
    match shape.iter().fold(ty.size(), |len, &size| len.wrapping_mul(size)) {
        0 => &[],
        // SAFETY: as the caller promises. That no other thread writes to them meanwhile is the user's duty, as it is
        // with NumPy's own functions.
        len => unsafe { std::slice::from_raw_parts(data, len) },
    }
}

/// Other objects with buffers may mean more than their buffers say, as a masked array does.
fn buffer_of(numpy: &NumPy, object: &Bound<'_, PyAny>, rank: usize) -> Option<(ScalarType, PyUntypedBuffer)> {
    let is_plain = numpy.is_array(object)
        || object.is_exact_instance_of::<PyMemoryView>()
        || object.is_exact_instance_of::<PyBytes>()
        || object.is_exact_instance_of::<PyByteArray>();
    let buffer = is_plain.then(|| PyUntypedBuffer::get(object).ok())??;
    let ty = element_of(buffer.format(), buffer.item_size())?;
    (buffer.dimensions() == rank && buffer.is_c_contiguous()).then_some((ty, buffer))
}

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

//! DLPack's structs and capsules, for tensors on a CUDA device. NumPy reads and writes those on the host.

use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut};

use bindgen_fut_runtime::{CudaExport, ScalarType, Shape};
use pyo3::ffi;
use pyo3::prelude::*;

const CUDA: i32 = 2;
const MAJOR_VERSION: u32 = 1;
pub(crate) const READ_ONLY: u64 = 1;
pub(crate) const IS_COPIED: u64 = 2;

/// `DLTensor`.
#[repr(C)]
struct Tensor {
    data: u64,
    device_type: i32,
    device: i32,
    rank: i32,
    data_type: DataType,
    shape: *const i64,
    /// In elements. Null stands for row-major order.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLDataType`.
#[repr(C)]
#[derive(PartialEq)]
struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl DataType {
    fn of(element: ScalarType) -> Self {
        use ScalarType::{Bool, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        let code = match element {
            I8 | I16 | I32 | I64 => 0,
            U8 | U16 | U32 | U64 => 1,
            F16 | F32 | F64 => 2,
            Bool => 6,
        };
        Self { code, bits: 8 * element.size() as u8, lanes: 1 }
    }
}

/// `DLManagedTensor`.
#[repr(C)]
struct Unversioned {
    tensor: Tensor,
    manager: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    major: u32,
    minor: u32,
    manager: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

/// What a capsule holds.
trait Managed: Sized {
    /// The capsule's name, until a reader takes over the duty to call the deleter.
    const NAME: &CStr;

    fn new(tensor: Tensor, flags: u64) -> Self;

    /// # Safety
    /// `capsule` is any object that is still in memory, and the thread holds the GIL.
    unsafe fn in_capsule(capsule: *mut ffi::PyObject) -> Option<NonNull<Self>> {
        // SAFETY: as the caller promises. The first function says that the second can't fail.
        unsafe {
            let is_valid = ffi::PyCapsule_IsValid(capsule, Self::NAME.as_ptr()) != 0;
            NonNull::new(is_valid.then(|| ffi::PyCapsule_GetPointer(capsule, Self::NAME.as_ptr()))?.cast())
        }
    }
}

impl Managed for Unversioned {
    const NAME: &CStr = c"dltensor";

    fn new(tensor: Tensor, _: u64) -> Self {
        Self { tensor, manager: null_mut(), deleter: Some(delete) }
    }
}

impl Managed for Versioned {
    const NAME: &CStr = c"dltensor_versioned";

    fn new(tensor: Tensor, flags: u64) -> Self {
        Self { major: MAJOR_VERSION, minor: 0, manager: null_mut(), deleter: Some(delete), flags, tensor }
    }
}

/// A row-major tensor of one of Futhark's scalars on a CUDA device, which is there for as long as its capsule lives.
pub(crate) struct CudaTensor {
    pub(crate) element: ScalarType,
    pub(crate) shape: Shape,
    pub(crate) device: i32,
    pub(crate) address: u64,
}

impl CudaTensor {
    /// The capsule keeps its name, and so calls the deleter itself.
    pub(crate) fn in_capsule(capsule: &Bound<'_, PyAny>) -> Option<Self> {
        // SAFETY: a capsule of such a name holds such a struct, though only its start in another major version. A
        // tensor has a size for each dimension, and a stride if it has any.
        unsafe {
            let tensor = match Versioned::in_capsule(capsule.as_ptr()).map(NonNull::as_ptr) {
                Some(managed) if (*managed).major != MAJOR_VERSION => return None,
                Some(managed) => &(*managed).tensor,
                None => &Unversioned::in_capsule(capsule.as_ptr())?.as_ref().tensor,
            };
            let rank = usize::try_from(tensor.rank).ok().filter(|_| tensor.device_type == CUDA)?;
            let per_axis = |first: *const i64| (!first.is_null()).then(|| std::slice::from_raw_parts(first, rank));
            let sizes = per_axis(tensor.shape)?;
            let shape: Shape = sizes.iter().map(|&size| size.try_into().ok()).collect::<Option<_>>()?;
            let element = ScalarType::ALL.into_iter().find(|&it| DataType::of(it) == tensor.data_type)?;
            let is_row_major = shape.contains(&0) || per_axis(tensor.strides).is_none_or(|it| has_no_gaps(sizes, it));
            let address = tensor.data.checked_add(tensor.byte_offset)?;
            is_row_major.then_some(Self { element, shape, device: tensor.device, address })
        }
    }
}

fn row_major_strides(shape: &[i64]) -> Vec<i64> {
    let stride =
        |axis: usize| shape[axis + 1..].iter().fold(1, |stride: i64, &size| stride.saturating_mul(size.max(1)));
    (0..shape.len()).map(stride).collect()
}

/// Libraries give any stride to a dimension of size 1.
fn has_no_gaps(shape: &[i64], strides: &[i64]) -> bool {
    row_major_strides(shape).iter().zip(strides).zip(shape).all(|((needed, given), &size)| size == 1 || needed == given)
}

/// A tensor of ours, with all that it points to.
#[repr(C)]
struct Exported<M> {
    managed: M,
    shape: Vec<i64>,
    strides: Vec<i64>,
    elements: CudaExport,
}

/// Any thread may call this, with or without the GIL, even once the interpreter has ended.
unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: a reader calls it once, with the address that `capsule_of` took from a box.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<M>>()) });
}

unsafe extern "C" fn delete_unless_taken<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: Python calls this with the GIL, on a capsule from `capsule_of`. With its first name, no reader has it.
    unsafe { M::in_capsule(capsule).inspect(|managed| delete(managed.as_ptr())) };
}

/// The flags are lost on a reader from before DLPack 1.0.
pub(crate) fn export(
    py: Python<'_>,
    elements: CudaExport,
    is_versioned: bool,
    flags: u64,
) -> PyResult<Bound<'_, PyAny>> {
    if is_versioned {
        capsule_of::<Versioned>(py, elements, flags)
    } else {
        capsule_of::<Unversioned>(py, elements, flags)
    }
}

fn capsule_of<M: Managed>(py: Python<'_>, elements: CudaExport, flags: u64) -> PyResult<Bound<'_, PyAny>> {
    let shape: Vec<i64> = elements.shape().iter().map(|&size| size as i64).collect();
    let strides = row_major_strides(&shape);
    let tensor = Tensor {
        data: elements.address(),
        device_type: CUDA,
        device: elements.device(),
        rank: shape.len() as i32,
        data_type: DataType::of(elements.element()),
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
    };
    let managed = Box::into_raw(Box::new(Exported { managed: M::new(tensor, flags), shape, strides, elements }));
    // SAFETY: the name is static, and the box begins with the struct that it promises. With no capsule, it is still ours.
    unsafe {
        let capsule = ffi::PyCapsule_New(managed.cast(), M::NAME.as_ptr(), Some(delete_unless_taken::<M>));
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| delete::<M>(managed.cast()))
    }
}

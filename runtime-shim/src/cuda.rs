//! Arrays that pass to and from other libraries on a CUDA device, and never through the host.
//!
//! Every operation waits for its own work. So borrowed memory is free again when a call returns, and an export is ready
//! on every stream.

use std::marker::PhantomData;

use crate::description::{CTypeId, TypeId};
use crate::ffi::{CudaApi, Slot, pointer_in};
use crate::session::{Session, zeroed_slots};
use crate::value::checked_count;
use crate::{Array, Context, Error, HostArray, Library, Result, ScalarType, Shape};

/// A row-major array of scalars on a CUDA device, which is aligned and not empty.
#[derive(Clone, Debug)]
pub struct CudaArray<'a> {
    element: ScalarType,
    shape: Shape,
    device: i32,
    address: u64,
    memory: PhantomData<&'a [u8]>,
}

impl CudaArray<'_> {
    /// Borrows memory on the device with this ordinal, unless the array is empty, too large or misaligned.
    ///
    /// # Safety
    /// The elements are at `address` in the device's primary context, once its legacy default stream has done the work
    /// that it has now. They stay there, unchanged, for the lifetime.
    pub unsafe fn new(element: ScalarType, shape: &[usize], device: i32, address: u64) -> Option<Self> {
        let is_usable = checked_count(shape)? > 0 && address != 0 && address.is_multiple_of(element.size() as u64);
        is_usable.then(|| Self { element, shape: shape.into(), device, address, memory: PhantomData })
    }

    /// Its dimensions.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The ordinal of its device.
    pub fn device(&self) -> i32 {
        self.device
    }
}

/// An array's elements on a CUDA device, for another library. Work on them may still be queued when this is dropped.
#[derive(Debug)]
pub struct CudaExport {
    array: Array,
    device: i32,
    address: u64,
}

impl CudaExport {
    /// The type of its elements.
    pub fn element(&self) -> ScalarType {
        self.array.element()
    }

    /// Its dimensions.
    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    /// The ordinal of its device.
    pub fn device(&self) -> i32 {
        self.device
    }

    /// Where its elements are, in row-major order; or 0 if it has none.
    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Library {
    /// Whether it takes a [`CudaArray`] and gives a [`CudaExport`].
    #[inline]
    pub fn shares_cuda_memory(&self) -> bool {
        self.api.cuda.is_some()
    }

    fn cuda(&self) -> Result<&CudaApi> {
        self.api.cuda.ok_or_else(unshared_memory)
    }
}

fn unshared_memory() -> Error {
    Error::Unsupported("only a library from the bundled compiler's cuda back end shares a device's memory".into())
}

impl Context {
    /// The ordinal of its device, if its library [shares memory there](Library::shares_cuda_memory).
    pub fn cuda_device(&self) -> Option<i32> {
        self.0.cuda_device
    }

    pub(crate) fn check_cuda_device(&self, device: i32) -> Result<()> {
        match self.cuda_device().ok_or_else(unshared_memory)? {
            own if own == device => Ok(()),
            own => Err(Error::Argument(format!(
                "it is on CUDA device {device}, but the context is on device {own}; move it, or make a context with \
                 the device \"#{device}\""
            ))),
        }
    }

    /// Copies another library's array into the context.
    pub(crate) fn copy_from_cuda(&self, ty: TypeId, array: &CudaArray<'_>) -> Result<Array> {
        let (c_type, mut session) = (self.library().c_type_of(ty)?, self.session(None)?);
        let object = session.copy_on_cuda(c_type, array)?;
        // SAFETY: the temporary was just copied into memory of its own.
        unsafe { Array::claim(&mut session, c_type, object, true) }
    }
}

impl Session<'_> {
    /// Makes a temporary array of another library's memory. C never writes to that, or leaves it in an entry's result.
    ///
    /// # Safety
    /// `array` outlives every object that refers to its memory.
    pub(crate) unsafe fn borrow_on_cuda(&mut self, c_type: CTypeId, array: &CudaArray<'_>) -> Result<Slot> {
        self.context.check_cuda_device(array.device)?;
        let ops = self.library.array_ops(c_type)?;
        if (array.element, array.shape.len()) != (ops.element, ops.rank) {
            return Err(self.library.mismatch(self.library.structure_of(c_type)));
        }
        let mut slots = zeroed_slots(2);
        slots[1] = array.address;
        slots.extend(array.shape.iter().map(|&size| size as Slot));
        // SAFETY: the memory is on the context's device, with as many elements of the right type as the shape says.
        unsafe { self.produce(ops.new_on_cuda.ok_or_else(unshared_memory)?, &mut slots, [Some(c_type)].into_iter())? };
        Ok(slots[0])
    }

    /// Copies memory on the device to a new temporary array.
    pub(crate) fn copy_on_cuda(&mut self, c_type: CTypeId, array: &CudaArray<'_>) -> Result<Slot> {
        // SAFETY: the new object lets go of the memory at once, or after a failure is never used.
        unsafe {
            let object = self.borrow_on_cuda(c_type, array)?;
            self.unshare(object).map(|()| object)
        }
    }

    /// # Safety
    /// `object` is an array of scalars that no other handle refers to.
    unsafe fn unshare(&mut self, object: Slot) -> Result<()> {
        // SAFETY: as the caller promises, and the lock is held.
        let status = unsafe { (self.library.cuda()?.unshare)(self.engine(), pointer_in(object)) };
        self.check(status)
    }
}

impl Array {
    /// Its own elements, which the other library must not write to.
    pub fn view_on_cuda(&self) -> Result<CudaExport> {
        let device = self.context().cuda_device().ok_or_else(unshared_memory)?;
        let address = self.locate(&mut self.object.session()?, true)?;
        Ok(CudaExport { array: self.clone(), device, address })
    }

    /// Gives up its memory if that is shared with nothing, and otherwise a copy. The other library may write to either.
    pub fn into_unique_on_cuda(self) -> Result<CudaExport> {
        let mut session = self.object.session()?;
        let unique = if self.object.is_unshared(&mut session) {
            // SAFETY: this is its only handle. An earlier borrower's work may still be queued, which C knows.
            unsafe { session.unshare(self.object.address())? };
            self.clone()
        } else {
            let c_type = self.object.c_type();
            let copy = self.copy_on_cuda(&mut session, c_type)?;
            // SAFETY: the temporary was just copied into memory of its own.
            unsafe { Self::claim(&mut session, c_type, copy, true)? }
        };
        drop(session);
        unique.view_on_cuda()
    }

    /// Copies it to a new temporary. The session is on its context, whose library has only ever one C context.
    pub(crate) fn copy_on_cuda(&self, session: &mut Session<'_>, c_type: CTypeId) -> Result<Slot> {
        let device = self.context().cuda_device().ok_or_else(unshared_memory)?;
        let address = self.locate(session, false)?;
        // SAFETY: the elements are ready, and stay as they are while `self` lives.
        match unsafe { CudaArray::new(self.element(), self.shape(), device, address) } {
            Some(elements) => session.copy_on_cuda(c_type, &elements),
            None => session.upload(c_type, &HostArray::from_bytes(self.element(), self.shape(), &[])?),
        }
    }

    pub(crate) fn locate(&self, session: &mut Session<'_>, is_lent: bool) -> Result<u64> {
        assert!(session.context == self.context());
        if self.byte_len() == 0 {
            return Ok(0);
        }
        let (locate, object) = (session.library.cuda()?.locate, pointer_in(self.object.address()));
        // SAFETY: the array is live and not empty, and its context is locked.
        let address = unsafe { locate(session.engine(), object, is_lent) };
        session.check((address == 0).into()).map(|()| address)
    }
}

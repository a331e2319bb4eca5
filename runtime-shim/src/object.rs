//! C objects that outlive a call, and free themselves.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::smallvec;

use crate::buffer::{Unique, zeroed_vec};
use crate::context::Dropped;
use crate::description::{CTypeId, FunctionId, Ops, Structure, TypeId};
use crate::ffi::{Slot, pointer_in, slot_of};
use crate::session::{Session, Slots};
use crate::value::{copy_shape, position};
use crate::{Buffer, Context, Element, Error, HostArray, Result, Scalar, ScalarType, Shape, UniqueMemory};

/// A C object, which keeps its context alive. It never changes while a second reference to it exists.
#[derive(Clone)]
pub struct Object(Arc<Owned>);

struct Owned {
    context: Context,
    engine: Slot,
    c_type: CTypeId,
    address: Slot,
    /// Empty, unless it is an array.
    shape: Shape,
    /// The size of an opaque's contents, and 0 for an array of scalars.
    opaque_bytes: usize,
    /// Whether no other C object can share its memory, by what the public API promises. This is what we go by when the
    /// shim can't read reference counts.
    fresh: AtomicBool,
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.context.0.release(Dropped { engine: self.engine, c_type: self.c_type, address: self.address });
    }
}

impl Object {
    /// Takes over one of the session's temporaries.
    ///
    /// # Safety
    /// `address` is a temporary of `c_type` that holds no lent memory. With `fresh`, it shares no memory at all.
    #[inline]
    pub(crate) unsafe fn claim(session: &mut Session<'_>, c_type: CTypeId, address: Slot, fresh: bool) -> Result<Self> {
        // SAFETY: as the caller promises.
        let shape = unsafe { shape_of(session, c_type, address)? };
        if let Some(mend) = session.library.description().c_types[c_type].mend {
            // SAFETY: the function takes one object of this type.
            unsafe { session.invoke(mend, &mut [address])? };
        }
        let opaque_bytes = match *session.library.ops(c_type) {
            // SAFETY: as the caller promises.
            Ops::Opaque { store, .. } => unsafe { session.stored_len(store, address)? },
            Ops::Array(_) => 0,
        };
        session.claim(address);
        let (context, engine) = (session.context.clone(), slot_of(session.engine()));
        let fresh = AtomicBool::new(fresh);
        Ok(Self(Arc::new(Owned { context, engine, c_type, address, shape, opaque_bytes, fresh })))
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn engine(&self) -> Slot {
        self.0.engine
    }

    pub(crate) fn c_type(&self) -> CTypeId {
        self.0.c_type
    }

    pub(crate) fn ty(&self) -> TypeId {
        self.context().library().structure_of(self.c_type())
    }

    pub(crate) fn address(&self) -> Slot {
        self.0.address
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    pub(crate) fn opaque_bytes(&self) -> usize {
        self.0.opaque_bytes
    }

    /// Locks its context, closed or not, to work in the C context that holds it.
    pub(crate) fn session(&self) -> Result<Session<'_>> {
        self.context().session(Some(self.engine()))
    }

    /// Notes that other C objects may share its memory from now on.
    pub(crate) fn mark_shared(&self) {
        self.0.fresh.store(false, Ordering::Relaxed);
    }

    /// Whether writing to it would change no other handle, view or constant. The caller owns `self`, so that no one
    /// can clone it afterwards.
    pub(crate) fn is_unshared(&self, session: &mut Session<'_>) -> bool {
        let in_reserve = session.consumed.map_or(0, |consumed| consumed.references_to(self));
        if Arc::strong_count(&self.0) > 1 + in_reserve || slot_of(session.engine()) != self.engine() {
            return false;
        }
        // Reads through a reference that another thread has just dropped come before our writes. An upgrade acquires
        // the count; a fence would too, but ThreadSanitizer can't see one, and would report a race in users' programs.
        drop(Arc::downgrade(&self.0).upgrade());
        // SAFETY: the object is live and in the session's C context.
        let counted = unsafe { session.is_sole_reference(self.c_type(), self.address()) };
        counted.unwrap_or_else(|| self.0.fresh.load(Ordering::Relaxed))
    }

    /// The library's own bytes for it. The session is on its context.
    pub(crate) fn store(&self, session: &mut Session<'_>) -> Result<Buffer> {
        assert!(session.context == self.context());
        // SAFETY: the object is live, and its context is locked.
        unsafe { session.store(self.engine(), self.c_type(), self.address()) }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "<{} of shape {:?}>", self.context().library().ty(self.ty()).futhark, self.shape())
    }
}

/// The shape of an array, and an empty one for any other object.
///
/// # Safety
/// `object` is an object of `c_type`.
#[inline(always)]
pub(crate) unsafe fn shape_of(session: &mut Session<'_>, c_type: CTypeId, object: Slot) -> Result<Shape> {
    let (shape, rank) = match session.library.ops(c_type) {
        Ops::Array(ops) => (ops.shape, ops.rank),
        Ops::Opaque { structure: Structure::Array { elements, .. }, .. } => (elements.shape, elements.rank),
        Ops::Opaque { .. } => return Ok(Shape::new()),
    };
    // SAFETY: `shape` takes the object, and gives the address of its `rank` dimensions, which are as wide as `usize`.
    let sizes = unsafe { std::slice::from_raw_parts(pointer_in::<usize>(read(session, shape, object)), rank) };
    if sizes.iter().any(|size| size.cast_signed() < 0) {
        return Err(negative_shape(sizes));
    }
    Ok(copy_shape(sizes))
}

#[cold]
fn negative_shape(sizes: &[usize]) -> Error {
    let sizes = Vec::from_iter(sizes.iter().map(|size| size.cast_signed()));
    Error::Program(format!("the Futhark program made an array of shape {sizes:?}"))
}

/// Calls a function that only reads a field of `object`, and so needs no sync.
///
/// # Safety
/// `function` is such a function for `object`.
pub(crate) unsafe fn read(session: &Session<'_>, function: FunctionId, object: Slot) -> Slot {
    let mut slots = [0, object];
    // SAFETY: as the caller promises.
    unsafe { session.library.functions[function].call(session.engine(), slots.as_mut_ptr()) };
    slots[0]
}

/// An array of scalars in a context.
#[derive(Clone, Debug)]
pub struct Array {
    pub(crate) object: Object,
    element: ScalarType,
    /// The address of its elements if the host can read them, and otherwise 0.
    data: Slot,
}

impl Array {
    /// Takes over one of the session's temporaries.
    ///
    /// # Safety
    /// As for [`Object::claim`].
    #[inline]
    pub(crate) unsafe fn claim(session: &mut Session<'_>, c_type: CTypeId, address: Slot, fresh: bool) -> Result<Self> {
        let ops = session.library.array_ops(c_type)?;
        // SAFETY: as the caller promises.
        let object = unsafe { Object::claim(session, c_type, address, fresh)? };
        let data = match ops.values_raw {
            // C may have no address, or any, for an empty array.
            Some(_) if object.shape().contains(&0) => slot_of(std::ptr::dangling::<u64>()),
            // SAFETY: `values_raw` reads a field of an array of this type.
            Some(values_raw) => unsafe { read(session, values_raw, address) },
            None => 0,
        };
        let data = if data & (ops.element.size() as Slot - 1) == 0 { data } else { 0 };
        Ok(Self { object, element: ops.element, data })
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.object.context()
    }

    /// Its type in that context's library.
    pub fn ty(&self) -> TypeId {
        self.object.ty()
    }

    /// The type of its elements.
    pub fn element(&self) -> ScalarType {
        self.element
    }

    /// Its dimensions.
    pub fn shape(&self) -> &[usize] {
        self.object.shape()
    }

    /// The size of its elements together.
    pub fn byte_len(&self) -> usize {
        self.count() * self.element.size()
    }

    fn count(&self) -> usize {
        if self.shape().contains(&0) { 0 } else { self.shape().iter().product() }
    }

    pub(crate) fn data(&self) -> *mut u8 {
        pointer_in(self.data)
    }

    /// Its elements in row-major order, unless they are on a device.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        // SAFETY: the memory is live while the object is, and C writes to it only when given its last reference.
        (self.data != 0).then(|| unsafe { std::slice::from_raw_parts(self.data(), self.byte_len()) })
    }

    /// As [`Self::as_bytes`], if `T` is its element type.
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        let bytes = self.as_bytes().filter(|_| T::TYPE == self.element)?;
        // SAFETY: `claim` checked the alignment, and Futhark's bools are 0 or 1 as long as the ones we give it are.
        Some(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), self.count()) })
    }

    /// Its elements in host memory: a view that keeps them alive and unchanged, or a copy if they are on a device.
    pub fn to_host(&self) -> Result<HostArray<'static>> {
        match HostArray::view(self) {
            Some(view) => Ok(view),
            None => self.to_host_in(&mut self.object.session()?),
        }
    }

    /// As [`Self::to_host`], for a caller that holds the lock of its context.
    pub(crate) fn to_host_in(&self, session: &mut Session<'_>) -> Result<HostArray<'static>> {
        if let Some(view) = HostArray::view(self) {
            return Ok(view);
        }
        let mut buffer = Buffer::zeroed(self.byte_len())?;
        self.download(session, &mut buffer)?;
        HostArray::from_buffer(self.element, self.shape(), buffer)
    }

    /// Copies its elements to `target`, which is exactly as long.
    pub fn copy_to(&self, target: &mut [u8]) -> Result<()> {
        match self.as_bytes() {
            Some(bytes) => {
                target.copy_from_slice(bytes);
                Ok(())
            }
            None => self.download(&mut self.object.session()?, target),
        }
    }

    fn download(&self, session: &mut Session<'_>, target: &mut [u8]) -> Result<()> {
        assert!(session.context == self.context() && target.len() == self.byte_len());
        let values = session.library.array_ops(self.object.c_type())?.values;
        let mut slots = [self.object.address(), slot_of(target.as_mut_ptr())];
        // SAFETY: the array is live, its context is locked, and the target has room for it.
        session.within(self.object.engine(), |session| unsafe { session.invoke(values, &mut slots) })
    }

    /// A copy of its elements, if `T` is their type.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        if T::TYPE != self.element {
            return Err(Error::mismatch(T::TYPE.name()));
        }
        let mut elements = zeroed_vec::<T>(self.count())?;
        // SAFETY: these are the vector's own bytes, and they are overwritten with valid elements of its type.
        self.copy_to(unsafe { std::slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), self.byte_len()) })?;
        Ok(elements)
    }

    /// One element.
    pub fn get(&self, index: &[usize]) -> Result<Scalar> {
        let at = position(self.shape(), index)?;
        if let Some(bytes) = self.as_bytes() {
            return Ok(Scalar::read(self.element, bytes, at));
        }
        let Some(function) = self.context().library().array_ops(self.object.c_type())?.index else {
            return Ok(Scalar::read(self.element, self.to_host()?.bytes(), at));
        };
        let mut slots: Slots = smallvec![0, self.object.address()];
        slots.extend(index.iter().map(|&at| at as Slot));
        // SAFETY: the array is live in the session's C context, and the index is in bounds.
        unsafe { self.object.session()?.invoke(function, &mut slots)? };
        Ok(Scalar::from_word(self.element, slots[0]))
    }

    /// Gives up its memory if that is on the host and shared with nothing, and otherwise a copy.
    pub fn into_unique(self) -> Result<UniqueMemory> {
        if self.data != 0 && self.object.is_unshared(&mut self.object.session()?) {
            return Ok(UniqueMemory(Unique::Taken(self)));
        }
        let mut buffer = Buffer::zeroed(self.byte_len())?;
        self.copy_to(&mut buffer)?;
        Ok(UniqueMemory(Unique::Copied(buffer)))
    }
}

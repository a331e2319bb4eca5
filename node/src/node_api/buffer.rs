//! The memory of typed arrays and `ArrayBuffer`s.

use std::ops::Deref;
use std::ptr::null_mut;

use bindgen_fut_runtime::{Buffer, ScalarType, UniqueMemory};
use napi_sys::{self as sys, TypedarrayType};

use super::{Env, Js, check, drop_box, output};
use crate::failure::{Failure, Result};

/// Newer than the bindings' list.
const FLOAT16_ARRAY: sys::napi_typedarray_type = 11;

/// A typed array, whose buffer any JavaScript may detach or resize.
#[derive(Clone, Copy)]
pub(crate) struct TypedArray<'s> {
    value: Js<'s>,
    pub(crate) element: ScalarType,
    /// Its length when we came across it.
    pub(crate) len: usize,
}

/// The elements of a typed array.
pub(crate) enum Bytes<'s> {
    InPlace(&'s [u8]),
    /// Another thread may write to a `SharedArrayBuffer` at any time.
    Copied(Buffer),
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::InPlace(bytes) => bytes,
            Self::Copied(buffer) => buffer,
        }
    }
}

impl<'s> Js<'s> {
    pub(crate) fn as_typed_array(self) -> Option<TypedArray<'s>> {
        let (env, mut kind, mut len) = (self.env.raw, -1, 0);
        // SAFETY: the value is in scope, and null pointers are for what we don't ask.
        check(unsafe {
            sys::napi_get_typedarray_info(env, self.raw, &mut kind, &mut len, null_mut(), null_mut(), null_mut())
        })
        .ok()?;
        let element = match kind {
            TypedarrayType::int8_array => ScalarType::I8,
            TypedarrayType::int16_array => ScalarType::I16,
            TypedarrayType::int32_array => ScalarType::I32,
            TypedarrayType::bigint64_array => ScalarType::I64,
            TypedarrayType::uint8_array | TypedarrayType::uint8_clamped_array => ScalarType::U8,
            TypedarrayType::uint16_array => ScalarType::U16,
            TypedarrayType::uint32_array => ScalarType::U32,
            TypedarrayType::biguint64_array => ScalarType::U64,
            FLOAT16_ARRAY => ScalarType::F16,
            TypedarrayType::float32_array => ScalarType::F32,
            TypedarrayType::float64_array => ScalarType::F64,
            _ => return None,
        };
        Some(TypedArray { value: self, element, len })
    }

    /// Lets `fill` write to an `ArrayBuffer`. Being `Send`, it holds no means to run JavaScript.
    pub(crate) fn fill_buffer(self, fill: impl FnOnce(&mut [u8]) -> Result<()> + Send) -> Result<()> {
        let mut start = null_mut();
        // SAFETY: the value is in scope.
        match output(|len| unsafe { sys::napi_get_arraybuffer_info(self.env.raw, self.raw, &mut start, len) })? {
            0 => fill(&mut []),
            // SAFETY: the buffer is not a shared one, and has these bytes for as long as no JavaScript runs.
            len => fill(unsafe { std::slice::from_raw_parts_mut(start.cast(), len) }),
        }
    }
}

impl<'s> TypedArray<'s> {
    /// Its `len` elements, if it still has just so many.
    ///
    /// # Safety
    /// No JavaScript runs while the bytes are in use.
    pub(crate) unsafe fn bytes(self) -> Result<Bytes<'s>> {
        let (env, mut len, mut start, mut buffer) = (self.value.env.raw, 0, null_mut(), null_mut());
        // SAFETY: the values are in scope. Asking for its address moves a small array off V8's heap for good.
        let (is_detached, is_shared) = unsafe {
            let array = self.value.raw;
            check(sys::napi_get_typedarray_info(
                env,
                array,
                null_mut(),
                &mut len,
                &mut start,
                &mut buffer,
                null_mut(),
            ))?;
            let is_detached = len == 0 && output(|out| sys::napi_is_detached_arraybuffer(env, buffer, out))?;
            (is_detached, !output(|out| sys::napi_is_arraybuffer(env, buffer, out))?)
        };
        if is_detached {
            return Err(Failure::Type("the typed array's buffer is detached".into()));
        }
        if len != self.len {
            return Err(Failure::range("the typed array was resized while the arguments were being read".into()));
        }
        let size = len * self.element.size();
        if is_shared || size == 0 {
            let mut copy = Buffer::zeroed(size)?;
            // SAFETY: both have `size` bytes, as a shared buffer never shrinks. We make no reference to shared memory.
            unsafe { copy.as_mut_ptr().copy_from_nonoverlapping(start.cast(), size) };
            return Ok(Bytes::Copied(copy));
        }
        // SAFETY: the array is alive for `'s`, and only JavaScript on this thread could take its memory away.
        Ok(Bytes::InPlace(unsafe { std::slice::from_raw_parts(start.cast(), size) }))
    }
}

impl<'s> Env<'s> {
    /// An `ArrayBuffer` that owns `memory`, which comes back if this host forbids such buffers, as Electron does.
    ///
    /// Once the buffer has been collected, Node frees the memory only when the event loop next turns.
    pub(crate) fn external_buffer(self, mut memory: UniqueMemory) -> Result<std::result::Result<Js<'s>, UniqueMemory>> {
        let bytes = std::ptr::from_mut(memory.bytes_mut());
        let (owner, finalizer) = (Box::into_raw(Box::new(memory)), Some(drop_box::<UniqueMemory> as _));
        // SAFETY: the bytes stay where they are until the finalizer drops their owner.
        let made = self.make(|out| unsafe {
            sys::napi_create_external_arraybuffer(self.raw, bytes.cast(), bytes.len(), finalizer, owner.cast(), out)
        });
        match made {
            Err(Failure::Status(sys::Status::napi_no_external_buffers_allowed)) => {
                // SAFETY: Node refused before it took the owner. After any other failure it may have run the finalizer.
                Ok(Err(*unsafe { Box::from_raw(owner) }))
            }
            made => made.map(Ok),
        }
    }
}

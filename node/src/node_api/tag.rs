//! Rust values that JavaScript objects keep.

use std::marker::PhantomData;
use std::rc::Rc;

use napi_sys as sys;

use super::{ExternalMemory, Js, check, output, watch};
use crate::failure::Result;

/// About what Node, we and C allocate for each object, whatever it holds.
const OBJECT_BYTES: usize = 1024;

/// Marks the objects of every addon of ours. It must change if an [`Inside`] no longer starts with its `owner`.
const MARK: sys::napi_type_tag =
    sys::napi_type_tag { lower: u64::from_le_bytes(*b"by owner"), upper: u64::from_le_bytes(*b"bind-fut") };

/// Puts a `T` inside objects, and knows those objects from all others, whatever their prototypes say.
pub(crate) struct Tag<T> {
    /// Each tagged object keeps it allocated, so that no other tag in the process has its address.
    identity: Rc<()>,
    contents: PhantomData<T>,
}

#[repr(C)]
struct Inside<T> {
    /// The address of the tag's identity.
    owner: usize,
    contents: T,
    _identity: Rc<()>,
    _memory: ExternalMemory,
}

impl<T: 'static> Tag<T> {
    pub(crate) fn new() -> Self {
        Self { identity: Rc::new(()), contents: PhantomData }
    }

    fn address(&self) -> usize {
        Rc::as_ptr(&self.identity).addr()
    }

    /// Gives `contents` to an object, which drops them once it has been collected.
    pub(crate) fn wrap<'s>(&self, object: Js<'s>, contents: T) -> Result<Js<'s>> {
        let (_identity, _memory) = (Rc::clone(&self.identity), ExternalMemory::new(object.env, OBJECT_BYTES));
        watch::wrap(object, Inside { owner: self.address(), contents, _identity, _memory })?;
        // SAFETY: the object is in scope.
        check(unsafe { sys::napi_type_tag_object(object.env.raw, object.raw, &MARK) }).map(|()| object)
    }

    /// The contents of an object that this tag wrapped.
    pub(crate) fn contents<'s>(&self, value: Js<'s>) -> Option<&'s T> {
        self.look_inside(value)?.ok()
    }

    /// Gives nothing for a value that no tag wrapped.
    pub(crate) fn look_inside<'s>(&self, value: Js<'s>) -> Option<std::result::Result<&'s T, OtherTag>> {
        let env = value.env.raw;
        // SAFETY: only `wrap` gives the mark, after an `Inside`, which is of a `T` if this tag is its owner. The object,
        // and so that, stay alive for `'s`.
        unsafe {
            if !value.is_object() || !output(|out| sys::napi_check_object_type_tag(env, value.raw, &MARK, out)).ok()? {
                return None;
            }
            let inside = output(|out| sys::napi_unwrap(env, value.raw, out)).ok()?;
            let is_ours = *inside.cast::<usize>() == self.address();
            Some(if is_ours { Ok(&(*inside.cast::<Inside<T>>()).contents) } else { Err(OtherTag) })
        }
    }
}

/// An object was wrapped by another tag, of this addon or another.
pub(crate) struct OtherTag;

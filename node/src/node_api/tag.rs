//! Rust values that JavaScript objects keep.

use std::marker::PhantomData;
use std::rc::Rc;

use napi_sys as sys;

use super::{ExternalMemory, Js, check, output, watch};
use crate::failure::Result;

/// About what Node, we and C allocate for each object, whatever it holds.
const OBJECT_BYTES: usize = 1024;

/// Puts a `T` inside objects, and knows those objects from all others, whatever their prototypes say.
pub(crate) struct Tag<T> {
    /// Its address is the tag. Each tagged object keeps it allocated, so that no other tag in the process is equal.
    identity: Rc<()>,
    contents: PhantomData<T>,
}

struct Inside<T> {
    contents: T,
    _identity: Rc<()>,
    _memory: ExternalMemory,
}

impl<T: 'static> Tag<T> {
    pub(crate) fn new() -> Self {
        Self { identity: Rc::new(()), contents: PhantomData }
    }

    fn raw(&self) -> sys::napi_type_tag {
        sys::napi_type_tag { lower: Rc::as_ptr(&self.identity).addr() as u64, upper: u64::from_le_bytes(*b"bind-fut") }
    }

    /// Gives `contents` to an object, which drops them once it has been collected.
    pub(crate) fn wrap<'s>(&self, object: Js<'s>, contents: T) -> Result<Js<'s>> {
        let (_identity, _memory) = (Rc::clone(&self.identity), ExternalMemory::new(object.env, OBJECT_BYTES));
        watch::wrap(object, Inside { contents, _identity, _memory })?;
        // SAFETY: the object is in scope.
        check(unsafe { sys::napi_type_tag_object(object.env.raw, object.raw, &self.raw()) }).map(|()| object)
    }

    /// The contents of an object that this tag wrapped.
    pub(crate) fn contents<'s>(&self, value: Js<'s>) -> Option<&'s T> {
        let env = value.env.raw;
        // SAFETY: only `wrap` gives this tag, after its contents. The object, and so those, stay alive for `'s`.
        unsafe {
            if !value.is_object()
                || !output(|out| sys::napi_check_object_type_tag(env, value.raw, &self.raw(), out)).ok()?
            {
                return None;
            }
            let inside = output(|out| sys::napi_unwrap(env, value.raw, out)).ok()?;
            Some(&(*inside.cast::<Inside<T>>()).contents)
        }
    }
}

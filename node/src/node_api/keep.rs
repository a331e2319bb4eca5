//! What outlives a callback: JavaScript values that Rust keeps, and Rust values that JavaScript keeps.
//!
//! None of these can leave its thread. Their owners are finalizers and pending work, which Node runs before it lets go
//! of an environment.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::rc::Rc;

use napi_sys as sys;

use super::{Env, Js, check, drop_box, output};
use crate::failure::{Failure, Result};

/// A reference to an object.
pub(crate) struct Reference {
    env: sys::napi_env,
    raw: sys::napi_ref,
}

impl Reference {
    pub(crate) fn strong(object: Js<'_>) -> Result<Self> {
        Self::new(object, 1)
    }

    pub(crate) fn weak(object: Js<'_>) -> Result<Self> {
        Self::new(object, 0)
    }

    fn new(object: Js<'_>, count: u32) -> Result<Self> {
        let env = object.env.raw;
        // SAFETY: the value is in scope.
        output(|out| unsafe { sys::napi_create_reference(env, object.raw, count, out) }).map(|raw| Self { env, raw })
    }

    pub(crate) fn get<'s>(&self, env: Env<'s>) -> Result<Js<'s>> {
        // SAFETY: the reference is live, and this is its thread.
        let object = env.make(|out| unsafe { sys::napi_get_reference_value(self.env, self.raw, out) })?;
        if object.raw.is_null() {
            Err(Failure::Internal("an object was collected too soon".into()))
        } else {
            Ok(object)
        }
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and its environment outlives it.
        unsafe { sys::napi_delete_reference(self.env, self.raw) };
    }
}

/// Memory outside V8's heap that the garbage collector should count, until this is released or dropped.
pub(crate) struct ExternalMemory {
    env: sys::napi_env,
    bytes: Cell<i64>,
}

impl ExternalMemory {
    pub(crate) fn new(env: Env<'_>, bytes: usize) -> Self {
        // V8 aborts on an absurd figure.
        const MOST: usize = 1 << 40;
        let memory = Self { env: env.raw, bytes: Cell::new(bytes.min(MOST) as i64) };
        memory.adjust(memory.bytes.get());
        memory
    }

    pub(crate) fn release(&self) {
        self.adjust(-self.bytes.take());
    }

    fn adjust(&self, change: i64) {
        if change != 0 {
            // SAFETY: the environment outlives `self`.
            unsafe { sys::napi_adjust_external_memory(self.env, change, &mut 0) };
        }
    }
}

impl Drop for ExternalMemory {
    fn drop(&mut self) {
        self.release();
    }
}

/// Puts a `T` inside objects, and knows those objects from all others, whatever their prototypes say.
pub(crate) struct Tag<T> {
    /// Its address is the tag. Each tagged object keeps it allocated, so that no other tag in the process is equal.
    identity: Rc<()>,
    contents: PhantomData<T>,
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
        let (env, boxed) = (object.env.raw, Box::into_raw(Box::new((contents, Rc::clone(&self.identity)))));
        // SAFETY: the finalizer takes the box as what it is. If wrapping fails, the box is still ours.
        unsafe {
            let finalizer = Some(drop_box::<(T, Rc<()>)> as _);
            check(sys::napi_wrap(env, object.raw, boxed.cast(), finalizer, boxed.cast(), null_mut()))
                .inspect_err(|_| drop(Box::from_raw(boxed)))?;
            check(sys::napi_type_tag_object(env, object.raw, &self.raw())).map(|()| object)
        }
    }

    /// The contents of an object that this tag wrapped.
    pub(crate) fn contents<'s>(&self, value: Js<'s>) -> Option<&'s T> {
        let env = value.env.raw;
        // SAFETY: only `wrap` gives this tag, after its box. The object, and so the box, stays alive for `'s`.
        unsafe {
            if !value.is_object()
                || !output(|out| sys::napi_check_object_type_tag(env, value.raw, &self.raw(), out)).ok()?
            {
                return None;
            }
            let boxed = output(|out| sys::napi_unwrap(env, value.raw, out)).ok()?;
            Some(&(*boxed.cast::<(T, Rc<()>)>()).0)
        }
    }
}

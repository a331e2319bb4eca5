//! Promises.

use std::ptr::null_mut;

use napi_sys as sys;

use super::{Env, Js, check};
use crate::failure::Result;

/// The means to settle a promise.
pub struct Deferred(sys::napi_deferred);

impl Deferred {
    /// Fulfils the promise with `Ok`, or rejects it with `Err`.
    pub fn settle(self, outcome: std::result::Result<Js<'_>, Js<'_>>) -> Result<()> {
        // SAFETY: the value is in scope, and settling uses up `self`.
        check(unsafe {
            match outcome {
                Ok(value) => sys::napi_resolve_deferred(value.env.raw, self.0, value.raw),
                Err(reason) => sys::napi_reject_deferred(reason.env.raw, self.0, reason.raw),
            }
        })
    }
}

impl<'s> Env<'s> {
    /// A pending promise.
    pub fn promise(self) -> Result<(Js<'s>, Deferred)> {
        let mut deferred = null_mut();
        // SAFETY: the environment is current.
        let promise = self.make(|out| unsafe { sys::napi_create_promise(self.raw, &mut deferred, out) })?;
        Ok((promise, Deferred(deferred)))
    }
}

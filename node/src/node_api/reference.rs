//! JavaScript values that Rust keeps beyond a callback.

use napi_sys as sys;

use super::{Env, Js, output};
use crate::failure::{Failure, Result};

/// A reference to an object. It can't leave its thread, and its owner is a finalizer or pending work, which Node runs
/// before it lets go of an environment.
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

    fn target<'s>(&self, env: Env<'s>) -> Result<Option<Js<'s>>> {
        // SAFETY: the reference is live, and this is its thread.
        let object = env.make(|out| unsafe { sys::napi_get_reference_value(self.env, self.raw, out) })?;
        Ok(Some(object).filter(|object| !object.raw.is_null()))
    }

    pub(crate) fn get<'s>(&self, env: Env<'s>) -> Result<Js<'s>> {
        self.target(env)?.ok_or_else(|| Failure::Internal("an object was collected too soon".into()))
    }

    /// Whether its object has been collected.
    pub(super) fn is_empty(&self, env: Env<'_>) -> Result<bool> {
        Ok(self.target(env)?.is_none())
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and its environment outlives it.
        unsafe { sys::napi_delete_reference(self.env, self.raw) };
    }
}

//! Calls between JavaScript and Rust.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::rc::Rc;

use napi_sys as sys;
use smallvec::SmallVec;

use super::{Env, Js, check, enter, watch};
use crate::failure::Result;

/// How many arguments a call has room for without allocating.
const INLINE_ARGUMENTS: usize = 8;

/// A call from JavaScript.
pub struct Call<'s> {
    pub(crate) this: Js<'s>,
    arguments: SmallVec<[sys::napi_value; INLINE_ARGUMENTS]>,
}

impl<'s> Call<'s> {
    /// Where it was made.
    #[inline]
    pub fn env(&self) -> Env<'s> {
        self.this.env
    }

    #[inline]
    pub(crate) fn argument_count(&self) -> usize {
        self.arguments.len()
    }

    /// One that was left out is `undefined`.
    #[inline]
    pub fn argument(&self, at: usize) -> Result<Js<'s>> {
        self.arguments.get(at).map_or_else(|| self.env().undefined(), |&raw| Ok(Js { env: self.env(), raw }))
    }

    /// Fetches the call's values, and gives the data of its function.
    ///
    /// # Safety
    /// `info` is that of the running callback.
    #[inline]
    unsafe fn fetch(&mut self, info: sys::napi_callback_info) -> Result<*mut c_void> {
        loop {
            let (env, room, mut data) = (self.env().raw, self.arguments.len(), null_mut());
            let (mut count, arguments) = (room, self.arguments.as_mut_ptr());
            // SAFETY: Node writes no more than `room` arguments, and then says how many there are.
            check(unsafe { sys::napi_get_cb_info(env, info, &mut count, arguments, &mut self.this.raw, &mut data) })?;
            if count <= room {
                self.arguments.truncate(count);
                return Ok(data);
            }
            self.arguments.resize(count, null_mut());
        }
    }
}

unsafe extern "C" fn trampoline<F>(env: sys::napi_env, info: sys::napi_callback_info) -> sys::napi_value
where
    F: for<'c> Fn(&Call<'c>) -> Result<Js<'c>>,
{
    // SAFETY: Node is calling a function whose data is an `Rc<F>` that it owns. Optimised code may let go of the
    // function during the call, so the call has a count of its own.
    unsafe {
        enter(env, |env| {
            let arguments = SmallVec::from_buf([null_mut(); INLINE_ARGUMENTS]);
            let mut call = Call { this: Js { env, raw: null_mut() }, arguments };
            let body = call.fetch(info)?.cast::<F>();
            Rc::increment_strong_count(body);
            Rc::from_raw(body)(&call)
        })
    }
}

impl<'s> Env<'s> {
    /// A function that owns `body`, and drops it once collected, even if the event loop never turns.
    pub fn function<F>(self, name: &str, body: F) -> Result<Js<'s>>
    where
        F: for<'c> Fn(&Call<'c>) -> Result<Js<'c>> + 'static,
    {
        let (name, len, body) = (name.as_ptr().cast(), name.len().cast_signed(), Rc::into_raw(Rc::new(body)));
        // SAFETY: the trampoline takes the data as an `Rc<F>`. No one gets the function unless it owns that count.
        let (made, body) = unsafe {
            let (callback, data) = (Some(trampoline::<F> as _), body.cast_mut().cast());
            (self.make(|out| sys::napi_create_function(self.raw, name, len, callback, data, out)), Rc::from_raw(body))
        };
        made.and_then(|made| watch::wrap(made, body).map(|()| made))
    }
}

impl<'s> Js<'s> {
    pub(crate) fn call_method<const N: usize>(self, name: &str, arguments: [Js<'s>; N]) -> Result<Js<'s>> {
        self.get(name)?.call(self, arguments)
    }

    /// Calls it as a function.
    pub(crate) fn call<const N: usize>(self, this: Js<'s>, arguments: [Js<'s>; N]) -> Result<Js<'s>> {
        let (env, arguments) = (self.env, arguments.map(|argument| argument.raw));
        // SAFETY: all the values are in scope, and there are `N` arguments.
        env.make(|out| unsafe { sys::napi_call_function(env.raw, this.raw, self.raw, N, arguments.as_ptr(), out) })
    }
}

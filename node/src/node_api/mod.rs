//! The part of Node-API that we use, made safe. Nothing here knows of libraries, contexts or handles.
//!
//! It sits on the `sys` layer of napi-rs, because we need to say when a buffer's address is taken, to tag objects for
//! each library and not each Rust type, and to call a function without allocating.

mod buffer;
mod function;
mod pressure;
mod promise;
mod reference;
mod tag;
mod thread_work;
mod v8;
mod value;
mod watch;
mod work;

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Once;

use napi_sys as sys;

pub(crate) use self::buffer::{Bytes, TypedArray};
pub use self::function::Call;
pub(crate) use self::pressure::ExternalMemory;
pub use self::promise::Deferred;
pub(crate) use self::reference::Reference;
pub(crate) use self::tag::Tag;
pub use self::value::Js;
use crate::failure::{Failure, Result, catch_panic};

/// A Node environment, on its own thread, during a callback that lasts for `'s`.
#[derive(Clone, Copy)]
pub struct Env<'s> {
    raw: sys::napi_env,
    scope: PhantomData<&'s ()>,
}

#[inline]
fn check(status: sys::napi_status) -> Result<()> {
    if status == sys::Status::napi_ok { Ok(()) } else { Err(Failure::Status(status)) }
}

/// Calls a function whose last parameter is its result.
#[inline]
fn output<T: Default>(call: impl FnOnce(&mut T) -> sys::napi_status) -> Result<T> {
    let mut result = T::default();
    check(call(&mut result)).map(|()| result)
}

/// The finalizer for a `Box<T>`.
unsafe extern "C" fn drop_box<T>(_: sys::napi_env, _: *mut c_void, boxed: *mut c_void) {
    _ = catch_panic(|| {
        // SAFETY: Node calls a finalizer once, and this one is always registered with such a box as its hint.
        drop(unsafe { Box::from_raw(boxed.cast::<T>()) });
        Ok(())
    });
}

/// Runs the body of an addon's entry point.
///
/// # Safety
/// Node is calling that entry point with `env`.
pub unsafe fn start(env: sys::napi_env, body: impl FnOnce(Env<'_>) -> Result<Js<'_>>) -> sys::napi_value {
    static LOADED: Once = Once::new();
    LOADED.call_once(|| {
        // SAFETY: nothing has used Node-API yet, and the host program is never closed.
        std::mem::forget(unsafe { sys::setup() });
        stay_loaded();
    });
    // SAFETY: as the caller promises.
    unsafe { enter(env, body) }
}

/// Node unloads an addon with the last worker that uses it, though our threads or a GPU driver's may still be running.
fn stay_loaded() {
    let mut found = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills `found` when it succeeds, and `dlopen` only marks a library that is already loaded.
    unsafe {
        if libc::dladdr(stay_loaded as *const c_void, found.as_mut_ptr()) != 0 {
            libc::dlopen(found.assume_init().dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        }
    }
}

/// Runs the body of a callback. If it fails or panics, an exception is left pending.
///
/// # Safety
/// Node is running the callback with `raw`, inside a handle scope.
#[inline]
unsafe fn enter(raw: sys::napi_env, body: impl FnOnce(Env<'_>) -> Result<Js<'_>>) -> sys::napi_value {
    let env = Env { raw, scope: PhantomData };
    catch_panic(|| body(env)).map_or_else(|failure| env.throw_plain(&failure), |value| value.raw)
}

impl<'s> Env<'s> {
    /// Calls a function whose result is a value.
    #[inline]
    fn make(self, call: impl FnOnce(&mut sys::napi_value) -> sys::napi_status) -> Result<Js<'s>> {
        output(call).map(|raw| Js { env: self, raw })
    }

    /// Takes the pending exception, if there is one.
    pub(crate) fn catch(self) -> Result<Option<Js<'s>>> {
        // SAFETY: the environment is current.
        unsafe {
            let is_pending = output(|out| sys::napi_is_exception_pending(self.raw, out))?;
            is_pending.then(|| self.make(|out| sys::napi_get_and_clear_last_exception(self.raw, out))).transpose()
        }
    }

    /// Makes `exception` pending, and gives the failure that stands for it.
    pub(crate) fn throw(self, exception: Js<'s>) -> Failure {
        // SAFETY: the value is in scope.
        unsafe { sys::napi_throw(self.raw, exception.raw) };
        Failure::Status(sys::Status::napi_pending_exception)
    }

    /// Node ignores this if an exception is already pending.
    #[cold]
    fn throw_plain(self, failure: &Failure) -> sys::napi_value {
        let message = failure.to_string() + "\0";
        // SAFETY: the message is a C string.
        unsafe { sys::napi_throw_error(self.raw, std::ptr::null(), message.as_ptr().cast()) };
        null_mut()
    }

    /// Runs `body`, and then lets go of the JavaScript values that it got.
    ///
    /// # Safety
    /// `body` keeps none of those values.
    pub(crate) unsafe fn scoped<T>(self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: the environment is current.
        let scope = output(|out| unsafe { sys::napi_open_handle_scope(self.raw, out) })?;
        let outcome = catch_panic(body);
        // SAFETY: this is the innermost scope, and its values are unused, as the caller promises.
        unsafe { sys::napi_close_handle_scope(self.raw, scope) };
        outcome
    }
}

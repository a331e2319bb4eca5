//! What one would write by hand with napi-rs to call `add`: take a lock, call C, and check its status.

use std::ffi::{c_int, c_void};
use std::sync::{LazyLock, Mutex};

use napi::{Error, Result};
use napi_derive::napi;

unsafe extern "C" {
    fn futhark_context_config_new() -> *mut c_void;
    fn futhark_context_new(config: *mut c_void) -> *mut c_void;
    fn futhark_entry_add(context: *mut c_void, sum: *mut i32, a: i32, b: i32) -> c_int;
}

struct Raw(*mut c_void);

// SAFETY: any thread may use a Futhark context.
unsafe impl Send for Raw {}

/// A Futhark context, which lasts as long as the process.
#[napi]
pub struct Context(Mutex<Raw>);

#[napi]
impl Context {
    #[napi(constructor)]
    pub fn start() -> Self {
        // SAFETY: the configuration is never freed, so it outlives the context.
        Self(Mutex::new(Raw(unsafe { futhark_context_new(futhark_context_config_new()) })))
    }

    #[napi]
    pub fn add(&self, a: i32, b: i32) -> Result<i32> {
        let (context, mut sum) = (self.0.lock().map_err(|_| Error::from_reason("the lock is poisoned"))?, 0);
        // SAFETY: the context is live and locked.
        match unsafe { futhark_entry_add(context.0, &mut sum, a, b) } {
            0 => Ok(sum),
            status => Err(Error::from_reason(format!("Futhark failed with status {status}"))),
        }
    }
}

#[napi]
pub fn add(a: i32, b: i32) -> Result<i32> {
    static DEFAULT: LazyLock<Context> = LazyLock::new(Context::start);
    DEFAULT.add(a, b)
}

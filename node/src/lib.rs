//! Converts between Node values and the runtime of bindgen-fut.
//!
//! Everything here is driven by a library's description, so an addon is only a call to [`register`]. The scripts in
//! `js/` arrange the addon's functions into a package's exports and classes.

mod addon;
mod arguments;
mod array_buffers;
mod contexts;
mod entries;
mod failure;
mod handles;
mod node_api;
mod queue;
mod read;
mod read_array;
mod scalar_entries;
mod scalars;
mod threads;
mod wrapped;
mod write;

use std::sync::Arc;

use bindgen_fut_runtime::Library;
pub use napi_sys::{napi_env, napi_value};

use crate::addon::Addon;

/// Gives the exports of an addon for a library: one function, which `js/api.cjs` takes.
///
/// # Safety
/// `env` is what Node passed to the running call of `napi_register_module_v1`.
pub unsafe fn register(env: napi_env, library: bindgen_fut_runtime::Result<Arc<Library>>) -> napi_value {
    // SAFETY: as the caller promises.
    unsafe {
        node_api::start(env, |env| {
            let library = library?;
            env.function("bind", move |call| Addon::bind(Arc::clone(&library), call.argument(0)?))
        })
    }
}

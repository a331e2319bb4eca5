//! Converts between Node values and the runtime of bindgen-fut.
//!
//! Everything here is driven by a library's description, so an addon is only a call to [`register`]. The scripts in
//! `js/` arrange the addon's functions into a package's exports and classes. The other exports are for an addon that
//! gets its libraries later, and gives a [`binder`] for each.

mod addon;
mod arguments;
mod array_buffers;
mod contexts;
mod entries;
mod failure;
mod handles;
mod node_api;
mod options;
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
pub use crate::failure::{Failure, Result};
pub use crate::node_api::{Call, Deferred, Env, Js, start};
pub use crate::options::{Setter, flag, read_options, text};

/// Gives the exports of an addon for one library.
///
/// # Safety
/// `env` is what Node passed to the running call of `napi_register_module_v1`.
pub unsafe fn register(env: napi_env, library: bindgen_fut_runtime::Result<Arc<Library>>) -> napi_value {
    // SAFETY: as the caller promises.
    unsafe { start(env, |env| binder(env, library?, false)) }
}

/// The function that `js/api.cjs` makes a library's exports from. `is_loaded` unless it is a package's own.
pub fn binder(env: Env<'_>, library: Arc<Library>, is_loaded: bool) -> Result<Js<'_>> {
    env.function("bind", move |call| Addon::bind(Arc::clone(&library), call.argument(0)?, is_loaded))
}

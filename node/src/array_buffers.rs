//! The `ArrayBuffer`s that we give JavaScript: copies, and arrays' own memory.

use bindgen_fut_runtime::{Array, ScalarType};

use crate::addon::Addon;
use crate::failure::Result;
use crate::node_api::{Env, Js};

/// Below this size, a copy costs V8 less than keeping track of our memory.
const SMALLEST_HANDOVER: usize = 4096;

/// An `ArrayBuffer` of `len` bytes. JavaScript makes it, since Node-API aborts where that throws for lack of memory.
fn new_buffer<'s>(
    addon: &Addon,
    env: Env<'s>,
    len: usize,
    fill: impl FnOnce(&mut [u8]) -> Result<()> + Send,
) -> Result<Js<'s>> {
    let buffer = addon.host(env)?.call_method("buffer", [env.number(len as f64)?])?;
    buffer.fill_buffer(fill).map(|()| buffer)
}

pub(crate) fn copy_bytes<'s>(addon: &Addon, env: Env<'s>, bytes: &[u8]) -> Result<Js<'s>> {
    new_buffer(addon, env, bytes.len(), |target| {
        target.copy_from_slice(bytes);
        Ok(())
    })
}

/// `f16` is widened, as not every Node has a `Float16Array`.
pub(crate) fn copy_elements<'s>(addon: &Addon, env: Env<'s>, array: &Array) -> Result<Js<'s>> {
    if array.element() == ScalarType::F16 {
        return copy_bytes(addon, env, array.to_host()?.convert(ScalarType::F32)?.bytes());
    }
    new_buffer(addon, env, array.byte_len(), |target| Ok(array.copy_to(target)?))
}

/// The elements of `array`, in its own memory where that is safe and worth while.
pub(crate) fn hand_over<'s>(addon: &Addon, env: Env<'s>, array: Array) -> Result<Js<'s>> {
    if array.byte_len() < SMALLEST_HANDOVER || array.element() == ScalarType::F16 {
        return copy_elements(addon, env, &array);
    }
    if let Some(v8) = env.v8() {
        return Ok(v8.array_buffer(env, array.into_unique()?));
    }
    if addon.host(env)?.call_method("mayHandOver", [env.number(array.byte_len() as f64)?])?.as_bool() != Some(true) {
        return copy_elements(addon, env, &array);
    }
    env.external_buffer(array.into_unique()?)?.or_else(|mut memory| copy_bytes(addon, env, memory.bytes_mut()))
}

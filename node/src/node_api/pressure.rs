//! Bringing on garbage collections for the memory that objects hold outside V8's heap.
//!
//! V8 answers a report of such memory with a full collection, which may take far longer than the call that made a
//! result. Most results die young, so we first bring on a minor collection, and report only what survives it.

use std::cell::Cell;

use napi_sys as sys;

use super::{Env, Reference, watch};
use crate::failure::Result;

/// How much new memory is worth a minor collection, which takes about as long as writing 5 MiB.
const BYTES_PER_COLLECTION: usize = 96 << 20;

/// For each so many new bytes, we check whether one object has been collected. That keeps what waits to be freed
/// below what the live objects take themselves, at a cost in proportion to the work that filled those bytes.
const BYTES_PER_CHECK: usize = 128;

/// Arrays of this length take 64 KiB, and are small enough for V8 to put among its other young objects.
const FILLER_LENGTH: usize = 8192;

/// These fill 72 MiB, which is more than any Node has for young objects by default.
const MOST_FILLERS: usize = 1152;

/// V8 may put off minor collections during a full one, or have been given more room. Then we stop asking for a while.
const TURNS_TO_SKIP: usize = 16;

thread_local! {
    /// The bytes of [`ExternalMemory`] that V8 has yet to hear of.
    static UNREPORTED: Cell<usize> = const { Cell::new(0) };
    /// The bytes that have gone into `ArrayBuffer`s since our last collection.
    static HANDED_OVER: Cell<usize> = const { Cell::new(0) };
    static SKIPS_LEFT: Cell<usize> = const { Cell::new(0) };
}

/// Memory that counts towards collections until this is dropped.
pub(crate) struct ExternalMemory {
    env: sys::napi_env,
    bytes: Cell<usize>,
}

impl ExternalMemory {
    pub(crate) fn new(env: Env<'_>, bytes: usize) -> Self {
        // V8 aborts on an absurd figure.
        const MOST: usize = 1 << 40;
        let bytes = bytes.min(MOST);
        UNREPORTED.set(UNREPORTED.get() + bytes);
        Self { env: env.raw, bytes: Cell::new(bytes) }
    }

    /// Stops counting it now.
    pub(crate) fn release(&self) {
        let (bytes, unreported) = (self.bytes.take(), UNREPORTED.get());
        UNREPORTED.set(unreported.saturating_sub(bytes));
        if bytes > unreported {
            // SAFETY: our owner is an object, which Node finalizes before it lets go of the environment.
            unsafe { sys::napi_adjust_external_memory(self.env, -(bytes - unreported).cast_signed() as i64, &mut 0) };
        }
    }
}

impl Drop for ExternalMemory {
    fn drop(&mut self) {
        self.release();
    }
}

/// Counts the memory of a new `ArrayBuffer` towards the next minor collection.
pub(super) fn count_handover(bytes: usize) {
    HANDED_OVER.set(HANDED_OVER.get() + bytes);
}

impl Env<'_> {
    /// Frees the memory of unreachable objects, if enough is new since the last time. It runs no JavaScript.
    #[inline]
    pub(crate) fn reclaim(self) -> Result<()> {
        let new = UNREPORTED.get() + HANDED_OVER.get();
        if new < BYTES_PER_COLLECTION {
            return Ok(());
        }
        HANDED_OVER.set(0);
        SKIPS_LEFT.set(match SKIPS_LEFT.get() {
            0 if self.collect_young()? => 0,
            0 => TURNS_TO_SKIP,
            skips => skips - 1,
        });
        watch::sweep(self, new / BYTES_PER_CHECK)?;
        // SAFETY: the environment is current.
        unsafe { sys::napi_adjust_external_memory(self.raw, UNREPORTED.take() as i64, &mut 0) };
        Ok(())
    }

    /// Makes garbage until a new object has been collected, as no API asks for that. It says whether that happened.
    fn collect_young(self) -> Result<bool> {
        // SAFETY: the environment is current.
        let filler = || self.make(|out| unsafe { sys::napi_create_array_with_length(self.raw, FILLER_LENGTH, out) });
        // SAFETY: only a weak reference, and then a truth value, leave these scopes.
        unsafe {
            let witness = self.scoped(|| Reference::weak(self.array([])?))?;
            for _ in 0..MOST_FILLERS {
                if self.scoped(|| filler().and_then(|_| witness.is_empty(self)))? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

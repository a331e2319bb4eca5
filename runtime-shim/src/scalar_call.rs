//! Calling an entry that takes and gives only scalars, where the binding's own cost would otherwise be most of it.

use crate::description::FunctionId;
use crate::ffi::Slot;
use crate::session::Session;
use crate::{Context, Result};

impl Context {
    /// As [`Self::call`], with no values to build. Read a result with [`Scalar::from_word`](crate::Scalar::from_word).
    ///
    /// # Safety
    /// `function` is that of an entry of this library which [is scalar](crate::description::Entry::is_scalar). `slots`
    /// has a place for each of its outputs, and then the [word](crate::Scalar::word) of each argument.
    #[inline]
    pub unsafe fn call_scalars(&self, function: FunctionId, slots: &mut [Slot]) -> Result<()> {
        if let Some(engines) = self.0.engines.try_lock() {
            if let Some(engine) = engines.current.as_ref().filter(|engine| engine.is_direct && !self.is_closed()) {
                let library = self.library();
                // SAFETY: as the caller promises, and the C context is live and locked.
                let status = unsafe { library.functions[function].call(engine.context, slots.as_mut_ptr()) };
                if status != 0 {
                    return Session::take_over(self, engines, status);
                }
                if let Some(trim_cache) = library.api.trim_cache {
                    // SAFETY: the C context is still live and locked.
                    unsafe { trim_cache(engine.context) };
                }
                self.0.unlock(engines);
                return Ok(());
            }
            self.0.unlock(engines);
        }
        // SAFETY: as the caller promises.
        unsafe { self.call_scalars_in_session(function, slots) }
    }

    /// # Safety
    /// As for [`Self::call_scalars`].
    #[inline(never)]
    unsafe fn call_scalars_in_session(&self, function: FunctionId, slots: &mut [Slot]) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.open_session()?.invoke(function, slots) }
    }
}

//! The lock on a context, and the only place from which a library's functions are called.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::Ordering;

use smallvec::{SmallVec, smallvec};

use crate::context::Engines;
use crate::description::{CTypeId, FunctionId, Ops};
use crate::ffi::{self, Pointer, Slot, pointer_in, slot_of};
use crate::lock::Guard;
use crate::{Buffer, Consumed, Context, Error, HostArray, Library, Result};

/// The arguments and results of one C function.
pub(crate) type Slots = SmallVec<[Slot; 8]>;

/// As `smallvec![0; len]`, but with no loop for a few.
#[inline]
pub(crate) fn zeroed_slots(len: usize) -> Slots {
    if len > Slots::new().inline_size() { smallvec![0; len] } else { Slots::from_buf_and_len(Default::default(), len) }
}

const OUT_OF_MEMORY: c_int = 3;

/// Exclusive use of one C context. It frees every C object made under it that no handle has claimed.
///
/// A slot that its methods call an *object* is the address of a live object of the stated C type in this C context.
pub(crate) struct Session<'c> {
    pub(crate) context: &'c Context,
    pub(crate) library: &'c Library,
    /// `None` only while dropping.
    engines: Option<Guard<'c, Engines>>,
    engine: Pointer,
    log: Pointer,
    temporaries: SmallVec<[(CTypeId, Slot); 8]>,
    /// Whether any buffer has been lent with a count.
    has_lent: bool,
    /// The objects that consumed arguments were built from. Each is here once, as nothing else refers to it.
    pub(crate) consumed_parts: Vec<Slot>,
    /// The handles that the call has taken.
    pub(crate) consumed: Option<&'c Consumed>,
    /// Whether the C context may be broken for good.
    suspect: bool,
}

impl<'c> Session<'c> {
    #[inline]
    pub(crate) fn new(context: &'c Context, engines: Guard<'c, Engines>) -> Self {
        Self {
            context,
            library: context.library(),
            engines: Some(engines),
            engine: null_mut(),
            log: null_mut(),
            temporaries: SmallVec::new(),
            has_lent: false,
            consumed_parts: Vec::new(),
            consumed: None,
            suspect: false,
        }
    }

    /// Picks the C context to work in, starting a new one if the last was retired.
    #[inline]
    pub(crate) fn enter(&mut self, wanted: Option<Slot>) -> Result<()> {
        let (context, api) = (self.context, &self.library.api);
        let engines = self.engines();
        if context.0.any_dropped.load(Ordering::SeqCst) {
            context.0.free_dropped(engines);
        }
        if wanted.is_none() && engines.current.is_none() {
            context.check_open()?;
            engines.restart(context.library(), &context.0.config)?;
        }
        let engine = match wanted {
            Some(address) => engines.find(address),
            None => engines.current.as_mut(),
        };
        let engine = engine.expect("an object keeps its C context alive");
        if let Some(attach) = api.device_attach {
            // SAFETY: the device's context is live, and `drop` detaches it on this same thread.
            unsafe { attach(engine.device) };
        }
        (self.engine, self.log) = (engine.context, engine.log);
        Ok(())
    }

    /// Takes over the lock from a direct call that returned `status` in the current C context, and finishes that call.
    #[cold]
    pub(crate) fn take_over(context: &'c Context, engines: Guard<'c, Engines>, status: c_int) -> Result<()> {
        let engine = engines.current.as_ref().expect("the call ran in the current C context").context;
        let mut session = Self::new(context, engines);
        session.engine = engine;
        session.check(status)
    }

    #[inline]
    fn engines(&mut self) -> &mut Engines {
        self.engines.as_mut().expect("the lock is held until the session ends")
    }

    /// The C context.
    #[inline]
    pub(crate) fn engine(&self) -> Pointer {
        self.engine
    }

    /// Calls a function, waits for it, and turns its failure into an error.
    ///
    /// # Safety
    /// `slots` are what `function` takes: objects of the right C types, and addresses valid for what it does there.
    #[inline]
    pub(crate) unsafe fn invoke(&mut self, function: FunctionId, slots: &mut [Slot]) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.produce(function, slots, std::iter::empty()) }
    }

    /// As [`Self::invoke`], for a function that writes new objects to some of its first slots, which must be zero.
    /// They become temporaries, even if the failure shows only on sync.
    ///
    /// # Safety
    /// As for [`Self::invoke`], and `outputs` gives the C type, if any, of each output in order.
    #[inline]
    pub(crate) unsafe fn produce(
        &mut self,
        function: FunctionId,
        slots: &mut [Slot],
        outputs: impl Iterator<Item = Option<CTypeId>>,
    ) -> Result<()> {
        // SAFETY: as the caller promises, and the lock is held.
        let status = unsafe { self.library.functions[function].call(self.engine, slots.as_mut_ptr()) };
        if status == 0 {
            self.temporaries.extend(outputs.zip(slots).filter_map(|(c_type, slot)| Some((c_type?, *slot))));
        }
        self.check(status)
    }

    /// Finishes an operation that returned `status`.
    #[inline]
    pub(crate) fn check(&mut self, status: c_int) -> Result<()> {
        if status == 0 && !self.library.description().backend.is_gpu() { Ok(()) } else { self.check_slowly(status) }
    }

    fn check_slowly(&mut self, status: c_int) -> Result<()> {
        let api = &self.library.api;
        // SAFETY: the context is live and locked, and hands over its messages. The first is fetched before the sync,
        // which would overwrite it; the sync comes even after a failure, as the device may still use our memory.
        let (early, synced, late) = unsafe {
            let early = ffi::take_string((api.take_error)(self.engine));
            let synced = (api.sync)(self.engine);
            (early, synced, ffi::take_string((api.take_error)(self.engine)))
        };
        let message = match (late.or(early), status | synced) {
            (None, 0) => return Ok(()),
            (message, _) => message.unwrap_or_else(|| "the Futhark program failed without a message".into()),
        };
        match api.recover {
            // SAFETY: as above.
            Some(recover) => unsafe { recover(self.engine) },
            None => self.suspect |= self.library.description().backend.is_threaded() && !is_size_error(&message),
        }
        // A GPU that runs out of memory gives the code of any other failure.
        if status == OUT_OF_MEMORY || message.starts_with("Failed to allocate memory") {
            return Err(Error::OutOfMemory(message));
        }
        Err(Error::Program(message))
    }

    /// Passes a temporary on to a handle, which will release it.
    pub(crate) fn claim(&mut self, object: Slot) {
        let at = self.temporaries.iter().rposition(|&(_, it)| it == object).expect("a new object is a temporary");
        self.temporaries.swap_remove(at);
        let engine = slot_of(self.engine);
        self.engines().find(engine).expect("a session's C context is live").objects += 1;
    }

    /// Frees the temporaries made so far.
    #[inline]
    pub(crate) fn free_temporaries(&mut self) {
        while let Some((c_type, object)) = self.temporaries.pop() {
            let free = self.library.functions[self.library.description().c_types[c_type].free];
            // SAFETY: a temporary is a live object that nothing else refers to. See `Shared::free`.
            unsafe {
                if free.call(self.engine, &mut { object }) != 0 {
                    ffi::take_string((self.library.api.take_error)(self.engine));
                }
            }
        }
    }

    /// Copies host memory to a new temporary array.
    pub(crate) fn upload(&mut self, c_type: CTypeId, array: &HostArray<'_>) -> Result<Slot> {
        self.array_from(self.library.array_ops(c_type)?.new, c_type, array)
    }

    /// Makes a temporary array of the caller's memory, if the library allows that. With `counted`, C may share it
    /// with other objects, which [`Self::is_on_loan`] then detects.
    ///
    /// # Safety
    /// `array` outlives the temporaries, and no function writes to the object. Without `counted`, the object goes
    /// only straight to an entry that returns no array.
    pub(crate) unsafe fn lend(
        &mut self,
        c_type: CTypeId,
        array: &HostArray<'_>,
        counted: bool,
    ) -> Result<Option<Slot>> {
        let (lend, new_raw) = (self.library.api.lend, self.library.array_ops(c_type)?.new_raw);
        let Some(new_raw) = new_raw.filter(|_| !counted || lend.is_some()) else { return Ok(None) };
        let object = self.array_from(new_raw, c_type, array)?;
        if let (true, Some(lend)) = (counted, lend) {
            // It has one reference for each buffer and one of ours, so that C never frees a buffer.
            let count = &self.context.0.loan_count;
            count.store(if self.has_lent { count.load(Ordering::Relaxed) + 1 } else { 2 }, Ordering::Relaxed);
            self.has_lent = true;
            // SAFETY: the object is an array, the count outlives it, and both are used only under the lock.
            unsafe { lend(pointer_in(object), count.as_ptr(), array.bytes().len() as i64) };
        }
        Ok(Some(object))
    }

    fn array_from(&mut self, new: FunctionId, c_type: CTypeId, array: &HostArray<'_>) -> Result<Slot> {
        let ops = self.library.array_ops(c_type)?;
        if (array.element(), array.shape().len()) != (ops.element, ops.rank) {
            return Err(self.library.mismatch(self.library.structure_of(c_type)));
        }
        let mut slots = zeroed_slots(2 + ops.rank);
        slots[1] = slot_of(array.bytes().as_ptr());
        slots[2..].iter_mut().zip(array.shape()).for_each(|(slot, &size)| *slot = size as Slot);
        // SAFETY: a host array has as many valid elements as its shape says, and its type was just checked.
        unsafe { self.produce(new, &mut slots, [Some(c_type)].into_iter())? };
        Ok(slots[0])
    }

    /// The library's own bytes for an opaque.
    ///
    /// # Safety
    /// `object` is a live object of `c_type` in the C context at `engine`, which belongs to this session's context.
    pub(crate) unsafe fn store(&mut self, engine: Slot, c_type: CTypeId, object: Slot) -> Result<Buffer> {
        let Ops::Opaque { store, .. } = *self.library.ops(c_type) else { return Err(Error::mismatch("opaque")) };
        // SAFETY: as the caller promises, and `store` gets as much room as it asked for.
        self.within(engine, |session| unsafe {
            let mut bytes = Buffer::zeroed(session.stored_len(store, object)?)?;
            session.invoke(store, &mut [0, object, slot_of(bytes.as_mut_ptr())])?;
            Ok(bytes)
        })
    }

    /// How many bytes [`Self::store`] would give, which takes no copy to find.
    ///
    /// # Safety
    /// `object` is an object of the C type that `store` belongs to.
    pub(crate) unsafe fn stored_len(&mut self, store: FunctionId, object: Slot) -> Result<usize> {
        let mut slots = [0, object, 0];
        // SAFETY: as the caller promises, and with no destination `store` only gives the size.
        unsafe { self.invoke(store, &mut slots)? };
        Ok(slots[0] as usize)
    }

    /// Makes a temporary opaque from the library's own bytes.
    ///
    /// # Safety
    /// `bytes` are what [`Self::store`] could give for `c_type`: C checks neither their length nor their sense.
    pub(crate) unsafe fn restore(&mut self, c_type: CTypeId, bytes: &[u8]) -> Result<Slot> {
        let Ops::Opaque { restore, .. } = *self.library.ops(c_type) else { return Err(Error::mismatch("opaque")) };
        let mut slots = [0, slot_of(bytes.as_ptr())];
        // SAFETY: as the caller promises.
        unsafe { self.produce(restore, &mut slots, [Some(c_type)].into_iter())? };
        Ok(slots[0])
    }

    /// Runs `read`, which must make no object, in another of this context's C contexts.
    pub(crate) fn within<T>(&mut self, engine: Slot, read: impl FnOnce(&mut Self) -> T) -> T {
        let own = std::mem::replace(&mut self.engine, pointer_in(engine));
        let result = read(self);
        self.engine = own;
        result
    }

    /// Looks at the reference counts of an object's memory blocks, if the shim can find them.
    ///
    /// # Safety
    /// `object` is an object of `c_type`.
    #[inline]
    unsafe fn with_counts<T>(&mut self, c_type: CTypeId, object: Slot, look: impl FnOnce(&[Slot]) -> T) -> Option<T> {
        let (counts, len) = self.library.description().c_types[c_type].counts?;
        let mut slots = zeroed_slots(len + 1);
        slots[len] = object;
        // SAFETY: the function writes `len` addresses, and can't fail.
        unsafe { self.library.functions[counts].call(self.engine, slots.as_mut_ptr()) };
        Some(look(&slots[..len]))
    }

    /// Whether C has only this one reference to each of an object's memory blocks, if the shim can tell.
    ///
    /// # Safety
    /// `object` is an object of `c_type`.
    pub(crate) unsafe fn is_sole_reference(&mut self, c_type: CTypeId, object: Slot) -> Option<bool> {
        // SAFETY: a live object's counts are live or null, and change only under the lock that we hold.
        unsafe {
            let is_one = |&count: &Slot| pointer_in::<c_int>(count).as_ref() == Some(&1);
            self.with_counts(c_type, object, |counts| counts.iter().all(is_one))
        }
    }

    /// Whether any of an object's memory is a caller's buffer.
    ///
    /// # Safety
    /// `object` is an object of `c_type`.
    pub(crate) unsafe fn is_on_loan(&mut self, c_type: CTypeId, object: Slot) -> bool {
        if !self.has_lent {
            return false;
        }
        let loan_count = slot_of(self.context.0.loan_count.as_ptr());
        // SAFETY: as the caller promises.
        unsafe { self.with_counts(c_type, object, |counts| counts.contains(&loan_count)) }.unwrap_or(true)
    }
}

const WRONG_SIZES: &str = "entry point arguments have invalid sizes";

/// Whether an entry failed for the sizes of its arguments.
pub(crate) fn is_size_error(message: &str) -> bool {
    message.contains(WRONG_SIZES)
}

/// Whether that happened before the entry's code began. The same words may come later: upstream checks a size that is
/// an expression with an assertion, and a program's own assertion is quoted in its message.
pub(crate) fn is_refusal_of_sizes(message: &str) -> bool {
    let Some((before, _)) = message.split_once(WRONG_SIZES) else { return false };
    let ends_a_place = |&at: &usize| before[..at].ends_with(|c: char| c.is_ascii_digit());
    let end_of_place = before.match_indices(": ").map(|(at, _)| at).find(ends_a_place);
    before == "Error: " || end_of_place.is_some_and(|at| &before[at..] == ": ")
}

impl Drop for Session<'_> {
    #[inline]
    fn drop(&mut self) {
        self.free_temporaries();
        let api = &self.library.api;
        if !self.engine.is_null() {
            // SAFETY: the C context is live and still locked, `enter` attached its device, and its log is open.
            unsafe {
                if let Some(trim_cache) = api.trim_cache {
                    trim_cache(self.engine);
                }
                if let Some(detach) = api.device_detach {
                    detach();
                }
                if !self.log.is_null() {
                    ffi::fflush(self.log);
                }
            }
        }
        if self.suspect {
            self.engines().retire();
        }
        if let Some(engines) = self.engines.take() {
            self.context.0.unlock(engines);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_check_before_an_entry_is_a_refusal() {
        for (before, is_refusal) in [
            ("Error: ", true),
            ("notes: new/a.fut:1:7: ", true),
            ("Error: Assertion is false: ", false),
            ("a.fut:1:7: assertion is false: f \"b.fut:2:3: ", false),
            ("", false),
        ] {
            assert_eq!(is_refusal_of_sizes(&format!("{before}{WRONG_SIZES}.")), is_refusal, "{before}");
        }
    }
}

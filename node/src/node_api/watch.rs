//! Dropping what an object holds once it has been collected, even if the event loop never turns.
//!
//! Node runs finalizers only between turns, but a weak reference is empty as soon as its object has gone. So we keep
//! one for each object, and look them over as we make more. The finalizer is for a program that has stopped
//! calling us. It owns nothing, so it may run late or, once we have deleted the reference, not at all.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr::{NonNull, without_provenance_mut};

use napi_sys as sys;

use super::{Env, Js, output};
use crate::failure::{Result, catch_panic};

/// How many live objects a sweep holds in V8's handles at once.
const CHECKS_PER_SCOPE: usize = 1024;

#[derive(Clone, Copy)]
struct Watched {
    env: sys::napi_env,
    reference: sys::napi_ref,
    /// A box, which is leaked if the thread ends first: `process.exit` should not stop to free contexts.
    contents: NonNull<dyn Any>,
}

#[derive(Default)]
struct Table {
    slots: Vec<Option<Watched>>,
    vacant: Vec<usize>,
    /// Where the next sweep starts.
    cursor: usize,
}

thread_local! {
    static TABLE: RefCell<Table> = RefCell::default();
}

/// Gives `contents` to `object`, in which `napi_unwrap` then finds their address.
pub(super) fn wrap<T: 'static>(object: Js<'_>, contents: T) -> Result<()> {
    let (env, boxed) = (object.env.raw, NonNull::from(Box::leak(Box::new(contents))));
    let slot = TABLE.with_borrow_mut(|table| {
        table.vacant.pop().unwrap_or_else(|| {
            table.slots.push(None);
            table.slots.len() - 1
        })
    });
    let (data, hint) = (boxed.as_ptr().cast(), without_provenance_mut(slot));
    // SAFETY: the object is in scope, and the finalizer takes its hint as a slot.
    match output(|out| unsafe { sys::napi_wrap(env, object.raw, data, Some(finalize), hint, out) }) {
        Ok(reference) => {
            TABLE.with_borrow_mut(|table| table.slots[slot] = Some(Watched { env, reference, contents: boxed }));
            Ok(())
        }
        Err(failure) => {
            TABLE.with_borrow_mut(|table| table.vacant.push(slot));
            // SAFETY: no object has the box, so it is still ours.
            drop(unsafe { Box::from_raw(boxed.as_ptr()) });
            Err(failure)
        }
    }
}

unsafe extern "C" fn finalize(_: sys::napi_env, _: *mut c_void, slot: *mut c_void) {
    _ = catch_panic(|| {
        // SAFETY: Node runs a finalizer in a handle scope.
        unsafe { vacate_if_collected(slot.addr()) };
        Ok(())
    });
}

/// Checks the next `count` slots, or each once if there are fewer.
pub(super) fn sweep(env: Env<'_>, count: usize) -> Result<()> {
    let (start, count, len) = TABLE.with_borrow_mut(|table| {
        let (start, len) = (table.cursor, table.slots.len());
        let count = count.min(len);
        table.cursor = (start + count) % len.max(1);
        (start, count, len)
    });
    (0..count).step_by(CHECKS_PER_SCOPE).try_for_each(|first| {
        // SAFETY: the checks run in the scope, and keep none of the objects that they come across.
        unsafe {
            env.scoped(|| {
                (first..count.min(first + CHECKS_PER_SCOPE)).for_each(|at| vacate_if_collected((start + at) % len));
                Ok(())
            })
        }
    })
}

/// # Safety
/// A handle scope is open.
unsafe fn vacate_if_collected(slot: usize) {
    let Some(Watched { env, reference, contents }) = TABLE.with_borrow(|table| table.slots[slot]) else { return };
    // SAFETY: the reference is live, and so is its environment, which finalizes every object before it ends.
    let object = output(|out| unsafe { sys::napi_get_reference_value(env, reference, out) });
    if object.is_ok_and(|object| object.is_null()) {
        TABLE.with_borrow_mut(|table| {
            table.slots[slot] = None;
            table.vacant.push(slot);
        });
        // SAFETY: the slot was the only owner of both, and the contents could be reached only through the object.
        unsafe {
            sys::napi_delete_reference(env, reference);
            drop(Box::from_raw(contents.as_ptr()));
        }
    }
}

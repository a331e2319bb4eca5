//! Work on a thread of our own. It keeps the event loop going, but holds up neither `process.exit` nor a worker's end.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi_sys::{self as sys, ThreadsafeFunctionCallMode, ThreadsafeFunctionReleaseMode};

use super::work::{Completion, Task};
use super::{Env, enter, output};
use crate::failure::{Failure, Result, catch_panic};
use crate::threads;

/// Wakes the thread of an environment, once.
struct Bell(sys::napi_threadsafe_function);

// SAFETY: a thread-safe function is made to be called and released by any thread.
unsafe impl Send for Bell {}

/// What the two threads share.
struct Mailbox<T> {
    /// Taken by whichever comes first: the task's end, or the finalizer, after which Node frees the function.
    bell: Option<Bell>,
    outcome: Option<Result<T>>,
}

/// The side of the environment's thread, which the thread-safe function owns.
struct Waiter<T> {
    mailbox: Arc<Mutex<Mailbox<T>>>,
    completion: Cell<Option<Completion<T>>>,
}

fn lock<T>(mailbox: &Mutex<Mailbox<T>>) -> MutexGuard<'_, Mailbox<T>> {
    mailbox.lock().unwrap_or_else(PoisonError::into_inner)
}

fn deliver<T>(mailbox: &Mutex<Mailbox<T>>, outcome: Result<T>) {
    let mut mailbox = lock(mailbox);
    let Some(Bell(function)) = mailbox.bell.take() else { return };
    mailbox.outcome = Some(outcome);
    // SAFETY: the finalizer has not run, and would wait for our lock. A call that is refused counts as the release.
    unsafe {
        let status = sys::napi_call_threadsafe_function(function, null_mut(), ThreadsafeFunctionCallMode::nonblocking);
        if status == sys::Status::napi_ok {
            sys::napi_release_threadsafe_function(function, ThreadsafeFunctionReleaseMode::release);
        }
    }
}

impl<T> Waiter<T> {
    /// Runs the completion unless it has run, with a failure if the task has not ended.
    ///
    /// # Safety
    /// Node is running a callback with `env`, inside a handle scope.
    unsafe fn complete(&self, env: sys::napi_env) {
        let outcome = {
            let mut mailbox = lock(&self.mailbox);
            mailbox.bell = None;
            mailbox.outcome.take()
        };
        let Some(completion) = self.completion.take() else { return };
        // SAFETY: as the caller promises.
        unsafe {
            enter(env, |env| {
                completion(env, outcome.unwrap_or(Err(Failure::Status(sys::Status::napi_cancelled))));
                env.undefined()
            });
        }
    }
}

unsafe extern "C" fn wake<T>(env: sys::napi_env, _: sys::napi_value, waiter: *mut c_void, _: *mut c_void) {
    // With no environment, Node is only emptying the queue, and the waiter may be gone.
    if !env.is_null() {
        // SAFETY: Node calls this in a handle scope, before the finalizer.
        unsafe { (*waiter.cast::<Waiter<T>>()).complete(env) };
    }
}

unsafe extern "C" fn finalize<T>(env: sys::napi_env, waiter: *mut c_void, _: *mut c_void) {
    // SAFETY: Node calls this once, in a handle scope, with the box that we gave it.
    unsafe { Box::from_raw(waiter.cast::<Waiter<T>>()).complete(env) };
}

impl Env<'_> {
    /// Runs `task` on another thread, and then `completion` on this one.
    ///
    /// If the environment ends first, `completion` gets a failure, and the task's outcome is dropped when it comes.
    pub fn spawn_detached<T: Send + 'static>(self, task: Task<T>, completion: Completion<T>) -> Result<()> {
        let (name, mailbox) =
            (self.string("Futhark")?.raw, Arc::new(Mutex::new(Mailbox { bell: None, outcome: None })));
        let waiter = Box::into_raw(Box::new(Waiter { mailbox: mailbox.clone(), completion: Some(completion).into() }));
        // SAFETY: both callbacks take the box as a `Waiter<T>`. If there is no function, the box is still ours.
        let function = unsafe {
            let (none, data, finalize, wake) =
                (null_mut(), waiter.cast(), Some(finalize::<T> as _), Some(wake::<T> as _));
            output(|out| {
                sys::napi_create_threadsafe_function(self.raw, none, none, name, 0, 1, data, finalize, data, wake, out)
            })
            .inspect_err(|_| drop(Box::from_raw(waiter)))?
        };
        lock(&mailbox).bell = Some(Bell(function));
        let theirs = Arc::clone(&mailbox);
        if let Err(error) = threads::run(Box::new(move || deliver(&theirs, catch_panic(task)))) {
            deliver(&mailbox, Err(error.into()));
        }
        Ok(())
    }
}

//! Work on libuv's pool of threads, which Node waits for before a process or a worker ends.

use std::ffi::c_void;
use std::ptr::null_mut;

use napi_sys as sys;

use super::{Env, check, enter, output};
use crate::failure::{Failure, Result, catch_panic};

pub(super) type Task<T> = Box<dyn FnOnce() -> Result<T> + Send>;
pub(super) type Completion<T> = Box<dyn FnOnce(Env<'_>, Result<T>)>;

struct Work<T> {
    raw: sys::napi_async_work,
    task: Option<Task<T>>,
    outcome: Result<T>,
    completion: Completion<T>,
}

unsafe extern "C" fn execute<T: Send>(_: sys::napi_env, work: *mut c_void) {
    let work = work.cast::<Work<T>>();
    // SAFETY: nothing else touches the work until this returns, and these two fields may cross threads.
    let (task, outcome) = unsafe { (&mut (*work).task, &mut (*work).outcome) };
    if let Some(task) = task.take() {
        *outcome = catch_panic(task);
    }
}

unsafe extern "C" fn complete<T>(env: sys::napi_env, _: sys::napi_status, work: *mut c_void) {
    // SAFETY: Node calls this once, on the environment's thread and in a handle scope, when the work has ended.
    unsafe {
        let Work { raw, outcome, completion, .. } = *Box::from_raw(work.cast::<Work<T>>());
        sys::napi_delete_async_work(env, raw);
        enter(env, |env| {
            completion(env, outcome);
            env.undefined()
        });
    }
}

impl Env<'_> {
    /// Runs `task` on the pool, and then `completion` on this thread.
    pub(crate) fn spawn_on_pool<T: Send>(self, task: Task<T>, completion: Completion<T>) -> Result<()> {
        let name = self.string("Futhark")?.raw;
        let work = Box::into_raw(Box::new(Work {
            raw: null_mut(),
            task: Some(task),
            outcome: Err(Failure::Status(sys::Status::napi_cancelled)),
            completion,
        }));
        // SAFETY: both callbacks take the box as a `Work<T>`. It is ours until it has been queued.
        unsafe {
            let (execute, complete) = (Some(execute::<T> as _), Some(complete::<T> as _));
            output(|out| sys::napi_create_async_work(self.raw, null_mut(), name, execute, complete, work.cast(), out))
                .and_then(|raw| {
                    (*work).raw = raw;
                    check(sys::napi_queue_async_work(self.raw, raw))
                })
                .inspect_err(|_| drop(Box::from_raw(work)))
        }
    }
}

//! Threads for async calls: as many as run at once, and never waited for.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use bindgen_fut_runtime::Error;

/// As on a main thread, for which Futhark's C is written.
const STACK_BYTES: usize = 8 << 20;

/// How long a thread waits for more work before it ends.
const PATIENCE: Duration = Duration::from_secs(5);

type Job = Box<dyn FnOnce() + Send>;

/// The threads that wait for a job. Whoever removes another thread from the list sends it one.
static IDLE: Mutex<Vec<(ThreadId, Sender<Job>)>> = Mutex::new(Vec::new());

fn idle() -> MutexGuard<'static, Vec<(ThreadId, Sender<Job>)>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts `job`, which must not panic, on another thread.
pub(crate) fn run(job: Job) -> Result<(), Error> {
    let mut idle = idle();
    if let Some((_, waiting)) = idle.pop() {
        _ = waiting.send(job);
        return Ok(());
    }
    drop(idle);
    let started = thread::Builder::new().name("futhark".into()).stack_size(STACK_BYTES).spawn(|| serve(job));
    started.map(drop).map_err(|cause| Error::OutOfMemory(format!("can't start a thread for the call: {cause}")))
}

fn serve(first: Job) {
    let (id, (sender, jobs)) = (thread::current().id(), channel());
    let mut next = Some(first);
    while let Some(job) = next {
        job();
        idle().push((id, sender.clone()));
        next = jobs.recv_timeout(PATIENCE).ok().or_else(|| {
            // A job is sent under the lock, so by the time we have left the list, one has come or none will.
            idle().retain(|&(other, _)| other != id);
            jobs.try_recv().ok()
        });
    }
}

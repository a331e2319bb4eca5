//! The stacks of the compiler's threads. The stages recurse as deeply as a program nests.

use std::cell::Cell;
use std::io;
use std::thread::{Builder, Scope, ScopedJoinHandle};

/// What a thread that runs the stages asks for. Only what they use of it is ever touched.
pub const COMPILER_BYTES: usize = 1 << 30;
/// This is enough for a program that nests as people write them.
const LEAST_BYTES: usize = 4 << 20;
/// Under a cap on the process's memory, a stack takes at most one part in this many.
const PARTS_OF_CAP: u64 = 8;

thread_local! {
    /// The address that is halfway down this thread's stack, if the thread is ours.
    static HALFWAY: Cell<usize> = const { Cell::new(0) };
}

/// The cap of `ulimit -v` or `ulimit -d`. A stack counts against those in whole, though little of it is ever touched.
pub fn memory_cap() -> Option<u64> {
    #[cfg(unix)]
    use rustix::process::{Resource, getrlimit};
    #[cfg(unix)]
    return [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min();
    #[cfg(not(unix))]
    None
}

/// Starts a thread with a stack of `wanted` bytes, or with as much of that as the process can spare.
pub fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    wanted: usize,
    work: &'scope (impl Fn() -> T + Sync),
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    let spared = memory_cap().map_or(wanted, |cap| wanted.min((cap / PARTS_OF_CAP) as usize));
    let mut bytes = spared.max(LEAST_BYTES);
    loop {
        let start = move || {
            HALFWAY.set(here() - bytes / 2);
            work()
        };
        match Builder::new().stack_size(bytes).spawn_scoped(scope, start) {
            Err(_) if bytes / 4 >= LEAST_BYTES => bytes /= 4,
            outcome => return outcome,
        }
    }
}

/// Whether half of the stack is in use. Later stages need the other half for what has been built so far.
pub fn is_half_used() -> bool {
    here() < HALFWAY.get()
}

fn here() -> usize {
    let local = 0u8;
    (&raw const local).addr()
}

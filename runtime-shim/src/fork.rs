//! Telling a forked child from its parent, more cheaply than by asking for the process's id.

use std::ffi::c_int;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

static FORKS: AtomicUsize = AtomicUsize::new(0);

type Handler = Option<extern "C" fn()>;

unsafe extern "C" {
    fn pthread_atfork(before: Handler, in_parent: Handler, in_child: Handler) -> c_int;
}

extern "C" fn count_fork() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

/// Counts forks from now on, and gives the [`generation`].
pub fn watch() -> usize {
    static WATCHING: Once = Once::new();
    // SAFETY: the handler only adds to an atomic, which a child may do at any time.
    WATCHING.call_once(|| unsafe { _ = pthread_atfork(None, None, Some(count_fork)) });
    generation()
}

/// A number that differs from that of every ancestor of this process which was watching.
#[inline]
pub fn generation() -> usize {
    FORKS.load(Ordering::Relaxed)
}

//! An entry on the JIT whose calls are timed until it turns out to be hot.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use bindgen_fut_runtime::ffi::{Function, Pointer, Slot};
use bindgen_fut_runtime::fork;

use super::replacement::{self, Replacement};
use super::toolchain::Toolchain;
use super::{Shared, Tier, system};
use crate::{Error, Result};

/// An entry is hot once its calls have taken this long. A build takes several times as much.
const HOT: Duration = Duration::from_millis(100);
/// A first call has the processor to itself for this long, before the cache is searched.
const HEAD_START: Duration = Duration::from_millis(20);
/// The stages that recurse have a thread of their own.
const STACK_BYTES: usize = 2 << 20;

pub(super) struct Watched {
    pub(super) shared: Arc<Shared>,
    /// Its name in the manifest, and that of its C function.
    pub(super) name: String,
    pub(super) symbol: String,
    /// Whether a search of the cache has failed, so that a C compiler has to run.
    pub(super) needs_compiler: AtomicBool,
    itself: Weak<Self>,
    /// It runs whichever code is current.
    inner: Function,
    /// Calls are timed in a process of at least this [generation](fork::generation). A build raises it past its own
    /// process's, so a forked child, which has none of the parent's threads, starts a build of its own.
    timed_from: AtomicUsize,
    has_been_called: AtomicBool,
    nanoseconds: AtomicU64,
    outcome: OnceLock<Result<Replacement>>,
}

// SAFETY: `inner` points into the program, which `shared` keeps and which any thread may call.
unsafe impl Send for Watched {}
// SAFETY: as for `Send`.
unsafe impl Sync for Watched {}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = thread::Builder::new().name("futhark-build".into()).stack_size(STACK_BYTES).spawn(work);
    thread.map(drop).map_err(|cause| Error::new(format!("can't start a thread for the build: {cause}")))
}

impl Watched {
    pub(super) fn new(shared: &Arc<Shared>, name: &str, symbol: &str, inner: Function) -> Arc<Self> {
        Arc::new_cyclic(|itself| Self {
            shared: Arc::clone(shared),
            name: name.to_owned(),
            symbol: symbol.to_owned(),
            needs_compiler: AtomicBool::new(false),
            itself: Weak::clone(itself),
            inner,
            timed_from: AtomicUsize::new(0),
            has_been_called: AtomicBool::new(false),
            nanoseconds: AtomicU64::new(0),
            outcome: OnceLock::new(),
        })
    }

    /// What takes the place of the entry's own function.
    pub(super) fn function(&self) -> Function {
        Function { thunk: Self::thunk, data: std::ptr::from_ref(self).cast_mut().cast() }
    }

    pub(super) fn toolchain(&self) -> &Toolchain {
        &self.shared.toolchain
    }

    fn is_timed(&self) -> bool {
        fork::generation() >= self.timed_from.load(Relaxed)
    }

    /// # Safety
    /// `this` is one of these, and the rest is what its entry takes.
    unsafe extern "C" fn thunk(context: Pointer, slots: *mut Slot, this: Pointer) -> c_int {
        // SAFETY: as the caller promises.
        unsafe {
            let this = &*this.cast::<Self>();
            if this.is_timed() { this.call_timed(context, slots) } else { this.inner.call(context, slots) }
        }
    }

    /// # Safety
    /// The arguments are what its entry takes.
    #[inline(never)]
    unsafe fn call_timed(&self, context: Pointer, slots: *mut Slot) -> c_int {
        let _running = (!self.has_been_called.load(Relaxed)).then(|| self.begin_first_call());
        let start = system::coarse_nanoseconds();
        // SAFETY: as the caller promises.
        let status = unsafe { self.inner.call(context, slots) };
        // A short call seldom spans a tick of the clock, and then counts for all those that didn't.
        let spent = system::coarse_nanoseconds().saturating_sub(start);
        if spent > 0 && Duration::from_nanos(self.nanoseconds.fetch_add(spent, Relaxed) + spent) >= HOT {
            self.promote();
        }
        status
    }

    /// Gives what the call must hold until it ends.
    #[cold]
    fn begin_first_call(&self) -> impl Sized + use<> {
        self.has_been_called.store(true, Relaxed);
        // The JIT's own work doesn't make an entry hot.
        self.shared.program.prepare(&self.symbol);
        let ((running, end), itself) = (channel(), Weak::clone(&self.itself));
        _ = spawn(move || Self::follow_first_call(&itself, &end));
        running
    }

    /// An entry is hot from the start if it was in an earlier process, and a long call need not end to show that it is.
    fn follow_first_call(itself: &Weak<Self>, end: &Receiver<()>) {
        let outlasts = |time| end.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        outlasts(HEAD_START);
        let was_hot = itself.upgrade().is_some_and(|this| replacement::was_hot(&this));
        if (was_hot || outlasts(HOT - HEAD_START))
            && let Some(this) = itself.upgrade()
        {
            this.promote();
        }
    }

    /// Starts to replace its code, unless this process has done so.
    #[cold]
    pub(super) fn promote(&self) {
        let generation = fork::generation();
        if self.timed_from.fetch_max(generation + 1, Relaxed) > generation {
            return;
        }
        let itself = Weak::clone(&self.itself);
        let started = spawn(move || {
            system::survive_size_limit();
            let made = catch_unwind(AssertUnwindSafe(|| replacement::make(&itself)));
            if let Some(this) = itself.upgrade() {
                this.settle(made.unwrap_or_else(|_| Err(Error::new("the build has a fault"))));
            }
        });
        _ = started.map_err(|error| self.settle(Err(error)));
    }

    fn settle(&self, made: Result<Replacement>) {
        // A child must not be left with half an outcome, or with code that it would replace again.
        let _refused = system::between_forks(|| {
            let (outcome, refused) = match made.map(|it| (it.install(self), it)) {
                Ok((Ok(()), replacement)) => (Ok(replacement), None),
                Ok((Err(error), replacement)) => (Err(error), Some(replacement)),
                Err(error) => (Err(error), None),
            };
            self.outcome.get_or_init(|| outcome);
            self.timed_from.store(usize::MAX, Relaxed);
            refused
        });
    }

    /// Takes what the cache has for it.
    pub(super) fn recall(&self) {
        if replacement::was_hot(self) {
            self.promote();
            while self.outcome.get().is_none() && !self.needs_compiler.load(Relaxed) {
                thread::sleep(Duration::from_micros(200));
            }
        }
    }

    /// Nothing while it may still change.
    pub(super) fn final_tier(&self) -> Option<Tier> {
        self.outcome.get().map(|outcome| if outcome.is_ok() { Tier::C } else { Tier::Jit })
    }

    pub(super) fn standing(&self) -> (Tier, String) {
        match self.outcome.get() {
            Some(Ok(replacement)) => (Tier::C, replacement.origin.clone()),
            Some(Err(error)) => (Tier::Jit, error.to_string()),
            None if self.is_timed() => (Tier::Jit, "it has not run for long enough".to_owned()),
            None => (Tier::Jit, "its C is being compiled".to_owned()),
        }
    }
}

//! Contexts: the lock around a C context, and its lifetime.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::sync::{Arc, Weak};

use crate::description::CTypeId;
use crate::engine::Engine;
use crate::ffi::{self, Slot};
use crate::lock::{Guard, Lock};
use crate::session::Session;
use crate::{Config, Error, Library, Result};

/// A retired C context keeps its pool while any of its objects lives, and upstream exits if it can't start a thread.
const MOST_IDLE_THREADS: usize = 512;

/// A place where entries run and arrays live. Clones are the same context, and any thread may use one.
#[derive(Clone)]
pub struct Context(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) library: Arc<Library>,
    pub(crate) config: Config,
    /// See [`Context::cuda_device`].
    pub(crate) cuda_device: Option<i32>,
    pub(crate) closed: AtomicBool,
    /// Held across each call, its sync and the fetch of its error.
    pub(crate) engines: Lock<Engines>,
    /// Objects whose last handle went while the lock was held. A drop never waits for a call, so that a garbage
    /// collector can't stall behind one.
    dropped: Lock<Vec<Dropped>>,
    pub(crate) any_dropped: AtomicBool,
    /// The reference count that C sees for every buffer that the holder of the lock has lent it.
    pub(crate) loan_count: AtomicI32,
    /// What [`Context::start_sibling`] has started. No user has those, so they close and clear their caches with this.
    siblings: Lock<Vec<Weak<Shared>>>,
}

/// The C contexts behind a context. There is more than one only after a failure that we could not recover from.
pub(crate) struct Engines {
    /// Where calls run, unless it was retired and no call has needed another yet.
    pub(crate) current: Option<Engine>,
    /// Kept for the objects that are still in them.
    pub(crate) retired: Vec<Engine>,
    /// Whether the current one was denied a pool, as the retired ones had too many threads.
    is_rationed: bool,
}

/// An object to free, by its address and that of its C context.
pub(crate) struct Dropped {
    pub(crate) engine: Slot,
    pub(crate) c_type: CTypeId,
    pub(crate) address: Slot,
}

impl Context {
    /// Starts a context.
    pub fn new(library: &Arc<Library>, config: &Config) -> Result<Self> {
        let engine = Engine::start(library, config)?;
        // SAFETY: the C context has started, and no other thread has it yet.
        let cuda_device = library.api.cuda.map(|cuda| unsafe { (cuda.ordinal)(engine.context) });
        let engines = Engines { current: Some(engine), retired: Vec::new(), is_rationed: false };
        Ok(Self(Arc::new(Shared {
            library: Arc::clone(library),
            config: config.clone(),
            cuda_device,
            closed: AtomicBool::new(false),
            engines: Lock::new(engines),
            dropped: Lock::new(Vec::new()),
            any_dropped: AtomicBool::new(false),
            siblings: Lock::new(Vec::new()),
            loan_count: AtomicI32::new(0),
        })))
    }

    /// Starts a context for another build of the same program, with those of this one's settings that carry over.
    pub fn start_sibling(&self, library: &Arc<Library>) -> Result<Self> {
        let lists = |library: &Library, name: &String| {
            library.description().entries.iter().any(|entry| entry.tuning_params.contains(name))
        };
        // The file holds the kernels of one library.
        let mut config = Config { cache_file: None, ..self.0.config.clone() };
        config.tuning.retain(|name, _| lists(library, name) || !lists(self.library(), name));
        let sibling = Self::new(library, &config)?;
        if let Some(mut siblings) = self.0.siblings.lock() {
            siblings.retain(|it| it.strong_count() > 0);
            siblings.push(Arc::downgrade(&sibling.0));
        }
        // This comes last, as a `close` on another thread may have missed the new one.
        self.check_open().map(|()| sibling)
    }

    fn siblings(&self) -> Vec<Self> {
        let live = |siblings: Guard<'_, Vec<_>>| siblings.iter().filter_map(Weak::upgrade).map(Self).collect();
        self.0.siblings.lock().map(live).unwrap_or_default()
    }

    /// The library that it runs.
    #[inline]
    pub fn library(&self) -> &Arc<Library> {
        &self.0.library
    }

    /// Refuses calls from now on. Handles stay readable, and the C context goes with the last of them.
    pub fn close(&self) {
        self.0.closed.store(true, Ordering::SeqCst);
        self.0.any_dropped.store(true, Ordering::SeqCst);
        self.0.tidy();
        self.siblings().iter().for_each(Self::close);
    }

    /// Whether it has been closed.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.0.closed.load(Ordering::SeqCst)
    }

    /// Fails if it has been closed.
    #[inline]
    pub fn check_open(&self) -> Result<()> {
        if self.is_closed() { Err(Error::Context("the context is closed".into())) } else { Ok(()) }
    }

    /// Waits for calls on other threads and for the device. Every call already waits for its own work.
    pub fn sync(&self) -> Result<()> {
        self.open_session()?.check(0)
    }

    /// Gives back the memory that the context keeps for reuse.
    pub fn clear_caches(&self) -> Result<()> {
        self.siblings().iter().try_for_each(Self::clear_caches)?;
        let mut session = self.open_session()?;
        // SAFETY: the session holds a live context.
        let status = unsafe { (self.library().api.clear_caches)(session.engine()) };
        session.check(status)
    }

    /// Futhark's report of peak memory and, with profiling on, of the timings since the last report.
    pub fn report(&self) -> Result<String> {
        let report =
            self.library().api.report.ok_or_else(|| Error::Unsupported("this library has no report".into()))?;
        let mut session = self.open_session()?;
        // SAFETY: the session holds a live context, which hands over the string.
        let text = unsafe { ffi::take_string(report(session.engine())) };
        session.check(text.is_none().into())?;
        Ok(text.unwrap_or_default())
    }

    /// Stops or resumes the recording of timings.
    pub fn set_profiling_paused(&self, paused: bool) -> Result<()> {
        let api = &self.library().api;
        let action = if paused { api.pause_profiling } else { api.resume_profiling };
        let action = action.ok_or_else(|| Error::Unsupported("this library has no profiling".into()))?;
        let session = self.open_session()?;
        // SAFETY: the session holds a live context.
        unsafe { action(session.engine()) };
        Ok(())
    }

    /// Locks the context for a call, or for making a value.
    #[inline]
    pub(crate) fn open_session(&self) -> Result<Session<'_>> {
        let session = self.session(None)?;
        self.check_open()?;
        Ok(session)
    }

    /// Locks the context to work in the C context at `engine`, or else in the current one.
    #[inline]
    pub(crate) fn session(&self, engine: Option<Slot>) -> Result<Session<'_>> {
        let mut session = Session::new(self, self.lock()?);
        session.enter(engine)?;
        Ok(session)
    }

    /// As [`Self::open_session`], but the session is never moved, which saves a small call a few copies of it.
    #[inline]
    pub(crate) fn with_open_session<'c, T>(&'c self, work: impl FnOnce(&mut Session<'c>) -> Result<T>) -> Result<T> {
        let mut session = Session::new(self, self.lock()?);
        session.enter(None)?;
        self.check_open()?;
        work(&mut session)
    }

    #[inline]
    fn lock(&self) -> Result<Guard<'_, Engines>> {
        let inherited = || Error::Context("the context was in use when the process forked; make a new one".into());
        self.0.engines.lock().ok_or_else(inherited)
    }
}

impl Shared {
    /// Frees an object now if the context is idle, and otherwise when it next is.
    pub(crate) fn release(&self, object: Dropped) {
        if let Some(mut engines) = self.engines.try_lock() {
            self.free(&mut engines, [object]);
            return self.unlock(engines);
        }
        if let Some(mut dropped) = self.dropped.lock() {
            dropped.push(object);
        }
        self.any_dropped.store(true, Ordering::SeqCst);
        self.tidy();
    }

    /// Unlocks the context, and frees what was dropped while it was locked. What is dropped in this very instant may
    /// wait for the next holder, or for the context's own end.
    #[inline]
    pub(crate) fn unlock(&self, engines: Guard<'_, Engines>) {
        drop(engines);
        if self.any_dropped.load(Ordering::Relaxed) {
            self.tidy();
        }
    }

    /// Frees what waits to be freed, unless another holder of the lock will.
    fn tidy(&self) {
        while self.any_dropped.load(Ordering::SeqCst) {
            let Some(mut engines) = self.engines.try_lock() else { return };
            self.free_dropped(&mut engines);
        }
    }

    /// Frees the objects that were dropped while the context was locked.
    #[cold]
    pub(crate) fn free_dropped(&self, engines: &mut Engines) {
        self.any_dropped.store(false, Ordering::SeqCst);
        let dropped = self.dropped.lock().map(|mut dropped| std::mem::take(&mut *dropped));
        self.free(engines, dropped.unwrap_or_default());
    }

    /// Frees objects, and then the C contexts that nothing needs.
    fn free(&self, engines: &mut Engines, dropped: impl IntoIterator<Item = Dropped>) {
        let library = &self.library;
        for Dropped { engine, c_type, mut address } in dropped {
            let Some(engine) = engines.find(engine) else { continue };
            let free = library.functions[library.description().c_types[c_type].free];
            // SAFETY: the object was counted in this C context, which is therefore live; it has no handle left, and
            // the caller holds the lock. A failure has no one to go to, but left unfetched it would fail later calls.
            unsafe {
                if free.call(engine.context, &mut address) != 0 {
                    ffi::take_string((library.api.take_error)(engine.context));
                }
                if let Some(trim_cache) = library.api.trim_cache {
                    trim_cache(engine.context);
                }
            }
            engine.objects -= 1;
        }
        engines.retired.retain(|engine| engine.objects > 0);
        if engines.is_rationed && engines.idle_threads() < MOST_IDLE_THREADS / 2 {
            engines.retire();
        }
        if self.closed.load(Ordering::SeqCst) {
            engines.current.take_if(|engine| engine.objects == 0);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.tidy();
    }
}

impl Engines {
    /// Leaves the current C context to the objects that are in it.
    pub(crate) fn retire(&mut self) {
        self.retired.extend(self.current.take().filter(|engine| engine.objects > 0));
        self.is_rationed = false;
    }

    /// Starts a C context in place of one that was retired.
    #[cold]
    pub(crate) fn restart(&mut self, library: &Library, config: &Config) -> Result<()> {
        let is_rationed = self.idle_threads() >= MOST_IDLE_THREADS;
        let config = if is_rationed { config.clone().threads(1) } else { config.clone() };
        (self.current, self.is_rationed) = (Some(Engine::start(library, &config)?), is_rationed);
        Ok(())
    }

    fn idle_threads(&self) -> usize {
        self.retired.iter().map(|engine| engine.workers).sum()
    }

    pub(crate) fn find(&mut self, address: Slot) -> Option<&mut Engine> {
        self.current.iter_mut().chain(&mut self.retired).find(|engine| ffi::slot_of(engine.context) == address)
    }
}

impl PartialEq for Context {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl AsRef<Self> for Context {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Context").field("library", self.library()).field("closed", &self.is_closed()).finish()
    }
}

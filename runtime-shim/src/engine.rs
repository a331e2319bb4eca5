//! One C context, from its configuration to its release.

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::description::Backend;
use crate::ffi::{self, Api, Pointer};
use crate::library::Code;
use crate::{Config, Error, Library, Result, cuda_choice, fork, in_standard_float_mode};

/// Upstream exits the process if it can't start a thread.
const MOST_THREADS: usize = 4096;

/// How long to wait for the release of a context that may never end.
const PATIENCE: Duration = Duration::from_secs(1);

/// This is the default of our compiler's libraries, in `processors.c`. Upstream's would take every processor.
fn default_threads() -> usize {
    let number_in = |variable| {
        let text = std::env::var(variable).ok()?;
        text.split(',').next()?.trim().parse::<usize>().ok().filter(|&count| count > 0)
    };
    let processors = || std::thread::available_parallelism().map_or(1, usize::from);
    let share = || number_in("OMP_NUM_THREADS").unwrap_or(usize::MAX).min(processors());
    number_in("BINDGEN_FUT_NUM_THREADS").unwrap_or_else(share).min(MOST_THREADS)
}

/// A C context with all that must outlive it.
pub(crate) struct Engine {
    api: Api,
    /// Freeing a context runs the library's code, perhaps when the library is gone.
    code: Code,
    config: Pointer,
    pub(crate) context: Pointer,
    /// CUDA's own context, which we make current around every operation because upstream doesn't always.
    pub(crate) device: Pointer,
    pub(crate) log: Pointer,
    /// Before 0.25.6 a configuration borrows its strings.
    strings: Vec<CString>,
    /// The [`fork::generation`] of the process that made it.
    generation: usize,
    /// Whether freeing it could block for good: see `bf_drop_wake_ups`, which needs a version that we know.
    may_hang: bool,
    /// The threads that it started, counted only if it may be retired.
    pub(crate) workers: usize,
    /// Whether a call that succeeds needs nothing around it: no device to attach or wait for, and no log to flush.
    pub(crate) is_direct: bool,
    /// How many objects of this context are held by handles.
    pub(crate) objects: usize,
}

// SAFETY: a C context may move between threads; `Context` lets only one use it at a time.
unsafe impl Send for Engine {}

impl Engine {
    pub(crate) fn start(library: &Library, config: &Config) -> Result<Self> {
        let api = library.api;
        let mut engine = Self {
            api,
            code: library.code.clone(),
            // SAFETY: the program is this library's.
            config: unsafe { (api.config_new)(api.program) },
            context: null_mut(),
            device: null_mut(),
            log: null_mut(),
            strings: Vec::new(),
            generation: fork::watch(),
            may_hang: library.description().backend.is_threaded() && api.recover.is_none(),
            workers: 0,
            is_direct: false,
            objects: 0,
        };
        if engine.config.is_null() {
            return Err(Error::OutOfMemory("there is no memory for a context".into()));
        }
        let has_pool = library.description().backend.is_threaded();
        let threads = config.threads.or_else(|| (has_pool && api.set_threads.is_some()).then(default_threads));
        engine.configure(library, config, threads)?;
        if let (Backend::Cuda, Some(choice)) = (library.description().backend, &config.device) {
            cuda_choice::check(choice)?;
        }
        // Upstream's threads start here, and would keep the caller's mode.
        in_standard_float_mode(|| engine.create_context())?;
        if let (false, Some(set_log_file)) = (engine.log.is_null(), api.set_log_file) {
            // SAFETY: the context is live, and the file is closed only after it.
            unsafe { set_log_file(engine.context, engine.log) };
        }
        if engine.may_hang {
            engine.workers = threads.unwrap_or_else(default_threads) - 1;
        }
        engine.is_direct = engine.log.is_null() && !library.description().backend.is_gpu();
        Ok(engine)
    }

    fn configure(&mut self, library: &Library, config: &Config, threads: Option<usize>) -> Result<()> {
        let (api, backend) = (self.api, library.description().backend);
        let lacks = |setting: &str| {
            Error::Argument(format!("this library, built for the {} back end, has no {setting}", backend.name()))
        };
        if config.threads.is_some_and(|threads| !(1..=MOST_THREADS).contains(&threads)) {
            return Err(Error::Argument(format!("threads must be from 1 to {MOST_THREADS}")));
        }
        let numbers = [
            ("debugging", api.set_debugging, config.debugging.then_some(1)),
            ("profiling", api.set_profiling, config.profiling.then_some(1)),
            ("logging", api.set_logging, (config.logging || config.log_file.is_some()).then_some(1)),
            ("thread count", api.set_threads, threads.filter(|_| backend.is_threaded()).map(|n| n as c_int)),
            ("unified memory", api.set_unified_memory, config.unified_memory.map(c_int::from)),
        ];
        for (setting, setter, value) in numbers {
            if let Some(value) = value {
                let setter = setter.ok_or_else(|| lacks(setting))?;
                // SAFETY: the configuration is live and not yet in use.
                unsafe { setter(self.config, value) };
            }
        }
        let texts = [
            ("cache file", api.set_cache_file, config.cache_file.as_deref().map(path_bytes)),
            ("choice of device", api.set_device, config.device.as_deref().map(str::as_bytes)),
            ("choice of platform", api.set_platform, config.platform.as_deref().map(str::as_bytes)),
        ];
        let options =
            config.build_options.iter().map(|it| ("build options", api.add_build_option, Some(it.as_bytes())));
        for (setting, setter, value) in texts.into_iter().chain(options) {
            if let Some(value) = value {
                let (setter, text) = (setter.ok_or_else(|| lacks(setting))?, self.keep(value)?);
                // SAFETY: as above, and the string lives as long as the configuration.
                unsafe { setter(self.config, text) };
            }
        }
        for (name, &value) in &config.tuning {
            let text = self.keep(name.as_bytes())?;
            // SAFETY: as above.
            if api.set_tuning_param.is_none_or(|set| unsafe { set(self.config, text, value) } != 0) {
                return Err(lacks(&format!("tuning parameter `{name}`")));
            }
        }
        if let Some(path) = config.log_file.as_ref().or(config.trace_file.as_ref()) {
            api.set_log_file.ok_or_else(|| lacks("log file"))?;
            let text = self.keep(path_bytes(path))?;
            // SAFETY: both are C strings.
            self.log = unsafe { ffi::fopen(text, c"a".as_ptr()) };
            if self.log.is_null() {
                let cause = std::io::Error::last_os_error();
                return Err(Error::Argument(format!("can't open the log file {}: {cause}", path.display())));
            }
        }
        Ok(())
    }

    fn keep(&mut self, text: &[u8]) -> Result<*const c_char> {
        let refuse = |_| Error::Argument(format!("the setting {:?} has a NUL in it", String::from_utf8_lossy(text)));
        self.strings.push(CString::new(text).map_err(refuse)?);
        Ok(self.strings[self.strings.len() - 1].as_ptr())
    }

    fn create_context(&mut self) -> Result<()> {
        let failed = |cause: &str| Err(Error::Context(format!("can't make a context: {cause}")));
        let mut problem = null();
        // SAFETY: the configuration is live and used by no other context.
        self.context = unsafe { (self.api.context_new)(self.api.program, self.config, &mut problem) };
        if self.context.is_null() {
            // A context that was abandoned half-way still claims its configuration, and freeing that would abort.
            self.config = null_mut();
            // SAFETY: the shim gives a static string whenever it gives no context.
            return failed(&unsafe { CStr::from_ptr(problem) }.to_string_lossy());
        }
        if let Some(detach) = self.api.device_detach {
            // SAFETY: creation left the device's context current on this thread.
            self.device = unsafe { detach() };
        }
        // SAFETY: the context is live, and hands over its message.
        let Some(message) = (unsafe { ffi::take_string((self.api.take_error)(self.context)) }) else { return Ok(()) };
        // SAFETY: the context is live.
        if unsafe { (self.api.context_is_whole)(self.context) } == 0 {
            (self.context, self.config) = (null_mut(), null_mut());
        }
        failed(&message)
    }
}

fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

impl Drop for Engine {
    fn drop(&mut self) {
        // The threads that upstream's libraries would join don't exist in a forked child.
        if self.generation != fork::generation() && self.api.survives_fork == 0 {
            return;
        }
        if self.may_hang {
            let (code, strings) = (self.code.take(), std::mem::take(&mut self.strings));
            let engine = Self { may_hang: false, code, strings, ..*self };
            let (alive, ended) = mpsc::channel::<()>();
            // With no thread to be had, the closure is dropped here, and that frees the context too.
            let freeing = std::thread::Builder::new().spawn(move || drop((engine, alive)));
            // Detaching a thread as it ends would race with its exit, as ThreadSanitizer sees it.
            if let (Ok(thread), Err(RecvTimeoutError::Disconnected)) = (freeing, ended.recv_timeout(PATIENCE)) {
                _ = thread.join();
            }
            return;
        }
        // SAFETY: each pointer is null or ours, no object of the context is left, and the order is the one C needs.
        // Destroying CUDA's context also takes it off this thread.
        unsafe {
            if !self.context.is_null() {
                if let Some(attach) = self.api.device_attach {
                    attach(self.device);
                }
                (self.api.context_free)(self.context);
            }
            if !self.config.is_null() {
                (self.api.config_free)(self.config);
            }
            if !self.log.is_null() {
                ffi::fclose(self.log);
            }
        }
    }
}

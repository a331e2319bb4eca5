//! The settings of a context.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The settings of a context. The default is Futhark's own.
///
/// A setting that the library's back end can't honour is an error when the context is made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Config {
    pub(crate) threads: Option<usize>,
    pub(crate) device: Option<String>,
    pub(crate) platform: Option<String>,
    pub(crate) build_options: Vec<String>,
    pub(crate) unified_memory: Option<bool>,
    pub(crate) tuning: BTreeMap<String, usize>,
    pub(crate) cache_file: Option<PathBuf>,
    pub(crate) log_file: Option<PathBuf>,
    pub(crate) trace_file: Option<PathBuf>,
    pub(crate) logging: bool,
    pub(crate) debugging: bool,
    pub(crate) profiling: bool,
}

impl Config {
    /// Futhark's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses at most this many threads, instead of one for each processor. Back ends with no pool use one.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Picks the GPU whose name contains this text. `#2` is the third GPU, and `#1 A100` the second that matches.
    pub fn device(self, name: impl Into<String>) -> Self {
        Self { device: Some(name.into()), ..self }
    }

    /// Picks the OpenCL platform whose name contains this text.
    pub fn platform(self, name: impl Into<String>) -> Self {
        Self { platform: Some(name.into()), ..self }
    }

    /// Adds an option for the compiler of GPU kernels.
    pub fn build_option(mut self, option: impl Into<String>) -> Self {
        self.build_options.push(option.into());
        self
    }

    /// Whether GPU arrays use managed memory, on CUDA and HIP.
    pub fn unified_memory(self, on: bool) -> Self {
        Self { unified_memory: Some(on), ..self }
    }

    /// Sets a tuning parameter: one that an entry lists, or a GPU default such as `default_thread_block_size`.
    pub fn tuning_param(mut self, name: impl Into<String>, value: usize) -> Self {
        self.tuning.insert(name.into(), value);
        self
    }

    /// Keeps compiled GPU kernels in this file, so that the next context starts sooner.
    pub fn cache_file(self, path: impl Into<PathBuf>) -> Self {
        Self { cache_file: Some(path.into()), ..self }
    }

    /// Whether Futhark logs what it does, to standard error unless there is a log file.
    pub fn logging(self, on: bool) -> Self {
        Self { logging: on, ..self }
    }

    /// Turns logging on, and appends to this file all that is logged once the context has started.
    pub fn log_file(self, path: impl Into<PathBuf>) -> Self {
        Self { log_file: Some(path.into()), ..self }
    }

    /// As [`Self::log_file`], but leaves logging as it is, so that the file may get only what the program traces.
    pub fn trace_file(self, path: impl Into<PathBuf>) -> Self {
        Self { trace_file: Some(path.into()), ..self }
    }

    /// Whether Futhark prints its debugging output and waits for each kernel.
    pub fn debugging(self, on: bool) -> Self {
        Self { debugging: on, ..self }
    }

    /// Whether Futhark records timings for the context's report.
    pub fn profiling(self, on: bool) -> Self {
        Self { profiling: on, ..self }
    }
}

//! The options that set up a program's context.

use std::path::PathBuf;

use bindgen_fut_runtime::Config;
use clap::Args;

use crate::Result;
use crate::tuning::Tuning;

#[derive(Args)]
pub struct Settings {
    #[command(flatten)]
    tuning: Tuning,
    /// Log what the program does
    #[arg(short = 'L', long)]
    log: bool,
    /// Log more, and profile
    #[arg(short = 'D', long)]
    debugging: bool,
    /// Record timings
    #[arg(short = 'P', long)]
    profile: bool,
    /// Keep compiled GPU kernels in this file
    #[arg(long, value_name = "FILE")]
    cache_file: Option<PathBuf>,
    /// Use at most this many threads
    #[arg(long, value_name = "NUMBER")]
    num_threads: Option<usize>,
    /// Use the GPU whose name contains this text
    #[arg(short, long, value_name = "NAME")]
    device: Option<String>,
    /// Use the OpenCL platform whose name contains this text
    #[arg(short, long, value_name = "NAME")]
    platform: Option<String>,
}

impl Settings {
    /// Adds the settings to `config`.
    pub fn apply(&self, config: Config) -> Result<Config> {
        let mut config = config
            .logging(self.log || self.debugging)
            .debugging(self.debugging)
            .profiling(self.profile || self.debugging);
        config = self.tuning.apply(config)?;
        config = self.cache_file.iter().fold(config, Config::cache_file);
        config = self.num_threads.into_iter().fold(config, Config::threads);
        config = self.device.iter().fold(config, Config::device);
        Ok(self.platform.iter().fold(config, Config::platform))
    }
}

//! The options that set up a program's context.

use std::path::PathBuf;

use bindgen_fut_runtime::Config;
use clap::Args;

use crate::Result;

#[derive(Args)]
pub struct Settings {
    /// Set a tuning parameter
    #[arg(long, value_name = "NAME=NUMBER")]
    param: Vec<String>,
    /// Set the tuning parameters in this file, each NAME=NUMBER on a line
    #[arg(long, value_name = "FILE")]
    tuning: Vec<PathBuf>,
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
        for path in &self.tuning {
            for (line, number) in bindgen_fut::read_source(path)?.lines().zip(1..) {
                if !line.trim().is_empty() {
                    config = assign(config, line).map_err(|cause| format!("{}:{number}: {cause}", path.display()))?;
                }
            }
        }
        config = self.param.iter().try_fold(config, |config, assignment| assign(config, assignment))?;
        config = self.cache_file.iter().fold(config, Config::cache_file);
        config = self.num_threads.into_iter().fold(config, Config::threads);
        config = self.device.iter().fold(config, Config::device);
        Ok(self.platform.iter().fold(config, Config::platform))
    }
}

fn assign(config: Config, assignment: &str) -> Result<Config> {
    let (name, value) =
        assignment.rsplit_once('=').ok_or_else(|| format!("expected NAME=NUMBER, not `{assignment}`"))?;
    tune(config, name.trim(), value.trim())
}

/// Sets a tuning parameter. One that the program declares is an `i64`, which C takes as unsigned.
pub fn tune(config: Config, name: &str, value: &str) -> Result<Config> {
    let value: i64 = value.parse().map_err(|_| format!("`{name}` must be set to a whole number, not `{value}`"))?;
    Ok(config.tuning_param(name, value as usize))
}

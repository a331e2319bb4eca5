//! The options that set tuning parameters.

use std::path::{Path, PathBuf};

use bindgen_fut_runtime::Config;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::Result;

/// Each `--param` and `--tuning` in the order given, since the last to set a parameter wins, as with upstream.
pub struct Tuning(Vec<Source>);

enum Source {
    Assignment(String),
    File(PathBuf),
}

impl Args for Tuning {
    fn augment_args(command: Command) -> Command {
        let option = |name, value| Arg::new(name).long(name).value_name(value).action(ArgAction::Append);
        let file = option("tuning", "FILE").value_parser(value_parser!(PathBuf));
        command
            .arg(option("param", "NAME=NUMBER").help("Set a tuning parameter"))
            .arg(file.help("Set the tuning parameters in this file, each NAME=NUMBER on a line"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Tuning {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let places = |name| matches.indices_of(name).into_iter().flatten();
        let assignments = matches.get_many("param").into_iter().flatten().cloned().map(Source::Assignment);
        let files = matches.get_many("tuning").into_iter().flatten().cloned().map(Source::File);
        let mut sources: Vec<_> = places("param").zip(assignments).chain(places("tuning").zip(files)).collect();
        sources.sort_by_key(|&(place, _)| place);
        Ok(Self(sources.into_iter().map(|(_, source)| source).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|more| self.0.extend(more.0))
    }
}

impl Tuning {
    /// Adds the parameters to `config`.
    pub fn apply(&self, config: Config) -> Result<Config> {
        self.0.iter().try_fold(config, |config, source| match source {
            Source::Assignment(assignment) => assign(config, assignment),
            Source::File(path) => assign_all(config, path),
        })
    }
}

fn assign_all(mut config: Config, path: &Path) -> Result<Config> {
    for (line, number) in bindgen_fut::read_source(path)?.lines().map(str::trim).zip(1..) {
        if !line.is_empty() && !line.starts_with("--") {
            config = assign(config, line).map_err(|cause| format!("{}:{number}: {cause}", path.display()))?;
        }
    }
    Ok(config)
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

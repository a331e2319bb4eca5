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
            Source::Assignment(assignment) => parse(assignment).map(|it| set(config, it)),
            Source::File(path) => Ok(read(path)?.into_iter().fold(config, set)),
        })
    }
}

/// A parameter and its value. One that the program declares is an `i64`, which C takes as unsigned.
type Assignment = (String, i64);

pub fn read(path: &Path) -> Result<Vec<Assignment>> {
    let text = bindgen_fut::read_source(path)?;
    let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with("--"));
    lines
        .map(|(line, number)| Ok(parse(line).map_err(|cause| format!("{}:{number}: {cause}", path.display()))?))
        .collect()
}

fn parse(assignment: &str) -> Result<Assignment> {
    let (name, value) =
        assignment.rsplit_once('=').ok_or_else(|| format!("expected NAME=NUMBER, not `{assignment}`"))?;
    with_value(name.trim(), value.trim())
}

fn with_value(name: &str, value: &str) -> Result<Assignment> {
    let number = value.parse().map_err(|_| format!("`{name}` must be set to a whole number, not `{value}`"))?;
    Ok((name.to_owned(), number))
}

fn set(config: Config, (name, value): Assignment) -> Config {
    config.tuning_param(&name, value as usize)
}

pub fn tune(config: Config, name: &str, value: &str) -> Result<Config> {
    with_value(name, value).map(|it| set(config, it))
}

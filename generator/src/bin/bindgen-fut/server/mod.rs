//! Futhark's server protocol, as of 0.25: a command on each line of standard input, and its answer on standard output.

mod commands;
mod variables;

use std::io::{self, BufRead, Seek, Write};

use bindgen_fut_runtime::Config;
use clap::Parser;

use self::commands::Server;
use crate::Result;
use crate::program::{Program, ScratchFile};
use crate::settings::Settings;

/// The line that ends every answer.
pub const READY: &str = "%%% OK";
/// The line before the message of a command that failed.
pub const FAILED: &str = "%%% FAILURE";

/// Runs the commands of Futhark's server protocol that are given on standard input.
#[derive(Parser)]
pub struct Options {
    /// List the tuning parameters, and stop
    #[arg(long)]
    print_params: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Options {
    pub fn serve(self, program: &Program) -> Result<()> {
        let mut out = io::stdout().lock();
        if self.print_params {
            return Ok(program.tuning_params.iter().try_for_each(|(name, class)| writeln!(out, "{name} ({class})"))?);
        }
        // What the program traces and logs is part of the answer to the command that caused it.
        let mut log = ScratchFile::new()?;
        let mut server = Server::new(program, self.settings.apply(Config::new().trace_file(&log.path))?)?;
        writeln!(out, "{READY}")?;
        for line in io::stdin().lock().split(b'\n') {
            let line = String::from_utf8(line?).map_err(|_| "the command is not UTF-8 text".into());
            let answer = line.and_then(|line| server.execute(&words(&line)?));
            if io::copy(&mut log.file, &mut out)? > 0 {
                log.file.set_len(0)?;
                log.file.rewind()?;
            }
            match answer {
                Ok(lines) => lines.iter().try_for_each(|line| writeln!(out, "{line}"))?,
                Err(error) => writeln!(out, "{FAILED}\n{}", error.to_string().trim_end())?,
            }
            writeln!(out, "{READY}")?;
        }
        Ok(())
    }
}

/// Splits a command at its spaces, except those between double quotes.
fn words(line: &str) -> Result<Vec<&str>> {
    let (mut words, mut rest) = (Vec::new(), line.trim());
    while !rest.is_empty() {
        let (word, after) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').ok_or("a quotation mark is not closed")?,
            None => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        words.push(word);
        rest = after.trim_start();
    }
    Ok(words)
}

//! Shell completions. The script that a shell loads runs this command for each answer, so it never goes out of date.

use clap::Args;
use clap::builder::PossibleValuesParser;
use clap_complete::env::{CompleteEnv, Shells};

use crate::Result;

const COMMAND: &str = "bindgen-fut";

/// The script sets this to its shell's name.
const VARIABLE: &str = "BINDGEN_FUT_COMPLETE";

#[derive(Args)]
pub struct Completions {
    /// The shell that will load the script
    #[arg(value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

impl Completions {
    pub fn print(&self) -> Result<()> {
        let shells = Shells::builtins();
        let shell = shells.completer(&self.shell).ok_or("unknown shell")?;
        Ok(shell.write_registration(VARIABLE, COMMAND, COMMAND, COMMAND, &mut std::io::stdout())?)
    }
}

/// If a script is running us, this prints its candidates and exits. No other thread may have started.
pub fn answer_if_asked(command: fn() -> clap::Command) {
    CompleteEnv::with_factory(command).var(VARIABLE).complete();
}

//! The other end of the server protocol.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::process::Process;
use crate::Result;
use crate::data::{Data, Reader, write_binary};
use crate::server::{FAILED, READY};

/// The file that values pass through, in the server's folder.
const EXCHANGE: &str = "values";

/// A server that starts when it is needed, and again after it crashes or hangs.
pub struct Client {
    command: Command,
    folder: PathBuf,
    patience: Duration,
    process: Option<Process>,
    /// How many variables have been named.
    variables: usize,
    live: Vec<String>,
}

/// A value in the server.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: String,
}

/// An answer, or the message of a failure that the server reported and survived.
pub type Answer<T> = Result<T, String>;

impl Client {
    /// The server runs in `folder`, which also gets the files of values.
    pub fn new(mut command: Command, folder: &Path, patience: Duration) -> Self {
        command.current_dir(folder);
        Self { command, folder: folder.to_owned(), patience, process: None, variables: 0, live: Vec::new() }
    }

    /// Starts the server. It fails in good order if a constant of the program does.
    pub fn start(&mut self) -> Result<Answer<()>> {
        if self.process.is_none() {
            self.live.clear();
            let mut process = Process::start(&mut self.command, self.patience)?;
            if process.read_until(Some(READY))?.is_none() {
                let ending = process.finish()?;
                let is_orderly = ending.status.code() == Some(1) && ending.messages.contains("can't make a context");
                return if is_orderly { Ok(Err(ending.messages)) } else { ending.success("the program").map(Err) };
            }
            self.process = Some(process);
        }
        Ok(Ok(()))
    }

    /// Stops the server, which must end well: a sanitizer reports leaks only now.
    pub fn stop(&mut self) -> Result<()> {
        self.process.take().map_or(Ok(()), |mut process| process.finish()?.success("the program").map(drop))
    }

    fn ask<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) -> Result<Answer<Vec<String>>> {
        let mut process = self.process.take().ok_or("the program is not running")?;
        process.send(&words.into_iter().map(|word| format!("\"{word}\" ")).collect::<String>());
        let Some(lines) = process.read_until(Some(READY))? else {
            let ending = process.finish()?;
            return Err(format!("the program crashed ({})\n{}", ending.status, ending.messages).into());
        };
        self.process = Some(process);
        Ok(match lines.iter().position(|line| line == FAILED) {
            Some(at) => Err(lines[at + 1..].join("\n")),
            None => Ok(lines),
        })
    }

    /// Runs a command that defines variables of these types, and whose words `words` makes of them.
    fn define(
        &mut self,
        types: Vec<String>,
        words: impl FnOnce(&[Variable]) -> Vec<String>,
    ) -> Result<Answer<Vec<Variable>>> {
        let made: Vec<_> =
            types.into_iter().zip(self.variables..).map(|(ty, at)| Variable { name: format!("v{at}"), ty }).collect();
        self.variables += made.len();
        Ok(self.ask(words(&made).iter().map(String::as_str))?.map(|_| {
            self.live.extend(names(&made));
            made
        }))
    }

    /// The types of an entry's `inputs` or `outputs`.
    pub fn types(&mut self, side: &str, entry: &str) -> Result<Vec<String>> {
        Ok(self.ask([side, entry])??.iter().map(|ty| ty.trim_start_matches('*').to_owned()).collect())
    }

    /// The name and the type of each field of a record.
    pub fn fields(&mut self, ty: &str) -> Result<Answer<Vec<(String, String)>>> {
        let field = |line: &String| line.split_once(' ').map(|(name, ty)| (name.to_owned(), ty.to_owned()));
        Ok(self.ask(["fields", ty])?.map(|lines| lines.iter().filter_map(field).collect()))
    }

    pub fn restore(&mut self, values: &[Data<'_>], types: Vec<String>) -> Result<Vec<Variable>> {
        let mut file = BufWriter::new(File::create(self.folder.join(EXCHANGE))?);
        values.iter().try_for_each(|value| write_binary(value, &mut file))?;
        file.flush()?;
        let answer = self.restore_exchange(types)?;
        // The place is in a file that the user never sees.
        let without_place = |message: &str| message.split_once(": ").map_or(message, |(_, rest)| rest).to_owned();
        Ok(answer.map_err(|message| format!("the input doesn't fit the entry point: {}", without_place(&message)))?)
    }

    /// Has the server read a file's contents, in which a number with no suffix then takes the type that it is for.
    pub fn restore_file(&mut self, name: &str, contents: &[u8], types: Vec<String>) -> Result<Vec<Variable>> {
        fs::write(self.folder.join(EXCHANGE), contents)?;
        Ok(self.restore_exchange(types)?.map_err(|message| message.replacen(EXCHANGE, name, 1))?)
    }

    fn restore_exchange(&mut self, types: Vec<String>) -> Result<Answer<Vec<Variable>>> {
        self.define(types, |made| {
            let pairs = made.iter().flat_map(|it| [it.name.clone(), it.ty.clone()]);
            ["restore".into(), EXCHANGE.into()].into_iter().chain(pairs).collect()
        })
    }

    pub fn store(&mut self, variables: &[Variable]) -> Result<Vec<Data<'static>>> {
        self.ask(["store", EXCHANGE].into_iter().chain(variables.iter().map(|it| it.name.as_str())))??;
        Reader::new(EXCHANGE, &fs::read(self.folder.join(EXCHANGE))?).all_data()
    }

    pub fn call(&mut self, entry: &str, inputs: &[Variable]) -> Result<Answer<Vec<Variable>>> {
        let outputs = self.types("outputs", entry)?;
        self.define(outputs, |made| {
            ["call".into(), entry.into()].into_iter().chain(names(made)).chain(names(inputs)).collect()
        })
    }

    pub fn new_record(&mut self, ty: &str, fields: &[Variable]) -> Result<Variable> {
        let words =
            |made: &[Variable]| ["new", &made[0].name, ty].map(String::from).into_iter().chain(names(fields)).collect();
        Ok(self.define(vec![ty.to_owned()], words)??.remove(0))
    }

    pub fn project(&mut self, record: &Variable, field: &str, ty: &str) -> Result<Variable> {
        let words = |made: &[Variable]| ["project", &made[0].name, &record.name, field].map(String::from).into();
        Ok(self.define(vec![ty.to_owned()], words)??.remove(0))
    }

    /// Frees every variable, if the server still runs.
    pub fn free_all(&mut self) -> Result<()> {
        let live = std::mem::take(&mut self.live);
        if self.process.is_some() {
            self.ask(["free"].into_iter().chain(live.iter().map(String::as_str)))??;
        }
        Ok(())
    }
}

fn names(variables: &[Variable]) -> impl Iterator<Item = String> {
    variables.iter().map(|variable| variable.name.clone())
}

//! Testing one program.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{self, Path};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use flate2::read::MultiGzDecoder;
use regex::RegexBuilder;
use tempfile::TempDir;

use super::client::{Answer, Client};
use super::compare::compare;
use super::process::{Ending, Process};
use super::spec::{self, Case, Expected, Input, Spec, Text};
use super::{Test, random, script};
use crate::data::{Data, Reader};
use crate::target::Target;
use crate::{Result, tuning};

/// The tuning parameters that every GPU library has, and none lists.
const GPU_PARAMS: [&str; 5] =
    ["default_threshold", "default_thread_block_size", "default_group_size", "default_grid_size", "default_num_groups"];

/// What came of one program.
#[derive(Default)]
pub struct Report {
    pub failures: Vec<String>,
    /// The tests that we can't run.
    pub unsupported: Vec<String>,
    pub is_skipped: bool,
    pub cases_run: usize,
    pub cases_skipped: usize,
    /// Those that ran with `auto output` and no reference.
    pub cases_not_compared: usize,
}

impl Report {
    pub fn print(&self, program: &Path, out: &mut impl Write) -> io::Result<()> {
        for (verdict, messages) in [("FAILED", &self.failures), ("UNSUPPORTED", &self.unsupported)] {
            if !messages.is_empty() {
                writeln!(out, "{verdict} {}", program.display())?;
                messages.iter().try_for_each(|text| writeln!(out, "  {}", text.trim_end().replace('\n', "\n    ")))?;
            }
        }
        Ok(())
    }
}

pub fn test_program(path: &Path, options: &Test) -> Report {
    let mut report = Report::default();
    let scratch = tempfile::tempdir().map_err(|cause| format!("can't make a temporary folder: {cause}").into());
    if let Err(error) = scratch.and_then(|scratch| Runner { path, options, scratch }.test(&mut report)) {
        report.failures.push(error.to_string());
    }
    report
}

struct Runner<'a> {
    path: &'a Path,
    options: &'a Test,
    scratch: TempDir,
}

impl Runner<'_> {
    fn test(&self, report: &mut Report) -> Result<()> {
        let (name, blocks) = (self.path.to_string_lossy(), spec::blocks(&bindgen_fut::read_source(self.path)?));
        let (spec, options) = (Spec::parse(&name, &blocks)?, self.options);
        if options.excludes(&spec.tags) {
            report.is_skipped = true;
            return Ok(());
        }
        report.unsupported.extend(spec.properties.iter().map(|name| format!("`{name}` is a property-based test")));
        if let Some(pattern) = spec.rejection {
            return self.check_rejection(pattern);
        }
        let (mut client, warnings) = self.server("program", options.target(), options.compiler.arguments())?;
        for pattern in &spec.warnings {
            report.failures.extend(self.check_wording("warnings", &warnings, pattern).err().map(|it| it.to_string()));
        }
        let (skipped, cases): (Vec<_>, Vec<_>) = spec.cases.iter().partition(|case| options.excludes(&case.tags));
        report.cases_skipped = skipped.iter().map(|case| case.entries.len()).sum();
        let has_auto_output = cases.iter().any(|case| matches!(case.expected, Expected::Auto));
        let mut reference = options.reference.as_ref().filter(|_| has_auto_output).map(|compiler| {
            self.server("reference", Target::C, vec!["--compiler".into(), compiler.into()]).map(|(client, _)| client)
        });
        for (case, entry) in cases.iter().flat_map(|case| case.entries.iter().map(move |entry| (case, entry))) {
            let expected = match (case.expected, &mut reference) {
                (Expected::Values(text), _) => self.read(text, |reader| reader.all_data()).map(Some),
                (Expected::Auto, Some(Ok(reference))) => self.reference_output(reference, entry, case).map(Some),
                (Expected::Auto, Some(Err(_))) => {
                    report.unsupported.push(format!("{entry}, {}: the reference can't compile this", case.label));
                    Ok(None)
                }
                (Expected::Auto, None) => {
                    report.cases_not_compared += 1;
                    Ok(None)
                }
                (Expected::Success | Expected::Error(_), _) => Ok(None),
            };
            report.cases_run += 1;
            if let Err(error) = expected.and_then(|values| self.check_case(&mut client, entry, case, values)) {
                report.failures.push(format!("{entry}, {}: {error}", case.label));
            }
        }
        report.unsupported.extend(reference.and_then(Result::err).map(|error| error.to_string()));
        client.stop()
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(self.options.timeout.into())
    }

    fn compile(&self, output: &str, target: Target, product: &str, arguments: Vec<OsString>) -> Result<Ending> {
        let mut command = Command::new(env::current_exe()?);
        command.args([target.name(), product, "-o"]).arg(self.scratch.path().join(output)).args(arguments);
        // What a killed compiler leaves behind goes with our folder.
        command.arg("--").arg(self.path).env("TMPDIR", self.scratch.path());
        Process::start(&mut command, self.patience())?.finish().map_err(|cause| format!("compiling {cause}").into())
    }

    /// Compiles a server, and gives the compiler's warnings too.
    fn server(&self, name: &str, target: Target, arguments: Vec<OsString>) -> Result<(Client, String)> {
        let warnings = self.compile(name, target, "--server", arguments)?.success(&format!("compiling the {name}"))?;
        let server = path::absolute(self.scratch.path().join(name))?;
        let mut command = Command::new(&server);
        command.args(self.own_tuning(&server, target)?.iter().map(|assignment| format!("--param={assignment}")));
        if target == self.options.target() {
            command.args(self.options.param.iter().map(|assignment| format!("--param={assignment}")));
        }
        Ok((Client::new(command, self.scratch.path(), self.patience()), warnings))
    }

    /// The assignments in `FILE.fut.tuning` that a server takes. The others were made for another compiler or back end.
    fn own_tuning(&self, server: &Path, target: Target) -> Result<Vec<String>> {
        let path = self.path.with_added_extension("tuning");
        if !path.is_file() {
            return Ok(Vec::new());
        }
        let listing = Process::start(Command::new(server).arg("--print-params"), self.patience())?.read_until(None)?;
        let of_gpus = GPU_PARAMS.iter().copied().filter(|_| matches!(target, Target::Opencl | Target::Cuda));
        let known: Vec<&str> =
            listing.iter().flatten().filter_map(|line| line.split(' ').next()).chain(of_gpus).collect();
        let assignments = tuning::read(&path)?.into_iter().filter(|(name, _)| known.contains(&&**name));
        Ok(assignments.map(|(name, value)| format!("{name}={value}")).collect())
    }

    fn check_rejection(&self, pattern: &str) -> Result<()> {
        let target = self.options.target();
        let product = if target == Target::Jit { "--server" } else { "--library" };
        let ending = self.compile("product", target, product, self.options.compiler.arguments())?;
        // A crash is no rejection, and nor is a failure that has nothing to do with the program's text.
        let is_located = ending.messages.to_lowercase().contains(".fut:");
        if ending.status.code() == Some(1) && is_located {
            return self.check_wording("an error", &ending.messages, pattern);
        }
        ending.success("the compiler")?;
        Err(format!("expected an error matching `{pattern}`, but the program compiles").into())
    }

    fn check_wording(&self, what: &str, text: &str, pattern: &str) -> Result<()> {
        if self.options.ignore_wording || RegexBuilder::new(pattern).dot_matches_new_line(true).build()?.is_match(text)
        {
            return Ok(());
        }
        Err(format!("expected {what} matching `{pattern}`, got:\n{}", if text.is_empty() { "nothing" } else { text })
            .into())
    }

    fn check_case(
        &self,
        client: &mut Client,
        entry: &str,
        case: &Case<'_>,
        values: Option<Vec<Data<'_>>>,
    ) -> Result<()> {
        match (self.call(client, entry, case)?, case.expected) {
            (Err(message), Expected::Error(pattern)) => self.check_wording("an error", &message, pattern),
            (Ok(_), Expected::Error(pattern)) => {
                Err(format!("expected an error matching `{pattern}`, but the call succeeded").into())
            }
            (Err(message), _) => Err(message.into()),
            (Ok(found), _) => values.map_or(Ok(()), |expected| compare(&found, &expected)),
        }
    }

    fn reference_output(&self, reference: &mut Client, entry: &str, case: &Case<'_>) -> Result<Vec<Data<'static>>> {
        let output = self.call(reference, entry, case).and_then(|answer| Ok(answer?));
        Ok(output.map_err(|cause| format!("in the reference: {cause}"))?)
    }

    /// Gives the results of a case, or the message of the program's failure.
    fn call(&self, client: &mut Client, entry: &str, case: &Case<'_>) -> Result<Answer<Vec<Data<'static>>>> {
        client.free_all()?;
        if let Err(message) = client.start()? {
            return Ok(Err(message));
        }
        let types = client.types("inputs", entry)?;
        let inputs = match case.input {
            Input::Values(Text::File(name)) => {
                client.restore_file(name, &read_data_file(&self.folder().join(name))?, types)
            }
            Input::Values(text) => client.restore(&self.read(text, |reader| reader.all_data())?, types),
            Input::Random(text) => client.restore(&self.read(text, random::generate)?, types),
            Input::Script(text) => self.read(text, |reader| script::arguments(reader, entry, client, self.folder())),
        }?;
        match client.call(entry, &inputs)? {
            Ok(outputs) => client.store(&outputs).map(Ok),
            Err(message) => Ok(Err(message)),
        }
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(self.path)
    }

    fn read<T>(&self, text: Text<'_>, parse: impl FnOnce(Reader<'_>) -> Result<T>) -> Result<T> {
        match text {
            Text::Inline(reader) => parse(reader),
            Text::File(name) => parse(Reader::new(name, &read_data_file(&self.folder().join(name))?)),
        }
    }
}

/// Reads a file, and decompresses it if its name ends in `.gz`.
pub fn read_data_file(path: &Path) -> Result<Vec<u8>> {
    let decompress = |bytes: Vec<u8>| {
        let mut plain = Vec::new();
        MultiGzDecoder::new(&bytes[..]).read_to_end(&mut plain).map(|_| plain)
    };
    let is_compressed = path.extension().is_some_and(|extension| extension == "gz");
    let bytes = if is_compressed { fs::read(path).and_then(decompress) } else { fs::read(path) };
    Ok(bytes.map_err(|cause| format!("can't read {}: {cause}", path.display()))?)
}

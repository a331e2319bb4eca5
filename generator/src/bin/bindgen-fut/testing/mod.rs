//! The `test` command. Each program is compiled by one child process and run by another, so neither can end the run.

mod client;
mod compare;
mod process;
mod random;
mod runner;
mod script;
mod spec;

use std::collections::BTreeSet;
use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, mpsc};
use std::thread;

use bindgen_fut::Backend;
use clap::Args;

use self::runner::Report;
use crate::Result;
use crate::compile::CompilerArgs;
use crate::target::Target;

#[derive(Args)]
pub struct Test {
    /// Programs, and folders to search for them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The back end to compile for [default: jit, or multicore with --compiler]
    #[arg(long)]
    backend: Option<Target>,
    /// Skip the programs and cases that have this tag
    #[arg(long, value_name = "TAG")]
    exclude: Vec<String>,
    /// Accept any message where an error is expected, and don't check warnings
    #[arg(long)]
    ignore_wording: bool,
    /// Upstream's compiler, such as `futhark`, to compute `auto output` with
    #[arg(long, value_name = "PATH")]
    reference: Option<PathBuf>,
    /// Set a tuning parameter of every program
    #[arg(long, value_name = "NAME=NUMBER")]
    param: Vec<String>,
    /// How many programs to test at once [default: one for each processor]
    #[arg(long, value_name = "NUMBER")]
    concurrency: Option<NonZero<usize>>,
    /// How long one compilation or call may take
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u32,
    #[command(flatten)]
    compiler: CompilerArgs,
}

impl Test {
    pub fn run(self) -> Result<ExitCode> {
        let mut programs = BTreeSet::new();
        self.paths.iter().try_for_each(|path| find_programs(path, &mut programs))?;
        if programs.is_empty() {
            return Err("found no .fut file to test".into());
        }
        let threads = self.concurrency.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let (waiting, (sender, reports)) = (Mutex::new(programs.iter()), mpsc::channel());
        let next = || waiting.lock().ok()?.next();
        let (mut tally, mut out) = (Tally::default(), std::io::stdout());
        thread::scope(|scope| {
            for sender in vec![sender; threads.min(programs.len())] {
                let results = std::iter::from_fn(next).map(|path| (path, runner::test_program(path, &self)));
                scope.spawn(move || { results }.try_for_each(|result| sender.send(result)));
            }
            reports.into_iter().try_for_each(|(path, report)| {
                tally.add(&report);
                report.print(path, &mut out)
            })
        })?;
        tally.print(&mut out)?;
        Ok(if tally.failed + tally.unsupported == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn target(&self) -> Target {
        self.compiler.target(self.backend)
    }

    /// The JIT runs the code of `multicore`, so it has that one's tags too.
    fn excludes(&self, tags: &[String]) -> bool {
        let names = [self.target().name(), self.target().backend().unwrap_or(Backend::Multicore).name()];
        let is_excluded = |tag: &String| {
            matches!(tag.as_str(), "disable" | "notest")
                || tag.strip_prefix("no_").is_some_and(|name| names.contains(&name))
                || self.exclude.contains(tag)
        };
        tags.iter().any(is_excluded)
    }
}

/// Links to folders are not followed, as they may lead in a circle.
fn find_programs(path: &Path, programs: &mut BTreeSet<PathBuf>) -> Result<()> {
    let unreadable = |cause| format!("can't read {}: {cause}", path.display());
    if !path.metadata().map_err(unreadable)?.is_dir() {
        programs.insert(path.to_owned());
        return Ok(());
    }
    for entry in path.read_dir().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let is_program = entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fut"));
        if entry.file_type().map_err(unreadable)?.is_dir() {
            find_programs(&entry.path(), programs)?;
        } else if is_program {
            programs.insert(entry.path());
        }
    }
    Ok(())
}

/// The numbers of programs with each verdict, and of cases.
#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    unsupported: usize,
    skipped: usize,
    cases_run: usize,
    cases_skipped: usize,
    cases_not_compared: usize,
}

impl Tally {
    fn add(&mut self, report: &Report) {
        *match report {
            _ if !report.failures.is_empty() => &mut self.failed,
            _ if !report.unsupported.is_empty() => &mut self.unsupported,
            _ if report.is_skipped => &mut self.skipped,
            _ => &mut self.passed,
        } += 1;
        self.cases_run += report.cases_run;
        self.cases_skipped += report.cases_skipped;
        self.cases_not_compared += report.cases_not_compared;
    }

    fn print(&self, out: &mut impl Write) -> std::io::Result<()> {
        let Self { passed, failed, unsupported, skipped, cases_run, cases_skipped, cases_not_compared } = self;
        writeln!(out, "programs: {passed} passed, {failed} failed, {unsupported} unsupported, {skipped} skipped")?;
        write!(out, "cases: {cases_run} run, {cases_skipped} skipped")?;
        if *cases_not_compared > 0 {
            write!(out, "; {cases_not_compared} with `auto output` had no --reference to be compared with")?;
        }
        writeln!(out)
    }
}

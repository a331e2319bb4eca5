//! Compiling a program once, and calling it with an instruction set, a number of threads and a tuning.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use bindgen_fut_tests::{Folder, write};

use crate::value::{Outcome, Value};

/// A machine that lacks one uses the best that it has.
pub const INSTRUCTION_SETS: [&str; 3] = ["baseline", "avx2", "avx512"];

/// Calls of several entries, each with some of the same arguments.
#[derive(Default)]
pub struct Calls {
    /// Each entry, with the positions of its arguments.
    pub entries: Vec<(String, Vec<usize>)>,
    pub arguments: Vec<Value>,
}

impl Calls {
    /// Each entry gets every argument.
    pub fn of_each(entries: impl IntoIterator<Item = String>, arguments: Vec<Value>) -> Self {
        Self { entries: entries.into_iter().map(|name| (name, (0..arguments.len()).collect())).collect(), arguments }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Tuning {
    Default,
    /// Every loop that threads can share is shared.
    LeastThresholds,
    /// Assignments to parameters, with spaces between them.
    #[cfg(feature = "upstream")]
    Given(&'static str),
}

/// One process, which makes all the calls with each tuning in turn. A tuning adds to those before it.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub instruction_set: &'static str,
    pub threads: usize,
    pub tunings: &'static [Tuning],
}

impl Setting {
    pub const PLAIN: Self = Self { instruction_set: "avx512", threads: 1, tunings: &[Tuning::Default] };
}

pub struct Server {
    folder: Folder,
    /// What `--explain` printed.
    pub explanation: String,
}

/// Gives a command's output and errors. Unlike the other tests' helpers, it leaves PoCL to optimise kernels.
fn finish(command: &mut Command) -> Result<[String; 2], String> {
    let output = command.output().unwrap_or_else(|cause| panic!("can't run {command:?}: {cause}"));
    let printed = [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    if output.status.success() { Ok(printed) } else { Err(format!("{}({})", printed[1], output.status)) }
}

impl Server {
    /// `command` is a back end and its options. `OPTIMISER_CFLAGS` replaces the C compiler's options.
    pub fn new(program: &str, command: &str) -> Result<Self, String> {
        Self::with_flags(program, command, &std::env::var("OPTIMISER_CFLAGS").unwrap_or("-O0 -std=c99".into()))
    }

    pub fn with_flags(program: &str, command: &str, c_flags: &str) -> Result<Self, String> {
        let folder = Folder::with(&[("p.fut", program)]);
        let options = ["p.fut", "-w", "--server", "--explain", "--c-api=0.26"];
        let [_, explanation] = finish(folder.tool(command).args(options).env("CFLAGS", c_flags))?;
        Ok(Self { folder, explanation })
    }

    /// Each parameter and its value, with `=` between them.
    fn assignments(&self, tuning: Tuning) -> Result<Vec<String>, String> {
        Ok(match tuning {
            Tuning::Default => Vec::new(),
            Tuning::LeastThresholds => {
                let [listed, _] = finish(&mut self.folder.executable("p", "--print-params"))?;
                listed.lines().map(|line| format!("{}=0", line.split(' ').next().unwrap())).collect()
            }
            #[cfg(feature = "upstream")]
            Tuning::Given(assignments) => assignments.split(' ').map(str::to_owned).collect(),
        })
    }

    /// Gives the outcome of each call for each tuning, or what ended the process.
    pub fn run(&self, calls: &[Calls], setting: Setting) -> Result<Vec<Outcome>, String> {
        let (mut commands, mut places) = (Vec::new(), Vec::new());
        write(&self.folder.path("tuning"), &self.assignments(setting.tunings[0])?.join("\n"));
        for (round, &tuning) in setting.tunings.iter().enumerate() {
            if round > 0 {
                let assignments = self.assignments(tuning)?;
                commands.extend(assignments.iter().map(|it| format!("set_tuning_param {}", it.replace('=', " "))));
            }
            for (group, Calls { entries, arguments }) in calls.iter().enumerate() {
                // The server knows only the types that some entry has.
                let used = BTreeSet::from_iter(entries.iter().flat_map(|it| it.1.clone()));
                let bytes: Vec<u8> = used.iter().flat_map(|&at| arguments[at].to_bytes()).collect();
                fs::write(self.folder.path(&format!("in{group}")), bytes).unwrap();
                let names = |picked: &[usize]| String::from_iter(picked.iter().map(|at| format!(" in{at}")));
                let typed = used.iter().map(|&at| format!(" in{at} {}", arguments[at].ty()));
                commands.push(format!("restore in{group}{}", String::from_iter(typed)));
                for (entry, picked) in entries {
                    let file = format!("out{}", places.len());
                    places.push(commands.len());
                    commands.push(format!("call {entry} out{}", names(picked)));
                    commands.extend([format!("store {file} out"), "free out".to_owned()]);
                }
                commands.push(format!("free{}", names(&Vec::from_iter(used))));
            }
        }
        let mut server = self.folder.executable("p", &format!("--tuning tuning --num-threads {}", setting.threads));
        server.env("BINDGEN_FUT_INSTRUCTION_SET", setting.instruction_set);
        let [output, _] = finish(server.stdin(Folder::input(commands.join("\n"))))?;
        let answers = output.split("%%% OK\n").skip(1);
        let failures: Vec<Option<&str>> = answers.map(|it| Some(it.split_once("%%% FAILURE\n")?.1)).collect();
        for (command, failure) in commands.iter().zip(&failures) {
            // A failed check names its place, and leaves nothing to store and free.
            if let Some(message) = failure.filter(|it| !it.contains("p.fut:") && !it.contains("no variable `out`")) {
                return Err(format!("{command}: {message}"));
            }
        }
        let outcome = |(number, at): (usize, usize)| {
            failures[at].map_or(Ok(()), |message| Err(message.to_owned()))?;
            let bytes = self.folder.read(&format!("out{number}"));
            let mut rest = &bytes[..];
            Ok(std::iter::from_fn(|| (!rest.is_empty()).then(|| Value::read(&mut rest))).collect())
        };
        Ok(places.into_iter().enumerate().map(outcome).collect())
    }
}
